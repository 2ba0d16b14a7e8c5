"""Expression as delimited text, read a block of lines at a time so that it is never dense at once."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.formats.delimited import (
    SAMPLE_LINES,
    Row,
    choose_delimiter,
    n_filled,
    split_lines,
    usual_width,
)
from phylovision_cli.inputs.formats.text import open_text
from phylovision_cli.inputs.numbers import MAY_BE_THOUSANDS, ambiguous_comma, is_number
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.errors import UserError, examples

_BLOCK_VALUES = 2_000_000


def read_text_matrix(path: Path) -> tuple[Sparse, pd.Index, pd.Index]:
    """Values, row names and column names, as the file has them."""
    with open_text(path) as stream:
        lines = ((number, line) for number, line in enumerate(stream, start=1) if line.strip(' \t\n,;"'))
        sample = list(islice(lines, SAMPLE_LINES))
        if len(sample) < 2:
            raise UserError(f"{path}: the file {'has one line only' if sample else 'is empty'}.")
        delimiter = choose_delimiter([line for _, line in sample])
        rows = [_fields(line, delimiter) for _, line in sample]
        header_place, columns = _header(path, rows)
        parser = _Parser(path, delimiter, columns)
        body = chain(sample[header_place + 1 :], lines)
        blocks = [parser.parse(block) for block in _blocks(body, max(1, _BLOCK_VALUES // len(columns)))]
    parser.check_commas()
    return sparse.vstack(blocks, format="csr"), pd.Index(parser.names, dtype=object), pd.Index(columns, dtype=object)


def _fields(line: str, delimiter: str) -> Row:
    fields = next(iter(split_lines([line], delimiter)))
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _header(path: Path, rows: list[Row]) -> tuple[int, Row]:
    n_values = usual_width(rows) - 1
    place = next((place for place, row in enumerate(rows[:-1]) if n_filled(row) > max(n_values // 2, 1)), 0)
    header = rows[place]
    if n_values < 1:
        raise UserError(f"{path}: not a table with tabs, commas or semicolons. It begins {examples(rows[0], 1)}.")
    if len(header) - n_values not in (0, 1):
        raise UserError(f"{path}: the header has {len(header):,} fields, but the rows have {n_values + 1:,}.")
    columns = header[-n_values:]
    if len(set(columns)) < len(columns) and all(is_number(name) for name in columns):
        raise UserError(f"{path}: the first row must name the columns, but it holds numbers: {examples(columns)}.")
    return place, columns


def _blocks(lines: Iterable[tuple[int, str]], size: int) -> Iterator[list[tuple[int, str]]]:
    remaining = iter(lines)
    while block := list(islice(remaining, size)):
        yield block


class _Parser:
    def __init__(self, path: Path, delimiter: str, columns: Row) -> None:
        self.names: list[str] = []
        self._path, self._delimiter, self._columns = path, delimiter, columns
        self._doubtful_comma: tuple[int, str] | None = None
        self._has_decimal_commas = False

    def parse(self, block: list[tuple[int, str]]) -> Sparse:
        numbers = [self._take_name(number, line) for number, line in block]
        try:
            values = self._load(numbers)
        except ValueError:
            values = None
        if values is None or values.shape != (len(block), len(self._columns)):
            raise self._first_fault(block, numbers)
        return sparse.csr_array(values)

    def check_commas(self) -> None:
        if self._doubtful_comma and not self._has_decimal_commas:
            raise ambiguous_comma(f"{self._path}, line {self._doubtful_comma[0]}", self._doubtful_comma[1])

    def _take_name(self, number: int, line: str) -> str:
        """Keeps the row's name, and returns its numbers with tabs between them and decimal points."""
        if '"' in line or self._delimiter == " ":
            name, *fields = _fields(line, self._delimiter)
            numbers = "\t".join(fields)
        else:
            name, _, rest = line.partition(self._delimiter)
            numbers = rest.replace(self._delimiter, "\t").rstrip()
        self.names.append(name.strip())
        if "," in numbers and not self._has_decimal_commas:
            with_comma = [field.strip() for field in numbers.split("\t") if "," in field]
            self._has_decimal_commas = not all(MAY_BE_THOUSANDS.fullmatch(field) for field in with_comma)
            self._doubtful_comma = self._doubtful_comma or (number, with_comma[0])
        return numbers.replace(",", ".").replace("\u2212", "-") or "?"

    @staticmethod
    def _load(lines: list[str]) -> Array:
        # Whole numbers parse several times as fast. Older numpy cuts off a fraction here, with only a warning.
        with suppress(ValueError), warnings.catch_warnings(action="error", category=DeprecationWarning):
            return np.loadtxt(lines, dtype=np.int32, delimiter="\t", comments=None, ndmin=2)
        return np.loadtxt(lines, delimiter="\t", comments=None, ndmin=2)

    def _first_fault(self, block: list[tuple[int, str]], numbers: list[str]) -> UserError:
        for (number, _), name, line in zip(block, self.names[-len(block) :], numbers, strict=True):
            fields = pd.Series(line.split("\t"))
            place = f"{self._path}, line {number} ({name[:60]!r})"
            if len(fields) != len(self._columns) or line == "?":
                return UserError(
                    f"{place}: {len(fields) - (line == '?'):,} values where the header names {len(self._columns):,}. "
                    "Is a value blank, or was the file cut off?"
                )
            if (bad := np.flatnonzero(pd.to_numeric(fields.str.strip(), errors="coerce").isna())).size:
                return UserError(
                    f"{place}, column {self._columns[bad[0]]!r}: {fields[bad[0]][:60]!r} is not a number. "
                    "The table needs one column of names, and a number everywhere else (0 where nothing was seen)."
                )
        return UserError(f"{self._path}, lines {block[0][0]} to {block[-1][0]}: some value is not a number.")
