"""Cuts the tree into about ten groups of relatives."""

import heapq

import numpy as np

from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, ONE_TREE, TREE, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.declarations import CellValues, Use
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.groups import numbered_by_size

TREE_CLUSTER = CellValues("tree_cluster", made_from="tree", opens_our_columns=True, use=Use.JACKKNIFE)


TARGET = 10
_ROUNDING = 1e-9
_MOST_CLADES = 1000
"""Past this many clades, small sisters are first bundled, since merging takes quadratic time."""


def tree_clusters(tree: Tree, target: int = TARGET) -> Array:
    """Return a cluster number for each cell, so that there are at most `target` clusters of relatives.

    The tree is split into many clades, and the smallest is merged into its nearest until few enough are left. So a
    cluster need not be a clade, and the numbers need not be consecutive.
    """
    clades = _split(tree, max(target, tree.n_leaves**0.5))
    starts = tree.first_leaf[clades if len(clades) <= _MOST_CLADES else _first_of_bundles(tree, clades)]
    sizes = np.diff(starts, append=tree.n_leaves)
    mean_depth = np.add.reduceat(tree.depth[tree.leaves], starts) / sizes
    splits = tree.split_depth[starts[1:] - 1]
    return np.repeat(_merge(sizes, mean_depth, splits, target, _ROUNDING * tree.depth.max()), sizes)


def _split(tree: Tree, enough: float) -> Array:
    """Return the nodes of at least `enough` disjoint clades that cover the cells, if the tree has so many.

    Starting at the root, the clade whose largest child is largest is replaced by its children.
    """
    largest_child = np.zeros(tree.n_nodes, dtype=np.int64)
    np.maximum.at(largest_child, tree.parent[1:], tree.leaf_count[1:])
    heap = [(-largest_child[0], 0)]
    while len(heap) < enough and heap[0][0] < 0:
        for child in tree.children[heapq.heappop(heap)[1]]:
            heapq.heappush(heap, (-largest_child[child], child))
    return np.sort([node for _, node in heap])


def _first_of_bundles(tree: Tree, clades: Array) -> Array:
    """Bundle runs of small sister clades, and return the first clade of each bundle.

    The sisters of a bundle start in the same thousandth of the cells. A large clade stays alone.
    """
    width = tree.n_leaves / _MOST_CLADES
    is_small = tree.leaf_count[clades] < width
    are_sisters = np.diff(tree.parent[clades]) == 0
    start_together = np.diff(tree.first_leaf[clades] // width) == 0
    joins_previous = is_small[1:] & is_small[:-1] & are_sisters & start_together
    return np.asarray(clades[np.append(True, ~joins_previous)])


def _merge(clade_sizes: Array, mean_depth: Array, splits: Array, target: int, rounding: float) -> Array:
    """Merge the smallest cluster into its nearest until `target` are left, and return each clade's cluster.

    Clades are in leaf order, and a cluster has the number of its first clade.
    """
    label = np.arange(len(clade_sizes))
    sizes, depth_sums = clade_sizes.astype(np.float64), clade_sizes * mean_depth
    for _ in range(len(label) - target):
        smallest = int(np.argmin(sizes))
        members = np.flatnonzero(label == smallest)
        shared = (
            sum(clade_sizes[member] * _meeting_depths(member, splits) for member in members.tolist()) / sizes[smallest]
        )
        # The mean distance to each cluster, less the smallest's own mean depth.
        distance = (depth_sums - 2 * np.bincount(label, clade_sizes * shared, len(label))) / sizes
        distance[np.isinf(sizes)] = distance[smallest] = np.inf
        nearest = int(np.argmin(np.where(distance <= distance.min() + rounding, sizes, np.inf)))
        kept, gone = min(smallest, nearest), max(smallest, nearest)
        label[label == gone] = kept
        sizes[kept], depth_sums[kept] = sizes[kept] + sizes[gone], depth_sums[kept] + depth_sums[gone]
        sizes[gone] = np.inf
    return label


def _meeting_depths(clade: int, splits: Array) -> Array:
    """Return the depth of the common ancestor of one clade and each other, given the splits between neighbours."""
    return np.concatenate(
        [np.minimum.accumulate(splits[:clade][::-1])[::-1], [0.0], np.minimum.accumulate(splits[clade:])]
    )


def cluster_tree(study: Study) -> None:
    """Add each cell's cluster of relatives as the column `tree_cluster`."""
    study.add_variable(TREE_CLUSTER, "tree_cluster", numbered_by_size(tree_clusters(study.tree)))


ANALYSIS = Analysis("tree clusters", cluster_tree, needs=(TREE, NEIGHBOURS, ONE_TREE), makes=(TREE_CLUSTER,))
