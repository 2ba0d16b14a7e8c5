"""Runs a batch's clones in child processes, one clone at a time in each, so that a death costs only that clone."""

import gc
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import contextmanager, suppress
from multiprocessing import forkserver, resource_tracker
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue
from types import ModuleType

from phylovision_cli.batch.task import Outcome, Task, run_task, worker_died
from phylovision_cli.model.system import uninterrupted
from phylovision_cli.outputs.ownership import recover

_CONTEXT = multiprocessing.get_context("forkserver")
_FROM_THE_TERMINAL = (signal.SIGINT, signal.SIGHUP)
"""These signals reach every process of a batch. Only the first process heeds them, and it stops the others."""
_LONGEST_SOCKET_FOLDER = 64
"""A socket's folder may have this many bytes: macOS allows a path of 103, and multiprocessing adds up to 36."""
_STARTING = threading.Lock()
_NAME = "phylovision clone"
"""This name tells our processes from any others that the user's script or notebook has started."""


class _Child:
    """A _Child is a process that runs the tasks sent over `connection`, until that is closed."""

    def __init__(self) -> None:
        self.connection, its_end = _CONTEXT.Pipe()
        self._process = _CONTEXT.Process(target=_work, args=(its_end,), name=_NAME, daemon=True)
        start_fork_server()
        with its_end, _STARTING, _without_main_script():
            self._process.start()

    def end(self) -> int | None:
        """Close the connection, wait for the process to end, and return its exit code."""
        self.connection.close()
        self._process.join()
        return self._process.exitcode


_IDLE: SimpleQueue[_Child] = SimpleQueue()
"""These children have done a clone and wait for another, which spares it a new process's 0.3 s of warming up."""


def run_locally(tasks: list[Task], jobs: int) -> Iterator[tuple[Task, Outcome]]:
    """Run the tasks on this machine, `jobs` at a time, and yield each with its outcome as it ends.

    If the caller stops early, the waiting tasks are cancelled and the running processes are killed.
    """
    futures = {}
    with ThreadPoolExecutor(jobs) as pool:
        try:
            with uninterrupted():
                futures = {pool.submit(run_in_own_process, task): task for task in tasks}
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            with uninterrupted():
                running = [future for future in futures if not future.cancel()]
                # A process deep in a library hears no gentler signal. Its thread then clears what it leaves.
                # One may be starting just now, so one round is not enough.
                while wait(running, timeout=0.05).not_done:
                    for process in multiprocessing.active_children():
                        if process.name == _NAME:
                            process.kill()
                end_idle_processes()


def run_in_own_process(task: Task) -> Outcome:
    """Run one task in a child process and return its outcome. If the child dies, clear up and report a failure.

    A child that succeeds waits for the next task, until `end_idle_processes` is called.
    """
    try:
        child = _IDLE.get_nowait()
    except Empty:
        child = _Child()
    try:
        child.connection.send(task)
        outcome: Outcome = child.connection.recv()
    except (EOFError, ConnectionError):
        exit_code = child.end()
        recover(task.destination.outputs)
        return worker_died(f" (exit code {exit_code})")
    if outcome.status == "done":
        _IDLE.put(child)
    else:
        child.end()  # whatever went wrong must not touch another clone
    return outcome


def end_idle_processes() -> None:
    """End the child processes that wait for a task."""
    with suppress(Empty):
        while True:
            _IDLE.get_nowait().end()


def start_fork_server() -> None:
    """Start the fork server unless it is running. It imports the libraries once, so each child starts at once."""
    with _STARTING, _short_temporary_folder():
        _CONTEXT.set_forkserver_preload(["phylovision_cli.batch.preloaded"])
        # A process inherits the blocked signals of the thread that starts it, and so is safe from its first moment.
        for start in (resource_tracker.ensure_running, forkserver.ensure_running):
            before = signal.pthread_sigmask(signal.SIG_BLOCK, _FROM_THE_TERMINAL)
            try:
                start()
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _without_main_script() -> Iterator[None]:
    """Keep multiprocessing from learning which script is running, while it starts a process.

    It would run that script again in each child, and so start the batch again unless the script has a guard. A task
    needs nothing from it. The stand-in has all the script's names, in case another thread looks one up meanwhile.
    """
    script, stand_in = sys.modules["__main__"], ModuleType("__main__")
    vars(stand_in).update(vars(script), __file__=None, __spec__=None)
    sys.modules["__main__"] = stand_in
    try:
        yield
    finally:
        sys.modules["__main__"] = script


@contextmanager
def _short_temporary_folder() -> Iterator[None]:
    """Use /tmp for the time being if TMPDIR is too long for the fork server's socket, as it often is on a cluster."""
    usual = tempfile.gettempdir()
    if len(os.fsencode(usual)) > _LONGEST_SOCKET_FOLDER:
        tempfile.tempdir = "/tmp"
    try:
        yield
    finally:
        tempfile.tempdir = usual


def _work(connection: Connection) -> None:
    """Within a child process, run each task that the parent sends and send back its outcome, until no more come."""
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    with connection, suppress(EOFError, ConnectionError):
        while True:
            task = connection.recv()
            # SIGTERM must unwind, so that nothing half-written stays.
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            outcome = run_task(task)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            gc.collect()  # the next clone gets all of this one's memory
            connection.send(outcome)


def _stop_with_parent() -> None:
    """Wait for the parent process to end and then stop this one, since a killed parent cannot do so itself."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
