"""What the mail makes of a report: a page without scripts, or a file that is cut off."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.tree import Tree
from phylovision_cli.report.findings.pictures import top_pictures
from tests.browser.reader import PHONE
from tests.support import succeed


@pytest.fixture(scope="module")
def scriptless(browser, example):
    page = browser.new_page(java_script_enabled=False, viewport={"width": PHONE[0], "height": PHONE[1]})
    page.goto(example.page.as_uri())
    yield page
    page.close()


def test_without_scripts_findings_is_whole_and_has_no_button(scriptless, open_page, example):
    scripted = open_page(example.page, size=PHONE, explore=False).page
    shown = ".facts, .headline, .colour-key, .answer .words, .answer .evidence"
    texts = scriptless.locator(shown).locator("visible=true").all_inner_texts()
    assert texts == scripted.locator(shown).all_inner_texts() and len(texts) > 8
    assert scriptless.get_by_role("button").count() == 0
    assert "open it in a web browser" in scriptless.locator("#needs-scripts:visible").inner_text()
    assert scriptless.evaluate("getComputedStyle(document.body, '::before').content") == "none"


def test_without_scripts_the_tree_shows_each_level_in_proportion(scriptless, example):
    picture = scriptless.get_by_role("img", name="The lineage tree")
    box = picture.bounding_box()
    assert 300 < box["width"] < PHONE[0] == scriptless.evaluate("document.documentElement.scrollWidth")
    assert box["y"] + box["height"] < PHONE[1]
    lengths = picture.locator("[data-ring='column:tissue'] path").evaluate_all(
        "(paths) => paths.map((path) => [getComputedStyle(path).stroke, path.getTotalLength()])"
    )
    levels = (
        scriptless.locator(".colour-key p", has_text="tissue")
        .locator("span > i")
        .evaluate_all(
            "(marks) => marks.map((mark) => [getComputedStyle(mark).backgroundColor, mark.parentElement.textContent])"
        )
    )
    drawn = pd.Series(dict(lengths)).rename(dict(levels))
    shares = example.table("cells")["tissue"].value_counts(normalize=True)
    assert (drawn / drawn.sum()).to_dict() == pytest.approx(shares.to_dict(), abs=0.005)


def test_the_top_picture_leaves_out_what_is_hidden(example, tmp_path):
    succeed("render", example.folder, "-o", tmp_path / "r.html", "--hide", "tissue")
    picture = re.search(r'id="top-pictures".*?class="answers"', (tmp_path / "r.html").read_text(), re.DOTALL)[0]
    assert "cell_type" in picture and not re.search("tissue|liver|primary", picture)


def test_the_top_picture_of_many_cells_is_small(example):
    n_cells = 2**14
    parent = (np.arange(2 * n_cells - 1) - 1) // 2
    tree = Tree.from_parents(parent, np.full(len(parent), 0.5), [str(node) for node in range(len(parent))])
    values = pd.Series(pd.Categorical(np.random.default_rng(0).integers(30, size=n_cells).astype(str)))
    findings = replace(example.results.findings, variables=(Variable("kind", values),))
    picture = top_pictures(replace(example.results, tree=tree, findings=findings), None, [], lambda _: True).tree
    (ring,) = picture.rings
    assert len(picture.branches) + sum(map(len, ring.arcs.values())) < 70_000
    assert ring.colouring.grey_means == "22 others"


@pytest.mark.parametrize("scripts", [True, False])
def test_a_file_that_is_cut_off_says_so_wherever_the_cut_falls(browser, example, tmp_path, scripts):
    whole, page = example.page.read_bytes(), browser.new_page(java_script_enabled=scripts)
    places = (b"<title>", b".card {", b'class="said"', b'class="blob"', b'id="plotly"', b'id="modules"', b"<footer")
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
    for number, place in enumerate(('id="modules">', 'class="blob">')):
        (file := tmp_path / f"{number}.html").write_text(example.page.read_text().replace(place, f"{place}=\n"))
        page.goto(file.as_uri())
        assert "may be damaged" in page.get_by_role("alert").inner_text()
    page.close()
