"""Exports, saved views, and names that must stay text."""

import gzip
import json
import shutil
import struct
from urllib.parse import quote
from xml.etree import ElementTree

import pytest

from tests.browser.reader import clade_near, left_of, program_name
from tests.support import HOSTILE, ROOT, succeed

FORMATS = ROOT / "tests" / "formats"
VIEW = """import("pv/core/view_state.js").then(({ defaultView }) => JSON.stringify(
  Object.keys(defaultView(store.catalog)).map((key) => [key, state[key]])))"""


def svg_of(file):
    root = ElementTree.parse(file).getroot()
    tags = [element.tag.split("}")[1] for element in root.iter()]
    assert not {"image", "script", "foreignObject", "img", "b"} & set(tags) and "data:" not in file.read_text()
    return root, {"".join(element.itertext()) for element in root.iter() if element.tag.endswith("}text")}


@pytest.mark.parametrize("card", ["Tree", "Embedding"])
def test_exported_views_are_vectors_with_their_legend(reader, example, card):
    root, texts = svg_of(reader.export(card, "SVG"))
    assert {"tissue", "liver", "lymph node", "primary"} <= texts
    marks = sum(element.get("d", "").count("M") for element in root.iter())
    assert marks > 500
    reader.type_ahead("module_1")
    legend = reader.js("state.colouring.legend.ramp")
    root, texts = svg_of(reader.export(card, "SVG"))
    assert {program_name(example, 1), legend["low"], legend["high"]} <= texts
    assert "score of its genes" in " ".join(text.strip() for text in root.itertext() if text.strip())
    png = reader.export(card, "PNG").read_bytes()
    assert (
        struct.unpack(">II", png[16:24]) == (4 * int(root.get("width")), 4 * int(root.get("height")))
        and len(png) > 50_000
    )


def test_a_legend_of_a_thousand_levels_is_exported_whole_and_a_larger_png_is_refused_in_words(reader):
    export = """Promise.all([import("pv/ui/figure.js"), import("pv/ui/download.js")]).then(([figures, files]) => {
      const entries = Array.from({ length: arg.levels }, (_, level) => ({ colour: "#000", label: `clone ${level}` }));
      const svg = figures.figure([{ width: arg.width, height: 900, markup: "" }], [{ title: "clone", entries }]);
      return files[arg.save]("figure", svg);
    })"""
    wide = {"levels": 1000, "width": 1300}
    root, texts = svg_of(reader.download(lambda: reader.js(export, wide | {"save": "downloadSvg"})))
    size = [int(root.get(side)) for side in ("width", "height")]
    places = {(float(one.get("x")), float(one.get("y"))) for one in root.iter() if one.tag.endswith("}text")}
    assert len(texts) == len(places) == 1001 and all(x < size[0] - 1350 and y < size[1] for x, y in places)
    assert size[1] == 900

    long = {"levels": 1, "width": 20_000, "save": "downloadPng"}
    reader.js(export, long)
    assert "Export it as SVG" in reader.page.get_by_role("alert").inner_text()
    png = reader.download(lambda: reader.js(export, long | {"width": 12_000})).read_bytes()
    assert 16_000 < struct.unpack(">I", png[16:20])[0] <= 16_384


def test_the_papers_figure_can_be_made_from_the_cp007_report(open_page, cp007):
    reader = open_page(cp007.page)
    reader.tab("Modules")
    reader.pick("Modules", "TFF3/MUC5AC")
    n_paired, cells = (cp007.table("genes")["fdr"] <= 0.05).sum(), cp007.table("cells")
    pairs = svg_of(reader.export(f"Pairs of {n_paired} genes", "SVG"))[1]
    assert {"Bars: programs. Pair score", "TFF3/MUC5AC", program_name(cp007, 2)} <= pairs
    r, rho = (cells["module_1"].corr(cells["scTreeMetRate"], method) for method in ("pearson", "spearman"))
    caption = f"Pearson r = −{-r:.2f}, Spearman ρ = −{-rho:.2f}"
    assert r < -0.3 and {"scTreeMetRate", "TFF3/MUC5AC", caption} <= svg_of(reader.export("Details", "SVG"))[1]
    assert all("TFF3/MUC5AC" in svg_of(reader.export(card, "SVG"))[1] for card in ("Tree", "Embedding"))
    reader.detail("Enrichment")
    assert "Apoptosis" in svg_of(reader.export("Details", "SVG"))[1]


def arrange_a_view(reader, example):
    reader.press("Pin to the tree")
    reader.drag(left_of(reader.cell_points(), 0.3)[0])
    reader.tab("Selections")
    reader.page.get_by_label("Name of the selection").fill(HOSTILE[0])
    reader.press("Keep")
    reader.press("Rectangular")
    reader.click(reader.node_points([clade_near(example.results.tree, 100)[0]])[0])
    reader.press("Fold")
    reader.press("Add a plot")
    reader.tab("Genes")
    reader.page.get_by_label("Gene list", exact=True).fill(" ".join(example.table("genes")["gene"][:8]))
    reader.press("Score")
    reader.press("Compare with sisters")
    reader.outlast(150)  # the address follows the view on this timer


def test_a_link_and_a_saved_copy_reopen_the_view(reader, open_page, example, tmp_path):
    arrange_a_view(reader, example)
    view, fragment = reader.js(VIEW), reader.js("location.hash")
    copy = shutil.copy(reader.download(lambda: reader.press("Save a copy")), tmp_path / "copy.html")
    from_copy = open_page(copy)
    copy_of_copy = shutil.copy(from_copy.download(lambda: from_copy.press("Save a copy")), tmp_path / "again.html")
    for other in (open_page(example.page, fragment), from_copy, open_page(copy_of_copy)):
        assert other.js(VIEW) == view
        assert list(other.values()) == list(reader.values()) and other.rows("Genes that differ") == reader.rows(
            "Genes that differ"
        )
    assert len(reader.selected()) > 50 and len(reader.rows("Genes that differ")) > 5


@pytest.fixture(scope="module")
def old_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("old")
    (folder / "results.h5ad").write_bytes(gzip.decompress((FORMATS / "results-1.h5ad.gz").read_bytes()))
    succeed("render", folder, "-o", folder / "r.html")
    return folder / "r.html"


@pytest.mark.parametrize("file", ["view-1.json", "view-2.json", "view-3.json"])
def test_a_view_of_each_format_opens(open_page, old_report, file):
    text = (FORMATS / file).read_text()
    reader = open_page(old_report, f"#view={quote(text)}", explore=False)
    saved = reader.js("import('pv/core/view_state.js').then((m) => m.viewToText(state, store.catalog))")
    # Before there were two pages, every view was one of Explore.
    page = {"page": "explore"} if json.loads(text)["format"] < 3 else {}
    assert json.loads(saved) == json.loads(text) | {"format": 3} | page
    assert list(reader.selected()) == list(range(10, 40))


def follow(reader, view):
    reader.js(
        "new Promise((done) => { addEventListener('hashchange', () => done()); location.hash = arg; })",
        f"#view={quote(json.dumps(view))}",
    )
    reader.settle()


def open_detail(reader):
    return reader.card("Details").get_by_role("tab", selected=True).inner_text()


def test_links_of_format_1_open_each_detail_by_the_title_that_it_had(reader):
    titles = {
        "signatures": ["Genes", "By group", "Depth"],
        "modules": ["Metadata", "Enrichment", "Overlaps"],
        "genes": ["This gene", "Inherited or changing", "Leading programs", "Selection"],
        "lineage": ["Goes with branching"],
        "states": ["Along pseudotime", "Goes with density", "Rare clades"],
        "compare": ["Volcano"],
    }
    for panel, title in ((panel, title) for panel, its in titles.items() for title in its):
        colour = "gene:SIM0552" if panel == "genes" else "column:tissue"
        follow(reader, {"format": 1, "panel": panel, "detail": title, "colour": colour})
        assert reader.js("[state.panel, state.message]") == [panel, None]
        assert open_detail(reader) == title and reader.js("state.detail") not in ("", title)


def test_an_old_link_to_a_detail_of_the_summary_opens_its_new_home(reader):
    for view, panel, title in (
        ({"format": 1, "detail": "Leading programs"}, "genes", "Leading programs"),
        ({"format": 1, "panel": "summary", "detail": "Selection"}, "modules", "Selection"),
        ({"format": 1, "detail": "Inherited or plastic"}, "signatures", "Inherited or plastic"),
        ({"format": 1, "detail": "Across clusters"}, "lineage", "Across clusters"),
        ({"format": 2, "panel": "summary", "detail": "shifts"}, "signatures", "Shifts"),
    ):
        follow(reader, view)
        assert reader.js("[state.panel, state.message]") == [panel, None] and open_detail(reader) == title


def test_every_link_of_the_findings_finds_its_view(reader):
    links = reader.page.locator("#findings a[data-view]").all()
    for link in links:
        link.dispatch_event("click")
        view = json.loads(link.get_attribute("data-view"))
        assert reader.js("[state.panel, state.message]") == [view["panel"], None]
    assert len(links) > 20


def test_a_link_to_an_absent_tab_or_detail_says_so(open_page, old_report):
    reader = open_page(old_report, explore=False)
    first_panel = reader.js("state.panel")
    link = reader.page.locator("#findings a[data-view]").first
    link.evaluate("""(link) => link.dataset.view = '{"panel": "absent"}'""")
    link.click()
    assert "lacks the panel “absent”" in reader.page.get_by_role("alert").inner_text()
    assert reader.js("state.panel") == first_panel
    for view, lacking in (({"panel": "gone"}, "panel “gone”"), ({"panel": "genes", "detail": "x"}, "detail “x”")):
        follow(reader, {"format": 2, **view})
        assert lacking in reader.page.get_by_role("alert").inner_text()


@pytest.mark.parametrize(
    ("view", "message"),
    [
        ('{"format":1,"cel', "damaged"),
        ('{"format":4}', "newer phylovision"),
        ('{"format":1,"cells":"x"}', "other cells"),
    ],
)
def test_a_view_that_does_not_fit_is_refused_in_words(open_page, example, view, message):
    reader = open_page(example.page, f"#view={quote(view)}")
    assert message in reader.page.get_by_role("alert").inner_text() and reader.js("state.colour") == "column:tissue"


def test_hostile_names_show_as_typed_and_run_nowhere(open_page, hostile):
    reader = open_page(hostile.page)
    assert reader.page.title() == reader.page.locator("h1").inner_text() == " ".join(HOSTILE)
    assert sorted(reader.page.locator(".entry .name").all_inner_texts()) == sorted(HOSTILE)
    for card in ("Tree", "Values"):
        assert set(HOSTILE[:4]) <= svg_of(reader.export(card, "SVG"))[1]
    level = sorted(HOSTILE).index(HOSTILE[0])
    reader.page.mouse.move(*reader.chart_point("Values", 1, level))
    assert reader.page.locator(".hovertext").text_content().startswith(HOSTILE[0])
    for panel, card in (("Signatures", "Signatures"), ("Metadata", "Your metadata"), ("Genes", "Genes")):
        reader.tab(panel)
        for name in HOSTILE:
            if panel != "Metadata":
                reader.card(card).get_by_role("searchbox").fill(name)
            reader.pick(card, name)
            assert reader.card("Legend").locator("h2").inner_text() == name
    reader.card("Genes").get_by_role("searchbox").fill("")
    assert {name.replace("=1+1", "'=1+1") for name in HOSTILE} <= set(reader.csv("Genes")["gene"])
    cell = hostile.results.cells.get_loc(HOSTILE[0])
    assert reader.js("(await import('pv/views/shared.js')).describeCell(store, arg)[0]", cell) == HOSTILE[0]
    # Findings has bold numbers of its own, so there a name that became markup shows by its text.
    assert "x" not in reader.page.locator("#findings b").all_text_contents()
    for place in reader.visit_everything():
        assert reader.page.locator("b:not(#findings b), img, tspan[style*=bold]").count() == 0, place
    assert reader.js("Object.keys(Object.prototype).length") == 0
