"""Words a job's memory, cores and time for each batch system.

An option that the user gave comes first, then the site's dask-jobqueue configuration, and last our own estimate.
dask-jobqueue lets the site's settings win, so those that contradict an option are rewritten here.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from phylovision_cli.model.settings import Execution

MEBIBYTE = 2**20
_UNUSED_ADDRESSES = 3072 * MEBIBYTE
"""A job's processes map this many bytes for their libraries, which they never fill."""
_UNUSED_ADDRESSES_OF_A_THREAD = 128 * MEBIBYTE
"""Each thread maps this many bytes for buffers, which it never fills."""
_FEW_ADDRESSES = "export MALLOC_ARENA_MAX=2 OPENBLAS_NUM_THREADS=1; ulimit -S -s 8192"
"""These shell commands keep a job's address space small.

Otherwise glibc and OpenBLAS map memory for every core of the host, and each thread's stack may be as large as the
limit.
"""

_FLAGS = {
    "slurm": {
        "memory": "--mem|--mem-per-cpu",
        "threads": "-c|--cpus-per-task",
        "walltime": "-t|--time",
        "queue": "-p|--partition",
        "account": "-A|--account",
    },
    "pbs": {"queue": "-q", "account": "-A"},
    "sge": {"queue": "-q", "account": "-P"},
    "lsf": {"memory": "-M", "threads": "-n", "walltime": "-W", "queue": "-q", "account": "-P"},
}
"""This lists, for each batch system, the flags by which a site's directives would override each of our options."""
_SGE_VIRTUAL = "[hs]_vmem|[hs]_data|virtual_free|vf"
_SGE_RESIDENT = r"\w*(?<!v)mem\w*|[hs]_rss|mf"


@dataclass(frozen=True)
class Job:
    """This class holds what one cluster job needs, with the user's options and the site's settings that bear on it."""

    execution: Execution
    site: dict[str, Any]
    memory: int
    """This is the resident memory of the whole job, in bytes."""
    threads: int

    def directives(self) -> list[str]:
        """Return the site's directives, without the flags for which the user gave an option."""
        assert self.execution.cluster is not None
        directives = list(self.site.get("job_extra_directives") or self.site.get("job_extra") or ())
        for option, flags in _FLAGS[self.execution.cluster].items():
            if getattr(self.execution, option):
                with_value = re.compile(rf"(?<!\S)(?:{flags})(?:[=\s]\s*|(?=\d))\S+")
                directives = [with_value.sub("", directive).strip() for directive in directives]
        return list(filter(None, directives))


def resource_arguments(job: Job) -> dict[str, Any]:
    """Return the arguments with which dask-jobqueue's cluster asks for this job."""
    by_system: dict[str | None, Callable[[Job], dict[str, Any]]] = {
        "slurm": _slurm,
        "pbs": _pbs,
        "sge": _sge,
        "lsf": _lsf,
    }
    return by_system[job.execution.cluster](job)


def prologue(job: Job) -> list[str]:
    """Return the shell commands that come before the worker starts.

    They are the site's own and, on SGE only, one more line that keeps the job's address space small.
    """
    return [*(job.site.get("job_script_prologue") or ()), *([_FEW_ADDRESSES] if job.execution.cluster == "sge" else ())]


def _megabytes(size: float) -> int:
    """Convert bytes to whole mebibytes, rounding up."""
    return math.ceil(size / MEBIBYTE)


def _resource(names: str) -> re.Pattern[str]:
    """Return the pattern of `name=value` in a list of resources, such as `ncpus=2:mem=8GB,walltime=1:00:00`."""
    return re.compile(rf"(?<![\w-])({names})=(?:\d+(?::\d+)+|[\w.]+)")


def _with_values(texts: list[str], values: dict[str, object]) -> list[str]:
    """Return the texts with new values for the resources that they name. A value of None keeps the site's value."""
    for names, value in values.items():
        if value is not None:
            texts = [_resource(names).sub(rf"\g<1>={value}", text) for text in texts]
    return texts


def _slurm(job: Job) -> dict[str, Any]:
    """Return the arguments of `SLURMCluster` that ask for this job's memory and cores.

    Each is None unless the user gave that option. The site's directives are included, without the flags that the user's
    options replace.
    """
    from dask_jobqueue.slurm import slurm_format_bytes_ceil

    return {
        "job_mem": slurm_format_bytes_ceil(job.memory) if job.execution.memory else None,
        "job_cpu": job.execution.threads,
        "job_extra_directives": job.directives(),
    }


def _pbs(job: Job) -> dict[str, Any]:
    """Return the arguments of `PBSCluster`, with the user's memory, cores and time put into the site's list."""
    memory = f"{_megabytes(job.memory)}MB" if job.execution.memory else None
    values: dict[str, object] = {
        "mem": memory,
        "pmem": memory,  # it is for each process, and one process does the work
        "ncpus|ppn": job.execution.threads,
        "walltime": job.execution.walltime,
    }
    spec, *directives = _with_values([job.site.get("resource_spec") or "", *job.directives()], values)
    # A site's specification replaces dask-jobqueue's own, so it gets the options that it does not speak of.
    is_select = "select=" in spec
    for name, names, value in (("ncpus", "ncpus|ppn", job.execution.threads), ("mem", "p?mem", memory)):
        if spec and value and not _resource(names).search(" ".join([spec, *directives])):
            spec = re.sub(r"select=\d+", rf"\g<0>:{name}={value}", spec) if is_select else f"{spec},{name}={value}"
    return {"resource_spec": spec or None, "job_extra_directives": directives}


def _sge(job: Job) -> dict[str, Any]:
    """Return the arguments of `SGECluster` that ask for slots and memory, which dask-jobqueue itself does not.

    The usual names are used unless the site has its own. `h_vmem` limits the address space, which is several times the
    resident memory. SGE counts both for each slot.
    """
    addresses = job.memory + _UNUSED_ADDRESSES + job.threads * _UNUSED_ADDRESSES_OF_A_THREAD
    resident, virtual = (f"{_megabytes(size / job.threads)}M" for size in (job.memory, addresses))
    values: dict[str, object] = {_SGE_RESIDENT: resident, _SGE_VIRTUAL: virtual} if job.execution.memory else {}
    spec, *directives = _with_values(
        [job.site.get("resource_spec") or "", *job.directives()], values | {"h_rt": job.execution.walltime}
    )
    if job.execution.threads:
        directives = [re.sub(r"(-pe\s+\S+\s+)\S+", rf"\g<1>{job.threads}", directive) for directive in directives]
    flags = {word for directive in directives for word in directive.split()}
    if job.threads > 1 and "-pe" not in flags:
        directives.append(f"-pe smp {job.threads}")
    if not _resource(f"{_SGE_RESIDENT}|{_SGE_VIRTUAL}").search(" ".join([spec, *directives])):
        directives.append(f"-l mem_free={resident},h_vmem={virtual}")
    if "-S" not in flags:
        directives.append("-S /bin/bash")  # many queues ignore the script's first line, and run csh
    return {"resource_spec": spec or None, "job_extra_directives": directives}


def _lsf(job: Job) -> dict[str, Any]:
    """Return the arguments of `LSFCluster`, reserving the memory with `rusage`, since `-M` only limits it.

    The unit is written out, because the default units of `rusage` and `-M` differ.
    """
    memory = job.memory if job.execution.memory else job.site.get("mem") or job.memory
    reserved = f"{_megabytes(memory)}MB"
    directives = _with_values(job.directives(), {"mem": reserved if job.execution.memory else None})
    if not any(re.search(r"rusage\[[^]]*\bmem=", directive) for directive in directives):
        directives.append(f'-R "rusage[mem={reserved}]"')
    return {"mem": memory, "ncpus": job.execution.threads, "job_extra_directives": directives}
