"""Matches the inputs into one dataset."""

import numpy as np
import pandas as pd

from phylovision_cli.inputs.matching.cell_names import match_names
from phylovision_cli.inputs.matching.choose_cells import chosen_cells, matrix_rows, require_enough, require_unique_cells
from phylovision_cli.inputs.matching.columns import gather_columns, metadata_variables, protein_variables
from phylovision_cli.inputs.matching.gene_sets import match_sets
from phylovision_cli.inputs.matching.genes import TOTAL, prepare_expression
from phylovision_cli.inputs.matching.spaces import read_embeddings, read_latent
from phylovision_cli.inputs.matching.trajectory import read_trajectory
from phylovision_cli.inputs.matching.tree import prepare_tree
from phylovision_cli.inputs.own_results import computed_spaces
from phylovision_cli.inputs.parts import Files, Matrix
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.errors import UserError, counted, examples
from phylovision_cli.model.names import hash_ranks
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.results import Findings
from phylovision_cli.model.settings import Sources


def match_files(files: Files, sources: Sources, notes: Notes) -> Dataset:
    matrix = files.matrix
    candidates, rows = _candidates(files, sources, notes)
    manifest = matrix.manifest if matrix else {}
    obs = _rows_of(matrix.obs, rows, candidates) if matrix and matrix.obs is not None else None
    columns = gather_columns(sources, obs, manifest, candidates, notes)
    keep = chosen_cells(candidates, columns, sources, notes) & _expressing(matrix, rows, notes)
    require_enough(int(keep.sum()), sources.tree or sources.expression)

    tree = files.tree and prepare_tree(files.tree, pd.Index(files.tree.leaf_names).isin(candidates[keep]), notes)
    cells = (
        pd.Index(tree.leaf_names, dtype=object) if tree else candidates[keep][np.argsort(hash_ranks(candidates[keep]))]
    )
    places = candidates.get_indexer(cells)
    rows = rows[places]
    variables = metadata_variables(columns, places, sources, notes) + protein_variables(
        sources, matrix, rows, cells, notes
    )
    obsm = {key: _rows_of(table, rows, cells) for key, table in matrix.obsm.items()} if matrix else {}
    expression = prepare_expression(matrix, rows, sources, notes) if matrix and matrix.values is not None else None
    if expression is None and (files.signatures or files.modules):
        notes.add("Gene sets were not used, as there is no expression.")
    named = (Findings() | Findings(tuple(variables))).variables
    return Dataset(
        cells,
        tree,
        expression,
        match_sets(files.signatures, expression, notes) if expression and files.signatures else None,
        match_sets(files.modules, expression, notes, signed=False) if expression and files.modules else None,
        named,
        read_latent(sources.latent, obsm, cells, notes) if sources.latent else None,
        read_embeddings(sources.embedding, obsm, computed_spaces(manifest), cells, notes),
        read_trajectory(sources, cells, named, obsm),
    )


def _candidates(files: Files, sources: Sources, notes: Notes) -> tuple[pd.Index, Array]:
    """The cells that could be analysed, and their rows of the matrix (-1 where a file only describes cells)."""
    matrix = files.matrix
    if files.tree is None:
        if matrix is None or matrix.values is None:
            raise UserError(f"{sources.expression}: holds neither expression nor a tree.")
        require_unique_cells(matrix, np.arange(len(matrix.cells)), sources)
        is_total = matrix.cells.str.fullmatch(f"{TOTAL}|(gene_?)?length", case=False)
        if is_total.any():
            notes.add(f"{examples(matrix.cells[is_total])} taken for a total or a length, not a cell, and left out.")
        return matrix.cells[~is_total], np.flatnonzero(~is_total)
    leaves = pd.Index([name for name in files.tree.leaf_names if name], dtype=object)
    if unnamed := files.tree.n_leaves - len(leaves):
        notes.add(f"Tree: {counted(unnamed, 'leaf', 'leaves')} without a name left out.")
    require_enough(len(leaves), sources.tree or sources.expression)
    if matrix is None or matrix.values is None:
        return leaves, match_names(leaves, matrix.cells if matrix else pd.Index([])).rows
    rows = matrix_rows(leaves, matrix, sources, notes)
    return leaves[rows >= 0], rows[rows >= 0]


def _rows_of(table: pd.DataFrame, rows: Array, cells: pd.Index) -> pd.DataFrame:
    return table.reset_index(drop=True).reindex(rows).set_axis(cells)


def _expressing(matrix: Matrix | None, rows: Array, notes: Notes) -> Array:
    if matrix is None or matrix.values is None:
        return np.ones(len(rows), dtype=bool)
    expressing = np.asarray(matrix.expresses_a_gene[rows])
    if not expressing.all():
        notes.add(f"{counted((~expressing).sum(), 'cell')} with no expression at all left out.")
    return expressing
