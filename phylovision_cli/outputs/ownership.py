"""Gives one command the sole right to write an output, and replaces its files as one step.

`own` takes a lock on an output, and makes a scratch folder beside it. Links are followed first, so that every path to
an output meets the same lock, and drafts are on the output's own disk. The lock ends with its process, however that
ends. Whoever takes it next finishes or clears what was left.

A `Swap` then renames the drafts into place. The renames are first written to a journal. Each output's scratch folder
gets a copy, so that a later command finds it from either output. Once all copies exist the swap is decided, and whoever
finds it finishes it.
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
"""A Move is a rename from the first path to the second."""


LONGEST_NAME = 225
"""An output's name may have this many bytes. The system allows 255, and the scratch folder's name is 30 longer."""
_TRACE = re.compile(r"\.(?P<output>.+)\.phylovision-(lock|partial-\w+)", re.DOTALL)
UNTOUCHED = " Earlier results are untouched."
_LOCK_ATTEMPTS = 5
_SECONDS_TO_ASK = 2
"""`is_owned` waits this long for the lock, because others who ask the same each hold it for a moment."""


class Busy(UserError):
    """Busy is raised when another phylovision process holds the lock on an output."""

    def __init__(self, output: Path) -> None:
        super().__init__(f"{output}: another phylovision is writing it. Wait for that to end, or choose another -o.")


@dataclass(frozen=True)
class Swap:
    """A Swap is a list of renames that puts new outputs in place, with a journal so that it survives a crash."""

    scratches: list[Path]
    moves: list[Move]

    @classmethod
    def pending_in(cls, scratch: Path) -> Self | None:
        """Return the swap recorded in a scratch folder's journal if it was decided and not finished, or else None."""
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
        """Commit to the swap by writing its journal into every scratch folder.

        The paths in it are relative, since the next command may see the disk mounted at another place.
        """
        for scratch in self.scratches:
            journal = {
                "scratches": [os.path.relpath(one, scratch) for one in self.scratches],
                "moves": [[os.path.relpath(path, scratch) for path in move] for move in self.moves],
            }
            unfinished = scratch / f"{_JOURNAL}.part"
            unfinished.write_text(json.dumps(journal), encoding="ascii")
            unfinished.rename(scratch / _JOURNAL)

    def finish(self) -> None:
        """Make the renames that remain, and delete the journal. If one fails, undo them all and raise its error.

        If they cannot be undone either, the journal stays, and with it every file.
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


@contextmanager
def own(output: Path, patience: float = 0) -> Iterator[Path]:
    """Lock an output for the block, clean up after any killed command, and yield a private scratch folder beside it.

    Raise `Busy` if another process holds the lock for over `patience` seconds.
    """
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
    """Return whether a running process holds the lock on an output."""
    real = real_path(output)
    if not _lock_file(real).exists():
        return False
    try:
        with writing(output), _locked(real, patience=_SECONDS_TO_ASK, shown=output):
            return False
    except Busy:
        return True


def touched_in(folder: Path) -> list[Path]:
    """Return the outputs in a folder that a command is writing, or was writing when it was killed."""
    return sorted(_traces(real_path(folder)))


def recover(outputs: Iterable[Path]) -> None:
    """Finish or clear away what killed commands left of these outputs. Outputs that are in use are left alone."""
    reals = {Path(os.path.realpath(output)) for output in outputs}
    for folder in {real.parent for real in reals}:
        for real in reals.intersection(_traces(folder)):
            with suppress(Busy), own(real):
                pass


def real_path(output: Path) -> Path:
    """Return an output's absolute path with symbolic links followed, whether or not it exists yet.

    Raise a UserError if the path cannot be reached, as with a loop of links, or if its name has over 225 bytes.
    """
    with writing(output), suppress(FileNotFoundError):
        output.stat()  # fails on a loop of links, and on a file where a folder should be
    real = Path(os.path.realpath(output))
    if len(os.fsencode(real.name)) > LONGEST_NAME:
        raise UserError(f"{output}: the name is too long. An output's may have {LONGEST_NAME} bytes.")
    return real


@contextmanager
def writing(output: Path) -> Iterator[None]:
    """Turn any OSError in the block into a UserError which says that `output` cannot be written."""
    try:
        yield
    except OSError as error:
        raise UserError(f"{output}: cannot be written ({cause_of(error)}).{UNTOUCHED}") from error


def cause_of(error: OSError) -> str:
    """Return the reason for an OSError as a short phrase, such as "Permission denied"."""
    return os.strerror(error.errno) if error.errno else str(error).splitlines()[0]


def _make(moves: list[Move]) -> None:
    """Make each rename whose source exists and whose target does not, so that a half-done list can be run again."""
    for source, target in moves:
        if os.path.lexists(source) and not os.path.lexists(target):
            source.rename(target)


def _traces(folder: Path) -> defaultdict[Path, list[Path]]:
    """Map each output in a folder to the lock file and scratch folders that lie there for it."""
    traces = defaultdict(list)
    with suppress(OSError):
        for path in folder.iterdir():
            if _TRACE.fullmatch(path.name):
                traces[_output_of(path)].append(path)
    return traces


def _output_of(trace: Path) -> Path:
    """Return the path of the output to which a lock file or scratch folder belongs."""
    return trace.with_name(_TRACE.sub(r"\g<output>", trace.name))


def _clear(leftover: Path) -> None:
    """Delete a killed command's scratch folder, after finishing its swap if that had been decided."""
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
    """Delete a scratch folder, unless it belongs to a swap that is not finished."""
    with uninterrupted():
        if Swap.pending_in(scratch) is None:
            shutil.rmtree(scratch, ignore_errors=True)


def _lock_file(real: Path) -> Path:
    return real.with_name(f".{real.name}.phylovision-lock")


@contextmanager
def _locked(real: Path, patience: float, shown: Path) -> Iterator[None]:
    """Hold an output's lock during the block. Afterwards remove the lock file, and any folder made only to hold it."""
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
    """Acquire and return the lock on `file`, waiting up to `patience` seconds.

    On a disk without `flock`, the file's presence is the lock. The last owner removes the lock file as it leaves, and
    perhaps its folder, so an attempt that finds them gone is made again.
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
