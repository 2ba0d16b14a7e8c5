"""A barcode experiment, as its author would read it."""

import numpy as np
import pandas as pd

from tests.browser.drawn import Svg
from tests.browser.reader import PHONE

ACCENT = "#0b6a7c"


def test_the_heatmap_counts_each_clones_states(open_page, barcoded):
    reader = open_page(barcoded.page)
    reader.page.locator("#summary a", has_text="fate A and fate B").click()
    assert reader.rows("States that share clones")[0][:2] == ["fate A", "fate B"]
    cells = barcoded.table("cells")
    counts = pd.crosstab(cells["barcode"], cells["cell_type"])
    counts = counts[counts.sum(axis=1) > 1]
    exported = reader.csv("States in each clone").set_index("clone")
    np.testing.assert_array_equal(exported.loc[counts.index, counts.columns], counts)
    assert len(exported) == len(counts)


def test_a_fate_gene_opens_clone_by_clone(open_page, barcoded):
    reader, best = open_page(barcoded.page), barcoded.table("fate_genes").query("r > 0").iloc[0]
    reader.page.locator("#summary").get_by_role("link", name=best["gene"]).first.click()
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
