"""What batch systems are asked for, and what they grant. Small scripts stand in for their commands."""

import gc
import os
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import dask
import dask_jobqueue  # noqa: F401, since its defaults must be there before a test changes them
import psutil
import pytest

from phylovision_cli.batch.cluster import _run_on_worker, may_start
from phylovision_cli.batch.jobs import memory_in_bytes, start_cluster
from phylovision_cli.batch.task import Task
from phylovision_cli.model import system
from phylovision_cli.model.estimate import Estimate
from phylovision_cli.model.settings import BATCH_SYSTEMS, Execution
from phylovision_cli.outputs.destination import Destination
from tests.support import FAST, refusal, succeed

pytestmark = pytest.mark.filterwarnings("ignore")
CLONES = [Estimate(cpu_seconds=4000, bytes=3e9), Estimate(cpu_seconds=100, bytes=1e9)]
"""Four hours, at four times the estimate."""
LOOPBACK = next(name for name, addresses in psutil.net_if_addrs().items() if addresses[0].address == "127.0.0.1")


@pytest.fixture
def certificates_collected():
    """dask-jobqueue leaves its certificates to the garbage collector, whose warning would fail some later test."""
    yield
    gc.collect()


def job(system, logs, site=None, **options):
    """The words of the script's directives, the words of its command, and the scheduler."""
    configured = {f"jobqueue.{system}.{key}": value for key, value in (site or {}).items()}
    execution = Execution(cluster=system, interface=LOOPBACK, **options)
    with dask.config.set(configured), start_cluster(execution, CLONES, 2, logs) as cluster:
        _, *lines, command = cluster.job_script().strip().splitlines()
    for certificate in (cluster._job_key, cluster._job_cert, cluster._job_ca_file):
        certificate.close()
    return [shlex.split(line)[1:] for line in lines if line.startswith("#")], shlex.split(command), cluster.scheduler


@pytest.mark.parametrize("system", BATCH_SYSTEMS)
def test_a_job_gets_its_memory_cores_and_hours_and_paths_stay_whole(system, tmp_path):
    logs = tmp_path / "Ann's logs; (new)"
    directives, command, _ = job(system, logs, {"lsf-units": "mb"}, memory="8000")
    expected = {
        "slurm": ["--mem=8G", "--cpus-per-task=2", "-t 04:00:00"],
        "pbs": ["-l select=1:ncpus=2:mem=8000MB", "-l walltime=04:00:00"],
        "sge": ["-l mem_free=4000M,h_vmem=5664M", "-pe smp 2", "-l h_rt=04:00:00", "-S /bin/bash"],
        "lsf": ["-M 8389", "-R rusage[mem=8000MB]", "-n 2", "-W 04:00"],
    }
    assert set(expected[system]) <= {" ".join(words) for words in directives}
    outputs = [words[1:] for words in directives if words[0] in ("-o", "-e")]
    assert len(outputs) == 2 and all(len(words) == 1 and words[0].startswith(f"{logs}/") for words in outputs)
    for flag in ("--tls-ca-file", "--tls-cert", "--tls-key"):
        assert Path(command[command.index(flag) + 1]).parent == logs


def test_a_job_asks_for_the_memory_of_its_largest_clone_with_room(tmp_path):
    assert ["--mem=6G"] in job("slurm", tmp_path)[0]


def test_a_sites_configuration_applies_but_cannot_open_the_scheduler(tmp_path):
    site = {
        "walltime": "01:30:00",
        "worker-extra-args": ["--worker-port", "9000:9100"],
        "scheduler-options": {"idle-timeout": "77s", "protocol": "tcp://", "dashboard": True},
        "resource-spec": "m_mem_free=3G",
        "job-extra-directives": ["-pe threaded 2"],
    }
    directives, command, scheduler = job("sge", tmp_path, site)
    asked = [" ".join(words) for words in directives if words[0] in ("-l", "-pe")]
    assert asked == ["-l m_mem_free=3G", "-l h_rt=01:30:00", "-pe threaded 2"]
    assert "9000:9100" in command and "--no-dashboard" in command
    assert scheduler.idle_timeout == 77 and scheduler.address.startswith("tls://")
    assert not scheduler.http_application.wildcard_router.rules


@pytest.mark.parametrize(
    ("system", "site", "expected"),
    [
        ("slurm", {"job-mem": "1G", "job-cpu": 7}, ["--cpus-per-task=2", "--mem=8G"]),
        (
            "slurm",
            {"job-extra-directives": ["--mem-per-cpu=1G --comment=lab", "-c7", "--time 0:07:00", "--mem-bind=local"]},
            ["--cpus-per-task=2", "--mem=8G", "-t 03:00", "--comment=lab", "--mem-bind=local"],
        ),
        ("pbs", {"resource-spec": "select=1:ncpus=7:mem=1GB:arch=x"}, ["-l select=1:ncpus=2:mem=8000MB:arch=x"]),
        ("pbs", {"resource-spec": "nodes=1:ppn=7,walltime=0:07:00"}, ["-l nodes=1:ppn=2,walltime=03:00,mem=8000MB"]),
        (
            "sge",
            {"resource-spec": "m_mem_free=1G,h_vmem=1G", "job-extra-directives": ["-pe threaded 7"]},
            ["-l m_mem_free=4000M,h_vmem=5664M", "-pe threaded 2"],
        ),
        (
            "lsf",
            {
                "mem": 10**9,
                "ncpus": 7,
                "lsf-units": "mb",
                "job-extra-directives": ['-R "rusage[mem=1G:tmp=5]"', "-n 7"],
            },
            ["-M 8389", "-n 2", "-R rusage[mem=8000MB:tmp=5]"],
        ),
    ],
)
def test_the_users_options_win_over_the_sites(tmp_path, system, site, expected):
    directives = job(system, tmp_path, site, memory="8000", threads=2, walltime="03:00")[0]
    asked = [" ".join(words) for words in directives if words[0] not in ("-o", "-e")]
    assert set(expected) <= set(asked) and not re.search("7|1G", " ".join(asked))


def test_without_options_the_sites_memory_and_cores_apply(tmp_path):
    directives = job("slurm", tmp_path, {"job-mem": "1G", "job-cpu": 7})[0]
    assert ["--mem=1G"] in directives and ["--cpus-per-task=7"] in directives


def test_a_refusal_by_lsf_gives_its_reason(four, certificates_collected, tmp_path, monkeypatch):
    (tmp_path / "bsub").write_text("#!/bin/sh\nread first_line && echo No such queue >&2; exit 255")
    (tmp_path / "bsub").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    batch = ["batch", "-t", four / "trees", "--only", 1, "--cluster", "lsf", "--interface", LOOPBACK]
    assert "No such queue" in refusal(*batch, "-o", tmp_path / "out")


@pytest.mark.parametrize(("text", "size"), [("8000", 8000 * 2**20), ("64G", 64 * 2**30), ("1.5 GB", 1.5e9)])
def test_memory_is_read_as_batch_systems_write_it(text, size):
    assert memory_in_bytes(text) == size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--memory", "8"], "--memory 8: too little"),
        (["--memory", "plenty"], "--memory plenty: not a size"),
        (["-o", "100%"], "a job script cannot name a path with '%'"),
        (["--account", "nobody"], "Invalid account"),
    ],
)
def test_a_job_that_cannot_be_had_is_refused(four, certificates_collected, tmp_path, monkeypatch, options, message):
    (tmp_path / "sbatch").write_text("#!/bin/sh\necho Invalid account >&2; exit 1")
    (tmp_path / "sbatch").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    batch = ["batch", "-t", four / "trees", "--cluster", "slurm", "--interface", LOOPBACK]
    assert message in refusal(*batch, *(options if "-o" in options else ["-o", "out", *options]))


def test_the_job_script_runs_a_batch_from_a_path_with_blanks(four, certificates_collected, tmp_path, monkeypatch):
    stand_ins = {
        "sbatch": f'script=$(cat "$1"); bash -c "$script" >>"{tmp_path}/jobs.log" 2>&1 & echo $!',
        "scancel": "true",
    }
    for name, script in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    cluster = ["--cluster", "slurm", "--interface", LOOPBACK]
    succeed("batch", "-t", four / "trees", *FAST, *cluster, "--only", 1, "-o", tmp_path / "Ann's clones")
    assert (tmp_path / "Ann's clones/site/clone1.html").exists()


@pytest.mark.parametrize(("are_new", "n_starts"), [([True] * 8, 2), ([False, True] * 4, 3), ([False] * 8, 3)])
def test_a_clone_that_outlasts_its_jobs_is_soon_given_up(tmp_path, are_new, n_starts):
    task = Task("a", tmp_path / "a.pickle", None, [], None)
    assert sum(may_start(task, is_new_worker=is_new) for is_new in are_new) == n_starts


class EndsItsReader:
    def __reduce__(self):
        return os._exit, (7,)


def test_a_clone_runs_outside_its_worker_and_so_cannot_hold_its_gil(tmp_path, monkeypatch):
    monkeypatch.setattr("distributed.get_worker", lambda: SimpleNamespace(state=SimpleNamespace(executed_count=0)))
    monkeypatch.setattr("phylovision_cli.batch.cluster._SECONDS_FOR_A_JOB_TO_END", 0)
    task = Task("a", tmp_path / "a.pickle", None, [], Destination.beside(tmp_path / "a.html"))
    task.pack(EndsItsReader(), [])
    assert "exit code 7" in _run_on_worker(task).cause


@pytest.fixture
def host_of_64_cores(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    for name in system._GRANTED_BY:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("name", ["SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC"])
def test_a_batch_systems_grant_lowers_the_cores_and_never_raises_them(host_of_64_cores, monkeypatch, name):
    unlimited = system.allotted_cores()
    for granted, expected in (("1", 1), ("999", unlimited), ("", unlimited), ("0", unlimited)):
        monkeypatch.setenv(name, granted)
        assert system.allotted_cores() == expected


def test_a_containers_quota_lowers_the_cores(host_of_64_cores, monkeypatch, tmp_path):
    quota, exists, open_file = "/sys/fs/cgroup/cpu.max", os.path.exists, open
    (mock := tmp_path / "quota").write_text("250000 100000")
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "exists", lambda path: path == quota or exists(path))
        patch.setattr("builtins.open", lambda path, *rest: open_file(mock if path == quota else path, *rest))
        assert system.allotted_cores() == 3
