import pytest

from tests.support import succeed


@pytest.fixture(scope="session")
def four(tmp_path_factory):
    """Four small clones that share a matrix."""
    folder = tmp_path_factory.mktemp("four") / "inputs"
    succeed("simulate", "-o", folder, "--clones", 4, "--cells", 60, "--genes", 500, "--sets", 3)
    return folder
