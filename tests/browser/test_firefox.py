"""Tests in the system's Firefox, which Playwright cannot drive and Mozilla's Marionette can."""

import shutil
import socket
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.browser.host import served
from tests.browser.reader import CATCH_UP, PATIENCE, clade_near, left_of

pytestmark = pytest.mark.filterwarnings("ignore")
ENTER = "\ue007"


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(downloads, tmp_path_factory):
    from marionette_driver.marionette import Marionette

    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("NO FIREFOX ON PATH, so the report is untested in it")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path_factory.mktemp("firefox") / "firefox.log"
    prefs = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "browser.download.viewableInternally.enabledTypes": "",
    }
    driver = Marionette(bin=path, port=port, headless=True, gecko_log=str(log), prefs=prefs)
    driver.start_session()
    driver.set_window_rect(width=1366, height=850)
    driver.timeout.implicit = driver.timeout.script = PATIENCE
    yield driver
    driver.quit()
    driver.cleanup()


def settled(firefox, expression):
    """Return an expression's value once the page has caught up. The timer outlasts the one on which Plotly reports."""
    script = f"""const {{ store, nodeOnPage, cellOnPage }} = window.phylovision;
      setTimeout(async () => {{
        {CATCH_UP}
        arguments[0]({expression});
      }}, 200);"""
    return firefox.execute_async_script(script, sandbox=None)


def visit(firefox, address):
    firefox.navigate(address)
    firefox.find_element("css selector", "body[data-ready]")
    firefox.find_element("xpath", "//*[@id='pages']/button[.='Explore']").click()
    settled(firefox, "0")


def test_the_report_works_in_firefox(firefox, example):
    js = partial(settled, firefox)

    def drag(points):
        mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        first, *others = np.round(points).astype(int).tolist()
        mouse.pointer_move(*first).pointer_down()
        for point in others:
            mouse.pointer_move(*point, duration=60)
        mouse.pointer_up().perform()
        return set(np.flatnonzero(js("[...store.state.selection]")))

    visit(firefox, example.page.as_uri())
    node, cells = clade_near(example.results.tree, 100)
    assert drag([js(f"nodeOnPage({node})")]) == set(cells)
    firefox.find_element("xpath", "//button[.='Compare with sisters']").click()
    assert js("store.state.comparison.rows.length") > 1000
    outline, inside, outside = left_of(np.array(js("store.payload.cells.map((_, cell) => cellOnPage(cell))")), 0.3)
    selected = drag(outline)
    assert inside <= selected and not outside & selected
    for tab in firefox.find_elements("css selector", "#tabs button"):
        tab.click()
        assert js("store.state.message") is None
        assert len(firefox.find_element("id", "side").text) > 100


def colour_by(firefox, gene):
    firefox.find_element("css selector", "[aria-label='Colour by…']").send_keys(gene + ENTER)
    return settled(firefox, "[store.state.colouring.variable.name, [...store.state.colouring.variable.values]]")


def download(firefox, downloads, card, form):
    from marionette_driver.wait import Wait

    before = set(downloads.iterdir())
    section = firefox.find_element("css selector", f"section[aria-label='{card}']")
    section.find_element("css selector", "[aria-label=Export]").click()
    section.find_element("xpath", f".//button[.='{form}']").click()

    def finished(_):
        new = set(downloads.iterdir()) - before
        return len(new) == 1 and next((one for one in new if one.suffix != ".part" and one.stat().st_size), None)

    return Wait(firefox, timeout=PATIENCE, ignored_exceptions=FileNotFoundError).until(finished)


def test_side_files_compare_and_downloads_in_firefox(firefox, downloads, cut, example):
    gene, in_liver = cut.genes_beside[0], example.table("cells")["tissue"] == "liver"
    with served(cut.page.parent) as host:
        for address in (f"{host}/{cut.page.name}", cut.page.as_uri()):
            visit(firefox, address)
            np.testing.assert_allclose(colour_by(firefox, gene)[1], cut.logs[gene], rtol=1e-12)
    firefox.find_element("xpath", "//*[@id='tabs']/button[.='Compare']").click()
    settled(firefox, "0")
    firefox.find_element("xpath", "//select[@aria-label='Group A']//option[.='liver']").click()
    settled(firefox, "0")
    table = pd.read_csv(download(firefox, downloads, "Genes that differ", "CSV"), index_col="gene")
    assert sorted(table.index) == sorted(cut.genes[(cut.logs > 0).sum() >= 10])
    values = cut.logs[table.index]
    wins = stats.mannwhitneyu(values[in_liver], values[~in_liver]).statistic
    np.testing.assert_allclose(table["auc"], wins / in_liver.sum() / (~in_liver).sum())
    assert set(table["group_a"]) == {"tissue = liver"}
    assert download(firefox, downloads, "Details", "PNG").read_bytes().startswith(b"\x89PNG")
    assert f">{table.index[0]}<" in download(firefox, downloads, "Details", "SVG").read_text()


def test_firefox_takes_no_values_from_a_side_file_that_is_cut_off(firefox, cut, tmp_path):
    page, gene = cut.copied_to(tmp_path), cut.genes_beside[0]
    file = tmp_path / "r_more" / cut.file_of(gene)
    file.write_bytes(file.read_bytes()[:-40] + file.read_bytes()[-8:])
    visit(firefox, page.as_uri())
    assert colour_by(firefox, gene)[0] == "tissue"
    assert "missing or damaged" in firefox.find_element("css selector", ".toast").text
