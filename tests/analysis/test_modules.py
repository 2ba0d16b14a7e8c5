from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy import sparse, special, stats
from sklearn.metrics import adjusted_rand_score

from phylovision_cli.analysis.inheritance.modules.enrichment import enrichment
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.expression import Expression
from phylovision_cli.stats import residuals as models
from phylovision_cli.stats.gene_pairs import pair_cut, pair_z, partition
from phylovision_cli.stats.gene_sets import expression_bins
from phylovision_cli.stats.gene_test import ShuffledCells, gene_statistics, power_sums
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.tree_neighbours import tree_graph
from tests.support import EXAMPLE, EXAMPLE_DATA, FAST, random_expression, run
from tests.trees import random_tree, seeds, small_trees


def slow_residuals(model, counts, logged, depth):
    n = len(depth)
    if model == "none":
        return logged
    if model == "normal":
        left = logged - np.polyval(np.polyfit(depth, logged, 1), depth)
        return left / left.std()
    if model == "danb":
        total = counts.sum()
        mu = total * depth / depth.sum()
        size = total**2 * (depth**2).sum() / depth.sum() ** 2 / ((n - 1) * (counts - mu).var(ddof=1) - total)
        return (counts - mu) / np.sqrt(mu * (1 + mu / (1e9 if size < 0 else size)))
    bins, edges = pd.qcut(np.log10(depth), 30, retbins=True, duplicates="drop")
    seen = pd.Series(counts > 0).groupby(bins, observed=False)
    line = np.polyfit((edges[1:] + edges[:-1]) / 2, special.logit((seen.sum() + 1) / (seen.size() + 2)), 1)
    mu = special.expit(np.polyval(line, np.log10(depth)))
    return ((counts > 0) - mu) / np.sqrt(mu * (1 - mu))


@pytest.mark.parametrize("model", ["danb", "normal", "bernoulli", "none"])
def test_c_z_and_pair_z_equal_their_formulas(model):
    expression, graph = random_expression(200, 60), tree_graph(random_tree(200, 0), 12)
    counts, logged = expression.stored().toarray(), expression.logs().toarray()
    pairs = (graph.share + graph.share.T).toarray()
    genes, residuals = models.tested_genes(expression, model), models.residuals_under(model, expression)
    assert (0 in genes) == (model != "bernoulli") and ((counts[:, genes] > 0).sum(axis=0) >= 10).all()
    x = np.array([slow_residuals(model, counts[:, g].astype(float), logged[:, g], expression.depth) for g in genes])
    table = gene_statistics(residuals, genes, [graph], Groups.single(200), "hotspot")
    g = np.einsum("gi,ij,gj->g", x, pairs, x) / 2
    np.testing.assert_allclose(table["z"], g / np.sqrt((pairs**2).sum() / 2), rtol=1e-5, atol=1e-4)
    np.testing.assert_allclose(table["c"], g / (x**2 @ pairs.sum(axis=1) / 2), atol=1e-5)
    np.testing.assert_allclose(table["p_value"], stats.norm.sf(table["z"]))
    norms = np.linalg.norm(x @ pairs, axis=1)
    expected = x @ pairs @ x.T / np.maximum.outer(norms, norms) * (1 - np.eye(len(genes)))
    np.testing.assert_allclose(pair_z(residuals, genes, graph), expected, atol=1e-4)


def test_pair_z_is_the_same_when_only_some_residuals_are_held(monkeypatch):
    x, graph = np.random.default_rng(0).normal(size=(600, 40)).astype(np.float32), tree_graph(random_tree(40, 0), 5)
    whole = pair_z(x.__getitem__, np.arange(600), graph)
    monkeypatch.setattr("phylovision_cli.stats.gene_pairs._MOST_HELD", 512 * 40)
    np.testing.assert_allclose(pair_z(x.__getitem__, np.arange(600), graph), whole, atol=1e-5)


def enumerated_and_closed(tree, seed, codes):
    graph, groups = tree_graph(tree, 3), Groups(np.array(codes), sorted(set(codes)))
    y = groups.centre(np.random.default_rng(seed).exponential(size=(1, 8)) * (1 + 3 * groups.codes))
    blocks = [permutations(np.flatnonzero(groups.codes == group)) for group in range(len(groups))]
    arranged = y[0][[np.concatenate(order) for order in product(*blocks)]]
    q = np.einsum("pi,ij,pj->p", arranged, (graph.share + graph.share.T).toarray(), arranged)
    return [q.mean(), q.std(), stats.skew(q)], np.ravel(
        ShuffledCells(graph.pair_weights, groups)(power_sums(y, groups))
    )


@settings(max_examples=8)
@given(small_trees(8, 8).filter(lambda tree: not tree.is_star), seeds)
def test_moments_equal_those_of_all_orders_of_eight_cells(tree, seed):
    np.testing.assert_allclose(*enumerated_and_closed(tree, seed, [0] * 8), rtol=1e-7)


@pytest.mark.parametrize("codes", [[0] * 4 + [1] * 4, [0] * 5 + [1] * 2 + [2], [0] * 6 + [1] * 2])
def test_mean_and_sd_within_groups_equal_those_of_all_orders_within_them(codes):
    enumerated, closed = enumerated_and_closed(random_tree(8, 5), 0, codes)
    np.testing.assert_allclose(closed[:2], enumerated[:2], rtol=1e-7)


def passing(expression, graph, within, test="permutation"):
    genes, residuals = models.tested_genes(expression, "danb"), models.residuals_under("danb", expression)
    return (gene_statistics(residuals, genes, [graph], within, test)["fdr"] <= 0.05).sum()


@pytest.mark.slow
def test_p_values_are_calibrated_where_the_published_ones_are_not():
    expression, everyone = random_expression(400, 3000), Groups.single(400)
    graphs = [tree_graph(random_tree(400, seed, "unit", polytomy=0.7), 20) for seed in range(20)]
    assert np.mean([passing(expression, graph, everyone) for graph in graphs]) <= 0.25
    assert np.mean([passing(expression, graph, everyone, "hotspot") for graph in graphs]) > 1


def test_centring_within_a_tissue_allows_for_its_greater_variance():
    random, tissue = np.random.default_rng(0), (np.arange(500) < 80).astype(int)
    rates = np.where(np.arange(1000) < 500, 0.2 + 4 * tissue[:, None], 2)
    counts = random.poisson(rates * random.gamma(4, 1 / 4, size=rates.shape)).astype(np.float32)
    expression = Expression(pd.RangeIndex(1000), sparse.csc_array(counts))
    graph, within = tree_graph(random_tree(500, 0), 20), Groups(tissue, ["a", "b"])
    assert passing(expression, graph, Groups.single(500)) >= 500
    assert passing(expression, graph, within) <= 1


def blocks_of(labels, inside, between):
    labels = np.array(labels)
    return np.where(labels == labels[:, None], np.array(inside)[labels], between) * (1 - np.eye(len(labels)))


def test_large_groups_keep_their_genes_and_later_joiners_go_to_the_looser():
    z = blocks_of([0] * 4 + [1] * 4 + [2] * 2, [9, 7, 8], 5.0)
    z[8:, :8] = z[:8, 8:] = 3
    modules = partition(z, cut=2, least_size=4)
    assert len({*modules[:4]}) == len({*modules[4:]}) == 1 and modules[0] != modules[4] != -1
    assert list(partition(z, cut=4, least_size=4)[8:]) == [-1, -1]
    assert set(partition(z, cut=6, least_size=5)) == {-1}


def test_the_cut_is_the_least_z_that_passes():
    z = np.array([[0, 4, 0.9], [4, 0, -1], [0.9, -1, 0]])
    assert [pair_cut(z, fdr) for fdr in (0.5, 0.05, 1e-9)] == [0.9, 4, np.inf]


def test_enrichment_counts_only_tested_and_positive_genes():
    def sets(*rows):
        return GeneSets(
            pd.Index(list("ab")[: len(rows)]), sparse.csr_array([row + [0] * (50 - len(row)) for row in rows])
        )

    signed, untested = [0] * 5 + [1] * 10 + [-1] * 5, [1] * 2 + [0] * 38 + [1] * 10
    table = enrichment(sets([1] * 10), sets(signed, untested), np.arange(40), np.zeros(40)).set_index("signature")
    assert list(table.loc["a", ["overlap", "ratio"]]) == [5, 2] and list(table.loc["b", ["overlap", "ratio"]]) == [2, 4]
    assert table.loc["a", "p_value"] == pytest.approx(stats.fisher_exact([[5, 5], [5, 25]], "greater").pvalue)


@settings(max_examples=15)
@given(seeds)
def test_enrichment_is_against_every_module_with_as_many_genes_in_each_bin(seed):
    random, bins = np.random.default_rng(seed), np.repeat([0, 1, 4], [5, 4, 3])
    module, members = random.random((1, 12)) < 0.5, random.random((3, 12)) < 0.5
    of_bins = (combinations(np.flatnonzero(bins == one), module[0, bins == one].sum()) for one in (0, 1, 4))
    overlaps = np.array([members[:, list(sum(genes, ()))].sum(axis=1) for genes in product(*of_bins)])
    modules, signatures = (GeneSets(pd.RangeIndex(len(one)), sparse.csr_array(one * 1.0)) for one in (module, members))
    table = enrichment(modules, signatures, np.arange(12), bins).sort_values("signature")
    np.testing.assert_allclose(table["expected"], overlaps.mean(axis=0))
    np.testing.assert_allclose(table["p_value"], (overlaps >= (members & module).sum(axis=1)).mean(axis=0))


def test_genes_are_binned_by_doublings_of_their_mean_down_from_the_highest():
    counts = sparse.csc_array(np.array([[40_000, 21_000, 19_000, 2000, 1]] * 2, dtype=np.float32))
    expression = Expression(pd.RangeIndex(5), counts)
    for one in (expression, Expression(expression.genes, expression.logs(), "logged")):
        assert list(expression_bins(one, np.arange(5))) == [0, 0, 1, 4, 12]


def with_truth(output):
    return output.table("genes").merge(pd.read_csv(EXAMPLE_DATA / "truth_genes.tsv", sep="\t").fillna("none"))


def test_planted_genes_and_modules_are_found_and_tissue_genes_flagged(example):
    genes = with_truth(example)
    planted = genes[genes["program"].str.match("heritable|liver")]
    assert (planted["fdr"] <= 0.05).mean() >= 0.95
    found = genes[genes["module"].notna() | genes.index.isin(planted.index)]
    assert adjusted_rand_score(found["program"], found["module"].fillna(0)) >= 0.9
    liver = genes[genes["program"] == "liver"]
    assert liver["confounded"].all() and set(liver["rival"]) == {"tissue"}
    assert genes["confounded"][genes["program"].str.match("heritable_[bc]")].mean() < 0.1
    assert set(genes["rival"][genes["program"] == "heritable_a"].dropna()) == {"invasiveness"}
    assert "mostly through shared tissue" in example.summary
    # The liver's genes share only the tissue, which follows the tree, so nothing shows that they act together.
    is_coherent = example.table("modules", "module")["coherent"]
    assert list(is_coherent.index[~is_coherent]) == list(liver["module"].mode())


def test_tissue_genes_and_their_signature_vanish_within_tissue(tmp_path):
    output = run(tmp_path / "within.html", *EXAMPLE, *FAST, "--within", "tissue")
    genes = with_truth(output)
    found = genes["fdr"] <= 0.05
    assert not found[genes["program"] == "liver"].any()
    recall = found.groupby(genes["program"]).mean().filter(like="heritable")
    assert recall.mean() >= 0.95 and recall.min() >= 0.9  # the power that docs/calibration.md states
    fdr = output.table("signatures", "signature")["fdr"]
    assert fdr["PLANTED_LIVER"] > 0.05 > fdr["PLANTED_HERITABLE_A"]


@pytest.mark.slow
def test_modules_can_come_from_elsewhere(example, tmp_path):
    genes = example.table("genes")
    hotspot = tmp_path / "modules.csv"
    genes.assign(Module=genes["module"].fillna(-1)).set_index("gene")["Module"].to_csv(hotspot)
    for number, file in enumerate((hotspot, example.folder / "modules.gmt", example.folder / "module_genes.tsv")):
        output = run(tmp_path / f"{number}.html", *EXAMPLE[:6], *FAST, "--modules", file, "--min-module-size", 500)
        pd.testing.assert_frame_equal(*(one.table("cells").filter(like="module_") for one in (example, output)))


@pytest.mark.parametrize(
    ("options", "sentence"),
    [
        (["--gene-fdr", "1e-300"], "no clear sign of inheritance in the 1,"),
        (["--min-module-size", "400"], "a module needs 400 that go together"),
        (["--module-genes", "40", "--pair-fdr", "0.01"], "only the 40 of highest z were grouped into modules"),
    ],
)
def test_little_to_find_is_said_plainly(tmp_path, options, sentence):
    output = run(tmp_path / "r.html", *EXAMPLE[:4], *FAST, *options)
    assert sentence in output.summary
    assert output.table("enrichment").empty and output.table("genes")["module"].count() <= 40
    assert (output.folder / "modules.gmt").exists()


def test_a_graph_in_single_precision_gives_the_same_tests(monkeypatch):
    expression, tree = random_expression(1500, 60), random_tree(1500, 0)
    genes, residuals = models.tested_genes(expression, "danb"), models.residuals_under("danb", expression)
    graphs = [tree_graph(tree, 40)]
    monkeypatch.setattr("phylovision_cli.stats.neighbours._MOST_IN_DOUBLE_PRECISION", 0)
    graphs.append(tree_graph(tree, 40))
    assert [graph.pair_weights.dtype for graph in graphs] == [np.float64, np.float32]
    double, single = (gene_statistics(residuals, genes, [one], Groups.single(1500), "permutation") for one in graphs)
    pd.testing.assert_frame_equal(double, single, rtol=1e-4, atol=1e-5)
