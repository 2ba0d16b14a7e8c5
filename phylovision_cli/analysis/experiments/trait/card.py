"""Chooses the rows of the card "What goes with the trait?"."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.analysis.experiments.trait.claims import Effect, TraitEffects, rows_by_trait
from phylovision_cli.analysis.experiments.trait.outputs import KINDS, TRAIT_EFFECTS
from phylovision_cli.model.card import MOST_BARS, Bar, Card
from phylovision_cli.model.claim import Claim, Grade, Question
from phylovision_cli.model.results import Results

_LEADING_BARS = 3


@dataclass(frozen=True)
class TraitCard(Card):
    """Holds what goes most clearly with the traits, the best first, and with the bars of one trait together.

    A bar's value is the plain r, and its `detail` the `Effect`.
    """

    question = Question.TRAIT
    traits: list[str]
    """These are all the traits that were tested, in the user's order."""
    standings: set[str]
    """These are the keys of `STANDINGS` that the bars of the card's own grade have."""

    def colourings(self) -> list[str]:
        """Return the leading row's variable, then its trait, so that the two can be compared around the tree."""
        first, *others = super().colourings()
        return [first, f"column:{self.rows[0].detail.trait}", *others]


def trait_card(results: Results, claims: Sequence[Claim]) -> Card | None:
    """Return the card, or None if no trait was tested. Several traits share its rows, the best graded first."""
    if not results.findings.ran_for(TRAIT_EFFECTS) or not (by_trait := dict(rows_by_trait(results))):
        return None
    found = [one for one in claims if isinstance(one, TraitEffects)]
    groups = [_bars([one for one in found if one.leaders[0].trait == trait], rows) for trait, rows in by_trait.items()]
    groups.sort(key=lambda bars: bars[0].grade.rank())
    share = max(MOST_BARS // len(groups), 1)
    # Beside other traits, one that nothing goes with needs only one row to say so.
    bars = [bar for its in groups for bar in its[: 1 if its[0].grade is Grade.NO_SIGN and len(groups) > 1 else share]]
    bars, grade = bars[:MOST_BARS], bars[0].grade
    told = [bar.detail for bar in bars if bar.grade is grade]
    standings = {one.standing for one in found if set(one.leaders) & set(told)}
    return TraitCard(grade, list(by_trait), standings, rows=bars)


def _bars(claims: list[TraitEffects], rows: pd.DataFrame) -> list[Bar]:
    """Return one trait's bars: the three best of its findings, and then any other modules that go with it.

    Within a grade, modules come before signatures, and those before genes. A row with under half the largest r comes
    last, since it may only have lost its share of the counts to the others. If nothing goes with the trait, the bars
    are the strongest row of each kind.
    """
    claims = sorted(claims, key=lambda one: (one.grade.rank(), KINDS.index(one.leaders[0].kind)))
    graded = [(effect, claim.grade) for claim in claims for effect in claim.leaders]
    largest = {grade: max(abs(effect.r) for effect, its in graded if its is grade) for _, grade in graded}
    graded.sort(key=lambda one: (list(Grade).index(one[1]), 2 * abs(one[0].r) < largest[one[1]]))
    graded = graded[:_LEADING_BARS] + [one for one in graded[_LEADING_BARS:] if one[0].kind == "module"]
    if not graded:
        strongest = rows.loc[rows["r"].abs().groupby(rows["kind"], observed=True, sort=False).idxmax()]
        graded = [(Effect.of_row(row), Grade.NO_SIGN) for row in strongest.itertuples()]
    return [Bar(effect.about, grade, effect.r, variable=effect.variable, detail=effect) for effect, grade in graded]
