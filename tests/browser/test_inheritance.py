"""How heritable, for how long, where it began, and whether it is the place."""

import gzip
import math
import re

import numpy as np
import pandas as pd
import pytest

from tests.browser.drawn import Svg, corners, rgb
from tests.browser.reader import LAPTOP, PHONE
from tests.support import EXAMPLE, EXAMPLE_DATA, ROOT, run, succeed

SHIFT, SIGNIFICANT, OTHER = "#b0126e", "#c8501e", "#8a939f"
DIAGRAM = "Diagram of routes"


@pytest.fixture(scope="module")
def position():
    """A long strip of tissue, along which one planted program rises. Ten cells have no place in it."""
    truth = pd.read_csv(EXAMPLE_DATA / "truth_cells.tsv", sep="\t", index_col=0)
    across = np.random.default_rng(0).uniform(0, 1500, len(truth))
    return pd.DataFrame({"x": 1000 * truth["heritable_a"], "y": across})[10:]


@pytest.fixture(scope="module")
def placed(position, tmp_path_factory):
    folder = tmp_path_factory.mktemp("placed")
    position.to_csv(folder / "position.csv")
    options = ["--spatial", folder / "position.csv", "--root-state", "tissue=primary", "--skip", "density"]
    return run(folder / "placed.html", *EXAMPLE, *options)


def rough(row):
    share = 5 * round(20 * row["heritability"])
    text = {0: "<5%", 100: ">95%"}.get(share, f"{share}%")
    return text, f"{5 * math.floor(20 * row['h_low'])}–{5 * math.ceil(20 * row['h_high'])}%"


def test_heritability_leads_the_tables_the_legend_and_the_overview(reader, example):
    modules, signatures = example.table("modules"), example.table("signatures", "signature")
    reader.tab("Genes")
    reader.detail("Leading programs")
    bars = reader.chart("Details")[0]
    best = modules[modules["coherent"]].sort_values("heritability", ascending=False, kind="stable")
    np.testing.assert_allclose(bars["x"], 100 * best["heritability"], rtol=1e-5)
    np.testing.assert_allclose(np.add(bars["x"], bars["error_x"]["array"]), 100 * best["h_high"], rtol=1e-5)
    reader.tab("Modules")
    assert [row[1] for row in reader.rows("Modules")] == [" ".join(rough(row)) for _, row in modules.iterrows()]
    tables = {
        "Signatures": signatures,
        "Your metadata": example.table("metadata", 0),
        "Genes": example.table("genes", 0),
    }
    for tab, (card, table) in zip(("Signatures", "Metadata", "Genes"), tables.items(), strict=True):
        reader.tab(tab)
        reader.press("Heritability", card)
        shown = table.loc[[row[0] for row in reader.rows(card)]]
        assert [row[1] for row in reader.rows(card)] == [
            "–" if pd.isna(row["heritability"]) else " ".join(rough(row)) for _, row in shown.iterrows()
        ]
        assert shown["heritability"].dropna().is_monotonic_decreasing and pd.notna(shown["heritability"].iloc[0])
    reader.pick("Genes", shown.index[0])
    said = "about {} ({})".format(*rough(shown.iloc[0]))
    assert said in reader.card("Legend").text_content() and said in reader.card("Details").inner_text()
    reader.type_ahead(table.index[-1])
    assert "Heritability" not in reader.card("Legend").inner_text() + reader.card("Details").inner_text()


def test_results_without_heritability_have_no_column_for_it(open_page, tmp_path):
    (tmp_path / "results.h5ad").write_bytes(gzip.decompress((ROOT / "tests/formats/results-1.h5ad.gz").read_bytes()))
    succeed("render", tmp_path, "-o", tmp_path / "old.html")
    reader = open_page(tmp_path / "old.html")
    for tab in ("Signatures", "Metadata", "Genes"):
        reader.tab(tab)
        headings = set(reader.page.locator("#side [role=columnheader]:visible").all_inner_texts())
        assert "FDR" in headings and not headings & {"Heritability", "In space"}


def test_the_curve_of_likeness_and_the_shared_states_are_the_tables(open_page, placed):
    reader = open_page(placed.page)
    curves, calls = placed.table("likeness"), placed.table("durations", "name")["duration"]
    gene = calls.index[calls.isna()][0]

    def check(name):
        curve, (_, line, _, thin) = curves[curves["name"] == name], reader.chart("Details")
        np.testing.assert_allclose(line["y"], curve["likeness"], rtol=1e-5)
        assert f"{curve['n_pairs'].iloc[0]} pairs" in Svg(reader.export("Details", "SVG").read_text()).words
        # 500 cells cannot hold eight clades of over 64.
        assert {4, 5} <= set(thin["x"]) and 1 not in thin["x"]
        return reader.card("Details").inner_text()

    reader.tab("Metadata")
    reader.pick("Your metadata", "invasiveness")
    reader.detail("How long")
    assert calls["invasiveness"] == "lasting" and "Still seen across clades" in check("invasiveness")
    reader.tab("Genes")
    reader.type_ahead(gene)
    reader.detail("How long")
    assert "cannot tell whether it is short-lived" in check(gene)

    reader.follow("tissue", "of the sisters of a cell")
    states = placed.table("states").query("variable == 'tissue'").sort_values("n_cells", ascending=False, kind="stable")
    observed, by_chance = reader.chart("Details")
    np.testing.assert_allclose(observed["x"], 100 * states["relatives_alike"], rtol=1e-5)
    np.testing.assert_allclose(by_chance["x"], 100 * states["by_chance"], rtol=1e-5)
    reader.click(reader.chart_point("Details", 10, 1))
    assert list(reader.selected()) == list(np.flatnonzero(placed.table("cells")["tissue"] == states["state"].iloc[1]))
    reader.detail("States")
    listed = [(state, int(n_cells), int(arrivals)) for state, n_cells, _, _, arrivals, *_ in reader.rows("Details")]
    assert listed == list(zip(states["state"], states["n_cells"], states["arrivals"].round(), strict=True))


def test_a_shift_is_marked_and_leads_to_its_sisters(open_page, example):
    shifts, tree = example.table("shifts"), example.results.tree
    clear, reader = shifts[shifts["clear"]], open_page(example.page, size=LAPTOP)
    shift = clear.iloc[0]
    node, n_cells = shift["node"], shift["n_cells"]
    compared = f"{n_cells} cells in A, {tree.leaf_count[tree.parent[node]] - n_cells} in B"

    def is_marked(node):
        return list(reader.pixels("Tree", reader.node_points([node]) - [5, 0])[0, :3]) == list(rgb(SHIFT))

    def is_compared():
        reader.settle()
        cells = list(range(tree.first_leaf[node], tree.first_leaf[node] + n_cells))
        return list(reader.selected()) == cells and compared in reader.page.locator("#compare-status").inner_text()

    assert not is_marked(node)
    reader.js("store.set({folded: [arg]})", int(tree.parent[node]))
    reader.follow(shift["name"], "On the branch")
    key = f"shift: {'rises' if shift['shift'] > 0 else 'falls'} by more than drift explains"
    assert is_marked(node) and key in reader.card("Tree").inner_text()
    svg = Svg(reader.export("Tree", "SVG").read_text())
    assert svg.key([key]) == {key: SHIFT} and [path.get("fill") for path in svg.paths].count(SHIFT) == 2
    reader.press("Clear")
    reader.click(reader.node_points([node])[0] + [4, 4])
    assert is_compared()

    unclear = shifts.iloc[len(clear)]
    reader.press("Clear")
    reader.type_ahead(unclear["name"])
    assert not is_marked(unclear["node"]) and "shift" not in reader.card("Tree").inner_text()
    reader.tab("Signatures")
    reader.detail("Shifts")
    assert [row[0] for row in reader.rows("Details")] == list(clear["name"])
    reader.pick("Details", shift["name"])
    assert is_compared() and is_marked(node)


def scales(points, position):
    """Pixels for a unit of x, and of y."""
    seen = np.isfinite(points.astype(float)).all(axis=1) & np.isfinite(position).all(axis=1)
    return [np.polyfit(position[seen, axis], points[seen, axis].astype(float), 1)[0] for axis in (0, 1)]


def test_the_tissue_opens_beside_the_embedding_in_true_proportions(open_page, placed, position):
    reader, position = open_page(placed.page, size=LAPTOP), position.reindex(placed.results.cells).to_numpy()
    across, up = scales(reader.cell_points(1), position)
    assert across == pytest.approx(-up, rel=1e-3) and reader.misfits() == []
    assert np.nanmin(reader.cell_points(1).astype(float)[:, 0]) > reader.cell_points(0)[:, 0].max()
    svg = Svg(reader.export("Embedding", "SVG").read_text())
    drawn = [corners(one.get("d")) for one in svg.paths if "A" in one.get("d") and one.get("fill")]
    extent = np.ptp(np.vstack(drawn)[len(position) : 2 * len(position) - 10], axis=0)
    true = np.nanmax(position, axis=0) - np.nanmin(position, axis=0)
    assert extent[0] / extent[1] == pytest.approx(true[0] / true[1], rel=1e-2) and "no position: 10 cells" in svg.words
    reader.wheel(np.nanmedian(reader.cell_points(1).astype(float), axis=0), -300, "state.plots[1].range")
    closer, up = scales(reader.cell_points(1), position)
    assert closer > 1.05 * across and closer == pytest.approx(-up, rel=1e-3)

    genes = placed.table("genes", "gene")
    reader.tab("Genes")
    assert [row[2:4] for row in reader.rows("Genes")[:3]] == [
        [f"{c:.2f}".replace("-", "−") for c in both] for both in genes[["c", "c_spatial"]][:3].to_numpy()
    ]
    positional = genes[genes["rival"].eq("position") & genes["confounded"].eq(True)]
    reader.detail("Lineage or place")
    dots = Svg(reader.export("Details", "SVG").read_text()).dots()
    assert len(dots) == len(genes) and [colour for colour, _ in dots].count(SIGNIFICANT) == len(positional) > 10
    best = positional.nlargest(1, "c_spatial").iloc[0]
    reader.click(reader.chart_point("Details", best["c_spatial"], best["c"]))
    assert reader.card("Legend").locator("h2").inner_text() == best.name
    reader.press("Close plot 2")
    reader.press("position", "Legend", "link")
    assert scales(reader.cell_points(1), position)[0] == pytest.approx(across, rel=1e-3)


def test_findings_lead_to_the_tissue_unless_it_is_hidden(open_page, placed, tmp_path):
    reader = open_page(placed.page, size=PHONE, touch=True)
    reader.follow("in the tissue", "sit close together")
    assert reader.card("Embedding").get_by_text("tissue y").is_visible() and reader.misfits() == []
    succeed("render", placed.folder, "--hide", "spatial", "-o", tmp_path / "hidden.html")
    reader = open_page(tmp_path / "hidden.html")
    findings = reader.page.locator("#findings")
    assert "through position in the tissue" in " ".join(findings.text_content().split())
    assert findings.locator("a", has_text=re.compile("in the tissue|position")).count() == 0
    reader.type_ahead(placed.table("genes").query("rival == 'position' and confounded == True")["gene"].iloc[0])
    assert "Rival: position" in reader.card("Legend").inner_text()
    assert reader.page.get_by_role("link", name=re.compile("in the tissue|position")).count() == 0
    assert "tissue y" not in reader.card("Embedding").inner_text()


def routes_in(svg):
    """The widths and colours of its lines, and the tips of its arrows."""
    lines = [(float(path.get("stroke-width")), path.get("stroke")) for path in svg.paths if path.get("stroke")]
    heads = [corners(path.get("d"))[1] for path in svg.paths if path.get("d").endswith("Z")]
    return sorted(lines), heads


def expected_lines(routes):
    drawn = routes[routes["count"] >= 0.5].sort_values("count")
    widths = np.maximum(9 * drawn["count"] / drawn["count"].max(), 0.8)
    colours = np.where(drawn["fdr"] < 0.05, SIGNIFICANT, OTHER)
    return [(pytest.approx(width, abs=2e-3), colour) for width, colour in sorted(zip(widths, colours, strict=True))]


def test_routes_have_widths_by_count_and_arrows_only_from_a_given_root(open_page, placed):
    reader, routes = open_page(placed.page), placed.table("transitions").query("`from` != to")
    reader.tab("Lineage")
    svg, of_tissue = Svg(reader.export(DIAGRAM, "SVG").read_text()), routes.query("variable == 'tissue'")
    lines, heads = routes_in(svg)
    assert lines == expected_lines(of_tissue) and "primary (root)" in svg.words
    colours = Svg(reader.export("Tree", "SVG").read_text()).key(set(of_tissue["to"]))
    discs = {path.get("fill"): corners(path.get("d"))[0] for path in svg.paths if "A" in path.get("d")}
    reached = [min(colours, key=lambda state: np.linalg.norm(discs[colours[state]] - tip)) for tip in heads]
    assert sorted(reached) == sorted(of_tissue.query("count >= 0.5")["to"])

    reader.choose("Of the states of", "state_cluster")
    svg, of_clusters = Svg(reader.export(DIAGRAM, "SVG").read_text()), routes.query("variable == 'state_cluster'")
    pairs = of_clusters.groupby(
        [frozenset(both) for both in zip(of_clusters["from"], of_clusters["to"], strict=True)], sort=False
    )
    assert routes_in(svg) == (expected_lines(pairs.agg({"count": "sum", "fdr": "first"})), [])
    assert "root" not in svg.words


def test_thirty_two_states_are_all_named_and_their_significant_routes_drawn(open_page, shared, tmp_path):
    trees = shared / "data" / "trees"
    output = run(tmp_path / "r.html", "-t", trees / "embryo_tree.newick", "-m", trees / "embryo_metadata.tsv")
    routes = output.table("transitions").query("variable == 'Cell_Type' and `from` != to")
    both_ways = routes.set_index(["from", "to"])["count"].unstack()
    routes["count"] = [both_ways[a][b] + both_ways[b][a] for a, b in zip(routes["from"], routes["to"], strict=True)]
    reader = open_page(output.page, size=PHONE)
    reader.tab("Lineage")
    reader.choose("Of the states of", "Cell_Type")
    reader.bring("Panel")
    svg = Svg(reader.export(DIAGRAM, "SVG").read_text())
    labels = [one for one in svg.elements if one.text in set(routes["from"])]
    assert len(labels) == 32 and np.diff([float(one.get("y")) for one in labels]).min() >= 12
    n_significant = len(routes.query("fdr < 0.05 and count >= 0.5")) // 2
    assert [colour for _, colour in routes_in(svg)[0]].count(SIGNIFICANT) == n_significant > 0
