"""A smoke test in the system's Firefox, which Playwright cannot drive and Mozilla's Marionette can."""

import shutil
import socket

import numpy as np
import pytest

from tests.browser.reader import clade_near, left_of

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def firefox(tmp_path):
    from marionette_driver.marionette import Marionette

    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("NO FIREFOX ON PATH, so the report is untested in it")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    driver = Marionette(bin=path, port=port, headless=True, gecko_log=str(tmp_path / "firefox.log"))
    driver.start_session()
    driver.set_window_rect(width=1366, height=850)
    driver.timeout.implicit = 30
    yield driver
    driver.quit()
    driver.cleanup()


def test_the_report_works_in_firefox(firefox, example):
    def js(expression):
        script = f"""const {{ store, nodeOnPage, cellOnPage }} = window.phylovision;
          setTimeout(() => store.settled().then(() => arguments[0]({expression})), 200);"""
        return firefox.execute_async_script(script, sandbox=None)

    def drag(points):
        mouse = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        first, *others = np.round(points).astype(int).tolist()
        mouse.pointer_move(*first).pointer_down()
        for point in others:
            mouse.pointer_move(*point, duration=60)
        mouse.pointer_up().perform()
        return set(np.flatnonzero(js("[...store.state.selection]")))

    firefox.navigate(example.page.as_uri())
    firefox.find_element("css selector", "body[data-ready]")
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
