"""One colouring and one selection, in tree and embedding alike."""

import numpy as np
import pytest

from tests.browser.reader import INK, UNSELECTED, clade_near, left_of, program_name


@pytest.fixture(params=["example", "cp007"])
def both(request, shared_pages):
    output = request.getfixturevalue(request.param)
    for reader in shared_pages.lend(output.page):
        yield reader, output.results.tree


def alone(points, distance=8):
    gaps = np.linalg.norm(points[:, None] - points, axis=2) + 99 * np.eye(len(points))
    return np.flatnonzero(gaps.min(axis=1) > distance)


@pytest.mark.parametrize("shape", ["Radial", "Rectangular"])
def test_a_clade_click_selects_its_cells_in_the_embedding(both, shape):
    reader, tree = both
    reader.press(shape)
    node, cells = clade_near(tree, 100)
    reader.click(reader.node_points([node])[0])
    assert list(reader.selected()) == list(cells)
    assert f"{len(cells)} cells" in reader.page.locator("#selection-status").inner_text()
    points = reader.cell_points()
    grey = (np.abs(reader.pixels("Embedding", points)[:, :3] - UNSELECTED) < 4).all(axis=1)
    apart = np.linalg.norm(points[:, None] - points[cells], axis=2).min(axis=1) > 6
    assert not grey[cells].any() and grey[apart].all() and apart.sum() > 50


def test_a_lasso_in_the_embedding_marks_its_cells_on_the_tree(both):
    reader, tree = both
    reader.press("Rectangular")
    outline, inside, outside = left_of(reader.cell_points(), 0.15)
    reader.drag(outline)
    selected = reader.selected()
    assert inside <= set(selected) and not outside & set(selected) and len(inside) > 20
    band = reader.rim_pixels(tree.leaves, 2)
    far = np.abs(np.arange(tree.n_leaves)[:, None] - selected).min(axis=1) > 5
    assert (band[selected, 3] > 40).all() and (np.abs(band[selected, :3] - INK) < 8).all()
    assert far.any() and not band[far, 3].any()


def test_shift_adds_alt_subtracts_and_all_can_be_inverted_and_undone(reader, example):
    tissue = example.table("cells")["tissue"].to_numpy()
    node, cells = clade_near(example.results.tree, 150)
    liver, point = np.flatnonzero(tissue == "liver"), reader.node_points([node])[0]
    reader.page.get_by_title("Select liver").click()
    assert list(reader.selected()) == list(liver)
    reader.click(point, "Shift")
    assert list(reader.selected()) == list(np.union1d(liver, cells))
    reader.click(point, "Alt")
    assert list(reader.selected()) == list(np.setdiff1d(liver, cells))
    reader.press("Invert")
    assert len(reader.selected()) == 500 - len(np.setdiff1d(liver, cells))
    reader.press("Clear")
    assert not len(reader.selected())
    for _ in range(3):
        reader.press("Undo")
    assert list(reader.selected()) == list(np.union1d(liver, cells))


def test_a_box_selects_and_a_click_shows_one_cells_record(reader, example):
    points = reader.cell_points()
    reader.press("Box")
    low, high = np.round(points.min(axis=0) - 3), np.round(np.quantile(points, 0.7, axis=0))
    reader.drag([low, high])
    assert set(np.flatnonzero((points < high - 2).all(axis=1))) <= set(reader.selected())
    assert len(reader.selected()) > 20 and (points[reader.selected()] < high + 2).all()
    cell = alone(points, 3)[0]
    record = example.table("cells").iloc[cell]
    assert reader.tooltip(points[cell]) == [record["cell"], f"tissue: {record['tissue']}"]
    reader.click(points[cell])
    assert list(reader.selected()) == [cell]
    assert dict(reader.rows("Details"))["cell_type"] == record["cell_type"]


def test_hovering_a_clade_previews_it_in_the_embedding(reader, example):
    node, cells = clade_near(example.results.tree, 60)
    assert reader.tooltip(reader.node_points([node])[0])[0] == f"Clade of {len(cells)} cells"
    marks = reader.pixels("Embedding", reader.cell_points(), layer=1)
    assert (
        (np.abs(marks[cells] - (*INK, 255)) < 4).all() and (marks[:, 3] == 0).sum() > 50 and not len(reader.selected())
    )


@pytest.mark.parametrize(
    ("panel", "card", "name"),
    [
        ("Signatures", "Signatures", "PLANTED_HERITABLE_B"),
        ("Metadata", "Your metadata", "invasiveness"),
        ("Modules", "Modules", "module_2"),
    ],
)
def test_a_row_colours_both_views(reader, example, panel, card, name):
    findings = example.results.findings
    expected = findings.scores["signature"][name] if panel == "Signatures" else findings.variable(name).values
    reader.press("Rectangular")
    reader.tab(panel)
    shown = program_name(example, 2) if panel == "Modules" else name
    reader.pick(card, shown)
    np.testing.assert_allclose(reader.values(), expected, rtol=1e-6)
    assert reader.card("Legend").locator("h2").inner_text() == shown
    # Green rises all the way along the ramp.
    points = reader.cell_points()
    clear = alone(points, 4)
    assert np.corrcoef(reader.pixels("Embedding", points[clear])[:, 1], expected[clear])[0, 1] > 0.97
    assert np.corrcoef(reader.rim_pixels(example.results.tree.leaves, 11)[:, 1], expected)[0, 1] > 0.7


def test_rank_and_clipping(reader, example):
    values = example.table("cells")["invasiveness"]
    reader.type_ahead("invasive")
    np.testing.assert_allclose(reader.js("[state.colouring.low, state.colouring.high]"), values.quantile([0.01, 0.99]))
    reader.page.get_by_label("Clip outliers").click()
    assert reader.js("[state.colouring.low, state.colouring.high]") == [values.min(), values.max()]
    reader.press("Rank")
    assert reader.js("[...state.colouring.shown]") == list(values.rank())


def test_plots_side_by_side_with_variables_as_axes(reader, example):
    cells = example.table("cells")
    for _ in range(3):
        reader.press("Add a plot")
    assert (
        reader.card("Embedding").locator(".panel").count() == 4 and reader.page.get_by_label("Add a plot").is_disabled()
    )
    reader.press("Close plot 4")
    reader.press("Close plot 3")
    assert np.corrcoef(reader.cell_points(1)[:, 0], example.results.findings.embeddings["PCA"][:, 0])[0, 1] > 0.999
    reader.press("Close plot 2")
    reader.choose("Axes of plot 1", "Two variables")
    reader.type_ahead("module_1", "x axis")
    reader.type_ahead("invasiveness", "y axis")
    assert np.corrcoef(reader.cell_points()[:, 1], -cells["invasiveness"])[0, 1] > 0.999
    r, rho = (
        f"{cells['module_1'].corr(cells['invasiveness'], how):.2f}".replace("-", "−") for how in ("pearson", "spearman")
    )
    assert f"Pearson r = {r}, Spearman ρ = {rho}" in reader.card("Embedding").inner_text()


def test_the_embedding_pans_zooms_and_resets(reader):
    before = reader.cell_points()
    cell = np.argmin(np.linalg.norm(before - before.mean(axis=0), axis=1))
    reader.press("Pan")
    reader.drag([before[cell], before[cell] + [30, 20]])
    np.testing.assert_allclose(reader.cell_points()[cell], before[cell] + [30, 20], atol=1.5)
    width = reader.js("state.plots[0].range[1] - state.plots[0].range[0]")
    reader.wheel(before[cell], -200, "state.plots[0].range[1]")
    assert reader.js("state.plots[0].range[1] - state.plots[0].range[0]") < 0.95 * width
    reader.press("Reset the zoom")
    np.testing.assert_allclose(reader.cell_points(), before, atol=0.01)


def test_the_histogram_counts_and_dragging_over_it_selects(reader, example):
    cells = example.table("cells")
    values = cells["invasiveness"]
    assert reader.chart("Values")[0]["x"] == list(cells["tissue"].value_counts().sort_index())
    reader.type_ahead("invasiveness")
    assert reader.chart("Values")[0]["y"] == list(np.histogram(values, 32)[0])
    reader.drag([reader.chart_point("Values", x, 10) for x in (0, 1)])
    chosen = values[reader.selected()]
    assert chosen.between(-0.03, 1.03).all() and len(chosen) >= values.between(0.03, 0.97).sum()
    rest, selected = reader.chart("Values")
    assert sum(selected["y"]) == pytest.approx(100) and np.dot(rest["y"], selected["y"]) < 100
    reader.choose("Split the values", "by tissue")
    np.testing.assert_allclose(reader.chart("Values")[0]["median"], values.groupby(cells["tissue"]).median())
    reader.click(reader.chart_point("Values", values[cells["tissue"] == "liver"].median(), 0))
    assert set(cells["tissue"][reader.selected()]) == {"liver"}
    reader.detail("Selection")
    assert reader.rows("Details")[0] == ["tissue", "liver", "100%", "0%"]
    reader.page.get_by_label("Filter the selection").fill("depth")
    assert [row[:2] for row in reader.rows("Details")] == [["Sequencing depth", "mean"]]


def test_a_click_on_a_chart_counts_where_it_lands_however_quick(reader, example):
    cells = example.table("cells")
    rows = [reader.chart_point("Values", 5, row) for row in range(3)]
    for row, tissue in enumerate(sorted(set(cells["tissue"]))):
        reader.page.mouse.move(*rows[row - 1])
        reader.click(rows[row])
        assert list(reader.selected()) == list(np.flatnonzero(cells["tissue"] == tissue))
    reader.press("Clear")
    reader.type_ahead("invasiveness")
    counts, edges = np.histogram(cells["invasiveness"], 32)
    reader.click(reader.chart_point("Values", edges[10:12].mean(), 0.98 * counts.max()))
    assert (
        len(reader.selected()) == counts[10] and cells["invasiveness"][reader.selected()].between(*edges[10:12]).all()
    )


@pytest.mark.parametrize("n_turns", [0, 2])
def test_a_chart_can_be_left_before_it_is_drawn(reader, n_turns):
    script = """import("pv/ui/plotly.js").then(async ({ plot, purge }) => {
      const element = document.body.appendChild(document.createElement("div"));
      const drawn = plot(element, [{ type: "bar", y: [1] }], {});
      for (let turn = 0; turn < arg; turn++) await null;
      const [isDrawn] = await Promise.all([drawn, purge(element)]);
      element.remove();
      return [isDrawn, "_fullLayout" in element];
    })"""
    assert reader.js(script, n_turns) == [False, False]
