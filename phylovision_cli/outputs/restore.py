"""Reads results.h5ad back. The file says which analyses ran, and their declarations say what its parts are."""

import json
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.model.analysis import Analysis, Tables
from phylovision_cli.model.by_gene import MOST_IN_MEMORY, by_gene, gene_blocks
from phylovision_cli.model.declarations import AtNodes, Embedding, Fact, Matrix, Output, Scores, Table
from phylovision_cli.model.errors import UserError
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.names import storable_keys
from phylovision_cli.model.notes import Note
from phylovision_cli.model.results import Findings, Results, RunRecord
from phylovision_cli.model.tree import Tree
from phylovision_cli.model.variable import Variable
from phylovision_cli.outputs import format_1
from phylovision_cli.outputs.stored import FILE_NAME, FORMAT_VERSION, order_checksum


def read_results(path: Path, analyses: Sequence[Analysis[Any]]) -> Results:
    """`path` is a results folder, or the file in it."""
    if not os.path.exists(path):  # noqa: PTH110, since Path.exists raises on a name that is too long
        raise UserError(f"{path}: does not exist. Give the folder that phylovision run wrote.")
    file = path / FILE_NAME if path.is_dir() else path
    try:
        with h5py.File(file, "r") as root, warnings.catch_warnings(action="ignore"):
            data = anndata.AnnData(**{slot: anndata.io.read_elem(root[slot]) for slot in ("obs", "var", "obsm", "uns")})
            own = data.uns["phylovision"]
            version, expression = int(own["format_version"]), _expression(root, pd.Index(data.var_names, dtype=object))
    except (MemoryError, UserError):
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
        return _as_results(data, own, expression, analyses)
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{file}: changed since phylovision wrote it ({error}). Use the original.") from error


@dataclass(frozen=True, eq=False)
class Excerpt:
    """What is needed of a clone's results to compare it with others."""

    tables: Tables
    cell_totals: pd.Series
    """Each cell's total expression, by name; NaN where that is unknown."""
    has_relatives: bool


def read_excerpt(folder: Path, wanted: Iterable[Table]) -> Excerpt:
    """Reads no matrix. The results must be of this version."""
    read = anndata.io.read_elem
    with h5py.File(folder / FILE_NAME, "r") as file:
        own, cells = file["uns/phylovision"], read(file["obs"][file["obs"].attrs["_index"]])
        columns = json.loads(read(own["manifest"]))["tables"]
        tables = {
            table: table.checked(_named(read(own["tables"][table.name]), columns[table.name]), len(cells))
            for table in wanted
            if table.name in columns
        }
        has_relatives = "tree" in own and not Tree.of_stored(read(own["tree"]), cells).is_star
        return Excerpt(tables, pd.Series(read(own["cell_totals"]), cells), has_relatives)


def read_users_columns(folder: Path) -> dict[str, pd.Series]:
    """The metadata that a run was given, by name."""
    with h5py.File(folder / FILE_NAME, "r") as file:
        variables = json.loads(anndata.io.read_elem(file["uns/phylovision/manifest"]))["variables"]
        obs = _named(anndata.io.read_elem(file["obs"]), [one["name"] for one in variables])
    return {one["name"]: obs[one["name"]] for one in variables if one["family"] == "metadata"}


def _as_results(
    data: Any, own: dict[str, Any], expression: Expression | None, analyses: Sequence[Analysis[Any]]
) -> Results:
    manifest = json.loads(own["manifest"])
    cells, genes = pd.Index(data.obs_names, dtype=object), pd.Index(data.var_names, dtype=object)
    tables = {name: _named(own["tables"][name], columns) for name, columns in manifest["tables"].items()}
    matrices = {name: own["matrices"][key] for name, key in manifest["matrices"].items()}
    if own["format_version"] == 1:
        manifest, tables = format_1.upgraded(manifest, tables, matrices, genes, analyses)
    if manifest["cell_order"] != order_checksum(cells):
        raise ValueError("cells were removed, renamed or put in another order")
    if manifest["gene_order"] not in (None, order_checksum(genes)):
        raise ValueError("genes were removed, renamed or put in another order")
    if len(genes) and expression is None:
        raise ValueError("its expression was removed")
    by_name = {analysis.name: analysis for analysis in analyses}
    ran = tuple(by_name[name] for name in manifest["ran"])
    declared = [output for analysis in ran for output in analysis.makes]
    embeddings = {one.name: one for one in declared if isinstance(one, Embedding)}
    values: dict[Output[Any], Any] = {
        embeddings.get(name, Embedding(name, name)): data.obsm[key] for name, key in manifest["embeddings"].items()
    }
    matrices |= {name: data.obsm[key] for name, key in manifest["spaces"].items()}
    for output in declared:
        match output:
            case Table(name):
                values[output] = output.checked(tables[name], len(cells))
            case Fact(name):
                values[output] = manifest["facts"][name]
            case Scores(name) if name in manifest["scores"]:
                names = list(data.uns[f"{name}_names"])
                values[output] = pd.DataFrame(np.asarray(data.obsm[f"{name}_scores"]), columns=names)
            case Matrix(name) if name in matrices:
                values[output] = matrices[name]
            case AtNodes(name):
                own_keys = (key for key in matrices if key.startswith(f"{name}:"))
                values[output] = {key.removeprefix(f"{name}:"): matrices[key] for key in own_keys}
    obs = _named(data.obs, [one["name"] for one in manifest["variables"]])
    variables = tuple(_variable(obs[one["name"]], **one) for one in manifest["variables"])
    return Results(
        cells,
        Tree.of_stored(own["tree"], cells) if "tree" in own else None,
        replace(expression, kind="centred") if expression and manifest["centred"] else expression,
        Findings(variables, values, ran, manifest["left_out"], tuple(analyses)),
        RunRecord(**manifest["record"] | {"notes": [Note(**note) for note in manifest["record"]["notes"]]}),
        manifest["before_drift_tests"],
    )


def _named(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return table[storable_keys(names, nested=True)].set_axis(names, axis=1).reset_index(drop=True)


def _variable(values: pd.Series, kind: str, **fields: Any) -> Variable:
    return Variable(values=values.astype(object) if kind == "text" else values, **fields)


def _expression(root: Any, genes: pd.Index) -> Expression | None:
    has_counts = "layers/counts" in root
    if not has_counts and "X" not in root:
        return None
    group = root["layers/counts" if has_counts else "X"]
    if group.attrs["encoding-type"] == "csc_matrix":
        matrix, n_values = anndata.io.sparse_dataset(group), np.diff(group["indptr"][:])
    else:  # another program saved it again
        matrix = sparse.csc_array(anndata.io.read_elem(group))
        n_values = np.diff(matrix.indptr)
    blocks = (sparse.csc_array(matrix[:, some]) for some in gene_blocks(n_values))
    values = by_gene(blocks, matrix.dtype, on_disk=n_values.sum() > MOST_IN_MEMORY)
    return Expression(genes, values, "counts" if has_counts else "logged")
