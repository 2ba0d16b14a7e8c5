"""Starts a dask-jobqueue cluster on Slurm, PBS, SGE or LSF, adding our options to the site's configuration."""

import math
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phylovision_cli.batch.resources import MEBIBYTE, Job, prologue, resource_arguments
from phylovision_cli.model.estimate import Estimate
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.settings import Execution


@dataclass(frozen=True)
class _System:
    """This class describes one batch system: its class in dask-jobqueue, its command, and its own spellings."""

    cluster_class: str
    submit_command: str
    account_option: str
    walltime_format: str = "{hours:02}:00:00"
    separators: str = ""
    """The batch system takes these characters for the end of a path, even inside quotes."""


_SYSTEMS = {
    "slurm": _System("SLURMCluster", "sbatch", "account"),
    "pbs": _System("PBSCluster", "qsub", "account", separators=":"),
    "sge": _System("SGECluster", "qsub", "project", separators=":,#"),
    "lsf": _System("LSFCluster", "bsub", "project", walltime_format="{hours:02}:00"),
}
_UNQUOTABLE = '"\\$%\n'
_SLOWER = 4
_LEAST_MEMORY = 256 * MEBIBYTE
_NOWHERE = "127.0.0.1:0"
"""Dask always runs a small HTTP server, even without a dashboard, and this address keeps it off the network."""
# One clone at a time uses the job's cores. The batch system limits its memory; Dask would only pause.
_WORKER_ARGUMENTS = ("--nthreads", "1", "--memory-limit", "0", "--no-dashboard", "--dashboard-address", _NOWHERE)


def check_jobs(execution: Execution, logs: Path) -> None:
    """Raise a `UserError` if `--memory` or the path of `logs` is unusable, or the submit command is not on PATH."""
    assert execution.cluster is not None
    system = _SYSTEMS[execution.cluster]
    if execution.memory:
        memory_in_bytes(execution.memory)
    if unfit := [character for character in str(logs) if character in _UNQUOTABLE + system.separators]:
        raise UserError(f"{logs}: a job script cannot name a path with {unfit[0]!r} in it. Choose another -o.")
    if not shutil.which(system.submit_command):
        raise UserError(
            f"--cluster {execution.cluster}: {system.submit_command} is not on PATH. Run this where jobs are submitted."
        )


def memory_in_bytes(text: str) -> int:
    """Return the size given to `--memory` in bytes. Raise a `UserError` if it is no size, or is under 256 MiB.

    A bare number, or one with a bare K, M, G or T, means what it does to sbatch: 8000 is 8000M, and G is 2^30.
    """
    from dask.utils import parse_bytes

    as_sbatch = re.fullmatch(r"([\d.]+) *([kmgt]?)", text.strip(), re.IGNORECASE)
    try:
        size = int(parse_bytes(f"{as_sbatch[1]}{as_sbatch[2] or 'M'}iB" if as_sbatch else text))
    except (ValueError, OverflowError) as error:
        raise UserError(f"--memory {text}: not a size. Write it as 8GB or 8000MB.") from error
    if size < _LEAST_MEMORY:
        raise UserError(f"--memory {text}: too little to start a worker. A bare number is megabytes; write 8GB.")
    return size


def _hours(clones: Sequence[Estimate], threads: int, n_jobs: int) -> int:
    """Return the whole hours to ask for each job, allowing for a machine that is four times as slow.

    A job needs time for its even share of all the clones, and for the longest clone besides.
    """
    seconds = [clone.seconds(threads) for clone in clones]
    return math.ceil(_SLOWER * (sum(seconds) / n_jobs + max(seconds)) / 3600)


def start_cluster(execution: Execution, clones: Sequence[Estimate], threads: int, logs: Path) -> Any:
    """Start and return a dask-jobqueue cluster whose jobs have enough memory and time for these clones.

    No job is submitted yet. Its scheduler accepts only workers with its temporary certificates, which are kept as
    private files in `logs`.
    """
    import dask
    import dask_jobqueue

    assert execution.cluster is not None
    system = _SYSTEMS[execution.cluster]
    memory = memory_in_bytes(execution.memory or f"{max(clone.gigabytes_to_ask_for for clone in clones)}G")
    hours = _hours(clones, threads, execution.jobs or execution.DEFAULT_CLUSTER_JOBS)
    site = _with_underscores(dask.config.get(f"jobqueue.{execution.cluster}"))
    job = Job(execution, site, memory, threads)
    cluster_class = getattr(dask_jobqueue, system.cluster_class)
    logs.mkdir(exist_ok=True)
    with dask.config.set({"distributed.scheduler.http.routes": []}):
        return cluster_class(
            job_cls=_mended(cluster_class.job_cls, logs),
            job_name="phylovision",
            cores=threads,
            processes=1,
            memory=memory,
            walltime=execution.walltime
            or _walltime_of_site(execution.cluster)
            or system.walltime_format.format(hours=hours),
            queue=execution.queue,
            interface=execution.interface,
            python=site.get("python") or shlex.quote(sys.executable),
            log_directory=str(logs),
            security=True,
            shared_temp_directory=str(logs),
            scheduler_options=_scheduler_options(site),
            worker_extra_args=[*(site.get("worker_extra_args") or ()), *_WORKER_ARGUMENTS],
            job_script_prologue=[*prologue(job), "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'"],
            **{system.account_option: execution.account},
            **resource_arguments(job),
        )


def _with_underscores(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options with underscores for the hyphens in their keys, since Dask's configuration allows both."""
    return {key.replace("-", "_"): value for key, value in options.items()}


def _walltime_of_site(system: str) -> str | None:
    """Return the walltime that the site's Dask configuration sets, or None if it sets none.

    dask-jobqueue's own default of half an hour does not count, since it is too short for a large clone.
    """
    import dask

    key = f"jobqueue.{system}.walltime"
    of_library = dask.config.get(key, None, config=dask.config.merge(*dask.config.defaults))
    in_files = dask.config.get(key, None, config=dask.config.collect())
    walltime: str | None = dask.config.get(key)
    return in_files if walltime == of_library else walltime


def _scheduler_options(site: dict[str, Any]) -> dict[str, Any]:
    """Return the site's options for the scheduler, without those that would admit other workers or serve a page."""
    options = _with_underscores(site.get("scheduler_options") or {})
    allowed = {name: value for name, value in options.items() if name not in ("protocol", "security")}
    return allowed | {"dashboard": False, "dashboard_address": _NOWHERE}


def _mended(job_class: Any, logs: Path) -> Any:
    """Return a subclass of a dask-jobqueue job that keeps bsub's errors, and quotes the paths within `logs`."""
    path_in_logs = re.compile(re.escape(f"{logs}/") + r"\S*")

    def quoted(line: str) -> str:
        is_directive = line.startswith("#")
        return path_in_logs.sub(lambda path: f'"{path[0]}"' if is_directive else shlex.quote(path[0]), line)

    class MendedJob(job_class):  # type: ignore[misc]
        def job_script(self) -> str:
            script: str = super().job_script()
            needs_quotes = shlex.quote(str(logs)) != str(logs)
            return "\n".join(map(quoted, script.split("\n"))) if needs_quotes else script

        async def _submit_job(self, script: str) -> Any:
            if getattr(self, "use_stdin", False):  # LSF's own sends the reason for a refusal to /dev/null
                return await self._call([f"{self.submit_command} < {shlex.quote(script)}"], shell=True)
            return await super()._submit_job(script)

    return MendedJob
