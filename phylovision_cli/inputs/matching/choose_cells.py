"""Decides which cells are analysed."""

from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest

import numpy as np
import pandas as pd

from phylovision_cli.inputs.fields import MISSING, as_frame
from phylovision_cli.inputs.matching.cell_names import both_sides, match_names
from phylovision_cli.inputs.matching.columns import UserColumn, cells_with_value, split_condition
from phylovision_cli.inputs.matching.non_genes import TOTAL
from phylovision_cli.inputs.matching.recorded_cells import cells_of_table
from phylovision_cli.inputs.parts import Origin, Parts, WrittenMatrix, WrittenTable, WrittenTree, names_of
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import LEAST_CELLS
from phylovision_cli.model.messages import Notes, TooSmall, UserError, counted, examples
from phylovision_cli.model.names import is_number


def oriented(matrix: WrittenMatrix, parts: Parts, cells_in: str | None, notes: Notes) -> WrittenMatrix:
    """Return the matrix as cells × genes, transposing a text table whose cells are its rows.

    `cells_in` says where they are; without it, the names in the other inputs decide. Any matrix that is not from a text
    table is returned unchanged.
    """
    if not matrix.either_way_round:
        return matrix
    cells_in = cells_in or _where_cells_are(matrix, parts)
    notes.add(f"{matrix.origin.name}: cells are in {cells_in}.")
    return matrix.turned() if cells_in == "rows" else matrix


def _where_cells_are(matrix: WrittenMatrix, parts: Parts) -> str:
    """Return "rows" or "columns", for the side of a text matrix that has the cells.

    That is the side with more of the names in the tree, or else in the metadata and the edits. In a tie, it is the side
    with fewer of the signatures' genes.

    Raise a UserError if that ties too, or if neither side has any leaf of the tree.
    """
    rows, columns = matrix.features.index, matrix.cells
    if parts.tree:
        cells = names_of(parts.tree.leaf_names).unique()
    else:
        tables = [*parts.metadata, *filter(None, [parts.characters])]
        # Names are usually in the first column, so going by columns puts them first, where a message quotes them.
        fields = [field for table in tables for its in zip_longest(*table.rows[1:], fillvalue="") for field in its]
        fields += [str(name) for frame in parts.frames for name in frame.values.index]
        cells = names_of(field for field in dict.fromkeys(fields) if field not in MISSING and not is_number(field))
    # Looking for other spellings among many thousands of genes is slow, and seldom needed.
    in_rows, in_columns = (int(cells.isin(names).sum()) for names in (rows, columns))
    if max(in_rows, in_columns) < len(cells) / 2:
        in_rows, in_columns = (match_names(cells, names).count for names in (rows, columns))
    sides = f"its rows ({examples(rows)}) or its columns ({examples(columns)})"
    if parts.tree and not in_rows and not in_columns:
        raise UserError(
            f"{matrix.origin}: has 0 of the {counted(len(cells), 'leaf', 'leaves')} of {parts.origin} "
            f"({examples(cells)}), among {sides}. Give the cells the same names in both."
        )
    if in_rows == in_columns:
        genes = {gene.upper() for one in parts.signatures for gene in one.weights}
        in_columns, in_rows = (int(names.str.upper().isin(genes).sum()) for names in (rows, columns))
    if in_rows == in_columns:
        others = f" The other files name cells such as {examples(cells)}." if len(cells) else ""
        raise UserError(
            f"{matrix.origin}: cannot tell whether the cells are {sides}.{others} "
            "Say which with --cells-in rows or --cells-in columns."
        )
    return "rows" if in_rows > in_columns else "columns"


def find_cells(
    parts: Parts, matrix: WrittenMatrix | None, allow_few: bool, notes: Notes, least: int = LEAST_CELLS
) -> tuple[pd.Index, Array]:
    """Return the names of the cells that could be analysed, and their rows in the matrix.

    With a tree and expression, they are the cells in both. With expression alone, they are all its cells but any total.
    With a tree alone, they are its named leaves, and the row is -1 for a leaf that the matrix does not describe.
    With neither, they are those of the table of edits. A tree with fewer than `least` cells raises TooSmall.
    """
    if parts.tree is None:
        if matrix is None and parts.characters:
            cells = cells_of_table(parts.characters)
            require_enough(len(cells), parts.origin, least)
            return cells, np.full(len(cells), -1)
        if matrix is None or matrix.values is None:
            raise UserError(f"{parts.origin}: holds neither expression nor a tree.")
        _require_unique(matrix, np.arange(len(matrix.cells)))
        is_total = matrix.cells.str.fullmatch(TOTAL, case=False)
        if is_total.any():
            notes.add(f"{examples(matrix.cells[is_total])} taken for a total, not a cell, and left out.")
        return matrix.cells[~is_total].rename(None), np.flatnonzero(~is_total)
    leaves = names_of(filter(None, parts.tree.leaf_names))
    if unnamed := parts.tree.n_leaves - len(leaves):
        notes.add(f"Tree: {counted(unnamed, 'leaf', 'leaves')} without a name left out.")
    if matrix is None or matrix.values is None:
        require_enough(len(leaves), parts.origin, least)
        return leaves, match_names(leaves, matrix.cells if matrix else names_of([])).rows
    require_enough(len(leaves) + len(parts.tree.inner_names), parts.origin, least)
    return _in_tree_and_matrix(parts.tree, leaves, parts.origin, matrix, allow_few, notes)


def _in_tree_and_matrix(
    tree: WrittenTree, leaves: pd.Index, origin: Origin, matrix: WrittenMatrix, allow_few: bool, notes: Notes
) -> tuple[pd.Index, Array]:
    """Return the names and matrix rows of the cells that are in both the matrix and the tree, as leaf or inner node.

    The names are spelled as in the tree. A matrix with under half of the leaves is refused, unless `allow_few` is set
    and it has at least one.
    """
    match = match_names(leaves, matrix.cells)
    if match.count < len(leaves) / 2 and not (allow_few and match.count):
        raise UserError(
            f"{matrix.origin}: has {match.count:,} of the {counted(len(leaves), 'leaf', 'leaves')} of "
            f"{'its tree' if origin == matrix.origin else origin}. {both_sides(leaves, matrix.cells, 'the tree')} "
            "Give the cells the same names in both"
            + (", or go on with these few with --allow-few-matches." if match.count else ".")
        )
    if match.rewriting:
        notes.add(f"Cell names differ between matrix and tree; {match.rewriting}, and so on.")
    # A label that occurs twice is a clade's or a state's, not a cell's.
    uses = Counter([*tree.inner_names.values(), *leaves])
    inner = names_of(name for name in tree.inner_names.values() if uses[name] == 1)
    inner_rows = match_names(inner, matrix.cells, exactly=not match.rewriting).rows
    inner_rows = np.where(np.isin(inner_rows, match.rows), -1, inner_rows)
    names, rows = leaves.append(inner), np.append(match.rows, inner_rows)
    names, rows = names[rows >= 0], rows[rows >= 0]
    _require_unique(matrix, rows)
    notes.add(
        f"{counted(len(rows), 'cell')} in both tree and matrix. Left out: "
        f"{counted(len(leaves) - match.count, 'leaf', 'leaves')} without expression and "
        f"{counted(len(matrix.cells) - len(rows), 'cell')} not on the tree."
        if len(leaves) > match.count or len(matrix.cells) > len(rows)
        else f"All {len(rows):,} cells are in both tree and matrix, matched by name."
    )
    return names, rows


def _require_unique(matrix: WrittenMatrix, rows: Array) -> None:
    """Refuse the matrix if a cell in `rows` shares its name with another cell."""
    repeats = matrix.cells[rows][matrix.cells.duplicated(keep=False)[rows]].unique()
    if len(repeats):
        raise UserError(
            f"{matrix.origin}: {counted(len(repeats), 'cell name')} repeated: {examples(repeats)}. "
            "Make each unique, for instance by putting its sample before it."
        )


def chosen_cells(
    cells: pd.Index, columns: dict[str, UserColumn], cell_list: WrittenTable | None, where: Iterable[str], notes: Notes
) -> Array:
    """Return the mask of the cells that --cells lists and that meet the conditions of --where.

    A cell must have one of the values given for each column that --where names. Without either option, all are kept.
    """
    keep = np.ones(len(cells), dtype=bool) if cell_list is None else _listed(cells, cell_list, notes)
    wanted: dict[str, list[str]] = {}
    for condition in where:
        name, value = split_condition("--where", condition, list(columns))
        wanted.setdefault(name, []).append(value)
    for name, values in wanted.items():
        keep &= np.any([cells_with_value("--where", name, columns[name].values, value) for value in values], axis=0)
        notes.add(f"Kept the {counted(keep.sum(), 'cell')} whose {name} is {' or '.join(values)}.", column=name)
    return keep


def _listed(cells: pd.Index, table: WrittenTable, notes: Notes) -> Array:
    """Return the mask of the cells that are named in the table of --cells."""
    # A name may hold a blank, at which a one-column file seems to split.
    forms = [[table.delimiter.join(row) for row in table.rows], *as_frame(table.rows).T.to_numpy().tolist()]
    lists = [names_of(names).unique() for names in forms]
    match, names = max(((match_names(names, cells), names) for names in lists), key=lambda found: found[0].count)
    if not match.count:
        raise UserError(f"{table.origin}: names none of the cells. {both_sides(cells, names, 'the run')}")
    notes.add(
        f"Kept the {counted(match.count, 'cell')} listed in {table.origin.name}, of its {counted(len(names), 'name')}."
    )
    return np.isin(np.arange(len(cells)), match.rows)


def require_enough(count: int, origin: Origin, least: int = LEAST_CELLS) -> None:
    """Raise TooSmall if `count` cells are too few to analyse."""
    if count < least:
        raise TooSmall(f"{origin}: too small to analyse; it leaves {counted(count, 'cell')}, and {least} are needed.")
