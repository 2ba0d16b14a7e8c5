"""A barcode experiment, as its author would read it."""

import re
from urllib.parse import quote

import anndata
import numpy as np
import pandas as pd

from tests.browser.drawn import Svg, link
from tests.browser.reader import PHONE, clade_near
from tests.support import FAST, run

ACCENT = "#0b6a7c"


def test_the_heatmap_counts_each_clones_states(open_page, barcoded):
    reader = open_page(barcoded.page)
    reader.follow("fate A and fate B")
    assert reader.rows("States that share clones")[0][:2] == ["fate A", "fate B"]
    cells = barcoded.table("cells")
    counts = pd.crosstab(cells["barcode"], cells["cell_type"])
    counts = counts[counts.sum(axis=1) > 1]
    exported = reader.csv("States in each clone").set_index("clone")
    np.testing.assert_array_equal(exported.loc[counts.index, counts.columns], counts)
    assert len(exported) == len(counts)


def test_a_fate_gene_opens_clone_by_clone(open_page, barcoded):
    reader, best = open_page(barcoded.page), barcoded.table("fate_genes").query("r > 0").iloc[0]
    reader.follow(best["gene"], "early cells")
    assert best["gene"] in [row[0] for row in reader.rows("Early genes and later fate")]
    figure = reader.export("Details", "SVG").read_text()
    assert f"later share of {best['state']}" in figure and best["gene"] in figure
    assert sum(path.get("d").count("M") for path in Svg(figure).paths if path.get("fill") == ACCENT) == best["n_clones"]


def test_every_panel_of_a_forest_opens_and_fits(open_page, barcoded):
    reader = open_page(barcoded.page)
    assert {place: misfits for place in reader.visit_everything() if (misfits := reader.misfits())} == {}
    reader.resize(PHONE)
    for tab in ("Clones", "Fate"):
        reader.tab(tab)
        assert reader.misfits() == []


def test_clones_at_one_place_are_counted_and_no_fate_is_plotted_against_another(open_page, barcoded):
    genes, cells = barcoded.table("fate_genes"), barcoded.table("cells")
    first, second = genes.drop_duplicates("variable").iloc[:2].itertuples()
    is_early, expression = cells[first.variable].notna().to_numpy(), barcoded.results.expression
    logs = expression.logs().toarray()
    sparse = np.abs((logs[is_early] > 0).mean(axis=0) - 0.1).argmin()
    early = cells.assign(gene=logs[:, sparse])[is_early]
    piles = early.groupby("barcode")[["gene", first.variable]].mean().value_counts()
    view = link(panel="fate", laterShare=first.variable, colour=f"gene:{expression.genes[sparse]}")
    reader = open_page(barcoded.page, view)
    svg = Svg(reader.export("Details", "SVG").read_text())
    assert f"{piles.max()} clones" in svg.texts and "clones at one place" in svg.words

    reader.press("Show its early cells")
    reader.choose("Later state", second.state)
    words = Svg(reader.export("Details", "SVG").read_text()).words
    assert f"later share of {second.state}" in words and f"{second.gene}, in a clone’s" in words
    assert reader.js("state.colour") == f"column:{second.variable}"


def test_a_clone_is_found_and_coloured_and_a_pair_of_states_selects_only_the_clones_with_both(open_page, barcoded):
    reader, cells = open_page(barcoded.page, link(panel="clones", lineageVariable="cell_type")), barcoded.table("cells")
    clone, size = next(cells["barcode"].value_counts().items())
    reader.page.get_by_label("Filter clones").fill(clone)
    assert [clone, str(size)] in [row[:2] for row in reader.rows("Details")]
    reader.pick("Details", clone)
    members = list(np.flatnonzero(cells["barcode"] == clone))
    assert list(reader.selected()) == members
    reader.press(f"Colour clone {clone}")
    assert list(np.flatnonzero(reader.values() == 0)) == members
    assert f"Clone {clone}" in reader.card("Legend").inner_text()

    first, second, n_clones = reader.rows("States that share clones")[0][:3]
    reader.pick("States that share clones", first)
    chosen, of_pair = cells.iloc[reader.selected()], cells[cells["cell_type"].isin([first, second])]
    assert chosen.equals(of_pair[of_pair.groupby("barcode")["cell_type"].transform("nunique") == 2])
    assert chosen["barcode"].nunique() == int(n_clones) and len(chosen) < len(of_pair)


def test_the_card_on_shared_clones_opens_its_row(open_page, barcoded):
    reader = open_page(barcoded.page, explore=False)
    reader.page.locator("#card-shared_clones .actions a[data-view]").click()
    assert reader.page.locator(".row.linked").inner_text().split("\n")[:2] == ["fate A", "fate B"]


def test_the_list_has_each_clones_favoured_states_and_no_name_that_is_hidden(open_page, tmp_path):
    clone = np.repeat(np.arange(60), [2, 3, 12] * 20)
    state = np.where(clone % 2, clone // 6 % 3, np.random.default_rng(0).integers(3, size=len(clone)))
    cells = pd.DataFrame({"barcode": [f"secret{one}" for one in clone], "type": np.array(["Ery", "Meg", "Neu"])[state]})
    counts = np.random.default_rng(1).poisson(3, (len(cells), 40)).astype(np.float32)
    anndata.AnnData(counts, cells.rename(index="c{}".format)).write_h5ad(tmp_path / "cells.h5ad")
    output = run(tmp_path / "r.html", "-e", tmp_path / "cells.h5ad", "--clones", "barcode", "--hide", "barcode", *FAST)
    reader, cells = open_page(output.page, explore=False), output.table("cells")
    reader.page.locator("#card-fates .actions a[data-view]").click()
    reader.settle()
    written = output.table("clone_fates").query("variable == 'type'").reset_index(drop=True)
    listed = reader.csv("Details")
    pd.testing.assert_frame_equal(listed.iloc[:, 1:], written.iloc[:, 2:], rtol=0.01)
    assert list(listed["clone"]) == list(range(1, 61))
    held = reader.js("['clone_sizes', 'clone_states', 'clone_fates'].map((name) => store.payload.table(name))")
    assert all(held[1:]) and "secret" not in str(held)
    assert {row[2] for row in reader.rows("Details")} >= {"Ery", "none clearly"}

    reader.pick("States that run in clones", "Meg")
    favouring = written["clone"][written["favoured_states"] == "Meg"]
    assert len(favouring) and list(reader.selected()) == list(np.flatnonzero(cells["barcode"].isin(favouring)))

    reader.press("Findings", role="tab")
    reader.page.locator("#card-fates .reason a").click()
    reader.settle()
    favours = list(reader.csv("Details")["favoured_states"].notna())
    assert (
        favours == sorted(written["favoured_states"].notna(), reverse=True) != list(written["favoured_states"].notna())
    )


def test_barcodes_open_without_a_radial_tree_parsimony_or_sisters_unless_an_old_view_had_them(open_page, barcoded):
    reader = open_page(barcoded.page)
    for tab in ("Lineage", "Compare"):
        reader.tab(tab)
        assert not re.search("parsimony|sisters", reader.page.locator("#main").inner_text())
    assert reader.card("Tree").is_hidden() and not reader.js("state.radial")
    reader.bring("Tree")
    reader.js("store.selectClade(arg)", clade_near(barcoded.results.tree, 6)[0])
    reader.settle()
    buttons = reader.page.locator(".clade-bar button").all_text_contents()
    assert "Newick" in buttons and "Compare with sisters" not in buttons
    old = open_page(barcoded.page, "#view=" + quote('{"format": 2, "panel": "lineage"}'))
    assert old.js("state.radial") and old.card("Tree").is_visible() and old.card("Routes").is_visible()
