"""Runs each clone of a batch in a process of its own, which may die without harm to the one that started it."""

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


def run_in_own_process(task: Task) -> Outcome:
    """Run one task in a child process and return its outcome. If the child dies, clear up and report a failure."""
    receiver, sender = _CONTEXT.Pipe(duplex=False)
    process = _CONTEXT.Process(target=_work, args=(task, sender), name=_NAME, daemon=True)
    with receiver:
        with sender, _STARTING, _without_main_script():
            _start_fork_server()
            process.start()
        try:
            outcome: Outcome = receiver.recv()
        except EOFError:
            process.join()
            recover(task.destination.outputs)
            return worker_died(f" (exit code {process.exitcode})")
    process.join()
    return outcome


def _start_fork_server() -> None:
    """Start the fork server unless it is running. It imports the libraries once, so each clone starts at once."""
    with _short_temporary_folder():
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


def _work(task: Task, sender: Connection) -> None:
    """Run a task within its child process, and send the outcome to the parent."""
    # SIGTERM must unwind, so that nothing half-written stays.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    outcome = run_task(task)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with sender, suppress(BrokenPipeError):
        sender.send(outcome)


def _stop_with_parent() -> None:
    """Wait for the parent process to end and then stop this one, since a killed parent cannot do so itself."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
