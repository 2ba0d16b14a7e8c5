"""A card answers one of a lab's questions on the Findings page, with a short answer, a grade and a few bars.

Python chooses what a card holds, and `card.html.j2`, among its analysis's templates, words it. The answer and the bars
are made from the same object, so their numbers cannot differ.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from phylovision_cli.model.claim import About, Grade, Question

MOST_BARS = 5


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
