"""Neighbours by path length on the tree, a block of consecutive leaves at a time.

With m the depth of the common ancestor of cells i and j, their distance is (depth_i - m) + (depth_j - m), and m is a
running minimum along the leaf order. Distances within a block bound each cell's radius, which rules out most others.
"""

import numpy as np

from phylovision_cli.analysis.graph.graph import Graph
from phylovision_cli.analysis.graph.neighbours import TIE, Neighbours, as_matrices, share_ties
from phylovision_cli.analysis.workers import SERIAL, Workers, slices
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.names import hash_ranks
from phylovision_cli.model.tree import Tree

_BLOCK_CELLS = 256
_MOST_DISTANCES = 2**19


def tree_graph(tree: Tree, k: int, workers: Workers = SERIAL) -> Graph:
    depth, splits, ranks = tree.depth[tree.leaves], tree.split_depth, hash_ranks(tree.leaf_names)
    blocks = np.array_split(np.arange(tree.n_leaves), max(1, tree.n_leaves // max(_BLOCK_CELLS, 2 * k)))
    parts = workers.map(lambda block: _block_neighbours(block, depth, splits, k, ranks), blocks)
    return Graph(*as_matrices([part for block in parts for part in block]))


def _block_neighbours(block: Array, depth: Array, splits: Array, k: int, ranks: Array) -> list[Neighbours]:
    first, last, own_depth = block[0], block[-1], depth[block]
    inside = _ancestor_depths(own_depth, splits[first:last])
    radius = np.partition(_distances(own_depth, own_depth, inside), k, axis=1)[:, k]
    reach = radius * (1 + 2 * TIE) + 1e-12 * depth.max() - own_depth
    before_meets = np.minimum.accumulate(splits[:first][::-1])[::-1]
    after_meets = np.minimum.accumulate(splits[last:])
    before = _candidates(depth[:first], before_meets, inside[:, 0], reach)
    after = _candidates(depth[last + 1 :], after_meets, inside[:, -1], reach)
    columns = np.concatenate([before, block, after + last + 1])
    before_meets, after_meets, column_depth = before_meets[before], after_meets[after], depth[columns]
    parts = []
    for rows in slices(len(block), max(1, _MOST_DISTANCES // len(columns))):
        meets = np.hstack(
            [np.minimum(inside[rows, :1], before_meets), inside[rows], np.minimum(inside[rows, -1:], after_meets)]
        )
        parts.append(share_ties(_distances(own_depth[rows], column_depth, meets), block[rows], columns, k, ranks))
    return parts


def _ancestor_depths(depth: Array, splits: Array) -> Array:
    """For each two of some consecutive cells, the depth of their common ancestor."""
    later = np.arange(len(depth)) > np.arange(len(depth))[:, None]
    upper = np.minimum.accumulate(np.where(later, np.append(np.inf, splits), np.inf), axis=1)
    meets = np.minimum(upper, upper.T)
    np.fill_diagonal(meets, depth)
    return np.asarray(meets)


def _distances(row_depth: Array, column_depth: Array, meets: Array) -> Array:
    distances = row_depth[:, None] - meets
    distances += column_depth - meets
    return np.asarray(distances)


def _candidates(depth: Array, meets_edge: Array, block_meets_edge: Array, reach: Array) -> Array:
    """The cells on one side of a block that could be within the radius of any cell in it.

    An outside cell meets a cell of the block at the lesser of the depths at which each meets the block's edge.
    """
    return np.flatnonzero((depth - 2 * meets_edge <= reach.max()) & (depth <= (reach + 2 * block_meets_edge).max()))
