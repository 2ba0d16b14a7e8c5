"""Reads results.h5ad back. The file says which analyses ran, and their declarations say what its parts are."""

import json
import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.model.analysis import Analysis, Tables
from phylovision_cli.model.arrays import MOST_IN_MEMORY, Array, by_gene, gene_blocks
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import AtNodes, Embedding, Fact, Matrix, Output, Scores, Table
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.locking import open_hdf5
from phylovision_cli.model.messages import Note, UserError
from phylovision_cli.model.names import order_checksum, storable_keys
from phylovision_cli.model.results import Findings, Results, RunRecord
from phylovision_cli.model.tree import Tree
from phylovision_cli.outputs import migration
from phylovision_cli.outputs.stored import FILE_NAME, FORMAT_VERSION


def read_results(path: Path, analyses: Sequence[Analysis[Any]]) -> Results:
    """Load the results of an earlier run from `path`, which is a results folder or the `results.h5ad` in it.

    Raise a UserError if the file is damaged, was edited, or comes from a newer version.
    """
    if not os.path.exists(path):  # noqa: PTH110, since Path.exists raises on a name that is too long
        raise UserError(f"{path}: does not exist. Give the folder that phylovision run wrote.")
    file = path / FILE_NAME if path.is_dir() else path
    try:
        with open_hdf5(file) as root, warnings.catch_warnings(action="ignore"):
            data = anndata.AnnData(**{slot: anndata.io.read_elem(root[slot]) for slot in ("obs", "var", "obsm", "uns")})
            own = data.uns["phylovision"]
            version, expression = int(own["format_version"]), _expression(root, pd.Index(data.var_names, dtype=object))
    except (MemoryError, UserError):
        raise
    except Exception as error:  # h5py and anndata raise errors of many kinds for a damaged file
        raise UserError(
            f"{file}: not a whole {FILE_NAME} from phylovision run. Give the folder that it wrote."
        ) from error
    if version > FORMAT_VERSION:
        raise UserError(f"{file}: written in format {version} by a newer phylovision. Upgrade to read it.")
    try:
        parts = _listed_parts(data, own, expression)
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{file}: changed since phylovision wrote it ({error}). Use the original.") from error
    try:
        findings = _findings(parts, analyses)
    except TypeError as error:
        raise UserError(
            f"{file}: written by phylovision {parts.record.versions['phylovision']}, whose tables this version cannot "
            f"read ({error}). Use that version, or run the analysis again."
        ) from error
    return Results(parts.cells, parts.tree, parts.expression, findings, parts.record)


@dataclass(frozen=True, eq=False)
class Excerpt:
    """An Excerpt holds the small part of a clone's stored results that is needed to compare it with other clones."""

    tables: Tables
    cell_totals: pd.Series
    """This gives each cell's total expression, indexed by the cell's name, or NaN where that is unknown."""
    has_relatives: bool


def read_excerpt(folder: Path, wanted: Iterable[Table]) -> Excerpt:
    """Read the `wanted` tables and the cells' totals from a results folder, without loading any matrix.

    A table that the results lack is left out.
    """
    read = anndata.io.read_elem
    with open_hdf5(folder / FILE_NAME) as file:
        own, cells = file["uns/phylovision"], read(file["obs"][file["obs"].attrs["_index"]])
        columns = json.loads(read(own["manifest"]))["tables"]
        tables = {
            table: migration.as_declared(table, _named(read(own["tables"][table.name]), columns[table.name]))
            for table in wanted
            if table.name in columns
        }
        has_relatives = "tree" in own and not Tree.of_stored(read(own["tree"]), cells).is_star
        return Excerpt(tables, pd.Series(read(own["cell_totals"]), cells), has_relatives)


def read_users_columns(folder: Path) -> dict[str, pd.Series]:
    """Read from a results folder the metadata columns that the user gave to that run, by name."""
    with open_hdf5(folder / FILE_NAME) as file:
        variables = json.loads(anndata.io.read_elem(file["uns/phylovision/manifest"]))["variables"]
        obs = _named(anndata.io.read_elem(file["obs"]), [one["name"] for one in variables])
    return {one["name"]: obs[one["name"]] for one in variables if one["family"] == "metadata"}


@dataclass(frozen=True, eq=False)
class _Parts:
    """_Parts holds everything that a results file lists, by name, before it is matched with today's declarations."""

    manifest: migration.Manifest
    cells: pd.Index
    tree: Tree | None
    expression: Expression | None
    record: RunRecord
    variables: tuple[Variable, ...]
    tables: migration.NamedTables
    matrices: dict[str, Array]
    embeddings: dict[str, Array]
    scores: dict[str, pd.DataFrame]


def _listed_parts(data: Any, own: dict[str, Any], expression: Expression | None) -> _Parts:
    """Collect the parts that a results file's manifest lists. An error here means that the file was changed."""
    manifest = json.loads(own["manifest"])
    cells, genes = pd.Index(data.obs_names, dtype=object), pd.Index(data.var_names, dtype=object)
    tables = {name: _named(own["tables"][name], columns) for name, columns in manifest["tables"].items()}
    matrices = {name: own["matrices"][key] for name, key in manifest["matrices"].items()}
    if own["format_version"] == 1:
        manifest = migration.from_format_1(manifest, tables, matrices, genes)
    if manifest["cell_order"] != order_checksum(cells):
        raise ValueError("cells were removed, renamed or put in another order")
    if manifest["gene_order"] not in (None, order_checksum(genes)):
        raise ValueError("genes were removed, renamed or put in another order")
    if len(genes) and expression is None:
        raise ValueError("its expression was removed")
    obs = _named(data.obs, [one["name"] for one in manifest["variables"]])
    return _Parts(
        manifest,
        cells,
        tree=Tree.of_stored(own["tree"], cells) if "tree" in own else None,
        expression=replace(expression, kind="centred") if expression and manifest["centred"] else expression,
        record=RunRecord(**manifest["record"] | {"notes": [Note(**note) for note in manifest["record"]["notes"]]}),
        variables=tuple(_variable(obs[one["name"]], **one) for one in manifest["variables"]),
        tables=tables,
        matrices=matrices | {name: data.obsm[key] for name, key in manifest["spaces"].items()},
        embeddings={name: data.obsm[key] for name, key in manifest["embeddings"].items()},
        scores={
            name: pd.DataFrame(np.asarray(data.obsm[f"{name}_scores"]), columns=list(data.uns[f"{name}_names"]))
            for name in manifest["scores"]
        },
    )


def _findings(parts: _Parts, analyses: Sequence[Analysis[Any]]) -> Findings:
    """Match each stored part with its declaration. Raise a TypeError if a column's type is not the declared one."""
    ran, left_out = migration.analyses_of(parts.manifest, analyses)
    declared = [output for analysis in ran for output in analysis.makes]
    embeddings = {one.name: one for one in declared if isinstance(one, Embedding)}
    values: dict[Output[Any], Any] = {
        embeddings.get(name, Embedding(name, name)): points for name, points in parts.embeddings.items()
    }
    facts, matrices = parts.manifest["facts"], parts.matrices
    for output in declared:
        match output:
            case Table(name):
                values[output] = migration.as_declared(output, parts.tables.get(name))
            case Fact(name):
                values[output] = facts.get(name)
            case Scores(name) if name in parts.scores:
                values[output] = parts.scores[name]
            case Matrix(name) if name in matrices:
                values[output] = matrices[name]
            case AtNodes(name):
                own_keys = (key for key in matrices if key.startswith(f"{name}:"))
                values[output] = {key.removeprefix(f"{name}:"): matrices[key] for key in own_keys}
    values |= migration.retired_tables(parts.tables, declared)
    # Results that were loaded and saved again have the empty columns, so the manifest remembers which those are.
    lacking = migration.not_computed(declared, parts.tables, facts).union(parts.manifest.get("not_computed", ()))
    return Findings(parts.variables, values, tuple(ran), left_out, tuple(analyses), lacking)


def _named(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Select the stored columns for `names`, and give them back those names in place of their HDF5 keys."""
    return table[storable_keys(names, nested=True)].set_axis(names, axis=1).reset_index(drop=True)


def _variable(values: pd.Series, kind: str, **fields: Any) -> Variable:
    return Variable(values=values.astype(object) if kind == "text" else values, **fields)


def _expression(root: Any, genes: pd.Index) -> Expression | None:
    """Load the expression matrix from an open results file, as counts if it has them. Return None if it has none."""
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
    values = by_gene(blocks, matrix.dtype, matrix.shape[0], on_disk=n_values.sum() > MOST_IN_MEMORY)
    return Expression(genes, values, "counts" if has_counts else "logged")
