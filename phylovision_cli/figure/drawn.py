"""Opens a report, and has its own painters draw a figure. `templates/js/views/figures/script.js` is the other side."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from phylovision_cli.model.errors import UserError, examples
from phylovision_cli.model.figure import COLUMN_MM, MM_PER_INCH, POINTS_PER_INCH, FigureOptions
from phylovision_cli.outputs.side_files import FOLDER_SUFFIX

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
