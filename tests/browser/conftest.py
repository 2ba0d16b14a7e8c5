import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from phylovision_cli.model.messages import UserError
from phylovision_cli.report.drawing import launch_chromium
from tests.browser.cut_reader import CutReader
from tests.browser.reader import Reader
from tests.browser.shared_pages import SharedPages
from tests.support import prefer_headless_shell


@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="package")
def browser(playwright):
    try:
        with pytest.MonkeyPatch.context() as patch:
            prefer_headless_shell(patch)
            launched = launch_chromium(playwright)
    except UserError as error:
        pytest.skip(f"NO BROWSER, SO THE REPORT IS UNTESTED. {error}")
    yield launched
    launched.close()


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens a copy of a page, alone in a folder. Any request, dialog or console error fails the test.

    A report is turned to Explore. With `explore=False` it stays where it opens.
    """
    readers = []

    def open_page(file, fragment="", size=(1366, 768), **options):
        alone = tmp_path / f"alone-{len(readers)}"
        alone.mkdir()
        shutil.copy(file, alone)
        readers.append(Reader(browser, (alone / file.name).as_uri() + fragment, size, **options))
        return readers[-1]

    yield open_page
    for reader in readers:
        reader.close()


@pytest.fixture
def open_cut(browser, tmp_path):
    """Opens a report that did not fit: a file as a copy, alone in a folder, and an address where it is."""
    readers = []

    def open_cut(place, fragment="", **options):
        if isinstance(place, Path):
            (alone := tmp_path / f"cut-{len(readers)}").mkdir()
            place = Path(shutil.copy(place, alone)).as_uri()
        readers.append(CutReader(browser, place + fragment, **options))
        return readers[-1]

    yield open_cut
    for reader in readers:
        reader.close()


@pytest.fixture(scope="module")
def shared_pages(browser, tmp_path_factory):
    """Give the pages that a file's tests share. No page outlasts the file, so its tests always meet the same ones."""
    pages = SharedPages(browser, tmp_path_factory)
    yield pages
    pages.close()


@pytest.fixture
def reader(shared_pages, example):
    """Give the example at the first view of Explore. A test of the page's start or its history uses `open_page`."""
    yield from shared_pages.lend(example.page)
