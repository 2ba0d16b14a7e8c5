"""AnnData and TreeData, as HDF5 or zarr."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.formats.cell_ranger import split_feature_types
from phylovision_cli.inputs.formats.edges import LENGTH_NAMES, tree_of_edges
from phylovision_cli.inputs.own_results import given_spaces, manifest_of
from phylovision_cli.inputs.parts import Matrix, names_of
from phylovision_cli.inputs.scale import KINDS_BY_RAWNESS, kind_of_values
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.errors import UserError, examples
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.tree import Tree

_SYMBOL_COLUMNS = (
    "gene_symbols",
    "gene_symbol",
    "symbol",
    "feature_name",
    "gene_name",
    "gene_names",
    "gene_short_name",
)
_PARTS_OF_A_COUNT = {"spliced", "unspliced", "ambiguous", "nascent", "mature"}
"""Layers of whole numbers that are not the cell's expression, and are taken only on request."""
_COUNT_LAYERS = ("counts", "count", "raw_counts", "umi", "umis", "raw")


@contextmanager
def reading(path: Path, form: str) -> Iterator[None]:
    """The libraries behind binary formats raise errors of every class on a damaged file, and warn of old layouts."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (UserError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(f"{path}: cannot be read as {form} ({cause}). Was it cut off? Export it again.") from error


def is_annotated(path: Path) -> bool:
    if path.is_dir():
        return (path / ".zgroup").exists() or (path / "zarr.json").exists()
    with reading(path, "HDF5"):
        if not h5py.is_hdf5(path):
            return path.suffix.lower() in (".h5ad", ".h5td")
        with h5py.File(path, "r") as file:
            return "obs" in file


def load(path: Path) -> Any:
    with reading(path, "AnnData"):
        if not _has_trees(path):
            return anndata.read_zarr(path) if path.is_dir() else anndata.read_h5ad(path)
        import treedata  # slow to import, and few runs need it

        return treedata.read_zarr(path) if path.is_dir() else treedata.read_h5td(path)


def _has_trees(path: Path) -> bool:
    if path.is_dir():
        return (path / "obst").exists()
    with h5py.File(path, "r") as file:
        return "obst" in file or "raw.treedata" in file


def stored_trees(data: Any, path: Path) -> dict[str, Tree]:
    graphs = getattr(data, "obst", {})
    return {name: _tree_of_graph(graph, f"{path}, tree {name!r}") for name, graph in graphs.items()}


def _tree_of_graph(graph: Any, place: str) -> Tree:
    edges = list(graph.edges(data=True))
    length_key = next((key for key in LENGTH_NAMES if any(key in attributes for *_, attributes in edges)), None)
    time_key = next((key for key in ("time", "depth") if all(key in node for node in graph.nodes.values())), None)
    if length_key is None and time_key is not None:
        lengths = [abs(graph.nodes[child][time_key] - graph.nodes[parent][time_key]) for parent, child, _ in edges]
    else:
        lengths = [attributes.get(length_key) for *_, attributes in edges]
    parents, children = ([str(edge[end]) for edge in edges] for end in (0, 1))
    return tree_of_edges(parents, children, pd.to_numeric(pd.Series(lengths), errors="coerce").tolist(), place)


def described_cells(data: Any, path: Path) -> Matrix:
    """`obs` and `obsm`, without expression."""
    cells = names_of(data.obs_names)
    manifest = manifest_of(data.uns)
    names = given_spaces(manifest)
    tables = {names.get(key, key): value for key, value in data.obsm.items() if _is_table(value)}
    obsm = {key: pd.DataFrame(value).set_axis(cells) for key, value in tables.items()}
    obs = data.obs.rename(columns=str).set_axis(cells)
    return Matrix(None, cells, pd.Index([]), path.resolve().name, obs=obs, obsm=obsm, manifest=manifest)


def manifest_beside(table: Path) -> dict[str, Any]:
    """That of the results to which a cells.tsv belongs, if it still lies with them."""
    results = table.resolve().with_name("results.h5ad")
    if table.resolve().stem != "cells" or not results.is_file():
        return {}
    with reading(results, "AnnData"), h5py.File(results, "r") as file:
        return json.loads(file["uns/phylovision/manifest"][()]) if "uns/phylovision/manifest" in file else {}


def as_matrix(data: Any, path: Path, layer: str | None, notes: Notes) -> Matrix:
    described, matrices = described_cells(data, path), _matrices(data)
    if not matrices:
        return described
    name = _choose_matrix(matrices, layer, path, notes)
    var = data.raw.var if name == "raw.X" else data.var
    keep, is_protein = split_feature_types(var.get("feature_types"), len(var), path.name, notes)
    values = sparse.csr_array(matrices[name] if matrices[name].dtype != np.float16 else matrices[name].astype("f4"))
    columns = {str(column).lower(): column for column in var.columns}
    symbol_column = next((columns[name] for name in _SYMBOL_COLUMNS if name in columns), None)
    symbols = None if symbol_column is None else names_of(var[symbol_column].astype(object).fillna(""))[keep]
    values = values if keep.all() else values[:, keep]
    if described.manifest and name == "X" and "counts" not in matrices and values.data.min(initial=0) >= 0:
        described = replace(described, scale="log2")
    return replace(described, values=values, genes=names_of(var.index)[keep], symbols=symbols, is_protein=is_protein)


def _is_table(value: Any) -> bool:
    return isinstance(value, pd.DataFrame) or (isinstance(value, np.ndarray) and value.ndim == 2)


def _matrices(data: Any) -> dict[str, Array | Sparse]:
    """In order of preference among equally raw ones."""
    layers = {name: values for name, values in data.layers.items() if name is not None}
    matrices = {name: layers[name] for name in sorted(layers) if name.lower() in _COUNT_LAYERS}
    matrices |= {"X": data.X, "raw.X": None if data.raw is None else data.raw.X} | dict(sorted(layers.items()))
    return {name: values for name, values in matrices.items() if values is not None and values.shape[1] > 0}


def _stored_values(matrix: Sparse) -> Array:
    return np.asarray(matrix.data if sparse.issparse(matrix) else matrix)


def _choose_matrix(matrices: dict[str, Array | Sparse], layer: str | None, path: Path, notes: Notes) -> str:
    if layer is not None:
        name = "raw.X" if layer == "raw" and "raw" not in matrices else layer
        if name not in matrices:
            raise UserError(f"{path}: no matrix is called {layer!r}. --layer can be {examples(matrices, 20)}.")
        notes.add(f"{path.name}: took the matrix {name!r}, as asked.")
        return name
    whole = [name for name in matrices if _is_expression(name, matrices[name])] or list(matrices)
    kinds = {name: kind_of_values(_stored_values(matrices[name])) for name in whole}
    n_genes = {name: matrices[name].shape[1] for name in whole}
    # Counts of the variable genes alone would give wrong depths, and lose most of each signature.
    enough = max((n_genes[name] for name in whole if kinds[name] != "centred"), default=0) / 2
    name = min(whole, key=lambda name: (n_genes[name] < enough, KINDS_BY_RAWNESS.index(kinds[name]), -n_genes[name]))
    if len(matrices) > 1:
        others = ", ".join(f"{other!r} is {kind} with {n_genes[other]:,} genes" for other, kind in kinds.items())
        why = "the rawest" if min(n_genes.values()) >= enough else "the rawest of those with most of the genes"
        notes.add(f"{path.name}: took the matrix {name!r}, {why} ({others}). --layer chooses another.")
    return name


def _is_expression(name: str, matrix: Sparse) -> bool:
    """Not a part of the counts, a mask or an empty placeholder."""
    values = _stored_values(matrix)
    return name.lower() not in _PARTS_OF_A_COUNT and not (
        values.min(initial=0) == 0 and values.max(initial=0) in (0, 1)
    )
