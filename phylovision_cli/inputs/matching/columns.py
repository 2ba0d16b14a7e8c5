"""Gathers the user's per-cell columns from `obs` and from tables of metadata, and finds cells by their values."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.inputs.fields import as_float
from phylovision_cli.inputs.matching.cell_table import cell_rows, frame_rows
from phylovision_cli.inputs.matching.labels import as_texts, respellings
from phylovision_cli.inputs.own_results import (
    PREFIX,
    EarlierColumn,
    OwnColumns,
    earlier_columns,
)
from phylovision_cli.inputs.parts import Origin, Parts, WrittenMatrix, WrittenTable
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import Notes, TooSmall, UserError, examples
from phylovision_cli.model.names import label_key, unused_name


@dataclass(frozen=True, eq=False)
class UserColumn:
    """Holds one of the user's per-cell columns, with where it came from, before its type is decided."""

    values: pd.Series
    origin: Origin
    written_name: str
    earlier: EarlierColumn | None = None
    """This is what an earlier run recorded of the column, if it comes from phylovision's own results."""
    is_hidden: bool = False
    """This is true if a workbook hides the column, and the user has not asked for it."""
    palette: tuple[pd.Series, Any] | None = None
    """This pairs the whole column, as `obs` has it, with its colours, as `uns` has them."""
    files: Array | None = None
    """This names the file that gave each cell its value, if the column was joined from several."""

    @property
    def is_computed(self) -> bool:
        """Tell whether an earlier run of phylovision computed this column."""
        return self.earlier is not None and self.earlier.is_computed


def gather_columns(
    parts: Parts,
    matrix: WrittenMatrix | None,
    rows: Array,
    cells: pd.Index,
    shown: set[str],
    clones: str | None,
    own: OwnColumns,
    notes: Notes,
) -> dict[str, UserColumn]:
    """Return the per-cell columns of all tables of metadata, data frames and `obs`, by unique name.

    They are taken in that order. `clones` names the column in which a cell may have several values.
    """
    written = [column for table in parts.metadata for column in _of_table(table, cells, shown, clones, own, notes)]
    for frame in parts.frames:
        matched = frame_rows(frame, cells, notes).one_row_each(notes, may_be_long=True, clones=clones)
        written += _of_frame(matched.of_cells, matched.whole, frame.origin, {}, own, notes)
    if matrix is not None and matrix.obs is not None:
        written += _of_obs(matrix.obs, matrix, rows, cells, own, notes)
    return named_columns(written, notes)


def named_columns(written: Iterable[UserColumn], notes: Notes) -> dict[str, UserColumn]:
    """Return the columns by unique name, in their order, but with those that an earlier run computed last.

    A column whose name is taken is dropped if it is computed or has the same values, joined to the first if it comes
    from another source and describes only other cells, and otherwise given a numbered name. A column called `cell` is
    numbered too.
    """
    columns: dict[str, UserColumn] = {}
    for column in sorted(written, key=lambda column: column.is_computed):
        name = column.written_name
        if name in columns and (column.is_computed or are_alike(column.values, columns[name].values)):
            if column.palette and not column.is_computed:
                columns[name] = replace(columns[name], palette=column.palette)
            continue
        if name in columns and _continues(column, columns[name]):
            columns[name] = _joined(columns[name], column, notes)
            continue
        new_name = unused_name(name, {*columns, "cell"})
        if new_name != name and not column.is_hidden:
            notes.add(
                f"{column.origin.name}: column {name!r} is called {new_name!r}, as its name was taken.", column=new_name
            )
        columns[new_name] = column
    return columns


def rows_of(frame: pd.DataFrame, rows: Array, cells: pd.Index) -> pd.DataFrame:
    """Return the rows at the places `rows`, named `cells`. A place of -1 gives missing values."""
    return frame.reset_index(drop=True).reindex(rows).set_axis(cells)


def _of_table(
    table: WrittenTable, cells: pd.Index, shown: set[str], clones: str | None, own: OwnColumns, notes: Notes
) -> Iterator[UserColumn]:
    """Yield the columns of a table of metadata, with a value for each of these cells."""
    matched = cell_rows(table, cells, shown, notes).one_row_each(notes, may_be_long=True, clones=clones)
    recorded = earlier_columns(table.manifest)
    for column in _of_frame(matched.of_cells, matched.whole, table.origin, recorded, own, notes, hidden=matched.hidden):
        yield replace(column, is_hidden=column.written_name in matched.hidden)


def _of_obs(
    obs: pd.DataFrame, matrix: WrittenMatrix, rows: Array, cells: pd.Index, own: OwnColumns, notes: Notes
) -> Iterator[UserColumn]:
    """Yield the columns of an AnnData's `obs` at these rows, with their colours and any record of an earlier run."""
    recorded = earlier_columns(matrix.manifest)
    columns = _of_frame(rows_of(obs, rows, cells), obs, matrix.origin, recorded, own, notes)
    for (key, whole), column in zip(obs.items(), columns, strict=True):
        palette = (whole, matrix.palettes[key]) if key in matrix.palettes else None
        could_be_written = key.startswith(PREFIX) and key not in recorded
        earlier = matrix.written_back.obs.get(key) if could_be_written else column.earlier
        yield replace(column, earlier=earlier, palette=palette)


def _of_frame(
    frame: pd.DataFrame,
    whole: pd.DataFrame,
    origin: Origin,
    recorded: dict[str, EarlierColumn],
    own: OwnColumns,
    notes: Notes,
    hidden: Iterable[str] = (),
) -> Iterator[UserColumn]:
    """Yield the frame's columns, with one spelling for each label, marking those that an earlier run wrote.

    `whole` has other cells too, so that all the clones of a batch settle on the same spellings.
    """
    prefixed = own.prefixed(frame.columns)
    recorded = prefixed | (recorded or own.computed(name for name in frame.columns if name not in prefixed))
    for (heading, values), (_, every) in zip(frame.items(), whole.items(), strict=True):
        name, earlier = heading or "unnamed", recorded.get(heading)
        if earlier is not None:
            name = earlier.name
        elif values.dtype == object and heading not in hidden:
            values = respelled(name, values, every, notes)
        yield UserColumn(values, origin, name, earlier)


def respelled(name: str, values: pd.Series, every: pd.Series, notes: Notes) -> pd.Series:
    """Give the labels in `values` the spellings that are commonest in `every`, and note the changes."""
    spellings = respellings(every)
    if not (changed := sorted(spellings.keys() & set(values))):
        return values
    pairs = ", ".join(f"{one!r} as {spellings[one]!r}" for one in changed[:4])
    notes.add(f"Column {name!r}: labels that are spelled almost alike are one level: {pairs}.", column=name)
    return values.map(spellings).fillna(values)


def _continues(column: UserColumn, earlier: UserColumn) -> bool:
    """Tell whether a column extends an earlier one of its name to other cells, as when each sample has its own file."""
    if column.origin == earlier.origin or any(one.is_hidden or one.earlier for one in (column, earlier)):
        return False
    return not ((as_texts(column.values) != "") & (as_texts(earlier.values) != "")).any()


def _joined(first: UserColumn, second: UserColumn, notes: Notes) -> UserColumn:
    """Join two columns of one name that describe different cells, recording which file gave each value."""
    name = first.written_name
    notes.add(f"{second.origin.name}: column {name!r} is joined to that of other cells.", column=name)
    is_first = as_texts(first.values) != ""
    values = first.values.astype(object).where(is_first, second.values.astype(object))
    files = np.full(len(values), first.origin.name, dtype=object) if first.files is None else first.files
    files = np.where(is_first, files, unused_name(second.origin.name, set(files)))  # Cell Ranger names all alike
    if first.values.dtype == second.values.dtype == object:
        values = respelled(name, values, values, notes)
    return replace(first, values=values.infer_objects(), palette=first.palette or second.palette, files=files)


def are_alike(first: pd.Series, second: pd.Series) -> bool:
    """Tell whether two columns hold the same values, but for the digits that a table of text rounds off."""
    texts = as_texts(first), as_texts(second)
    differ = (texts[0] != texts[1]).to_numpy()
    numbers = [list(map(as_float, one[differ])) for one in texts]
    return bool(np.allclose(numbers[0], numbers[1], rtol=1e-9, atol=0))


def require_columns(option: str, names: Iterable[str | None], columns: Iterable[str]) -> None:
    """Refuse an option if any of the `names` that it gives is not among the columns."""
    known = list(columns)
    for name in names:
        if name is not None and name not in known:
            raise UserError(f"{option}: no column is called {name!r}. The metadata has {examples(known, 20)}.")


def split_condition(option: str, condition: str, columns: list[str]) -> tuple[str, str]:
    """Split `COLUMN=VALUE` into a known column and its value, either of which may itself hold `=`."""
    if "=" not in condition:
        raise UserError(f"{option} {condition}: expected COLUMN=VALUE.")
    splits = [(condition[:at].strip(), condition[at + 1 :].strip()) for at, mark in enumerate(condition) if mark == "="]
    name, value = next((split for split in splits if split[0] in columns), splits[0])
    require_columns(option, [name], columns)
    return name, value


def cells_with_value(option: str, name: str, column: pd.Series, value: str) -> Array:
    """Return the mask of the cells that have this value in the column, and raise TooSmall if none has.

    The value matches as it is typed, as the one label that is spelled almost like it, or as a number.
    """
    texts = as_texts(column)
    alike = [label for label in texts.unique() if label_key(label) == label_key(value)]
    same = texts == (alike[0] if len(alike) == 1 else value)
    if not same.any():
        same = texts.map(as_float) == as_float(value)
    if not same.any():
        raise TooSmall(f"{option}: no cell has {name}={value}. Values are {examples(sorted(set(texts) - {''}), 12)}.")
    return np.asarray(same, dtype=bool)
