"""Shows a run's progress as a bar on a terminal, plain lines in a job's log, or rewritten lines in a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from phylovision_cli.model.estimate import rough_duration
from phylovision_cli.model.messages import Progress

_QUIET_SECONDS = 30

Reword = Callable[[str], str]
"""A display passes each message through such a function, by which Python's interface respells the options."""


def progress_for_stderr(reword: Reword = str) -> Progress:
    """Return a progress bar if stderr is a terminal, and otherwise a display of plain lines, as suits a job's log."""
    return TerminalProgress(reword) if sys.stderr.isatty() else LogProgress(reword)


class LogProgress(Progress):
    """This display prints a line on stderr as each stage starts, and the time left every 30 s of a long step."""

    def __init__(self, reword: Reword = str) -> None:
        super().__init__(lambda text: self._line(f"  {reword(text)}"))
        self._step_started = self._last_spoken = 0.0

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._line(f"{name} ...")
        self._last_spoken = time.monotonic()
        with super().stage(name):
            yield

    def advance(self, done: int, total: int) -> None:
        now = time.monotonic()
        if done == 1:
            self._step_started = now
        elif done < total and now - max(self._last_spoken, self._step_started) > _QUIET_SECONDS:
            left = (now - self._step_started) / (done - 1) * (total - done)
            self.say(f"{done / total:.0%} of this step, about {rough_duration(left)} left")
            self._last_spoken = now

    @staticmethod
    def _line(text: str) -> None:
        print(text, file=sys.stderr, flush=True)


class TerminalProgress(Progress):
    """This display draws a bar for the running stage, and leaves a line with its time when it ends."""

    def __init__(self, reword: Reword = str) -> None:
        super().__init__(lambda text: self._console.print(f"  {reword(text)}", soft_wrap=True))
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        columns = (
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
        )
        self._bar = bars.Progress(*columns, console=self._console, transient=True)
        self._task = self._bar.add_task("")

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(name, total=None)
        with self._bar, super().stage(name):
            yield
        self._console.print(f"✓ {name:<16}{self.seconds[name]:7.1f} s", style="green")

    def advance(self, done: int, total: int) -> None:
        # One short of the end, or the bar's clock would stop before the stage's next step.
        self._bar.update(self._task, completed=done, total=total + 1)


class NotebookProgress(Progress):
    """This display keeps one line for each stage, and rewrites it as the stage advances.

    It prints on stdout, since a notebook shows stderr as a warning. The bar is redrawn seldom, since a notebook that is
    run by nbconvert keeps every version of the line.
    """

    _WIDTH = 30
    _SECONDS_BETWEEN_BARS = 5

    def __init__(self, reword: Reword = str) -> None:
        super().__init__(lambda text: self._show(f"  {reword(text)}", end="\n"))
        self._stage, self._shown, self._last_shown = "", "", 0.0

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._stage = name
        self._show(f"  {name} ...")
        with super().stage(name):
            yield
        self._show(f"✓ {name:<16}{self.seconds[name]:7.1f} s", end="\n")

    def advance(self, done: int, total: int) -> None:
        if time.monotonic() - self._last_shown >= self._SECONDS_BETWEEN_BARS:
            self._show(f"  {self._stage} {'▪' * (10 * done // max(total, 1)):·<10}")

    def _show(self, line: str, end: str = "") -> None:
        """Overwrite the current line if its text has changed, and move to a new line if `end` says so."""
        if end or line != self._shown:
            print(f"\r{line:<{self._WIDTH}}", end=end, flush=True)
        self._shown, self._last_shown = line, time.monotonic()
