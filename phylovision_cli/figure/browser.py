"""Finds and starts a headless Chromium, for figures and for the tests."""

import os
import shutil
from importlib.util import find_spec
from typing import TYPE_CHECKING

from phylovision_cli.model.errors import UserError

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


def require_extra() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise UserError(
            "Figures need an optional part of phylovision: run pip install 'phylovision[figure]', "
            f"or pip install '.[figure]' in its repository. They also need a browser. {_HOW_TO_GET_ONE}"
        )


def launch_chromium(playwright: "Playwright") -> "Browser":
    """The one in the setting, or on PATH, or else Playwright's own."""
    from playwright.sync_api import Error

    wanted = os.environ.get(SETTING)
    path = next(
        filter(None, map(shutil.which, [wanted] if wanted else [*_NAMES, playwright.chromium.executable_path])), None
    )
    if wanted and path is None:
        raise UserError(f"{SETTING} is {wanted!r}, which is no program. {_HOW_TO_GET_ONE}")
    try:
        return playwright.chromium.launch(executable_path=path, args=_FLAGS)
    except Error as error:
        cause = f"{path} did not start ({error.message.splitlines()[0]})" if path else "none was found"
        raise UserError(f"Figures need a Chromium or Chrome browser, and {cause}. {_HOW_TO_GET_ONE}") from error
