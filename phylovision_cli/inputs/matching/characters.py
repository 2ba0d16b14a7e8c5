"""The recorder's edits, from a character matrix or one of Cassiopeia's allele tables."""

import re
from collections.abc import Iterator, Mapping
from fractions import Fraction

import numpy as np
import pandas as pd

from phylovision_cli.inputs.matching.cell_names import both_sides, match_names
from phylovision_cli.inputs.matching.cell_table import match_table, note_spelling
from phylovision_cli.inputs.numbers import MISSING
from phylovision_cli.inputs.parts import Table, names_of
from phylovision_cli.inputs.rows import as_frame, column_key, usual_width, with_corner
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.characters import UNEDITED, UNREAD, Characters
from phylovision_cli.model.errors import UserError, counted, examples
from phylovision_cli.model.notes import Notes

CHARACTERS_KEY = "characters"
MOST_SITES = 1000
_LEAST_READ = 0.5
_ROWS_ABOVE_HEADER = 20
_NO_READING = MISSING | {"-", "?", "NC"}
_NO_EDIT = re.compile(r"\*|.*None.*|NONE|none|False|FALSE")
_AMBIGUOUS = re.compile(r".*\|.*|\(.*,.*\)")
_NUMBER = re.compile(r"[-+−]?\d{1,30}([.,]\d*)?([eE][-+]?\d\d?)?")
_DAMAGED_NUMBER = re.compile(r"#.*|.*\d.*")
_NOT_READ, _NOT_EDITED = "", "0"

Site = tuple[str, pd.Series]
"""Its name, and what each cell has there, as written."""


class _Unusable(Exception):
    """Why these are not the cells' edits."""


def read_characters(
    name: str | None, table: Table | None, obsm: Mapping[str, pd.DataFrame], cells: pd.Index, notes: Notes
) -> Characters | None:
    """From the table or the key of `obsm` that the option names, or else from `obsm["characters"]` if it will serve."""
    key = name or CHARACTERS_KEY
    if table is None and key not in obsm:
        if name is None:
            return None
        raise UserError(f"--characters {name}: no such file, and no such key in obsm (which has {examples(obsm, 20)}).")
    source = table.origin.name if table else f"obsm[{key!r}]"
    sites = _sites_of_table(table, cells, notes) if table else _columns(obsm[key])
    try:
        characters = _coded(sites, len(cells))
    except _Unusable as why:
        if name is not None:
            raise UserError(
                f"--characters {name}: {why}. Give the character matrix or the allele table of these cells."
            ) from why
        notes.add(f"{source} was not taken for the recorder's edits: {why}.")
        return None
    n_read = int((characters.codes != UNREAD).any(axis=0).sum())
    notes.add(f"Edits at {counted(len(characters.sites), 'site')}, read in {counted(n_read, 'cell')}: {source}.")
    return characters


def _columns(frame: pd.DataFrame) -> Iterator[Site]:
    return ((str(heading), column) for heading, column in frame.items())


def _sites_of_table(table: Table, cells: pd.Index, notes: Notes) -> Iterator[Site]:
    for place, row in enumerate(table.rows[:_ROWS_ABOVE_HEADER]):
        if "intbc" in map(_plain_heading, row):
            return _sites_of_alleles(_allele_rows(table, place), table, cells, notes)
    matrix = match_table(table, cells, set(), notes).visible
    # A label beside numbered alleles, such as the cell's type, would support whatever clades have it.
    is_text = np.array([_holds_only_text(column) for _, column in matrix.items()], dtype=bool)
    if 0 < is_text.sum() < len(is_text) / 2:
        notes.add(f"{table.origin.name}: {counted(is_text.sum(), 'column')} of text left out of the sites.")
        matrix = matrix.loc[:, ~is_text]
    return _columns(matrix)


def _holds_only_text(column: pd.Series) -> bool:
    written = set(column) - _NO_READING - {"*"}
    return bool(written) and not any(_NUMBER.fullmatch(one) or _AMBIGUOUS.fullmatch(one) for one in written)


def _plain_heading(heading: str) -> str:
    return column_key(heading).replace("_", "")


def _allele_rows(table: Table, header_place: int) -> pd.DataFrame:
    """Under plain headings."""
    body, lines = table.rows[header_place + 1 :], table.lines[header_place + 1 :]
    if not body:
        raise UserError(f"{table.origin}: the allele table has no rows.")
    header = [_plain_heading(heading) for heading in with_corner(table.rows[header_place], usual_width(body))]
    if "cellbc" not in header or not any(re.fullmatch(r"r\d+", heading) for heading in header):
        raise UserError(
            f"{table.origin}: an allele table needs the columns cellBC, intBC, and r1, r2, … for the sites. "
            f"It has {examples(table.rows[header_place], 12)}."
        )
    for line, row in zip(lines, body, strict=True):
        if any(row[len(header) :]):
            raise UserError(
                f"{table.origin}, line {line}: {len(row)} fields where the table has {len(header)}. "
                "Put quotes around a value that holds the delimiter."
            )
    rows = as_frame(body, len(header)).iloc[:, : len(header)].set_axis(header, axis=1)
    return rows.loc[:, ~rows.columns.duplicated()]


def _sites_of_alleles(rows: pd.DataFrame, table: Table, cells: pd.Index, notes: Notes) -> Iterator[Site]:
    """Each integration has the sites r1, r2, …. Of a cell's rows for one, that with the most UMIs counts."""
    offered = names_of(rows["cellbc"].unique())
    match = match_names(cells, offered)
    if not match.count:
        raise UserError(
            f"{table.origin}: cellBC names none of the cells. {both_sides(cells, offered, 'the run')} "
            "Give the cells the same names in both."
        )
    note_spelling(table.origin, match, notes)
    places = pd.Series(np.flatnonzero(match.found), offered[match.rows[match.found]])
    rows = rows.assign(cell=places.reindex(rows["cellbc"], fill_value=-1).to_numpy())
    rows = rows[(rows["cell"] >= 0) & ~rows["intbc"].isin(MISSING)]
    if "umi" in rows:
        umis = pd.to_numeric(rows["umi"].str.replace(r"[.,]0{1,2}$|[,\s]", "", regex=True), errors="coerce").fillna(0)
        rows = rows[umis == umis.groupby([rows["cell"], rows["intbc"]]).transform("max")]
    cuts = sorted((one for one in rows if re.fullmatch(r"r\d+", one)), key=lambda cut: int(cut[1:]))
    for integration, its_rows in rows.groupby("intbc"):
        for cut in cuts:
            # Rows that tie and disagree leave the site ambiguous.
            read = its_rows[["cell", cut]].drop_duplicates().drop_duplicates("cell", keep=False)
            yield f"{integration} {cut}", read.set_index("cell")[cut].reindex(range(len(cells)))


def _coded(sites: Iterator[Site], n_cells: int) -> Characters:
    """Without the sites that were read in none of these cells."""
    names, alleles, codes = list[str](), list[list[str]](), list[Array]()
    is_read = np.zeros(n_cells, dtype=bool)
    for name, written in sites:
        its_alleles, its_codes = _coded_site(name, written)
        if (its_codes == UNREAD).all():
            continue
        if len(names) == MOST_SITES:
            raise _Unusable(f"it has over {MOST_SITES:,} sites, which is the limit")
        names.append(name)
        alleles.append(its_alleles)
        codes.append(its_codes)
        is_read |= its_codes != UNREAD
    if is_read.mean() < _LEAST_READ:
        raise _Unusable(f"it has readings for only {is_read.sum():,} of the {counted(n_cells, 'cell')}")
    return Characters(names, alleles, np.stack(codes))


def _coded_site(name: str, written: pd.Series) -> tuple[list[str], Array]:
    try:
        places, distinct = pd.factorize(written)
    except TypeError as error:
        raise _Unusable(f"the site {name!r} holds lists, and not alleles") from error
    # The last stands for pandas's missing values, whose place is -1.
    meanings = np.array([*(_meaning(name, str(one).strip()) for one in distinct), _NOT_READ], dtype=object)
    counts = pd.Series(np.bincount(places % len(meanings), minlength=len(meanings))).groupby(meanings).sum()
    edits = counts.drop([_NOT_READ, _NOT_EDITED], errors="ignore").sort_values(ascending=False, kind="stable")
    texts = [one for one in edits.index if not one.isdigit()]
    if edits[texts].sum() < edits.sum() / 2 and (odd := list(filter(_DAMAGED_NUMBER.fullmatch, texts))):
        raise _Unusable(f"the site {name!r} has {examples(odd)} among numbered alleles (write -1 for no reading)")
    code_of = {_NOT_READ: UNREAD, _NOT_EDITED: UNEDITED} | {one: code for code, one in enumerate(edits.index, 1)}
    dtype = np.promote_types(np.int16, np.min_scalar_type(-len(code_of)))
    return list(edits.index), np.array([code_of[one] for one in meanings], dtype=dtype)[places]


def _meaning(site: str, written: str) -> str:
    """One spelling for each allele, for no edit and for no reading."""
    if written in _NO_READING or _AMBIGUOUS.fullmatch(written):
        return _NOT_READ
    if not _NUMBER.fullmatch(written):
        return _NOT_EDITED if _NO_EDIT.fullmatch(written) else written
    number = Fraction(written.replace(",", ".").replace("−", "-"))
    if number.denominator != 1:
        raise _Unusable(f"the site {site!r} has {written}, and alleles are whole numbers or text")
    return _NOT_READ if number < 0 else str(number)
