"""Decides which cells are analysed."""

from pathlib import Path

import numpy as np
import pandas as pd

from phylovision_cli.inputs.formats.delimited import as_table, read_rows
from phylovision_cli.inputs.matching.cell_names import both_sides, match_names
from phylovision_cli.inputs.matching.columns import Column, require_columns
from phylovision_cli.inputs.matching.kinds import as_texts
from phylovision_cli.inputs.parts import Matrix
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import LEAST_CELLS
from phylovision_cli.model.errors import TooSmall, UserError, counted, examples
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.settings import Sources


def matrix_rows(leaves: pd.Index, matrix: Matrix, sources: Sources, notes: Notes) -> Array:
    """For each leaf, its row of the matrix, or -1."""
    match = match_names(leaves, matrix.cells)
    if match.count < len(leaves) / 2 and not (sources.allow_few_matches and match.count):
        raise UserError(
            f"{sources.expression}: has {match.count:,} of the {counted(len(leaves), 'leaf', 'leaves')} of "
            f"{sources.tree or 'its tree'}. {both_sides(leaves, matrix.cells, 'the tree')} Give the cells the same "
            "names in both" + (", or go on with these few with --allow-few-matches." if match.count else ".")
        )
    require_unique_cells(matrix, match.rows[match.found], sources)
    if match.rewriting:
        notes.add(f"Cell names differ between matrix and tree; {match.rewriting}, and so on.")
    notes.add(
        f"{counted(match.count, 'cell')} in both tree and matrix. Left out: "
        f"{counted(len(leaves) - match.count, 'leaf', 'leaves')} without expression and "
        f"{counted(len(matrix.cells) - match.count, 'cell')} not on the tree."
        if max(len(leaves), len(matrix.cells)) > match.count
        else f"All {match.count:,} cells are in both tree and matrix, matched by name."
    )
    return match.rows


def require_unique_cells(matrix: Matrix, rows: Array, sources: Sources) -> None:
    repeats = matrix.cells[rows][matrix.cells.duplicated(keep=False)[rows]].unique()
    if len(repeats):
        raise UserError(
            f"{sources.expression}: {counted(len(repeats), 'cell name')} repeated: {examples(repeats)}. "
            "Make each unique, for instance by putting its sample before it."
        )


def chosen_cells(cells: pd.Index, columns: dict[str, Column], sources: Sources, notes: Notes) -> Array:
    """The mask of cells that `--cells` and `--where` leave."""
    keep = np.ones(len(cells), dtype=bool)
    if sources.cells is not None:
        keep &= _listed(cells, sources.cells, notes)
    wanted: dict[str, list[str]] = {}
    for condition in sources.where:
        name, value = split_condition("--where", condition, list(columns))
        wanted.setdefault(name, []).append(value)
    for name, values in wanted.items():
        keep &= np.any([cells_with_value("--where", name, columns[name].values, value) for value in values], axis=0)
        notes.add(f"Kept the {counted(keep.sum(), 'cell')} whose {name} is {' or '.join(values)}.", column=name)
    return keep


def split_condition(option: str, condition: str, columns: list[str]) -> tuple[str, str]:
    """`COLUMN=VALUE`, either of which may itself hold `=`."""
    if "=" not in condition:
        raise UserError(f"{option} {condition}: expected COLUMN=VALUE.")
    splits = [(condition[:at].strip(), condition[at + 1 :].strip()) for at, mark in enumerate(condition) if mark == "="]
    name, value = next((split for split in splits if split[0] in columns), splits[0])
    require_columns(option, [name], columns)
    return name, value


def cells_with_value(option: str, name: str, column: pd.Series, value: str) -> Array:
    texts = as_texts(column)
    same = texts.str.lower() == value.lower() if value.lower() in ("true", "false") else texts == value
    if not same.any():
        same = pd.to_numeric(texts, errors="coerce") == pd.to_numeric(value, errors="coerce")
    if not same.any():
        raise TooSmall(f"{option}: no cell has {name}={value}. Values are {examples(sorted(set(texts) - {''}), 12)}.")
    return np.asarray(same, dtype=bool)


def _listed(cells: pd.Index, path: Path, notes: Notes) -> Array:
    rows = [row for _, row in read_rows(path)]
    # A name may hold a blank, at which a one-column file seems to split.
    forms = [[" ".join(row) for row in rows], *as_table(rows).T.to_numpy().tolist()]
    lists = [pd.Index(names, dtype=object).unique() for names in forms]
    match, names = max(((match_names(names, cells), names) for names in lists), key=lambda found: found[0].count)
    if not match.count:
        raise UserError(f"{path}: names none of the cells. {both_sides(cells, names, 'the run')}")
    notes.add(f"Kept the {counted(match.count, 'cell')} listed in {path.name}, of its {counted(len(names), 'name')}.")
    return np.isin(np.arange(len(cells)), match.rows)


def require_enough(count: int, source: Path | None) -> None:
    if count < LEAST_CELLS:
        raise TooSmall(
            f"{source}: too small to analyse; it leaves {counted(count, 'cell')}, and {LEAST_CELLS} are needed."
        )
