"""Measures the autocorrelation of one column, and gives it a p-value by shuffling the cells that have a value."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.ranks import average_ranks, standardised
from phylovision_cli.stats.significance import DRAWS, draws_reaching, empirical_p
from phylovision_cli.stats.workers import Workers, null_stream, slices

Statistic = Callable[[Array], Array]
"""Such a function takes arrangements of a column (arrangements × cells) to a number for each."""


class Test(NamedTuple):
    """Holds all that `permutation_p` needs to test one column for autocorrelation."""

    values: Array
    """This is the column in the form that the statistic takes: standardised ranks, or codes of levels."""
    statistic: Statistic
    draws: int
    least_sd: float
    """This is a floor for the statistic's SD under shuffling.

    A few shuffles understate that SD where nearly all cells have one value.
    """
    reported: float
    """This is the column's C′ or Cramér's V. A label is tested by another statistic, since V has no sign."""
    n_odd: int
    """This counts the cells of the rarest level, or the cells that lack the commonest number."""


_BLOCK_DRAWS = 24
_ENOUGH_REACHING = 20
_PLAIN_Z, _PLAIN_Z_WITH_FEW_ODD, _FEW_ODD = 15, 100, 30
"""Shuffling stops early once the observed statistic is this many SDs above the shuffles' mean.

A shuffle gets so far less than once in a thousand times, even by putting two of a few odd cells side by side.
"""
_FEWEST_DRAWS = 500
_EDGE_BUDGET = 200_000 * DRAWS
_MOST_LEVELS_BY_PRODUCTS = 40
_PRODUCT_WIDTH = 128
_PRODUCT_VALUES = 2**25


def numeric_test(values: Array, graph: Graph) -> Test:
    """Set up the permutation test of C′ (1 − Geary's C) for the ranks of one numeric column."""
    ranks = standardised(average_ranks(values[None]))[0]
    n_odd = len(values) - np.unique(values, return_counts=True)[1].max()
    statistic = graph.c_prime_of_standardised
    return Test(ranks, statistic, _draws(graph, cost=0.25), graph.weights.nnz**-0.5, statistic(ranks[None])[0], n_odd)


def _draws(graph: Graph, cost: float) -> int:
    """Return the number of shuffles to make, from 500 to 3,000. More edges, or a greater `cost` of each, give fewer."""
    return min(max(int(_EDGE_BUDGET / (cost * graph.weights.nnz)), _FEWEST_DRAWS), DRAWS)


def categorical_test(codes: Array, graph: Graph) -> Test:
    """Set up the permutation test of one label: whether neighbours have the same level more often than by chance.

    Cramér's V is as large where sisters are always split between two levels as where they never are. So V is only
    reported, and the test is of the diagonal of the same table.
    """
    n_levels = int(codes.max()) + 1
    tables = _tables_by_products if n_levels <= _MOST_LEVELS_BY_PRODUCTS else _tables_by_counting
    # In a large graph chi squared is a millionth of the total, which sums in single precision would drown.
    outgoing, incoming = graph.weight_margins

    def with_margins(arrangements: Array) -> tuple[Array, Array, Array]:
        # With many levels a table has more entries than the graph has edges, so its margins come from the cells.
        rows = np.array([np.bincount(labels, outgoing, n_levels) for labels in arrangements])
        columns = np.array([np.bincount(labels, incoming, n_levels) for labels in arrangements])
        return tables(arrangements, n_levels, graph), rows, columns

    def statistic(arrangements: Array) -> Array:
        width = min(_PRODUCT_WIDTH, _PRODUCT_VALUES // len(codes))
        groups = slices(len(arrangements), max(width // n_levels, 1))
        return np.concatenate([_agreement(*with_margins(arrangements[group])) for group in groups])

    cramers_v = _cramers_v(*with_margins(codes[None]))[0]
    return Test(codes, statistic, _draws(graph, cost=1), graph.weights.nnz**-0.5, cramers_v, np.bincount(codes).min())


def _tables_by_products(arrangements: Array, n_levels: int, graph: Graph) -> Array:
    """Return, for each arrangement of labels, the total edge weight from each level to each level.

    It is computed as H'wH for the arrangement's one-hot matrix H, which is fast for few levels.
    """
    one_hot = (np.ascontiguousarray(arrangements.T)[:, :, None] == np.arange(n_levels)).astype(np.float64)
    side_by_side = one_hot.reshape(len(one_hot), -1)
    tables = np.zeros((len(arrangements), n_levels, n_levels))
    for rows, columns, block in graph.weight_blocks:
        own = one_hot[rows]
        around = (block @ side_by_side[columns]).reshape(own.shape)
        tables += own.transpose(1, 2, 0) @ around.transpose(1, 0, 2)
    return tables


def _tables_by_counting(arrangements: Array, n_levels: int, graph: Graph) -> Array:
    """Return, for each arrangement of labels, the total edge weight from each level to each level.

    Each edge's weight is added to the entry of its two labels, which is fast for many levels.
    """
    weights, values = graph.weights, graph.weights.data.astype(np.float64, copy=False)
    tables = np.empty((len(arrangements), n_levels, n_levels))
    for labels, table in zip(arrangements.astype(np.int32), tables, strict=True):
        entries = np.repeat(labels, np.diff(weights.indptr)), labels.take(weights.indices)
        sparse.coo_array((values, entries), shape=table.shape).toarray(out=table)
    return tables


def _agreement(tables: Array, rows: Array, columns: Array) -> Array:
    """Return, for each table, how far its diagonal exceeds chance: (Σ T_kk / √(row_k column_k) - 1) / √(levels - 1).

    Each level counts alike whatever its size, and the scaling gives about the SD that C′ has under shuffling.
    """
    scale = np.sqrt(rows * columns)
    diagonal = np.diagonal(tables, axis1=1, axis2=2) / np.where(scale > 0, scale, 1)
    return np.asarray((diagonal.sum(axis=1) - 1) / np.sqrt(max(tables.shape[1] - 1, 1)))


def _cramers_v(tables: Array, rows: Array, columns: Array) -> Array:
    """Return Cramér's V of each contingency table, given its row and column sums. The tables are overwritten."""
    freedom = np.minimum(np.count_nonzero(rows, axis=1), np.count_nonzero(columns, axis=1)) - 1
    per_row, per_column = 1 / np.where(rows > 0, rows, 1), 1 / np.where(columns > 0, columns, 1)
    squares = np.square(tables, out=tables)
    chi_squared_over_total = (per_row[:, None, :] @ squares @ per_column[:, :, None]).ravel() - 1
    return np.where(freedom > 0, np.sqrt(np.maximum(chi_squared_over_total, 0) / np.maximum(freedom, 1)), 0.0)


def permutation_p(test: Test, workers: Workers, within: Groups | None = None) -> float:
    """Return the upper-tail p-value of a column's autocorrelation, by shuffling its values within the given groups.

    Without groups, all cells are shuffled together. Shuffling stops early once 20 shuffles have reached the observed
    value (Besag and Clifford 1991). It also stops if none comes near, and the p-value is then 1 / 3,001.
    """
    parts: list[slice | Array] = [slice(None)]
    if within is not None and len(within) > 1:
        parts = [np.flatnonzero(within.codes == one) for one in range(len(within))]
    values, statistic, draws, least_sd, _, n_odd = test
    plain_z = _PLAIN_Z_WITH_FEW_ODD if n_odd < _FEW_ODD else _PLAIN_Z

    def draw(block: slice) -> Array:
        copies, random = np.tile(values, (block.stop - block.start, 1)), null_stream("shuffles", block.start)
        for cells in parts:
            copies[:, cells] = random.permuted(copies[:, cells], axis=1)
        return statistic(copies)

    observed, null = statistic(values[None])[0], np.empty(0)
    blocks = slices(draws, _BLOCK_DRAWS)
    for done, until in pairwise([0, 2, 8, 32, max(len(blocks), 32)]):
        null = np.concatenate([null, *workers.map(draw, blocks[done:until])])
        if draws_reaching(observed, null) >= _ENOUGH_REACHING:
            break
        if observed - null.mean() > plain_z * max(null.std(), least_sd):
            return 1 / (1 + DRAWS)  # the floor of fewer draws would fail the FDR among a few dozen columns
    return float(empirical_p(observed, null))
