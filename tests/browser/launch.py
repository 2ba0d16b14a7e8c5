"""Finds a browser for the tests and benchmarks."""

import os
import shutil

SETTING = "PHYLOVISION_CHROMIUM"
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# WebGL is off throughout, so every test also shows that no view needs it.
_FLAGS = ["--disable-3d-apis", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]


def launch_chromium(playwright):
    """The one in the setting, or on PATH, or else Playwright's own."""
    path = os.environ.get(SETTING) or next(filter(None, map(shutil.which, _NAMES)), None)
    return playwright.chromium.launch(executable_path=path, args=_FLAGS)
