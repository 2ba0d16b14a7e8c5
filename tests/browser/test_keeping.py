"""Back, Undo, links and a reload lose nothing that the reader made."""

import json
import shutil
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest

import phylovision as pv
from tests.browser.host import served
from tests.browser.reader import Reader, open_panel


@pytest.fixture
def reader(open_page, example):
    """Give each test a page of its own, with no history and nothing remembered."""
    return open_page(example.page)


def keep(reader, level, name):
    reader.page.get_by_title(f"Select {level}", exact=True).click()
    reader.page.get_by_label("Name of the selection").fill(name)
    reader.page.keyboard.press("Enter")
    reader.settle()


def kept(reader):
    """Each kept selection's cells, as they are downloaded."""
    return reader.csv("Kept selections").groupby("selection", sort=False)["cell"].agg(list).to_dict()


def cells_by_tissue(example):
    return example.table("cells").groupby("tissue")["cell"].agg(list).to_dict()


def place(page):
    """Return the title of the open panel, or else "Findings", and what the legend is about."""
    tabs = "#pages" if page.locator("#findings").is_visible() else "#sections"
    tab = page.locator(f"{tabs} [aria-selected=true]").text_content()
    return tab, page.locator(".legend h2").first.text_content()


def go(reader, steps):
    reader.js("new Promise((done) => { addEventListener('popstate', () => done()); history.go(arg); })", steps)
    reader.settle()
    return place(reader.page)


def press_keys(reader, keys):
    reader.page.keyboard.press(keys)
    reader.settle()


def ready(reader):
    reader.page.wait_for_selector("body[data-ready]")
    reader.settle()


def test_back_steps_through_views_and_kept_selections_outlast_it_and_leaving(open_page, example):
    reader = open_page(example.page, explore=False)
    liver, address = cells_by_tissue(example)["liver"], reader.page.url
    reader.tab("Signatures")
    reader.pick("Signatures", "PLANTED_LIVER")
    reader.type_ahead("tissue")
    reader.tab("Selections")
    keep(reader, "liver", "mine")
    assert go(reader, -3) == ("Pathways", "PLANTED_LIVER")
    np.testing.assert_allclose(reader.values(), example.results.findings.scores["signature"]["PLANTED_LIVER"], 1e-6)
    assert [go(reader, -1) for _ in range(3)] == [
        ("Pathways", "tissue"),
        ("Programs", "tissue"),
        ("Findings", "tissue"),
    ]
    assert not len(reader.selected())
    assert go(reader, 6) == ("Selections", "tissue")
    assert kept(reader) == {"mine": liver} and len(reader.selected()) == len(liver)

    reader.page.goto("about:blank")
    reader.page.goto(address)
    ready(reader)
    assert place(reader.page) == ("Findings", "tissue")
    reader.tab("Selections")
    assert kept(reader) == {"mine": liver}


def test_on_a_host_a_reload_keeps_the_view_and_two_tabs_keep_each_others_work(browser, example):
    tissues = cells_by_tissue(example)
    with served(example.page.parent) as site:
        reader = Reader(browser, f"{site}/{example.page.name}")
        with reader.page.expect_popup() as opened:
            reader.js("void open(location.href)")
        other = opened.value
        open_panel(other, "Selections")
        other.get_by_title("Select primary").click()
        other.get_by_role("button", name="Keep", exact=True).click()
        reader.tab("Selections")
        reader.page.get_by_label("Rename selection").wait_for()
        keep(reader, "liver", "mine")
        other.get_by_label("Rename mine").wait_for()
        other.close()
        reader.page.reload()
        ready(reader)
        assert kept(reader) == {"selection": tissues["primary"], "mine": tissues["liver"]}
        assert len(reader.selected()) == len(tissues["liver"]) and go(reader, -3) == ("Findings", "tissue")
        reader.close()


def test_in_a_notebook_selections_are_kept_and_back_steps_through_views(browser, example):
    page = browser.new_page(viewport={"width": 1366, "height": 800})
    page.set_content(pv.read(example.folder).report()._repr_html_())
    frame = page.main_frame.child_frames[0]
    frame.wait_for_selector("body[data-ready]")
    open_panel(frame, "Selections")
    frame.get_by_title("Select liver").click()
    frame.get_by_label("Name of the selection").press("Enter")
    assert "cannot remember them here" in frame.get_by_label("Kept selections").inner_text()
    page.evaluate("history.go(-3)")
    frame.wait_for_selector("#findings")
    page.evaluate("history.go(3)")
    frame.get_by_label("Rename selection").wait_for()
    assert f"{len(cells_by_tissue(example)['liver'])} cells" in frame.get_by_label("Kept selections").inner_text()
    page.close()


def test_one_undo_takes_back_removing_renaming_selecting_and_closing(reader, example):
    tissues = cells_by_tissue(example)
    both = {"a": tissues["liver"], "b": tissues["primary"]}
    reader.tab("Selections")
    keep(reader, "liver", "a")
    keep(reader, "primary", "b")
    reader.press("Group and colour by these")
    reader.press("Remove a")
    reader.press("Remove b")
    assert place(reader.page)[1] == "tissue"
    reader.press("Bring back")
    assert kept(reader) == {"b": both["b"]} and place(reader.page)[1] == "saved selections"
    press_keys(reader, "Control+z")
    assert kept(reader) == both

    reader.page.get_by_label("Rename a").fill("b")
    reader.press("Select the cells of a")  # the click that ends the typing counts too
    assert list(kept(reader)) == ["b 2", "b"] and len(reader.selected()) == len(both["a"])
    reader.press("Add a plot")
    reader.press("Close plot 2")
    reader.page.get_by_label("Name of the selection").press("Control+z")  # this one is the text box's own
    assert reader.card("Embedding").locator(".panel").count() == 1
    reader.press("Undo")
    assert reader.card("Embedding").locator(".panel").count() == 2
    reader.tab("Selections")
    for _ in range(3):
        press_keys(reader, "Control+z")
    assert kept(reader) == both and len(reader.selected()) == len(both["b"])
    press_keys(reader, "Control+Shift+z")
    assert list(kept(reader)) == ["b 2", "b"]


def test_a_second_link_adds_to_what_is_kept_and_shows_its_own(reader, example):
    tissues, names = cells_by_tissue(example), list(example.table("cells")["cell"])
    theirs = {"format": 2, "panel": "compare", "saved": [{"name": "x", "cells": "r0.u"}], "compareA": "saved:x"}
    reader.tab("Selections")
    keep(reader, "liver", "x")
    for _ in range(2):
        reader.page.goto(f"{reader.page.url.split('#')[0]}#view={quote(json.dumps(theirs))}")
        reader.page.locator("#compare-status", has_text="30 cells in A, 470 in B").wait_for()
        assert "added to those that you had kept" in reader.page.get_by_role("alert").inner_text()
        assert go(reader, -1) == ("Selections", "tissue")
        assert kept(reader) == {"x": tissues["liver"], "x 2": names[:30]}


def test_a_copy_has_the_tables_filter_and_order(reader, open_page, example, tmp_path):
    table = example.table("signatures")
    expected = list(table[table["signature"].str.contains("PLANTED")].sort_values("c_prime")["signature"])
    reader.tab("Signatures")
    reader.page.get_by_label("Filter pathways").fill("planted")
    for heading in ("C′", "C′ ▾"):
        reader.press(heading, "Signatures")
    copy = open_page(shutil.copy(reader.download(lambda: reader.press("Save a copy")), tmp_path / "copy.html"))
    assert [row[0] for row in copy.rows("Signatures")] == expected
    assert f"{len(expected)} of {len(table)} rows" in copy.card("Signatures").inner_text()
    copy.press("Show all")
    assert len(copy.csv("Signatures")) == len(table)


def test_gene_lists_are_all_kept_and_can_be_opened_renamed_downloaded_and_removed(reader, example):
    sets = example.table("signature_genes").groupby("signature")["gene"].agg(list)
    scores = example.results.findings.scores["signature"]

    def downloaded(name):
        return pd.read_csv(reader.download(lambda: reader.press(f"Download the scores of {name}")), index_col="cell")

    reader.tab("Genes")
    for signature in ("PLANTED_LIVER", "PLANTED_FATE_A"):
        reader.page.get_by_label("Gene list", exact=True).fill(" ".join(sets[signature]))
        reader.page.get_by_label("Name of the gene list").fill("mine")
        reader.press("Score")
        assert list(reader.csv("Details")["gene"]) == sets[signature]
    assert "so this is “mine 2”" in reader.card("Score your own gene list").inner_text()
    reader.press("Show mine")
    reader.press("Pin to the tree")
    reader.page.get_by_label("Rename mine", exact=True).fill("liver")
    press_keys(reader, "Enter")
    assert place(reader.page) == ("Genes", "liver") and reader.page.get_by_text("Unpin from the tree").count() == 1
    np.testing.assert_allclose(reader.values(), scores["PLANTED_LIVER"], atol=1e-5)
    second = downloaded("mine 2")["mine 2"]
    assert list(second.index) == list(example.results.cells)
    np.testing.assert_allclose(second, scores["PLANTED_FATE_A"], atol=1e-5)

    reader.press("Remove liver")
    assert place(reader.page) == ("Genes", "tissue") and reader.page.get_by_label("Rename liver").count() == 0
    press_keys(reader, "Control+z")
    assert place(reader.page) == ("Genes", "liver")
    np.testing.assert_allclose(downloaded("liver")["liver"], scores["PLANTED_LIVER"], atol=1e-5)


def names_kept(reader):
    return reader.js("state.saved.map(({ name }) => name)")


def test_undo_in_one_browser_tab_leaves_what_another_has_kept(browser, example):
    with served(example.page.parent) as site:
        reader = Reader(browser, f"{site}/{example.page.name}")
        reader.tab("Selections")
        keep(reader, "liver", "mine")
        with reader.page.expect_popup() as opened:
            reader.js("void open(location.href)")
        other = opened.value
        other.get_by_title("Select primary").click()
        other.get_by_role("button", name="Keep", exact=True).click()
        reader.page.get_by_label("Rename selection").wait_for()
        reader.press("Undo")
        assert names_kept(reader) == ["selection"]
        other.get_by_label("Rename mine").wait_for(state="detached")
        press_keys(reader, "Control+Shift+z")
        assert names_kept(reader) == ["mine", "selection"]
        other.close()
        reader.close()


def test_what_is_renamed_or_removed_in_a_saved_copy_stays_so(reader, open_page, example, tmp_path):
    reader.tab("Selections")
    keep(reader, "liver", "a")
    keep(reader, "primary", "b")
    copy = open_page(shutil.copy(reader.download(lambda: reader.press("Save a copy")), tmp_path / "copy.html"))

    def reopened():
        address = copy.page.url.split("#")[0]
        copy.page.goto("about:blank")
        copy.page.goto(address)
        ready(copy)
        return names_kept(copy)

    copy.press("Remove a")
    copy.page.get_by_label("Rename b").fill("c")
    press_keys(copy, "Enter")
    assert reopened() == ["c"] and kept(copy) == {"c": cells_by_tissue(example)["primary"]}
    copy.press("Remove c")
    assert reopened() == []


def test_undo_takes_back_one_whole_drag_of_the_fold_and_no_more(reader):
    reader.press("Pin to the tree")
    reader.press("Tree options")
    box = reader.page.get_by_label("Fold beyond a depth").bounding_box()
    depths = [1]
    for shares in ((0.9, 0.6), (0.5, 0.3)):
        reader.drag([(box["x"] + share * box["width"], box["y"] + box["height"] / 2) for share in shares])
        depths.append(reader.js("state.foldDepth"))
    assert depths[0] > depths[1] > depths[2]
    for depth in depths[1::-1]:
        press_keys(reader, "Control+z")
        assert reader.js("[state.foldDepth, state.pins]") == [depth, ["column:tissue"]]
