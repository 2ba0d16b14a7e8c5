"""Grades what goes with each trait, and makes the claims."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from phylovision_cli.analysis.evidence import clearly_significant
from phylovision_cli.analysis.experiments.trait.outputs import KINDS, TRAIT_EFFECTS
from phylovision_cli.analysis.inheritance.modules.claims import programs
from phylovision_cli.model.claim import About, Claim, Doubt, Grade, NoSign, Place
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR

LEAST_PLAIN_R = 0.1
"""A correlation over all cells must be this large to be mentioned, whatever its FDR. A smaller r_kin is small."""
STANDINGS = {"clear": None, "marginal": Doubt.MARGINAL, "between": Doubt.DRIFT, "plain": Doubt.DRIFT}
"""These are the ways in which a row can go with a trait, the best first, each with its doubt. See `standings`."""
_MOST_NAMED = 4


@dataclass(frozen=True)
class Effect:
    """Holds one row of the table of effects, as a sentence or a bar needs it."""

    trait: str
    level: str | None
    kind: str
    name: str
    r: float
    r_kin: float | None

    @classmethod
    def of_row(cls, row: Any) -> Self:
        """Take the values from a row of `TRAIT_EFFECTS`, with None for those that are missing."""
        level, r_kin = (None if pd.isna(value) else value for value in (row.level, row.r_kin))
        return cls(row.trait, level, row.kind, row.name, row.r, r_kin)

    @property
    def variable(self) -> str:
        """Return the id of the module, signature or gene."""
        return f"{'column' if self.kind == 'module' else self.kind}:{self.name}"

    @property
    def about(self) -> About:
        """Return the row of `findings.tsv`, whose `other` is the trait, or `trait=level` for a label."""
        return About("trait", self.name, self.trait if self.level is None else f"{self.trait}={self.level}")


@dataclass(frozen=True)
class TraitEffects(Claim):
    """Counts the modules, signatures or genes that go with a trait in one way, and names the strongest."""

    kind = "trait"
    leaders: list[Effect]
    standing: str
    """This is a key of `STANDINGS`."""
    count: int
    tested: int
    noun: str
    follows: bool
    """If true, an earlier claim has counted other rows of this kind, which go with the trait more clearly."""

    def about(self) -> Iterator[About]:
        return (effect.about for effect in self.leaders)


@dataclass(frozen=True)
class NoTraitEffect(NoSign):
    """Says that nothing goes with a trait, even over all cells."""

    kind = "trait"
    trait: str
    n_genes: int
    has_sets: bool

    def about(self) -> Iterator[About]:
        yield About(self.kind, "", self.trait)


@dataclass(frozen=True)
class UntestedTrait(Claim):
    """Warns that a trait which the user named has no result."""

    place = Place.CAUTION
    trait: str


def standings(rows: pd.DataFrame) -> pd.Series:
    """Return how each row of one trait and kind goes with the trait, as a key of `STANDINGS`, or "" if it does not.

    A row needs an r of 0.1 or more. It is then `clear` or `marginal` by its FDR among relatives. Otherwise it may still
    beat shuffled cells, and is `between` if its r_kin is small (it is seen only between clades), or else `plain`.
    """
    is_large, beats_shuffles = rows["r"].abs() >= LEAST_PLAIN_R, rows["plain_fdr"] < SIGNIFICANT_FDR
    is_small = rows["r_kin"].abs() < np.minimum(LEAST_PLAIN_R, rows["r"].abs() / 2)
    is_clear = rows.index.isin(clearly_significant(rows[is_large]).index)
    tests = [is_clear, rows["fdr"] < SIGNIFICANT_FDR, beats_shuffles & is_small, beats_shuffles]
    return pd.Series(np.select(tests, list(STANDINGS), ""), rows.index).where(is_large, "")


def with_grades(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table of effects with each row's grade, by the rule that the findings follow."""
    of_standing = {key: Grade.SUGGESTIVE if doubt else Grade.SUPPORTED for key, doubt in STANDINGS.items()}
    grades = pd.Series(Grade.NO_SIGN.value, table.index)
    for _, rows in table.groupby(["trait", "kind"], observed=True):
        grades[rows.index] = [of_standing.get(key, Grade.NO_SIGN).value for key in standings(rows)]
    return table.assign(grade=grades)


def rows_by_trait(results: Results) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each trait with its rows.

    The two levels of a label that has only two mirror each other, so one is kept: that in which the strongest row of
    the first kind is higher.
    """
    for trait, rows in results.findings[TRAIT_EFFECTS].groupby("trait", observed=True, sort=False):
        if rows["level"].nunique() == 2:
            first_kind = rows[rows["kind"] == rows["kind"].iloc[0]]
            yield trait, rows[rows["level"] == first_kind.at[first_kind["r"].idxmax(), "level"]]
        else:
            yield trait, rows


def trait_claims(results: Results) -> Iterator[Claim]:
    """Yield, for each trait, a claim for each kind of row and way of going with it, or one that nothing does."""
    by_trait, shown = dict(rows_by_trait(results)), {one.name for one in results.findings.variables}
    for trait, rows in by_trait.items():
        found: list[Claim] = [claim for kind in KINDS for claim in _claims_of_kind(rows[rows["kind"] == kind], results)]
        is_gene = rows["kind"] == "gene"
        yield from found or [NoTraitEffect(trait, rows["name"][is_gene].nunique(), not is_gene.all())]
    for trait in dict.fromkeys(results.record.options["trait"]):
        if trait not in by_trait and (trait in shown or any(note.column == trait for note in results.record.notes)):
            yield UntestedTrait(trait)


def _claims_of_kind(rows: pd.DataFrame, results: Results) -> Iterator[TraitEffects]:
    """Yield a claim for each standing that some rows have. A name counts once, at the level where it does best."""
    left, n_tested = rows.assign(standing=standings(rows)), rows["name"].nunique()
    for standing, doubt in STANDINGS.items():
        found = left[left["standing"] == standing]
        order = -found["r"].abs() if doubt is Doubt.DRIFT else found["p_value"]
        found = found.loc[order.sort_values(kind="stable").index].drop_duplicates("name")
        if len(found):
            leaders = [Effect.of_row(row) for row in found[:_MOST_NAMED].itertuples()]
            follows = len(left) < len(rows)
            yield TraitEffects(leaders, standing, len(found), n_tested, _noun(rows, results), follows, doubt=doubt)
            left = left[~left["name"].isin(found["name"])]


def _noun(rows: pd.DataFrame, results: Results) -> str:
    """Return the page's word for rows of one kind. Modules are programs only if all were shown to act together."""
    if (kind := rows["kind"].iloc[0]) != "module":
        return "pathway" if kind == "signature" else "gene"
    return "program" if rows["name"].isin([one.column for one in programs(results)]).all() else "module"
