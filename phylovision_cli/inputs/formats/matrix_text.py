"""Reads expression from delimited text, a block of lines at a time so that it is never dense at once."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.fields import (
    MAY_BE_THOUSANDS,
    MISSING,
    Row,
    ambiguous_comma,
    as_float,
    by_name,
    column_key,
    heads_alleles,
    load_numbers,
    n_filled,
    name_pattern,
    padded,
    with_corner,
)
from phylovision_cli.inputs.formats.tables import SAMPLE_LINES, choose_delimiter, split_lines
from phylovision_cli.inputs.formats.text import numbered_lines, open_text, origin_of
from phylovision_cli.inputs.parts import LONGEST_SIDE, WrittenMatrix, names_of
from phylovision_cli.model.arrays import Sparse, sparse_rows
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import is_number

Line = tuple[int, str]
_BLOCK_CHARACTERS = 2**23
_DESCRIBES_ROWS = re.compile(
    r"(gene_?)?(chr(om(osome)?)?|seqnames?|start|end|strand|width|(effective_?)?length|id)|entrez.*"
    r"|.*symbol.*|description|(.*_)?clusters?"
)
"""This matches the headings of columns that may hold numbers or nothing, but never expression."""
_ENDS_IN_QUOTES = re.compile(r'(^|[,;\t])"[^"]{0,1000}$')


def read_text_matrix(path: Path, notes: Notes) -> WrittenMatrix:
    """Read a TSV or CSV of expression, taking its columns for cells until matching settles which way round it is."""
    with open_text(path) as stream:
        lines = _rows(numbered_lines(stream, path))
        sample = _next_block(lines, least=4, most=SAMPLE_LINES)
        if len(sample) < 2:
            raise UserError(f"{path}: the file {'has one line only' if sample else 'is empty'}.")
        parser = _Parser(path, sample)
        if heads_alleles(parser.label_headings):
            raise UserError(f"{path}: is an allele table, not expression. Give it as --characters.")
        body = chain(sample[parser.header_place + 1 :], lines)
        blocks = [parser.parse(block) for block in iter(lambda: _next_block(body), [])]
    parser.check_commas()
    labels = by_name(pd.DataFrame(parser.labels, columns=parser.label_headings, dtype=object))
    _require_row_names(labels.index, parser.columns, path)
    if labels.shape[1]:
        notes.add(f"{path.name}: {counted(labels.shape[1], 'column')} of annotation left out of the matrix.")
    values = sparse.vstack(blocks, format="csr")
    return WrittenMatrix(origin_of(path), names_of(parser.columns), values.T, labels, either_way_round=True)


def _rows(lines: Iterator[Line]) -> Iterator[Line]:
    """Yield the numbered lines that hold anything, joining a line that breaks within quotes to the next."""
    for number, line in lines:
        row = line
        while row.count('"') % 2 and _ENDS_IN_QUOTES.search(row) and (following := next(lines, None)):
            row = f"{row.rstrip()} {following[1]}"
        if row.strip(' \t\n,;"'):
            yield number, row


def _next_block(lines: Iterator[Line], least: int = 1, most: int = 50_000) -> list[Line]:
    """Take the next lines, up to `most` of them or about 8 MB, but at least `least` if there are so many."""
    block, size = [], 0
    for line in lines:
        block.append(line)
        size += len(line[1])
        if len(block) == most or (size > _BLOCK_CHARACTERS and len(block) >= least):
            break
    return block


def _require_row_names(names: pd.Index, columns: Row, path: Path) -> None:
    """Refuse a table of expression whose first column holds values rather than the names of its rows.

    Whole numbers may be names, as Entrez IDs are, unless over a tenth are repeats or they are headed like the values.
    """
    if not all(map(is_number, filter(None, names))):
        return
    if _is_named_like(names.name, columns) or names.nunique() < 0.9 * len(names) or not names.str.isdigit().all():
        raise UserError(
            f"{path}: the rows have no names: the first column, {names.name[:60]!r}, holds {examples(names)}. "
            "Save the table with its row names."
        )


def _is_named_like(heading: str, others: Row) -> bool:
    """Tell whether a heading has the same pattern of letters and digits as any of the first 60 of `others`."""
    return name_pattern(heading) in map(name_pattern, others[:SAMPLE_LINES])


class _Parser:
    """Finds the layout of a text matrix in its first lines, and then parts each line into labels and values."""

    def __init__(self, path: Path, sample: list[Line]) -> None:
        self._path, self._delimiter = path, choose_delimiter([line for _, line in sample])
        self._doubtful_comma: Line | None = None
        self._has_decimal_commas = False
        if any(line.count(self._delimiter) > LONGEST_SIDE for _, line in sample):
            raise UserError(f"{path}: over {LONGEST_SIDE:,} columns, which is the limit.")
        rows = [self._fields(line) for _, line in sample]
        self.header_place, header = self._find_header(rows)
        body = [padded(row, len(header)) for row in rows[self.header_place + 1 :]]
        self._is_label = [_is_annotation(heading, fields) for heading, *fields in zip(header, *body, strict=True)]
        # A first column of numbers holds names, unless the names come later and it is headed like the values.
        self._is_label[0] |= not (any(self._is_label) and _is_named_like(header[0], header[1:]))
        self.label_headings, self.columns = self._parted(header)
        self._labels_lead = all(self._is_label[: len(self.label_headings)])
        self.labels: list[Row] = []
        if not self.columns:
            raise UserError(f"{path}: no column holds numbers. A row begins {examples(body[0])}.")
        if len(set(self.columns)) < len(self.columns) and all(map(is_number, self.columns)):
            raise UserError(
                f"{path}: the first row must name the columns, but it holds numbers: {examples(self.columns)}."
            )

    def _fields(self, line: str) -> Row:
        """Split a line into fields, without any empty ones at its end."""
        _, fields = next(split_lines([line], self._delimiter, self._path))
        while fields and not fields[-1]:
            fields.pop()
        return fields

    def _find_header(self, rows: list[Row]) -> tuple[int, Row]:
        """Return the index and the fields of the header, which titles and comments may precede.

        It is the first row that fills about half of the table's width or more. One that begins with `#` is passed over,
        unless it is just as wide as the table. A header that lacks the field above the rows' names gets a blank there.
        """
        width = int(np.median([len(row) for row in rows[len(rows) // 2 :]]) + 0.5)
        if width < 2:
            raise UserError(
                f"{self._path}: not a table with tabs, commas or semicolons. It begins {examples(rows[0], 1)}."
            )
        wide = [place for place, row in enumerate(rows[:-1]) if n_filled(row) > max((width - 1) // 2, 1)] or [0]
        place = next((one for one in wide if rows[one][0][:1] != "#" or len(rows[one]) == width), wide[0])
        width = max(len(row) for row in rows[place + 1 :] if len(row) <= max(width, len(rows[place])))
        header = with_corner(rows[place], width)
        if len(header) != width:
            raise UserError(f"{self._path}: the header has {len(header):,} fields, but the rows have {width:,}.")
        return place, header

    def _parted(self, fields: Row) -> tuple[Row, Row]:
        """Split a row's fields into its labels and its values. Any fields past the header's are among the values."""
        labels = [field for field, is_label in zip(fields, self._is_label, strict=False) if is_label]
        values = [field for field, is_label in zip(fields, self._is_label, strict=False) if not is_label]
        return labels, values + fields[len(self._is_label) :]

    def parse(self, block: list[Line]) -> Sparse:
        """Parse a block of lines into a sparse matrix of rows × columns, and add their labels to `labels`."""
        numbers = [self._take_labels(number, line) for number, line in block]
        try:
            values = load_numbers(numbers, "\t")
        except ValueError:
            values = None
        if values is None or values.shape != (len(block), len(self.columns)):
            raise self._first_fault(block, numbers)
        return sparse_rows(values)

    def check_commas(self) -> None:
        """Refuse the table if it had a number such as `1,234`, and no other number showed that commas are decimal."""
        if self._doubtful_comma and not self._has_decimal_commas:
            raise ambiguous_comma(f"{self._path}, line {self._doubtful_comma[0]}", self._doubtful_comma[1])

    def _take_labels(self, number: int, line: str) -> str:
        """Store a line's labels, and return its numbers as text with tabs between them and with decimal points.

        A line with no values gives "?". The first comma that could group thousands is recorded for `check_commas`.
        """
        if '"' in line or self._delimiter == " " or not self._labels_lead:
            labels, values = self._parted(self._fields(line))
            numbers = "\t".join(values)
        else:
            *labels, rest = line.split(self._delimiter, len(self.label_headings))
            numbers = rest.replace(self._delimiter, "\t").rstrip()
        self.labels.append(padded([label.strip() for label in labels or [line]], len(self.label_headings)))
        if "," in numbers and not self._has_decimal_commas:
            with_comma = [field.strip() for field in numbers.split("\t") if "," in field]
            self._has_decimal_commas = not all(MAY_BE_THOUSANDS.fullmatch(field) for field in with_comma)
            self._doubtful_comma = self._doubtful_comma or (number, with_comma[0])
        # numpy would pass over an empty line.
        return numbers.replace(",", ".").replace("\u2212", "-") or "?"

    def _first_fault(self, block: list[Line], numbers: list[str]) -> UserError:
        """Return an error that gives the line and column of the first bad or missing value in a block."""
        for (number, _), labels, line in zip(block, self.labels[-len(block) :], numbers, strict=True):
            fields = pd.Series([] if line == "?" else line.split("\t"), dtype=object)
            place = f"{self._path}, line {number} ({labels[0][:60]!r})"
            if len(fields) != len(self.columns):
                return UserError(
                    f"{place}: {len(fields):,} values where the header names {len(self.columns):,}. "
                    "Is a value blank, or was the file cut off?"
                )
            if (bad := np.flatnonzero(fields.map(as_float).isna())).size:
                return UserError(
                    f"{place}, column {self.columns[bad[0]][:60]!r}: {fields[bad[0]][:60]!r} is not a number. "
                    "Every value must be a number, 0 where nothing was seen."
                )
        return UserError(f"{self._path}, lines {block[0][0]} to {block[-1][0]}: some value is not a number.")


def _is_annotation(heading: str, fields: Row) -> bool:
    """Tell whether a column describes the rows, because it holds text or has a heading such as `Length`."""
    first = next((field for field in fields if field not in MISSING), "")
    if first and not is_number(first) and sum(map(is_number, fields)) < len(fields) / 2:
        return True
    return _DESCRIBES_ROWS.fullmatch(column_key(heading)) is not None
