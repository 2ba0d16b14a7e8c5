"""Gives one command the sole right to write an output, and replaces its files as one step.

The renames are first written down, in a journal. Each output's scratch folder gets a copy, so that a later command
finds it from either output. Once all copies exist the swap is decided, and whoever finds it finishes it.

Links are followed first, so that every path to an output meets the same lock, and drafts are on the output's own disk.
The lock ends with its process, however that ends. Whoever takes it next finishes or clears what was left.
"""

import errno
import json
import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

from phylovision_cli.model.locking import has_flock
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.system import uninterrupted

_JOURNAL = "journal.json"

Move = tuple[Path, Path]
"""A rename, from the first path to the second."""


@dataclass(frozen=True)
class Swap:
    scratches: list[Path]
    moves: list[Move]

    @classmethod
    def pending_in(cls, scratch: Path) -> Self | None:
        """The swap that was decided and not finished, if this scratch folder is part of one."""
        if not (scratch / _JOURNAL).exists():
            return None

        def absolute(name: str) -> Path:
            return Path(os.path.normpath(scratch / name))

        journal = json.loads((scratch / _JOURNAL).read_bytes())
        scratches = [absolute(name) for name in journal["scratches"]]
        if not all((one / _JOURNAL).exists() for one in scratches):
            return None
        return cls(scratches, [(absolute(source), absolute(target)) for source, target in journal["moves"]])

    def decide(self) -> None:
        """Writes the journal. Its paths are relative, since the next command may see the disk at another place."""
        for scratch in self.scratches:
            journal = {
                "scratches": [os.path.relpath(one, scratch) for one in self.scratches],
                "moves": [[os.path.relpath(path, scratch) for path in move] for move in self.moves],
            }
            unfinished = scratch / f"{_JOURNAL}.part"
            unfinished.write_text(json.dumps(journal), encoding="ascii")
            unfinished.rename(scratch / _JOURNAL)

    def finish(self) -> None:
        """Makes the moves that are still to make. If one fails, takes all of them back and raises its error.

        If they cannot be taken back either, the journal stays, and with it every file.
        """
        try:
            _make(self.moves)
        except OSError:
            _make([(target, source) for source, target in reversed(self.moves)])
            self._forget()
            raise
        self._forget()

    def _forget(self) -> None:
        for scratch in self.scratches:
            (scratch / _JOURNAL).unlink()


def _make(moves: list[Move]) -> None:
    """No move replaces anything, so a list that was partly made can be made again from its start."""
    for source, target in moves:
        if os.path.lexists(source) and not os.path.lexists(target):
            source.rename(target)


LONGEST_NAME = 225
"""In bytes. A name may have 255, and the scratch folder's is 30 longer than the output's."""
_TRACE = re.compile(r"\.(?P<output>.+)\.phylovision-(lock|partial-\w+)", re.DOTALL)
UNTOUCHED = " Earlier results are untouched."
_LOCK_ATTEMPTS = 5
_SECONDS_TO_ASK = 2
"""Several may ask at once whether an output is owned, and each has its lock for a moment."""


class Busy(UserError):
    """Another process owns the output."""

    def __init__(self, output: Path) -> None:
        super().__init__(f"{output}: another phylovision is writing it. Wait for that to end, or choose another -o.")


@contextmanager
def writing(output: Path) -> Iterator[None]:
    """Turns the system's errors into a message about `output`."""
    try:
        yield
    except OSError as error:
        raise UserError(f"{output}: cannot be written ({cause_of(error)}).{UNTOUCHED}") from error


def cause_of(error: OSError) -> str:
    return os.strerror(error.errno) if error.errno else str(error).splitlines()[0]


def real_path(output: Path) -> Path:
    """Where an output lies, or would lie, behind any links. Refuses a path that cannot be an output."""
    with writing(output), suppress(FileNotFoundError):
        output.stat()  # fails on a loop of links, and on a file where a folder should be
    real = Path(os.path.realpath(output))
    if len(os.fsencode(real.name)) > LONGEST_NAME:
        raise UserError(f"{output}: the name is too long. An output's may have {LONGEST_NAME} bytes.")
    return real


@contextmanager
def own(output: Path, patience: float = 0) -> Iterator[Path]:
    """Yields a private scratch folder. Raises `Busy` if another process owns the output for over `patience` seconds."""
    real = real_path(output)
    with ExitStack() as stack:
        with writing(output):
            stack.enter_context(_locked(real, patience, shown=output))
            with uninterrupted():
                scratch = Path(tempfile.mkdtemp(prefix=f".{real.name}.phylovision-partial-", dir=real.parent))
                stack.callback(_discard, scratch)
            for leftover in _traces(real.parent)[real]:
                # A journal says which files to move, so another account's is never followed.
                if leftover != scratch and leftover.is_dir() and leftover.lstat().st_uid == scratch.stat().st_uid:
                    _clear(leftover)
        yield scratch


def is_owned(output: Path) -> bool:
    """Whether a living process owns the output."""
    real = real_path(output)
    if not _lock_file(real).exists():
        return False
    try:
        with writing(output), _locked(real, patience=_SECONDS_TO_ASK, shown=output):
            return False
    except Busy:
        return True


def touched_in(folder: Path) -> list[Path]:
    """The outputs in a folder that a command is writing, or was writing when it was killed."""
    return sorted(_traces(real_path(folder)))


def recover(outputs: Iterable[Path]) -> None:
    """Finishes or clears what killed commands left of these outputs. Those in use are left alone."""
    reals = {Path(os.path.realpath(output)) for output in outputs}
    for folder in {real.parent for real in reals}:
        for real in reals.intersection(_traces(folder)):
            with suppress(Busy), own(real):
                pass


def _traces(folder: Path) -> defaultdict[Path, list[Path]]:
    """For each output in a folder, its lock file and scratch folders."""
    traces = defaultdict(list)
    with suppress(OSError):
        for path in folder.iterdir():
            if _TRACE.fullmatch(path.name):
                traces[_output_of(path)].append(path)
    return traces


def _output_of(trace: Path) -> Path:
    return trace.with_name(_TRACE.sub(r"\g<output>", trace.name))


def _clear(leftover: Path) -> None:
    swap = Swap.pending_in(leftover)
    if swap is None:
        _discard(leftover)
        return
    with ExitStack() as stack:
        for other in (_output_of(scratch) for scratch in swap.scratches if scratch != leftover):
            stack.enter_context(_locked(other, patience=0, shown=other))
        with uninterrupted():
            swap.finish()
        for scratch in swap.scratches:
            _discard(scratch)


def _discard(scratch: Path) -> None:
    with uninterrupted():
        if Swap.pending_in(scratch) is None:
            shutil.rmtree(scratch, ignore_errors=True)


def _lock_file(real: Path) -> Path:
    return real.with_name(f".{real.name}.phylovision-lock")


@contextmanager
def _locked(real: Path, patience: float, shown: Path) -> Iterator[None]:
    """Leaves nothing behind: neither the lock file, nor a folder that was made only to hold it."""
    file = _lock_file(real)
    new_folders = [folder for folder in file.parents if not folder.exists()]
    try:
        lock = _acquire(file, patience)
    except Timeout as error:
        raise Busy(shown) from error
    try:
        yield
    finally:
        with uninterrupted():
            with suppress(OSError):
                file.unlink()  # before the release, after which it may be another's
            lock.release()
            with suppress(OSError):
                for folder in new_folders:
                    folder.rmdir()


def _acquire(file: Path, patience: float) -> BaseFileLock:
    """Take the lock. On a disk without `flock`, the file's presence is the lock.

    The last owner removes the lock file as it leaves, and perhaps its folder. One who meets that tries again.
    """
    for _ in range(_LOCK_ATTEMPTS):
        try:
            with ExitStack() as on_failure:
                file.parent.mkdir(parents=True, exist_ok=True)
                lock = (FileLock if has_flock(file.parent) else SoftFileLock)(file, timeout=patience)
                on_failure.callback(lock.release)
                lock.acquire()
                file.stat()  # on NFS, a file that has just been removed can still be locked
                on_failure.pop_all()
        except OSError as error:
            last_error = error
            if error.errno not in (errno.ENOENT, errno.ESTALE):
                raise
        else:
            return lock
    raise last_error
