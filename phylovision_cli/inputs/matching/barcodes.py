"""Each cell's clone, from the barcodes that --clones names."""

import re

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.matching.columns import Column
from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.inputs.parts import Matrix
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.errors import UserError, counted, examples
from phylovision_cli.model.notes import Notes

_NO_BARCODE = re.compile(
    r"-1|[-?.]|none|negative|unknown|ambiguous|(doub|multip)let|un(assigned|determined|labell?ed|barcoded)"
    r"|not?[ _-]?(barcoded?|clone|bc|assigned|detected)|singletons?",
    re.IGNORECASE,
)
_TELLING_EXCESS = 5


def barcode_labels(name: str, columns: dict[str, Column], matrix: Matrix, rows: Array, notes: Notes) -> Array:
    """Each cell's clone, or "", from a column or from a matrix in `obsm`."""
    if name in columns:
        return _of_column(name, columns[name].values, notes)
    tables = matrix.obsm | matrix.sparse_obsm
    if (key := next((key for key in (name, f"X_{name}") if key in tables), None)) is None:
        raise UserError(
            f"--clones: no column or obsm key is called {name!r}. There are {examples([*columns, *tables], 20)}."
        )
    return _of_matrix(name, tables[key], rows, notes)


def _of_column(name: str, column: pd.Series, notes: Notes) -> Array:
    labels = as_texts(column)
    if no_barcode := sorted(filter(_NO_BARCODE.fullmatch, labels.unique())):
        notes.add(f"Column {name!r}: {examples(no_barcode, 6)} taken for no barcode.", column=name)
        labels = labels.mask(labels.isin(no_barcode), "")
    sizes = labels[labels != ""].value_counts()
    if "0" in sizes and len(sizes) > 1 and sizes["0"] > _TELLING_EXCESS * sizes.drop("0").max():
        raise UserError(
            f"--clones {name}: {sizes['0']:,} cells have the label 0, far more than any other. "
            "If it means no barcode, leave those blank; if it is a clone, give it another name."
        )
    return np.asarray(labels.to_numpy())


def _of_matrix(name: str, table: pd.DataFrame, rows: Array, notes: Notes) -> Array:
    """Cells with several barcodes are one clone only if they have just the same."""
    is_frame = isinstance(table, pd.DataFrame)
    is_numeric = not is_frame or all(map(pd.api.types.is_numeric_dtype, table.dtypes))
    members = sparse.csr_array(table.fillna(0) if is_frame else table, dtype=np.float32)[rows] if is_numeric else None
    if members is None or (members.data < 0).any() or (members.data % 1).any():
        raise UserError(f"--clones {name}: needs a column for each clone, with 1 for its cells and 0 for the others.")
    members.eliminate_zeros()
    members.sort_indices()
    headings = [str(heading) for heading in (table.columns if is_frame else range(table.shape[1]))]
    if several := int((np.diff(members.indptr) > 1).sum()):
        notes.add(
            f"{counted(several, 'cell')} with several barcodes: only those with just the same count as relatives."
        )
    of_cells = np.split(members.indices, members.indptr[1:-1])
    return np.array(["+".join(headings[clone] for clone in clones) for clones in of_cells], dtype=object)
