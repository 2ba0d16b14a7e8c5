"""Runs that several tests read, each made once, by whichever of pytest's workers needs it first."""

import os
import shutil

from filelock import FileLock

from tests.support import Output


class Runs:
    def __init__(self, tmp_path_factory):
        self._own = tmp_path_factory.getbasetemp()
        self._common = (self._own.parent if "PYTEST_XDIST_WORKER" in os.environ else self._own) / "runs"

    def once(self, name, make):
        """`make` takes a folder and writes `<name>.html` in it. Each worker gets its own copy."""
        made, copy, log = self._common / name, self._own / f"run-{name}", self._common / f"{name}.log"
        with FileLock(self._common / f"{name}.lock"):
            if not log.exists():
                shutil.rmtree(made, ignore_errors=True)  # what an attempt that failed has left
                made.mkdir()
                log.write_text(make(made).log)
        if not copy.exists():
            shutil.copytree(made, copy)
        return Output(copy / f"{name}.html", copy / f"{name}_data", log.read_text())
