"""Autocorrelation of one column, and its p-value under shuffling of the cells that have a value."""

from collections.abc import Callable

import numpy as np

from phylovision_cli.analysis.graph.graph import Graph
from phylovision_cli.analysis.ranks import average_ranks, standardised
from phylovision_cli.analysis.significance import DRAWS, empirical_p
from phylovision_cli.analysis.workers import Workers, random_stream, row_blocks, slices
from phylovision_cli.model.arrays import Array

Statistic = Callable[[Array], Array]
"""Takes arrangements of a column (arrangements × cells) to a number for each."""

_FEWEST_DRAWS = 500
_EDGE_BUDGET = 200_000 * DRAWS
_MOST_LEVELS_BY_PRODUCTS = 40
_PRODUCT_WIDTH = 128


def numeric_statistic(values: Array, graph: Graph) -> tuple[Array, Statistic, int]:
    """The column as the statistic takes it, the statistic (C'), and the number of draws."""
    return standardised(average_ranks(values[None]))[0], graph.c_prime_of_standardised, DRAWS


def categorical_statistic(codes: Array, graph: Graph) -> tuple[Array, Statistic, int]:
    """The same for Cramér's V. Each draw costs much more, so large graphs get fewer."""
    n_levels = int(codes.max()) + 1
    tables = _tables_by_products if n_levels <= _MOST_LEVELS_BY_PRODUCTS else _tables_by_counting

    def statistic(arrangements: Array) -> Array:
        groups = slices(len(arrangements), max(_PRODUCT_WIDTH // n_levels, 1))
        return np.concatenate([cramers_v(tables(arrangements[group], n_levels, graph)) for group in groups])

    return codes, statistic, min(max(_EDGE_BUDGET // graph.weights.nnz, _FEWEST_DRAWS), DRAWS)


def _tables_by_products(arrangements: Array, n_levels: int, graph: Graph) -> Array:
    """H'wH for each arrangement's one-hot H."""
    one_hot = np.eye(n_levels)[arrangements.T]
    side_by_side = one_hot.reshape(len(one_hot), -1)
    tables = np.zeros((len(arrangements), n_levels, n_levels))
    for rows, columns, block in graph.weight_blocks:
        around = (block @ side_by_side[columns]).reshape(one_hot[rows].shape)
        tables += one_hot[rows].transpose(1, 2, 0) @ around.transpose(1, 0, 2)
    return tables


def _tables_by_counting(arrangements: Array, n_levels: int, graph: Graph) -> Array:
    """The same, at a cost that does not grow with the number of levels."""
    weights = graph.weights
    pairs = (np.repeat(labels * n_levels, np.diff(weights.indptr)) + labels[weights.indices] for labels in arrangements)
    return np.array([np.bincount(pair, weights.data, n_levels**2) for pair in pairs]).reshape(-1, n_levels, n_levels)


def cramers_v(tables: Array) -> Array:
    rows, columns = tables.sum(axis=2), tables.sum(axis=1)
    freedom = np.minimum(np.count_nonzero(rows, axis=1), np.count_nonzero(columns, axis=1)) - 1
    expected = rows[:, :, None] * columns[:, None, :]
    chi_squared_over_total = (tables**2 / np.where(expected > 0, expected, 1)).sum(axis=(1, 2)) - 1
    return np.where(freedom > 0, np.sqrt(np.maximum(chi_squared_over_total, 0) / np.maximum(freedom, 1)), 0.0)


def permutation_p(values: Array, statistic: Statistic, draws: int, seed: int, workers: Workers) -> float:
    def draw(block: slice) -> Array:
        copies = np.tile(values, (block.stop - block.start, 1))
        return statistic(random_stream(seed, "shuffles", block.start).permuted(copies, axis=1, out=copies))

    null = np.concatenate(workers.map(draw, row_blocks(draws, len(values))))
    return float(empirical_p(statistic(values[None])[0], null))
