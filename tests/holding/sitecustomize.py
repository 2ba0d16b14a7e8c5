"""Holds a Python process still at a chosen point, so that a signal finds it there however fast or slow the machine is.

Python runs this file as it starts, in a batch's workers too, when `tests/holds.py` has put this folder on PYTHONPATH.
"""

import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

POINT, MARK = re.compile(os.environ["HOLD_AT"]), Path(os.environ["HOLD_MARK"])


def hold_if_reached(text):
    """Wait for a signal if `text` names the point and no other process was held. The mark leads to this one's id."""
    if POINT.search(text):
        with suppress(FileExistsError):
            MARK.symlink_to(str(os.getpid()))
            for _ in range(3000):  # in short naps, since a signal that another thread gets does not end one
                time.sleep(0.05)


def on_event(event, arguments):
    if event == "open":
        hold_if_reached(str(arguments[0]))


def write(text, usual=sys.stderr.write):
    length = usual(text)
    line.append(text)
    if text.endswith("\n"):
        whole, line[:] = "".join(line), []
        hold_if_reached(whole)
    return length


line = []
sys.addaudithook(on_event)
sys.stderr.write = write
