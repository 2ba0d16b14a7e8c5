"""Tells which format a file or folder of expression or of trees is in, and calls its reader."""

import re
from collections.abc import Iterable
from pathlib import Path

import h5py

from phylovision_cli.inputs.formats import stores
from phylovision_cli.inputs.formats.annotated import Trees
from phylovision_cli.inputs.formats.cell_ranger import read_cell_ranger_h5
from phylovision_cli.inputs.formats.edges import tree_of_edge_list, tree_of_table
from phylovision_cli.inputs.formats.matrix_market import read_matrix_market
from phylovision_cli.inputs.formats.matrix_text import read_text_matrix
from phylovision_cli.inputs.formats.newick import find_trees, trees_in_rows
from phylovision_cli.inputs.formats.stores import is_annotated
from phylovision_cli.inputs.formats.tables import WORKBOOKS, read_table, table_of_lines
from phylovision_cli.inputs.formats.text import read_text, split_text, stem_of, suffix_of
from phylovision_cli.inputs.parts import WrittenMatrix
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import natural_key, unused_name
from phylovision_cli.model.settings import Sources

_R_EXPORT = """\
  x <- readRDS("{name}")    # .h5seurat: SeuratDisk::LoadH5Seurat("{name}")
  if (inherits(x[["RNA"]], "Assay5")) x[["RNA"]] <- SeuratObject::JoinLayers(x[["RNA"]])
  m <- SeuratObject::LayerData(x, assay = "RNA", layer = "counts")
  dir.create("counts"); Matrix::writeMM(m, "counts/matrix.mtx")
  writeLines(rownames(m), "counts/features.tsv"); writeLines(colnames(m), "counts/barcodes.tsv")
  write.csv(x[[]], "metadata.csv")"""
_TREE_SUFFIX = re.compile(
    r"\.(nwk|newick|nw|new|nh|nhx|ph|phb|dnd|tre|\w*trees?|treefile|nex|nexus|nxs|edge(s|list)|txt|tsv|csv|h5td)"
)


def read_matrix(path: Path, sources: Sources, notes: Notes) -> WrittenMatrix:
    """Read expression from a file or folder in any supported format, or say how to convert an unsupported one."""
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
    """Read every tree in a Newick, NEXUS or TreeData file or a table of edges, and return them by name.

    A tree that has no name is called by its number from "1". A TreeData's faulty tree is returned as its error.
    """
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


def is_folder_of_trees(path: Path) -> bool:
    """Tell whether the path is a folder that is not a zarr store, and so may hold a file for each tree."""
    return path.is_dir() and not is_annotated(path)


def tree_files(folder: Path, other_inputs: Iterable[Path], notes: Notes) -> list[Path]:
    """List the folder's files whose extension is that of a tree, in natural order, and note the rest.

    Hidden files and the run's other inputs are passed over without a note.
    """
    inputs = [path.resolve() for path in other_inputs]
    entries = [file for file in folder.iterdir() if not file.name.startswith(".") and file.resolve() not in inputs]
    entries.sort(key=lambda file: natural_key(file.name))
    if others := [file.name for file in entries if not _TREE_SUFFIX.fullmatch(suffix_of(file))]:
        notes.add(
            f"{folder.resolve().name}: passed over {counted(len(others), 'entry', 'entries')} not named like a tree.",
            advice=f"They are {examples(others, 20)}. Name a tree .nwk.",
        )
    return [file for file in entries if _TREE_SUFFIX.fullmatch(suffix_of(file))]


def read_folder_of_trees(folder: Path, other_inputs: Iterable[Path], notes: Notes) -> Trees:
    """Read the trees of all the tree files in a folder, and name each tree after its file.

    Where a file has several trees, each one's own name follows the file's. A name that is taken gets a number.
    """
    trees = Trees()
    for file in tree_files(folder, other_inputs, notes):
        try:
            found = read_trees(file)
        except UserError as error:
            raise UserError(f"{error} If it is no tree, give a folder that holds only the trees.") from error
        for name, tree in found.items():
            trees[unused_name(stem_of(file) + (f" {name}" if len(found) > 1 else ""), trees)] = tree
    return trees
