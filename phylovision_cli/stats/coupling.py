"""Measures coupling: how close on the tree the cells of two categories are, against shuffled labels.

The mean and variance under shuffling are exact (Mantel 1967), and need only sums over edges.
"""

import numpy as np
from scipy.cluster import hierarchy

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.graph import FEWEST_CELLS, Sums, shuffled_variance
from phylovision_cli.stats.groups import Groups


def coupling(tree: Tree, groups: Groups) -> tuple[Array, Array]:
    """Return the mean tree distance between the cells of each two groups, and its z-score against shuffled labels.

    Both are groups × groups. A negative z means that the groups are close kin.
    """
    below, sizes = tree.clade_sums(groups.one_hot.toarray()), groups.sizes
    one_way = (below * tree.length[:, None]).T @ (sizes - below)
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    pairs = np.where(pairs > 0, pairs, np.nan)
    distance = (one_way + one_way.T) / pairs
    mean, variance = _under_shuffling(tree, groups.present, sizes, pairs)
    return distance, (distance - mean) / np.sqrt(np.where(variance > 1e-14 * mean**2, variance, np.nan))


def kin_together(z: Array) -> Array:
    """Return an order of the groups in which close kin are adjacent, by clustering their coupling z-scores."""
    pairs = np.nan_to_num(z)[np.triu_indices(len(z), 1)]
    return np.asarray(hierarchy.leaves_list(hierarchy.linkage(pairs - pairs.min(), "average", optimal_ordering=True)))


def _under_shuffling(tree: Tree, labelled: Array, sizes: Array, pairs: Array) -> tuple[float, Array]:
    n = int(labelled.sum())
    if n < FEWEST_CELLS:
        return 0.0, np.zeros_like(pairs)
    row_sums, squares = _distance_sums(tree, labelled)
    distances = Sums(row_sums.sum(), np.square(row_sums).sum(), squares)
    # A mean distance weighs each ordered pair of cells.
    twice_on_diagonal = 1 + np.eye(len(sizes))
    weights = Sums(1.0, np.add.outer(1 / sizes, 1 / sizes) * twice_on_diagonal / 4, twice_on_diagonal / 2 / pairs)
    return float(row_sums.sum() / (n * (n - 1))), np.asarray(shuffled_variance(distances, weights, n))


def _distance_sums(tree: Tree, labelled: Array) -> tuple[Array, float]:
    """Return each labelled cell's total distance to the others, and the sum of squared distances over ordered pairs."""
    below, n, length = tree.clade_sums(labelled.astype(np.float64)), labelled.sum(), tree.length
    load = length * below
    row_sums = load.sum() + tree.path_sums(length * (n - 2 * below))[tree.leaves[labelled]]
    load_above, length_above = tree.path_sums(load) - load, tree.depth - length
    # A path's square sums over two of its edges: the same one, one above the other, or on different sides.
    same = load @ (length * (n - below))
    nested = 2 * load @ (n * length_above - load_above)
    apart = load.sum() ** 2 - load @ load - 2 * load @ load_above
    return row_sums, float(2 * (same + nested + apart))
