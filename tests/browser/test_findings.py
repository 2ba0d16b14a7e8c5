"""The Findings page: where a report opens, where its links lead, and how it is printed and downloaded."""

import gzip
import io
import json
import re
import struct
from urllib.parse import quote

import numpy as np
import pytest
from pypdf import PdfReader

from tests.browser.drawn import Svg
from tests.browser.reader import LAPTOP, PHONE
from tests.support import ROOT, succeed

FORMATS = ROOT / "tests" / "formats"
EACH_KIND = pytest.mark.parametrize("run_name", ["example", "barcoded"])
CELLS = "(dots) => dots.map((dot) => Number(dot.dataset.cell))"


def page_on_show(reader):
    """Return the name of the page that is on show, which the header's switch must agree with."""
    reader.settle()
    name = reader.page.locator("#pages").get_by_role("tab", selected=True).inner_text()
    shown = [reader.page.locator(place).is_visible() for place in ("#findings", "#main")]
    assert shown == [name == "Findings", name == "Explore"]
    return name


def letters(texts):
    """Return the texts as one, without the spaces that depend on where lines break."""
    return re.sub(r"\s", "", "".join(texts))


def first_names(card):
    """Return the names in a card's first row that is not a total, without the row's notes and warnings."""
    rows = card.locator("tbody th").evaluate_all(
        """(cells) => cells.map(({ childNodes }) =>
          [...childNodes].filter((node) => node instanceof Text).map(({ data }) => data).join("").trim())"""
    )
    return [name.strip() for name in re.split("↔\ufe0e?|:", next(row for row in rows if not row.startswith("All ")))]


def download(reader, holder, form):
    holder.get_by_role("button", name="Download").click()
    return reader.download(holder.get_by_role("button", name=form).click)


@EACH_KIND
def test_a_report_opens_on_findings_with_a_picture_on_a_phones_first_screen(open_page, request, run_name):
    reader = open_page(request.getfixturevalue(run_name).page, size=PHONE, explore=False)
    assert page_on_show(reader) == "Findings"
    headline, picture = (reader.page.locator(one).first.bounding_box() for one in (".headline", "#top-pictures figure"))
    assert 0 < headline["y"] < picture["y"] and picture["y"] + picture["height"] <= PHONE[1] and picture["width"] > 300
    for summary in reader.page.get_by_text("In full").all():
        summary.click()
    assert reader.js("document.documentElement.scrollWidth") == PHONE[0]


@EACH_KIND
def test_each_cards_link_opens_its_rows_unfiltered_and_back_returns(open_page, request, run_name):
    reader = open_page(request.getfixturevalue(run_name).page, size=LAPTOP, explore=False)
    page, filters = reader.page, reader.page.locator("#main [placeholder=Filter]:visible")
    n_filtered = 0
    for card in page.locator(".answer").all():
        link = card.locator(".actions a")
        view = json.loads(link.get_attribute("data-view"))
        names = first_names(card)
        link.click()
        reader.settle()
        unfiltered = page.locator("#main .body .row:visible").all_inner_texts()
        for box in filters.all():
            box.fill("nothing has this name")
            n_filtered += 1
        reader.findings()

        link.scroll_into_view_if_needed()
        scrolled = reader.js("scrollY")
        link.click()
        assert page_on_show(reader) == "Explore" and reader.js("state.message?.text") is None
        asked = {key: value for key, value in view.items() if value and key != "row"}
        assert reader.js("Object.fromEntries(arg.map((key) => [key, state[key]]))", list(asked)) == asked
        assert not any(box.input_value() for box in filters.all())
        assert page.locator("#main .body .row:visible").all_inner_texts() == unfiltered
        explored = page.locator("#main").inner_text()
        assert all(name in explored for name in names), names

        page.go_back()
        assert page_on_show(reader) == "Findings" and reader.js("scrollY") == scrolled
    assert n_filtered


def test_pointing_at_the_tree_or_the_map_shows_one_clade_in_both_and_a_click_opens_it(open_page, example):
    reader = open_page(example.page, explore=False)
    page, tree = reader.page, example.results.tree
    pointed, mark = page.locator(".map .pointed"), page.locator(".pointed-clade")
    clades = [list(range(first, first + size)) for first, size in zip(tree.first_leaf, tree.leaf_count, strict=True)]
    dot = page.locator(".map [data-cell]").last
    cell = int(dot.get_attribute("data-cell"))
    dot.hover()
    clade, arc = sorted(pointed.evaluate_all(CELLS)), mark.get_attribute("d")
    assert clade in clades and cell in clade and len(clade) < tree.n_leaves / 2 and arc
    page.mouse.move(0, 0)
    assert pointed.count() == 0 and not mark.get_attribute("d")

    drawing = page.get_by_role("img", name="The lineage tree")
    box, angle = drawing.bounding_box(), float(drawing.get_attribute("data-sweep")) * (cell + 0.5) / tree.n_leaves
    centre = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    tip = centre + 0.45 * min(box["width"], box["height"]) * np.array([np.sin(angle), -np.cos(angle)])
    page.mouse.move(*tip)
    assert sorted(pointed.evaluate_all(CELLS)) == clade and mark.get_attribute("d") == arc
    page.mouse.click(*tip)
    assert page_on_show(reader) == "Explore" and list(reader.selected()) == clade
    assert reader.js("state.colour") == page.locator("[data-ring]").first.get_attribute("data-ring")
    page.go_back()
    assert page_on_show(reader) == "Findings"


def test_a_first_tap_on_a_clone_shows_it_on_the_map_and_a_second_opens_it(open_page, barcoded):
    reader = open_page(barcoded.page, size=PHONE, touch=True, explore=False)
    disc, clones = reader.page.locator(".clone-row svg").first, barcoded.results.tree.clone_of_cell
    (clone,) = set(clones[disc.locator("[data-cell]").evaluate_all(CELLS)])
    cells = list(np.flatnonzero(clones == clone))
    disc.tap()
    on_map = reader.page.locator(".map [data-cell]").evaluate_all(CELLS)
    assert set(reader.page.locator(".map .pointed").evaluate_all(CELLS)) == set(cells) & set(on_map) != set()
    assert page_on_show(reader) == "Findings"
    disc.tap()
    assert page_on_show(reader) == "Explore" and list(reader.selected()) == cells


@EACH_KIND
def test_findings_prints_whole_on_two_a4_pages(open_page, request, run_name):
    page = open_page(request.getfixturevalue(run_name).page, explore=False).page
    sheets = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages
    assert len(sheets) <= 2
    assert [sheets[0].mediabox.width, sheets[0].mediabox.height] == pytest.approx([595, 842], abs=1)
    printed = letters(sheet.extract_text() for sheet in sheets).replace("ﬁ", "fi").replace("ﬀ", "ff")
    for text in page.locator(".headline, .answer :is(h3, .said, .value)").all_inner_texts():
        assert letters(text) in printed
    assert not re.search("Download|Explore|Infull|Saveacopy", printed)


@pytest.fixture(scope="module")
def old_report(tmp_path_factory):
    """Return a report on the cells that the stored views of earlier formats are about."""
    folder = tmp_path_factory.mktemp("old")
    (folder / "results.h5ad").write_bytes(gzip.decompress((FORMATS / "results-1.h5ad.gz").read_bytes()))
    succeed("render", folder, "-o", folder / "r.html")
    return folder / "r.html"


@pytest.mark.parametrize("is_copy", [False, True], ids=["link", "saved copy"])
@pytest.mark.parametrize("file", ["view-1.json", "view-2.json"])
def test_a_view_of_an_earlier_format_opens_in_explore(open_page, old_report, tmp_path, file, is_copy):
    view, copy = (FORMATS / file).read_text(), tmp_path / "copy.html"
    if is_copy:
        copy.write_text(old_report.read_text().replace('id="saved-view">', f'id="saved-view">{view}'))
    reader = open_page(*([copy] if is_copy else [old_report, f"#view={quote(view)}"]), explore=False)
    assert page_on_show(reader) == "Explore" and list(reader.selected()) == list(range(10, 40))
    assert reader.js("[state.panel, state.colour, state.radial]") == ["compare", "list:mine", False]


def test_a_page_without_its_side_files_shows_findings_whole(open_cut, cut, example, tmp_path):
    succeed("render", example.folder, "-o", tmp_path / "r.html", "--hide", "stress")
    alone, whole = (open_cut(page, explore=False) for page in (cut.page, tmp_path / "r.html"))
    shown = ".headline, #top-pictures, .answer .words, .answer .evidence"
    markup = [
        one.page.locator(shown).evaluate_all("(all) => all.map((one) => one.outerHTML)") for one in (alone, whole)
    ]
    assert markup[0] == markup[1] and len(markup[0]) > 8
    assert page_on_show(alone) == "Findings" and alone.page.get_by_role("alert").count() == 0 and alone.requests == []


def marks_of(svg):
    """Return, for each track in a card's figure, the two ends of its bar, range and tick, as shares of the track."""
    shapes = [one for one in svg.elements if one.tag.endswith("}rect") and one.get("fill") not in ("none", "#ffffff")]
    boxes = np.array([[float(one.get(key, 0)) for key in ("x", "y", "width", "height")] for one in shapes])
    middles, is_track = boxes[:, 1] + boxes[:, 3] / 2, np.array([one.get("fill") == "#f1f3f5" for one in shapes])
    tracks = []
    for (left, _, width, _), middle in zip(boxes[is_track], middles[is_track], strict=True):
        on_it = boxes[~is_track & (abs(middles - middle) < 1) & (boxes[:, 0] > left - 2)]
        tracks.append([((x - left) / width, (x + size - left) / width) for x, _, size, _ in on_it])
    return tracks


@pytest.mark.parametrize("run_name", ["example", "barcoded", "hostile"])
def test_a_downloaded_card_has_the_pages_words_and_bars(open_page, request, run_name):
    reader = open_page(request.getfixturevalue(run_name).page, explore=False)
    marks_on_page = """(tracks) => tracks.map((track) => {
      const { left, width } = track.getBoundingClientRect();
      const boxes = [...track.children].map((mark) => mark.getBoundingClientRect()).filter((box) => box.width);
      return boxes.map((box) => [(box.left - left) / width, (box.right - left) / width]);
    })"""
    cards = reader.page.locator(".answer").all()
    assert len(cards) > 1
    for number, card in enumerate(cards, 1):
        svg = Svg(download(reader, card, "SVG").read_text())
        assert {one.tag.split("}")[1] for one in svg.elements} <= {"svg", "g", "rect", "text"}
        assert letters([str(number), *svg.texts]) == letters(card.locator(".words, .evidence").all_inner_texts())
        for drawn, shown in zip(marks_of(svg), card.locator(".track").evaluate_all(marks_on_page), strict=True):
            np.testing.assert_allclose(drawn, shown, atol=0.005)


@EACH_KIND
def test_the_top_picture_is_downloaded_with_every_dot_and_alike_from_any_screen(open_page, request, run_name):
    reader = open_page(request.getfixturevalue(run_name).page, explore=False)
    pictures = reader.page.locator("#top-pictures")
    markup = download(reader, pictures, "SVG").read_text()
    svg = Svg(markup)
    fills = pictures.locator("circle").evaluate_all("(dots) => dots.map((dot) => dot.getAttribute('fill'))")
    assert [one.get("fill") for one in svg.elements if one.tag.endswith("}circle")] == fills and len(fills) > 300
    assert letters(svg.texts) == letters(pictures.locator("figure, .colour-key").all_text_contents())
    reader.resize(PHONE)
    assert download(reader, pictures, "SVG").read_text() == markup
    png = download(reader, pictures, "PNG").read_bytes()
    assert struct.unpack(">II", png[16:24]) == (4 * int(svg.root.get("width")), 4 * int(svg.root.get("height")))
