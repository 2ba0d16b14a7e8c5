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
