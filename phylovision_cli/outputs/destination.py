"""Puts outputs in place all at once, and never over an input or a file that we did not write."""

import glob
import json
import os
import re
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from phylovision_cli.model.errors import UserError, examples

RUN_FILE = "run.json"
_OUR_PAGE = re.compile(rb'<meta name="generator" content="phylovision ')


@dataclass(frozen=True)
class Destination:
    """A page, a folder, or both."""

    page: Path | None
    folder: Path | None

    @classmethod
    def beside(cls, page: Path) -> Self:
        page = html_path(page)
        return cls(page, page.with_name(f"{page.stem}_data"))

    def check(self, inputs: Iterable[Path], *, force: bool) -> None:
        """Refuses, before the long work, what could not or should not be written."""
        ours = self._earlier_outputs()
        for path in inputs:
            if any(path.samefile(output) for output in ours):
                raise UserError(f"{path}: is an input, and the output would replace it. Choose another -o.")
        if ours and not force:
            existing = self.page if self.page in ours else self.folder
            raise UserError(f"{existing}: holds earlier results. Choose another -o, or replace them with --force.")
        for target in filter(None, (self.page, self.folder)):
            with writing(target):
                nearest = next(parent for parent in target.resolve().parents if parent.exists())
                Path(tempfile.mkdtemp(prefix=".phylovision-", dir=nearest)).rmdir()

    def _earlier_outputs(self) -> list[Path]:
        earlier = []
        if self.page is not None and self.page.exists():
            if not is_our_page(self.page):
                raise UserError(f"{self.page}: exists, and phylovision did not write it. Choose another -o.")
            earlier.append(self.page)
        if self.folder is not None and self.folder.exists():
            written = written_files(self.folder)
            if not written and (not self.folder.is_dir() or any(self.folder.iterdir())):
                raise UserError(f"{self.folder}: exists, and phylovision did not write it. Choose another -o.")
            earlier += [file for file in self.folder.iterdir() if file.name in written]
        return earlier

    @contextmanager
    def staged(self) -> Iterator["Destination"]:
        """A hidden place to write. If the block ends well, what it wrote replaces the earlier outputs."""
        anchor = self.folder or self.page
        assert anchor is not None
        with scratch_folder(anchor) as scratch, writing(anchor):
            draft = Destination(self.page and scratch / "page", self.folder and scratch / "folder")
            if draft.folder:
                draft.folder.mkdir()
            yield draft
            with _uninterrupted():
                self._publish(draft, scratch / "earlier")

    def resolved(self) -> "Destination":
        return Destination(self.page and self.page.resolve(), self.folder and self.folder.resolve())

    def _publish(self, draft: "Destination", aside: Path) -> None:
        self._earlier_outputs()
        if self.page and draft.page:
            self.page.resolve().parent.mkdir(parents=True, exist_ok=True)
        if self.folder and draft.folder:
            _replace_folder(self.folder.resolve(), draft.folder, aside)
        if self.page and draft.page:
            shutil.move(draft.page, self.page.resolve())


@contextmanager
def scratch_folder(beside: Path) -> Iterator[Path]:
    """A private, hidden folder that goes when the block ends. Any that a killed run left for this output goes now."""
    beside = beside.resolve()
    prefix = f".{beside.name}.phylovision-partial-"
    with writing(beside):
        beside.parent.mkdir(parents=True, exist_ok=True)
        for leftover in beside.parent.glob(glob.escape(prefix) + "*"):
            shutil.rmtree(leftover, ignore_errors=True)
        scratch = tempfile.TemporaryDirectory(prefix=prefix, dir=beside.parent, ignore_cleanup_errors=True)
    with scratch as name:
        yield Path(name)


def html_path(page: Path) -> Path:
    if page.is_dir() and page.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{page}: is a folder. -o names the report, such as {page / 'tumor.html'}.")
    return page if page.suffix.lower() in (".html", ".htm") else page.with_name(page.name + ".html")


def write_run_file(folder: Path, content: dict[str, Any]) -> None:
    """Lists the folder's files too, which is how a later run knows which are ours to replace."""
    files = sorted([RUN_FILE, *(file.name for file in folder.iterdir())])
    text = json.dumps({"written_by": "phylovision", **content, "files": files}, indent=2, ensure_ascii=False)
    (folder / RUN_FILE).write_text(text + "\n", encoding="utf-8")


def read_run_file(folder: Path) -> dict[str, Any]:
    """Empty where the folder is not ours."""
    try:
        content = json.loads((folder / RUN_FILE).read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) and content.get("written_by") == "phylovision" else {}


def written_files(folder: Path) -> set[str]:
    return set(read_run_file(folder).get("files", ()))


def is_our_page(page: Path) -> bool:
    if not page.is_file():
        return False
    with page.open("rb") as stream:
        return _OUR_PAGE.search(stream.read(2048)) is not None


def _replace_folder(folder: Path, draft: Path, aside: Path) -> None:
    """Files that the user keeps in the folder stay in it."""
    ours = written_files(folder)
    theirs = [file.name for file in folder.iterdir() if file.name not in ours] if folder.exists() else []
    if clashing := [name for name in theirs if (draft / name).exists()]:
        raise UserError(f"{folder}: phylovision did not write {examples(clashing)}, and will not replace it. Move it.")
    if not theirs:
        if folder.exists():
            folder.rename(aside)
        draft.rename(folder)
        return
    # The user's files never leave their folder, so no failure can lose them. run.json goes first and comes last.
    aside.mkdir()
    for name in sorted(ours & {file.name for file in folder.iterdir()}, key=lambda name: name != RUN_FILE):
        (folder / name).rename(aside / name)
    for file in sorted(draft.iterdir(), key=lambda file: file.name == RUN_FILE):
        file.rename(folder / file.name)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C and SIGTERM wait for the few renames that swap the outputs."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(stop, lambda number, _: caught.append(number)) for stop in stops]
    try:
        yield
    finally:
        for stop, handler in zip(stops, handlers, strict=True):
            signal.signal(stop, handler)
        if caught:
            signal.raise_signal(caught[0])


@contextmanager
def writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error).splitlines()[0]
        raise UserError(f"{target}: cannot be written ({cause}). Earlier results are untouched.") from error
