"""What the mail makes of a report: a preview without scripts, or a file that is cut off."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from phylovision_cli.report.preview import preview_of

from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.tree import Tree
from tests.browser.reader import PHONE
from tests.support import succeed


def test_the_preview_shows_the_tree_with_each_level_in_proportion(browser, example):
    page = browser.new_page(java_script_enabled=False, viewport={"width": PHONE[0], "height": PHONE[1]})
    page.goto(example.page.as_uri())
    picture, shares = page.get_by_role("img", name="The lineage tree"), example.table("cells")["tissue"].value_counts()
    assert 300 < picture.bounding_box()["width"] < PHONE[0] == page.evaluate("document.documentElement.scrollWidth")
    lengths = np.array(picture.locator("path").evaluate_all("(paths) => paths.map((path) => path.getTotalLength())"))
    levels = [level.strip() for level in page.locator("#preview .level").all_inner_texts()]
    np.testing.assert_allclose(lengths[1:] / lengths[1:].sum(), shares[levels] / shares.sum(), atol=0.005)
    assert page.evaluate("getComputedStyle(document.body, '::before').content") == "none"
    page.close()


def test_the_preview_leaves_out_what_is_hidden(example, tmp_path):
    succeed("render", example.folder, "-o", tmp_path / "r.html", "--hide", "tissue")
    figure = re.search(r"<figure.*</figure>", (tmp_path / "r.html").read_text(), re.DOTALL)[0]
    assert "cell_type" in figure and not re.search("tissue|liver|primary", figure)


def test_the_preview_of_many_cells_is_small(example):
    n_cells = 2**14
    parent = (np.arange(2 * n_cells - 1) - 1) // 2
    tree = Tree.from_parents(parent, np.full(len(parent), 0.5), [str(node) for node in range(len(parent))])
    values = pd.Series(pd.Categorical(np.random.default_rng(0).integers(30, size=n_cells).astype(str)))
    findings = replace(example.results.findings, variables=(Variable("kind", values),))
    preview = preview_of(replace(example.results, tree=tree, findings=findings))
    assert len(preview.branches) + sum(len(arcs.path) for arcs in preview.ring) < 70_000
    assert preview.ring[-1].label == "other"


@pytest.mark.parametrize("scripts", [True, False])
def test_a_file_that_is_cut_off_says_so_wherever_the_cut_falls(browser, example, tmp_path, scripts):
    whole, page = example.page.read_bytes(), browser.new_page(java_script_enabled=scripts)
    places = (b"<title>", b".card {", b"Also found", b'class="blob"', b'id="plotly"', b'"importmap"', b"<footer")
    for number, cut in enumerate([whole.index(place) + 9 for place in places] + [len(whole) // 2]):
        (file := tmp_path / f"{number}.html").write_bytes(whole[:cut])
        page.goto(file.as_uri())
        if scripts:
            assert page.get_by_role("alert").inner_text().startswith("This file is damaged"), cut
        else:
            assert "it is damaged" in page.evaluate("getComputedStyle(document.body, '::before').content"), cut
    page.close()


def test_a_file_that_is_garbled_says_so(browser, example, tmp_path):
    page = browser.new_page()
    for number, place in enumerate(('"importmap">{', 'class="blob">')):
        (file := tmp_path / f"{number}.html").write_text(example.page.read_text().replace(place, f"{place}=\n"))
        page.goto(file.as_uri())
        assert "may be damaged" in page.get_by_role("alert").inner_text()
    page.close()
