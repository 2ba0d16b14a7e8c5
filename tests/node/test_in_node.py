"""Runs the tests of the browser's statistics, which need Node and no browser."""

import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
FILES = sorted(HERE.glob("*.test.mjs"))


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not on PATH, so the browser's statistics are untested")
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_in_node(file):
    command = ["node", "--import", (HERE / "import_map.mjs").as_uri(), file]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
