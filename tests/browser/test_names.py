"""Names for people, and the colours of a ratio of densities."""

import numpy as np
import pandas as pd
import pytest

from phylovision_cli.model.settings import FigureOptions
from tests.browser.drawn import Svg, draw_afresh, link, rgb
from tests.support import HOSTILE, run

SET, LABEL = "HALLMARK_ESTROGEN_RESPONSE_LATE", f"Dose {HOSTILE[0]}"


@pytest.fixture(scope="module")
def labelled(tiny, tmp_path_factory):
    """One level of `arm` holds the words that join two levels in the name of their ratio."""
    folder = tmp_path_factory.mktemp("names")
    cells = pd.read_csv(tiny / "metadata.tsv", sep="\t")[["cell"]]
    arms = np.resize(["control", "a_to_b"], len(cells))
    cells.assign(arm=arms, mg=np.arange(len(cells)) / 8).to_csv(folder / "m.csv", index=False)
    (folder / "s.gmt").write_text((tiny / "signatures.gmt").read_text().replace("PLANTED_HERITABLE_A", SET))
    files = ["-e", tiny / "expression.h5ad", "-t", tiny / "tree.nwk", "-m", folder / "m.csv", "-s", folder / "s.gmt"]
    return run(folder / "r.html", *files, "--compare", "arm", "--label", f"mg={LABEL}", "--label", "arm=Treatment")


def test_either_name_finds_a_variable_and_one_is_shown(open_page, labelled, browser):
    reader = open_page(labelled.page)
    for family, plain, shown in (("signature", SET, "Estrogen response late"), ("column", "mg", LABEL)):
        for typed in (plain, shown):
            reader.type_ahead("arm")
            reader.type_ahead(typed)
            assert reader.js("state.colour") == f"{family}:{plain}"
        assert reader.card("Legend").locator("h2").inner_text() == shown
        assert any(line.startswith(f"{shown}: ") for line in reader.tooltip(reader.cell_points()[0]))
    options = FigureOptions(part="embedding", color=(SET, LABEL), width="183mm")
    assert {"Estrogen response late", LABEL} <= set(Svg(draw_afresh(browser, labelled.page, options).svg).texts)


def test_a_comparison_has_the_label_in_its_figure_and_the_plain_name_in_its_table(open_page, labelled):
    reader = open_page(labelled.page, link(panel="compare", compareA="level:0:arm"))
    assert "A: Treatment = " in Svg(reader.export("Details", "SVG").read_text()).words
    assert reader.csv("Genes that differ")["group_a"].str.startswith("arm = ").all()


def test_a_ratio_of_densities_is_centred_on_zero_with_named_ends_and_no_fdr(open_page, labelled):
    name = "density_ratio_a_to_b_to_control"
    reader = open_page(labelled.page, link(panel="states"))
    assert not any("against" in row[0] or name in row[0] for row in reader.rows("Cell states"))
    reader.press("Density, a_to_b against control", "Density by condition")
    assert reader.card("Legend").locator(".end").all_inner_texts() == ["denser in control", "denser in a_to_b"]
    ratios = labelled.table("cells")[name].to_numpy()
    colours = np.array(
        [rgb(one) for one in reader.js("Array.from(state.colouring.shades, (one) => state.colouring.palette[one])")]
    )
    is_clear = np.abs(ratios) > np.abs(ratios).max() / 10
    assert ((colours[:, 0] > colours[:, 2]) == (ratios > 0))[is_clear].all()
    svg = Svg(reader.export("Embedding", "SVG").read_text())
    red, _, blue = rgb(svg.key(["denser in a_to_b"])["denser in a_to_b"])
    assert red > blue and "0" in svg.texts
