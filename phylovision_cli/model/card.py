"""A card answers one of a lab's questions on the Findings page, with a short answer, a grade and a few bars.

Python chooses what a card holds, and `card.html.j2`, among its analysis's templates, words it. The answer and the bars
are made from the same object, so their numbers cannot differ.
"""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import zip_longest
from typing import Any, ClassVar

from phylovision_cli.model.claim import About, Grade, Question

MOST_BARS = 5
CONDITION = "condition"
"""In a batch's index, a bar with this as its variable takes the colour of the condition that is its level."""


@dataclass(frozen=True)
class Bar:
    """One row of a card's picture. It is also a row of `findings.tsv`."""

    about: About
    grade: Grade
    value: float | None
    """The length of the bar, which is also printed beside it. None draws no bar."""
    _: KW_ONLY
    variable: str | None = None
    """The id of the variable that the row is about, such as `column:module_1`. The row takes its name and colour."""
    levels: tuple[str, ...] = ()
    """The levels of that variable that the row is about, if it is about some. The row then takes their names."""
    range: tuple[float, float] | None = None
    """The ends of the value's range."""
    tick: float | None = None
    """What the value is set against, such as chance."""
    detail: Any = None
    """Whatever else the row's words need."""


@dataclass(frozen=True)
class Card:
    """The base of all cards."""

    grade: Grade
    question: ClassVar[Question]

    def bars(self) -> list[Bar]:
        """Return every row of the card's picture."""
        raise NotImplementedError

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
