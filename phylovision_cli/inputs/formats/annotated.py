"""Turns an AnnData or TreeData into parts.

Throughout, `data` is such an object in memory, or a `Store` that stands for one on disk.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.fields import plain_frame
from phylovision_cli.inputs.formats.edges import tree_of_graph
from phylovision_cli.inputs.own_results import given_spaces, manifest_of, written_back
from phylovision_cli.inputs.parts import Origin, WrittenMatrix, WrittenTree, names_of
from phylovision_cli.inputs.scale import BASES, SAMPLE_CELLS, shown_scale
from phylovision_cli.model.arrays import MOST_IN_MEMORY, Sparse, sparse_rows
from phylovision_cli.model.messages import Notes, UserError, examples
from phylovision_cli.model.names import order_checksum

Trees = dict[str, WrittenTree | UserError]
"""This type maps each tree's name to the tree, or to the error that is raised if that tree is wanted."""

_COUNTS = re.compile(r"(raw_?)?(counts?|umis?)|raw", re.IGNORECASE)
_PARTS_OF_A_COUNT = re.compile(r"(un)?spliced|ambiguous|nascent|mature|spanning|^(un)?label+ed$|^(new|old)$", re.I)
_MODELLED = re.compile(r"^M[a-z]$|(?i:smooth|imput|denois|magic|alra|saver|dca|scvi|knn|velocity|^fit_|ambient)")
_BLOCK_VALUES = 2**22
_PYCEA_FITNESS = "fitness"


def trees_of(data: Any, origin: Origin) -> Trees:
    """Return the trees in a TreeData's `obst`, or the one that phylovision stored in its own results, by name.

    A faulty tree of `obst` is returned as its UserError. The stored tree is called "1", and is left out if the cells
    have since been reordered or subset.
    """
    manifest, trees = manifest_of(data.uns), Trees()
    if manifest and "tree" in (own := data.uns["phylovision"]):
        cells = names_of(data.obs.index)
        # Its leaves are the cells in the order in which they were written.
        if manifest["cell_order"] == order_checksum(cells):
            trees["1"] = WrittenTree.of_stored(own["tree"], cells)
    for name, graph in getattr(data, "obst", {}).items():
        try:
            tree = tree_of_graph(graph.adj, graph.nodes, f"{origin}, tree {name!r}")
            tree = replace(tree, derived=_derived_attributes(graph, set(data.obs.columns)))
            trees[name] = replace(tree, inner_names={}) if data.alignment == "leaves" else tree
        except UserError as error:
            trees[name] = error
    return trees


def _derived_attributes(graph: Any, columns: set[str]) -> dict[str, dict[str, Any]]:
    """Return {attribute: {leaf: value}} for the node attributes among `columns` that follow from the tree's shape.

    A depth grows along the branches, and a clade's label begins below the root and never changes. A measured value
    whose ancestral states were inferred does neither. pycea's `fitness` counts too, if any inner node has it.
    """
    nodes = {str(node): graph.nodes[node] for node in graph.nodes}
    edges = [(str(parent), str(child)) for parent, children in graph.adj.items() for child in children]
    parents, derived = {parent for parent, _ in edges}, {}
    for key in columns & {key for given in nodes.values() for key in given}:
        values = {node: given[key] for node, given in nodes.items() if np.isscalar(given.get(key))}
        values = {node: value for node, value in values.items() if pd.notna(value)}
        steps: list[Any] = [(values[parent], values.get(child)) for parent, child in edges if parent in values]
        is_numeric = all(isinstance(one, Real) for step in steps for one in step)
        is_depth = is_numeric and len(steps) == len(edges) and all(above <= below for above, below in steps)
        is_depth = is_depth and sum(above < below for above, below in steps) > len(steps) / 4
        is_clade = 0 < len(steps) < len(edges) and all(above == below for above, below in steps)
        if is_depth or is_clade or (steps and key == _PYCEA_FITNESS):
            derived[key] = {node: one for node, one in values.items() if node not in parents}
    return derived


def _libraries(uns: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the names of the tissue sections that scanpy, squidpy or SpatialData declare in `uns`."""
    scanpys, attributes = uns.get("spatial"), uns.get("spatialdata_attrs")
    names = [key for key, its in scanpys.items() if isinstance(its, Mapping)] if isinstance(scanpys, Mapping) else []
    if not names and isinstance(attributes, Mapping):
        names = list(np.ravel(attributes.get("region", [])))
    return tuple(names_of(names))


def cells_of(data: Any, origin: Origin) -> WrittenMatrix:
    """Return what an AnnData says of its cells (names, `obs`, `obsm`, colours and sections), without expression."""
    cells, manifest = names_of(data.obs.index), manifest_of(data.uns)
    names, obsm = given_spaces(manifest), {}
    for key, value in data.obsm.items():
        if isinstance(value, pd.DataFrame) or (isinstance(value, np.ndarray) and value.ndim == 2):
            table = plain_frame(pd.DataFrame(value)).set_axis(cells)
            headings = data.uns.get(f"{key}_columns", ())  # where Palantir keeps those of a plain array
            is_headed = np.shape(headings) == (table.shape[1],)
            obsm[names.get(key, key)] = table.set_axis(names_of(headings), axis=1) if is_headed else table
    obs = plain_frame(data.obs).rename(columns=str).set_axis(cells)
    palettes = {name: data.uns[f"{name}_colors"] for name in obs if f"{name}_colors" in data.uns}
    return WrittenMatrix(
        origin,
        cells,
        obs=obs,
        obsm=obsm,
        sparse_obsm={key: value for key, value in data.obsm.items() if sparse.issparse(value)},
        manifest=manifest,
        written_back=written_back(data),
        palettes=palettes,
        libraries=_libraries(data.uns),
    )


def matrix_of(data: Any, origin: Origin, layer: str | None, notes: Notes) -> WrittenMatrix:
    """Return an AnnData's expression, with what it says of its cells and genes.

    The matrix is the one that `layer` names, or the `counts` of phylovision's own results, or else the rawest. An
    object with no matrix gives only its cells.
    """
    described, matrices = cells_of(data, origin), _matrices(data)
    if layer is not None:
        name = "raw.X" if layer == "raw" and "raw" not in matrices else layer
        if name not in matrices:
            raise UserError(f"{origin}: no matrix is called {layer!r}. --layer can be {examples(matrices, 20)}.")
        notes.add(f"{origin.name}: took the matrix {name!r}, as asked.")
    elif described.manifest and "counts" in matrices:
        name = "counts"
    elif matrices:
        name = _choose_matrix(matrices, origin, notes)
    else:
        return described
    var = data.raw.var if name == "raw.X" else data.var
    if matrices[name].shape != (len(described.cells), len(var)):
        raise UserError(f"{origin}: the matrix {name!r} does not have as many cells and genes as it has names.")
    features = var.set_axis(names_of(var.index).rename(var.index.name))
    values = matrices[name] if _can_stay_on_disk(matrices[name]) else _sparse_rows(matrices[name])
    is_ours = described.manifest and _sample(values).data.min(initial=0) >= 0
    scale = {"counts": "counts", "X": "log2"}.get(name) if is_ours else None
    return replace(described, values=values, features=features, scale=scale, log_scale=_declared_logarithm(data.uns))


def _can_stay_on_disk(matrix: Any) -> bool:
    """Tell whether a matrix is too large to load, and is stored so that a block of cells can be read alone."""
    from anndata.abc import CSRDataset  # slow to import, and a run from files of text does not need it

    return isinstance(matrix, CSRDataset) and matrix.group["data"].shape[0] > MOST_IN_MEMORY


def _declared_logarithm(uns: Any) -> str | None:
    """Return the logarithm (`ln`, `log2` or `log10`) that scanpy's `log1p` recorded in `uns`, or None."""
    if not isinstance(record := uns.get("log1p"), dict):
        return None
    base = record.get("base") or math.e
    return next((scale for scale, known in BASES.items() if np.allclose(base, known)), None)


def _matrices(data: Any) -> dict[str, Any]:
    """Return an AnnData's non-empty matrices by name, in the order of preference among equally raw ones."""
    layers = {name: data.layers[name] for name in sorted(filter(None, data.layers))}
    matrices = {name: values for name, values in layers.items() if _COUNTS.fullmatch(name)}
    matrices |= {"X": data.X, "raw.X": None if data.raw is None else data.raw.X} | layers
    return {name: values for name, values in matrices.items() if values is not None and min(values.shape) > 0}


def _sparse_rows(matrix: Any, step: int = 1) -> Sparse:
    """Load every `step`th cell of a matrix, in memory or on disk, as CSR. A dense one is read in blocks."""
    if sparse.issparse(matrix) or hasattr(matrix, "to_memory"):
        if step > 1:
            return sparse.csr_array(matrix[np.arange(0, matrix.shape[0], step)])
        values = sparse.csr_array(matrix if sparse.issparse(matrix) else matrix.to_memory())
        values.check_format()
        # scipy sorts a matrix in place as it works, and this one may be the user's own.
        return values.copy() if sparse.issparse(matrix) and not values.has_canonical_format else values
    span = max(1, _BLOCK_VALUES // matrix.shape[1]) * step
    blocks = (np.asarray(matrix[start : start + span : step]) for start in range(0, matrix.shape[0], span))
    return sparse.vstack([sparse_rows(one.astype(np.promote_types(one.dtype, "f4"))) for one in blocks], "csr")


def _choose_matrix(matrices: dict[str, Any], origin: Origin, notes: Notes) -> str:
    """Return the name of the matrix to analyse, and note the choice unless `X` is the only one.

    Counts come before scaled counts, and those before logged ones. Matrices that are named as smoothed or as a part of
    the counts, that hold only 0 and 1, that do not fit the zeros of `X`, or that lack most of the genes are passed
    over. If no matrix shows its scale, take `X` or the only candidate, or else raise a UserError that asks for --layer.
    """
    if len(matrices) == 1 and "X" in matrices:
        return "X"
    measured = [name for name in matrices if not _PARTS_OF_A_COUNT.search(name) and not _MODELLED.search(name)]
    samples = {name: _sample(matrices[name]) for name in measured}
    # A matrix of only 0 and 1 is a mask or a placeholder.
    samples = {name: one for name, one in samples.items() if not np.isin(one.data, (0, 1)).all()}
    scales = {name: shown_scale(sample) for name, sample in samples.items()}
    shown = [name for name, scale in scales.items() if scale not in (None, "centred")]
    if "X" in shown:
        shown = [name for name in shown if _COUNTS.fullmatch(name) or _could_give(samples[name], samples["X"])]
    elif "X" in samples:
        shown = [name for name in shown if scales[name] == "counts" or not _fills_zeros(samples[name], samples["X"])]
    # Counts of the variable genes alone would give wrong depths, and lose most of each signature.
    n_genes = {name: sample.shape[1] for name, sample in samples.items()}
    enough = max((n_genes[name] for name in shown), default=0) / 2
    wide = [name for name in shown if n_genes[name] >= enough]
    if wide:
        name = min(wide, key=lambda name: (scales[name] != "counts", scales[name] != "scaled", -n_genes[name]))
        why = "the rawest" if wide == shown else "the rawest of those with most of the genes"
    elif "X" in samples or len(samples) == 1:
        name, why = "X" if "X" in samples else next(iter(samples)), "as no other is shown to be counts or their logs"
    else:
        raise UserError(
            f"{origin}: no matrix is plainly the expression. Give --layer, one of {examples(matrices, 20)}."
        )
    others = examples([other for other in matrices if other != name], 10)
    notes.add(f"{origin.name}: took the matrix {name!r}, {why}.", advice=f"--layer chooses another, of {others}.")
    parts = [other for other in matrices if _PARTS_OF_A_COUNT.search(other)]
    for part in parts if len(parts) > 1 else ():
        if _have_same_zeros(_sample(matrices[part]), samples[name]):
            rest = examples([other for other in parts if other != part])
            notes.add(f"{origin.name}: {name!r} is only the {part!r} part of the counts, without {rest}.")
    return name


def _sample(matrix: Any) -> Sparse:
    """Return up to about 200 evenly spaced cells of a matrix, from which its scale can be judged."""
    return _sparse_rows(matrix, step=matrix.shape[0] // SAMPLE_CELLS + 1)


def _could_give(layer: Sparse, x: Sparse) -> bool:
    """Tell whether `x` could have been made from the layer, judging by where their zeros are.

    Scaling and logging keep each zero where it was. Smoothing does not, nor does taking a part. A layer of another
    shape cannot be compared, and gives True.
    """
    return layer.shape != x.shape or _have_same_zeros(layer, x)


def _fills_zeros(layer: Sparse, x: Sparse) -> bool:
    """Tell whether the layer has values at over 2% of the places where `x` had zeros, as imputed expression has.

    Once `x` is centred, its former zeros are the ties at each gene's least value. A layer of another shape gives False.
    """
    if layer.shape != x.shape:
        return False
    values = x.toarray()
    is_least = values == values.min(axis=0)
    were_zero = is_least & (is_least.sum(axis=0) > 1)
    return bool(np.count_nonzero(layer.toarray()[were_zero]) > 0.02 * were_zero.sum())


def _have_same_zeros(first: Sparse, second: Sparse) -> bool:
    """Tell whether two matrices have the same shape, and are zero in just the same places."""
    return bool(first.shape == second.shape and not ((first != 0) != (second != 0)).nnz)
