"""The card on a trait leads to its table, and Compare shows its test beside one level against the rest."""

from dataclasses import replace

import numpy as np

from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.report.page import report_page
from tests.analysis.test_trait import N_GENES, ODD_LEVEL, planted_tumour
from tests.support import analysed_dataset


def test_the_trait_is_in_its_panel_and_in_compare(open_page, tmp_path):
    dataset = planted_tumour()
    dataset = replace(dataset, variables=dataset.variables[:2])
    results = analysed_dataset(dataset, trait=("site", "rate"), min_module_size=N_GENES)
    (tmp_path / "trait.html").write_bytes(report_page(results, ReportOptions(), "trait")[0])
    table = results.findings.tables["trait_effects"].query("kind == 'gene' and level == @ODD_LEVEL").set_index("name")
    reader = open_page(tmp_path / "trait.html", explore=False)

    reader.page.get_by_text("Explore these traits").click()
    assert reader.js("state.colour") == "signature:LIVER" and reader.misfits() == []
    assert reader.js("state.split && state.groupBy") == "column:site"
    reader.choose("Rows", "Genes")
    shown = reader.csv("What goes with it").set_index("name")
    np.testing.assert_allclose(shown[["r", "r_kin"]], table.loc[shown.index, ["r", "r_kin"]], atol=0.005)
    reader.pick("What goes with it", "G12")
    assert reader.js("state.colour") == "gene:G12" and len(shown) == len(table)

    reader.tab("Compare")
    for a, b, sign in ((ODD_LEVEL, "The rest", 1), ("The rest", ODD_LEVEL, -1)):
        reader.choose("Group A", a)
        reader.choose("Group B", b)
        compared = reader.csv("Genes that differ").set_index("gene").loc[table.index]
        np.testing.assert_allclose(compared["r_kin"], sign * table["r_kin"], atol=0.005)
        np.testing.assert_allclose(compared["fdr_kin"], table["fdr"], rtol=0.05)
    assert reader.misfits() == []
    reader.choose("Group A", "The selection")
    assert "Allowing for kinship" not in reader.card("Genes that differ").locator("visible=true").inner_text()
