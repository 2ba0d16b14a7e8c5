"""What the index says of conditions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from phylovision_cli.analysis.measures.outputs import CUT, ITEMS, OBSTACLES, PAIR, TESTS
from phylovision_cli.model.analysis import Options, Tables
from phylovision_cli.model.claim import About, Claim, Place
from phylovision_cli.model.settings import CLEAR_FDR

_MOST_NAMED = 3
_MOST_SENTENCES = 3
"""For each kind and measure."""
Family = tuple[str, str]
"""A kind and a measure."""


class Named(NamedTuple):
    item: int
    name: str
    high: float
    low: float


@dataclass(frozen=True)
class Differs(Claim):
    family: Family
    higher: str
    lower: str
    named: list[Named]
    n_more: int
    is_count_whole: bool

    def about(self) -> Iterator[About]:
        return (About("_".join(self.family), one.name, f"{self.higher} > {self.lower}") for one in self.named)


@dataclass(frozen=True)
class NothingClear(Claim):
    place = Place.NOT_FOUND
    families: list[Family]


@dataclass(frozen=True)
class NothingMeasured(Claim):
    place = Place.LIMIT


@dataclass(frozen=True)
class NoTest(Claim):
    """For those families, or for those levels, or else at all."""

    place = Place.LIMIT
    families: list[Family]
    levels: list[str]


@dataclass(frozen=True)
class Withheld(Claim):
    place = Place.LIMIT
    measures: list[str]
    level: str
    other_level: str
    obstacles: list[tuple[str, float, float]]


@dataclass(frozen=True)
class WithheldForExpression(Claim):
    place = Place.LIMIT
    named: list[Named]
    n_more: int


def condition_claims(tables: Tables, options: Options) -> Iterator[Claim]:
    tests, obstacles = (_with_levels_in_words(tables[table], options.get("compare")) for table in (TESTS, OBSTACLES))
    tests = tests.merge(tables[ITEMS]).query("kind != 'clone'")
    tested = tests.dropna(subset="p_value")
    if tested.empty:
        yield NothingMeasured() if tests.empty else NoTest([], [])
        return
    clear = tested[tested["is_clear"].astype(bool)]
    for family, rows in clear.groupby(["kind", "measure"], sort=False):
        # The index has the clear rows first, so it has them all unless even its last is clear.
        n_items = ((tables[ITEMS]["kind"] == family[0]) & (tables[ITEMS]["measure"] == family[1])).sum()
        yield from _differences(
            family, rows, is_count_whole=family not in _families(tables[CUT]) or rows["item"].nunique() < n_items
        )
    if quiet := [one for one in _families(tested[tested["withheld"].isna()]) if one not in _families(clear)]:
        yield NothingClear(quiet)
    yield from _withheld(obstacles, tested)
    if untested := [one for one in _families(tests) if one not in _families(tested)]:
        yield NoTest(untested, [])
    if few := [one for one in pd.unique(tests[PAIR].to_numpy().ravel()) if one not in tested[PAIR].to_numpy()]:
        yield NoTest([], few)


def _with_levels_in_words(rows: pd.DataFrame, column: str | None) -> pd.DataFrame:
    """A level without a letter is told with its column, as in "higher in dose 5 than in dose 0"."""

    def in_words(level: str) -> str:
        return level if column is None or any(map(str.isalpha, level)) else f"{column} {level}"

    return rows.assign(**{side: rows[side].map(in_words).astype(object) for side in PAIR})


def _families(rows: pd.DataFrame) -> list[Family]:
    return list(rows[["kind", "measure"]].drop_duplicates().itertuples(index=False, name=None))


def _named(rows: pd.DataFrame) -> list[Named]:
    leaders = rows[:_MOST_NAMED].itertuples()
    return [Named(row.item, row.name, *sorted([row.mean, row.other_mean], reverse=True)) for row in leaders]


def _differences(family: Family, clear: pd.DataFrame, *, is_count_whole: bool) -> Iterator[Claim]:
    rises = clear["difference"] > 0
    sides = [clear["level"].where(is_first, clear["other_level"]).to_numpy() for is_first in (rises, ~rises)]
    for (higher, lower), rows in list(clear.groupby(sides, sort=False))[:_MOST_SENTENCES]:
        yield Differs(family, higher, lower, _named(rows), max(len(rows) - _MOST_NAMED, 0), is_count_whole)


def _withheld(obstacles: pd.DataFrame, tested: pd.DataFrame) -> Iterator[Claim]:
    in_use = obstacles.merge(tested[["measure", *PAIR]].drop_duplicates())
    for (level, other_level), rows in in_use.groupby(PAIR, sort=False):
        reasons = rows.drop_duplicates("name")[["name", "mean", "other_mean"]].itertuples(index=False, name=None)
        yield Withheld(list(rows["measure"].unique()), level, other_level, list(reasons))
    would_pass = tested[(tested["withheld"] == "expression") & (tested["fdr"] < CLEAR_FDR)].drop_duplicates("item")
    if len(would_pass):
        yield WithheldForExpression(_named(would_pass), max(len(would_pass) - _MOST_NAMED, 0))
