"""Opens a report in a headless Chromium, has the page's own code draw a figure, and converts it to SVG, PDF or PNG."""

import io
import math
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from phylovision_cli.model.messages import UserError, examples
from phylovision_cli.model.settings import COLUMN_MM, MM_PER_INCH, POINTS_PER_INCH, FigureOptions
from phylovision_cli.outputs.side_files import FOLDER_SUFFIX

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page, Playwright, Route

SETTING = "PHYLOVISION_CHROMIUM"
_EXTRA = ("playwright", "pypdf", "PIL")
_NAMES = (
    "chromium-headless-shell",  # it draws the same, and starts and opens pages in a fraction of the time
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
# No view needs WebGL, and nothing here needs the network.
_FLAGS = ["--disable-3d-apis", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
_HOW_TO_GET_ONE = (
    f"Run 'playwright install chromium', or put Chromium or Chrome on PATH, or set {SETTING} to the path of one."
)


_MOST_PNG_SIDE = 16_384
_MOST_PNG_PIXELS = 2**26
_SPARE_MM = 2


MM_PER_UNIT = 7 / 11 * MM_PER_INCH / POINTS_PER_INCH
"""A drawing unit of the page prints at this many millimetres. Text of 9 to 11 units then has 5.7 to 7 points."""
_SCRIPT = "pv/views/figures/script.js"
_SCREEN = {"width": 400, "height": 700}
"""The browser's window is small because figures do not depend on it, and the page then draws least as it opens."""
_WITHOUT_VIEWS = "window.onlyFigures = true;"
"""With this mark, a report reads its data and builds none of its views."""
_PATIENCE_SECONDS = 600
_MOST_CHOICES = 60
_ROOT_SIZE = re.compile(r'width="([^"]+)" height="([^"]+)"')
# A page that fails never gets ready, and only tells the console. An "error" in which nothing was thrown is no failure:
# the browser so says that a plot changed its own size, and will be told of that in the next frame.
_NOTE_FAILURE = """{
  const fail = (error) => document.documentElement.setAttribute("data-failure", error?.message ?? error);
  console.error = fail;
  addEventListener("error", (event) => event.error && fail(event));
}"""


class NoSuchPart(UserError):
    """Raised when a page cannot draw the part that was asked for."""


@dataclass(frozen=True)
class Drawn:
    """Drawn holds a figure that the report's code has drawn, as SVG text."""

    svg: str
    """The SVG's width and height are in the page's drawing units, each of which is `MM_PER_UNIT` millimetres."""

    @property
    def size_mm(self) -> tuple[float, float]:
        """Return the figure's width and height in millimetres."""
        found = _ROOT_SIZE.search(self.svg)
        assert found
        return float(found[1]) * MM_PER_UNIT, float(found[2]) * MM_PER_UNIT

    def sized(self, width: str, height: str) -> str:
        """Return the SVG text with its width and height attributes set to these values."""
        return _ROOT_SIZE.sub(f'width="{width}" height="{height}"', self.svg, count=1)


def require_extra() -> None:
    """Raise a UserError that says what to install, unless the optional packages for figures are present."""
    if not all(map(find_spec, _EXTRA)):
        raise UserError(
            "Figures need an optional part of phylovision: run pip install 'phylovision[figure]', "
            f"or pip install '.[figure]' in its repository. They also need a browser. {_HOW_TO_GET_ONE}"
        )


def launch_chromium(playwright: "Playwright") -> "Browser":
    """Start a headless Chromium: the one that PHYLOVISION_CHROMIUM names, or else one on PATH, or Playwright's own.

    Each is tried in turn, since on Ubuntu `chromium-browser` is often a stub that only says how to install it. If the
    variable is set, no other browser is tried. Raise a UserError if none starts.
    """
    from playwright.sync_api import Error

    wanted = os.environ.get(SETTING)
    found = map(shutil.which, [wanted] if wanted else [*_NAMES, playwright.chromium.executable_path])
    paths = list(dict.fromkeys(filter(None, found)))
    if wanted and not paths:
        raise UserError(f"{SETTING} is {wanted!r}, which is no program. {_HOW_TO_GET_ONE}")
    failures = []
    for path in paths if wanted else [*paths, None]:  # without a path, Playwright looks for its headless shell
        try:
            return playwright.chromium.launch(executable_path=path, args=_FLAGS)
        except Error as error:
            if path:
                failures.append(f"{path} did not start ({error.message.splitlines()[0]})")
    cause = "; ".join(failures) or "none was found"
    raise UserError(f"Figures need a Chromium or Chrome browser, and {cause}. {_HOW_TO_GET_ONE}")


def draw(page: "Page", options: FigureOptions) -> Drawn:
    """Return the part of an open report that `options` asks for, as an SVG. Earlier figures have no effect on it.

    Raise a UserError if the report cannot draw that part, or the size is too small for its text.
    """
    height = options.height_mm
    size = {"width": (options.width_mm or COLUMN_MM) / MM_PER_UNIT} | (
        {"height": height / MM_PER_UNIT} if height else {}
    )
    request = {
        "part": options.part,
        "colours": list(options.color),
        "link": options.link and options.link.strip(),
        "size": size,
        "mayWiden": options.width is None,
    }
    answer = page.evaluate(f"async (request) => (await import('{_SCRIPT}')).drawFigure(request)", request)
    if "refusal" in answer:
        raise _refusal(**answer["refusal"])
    if "tooSmall" in answer:
        side, least = answer["tooSmall"]["side"], math.ceil(answer["tooSmall"]["least"] * MM_PER_UNIT)
        raise UserError(
            f"--{side} {getattr(options, side)}: with its text whole and legible, this figure needs {least}mm."
        )
    return Drawn(answer["svg"])


def _refusal(option: str, value: str, reason: str, choices: list[Any]) -> UserError:
    """Return a UserError for the page's refusal of an option's value, which lists up to 60 of the valid choices."""
    offer = f" The choices include {examples(choices, _MOST_CHOICES)}." if choices else ""
    kind = NoSuchPart if option == "part" else UserError
    return kind(f"--{option}{value and ' '}{value}: {reason}{offer}")


def open_report(browser: "Browser", report: Path) -> "Page":
    """Open a report offline and wait until it is ready. Raise a UserError if it is damaged, too old, or fails."""
    file = report.resolve()
    page = browser.new_page(viewport=_SCREEN, offline=True)  # type: ignore[arg-type]
    page.set_default_timeout(1000 * _PATIENCE_SECONDS)
    page.route("**/*", lambda route: _allow_own_files(route, file))
    page.add_init_script(_WITHOUT_VIEWS + _NOTE_FAILURE)
    page.goto(file.as_uri())
    if page.locator(".damaged").count():
        raise UserError(f"{report}: is damaged or cut off. Write it again with phylovision render.")
    page.wait_for_selector("body[data-ready], html[data-failure]", state="attached")
    if failure := page.get_attribute("html", "data-failure"):
        raise UserError(f"{report}: could not be opened ({failure}). Write it again with phylovision render.")
    if not page.evaluate(f"import('{_SCRIPT}').then(() => true, () => false)"):
        raise UserError(f"{report}: is from an earlier phylovision. Write it again with phylovision render.")
    return page


def _allow_own_files(route: "Route", report: Path) -> None:
    """Let the browser load only the report itself and its side files, and block every other request."""
    address = urlsplit(route.request.url)
    file = Path(url2pathname(address.path))
    is_in_side_folder = file.parent.parent == report.parent and file.parent.name.endswith(FOLDER_SUFFIX)
    is_side_file = is_in_side_folder and route.request.resource_type == "script"
    if address.scheme == "file" and not address.netloc and (file == report or is_side_file):
        route.continue_()
    else:
        route.abort()


def _svg(_sheet: "Page", drawn: Drawn, _options: FigureOptions) -> bytes:
    return _in_millimetres(drawn).encode()


def _pdf(sheet: "Page", drawn: Drawn, _options: FigureOptions) -> bytes:
    """Print a figure as a one-page PDF of exactly its size.

    Chromium rounds the size of its paper, so the figure is printed on a larger sheet, which is then cropped.
    """
    from pypdf import PdfWriter
    from pypdf.generic import RectangleObject

    _show(sheet, _in_millimetres(drawn), "print")
    paper_width, paper_height = (f"{side + _SPARE_MM}mm" for side in drawn.size_mm)
    printed = sheet.pdf(width=paper_width, height=paper_height)
    width, height = (side * POINTS_PER_INCH / MM_PER_INCH for side in drawn.size_mm)
    writer = PdfWriter(clone_from=io.BytesIO(printed))
    (page,) = writer.pages
    top = float(page.mediabox.top)
    page.mediabox = RectangleObject((0, top - height, width, top))
    writer.metadata = {"/Creator": "phylovision"}
    stream = io.BytesIO()
    writer.write(stream)
    return stream.getvalue()


def _png(sheet: "Page", drawn: Drawn, options: FigureOptions) -> bytes:
    """Render a figure as a PNG at the requested resolution. Raise a UserError if it would have too many pixels."""
    from PIL import Image

    inches = [side / MM_PER_INCH for side in drawn.size_mm]
    most_dpi = int(min(_MOST_PNG_SIDE / max(inches), math.sqrt(_MOST_PNG_PIXELS / math.prod(inches))))
    if options.dpi > most_dpi:
        raise UserError(
            f"--dpi {options.dpi}: a PNG of this size can have {most_dpi} at most. A PDF or SVG has no limit."
        )
    width, height = (round(side * options.dpi) for side in inches)
    _show(sheet, drawn.sized(str(width), str(height)), "screen")
    sheet.set_viewport_size({"width": width, "height": height})
    shot = sheet.screenshot()
    stream = io.BytesIO()
    Image.open(io.BytesIO(shot)).save(stream, "PNG", dpi=(options.dpi, options.dpi))
    return stream.getvalue()


FORMATS: dict[str, Callable[["Page", Drawn, FigureOptions], bytes]] = {".svg": _svg, ".pdf": _pdf, ".png": _png}
"""This maps each file suffix to the function that converts a drawn figure to that format, on a `blank_sheet`."""


def blank_sheet(browser: "Browser") -> "Page":
    """Open the page on which figures are shown to become PDF or PNG. Its scripts and its network are turned off."""
    sheet = browser.new_page(java_script_enabled=False, offline=True)
    sheet.set_default_timeout(0)
    sheet.route("**/*", lambda route: route.abort())
    return sheet


def _show(sheet: "Page", svg: str, medium: str) -> None:
    """Replace all that is on the sheet with this SVG, which is laid out only for one medium: `print` or `screen`."""
    style = f"body {{ margin: 0; display: none }} @media {medium} {{ body, body > svg {{ display: block }} }}"
    sheet.set_content(f"<!doctype html><style>{style}</style>{svg}")


def _in_millimetres(drawn: Drawn) -> str:
    """Return a figure's SVG text with its size given in millimetres."""
    return drawn.sized(*(f"{side:.6g}mm" for side in drawn.size_mm))
