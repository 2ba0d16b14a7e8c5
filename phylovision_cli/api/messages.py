"""Errors, notes and progress for someone who works in Python. They are written once, in the command's spelling."""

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
    "run phylovision render on the results folder with": "give report()",
    "the next command with this -o": "the next save to this path",
    "another -o": "another path",
    "an -o": "a path",
    "-o names": "The path names",
    "phylovision run wrote": "phylovision wrote",
}
_FLAG = re.compile(r"""(?<![^\s(])--([a-z-]+)""")
"""After a blank, and so not at the start of a quoted name of the user's, or within a path."""
_QUOTED = re.compile(r" ('[^']*')")
_SUBJECT = re.compile(r" ([^:]*?)(?=: | is too small)")
"""The value in a message that begins `--within tissue: …`."""


def in_python(text: str) -> str:
    """The text with `within=` for `--within`, and `scale='counts'` for `--scale counts`."""
    for phrase, replacement in _PHRASES.items():
        text = text.replace(phrase, replacement)
    for flag in reversed(list(_FLAG.finditer(text))):
        if (name := flag[1].replace("-", "_")) in OPTIONS:
            value, rest = _value_after(OPTIONS[name], text[flag.end() :], begins_message=flag.start() == 0)
            text = f"{text[: flag.start()]}{name}={value}{rest}"
    return text


def _value_after(option: click.Option, text: str, *, begins_message: bool) -> tuple[str, str]:
    """The option's value as Python writes it, if the text begins with one, and the rest of the text."""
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
    try:
        yield
    except UserError as error:
        # Not chained: the first error would be shown too, with the command's spelling.
        raise UserError(in_python(str(error))) from None


def progress_for(*, quiet: bool) -> Progress:
    if quiet:
        return Progress()
    return NotebookProgress(in_python) if "ipykernel" in sys.modules else progress_for_stderr(in_python)
