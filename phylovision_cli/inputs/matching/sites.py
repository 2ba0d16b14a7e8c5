"""Finds the recorder's sites in a table: the columns of a character matrix, or the rows of an allele table."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import combinations

import numpy as np
import pandas as pd

from phylovision_cli.inputs.fields import MISSING, column_key, name_form
from phylovision_cli.inputs.matching.cell_table import cell_rows
from phylovision_cli.inputs.matching.labels import respellings
from phylovision_cli.inputs.parts import WrittenTable
from phylovision_cli.model.messages import Notes, UserError, examples
from phylovision_cli.model.names import natural_key

MOST_SITES = 1000
_MOST_CLASHING = 0.1
_LEAST_FILLED = 0.25
_MOST_KEYS_TRIED = 12
_FEW_ALLELES = 10
_NEARLY_ALL = 0.8
_NO_DIGITS_OF_A_COUNT = r"[.,]0{1,2}$|[,\s']|\.(?=\d{3}\b)"
"""This matches what to strip from a count of UMIs. They are whole, so a mark before three digits groups thousands."""

Columns = Iterable[tuple[str, pd.Series]]
"""This type pairs each site's name with every cell's reading there, as written."""


class Unusable(Exception):
    """Reports why a table cannot be read as the cells' edits, and what the user can do about it."""

    def __init__(self, cause: str, remedy: str = "Give the character matrix or the allele table of these cells."):
        super().__init__(cause)
        self.cause, self.remedy = cause, remedy


def named_sites(patterns: tuple[str, ...], headings: Iterable[str]) -> list[str]:
    """Return, in the table's order, the headings that match any name or wildcard of --sites, or all if it has none.

    A pattern that matches no heading is refused.
    """
    known = list(headings)
    found = {one: [name for name in known if name == one or fnmatchcase(name, one)] for one in patterns}
    if unknown := [pattern for pattern, names in found.items() if not names]:
        raise UserError(f"--sites: no column is called {unknown[0]!r}. There are {examples(known, 20)}.")
    return [name for name in known if not patterns or any(name in names for names in found.values())]


def sites_of_table(
    table: WrittenTable, cells: pd.Index, patterns: tuple[str, ...], notes: Notes
) -> tuple[Columns, bool]:
    """Return pairs of a site's name and its readings in these cells, and whether the table is a character matrix.

    A character matrix has a row for each cell and a column for each site. A table with a column `intBC`, or in which
    many cells have several rows, is read as an allele table instead.
    """
    written = cell_rows(table, cells, set(), notes)
    rows = written.rows.drop(columns=written.hidden)
    places = pd.Series(range(len(cells)), written.names)
    rows = rows.set_axis(places[places.index.notna()].reindex(rows.index, fill_value=-1).to_numpy())
    rows = rows[rows.index >= 0]
    if _headed(rows, "intbc") or written.is_long:
        return _of_allele_table(rows, patterns, len(cells), table.origin.name, notes), False
    matrix = written.one_row_each(notes).visible
    return matrix[named_sites(patterns, matrix.columns)].items(), True


def stray_columns(counts: Mapping[str, pd.Series]) -> list[str]:
    """Return the columns of a character matrix that seem not to be sites.

    `counts` has the cells with each reading. A column is stray if its heading is outside the series that the others
    form. So is one that is never 0, if its heading lacks the form of nearly all, or if it is in no series and has a
    value of its own in most cells, as a count of UMIs does.
    """
    stems, forms, half = Counter(map(heading_stem, counts)), Counter(map(name_form, counts)), len(counts) / 2
    has_series = sum(count for count in stems.values() if count > 1) > half
    varied = {name for name, its in counts.items() if len(its) > max(its.sum() / 2, _FEW_ALLELES)}

    def is_stray(name: str) -> bool:
        has_rare_form = forms[name_form(name)] < half
        if has_series and stems[heading_stem(name)] == 1 and (has_rare_form or max(stems.values()) > half):
            return True
        is_apart = stems[heading_stem(name)] == 1 and name in varied and len(varied) < half
        return "0" not in counts[name] and (
            is_apart or (has_rare_form and max(forms.values()) >= _NEARLY_ALL * len(counts))
        )

    return list(filter(is_stray, counts))


def heading_stem(heading: str) -> str:
    """Return what the headings of a numbered series share: `site0` for both `Site1` and `Site12`."""
    return re.sub(r"\d+", "0", heading.lower())


def _headed(rows: pd.DataFrame, pattern: str) -> list[str]:
    """Return the headings that match the pattern, once they are in lower case and without punctuation."""
    return [name for name in rows if re.fullmatch(pattern, column_key(name).replace("_", ""))]


def _of_allele_table(rows: pd.DataFrame, patterns: tuple[str, ...], n_cells: int, source: str, notes: Notes) -> Columns:
    """Return the readings of an allele table, with a site for each cut site of each integration.

    `rows` is indexed by the cells' indices. Of a cell's rows for one integration, that with the most UMIs counts.
    """
    cuts = named_sites(patterns, rows.columns) if patterns else _headed(rows, r"r\d+") or _series_of(rows)
    keys = _headed(rows, "intbc")[:1]
    if not (keys and _headed(rows[cuts], r"r\d+")):
        keys = _key_columns(rows.drop(columns=cuts)) or keys
        if not keys:
            raise Unusable(
                "its cells have several rows, and no column tells which integration each row is of",
                "Head that column intBC, or give each cell one row.",
            )
        notes.add(f"{source}: a row for each cell and {examples(keys)}, with alleles in {examples(cuts, 6)}.")
    named = rows[keys].mask(rows[keys].isin(MISSING)).dropna(axis=1, how="all")  # one integration needs no name
    rows, named = (one[named.notna().all(axis=1).to_numpy()] for one in (rows, named))
    integrations = np.full(len(rows), "", dtype=object)
    for _, names in named.items():
        integrations += names.replace(respellings(names)).to_numpy(dtype=object) + " "
    for heading in _headed(rows, r"(n|num|total)?umis?(counts?)?")[:1]:
        whole_numbers = rows[heading].str.replace(_NO_DIGITS_OF_A_COUNT, "", regex=True)
        umis = pd.to_numeric(whole_numbers, errors="coerce").fillna(0)
        is_best = umis.to_numpy() == umis.groupby([rows.index, integrations]).transform("max").to_numpy()
        rows, integrations = rows[is_best], integrations[is_best]
    return _each_site(rows[sorted(cuts, key=natural_key)], integrations, n_cells)


def _each_site(rows: pd.DataFrame, integrations: np.ndarray, n_cells: int) -> Iterator[tuple[str, pd.Series]]:
    """Yield the name of each integration's cut site and every cell's reading there, missing where rows disagree."""
    for integration, its_rows in rows.groupby(integrations):
        for cut, column in its_rows.items():
            # Rows that tie and disagree leave the site ambiguous.
            read = pd.DataFrame({"cell": column.index, "allele": column.to_numpy()}).drop_duplicates()
            read = read.drop_duplicates("cell", keep=False)
            yield f"{integration}{cut}", read.set_index("cell")["allele"].reindex(range(n_cells))


def _series_of(rows: pd.DataFrame) -> list[str]:
    """Return the headings of the table's one numbered series, such as Site1 and Site2. Refuse none, or several."""
    series = [stem for stem, count in Counter(map(heading_stem, rows)).items() if count > 1]
    if len(series) != 1:
        raise Unusable(
            f"an allele table needs the columns cellBC, intBC, and r1, r2, … for the sites, "
            f"or one such series under other names. It has {examples(rows, 12)}",
            "Name the columns of alleles with --sites.",
        )
    return [name for name in rows if heading_stem(name) == series[0]]


def _key_columns(rows: pd.DataFrame) -> list[str]:
    """Return the one or two columns that tell a cell's rows apart, as an integration's barcode does, or else none.

    Their values must recur between cells, so that at least a quarter of all pairs of a cell and a value have a row.
    """
    varying = [name for name, its in rows.items() if (its.groupby(level=0).nunique() > 1).any()]
    varying = sorted(varying, key=lambda name: rows[name].nunique())[:_MOST_KEYS_TRIED]
    for size in (1, 2):
        for keys in map(list, combinations(varying, size)):
            n_pairs = len(rows[keys].set_index(keys, append=True).index.unique())
            n_possible = rows.index.nunique() * len(rows[keys].drop_duplicates())
            if n_pairs >= max((1 - _MOST_CLASHING) * len(rows), _LEAST_FILLED * n_possible):
                return [name for name in rows if name in keys]
    return []
