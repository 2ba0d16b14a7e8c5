"""Reads a table from delimited text or from an Excel workbook, as rows of text fields."""

import csv
import sys
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from phylovision_cli.inputs.fields import Row, n_filled
from phylovision_cli.inputs.formats.text import (
    LARGEST_WHOLE_FILE,
    origin_of,
    read_text,
    reading,
    split_text,
    suffix_of,
    too_large,
)
from phylovision_cli.inputs.parts import WrittenTable
from phylovision_cli.model.messages import UserError, counted, examples

SAMPLE_LINES = 60
_SAMPLE_WIDTH = 500
WORKBOOKS = (".xlsx", ".xlsm")
MOST_FIELDS = 20_000_000


def read_table(path: Path) -> WrittenTable:
    """Read the non-empty rows of a delimited text file or an Excel workbook, and refuse an empty one."""
    if suffix_of(path) in (".xls", ".ods", ".numbers"):
        raise UserError(f"{path}: save this spreadsheet as .xlsx or CSV.")
    is_workbook = suffix_of(path) in WORKBOOKS
    table = read_workbook(path) if is_workbook else table_of_lines(split_text(read_text(path), path), path)
    if not table.rows:
        raise UserError(f"{path}: the table is empty.")
    return table


def table_of_lines(lines: list[str], path: Path) -> WrittenTable:
    """Split lines of text into a table, at the delimiter that fits the first 60 best, and leave out empty rows."""
    delimiter = choose_delimiter(lines[:SAMPLE_LINES])
    if sum(line.count(delimiter) + 1 for line in lines) > MOST_FIELDS:
        raise UserError(f"{path}: over {MOST_FIELDS:,} fields, which is the limit.")
    rows = {line: row for line, row in split_lines(lines, delimiter, path) if any(row)}
    return WrittenTable(origin_of(path), list(rows.values()), list(rows), delimiter)


def split_lines(lines: Iterable[str], delimiter: str, path: Path, *, quoted: bool = True) -> Iterator[tuple[int, Row]]:
    """Yield, for each row, the number from 1 of the line on which it begins, and its fields without outer spaces.

    If `quoted` is false, quotation marks are ordinary characters.
    """
    ended = (line.strip(" \n" if delimiter == " " else "\n") + "\n" for line in lines)
    reader = csv.reader(
        ended, delimiter=delimiter, skipinitialspace=True, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    )
    line = 1
    try:
        for row in reader:
            yield line, list(map(sys.intern, map(str.strip, row)))  # labels repeat
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}: not a table ({error}).") from error


def choose_delimiter(lines: Sequence[str]) -> str:
    """Return the delimiter of these lines: a tab if at least half of those that are not blank have one.

    Otherwise it is whichever of tab, semicolon, comma, space and `|` fits best by CleverCSV's score.
    """
    filled = [line[:_SAMPLE_WIDTH].strip(" \n") for line in lines if line.strip()]
    if sum("\t" in line for line in filled) >= len(filled) / 2:
        return "\t"
    from clevercsv.consistency import ConsistencyDetector, SimpleDialect  # slow to import, and not needed for tabs

    # Left to guess at quotes and escapes too, it finds ties, and gives no answer.
    dialects = [SimpleDialect(delimiter, '"', "") for delimiter in "\t;, |"]
    scores = ConsistencyDetector().compute_consistency_scores("\n".join(filled), dialects)
    return str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)


def read_workbook(path: Path) -> WrittenTable:
    """Read the one table in an Excel workbook as text, recording which of its columns are hidden."""
    import openpyxl  # slow to import, and few runs need it

    with reading(path, "an Excel workbook"), warnings.catch_warnings(action="ignore"), path.open("rb") as stream:
        archive = zipfile.ZipFile(stream)
        if sum(member.file_size for member in archive.infolist()) > LARGEST_WHOLE_FILE:
            raise too_large(path)
        sheet, rows = _choose_sheet(openpyxl.load_workbook(stream, data_only=True).worksheets, path)
        hidden = _hidden_columns(sheet)
        formulas = openpyxl.load_workbook(stream, read_only=True)[sheet.title]
        _require_results(formulas, sheet, path, never_run=b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml"))
    filled = {line: row for line, row in enumerate(rows, start=1) if any(row)}
    return WrittenTable(origin_of(path), list(filled.values()), list(filled), hidden=hidden)


def _choose_sheet(sheets: list[Any], path: Path) -> tuple[Any, list[Row]]:
    """Return the workbook's one sheet that holds a table, and its rows; refuse a workbook with several.

    Hidden sheets count only if none is visible. If no sheet has two rows of two fields, any that is not empty counts as
    a table. An empty workbook gives its first sheet and no rows.
    """
    shown = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
    filled = {sheet: rows for sheet in shown if any(map(any, rows := _rows(sheet, path)))}
    tables = {sheet: rows for sheet, rows in filled.items() if sum(n_filled(row) > 1 for row in rows) > 1} or filled
    if len(tables) > 1:
        titles = ", ".join(sheet.title for sheet in tables)
        raise UserError(f"{path}: several sheets hold a table ({titles}). Save the one you mean on its own.")
    return next(iter(tables.items()), (shown[0], []))


def _rows(sheet: Any, path: Path) -> list[Row]:
    """Return a sheet's rows as text, repeating a merged cell's value in each of its rows."""
    if sheet.max_row * sheet.max_column > MOST_FIELDS:
        raise UserError(f"{path}: sheet {sheet.title!r} spans over {MOST_FIELDS:,} fields, which is the limit.")
    rows = [[_as_typed(value) for value in row] for row in sheet.iter_rows(values_only=True)]
    # A value that spans rows holds for each of them. One that spans columns is a title, and stays in the first.
    for span in sheet.merged_cells.ranges:
        for row in rows[span.min_row : span.max_row]:
            row[span.min_col - 1] = rows[span.min_row - 1][span.min_col - 1]
    width = max((place + 1 for row in rows for place, field in enumerate(row) if field), default=0)
    return [row[:width] for row in rows]


def _as_typed(value: object) -> str:
    """Return a spreadsheet cell's value as it was typed: `3` for 3.0, and "" for an empty cell."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).strip()


def _hidden_columns(sheet: Any) -> frozenset[int]:
    """Return the indices, from 0, of the columns that a sheet hides."""
    spans = [one for one in sheet.column_dimensions.values() if one.hidden]
    return frozenset(place for one in spans for place in range(one.min - 1, one.max))


def _require_results(formulas: Any, sheet: Any, path: Path, *, never_run: bool) -> None:
    """Refuse a sheet in which any formula has no stored result, as when a script wrote the workbook.

    If the workbook says that its formulas were `never_run`, a result of 0 for all of them is refused too.
    """
    formulas.reset_dimensions()
    cells = [sheet[cell.coordinate] for row in formulas.iter_rows() for cell in row if cell.data_type == "f"]
    all_zero = never_run and all(cell.value == 0 for cell in cells)
    if lacking := [cell.coordinate for cell in cells if all_zero or (cell.value is None and cell.data_type == "n")]:
        raise UserError(
            f"{path}: holds {counted(len(lacking), 'formula')} with no stored result ({examples(lacking)}). "
            "Open it in a spreadsheet and save it again."
        )
