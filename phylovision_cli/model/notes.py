"""What a run assumed, renamed or dropped."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    text: str
    column: str | None = None
    """The metadata column that it speaks of. A report that hides the column omits the note."""
    advice: str = ""
    """For whoever ran the command, such as an option to try. It is in the log and `run.json`, and not in the report."""

    def __str__(self) -> str:
        return f"{self.text} {self.advice}".rstrip()


class Notes:
    """Collects notes, and tells `listener` of each as it comes. Notes reach the report, so they hold no paths."""

    def __init__(self, listener: Callable[[str], None] | None = None) -> None:
        self.all: list[Note] = []
        self._listener = listener

    def add(self, text: str, *, column: str | None = None, advice: str = "") -> None:
        self.all.append(Note(text, column, advice))
        if self._listener:
            self._listener(str(self.all[-1]))
