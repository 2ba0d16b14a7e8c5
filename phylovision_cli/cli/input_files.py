"""What options that name input files need beyond click's own."""

import tempfile
from pathlib import Path
from typing import Any

import click

from phylovision_cli.model.settings import Collection, gene_set_source

LARGEST_PIPE = 2**30


class InputPath(click.Path):
    """A path that exists. What a pipe holds, as from `<(zcat tree.gz)`, is put in a file, as it is read twice."""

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
    """A file, or the name of a collection."""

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
    """Some are `multiple` only so that the command can refuse a second value."""
    return option.multiple and option.callback is not only_one


def only_one(_context: click.Context, _option: click.Parameter, values: tuple[Any, ...]) -> Any:
    """click would keep the last of several values, and pass over the other files unsaid."""
    if len(set(values)) > 1:
        raise click.BadParameter(
            f"it takes one, but was given {len(values)}. For several clones, see phylovision batch. "
            "To pool them with --forest, join their matrices in one file, and put their trees in one folder."
        )
    return next(iter(values), None)
