"""Runs clones on this machine. Each gets a process of its own, since one that dies in a pool takes the pool with it."""

import multiprocessing
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from phylovision_cli.batch.task import Outcome, Task, run_task, worker_died

_CONTEXT = multiprocessing.get_context("forkserver")


def run_locally(tasks: list[Task], jobs: int) -> Iterator[tuple[Task, Outcome]]:
    _CONTEXT.set_forkserver_preload([run_task.__module__])
    with ThreadPoolExecutor(jobs) as pool:
        futures = {pool.submit(_in_own_process, task): task for task in tasks}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            running = [future for future in futures if not future.cancel()]
            # A process may be starting just now, so one round is not enough.
            told: set[BaseProcess] = set()
            while wait(running, timeout=0.05).not_done:
                for process in set(multiprocessing.active_children()) - told:
                    process.terminate()
                    told.add(process)


def _in_own_process(task: Task) -> Outcome:
    receiver, sender = _CONTEXT.Pipe(duplex=False)
    process = _CONTEXT.Process(target=_work, args=(task, sender), daemon=True)
    with receiver:
        with sender:
            process.start()
        try:
            outcome: Outcome = receiver.recv()
        except EOFError:
            process.join()
            return worker_died(f" (exit code {process.exitcode})")
    process.join()
    return outcome


def _work(task: Task, sender: Connection) -> None:
    # The batch hears Ctrl-C and passes it on as SIGTERM, which must unwind so that nothing half-written stays.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sender.send(run_task(task))
