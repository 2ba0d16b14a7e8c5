"""Names the array types, and stores a sparse cells × genes matrix by gene, in memory or in scratch files."""

import os
import tempfile
import weakref
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from phylovision_cli.model.messages import UserError

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = Any  # a scipy.sparse array; SciPy ships no annotations


MOST_IN_MEMORY = 2**25
"""A matrix with more non-zero values than this is kept on disk. Counts take five or six bytes each."""
_BLOCK_VALUES = 2**21
_VALUES_IN_A_READ = 2**26
"""No more values than this are read at once, because the system cuts a read short at 2 GB without an error."""

Genes = Array | slice
"""Genes selects columns of the expression matrix, by an array of indices or a slice."""


class GenesOnDisk:
    """GenesOnDisk keeps a sparse cells × genes matrix in temporary files, and reads columns as `matrix[:, genes]`.

    The files have no name, so they vanish with the process. They are read and not memory-mapped, so they never count
    towards its memory.
    """

    def __init__(self, blocks: Iterable[Sparse], dtype: np.dtype[Any], n_cells: int) -> None:
        self.dtype, lengths = dtype, [np.zeros(1, dtype=np.int64)]
        try:
            self._values = _ScratchArray(dtype)
            self._cells = _ScratchArray(np.dtype(np.uint16 if n_cells <= 2**16 else np.int32))
            for block in blocks:
                self._cells.append(block.indices)
                self._values.append(block.data)
                lengths.append(np.diff(block.indptr))
        except OSError as error:
            raise UserError(
                f"{tempfile.gettempdir()}: cannot hold the expression while it is analysed ({error.strerror}). "
                "Set TMPDIR to a folder with ten bytes free for each non-zero value."
            ) from error
        self.indptr = np.cumsum(np.concatenate(lengths))
        self.shape = n_cells, len(self.indptr) - 1

    def __getitem__(self, key: tuple[slice, Genes]) -> Sparse:
        genes = np.arange(self.shape[1])[key[1]]
        starts, stops = self.indptr[genes], self.indptr[genes + 1]
        indptr = np.append(0, np.cumsum(stops - starts))
        indptr = indptr.astype(sparse.get_index_dtype(maxval=indptr[-1]))
        parts = self._values.read(starts, stops), self._cells.read(starts, stops).astype(np.int32, copy=False), indptr
        return sparse.csc_array(parts, shape=(self.shape[0], len(genes)))

    def __reduce__(self) -> tuple[Any, ...]:
        blocks = [self[:, genes] for genes in gene_blocks(np.diff(self.indptr))]
        return GenesOnDisk, (blocks, self.dtype, self.shape[0])


ByGene: TypeAlias = "Sparse | GenesOnDisk"


def by_gene(blocks: Iterable[Sparse], dtype: np.dtype[Any], n_cells: int, *, on_disk: bool) -> ByGene:
    """Join CSC blocks of consecutive genes into one cells × genes matrix, in memory or on disk."""
    if on_disk:
        return GenesOnDisk(blocks, dtype, n_cells)
    parts = [with_values(block, block.data.astype(dtype, copy=False)) for block in blocks]
    return parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csc")


def gene_blocks(n_values: Array, size: int = _BLOCK_VALUES) -> list[slice]:
    """Cut the genes into consecutive slices of about `size` non-zero values each.

    There is always one slice at least. `n_values` gives each gene's number of non-zero values.
    """
    block_of_gene = (np.cumsum(n_values) - n_values) // size
    edges = [0, *(np.flatnonzero(np.diff(block_of_gene)) + 1).tolist(), len(n_values)]
    return [slice(*ends) for ends in pairwise(edges)]


def least_dtype(values: Array) -> np.dtype[Any]:
    """Return the smallest type that holds all the values exactly: an unsigned integer, float32 or float64."""
    least, most = values.min(initial=0), values.max(initial=0)
    candidates = [np.min_scalar_type(int(most))] if least >= 0 and most < 2**32 else []
    with np.errstate(over="ignore"):
        fitting = (one for one in (*candidates, np.dtype(np.float32)) if (values.astype(one) == values).all())
        return next(fitting, np.dtype(np.float64))


def sparse_rows(dense: Array) -> Sparse:
    """Convert a dense matrix to CSR, in a quarter of the time that SciPy takes."""
    (n_rows, n_columns), entries = dense.shape, np.flatnonzero(dense != 0)
    index = sparse.get_index_dtype(maxval=dense.size)
    indptr = np.searchsorted(entries, n_columns * np.arange(n_rows + 1)).astype(index)
    return sparse.csr_array((dense.ravel()[entries], entries.astype(index) % n_columns, indptr), shape=dense.shape)


def with_values(matrix: Sparse, values: Array) -> Sparse:
    """Return a sparse matrix that shares the index arrays of `matrix`, but has `values` as its non-zero entries."""
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)


class _ScratchArray:
    """A _ScratchArray is a one-dimensional array in an unnamed temporary file, which grows by appending."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._dtype, self._file = dtype, tempfile.TemporaryFile()  # noqa: SIM115, as it lives as long as this does
        weakref.finalize(self, self._file.close)

    def append(self, values: Array) -> None:
        self._file.write(np.ascontiguousarray(values, dtype=self._dtype).data)
        self._file.flush()

    def read(self, starts: Array, stops: Array) -> Array:
        """Read the ranges `starts[i]:stops[i]`, and return them joined. Any number of threads may read at once."""
        values, size, filled = np.empty((stops - starts).sum(), self._dtype), self._dtype.itemsize, 0
        is_apart = starts[1:] != stops[:-1]
        starts, stops = np.append(starts[:1], starts[1:][is_apart]), np.append(stops[:-1][is_apart], stops[-1:])
        for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
            for first in range(start, stop, _VALUES_IN_A_READ):
                count = min(stop - first, _VALUES_IN_A_READ)
                os.preadv(self._file.fileno(), [values[filled : filled + count].data], first * size)
                filled += count
        return values
