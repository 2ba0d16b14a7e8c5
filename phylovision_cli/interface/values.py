"""Checks the values of options where click's own types do not: their kinds, their number, and input files."""

import os
import tempfile
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import click

from phylovision_cli.model.settings import Collection, gene_set_source

LARGEST_PIPE = 2**30
TEXT = "text"
_NAME_VALUES = ("no_barcode", "unedited", "unread")
"""These options name values in the user's data, which may be any number."""


class WrongKind(Exception):
    """A value is not of the kind that its option takes. The caller words the message for its own user."""

    def __init__(self, expected: str) -> None:
        self.expected = expected


def of_right_kind(value: Any, option: click.Parameter) -> Any:
    """Return a value from Python or from `--config` as its option takes it, or raise `WrongKind`.

    click expects typed text, so by itself it would take 2.5 for the integer 2, and a list for a column's name. A whole
    number given for a name becomes text, since trees and columns may be named by numbers.
    """
    kind, is_number = option.type, isinstance(value, Real) and not isinstance(value, bool)
    is_whole = is_number and isinstance(value, Integral)
    if isinstance(kind, click.types.BoolParamType):
        expected, fits = "true or false", isinstance(value, bool)
    elif isinstance(kind, click.types.IntParamType):
        expected, fits = "a whole number", is_whole
    elif isinstance(kind, click.types.FloatParamType):
        expected, fits = "a number", is_number
    elif kind is click.STRING and (is_whole or (is_number and option.name in _NAME_VALUES)):
        return str(value)
    else:
        expected, fits = TEXT, isinstance(value, str | os.PathLike)
    if not fits:
        raise WrongKind(expected)
    return value


class InputPath(click.Path):
    """This option type takes a path that exists.

    A pipe, such as `<(zcat tree.gz)`, is copied to a temporary file, because every input is read twice.
    """

    def __init__(self, *, dir_okay: bool) -> None:
        super().__init__(exists=True, dir_okay=dir_okay, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(str(super().convert(value, param, ctx)))
        if ctx is None or not path.is_fifo():
            return path
        try:
            copy = Path(ctx.find_root().with_resource(tempfile.TemporaryDirectory(prefix="phylovision-"))) / path.name
            with path.open("rb") as pipe, copy.open("wb") as file:
                while file.tell() <= LARGEST_PIPE and (block := pipe.read(2**20)):
                    file.write(block)
        except OSError as error:
            self.fail(f"{path} cannot be copied to the temporary folder ({error.strerror}).", param, ctx)
        if copy.stat().st_size > LARGEST_PIPE:
            self.fail(f"{path} holds over 1 GB, which is the limit for a pipe. Give a file.", param, ctx)
        return copy


class GeneSetSource(InputPath):
    """This option type takes a file of gene sets, or the name of an MSigDB collection such as `hallmark`."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        source = gene_set_source(value, Path(value)) if type(value) is str else value
        if isinstance(source, Collection):
            return source
        try:
            return super().convert(value, param, ctx)
        except click.BadParameter as error:
            self.fail(f"{error.message} Give a GMT file, or one of {', '.join(Collection)}.", param, ctx)


def is_repeatable(option: click.Parameter) -> bool:
    """Return whether an option takes several values. Others are `multiple` only so that they can refuse a second."""
    return option.multiple and option.callback is not only_one


def only_one(_context: click.Context, _option: click.Parameter, values: tuple[Any, ...]) -> Any:
    """Return an option's single value, or None if it was not given.

    Raise `click.BadParameter` for several different values, of which click would silently keep the last.
    """
    if len(set(values)) > 1:
        raise click.BadParameter(
            f"it takes one, but was given {len(values)}. For several clones, see phylovision batch. "
            "To pool them, list them in a sample sheet, and give that with --forest."
        )
    return next(iter(values), None)
