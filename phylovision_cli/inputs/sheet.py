"""Reads a sample sheet, from a file or a data frame, into the clones that a batch runs or a forest pools."""

import difflib
import os
import re
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from phylovision_cli.inputs.fields import MISSING, Row, column_key, n_filled, padded
from phylovision_cli.inputs.formats.tables import read_table
from phylovision_cli.inputs.formats.text import origin_of
from phylovision_cli.inputs.parts import Origin
from phylovision_cli.model.messages import Notes, UserError, examples
from phylovision_cli.model.names import unused_name
from phylovision_cli.model.settings import Sources, gene_set_source

COLUMNS = ("sample", "expression", "tree", "metadata", "signatures", "tree_name", "characters")
_OTHER_WORDS = {
    "expression": ("counts", "matrix", "expr", "h5ad", "adata"),
    "tree": ("newick", "nwk", "phylogeny", "lineage"),
    "metadata": ("meta", "annotation", "annotations", "cells"),
    "signatures": ("gmt", "sets", "gene_sets", "genesets"),
}
_COMMENT = re.compile(r"#(#|\s|$)")
_FRAME = Origin("The data frame", "the data frame of samples")
_LONGEST_STEM = 100
_LONGEST_FILE_NAME = 200


@dataclass(frozen=True)
class Clone:
    """A clone is one sample of a batch or a sheet, with its name, its inputs, and what the sheet says about it."""

    name: str
    sources: Sources
    described: dict[str, str] = field(default_factory=dict)
    """This maps each heading of the sheet that names no input, as it was typed, to the clone's value there."""
    hidden: frozenset[str] = frozenset()
    """These are the headings of `described` whose columns a workbook hides."""

    @property
    def stem(self) -> str:
        """Return the clone's name as a file name that is not hidden, stays in its folder, and is fit for a link.

        Each character but letters, digits and `_.+-` becomes `_`. Dots and hyphens are dropped from both ends, and the
        name is cut to 100 bytes. If nothing is left, it is `_`.
        """
        plain = re.sub(r"[^\w.+-]", "_", unicodedata.normalize("NFC", self.name)).strip(".-")
        return plain.encode()[:_LONGEST_STEM].decode(errors="ignore") or "_"


@dataclass(frozen=True)
class _Sheet:
    """Holds the text of a sample sheet, without its comments, whether it came from a file or a data frame."""

    folder: Path
    """Relative paths start from this folder."""
    headings: Row
    body: dict[str, Row]
    """This maps each row's place, such as "line 3", to its fields."""
    hidden: frozenset[int] = frozenset()


def origin_of_sheet(source: Path | pd.DataFrame) -> Origin:
    """Return the names that notes and errors use for a sample sheet."""
    return origin_of(source) if isinstance(source, Path) else _FRAME


def read_sheet(source: Path | pd.DataFrame, defaults: Sources, notes: Notes) -> list[Clone]:
    """Return a clone for each row of a sample sheet, refusing a heading that is repeated or looks mistyped.

    A file's paths start from its folder, and a data frame's from the working folder. A blank takes the value in
    `defaults`.
    """
    origin = origin_of_sheet(source)
    sheet = _of_file(source, notes) if isinstance(source, Path) else _of_frame(source)
    header = [column_key(name) for name in sheet.headings]
    for place, name in enumerate(header):
        texts = (row[place] for row in sheet.body.values() if len(row) > place and row[place])
        names_files = any(len(text) < _LONGEST_FILE_NAME and (sheet.folder / text).exists() for text in texts)
        meant = _column_meant(name, names_files=names_files)
        if meant and (header.count(name) > 1 or meant not in header):
            raise UserError(f"{origin}: the column {name!r} is repeated or mistyped. Expected {', '.join(COLUMNS)}.")
    others: dict[str, int] = {}
    for place, (name, typed) in enumerate(zip(header, sheet.headings, strict=True)):
        if name and name not in COLUMNS:
            others[unused_name(typed, others)] = place
    if others:
        notes.add(f"{origin.name}: took {examples(others, 10)} to describe the clones, and not as inputs.")
    return [
        replace(
            _of_row(f"{origin}, {line}", sheet.folder, header, row, defaults),
            described={name: padded(row, len(header))[place] for name, place in others.items()},
            hidden=frozenset(name for name, place in others.items() if place in sheet.hidden),
        )
        for line, row in sheet.body.items()
    ]


def _of_frame(frame: pd.DataFrame) -> _Sheet:
    """Return the text of a data frame. A named index counts as a column, and empty rows are passed over."""
    index_names = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(index_names) if index_names else frame
    headings = [str(heading).strip() for heading in frame.columns]
    if "sample" not in map(column_key, headings):
        raise UserError(
            f"{_FRAME}: needs a column or an index called sample, and any of the columns {', '.join(COLUMNS[1:])}. "
            f"It has {examples(headings, 10)}."
        )
    rows = ([_as_field(value) for value in row] for row in frame.itertuples(index=False))
    return _Sheet(Path(), headings, {f"row {number}": row for number, row in enumerate(rows, 1) if any(row)})


def _as_field(value: Any) -> str:
    """Return a data frame's value as a sheet would have it: `3` for 3.0, "" if missing, and a list joined by `;`."""
    if isinstance(value, list | tuple):
        return ";".join(map(_as_field, value))
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if not pd.api.types.is_scalar(value):
        raise UserError(f"{_FRAME}: takes names, values and paths, not {type(value).__name__}. Give its file.")
    if pd.isna(value):
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _of_file(sheet: Path, notes: Notes) -> _Sheet:
    """Return the headings and the clones' rows of a file, and note any rows that are passed over."""
    table = read_table(sheet)
    rows = list(zip(table.lines, table.rows, strict=True))
    # A header may itself begin with #, but so may a comment that speaks of samples.
    headers = [place for place, (_, row) in enumerate(rows) if "sample" in map(column_key, row)]
    if not headers:
        raise UserError(f"{sheet}: needs a header with the column sample, and any of {', '.join(COLUMNS[1:])}.")
    start = next((place for place in headers if not rows[place][1][0].startswith("#")), headers[0])
    headings, below = rows[start][1], rows[start + 1 :]
    body = [(line, row) for line, row in below if not _is_remark(row, headings)]
    if len(body) > 1 and _is_total(body[-1][1], headings):
        body.pop()
    hashed = [(line, row[0]) for line, row in body if row[0].startswith("#") and row[0] not in MISSING]
    if hashed and len(hashed) < len(body):
        line, text = hashed[0]
        raise UserError(
            f"{sheet}, line {line}: {text!r} could be a value, or begin a row that is commented out. To leave the row "
            "out, put a blank after the #. To keep it, remove the # or put another column first."
        )
    if passed := sorted({line for line, _ in below} - {line for line, _ in body}):
        lines = ", ".join(map(str, passed))
        notes.add(f"{sheet.name}: passed over comments, totals or repeated headings, in line {lines}.")
    return _Sheet(sheet.parent, headings, {f"line {line}": row for line, row in body}, table.hidden)


def _is_remark(row: Row, headings: Row) -> bool:
    """Return whether a row is a comment, a code fence, or the header again, as where sheets were joined."""
    stands_alone = n_filled(row) == 1 and n_filled(headings) > 1
    return row == headings or bool(_COMMENT.match(row[0])) or (stands_alone and row[0].startswith(("#", "```")))


def _is_total(row: Row, headings: Row) -> bool:
    """Return whether a row is a spreadsheet's line of totals.

    Its first field is "total", "totals", "grand total" or "sum", and its other fields under the known headings are
    empty.
    """
    fields = zip(headings[1:], row[1:], strict=False)
    names_input = any(field for heading, field in fields if column_key(heading) in COLUMNS)
    return column_key(row[0]) in ("total", "totals", "grand_total", "sum") and not names_input


def _column_meant(name: str, *, names_files: bool) -> str | None:
    """Return the input column that a heading is or seems meant to be, or None if it only describes the clones.

    A misnamed column would silently leave out an input. A synonym such as `counts` is suspected only if `names_files`
    is true. A heading that is spelled nearly like `expression`, `tree`, `metadata` or `signatures` is always suspected.
    """
    if name in COLUMNS:
        return name
    for column, words in _OTHER_WORDS.items():
        is_other_word = re.sub("_(file|path)$", "", name) in (column, *words)
        if difflib.get_close_matches(name, [column], cutoff=0.75) or (names_files and is_other_word):
            return column
    return None


def _of_row(place: str, folder: Path, header: Row, row: Row, defaults: Sources) -> Clone:
    """Return the clone of the row at `place`, with paths taken from `folder` and `defaults` for what is left blank."""
    if any(row[len(header) :]):
        raise UserError(f"{place}: {len(row)} fields where the header has {len(header)}.")
    fields = dict(zip(header, row, strict=False))
    if not fields.get("sample"):
        raise UserError(f"{place}: the sample has no name.")

    def typed(column: str) -> list[str]:
        """Return the entries of one field, which semicolons set apart, without those that mean a missing value."""
        return [part.strip() for part in fields.get(column, "").split(";") if part.strip() not in MISSING]

    def paths(column: str) -> tuple[Path, ...]:
        return tuple(folder / Path(part.replace("\\", "/")).expanduser() for part in typed(column))

    if several := [column for column in ("expression", "tree", "characters") if len(paths(column)) > 1]:
        raise UserError(f"{place}: {several[0]} must be one file.")
    sources = replace(
        defaults,
        expression=next(iter(paths("expression")), defaults.expression),
        tree=next(iter(paths("tree")), defaults.tree),
        metadata=paths("metadata") or defaults.metadata,
        signatures=tuple(map(gene_set_source, typed("signatures"), paths("signatures"))) or defaults.signatures,
        characters=next(map(str, paths("characters")), defaults.characters),
        tree_name=fields.get("tree_name") or defaults.tree_name,
    )
    return Clone(fields["sample"], sources)
