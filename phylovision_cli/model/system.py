"""Asks the operating system for cores, gives memory back, and handles the signals that stop a command."""

import ctypes
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_GRANTED_BY = ("SLURM_CPUS_PER_TASK", "NSLOTS", "PBS_NUM_PPN", "NCPUS", "LSB_DJOB_NUMPROC")
"""Slurm, SGE, Torque, PBS and LSF. Not every site also binds a job to its cores."""


def allotted_cores() -> int:
    """The least of what the process is bound to, a container's quota, and what a batch system granted."""
    from joblib import cpu_count  # it loads numpy, which --help must not wait for

    values = (os.environ.get(name, "") for name in _GRANTED_BY)
    granted = [int(value) for value in values if value.isdecimal() and int(value) > 0]
    return min([int(cpu_count()), *granted])


_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)


def release_memory() -> None:
    """glibc keeps what was freed in small pieces, which for a large graph is gigabytes that no large array can use."""
    if _TRIM is not None:
        _TRIM(0)


STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A stop that comes during the block takes effect when the block ends."""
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
