"""Real schedulers and workers, all on loopback."""

import re
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from phylovision_cli.batch.jobs import start_cluster
from phylovision_cli.model.estimate import Estimate
from phylovision_cli.model.settings import BATCH_SYSTEMS, Execution
from tests.batch.batches import clone_output, cohort_table, half_written, shared_matrix
from tests.holds import wait_for
from tests.support import PROGRAM, assert_same_tables, refusal, run, simulated_inputs

QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def test_a_killed_worker_loses_nothing(four, tmp_path, hold_at):
    hold = hold_at(half_written(r"clone\d"))
    with ExitStack() as stack:

        def dask(name, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.dask_{name}", *arguments, *QUIET]
            process = subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=tmp_path, env=hold.environment)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        dask("scheduler", "--port", "0", "--scheduler-file", file)
        address = wait_for(lambda: file.exists() and re.search(r"tcp://[\d.:]+", file.read_text()))[0]
        workers = [dask("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        arguments = [*PROGRAM, "batch", *shared_matrix(four), "-o", "out", "--scheduler", address]
        (tmp_path / "elsewhere").mkdir()
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, cwd=tmp_path / "elsewhere") as batch:
            busy = {parent.pid for parent in hold.process().parents()}
            next(worker for worker in workers if worker.pid in busy).kill()
            log = batch.stderr.read()
    out = tmp_path / "elsewhere" / "out"
    assert batch.returncode == 0 and "4 done" in log and set(cohort_table(out, "clones")["status"]) == {"done"}
    for name in cohort_table(out, "clones").index:
        single = run(tmp_path / f"{name}.html", *simulated_inputs(four, tree=f"trees/{name}.nwk"))
        assert_same_tables(clone_output(out, name), single, tolerance=1e-6)


@pytest.mark.parametrize("system", BATCH_SYSTEMS)
@pytest.mark.filterwarnings("ignore")
def test_our_scheduler_takes_only_its_own_workers_and_serves_no_page(system, tmp_path):
    from distributed import Client, Security

    loopback = next(name for name, addresses in psutil.net_if_addrs().items() if addresses[0].address == "127.0.0.1")
    execution = Execution(
        cluster=system, memory="6GB", walltime="02:00", queue="short", account="lab", interface=loopback
    )
    with start_cluster(execution, [Estimate()], 3, tmp_path) as cluster:
        script = cluster.job_script()
        assert cluster.scheduler_address.startswith("tls://127.0.0.1")
        for part in ("short", "lab", "02:00", "--tls-cert", f"--tls-key {tmp_path}", "--nthreads 1", "--no-dashboard"):
            assert part in script
        with pytest.raises(OSError):
            Client(cluster.scheduler_address, security=Security.temporary(), timeout=1)
        assert not cluster.scheduler.http_application.wildcard_router.rules
        assert {socket.getsockname()[0] for socket in cluster.scheduler.http_server._sockets.values()} == {"127.0.0.1"}
    # dask-jobqueue leaves these to the garbage collector, whose warning would fail some later test.
    for certificate in (cluster._job_key, cluster._job_cert, cluster._job_ca_file):
        certificate.close()


def test_a_missing_batch_system_is_refused_before_any_work(four, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "sbatch is not on PATH" in refusal("batch", *shared_matrix(four), "-o", tmp_path, "--cluster", "slurm")
