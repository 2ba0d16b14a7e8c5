"""Claims about the early genes of clones that later take a state."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.analysis.evidence import clearly_significant
from phylovision_cli.analysis.later_fate.outputs import FATE_GENES
from phylovision_cli.model.claim import About, Claim, Place
from phylovision_cli.model.results import Results

_MOST_FATES_TOLD = 3
_MOST_GENES_NAMED = 3


@dataclass(frozen=True)
class FateGenes(Claim):
    kind = "fate_genes"
    variable: str
    column: str | None
    state: str
    genes: list[str]
    are_higher: bool
    n_clones: int
    early: list[str]
    """The times of the early cells, if those are labels."""

    def rank(self) -> float:
        return 15

    def about(self) -> Iterator[About]:
        return (About(self.kind, gene, self.state) for gene in self.genes)


@dataclass(frozen=True)
class NoFateGene(Claim):
    place = Place.CONTEXT
    n_clones: int


def fate_claims(results: Results) -> Iterator[Claim]:
    """States with genes that rise come first, since those that fall mostly mirror another state's."""
    table = results.findings[FATE_GENES]
    found = clearly_significant(table)
    if found.empty and len(table):
        yield NoFateGene(int(table["n_clones"].iloc[0]))
    rising = found[found["r"] > 0]
    by_state = (rising if len(rising) else found).groupby("variable", observed=True, sort=False)
    for name, rows in list(by_state)[:_MOST_FATES_TOLD]:
        best, variable = rows.iloc[0], results.findings.variable(name)
        genes, early = (
            list(rows["gene"][:_MOST_GENES_NAMED]),
            _early_times(results, variable.values, variable.second_source),
        )
        yield FateGenes(name, variable.source, best["state"], genes, best["r"] > 0, int(best["n_clones"]), early)


def _early_times(results: Results, shares: pd.Series, column: str | None) -> list[str]:
    time = results.findings.variable(str(column))
    return list(time.values[shares.notna()].sort_values().unique()) if time.kind == "categorical" else []
