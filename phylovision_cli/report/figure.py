"""Carries out `phylovision figure`: checks the request, draws the figure, and puts the finished file in place."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue

from phylovision_cli.model.messages import UserError
from phylovision_cli.model.settings import FigureOptions
from phylovision_cli.outputs.destination import is_our_page
from phylovision_cli.outputs.ownership import cause_of, own, real_path, writing
from phylovision_cli.report.drawing import FORMATS, draw, launch_chromium, open_report, require_extra

Size = tuple[float, float]
"""A Size is a figure's width and height in millimetres."""
_Order = tuple[Path, FigureOptions, str, Future[tuple[bytes, Size]]]
"""An order gives a report, a figure of it and the file's suffix, with a future for the file's bytes and the size."""


class FigureWriter:
    """Writes figures of one report. It keeps the report open in a browser, since opening it takes most of the time.

    The browser runs in a thread of its own, because Playwright will not start in a thread that has an event loop, as a
    notebook's does. It starts with the first figure, and ends with `close`.
    """

    def __init__(self) -> None:
        self._orders: SimpleQueue[_Order | None] = SimpleQueue()
        self._thread: threading.Thread | None = None

    def write(self, report: Callable[[], Path], options: FigureOptions, output: Path, *, force: bool) -> Size:
        """Draw a figure, write it to `output` as SVG, PDF or PNG, and return its size.

        `report` returns the path of the report, and is called only once all else has been checked.
        """
        check_figure(options, output, force=force)
        with own(output) as scratch:
            page = report()
            _require_report(page, output)
            if self._thread is None:
                self._thread = threading.Thread(target=_serve, args=(self._orders,), daemon=True)
                self._thread.start()
            made: Future[tuple[bytes, Size]] = Future()
            self._orders.put((page, options, output.suffix.lower(), made))
            content, size = made.result()
            with writing(output):
                (scratch / "new").write_bytes(content)
                (scratch / "new").replace(real_path(output))
        return size

    def close(self) -> None:
        """Close the browser, if there is one."""
        thread, self._thread = self._thread, None
        if thread:
            self._orders.put(None)
            if thread is not threading.current_thread():  # garbage can be collected in any thread
                thread.join()


def check_figure(options: FigureOptions, output: Path, *, force: bool) -> None:
    """Raise a UserError for any fault in the request for a figure that can be found without the report."""
    if output.suffix.lower() not in FORMATS:
        raise UserError(f"{output}: a figure's name must end in one of {', '.join(FORMATS)}.")
    options.check()
    require_extra()
    with writing(output):
        if output.exists() and not output.is_file():
            raise UserError(f"{output}: is not a file. Choose another -o.")
        if output.exists() and not force:
            raise UserError(f"{output}: exists. Choose another -o, or replace it with --force.")


def _require_report(page: Path, output: Path) -> None:
    """Raise a UserError unless `page` is a readable phylovision report, and is not the same file as `output`."""
    try:
        page.stat()
        is_report = is_our_page(page)
    except OSError as error:
        raise UserError(f"{page}: cannot be read ({cause_of(error)}).") from error
    if not is_report:
        raise UserError(f"{page}: is not a report. Give the HTML file that phylovision run or render wrote.")
    if output.exists() and output.samefile(page):
        raise UserError(f"{output}: is the report, and the figure would replace it. Choose another -o.")


def _serve(orders: SimpleQueue[_Order | None]) -> None:
    """Carry out orders until None comes. After an error the browser is closed, and the next order starts another."""
    while order := orders.get():
        try:
            with _browser_with(order[0]) as make:
                while order:
                    _, options, suffix, made = order
                    made.set_result(make(options, suffix))
                    order = orders.get()
                return
        except BaseException as error:  # it is raised again in the thread that waits
            if not order:
                return
            order[-1].set_exception(error)


@contextmanager
def _browser_with(report: Path) -> Iterator[Callable[[FigureOptions, str], tuple[bytes, Size]]]:
    """Open a report in a new browser, and give a function from a figure and its file's suffix to its bytes and size."""
    from playwright.sync_api import Error, sync_playwright

    def make(options: FigureOptions, suffix: str) -> tuple[bytes, Size]:
        drawn = draw(page, options)
        return FORMATS[suffix](browser, drawn, options), drawn.size_mm

    with sync_playwright() as playwright, launch_chromium(playwright) as browser:
        try:
            page = open_report(browser, report)
            yield make
        except Error as error:
            raise UserError(
                f"{report}: the browser could not draw this figure ({error.message.splitlines()[0]})."
            ) from error
