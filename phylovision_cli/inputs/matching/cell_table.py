"""Finds the header and the cells' names in a table of metadata, barcodes, edits, proteins or coordinates.

Such a table has a row for each cell, or several.
"""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from phylovision_cli.inputs.fields import (
    MISSING,
    SET_MARK,
    UNNAMED,
    Row,
    counts_rows,
    n_filled,
    name_among,
    name_pattern,
    padded,
    plain_frame,
    settle_commas,
    usual_width,
)
from phylovision_cli.inputs.matching.cell_names import NameMatch, both_sides, match_names
from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.inputs.parts import Frame, Origin, WrittenTable, names_of
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import is_number, label_key, unused_name

_NAMES_CELLS = re.compile(r"(cell|leaf|tip)s?[ _.]?(id|name|barcode|bc)?|barcode|name|id", re.IGNORECASE)
_LEAST_REPEATED_SHARE = 0.1
_FEWEST_REPEATED = 3


@dataclass(frozen=True, eq=False)
class CellTable:
    """Holds a table with one row for each cell: `whole` with every cell of the file, and `of_cells` with the run's."""

    whole: pd.DataFrame
    of_cells: pd.DataFrame
    """This has a row for each cell that was asked for, in their order. A cell that the table lacks has blanks."""
    hidden: list[str]

    @property
    def visible(self) -> pd.DataFrame:
        """Return the rows of the run's cells, without the columns that a workbook hides."""
        return self.of_cells.drop(columns=self.hidden)


@dataclass(frozen=True, eq=False)
class CellRows:
    """Holds the distinct rows of a table, indexed by their cells' names, before a cell's rows are merged into one."""

    origin: Origin
    rows: pd.DataFrame
    cells: pd.Index
    names: pd.Index
    """This gives the table's own name for each of `cells`, or None where it lacks the cell."""
    hidden: list[str] = field(default_factory=list)
    delimiter: str | None = None
    """This is the file's delimiter, or None for a data frame, whose values need not be text."""

    @cached_property
    def _repeated(self) -> pd.DataFrame:
        """Return the rows of those cells of the run that have more than one row."""
        return self.rows[self.rows.index.duplicated(keep=False) & self.rows.index.isin(self.names)]

    @property
    def is_long(self) -> bool:
        """Tell whether at least three of the run's cells, and a tenth of those found, have several rows each."""
        least = max(_FEWEST_REPEATED, _LEAST_REPEATED_SHARE * self.names.nunique())
        return bool(self._repeated.index.nunique() >= least)

    def one_row_each(self, notes: Notes, *, may_be_long: bool = False, clones: str | None = None) -> CellTable:
        """Return the table with one row for each cell, refusing a cell with differing rows unless `may_be_long` is set.

        Even then, the table must be long or list barcodes in the column `clones`. A column on which each cell's rows
        agree is kept, that of `clones` becomes the barcodes joined by ` + `, and others are left out with a note. In a
        table of text, the commas in the numbers of the run's cells are settled too.
        """
        whole = self.rows[~self.rows.index.duplicated()]
        if len(self._repeated):
            whole = self._merged(name_among(clones, self.rows) if clones else None, notes, may_be_long=may_be_long)
        hidden = [name for name in self.hidden if name in whole]
        if self.delimiter is None:
            return CellTable(whole, whole.reindex(self.names).set_axis(self.cells), hidden)
        of_cells = whole.reindex(self.names, fill_value="").set_axis(self.cells)
        return CellTable(whole, settle_commas(of_cells, semicolons=self.delimiter == ";"), hidden)

    def _merged(self, clones: str | None, notes: Notes, *, may_be_long: bool) -> pd.DataFrame:
        """Return the table with one row for each cell, with a cell's barcodes in the column `clones` joined by ` + `.

        Other columns on which a cell's rows disagree are left out. The table is refused unless `may_be_long` is set,
        some column remains, and either it is long or it has `clones` and its rows otherwise differ only in numbers.
        """
        texts = self._repeated.apply(as_texts)
        texts = texts.where(texts != "")
        differing = [name for name, its in texts.items() if its.groupby(level=0).nunique().max() > 1]
        left_out = [name for name in differing if name != clones]
        # Few cells may have a second barcode. But where a label differs too, two samples may have a cell of one name.
        lists_barcodes = clones in texts and all(texts[name].dropna().map(is_number).all() for name in left_out)
        if not may_be_long or not (self.is_long or lists_barcodes) or len(left_out) == texts.shape[1]:
            raise UserError(
                f"{self.origin}: these cells have several rows that disagree: {examples(texts.index.unique())}, "
                f"in {examples(differing or texts.columns)}. Keep one, or give different cells different names."
            )
        rows = self.rows.drop(columns=left_out)
        whole = rows[~rows.index.duplicated()].copy()
        for name in rows:
            filled = rows[name][(as_texts(rows[name]) != "").to_numpy()]
            if name in differing:
                filled = as_texts(filled).groupby(level=0).agg(lambda barcodes: SET_MARK.join(sorted(set(barcodes))))
            values = filled[~filled.index.duplicated()].reindex(whole.index)
            whole[name] = values if self.delimiter is None else values.where(values.notna(), "")
        lost = f"; {counted(len(left_out), 'column')} on which they disagree left out" if left_out else ""
        notes.add(
            f"{self.origin.name}: {counted(texts.index.nunique(), 'cell')} with several rows{lost}.",
            advice=f"Left out: {examples(left_out, 10)}." if left_out else "",
        )
        return whole


def match_table(table: WrittenTable, cells: pd.Index, shown: set[str], notes: Notes) -> CellTable:
    """Match a table's rows to these cells by name, and return one row for each.

    Refuse a table that names none of the cells, or that has differing rows for one. A cell that it lacks gets blanks.
    """
    return cell_rows(table, cells, shown, notes).one_row_each(notes)


def cell_rows(table: WrittenTable, cells: pd.Index, shown: set[str], notes: Notes) -> CellRows:
    """Find the header and the column of cell names in a table of text, and return its rows by those names.

    `shown` names the columns to take though a workbook hides them.
    """
    rows, origin, width = table.rows, table.origin, usual_width(table.rows)
    key, match = _name_column(origin, rows, width, cells)
    header_place = find_header(rows, width, key, first_cell=int(match.rows[match.found].min()))
    if header_place is None:
        notes.add(f"{origin.name}: no header, so columns are named by their place.")
    start = 0 if header_place is None else header_place + 1
    body = replace(table, rows=rows[start:], lines=table.lines[start:])
    header = [""] * width if header_place is None else aligned(rows[header_place], body.rows, width)
    _require_whole_rows(body, len(header), key, cells)
    frame = pd.DataFrame([padded(row, len(header)) for row in body.rows], dtype=object)
    names = _column_names(frame, header, key, origin, notes)
    wanted = pd.Index([rows[row][key] if row >= 0 else None for row in match.rows], dtype=object)
    of_rows = _one_name_each(names_of(frame[key]), wanted)
    whole = _different_rows(frame[list(names)].rename(columns=names).set_axis(of_rows))
    _note_match(origin, match, whole.index.nunique(), notes)
    if hidden := [name for place, name in names.items() if place in table.hidden and name not in shown]:
        notes.add(f"{origin.name}: {counted(len(hidden), 'hidden column')} left out.", advice="--show takes one.")
    return CellRows(origin, whole, cells, wanted, hidden, table.delimiter)


def frame_rows(frame: Frame, cells: pd.Index, notes: Notes) -> CellRows:
    """Return a data frame's rows by the cells' names, which may be its index, a level of that, or a column."""
    values, origin = frame.values, frame.origin
    if isinstance(values.index, pd.MultiIndex):
        values = values.reset_index(allow_duplicates=True)
    values = plain_frame(values).rename(columns=str)
    offers = {
        place: names_of(as_texts(column) if column.dtype.kind == "f" else column)
        for place, (heading, column) in enumerate(values.items())
        if column.dtype.kind == "O" or _NAMES_CELLS.fullmatch(heading)
    }
    # Row numbers name no cells, though some cells may be named by numbers.
    is_numbered = isinstance(values.index, pd.RangeIndex)
    by_place = offers if is_numbered else {-1: names_of(values.index)} | offers
    matches = {place: match_names(cells, names) for place, names in by_place.items()}
    if not any(match.count for match in matches.values()):
        raise UserError(
            f"{origin}: neither the index nor a column names the cells. "
            + both_sides(cells, names_of(values.index), "the run")
        )
    key = max(matches, key=lambda place: matches[place].count)
    match, names = matches[key], by_place[key]
    whole = values.iloc[:, [place for place in range(values.shape[1]) if place != key]].set_axis(names)
    wanted = pd.Index([names[row] if row >= 0 else None for row in match.rows], dtype=object)
    _note_match(origin, match, names.nunique(), notes)
    return CellRows(origin, _different_rows(whole), cells, wanted)


def _note_match(origin: Origin, match: NameMatch, n_rows: int, notes: Notes) -> None:
    """Note whether a table spells the cells' names differently, lacks some cells, or has rows for others."""
    if match.rewriting:
        notes.add(f"{origin.name}: cell names are spelled differently here; {match.rewriting}, and so on.")
    if match.count < len(match.rows) or n_rows > match.count:
        notes.add(
            f"{origin.name}: has {match.count:,} of the {counted(len(match.rows), 'cell')}, "
            f"and {counted(n_rows - match.count, 'row')} for others."
        )


def with_cells_in_rows(table: WrittenTable, cells: pd.Index) -> WrittenTable:
    """Return the table transposed if its first row names at least two of the cells, and otherwise unchanged."""
    header, *body = table.rows
    if match_names(cells, names_of(header)).count < 2:
        return table
    width = usual_width(table.rows)
    rows = [[""] * (width - len(header)) + header] + [padded(row, width) for row in body]
    turned = [list(column) for column in zip(*rows, strict=False)]
    return WrittenTable(table.origin, turned, [1] * len(turned), table.delimiter)


def _name_column(origin: Origin, rows: list[Row], width: int, cells: pd.Index) -> tuple[int, NameMatch]:
    """Return the index of the column that names the cells, and how its names match them."""
    columns = [pd.Index(column) for column in zip(*(padded(row, width) for row in rows), strict=True)]
    exact = np.array([cells.isin(column).sum() for column in columns])
    rivals = [int(key) for key in np.argsort(-exact, kind="stable") if exact[key] >= max(0.9 * exact.max(), 1)]
    if any(counts_rows(columns[key][1:]) for key in rivals) and len({tuple(columns[key][1:]) for key in rivals}) > 1:
        # Cells that are named by numbers also match a column of row numbers.
        rivals = [key for key in rivals if _NAMES_CELLS.fullmatch(columns[key][0])]
        if len(rivals) != 1:
            raise UserError(f"{origin}: several columns of numbers could name the cells. Head the right one 'cell'.")
    for key in [*rivals, *sorted(range(width), key=lambda key: -columns[key].nunique())]:
        match = match_names(cells, columns[key])
        if match.count:
            return key, match
    likeliest = max(columns, key=lambda column: sum(not is_number(field) for field in column.unique()))
    raise UserError(
        f"{origin}: no column names the cells. {both_sides(cells, likeliest[1:], 'the run')} "
        "Give the cells the same names in both."
    )


def find_header(rows: list[Row], width: int, key: int, first_cell: int) -> int | None:
    """Return the index of the header row, or None if the table has none.

    `key` is the column of cell names, and `first_cell` the first row of a cell of the run. Rows of other cells may come
    before that one.
    """
    sample = [padded(row, width) for row in rows[first_cell : first_cell + 5000]]
    columns = {place: set(column) - MISSING for place, column in enumerate(zip(*sample, strict=True)) if place != key}
    numeric = [place for place, column in columns.items() if column and all(map(is_number, column))]
    patterns = {name_pattern(row[key]) for row in sample}

    def is_data(row: Row, is_first: bool) -> bool:
        if len(row) != width or not row[key]:
            return False
        if name_pattern(row[key]) in patterns:
            return True
        if numeric and all(is_number(row[place]) for place in numeric):
            # Columns may be headed by numbers, as the sites of a character matrix often are.
            is_numbering = len(numeric) > 2 and counts_rows(row[place] for place in numeric)
            is_word = row[key].isalpha() and not any(map(str.isalpha, patterns)) and len(numeric) == len(columns) > 2
            return not (is_numbering or is_word or _NAMES_CELLS.fullmatch(row[key]))
        # In the first row labels do not tell, since a column of tumor and normal may well be headed tumor.
        return not is_first and all(row[place] in column for place, column in columns.items())

    start = next((place for place, row in enumerate(rows[:first_cell]) if is_data(row, place == 0)), first_cell)
    return max(range(start), key=lambda place: _likeness_to_header(rows[place], width, key), default=None)


def _likeness_to_header(row: Row, width: int, key: int) -> tuple[int, bool, int]:
    """Score how much a row looks like the header, as a tuple that sorts higher for likelier rows.

    A title has few fields, and a row that groups columns repeats its own.
    """
    # The field above the names may be blank, as pandas writes it, or absent, as R does.
    has_blank_corner = not row[0]
    lacks_corner = width > 2 and len(row) == width - 1
    fullness = min(n_filled(row) + has_blank_corner, width) + lacks_corner
    over_names = padded(row, width)[key]
    variety = 0 if over_names else len(set(row))
    return fullness, _NAMES_CELLS.fullmatch(over_names) is not None, variety


def aligned(header: Row, body: list[Row], width: int) -> Row:
    """Return the header, padded to `width` with blanks if it is short.

    If the rows fill more columns than it names, one blank goes first, since R leaves out the field above the names. All
    other blanks go at the end.
    """
    if len(header) >= width:
        return header
    n_used = max(place for row in body for place, field in enumerate(row) if field) + 1
    return padded(["", *header] if len(header) < n_used else header, width)


def _require_whole_rows(body: WrittenTable, width: int, key: int, cells: pd.Index) -> None:
    """Refuse a table that has a row with too many fields, or a quotation mark that swallows further rows."""
    for line, row in zip(body.lines, body.rows, strict=True):
        if any(row[width:]):
            raise UserError(
                f"{body.origin}, line {line}: {len(row)} fields where the table has {width} ({examples(row)}). "
                "Put quotes around a value that holds the delimiter."
            )
        # A quoted value may hold line breaks. But where its further lines are like rows, they are rows.
        further = [text.split(body.delimiter) for field in row if "\n" in field for text in field.split("\n")[1:]]
        if sum(len(fields) == width for fields in further) > 2 or any(
            len(fields) > max(key, 1) and fields[key].strip('"') in cells for fields in further
        ):
            raise UserError(f"{body.origin}, line {line}: a quotation mark is never closed.")


def _column_names(frame: pd.DataFrame, header: Row, key: int, origin: Origin, notes: Notes) -> dict[int, str]:
    """Map the index of each column of values to a unique name, leaving out the cells' names and row numbers.

    A column without a heading is called by its place from 1, as in `column_3`, and is left out if it is also empty.
    """
    names: dict[int, str] = {}
    for place, heading in enumerate(header):
        # pandas and R write row numbers by default, which would be taken for a coordinate.
        if place != key and any(header) and UNNAMED.fullmatch(heading) and counts_rows(frame[place]):
            notes.add(f"{origin.name}: a column of row numbers was left out.")
        elif place != key and (heading or (frame[place] != "").any()):
            names[place] = unused_name(heading.replace("\n", " ") or f"column_{place + 1}", names.values())
    return names


def _one_name_each(names: pd.Index, wanted: pd.Index) -> pd.Index:
    """Return the rows' names, with those that share a `label_key` with one of `wanted` respelled as that one.

    If no name repeats exactly, they are all returned unchanged.
    """
    if names.is_unique:
        return names
    known = set(wanted.dropna())
    by_key = {label_key(name): name for name in known}
    return names.map({name: name if name in known else by_key.get(label_key(name), name) for name in names.unique()})


def _different_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows that repeat an earlier one, both in the cell's name and in every value."""
    if table.index.is_unique:
        return table
    return table[~table.reset_index(drop=True).assign(**{"\0name": table.index}).duplicated().to_numpy()]
