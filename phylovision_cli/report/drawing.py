"""Opens a report in a headless Chromium, has its own painters draw a figure, and converts that for print."""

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
    from playwright.sync_api import Browser, Playwright

SETTING = "PHYLOVISION_CHROMIUM"
_EXTRA = ("playwright", "pypdf", "PIL")
_NAMES = (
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


@dataclass(frozen=True)
class Drawn:
    svg: str
    """Its size is in the painters' units."""

    @property
    def size_mm(self) -> tuple[float, float]:
        found = _ROOT_SIZE.search(self.svg)
        assert found
        return float(found[1]) * MM_PER_UNIT, float(found[2]) * MM_PER_UNIT

    def sized(self, width: str, height: str) -> str:
        """The SVG, to be shown at this size."""
        return _ROOT_SIZE.sub(f'width="{width}" height="{height}"', self.svg, count=1)


def require_extra() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise UserError(
            "Figures need an optional part of phylovision: run pip install 'phylovision[figure]', "
            f"or pip install '.[figure]' in its repository. They also need a browser. {_HOW_TO_GET_ONE}"
        )


def launch_chromium(playwright: "Playwright") -> "Browser":
    """Start the browser in the setting, or else the first that will start of those on PATH and Playwright's own.

    Each is tried in turn, since on Ubuntu `chromium-browser` is often a stub that only says how to install it.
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


if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page, Route

MM_PER_UNIT = 7 / 11 * MM_PER_INCH / POINTS_PER_INCH
"""The painters' text is 9 to 11 units high, which this makes 5.7 to 7 points."""
_SCRIPT = "pv/views/figures/script.js"
_SCREEN = {"width": 400, "height": 700}
"""Figures do not depend on it, and on a small one the page draws least as it opens."""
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


def draw(browser: "Browser", report: Path, options: FigureOptions) -> Drawn:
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
    with _opened(browser, report) as page:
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
    offer = f" The choices include {examples(choices, _MOST_CHOICES)}." if choices else ""
    return UserError(f"--{option}{value and ' '}{value}: {reason}{offer}")


def _opened(browser: "Browser", report: Path) -> "Page":
    file = report.resolve()
    page = browser.new_page(viewport=_SCREEN, offline=True)  # type: ignore[arg-type]
    page.set_default_timeout(1000 * _PATIENCE_SECONDS)
    page.route("**/*", lambda route: _allow_own_files(route, file))
    page.add_init_script(_NOTE_FAILURE)
    page.goto(file.as_uri())
    if page.locator(".damaged").count():
        raise UserError(f"{report}: is damaged or cut off. Write it again with phylovision render.")
    if _SCRIPT not in page.evaluate("document.querySelector('script[type=importmap]')?.textContent ?? ''"):
        raise UserError(f"{report}: is from an earlier phylovision. Write it again with phylovision render.")
    page.wait_for_selector("body[data-ready], html[data-failure]", state="attached")
    if failure := page.get_attribute("html", "data-failure"):
        raise UserError(f"{report}: could not be opened ({failure}). Write it again with phylovision render.")
    return page


def _allow_own_files(route: "Route", report: Path) -> None:
    """The page itself, and as scripts the side files, which lie beside it."""
    address = urlsplit(route.request.url)
    file = Path(url2pathname(address.path))
    is_in_side_folder = file.parent.parent == report.parent and file.parent.name.endswith(FOLDER_SUFFIX)
    is_side_file = is_in_side_folder and route.request.resource_type == "script"
    if address.scheme == "file" and not address.netloc and (file == report or is_side_file):
        route.continue_()
    else:
        route.abort()
