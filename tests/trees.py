"""One set of awkward shapes for every statistic on trees, and slow, plain ways to walk them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import strategies

from phylovision_cli.model.tree import Tree


def tree_of(parents, lengths=None):
    lengths = np.ones(len(parents)) if lengths is None else np.array(lengths, dtype=float)
    return Tree.from_parents(np.array(parents), lengths, [f"n{node}" for node in range(len(parents))])


def star(n_leaves):
    return tree_of([-1] + [0] * n_leaves)


def ladder(n_leaves):
    return tree_of([-1] + [2 * (node // 2) for node in range(2 * n_leaves - 2)])


def random_tree(n_leaves, seed, lengths="whole", polytomy=0.3):
    """Grows by splitting a leaf or, with chance `polytomy`, giving it a sister."""
    random = np.random.default_rng(seed)
    parents, leaves = [-1, 0, 0], [1, 2]
    while len(leaves) < n_leaves:
        place = random.integers(len(leaves))
        if random.random() < polytomy:
            parents.append(parents[leaves[place]])
        else:
            parents += [leaves.pop(place)] * 2
            leaves.append(len(parents) - 2)
        leaves.append(len(parents) - 1)
    choices = {"whole": [1, 2, 3], "unit": [1], "zeros": [0, 0, 1], "tiny": [1e-7, 2e-7, 1], "real": random.random(999)}
    return tree_of(parents, random.choice(choices[lengths], len(parents)))


def ultrametric(tree):
    return replace(tree, length=tree.length + tree.is_leaf * (tree.depth.max() - tree.depth))


SHAPES = {
    "star": star(30),
    "ladder": ladder(40),
    "ultrametric ladder": ultrametric(ladder(40)),
    "unary": tree_of([-1, 0, 1, 2, 2, 0, 5, 6, 6, 6, 0, 10, 10, 12, 12, 12, 0, 0]),
    **{kind: random_tree(60, 1, kind) for kind in ("whole", "unit", "zeros", "tiny", "real")},
}
every_shape = pytest.mark.parametrize("tree", SHAPES.values(), ids=SHAPES)


def small_trees(most_leaves, least_leaves=4):
    kinds = strategies.sampled_from(["whole", "unit", "zeros", "real"])
    return strategies.builds(random_tree, strategies.integers(least_leaves, most_leaves), seeds, kinds)


seeds = strategies.integers(0, 10_000)


def ancestry(tree):
    """Nodes × nodes: whether the column is the row, or one of its ancestors."""
    matrix = np.eye(tree.n_nodes, dtype=bool)
    for node in range(1, tree.n_nodes):
        matrix[node] |= matrix[tree.parent[node]]
    return matrix


def node_distances(tree):
    """A path's edges are those above one of its ends and not the other."""
    above = ancestry(tree)
    one_way = (above * tree.length) @ ~above.T
    return one_way + one_way.T


def leaf_distances(tree):
    return node_distances(tree)[np.ix_(tree.leaves, tree.leaves)]


def named_distances(tree):
    order = np.argsort(tree.leaf_names)
    return sorted(tree.leaf_names), leaf_distances(tree)[np.ix_(order, order)]


def assert_same_tree(first, second):
    (names, distances), (other_names, other_distances) = named_distances(first), named_distances(second)
    assert names == other_names
    np.testing.assert_allclose(distances, other_distances, atol=1e-12)


def with_children_shuffled(tree, seed):
    order = np.random.default_rng(seed).permutation(tree.n_nodes)
    number = np.argsort(order)
    names = np.empty(tree.n_nodes, dtype=object)
    names[tree.leaves] = tree.leaf_names
    parents = np.where(tree.parent < 0, -1, number[tree.parent])
    return Tree.from_parents(parents[order], tree.length[order], list(names[order]))
