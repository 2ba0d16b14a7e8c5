"""The report on each kind of screen, and under a finger."""

import re

import numpy as np
import pytest

from tests.browser.drawn import link
from tests.browser.reader import LAPTOP, PHONE, SCREENS, TABLET, clade_near, program_name

PICTURES = ("Tree", "Embedding", "Values", "Details")


def in_sight(reader, locator):
    box, window = locator.bounding_box(), reader.page.viewport_size
    return box is not None and all(
        0 <= box[start] <= window[size] - box[size] + 1 for start, size in (("x", "width"), ("y", "height"))
    )


def selected_count(reader):
    return reader.page.locator("#selection-status").inner_text().split()[0]


def test_nothing_is_clipped_overlapping_or_out_of_reach_on_any_screen(open_page, example):
    reader = open_page(example.page)
    for size in (*SCREENS, (1024, 768)):
        reader.resize(size)
        for tab in reader.panels():
            assert reader.misfits() == [], (size, tab.inner_text())
            assert in_sight(reader, tab) and in_sight(reader, reader.page.locator("#side"))
        for pane in reversed(PICTURES):
            reader.bring(pane)
            assert reader.misfits() == [], (size, pane)
            for part in (reader.card(pane), reader.card("Legend"), reader.page.get_by_label("Selected cells")):
                assert in_sight(reader, part), (size, pane)

    # The check itself can fail.
    reader.page.add_style_tag(
        content="#end {min-width: 1400px} .segmented button {width: 20px} #sharing {margin: -60px}"
    )
    found = " ".join(reader.misfits())
    assert all(fault in found for fault in ("“Undo” is cut off", "“Radial” is cut", "overlaps its neighbour"))


def test_on_a_small_laptop_a_detail_has_room_for_its_plot(open_page, example):
    reader = open_page(example.page, link(panel="modules"), size=(1024, 768))
    plot = reader.card("Details").locator(".sized")
    assert in_sight(reader, plot) and plot.bounding_box()["height"] > 140


def test_on_a_phone_a_link_brings_its_row_and_a_row_its_picture_into_view(open_page, example):
    reader = open_page(example.page, size=PHONE, touch=True)
    gene = example.table("genes")["gene"][0]
    reader.follow(gene, tap=True)
    assert in_sight(reader, reader.page.locator('#side .row[aria-selected="true"]:visible', has_text=gene))
    reader.bring("Tree")
    assert in_sight(reader, reader.card("Tree")) and reader.card("Legend").locator("h2").inner_text() == gene
    reader.follow("invasiveness", "rises with", tap=True)
    assert in_sight(reader, reader.card("Details")) and "Pearson r" in reader.card("Details").inner_text()
    reader.tab("Signatures")
    reader.press("Enlarge", "Signatures")
    close = reader.card("Signatures").get_by_label("Enlarge")
    assert close.inner_text() == "✕" and in_sight(reader, close)
    close.tap()
    reader.pick("Signatures", "PLANTED_LIVER")
    assert in_sight(reader, reader.card("Tree")) and reader.card("Legend").locator("h2").inner_text() == "PLANTED_LIVER"


def test_a_phone_explains_its_words(open_page, example):
    reader = open_page(example.page, size=PHONE, touch=True, explore=False)
    reader.page.get_by_role("link", name="Methods and words").tap()
    reader.settle()
    assert in_sight(reader, reader.page.locator("#about").get_by_role("heading", name="words").first)
    reader.tab("Signatures")
    reader.card("Signatures").get_by_role("button", name="FDR").tap()
    reader.outlast(0)
    tooltip = reader.page.get_by_role("tooltip")
    assert in_sight(reader, tooltip) and "false findings" in tooltip.inner_text()


def test_fingers_zoom_add_and_subtract(open_page, example):
    reader, tree = open_page(example.page, size=TABLET, touch=True), example.results.tree
    node, cells = clade_near(tree, 100)
    tissue = example.table("cells")["tissue"]
    reader.page.touchscreen.tap(*reader.node_points([node])[0])
    reader.settle()
    assert selected_count(reader) == str(len(cells))
    reader.press("Add")
    reader.page.get_by_title("Select liver").tap()
    expected = set(cells) | set(np.flatnonzero(tissue == "liver"))
    assert set(reader.selected()) == expected
    reader.press("Subtract")
    reader.page.get_by_title("Select primary").tap()
    expected -= set(np.flatnonzero(tissue == "primary"))
    assert set(reader.selected()) == expected

    views = {
        "Tree": (lambda: reader.node_points(tree.leaves[::50]), "the tree"),
        "Embedding": (reader.cell_points, "the plots"),
    }
    for card, (points, subject) in views.items():
        before = points()
        box = reader.card(card).locator(".sized").bounding_box()
        middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
        spread = np.array([[30, 0], [45, 0], [60, 0]])
        reader.touch(middle - spread, middle + spread)
        np.testing.assert_allclose(points()[:, 1] - middle[1], 2 * (before[:, 1] - middle[1]), atol=3)
        for button, factor in ((f"Zoom in on {subject}", 3), (f"Zoom out of {subject}", 2)):
            reader.press(button)
            assert np.ptp(points()[:, 1]) == pytest.approx(factor * np.ptp(before[:, 1]), rel=0.02)
        assert set(reader.selected()) == expected


def test_on_a_laptop_the_tree_is_large_and_panes_are_resized_or_put_away(open_page, example):
    reader, tree = open_page(example.page, size=LAPTOP), example.results.tree

    def drawn_width():
        box = reader.page.locator(".tree").bounding_box()
        across = np.arange(box["x"] + 1, box["x"] + box["width"] - 1)
        level = np.full(len(across), box["y"] + box["height"] / 2)
        return np.ptp(across[reader.pixels("Tree", np.column_stack([across, level]))[:, 3] > 0])

    assert (first := drawn_width()) > 410
    divider = reader.page.get_by_label("Between the tree and the embedding").bounding_box()
    x, y = divider["x"] + 5, divider["y"] + 100
    reader.drag([(x, y), (x + 40, y)])
    assert drawn_width() == pytest.approx(first + 40, abs=3)
    reader.drag([(x + 40, y), (LAPTOP[0] - 1, y)])
    assert reader.misfits() == []
    reader.drag([(reader.page.get_by_label("Between the tree and the embedding").bounding_box()["x"] + 5, y), (x, y)])
    narrow = reader.card("Embedding").bounding_box()["width"]
    reader.press("Panel")
    assert reader.page.locator("#side").is_hidden() and reader.card("Embedding").bounding_box()["width"] > narrow + 100
    reader.tab("Metadata")
    assert reader.page.locator("#side").is_visible()

    for name in ("cell_type", "module_1"):
        reader.press("Pin to the tree")
        reader.type_ahead(name)
    assert reader.card("Legend").locator("h2").all_inner_texts() == [program_name(example, 1), "tissue", "cell_type"]
    assert reader.page.locator(".legend-body").evaluate("(body) => body.scrollHeight <= body.clientHeight")

    reader.press("Tree options")
    reader.press("Ultrametric")
    reader.page.keyboard.press("Escape")
    node, cells = clade_near(tree, 17)
    reader.js("store.selectClade(arg)", node)
    reader.press("Zoom in")
    assert np.ptp(reader.node_points([node, *tree.leaves[cells]]), axis=0).min() > 250
    texts = re.findall(r">([^<>]+)</text>", reader.export("Tree", "SVG").read_text())
    assert {tree.leaf_names[cell] for cell in cells} <= set(texts)

    for _ in range(3):
        reader.press("Add a plot")
    assert reader.misfits() == [] and reader.card("Embedding").locator(".sized").last.bounding_box()["height"] > 150


def test_a_browser_without_popovers_is_told_what_it_needs_and_shown_the_findings(browser, example):
    with browser.new_page() as page:
        page.add_init_script("delete HTMLElement.prototype.togglePopover")
        page.goto(example.page.as_uri())
        assert "Safari 17" in page.get_by_role("alert").inner_text()
        assert page.locator("#findings").is_visible()
