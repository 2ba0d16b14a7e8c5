"""Fast products with a neighbour matrix, which in leaf order is nearly block-diagonal."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from phylovision_cli.analysis.kernels.workers import slices
from phylovision_cli.model.arrays import Array, Sparse

_BLOCK_ROWS = 64
_ROWS_ASKED_FOR = 64 * _BLOCK_ROWS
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


def cells_first(values: Array) -> Array:
    """Variables × cells, as cells × variables in float32."""
    by_cell = np.empty(values.shape[::-1], dtype=np.float32)
    for cells in slices(len(by_cell), _TURNED_CELLS):
        by_cell[cells] = values[:, cells].T
    return by_cell


class QuadraticForm:
    """x'Ax for many x, from the upper blocks of a symmetric A. Products are float32, and sums float64."""

    def __init__(self, n_cells: int, rows_of: Callable[[slice], Sparse]) -> None:
        """A is asked for a few rows at a time, so that it need never be whole."""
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
        """For each row of `values` (variables × cells)."""
        return self.of_columns(cells_first(values))

    def of_columns(self, by_cell: Array) -> Array:
        parts = np.empty((len(self._blocks), by_cell.shape[1]), dtype=np.float32)
        for part, (rows, columns, block) in zip(parts, self._blocks, strict=True):
            np.einsum("ij,ij->j", block @ by_cell[columns], by_cell[rows], out=part)
        return np.asarray(parts.sum(axis=0, dtype=np.float64))
