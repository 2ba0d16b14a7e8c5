"""Makes the claims with which a batch's index says how conditions differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import pandas as pd

from phylovision_cli.analysis.evidence import significant
from phylovision_cli.analysis.experiments.measures.outputs import CUT, ITEMS, OBSTACLES, PAIR, TESTS
from phylovision_cli.analysis.inheritance.genes.compare import GENE_RIVALS, RECURRING_GENES
from phylovision_cli.analysis.inheritance.signatures import compare as signatures
from phylovision_cli.analysis.recurrence import RivalCounts, doubt_of_rivals, leading_rivals
from phylovision_cli.model.analysis import Options, Tables
from phylovision_cli.model.claim import About, Claim, Doubt, NoSign, Place
from phylovision_cli.model.names import level_in_words

_MOST_NAMED = 3
_MOST_SENTENCES = 3
"""Each family of measures gets at most this many sentences."""
_RECURRENCE = {"gene": (RECURRING_GENES, GENE_RIVALS), "signature": (signatures.RECURRING, signatures.RIVALS)}
"""This gives, by kind, the tables that count the clones in which an item is heritable, and its rivals in them."""
Family = tuple[str, str]
"""A family of measures is a kind and a measure, such as ("gene", "heritability")."""


class Named(NamedTuple):
    """Describes one item that a sentence names, with the higher and the lower of its two conditions' means."""

    item: int
    kind: str
    name: str
    variable: str | None
    """This is the metadata column that a state or a plasticity belongs to."""
    high: float
    low: float
    diversities: tuple[float, float]
    """For a plasticity, these are the diversities of states in the higher condition and in the lower."""
    follows_mix: bool
    is_rivalled: bool
    """This is true of a heritability that confounders account for in half or more of the clones that have it."""

    @classmethod
    def of_row(cls, row: Any) -> Self:
        """Describe the item of one row of `tests_of_items`."""
        variable = None if pd.isna(row.variable) else row.variable
        sides = [(row.mean, row.diversity), (row.other_mean, row.other_diversity)]
        (high, low), diversities = zip(*sorted(sides, reverse=True), strict=True)
        return cls(
            row.item, row.kind, row.name, variable, high, low, diversities, bool(row.follows_mix), row.is_rivalled
        )


@dataclass(frozen=True)
class Differs(Claim):
    """Says that some items of one family of measures are higher in one condition than in another."""

    family: Family
    higher: str
    lower: str
    named: list[Named]
    n_more: int
    is_count_whole: bool

    def about(self) -> Iterator[About]:
        return (About("_".join(self.family), one.name, f"{self.higher} > {self.lower}") for one in self.named)


@dataclass(frozen=True)
class NothingClear(NoSign):
    """Names the families of measures that were tested and show no difference between conditions."""

    families: list[Family]

    def about(self) -> Iterator[About]:
        return (About("_".join(family)) for family in self.families)


@dataclass(frozen=True)
class NoReplicates(Claim):
    """Says that conditions were not tested, since no column of replicates was named."""

    place = Place.LIMIT

    def advice(self) -> Iterator[str]:
        yield (
            "The conditions were not tested, since clones of one animal are no replicates. Name the column of animals "
            "with --replicate, or give --replicate sample if every clone is independent."
        )


@dataclass(frozen=True)
class NothingMeasured(Claim):
    """Says that the clones have no measure in which conditions could be compared."""

    place = Place.LIMIT


@dataclass(frozen=True)
class NoTest(Claim):
    """Says that no test was possible for these families or these conditions or, if both lists are empty, at all."""

    place = Place.LIMIT
    families: list[Family]
    levels: list[str]


@dataclass(frozen=True)
class Withheld(Claim):
    """Says that some measures are not compared between two conditions, whose clones differ in ways that bias them."""

    place = Place.LIMIT
    measures: list[str]
    level: str
    other_level: str
    obstacles: list[tuple[str, float, float]]


@dataclass(frozen=True)
class WithheldForExpression(Claim):
    """Names items whose heritability differs between conditions, but only along with their mean expression."""

    place = Place.LIMIT
    named: list[Named]
    n_more: int


def tests_of_items(tables: Tables, options: Options) -> pd.DataFrame:
    """Return the tests, joined with their items, with their conditions in words and with the column `is_rivalled`.

    If a column such as cell type accounts for an item's inheritance, the conditions may differ in that column and not
    in the item. So a rivalled row is never `is_clear`.
    """
    tests = with_levels_in_words(tables[TESTS], options.get("compare")).merge(tables[ITEMS])
    is_rivalled = pd.Series(False, tests.index)
    for row in significant(tests[tests["measure"] == "heritability"]).itertuples():
        if rivals := rivals_of_item(row.kind, row.name, tables):
            counts = tables[_RECURRENCE[row.kind][0]]
            n_heritable = counts["n_heritable"][counts[row.kind] == row.name].sum()
            is_rivalled[row.Index] = doubt_of_rivals(rivals, n_heritable) is not None
    return tests.assign(is_rivalled=is_rivalled, is_clear=tests["is_clear"].astype(bool) & ~is_rivalled)


def rivals_of_item(kind: str, name: str, tables: Tables) -> RivalCounts:
    """Return the confounders of a gene's or signature's inheritance, each with the clones in which it explains that."""
    table = _RECURRENCE[kind][1]
    return leading_rivals(tables[table], kind, name) if table in tables else {}


def condition_claims(tables: Tables, options: Options) -> Iterator[Claim]:
    """Yield the claims on what differs between conditions, what does not, and what could not be tested."""
    tests = tests_of_items(tables, options).query("kind != 'clone'")
    obstacles = with_levels_in_words(tables[OBSTACLES], options.get("compare"))
    tested = tests.dropna(subset="p_value")
    if tested.empty:
        yield NothingMeasured() if tests.empty else NoTest([], []) if options.get("replicate") else NoReplicates()
        return
    open_to_test = tested[tested["withheld"].isna()]
    passing = significant(open_to_test)
    for family, rows in passing.groupby(["kind", "measure"], sort=False):
        # The index has the strongest rows first, so it has all that pass unless even its last one does.
        n_items = ((tables[ITEMS]["kind"] == family[0]) & (tables[ITEMS]["measure"] == family[1])).sum()
        is_count_whole = family not in _families(tables[CUT]) or rows["item"].nunique() < n_items
        if rows["is_clear"].any():
            yield from _differences(family, rows[rows["is_clear"]], None, is_count_whole=is_count_whole)
        yield from _differences(family, rows[rows["is_rivalled"]], Doubt.RIVAL, is_count_whole=is_count_whole)
        if not rows["is_clear"].any():
            for follows_mix, some in rows[~rows["is_rivalled"]].groupby("follows_mix", sort=False):
                doubt = Doubt.RIVAL if follows_mix else Doubt.MARGINAL
                yield from _differences(family, some, doubt, is_count_whole=is_count_whole)
    if quiet := [one for one in _families(open_to_test) if one not in _families(significant(tested))]:
        yield NothingClear(quiet)
    yield from _withheld(obstacles, tested)
    if untested := [one for one in _families(tests) if one not in _families(tested)]:
        yield NoTest(untested, [])
    if few := [one for one in pd.unique(tests[PAIR].to_numpy().ravel()) if one not in tested[PAIR].to_numpy()]:
        yield NoTest([], few)


def with_levels_in_words(rows: pd.DataFrame, column: str | None) -> pd.DataFrame:
    """Return the rows of a table of tests with both of their conditions named as in sentences."""
    return rows.assign(**{side: rows[side].map(partial(level_in_words, column=column)).astype(object) for side in PAIR})


def _families(rows: pd.DataFrame) -> list[Family]:
    return list(rows[["kind", "measure"]].drop_duplicates().itertuples(index=False, name=None))


def _named(rows: pd.DataFrame) -> list[Named]:
    return [Named.of_row(row) for row in rows[:_MOST_NAMED].itertuples()]


def _differences(family: Family, found: pd.DataFrame, doubt: Doubt | None, *, is_count_whole: bool) -> Iterator[Claim]:
    rises = found["difference"] > 0
    sides = [found["level"].where(is_first, found["other_level"]).to_numpy() for is_first in (rises, ~rises)]
    for (higher, lower), rows in list(found.groupby(sides, sort=False))[:_MOST_SENTENCES]:
        n_more = max(len(rows) - _MOST_NAMED, 0)
        yield Differs(family, higher, lower, _named(rows), n_more, is_count_whole, doubt=doubt)


def _withheld(obstacles: pd.DataFrame, tested: pd.DataFrame) -> Iterator[Claim]:
    in_use = obstacles.merge(tested[["measure", *PAIR]].drop_duplicates())
    for (level, other_level), rows in in_use.groupby(PAIR, sort=False):
        reasons = rows.drop_duplicates("name")[["name", "mean", "other_mean"]].itertuples(index=False, name=None)
        yield Withheld(list(rows["measure"].unique()), level, other_level, list(reasons))
    would_pass = significant(tested[tested["withheld"] == "expression"]).drop_duplicates("item")
    if len(would_pass):
        yield WithheldForExpression(_named(would_pass), max(len(would_pass) - _MOST_NAMED, 0))
