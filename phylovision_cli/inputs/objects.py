"""Inputs that are Python objects rather than files, and their parts."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import anndata
import pandas as pd
import zarr

from phylovision_cli.inputs.formats.annotated import Trees, cells_of, matrix_of, trees_of
from phylovision_cli.inputs.formats.edges import tree_of_graph
from phylovision_cli.inputs.formats.newick import parse_trees
from phylovision_cli.inputs.formats.stores import Store
from phylovision_cli.inputs.parts import Frame, Origin, WrittenMatrix, WrittenSet
from phylovision_cli.model.messages import Notes, UserError

_SETS = Origin("the dict of signatures", "signatures=")
_FRAME = Origin("The data frame", "metadata=")


def is_annotated_object(value: object) -> bool:
    return isinstance(value, anndata.AnnData | zarr.Group)


def is_graph(value: object) -> bool:
    """Whether it is a networkx graph, which is told without importing networkx."""
    return hasattr(value, "adj") and hasattr(value, "is_directed")


@dataclass(frozen=True, eq=False)
class Objects:
    """The inputs of a run that are in memory. They are only read."""

    annotated: Any = None
    """An AnnData, a TreeData, or a zarr group that holds one."""
    tree: Any = None
    """Newick text, a networkx graph or a TreeData."""
    signatures: tuple[Mapping[Any, Any], ...] = ()
    metadata: tuple[pd.DataFrame, ...] = ()

    def files(self) -> list[Path]:
        """The files behind backed objects."""
        return [Path(one.filename) for one in (self.annotated, self.tree) if getattr(one, "filename", None)]

    def options(self) -> list[str]:
        """The options for which they stand."""
        given = {
            "expression": self.annotated is not None,
            "tree": self.tree is not None,
            "signatures": self.signatures,
            "metadata": self.metadata,
        }
        return [name for name, is_given in given.items() if is_given]

    def sets(self) -> list[WrittenSet]:
        return [_written_set(str(name), genes) for sets in self.signatures for name, genes in sets.items()]

    def frames(self) -> list[Frame]:
        if len(self.metadata) == 1:
            return [Frame(_FRAME, self.metadata[0])]
        return [Frame(Origin(f"Data frame {n}", _FRAME.place), frame) for n, frame in enumerate(self.metadata, 1)]


def origin_of_object(value: object) -> Origin:
    if not is_annotated_object(value):
        return Origin("The tree", "tree=")
    name = "zarr group" if isinstance(value, zarr.Group) else type(value).__name__
    return Origin(name, f"the {name}")


def trees_of_object(value: Any) -> Trees:
    origin = origin_of_object(value)
    if isinstance(value, str):
        return dict(parse_trees(value, str(origin)))
    if not is_graph(value):
        return trees_of(_stored(value, Notes()) if isinstance(value, zarr.Group) else value, origin)
    if not value.is_directed() or value.is_multigraph():
        raise UserError(
            f"{origin}: needs a DiGraph, with an edge from each parent to each child. See networkx.bfs_tree."
        )
    return {"1": tree_of_graph(value.adj, value.nodes, str(origin))}


def matrix_of_object(value: Any, layer: str | None, notes: Notes) -> WrittenMatrix:
    matrix = matrix_of(_readable(value, notes), origin_of_object(value), layer, notes)
    if matrix.cells.empty:  # as after a mistyped filter; the tree would be analysed alone
        raise UserError(f"{matrix.origin}: has no cells.")
    return matrix


def cells_of_object(value: Any, notes: Notes) -> WrittenMatrix:
    return cells_of(_readable(value, notes), origin_of_object(value))


def _readable(value: Any, notes: Notes) -> Any:
    if isinstance(value, zarr.Group):
        return _stored(value, notes)
    is_lazy = any(hasattr(part, "compute") for part in (*value.layers.values(), *value.obsm.values()))
    is_lazy = is_lazy or not isinstance(value.obs, pd.DataFrame) or (not value.isbacked and hasattr(value.X, "compute"))
    return value.to_memory() if is_lazy else value


def _stored(group: zarr.Group, notes: Notes) -> Store:
    if "obs" not in group:
        raise UserError("the zarr group: holds no AnnData or TreeData.")
    return Store(group, Path("zarr group"), notes)


def _written_set(name: str, genes: Any) -> WrittenSet:
    """One set of a dict. `genes` is a collection of names, or has a weight for each."""
    if isinstance(genes, str) or not isinstance(genes, Iterable):
        raise UserError(f"{_SETS}: the set {name!r} must be a list of genes, or a dict of their weights.")
    has_weights = isinstance(genes, Mapping) or (
        isinstance(genes, pd.Series) and genes.index.inferred_type == "string" and genes.dtype.kind in "fi"
    )
    weights = dict(genes.items()) if has_weights else dict.fromkeys(genes, 1.0)  # type: ignore[attr-defined]
    for gene, weight in weights.items():
        if not isinstance(weight, Real) or not math.isfinite(weight):
            raise UserError(f"{_SETS}: in the set {name!r}, the weight of {gene!r} is {weight!r}, not a number.")
    return WrittenSet(name, {str(gene): float(weight) for gene, weight in weights.items() if pd.notna(gene)}, _SETS)
