"""Fitness as the local branching index of Neher, Russell and Shraiman (2014)."""

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree

TAU_SHARE = 1 / 16


def mean_leaf_distance(tree: Tree) -> float:
    n_leaves = tree.n_leaves
    return float(2 * tree.length @ (tree.leaf_count * (n_leaves - tree.leaf_count)) / (n_leaves * (n_leaves - 1)))


def local_branching(tree: Tree, tau: float) -> Array:
    """For each node, the length of tree around it, discounted by exp(-distance / tau), in units of tau."""
    parents, kept = tree.parent.tolist(), np.exp(-tree.length / tau).tolist()
    up, below, down = ([0.0] * tree.n_nodes for _ in range(3))
    for node in range(tree.n_nodes - 1, 0, -1):
        up[node] = 1 - kept[node] + kept[node] * below[node]
        below[parents[node]] += up[node]
    for node in range(1, tree.n_nodes):
        parent = parents[node]
        down[node] = 1 - kept[node] + kept[node] * (down[parent] + below[parent] - up[node])
    return np.asarray(np.add(down, below))
