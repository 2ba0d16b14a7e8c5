import numpy as np
from hypothesis import given

from phylovision_cli.model.names import hash_ranks, natural_key
from tests.trees import ancestry, every_shape, ladder, leaf_distances, seeds, small_trees, with_children_shuffled


@every_shape
def test_every_clade_is_a_slice(tree):
    below = ancestry(tree)[tree.leaves]
    for node in range(tree.n_nodes):
        clade = range(tree.first_leaf[node], tree.first_leaf[node] + tree.leaf_count[node])
        assert list(np.flatnonzero(below[:, node])) == list(clade)


@every_shape
def test_split_depths_give_distances(tree):
    depth, distances = tree.depth[tree.leaves], leaf_distances(tree)
    for first, second in zip(*np.triu_indices(tree.n_leaves, 1), strict=True):
        meeting = tree.split_depth[first:second].min()
        assert abs(depth[first] + depth[second] - 2 * meeting - distances[first, second]) < 1e-12


@given(small_trees(30), seeds)
def test_pruning_keeps_distances_and_leaves_no_unifurcation(tree, seed):
    keep = np.random.default_rng(seed).permutation(tree.n_leaves) < max(tree.n_leaves // 2, 2)
    pruned = tree.pruned(keep)
    assert pruned.leaf_names == tuple(np.array(tree.leaf_names)[keep])
    assert 1 not in pruned.n_children
    np.testing.assert_allclose(leaf_distances(pruned), leaf_distances(tree)[np.ix_(keep, keep)], atol=1e-12)


@given(small_trees(30), seeds)
def test_canonical_order_ignores_the_order_of_children(tree, seed):
    first, second = tree.canonical(), with_children_shuffled(tree, seed).canonical()
    assert first.leaf_names == second.leaf_names
    assert (first.parent == second.parent).all() and (first.length == second.length).all()


def test_a_deep_tree_needs_no_recursion():
    assert ladder(5000).canonical().depth.max() == 4999


def test_hash_order_does_not_follow_a_prefix():
    ranks = hash_ranks([f"{tissue}.{number}" for tissue in ("liver", "lung") for number in range(500)])
    assert sorted(ranks) == list(range(1000))
    assert abs(ranks[:500].mean() - 500) < 40


def test_levels_sort_as_people_count():
    assert sorted(["c10", "C2", "c1"], key=natural_key) == ["c1", "C2", "c10"]
