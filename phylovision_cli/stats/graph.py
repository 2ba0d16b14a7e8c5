"""Holds the graph of each cell's nearest neighbours, and measures the autocorrelation of values on it.

Two statistics are computed from it: the quadratic form x'Sx of Hotspot (DeTomaso and Yosef 2021), and C′ = 1 − Geary's
C, which VISION uses (DeTomaso et al. 2019).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from phylovision_cli.model.arrays import Array, Sparse, with_values
from phylovision_cli.model.system import release_memory
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.pair_weights import ROWS_AT_ONCE, PairWeights, products_both_ways
from phylovision_cli.stats.ranks import average_ranks
from phylovision_cli.stats.workers import slices

FEWEST_CELLS = 4


_BLOCK_ROWS = 64
_RUN_ROWS = 16 * _BLOCK_ROWS
_TURNED_CELLS = 256
"""This many cells are transposed at a time, so that the work stays in the processor's cache."""
_LEAST_DENSE_FILL = 0.12


_MOST_EDGES_WITH_COPIES = 2**25
_CACHED_FORMS = ("pair_weights", "pair_form", "weight_form", "_linked_part")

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
    """A QuadraticForm computes x'(S + D)x for many vectors x, where S is the weights of pairs and D is diagonal.

    The values are summed within the classes of S, and multiplied by its upper triangle alone. Products are taken in
    the precision of the values, and summed in float64.
    """

    def __init__(self, pairs: PairWeights, diagonal: Array | float = 0) -> None:
        self._members = pairs.members
        # The square of a class's sum also pairs each cell with itself.
        self._diagonal = (diagonal - pairs.with_itself.diagonal()).astype(np.float32)
        rows = np.flatnonzero(np.diff(pairs.loose.indptr))
        # Cells that have the same first loose edge share many others, which in this order are still in the cache.
        self._loose_rows = rows[np.argsort(pairs.loose.indices[pairs.loose.indptr[rows]], kind="stable")]
        self._loose = 2 * pairs.loose[self._loose_rows].astype(np.float32)
        self._blocks = []
        for run in slices(pairs.between.shape[0], _RUN_ROWS):
            upper = pairs.between[run].astype(np.float32)
            # An entry to the right of the diagonal stands for its mirror image too.
            upper.data *= 1 + np.sign(upper.indices - np.repeat(np.r_[run], np.diff(upper.indptr)))
            upper.eliminate_zeros()
            self._blocks += _as_blocks(upper, run.start)

    def __call__(self, values: Array) -> Array:
        """Return the form for each row x of `values` (variables × cells)."""
        return self.of_columns(cells_first(values))

    def of_columns(self, by_cell: Array) -> Array:
        """Return the form for each column x of `by_cell` (cells × variables)."""
        by_class = self._members @ by_cell if self._members.shape[0] < len(by_cell) else by_cell
        parts = [self._diagonal[run] @ np.square(by_cell[run]) for run in slices(len(by_cell), _RUN_ROWS)]
        for rows, columns, block in self._blocks:
            parts.append(np.einsum("ij,ij->j", block @ by_class[columns], by_class[rows]))
        products = self._loose @ by_cell
        for run in slices(len(products), _RUN_ROWS):
            parts.append(np.einsum("ij,ij->j", products[run], by_cell[self._loose_rows[run]]))
        return np.asarray(np.sum(parts, axis=0, dtype=np.float64))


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
    def pair_weights(self) -> PairWeights:
        """Return the symmetric pair weights S = share + share', which are cells × cells with a zero diagonal."""
        self.save_memory()
        return PairWeights.of(self.share, self._drawn_edges())

    @cached_property
    def pair_sums(self) -> Sums:
        """Return the totals of the pair weights S that `shuffled_variance` needs."""
        return Sums(self.degree.sum(), self.degree @ self.degree, self.pair_weights.sum_of_squares())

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
        return QuadraticForm(self.pair_weights)

    @cached_property
    def weight_margins(self) -> tuple[Array, Array]:
        """Return the row sums and the column sums of `weights`, in double precision."""
        return products_both_ways(self.weights, np.ones(self.n_cells))

    @cached_property
    def weight_form(self) -> QuadraticForm:
        """Return a function that computes −Σ w_ij (x_i − x_j)² for each row x, where w is `weights`."""
        self.save_memory()
        return QuadraticForm(PairWeights.of(self.weights, self._drawn_edges()), -np.add(*self.weight_margins))

    def _drawn_edges(self) -> Sparse:
        """Return the sparse mask of the edges that `share_ties` drew from a very large tie: 2K for each such cell.

        Sisters draw different cells, so these edges have none of the tree's structure. A tie that happens to have 2K
        cells is marked too, which does no harm.
        """

        def drawn(run: Sparse) -> Sparse:
            is_tied = run.data < 1
            has_drawn = with_values(run, is_tied).sum(axis=1) == 2 * np.round(run.sum(axis=1))
            return with_values(run, is_tied & np.repeat(has_drawn, np.diff(run.indptr))) != 0

        return sparse.vstack([drawn(self.share[rows]) for rows in slices(self.n_cells, ROWS_AT_ONCE)], format="csr")

    def save_memory(self) -> None:
        """If the graph is large, drop its cached matrices.

        Each can be as large as the graph itself, and is computed again when it is next needed.
        """
        if self.share.nnz > _MOST_EDGES_WITH_COPIES:
            for form in _CACHED_FORMS:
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
        return np.asarray(self.c_primes([self], ranks)[0])

    @staticmethod
    def c_primes(graphs: Sequence["Graph"], ranks: Array) -> Array:
        """Return `c_prime` on each of several graphs of the same cells, as graphs × variables."""
        centred = ranks - ranks.mean(axis=1, keepdims=True, dtype=np.float64).astype(ranks.dtype)
        by_cell = cells_first(centred)
        variance = np.square(centred, out=centred).mean(axis=1)
        variance[variance == 0] = np.nan
        return np.array(
            [
                graph._c_prime_of_form(graph.weight_form.of_columns(by_cell) / variance)
                if graph._is_linked.all()
                else graph._linked_part.c_prime(average_ranks(ranks[:, graph._is_linked]))
                for graph in graphs
            ]
        )

    def c_prime_within(self, scores: Array, within: Groups) -> Array:
        """Centre each row of `scores` within the groups, rank it, and return its C′ (1 − Geary's C).

        If there is only one group, the scores are ranked as they are.
        """
        return self.c_prime(average_ranks(within.centre(scores) if len(within) > 1 else scores))

    def c_prime_of_standardised(self, scaled: Array) -> Array:
        """Return C′ (1 − Geary's C) for rows that already have mean 0 and variance 1."""
        return self._c_prime_of_form(self.weight_form(scaled))

    def _c_prime_of_form(self, form: Array) -> Array:
        """Return C′ from the `weight_form` of variables that have variance 1."""
        mean_squared_difference = -form / self.weight_margins[0].sum()
        return np.asarray(1 - (self.n_cells - 1) / (2 * self.n_cells) * mean_squared_difference)


def shuffled_variance(first: Sums, second: Sums, n: int) -> Array | float:
    """Return the variance of Σ A_ij B_ij over all permutations of the `n` cells, as in Mantel's (1967) test.

    A and B are symmetric with zero diagonals, and `first` and `second` are their `Sums`.
    """
    (first_rows, first_rest), (second_rows, second_rest) = _variation(first, n), _variation(second, n)
    return 4 * first_rows * second_rows / ((n - 2) ** 2 * (n - 1)) + 2 * first_rest * second_rest / (n * (n - 3))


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


def _as_blocks(run: Sparse, first_row: int) -> list[Block]:
    """Cut a run of a sparse matrix's rows into blocks that are dense over the columns that they use.

    If those would be nearly empty, the whole run is one sparse block.
    """
    parts = [run[rows] for rows in slices(run.shape[0], _BLOCK_ROWS)]
    used = [np.unique(part.indices) for part in parts]
    if run.nnz <= _LEAST_DENSE_FILL * parts[0].shape[0] * sum(map(len, used)):
        return [(slice(first_row, first_row + run.shape[0]), slice(None), run)]
    blocks: list[Block] = []
    for start, part, columns in zip(count(first_row, _BLOCK_ROWS), parts, used, strict=False):
        places = np.searchsorted(columns, part.indices)
        values = sparse.csr_array((part.data, places, part.indptr), shape=(part.shape[0], len(columns))).toarray()
        is_run = len(columns) and columns[-1] - columns[0] == len(columns) - 1
        blocks.append(
            (slice(start, start + len(values)), slice(columns[0], columns[-1] + 1) if is_run else columns, values)
        )
    return blocks
