"""The report inside another page, as a notebook shows it, with the user's colours."""

import anndata
import pandas as pd
import pytest

import phylovision as pv


def test_the_report_works_in_a_notebooks_frame_with_the_users_colours(browser, tiny):
    data = anndata.read_h5ad(tiny / "expression.h5ad")
    data.obs["site"] = pd.Categorical(["z", '"></iframe>'] * 40)
    data.uns["site_colors"] = ["tab:pink", "lime"]
    results = pv.run(data, tiny / "tree.nwk", skip=["density", "dynamics"], quiet=True)
    page, problems = browser.new_page(viewport={"width": 1000, "height": 768}), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.set_content(results.report()._repr_html_())
    frame = page.main_frame.child_frames[0]
    frame.wait_for_selector("body[data-ready]")
    frame.focus("#findings a[data-view]")
    page.keyboard.press("Enter")
    frame.wait_for_selector("#findings", state="hidden")
    frame.evaluate("window.phylovision.store.colourBy('column:site')")
    for colour in ("rgb(227, 119, 194)", "rgb(0, 255, 0)"):
        frame.wait_for_selector(f'#main [style*="{colour}"]')
    box = page.locator("iframe").bounding_box()
    assert box["x"] + box["width"] <= 1000 and frame.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator("body > div").bounding_box()["height"] == pytest.approx(box["height"], abs=1)
    assert frame.url == "about:srcdoc" and frame.evaluate("origin") == "null"
    page.close()
    assert problems == []
