"""Turns inputs that are Python objects rather than files, such as an AnnData or a networkx graph, into parts.

anndata and zarr are slow to import, so they are loaded only once there is an object to look at.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from phylovision_cli.inputs.formats.annotated import Trees, cells_of, matrix_of, trees_of
from phylovision_cli.inputs.formats.edges import tree_of_graph
from phylovision_cli.inputs.formats.newick import parse_trees
from phylovision_cli.inputs.parts import Frame, Origin, WrittenMatrix, WrittenSet
from phylovision_cli.model.messages import Notes, UserError

_SETS = Origin("the dict of signatures", "signatures=")
_FRAME = Origin("The data frame", "metadata=")


def _is_zarr_group(value: object) -> bool:
    """Tell whether the value is a zarr group."""
    import zarr

    return isinstance(value, zarr.Group)


def is_annotated_object(value: object) -> bool:
    """Tell whether the value is an AnnData, a TreeData or a zarr group."""
    import anndata

    return isinstance(value, anndata.AnnData) or _is_zarr_group(value)


def is_graph(value: object) -> bool:
    """Tell whether the value is a networkx graph, without importing networkx."""
    return hasattr(value, "adj") and hasattr(value, "is_directed")


@dataclass(frozen=True, eq=False)
class Objects:
    """Holds the inputs of a run that are in memory rather than in files. They are read, and never changed."""

    annotated: Any = None
    """This is an AnnData, a TreeData, or a zarr group that holds one."""
    tree: Any = None
    """This is Newick text, a networkx graph or a TreeData."""
    signatures: tuple[Mapping[Any, Any], ...] = ()
    metadata: tuple[pd.DataFrame, ...] = ()
    sheet: pd.DataFrame | None = None
    """This is a sample sheet whose rows are to be pooled as a forest."""

    def files(self) -> list[Path]:
        """Return the paths of the files behind any backed AnnData or TreeData among the objects."""
        return [Path(one.filename) for one in (self.annotated, self.tree) if getattr(one, "filename", None)]

    def options(self) -> list[str]:
        """Return the names of the options, such as `expression` and `tree`, for which objects were given."""
        given = {
            "expression": self.annotated is not None,
            "tree": self.tree is not None,
            "signatures": self.signatures,
            "metadata": self.metadata,
            "sheet": self.sheet is not None,
        }
        return [name for name, is_given in given.items() if is_given]

    def sets(self) -> list[WrittenSet]:
        """Return the gene sets of all the dicts of signatures."""
        return [_written_set(str(name), genes) for sets in self.signatures for name, genes in sets.items()]

    def frames(self) -> list[Frame]:
        """Return the data frames of metadata, each with the name that messages call it by."""
        if len(self.metadata) == 1:
            return [Frame(_FRAME, self.metadata[0])]
        return [Frame(Origin(f"Data frame {n}", _FRAME.place), frame) for n, frame in enumerate(self.metadata, 1)]


def origin_of_object(value: object) -> Origin:
    """Return the names that notes and errors use for an AnnData or a tree in memory."""
    if not is_annotated_object(value):
        return Origin("The tree", "tree=")
    name = "zarr group" if _is_zarr_group(value) else type(value).__name__
    return Origin(name, f"the {name}")


def trees_of_object(value: Any) -> Trees:
    """Return the trees of Newick text, a networkx graph, a TreeData or a zarr group, by name.

    A graph's tree is called "1". A graph that is undirected, or is a multigraph, is refused.
    """
    origin = origin_of_object(value)
    if isinstance(value, str):
        return dict(parse_trees(value, str(origin)))
    if not is_graph(value):
        return trees_of(_stored(value, Notes()) if _is_zarr_group(value) else value, origin)
    if not value.is_directed() or value.is_multigraph():
        raise UserError(
            f"{origin}: needs a DiGraph, with an edge from each parent to each child. See networkx.bfs_tree."
        )
    return {"1": tree_of_graph(value.adj, value.nodes, str(origin))}


def matrix_of_object(value: Any, layer: str | None, notes: Notes) -> WrittenMatrix:
    """Return the expression and annotation of an AnnData or zarr group, refusing one that has no cells."""
    matrix = matrix_of(_readable(value, notes), origin_of_object(value), layer, notes)
    if matrix.cells.empty:  # as after a mistyped filter; the tree would be analysed alone
        raise UserError(f"{matrix.origin}: has no cells.")
    return matrix


def cells_of_object(value: Any, notes: Notes) -> WrittenMatrix:
    """Return what an AnnData or zarr group says of its cells, without its expression."""
    return cells_of(_readable(value, notes), origin_of_object(value))


def _readable(value: Any, notes: Notes) -> Any:
    """Return the object in a form that can be read: a zarr group as a `Store`, and a lazy AnnData loaded.

    Any other AnnData, in memory or backed, is returned as it is.
    """
    if _is_zarr_group(value):
        return _stored(value, notes)
    is_lazy = any(hasattr(part, "compute") for part in (*value.layers.values(), *value.obsm.values()))
    is_lazy = is_lazy or not isinstance(value.obs, pd.DataFrame) or (not value.isbacked and hasattr(value.X, "compute"))
    return value.to_memory() if is_lazy else value


def _stored(group: Any, notes: Notes) -> Any:
    """Wrap a zarr group as a `Store`, refusing one that holds no AnnData or TreeData."""
    from phylovision_cli.inputs.formats.stand_in import Store

    if "obs" not in group:
        raise UserError("the zarr group: holds no AnnData or TreeData.")
    return Store(group, Path("zarr group"), notes)


def _written_set(name: str, genes: Any) -> WrittenSet:
    """Make a gene set from one entry of a dict of signatures. `genes` lists names, or maps each to a weight.

    A listed gene has weight 1, and missing names are dropped. A lone string, or a weight that is not a finite number,
    is refused.
    """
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
