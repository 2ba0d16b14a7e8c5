"""Reads expression from any form but AnnData."""

from collections.abc import Callable
from pathlib import Path

import h5py
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.formats.annotated import reading
from phylovision_cli.inputs.formats.cell_ranger import read_cell_ranger_h5, read_matrix_market
from phylovision_cli.inputs.formats.matrix_text import read_text_matrix
from phylovision_cli.inputs.formats.text import suffix_of
from phylovision_cli.inputs.matching.cell_names import match_names
from phylovision_cli.inputs.parts import Matrix
from phylovision_cli.model.errors import UserError, examples
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.settings import Sources

_R_EXPORT = """\
  x <- readRDS("{name}")    # .h5seurat: SeuratDisk::LoadH5Seurat("{name}")
  m <- SeuratObject::LayerData(x, assay = "RNA", layer = "counts")
  dir.create("counts"); Matrix::writeMM(m, "counts/matrix.mtx")
  writeLines(rownames(m), "counts/features.tsv"); writeLines(colnames(m), "counts/barcodes.tsv")
  write.csv(x[[]], "metadata.csv")"""

Names = Callable[[], pd.Index]


class UnknownOrientation(UserError):
    """Neither the rows nor the columns of a table have names that another file has."""


def read_matrix(path: Path, sources: Sources, known_cells: Names, known_genes: Names, notes: Notes) -> Matrix:
    """The names that other files give are asked for only if this one could be either way round."""
    suffix = suffix_of(path)
    if suffix in (".rds", ".h5seurat", ".rdata", ".rda", ".qs"):
        raise UserError(
            f"{path}: only R can read this. Export it there, then give -e counts -m metadata.csv:\n"
            + _R_EXPORT.format(name=path.name)
        )
    if suffix in (".xlsx", ".xls", ".loom"):
        raise UserError(f"{path}: expression cannot be read from {suffix} files. Save it as CSV or .h5ad.")
    if sources.layer is not None:
        raise UserError(f"{path}: --layer chooses within AnnData or TreeData, and this is neither.")
    if path.is_dir() or suffix == ".mtx":
        with reading(path, "Matrix Market"):
            return read_matrix_market(path, sources.genome, notes)
    if suffix == ".h5" or h5py.is_hdf5(path):
        with reading(path, "Cell Ranger's HDF5"):
            return read_cell_ranger_h5(path, sources.genome, notes)
    values, rows, columns = read_text_matrix(path)
    cells_in = sources.cells_in or _where_cells_are(path, rows, columns, known_cells, known_genes)
    notes.add(f"{path.name}: cells are in {cells_in}.")
    if cells_in == "rows":
        return Matrix(values, rows, columns, path.name)
    return Matrix(sparse.csc_array(values.T), columns, rows, path.name)


def _where_cells_are(path: Path, rows: pd.Index, columns: pd.Index, known_cells: Names, known_genes: Names) -> str:
    cells = known_cells()
    in_rows, in_columns = (match_names(cells, names).count for names in (rows, columns))
    if in_rows == in_columns:
        genes = known_genes().str.upper()
        in_columns, in_rows = (int(names.str.upper().isin(genes).sum()) for names in (rows, columns))
    if in_rows == in_columns:
        others = f" The other files name cells such as {examples(cells)}." if len(cells) else ""
        raise UnknownOrientation(
            f"{path}: cannot tell whether the cells are its rows ({examples(rows)}) or its columns "
            f"({examples(columns)}).{others} Say which with --cells-in rows or --cells-in columns."
        )
    return "rows" if in_rows > in_columns else "columns"
