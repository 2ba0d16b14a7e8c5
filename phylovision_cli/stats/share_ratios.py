"""Compares each gene's share of all counts between two groups of cells, within strata, by Mantel and Haenszel's ratio.

A share is a ratio of sums, so it does not move with sequencing depth. A mean of logs does, since a shallow cell has
more zeros.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from phylovision_cli.model.arrays import Array, Sparse, with_values
from phylovision_cli.model.expression import Expression
from phylovision_cli.stats.workers import SERIAL, Workers

LEAST_EXPECTED = 5
"""A gene has a ratio only if equal shares would give it this many counts, or clumps of counts, on each side."""


class _Libraries(NamedTuple):
    """Holds each cell's total of unlogged values, and the value that one count has in that cell."""

    totals: Array
    units: Array


def log_share_ratios(
    expression: Expression, genes: Array, is_inside: Array, stratifications: Sequence[Array], workers: Workers = SERIAL
) -> Array:
    """Return log2 of each gene's share of the counts inside over its share outside, as stratifications × `genes`.

    A stratification gives each cell the number of its stratum, or -1 to leave it out. Some stratum of each must have
    cells on both sides. A gene that is too rare to measure has NaN. The expression must not be centred.
    """
    libraries = _libraries(expression, workers)
    contrasts = [_Contrast(libraries, is_inside, strata) for strata in stratifications]

    def of_block(block: Array) -> Array:
        values = _unlogged(expression, block)
        squares = with_values(values, np.square(values.data))
        return np.array([contrast.log_ratios(values, squares) for contrast in contrasts])

    return np.hstack(workers.map(of_block, expression.blocks(genes)))


class _Contrast:
    """Compares the two sides within one set of strata.

    A cell's weight is the other side's share of its stratum's counts. Both sides then have the same weighted total in
    every stratum, and so the same mix of strata.
    """

    def __init__(self, libraries: _Libraries, is_inside: Array, strata: Array) -> None:
        self._totals, self._units = libraries
        sizes = _by_stratum(self._totals, is_inside, strata)
        cells = np.flatnonzero((sizes.min(axis=0) > 0)[strata] & (strata >= 0) & (self._totals > 0))
        side = (~is_inside[cells]).astype(np.int64)
        self._weights = np.zeros((2, len(strata)))
        self._weights[side, cells] = sizes[1 - side, strata[cells]] / sizes.sum(axis=0)[strata[cells]]
        codes = np.unique(strata[cells], return_inverse=True)[1]
        # This matrix is strata × cells, and turns counts into the sum of the cells' shares in each stratum.
        self._to_shares = sparse.csr_array((1 / self._totals[cells], (codes, cells)), (codes.max() + 1, len(strata)))

    def log_ratios(self, values: Sparse, squares: Sparse) -> Array:
        """Return the log2 ratio of each gene of a block, from its values (cells × genes) and their squares.

        The logarithm of a noisy sum is too low on average, and more so on the smaller side, which would pass for a
        difference in every tumour alike. Counts come in clumps, whose size is the sum's variance over its mean. Adding
        half a clump to each side removes that bias, and for Poisson counts it is half a count.
        """
        sums, totals = self._weights @ values, self._totals
        by_depth = self._weights**2 * totals / (self._weights[0] @ totals)
        clumps = (by_depth @ self._units)[:, None] + np.outer(by_depth @ totals, self._dispersions(values, squares))
        n_expected = (sums / clumps).sum(axis=0) / (1 / clumps).sum(axis=0) / clumps.max(axis=0)
        inside, outside = np.log2(sums + clumps / 2)
        return np.where(n_expected >= LEAST_EXPECTED, inside - outside, np.nan)

    def _dispersions(self, values: Sparse, squares: Sparse) -> Array:
        """Return each gene's variance of share among the cells of a stratum, less counting noise, over its mean.

        Every cell weighs the same, or the deeper side alone would decide which genes are too rare.
        """
        per_count = self._to_shares.sum(axis=0)
        of_cells = per_count**2 @ squares - (per_count**2 * self._units) @ values
        # In this order of the factors, SciPy converts the small matrix and not the large one.
        by_stratum = values.T @ self._to_shares.T
        spreads, sums = of_cells - by_stratum.power(2) @ (1 / np.diff(self._to_shares.indptr)), by_stratum.sum(axis=1)
        return np.asarray(np.divide(spreads, sums, out=np.zeros_like(sums), where=(spreads > 0) & (sums > 0)))


def n_paired(is_inside: Array, strata: Array) -> int:
    """Return how many cells inside could each be paired with a cell of the same stratum outside."""
    return int(_by_stratum(np.ones(len(strata)), is_inside, strata).min(axis=0).sum())


def _by_stratum(per_cell: Array, is_inside: Array, strata: Array) -> Array:
    """Return the sums of a value of the cells, as 2 × strata, with those inside first."""
    sides = (side & (strata >= 0) for side in (is_inside, ~is_inside))
    return np.array([np.bincount(strata[side], per_cell[side], max(strata.max() + 1, 1)) for side in sides])


def _unlogged(expression: Expression, genes: Array) -> Sparse:
    """Return the counts of some genes or, if there are none, the values before their logarithm was taken."""
    block = expression.stored(genes)
    return block if expression.has_counts else with_values(block, np.exp2(block.data) - 1)


def _libraries(expression: Expression, workers: Workers) -> _Libraries:
    """Return the cells' totals and units. In normalised data, one count is taken to be a cell's least value."""
    if expression.has_counts:
        return _Libraries(expression.depth, np.ones(expression.n_cells))

    def of_block(genes: Array) -> tuple[Array, Array]:
        block, least = _unlogged(expression, genes), np.full(expression.n_cells, np.inf)
        np.minimum.at(least, block.indices, np.where(block.data > 0, block.data, np.inf))
        return block.sum(axis=1), least

    totals, least = zip(*workers.map(of_block, expression.blocks()), strict=True)
    return _Libraries(np.sum(totals, axis=0), np.nan_to_num(np.min(least, axis=0), posinf=0))
