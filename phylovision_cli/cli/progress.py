"""Progress on stderr: a bar on a terminal, plain lines in a job log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from phylovision_cli.model.estimate import rough_duration
from phylovision_cli.model.messages import Notes, Progress

_QUIET_SECONDS = 30


class LogProgress(Progress):
    """A line as each stage starts, and one now and then while a long step of it lasts."""

    _step_started = _last_spoken = 0.0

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

    def say(self, text: str) -> None:
        self._line(f"  {text}")

    @staticmethod
    def _line(text: str) -> None:
        print(text, file=sys.stderr, flush=True)


class QuietProgress(Progress):
    """For a command that prints the notes itself. Only what is no note is said."""

    def __init__(self) -> None:
        super().__init__()
        self.notes = Notes()

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)


class TerminalProgress(Progress):
    def __init__(self) -> None:
        super().__init__()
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

    def say(self, text: str) -> None:
        self._console.print(f"  {text}", soft_wrap=True)


def progress_for_stderr() -> Progress:
    return TerminalProgress() if sys.stderr.isatty() else LogProgress()
