import gc
import socket

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.cut import Cut
from tests.holds import Hold
from tests.hostile import run_with_hostile_names
from tests.reference.real_runs import RUNS
from tests.runs import Runs
from tests.support import CP007, EXAMPLE, SHARED, run, succeed

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws the constants that it finds in whichever of our modules are loaded, and no setting stops that.
# Its examples would change with the tests that a worker has run before, and with any edit to the source.
providers.is_local_module_file = lambda _: False

NO_PUBLIC_DATA = f"the public data and reference results are not in {SHARED} (set PHYLOVISION_SHARED)"
SLOW = ("tests/browser", "tests/batch", "tests/test_", "tests/reference", "tests/cli", "tests/outputs")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="A skip fails the run, unless the public data are absent.")


def pytest_collection_modifyitems(items):
    """The slow files go first, so that no core waits on one at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW))


def pytest_collection_finish():
    gc.set_threshold(200_000, 50, 50)  # as the program does
    gc.freeze()  # or every full collection would search all the libraries that the tests import


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", ()) if reporter and session.config.getoption("--no-skips") else ()
    if any(SHARED.exists() or not report.longrepr[-1].endswith(NO_PUBLIC_DATA) for report in skipped):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def no_way_out(tmp_path_factory):
    """No test, nor a process that it starts, can ask the real MSigDB or touch the user's cache."""
    with socket.socket() as deaf, pytest.MonkeyPatch.context() as patch:
        deaf.bind(("127.0.0.1", 0))  # it never listens, and keeps the port from anything that would
        patch.setenv("PHYLOVISION_MSIGDB_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        patch.setenv("PHYLOVISION_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.exists():
        pytest.skip(NO_PUBLIC_DATA)
    return SHARED


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    return Runs(tmp_path_factory)


@pytest.fixture
def hold_at(tmp_path_factory):
    """Give a function that makes a `Hold` at a point."""
    return lambda point: Hold(point, tmp_path_factory.mktemp("hold"))


@pytest.fixture(scope="session")
def example(runs):
    return runs.once("example", lambda to: run(to / "example.html", *EXAMPLE, "--start", "cell_type=progenitor"))


@pytest.fixture(scope="session")
def barcoded(runs):
    def make(to):
        succeed(
            "simulate", "-o", to / "inputs", "--barcodes", "--clones", 200, "--cells", 6, "--genes", 600, "--sets", 4
        )
        files = [to / "inputs" / name for name in ("expression.h5ad", "metadata.tsv", "signatures.gmt")]
        design = ["--clones", "barcode", "--time", "day", "--compare", "treatment", "--replicate", "animal"]
        return run(to / "barcoded.html", "-e", files[0], "-m", files[1], "-s", files[2], *design)

    return runs.once("barcoded", make)


@pytest.fixture(scope="session")
def cut(example, tmp_path_factory):
    return Cut.of(example, tmp_path_factory.mktemp("cut") / "r.html", "--hide", "stress")


@pytest.fixture(scope="session")
def cp007(shared, runs):
    return runs.once("cp007", lambda to: run(to / "cp007.html", *CP007, "--neighbors", 30))


@pytest.fixture(scope="session")
def real_run(shared, runs):
    """Gives the run of a public data set, by its name in `RUNS`."""
    return lambda name: runs.once(name, lambda to: run(to / f"{name}.html", *RUNS[name][0]))


@pytest.fixture(scope="session")
def hostile(runs):
    return runs.once("hostile", run_with_hostile_names)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A folder of inputs that run in a moment."""
    folder = tmp_path_factory.mktemp("tiny") / "inputs"
    succeed("simulate", "-o", folder, "--cells", 80, "--genes", 500, "--sets", 4)
    return folder
