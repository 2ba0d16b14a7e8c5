"""A card answers one of a lab's questions on the Findings page, with a short answer, a grade and a few bars.

Python chooses what a card holds, and `card.html.j2`, among its analysis's templates, words it. The answer and the bars
are made from the same object, so their numbers cannot differ.
"""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import zip_longest
from typing import Any, ClassVar

from phylovision_cli.model.claim import About, Grade, Question

MOST_BARS = 5
CONDITION = "condition"
"""In a batch's index, a bar with this as its variable takes the colour of the condition that is its level."""


@dataclass(frozen=True)
class Bar:
    """A bar is one row of a card's picture, and also a row of `findings.tsv`."""

    about: About
    grade: Grade
    value: float | None
    """This is the length of the bar, which is also printed beside it. None draws no bar."""
    _: KW_ONLY
    variable: str | None = None
    """The row is about the variable with this id, such as `column:module_1`, and takes its name and colour."""
    levels: tuple[str, ...] = ()
    """If the row is about some levels of that variable, these name them, and the row takes their names."""
    range: tuple[float, float] | None = None
    """These are the ends of the value's range."""
    tick: float | None = None
    """The value is set against this, such as what chance would give."""
    detail: Any = None
    """This holds whatever else the row's words need."""


@dataclass(frozen=True)
class Card:
    """Serves as the base of all cards."""

    grade: Grade
    rows: list[Bar] = field(default_factory=list, kw_only=True)
    """These are the bars of a card that has one kind. A card with several kinds has fields for them, and `bars`."""
    question: ClassVar[Question]
    may_lead: ClassVar[bool] = True
    """This is false for a card that must not give the headline, whatever its grade."""

    def bars(self) -> list[Bar]:
        """Return every row of the card's picture."""
        return self.rows

    def colourings(self) -> list[str]:
        """Return the ids of the variables that colour the top pictures if this card leads, the chief one first."""
        return list(dict.fromkeys(bar.variable for bar in self.bars() if bar.variable))


@dataclass(frozen=True)
class IndexCard(Card):
    """Serves as the base of the cards on a batch's index."""

    checks: list[Bar]
    """These rows, on what else could explain the card's answer, are shown in the index's last card."""


def in_turn(groups: Iterable[Sequence[Bar]], most: int = MOST_BARS) -> list[Bar]:
    """Return at most `most` bars, taking the first of each group, then the second of each, and so on."""
    return [bar for turn in zip_longest(*groups) for bar in turn if bar][:most]
