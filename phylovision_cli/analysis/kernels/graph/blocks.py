"""Fast products with a neighbour matrix, which in leaf order is nearly block-diagonal."""

import numpy as np
from scipy import sparse

from phylovision_cli.analysis.kernels.workers import slices
from phylovision_cli.model.arrays import Array, Sparse

_BLOCK_ROWS = 64
_LEAST_DENSE_FILL = 0.06

Block = tuple[slice, Array | slice, Array | Sparse]
"""Some rows, the columns that they use, and the values there."""


def dense_blocks(matrix: Sparse) -> list[Block]:
    """Blocks of rows, each dense over the columns that it uses, unless those are too scattered."""
    return [_compact(matrix, rows) for rows in slices(matrix.shape[0], _BLOCK_ROWS)]


def _compact(matrix: Sparse, rows: slice) -> Block:
    part = matrix[rows]
    columns, places = np.unique(part.indices, return_inverse=True)
    if part.nnz <= _LEAST_DENSE_FILL * part.shape[0] * len(columns):
        return rows, slice(None), part
    compact = sparse.csr_array((part.data, places, part.indptr), shape=(part.shape[0], len(columns)))
    return rows, columns, compact.toarray()


class QuadraticForm:
    """x'Ax for many x, from one triangle of A. Products are float32, and sums float64."""

    def __init__(self, matrix: Sparse) -> None:
        self._blocks = dense_blocks(sparse.csr_array(sparse.triu(matrix) + sparse.tril(matrix, -1).T, dtype=np.float32))

    def __call__(self, values: Array) -> Array:
        """For each row of `values` (variables × cells)."""
        by_cell = np.ascontiguousarray(values.T, dtype=np.float32)
        total = np.zeros(len(values))
        for rows, columns, block in self._blocks:
            total += np.einsum("ij,ij->j", block @ by_cell[columns], by_cell[rows])
        return total
