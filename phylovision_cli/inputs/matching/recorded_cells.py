"""Finds the cells and the clones that a table of edits lists, where no tree says which they are."""

import re

import numpy as np
import pandas as pd

from phylovision_cli.inputs.fields import MISSING, column_key, counts_rows, name_among, padded, usual_width
from phylovision_cli.inputs.matching.cell_table import CellRows, aligned, cell_rows, find_header
from phylovision_cli.inputs.matching.columns import UserColumn, respelled
from phylovision_cli.inputs.matching.non_genes import TOTAL
from phylovision_cli.inputs.parts import WrittenTable, names_of
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import is_number, label_key
from phylovision_cli.model.settings import Sources

_HEADS_CELLS = re.compile(r"(cell|leaf|tip)s?_?(id|name|barcode|bc)?")
_HEADS_GROUPS = re.compile(r"lineage_?(grp|group)")
_NAMES_A_SITE = re.compile(r"(.*[\W_])?(r|site|target|char|character)[\W_]?\d+", re.IGNORECASE)
_LEAST_DISTINCT = 0.9


def cells_of_table(table: WrittenTable) -> pd.Index:
    """Return the names of the cells in a table of edits, when no other input names any.

    They are in the column with a heading such as `cell` or `cellBC`, or else in the first but for row numbers. Nothing
    can confirm that guess, so the column must then name each cell once, and not seem to name sites.
    """
    width = usual_width(table.rows)
    # A title or a footnote has a single field.
    rows = [row for row in table.rows if len(row) - row.count("") > 1 or len(row) == width == 1]
    if not rows:
        raise UserError(f"{table.origin}: needs a column of cell names, and a column for each site.")
    body = [padded(row, width) for row in rows]
    headed = (
        (place, key)
        for place, row in enumerate(rows[: len(rows) // 2])
        for key, field in enumerate(row)
        if _HEADS_CELLS.fullmatch(column_key(field))
    )
    header, key = next(headed, (None, None))
    is_headed = header is not None and key is not None
    if header is not None and key is not None:
        key = aligned(rows[header], rows[header + 1 :], width).index(rows[header][key])
    else:
        is_numbering = width > 1 and counts_rows(row[0] for row in body[1:]) and not is_number(body[-1][1])
        key = int(is_numbering and len({row[1] for row in body}) >= _LEAST_DISTINCT * len(body))
        header = find_header(body if len(rows[0]) == width else rows, width, key, first_cell=len(rows) // 2)
    start = 0 if header is None else header + 1
    names = names_of(row[key] for row in body[start:] if header is None or row != body[header])
    names = names[~(names.isin(MISSING) | names.str.fullmatch(TOTAL, case=False))]
    if not is_headed:
        _require_names_of_cells(names, table)
    if names.has_duplicates:  # one cell's rows may spell it in several ways, of which the commonest is kept
        by_use = pd.Series(names).value_counts().sort_index().sort_values(ascending=False, kind="stable").index
        names = by_use[~by_use.map(label_key).duplicated()]
    return names_of(names)


def _require_names_of_cells(names: pd.Index, table: WrittenTable) -> None:
    """Refuse a first column that was taken for the cells' names, if they repeat or look like those of sites."""
    if names.nunique() < _LEAST_DISTINCT * len(names):
        raise UserError(f"{table.origin}: cannot tell which column names the cells. Head it 'cell'.")
    if len(names) > 1 and names.str.fullmatch(_NAMES_A_SITE).all():
        raise UserError(
            f"{table.origin}: its rows seem to be sites ({examples(names)}). Give each cell a row and each site a "
            "column or, if these are cells, head their column 'cell'."
        )


class RecordedCells:
    """Holds the rows that a table of edits has for the cells of a run, and reads what they say besides the edits."""

    def __init__(self, table: WrittenTable, cells: pd.Index) -> None:
        # The same notes are made when the edits are read.
        self._written: CellRows = cell_rows(table, cells, set(), Notes())
        headings = (name for name in self._written.rows if _HEADS_GROUPS.fullmatch(column_key(name)))
        self.groups: str | None = next(headings, None)
        """This is the heading of the table's lineage groups, as Cassiopeia calls its clones, if it has any."""

    def listed(self, allow_few: bool, notes: Notes) -> Array:
        """Return the mask of the run's cells that the table has, and note how many it lacks.

        Barcodes recur by chance between experiments, so the table must have half of the cells or they half of its own.
        """
        written, is_listed = self._written, self._written.names.notna()
        n_both, n_cells, n_in_table = int(is_listed.sum()), len(is_listed), written.rows.index.nunique()
        if n_both < min(n_cells, n_in_table) / 2 and not allow_few:
            raise UserError(
                f"{written.origin}: only {n_both:,} of its {counted(n_in_table, 'cell')} are among the {n_cells:,} "
                "with expression. Give the cells the same names in both, or go on with these with --allow-few-matches."
            )
        if n_both < n_cells:
            notes.add(f"{counted(n_cells - n_both, 'cell')} that {written.origin.name} lacks left out.")
        return np.asarray(is_listed)

    def note_groupings(self, notes: Notes) -> None:
        """Note the columns of an allele table, such as the tumour, that divide the cells which get one tree."""
        written = self._written
        if not written.is_long:
            return
        rows = written.rows[written.rows.index.isin(written.names)].drop(columns=written.hidden)
        of_cells = rows.loc[:, rows.groupby(level=0).nunique().max() == 1]
        most = rows.index.nunique() / 2
        if names := [
            one for one in of_cells if 1 < of_cells[one].nunique() <= most and not _NAMES_A_SITE.fullmatch(one)
        ]:
            notes.add(
                f"{written.origin.name} groups the cells in {counted(len(names), 'column')}, but all get one tree.",
                advice=f"If separate clones are named in {examples(names)}, give that column as --clones.",
            )

    def columns(self, sources: Sources, cells: pd.Index, notes: Notes) -> dict[str, UserColumn]:
        """Return, for some of the run's cells, the table's lineage groups and its columns that choose or group cells.

        Those are the columns that --clones, --clones-within and --where name. A cell whose rows disagree has no value.
        """
        written, columns = self._written, {}
        typed = [sources.clones or self.groups, sources.clones_within, *(one.split("=")[0] for one in sources.where)]
        own_names = pd.Series(written.names, written.cells)[cells]
        for name in filter(None, (name_among(one.strip(), written.rows) for one in typed if one)):
            values = written.rows[name][~written.rows[name].isin(MISSING)]
            values = respelled(name, values, values, notes)
            values = values[~pd.MultiIndex.from_arrays([values.index, values]).duplicated()]
            values = values[~values.index.duplicated(keep=False)].reindex(own_names, fill_value="")
            columns[name] = UserColumn(values.set_axis(cells), written.origin, name)
        return columns
