"""Puts outputs in place all at once, and never over an input or a file that we did not write.

Reports and folders are written through a `Destination`: `owned` before the long work, and `staged` around the writing.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from phylovision_cli.model.messages import UserError, examples
from phylovision_cli.model.system import uninterrupted
from phylovision_cli.outputs.ownership import Move, Swap, cause_of, own, real_path, writing
from phylovision_cli.outputs.run_file import RUN_FILE, has_remains_of_our_json, read_run_file
from phylovision_cli.outputs.side_files import side_files_in, side_folder_of

_OUR_PAGE = re.compile(rb'<meta name="generator" content="phylovision ')
_IN_EVERY_RESULT = ("results.h5ad", "cells.tsv")
_NEW, _OLD = "new", "old"
"""In a scratch folder, these names hold the new draft and the earlier output that it replaces."""


@dataclass(frozen=True)
class Destination:
    """A Destination says where a command writes: a report page with its side files, a results folder, or both."""

    page: Path | None
    folder: Path | None
    side: Path | None = None
    """This is the folder for the page's side files, beside the page by default. It is made only if it is needed."""
    scratches: dict[Path, Path] = field(default_factory=dict, compare=False)
    """While the destination is owned, this maps each output to its private scratch folder."""

    def __post_init__(self) -> None:
        if self.page and not self.side:
            object.__setattr__(self, "side", side_folder_of(self.page))

    @classmethod
    def beside(cls, page: Path) -> Self:
        """Return the destination for a report at `page`, with its results in the folder `<name>_data` beside it."""
        page = html_path(page)
        return cls(page, page.with_name(f"{page.stem}_data"))

    @property
    def outputs(self) -> list[Path]:
        """Return the paths of the page, its side folder and the results folder, for those that this destination has."""
        return [output for output in (self.page, self.side, self.folder) if output is not None]

    def resolved(self) -> "Destination":
        """Return this destination with symbolic links followed. The side folder keeps the name that the page knows."""
        side = self.side and real_path(self.side.parent) / self.side.name  # the page knows it by this name
        return Destination(self.page and real_path(self.page), self.folder and real_path(self.folder), side)

    @property
    def _named_in_errors(self) -> Path:
        return self.folder or self.outputs[0]

    @contextmanager
    def owned(self, inputs: Iterable[Path] = (), *, force: bool, patience: float = 0) -> Iterator[Self]:
        """Lock the outputs against other processes for the block, and check that they may be written.

        Yield a copy of this destination that has its scratch folders, and so can be `staged`.

        `patience` is how many seconds to wait for another process's lock.
        """
        with ExitStack() as stack:
            scratches = {output: stack.enter_context(own(output, patience)) for output in self.outputs}
            self.check(inputs, force=force)
            yield replace(self, scratches=scratches)

    def check(self, inputs: Iterable[Path], *, force: bool) -> None:
        """Raise a UserError if writing here would replace an input, a file that is not ours, or earlier results.

        `force` allows earlier results to be replaced. A results folder that cannot be written, or is the top of a disk,
        is refused too.
        """
        with writing(self.outputs[0]):
            ours = self._earlier_outputs()
        for path in inputs:
            if any(output.exists() and path.samefile(output) for output in ours):
                raise UserError(f"{path}: is an input, and the output would replace it. Choose another -o.")
        if ours and not force:
            existing = self.page if self.page in ours else ours[0].parent
            raise UserError(f"{existing}: holds earlier results. Choose another -o, or replace them with --force.")
        if self.folder and self.folder.is_dir():
            if not os.access(self.folder, os.W_OK):
                raise UserError(f"{self.folder}: cannot be written (Permission denied). Choose another -o.")
            if real_path(self.folder).is_mount():
                raise UserError(f"{self.folder}: is the top of a disk. Choose an -o inside it.")

    @contextmanager
    def staged(self) -> Iterator["Destination"]:
        """Yield a hidden draft destination. If the block succeeds, what it wrote replaces the earlier outputs."""
        assert self.scratches, "a destination is owned before it is written"
        page, folder, side = (one and self.scratches[one] / _NEW for one in (self.page, self.folder, self.side))
        draft = Destination(page, folder, side)
        with writing(self._named_in_errors):
            if draft.folder:
                draft.folder.mkdir()
            yield draft
            had_side_files = self.side and side_files_in(self.side)
            self._publish(Swap(list(self.scratches.values()), self._moves()))
        if self.side and had_side_files:
            with suppress(OSError):
                self.side.rmdir()  # only if nothing is left in it

    def _publish(self, swap: Swap) -> None:
        """Carry out the swap with stop signals held back, and explain a disk failure that leaves it unfinished."""
        with uninterrupted():
            try:
                swap.decide()
                swap.finish()
            except OSError as error:
                if Swap.pending_in(swap.scratches[0]) is None:
                    raise
                raise UserError(
                    f"{self._named_in_errors}: the disk failed ({cause_of(error)}) as the new results were put in "
                    "place. Nothing is lost: the next command with this -o finishes that first."
                ) from error

    def _moves(self) -> list[Move]:
        """List the renames that replace the earlier outputs with the drafts.

        The page leaves first and arrives last, so that it is never seen beside files that are not its own.
        """
        earlier = self._earlier_outputs()
        moves = self._folder_moves(self.folder, earlier) if self.folder else []
        if self.side:
            moves += self._side_moves(self.side)
        if self.page:
            page, scratch = real_path(self.page), self.scratches[self.page]
            if self.page in earlier:
                moves.insert(0, (page, scratch / _OLD))
            moves.append((scratch / _NEW, page))
        return moves

    def _folder_moves(self, folder: Path, earlier: list[Path]) -> list[Move]:
        """List the renames that replace our files in the results folder with the new ones.

        They go file by file, so that the user's own files never leave the folder, and no failure can lose them.
        """
        real, scratch = real_path(folder), self.scratches[folder]
        if not real.exists():
            return [(scratch / _NEW, real)]
        new = {file.name for file in (scratch / _NEW).iterdir()}
        old = {file.name for file in earlier if file.parent == folder}
        if not read_run_file(folder):
            old &= new  # with the list lost, a file of any other name may be the user's
        if clashing := sorted(name for name in new - old if os.path.lexists(real / name)):
            raise UserError(
                f"{folder}: phylovision did not write {examples(clashing)}, and will not replace it. Move it."
            )
        (scratch / _OLD).mkdir()
        # run.json, too, leaves first and comes last.
        leaving = sorted(old, key=lambda name: (name != RUN_FILE, name))
        coming = sorted(new, key=lambda name: (name == RUN_FILE, name))
        return [
            *((real / name, scratch / _OLD / name) for name in leaving),
            *((scratch / _NEW / name, real / name) for name in coming),
        ]

    def _side_moves(self, side: Path) -> list[Move]:
        """List the renames that replace the earlier side files with the new ones.

        Every earlier one leaves, even if no new one comes, since it may hold a column that is now hidden.
        """
        real, scratch = real_path(side), self.scratches[side]
        coming = side_files_in(scratch / _NEW)
        if not real.exists():
            return [(scratch / _NEW, real)] if coming else []
        (scratch / _OLD).mkdir()
        return [
            *((file, scratch / _OLD / file.name) for file in side_files_in(real)),
            *((file, real / file.name) for file in coming),
        ]

    def _earlier_outputs(self) -> list[Path]:
        """Return the existing files that new results may replace. Raise a UserError for a page or folder not ours."""
        has_our_page = self.page is not None and is_our_page(self.page)
        earlier = _our_files(self.folder, has_our_page=has_our_page) if self.folder else []
        if self.page is not None and self.page.exists():
            was_emptied = earlier and self.page.is_file() and self.page.stat().st_size == 0
            if not (has_our_page or was_emptied):
                raise _not_ours(self.page)
            earlier.append(self.page)
        return earlier + (_our_side_files(self.side) if self.side else [])


def html_path(page: Path) -> Path:
    """Return `page` as it is if it ends in `.html` or `.htm`, and otherwise with `.html` added.

    Raise a UserError if a path without either ending names a folder.
    """
    if page.suffix.lower() in (".html", ".htm"):
        return page
    if real_path(page).is_dir():
        raise UserError(f"{page}: is a folder. -o names the report, such as {page / 'tumor.html'}.")
    return page.with_name(page.name + ".html")


def is_our_page(page: Path) -> bool:
    """Return whether a file is an HTML page that phylovision wrote, judging by its generator tag."""
    if not page.is_file():
        return False
    with page.open("rb") as stream:
        return _OUR_PAGE.search(stream.read(2048)) is not None


def _our_side_files(side: Path) -> list[Path]:
    """Return the side files that we wrote in `side`. Raise a UserError if that path is a file or a results folder."""
    # Side files are sent along with the page, so they never go among results, which hold the hidden columns.
    if side.exists() and (not side.is_dir() or read_run_file(side)):
        raise UserError(f"{side}: this name is needed for the report's side files. Move it, or choose another -o.")
    return side_files_in(side)


def _our_files(folder: Path, *, has_our_page: bool) -> list[Path]:
    """Return the files in a results folder that an earlier run wrote. Raise a UserError if the folder is not ours.

    They are the files that its `run.json` lists. If that list is lost, all the folder's files are returned, given two
    of these signs: our page, our main result files, and the remains of our `run.json`.
    """
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise _not_ours(folder)
    files = list(folder.iterdir())
    if record := read_run_file(folder):
        return [file for file in files if file.name in record["files"]]
    # The list of our files in run.json is lost. Any one of these signs of our work could be chance, but not two.
    has_results = all((folder / name).is_file() for name in _IN_EVERY_RESULT)
    if files and sum([has_our_page, has_results, has_remains_of_our_json(folder / RUN_FILE)]) < 2:
        raise _not_ours(folder)
    return files


def _not_ours(output: Path) -> UserError:
    return UserError(f"{output}: exists, and phylovision did not write it. Choose another -o.")
