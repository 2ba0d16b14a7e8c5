"""Runs clones on this machine. Each gets a process of its own, since one that dies in a pool takes the pool with it."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed, wait

from phylovision_cli.batch.process import run_in_own_process
from phylovision_cli.batch.task import Outcome, Task
from phylovision_cli.model.stopping import uninterrupted


def run_locally(tasks: list[Task], jobs: int) -> Iterator[tuple[Task, Outcome]]:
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
                        process.kill()
