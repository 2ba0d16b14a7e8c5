"""Gene sets as files write them."""

import csv
import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

from phylovision_cli.inputs.formats.delimited import Row, as_table, column_key, column_place, read_rows
from phylovision_cli.inputs.formats.text import read_text, suffix_of
from phylovision_cli.inputs.numbers import MISSING, is_number
from phylovision_cli.model.errors import UserError

MOST_SETS = 200_000
_GENE_HEADINGS = ("gene", "genes", "gene_name", "gene_symbol", "symbol", "gene_id")
_MODULE_HEADINGS = ("module", "modules", "cluster", "program")
_WEIGHTED = re.compile(r"(?P<gene>[^,]+),(?P<weight>[^,]*(,\d+)?)")


@dataclass(frozen=True)
class WrittenSet:
    name: str
    weights: dict[str, float]
    file: Path
    description: str = ""
    """The second field, which is a gene where the file has no descriptions."""


def read_gmt(path: Path) -> list[WrittenSet]:
    rows = _rows(path)
    if suffix_of(path) == ".gmx":
        rows = [(1, column) for column in as_table([row for _, row in rows]).T.to_numpy().tolist() if any(column)]
    if len(rows) > MOST_SETS:
        raise UserError(f"{path}: {len(rows):,} sets; the limit is {MOST_SETS:,}.")
    sets = [_parse_set(path, line, row) for line, row in rows if not row[0].startswith("#")]
    if not any(written.weights for written in sets):
        raise UserError(f"{path}: no gene sets. Each line of a GMT file is a name, a description and genes, with tabs.")
    return sets


def _rows(path: Path) -> list[tuple[int, Row]]:
    if suffix_of(path) == ".xlsx":
        return read_rows(path)
    text = read_text(path)
    delimiter = next((mark for mark in "\t;," if mark in text), " ")
    lines = [(number, line) for number, line in enumerate(text.split("\n"), start=1) if line.strip(f'{delimiter} "')]
    rows = ((number, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))) for number, line in lines)
    return [(number, [field.strip() for field in row]) for number, row in rows]


def _parse_set(path: Path, line: int, row: Row) -> WrittenSet:
    name, description, *fields = [*row, ""]
    if not name:
        raise UserError(f"{path}, line {line}: the set has no name.")
    weights: dict[str, float] = {}
    for field in filter(None, fields):
        gene, weight = split_weight(field)
        if not math.isfinite(weight):
            raise UserError(f"{path}, line {line}, set {name!r}: {field[:60]!r} is neither a gene nor gene,weight.")
        if weights.setdefault(gene, weight) != weight:
            raise UserError(f"{path}, line {line}, set {name!r}: gene {gene!r} has two different weights.")
    return WrittenSet(name, weights, path, description)


def split_weight(field: str) -> tuple[str, float]:
    """`gene,weight` or a bare gene, whose weight is 1. The weight is NaN where it is not a number."""
    if "," not in field:
        return field, 1.0
    parts = _WEIGHTED.fullmatch(field)
    try:
        return (parts["gene"].strip(), float(parts["weight"].replace(",", "."))) if parts else (field, math.nan)
    except ValueError:
        return field, math.nan


def read_modules(path: Path) -> list[WrittenSet]:
    """GMT, or Hotspot's table of a gene and its module on each row, with -1 or a blank for none."""
    rows = [] if suffix_of(path) == ".gmt" else [row for _, row in read_rows(path)]
    header = [""] * (len(rows[0]) < len(rows[-1])) + [column_key(field) for field in rows[0]] if rows else []
    named = column_place(header, _MODULE_HEADINGS)
    if named is None and max(map(len, rows), default=3) > 2:
        # Their scores are called module_<name>, which a run's own modules.gmt already is.
        return [replace(one, name=one.name.removeprefix("module_")) for one in read_gmt(path)]
    column = 1 if named is None else named
    gene = column_place(header, _GENE_HEADINGS) or int(column == 0)
    members: dict[str, dict[str, float]] = {}
    for row in rows[named is not None :]:
        module = row[column].removesuffix(".0") if len(row) > max(gene, column) else ""
        if module not in MISSING and not (is_number(module) and module.startswith("-")):
            members.setdefault(module, {})[row[gene]] = 1.0
    if not members:
        raise UserError(f"{path}: no modules. Expected GMT, or a table of genes and their modules.")
    return [WrittenSet(name, weights, path) for name, weights in members.items()]
