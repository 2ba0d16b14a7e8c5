"""Cell Ranger's folders and HDF5 files, and Matrix Market with files of names."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy import io, sparse
from xopen import xopen

from phylovision_cli.inputs.formats.delimited import read_rows
from phylovision_cli.inputs.formats.text import stem_of, suffix_of
from phylovision_cli.inputs.parts import MOST_CELLS, Matrix, names_of
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.errors import UserError, counted, examples
from phylovision_cli.model.notes import Notes

_GENES = "Gene Expression"
_ANTIBODIES = "Antibody Capture"


def read_cell_ranger_h5(path: Path, genome: str | None, notes: Notes) -> Matrix:
    with h5py.File(path, "r") as file:
        groups = [name for name, group in file.items() if isinstance(group, h5py.Group) and "barcodes" in group]
        if not groups:
            raise UserError(f"{path}: this HDF5 file is neither AnnData nor Cell Ranger's. It holds {examples(file)}.")
        group = file["matrix" if groups == ["matrix"] else _choose_genome(groups, genome, path)]
        n_genes, n_cells = group["shape"][:]
        values = sparse.csr_array((group["data"][:], group["indices"][:], group["indptr"][:]), shape=(n_cells, n_genes))
        values.check_format()
        cells = names_of(group["barcodes"][:])
        if "features" not in group:
            return Matrix(values, cells, names_of(group["genes"][:]), path.name, names_of(group["gene_names"][:]))
        features = pd.DataFrame(
            {key: names_of(group["features"][key][:]) for key in ("id", "name", "feature_type", "genome")}
        )
    genomes = sorted(set(features["genome"][features["feature_type"] == _GENES]))
    keep = features["genome"].isin([_choose_genome(genomes, genome, path), ""]) | (features["feature_type"] != _GENES)
    return _matrix(values[:, np.flatnonzero(keep)], cells, features[keep], path.name, notes)


def read_matrix_market(path: Path, genome: str | None, notes: Notes) -> Matrix:
    """`path` is the `.mtx` file, or a folder that holds one, itself or in a folder for each genome."""
    file = _find_mtx(path, genome) if path.is_dir() else path
    values = _read_mtx(file)
    gene_file, cell_file = _beside(file, ("features", "genes")), _beside(file, ("barcodes", "cells"))
    genes, cells = ([row for _, row in read_rows(names)] for names in (gene_file, cell_file))
    for by_gene in (values, values.T):
        # A file of names may have a header.
        extra = len(genes) - by_gene.shape[0], len(cells) - by_gene.shape[1]
        if set(extra) <= {0, 1}:
            features = pd.DataFrame(genes[extra[0] :]).iloc[:, :3]
            features = features.set_axis(["id", "name", "feature_type"][: features.shape[1]], axis=1)
            cell_names = names_of([row[0] for row in cells[extra[1] :]])
            return _matrix(sparse.csr_array(by_gene.T), cell_names, features, path.resolve().name, notes)
    raise UserError(
        f"{file}: the matrix is {values.shape[0]:,} × {values.shape[1]:,}, but {gene_file.name} names "
        f"{counted(len(genes), 'gene')} and {cell_file.name} {counted(len(cells), 'cell')}."
    )


def _read_mtx(file: Path) -> Sparse:
    with xopen(file, "rb", threads=0) as stream:
        values = sparse.coo_array(io.mmread(stream, spmatrix=False))
    if max(values.shape) > MOST_CELLS:
        raise UserError(f"{file}: over {MOST_CELLS:,} rows or columns, which is the limit.")
    return values


def _find_mtx(folder: Path, genome: str | None) -> Path:
    for pattern in ("*", "filtered_feature_bc_matrix/*", "*/*", "filtered_gene_bc_matrices/*/*"):
        files = sorted(file for file in folder.glob(pattern) if suffix_of(file) == ".mtx")
        by_folder = {file.parent.name: file for file in files}
        if len(by_folder) < len(files):
            raise UserError(f"{folder}: holds several matrices ({examples(file.name for file in files)}). Name one.")
        if files:
            return files[0] if pattern == "*" else by_folder[_choose_genome(list(by_folder), genome, folder)]
    raise UserError(f"{folder}: a folder of expression must be a zarr store or hold a matrix.mtx.")


def _beside(matrix: Path, kinds: tuple[str, ...]) -> Path:
    """The file of names that shares the matrix's prefix, or else the only one in its folder."""
    files = [file for file in sorted(matrix.parent.iterdir()) if suffix_of(file) in (".tsv", ".txt", ".csv")]
    named = [file for kind in kinds for file in files if stem_of(file).lower().endswith(kind)]
    prefix = stem_of(matrix).lower().removesuffix("matrix").removesuffix("counts").rstrip("._-")
    own = [file for kind in kinds for file in named if stem_of(file).lower().removesuffix(kind).rstrip("._-") == prefix]
    if not own and len(named) != 1:
        raise UserError(
            f"{matrix}: needs one {' or '.join(f'{kind}.tsv' for kind in kinds)} beside it, with the names."
        )
    return (own or named)[0]


def _choose_genome(genomes: list[str], genome: str | None, path: Path) -> str:
    if genome is None and len(genomes) > 1:
        raise UserError(f"{path}: holds {len(genomes)} genomes ({examples(genomes, 10)}). Choose one with --genome.")
    if genome is not None and genome not in genomes:
        raise UserError(f"{path}: no genome is called {genome!r}. It has {examples(genomes, 10)}.")
    return genome or next(iter(genomes), "")


def _matrix(values: Sparse, cells: pd.Index, features: pd.DataFrame, origin: str, notes: Notes) -> Matrix:
    keep, is_protein = split_feature_types(features.get("feature_type"), len(features), origin, notes)
    symbols = names_of(features["name"].fillna("")[keep]) if "name" in features else None
    return Matrix(
        values[:, keep] if not keep.all() else values,
        cells,
        names_of(features["id"][keep]),
        origin,
        symbols,
        is_protein,
    )


def split_feature_types(types: pd.Series | None, count: int, origin: str, notes: Notes) -> tuple[Array, Array | None]:
    """Which features are genes or antibodies, and which of those are antibodies."""
    if types is None or not (types == _GENES).any():
        return np.ones(count, dtype=bool), None
    keep = types.isin([_GENES, _ANTIBODIES]).to_numpy()
    if not keep.all():
        notes.add(f"{origin}: {counted((~keep).sum(), 'feature')} left out, of type {examples(types[~keep].unique())}.")
    return keep, (types[keep] == _ANTIBODIES).to_numpy()
