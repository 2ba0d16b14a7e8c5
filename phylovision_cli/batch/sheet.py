"""Lists the clones of a batch, from the rows of a sample sheet, a folder of trees, or the trees of one file."""

import difflib
import re
import sys
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path

from phylovision_cli.inputs.fields import MISSING, Row, column_key, n_filled, padded
from phylovision_cli.inputs.formats.dispatch import is_folder_of_trees, tree_files
from phylovision_cli.inputs.formats.tables import read_table
from phylovision_cli.inputs.formats.text import stem_of
from phylovision_cli.inputs.reader import Reader
from phylovision_cli.model.messages import Notes, UserError, examples
from phylovision_cli.model.names import natural_key, unused_name
from phylovision_cli.model.settings import Sources, gene_set_source

COLUMNS = ("sample", "expression", "tree", "metadata", "signatures", "tree_name")
_OTHER_WORDS = {
    "expression": ("counts", "matrix", "expr", "h5ad", "adata"),
    "tree": ("newick", "nwk", "phylogeny", "lineage"),
    "metadata": ("meta", "annotation", "annotations", "cells"),
    "signatures": ("gmt", "sets", "gene_sets", "genesets"),
}
_COMMENT = re.compile(r"#(#|\s|$)")
MOST_CLONES = 10_000
_LONGEST_STEM = 100
_LONGEST_FILE_NAME = 200


@dataclass(frozen=True)
class Clone:
    """A clone is one sample of a batch, with its name, its inputs, and what the sheet says about it."""

    name: str
    sources: Sources
    described: dict[str, str] = field(default_factory=dict)
    """This maps each heading of the sheet that names no input, as it was typed, to the clone's value there."""

    @property
    def stem(self) -> str:
        """Return the clone's name as a file name that is not hidden, stays in its folder, and is fit for a link.

        Each character but letters, digits and `_.+-` becomes `_`. Dots and hyphens are dropped from both ends, and the
        name is cut to 100 bytes. If nothing is left, it is `_`.
        """
        plain = re.sub(r"[^\w.+-]", "_", unicodedata.normalize("NFC", self.name)).strip(".-")
        return plain.encode()[:_LONGEST_STEM].decode(errors="ignore") or "_"


def list_clones(sheet: Path | None, defaults: Sources, reader: Reader, notes: Notes) -> list[Clone]:
    """Return the clones of a sheet or, without one, a clone for each tree in the folder or file that was given.

    A `UserError` is raised if there are none or too many, or if two would share a file name.
    """
    place = sheet or defaults.tree or defaults.expression
    defaults = replace(defaults, compare=None, replicate=None)  # within a clone, these would compare cells
    if sheet is not None:
        clones = _of_sheet(sheet, defaults, notes)
    elif defaults.tree is not None and is_folder_of_trees(defaults.tree):
        files = tree_files(defaults.tree, defaults.files(), notes)
        clones = [Clone(stem_of(file), replace(defaults, tree=file)) for file in files]
    else:
        clones = [
            Clone(name, replace(defaults, tree_name=name)) for name in sorted(reader.trees(defaults), key=natural_key)
        ]
    if not clones:
        raise UserError(
            f"{place or 'batch'}: no clones. Give a sample sheet, a folder of trees (-t), or a file with many trees."
        )
    if len(clones) > MOST_CLONES:
        raise UserError(f"{place}: {len(clones):,} clones; the limit is {MOST_CLONES:,}.")
    # Reports get copied to disks that ignore case.
    owners = {"index": "the page that compares the clones"}
    encoding = sys.getfilesystemencoding()
    for clone in clones:
        if clone.stem.encode(encoding, "ignore").decode(encoding) != clone.stem:
            raise UserError(
                f"{place}: sample {clone.name!r} cannot name a file in this locale ({encoding}). Set LC_ALL=C.UTF-8."
            )
        if clone.stem.casefold() in owners:
            raise UserError(
                f"{place}: sample {clone.name!r} and {owners[clone.stem.casefold()]} would share a file. Rename it."
            )
        owners[clone.stem.casefold()] = f"sample {clone.name!r}"
    return clones


def _of_sheet(sheet: Path, defaults: Sources, notes: Notes) -> list[Clone]:
    """Return a clone for each row of a sample sheet, refusing a heading that is repeated or looks mistyped."""
    headings, body = _header_and_body(sheet, notes)
    header = [column_key(name) for name in headings]
    for place, name in enumerate(header):
        texts = (row[place] for _, row in body if len(row) > place and row[place])
        names_files = any(len(text) < _LONGEST_FILE_NAME and (sheet.parent / text).exists() for text in texts)
        meant = _column_meant(name, names_files=names_files)
        if meant and (header.count(name) > 1 or meant not in header):
            raise UserError(f"{sheet}: the column {name!r} is repeated or mistyped. Expected {', '.join(COLUMNS)}.")
    others: dict[str, int] = {}
    for place, (name, typed) in enumerate(zip(header, headings, strict=True)):
        if name and name not in COLUMNS:
            others[unused_name(typed, others)] = place
    if others:
        notes.add(f"{sheet.name}: took {examples(others, 10)} to describe the clones, and not as inputs.")
    return [
        replace(
            _of_row(sheet, line, header, row, defaults),
            described={name: padded(row, len(header))[place] for name, place in others.items()},
        )
        for line, row in body
    ]


def _header_and_body(sheet: Path, notes: Notes) -> tuple[Row, list[tuple[int, Row]]]:
    """Return the sheet's headings, and each clone's row with its line number. Note any rows that are passed over."""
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
    return headings, body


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


def _of_row(sheet: Path, line: int, header: Row, row: Row, defaults: Sources) -> Clone:
    """Return the clone of one row, with paths taken from the sheet's folder and `defaults` for what is left blank."""
    if any(row[len(header) :]):
        raise UserError(f"{sheet}, line {line}: {len(row)} fields where the header has {len(header)}.")
    fields = dict(zip(header, row, strict=False))
    if not fields.get("sample"):
        raise UserError(f"{sheet}, line {line}: the sample has no name.")

    def typed(column: str) -> list[str]:
        """Return the entries of one field, which semicolons set apart, without those that mean a missing value."""
        return [part.strip() for part in fields.get(column, "").split(";") if part.strip() not in MISSING]

    def paths(column: str) -> tuple[Path, ...]:
        return tuple(sheet.parent / Path(part.replace("\\", "/")).expanduser() for part in typed(column))

    if several := [column for column in ("expression", "tree") if len(paths(column)) > 1]:
        raise UserError(f"{sheet}, line {line}: {several[0]} must be one file.")
    sources = replace(
        defaults,
        expression=next(iter(paths("expression")), defaults.expression),
        tree=next(iter(paths("tree")), defaults.tree),
        metadata=paths("metadata") or defaults.metadata,
        signatures=tuple(map(gene_set_source, typed("signatures"), paths("signatures"))) or defaults.signatures,
        tree_name=fields.get("tree_name") or defaults.tree_name,
    )
    return Clone(fields["sample"], sources)
