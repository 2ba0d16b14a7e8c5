"""Autocorrelation of one column, and its p-value under shuffling of the cells that have a value."""

from collections.abc import Callable

import numpy as np

from phylovision_cli.analysis.graph.graph import Graph
from phylovision_cli.analysis.ranks import average_ranks, standardised
from phylovision_cli.analysis.significance import DRAWS, empirical_p
from phylovision_cli.analysis.workers import Workers, random_stream, row_blocks
from phylovision_cli.model.arrays import Array

Statistic = Callable[[Array], Array]
"""Takes arrangements of a column (arrangements × cells) to a number for each."""

_FEWEST_DRAWS = 500
_EDGE_BUDGET = 100_000 * DRAWS


def numeric_statistic(values: Array, graph: Graph) -> tuple[Array, Statistic, int]:
    """The column as the statistic takes it, the statistic (C'), and the number of draws."""
    return standardised(average_ranks(values[None]))[0], graph.c_prime_of_standardised, DRAWS


def categorical_statistic(codes: Array, graph: Graph) -> tuple[Array, Statistic, int]:
    """The same for Cramér's V, whose every draw walks all edges, so that large graphs get fewer."""
    weights, n_levels = graph.weights, int(codes.max()) + 1
    degree = np.diff(weights.indptr)

    def statistic(arrangements: Array) -> Array:
        pairs = (np.repeat(labels * n_levels, degree) + labels.take(weights.indices) for labels in arrangements)
        return np.array(
            [cramers_v(np.bincount(pair, weights.data, n_levels**2).reshape(n_levels, -1)) for pair in pairs]
        )

    return codes, statistic, min(max(_EDGE_BUDGET // weights.nnz, _FEWEST_DRAWS), DRAWS)


def cramers_v(table: Array) -> float:
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    freedom = min(np.count_nonzero(rows), np.count_nonzero(columns)) - 1
    if freedom < 1:
        return 0.0
    chi_squared_over_total = (1 / np.where(rows > 0, rows, 1)) @ table**2 @ (1 / np.where(columns > 0, columns, 1)) - 1
    return float(np.sqrt(max(chi_squared_over_total, 0) / freedom))


def permutation_p(values: Array, statistic: Statistic, draws: int, seed: int, workers: Workers) -> float:
    def draw(block: slice) -> Array:
        copies = np.tile(values, (block.stop - block.start, 1))
        return statistic(random_stream(seed, "shuffles", block.start).permuted(copies, axis=1, out=copies))

    null = np.concatenate(workers.map(draw, row_blocks(draws, len(values))))
    return float(empirical_p(statistic(values[None])[0], null))
