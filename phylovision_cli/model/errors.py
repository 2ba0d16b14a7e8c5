"""The error that users see, and the phrases that its messages share."""

from collections.abc import Iterable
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
