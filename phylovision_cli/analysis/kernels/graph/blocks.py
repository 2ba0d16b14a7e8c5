"""Fast products with a neighbour matrix, which in leaf order is nearly block-diagonal."""

import numpy as np
from scipy import sparse

from phylovision_cli.analysis.kernels.workers import slices
from phylovision_cli.model.arrays import Array, Sparse

_BLOCK_ROWS = 64
_TURNED_CELLS = 256
"""Transposing so many at a time stays in the cache."""
_LEAST_DENSE_FILL = 0.06

Block = tuple[slice, Array | slice, Array | Sparse]
"""Some rows, the columns that they use, and the values there."""


def dense_blocks(matrix: Sparse) -> list[Block]:
    """Blocks of rows, each dense over the columns that it uses, unless those are too scattered."""
    return [_compact(matrix[rows], rows) for rows in slices(matrix.shape[0], _BLOCK_ROWS)]


def _compact(part: Sparse, rows: slice) -> Block:
    columns, places = np.unique(part.indices, return_inverse=True)
    if part.nnz <= _LEAST_DENSE_FILL * part.shape[0] * len(columns):
        return rows, slice(None), part
    values = sparse.csr_array((part.data, places, part.indptr), shape=(part.shape[0], len(columns))).toarray()
    is_run = len(columns) and columns[-1] - columns[0] == len(columns) - 1
    return rows, slice(columns[0], columns[-1] + 1) if is_run else columns, values


class QuadraticForm:
    """x'Ax for many x, from the upper blocks of a symmetric A. Products are float32, and sums float64."""

    def __init__(self, symmetric: Sparse) -> None:
        self._blocks = []
        for rows in slices(symmetric.shape[0], _BLOCK_ROWS):
            part = symmetric[rows].astype(np.float32)
            # An entry to the right of the diagonal block stands for its mirror image too.
            part.data *= (part.indices >= rows.start).astype(np.float32) + (part.indices >= rows.stop)
            part.eliminate_zeros()
            self._blocks.append(_compact(part, rows))

    def __call__(self, values: Array) -> Array:
        """For each row of `values` (variables × cells)."""
        by_cell = np.empty(values.shape[::-1], dtype=np.float32)
        for cells in slices(len(by_cell), _TURNED_CELLS):
            by_cell[cells] = values[:, cells].T
        parts = np.empty((len(self._blocks), len(values)), dtype=np.float32)
        for part, (rows, columns, block) in zip(parts, self._blocks, strict=True):
            np.einsum("ij,ij->j", block @ by_cell[columns], by_cell[rows], out=part)
        return np.asarray(parts.sum(axis=0, dtype=np.float64))
