"""Runs a batch's clones on Dask: on a running cluster, or on workers that dask-jobqueue asks a batch system for."""

import multiprocessing
import time
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from phylovision_cli.batch.jobs import check_jobs, start_cluster
from phylovision_cli.batch.process import end_idle_processes, run_in_own_process
from phylovision_cli.batch.task import Outcome, Task, failure, worker_died
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.settings import Execution

_MOST_STARTS_ON_NEW_WORKERS = 2
_MOST_STARTS = 3
"""A clone is started at most this often in all.

The limit on new workers is lower, since a worker that has run other clones may have had little of its time left.
"""
_SECONDS_FOR_A_JOB_TO_END = 5


def check_cluster(execution: Execution, logs: Path) -> None:
    """Raise a `UserError` before any work if Dask is not installed, or if the cluster's jobs could not start."""
    needed = ["distributed", *(["dask_jobqueue", "cryptography"] if execution.cluster else [])]
    if not all(map(find_spec, needed)):
        raise UserError(
            '--scheduler and --cluster need Dask. Install phylovision with its extra: pip install ".[cluster]"'
        )
    if execution.cluster:
        check_jobs(execution, logs)


def run_on_dask(tasks: list[Task], execution: Execution, logs: Path) -> Iterator[tuple[Task, Outcome]]:
    """Run the tasks on Dask's workers, and yield each with its outcome as it ends.

    With `--cluster` the workers are started here, and write their logs to `logs`. A task whose worker died is run once
    more, alone, after the others.
    """
    from distributed import Client

    with ExitStack() as stack:
        try:
            if execution.cluster:
                estimates, threads = [task.estimate for task in tasks], tasks[0].request.settings.threads
                cluster = stack.enter_context(start_cluster(execution, estimates, threads, logs))
                cluster.sync(_submit_first_job, cluster)
                cluster.adapt(minimum=1, maximum=min(execution.jobs or execution.DEFAULT_CLUSTER_JOBS, len(tasks)))
            client = stack.enter_context(Client(cluster if execution.cluster else execution.scheduler, timeout=20))
        except (OSError, ValueError, RuntimeError) as error:
            raise UserError(f"Dask at {execution.scheduler or execution.cluster}: {error}") from error
        suspects = []
        for task, outcome in _gather(client, tasks):
            if outcome == worker_died():
                suspects.append(task)
            else:
                yield task, outcome
        # Dask blames every task that a dying worker held, so each suspect gets a turn alone.
        for task in suspects:
            yield from _gather(client, [task])


async def _submit_first_job(cluster: Any) -> None:
    """Submit one job and raise if the batch system refuses it, where `adapt` would only log that and wait."""
    from distributed import Status

    cluster.worker_spec.update(cluster.new_worker_spec())
    try:
        await cluster
    except Exception:
        for job in cluster.workers.values():
            job.status = Status.failed  # or else the cluster cannot close
        raise


def _gather(client: Any, tasks: list[Task]) -> Iterator[tuple[Task, Outcome]]:
    """Submit the tasks to a Dask client, and yield each with its outcome as it ends, or as its worker dies."""
    from distributed import KilledWorker, as_completed

    futures = {client.submit(_run_on_worker, task, pure=False): task for task in tasks}
    for future in as_completed(futures):
        task = futures.pop(future)
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = worker_died()
        except Exception as error:  # such as a worker without phylovision, or a lost scheduler
            outcome = failure(UserError(f"Dask could not run it ({type(error).__name__}: {error})."))
        # A result that Dask still held would be computed again if its worker died.
        future.release()
        yield task, outcome


def _run_on_worker(task: Task) -> Outcome:
    """Run one task from a Dask worker, in a child process, and return its outcome.

    UMAP may hold the GIL for minutes, and Dask would restart a worker that was silent for so long. The outcome is a
    failure, and nothing is run, if the worker cannot see the task's parcel or the task has been started too often.
    """
    from distributed import get_worker

    if not task.parcel.exists():
        return Outcome(
            "failed", "The worker cannot see the output folder. It must be on a disk that all workers share."
        )
    if not may_start(task, is_new_worker=get_worker().state.executed_count == 0):
        return Outcome("failed", "Its workers kept ending before it did. Give them more --walltime or --memory.")
    # Dask's workers are daemons, which may have no children lest those be orphaned. Ours stop with their parent.
    multiprocessing.current_process().daemon = False
    outcome = run_in_own_process(task)
    end_idle_processes()  # the worker may be the user's own, and outlast the batch
    if outcome.process_died:
        # If the whole job is ending, this worker goes too, and Dask gives the clone to another.
        time.sleep(_SECONDS_FOR_A_JOB_TO_END)
    return outcome


def may_start(task: Task, *, is_new_worker: bool) -> bool:
    """Return whether a clone may be started once more, and if so record this start beside its parcel.

    Dask starts a clone again whenever its worker ends, and each attempt may cost a whole job. So a clone gets three
    starts in all, and none after its second on a new worker.
    """
    log = task.parcel.with_suffix(".starts")
    starts = log.read_text().split() if log.exists() else []
    if len(starts) >= _MOST_STARTS or starts.count("new") >= _MOST_STARTS_ON_NEW_WORKERS:
        return False
    log.write_text(" ".join([*starts, "new" if is_new_worker else "used"]))
    return True
