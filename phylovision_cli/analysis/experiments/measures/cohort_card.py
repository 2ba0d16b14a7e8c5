"""Makes the card of a batch's index that says what differs between the conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from phylovision_cli.analysis.evidence import grade_of_check, significant
from phylovision_cli.analysis.experiments.measures.claims import (
    Differs,
    Family,
    Named,
    rivals_of_item,
    tests_of_items,
    with_levels_in_words,
)
from phylovision_cli.analysis.experiments.measures.outputs import (
    COMPARISONS,
    DOTS,
    MATERIAL_RATIO,
    OBSTACLES,
)
from phylovision_cli.analysis.recurrence import RivalCounts, check_of_rivals
from phylovision_cli.model.analysis import Options, Tables
from phylovision_cli.model.card import CONDITION, MOST_BARS, Bar, IndexCard, in_turn
from phylovision_cli.model.claim import About, Claim, Grade, Question

_MOST_FAMILIES = 3


class Difference(NamedTuple):
    """Describes one item's difference between two conditions, as the detail of its bar."""

    one: Named
    measure: str
    higher: str
    lower: str
    by_clone: dict[str, float]
    means: dict[str, float]
    """This maps every condition that has values to the mean of its replicates."""


class Sides(NamedTuple):
    """Holds two conditions and their clones' means of a property such as depth, as the detail of a check."""

    higher: str
    lower: str
    high: float
    low: float


class Group(NamedTuple):
    """Holds the bars of one family of measures, and counts the items of that family that differ."""

    family: Family
    n_items: int
    is_count_whole: bool
    bars: list[Bar]


@dataclass(frozen=True)
class ConditionsCard(IndexCard):
    """Answers what differs between the conditions. With no finding, its bars are the rows that came nearest."""

    question = Question.CONDITIONS
    groups: list[Group]
    has_more: bool
    """This is true if rows that the groups do not count also pass the FDR."""
    rivals: RivalCounts
    """These confounders account for the inheritance of the first bar's item, if that bar is of a heritability."""
    withheld_for: list[str]
    """These properties, such as depth, could explain the rows that pass the FDR and are not claimed."""
    n_tested: dict[str, int]
    """This counts the items that were tested, by kind."""

    def bars(self) -> list[Bar]:
        return [bar for group in self.groups for bar in group.bars]


def conditions_card(tables: Tables, options: Options, claims: Sequence[Claim]) -> ConditionsCard | None:
    """Return the card on what differs between the conditions, or None if nothing could be tested."""
    every = tests_of_items(tables, options)
    tested = every.query("kind != 'clone'").dropna(subset="p_value")
    if tested.empty:
        return None
    differs = [claim for claim in claims if isinstance(claim, Differs)]
    grade = differs[0].grade if differs else Grade.NO_SIGN
    passing, rows = significant(tested), tested[tested["withheld"].isna()]
    if differs:
        rows = rows[rows["is_clear"]] if grade is Grade.SUPPORTED else significant(rows)
    families = list(rows.groupby(["kind", "measure"], sort=False))[:_MOST_FAMILIES]
    leaders = [some.drop_duplicates("item")[: MOST_BARS if differs else 1] for _, some in families]
    bars = [[_bar(row, grade, every, tables[DOTS]) for row in some.itertuples()] for some in leaders]
    chosen, uncounted = in_turn(bars), {claim.family for claim in differs if not claim.is_count_whole}
    groups = [
        Group(family, some["item"].nunique(), family not in uncounted, [bar for bar in own if bar in chosen])
        for (family, some), own in zip(families, bars, strict=True)
    ]
    checks = list(_checks_of_clones(every, with_levels_in_words(tables[OBSTACLES], options["compare"])))
    leads_with_heritability = bool(differs) and chosen[0].detail.measure == "heritability"
    lead = chosen[0].detail.one if leads_with_heritability else None
    rivals = rivals_of_item(lead.kind, lead.name, tables) if lead else {}
    # A rivalled difference needs its check even where a supported one has taken the card.
    rivalled = (one for claim in differs for one in claim.named if one.is_rivalled)
    if checked := lead if rivals else next(rivalled, None):
        its_rivals = rivals_of_item(checked.kind, checked.name, tables)
        checks.append(check_of_rivals(f"{checked.kind}:{checked.name}", its_rivals))
    whole = tables[COMPARISONS].query("kind != 'clone'").dropna(subset="p_value")
    return ConditionsCard(
        grade,
        checks,
        groups,
        has_more=passing["item"].nunique() > sum(group.n_items for group in groups),
        rivals=rivals,
        withheld_for=list(passing["withheld"].dropna().unique()),
        n_tested=whole.groupby("kind", sort=False)["name"].nunique().to_dict(),
    )


def _sides(row: Any) -> tuple[str, str]:
    """Return the two conditions of a test, the one with the higher mean first."""
    return (row.level, row.other_level) if row.mean > row.other_mean else (row.other_level, row.level)


def _bar(row: Any, grade: Grade, tests: pd.DataFrame, dots: pd.DataFrame) -> Bar:
    """Return the bar of one test: the higher mean against the lower or, for expression, their ratio against 1."""
    one, (higher, lower) = Named.of_row(row), _sides(row)
    own, values = tests[tests["item"] == one.item], dots[dots["item"] == one.item]
    means = pd.concat([own.set_index("level")["mean"], own.set_index("other_level")["other_mean"]]).dropna()
    by_clone = values.set_index("sample")["value"].to_dict()
    detail = Difference(one, row.measure, higher, lower, by_clone, means.to_dict())
    value, tick = (2 ** (one.high - one.low), 1.0) if row.measure == "mean" else (one.high, one.low)
    about = About(f"{one.kind}_{row.measure}", one.name, f"{higher} > {lower}")
    return Bar(about, grade, value, variable=CONDITION, levels=(higher,), tick=tick, detail=detail)


def _checks_of_clones(tests: pd.DataFrame, obstacles: pd.DataFrame) -> Iterator[Bar]:
    """Yield the greatest ratio between two conditions in the size, the depth and the trees' resolution of their clones.

    A ratio calls for caution if a measure was withheld for it, or if it is material and passes the FDR.
    """
    logs = tests.query("kind == 'clone'").dropna(subset="p_value")
    plain = logs.assign(mean=np.exp2(logs["mean"]), other_mean=np.exp2(logs["other_mean"]))
    is_material = np.exp2(logs["difference"].abs()) >= logs["name"].map(MATERIAL_RATIO).astype(float)
    suspects = (obstacles, significant(plain[is_material]))
    for name in MATERIAL_RATIO:
        suspect = [row for rows in suspects for row in rows[rows["name"] == name].itertuples()]
        if candidates := suspect or list(plain[plain["name"] == name].itertuples()):
            row = max(candidates, key=lambda one: abs(np.log(one.mean / one.other_mean)))
            high, low = max(row.mean, row.other_mean), min(row.mean, row.other_mean)
            grade = grade_of_check(calls_for_caution=bool(suspect))
            sides = Sides(*_sides(row), high, low)
            yield Bar(About("check", name, "conditions"), grade, high / low, tick=1, detail=sides)
