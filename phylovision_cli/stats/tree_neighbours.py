"""Finds each cell's K nearest cells by path length on the tree, without a cells × cells matrix of distances.

With m the depth of the common ancestor of cells i and j, their distance is (depth_i − m) + (depth_j − m), and m is a
running minimum along the leaf order. The search takes a block of consecutive leaves at a time. Distances within the
block bound each cell's K-th distance, which rules out most other cells.

Under a node with thousands of children, that bound rules out few. But the cells that join the block at or above its own
common ancestor are in the same order of distance from every cell in it. So only the nearest few hundred are measured.
The rest, called the crowd, matter only where they are tied with those.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.names import hash_ranks
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.neighbours import MOST_TIED, TIE, Neighbours, as_matrices, share_ties
from phylovision_cli.stats.workers import SERIAL, Workers, slices

_BLOCK_CELLS = 256
_MOST_DISTANCES = 2**19
CLOSEST = 3
_MOST_WIDE_EDGES = 400_000


def tree_graph(tree: Tree, k: int, workers: Workers = SERIAL) -> Graph:
    """Build the graph of each cell's `k` nearest neighbours by path length on the tree.

    In a forest, neighbours never cross clones, so a cell of a small clone has fewer than `k`.
    """
    depth, splits = tree.depth[tree.leaves], np.where(np.diff(tree.clone_of_cell), -np.inf, tree.split_depth)
    searches = {
        cells.start: _Search(depth[cells], splits[cells.start : cells.stop - 1], hash_ranks(tree.leaf_names[cells]), k)
        for cells in _runs_of_clones(tree, k)
    }

    def neighbours(task: tuple[int, Array]) -> list[Neighbours]:
        first_cell, block = task
        return [part.in_graph_of(tree.n_leaves, k, first_cell) for part in searches[first_cell].neighbours(block)]

    tasks = [(first_cell, block) for first_cell, search in searches.items() for block in search.blocks]
    return Graph(*as_matrices([part for parts in workers.map(neighbours, tasks) for part in parts]))


def other_scales(tree: Tree, k: int, workers: Workers = SERIAL) -> list[Graph]:
    """Build the extra tree graphs on which tests are repeated: one of 3 neighbours, and one of 4k.

    The first is left out if `k` is 3 or less. The second is left out if it would be costly, take in over half of the
    cells, or add no relatives.
    """
    scales, most_relatives = [CLOSEST] if k > CLOSEST else [], tree.leaf_count[tree.clone_roots].max() - 1
    if most_relatives > k and 4 * k <= min(tree.n_leaves / 2, _MOST_WIDE_EDGES / tree.n_leaves):
        scales.append(4 * k)
    return [tree_graph(tree, scale, workers) for scale in scales]


def _runs_of_clones(tree: Tree, k: int) -> list[slice]:
    """Cut the cells into slices that are searched separately: each is one large clone, or several small ones."""
    first, is_large = tree.first_leaf[tree.clone_roots], tree.leaf_count[tree.clone_roots] > max(_BLOCK_CELLS, k)
    begins_run = np.append(True, is_large[1:] | is_large[:-1] | (np.diff(first // _BLOCK_CELLS) > 0))
    return [slice(*ends) for ends in pairwise([*first[begins_run].tolist(), tree.n_leaves])]


@dataclass(frozen=True, eq=False)
class _Crowd:
    """A _Crowd holds the distant cells outside a block's clade, which can be neighbours only through a tie.

    They are in hash order, with their hash ranks and their distances from the block's common ancestor.
    """

    cells: Array
    ranks: Array
    distances: Array

    def next_in_hash_order(self, ranks: Array, reach: Array, count: int) -> tuple[Array, Array]:
        """Return, for each hash rank, the next `count` cells of the crowd that lie within its `reach`.

        The cells and their distances are each rows × count. Where there are too few cells, the distance is infinite.
        """
        cells, distances = np.zeros((len(ranks), count), dtype=np.int64), np.full((len(ranks), count), np.inf)
        steps = np.unique(self.distances[self.distances <= reach.max()])
        n_steps = np.searchsorted(steps, reach, side="right")
        for n in np.unique(n_steps[n_steps > 0]):
            rows, reached = n_steps == n, np.flatnonzero(self.distances <= steps[n - 1])
            width = min(count, len(reached))
            places = np.searchsorted(self.ranks[reached], ranks[rows])[:, None] + np.arange(width)
            chosen = reached[places % len(reached)]
            cells[rows, :width], distances[rows, :width] = self.cells[chosen], self.distances[chosen]
        return cells, distances


class _Search:
    """A _Search finds tree neighbours among consecutive cells that make up one clone, or a few small clones.

    Separate clones are given a split depth of minus infinity, which puts them infinitely far apart.
    """

    def __init__(self, depth: Array, splits: Array, ranks: Array, k: int) -> None:
        self._k, self._depth, self._splits, self._ranks = k, depth, splits, ranks
        self._in_hash_order = np.argsort(ranks)
        self._are_small_clones = len(depth) <= k or np.isinf(splits).any()
        n_blocks = 1 if self._are_small_clones else max(1, len(depth) // max(_BLOCK_CELLS, 2 * k))
        self.blocks = np.array_split(np.arange(len(depth)), n_blocks)

    def neighbours(self, block: Array) -> list[Neighbours]:
        """Return the rows of the neighbour graph for one block of consecutive cells, in one or more parts."""
        k, depth, splits = self._k, self._depth, self._splits
        first, last, own_depth = block[0], block[-1], depth[block]
        inside = _ancestor_depths(own_depth, splits[first:last])
        if self._are_small_clones:
            return [share_ties(_distances(own_depth, own_depth, inside), block, block, k, self._ranks)]
        ancestor_depth = inside[0, -1]
        radius = np.partition(_distances(own_depth, own_depth, inside), k, axis=1)[:, k]
        reach = radius * (1 + 2 * TIE) + 1e-12 * depth.max() - own_depth

        # Find the depth at which each outside cell meets the nearer edge of the block.
        meets_edge = np.full(len(depth), np.inf)
        meets_edge[:first] = np.minimum.accumulate(splits[:first][::-1])[::-1]
        meets_edge[last + 1 :] = np.minimum.accumulate(splits[last:])
        is_measured = np.zeros(len(depth), dtype=bool)
        for side, edge in ((slice(first), 0), (slice(last + 1, None), -1)):
            is_measured[side] = _could_be_near(depth[side], meets_edge[side], inside[:, edge], reach)
        crowd = self._crowd(is_measured & (meets_edge <= ancestor_depth), meets_edge, ancestor_depth)
        is_measured[crowd.cells] = False
        before, after = np.flatnonzero(is_measured[:first]), np.flatnonzero(is_measured[last:]) + last
        columns = np.concatenate([before, block, after])

        parts = []
        for rows in slices(len(block), max(1, _MOST_DISTANCES // len(columns))):
            meets_before = np.minimum(inside[rows, :1], meets_edge[before])
            meets_after = np.minimum(inside[rows, -1:], meets_edge[after])
            distances = _distances(
                own_depth[rows], depth[columns], np.hstack([meets_before, inside[rows], meets_after])
            )
            parts.append(self._share_ties(distances, block[rows], columns, crowd, ancestor_depth))
        return parts

    def _crowd(self, is_beyond: Array, meets_edge: Array, ancestor_depth: float) -> _Crowd:
        """Return the cells of the mask `is_beyond` that need not be measured, which is all but the nearest.

        So many are measured that any tie which reaches the others has more than `MOST_TIED` cells.
        """
        n_measured = max(MOST_TIED, 3 * self._k) + 1
        if np.count_nonzero(is_beyond) <= n_measured:
            return _Crowd(*np.zeros((3, 0), dtype=np.int64))
        ranks = np.flatnonzero(is_beyond[self._in_hash_order])
        cells = self._in_hash_order[ranks]
        meets = meets_edge[cells]
        distances = (ancestor_depth - meets) + (self._depth[cells] - meets)
        nearest = np.argpartition(distances, n_measured)[:n_measured]
        return _Crowd(np.delete(cells, nearest), np.delete(ranks, nearest), np.delete(distances, nearest))

    def _share_ties(
        self, distances: Array, rows: Array, columns: Array, crowd: _Crowd, ancestor_depth: float
    ) -> Neighbours:
        """Choose the neighbours of the cells `rows` from the measured cells and any tied cells of the crowd.

        In a very large tie only the 2K cells next in hash order count, so each row needs at most 2K of the crowd.
        """
        k = self._k
        if len(crowd.cells):
            radius = np.partition(distances, k, axis=1)[:, k]  # a cell is its own nearest
            to_ancestor = self._depth[rows] - ancestor_depth
            cells, onward = crowd.next_in_hash_order(self._ranks[rows], radius * (1 + TIE) - to_ancestor, 2 * k)
            columns = np.hstack([np.broadcast_to(columns, distances.shape), cells])
            distances = np.hstack([distances, to_ancestor[:, None] + onward])
        return share_ties(distances, rows, columns, k, self._ranks)


def _ancestor_depths(depth: Array, splits: Array) -> Array:
    """Return the square matrix of the depths of the common ancestors of each pair of some consecutive cells."""
    later = np.arange(len(depth)) > np.arange(len(depth))[:, None]
    upper = np.minimum.accumulate(np.where(later, np.append(np.inf, splits), np.inf), axis=1)
    meets = np.minimum(upper, upper.T)
    np.fill_diagonal(meets, depth)
    return np.asarray(meets)


def _distances(row_depth: Array, column_depth: Array, meets: Array) -> Array:
    """Return the path lengths between two lists of cells, from their depths and those of their common ancestors."""
    distances = row_depth[:, None] - meets
    distances += column_depth - meets
    return np.asarray(distances)


def _could_be_near(depth: Array, meets_edge: Array, block_meets_edge: Array, reach: Array) -> Array:
    """Return the mask of the cells on one side of a block that could be neighbours of some cell in the block.

    An outside cell meets a cell of the block at the lesser of the depths at which each meets the block's edge.
    """
    return np.asarray((depth - 2 * meets_edge <= reach.max()) & (depth <= (reach + 2 * block_meets_edge).max()))
