import numpy as np
import pytest
from hypothesis import given, strategies
from scipy import stats

from phylovision_cli.analysis.lineage.plasticity import fewest_changes, plasticity
from phylovision_cli.analysis.prepare.tree_clusters import tree_clusters
from phylovision_cli.stats.permutation import categorical_test, numeric_test, permutation_p
from phylovision_cli.stats.tree_neighbours import tree_graph
from phylovision_cli.stats.workers import SERIAL, Workers
from tests.trees import ancestry, every_shape, leaf_distances, random_tree, seeds, small_trees, tree_of


@pytest.mark.parametrize("n_levels", [2, 7, 45, 150])
def test_cramers_v_and_the_tested_agreement_equal_those_of_the_table(n_levels):
    graph = tree_graph(random_tree(200, 0), 9)
    codes = np.arange(200) * n_levels // 200
    arrangements = np.stack([codes, np.random.default_rng(0).permutation(codes)])
    for labels, agreement in zip(arrangements, categorical_test(codes, graph).statistic(arrangements), strict=True):
        one_hot = np.eye(n_levels)[labels]
        table = one_hot.T @ graph.weights.toarray() @ one_hot
        chi_squared = stats.chi2_contingency(table, correction=False).statistic
        v = categorical_test(labels, graph).reported
        assert v == pytest.approx(np.sqrt(chi_squared / (table.sum() * (n_levels - 1))))
        alike = sum(table[one, one] / np.sqrt(table[one].sum() * table[:, one].sum()) for one in range(n_levels))
        assert agreement == pytest.approx((alike - 1) / np.sqrt(n_levels - 1))


@pytest.mark.parametrize("make", [numeric_test, categorical_test])
def test_permutation_p_values_are_uniform_under_shuffling_and_least_for_a_clade(make):
    graph, random = tree_graph(random_tree(80, 0), 9), np.random.default_rng(0)
    values = np.arange(80) // 20
    p_values = [permutation_p(make(random.permutation(values), graph), SERIAL) for _ in range(200)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    assert permutation_p(make(values, graph), Workers(3)) == 1 / 3001


@pytest.mark.parametrize("make", [numeric_test, categorical_test])
def test_shuffling_stops_when_the_answer_is_plain_but_two_odd_sisters_are_not_plain(make):
    graph, cell = tree_graph(random_tree(3000, 0, "real"), 30), np.arange(3000)

    def p_and_draws(values):
        test, sizes = make(values, graph), []
        counted = test._replace(statistic=lambda rows: sizes.append(len(rows)) or test.statistic(rows))
        return permutation_p(counted, SERIAL), sum(sizes) - 1

    assert p_and_draws(cell // 500) == (1 / 3001, 48)
    assert permutation_p(make(cell // 500, graph)._replace(draws=500), SERIAL) == 1 / 3001
    p_value, draws = p_and_draws(np.random.default_rng(1).permutation(cell % 2))
    assert p_value > 0.1 and draws <= 192
    nearest = graph.weights[[0]].toarray().argsort()[0, -15]
    assert p_and_draws(np.isin(cell, [0, nearest]).astype(int))[0] > 2 / 3001


def slow_changes(tree, codes, n_states):
    """Sankoff's algorithm."""
    cost = np.zeros((tree.n_nodes, n_states))
    for leaf, code in zip(tree.leaves, codes, strict=True):
        cost[leaf] = [0 if code in (-1, state) else np.inf for state in range(n_states)]
    for node in range(tree.n_nodes - 1, 0, -1):
        cost[tree.parent[node]] += (cost[node] + 1 - np.eye(n_states)).min(axis=1)
    return cost.min(axis=1)


@given(small_trees(40), seeds, strategies.sampled_from([2, 3, 70]))
def test_fewest_changes_on_polytomies_with_missing_labels(tree, seed, n_states):
    codes = np.random.default_rng(seed).integers(-1, n_states, size=tree.n_leaves)
    codes[0] = 0
    assert list(fewest_changes(tree, codes)) == list(slow_changes(tree, codes, n_states))


@every_shape
def test_plasticity_is_the_mean_over_ancestors(tree):
    codes = np.random.default_rng(0).integers(-1, 3, size=tree.n_leaves)
    changes, above = slow_changes(tree, codes, 3), ancestry(tree)
    expected = [
        np.mean([changes[node] / (above[:, node].sum() - 1) for node in np.flatnonzero(above[leaf]) if node != leaf])
        for leaf in tree.leaves
    ]
    np.testing.assert_allclose(plasticity(tree, fewest_changes(tree, codes)), expected)


def slow_clusters(tree, target):
    nodes, distances = [0], leaf_distances(tree)
    while len(nodes) < max(target, tree.n_leaves**0.5) and not tree.is_leaf[nodes].all():
        node = max(sorted(nodes), key=lambda node: max(tree.leaf_count[tree.children[node]], default=0))
        nodes = [other for other in nodes if other != node] + tree.children[node]
    clusters = [list(np.flatnonzero(ancestry(tree)[tree.leaves, node])) for node in sorted(nodes)]
    while len(clusters) > target:
        smallest = clusters.pop(min(range(len(clusters)), key=lambda place: len(clusters[place])))
        nearest = min(clusters, key=lambda other: (round(distances[np.ix_(smallest, other)].mean(), 9), len(other)))
        nearest += smallest
        clusters.sort(key=min)
    return sorted(map(sorted, clusters))


@given(small_trees(150, 10), strategies.integers(2, 10))
def test_tree_clusters_equal_brute_force(tree, target):
    labels = tree_clusters(tree, target)
    assert sorted(list(np.flatnonzero(labels == label)) for label in set(labels)) == slow_clusters(tree, target)


def test_bundling_the_children_of_a_wide_root_leaves_its_large_clades_whole_and_apart():
    tree = tree_of([-1, 0, 0] + [1] * 900 + [2] * 900 + [0] * 6000).canonical()
    labels, parents = tree_clusters(tree), tree.parent[tree.leaves]
    assert len(set(labels)) == 10 and np.bincount(labels).max() < 0.25 * tree.n_leaves
    for clade in set(parents) - {0}:
        assert ((labels == labels[parents == clade][0]) == (parents == clade)).all()
