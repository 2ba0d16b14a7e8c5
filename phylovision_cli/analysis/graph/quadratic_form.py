"""x'Ax for many x, where A is sparse and nearly block-diagonal."""

import numpy as np
from scipy import sparse

from phylovision_cli.analysis.workers import slices
from phylovision_cli.model.arrays import Array, Sparse

_BLOCK_ROWS = 64
_LEAST_DENSE_FILL = 0.06


class QuadraticForm:
    """A's triangle in blocks of rows, each dense over the columns that it uses. Products are float32, sums float64."""

    def __init__(self, matrix: Sparse) -> None:
        triangle = sparse.csr_array(sparse.triu(matrix) + sparse.tril(matrix, -1).T, dtype=np.float32)
        self._blocks = [_compact(triangle, rows) for rows in slices(matrix.shape[0], _BLOCK_ROWS)]

    def __call__(self, values: Array) -> Array:
        """For each row of `values` (variables × cells)."""
        by_cell = np.ascontiguousarray(values.T, dtype=np.float32)
        total = np.zeros(len(values))
        for rows, columns, block in self._blocks:
            total += np.einsum("ij,ij->j", block @ by_cell[columns], by_cell[rows])
        return total


def _compact(matrix: Sparse, rows: slice) -> tuple[slice, Array | slice, Array | Sparse]:
    part = matrix[rows]
    columns, places = np.unique(part.indices, return_inverse=True)
    if part.nnz <= _LEAST_DENSE_FILL * part.shape[0] * len(columns):
        return rows, slice(None), part
    return (
        rows,
        columns,
        sparse.csr_array((part.data, places, part.indptr), shape=(part.shape[0], len(columns))).toarray(),
    )
