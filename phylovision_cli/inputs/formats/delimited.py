"""Tables of delimited text."""

import csv
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from phylovision_cli.inputs.formats.text import origin_of, read_text, split_text, suffix_of
from phylovision_cli.inputs.formats.workbook import MOST_FIELDS, WORKBOOKS, read_workbook
from phylovision_cli.inputs.parts import Table
from phylovision_cli.inputs.rows import Row
from phylovision_cli.model.messages import UserError

SAMPLE_LINES = 60
_SAMPLE_WIDTH = 500


def read_table(path: Path) -> Table:
    """A table of text, or the one in a workbook."""
    if suffix_of(path) in (".xls", ".ods", ".numbers"):
        raise UserError(f"{path}: save this spreadsheet as .xlsx or CSV.")
    is_workbook = suffix_of(path) in WORKBOOKS
    table = read_workbook(path) if is_workbook else table_of_lines(split_text(read_text(path), path), path)
    if not table.rows:
        raise UserError(f"{path}: the table is empty.")
    return table


def table_of_lines(lines: list[str], path: Path) -> Table:
    delimiter = choose_delimiter(lines[:SAMPLE_LINES])
    if sum(line.count(delimiter) + 1 for line in lines) > MOST_FIELDS:
        raise UserError(f"{path}: over {MOST_FIELDS:,} fields, which is the limit.")
    rows = {line: row for line, row in split_lines(lines, delimiter, path) if any(row)}
    return Table(origin_of(path), list(rows.values()), list(rows), delimiter)


def split_lines(lines: Iterable[str], delimiter: str, path: Path, *, quoted: bool = True) -> Iterator[tuple[int, Row]]:
    """Each row, with the number of the line on which it begins."""
    ended = (line.strip(" \n" if delimiter == " " else "\n") + "\n" for line in lines)
    reader = csv.reader(
        ended, delimiter=delimiter, skipinitialspace=True, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    )
    line = 1
    try:
        for row in reader:
            yield line, [sys.intern(field.strip()) for field in row]  # labels repeat
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}: not a table ({error}).") from error


def choose_delimiter(lines: Sequence[str]) -> str:
    """A tab where most lines have one, since nobody types it into a value; otherwise what fits best for CleverCSV."""
    filled = [line[:_SAMPLE_WIDTH].strip(" \n") for line in lines if line.strip()]
    if sum("\t" in line for line in filled) >= len(filled) / 2:
        return "\t"
    from clevercsv.consistency import ConsistencyDetector, SimpleDialect  # slow to import, and not needed for tabs

    # Left to guess at quotes and escapes too, it finds ties, and gives no answer.
    dialects = [SimpleDialect(delimiter, '"', "") for delimiter in "\t;, |"]
    scores = ConsistencyDetector().compute_consistency_scores("\n".join(filled), dialects)
    return str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)
