"""Carries out `phylovision figure`: checks the request, draws the figure, and puts the finished file in place."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from phylovision_cli.model.messages import UserError
from phylovision_cli.model.settings import FigureOptions
from phylovision_cli.outputs.destination import is_our_page
from phylovision_cli.outputs.ownership import cause_of, own, real_path, writing
from phylovision_cli.report.drawing import FORMATS, blank_sheet, draw, launch_chromium, open_report, require_extra

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

Size = tuple[float, float]
"""A Size is a figure's width and height in millimetres."""
_Order = tuple[Path, FigureOptions, str, Future[tuple[bytes, Size]]]
"""An order gives a report, a figure of it and the file's suffix, with a future for the file's bytes and the size."""


class FigureWriter:
    """Writes figures of one report. It keeps the report open in a browser, since opening it takes most of the time.

    The browser runs in a thread of its own, because Playwright will not start in a thread that has an event loop, as a
    notebook's does. It starts with `start` or the first figure, and ends with `close`.
    """

    def __init__(self) -> None:
        self._orders: SimpleQueue[_Order | None] = SimpleQueue()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Have the browser start, unless it has, and do not wait for it."""
        if self._thread is None:
            self._thread = threading.Thread(target=_serve, args=(self._orders,), daemon=True)
            self._thread.start()

    def write(self, report: Callable[[], Path], options: FigureOptions, output: Path, *, force: bool) -> Size:
        """Draw a figure, write it to `output` as SVG, PDF or PNG, and return its size.

        `report` returns the path of the report, and is called only once all else has been checked.
        """
        check_figure(options, output, force=force)
        with own(output) as scratch:
            page = report()
            _require_report(page, output)
            self.start()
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


class _Renderer:
    """A renderer owns the browser, with one page that has a report open and another on which figures are printed."""

    def __init__(self) -> None:
        self._running = ExitStack()
        self._started: tuple[Browser, Page] | None = None
        self._reports: dict[Path, Page] = {}

    def start(self) -> tuple["Browser", "Page"]:
        """Return the browser and its blank sheet, and first start them if they are not running."""
        from playwright.sync_api import sync_playwright

        if not self._started:
            with ExitStack() as starting:
                playwright = starting.enter_context(sync_playwright())
                browser = starting.enter_context(launch_chromium(playwright))
                self._started, self._running = (browser, blank_sheet(browser)), starting.pop_all()
        return self._started

    def make(self, report: Path, options: FigureOptions, suffix: str) -> tuple[bytes, Size]:
        """Return the bytes and the size of a figure. If the browser fails, the next figure starts another."""
        from playwright.sync_api import Error

        try:
            browser, sheet = self.start()
            if report not in self._reports:
                self._reports[report] = open_report(browser, report)
            drawn = draw(self._reports[report], options)
            return FORMATS[suffix](sheet, drawn, options), drawn.size_mm
        except Error as error:
            self.close()
            raise UserError(
                f"{report}: the browser could not draw this figure ({error.message.splitlines()[0]})."
            ) from error

    def close(self) -> None:
        """Close the browser, if it is running."""
        self._started, self._reports = None, {}
        with suppress(Exception):  # after Ctrl-C or a crash, it has ended already
            self._running.close()


def _serve(orders: SimpleQueue[_Order | None]) -> None:
    """Start the browser, and carry out orders until None comes."""
    with closing(_Renderer()) as renderer:
        with suppress(Exception):  # the first order tries again, and reports the error
            renderer.start()
        while _carry_out(orders.get(), renderer):
            pass


def _carry_out(order: _Order | None, renderer: _Renderer) -> bool:
    """Give an order its figure or its error, and return whether there was an order."""
    if order:
        report, options, suffix, made = order
        try:
            made.set_result(renderer.make(report, options, suffix))
        except BaseException as error:  # it is raised again in the thread that waits
            made.set_exception(error)
    return order is not None
