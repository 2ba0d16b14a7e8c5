"""Two genotypes, which differ in how heritable one program is, and in how high another is."""

from collections.abc import Callable

import numpy as np
import pandas as pd

GENOTYPES = ("WT", "KO")
_CLONES_OF_AN_ANIMAL = 2
_INHERITED_SHARE = {"WT": 0.2, "KO": 0.8}
"""Of the variance of `heritable_a`. The noise of counting lowers what can be measured."""
_LOG2_RISE = {"WT": 0.0, "KO": 1.0}
"""Of `plastic`, in a gene whose loading is 1."""

TRUTH = pd.DataFrame(
    [
        ("heritable_a", "heritability", "KO", "WT", _INHERITED_SHARE["KO"] - _INHERITED_SHARE["WT"]),
        ("plastic", "mean", "KO", "WT", _LOG2_RISE["KO"] - _LOG2_RISE["WT"]),
    ],
    columns=["program", "measure", "level", "other_level", "difference"],
)


def sample_table(names: list[str]) -> pd.DataFrame:
    """The genotypes alternate. Animals have no effect of their own."""
    place, genotype = np.divmod(np.arange(len(names)), len(GENOTYPES))
    animals = [f"mouse{number + 1}" for number in place // _CLONES_OF_AN_ANIMAL * len(GENOTYPES) + genotype]
    return pd.DataFrame({"sample": names, "genotype": np.array(GENOTYPES)[genotype], "animal": animals})


def treatment_of(clone: int) -> Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]:
    """What its genotype does to the programs of the clone at this place."""
    genotype = GENOTYPES[clone % len(GENOTYPES)]

    def treat(programs: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
        share, inherited = _INHERITED_SHARE[genotype], programs["heritable_a"].to_numpy()
        return programs.assign(
            heritable_a=np.sqrt(share) * inherited + np.sqrt(1 - share) * random.permutation(inherited),
            plastic=programs["plastic"] + np.log(2) * _LOG2_RISE[genotype],
        )

    return treat
