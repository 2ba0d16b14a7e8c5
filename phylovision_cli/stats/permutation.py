"""Measures the autocorrelation of one column, and gives it a p-value by shuffling the cells that have a value."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from operator import add
from typing import NamedTuple

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.pair_weights import runs_in_double_precision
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
    alike = _alike_by_products if n_levels <= _MOST_LEVELS_BY_PRODUCTS else _alike_by_counting
    outgoing, incoming = graph.weight_margins

    def statistic(arrangements: Array) -> Array:
        rows = np.array([np.bincount(labels, outgoing, n_levels) for labels in arrangements])
        columns = np.array([np.bincount(labels, incoming, n_levels) for labels in arrangements])
        return _agreement(alike(arrangements, rows + columns, graph), rows, columns)

    cramers_v = _cramers_v(codes, graph)
    return Test(codes, statistic, _draws(graph, cost=1), graph.weights.nnz**-0.5, cramers_v, np.bincount(codes).min())


def _alike_by_products(arrangements: Array, margins: Array, graph: Graph) -> Array:
    """Return the weight of the edges within each level, as arrangements × levels, by a way that is fast for few levels.

    `margins` holds the weight that leaves each level plus that which reaches it. The quadratic form of the level's
    indicator takes away the edges between it and other levels.
    """
    n_cells, n_levels = arrangements.shape[1], margins.shape[1]
    width, forms = min(_PRODUCT_WIDTH, _PRODUCT_VALUES // n_cells), []
    for group in slices(len(arrangements), max(width // n_levels, 1)):
        # In a large graph the excess over chance is so small that sums in single precision would drown it.
        one_hot = np.eye(n_levels).take(arrangements[group].T, axis=0)
        forms.append(graph.weight_form.of_columns(one_hot.reshape(n_cells, -1)))
    return np.asarray((margins + np.concatenate(forms).reshape(margins.shape)) / 2)


def _alike_by_counting(arrangements: Array, margins: Array, graph: Graph) -> Array:
    """Return the weight of the edges within each level, as arrangements × levels, by a way that is fast for many."""
    alike = np.zeros_like(margins)
    for rows, weights in runs_in_double_precision(graph.weights):
        for labels, sums in zip(arrangements.astype(np.int32), alike, strict=True):
            own = np.repeat(labels[rows], np.diff(weights.indptr))
            edges = np.flatnonzero(own == labels.take(weights.indices))
            sums += np.bincount(own[edges], weights.data[edges], len(sums))
    return alike


def _agreement(alike: Array, rows: Array, columns: Array) -> Array:
    """Return how far the diagonal of each table exceeds chance: (Σ T_kk / √(row_k column_k) - 1) / √(levels - 1).

    Each level counts alike whatever its size, and the scaling gives about the SD that C′ has under shuffling.
    """
    scale = np.sqrt(rows * columns)
    diagonal = alike / np.where(scale > 0, scale, 1)
    return np.asarray((diagonal.sum(axis=1) - 1) / np.sqrt(max(alike.shape[1] - 1, 1)))


def _cramers_v(codes: Array, graph: Graph) -> float:
    """Return Cramér's V of the table of the total edge weight from each level to each level."""
    one_hot = Groups.of_codes(codes).one_hot
    parts = (one_hot[rows].T @ (weights @ one_hot) for rows, weights in runs_in_double_precision(graph.weights))
    table = reduce(add, parts)
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    freedom = min(np.count_nonzero(rows), np.count_nonzero(columns)) - 1
    per_row, per_column = 1 / np.where(rows > 0, rows, 1), 1 / np.where(columns > 0, columns, 1)
    chi_squared_over_total = per_row @ table.power(2) @ per_column - 1
    return float(np.sqrt(max(chi_squared_over_total, 0) / freedom)) if freedom > 0 else 0.0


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
    for done, until in pairwise([0, 2, 4, 8, 16, 32, 64, max(len(blocks), 64)]):
        null = np.concatenate([null, *workers.map(draw, blocks[done:until])])
        if draws_reaching(observed, null) >= _ENOUGH_REACHING:
            break
        if observed - null.mean() > plain_z * max(null.std(), least_sd):
            return 1 / (1 + DRAWS)  # the floor of fewer draws would fail the FDR among a few dozen columns
    return float(empirical_p(observed, null))
