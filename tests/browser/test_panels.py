from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.support import EXAMPLE_DATA, FAST, run, simulated_inputs


def two(value):
    return f"{value:.2f}".replace("-", "−")


def test_findings_open_first_and_their_links_lead_to_their_views(open_page, example):
    reader = open_page(example.page, explore=False)
    assert reader.page.locator("#findings").is_visible() and reader.page.locator("#side").is_hidden()
    variable = example.table("module_correlations").query("variable == 'invasiveness'").nlargest(1, "r").iloc[0]
    reader.follow("invasiveness", "rises with")
    assert reader.js("[state.panel, state.colour]") == ["modules", f"column:module_{variable['module']}"]
    text = reader.card("Details").inner_text()
    assert f"Pearson r = {two(variable['r'])}" in text and f"{two(variable['low'])} to {two(variable['high'])}" in text


def test_signatures_sort_filter_and_work_from_the_keyboard(reader, example):
    table = example.table("signatures")
    reader.tab("Signatures")
    assert [[row[0], row[2]] for row in reader.rows("Signatures")[:5]] == [
        [row.signature, f"{two(row.c_prime)} adj. {two(row.c_prime_adjusted)}"] for row in table[:5].itertuples()
    ]
    for heading in ("C′", "C′ ▾"):
        reader.press(heading, "Signatures")
    assert reader.rows("Signatures")[0][0] == table["signature"][table["c_prime"].idxmin()]
    reader.page.get_by_label("Filter pathways").fill("fate planted")
    assert sorted(row[0] for row in reader.rows("Signatures")) == ["PLANTED_FATE_A", "PLANTED_FATE_B"]
    reader.card("Signatures").get_by_role("grid").focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        reader.page.keyboard.press(key)
    assert reader.js("state.colour") == f"signature:{reader.rows('Signatures')[1][0]}"
    saved = reader.csv("Signatures").set_index("signature")
    np.testing.assert_allclose(saved["p_value"], table.set_index("signature")["p_value"][saved.index], rtol=1e-5)


@pytest.mark.parametrize("grouping", ["tissue", "tree_cluster"])
def test_the_heat_strip_is_the_pipelines_auc(reader, example, grouping):
    reader.tab("Signatures")
    reader.choose("Group cells by", grouping)
    name = reader.rows("Signatures")[0][0]
    expected = example.table("signature_groups").query(f"signature == {name!r} and variable == {grouping!r}")
    box = reader.card("Signatures").locator(".body .strip").first.bounding_box()
    for place, row in enumerate(expected.itertuples()):
        point = box["x"] + box["width"] * (place + 0.5) / len(expected), box["y"] + 5
        assert reader.tooltip(point) == [row.group, f"AUC {two(row.auc)} against the other cells"]


def test_a_signatures_details(reader, example):
    reader.tab("Signatures")
    reader.pick("Signatures", "PLANTED_LIVER")
    genes = example.table("signature_genes").query("signature == 'PLANTED_LIVER'")
    assert reader.rows("Details")[0][:3] == [genes["gene"].iloc[0], "+", f"{genes['importance'].iloc[0]:.3f}"]
    reader.pick("Details", genes["gene"].iloc[1])
    assert reader.js("[state.colour, state.geneSet]") == [f"gene:{genes['gene'].iloc[1]}", "signature:PLANTED_LIVER"]
    scaled = stats.zscore(reader.values())[example.table("cells")["tissue"] == "liver"].mean()
    reader.detail("By group")
    box = reader.card("Details").locator("canvas").bounding_box()
    tips = {tuple(reader.tooltip((box["x"] + x, box["y"] + 90))) for x in range(70, 120, 8)}
    assert (f"{genes['gene'].iloc[1]} in liver", f"{two(scaled)} SD") in tips
    reader.detail("Depth")
    rho = example.table("signatures", "signature")["depth_correlation"]["PLANTED_LIVER"]
    assert f"Spearman ρ = {two(rho)}" in reader.card("Details").inner_text()


def test_similar_signatures_fold_and_ten_thousand_rows_stay_light(open_page, tiny, tmp_path):
    truth = pd.read_csv(tiny / "truth_genes.tsv", sep="\t")
    random, planted = np.random.default_rng(0), truth["gene"][truth["program"] == "heritable_a"]
    sets = {f"LIKE_{n}": random.choice(planted, 28, replace=False) for n in range(30)}
    sets |= {
        f"OTHER_{n}": random.choice(truth["gene"][truth["program"].isna()], 28, replace=False) for n in range(9970)
    }
    (tmp_path / "s.gmt").write_text("".join("\t".join([name, "na", *genes]) + "\n" for name, genes in sets.items()))
    output = run(tmp_path / "r.html", *simulated_inputs(tiny)[:6], "-s", tmp_path / "s.gmt", *FAST)
    table, reader = output.table("signatures"), open_page(output.page)
    reader.tab("Signatures")
    grid, alike = reader.card("Signatures").get_by_role("grid"), (table["cluster"] == 1).sum()
    folded = 10_001 - table["cluster"].count() + table["cluster"].nunique()
    assert alike > 5 and grid.get_attribute("aria-rowcount") == str(folded)
    reader.press(f"+{alike - 1}", "Signatures")
    assert grid.get_attribute("aria-rowcount") == str(folded + alike - 1)
    reader.page.get_by_label("Fold similar").click()
    grid.focus()
    reader.page.keyboard.press("End")
    rows = reader.rows("Signatures")
    assert len(rows) < 40 and rows[-1][0] == table["signature"].iloc[-1]


def test_modules_their_heatmap_and_their_overlaps(reader, example):
    findings = example.results.findings
    reader.tab("Modules")
    leaders = example.table("module_genes").groupby("module")["gene"].agg(lambda genes: "/".join(genes[:2]))
    assert [[row[0], *row[2:4]] for row in reader.rows("Modules")] == [
        [leaders[m.module], str(m.n_genes), "program" if m.coherent else "set"]
        for m in example.table("modules").itertuples()
    ]
    assert list(example.table("modules")["coherent"]) == [False, True, True, True]
    assert reader.rows("Heritable genes")[0][0] == example.table("genes")["gene"][0]
    genes, box = list(findings.tables["paired_genes"]["gene"]), reader.page.locator("#side canvas").bounding_box()
    names, z, _ = reader.tooltip((box["x"] + box["width"] / 2, box["y"] + 70))
    first, second = (genes.index(name) for name in names.split(" and "))
    assert first != second and float(z.removeprefix("pair score ").replace("−", "-")) == pytest.approx(
        findings.matrices["pair_z"][first, second], abs=0.051
    )
    reader.pick("Modules", leaders[2])
    best = example.table("enrichment").query("module == 2").iloc[0]
    reader.detail("Enrichment")
    assert reader.chart("Details")[0]["x"][0] == pytest.approx(-np.log10(best["p_value"]))
    reader.detail("Overlaps")
    assert reader.rows("Details")[0][:2] == [best["signature"], str(best["overlap"])]
    reader.card("Details").get_by_role("button", name="Show").first.click()
    np.testing.assert_array_equal(reader.values(), findings.scores["overlap"][best["overlap_signature"]])
    assert reader.card("Legend").locator("h2").inner_text() == f"{leaders[2]} ∩ {best['signature']}"


def test_any_gene_by_type_ahead_with_its_heritability(reader, example):
    expression, genes = example.results.expression, example.table("genes", "gene")
    reader.tab("Genes")
    for gene in (genes.index[0], genes.index[-1], expression.genes[expression.detected.argmin()]):
        reader.page.get_by_label("Filter genes").fill(gene.lower())
        reader.page.keyboard.press("Enter")
        np.testing.assert_allclose(
            reader.values(), expression.logs()[:, [expression.genes.get_loc(gene)]].toarray()[:, 0]
        )
    assert "Not tested" in reader.card("Details").inner_text()
    reader.press(genes.index[0], "Genes")
    said = reader.card("Details").inner_text()
    assert f"Significant: c {two(genes['c'].iloc[0])}, FDR" in said and f"z\n{genes['z'].iloc[0]:.1f};" in said


def test_a_pasted_list_scores_as_the_pipeline_scores_it(open_page, cp007):
    name, reader = "HALLMARK_KRAS_SIGNALING", open_page(cp007.page)
    genes = cp007.table("signature_genes").query("signature == @name")
    reader.tab("Genes")
    typed = (
        (gene.lower() if weight > 0 else gene + [",-1", ", −1", "\t-1,0", " -1.0"][place % 4])
        for place, (gene, weight) in enumerate(zip(genes["gene"], genes["weight"], strict=True))
    )
    reader.page.get_by_label("Gene list", exact=True).fill("nonesuch; " + "\n".join(typed))
    reader.press("Score")
    np.testing.assert_allclose(reader.values(), cp007.results.findings.scores["signature"][name], atol=1e-6)
    said = reader.card("Score your own gene list").get_by_role("status").locator("p").all_inner_texts()
    assert said[:2] == ["Scored on 255 genes.", "Not in this data set: nonesuch."]


def test_states(reader, example):
    scores, cells = example.table("change_scores", "gene"), example.table("cells")
    reader.tab("States")
    reader.pick("Cell states", "fate_fate B")
    np.testing.assert_allclose(reader.values(), cells["fate_fate B"], atol=1e-6)
    reader.choose("Branch", "branch_fate A")
    assert "pseudotime on branch_fate A" in reader.card("Details").inner_text()
    reader.choose("Cells", "liver")
    card = "Genes that change in rare states"
    best = scores["tissue=liver"][example.table("change_genes").query("group == 'liver'").nlargest(3, "excess")["gene"]]
    assert [row[:2] for row in reader.rows(card)[:3]] == [[gene, f"{score:.4f}"] for gene, score in best.items()]
    reader.press(f"Show the local variability of {best.index[0]}")
    np.testing.assert_array_equal(reader.values(), example.results.findings.scores["variability"][best.index[0]])
    reader.detail("Inherited or changing")
    top = example.table("genes").iloc[0]
    reader.click(reader.chart_point("Details", top["z"], np.log10(scores["all"][top["gene"]])))
    assert reader.js("state.colour") == f"gene:{top['gene']}"
    reader.detail("Rare clades")
    reader.card("Details").locator(".body .row").first.click(position={"x": 40, "y": 8})
    assert reader.js("state.clade") == example.table("rare_clades")["node"][0]


def test_lineage(reader, example):
    reader.tab("Lineage")
    routes = example.table("transitions").query("variable == 'tissue'").set_index(["from", "to"])
    first, second, count, expected, _ = reader.rows("Routes")[0]
    assert routes["p_value"][first, second] == routes["p_value"].min()
    assert count == f"{routes['count'][first, second] + routes['count'][second, first]:.1f}"
    assert expected == f"{routes['expected'][first, second]:.1f}"
    reader.press("Coupling")
    reader.choose("Of the states of", "cell_type")
    kin = example.table("coupling").query("variable == 'cell_type' and first < second").nsmallest(1, "z").iloc[0]
    reader.pick("Closest relatives first", kin["first"])
    assert set(example.table("cells")["cell_type"][reader.selected()]) == {kin["first"], kin["second"]}
    reader.press("Co-inheritance")
    np.testing.assert_allclose(
        reader.csv("Co-inheritance").iloc[:, 1:].to_numpy().ravel(),
        example.table("phylogenetic_correlation")["correlation"],
        rtol=1e-5,
    )
    reader.press("Expansions")
    assert ">E1</text>" in reader.export("Tree", "SVG").read_text()
    reader.card("Candidate expansions").get_by_role("button", name="Compare").first.click()
    best = example.table("expansions").query("expansion == 1").iloc[0]
    reader.settle()
    assert (
        f"{best['n_cells']} cells in A, {best['n_sister_cells']} in B"
        in reader.page.locator("#compare-status").inner_text()
    )


def test_proteins_and_own_embeddings_are_variables_and_axes_like_any(open_page, tmp_path):
    truth = pd.read_csv(EXAMPLE_DATA / "truth_cells.tsv", sep="\t", index_col=0)
    truth[["heritable_a", "plastic"]].set_axis(["CD44", "CD24"], axis=1).to_csv(tmp_path / "slide.csv")
    output = run(
        tmp_path / "r.html",
        "-t",
        EXAMPLE_DATA / "tree.nwk",
        "--proteins",
        tmp_path / "slide.csv",
        "--embedding",
        tmp_path / "slide.csv",
    )
    reader, expected = open_page(output.page), truth["heritable_a"][output.results.cells]
    assert reader.page.locator("#tabs button").all_inner_texts() == [
        "Lineage",
        "Cells",
        "Methods",
    ]
    assert np.corrcoef(reader.cell_points()[:, 0], expected)[0, 1] > 0.99999
    reader.tab("Metadata")
    assert [float(row[3]) < 0.05 for row in reader.rows("Proteins")] == [True, False]
    reader.pick("Proteins", "CD44")
    assert list(reader.values()) == list(expected)


def test_about_has_this_runs_settings_and_every_control_a_name(reader):
    reader.tab("About")
    assert "Each cell’s 22 nearest neighbours were found on the tree" in reader.page.locator("#methods").inner_text()
    unnamed = """[...document.querySelectorAll("button, select, input, textarea")].filter((one) =>
      !(one.ariaLabel || one.labels?.length || (one.tagName === "BUTTON" && one.textContent))
    ).map((one) => one.outerHTML)"""
    unexplained = """[...document.querySelectorAll(".head .number:has(button)")].filter((one) =>
      !one.title && !/Selected|The rest/.test(one.textContent)).map((one) => one.textContent)"""
    for place in reader.visit_everything():
        assert reader.js(unnamed) == reader.js(unexplained) == [], place


def test_the_leading_programs_bars_keep_apart(reader):
    reader.tab("Genes")
    reader.detail("Leading programs")
    bars = reader.card("Details").locator(".bars .point")
    boxes = sorted((bar.bounding_box() for bar in bars.all()), key=lambda box: box["y"])
    assert len(boxes) > 5 and all(above["y"] + above["height"] < below["y"] for above, below in pairwise(boxes))
