"""Writes results.h5ad, which holds everything that a report is made from, in scanpy's conventions.

`uns["phylovision"]` holds the format version, the tree, the tables, and a JSON manifest with every name as typed.
"""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from isal import isal_zlib

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.declarations import AtNodes, Embedding, Matrix, Table
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.names import order_checksum, storable_keys
from phylovision_cli.model.results import Findings, Results
from phylovision_cli.outputs.elements import Frame, write_anndata

_CHUNK_VALUES = 2**19
_CHUNKS_AT_ONCE = 8


FORMAT_VERSION = 3
FILE_NAME = "results.h5ad"
MOST_SCORE_COLUMNS = 1000
"""A family with more scores than this is stored as one array, not as a data frame.

A frame takes a millisecond for each column to open.
"""


def write_results(results: Results, path: Path) -> None:
    """Write all of a run's results, with its expression and tree, to an h5ad file at `path`."""
    findings, expression, cells = results.findings, results.expression, results.cells
    in_obsm, in_uns = spaces(results), _other_matrices(findings)
    obsm_keys, uns_keys = (dict(zip(one, storable_keys(one, nested=False), strict=True)) for one in (in_obsm, in_uns))
    obsm: dict[str, Array | Frame] = {obsm_keys[name]: values for name, values in in_obsm.items()}
    for family, scores in findings.scores.items():
        is_frame = scores.shape[1] <= MOST_SCORE_COLUMNS
        obsm[f"{family}_scores"] = _storable(scores, cells) if is_frame else scores.to_numpy()
    names = {f"{family}_names": scores.columns.to_numpy(dtype=object) for family, scores in findings.scores.items()}
    own = {
        "format_version": FORMAT_VERSION,
        "manifest": json.dumps(_manifest(results, obsm_keys, uns_keys), ensure_ascii=False),
        "tables": {name: _storable(table) for name, table in findings.tables.items()},
        "matrices": {uns_keys[name]: values for name, values in in_uns.items()},
        "cell_totals": np.full(len(cells), np.nan) if expression is None else expression.depth,
    }
    if results.tree is not None:
        tree = results.tree
        own["tree"] = {"parent": tree.parent, "length": tree.length, "is_forest": tree.is_forest}
    obs, var = cell_table(results), gene_table(results)
    if var is not None and expression is not None and expression.ids is not None:
        var = var.assign(gene_ids=expression.ids.to_numpy())
    slots = {
        "obs": _storable(obs, cells),
        "var": _storable(var, var.index) if var is not None else Frame(np.array([], dtype=object), {}),
        "obsm": obsm,
        "uns": {"phylovision": own, **names, **palettes(results)},
    }
    with _LateFailure(path, "w+") as stream, h5py.File(stream, "w") as file:
        write_anndata(file, slots | {name: {} for name in ("layers", "obsp", "varm", "varp")})
        if expression is not None:
            write_expression(file, expression, results.record.options["threads"])


def cell_table(results: Results) -> pd.DataFrame:
    """Return all per-cell variables as one table indexed by cell name, which is the AnnData's `obs`."""
    variables = {one.name: one.values for one in results.findings.variables}
    return pd.DataFrame(variables, index=range(len(results.cells))).set_axis(results.cells)


def gene_table(results: Results) -> pd.DataFrame | None:
    """Join all per-gene results into one table with a row for every gene, which is the AnnData's `var`.

    `n_cells` is the number of cells in which a gene is detected. Return None if there is no expression.
    """
    if results.expression is None:
        return None
    var = pd.DataFrame(index=results.expression.genes)
    for table, rows in results.findings.every(Table).items():
        if table.per_gene:
            flags = {name: "boolean" for name, column in table.columns.items() if column.type is bool}
            var = var.join(rows.astype(flags).set_index("gene"))
    return var.rename_axis(None).assign(n_cells=results.expression.detected)


def spaces(results: Results) -> dict[str, Array]:
    """Return the embeddings and the other matrices that have a row for each cell, by their keys in `obsm`."""
    outputs = results.findings.values.items()
    return {one.obsm_key: value for one, value in outputs if isinstance(one, Embedding | Matrix) and one.obsm_key}


def palettes(results: Results) -> dict[str, Array]:
    """Return the user's colours for each categorical column, under scanpy's `uns` keys, `<column>_colors`.

    A column with a slash in its name is left out, since a key cannot hold one.
    """
    coloured = (one for one in results.findings.variables if one.colours and "/" not in one.name)
    return {f"{one.name}_colors": np.array(one.colours, dtype=object) for one in coloured}


def write_expression(file: Any, expression: Expression, threads: int) -> None:
    """Write the log expression as `X` of an open h5ad file, and any counts as the layer `counts`.

    The two have the same non-zero entries, so they link to the same index arrays.
    """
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


def _other_matrices(findings: Findings) -> dict[str, Array]:
    """Return the result arrays that go in `uns` and not `obsm`. Values at nodes are named `<output>:<variable>`."""
    matrices = {matrix.name: values for matrix, values in findings.every(Matrix).items() if not matrix.obsm_key}
    for output, by_variable in findings.every(AtNodes).items():
        matrices |= {f"{output.name}:{variable}": values for variable, values in by_variable.items()}
    return matrices


def _manifest(results: Results, obsm_keys: dict[str, str], uns_keys: dict[str, str]) -> dict[str, Any]:
    """Return the manifest, which describes the file's parts and the run, so that the results can be read back."""
    findings = results.findings
    return {
        "ran": [analysis.name for analysis in findings.ran],
        "left_out": findings.left_out,
        "not_computed": sorted(findings.not_computed),
        "variables": [
            {"name": one.name, "family": one.family, "circular": one.circular, "source": one.source, "kind": one.kind}
            | {"second_source": one.second_source, "colours": one.colours, "palette_places": one.palette_places}
            for one in findings.variables
        ],
        "scores": list(findings.scores),
        "tables": {name: list(table.columns) for name, table in findings.tables.items()},
        "embeddings": {one.name: obsm_keys[one.obsm_key] for one in findings.every(Embedding)},
        "spaces": {one.name: obsm_keys[one.obsm_key] for one in findings.every(Matrix) if one.obsm_key},
        "matrices": uns_keys,
        "facts": findings.facts,
        "cell_order": order_checksum(results.cells),
        "gene_order": results.expression and order_checksum(results.expression.genes),
        "centred": results.expression is not None and results.expression.centred,
        "record": asdict(results.record),
    }


def _storable(table: pd.DataFrame, names: pd.Index | None = None) -> Frame:
    """Return a table as AnnData can hold it: with valid HDF5 keys, and with `names` as its index.

    Text becomes categories if it repeats, which saves room, or has missing values, which strings cannot have.
    """
    columns = {}
    for key, (_, column) in zip(storable_keys(table.columns, nested=True), table.items(), strict=True):
        is_text = column.dtype == object or isinstance(column.dtype, pd.StringDtype)
        needs_levels = is_text and column.nunique() < len(column)
        columns[key] = pd.Categorical(column) if needs_levels else column.values
    return Frame(np.arange(len(table)) if names is None else names.to_numpy(), columns)


def _csc_group(parent: Any, name: str, expression: Expression) -> Any:
    """Create an HDF5 group that AnnData will read as a CSC matrix with the shape of the expression."""
    group = parent.create_group(name)
    group.attrs.update({"encoding-type": "csc_matrix", "encoding-version": "0.1.0", "shape": expression.values.shape})
    return group


def _packed(group: Any, name: str, dtype: Any, length: int) -> Any:
    """Create an empty one-dimensional HDF5 dataset that is chunked, shuffled and gzipped."""
    chunks = (min(_CHUNK_VALUES, length),)
    return group.create_dataset(name, (length,), dtype, chunks=chunks, shuffle=True, compression="gzip")


def _chunks(expression: Expression, layout: list[tuple[np.dtype[Any], int]], start: int) -> list[bytes]:
    """Return the compressed chunk of each expression dataset that begins at the non-zero value `start`.

    The bytes are in the form that HDF5's shuffle and gzip filters give, but are made several times as fast.
    """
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


class _LateFailure(io.FileIO):
    """_LateFailure is a file that holds back the error of a failed write until it is closed.

    HDF5 would otherwise crash the process when the disk fills.
    """

    _error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest and self._error is None:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        return 0 if self._error else super().truncate(size)

    def close(self) -> None:
        super().close()
        error, self._error = self._error, None
        if error:
            raise error
