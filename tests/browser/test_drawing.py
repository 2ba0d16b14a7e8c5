"""What is drawn is so: ink follows the cells, every mark has a key, and a file holds what the screen does."""

import base64
import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.browser.drawn import Svg, link, rgb, runs_of
from tests.browser.reader import INK
from tests.reference.real_runs import RUNS
from tests.support import FAST, run, succeed

INK_HEX = "#" + bytes(INK).hex()


def exported(reader, card):
    return Svg(reader.export(card, "SVG").read_text())


def go(reader, **view):
    reader.js("new Promise((done) => { onhashchange = () => done(); location.hash = arg; })", link(**view))
    reader.settle()


def canvas(reader, card):
    address = reader.card(card).locator("canvas").first.evaluate("(canvas) => canvas.toDataURL()")
    return Image.open(io.BytesIO(base64.b64decode(address.split(",")[1])))


def band_share(reader):
    """On a rectangular tree, the band's ink on screen, as a share of the length of the strip beside it."""
    alpha = np.array(canvas(reader, "Tree"))[:, :, 3] / 255
    return alpha[:, -12].sum() / alpha[:, -21].sum()


def widths_when_folded(tree, depth):
    """Each cell's share of the tree's width. A fold of n cells is as wide as n ** 0.6 of them."""
    beyond = tree.depth / tree.depth.max() >= depth
    widths = np.ones(tree.n_leaves)
    for node in np.flatnonzero(beyond & ~beyond[tree.parent]):
        widths[tree.first_leaf[node] :][: tree.leaf_count[node]] = tree.leaf_count[node] ** -0.4
    return widths / widths.sum()


def test_folds_show_their_mixture_and_the_share_that_is_selected(open_page, cp007):
    tissue, widths = cp007.table("cells")["sampleID"], widths_when_folded(cp007.results.tree, 0.3)
    folded = {"radial": False, "ultrametric": False, "foldDepth": 0.3}
    reader = open_page(cp007.page, link(**folded))
    assert "Folds: split by their cells’ shares" in reader.card("Tree").inner_text()
    svg = exported(reader, "Tree")
    (strip,), wedges, in_fold = svg.strips(), svg.wedges(), widths < 0.999 * widths.max()
    for level, colour in svg.key(set(tissue)).items():
        assert strip[colour] / strip.total() == pytest.approx(widths[tissue == level].sum(), abs=1e-3)
        share = widths[in_fold & (tissue == level)].sum() / widths[in_fold].sum()
        assert wedges[colour] / wedges.total() == pytest.approx(share, abs=1e-3)
    assert "folds: split by their cells’ shares" in svg.words

    five = np.isin(np.arange(len(tissue)), [30, 300, 600, 800, 1100])
    go(reader, **folded, selection=runs_of(five))
    svg = exported(reader, "Tree")
    (strip, band), wedges = svg.strips(), svg.wedges()
    assert band[INK_HEX] / strip.total() == pytest.approx(widths[five].sum(), rel=0.02)
    bright = sum(wedges[colour] for colour in svg.key(set(tissue)).values())
    assert bright / wedges.total() == pytest.approx(widths[five & in_fold].sum() / widths[in_fold].sum(), rel=0.02)
    assert 0 < band_share(reader) < widths[five].sum() + 0.01


@pytest.fixture(scope="module")
def embryo(shared, tmp_path_factory):
    """With a column of 1,000 levels."""
    folder, (arguments, _) = tmp_path_factory.mktemp("embryo"), RUNS["embryo"]
    cells = pd.read_csv(arguments[-1], sep="\t", index_col=0)
    tree = arguments[1].read_text()
    cells = cells[[name in tree for name in cells.index]]
    cells.assign(barcode=[f"barcode {cell % 1000}" for cell in range(len(cells))]).to_csv(folder / "cells.csv")
    return run(folder / "embryo.html", *arguments[:-1], folder / "cells.csv", *FAST)


def lab(colour):
    """CIELAB, which is not the space in which the page chooses its colours."""
    linear = ((rgb(colour) / 255 + 0.055) / 1.055) ** 2.4
    x, y, z = np.cbrt(np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]) @ linear)
    return np.array([116 * y, 500 * (x - y), 200 * (y - z)])


def least_difference(colours):
    return min(np.linalg.norm(lab(first) - lab(second)) for first, second in combinations(colours, 2))


def test_ink_is_in_proportion_where_cells_share_pixels_and_a_file_has_them_all(open_page, embryo):
    types = embryo.table("cells")["Cell_Type"]
    third = np.random.default_rng(0).random(len(types)) < 1 / 3
    reader = open_page(embryo.page, link(radial=False, selection=runs_of(third)))
    assert band_share(reader) == pytest.approx(third.mean(), abs=0.03)
    reader.press("Invert")
    assert band_share(reader) == pytest.approx(1 - third.mean(), abs=0.04)
    svg = exported(reader, "Tree")
    (strip, band), colours = svg.strips(), svg.key(set(types.dropna()))
    assert band[INK_HEX] / strip.total() == pytest.approx(1 - third.mean(), abs=1e-3)
    drawn = {level: round(len(types) * strip[colour] / strip.total()) for level, colour in colours.items()}
    assert drawn == types.value_counts().to_dict() and len(drawn) == 32
    assert least_difference(colours.values()) > 15 > least_difference(["#999933", "#959523"])

    go(reader, colour="column:Cell_Type")
    pixels = np.array(Image.open(reader.export("Tree", "PNG")).convert("L"))
    inked = (pixels < 250).any(axis=0)
    assert inked.mean() > 0.85
    go(reader, colour="column:barcode")
    reader.bring("Values")
    for card in ("Tree", "Values"):
        assert {f"barcode {level}" for level in range(1000)} <= set(exported(reader, card).texts)
    with Image.open(reader.export("Values", "PNG")) as image:
        assert image.height > 14_000


def test_every_mark_has_a_key_and_rings_differ(open_page, example):
    cells = example.table("cells")
    half = np.arange(len(cells)) < 250
    view = {"panel": "lineage", "lineage": "expansions", "branches": "clade", "pins": ["column:cell_type"]}
    reader = open_page(example.page, link(**view, selection=runs_of(half), colour="column:tissue"))
    tree = exported(reader, "Tree")
    assert "candidate expansions, numbered by rank" in tree.words and "selected (outer band)" in tree.words
    assert tree.key(["mixed"])["mixed"] in {path.get("stroke") for path in tree.paths}
    assert least_difference(tree.key({*cells["tissue"], *cells["cell_type"]}).values()) > 25

    embedding = exported(reader, "Embedding")
    key = embedding.key({*cells["tissue"], "not selected"})
    drawn = pd.Series([colour for colour, _ in embedding.dots()]).value_counts().to_dict()
    assert drawn == cells["tissue"].where(half, "not selected").map(key).value_counts().to_dict()

    go(reader, colour="column:invasiveness", split=True, groupBy="column:stress")
    assert {"stress", "median", "quartiles", "5–95% of cells"} <= set(exported(reader, "Values").texts)


def test_an_export_is_what_was_on_screen_whole(open_page, cp007):
    pair = {"embedding": "", "x": "column:total_expression", "y": "column:mitochondrial_share"}
    reader = open_page(cp007.page, link(foldDepth=0.3, plots=[pair] * 4), size=(1366, 650))
    shown = canvas(reader, "Tree")
    side = min(shown.size)
    left, top = (shown.width - side) / 2, (shown.height - side) / 2
    on_white = Image.alpha_composite(Image.new("RGBA", shown.size, "white"), shown)
    screen = on_white.resize((40, 40), Image.BOX, (left, top, left + side, top + side))
    file = (
        Image.open(reader.export("Tree", "PNG")).convert("RGBA").resize((40, 40), Image.BOX, (0, 0, 4 * side, 4 * side))
    )
    assert np.abs(np.array(screen, dtype=int) - np.array(file)).max() < 40
    plots = exported(reader, "Embedding")
    assert plots.texts.count("mitochondrial_share") == 4 and "…" not in plots.words


def test_a_level_has_one_colour_in_every_clone_of_a_batch(open_page, tiny, tmp_path):
    cells, sites = (
        pd.read_csv(tiny / "metadata.tsv", sep="\t").iloc[:, :1],
        {"a": ["liver", "lung"], "b": ["bone", "lung", "skin"]},
    )
    rows = []
    for clone, levels in sites.items():
        cells.assign(site=np.resize(levels, len(cells))).to_csv(tmp_path / f"{clone}.csv", index=False)
        rows.append({"sample": clone, "tree": tiny / "tree.nwk", "metadata": tmp_path / f"{clone}.csv"})
    pd.DataFrame(rows).to_csv(tmp_path / "sheet.csv", index=False)
    colours = {}
    for number, (clone, levels) in enumerate(sites.items(), 1):  # as the tasks of a job array, which never meet
        succeed("batch", tmp_path / "sheet.csv", "--only", number, *FAST, "-o", tmp_path / "out")
        colours[clone] = exported(open_page(tmp_path / "out" / "site" / f"{clone}.html"), "Tree").key(levels)
    assert colours["a"]["lung"] == colours["b"]["lung"] and len(set((colours["a"] | colours["b"]).values())) == 4


def test_the_papers_panels(open_page, example):
    cells, expression = example.table("cells"), example.results.expression
    reader = open_page(example.page, link(panel="modules", detail="enrichment", module="column:module_2"))
    reader.choose("Rank the pathways", "by enrichment ratio")
    reader.choose("How many pathways", "Top 50")
    ratios = example.table("enrichment").query("module == 2 and overlap > 0")["ratio"].nlargest(50)
    bars = sorted(bar for trace in reader.chart("Details") for bar in zip(trace["y"], trace["x"], strict=True))
    np.testing.assert_allclose([length for _, length in bars], ratios, rtol=1e-3)
    assert len(bars) > 10 and f"{len(bars)} of 48 pathways" in reader.card("Details").inner_text()

    reader.press("Add a plot")
    reader.type_ahead("cell_type", "Colour of plot 2")
    svg = exported(reader, "Embedding")
    for column, dots in (("tissue", svg.dots()[:500]), ("cell_type", svg.dots()[500:])):
        counts = cells[column].map(svg.key(set(cells[column]))).value_counts().to_dict()
        assert pd.Series([colour for colour, _ in dots]).value_counts().to_dict() == counts and column in svg.texts

    gene = example.table("change_genes")["gene"][0]
    values, times = (
        expression.logs()[:, [expression.genes.get_loc(gene)]].toarray()[:, 0],
        cells["pseudotime"].to_numpy(),
    )
    reader.tab("States")
    reader.detail("Trends")
    reader.type_ahead(gene, "Add a gene…")
    curves = [trace for trace in reader.chart("Details") if trace["mode"] == "lines"]
    assert {curve["name"] for curve in curves} == {"branch_fate A", "branch_fate B"} and len(curves) > 2
    for curve in curves:
        start, end = curve["x"][0], curve["x"][-1]
        on_branch = (cells[curve["name"]] == "on branch").to_numpy()
        own = np.sort(times[on_branch])
        spanned = own[np.searchsorted(own, start) - 1 : np.searchsorted(own, end) + 1]
        assert own[0] < start and end < own[-1] and np.diff(spanned).max() <= 0.05
        near = on_branch & (times >= start - 0.05) & (times <= end + 0.05)
        assert min(curve["y"]) - 0.1 <= values[near].mean() <= max(curve["y"]) + 0.1
    assert "not a test" in reader.card("Details").inner_text() and "not a test" in exported(reader, "Details").words
