"""Wraps what a command needs from the operating system: cores, memory, stop signals and checksums of files."""

import ctypes
import gc
import hashlib
import os
import resource
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_GRANTED_BY = ("SLURM_CPUS_PER_TASK", "NSLOTS", "PBS_NUM_PPN", "NCPUS", "LSB_DJOB_NUMPROC")
"""Slurm, SGE, Torque, PBS and LSF give a job's cores in these variables.

Not every site also binds a job to its cores.
"""


_TRIM, _SET_MALLOC = (getattr(ctypes.CDLL(None), name, None) for name in ("malloc_trim", "mallopt"))
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LEAST_PEAK_TO_TRIM_KB = 700_000


STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def allotted_cores() -> int:
    """Return the number of cores that this process may use.

    That is the least of the cores it is bound to, a container's quota, and what a batch system granted.
    """
    from joblib import cpu_count  # it loads numpy, which --help must not wait for

    values = (os.environ.get(name, "") for name in _GRANTED_BY)
    granted = [int(value) for value in values if value.isdecimal() and int(value) > 0]
    return min([int(cpu_count()), *granted])


def collect_garbage_seldom() -> None:
    """Make the garbage collector wait longer between its searches, in a process that is ours alone.

    Libraries and trees make millions of lasting objects, which it would search again and again.
    """
    gc.set_threshold(200_000, 50, 50)


def reuse_freed_memory() -> None:
    """Make glibc keep some freed memory for the next arrays, in a process that is ours alone.

    It would otherwise return each block's temporary arrays to the system, which must clear their pages for the next.
    """
    if _SET_MALLOC is not None:
        _SET_MALLOC(_M_TRIM_THRESHOLD, 2**27)
        _SET_MALLOC(_M_MMAP_THRESHOLD, 2**25)


def release_memory() -> None:
    """Hand freed memory back to the operating system, where the C library is glibc and 700 MB have been used.

    It otherwise keeps what was freed in small pieces, which after a large graph is gigabytes that no large array can
    use.
    """
    if _TRIM is not None and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > _LEAST_PEAK_TO_TRIM_KB:
        _TRIM(0)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and the other stop signals during the block, and deliver them when it ends."""
    if threading.current_thread() is not threading.main_thread():
        yield  # Python interrupts only its main thread
        return
    caught: list[int] = []
    handlers = [signal.signal(stop, lambda number, _: caught.append(number)) for stop in STOPS]
    try:
        yield
    finally:
        for stop, handler in zip(STOPS, handlers, strict=True):
            signal.signal(stop, handler)
        for number in caught:
            signal.raise_signal(number)


def file_sha256(file: Path) -> str:
    """Return the SHA-256 checksum of a file's content, in hexadecimal."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
