"""Respells errors, notes and progress for someone who works in Python, since they are written for the command."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from phylovision_cli.api.arguments import OPTIONS
from phylovision_cli.interface.progress import NotebookProgress, progress_for_stderr
from phylovision_cli.model.messages import Progress, UserError

_PHRASES = {
    "expression (-e), a tree (-t)": "expression=, tree=",
    "-e counts -m metadata.csv": "expression='counts', metadata='metadata.csv'",
    "run phylovision render on the results with": "give report()",
    "the next command with this -o": "the next save to this path",
    "another -o": "another path",
    "an -o": "a path",
    "-o names": "The path names",
    "a folder of trees (-t)": "a folder of trees (tree=)",
    "phylovision run wrote": "phylovision wrote",
}
_FLAG = re.compile(r"""(?<![^\s(])--([a-z-]+)""")
"""This pattern matches a flag that stands by itself, and not one within a path or a quoted name of the user's."""
_QUOTED = re.compile(r" ('[^']*')")
_SUBJECT = re.compile(r" ([^:]*?)(?=: | is too small)")
"""This pattern matches the option's value in a message that begins like `--within tissue: …`."""


def in_python(text: str) -> str:
    """Return a message with its flags as Python arguments, such as `scale='counts'` for `--scale counts`.

    A few fixed phrases are reworded too, such as "another -o". A flag that is no Python argument stays as it is.
    """
    for phrase, replacement in _PHRASES.items():
        text = text.replace(phrase, replacement)
    for flag in reversed(list(_FLAG.finditer(text))):
        if (name := flag[1].replace("-", "_")) in OPTIONS:
            value, rest = _value_after(OPTIONS[name], text[flag.end() :], begins_message=flag.start() == 0)
            text = f"{text[: flag.start()]}{name}={value}{rest}"
    return text


def _value_after(option: click.Option, text: str, *, begins_message: bool) -> tuple[str, str]:
    """Split the text after a flag into the option's value, as Python writes it, and the rest.

    The value is empty if the text does not begin with one.
    """
    if option.is_flag:
        return "True", text
    if quoted := _QUOTED.match(text):
        return quoted[1], text[quoted.end() :]
    if (word := re.match(r" (\w+)", text)) and word[1] in getattr(option.type, "choices", ()):
        return repr(word[1]), text[word.end() :]
    if begins_message and (subject := _SUBJECT.match(text)):
        return repr(subject[1]) if option.type is click.STRING else subject[1], text[subject.end() :]
    return "", text


@contextmanager
def errors_in_python() -> Iterator[None]:
    """Raise any `UserError` from the enclosed code again, with its flags respelled as Python arguments."""
    try:
        yield
    except UserError as error:
        # Not chained: the first error would be shown too, with the command's spelling.
        raise UserError(in_python(str(error))) from None


def progress_for(*, quiet: bool) -> Progress:
    """Return the display of progress that suits a notebook, a terminal or a log, or a silent one if `quiet`."""
    if quiet:
        return Progress()
    return NotebookProgress(in_python) if "ipykernel" in sys.modules else progress_for_stderr(in_python)
