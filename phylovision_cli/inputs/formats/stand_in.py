"""Stands in for an AnnData, TreeData or MuData in an open HDF5 file or zarr store, and loads only what is asked for."""

import json
from functools import cached_property
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
import zarr
from anndata.io import read_elem

from phylovision_cli.inputs.formats.text import origin_of
from phylovision_cli.inputs.own_results import RECORD_KEY
from phylovision_cli.inputs.parts import LONGEST_SIDE, names_of
from phylovision_cli.model.messages import Notes, UserError, examples

_RNA = ("rna", "gex", "gene expression", "gene_expression", "expression")


class Store:
    """Stands for an AnnData or TreeData on disk, and reads each part when it is first asked for.

    For a MuData it stands for the RNA modality, with the joint annotation added.
    """

    def __init__(self, root: Any, path: Path, notes: Notes) -> None:
        self._root, self._path, self._notes = root, path, notes
        self._group = root["mod"][self._rna_modality()] if "mod" in root else root
        self.X = self._matrix(self._group.get("X"))
        self.layers = {name: self._matrix(element) for name, element in _members(self._group.get("layers")).items()}
        self.alignment = read_elem(root["alignment"]) if "alignment" in root else "leaves"

    @cached_property
    def obs(self) -> pd.DataFrame:
        """Return the cells' annotation, with a MuData's joint columns and those of its other modalities."""
        own = self._frame(self._group["obs"])
        if self._group is self._root:
            return own
        # MuData's own names for the columns of other modalities, such as scirpy's airr:clone_id.
        rna, modalities = PurePosixPath(self._group.name).name, _members(self._root["mod"])
        others = [self._frame(one["obs"]).add_prefix(f"{name}:") for name, one in modalities.items() if name != rna]
        for frame in (self._shared_obs, *others):
            new = [name for name in frame if name not in own and name.removeprefix(f"{rna}:") not in own]
            own = own.join(frame.loc[~frame.index.duplicated(), new])
        return own

    @cached_property
    def _shared_obs(self) -> pd.DataFrame:
        return self._frame(self._root["obs"])

    @cached_property
    def var(self) -> pd.DataFrame:
        return self._frame(self._group["var"])

    @cached_property
    def raw(self) -> SimpleNamespace | None:
        """Return the `X` and `var` of the raw slot, or None if there is none."""
        raw = _members(self._group.get("raw"))
        return SimpleNamespace(X=self._matrix(raw["X"]), var=self._frame(raw["var"])) if "X" in raw else None

    @cached_property
    def obsm(self) -> dict[str, Any]:
        """Return the per-cell arrays by key, with a MuData's joint ones cut down to the cells of the RNA.

        The joint ones are left out if their cells' names repeat, or do not include every cell of the RNA.
        """
        own = self._readable(_members(self._group.get("obsm")), "obsm")
        if self._group is self._root:
            return own
        # A MuData's joint entries have a row for each cell of any modality. Those named after a modality are masks.
        joint = _members(self._root.get("obsm"))
        joint = {key: one for key, one in joint.items() if key not in own and key not in self._root["mod"]}
        cells = self._shared_obs.index
        if not joint or not cells.is_unique or (rows := cells.get_indexer(self.obs.index)).min(initial=0) < 0:
            return own
        return own | {
            key: value.iloc[rows] if isinstance(value, pd.DataFrame) else value[rows]
            for key, value in self._readable(joint, "obsm").items()
        }

    @cached_property
    def uns(self) -> dict[str, Any]:
        """Return only those entries of `uns` that phylovision uses, such as colours and the names of sections."""
        # A MuData's own entries describe its cells, but say nothing of the RNA's scale.
        joint = {key: one for key, one in _members(self._root.get("uns")).items() if key != "log1p"}
        entries = joint | _members(self._group.get("uns"))
        own = _members(entries.get("phylovision"))
        used = {
            key: element
            for key, element in entries.items()
            if key in ("log1p", "spatialdata_attrs", RECORD_KEY) or key.endswith(("_columns", "_colors"))
        }
        ours = {key: read_elem(own[key]) for key in ("manifest", "tree") if key in own}
        # Only the names of the sections are needed, and not their images.
        groups = _members(entries.get("spatial")).items()
        sections: dict[str, Any] = {name: {} for name, one in groups if isinstance(one, h5py.Group | zarr.Group)}
        return self._readable(used, "uns") | {"phylovision": ours, "spatial": sections}

    @cached_property
    def obst(self) -> Any:
        """Return a TreeData's trees by name, each with the `adj` and `nodes` of a networkx graph."""
        if isinstance(trees := self._root.get("obst"), zarr.Group):
            return {name: _graph_in_columns(tree) for name, tree in trees.groups()}
        if "raw.treedata" in self._root:
            graphs = json.loads(read_elem(self._root["raw.treedata"])).get("obst", {})
        else:
            graphs = json.loads(read_elem(self._root["obst"]) or "{}") if "obst" in self._root else {}
        return {name: SimpleNamespace(adj=graph["edges"], nodes=graph["nodes"]) for name, graph in graphs.items()}

    def _rna_modality(self) -> str:
        """Return the name of a MuData's RNA modality, or refuse the file if that cannot be told."""
        names = list(self._root["mod"])
        fitting = [name for name in names if name.lower() in _RNA] or names
        if len(fitting) != 1:
            raise UserError(
                f"{self._path}: cannot tell which of {examples(names, 10)} is the RNA. "
                "Save that alone, with mdata[name].write_h5ad('rna.h5ad')."
            )
        self._notes.add(f"{origin_of(self._path).name}: of {examples(names, 10)}, took the modality {fitting[0]!r}.")
        return str(fitting[0])

    def _matrix(self, element: Any) -> Any:
        """Wrap a stored element as a matrix that stays on disk until sliced.

        Return None if it is not two-dimensional.
        """
        matrix = anndata.io.sparse_dataset(element) if "indptr" in _members(element) else element
        if len(getattr(matrix, "shape", None) or ()) != 2:
            return None
        if max(matrix.shape) > LONGEST_SIDE:
            raise UserError(f"{self._path}: over {LONGEST_SIDE:,} rows or columns, which is the limit.")
        return matrix

    def _frame(self, group: Any) -> pd.DataFrame:
        """Read a stored data frame a column at a time, since writers in R leave out some of what anndata looks for."""
        (index,) = names_of([group.attrs.get("_index", "_index")])
        stored = names_of(np.atleast_1d(group.attrs.get("column-order", list(group))))
        columns = self._readable(
            {name: group[name] for name in stored if name not in (index, "__categories")}, "column"
        )
        for name, levels in _members(group.get("__categories")).items():
            if name in columns:
                codes = np.maximum(np.asarray(columns[name], dtype=np.int64), -1)  # R's NA is the least integer
                columns[name] = pd.Categorical.from_codes(codes, names_of(read_elem(levels)))
        return pd.DataFrame(columns, names_of(read_elem(group[index])).rename(index))

    def _readable(self, elements: dict[str, Any], where: str) -> dict[str, Any]:
        """Read the stored elements by key, leaving out with a note any whose encoding anndata does not know."""
        values = {}
        for key, element in elements.items():
            try:
                values[key] = read_elem(element)
            except Exception as error:
                if type(error).__name__ != "IORegistryError":  # a class that anndata does not export
                    raise
                self._notes.add(f"{origin_of(self._path).name}: left out a {where} entry in an unknown encoding.")
        return values


def _graph_in_columns(tree: zarr.Group) -> SimpleNamespace:
    """Read a tree as TreeData writes it to zarr: its nodes, its edges, and an array for each of their attributes."""
    nodes, edges = read_elem(tree["nodes"]), read_elem(tree["edges"])
    below: dict[str, dict[str, Any]] = {node: {} for node in nodes}
    for (parent, child), given in zip(edges, _attributes(tree.get("edge_attrs"), len(edges)), strict=True):
        below[parent][child] = given
    described = dict(zip(nodes, _attributes(tree.get("node_attrs"), len(nodes)), strict=True))
    return SimpleNamespace(adj=below, nodes=described)


def _attributes(columns: Any, count: int) -> list[dict[str, Any]]:
    """Return the attributes of each node or edge. A column holds numbers, or else JSON with "" where one is absent."""
    rows: list[dict[str, Any]] = [{} for _ in range(count)]
    for key, column in _members(columns).items():
        for row, value in zip(rows, read_elem(column).tolist(), strict=True):
            if value != "":
                row[key] = json.loads(value) if isinstance(value, str) else value
    return rows


def _members(group: Any) -> dict[str, Any]:
    """Return the members of an HDF5 or zarr group by name, or an empty dict for anything that is not a group."""
    return {key: group[key] for key in group} if isinstance(group, h5py.Group | zarr.Group) else {}
