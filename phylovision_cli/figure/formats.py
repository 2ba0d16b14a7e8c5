"""A drawn figure as SVG, PDF or PNG, at its size in print."""

import io
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from phylovision_cli.figure.drawn import Drawn
from phylovision_cli.model.errors import UserError
from phylovision_cli.model.figure import MM_PER_INCH, POINTS_PER_INCH, FigureOptions

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

_MOST_PNG_SIDE = 16_384
_MOST_PNG_PIXELS = 2**26
_SPARE_MM = 2


def _showing(browser: "Browser", svg: str) -> "Page":
    page = browser.new_page(java_script_enabled=False, offline=True)
    page.set_default_timeout(0)
    page.route("**/*", lambda route: route.abort())
    page.set_content(f"<!doctype html><style>body {{ margin: 0 }} body > svg {{ display: block }}</style>{svg}")
    return page


def _in_millimetres(drawn: Drawn) -> str:
    return drawn.sized(*(f"{side:.6g}mm" for side in drawn.size_mm))


def _svg(_browser: "Browser", drawn: Drawn, _options: FigureOptions) -> bytes:
    return _in_millimetres(drawn).encode()


def _pdf(browser: "Browser", drawn: Drawn, _options: FigureOptions) -> bytes:
    """Chromium rounds the size of its paper, so it prints on a larger sheet, which is then cut."""
    from pypdf import PdfWriter
    from pypdf.generic import RectangleObject

    with _showing(browser, _in_millimetres(drawn)) as page:
        paper_width, paper_height = (f"{side + _SPARE_MM}mm" for side in drawn.size_mm)
        printed = page.pdf(width=paper_width, height=paper_height)
    width, height = (side * POINTS_PER_INCH / MM_PER_INCH for side in drawn.size_mm)
    writer = PdfWriter(clone_from=io.BytesIO(printed))
    (sheet,) = writer.pages
    top = float(sheet.mediabox.top)
    sheet.mediabox = RectangleObject((0, top - height, width, top))
    writer.metadata = {"/Creator": "phylovision"}
    stream = io.BytesIO()
    writer.write(stream)
    return stream.getvalue()


def _png(browser: "Browser", drawn: Drawn, options: FigureOptions) -> bytes:
    from PIL import Image

    inches = [side / MM_PER_INCH for side in drawn.size_mm]
    most_dpi = int(min(_MOST_PNG_SIDE / max(inches), math.sqrt(_MOST_PNG_PIXELS / math.prod(inches))))
    if options.dpi > most_dpi:
        raise UserError(
            f"--dpi {options.dpi}: a PNG of this size can have {most_dpi} at most. A PDF or SVG has no limit."
        )
    width, height = (round(side * options.dpi) for side in inches)
    with _showing(browser, drawn.sized(str(width), str(height))) as page:
        page.set_viewport_size({"width": width, "height": height})
        shot = page.screenshot()
    stream = io.BytesIO()
    Image.open(io.BytesIO(shot)).save(stream, "PNG", dpi=(options.dpi, options.dpi))
    return stream.getvalue()


FORMATS: dict[str, Callable[["Browser", Drawn, FigureOptions], bytes]] = {".svg": _svg, ".pdf": _pdf, ".png": _png}
