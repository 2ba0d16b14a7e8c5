"""The neighbour graph, and the autocorrelation of values on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from phylovision_cli.analysis.kernels.graph.blocks import Block, QuadraticForm, dense_blocks
from phylovision_cli.analysis.kernels.groups import Groups
from phylovision_cli.analysis.kernels.mantel import Sums
from phylovision_cli.analysis.kernels.ranks import average_ranks, standardised
from phylovision_cli.model.arrays import Array, Sparse


@dataclass(frozen=True, eq=False)
class Graph:
    share: Sparse
    """Cells × cells. Each row sums to K."""
    weights: Sparse
    """Shares that fall with distance. Each row sums to 1."""

    @property
    def n_cells(self) -> int:
        return int(self.share.shape[0])

    @cached_property
    def pair_weights(self) -> Sparse:
        """S: symmetric, with a zero diagonal."""
        return sparse.csr_array(self.share + self.share.T)

    @cached_property
    def pair_sums(self) -> Sums:
        """Of S."""
        pairs = self.pair_weights
        degree = pairs.sum(axis=1).astype(np.float64)
        return Sums(degree.sum(), degree @ degree, np.square(pairs.data).sum(dtype=np.float64))

    @cached_property
    def pair_form(self) -> QuadraticForm:
        """x'Sx."""
        return QuadraticForm(self.pair_weights)

    @cached_property
    def weight_blocks(self) -> list[Block]:
        return dense_blocks(self.weights)

    @cached_property
    def _mean_squared_difference(self) -> QuadraticForm:
        weights = self.weights.astype(np.float32, copy=False)
        both_ways = weights + weights.T
        both_ways.data /= np.float32(weights.data.sum(dtype=np.float64))
        return QuadraticForm(sparse.diags_array(both_ways.sum(axis=1), format="csr") - both_ways)

    def among(self, cells: Array) -> Self:
        """Only the cells of a mask, and the edges between them."""
        return self if cells.all() else type(self)(self.share[cells][:, cells], self.weights[cells][:, cells])

    def c_prime(self, ranks: Array) -> Array:
        """1 - Geary's C for each row: 0 where neighbours are no more alike than any cells, 1 where they are equal.

        C' = 1 - (N - 1) sum w_ij (x_i - x_j)^2 / (2 sum(w) sum (x_i - mean x)^2); NaN for a constant.
        """
        scaled = standardised(ranks)
        return np.where(scaled.any(axis=1), self.c_prime_of_standardised(scaled), np.nan)

    def c_prime_within(self, scores: Array, within: Groups) -> Array:
        """The C' of the ranks of each row, once it is centred within the groups."""
        return self.c_prime(average_ranks(within.centre(scores) if len(within) > 1 else scores))

    def c_prime_of_standardised(self, scaled: Array) -> Array:
        return np.asarray(1 - (self.n_cells - 1) / (2 * self.n_cells) * self._mean_squared_difference(scaled))
