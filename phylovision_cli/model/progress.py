"""How long work reports on itself."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from phylovision_cli.model.notes import Notes


class Progress:
    """Times stages and collects notes, silently. The command line's subclass also shows them."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.notes = Notes(self.say)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[name] = round(time.perf_counter() - started, 3)

    def advance(self, done: int, total: int) -> None:
        """The present step of the stage has finished `done` of its `total` blocks."""

    def say(self, text: str) -> None:
        """Tells the user, without making a note."""
