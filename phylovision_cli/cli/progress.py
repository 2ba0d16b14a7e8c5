"""Progress on stderr: a bar on a terminal, plain lines in a job log."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from phylovision_cli.model.progress import Progress


class LogProgress(Progress):
    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._line(f"{name} ...")
        with super().stage(name):
            yield
        self._line(f"{name}: done in {self.seconds[name]:.1f} s")

    def say(self, text: str) -> None:
        self._line(f"  {text}")

    @staticmethod
    def _line(text: str) -> None:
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
