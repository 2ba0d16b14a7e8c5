import socket

import pytest
from hypothesis import HealthCheck, settings

from tests.cut import Cut
from tests.hostile import run_with_hostile_names
from tests.support import CP007, EXAMPLE, SHARED, run, succeed

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="A skipped test fails the run.")


def pytest_collection_modifyitems(items):
    """The slow files go first, so that no core waits on one at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(("tests/browser", "tests/batch", "tests/test_docs")))


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and reporter.stats.get("skipped") and session.config.getoption("--no-skips"):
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
        pytest.skip(f"the public data and reference results are not in {SHARED} (set PHYLOVISION_SHARED)")
    return SHARED


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    return run(tmp_path_factory.mktemp("example") / "example.html", *EXAMPLE, "--start", "cell_type=progenitor")


@pytest.fixture(scope="session")
def cut(example, tmp_path_factory):
    return Cut.of(example, tmp_path_factory.mktemp("cut") / "r.html", "--hide", "stress")


@pytest.fixture(scope="session")
def cp007(shared, tmp_path_factory):
    return run(tmp_path_factory.mktemp("cp007") / "cp007.html", *CP007, "--neighbors", 30)


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    return run_with_hostile_names(tmp_path_factory.mktemp("hostile"))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A folder of inputs that run in a moment."""
    folder = tmp_path_factory.mktemp("tiny") / "inputs"
    succeed("simulate", "-o", folder, "--cells", 80, "--genes", 500, "--sets", 4)
    return folder
