"""Defines what a run tells its user: errors, notes on what it assumed, and progress."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

OUT_OF_MEMORY = "Out of memory. Ask for more, or analyse fewer cells with --where or --cells."
_LONGEST_EXAMPLE = 60


class UserError(Exception):
    """A fault that the user can mend. The message names the file, the cause and the remedy."""


class TooSmall(UserError):
    """The files are sound, but hold too little to analyse."""


class Unavailable(UserError):
    """Something that is not the user's own file cannot be had. It is no fault of one clone, so a batch stops."""


class NotApplicable(Exception):
    """An analysis found, before it added anything, that these data do not suit it. The run goes on without it."""


def examples(values: Iterable[object], most: int = 3) -> str:
    """The first few values, quoted, for a message."""
    first = [str(value) for value in islice(values, most + 1)]
    shown = [repr(text if len(text) <= _LONGEST_EXAMPLE else text[:_LONGEST_EXAMPLE] + "…") for text in first[:most]]
    return ", ".join(shown) + (", …" if len(first) > most else "") if shown else "none"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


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


class Progress:
    """Times stages and collects notes, silently. The command line's subclass also shows them."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.notes = Notes(self.say)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[name] = round(time.perf_counter() - started, 3)

    def advance(self, done: int, total: int) -> None:
        """The present step of the stage has finished `done` of its `total` blocks."""

    def say(self, text: str) -> None:
        """Tells the user, without making a note."""
