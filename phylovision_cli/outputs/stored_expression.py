"""Writes the expression into results.h5ad a block of genes at a time, compressed."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from isal import isal_zlib

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.expression import Expression

_CHUNK_VALUES = 2**19
_CHUNKS_AT_ONCE = 8


def write_expression(file: Any, expression: Expression, threads: int) -> None:
    """L as `X`, and the counts as a layer. They have one pattern, so both link to the same indices."""
    logs, n_values = _csc_group(file, "X", expression), int(expression.detected.sum())
    logs["indptr"] = expression.values.indptr.astype(np.int32 if n_values < 2**31 else np.int64)
    datasets = [_packed(logs, "indices", np.int32, n_values), _packed(logs, "data", np.float32, n_values)]
    if expression.has_counts:
        counts = _csc_group(file["layers"], "counts", expression)
        counts["indptr"], counts["indices"] = logs["indptr"], logs["indices"]
        datasets.append(_packed(counts, "data", np.result_type(expression.values.dtype, np.float32), n_values))
    starts = range(0, n_values, datasets[0].chunks[0])
    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, len(starts), _CHUNKS_AT_ONCE):
            some = starts[first : first + _CHUNKS_AT_ONCE]
            layout = [(one.dtype, one.chunks[0]) for one in datasets]
            for start, chunks in zip(some, pool.map(partial(_chunks, expression, layout), some), strict=True):
                for dataset, chunk in zip(datasets, chunks, strict=True):
                    dataset.id.write_direct_chunk((start,), chunk)


def _csc_group(parent: Any, name: str, expression: Expression) -> Any:
    group = parent.create_group(name)
    group.attrs.update({"encoding-type": "csc_matrix", "encoding-version": "0.1.0", "shape": expression.values.shape})
    return group


def _packed(group: Any, name: str, dtype: Any, length: int) -> Any:
    chunks = (min(_CHUNK_VALUES, length),)
    return group.create_dataset(name, (length,), dtype, chunks=chunks, shuffle=True, compression="gzip")


def _chunks(expression: Expression, layout: list[tuple[np.dtype[Any], int]], start: int) -> list[bytes]:
    """One chunk of each dataset, as HDF5's shuffle and gzip filters would make it, but several times as fast."""
    indptr, size = expression.values.indptr, layout[0][1]
    genes = slice(np.searchsorted(indptr, start, side="right") - 1, np.searchsorted(indptr, start + size))
    logs: Sparse = expression.logs(genes, np.float32)
    arrays: list[Array] = [logs.indices, logs.data, expression.values[:, genes].data]
    skipped, packed = start - indptr[genes.start], []
    for values, (dtype, _) in zip(arrays, layout, strict=False):
        chunk, own = np.zeros(size, dtype), values[skipped : skipped + size]
        chunk[: len(own)] = own
        packed.append(isal_zlib.compress(chunk.view(np.uint8).reshape(size, -1).T.tobytes(), 1))
    return packed
