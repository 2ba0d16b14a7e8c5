"""Reads Cell Ranger's HDF5 files, and those of tools that imitate them."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.formats.text import origin_of, reading
from phylovision_cli.inputs.parts import WrittenMatrix, choose_genome, names_of
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.locking import open_hdf5
from phylovision_cli.model.messages import UserError, examples

_OLD_LAYOUT = {"id": "genes", "name": "gene_names"}
_NEW_LAYOUT = {column: f"features/{column}" for column in ("id", "name", "feature_type", "genome")}


def read_cell_ranger_h5(path: Path, genome: str | None) -> WrittenMatrix:
    """Read the counts, barcodes and features of a Cell Ranger `.h5` file.

    In a file from before version 3, which has a matrix for each genome, `genome` chooses one.
    """
    with reading(path, "Cell Ranger's HDF5"), open_hdf5(path) as file:
        groups = [name for name, group in file.items() if isinstance(group, h5py.Group) and "barcodes" in group]
        if not groups:
            raise UserError(f"{path}: this HDF5 file is neither AnnData nor Cell Ranger's. It holds {examples(file)}.")
        # Before version 3, each genome had a group of its own.
        name = "matrix" if "matrix" in groups else choose_genome(groups, genome, path)
        group = file[name]
        (n_genes, n_cells), indices, indptr = (_integers(group[key], path) for key in ("shape", "indices", "indptr"))
        values = sparse.csr_array((group["data"][:], indices, indptr), shape=(n_cells, n_genes))
        values.check_format()
        layout = _NEW_LAYOUT if "features" in group else _OLD_LAYOUT
        features = pd.DataFrame({column: names_of(group[key][:]) for column, key in layout.items() if key in group})
        cells = names_of(group["barcodes"][:])
        if values.shape != (len(cells), len(features)):
            raise UserError(f"{path}: its matrix does not have as many cells and features as it has names.")
    features = features.set_index(features.columns[0])
    return WrittenMatrix(origin_of(path), cells, values, features if name == "matrix" else features.assign(genome=name))


def _integers(dataset: h5py.Dataset, path: Path) -> Array:
    """Read an HDF5 dataset of sizes or indices as integers, though R may have stored them as doubles."""
    values: Array = dataset[:]
    if values.dtype.kind != "f":
        return values
    if not np.isfinite(values).all() or (values % 1).any():
        raise UserError(f"{path}: {dataset.name} must hold whole numbers.")
    return values.astype(np.int64)
