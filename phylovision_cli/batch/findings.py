"""Gathers the cards that open a batch's index, and lays out the dots of its top pictures."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from phylovision_cli.batch.cohort import cohort_sentences, comparisons
from phylovision_cli.model.analysis import Options, Tables
from phylovision_cli.model.card import CONDITION, MOST_BARS, Bar, Card, IndexCard
from phylovision_cli.model.claim import About, Grade, Question
from phylovision_cli.report.assets import environment
from phylovision_cli.report.findings.colours import NUMBER_COLOURS, BarColours, Colouring
from phylovision_cli.report.findings.palette import LEVEL_COLOURS
from phylovision_cli.report.findings.summary import Summary, WordedCard

_MOST_STEPS = 5
_DOT_WIDTH = 4.0
"""Dots that are nearer than this percentage of the axis would touch, so they go in different lanes."""
_LANES = (0, -1, 1, -2, 2)


@dataclass(frozen=True)
class BatchChecks(Card):
    """Answers whether the findings of a batch could be artefacts, and says how many of its clones were analysed."""

    question = Question.CHECKS
    checks: list[Bar]
    analysed: Bar

    def bars(self) -> list[Bar]:
        return [*self.checks, self.analysed]


def summarise_index(tables: Tables, options: Options, context: Mapping[str, Any], levels: Sequence[str]) -> Summary:
    """Return the sentences and cards of the index, from the tables that it may show.

    `context` is what the templates can use, including `name` and `clones`. `levels` names the conditions in order.
    """
    sentences = [
        sentence
        for of_conditions in (True, False)
        for sentence in cohort_sentences(tables, options, context["name"], of_conditions=of_conditions)
    ]
    claims = [sentence.claim for sentence in Summary(sentences).at("FINDING")]
    asked: dict[str, IndexCard] = {
        analysis.folder: card
        for analysis, one in comparisons()
        if one.card and one.makes[0] in tables and (card := one.card(tables, options, claims))
    }
    cards: dict[str, Card] = {**asked, "checks": _checks(list(asked.values()), context["clones"])}
    of_levels = Colouring(CONDITION, list(LEVEL_COLOURS), np.empty(0), list(levels), "")
    named = {bar.variable for card in asked.values() for bar in card.bars() if bar.variable and not bar.levels}
    colours = BarColours([of_levels, *(Colouring(one, [NUMBER_COLOURS[0]], np.empty(0), [], "") for one in named)])
    template = "analyses/{}/cohort_card.html.j2".format
    worded = (
        WordedCard(card, card.question, environment().get_template(template(folder)), {**context, "colours": colours})
        for folder, card in cards.items()
    )
    return Summary(sentences, worded)


def _checks(cards: list[IndexCard], clones: list[dict[str, Any]]) -> BatchChecks:
    """Return the index's last card, with the first few of the other cards' checks and the number of clones analysed.

    Checks that call for caution come first, and the card has the grade of its first check.
    """
    given = {bar.about: bar for card in cards for bar in card.checks}
    checks = sorted(given.values(), key=lambda bar: bar.grade is not Grade.SUGGESTIVE)[: MOST_BARS - 1]
    n_analysed = sum(clone["status"] == "done" for clone in clones)
    analysed = Bar(About("check", "clones", "analysed"), Grade.UNTESTED, n_analysed)
    return BatchChecks(checks[0].grade if checks else Grade.UNTESTED, checks, analysed)


class Axis(NamedTuple):
    """Holds the round values that are marked along a plot of dots, of which the first and last are its ends."""

    ticks: list[float]

    @classmethod
    def around(cls, values: Sequence[float]) -> "Axis":
        """Return an axis that holds the values, in steps of 1, 2 or 5 times a power of ten."""
        low, high = min(values), max(values)
        rough = (high - low or 1) / _MOST_STEPS
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
        first = math.floor(low / step)
        return cls([round(step * place, 10) for place in range(first, max(math.ceil(high / step), first + 1) + 1)])

    def along(self, value: float) -> float:
        """Return where a value lies, as a percentage of the axis."""
        return round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)

    def swarm(self, values: Mapping[str, float]) -> list[tuple[str, float, int]]:
        """Return each clone's name, its place along the axis, and a lane that keeps its dot clear of the others.

        The clones are in order of value, and lanes run from -2 to 2. If no lane is clear, a dot takes the one whose
        last dot is farthest back.
        """
        ends, dots = dict.fromkeys(_LANES, -math.inf), []
        for clone in sorted(values, key=values.__getitem__):
            place = self.along(values[clone])
            lane = next((one for one in _LANES if place - ends[one] >= _DOT_WIDTH), min(ends, key=ends.__getitem__))
            ends[lane] = place
            dots.append((clone, place, lane))
        return dots
