"""Tells which format a file of expression or of trees is in, and calls its reader."""

from pathlib import Path

import h5py

from phylovision_cli.inputs.formats import stores
from phylovision_cli.inputs.formats.annotated import Trees
from phylovision_cli.inputs.formats.cell_ranger import read_cell_ranger_h5
from phylovision_cli.inputs.formats.delimited import read_table, table_of_lines
from phylovision_cli.inputs.formats.edges import tree_of_edge_list, tree_of_table
from phylovision_cli.inputs.formats.matrix_market import read_matrix_market
from phylovision_cli.inputs.formats.matrix_text import read_text_matrix
from phylovision_cli.inputs.formats.newick import find_trees, trees_in_rows
from phylovision_cli.inputs.formats.text import read_text, split_text, suffix_of
from phylovision_cli.inputs.formats.workbook import WORKBOOKS
from phylovision_cli.inputs.parts import Matrix
from phylovision_cli.model.messages import Notes, UserError
from phylovision_cli.model.settings import Sources

_R_EXPORT = """\
  x <- readRDS("{name}")    # .h5seurat: SeuratDisk::LoadH5Seurat("{name}")
  if (inherits(x[["RNA"]], "Assay5")) x[["RNA"]] <- SeuratObject::JoinLayers(x[["RNA"]])
  m <- SeuratObject::LayerData(x, assay = "RNA", layer = "counts")
  dir.create("counts"); Matrix::writeMM(m, "counts/matrix.mtx")
  writeLines(rownames(m), "counts/features.tsv"); writeLines(colnames(m), "counts/barcodes.tsv")
  write.csv(x[[]], "metadata.csv")"""


def read_matrix(path: Path, sources: Sources, notes: Notes) -> Matrix:
    suffix = suffix_of(path)
    if suffix in (".rds", ".h5seurat", ".rdata", ".rda", ".qs"):
        raise UserError(
            f"{path}: only R can read this. Export it there, then give -e counts -m metadata.csv:\n"
            + _R_EXPORT.format(name=path.name)
        )
    if suffix in (*WORKBOOKS, ".xls", ".loom"):
        raise UserError(f"{path}: expression cannot be read from {suffix} files. Save it as CSV or .h5ad.")
    is_annotated = stores.is_annotated(path)
    if sources.layer is not None and not is_annotated:
        raise UserError(f"{path}: --layer chooses within AnnData or TreeData, and this is neither.")
    if not is_annotated and (path.is_dir() or suffix == ".mtx"):
        return read_matrix_market(path, sources.genome, sources.cells_in, notes)
    if not (is_annotated or suffix == ".h5" or h5py.is_hdf5(path)):
        return read_text_matrix(path, notes)
    if sources.cells_in is not None:
        notes.add(f"{path.name} says where its cells are.", advice="So --cells-in was not used.")
    if is_annotated:
        return stores.read_annotated(path, sources.layer, notes)
    return read_cell_ranger_h5(path, sources.genome)


def read_trees(path: Path) -> Trees:
    """Every tree in the file, as written."""
    if stores.is_annotated(path):
        return stores.read_stored_trees(path)
    if path.is_dir():
        raise UserError(f"{path}: is a folder. Pool its trees with --forest, or run each with phylovision batch.")
    if suffix_of(path) in WORKBOOKS:
        table = read_table(path)
        in_rows = trees_in_rows("\n".join(map("\t".join, table.rows)), str(path))
        return dict(in_rows or {"1": tree_of_table(table)})
    text = read_text(path)
    find = trees_in_rows if suffix_of(path) in (".tsv", ".csv") else find_trees
    if (trees := find(text, str(path))) is not None:
        return dict(trees)
    lines = split_text(text, path)
    return {"1": tree_of_edge_list(lines, str(path)) or tree_of_table(table_of_lines(lines, path))}
