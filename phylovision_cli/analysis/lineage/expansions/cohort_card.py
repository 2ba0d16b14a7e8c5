"""Grades the signatures that differ in expansions across a batch, and makes the index's card of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.analysis.evidence import grade_of_check, passes_alone
from phylovision_cli.analysis.lineage.expansions.outputs import BY_CLONE, CLONES, TESTS
from phylovision_cli.model.analysis import Options, Tables
from phylovision_cli.model.card import Bar, IndexCard, in_turn
from phylovision_cli.model.claim import About, Claim, Doubt, Grade, Question
from phylovision_cli.model.settings import SIGNIFICANT_FDR

LEAST_EFFECT = 0.1
"""A smaller log2 ratio is never supported, since a rise in a few abundant genes lowers the shares of all others."""
_MOST_NAMED = 5
_POWER = 0.8
_KIND = "expansion_signature"


@dataclass(frozen=True)
class DifferInExpansions(Claim):
    """Says that some signatures are all higher, or all lower, in expansions than in the other cells of their clones."""

    kind = _KIND
    rows: list[Any]
    """These are their rows of the table of tests, the strongest first."""
    leads: bool
    """This is true of the first claim on expansions, so that advice is given once."""

    @property
    def are_higher(self) -> bool:
        """Return whether the signatures are higher in expansions."""
        return bool(self.rows[0].effect > 0)

    @property
    def named(self) -> list[Any]:
        """Return the rows that the sentence names."""
        return self.rows[:_MOST_NAMED]

    def about(self) -> Iterator[About]:
        return map(_about, self.named)

    def advice(self) -> Iterator[str]:
        if self.doubt is Doubt.SHARED_ANIMALS and self.leads:
            yield (
                "What differs in expansions is only suggestive, since clones of one animal may be alike. Name the "
                "animals with --replicate; --replicate sample takes each clone as one."
            )


def _about(row: Any) -> About:
    return About(_KIND, row.signature, "higher" if row.effect > 0 else "lower")


def difference_claims(tables: Tables, options: Options) -> Iterator[Claim]:
    """Yield a claim for each doubt and direction of the signatures that pass the FDR, the firmest and higher first.

    Those of one direction must be clear by themselves, or true ones would carry a false one in. None is supported
    unless the replicates were named.
    """
    tests = tables[TESTS]
    passing = tests[tests["fdr"] < SIGNIFICANT_FDR].fillna({"confounded": False})
    of_clear = None if options.get("replicate") else Doubt.SHARED_ANIMALS
    groups: dict[Doubt | None, list[pd.DataFrame]] = {of_clear: [], Doubt.RIVAL: [], Doubt.MARGINAL: []}
    for side in (passing[passing["effect"] > 0], passing[passing["effect"] < 0]):
        is_rivalled = side["confounded"]
        is_clear = ~is_rivalled & (side["effect"].abs() >= LEAST_EFFECT)
        is_clear &= passes_alone(side["p_value"][is_clear], tests["p_value"].count())
        groups[of_clear].append(side[is_clear])
        groups[Doubt.RIVAL].append(side[is_rivalled])
        groups[Doubt.MARGINAL].append(side[~is_clear & ~is_rivalled])
    found = [(doubt, rows) for doubt, sides in groups.items() for rows in sides if len(rows)]
    for place, (doubt, rows) in enumerate(found):
        yield DifferInExpansions(list(rows.itertuples()), leads=place == 0, doubt=doubt)


@dataclass(frozen=True)
class ExpansionsIndexCard(IndexCard):
    """Answers what differs in expansions. A bar's value is the share by which a signature is higher, or lower.

    The bars are the firmest signatures or, if there is no sign, the nearest miss. The first leads.
    """

    question = Question.EXPANSIONS
    doubt: Doubt | None
    """This is the doubt about the first bar."""
    n_found: tuple[int, int]
    """These count the higher and the lower signatures that are as firm as the first."""
    n_tested: int
    detectable: float | None
    """If there is no sign, a typical signature would have been found four times in five if it rose by this share."""
    by_clone: dict[str, float]
    """This has each clone's log2 ratio for the leading signature."""
    n_measured: int


def expansions_index_card(tables: Tables, _options: Options, claims: Sequence[Claim]) -> ExpansionsIndexCard | None:
    """Return the card, or None if no signature had enough replicates with expansions to be tested."""
    clones, tests = tables[CLONES], tables[TESTS].dropna(subset="p_value")
    if tests.empty:
        return None
    found = [claim for claim in claims if isinstance(claim, DifferInExpansions)]
    grade = found[0].grade if found else Grade.NO_SIGN
    best = _firmest(found)
    sides = [row for row in best if row.effect > 0], [row for row in best if row.effect < 0]
    shown = in_turn([_bar(row, grade) for row in side] for side in sides)
    shown = shown or [_bar(row, grade) for row in tests.head(1).itertuples()]
    doubt = next((claim.doubt for claim in found if any(row is shown[0].detail for row in claim.rows)), None)
    dots = tables[BY_CLONE][tables[BY_CLONE]["signature"].isin([bar.about.subject for bar in shown[:1]])]
    return ExpansionsIndexCard(
        grade,
        [_check_of_states(bar) for bar in shown[:1] if found and pd.notna(bar.detail.within)],
        doubt,
        (len(sides[0]), len(sides[1])),
        len(tests),
        _detectable(tests) if grade is Grade.NO_SIGN else None,
        dict(zip(dots["sample"], dots["effect"], strict=True)),
        int(clones["left_out"].isna().sum()),
        rows=shown,
    )


def _firmest(found: Sequence[DifferInExpansions]) -> list[Any]:
    """Return the rows that are clear or, if none is, all that pass, with the largest sure change first.

    A rival and a marginal test are doubts of equal weight, so neither kind of row may keep the other off the card.
    """
    clear = [row for claim in found if claim.doubt not in (Doubt.RIVAL, Doubt.MARGINAL) for row in claim.rows]
    rows = (row for claim in found for row in claim.rows)
    return clear or sorted(rows, key=lambda row: -min(abs(row.low), abs(row.high)))


def _bar(row: Any, grade: Grade) -> Bar:
    """Return a signature's bar. One with no sign has no range, which would reach to both sides of zero."""
    change, low, high = (abs(2**ratio - 1) for ratio in (row.effect, row.low, row.high))
    span = None if grade is Grade.NO_SIGN else (min(low, high), max(low, high))
    return Bar(_about(row), grade, change, variable=f"signature:{row.signature}", range=span, detail=row)


def _check_of_states(lead: Bar) -> Bar:
    """Return the check of how much of the leading effect is lost within states. It has no value if that is unknown."""
    row = lead.detail
    lost = None if pd.isna(row.p_within) else float(np.clip(1 - row.effect_within / row.effect, 0, 1))
    grade = grade_of_check(calls_for_caution=row.confounded)
    return Bar(
        About("check", row.signature, "states"), grade, lost, variable=lead.variable, tick=0.5, detail=row.within
    )


def _detectable(tests: pd.DataFrame) -> float:
    """Return the rise that would pass the FDR four times in five in a typical signature, if no other differed."""
    freedom = tests["n_replicates"].to_numpy(np.float64) - 1
    error = (tests["high"] - tests["effect"]) / special.stdtrit(freedom, 0.975)
    needed = special.stdtrit(freedom, 1 - SIGNIFICANT_FDR / 2 / len(tests)) + special.stdtrit(freedom, _POWER)
    return float(2 ** np.median(error * needed) - 1)
