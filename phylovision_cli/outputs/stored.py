"""results.h5ad: everything that a report is made from, in scanpy's conventions.

`uns["phylovision"]` holds the format version, the tree, the tables, and a JSON manifest with every name as typed.
"""

import io
import json
import os
import warnings
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.model.errors import UserError
from phylovision_cli.model.expression import Expression, with_values
from phylovision_cli.model.names import order_checksum, storable_keys
from phylovision_cli.model.notes import Note
from phylovision_cli.model.results import Findings, Results, RunRecord
from phylovision_cli.model.tree import Tree
from phylovision_cli.model.variable import Variable
from phylovision_cli.outputs import format_1

FORMAT_VERSION = 2
FILE_NAME = "results.h5ad"
MOST_SCORE_COLUMNS = 1000
"""More are stored as one array, since a frame takes a millisecond for each column, to write and to open."""
_OBSM_KEYS = {"UMAP": "X_umap", "t-SNE": "X_tsne", "PCA": "X_pca_2d", "Latent": "X_latent_2d"}


class _LateFailure(io.FileIO):
    """Raises the error of a failed write only on closing, because HDF5 crashes the process when the disk fills."""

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


def write_results(results: Results, path: Path) -> None:
    findings, expression, cells = results.findings, results.expression, results.cells
    embedding_keys = storable_keys((_OBSM_KEYS.get(name, name) for name in findings.embeddings), nested=False)
    matrix_keys = storable_keys(findings.matrices, nested=False)
    obsm = dict(zip(embedding_keys, findings.embeddings.values(), strict=True))
    for family, scores in findings.scores.items():
        is_frame = scores.shape[1] <= MOST_SCORE_COLUMNS
        obsm[f"{family}_scores"] = _storable(scores).set_axis(cells) if is_frame else scores.to_numpy()
    names = {f"{family}_names": scores.columns.to_numpy(dtype=object) for family, scores in findings.scores.items()}
    if "latent" in findings.matrices:
        obsm["X_pca" if "PCA" in findings.embeddings else "X_latent"] = findings.matrices["latent"]
    own = {
        "format_version": FORMAT_VERSION,
        "manifest": json.dumps(_manifest(results, embedding_keys, matrix_keys), ensure_ascii=False),
        "tables": {name: _storable(table) for name, table in findings.tables.items()},
        "matrices": dict(zip(matrix_keys, findings.matrices.values(), strict=True)),
    }
    if results.tree is not None:
        own["tree"] = {"parent": results.tree.parent, "length": results.tree.length}
    obs = _storable(pd.DataFrame({one.name: one.values for one in findings.variables}, index=range(len(cells))))
    data = anndata.AnnData(obs=obs.set_axis(cells), var=_var(results), obsm=obsm, uns={"phylovision": own, **names})
    if expression is not None:
        data.X = sparse.csc_matrix(with_values(expression.logged, expression.logged.data.astype(np.float32)))
        if expression.counts is not None:
            data.layers["counts"] = sparse.csc_matrix(expression.counts)
    # Slashes are kept so that names stay as they were typed.
    with (
        _LateFailure(path, "w+") as stream,
        h5py.File(stream, "w") as file,
        anndata.settings.override(disallow_forward_slash_in_h5ad=False, allow_write_nullable_strings=True),
        warnings.catch_warnings(action="ignore", category=FutureWarning),
    ):
        anndata.io.write_elem(file, "/", data)


def _manifest(results: Results, embedding_keys: list[str], matrix_keys: list[str]) -> dict[str, Any]:
    findings = results.findings
    return {
        "variables": [
            {"name": one.name, "family": one.family, "circular": one.circular, "source": one.source, "kind": one.kind}
            for one in findings.variables
        ],
        "scores": list(findings.scores),
        "tables": {name: list(table.columns) for name, table in findings.tables.items()},
        "embeddings": dict(zip(findings.embeddings, embedding_keys, strict=True)),
        "matrices": dict(zip(findings.matrices, matrix_keys, strict=True)),
        "facts": findings.facts,
        "cell_order": order_checksum(results.cells),
        "gene_order": results.expression and order_checksum(results.expression.genes),
        "centred": results.expression is not None and results.expression.centred,
        "record": asdict(results.record),
    }


def _var(results: Results) -> pd.DataFrame | None:
    if results.expression is None:
        return None
    genes = results.findings.tables.get("genes", pd.DataFrame(columns=["gene"])).set_index("gene")
    var = genes.drop(columns="confounded", errors="ignore").reindex(results.expression.genes).rename_axis(None)
    if results.expression.ids is not None:
        var["gene_ids"] = results.expression.ids.to_numpy()
    return var.assign(n_cells=results.expression.detected)


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """Text becomes categories, which can be missing or absent altogether."""
    text = [name for name, dtype in table.dtypes.items() if pd.api.types.is_string_dtype(dtype)]
    table = table.astype(dict.fromkeys(text, "category")) if text else table
    return table.set_axis(storable_keys(table.columns, nested=True), axis=1).reset_index(drop=True)


def read_results(path: Path) -> Results:
    """`path` is a results folder, or the file in it."""
    if not os.path.exists(path):  # noqa: PTH110, since Path.exists raises on a name that is too long
        raise UserError(f"{path}: does not exist. Give the folder that phylovision run wrote.")
    file = path / FILE_NAME if path.is_dir() else path
    try:
        with warnings.catch_warnings(action="ignore"):
            data = anndata.read_h5ad(file)
        own = data.uns["phylovision"]
        version = int(own["format_version"])
    except MemoryError:
        raise
    except BlockingIOError as error:
        raise UserError(f"{file}: is open in another program, which has locked it. Close it there.") from error
    except Exception as error:  # h5py and anndata raise errors of many kinds for a damaged file
        raise UserError(
            f"{file}: not a whole {FILE_NAME} from phylovision run. Give the folder that it wrote."
        ) from error
    if version > FORMAT_VERSION:
        raise UserError(f"{file}: written in format {version} by a newer phylovision. Upgrade to read it.")
    try:
        return _as_results(data, own, json.loads(own["manifest"]))
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{file}: changed since phylovision wrote it ({error}). Use the original.") from error


def read_tables(folder: Path, wanted: Iterable[str]) -> dict[str, pd.DataFrame]:
    """Some tables of a results folder, without reading its matrices."""
    with h5py.File(folder / FILE_NAME, "r") as file:
        own = file["uns/phylovision"]
        columns = json.loads(anndata.io.read_elem(own["manifest"]))["tables"]
        return {
            name: _named(anndata.io.read_elem(own["tables"][name]), columns[name]) for name in wanted if name in columns
        }


def read_depths(folder: Path) -> pd.Series:
    """Each cell's total expression, by name; NaN where that is unknown."""
    with h5py.File(folder / FILE_NAME, "r") as file:
        variables = json.loads(anndata.io.read_elem(file["uns/phylovision/manifest"]))["variables"]
        obs = anndata.io.read_elem(file["obs"])
    depth = next((one["name"] for one in variables if one["family"] == "depth"), None)
    return obs[depth] if depth else pd.Series(np.nan, obs.index)


def _as_results(data: Any, own: dict[str, Any], manifest: dict[str, Any]) -> Results:
    cells = pd.Index(data.obs_names, dtype=object)
    tree = Tree(own["tree"]["parent"], own["tree"]["length"], tuple(cells)) if "tree" in own else None
    if manifest["cell_order"] != order_checksum(cells):
        raise ValueError("cells were removed, renamed or put in another order")
    obs = _named(data.obs, [one["name"] for one in manifest["variables"]])
    findings = Findings(
        tuple(_variable(obs[one["name"]], **one) for one in manifest["variables"]),
        {family: _scores(data, family) for family in manifest["scores"]},
        {name: data.obsm[key] for name, key in manifest["embeddings"].items()},
        {name: own["matrices"][key] for name, key in manifest["matrices"].items()},
        {name: _named(own["tables"][name], columns) for name, columns in manifest["tables"].items()},
        manifest["facts"],
    )
    _require_same_genes(data, manifest, findings)
    if own["format_version"] == 1:
        findings = format_1.upgraded(findings)
    record = manifest["record"] | {"notes": [Note(**note) for note in manifest["record"]["notes"]]}
    return Results(cells, tree, _expression(data, centred=manifest["centred"]), findings, RunRecord(**record))


def _require_same_genes(data: Any, manifest: dict[str, Any], findings: Findings) -> None:
    """Tables name genes, and some matrices give them by their place."""
    genes = pd.Index(data.var_names, dtype=object)
    if manifest.get("gene_order") is not None:
        is_same = manifest["gene_order"] == order_checksum(genes)
    else:  # 0.1.0 wrote no checksum of them
        named = (table["gene"] for table in findings.tables.values() if "gene" in table)
        places = findings.matrices.get("variable_genes", np.array([], dtype=np.int64))
        is_same = all(column.isin(genes).all() for column in named) and bool((places < len(genes)).all())
    if not is_same:
        raise ValueError("genes were removed, renamed or put in another order")
    if len(genes) and data.X is None and "counts" not in data.layers:
        raise ValueError("its expression was removed")


def _named(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    table = table[storable_keys(names, nested=True)].set_axis(names, axis=1).reset_index(drop=True)
    return table if len(table) else table.astype(object)  # with no rows, even numbers were stored as categories


def _scores(data: Any, family: str) -> pd.DataFrame:
    return pd.DataFrame(np.asarray(data.obsm[f"{family}_scores"]), columns=list(data.uns[f"{family}_names"]))


def _variable(values: pd.Series, kind: str, **fields: Any) -> Variable:
    return Variable(values=values.astype(object) if kind == "text" else values, **fields)


def _expression(data: Any, *, centred: bool) -> Expression | None:
    genes = pd.Index(data.var_names, dtype=object)
    if "counts" in data.layers:
        return Expression.from_counts(genes, sparse.csc_array(data.layers["counts"]))
    return None if data.X is None else Expression(genes, sparse.csc_array(data.X, dtype=np.float64), centred=centred)
