"""Measures how far each gene's level in each of the larger clades lies from its level in the other cells.

A gene's level in a cell is its share of the cell's total, as a multiple of the gene's mean share. A gain of its
chromosome multiplies that by the same factor for every gene. Levels are summed over stretches of cells as the sparse
matrix is read, so what is held does not grow with the number of cells.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phylovision_cli.model.arrays import Array, Sparse, with_values
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.projection import Adjustment, orthonormal
from phylovision_cli.stats.workers import Workers

LEAST_CELLS = 10
MOST_CLADES = 400
_LOG_SIZE_STEP = 0.1
_CAP_SDS = 4
_LEAST_SD = 1e-3
_WEIGHT_QUANTILE = 0.9
_EVEN_STRETCHES = 72


@dataclass(frozen=True, eq=False)
class Clades:
    """Chooses the clades that can be compared with the other cells of their groups, and those that are searched."""

    tree: Tree
    within: Groups

    @cached_property
    def information(self) -> Array:
        """Return, for each node, the variance of its clade's sum of values that have unit variance within groups.

        With one group of N cells, it is n(1 − n/N). It is 0 for a clade that is too small, or that leaves too few cells
        of its groups outside, as when it is a whole sample.
        """
        tree, information = self.tree, np.zeros(self.tree.n_nodes)
        nodes = np.flatnonzero((tree.leaf_count >= LEAST_CELLS) & (tree.n_leaves - tree.leaf_count >= LEAST_CELLS))
        first, size = tree.first_leaf[nodes], tree.leaf_count[nodes]
        by_group = np.split(np.argsort(self.within.codes, kind="stable"), np.cumsum(self.within.sizes)[:-1])
        for cells in by_group:
            inside = np.searchsorted(cells, first + size) - np.searchsorted(cells, first)
            information[nodes] += inside * (1 - inside / len(cells))
        return np.where(information >= LEAST_CELLS / 2, information, 0)

    @cached_property
    def searched(self) -> Array:
        """Return the nodes of up to 400 clades, the largest first, leaving out any that is much like its parent.

        In a balanced tree these are the clades of about N/200 cells or more. Without the thinning, the nested clades
        along one long spine could take every place.
        """
        tree, nodes = self.tree, np.flatnonzero(self.information)
        steps = np.floor(np.log([tree.leaf_count, np.maximum(self.information, 1)]) / _LOG_SIZE_STEP)
        nodes = nodes[(steps[:, nodes] != steps[:, tree.parent[nodes]]).any(axis=0)]
        return np.asarray(nodes[np.argsort(-tree.leaf_count[nodes], kind="stable")[:MOST_CLADES]])

    def cells_of(self, node: int) -> Array:
        """Return the mask of the cells under a node."""
        place = np.arange(self.tree.n_leaves) - self.tree.first_leaf[node]
        return np.asarray((place >= 0) & (place < self.tree.leaf_count[node]))

    def nested_with(self, node: int) -> Array:
        """Return the mask of the nodes that share cells with this one: itself, its ancestors and its descendants."""
        first, past = self.tree.first_leaf, self.tree.first_leaf + self.tree.leaf_count
        return np.asarray((first < past[node]) & (past > first[node]))

    def is_outnumbered(self, node: int) -> bool:
        """Return whether the other cells of a clade's groups outnumber it, even without their largest lineage.

        If so, a difference arose in the clade. If not, the opposite change in that one lineage would look the same.
        """
        inside = self.cells_of(node)
        others = np.isin(self.within.codes, self.within.codes[inside]) & ~inside
        largest = self.tree.clade_sums(others.astype(np.int64))[~self.nested_with(node)].max()
        return bool(others.sum() - largest >= inside.sum())


def relative_levels(expression: Expression, genes: Array) -> Sparse:
    """Return some genes' shares of each cell's total, as multiples of each gene's mean, as genes × cells.

    A share is first capped at the gene's mean plus four SDs. Logged values were scaled for depth already, and are only
    unlogged. Each gene must be seen in some cell.
    """
    block = expression.stored(genes, np.float32).T
    n_seen, n_cells = np.diff(block.indptr), expression.n_cells

    def mean_of(values: Array) -> Array:
        return np.asarray(np.add.reduceat(values, block.indptr[:-1]) / n_cells)

    if expression.has_counts:
        shares = block.data / expression.depth.astype(np.float32).take(block.indices)
    else:
        shares = np.expm1(block.data * np.float32(np.log(2)))
    mean = mean_of(shares)
    cap = mean + _CAP_SDS * np.sqrt(np.maximum(mean_of(np.square(shares)) - mean**2, 0))
    np.minimum(shares, np.repeat(cap, n_seen), out=shares)
    shares /= np.repeat(mean_of(shares), n_seen)
    return with_values(block, shares)


class CladeLevels:
    """Holds the sums of some genes' relative levels over stretches of cells, net of depth and of the groups' means."""

    def __init__(
        self, expression: Expression, genes: Array, clades: Clades, adjustment: Adjustment, workers: Workers
    ) -> None:
        """Read the `genes` once, a block at a time. They are places in the matrix, in any order."""
        self.expression, self.genes, self.clades, self.adjustment = expression, genes, clades, adjustment
        tree, n_cells, within = clades.tree, expression.n_cells, adjustment.within
        first, size = tree.first_leaf[clades.searched], tree.leaf_count[clades.searched]
        even = np.linspace(0, n_cells, _EVEN_STRETCHES + 1).astype(np.int64)
        self.edges = np.unique(np.concatenate([first, first + size, even]))
        """A stretch of cells runs from one edge to the next. Every searched clade begins and ends at an edge."""
        stretches = Groups.of_codes(np.repeat(self.edges[:-1], np.diff(self.edges)))
        depth = orthonormal(within.centre(adjustment.depth))
        groups_in_stretches, depth_in_stretches = stretches.sums(within.one_hot.T), stretches.sums(depth)
        self._running = np.zeros((len(self.edges), len(genes)), dtype=np.float32)
        self.sd = np.empty(len(genes))
        column_of = np.empty(len(expression.genes), dtype=np.int64)
        column_of[genes] = np.arange(len(genes))

        def read(block: Array) -> Array:
            levels, columns = relative_levels(expression, block), column_of[block]
            in_stretches, slopes = stretches.sums(levels), levels @ depth.T
            means = (within.sums(levels) if len(within) > 1 else in_stretches.sum(axis=1, keepdims=True)) / within.sizes
            squares = np.add.reduceat(np.square(levels.data), levels.indptr[:-1], dtype=np.float64)
            squares -= np.square(means) @ within.sizes + np.square(slopes).sum(axis=1)
            self.sd[columns] = sd = np.sqrt(np.maximum(squares / n_cells, _LEAST_SD**2))
            sums = in_stretches - means @ groups_in_stretches - slopes @ depth_in_stretches
            self._running[1:, columns] = np.cumsum(sums, axis=1).T
            return np.asarray(np.maximum(sd, 1).astype(np.float32) ** -2 @ levels)

        weighted = sum(workers.each(read, expression.blocks(np.sort(genes))), np.zeros((1, n_cells)))
        self.baseline = adjustment(weighted / np.sum(np.maximum(self.sd, 1) ** -2))[0]
        """This is each cell's mean level over all the genes. It falls where a few abundant genes take more counts."""
        self.weights = np.minimum(1 / self.sd, np.quantile(1 / self.sd, _WEIGHT_QUANTILE))
        """Each gene's weight is 1 / SD, capped so that the most abundant genes do not decide alone."""

    def between(self, first: Array, past: Array) -> Array:
        """Return the sums over the cells from each of `first` up to its `past`, as rows × genes. Both must be edges."""
        start, stop = np.searchsorted(self.edges, [first, past])
        return np.asarray(self._running[stop] - self._running[start])

    def cell_scores(self, run: slice) -> Array:
        """Return each cell's mean level over a run of the genes, with squared weights, net of depth and groups."""
        weights = np.zeros(len(self.expression.genes))
        weights[self.genes[run]] = np.square(self.weights[run]) / np.square(self.weights[run]).sum()
        blocks = self.expression.blocks(np.sort(self.genes[run]))
        scores = sum(weights[block] @ relative_levels(self.expression, block) for block in blocks)
        return np.asarray(self.adjustment(np.array([scores]))[0])

    def indicator(self, node: int) -> Array:
        """Return a clade's indicator over the cells, net of depth and of the groups' means."""
        return np.asarray(self.adjustment(self.clades.cells_of(node)[None].astype(np.float64))[0])

    def contrast(self, node: int) -> Array:
        """Return the weights over cells whose product with any values is their step in a clade, net of depth."""
        inside = self.indicator(node)
        return np.asarray(inside / (inside @ inside))
