"""A broken browser on PATH does not hide one that works."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import Error

from phylovision_cli.model.messages import UserError
from phylovision_cli.report import drawing


def playwright_that_starts(name):
    def launch(executable_path, **_):
        if executable_path is None or Path(executable_path).name != name:
            raise Error("requires the chromium snap")
        return name

    return SimpleNamespace(chromium=SimpleNamespace(launch=launch, executable_path="absent"))


def test_each_browser_is_tried_unless_one_is_asked_for(tmp_path, monkeypatch):
    for name in ("chromium-browser", "google-chrome"):
        (tmp_path / name).touch(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv(drawing.SETTING, raising=False)
    assert drawing.launch_chromium(playwright_that_starts("google-chrome")) == "google-chrome"
    with pytest.raises(UserError, match=r"chromium-browser did not start \(requires .*google-chrome did not start"):
        drawing.launch_chromium(playwright_that_starts("neither"))
    monkeypatch.setenv(drawing.SETTING, "chromium-browser")
    with pytest.raises(UserError, match="chromium-browser did not start"):
        drawing.launch_chromium(playwright_that_starts("google-chrome"))
