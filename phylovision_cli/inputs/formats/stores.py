"""Reads AnnData, TreeData and MuData from HDF5 or zarr, loading only the parts that are needed.

anndata and zarr are imported only once such a file is opened, since they take a third of the program's start.
"""

import threading
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import h5py
from scipy import sparse

from phylovision_cli.inputs.formats.annotated import Trees, cells_of, matrix_of, trees_of
from phylovision_cli.inputs.formats.text import origin_of, reading
from phylovision_cli.inputs.own_results import manifest_of
from phylovision_cli.inputs.parts import WrittenMatrix
from phylovision_cli.model.arrays import Sparse
from phylovision_cli.model.locking import open_hdf5
from phylovision_cli.model.messages import Notes

_ONE_AT_A_TIME = threading.Lock()
"""This lock lets one thread read at a time, since all threads share the warning filters."""
_ZARR_MARKS = (".zgroup", "zarr.json")


def is_annotated(path: Path) -> bool:
    """Tell whether the path seems to be an AnnData, TreeData or MuData.

    Any zarr folder or zipped zarr store counts, as does an HDF5 file with `obs`. So does a file that is not HDF5 but is
    named `.h5ad`, `.h5td` or `.h5mu`.
    """
    if path.is_dir():
        return any((path / mark).exists() for mark in _ZARR_MARKS)
    with reading(path, "HDF5"):
        if not h5py.is_hdf5(path):
            return path.suffix.lower() in (".h5ad", ".h5td", ".h5mu") or _zipped_root(path) is not None
        with open_hdf5(path) as file:
            return "obs" in file


def _zipped_root(path: Path) -> str | None:
    """Return the folder of a zip archive that is a zarr store: "" for its top, and None if it holds no store."""
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        marks = [entry for entry in map(PurePosixPath, archive.namelist()) if entry.name in _ZARR_MARKS]
    return min(("/".join(mark.parent.parts) for mark in marks), key=len, default=None)


def read_annotated(path: Path, layer: str | None, notes: Notes) -> WrittenMatrix:
    """Read the expression and annotation of a stored AnnData. A very large matrix stays on disk until it is sliced."""
    from anndata.abc import CSRDataset

    with _opened(path, notes) as data:
        matrix = matrix_of(data, origin_of(path), layer, notes)
        if isinstance(matrix.values, CSRDataset):
            return replace(matrix, values=_CellsOnDisk(path, matrix.values.group.name, matrix.values.shape))
        return matrix


@dataclass(frozen=True)
class _CellsOnDisk:
    """Stands for a CSR matrix in a file, which is open only while some of its rows are read."""

    path: Path
    key: str
    shape: tuple[int, int]

    def __getitem__(self, rows: Any) -> Sparse:
        from anndata.io import sparse_dataset

        with _ONE_AT_A_TIME, _root_of(self.path) as root:
            group = root[self.key.removeprefix(root.name).lstrip("/")]
            block = sparse.csr_array(sparse_dataset(group)[rows])
            block.check_format()
            return block


def read_cells(path: Path, notes: Notes) -> WrittenMatrix:
    """Read what a stored AnnData or TreeData says of its cells, without its expression."""
    with _opened(path, notes) as data:
        return cells_of(data, origin_of(path))


def read_stored_trees(path: Path) -> Trees:
    """Read the trees of a stored TreeData, or of phylovision's own results, by name."""
    with _opened(path, Notes()) as data:
        return trees_of(data, origin_of(path))


def manifest_beside(table: Path) -> dict[str, Any]:
    """Return the manifest of the `results.h5ad` beside a `cells.tsv`, or an empty dict for any other table."""
    results = table.resolve().with_name("results.h5ad")
    if table.resolve().stem != "cells" or not results.is_file():
        return {}
    with _opened(results, Notes()) as data:
        return manifest_of(data.uns)


@contextmanager
def _root_of(path: Path) -> Iterator[Any]:
    """Open an HDF5 file or zarr store for reading, and yield its root group."""
    import zarr

    # The libraries warn of every old layout.
    with reading(path, "AnnData"), warnings.catch_warnings(action="ignore"):
        if path.is_dir():
            yield zarr.open_group(path, mode="r")
        elif not h5py.is_hdf5(path) and (folder := _zipped_root(path)) is not None:
            with zarr.storage.ZipStore(path, mode="r") as archive:
                yield zarr.open_group(archive, mode="r", path=folder)
        else:
            with open_hdf5(path) as file:
                yield file


@contextmanager
def _opened(path: Path, notes: Notes) -> Iterator[Any]:
    """Open a stored AnnData as a `Store`, or load it whole if it has the layout from before anndata 0.7."""
    import anndata

    from phylovision_cli.inputs.formats.stand_in import Store

    with _root_of(path) as root:
        is_before_0_7 = isinstance(root["obs"], h5py.Dataset)
        yield anndata.read_h5ad(path) if is_before_0_7 else Store(root, path, notes)
