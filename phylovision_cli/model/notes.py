"""What a run assumed, renamed or dropped."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    text: str
    column: str | None = None
    """The metadata column that it speaks of. A report that hides the column omits the note."""


class Notes:
    """Collects notes, and tells `listener` of each as it comes. Notes reach the report, so they hold no paths."""

    def __init__(self, listener: Callable[[str], None] | None = None) -> None:
        self.all: list[Note] = []
        self._listener = listener

    def add(self, text: str, *, column: str | None = None) -> None:
        self.all.append(Note(text, column))
        if self._listener:
            self._listener(text)
