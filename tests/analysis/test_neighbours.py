import numpy as np
import pytest
from hypothesis import given, strategies
from scipy.spatial.distance import cdist

from phylovision_cli.model.names import hash_ranks
from phylovision_cli.stats.neighbours import default_k, nearest_cells, space_graph
from phylovision_cli.stats.ranks import average_ranks
from phylovision_cli.stats.tree_neighbours import tree_graph
from tests.trees import every_shape, ladder, leaf_distances, random_tree, small_trees, tree_of, ultrametric


def slow_neighbours(distances, k, ranks):
    share, weight = np.zeros((2, *distances.shape))
    for cell, row in enumerate(distances):
        others = np.delete(np.arange(len(row)), cell)
        radius = np.sort(row[others])[k - 1]
        tied = others[np.abs(row[others] - radius) <= 1e-6 * radius]
        nearer = np.setdiff1d(others[row[others] < radius], tied)
        if len(nearer) + len(tied) > 500:
            tied = tied[np.argsort((ranks[tied] - ranks[cell]) % len(row))][: 2 * k]
        share[cell, nearer], share[cell, tied] = 1, (k - len(nearer)) / len(tied)
        weight[cell] = share[cell] * (np.exp(-(row**2) / radius**2) if radius else 1)
    return share, weight / weight.sum(axis=1, keepdims=True)


def check(graph, distances, k, ranks):
    share, weight = slow_neighbours(distances, k, ranks)
    np.testing.assert_allclose(graph.share.toarray(), share, atol=1e-12)
    np.testing.assert_allclose(graph.weights.toarray(), weight, atol=1e-8)


def check_tree(tree, k):
    check(tree_graph(tree, k), leaf_distances(tree), k, hash_ranks(tree.leaf_names))


@every_shape
@pytest.mark.parametrize("k", [1, 6])
def test_tree_neighbours_equal_brute_force(tree, k):
    check_tree(tree, k)


@given(small_trees(40, 10), strategies.integers(1, 8))
def test_random_trees(tree, k):
    check_tree(tree, k)


@pytest.mark.parametrize(
    "tree",
    [
        *(random_tree(900, 2, kind) for kind in ("unit", "zeros", "real")),
        ultrametric(random_tree(900, 3)),
        ultrametric(ladder(800)),
        tree_of([-1, 0, 1, 1] + [0] * 800),
    ],
)
def test_several_blocks_and_the_cap_on_ties(tree):
    check_tree(tree, 20)


@pytest.mark.parametrize(
    ("lengths", "k"),
    [
        ([1], 20),
        ([1], 190),
        ([0, 0, 0, 1], 20),
        (np.linspace(1, 2, 999), 20),
        ([*[1] * 300, 0.5, 2, 3], 20),
        ([*[1] * 20, 1 + 3.1e-6, 1 + 7.3e-6, 9], 20),
        ([*[1] * 6, 1 + 3.1e-6, 1 + 7.3e-6, 1 + 7.3e-6, 9], 5),
    ],
    ids=["equal", "many neighbours", "zeros", "all different", "a few nearer", "nearly equal", "tied for some"],
)
def test_nodes_with_more_children_than_are_measured(lengths, k):
    random = np.random.default_rng(k)
    parents = [-1, 0, 0, 0, 2, *random.choice(5, 1400, p=[0.7, 0.25, 0.01, 0.01, 0.03])]
    check_tree(tree_of(parents, random.choice(lengths, len(parents))), k)


def test_latent_neighbours_share_ties_among_copies():
    points = np.random.default_rng(0).normal(size=(200, 5))[np.arange(400) % 200 // 3] + 1000
    check(space_graph(points, 8, np.arange(400)), cdist(points, points), 8, np.arange(400))


@pytest.mark.slow
def test_nearest_cells_are_exact_past_the_size_of_the_sample():
    points = np.random.default_rng(0).normal(size=(17_000, 3))
    cells, distances = nearest_cells(points, 5)
    expected = cdist(points[:300], points)
    assert (cells[:300] == np.argsort(expected, axis=1)[:, 1:6]).all()
    np.testing.assert_allclose(distances[:300], np.sort(expected, axis=1)[:, 1:6])


def test_nearest_cells_are_exact_however_tight_or_far_apart_their_clusters():
    random = np.random.default_rng(0)
    points = random.normal(size=(1500, 8)) * 10.0 ** random.integers(-5, 1, 6).repeat(250)[:, None]
    points += 100 * random.normal(size=(6, 8)).repeat(250, axis=0)
    assert (nearest_cells(points, 10)[0] == np.argsort(cdist(points, points), axis=1)[:, 1:11]).all()


def test_a_search_of_only_the_nearest_buckets_finds_most_neighbours_and_others_as_near():
    random = np.random.default_rng(0)
    points = random.normal(size=(8000, 20)) * 0.8 ** np.arange(20)
    (exact, least), (found, distances) = (nearest_cells(points, 15, most_compared=most) for most in (8000, 2700))
    assert 0.9 < (found[:, :, None] == exact[:, None]).any(axis=2).mean() < 1
    assert distances.mean() < 1.01 * least.mean()


def test_default_number_of_neighbours():
    assert [default_k(n) for n in (10, 603, 1_000_000)] == [3, 25, 100]


@pytest.mark.parametrize("tree", [random_tree(150, 4), tree_of([-1, 0, 1, 1] + [0] * 900)], ids=["blocky", "scattered"])
def test_c_prime_equals_its_formula(tree):
    graph, n = tree_graph(tree, 7), tree.n_leaves
    values = np.vstack([np.random.default_rng(0).poisson(2, size=(3, n)), np.arange(n), np.ones(n)]).astype(float)
    weights, found = graph.weights.toarray(), graph.c_prime(average_ranks(values))
    for x, c_prime in zip(average_ranks(values[:-1]).astype(float), found, strict=False):
        geary = (n - 1) * (weights * np.subtract.outer(x, x) ** 2).sum() / (2 * weights.sum() * n * x.var())
        assert c_prime == pytest.approx(1 - geary, abs=1e-6)
    assert np.isnan(found[-1])
