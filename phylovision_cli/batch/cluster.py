"""Runs clones on Dask: a running cluster, or workers that dask-jobqueue asks a batch system for."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from phylovision_cli.batch.task import Outcome, Task, failure, run_task, worker_died
from phylovision_cli.model.errors import UserError
from phylovision_cli.model.settings import Execution

_CLUSTERS = {
    "slurm": ("SLURMCluster", "sbatch"),
    "pbs": ("PBSCluster", "qsub"),
    "sge": ("SGECluster", "qsub"),
    "lsf": ("LSFCluster", "bsub"),
}
_NOWHERE = "127.0.0.1:0"
"""Dask always runs a small HTTP server, even without a dashboard. This keeps it off the network."""


def check_cluster(execution: Execution) -> None:
    needed = ["distributed", *(["dask_jobqueue", "cryptography"] if execution.cluster else [])]
    if not all(map(find_spec, needed)):
        raise UserError(
            '--scheduler and --cluster need Dask. Install phylovision with its extra: pip install ".[cluster]"'
        )
    if execution.cluster and not shutil.which(command := _CLUSTERS[execution.cluster][1]):
        raise UserError(f"--cluster {execution.cluster}: {command} is not on PATH. Run this where jobs are submitted.")


def start_cluster(execution: Execution, threads: int, logs: Path) -> Any:
    """A scheduler that accepts only workers holding its temporary certificates, which are private files in `logs`."""
    import dask
    import dask_jobqueue

    assert execution.cluster is not None
    logs.mkdir(exist_ok=True)
    account = "account" if execution.cluster in ("slurm", "pbs") else "project"
    with dask.config.set({"distributed.scheduler.http.routes": []}):
        return getattr(dask_jobqueue, _CLUSTERS[execution.cluster][0])(
            job_name="phylovision",
            cores=threads,
            processes=1,
            memory=execution.memory,
            walltime=execution.walltime,
            queue=execution.queue,
            interface=execution.interface,
            log_directory=str(logs),
            security=True,
            shared_temp_directory=str(logs),
            scheduler_options={"dashboard": False, "dashboard_address": _NOWHERE},
            # One clone at a time uses the job's cores. The batch system limits its memory; Dask would only pause.
            worker_extra_args=[
                "--nthreads",
                "1",
                "--memory-limit",
                "0",
                "--no-dashboard",
                "--dashboard-address",
                _NOWHERE,
            ],
            job_script_prologue=[
                *dask.config.get(f"jobqueue.{execution.cluster}.job-script-prologue", []),
                "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'",
            ],
            **{account: execution.account},
        )


def run_on_dask(tasks: list[Task], execution: Execution, logs: Path) -> Iterator[tuple[Task, Outcome]]:
    from distributed import Client

    with ExitStack() as stack:
        try:
            if execution.cluster:
                cluster = stack.enter_context(start_cluster(execution, tasks[0].request.settings.threads, logs))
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


def _gather(client: Any, tasks: list[Task]) -> Iterator[tuple[Task, Outcome]]:
    from distributed import KilledWorker, as_completed

    futures = {client.submit(run_task, task, pure=False): task for task in tasks}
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
