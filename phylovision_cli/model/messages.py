"""Defines what a run tells its user: errors, notes on what it assumed, and progress."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice

OUT_OF_MEMORY = "Out of memory. Ask for more, or analyse fewer cells with --where or --cells."
_LONGEST_EXAMPLE = 60


class UserError(Exception):
    """A UserError is a fault that the user can mend. Its message names the file, the cause and the remedy."""


class TooSmall(UserError):
    """TooSmall is raised when the input files are valid, but hold too few cells, genes or branches to analyse."""


class Unavailable(UserError):
    """Unavailable is raised when an outside resource, such as an MSigDB collection, cannot be obtained.

    No one clone is at fault, so a batch stops.
    """


class NotApplicable(Exception):
    """An analysis raises NotApplicable, before it adds any result, if the data do not suit it.

    The run goes on without that analysis.
    """


def examples(values: Iterable[object], most: int = 3) -> str:
    """Quote the first `most` values for a message, as in `'a', 'b', 'c', …`, or return "none" if there are none.

    A value of over 60 characters is cut short.
    """
    first = [str(value) for value in islice(values, most + 1)]
    shown = [repr(text if len(text) <= _LONGEST_EXAMPLE else text[:_LONGEST_EXAMPLE] + "…") for text in first[:most]]
    return ", ".join(shown) + (", …" if len(first) > most else "") if shown else "none"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun in the singular or plural, such as "1 cell" or "2,000 cells"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


@dataclass(frozen=True)
class Note:
    """A Note tells the user something that the run assumed, changed or left out while it read or analysed the data."""

    text: str
    column: str | None = None
    """This names the metadata column that the note is about. A report that hides the column omits the note."""
    advice: str = ""
    """Advice is for whoever ran the command, such as an option to try.

    It appears in the log and `run.json`, but not in the report.
    """

    def __str__(self) -> str:
        return f"{self.text} {self.advice}".rstrip()


class Notes:
    """Notes collects a run's notes, and passes the text of each to `listener` as it is added.

    Notes appear in the report, so they must hold no file paths.
    """

    def __init__(self, listener: Callable[[str], None] | None = None) -> None:
        self.all: list[Note] = []
        self._listener = listener

    def add(self, text: str, *, column: str | None = None, advice: str = "") -> None:
        """Record a note, and pass its text and advice to the listener."""
        self.all.append(Note(text, column, advice))
        if self._listener:
            self._listener(str(self.all[-1]))


class Progress:
    """This class times the stages of a run and collects its notes.

    Each message goes to `listener`, and without one nothing is shown. The subclasses in `interface/progress.py` also
    show the stages.
    """

    def __init__(self, listener: Callable[[str], None] | None = None) -> None:
        self._listener = listener
        self.seconds: dict[str, float] = {}
        self.notes = Notes(self.say)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time the enclosed work as a stage of this name, and record it in `seconds`."""
        started = time.perf_counter()
        yield
        self.seconds[name] = round(time.perf_counter() - started, 3)

    def advance(self, done: int, total: int) -> None:
        """Report that the present step of the stage has finished `done` of its `total` blocks.

        This class ignores that, and its subclasses show it.
        """

    def say(self, text: str) -> None:
        """Tell the user something without making a note of it, so that it does not reach the report."""
        if self._listener:
            self._listener(text)
