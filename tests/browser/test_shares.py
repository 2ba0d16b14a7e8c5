"""Pixels give each colour its cells' share, however far the view is zoomed and however many cells overlap."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tests.browser.drawn import link, rgb
from tests.browser.reader import LAPTOP, clade_near
from tests.browser.test_drawing import canvas, exported, go
from tests.support import FAST, run

N_CROWDED = 8000
COMMON, RARE = "#0072b2", "#e69f00"


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """Run a tree whose tips and dots lie many deep. A random 30% of its cells are rare, and have a high level."""
    folder, random = tmp_path_factory.mktemp("crowded"), np.random.default_rng(0)
    names = np.array([f"c{cell}" for cell in range(N_CROWDED)])
    clades = ("(" + ",".join(f"{name}:3" for name in clade) + "):1" for clade in names.reshape(-1, 100))
    (folder / "tree.nwk").write_text(f"({','.join(clades)});")
    is_rare = random.random(N_CROWDED) < 0.3
    columns = {"state": np.where(is_rare, "rare", "common"), "level": is_rare * random.uniform(9.9, 10, N_CROWDED)}
    pd.DataFrame(columns, names).to_csv(folder / "cells.csv")
    pd.DataFrame(random.random((N_CROWDED, 2)), names, ["x", "y"]).to_csv(folder / "square.csv")
    files = ["-t", folder / "tree.nwk", "-m", folder / "cells.csv", "--embedding", folder / "square.csv"]
    return run(folder / "crowded.html", *files, *FAST)


def mixture(pixels, first, second):
    """Return the shares of two colours, and of white paper, whose mixture is the mean of these pixels."""
    ink = np.linalg.lstsq(255 - np.column_stack([rgb(first), rgb(second)]), 255 - pixels.mean(axis=0), rcond=None)[0]
    return np.r_[ink, 1 - ink.sum()]


def on_paper(image):
    return np.array(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")))[:, :, :3]


def test_a_zoomed_ring_gives_every_cell_its_own_colour(open_page, example):
    reader = open_page(example.page, link(colour="column:stress", ultrametric=True), size=LAPTOP)
    stress, leaves = example.table("cells")["stress"], example.results.tree.leaves
    expected = np.array([rgb(colour) for colour in stress.map(exported(reader, "Tree").key(set(stress)))])
    box = reader.page.locator(".tree").bounding_box()
    corner, size = np.array([box["x"], box["y"]]), np.array([box["width"], box["height"]])
    n_checked = 0
    for zoom, angle in ((6, 0.4), (9, 2.5), (14, 4.0)):
        viewport = {"zoom": zoom, "x": -zoom * np.cos(angle), "y": -zoom * np.sin(angle)}
        go(reader, colour="column:stress", ultrametric=True, viewport=viewport)
        centre, *tips = reader.node_points([0, *leaves])
        outward = (tips - centre) / np.linalg.norm(tips - centre, axis=1, keepdims=True)
        # The ring begins 2 pixels past the tips, and is at least 8 thick.
        for out, aside in ((4, 0), (6, -1.5), (6, 1.5), (8, 0)):
            points = tips + out * outward + aside * outward[:, ::-1] * [1, -1]
            in_sight = ((points > corner + 1) & (points < corner + size - 1)).all(axis=1)
            np.testing.assert_allclose(reader.pixels("Tree", points[in_sight])[:, :3], expected[in_sight], atol=8)
            n_checked += in_sight.sum()
    assert n_checked > 200


def test_a_crowded_export_has_the_shares_of_the_screen_and_of_the_cells(open_page, crowded):
    reader = open_page(crowded.page, link(radial=False, colour="column:state"), size=LAPTOP)
    cells = crowded.table("cells")
    # The second view has several cells to a pixel of the screen, but few enough that the file holds each.
    for zoom in (1, 6):
        go(reader, radial=False, colour="column:state", viewport={"zoom": zoom, "x": 0, "y": 0})
        screen, file = on_paper(canvas(reader, "Tree")), on_paper(Image.open(reader.export("Tree", "PNG")))
        height, width, _ = screen.shape
        top, bottom = height // 10, height - height // 10
        box = reader.page.locator(".tree").bounding_box()
        levels = reader.node_points(crowded.results.tree.leaves)[:, 1] - box["y"]
        rare = (cells["state"][(levels >= top) & (levels < bottom)] == "rare").mean()
        rim = round(reader.node_points(crowded.results.tree.leaves[:1])[0, 0] - box["x"])
        thickness = max(min(width, height) / 36, 8)
        ring_on_screen = screen[top:bottom, rim + 1 : rim + 17].reshape(-1, 3)
        ring_in_file = file[4 * top : 4 * bottom, 4 * (rim + 1) : 4 * (rim + 17)].reshape(-1, 3)
        for ring in (ring_on_screen, ring_in_file):
            assert mixture(ring, COMMON, RARE)[:2] * 16 / thickness == pytest.approx([1 - rare, rare], abs=0.04)
        tips = file[4 * top : 4 * bottom, 4 * (rim - 10)]
        assert mixture(tips, COMMON, RARE)[:2] == pytest.approx([1 - rare, rare], abs=0.07)


def test_dots_that_overlap_keep_their_shares_whatever_their_value(open_page, crowded):
    plots = [{"embedding": next(iter(crowded.results.findings.embeddings)), "x": "", "y": "", "range": [-1, 2, -1, 2]}]
    reader = open_page(crowded.page, link(plots=plots), size=LAPTOP)
    rare = (crowded.table("cells")["state"] == "rare").mean()
    for colour, pair in (("column:state", (COMMON, RARE)), ("column:level", ("#440154", "#f4df1e"))):
        go(reader, plots=plots, colour=colour)
        points = reader.cell_points()
        box = reader.card("Embedding").locator("canvas").first.bounding_box()
        (left, top), (right, bottom) = (np.quantile(points, [0.05, 0.95], axis=0) - [box["x"], box["y"]]).astype(int)
        screen = on_paper(canvas(reader, "Embedding"))[top:bottom, left:right]
        file = on_paper(Image.open(reader.export("Embedding", "PNG")))
        for pixels in (screen, file[4 * top : 4 * bottom, 4 * left : 4 * right]):
            first, second, _ = mixture(pixels.reshape(-1, 3), *pair)
            assert second / (first + second) == pytest.approx(rare, abs=0.04), colour


def test_thin_rows_of_a_heatmap_do_not_grow_over_their_neighbours(reader):
    script = """import("pv/ui/heatmap.js").then(async ({ heatmap }) => {
      const rows = Array.from({ length: 200 }, String);
      const scale = { colours: arg, low: 0, high: 1, title: "" };
      const { element } = heatmap({ rows, columns: ["a"], thinRows: true, value: (row) => row % 2, scale });
      const card = Object.assign(document.createElement("section"), { ariaLabel: "Stripes" });
      card.style.cssText = "position:fixed;top:0;display:flex;width:300px;height:300px";
      document.body.appendChild(card).append(element);
    })"""
    reader.js(script, [COMMON, RARE])
    reader.settle()
    column = on_paper(canvas(reader, "Stripes"))[60:280, 30]
    first, second, _ = mixture(column, COMMON, RARE)
    assert second / (first + second) == pytest.approx(0.5, abs=0.03)


def test_a_label_has_one_set_of_colours_in_all_views_whatever_colours_them(open_page, example):
    cells = example.table("cells")
    types, tissues = set(cells["cell_type"]), set(cells["tissue"])
    plots = [{"embedding": "UMAP", "x": "", "y": "", "colour": f"column:{name}"} for name in ("cell_type", "tissue")]
    reader = open_page(example.page, link(colour="column:cell_type"))
    usual = exported(reader, "Tree").key(types)
    for colour in ("column:invasiveness", "column:stress", "column:tissue"):
        go(reader, colour=colour, pins=["column:cell_type"], plots=plots, panel="lineage")
        assert exported(reader, "Tree").key(types) == exported(reader, "Embedding").key(types) == usual
    of_tissues = exported(reader, "Tree").key(tissues)
    assert exported(reader, "Embedding").key(tissues) == of_tissues and not {*of_tissues.values()} & {*usual.values()}
    assert set(reader.chart("Values")[0]["marker"]["color"]) == {*of_tissues.values()}
    assert {path.get("fill") for path in exported(reader, "Diagram of routes").paths} >= {*of_tissues.values()}


def test_the_mark_of_a_selected_clade_is_not_that_of_a_supported_branch(reader, example):
    (point,) = reader.node_points([clade_near(example.results.tree, 100)[0]])
    around = point + np.mgrid[-6:7, -6:7].reshape(2, -1).T
    before = reader.pixels("Tree", around)
    reader.click(point)
    after = reader.pixels("Tree", around)
    support = rgb(reader.js('import("pv/views/tree/edits.js").then((edits) => edits.SUPPORT_COLOUR)'))
    assert (np.abs(after - before).max(axis=1) > 100).sum() > 20
    assert not (np.abs(after[:, :3] - support).max(axis=1) < 20).any()
