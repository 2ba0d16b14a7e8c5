"""Reads gene sets and modules from GMT and GMX files, and from tables of genes."""

import math
import re
from dataclasses import replace
from pathlib import Path

from phylovision_cli.inputs.fields import MISSING, Row, as_frame, column_key, column_place, split_weight, with_corner
from phylovision_cli.inputs.formats.tables import MOST_FIELDS, WORKBOOKS, read_table, split_lines
from phylovision_cli.inputs.formats.text import origin_of, read_text, split_text, suffix_of
from phylovision_cli.inputs.parts import Origin, WrittenSet
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.names import is_number

MOST_SETS = 200_000
_BROKEN_FIELD = re.compile(r'\t"[^"\t\n]*\n[^"\t]*"(?=\t)')
"""This matches a description with a line break in it, as a spreadsheet saves it."""
_GENE_HEADINGS = ("gene", "genes", "gene_name", "gene_symbol", "symbol", "gene_id")
_MODULE_HEADINGS = ("module", "modules", "cluster", "program")


def read_gmt(path: Path) -> list[WrittenSet]:
    """Read the gene sets of a GMT file, which has one on each line, or of a GMX file, which has one in each column."""
    rows, origin = _rows(path), origin_of(path)
    if suffix_of(path) == ".gmx":
        rows = [(1, column) for column in as_frame([row for _, row in rows]).T.to_numpy().tolist() if any(column)]
    sets = [_parse_set(origin, line, row) for line, row in rows if not row[0].startswith("#")]
    if not any(written.weights for written in sets):
        raise UserError(f"{path}: no gene sets. Each line of a GMT file is a name, a description and genes, with tabs.")
    return sets


def _rows(path: Path) -> list[tuple[int, Row]]:
    """Return the line number and the fields of each non-empty row in a text file or workbook of gene sets."""
    if suffix_of(path) in WORKBOOKS:
        table = read_table(path)
        return list(zip(table.lines, table.rows, strict=True))
    text = read_text(path)
    delimiter = next((mark for mark in "\t;," if mark in text), " ")
    if text.count(delimiter) > MOST_FIELDS:
        raise UserError(f"{path}: over {MOST_FIELDS:,} fields, which is the limit.")
    text = _BROKEN_FIELD.sub(lambda field: field[0].replace("\n", " "), text)
    lines = {number: line for number, line in enumerate(split_text(text, path), 1) if line.strip(f'{delimiter} "')}
    if len(lines) > MOST_SETS:
        raise UserError(f"{path}: {len(lines):,} sets; the limit is {MOST_SETS:,}.")
    # GMT has no quoting, but a spreadsheet that saves it adds quotation marks, in pairs.
    return [
        (number, row)
        for number, line in lines.items()
        for _, row in split_lines([line], delimiter, path, quoted=line.count('"') % 2 == 0)
        if any(row)
    ]


def _parse_set(origin: Origin, line: int, row: Row) -> WrittenSet:
    """Parse one row of a GMT file: a name, a description, and genes that may carry weights."""
    name, description, *fields = [*row, ""]
    if not name:
        raise UserError(f"{origin}, line {line}: the set has no name.")
    if "," not in "".join(fields):  # no gene has a weight, as in the large collections
        return WrittenSet(name, dict.fromkeys(filter(None, fields), 1.0), origin, description)
    weights: dict[str, float] = {}
    for field in filter(None, fields):
        gene, weight = split_weight(field)
        if not math.isfinite(weight):
            raise UserError(f"{origin}, line {line}, set {name!r}: {field[:60]!r} is neither a gene nor gene,weight.")
        if weights.setdefault(gene, weight) != weight:
            raise UserError(f"{origin}, line {line}, set {name!r}: gene {gene!r} has two different weights.")
    return WrittenSet(name, weights, origin, description)


def read_modules(path: Path) -> list[WrittenSet]:
    """Read gene modules from a GMT file, or from a table with a gene and its module on each row.

    In such a table, as Hotspot writes it, -1 or a blank means that the gene is in no module. So does any other negative
    number or missing value. The names of a GMT file's modules lose any prefix `module_`.
    """
    rows = [] if suffix_of(path) == ".gmt" else read_table(path).rows
    header = with_corner([column_key(field) for field in rows[0]], len(rows[-1])) if rows else []
    named = column_place(header, _MODULE_HEADINGS)
    if named is None and max(map(len, rows), default=3) > 2:
        # Their scores are called module_<name>, which a run's own modules.gmt already is.
        return [replace(one, name=one.name.removeprefix("module_")) for one in read_gmt(path)]
    column = 1 if named is None else named
    gene = column_place(header, _GENE_HEADINGS)
    if gene is None:
        gene = 1 if column == 0 else 0
    members: dict[str, dict[str, float]] = {}
    for row in rows[named is not None :]:
        module = row[column].removesuffix(".0") if len(row) > max(gene, column) else ""
        if module not in MISSING and not (is_number(module) and module.startswith("-")):
            members.setdefault(module, {})[row[gene]] = 1.0
    if not members:
        raise UserError(f"{path}: no modules. Expected GMT, or a table of genes and their modules.")
    return [WrittenSet(name, weights, origin_of(path)) for name, weights in members.items()]
