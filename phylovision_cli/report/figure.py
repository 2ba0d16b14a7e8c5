"""Carries out `phylovision figure`: checks the request, draws the figure, and puts the finished file in place."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from phylovision_cli.model.messages import UserError
from phylovision_cli.model.settings import FigureOptions
from phylovision_cli.outputs.destination import is_our_page
from phylovision_cli.outputs.ownership import cause_of, own, real_path, writing
from phylovision_cli.report.drawing import FORMATS, draw, launch_chromium, require_extra


def write_figure(
    report: Callable[[], Path], options: FigureOptions, output: Path, *, force: bool
) -> tuple[float, float]:
    """Draw a figure from a report, write it to `output` as SVG, PDF or PNG, and return its width and height in mm.

    `report` returns the path of the report, and is called only once all else has been checked.
    """
    suffix = output.suffix.lower()
    if suffix not in FORMATS:
        raise UserError(f"{output}: a figure's name must end in one of {', '.join(FORMATS)}.")
    options.check()
    require_extra()
    with own(output) as scratch:
        if output.exists() and not output.is_file():
            raise UserError(f"{output}: is not a file. Choose another -o.")
        if output.exists() and not force:
            raise UserError(f"{output}: exists. Choose another -o, or replace it with --force.")
        page = report()
        _require_report(page, output)
        # Playwright will not start in a thread that has an event loop, as a notebook's does.
        with ThreadPoolExecutor(1) as thread:
            content, size = thread.submit(_made, page, options, suffix).result()
        with writing(output):
            (scratch / "new").write_bytes(content)
            (scratch / "new").replace(real_path(output))
    return size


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


def _made(page: Path, options: FigureOptions, suffix: str) -> tuple[bytes, tuple[float, float]]:
    """Start a browser and draw the figure. Return the file's bytes, and the figure's width and height in mm."""
    from playwright.sync_api import Error, sync_playwright

    with sync_playwright() as playwright, launch_chromium(playwright) as browser:
        try:
            drawn = draw(browser, page, options)
            return FORMATS[suffix](browser, drawn, options), drawn.size_mm
        except Error as error:
            raise UserError(
                f"{page}: the browser could not draw this figure ({error.message.splitlines()[0]})."
            ) from error
