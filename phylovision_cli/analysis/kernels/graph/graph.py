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
from phylovision_cli.analysis.kernels.workers import slices
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.memory import release_memory

_MOST_EDGES_WITH_COPIES = 2**25
_FORMS_OF_PAIRS = ("pair_weights", "pair_form")
_FORMS_OF_WEIGHTS = ("weight_blocks", "_linked_part", "_mean_squared_difference")


@dataclass(frozen=True, eq=False)
class Graph:
    share: Sparse
    """Cells × cells. Each row sums to K, or to the number of a cell's relatives if it has fewer."""
    weights: Sparse
    """Shares that fall with distance. Each row sums to 1."""

    @property
    def n_cells(self) -> int:
        return int(self.share.shape[0])

    @cached_property
    def pair_weights(self) -> Sparse:
        """S: symmetric, with a zero diagonal."""
        self.save_memory(keeping=_FORMS_OF_PAIRS)
        return sparse.csr_array(self.share + self.share.T)

    @cached_property
    def pair_sums(self) -> Sums:
        """Of S."""
        pairs = self.pair_weights
        squares = sum(np.square(pairs.data[some]).sum(dtype=np.float64) for some in slices(pairs.nnz, 2**22))
        return Sums(self.degree.sum(), self.degree @ self.degree, squares)

    @cached_property
    def degree(self) -> Array:
        """The sums of the rows of S."""
        return self.around(np.ones(self.n_cells)).astype(np.float64)

    def around(self, by_cell: Array) -> Array:
        """S times some values, without making S."""
        by_cell = by_cell.astype(self.share.dtype, copy=False)
        return np.asarray(self.share @ by_cell + self.share.T @ by_cell)

    @cached_property
    def pair_form(self) -> QuadraticForm:
        """x'Sx."""
        return QuadraticForm(self.n_cells, self.pair_weights.__getitem__)

    @cached_property
    def weight_margins(self) -> tuple[Array, Array]:
        """The sums of the weights' rows and of their columns, in double precision."""
        return self.weights @ np.ones(self.n_cells), np.ones(self.n_cells) @ self.weights

    @cached_property
    def weight_blocks(self) -> list[Block]:
        return dense_blocks(self.weights)

    @cached_property
    def _mean_squared_difference(self) -> QuadraticForm:
        self.save_memory(keeping=_FORMS_OF_WEIGHTS)
        outgoing = self.weights.astype(np.float32, copy=False)
        incoming, total = sparse.csr_array(outgoing.T), np.float32(outgoing.data.sum(dtype=np.float64))

        def laplacian(rows: slice) -> Sparse:
            both_ways = outgoing[rows] + incoming[rows]
            both_ways.data /= total
            degree = sparse.diags_array(both_ways.sum(axis=1), offsets=rows.start, shape=both_ways.shape, format="csr")
            return degree - both_ways

        return QuadraticForm(self.n_cells, laplacian)

    def save_memory(self, keeping: tuple[str, ...] = ()) -> None:
        """A large graph drops its other forms, each as large as itself. They are made again when they are needed."""
        if self.share.nnz > _MOST_EDGES_WITH_COPIES:
            for form in {*_FORMS_OF_PAIRS, *_FORMS_OF_WEIGHTS} - {*keeping}:
                vars(self).pop(form, None)
            release_memory()

    def among(self, cells: Array) -> Self:
        """Only the cells of a mask, and the edges between them."""
        if cells.all():
            return self
        return self._linked_part if (cells == self._is_linked).all() else self._part(cells)

    def _part(self, cells: Array) -> Self:
        return type(self)(self.share[cells][:, cells], self.weights[cells][:, cells])

    @cached_property
    def _is_linked(self) -> Array:
        return np.asarray(np.diff(self.share.indptr) > 0)

    @cached_property
    def _linked_part(self) -> Self:
        return self._part(self._is_linked)

    def c_prime(self, ranks: Array) -> Array:
        """1 - Geary's C for each row: 0 where neighbours are no more alike than any cells, 1 where they are equal.

        C' = 1 - (N - 1) sum w_ij (x_i - x_j)^2 / (2 sum(w) sum (x_i - mean x)^2); NaN for a constant.
        Cells without neighbours are left out: if they differed from the rest, any neighbours would seem alike.
        """
        if not self._is_linked.all():
            return self._linked_part.c_prime(average_ranks(ranks[:, self._is_linked]))
        scaled = standardised(ranks)
        return np.where(scaled.any(axis=1), self.c_prime_of_standardised(scaled), np.nan)

    def c_prime_within(self, scores: Array, within: Groups) -> Array:
        """The C' of the ranks of each row, once it is centred within the groups."""
        return self.c_prime(average_ranks(within.centre(scores) if len(within) > 1 else scores))

    def c_prime_of_standardised(self, scaled: Array) -> Array:
        return np.asarray(1 - (self.n_cells - 1) / (2 * self.n_cells) * self._mean_squared_difference(scaled))
