import re

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from tests.browser.reader import clade_near
from tests.support import FAST, run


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
        wilcoxon_p=wilcoxon["textbook_p_value"], welch_p=compared(reader)["textbook_p_value"]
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
        pd.DataFrame(expression.logs()[family].toarray(), columns=expression.genes),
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
        ours["textbook_p_value"], stats.mannwhitneyu(a, b, use_continuity=False, method="asymptotic").pvalue, rtol=1e-6
    )
    best = ours.iloc[0]
    assert (
        reader.tooltip(reader.chart_point("Details", best["log2_fold_change"], -np.log10(best["p_value"])))[0]
        == best.name
    )
    reader.choose("Test", "Welch's t")
    np.testing.assert_allclose(
        compared(reader)["textbook_p_value"][ours.index], stats.ttest_ind(a, b, equal_var=False).pvalue, rtol=1e-6
    )
    reader.choose("Test", "Logistic regression")
    logistic = compared(reader)["textbook_p_value"].iloc[np.r_[:20, 20 : len(ours) : 20]]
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
    assert reader.js("state.colouring.palette.at(-1) === (await import('pv/core/colours.js')).MISSING")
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


def test_random_groups_of_any_size_give_about_nothing(reader):
    reader.tab("Compare")
    called, by_textbook, random = [], [], np.random.default_rng(0)
    for test in ("wilcoxon", "welch", "logistic"):
        for size in (3, 21, 250):
            cells = random.choice(500, size, replace=False).tolist()
            reader.js(
                "(store.set({ test: arg.test }), store.selectWhere((cell) => arg.cells.includes(cell)))",
                {"test": test, "cells": cells},
            )
            rates, textbook = reader.js(
                "['fdr', 'textbook_p_value'].map((key) => state.comparison.rows.map((row) => row[key]))"
            )
            called.append(sum(rate <= 0.05 for rate in rates))
            by_textbook.append((stats.false_discovery_control(textbook) <= 0.05).sum())
    assert sum(called) <= 2 and max(by_textbook) > 100


def test_a_cut_report_alone_calls_no_gene_that_the_full_one_does_not(reader, open_cut, cut):
    small = open_cut(cut.page)
    for one in (reader, small):
        one.tab("Compare")
        one.choose("Group A", "liver")
    full, part = compared(reader), compared(small)
    assert len(part) < 0.8 * len(full) and (part["fdr"] <= 0.05).any()
    assert (part["fdr"] >= full["fdr"][part.index] * (1 - 1e-12)).all()
    lacking = len(full) - len(part)
    assert f"The FDR allows for {lacking:,} more genes" in small.page.locator("#compare-status").inner_text()
    assert set(part["n_genes_lacking"]) == {lacking}


def groups_downloaded(reader):
    cells = reader.csv("Compare two groups")
    return [list(cells["cell"][cells["group"] == group]) for group in "AB"]


def test_tiny_groups_have_a_way_on(reader, example):
    tree, names, status = example.results.tree, example.results.cells, reader.page.locator("#compare-status")
    sizes, around = tree.leaf_count, tree.leaf_count[tree.parent]

    def cells_of(node):
        return list(names[tree.first_leaf[node] :][: sizes[node]])

    node = int(np.flatnonzero((sizes >= 3) & (around - sizes == 2))[0])
    reader.js("store.compareWithSisters(arg)", node)
    reader.settle()
    assert "Each group needs 3" in status.inner_text()
    reader.page.get_by_role("button", name="B: nearest relatives").click()
    above = tree.parent[node]
    while sizes[above] - sizes[node] < 20:
        above = tree.parent[above]
    assert len(compared(reader)) > 100
    assert groups_downloaded(reader) == [
        cells_of(node),
        [cell for cell in cells_of(above) if cell not in cells_of(node)],
    ]

    node = int(np.flatnonzero((sizes == 4) & (around >= 8) & (around <= 10))[0])
    reader.js("store.compareWithSisters(arg)", node)
    seen = (example.results.expression.logs()[names.get_indexer(cells_of(tree.parent[node]))] > 0).sum(axis=0)
    assert sorted(compared(reader).index) == sorted(example.results.expression.genes[seen >= 4])
    assert "seen in 4 or more" in status.inner_text() and "so few cells can miss" in status.inner_text()
    reader.press(f"A: the parent clade ({around[node]} cells)")
    reader.page.get_by_role("button", name="B: the rest").click()
    assert set(compared(reader)["n_cells_b"]) == {500 - around[node]}
    assert groups_downloaded(reader)[0] == cells_of(tree.parent[node])


def test_levels_of_two_columns_are_told_apart_and_downloads_say_what_was_compared(reader, example):
    cells = example.table("cells")
    reader.tab("Compare")
    labels = reader.page.get_by_label("Group A", exact=True).locator("option").all_inner_texts()
    assert len(set(labels)) == len(labels)
    reader.choose("Group A", "tree_cluster = 2")
    reader.choose("Group B", "state_cluster = 1")
    in_a, in_b = cells["tree_cluster"] == 2, cells["state_cluster"] == 1
    assert in_a.sum() < in_b.sum()
    name_b = "state_cluster = 1" + ", less the cells of A" * bool((in_a & in_b).any())
    said = compared(reader)[["group_a", "n_cells_a", "group_b", "n_cells_b", "test"]].drop_duplicates()
    assert said.to_numpy().tolist() == [
        ["tree_cluster = 2", in_a.sum(), name_b, (in_b & ~in_a).sum(), "Wilcoxon rank sum"]
    ]
    assert groups_downloaded(reader) == [list(cells["cell"][in_a]), list(cells["cell"][in_b & ~in_a])]
    reader.press("Export", "Genes that differ")
    with reader.page.expect_download() as download:
        reader.press("CSV", "Genes that differ")
    assert download.value.suggested_filename.startswith("example_tree_cluster_2_vs_state_cluster_1")
    words = " ".join(re.findall(r">([^<]+)</text>", reader.export("Details", "SVG").read_text()))
    assert f"A: tree_cluster = 2 ({in_a.sum()} cells). B: {name_b}" in words


def test_the_volcano_is_coloured_by_the_test_where_the_means_disagree(open_page, tmp_path):
    counts = pd.DataFrame(np.full((60, 12), 1000)).add_prefix("g").rename(index="c{}".format)
    counts["g0"] = [3] * 30 + [0] * 29 + [900]
    counts.to_csv(tmp_path / "e.csv")
    pd.DataFrame({"side": ["left"] * 30 + ["right"] * 30}, counts.index).to_csv(tmp_path / "m.csv")
    reader = open_page(run(tmp_path / "r.html", "-e", tmp_path / "e.csv", "-m", tmp_path / "m.csv", *FAST).page)
    reader.tab("Compare")
    reader.choose("Group A", "left")
    table = compared(reader)
    assert table["auc"]["g0"] > 0.9 and (table["log2_fold_change"]["g0"] < 0)
    assert (table["auc"].drop("g0") < 0.1).all() and (table["log2_fold_change"].drop("g0") > 0).all()
    key = reader.card("Details").locator(".levels > span", has_text="higher in A").locator(".swatch")
    dot = reader.chart_point("Details", table["log2_fold_change"]["g0"], -np.log10(table["p_value"]["g0"]))
    assert key.evaluate("(swatch) => swatch.style.background") == "rgb({}, {}, {})".format(
        *reader.pixels("Details", [dot])[0]
    )
