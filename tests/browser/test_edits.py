import numpy as np
import pandas as pd
import pytest

from tests.browser.drawn import Svg, link
from tests.browser.reader import PHONE
from tests.cut import Cut
from tests.support import FAST, HOSTILE, run, succeed


@pytest.fixture(scope="module")
def written(tiny):
    cells = pd.read_csv(tiny / "metadata.tsv", sep="\t")["cell"]
    alleles = np.random.default_rng(0).choice(["0", "-1", "5", HOSTILE[0]], (len(cells), 3))
    return pd.DataFrame(alleles, cells, ["r1", "__proto__", "r3"])


@pytest.fixture(scope="module")
def edited(tiny, written, tmp_path_factory):
    written.to_csv(file := tmp_path_factory.mktemp("edits") / "characters.csv")
    as_written = ["--sites", "*", "--unedited", "none"]
    return run(file.with_name("r.html"), "-t", tiny / "tree.nwk", "--characters", file, *as_written, *FAST)


def test_findings_lead_to_the_heatmap_of_what_was_read(open_page, edited, written):
    reader, in_order = open_page(edited.page), written.loc[edited.results.cells]
    reader.follow("Edits at 3 sites")
    leaves, last = edited.results.tree.leaves, in_order["r3"].to_numpy()
    colours = pd.Series(map(tuple, reader.rim_pixels(leaves, 13)[:, :3].tolist())).groupby(last).unique()
    assert colours.map(len).eq(1).all() and colours.str[0].is_unique
    assert (colours["-1"][0], colours["0"][0]) == ((255, 255, 255), (0xDF, 0xE2, 0xE6))

    cell, box = np.flatnonzero(last == HOSTILE[0])[0], reader.page.locator(".tree").bounding_box()
    lines = reader.tooltip((box["x"] + box["width"] - 23, reader.node_points(leaves)[cell, 1]))
    assert (lines[0], lines[-1]) == (in_order.index[cell], f"Site r3: allele {HOSTILE[0]}")
    assert reader.csv("Tree").set_index("cell").astype(str).to_dict() == in_order.to_dict()
    assert "Edits at 3 sites" in reader.export("Tree", "SVG").read_text()

    reader.press("Edits", "Tree")
    assert not reader.js("state.edits") and "Edits at" not in reader.export("Tree", "SVG").read_text()
    reader.press("Edits", "Tree")
    reader.resize(PHONE)
    reader.bring("Tree")
    assert reader.page.get_by_text("not read", exact=True).is_visible() and reader.misfits() == []


def test_a_branch_names_its_alleles_and_is_hollow_if_they_all_recur(open_page, tmp_path):
    succeed("simulate", "-o", tmp_path, "--cells", 60, "--genes", 500, "--sets", 4, "--sites", 12)
    output = run(tmp_path / "r.html", "-t", tmp_path / "tree.nwk", "--characters", tmp_path / "characters.tsv", *FAST)
    rows = output.table("supported_branches").merge(output.table("alleles")[["site", "allele", "n_origins"]])
    reader = open_page(output.page, link(edits=True, radial=False))
    nodes = rows["node"].unique()
    for node in nodes[[0, len(nodes) // 2, -1]]:
        told = [line for line in reader.tooltip(reader.node_points([node])[0]) if line.startswith("Site")]
        assert sorted(told) == sorted(
            f"Site {row.site}: allele {row.allele} "
            + ("(unique)" if row.n_origins == 1 else f"(recurrent, {row.n_origins} origins)")
            for row in rows[rows["node"] == node].itertuples()
        )
    svg, is_recurrent = Svg(reader.export("Tree", "SVG").read_text()), rows.groupby("node")["n_origins"].min() > 1
    dots = [colour for colour, _ in svg.dots()]
    assert 0 < is_recurrent.sum() < len(nodes)
    assert (dots.count("#1c2530"), dots.count("#fff")) == (len(nodes) + 1, is_recurrent.sum())  # one is in the key
    assert set(rows["site"]) <= set(svg.texts) and "recorder time" not in svg.texts


def test_a_built_tree_has_an_axis_of_time_and_a_dot_on_a_branch_that_needs_a_miscall(open_page, tmp_path):
    # The sites make a ladder of cells, and the first gives the twelve deepest an edit, of which one is misread.
    codes = pd.DataFrame(np.tri(16, dtype=int).repeat(3, axis=1), [f"c{cell}" for cell in range(16)]).add_prefix("r")
    codes["r0"] = [0] * 4 + [5] * 11 + [0]
    codes.to_csv(file := tmp_path / "characters.csv")
    output = run(tmp_path / "r.html", "--characters", file, *FAST)
    (row,) = output.table("supported_branches").query("n_miscalled > 0").itertuples()
    reader = open_page(output.page, link(edits=True, radial=False))
    assert (row.n_cells, row.n_read) == (12, 11)
    told = reader.tooltip(reader.node_points([row.node])[0])
    assert "Site r0: allele 5 (unique), with 1 reading taken as wrong" in told
    assert {"recorder time", "0", "1"} <= set(Svg(reader.export("Tree", "SVG").read_text()).texts)


def test_a_figure_of_the_edits(edited, tmp_path):
    succeed("figure", edited.page, "--part", "edits", "-o", (file := tmp_path / "edits.svg"))
    assert "Edits at 3 sites" in file.read_text() and "#dfe2e6" in file.read_text()


def test_edits_that_did_not_fit_are_asked_for_only_when_shown(open_cut, tiny, written, tmp_path):
    alleles = np.random.default_rng(0).integers(9, size=(len(written), 200))
    pd.DataFrame(alleles, written.index).add_prefix("r").to_csv(file := tmp_path / "characters.csv")
    whole = run(tmp_path / "whole.html", "-t", tiny / "tree.nwk", "--characters", file, *FAST)
    cut = Cut.of(whole, tmp_path / "cut.html", less=0.004)
    beside, alone = open_cut(cut.page.as_uri()), open_cut(cut.page)
    assert beside.requests == []
    for reader in (beside, alone):
        reader.press("Edits", "Tree")
    assert beside.requests and beside.js("state.edits")
    assert not alone.js("state.edits") and "The edits were left out" in alone.js("state.message.text")
