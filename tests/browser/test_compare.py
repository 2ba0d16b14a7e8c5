import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from tests.browser.reader import clade_near
from tests.support import run


def compared(reader):
    reader.settle()
    return reader.csv("Genes that differ").set_index("gene")


def test_m1_against_the_rest_matches_the_reference(open_page, cp007, shared):
    theirs = pd.read_csv(shared / "reference" / "cp007" / "de_M1_vs_rest.tsv.gz", sep="\t", index_col=0)
    reader = open_page(cp007.page)
    reader.tab("Compare")
    reader.choose("Group A", "M1")
    wilcoxon = compared(reader)
    reader.choose("Test", "Welch's t")
    ours = wilcoxon[["log2_fold_change", "auc"]].assign(
        wilcoxon_p=wilcoxon["p_value"], welch_p=compared(reader)["p_value"]
    )
    assert len(ours) == len(theirs)
    np.testing.assert_allclose(ours.loc[theirs.index], theirs, rtol=1e-4, atol=1e-7)
    np.testing.assert_allclose(np.log(ours["wilcoxon_p"][theirs.index]), np.log(theirs["wilcoxon_p"]), atol=1e-4)
    np.testing.assert_allclose(wilcoxon["fdr"], stats.false_discovery_control(wilcoxon["p_value"]))
    assert "not independent samples" in reader.card("Genes that differ").inner_text()


def logistic_p(x, y):
    def loss(fit):
        return np.logaddexp(0, (1 - 2 * y) * (fit[0] + fit[1] * x)).sum()

    null = np.log(y.mean() / (1 - y.mean())), 0
    return stats.chi2.sf(2 * (loss(null) - optimize.minimize(loss, null, tol=1e-10).fun), 1)


def test_a_clade_against_its_sisters_by_all_three_tests(reader, example):
    tree, expression = example.results.tree, example.results.expression
    node, cells = clade_near(tree, 60)
    parent = tree.parent[node]
    family = np.arange(tree.first_leaf[parent], tree.first_leaf[parent] + tree.leaf_count[parent])
    values, in_clade = (
        pd.DataFrame(expression.logged[family].toarray(), columns=expression.genes),
        np.isin(family, cells),
    )
    reader.click(reader.node_points([node])[0])
    reader.press("Compare with sisters")
    reader.page.get_by_label("Genes seen in").fill("20")
    reader.page.keyboard.press("Enter")
    ours = compared(reader)
    assert sorted(ours.index) == list(values.columns[(values > 0).sum() >= 20])
    a, b = values.loc[in_clade, ours.index], values.loc[~in_clade, ours.index]
    np.testing.assert_allclose(
        ours["p_value"], stats.mannwhitneyu(a, b, use_continuity=False, method="asymptotic").pvalue, rtol=1e-6
    )
    best = ours.iloc[0]
    assert (
        reader.tooltip(reader.chart_point("Details", best["log2_fold_change"], -np.log10(best["p_value"])))[0]
        == best.name
    )
    reader.choose("Test", "Welch's t")
    np.testing.assert_allclose(
        compared(reader)["p_value"][ours.index], stats.ttest_ind(a, b, equal_var=False).pvalue, rtol=1e-6
    )
    reader.choose("Test", "Logistic regression")
    logistic = compared(reader)["p_value"].iloc[np.r_[:20, 20 : len(ours) : 20]]
    np.testing.assert_allclose(
        logistic, [logistic_p(values[gene].to_numpy(), in_clade) for gene in logistic.index], rtol=1e-3
    )


def test_centred_values_are_ranked_rightly_and_give_no_fold_change(open_page, tmp_path):
    values = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(40, 12)).round(0) / 2)
        .add_prefix("g")
        .rename(index="c{}".format)
    )
    values.to_csv(tmp_path / "e.csv")
    pd.DataFrame({"side": ["left"] * 15 + ["right"] * 25}, values.index).to_csv(tmp_path / "m.csv")
    reader = open_page(run(tmp_path / "r.html", "-e", tmp_path / "e.csv", "-m", tmp_path / "m.csv").page)
    reader.tab("Compare")
    reader.choose("Group A", "left")
    ours = compared(reader).loc[values.columns]
    np.testing.assert_allclose(ours["auc"], stats.mannwhitneyu(values[:15], values[15:]).statistic / (15 * 25))
    assert ours["log2_fold_change"].isna().all()


def test_kept_selections_are_groups_to_compare_and_to_split_by(reader, example):
    cells = example.table("cells")
    reader.tab("Selections")
    for name in ("liver", "lymph node"):
        reader.page.get_by_title(f"Select {name}").click()
        reader.page.get_by_label("Name of the selection").fill(f"my {name}")
        reader.page.keyboard.press("Enter")
    reader.press("Add my liver to the selection")
    names = pd.read_csv(reader.download(lambda: reader.press("Download the cells' names")))
    assert list(names["cell"]) == list(cells["cell"][cells["tissue"] != "primary"])
    reader.press("Group and colour by these")
    assert list(reader.values()) == list(cells["tissue"].map({"liver": 0, "lymph node": 1, "primary": 2}))
    assert reader.js("state.grouping.levels") == ["my liver", "my lymph node", "other cells"]
    reader.tab("Compare")
    reader.choose("Group B", "my liver")
    sizes, status = cells["tissue"].value_counts(), reader.page.locator("#compare-status")
    assert (
        f"{sizes['lymph node']} cells in A, {sizes['liver']} in B. The {sizes['liver']} cells in both"
        in status.inner_text()
    )
    assert compared(reader)["auc"].iloc[0] == pytest.approx(0, abs=0.2)
    reader.choose("Group A", "my liver")
    assert "Each group needs 3" in status.inner_text() and reader.rows("Genes that differ") == []
