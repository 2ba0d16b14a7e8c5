"""The signals that stop a command, and the short steps that they must wait for."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A stop that comes during the block takes effect when the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield  # Python interrupts only its main thread
        return
    caught: list[int] = []
    handlers = [signal.signal(stop, lambda number, _: caught.append(number)) for stop in STOPS]
    try:
        yield
    finally:
        for stop, handler in zip(STOPS, handlers, strict=True):
            signal.signal(stop, handler)
        for number in caught:
            signal.raise_signal(number)
