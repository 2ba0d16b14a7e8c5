"""Lets a test signal a process at a known point of its work, rather than race with it."""

import os
import time
from pathlib import Path

import psutil


def wait_for(condition):
    """Return the first true value that `condition` gives."""
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Hold:
    """A hold stops the first process that reaches a point, of those that are started with its `environment`.

    The point is a regular expression for a file that the process is about to open, or a line that it has just printed
    on stderr. The process still heeds signals.
    """

    def __init__(self, point, folder):
        self._mark = folder / "held"
        paths = [str(Path(__file__).with_name("holding")), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(paths),
            "HOLD_AT": point,
            "HOLD_MARK": str(self._mark),
        }

    def process(self):
        """Wait until a process is held, and return it."""
        wait_for(self._mark.is_symlink)
        return psutil.Process(int(self._mark.readlink().name))
