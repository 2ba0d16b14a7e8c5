"""Tables with a row for each cell: metadata, proteins, embeddings."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from phylovision_cli.inputs.formats.delimited import Row, has_semicolons, n_filled, padded, read_rows, usual_width
from phylovision_cli.inputs.matching.cell_names import NameMatch, both_sides, match_names
from phylovision_cli.inputs.numbers import MISSING, is_number, settle_commas
from phylovision_cli.model.errors import UserError, counted, examples
from phylovision_cli.model.names import unused_name
from phylovision_cli.model.notes import Notes

_NAMES_CELLS = re.compile(r"(cell|leaf|tip)s?[ _.]?(id|name|barcode|bc)?|barcode|name|id", re.IGNORECASE)
_UNNAMED = re.compile(r"|X|Unnamed: 0|\.\.\.1|index")


@dataclass(frozen=True)
class _Layout:
    header: Row | None
    body: list[tuple[int, Row]]


def read_cell_table(path: Path, cells: pd.Index, notes: Notes, *, either_way_round: bool = False) -> pd.DataFrame:
    """The table as text, with one row for each of `cells`, in their order. A cell that it lacks gets blanks."""
    rows = read_rows(path)
    if either_way_round:
        rows = _cells_in_rows(rows, cells)
    width = usual_width([row for _, row in rows])
    key, match = _name_column(path, rows, width, cells)
    layout = _find_header(rows, width, key, first_cell=int(match.rows[match.found].min()))
    table = _as_frame(path, layout, width, key, notes)
    table = _without_repeats(path, table, wanted=[rows[row][1][key] for row in match.rows[match.found]])
    if match.rewriting:
        notes.add(f"{path.name}: cell names are spelled differently here; {match.rewriting}, and so on.")
    if match.count < len(cells) or len(table) > match.count:
        notes.add(
            f"{path.name}: has {match.count:,} of the {counted(len(cells), 'cell')}, "
            f"and {counted(len(table) - match.count, 'row')} for others."
        )
    names = [rows[row][1][key] if row >= 0 else None for row in match.rows]
    return settle_commas(table.reindex(names, fill_value="").set_axis(cells), semicolons=has_semicolons(path))


def possible_cell_names(path: Path) -> pd.Index:
    """Every field that could name a cell, for settling which way round a matrix is."""
    return pd.Index(
        sorted({field for _, row in read_rows(path)[1:] for field in row if not is_number(field)} - MISSING)
    )


def _cells_in_rows(rows: list[tuple[int, Row]], cells: pd.Index) -> list[tuple[int, Row]]:
    header = rows[0][1]
    if match_names(cells, pd.Index(header)).count < 2:
        return rows
    width = usual_width([row for _, row in rows])
    full = [[""] * (width - len(header)) + header] + [padded(row, width) for _, row in rows[1:]]
    return [(1, list(column)) for column in zip(*full, strict=False)]


def _name_column(path: Path, rows: list[tuple[int, Row]], width: int, cells: pd.Index) -> tuple[int, NameMatch]:
    columns = [pd.Index(column) for column in zip(*(padded(row, width) for _, row in rows), strict=True)]
    exact = np.array([cells.isin(column).sum() for column in columns])
    rivals = [int(key) for key in np.argsort(-exact, kind="stable") if exact[key] >= max(0.9 * exact.max(), 1)]
    if any(_counts_rows(columns[key][1:]) for key in rivals) and len({tuple(columns[key][1:]) for key in rivals}) > 1:
        # Cells that are named by numbers also match a column of row numbers.
        rivals = [key for key in rivals if _NAMES_CELLS.fullmatch(columns[key][0])]
        if len(rivals) != 1:
            raise UserError(f"{path}: several columns of numbers could name the cells. Head the right one 'cell'.")
    for key in [*rivals, *sorted(range(width), key=lambda key: -columns[key].nunique())]:
        match = match_names(cells, columns[key])
        if match.count:
            return key, match
    likeliest = max(columns, key=lambda column: sum(not is_number(field) for field in column.unique()))
    raise UserError(
        f"{path}: no column names the cells. {both_sides(cells, likeliest[1:], 'the run')} "
        "Give the cells the same names in both."
    )


def _counts_rows(column: pd.Index | pd.Series) -> bool:
    return any(list(column) == [str(row + first) for row in range(len(column))] for first in (0, 1))


def _find_header(rows: list[tuple[int, Row]], width: int, key: int, first_cell: int) -> _Layout:
    """The header is among the rows above the data. Rows of other cells may come before the first of ours."""
    sample = [padded(row, width) for _, row in rows[first_cell : first_cell + 5000]]
    columns = {place: set(column) - MISSING for place, column in enumerate(zip(*sample, strict=True)) if place != key}
    numeric = [place for place, column in columns.items() if column and all(map(is_number, column))]
    patterns = {_pattern(row[key]) for row in sample}

    def is_data(row: Row, is_first: bool) -> bool:
        if len(row) != width or not row[key]:
            return False
        if _pattern(row[key]) in patterns or (numeric and all(is_number(row[place]) for place in numeric)):
            return True
        # In the first row labels do not tell, since a column of tumor and normal may well be headed tumor.
        return not is_first and all(row[place] in column for place, column in columns.items())

    start = next((place for place, (_, row) in enumerate(rows[:first_cell]) if is_data(row, place == 0)), first_cell)
    above = [row for _, row in rows[:start]]
    if not above:
        return _Layout(None, rows)
    place = max(range(len(above)), key=lambda place: _likeness_to_header(above[place], width, key))
    return _Layout(above[place], rows[place + 1 :])


def _likeness_to_header(row: Row, width: int, key: int) -> tuple[int, bool, int]:
    """A title has few fields, and a row that groups columns repeats its own. Of equals the first is the header."""
    fullness = min(n_filled(row) + (not row[0]), width) + (len(row) == width - 1 > 1)
    over_names = padded(row, width)[key]
    return fullness, _NAMES_CELLS.fullmatch(over_names) is not None, 0 if over_names else len(set(row))


def _pattern(name: str) -> str:
    """What names of one kind share: `AAAA-0` for a barcode."""
    return re.sub("[0-9]+", "0", re.sub("[a-z]", "a", re.sub("[A-Z]", "A", name)))


def _as_frame(path: Path, layout: _Layout, width: int, key: int, notes: Notes) -> pd.DataFrame:
    header = layout.header
    if header is None:
        notes.add(f"{path.name}: no header, so columns are named by their place.")
        header = [""] * width
    elif len(header) < width:
        # R leaves out the field above the names; other writers leave out trailing blanks.
        used = max(place for _, row in layout.body for place, field in enumerate(row) if field) + 1
        header = [""] * (len(header) < used) + header
    width = max(width, len(header))
    for line, row in layout.body:
        if any(row[width:]):
            raise UserError(
                f"{path}, line {line}: {len(row)} fields where the table has {width} ({examples(row)}). "
                "Put quotes around a value that holds the delimiter."
            )
        if any("\n" in field for field in row[: key + 1]) or sum(field.count("\n") for field in row) > 20:
            raise UserError(f"{path}, line {line}: a quotation mark is never closed.")
    frame = pd.DataFrame([padded(row, width) for _, row in layout.body], dtype=object)
    header = padded(header, width)
    names: dict[int, str] = {}
    for place in range(width):
        # pandas and R write row numbers by default, which would be taken for a coordinate.
        if place != key and layout.header and _UNNAMED.fullmatch(header[place]) and _counts_rows(frame[place]):
            notes.add(f"{path.name}: a column of row numbers was left out.")
        elif place != key and (header[place] or (frame[place] != "").any()):
            names[place] = unused_name(" ".join(header[place].split("\n")) or f"column_{place + 1}", names.values())
    return frame[list(names)].rename(columns=names).set_axis(pd.Index(frame[key], name=None))


def _without_repeats(path: Path, table: pd.DataFrame, wanted: list[str]) -> pd.DataFrame:
    identical = table.reset_index(drop=True).assign(**{"\0name": table.index}).duplicated().to_numpy()
    table = table[~identical]
    clashing = table.index[table.index.duplicated() & table.index.isin(wanted)]
    if len(clashing):
        raise UserError(
            f"{path}: these cells have several rows that disagree: {examples(clashing.unique())}. Keep one."
        )
    return table[~table.index.duplicated()]
