"""The layout of delimited text and spreadsheets, as people save them."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import openpyxl
import pandas as pd

from phylovision_cli.inputs.formats.text import open_text, read_text, suffix_of
from phylovision_cli.model.errors import UserError

Row = list[str]
SAMPLE_LINES = 60
_WORKBOOKS = (".xlsx", ".xlsm")
_DELIMITERS = "\t;, |"


def split_lines(lines: Iterable[str], delimiter: str) -> Iterable[Row]:
    if delimiter == " ":
        lines = (line.strip(" \n") + "\n" for line in lines)
    for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        yield [field.strip() for field in row]


def choose_delimiter(lines: Sequence[str]) -> str:
    """The first delimiter that splits nearly all rows."""
    filled = [line for line in lines if line.strip()]
    body = filled[len(filled) // 2 :]
    fitting = [mark for mark in _DELIMITERS if sum(_splits(line, mark) for line in body) > 0.7 * len(body)]
    if fitting[:2] == [";", ","]:  # decimal commas, or lists such as KRAS;TP53: only the delimiter splits the header
        return max(";,", key=lambda mark: sum(_splits(line, mark) for line in filled))
    return next(iter(fitting), "\t")


def has_semicolons(path: Path) -> bool:
    """As spreadsheets write CSV where the comma is decimal."""
    if suffix_of(path) in _WORKBOOKS:
        return False
    with open_text(path) as stream:
        return choose_delimiter(list(islice(stream, SAMPLE_LINES))) == ";"


def _splits(line: str, delimiter: str) -> bool:
    return delimiter in "".join(line.strip(" ").split('"')[::2])


def read_rows(path: Path) -> list[tuple[int, Row]]:
    """The rows that hold anything, with their line numbers."""
    rows = _spreadsheet_rows(path) if suffix_of(path) in _WORKBOOKS else _text_rows(path)
    filled = [(line, row) for line, row in enumerate(rows, start=1) if any(row)]
    if not filled:
        raise UserError(f"{path}: the table is empty.")
    return filled


def _text_rows(path: Path) -> list[Row]:
    if suffix_of(path) in (".xls", ".ods", ".numbers"):
        raise UserError(f"{path}: save this spreadsheet as .xlsx or CSV.")
    lines = io.StringIO(read_text(path)).readlines()
    try:
        return list(split_lines(lines, choose_delimiter(lines[:SAMPLE_LINES])))
    except csv.Error as error:
        raise UserError(f"{path}: not a table ({error}). Look for a quotation mark that is never closed.") from error


def _spreadsheet_rows(path: Path) -> list[Row]:
    try:
        book = _unmerged(openpyxl.load_workbook(path, data_only=True))
        sheets = pd.read_excel(book, sheet_name=None, header=None, dtype=str, na_filter=False, engine="openpyxl")
    except (zipfile.BadZipFile, KeyError, ValueError, OSError) as error:
        raise UserError(f"{path}: cannot be read as an Excel workbook ({error}).") from error
    tables = {name: sheet for name, sheet in sheets.items() if min(sheet.shape) > 1} or sheets
    if len(tables) > 1:
        raise UserError(f"{path}: several sheets hold a table ({', '.join(tables)}). Save the one you mean on its own.")
    return [[str(field).strip() for field in row] for row in next(iter(tables.values())).to_numpy().tolist()]


def _unmerged(book: openpyxl.Workbook) -> openpyxl.Workbook:
    """A value that spans rows holds for each of them. One that spans columns is a title, and stays in the first."""
    for sheet in book.worksheets:
        for span in list(sheet.merged_cells.ranges):
            sheet.unmerge_cells(span.coord)
            for row in range(span.min_row + 1, span.max_row + 1):
                sheet.cell(row, span.min_col, sheet.cell(span.min_row, span.min_col).value)
    return book


def padded(row: Row, width: int) -> Row:
    return row[:width] + [""] * (width - len(row))


def as_table(rows: Sequence[Row], least_width: int = 0) -> pd.DataFrame:
    """Short rows end in empty fields."""
    width = max([least_width, *map(len, rows)])
    return pd.DataFrame([padded(row, width) for row in rows], dtype=object)


def column_key(heading: str) -> str:
    """`branch_length`, for that, `Branch length` and `branch.length`."""
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def column_place(keys: Row, names: Sequence[str]) -> int | None:
    """Of the first of `names` that is among the keys of a header."""
    return next((keys.index(name) for name in names if name in keys), None)


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of fields; of equally common ones, the last seen."""
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]


def n_filled(row: Row) -> int:
    return len(row) - row.count("")
