import numpy as np
import pytest
from scipy import stats

from phylovision_cli.inputs.formats.newick import parse_trees
from tests.browser.drawn import Svg, link
from tests.browser.reader import clade_near
from tests.trees import assert_same_tree


@pytest.fixture
def tree(example):
    return example.results.tree


def options(reader):
    reader.press("Tree options")


def test_true_and_ultrametric_depths(reader, tree):
    reader.press("Rectangular")
    points = reader.node_points(range(tree.n_nodes))
    assert np.corrcoef(points[:, 0], tree.depth)[0, 1] > 0.99999 and (np.diff(points[tree.leaves, 1]) > 0).all()
    options(reader)
    reader.press("Ultrametric")
    across = reader.node_points(range(tree.n_nodes))[:, 0]
    assert np.ptp(across[tree.leaves]) < 1e-6 and np.corrcoef(across, tree.depth)[0, 1] < 0.999
    assert (across[1:] > across[tree.parent[1:]]).all()


def test_zoom_pan_and_reset(reader, tree):
    before = reader.node_points([0, tree.leaves[100]])
    reader.wheel(before[0], -500, "state.viewport.zoom")
    zoomed = reader.node_points([0, tree.leaves[100]])
    assert np.linalg.norm(zoomed[1] - zoomed[0]) > 2 * np.linalg.norm(before[1] - before[0])
    reader.drag([before[0], before[0] + [40, -30]])
    np.testing.assert_allclose(reader.node_points([0])[0], zoomed[0] + [40, -30], atol=1)
    assert not len(reader.selected())
    reader.press("Reset the zoom and the folds")
    np.testing.assert_allclose(reader.node_points([0, tree.leaves[100]]), before)


def test_a_lasso_on_the_tree(reader, tree):
    reader.press("Rectangular")
    reader.press("Lasso", "Tree")
    points = reader.node_points(tree.leaves)
    (x, top), bottom = points[100], points[200, 1]
    reader.drag([[x - 9, top], [x + 9, top], [x + 9, bottom], [x - 9, bottom]])
    selected = reader.selected()
    assert abs(selected[0] - 100) <= 2 and abs(selected[-1] - 200) <= 2 and (np.diff(selected) == 1).all()


def test_the_keyboard_walks_clades(reader, tree):
    reader.page.locator(".tree").focus()
    largest = tree.children[0][-1]
    for key, node in (
        ("ArrowRight", largest),
        ("ArrowRight", tree.children[largest][-1]),
        ("ArrowUp", tree.children[largest][-2]),
        ("ArrowLeft", largest),
    ):
        reader.page.keyboard.press(key)
        assert (reader.js("state.clade"), len(reader.selected())) == (node, tree.leaf_count[node])
    reader.page.keyboard.press("+")
    assert reader.js("state.viewport.zoom") == 1.5


def rgb(reader, expression, argument=None):
    colour = reader.js(expression, argument)
    return [int(colour[start : start + 2], 16) for start in (1, 3, 5)]


def test_a_folded_clade_shows_its_mean_geometric_mean_median_or_mode(reader, example, tree):
    node, cells = clade_near(tree, 100)
    values = example.table("cells")["total_expression"].to_numpy()[cells]
    reader.press("Rectangular")
    reader.type_ahead("total_expression")
    reader.click(reader.node_points([node])[0])
    reader.press("Fold")
    options(reader)
    summaries = {
        "mean": values.mean(),
        "geometric mean": stats.gmean(values),
        "median": np.median(values),
        "mode": stats.mode(values).mode,
    }
    for how, value in summaries.items():
        reader.choose("Colour of a folded clade", how)
        expected = rgb(reader, "state.colouring.palette[state.colouring.shadeOf(arg)]", float(value))
        assert np.abs(reader.rim_pixels([node], 11)[0, :3] - expected).max() < 18, how
    reader.page.keyboard.press("Escape")
    reader.press("Unfold")
    assert reader.js("state.folded") == []


def test_folding_to_a_depth_and_cutting_into_clades(reader, tree):
    reader.press("Rectangular")
    options(reader)
    for label in ("Fold beyond a depth", "Cut into clades at a depth"):
        reader.page.get_by_label(label, exact=True).focus()
        reader.page.keyboard.press("Home")
        for _ in range(38):
            reader.page.keyboard.press("ArrowRight")
    depth = tree.depth / tree.depth.max()
    crossing = np.flatnonzero((depth >= 0.4) & (depth[tree.parent] < 0.4) & (tree.parent >= 0) & (tree.leaf_count > 1))
    assert sorted(np.bincount(reader.values().astype(int) + 1)[1:]) == sorted(tree.leaf_count[crossing])
    reader.page.keyboard.press("Escape")
    largest = crossing[tree.leaf_count[crossing].argmax()]
    assert reader.tooltip(reader.node_points([largest])[0] + [40, 0])[0] == f"Clade of {tree.leaf_count[largest]} cells"


def test_branches_take_inferred_states_or_their_clades_colour(reader, example, tree):
    inferred = example.results.findings.at_nodes["tissue"]
    assert reader.js("[...state.colouring.inferredShades()]") == list(inferred + 2)
    assert "inferred by parsimony" in reader.card("Tree").inner_text()
    codes = example.results.findings.variable("tissue").values.cat.codes.to_numpy()
    clades = [set(codes[first : first + size]) for first, size in zip(tree.first_leaf, tree.leaf_count, strict=True)]
    assert reader.js("[...state.colouring.cladeShades(tree)]") == [
        min(one) + 2 if len(one) == 1 else 1 for one in clades
    ]
    liver = reader.js("state.colouring.palette[2]")
    assert reader.export("Tree", "SVG").read_text().count(f'stroke="{liver}"') == 2
    options(reader)
    reader.choose("Branch colour", "Grey")
    reader.page.keyboard.press("Escape")
    assert reader.export("Tree", "SVG").read_text().count(f'stroke="{liver}"') == 1


def test_pinned_variables_stay_as_strips(reader, example, tree):
    reader.press("Rectangular")
    tissue = reader.rim_pixels(tree.leaves, 11)
    unpinned = reader.node_points(tree.leaves)
    for button, pins in (("Pin to the tree", 1), ("Unpin from the tree", 0), ("Pin to the tree", 1)):
        reader.press(button)
        assert reader.js("state.pins.length") == pins and (reader.node_points(tree.leaves) == unpinned).all()
    reader.type_ahead("module_1")
    assert (reader.rim_pixels(tree.leaves, 11) == tissue).all()
    assert np.corrcoef(reader.rim_pixels(tree.leaves, 22)[:, 1], example.table("cells")["module_1"])[0, 1] > 0.7
    reader.press("Unpin tissue")
    assert reader.js("state.pinned.length") == 0


def test_finding_cells_shows_their_labels(reader, tree):
    assert tree.leaf_names[321] not in reader.export("Tree", "SVG").read_text()
    options(reader)
    reader.page.get_by_label("Cells to find").fill(f"{tree.leaf_names[3]}, nobody\n{tree.leaf_names[70]}")
    reader.press("Find")
    assert list(reader.selected()) == [3, 70] and "Not found: nobody" in reader.page.locator(".finder").inner_text()
    reader.page.get_by_label("Cells to find").fill(tree.leaf_names[321])
    reader.page.keyboard.press("Enter")
    reader.page.keyboard.press("Escape")
    box = reader.page.locator(".tree").bounding_box()
    assert reader.node_points([tree.leaves[321]])[0, 1] == pytest.approx(box["y"] + box["height"] / 2, abs=1)
    assert f">{tree.leaf_names[321]}</text>" in reader.export("Tree", "SVG").read_text()


def test_the_whole_tree_is_saved_as_newick(reader, tree):
    (saved,) = parse_trees(reader.export("Tree", "Newick").read_text(), "").values()
    assert_same_tree(saved, tree)


def test_zooming_into_a_clade_and_saving_it_as_newick(reader, tree):
    node, cells = clade_near(tree, 60)
    centre, point = reader.node_points([0, node])
    reader.click(point)
    (saved,) = parse_trees(reader.download(lambda: reader.press("Newick")).read_text(), "").values()
    assert_same_tree(saved, tree.pruned(np.isin(np.arange(500), cells)))
    reader.press("Zoom in")
    np.testing.assert_allclose(reader.node_points([node])[0], centre)
    reader.press("Whole tree")
    np.testing.assert_allclose(reader.node_points([node])[0], point)


@pytest.mark.parametrize("shape", ["Radial", "Rectangular"])
def test_zooming_at_the_rim_reaches_names_that_stay_when_exported_or_enlarged(reader, tree, shape):
    reader.press(shape)
    reader.wheel(reader.node_points([tree.leaves[123]])[0], -1800, "state.viewport.zoom")
    for _ in range(2):
        box, (x, y) = reader.page.locator(".tree").bounding_box(), reader.node_points([tree.leaves[123]])[0]
        assert box["x"] < x < box["x"] + box["width"] and box["y"] < y < box["y"] + box["height"]
        assert f">{tree.leaf_names[123]}</text>" in reader.export("Tree", "SVG").read_text()
        reader.press("Enlarge", "Tree")


def test_the_plus_button_zooms_to_the_leaves_and_minus_returns(reader, tree):
    box = reader.page.locator(".tree").bounding_box()
    corner, size = np.array([box["x"], box["y"]]), np.array([box["width"], box["height"]])
    before = reader.node_points(tree.leaves)
    for _ in range(5):
        reader.press("Zoom in on the tree")
        points = reader.node_points(tree.leaves)
        assert ((points > corner) & (points < corner + size)).all(axis=1).sum() >= 10
    for _ in range(5):
        reader.press("Zoom out of the tree")
    np.testing.assert_allclose(reader.node_points(tree.leaves), before)


def test_folds_have_sizes_the_caption_covers_nothing_and_closing_a_menu_selects_nothing(open_page, example, tree):
    node, cells = clade_near(tree, 100)
    reader = open_page(example.page, link(radial=False, folded=[node]))
    assert f"{len(cells)} cells" in Svg(reader.export("Tree", "SVG").read_text()).texts
    box, caption = (reader.page.locator(part).bounding_box() for part in (".tree", ".tree-caption > :first-child"))
    assert caption["y"] >= box["y"] + box["height"] - 0.5

    reader.click(reader.node_points([node])[0])
    blank = (box["x"] + 2, box["y"] + 2)
    options(reader)
    reader.click(blank)
    assert list(reader.selected()) == list(cells) and not reader.page.get_by_label("Cells to find").is_visible()
    reader.click(blank)
    assert not len(reader.selected())
