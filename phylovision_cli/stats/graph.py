"""Holds the graph of each cell's nearest neighbours, and measures the autocorrelation of values on it.

Two statistics are computed from it: the quadratic form x'Sx of Hotspot (DeTomaso and Yosef 2021), and C′ = 1 − Geary's
C, which VISION uses (DeTomaso et al. 2019).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.system import release_memory
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.ranks import average_ranks, standardised
from phylovision_cli.stats.workers import slices

FEWEST_CELLS = 4


_BLOCK_ROWS = 64
_ROWS_ASKED_FOR = 64 * _BLOCK_ROWS
_TURNED_CELLS = 256
"""This many cells are transposed at a time, so that the work stays in the processor's cache."""
_LEAST_DENSE_FILL = 0.06


_MOST_EDGES_WITH_COPIES = 2**25
_FORMS_OF_PAIRS = ("pair_weights", "pair_form")
_FORMS_OF_WEIGHTS = ("weight_blocks", "_linked_part", "_mean_squared_difference")

Block = tuple[slice, Array | slice, Array | Sparse]
"""A Block is part of a matrix: a slice of rows, the columns that those rows use, and the values there."""


class Sums(NamedTuple):
    """Sums holds the three totals of a symmetric matrix that a permutation variance needs.

    They are the sum of its entries, the sum of its squared row totals, and the sum of its squared entries.
    """

    total: Array | float
    row_squares: Array | float
    squares: Array | float


class QuadraticForm:
    """A QuadraticForm computes x'Ax for many vectors x, where A is a sparse, symmetric cells × cells matrix.

    Only the upper blocks of A are stored. Products are taken in float32, and summed in float64.
    """

    def __init__(self, n_cells: int, rows_of: Callable[[slice], Sparse]) -> None:
        """Build the blocks from `rows_of`, which returns a slice of the rows of A, so that A need never be whole."""
        self._blocks = []
        for run in slices(n_cells, _ROWS_ASKED_FOR):
            upper = rows_of(run).astype(np.float32)
            block_start = np.repeat(np.arange(run.start, run.stop) // _BLOCK_ROWS * _BLOCK_ROWS, np.diff(upper.indptr))
            # An entry to the right of the diagonal block stands for its mirror image too.
            upper.data *= (upper.indices >= block_start).astype(np.float32) + (
                upper.indices >= block_start + _BLOCK_ROWS
            )
            upper.eliminate_zeros()
            for rows in slices(upper.shape[0], _BLOCK_ROWS):
                self._blocks.append(_compact(upper[rows], slice(run.start + rows.start, run.start + rows.stop)))

    def __call__(self, values: Array) -> Array:
        """Return x'Ax for each row x of `values` (variables × cells)."""
        return self.of_columns(cells_first(values))

    def of_columns(self, by_cell: Array) -> Array:
        """Return x'Ax for each column x of `by_cell` (cells × variables)."""
        parts = np.empty((len(self._blocks), by_cell.shape[1]), dtype=np.float32)
        for part, (rows, columns, block) in zip(parts, self._blocks, strict=True):
            np.einsum("ij,ij->j", block @ by_cell[columns], by_cell[rows], out=part)
        return np.asarray(parts.sum(axis=0, dtype=np.float64))


@dataclass(frozen=True, eq=False)
class Graph:
    """A Graph links each cell to its K nearest neighbours, on the tree or in a space, as two sparse matrices."""

    share: Sparse
    """`share[i, j]` is 1 if cell j is a neighbour of cell i, or a fraction if j is tied at the K-th distance.

    Each row sums to K, or to the number of the cell's relatives if it has fewer.
    """
    weights: Sparse
    """The weights are the shares times a Gaussian kernel of distance, scaled so that each row sums to 1."""

    @property
    def n_cells(self) -> int:
        return int(self.share.shape[0])

    @cached_property
    def pair_weights(self) -> Sparse:
        """Return the symmetric pair weights S = share + share', which are cells × cells with a zero diagonal."""
        self.save_memory(keeping=_FORMS_OF_PAIRS)
        return sparse.csr_array(self.share + self.share.T)

    @cached_property
    def pair_sums(self) -> Sums:
        """Return the totals of the pair weights S that `shuffled_variance` needs."""
        pairs = self.pair_weights
        squares = sum(np.square(pairs.data[some]).sum(dtype=np.float64) for some in slices(pairs.nnz, 2**22))
        return Sums(self.degree.sum(), self.degree @ self.degree, squares)

    @cached_property
    def degree(self) -> Array:
        """Return each cell's weighted degree, which is the sum of its row of the pair weights S."""
        return self.around(np.ones(self.n_cells)).astype(np.float64)

    def around(self, by_cell: Array) -> Array:
        """Return S @ `by_cell`, the weighted sum of values over each cell's neighbours, without forming S."""
        by_cell = by_cell.astype(self.share.dtype, copy=False)
        return np.asarray(self.share @ by_cell + self.share.T @ by_cell)

    @cached_property
    def pair_form(self) -> QuadraticForm:
        """Return a function that computes the autocorrelation x'Sx for each row x, where S is the pair weights."""
        return QuadraticForm(self.n_cells, self.pair_weights.__getitem__)

    @cached_property
    def weight_margins(self) -> tuple[Array, Array]:
        """Return the row sums and the column sums of `weights`, in double precision."""
        return self.weights @ np.ones(self.n_cells), np.ones(self.n_cells) @ self.weights

    @cached_property
    def weight_blocks(self) -> list[Block]:
        """Return `weights` cut into dense blocks of rows, for fast products."""
        return dense_blocks(self.weights)

    @cached_property
    def _mean_squared_difference(self) -> QuadraticForm:
        """Return the quadratic form of the graph's Laplacian, which gives Σ w_ij (x_i − x_j)² / Σ w_ij."""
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
        """If the graph is large, drop its cached matrices, except those named in `keeping`.

        Each is as large as the graph itself, and is computed again when it is next needed.
        """
        if self.share.nnz > _MOST_EDGES_WITH_COPIES:
            for form in {*_FORMS_OF_PAIRS, *_FORMS_OF_WEIGHTS} - {*keeping}:
                vars(self).pop(form, None)
            release_memory()

    def among(self, cells: Array) -> Self:
        """Return the subgraph of the cells in the boolean mask `cells`. The weights are not scaled again."""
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
        """Return the autocorrelation C′ = 1 − Geary's C of each row of `ranks` (variables × cells).

            C′ = 1 − (N − 1) Σ w_ij (x_i − x_j)² / (2 Σ w_ij Σ (x_i − mean x)²)

        It is 0 where neighbours are no more alike than any two cells, 1 where they are equal, and NaN for a constant
        row. Cells without neighbours are left out: if they differed from the rest, any neighbours would seem alike.
        """
        if not self._is_linked.all():
            return self._linked_part.c_prime(average_ranks(ranks[:, self._is_linked]))
        scaled = standardised(ranks)
        return np.where(scaled.any(axis=1), self.c_prime_of_standardised(scaled), np.nan)

    def c_prime_within(self, scores: Array, within: Groups) -> Array:
        """Centre each row of `scores` within the groups, rank it, and return its C′ (1 − Geary's C).

        If there is only one group, the scores are ranked as they are.
        """
        return self.c_prime(average_ranks(within.centre(scores) if len(within) > 1 else scores))

    def c_prime_of_standardised(self, scaled: Array) -> Array:
        """Return C′ (1 − Geary's C) for rows that already have mean 0 and variance 1."""
        return np.asarray(1 - (self.n_cells - 1) / (2 * self.n_cells) * self._mean_squared_difference(scaled))


def shuffled_variance(first: Sums, second: Sums, n: int) -> Array | float:
    """Return the variance of Σ A_ij B_ij over all permutations of the `n` cells, as in Mantel's (1967) test.

    A and B are symmetric with zero diagonals, and `first` and `second` are their `Sums`.
    """
    (first_rows, first_rest), (second_rows, second_rest) = _variation(first, n), _variation(second, n)
    return 4 * first_rows * second_rows / ((n - 2) ** 2 * (n - 1)) + 2 * first_rest * second_rest / (n * (n - 3))


def dense_blocks(matrix: Sparse) -> list[Block]:
    """Cut a sparse matrix into blocks of rows for fast products.

    Each block is stored dense over the columns that it uses, unless those are too scattered.
    """
    return [_compact(matrix[rows], rows) for rows in slices(matrix.shape[0], _BLOCK_ROWS)]


def cells_first(values: Array) -> Array:
    """Transpose a variables × cells array into a contiguous cells × variables array of float32."""
    by_cell = np.empty(values.shape[::-1], dtype=np.float32)
    for cells in slices(len(by_cell), _TURNED_CELLS):
        by_cell[cells] = values[:, cells].T
    return by_cell


def _variation(sums: Sums, n: int) -> tuple[Array | float, Array | float]:
    """Split a symmetric matrix's variation into the sum of squares between row totals, and the residual one."""
    total, row_squares, squares = sums
    return row_squares - total**2 / n, squares - 2 * row_squares / (n - 2) + total**2 / ((n - 1) * (n - 2))


def _compact(part: Sparse, rows: slice) -> Block:
    """Return some rows of a sparse matrix as a Block, which is dense if enough of its entries are filled."""
    columns, places = np.unique(part.indices, return_inverse=True)
    if part.nnz <= _LEAST_DENSE_FILL * part.shape[0] * len(columns):
        return rows, slice(None), part
    values = sparse.csr_array((part.data, places, part.indptr), shape=(part.shape[0], len(columns))).toarray()
    is_run = len(columns) and columns[-1] - columns[0] == len(columns) - 1
    return rows, slice(columns[0], columns[-1] + 1) if is_run else columns, values
