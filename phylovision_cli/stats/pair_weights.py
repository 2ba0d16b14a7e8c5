"""Holds the symmetric weights of pairs of neighbours, with one row for each class of interchangeable cells.

Two cells are interchangeable if every other cell has the same weight with both. That holds for the leaves of a
polytomy, for a barcoded clone, and on a dated tree for whole clades of up to K cells. Ties, which make a graph large,
therefore make it small in this form, and nothing is approximated.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from phylovision_cli.model.arrays import Array, Sparse, with_values
from phylovision_cli.stats.workers import SERIAL, Workers, null_stream, slices

ROWS_AT_ONCE = 2**12
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class PairWeights:
    """PairWeights is a symmetric cells × cells matrix S with a zero diagonal, stored by classes of cells.

    The weight of two cells is that between their classes, plus that of any loose edges between the two.
    """

    classes: Array
    """This gives each cell's class. Classes are runs of consecutive cells, numbered from 0."""
    between: Sparse
    """`between[a, b]` is the weight of any cell of class a with any other cell of class b."""
    loose: Sparse
    """These directed edges, cells × cells, are kept apart because they would split the classes."""

    @classmethod
    def of(cls, directed: Sparse, is_loose: Sparse) -> Self:
        """Return S = W + W' for a directed graph W. The sparse mask `is_loose` changes only how S is stored."""
        loose = sparse.csr_array(directed.multiply(is_loose))
        with_next = sum(directed.diagonal(side).astype(np.float64) - loose.diagonal(side) for side in (1, -1))
        # Two rows that give the same product with a random vector are the same, but for a negligible chance.
        probe = null_stream("classes").random(directed.shape[0])
        of_all, of_loose = (np.add(*products_both_ways(edges, probe)) for edges in (directed, loose))
        is_like_next = np.abs(np.diff(of_all - of_loose) + with_next * np.diff(probe)) <= _ROUNDING * of_all.max()
        is_first = np.append(True, ~is_like_next)
        within = np.append(with_next * is_like_next, 0)[is_first].astype(directed.dtype)
        one_way = directed[is_first][:, is_first] - (loose[is_first][:, is_first] - sparse.diags_array(within / 2))
        return cls(np.cumsum(is_first, dtype=np.int32) - 1, sparse.csr_array(one_way + one_way.T), loose)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Return the precision of the weights, which is that of their graph."""
        return np.result_type(self.between.dtype)

    @cached_property
    def members(self) -> Sparse:
        """Return the sparse classes × cells matrix that is 1 where a class has a cell."""
        cells = np.arange(len(self.classes), dtype=np.int32)
        return sparse.csr_array((np.ones(len(cells), dtype=np.float32), (self.classes, cells)))

    @cached_property
    def with_itself(self) -> Sparse:
        """Return the diagonal matrix of the weights that `between` would wrongly give each cell with itself."""
        return sparse.diags_array(self.between.diagonal()[self.classes], format="csr")

    def __matmul__(self, by_cell: Array | Sparse) -> Array | Sparse:
        """Return the product of S with a vector or a cells × variables matrix, which is sparse if that is."""
        product = (self.between @ (self.members @ by_cell))[self.classes]
        product -= self.with_itself @ by_cell
        product += self.loose @ by_cell
        product += self.loose.T @ by_cell
        return product

    def sum_of_squares(self) -> float:
        """Return the sum of the squared entries of S."""
        sizes, loose = np.bincount(self.classes), self.loose + self.loose.T
        of_classes = sizes @ products_both_ways(self.between, sizes, power=2)[0]
        mixed = self.between.multiply(self.members @ loose @ self.members.T).data.sum(dtype=np.float64)
        of_loose, of_diagonal = (np.square(one.data).sum(dtype=np.float64) for one in (loose, self.with_itself))
        return float(of_classes - of_diagonal + 2 * mixed + of_loose)

    def each_pair_once(self, workers: Workers = SERIAL) -> Sparse:
        """Return a sparse matrix U with S = U + U', in which each edge points to the cell of higher degree.

        In that direction no cell has many edges, even if it is near all others, so triangles are quick to find.
        """
        degree, incoming = self @ np.ones(len(self.classes), self.dtype), sparse.csr_array(self.loose.T)
        rank = np.argsort(np.argsort(degree, kind="stable")).astype(np.int32)

        def upward(rows: slice) -> Sparse:
            edges = self.between[self.classes[rows]] @ self.members + (self.loose[rows] + incoming[rows])
            edges.data *= np.repeat(rank[rows], np.diff(edges.indptr)) < rank.take(edges.indices)
            edges.eliminate_zeros()
            return edges.copy()  # to free the room of those that went

        return sparse.vstack(workers.map(upward, slices(len(rank), ROWS_AT_ONCE)), format="csr")


def runs_in_double_precision(matrix: Sparse) -> Iterator[tuple[slice, Sparse]]:
    """Yield slices of a matrix's rows, and those rows in float64, so that a large graph is never copied whole."""
    for rows in slices(matrix.shape[0], ROWS_AT_ONCE):
        run = matrix[rows]
        yield rows, with_values(run, run.data.astype(np.float64, copy=False))


def products_both_ways(matrix: Sparse, vector: Array, power: int = 1) -> tuple[Array, Array]:
    """Return `matrix @ vector` and `vector @ matrix` in double precision, with the entries raised to `power` first."""
    right, left = np.empty(len(vector)), np.zeros(len(vector))
    for rows, run in runs_in_double_precision(matrix):
        raised = with_values(run, run.data**power)
        right[rows] = raised @ vector
        left += vector[rows] @ raised
    return right, left
