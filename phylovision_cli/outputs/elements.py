"""Writes dicts, data frames and arrays to HDF5 in AnnData's on-disk format, so that anndata reads them as its own.

The format is specified at https://anndata.readthedocs.io/en/stable/fileformat-prose.html. Results have about 400
columns, most of them short. anndata's own writer takes nearly a millisecond for each, which would be a third of a small
clone's run, so this one calls HDF5 directly.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd
from h5py import h5a, h5d, h5g, h5p, h5s, h5t

from phylovision_cli.model.arrays import Array

_TEXT = h5py.string_dtype()
_TEXT_IN_FILE, _TEXT_IN_MEMORY = h5t.py_create(_TEXT, logical=True), h5t.py_create(_TEXT)
_SCALAR = h5s.create(h5s.SCALAR)
_INDEX = "_index"
_TURNED_ROWS = 48

_LINKS = h5p.create(h5p.LINK_CREATE)
_LINKS.set_char_encoding(h5t.CSET_UTF8)
_LINKS.set_create_intermediate_group(True)  # a column's name may hold slashes, and then stays as it was typed
_UNDATED_GROUP, _UNDATED_DATASET = h5p.create(h5p.GROUP_CREATE), h5p.create(h5p.DATASET_CREATE)
_UNDATED_GROUP.set_obj_track_times(False)
_UNDATED_DATASET.set_obj_track_times(False)


class Frame(NamedTuple):
    """A Frame holds what is to be stored as a data frame. Its columns are NumPy's or pandas's arrays, by their keys."""

    rows: Array
    columns: dict[str, Any]


def write_anndata(file: h5py.File, slots: Mapping[str, Any]) -> None:
    """Write an AnnData's slots, such as `obs` and `uns`, into an empty file."""
    _mark(file["/"].id, "anndata", "0.1.0")
    for name, value in slots.items():
        _write(file.id, name, value)


def _write(parent: Any, name: str, value: Any) -> None:
    """Write a dict, a `Frame`, a column's values, an array or a single value, under `name` in the group `parent`."""
    if isinstance(value, Mapping):
        _mark(_group(parent, name, value), "dict", "0.1.0")
    elif isinstance(value, Frame):
        group = _group(parent, name, {_INDEX: value.rows, **value.columns})
        _mark(group, "dataframe", "0.2.0")
        _set_attribute(group, _INDEX, np.array(_INDEX, _TEXT))
        _set_attribute(group, "column-order", np.array(list(value.columns), _TEXT))
    elif isinstance(value, pd.Categorical):
        group = _group(parent, name, {"codes": value.codes, "categories": value.categories.to_numpy()})
        _mark(group, "categorical", "0.2.0")
        _set_attribute(group, "ordered", np.array(value.ordered))
    elif isinstance(value, pd.arrays.IntegerArray | pd.arrays.BooleanArray):
        parts = {"values": value.to_numpy(value.dtype.type, na_value=0), "mask": value.isna()}
        kind = "nullable-boolean" if isinstance(value, pd.arrays.BooleanArray) else "nullable-integer"
        _mark(_group(parent, name, parts), kind, "0.1.0")
    elif (values := np.asarray(value)).dtype.kind in "OU":
        _mark(_dataset(parent, name, values.astype(_TEXT)), "string-array" if values.ndim else "string", "0.2.0")
    else:
        _mark(_dataset(parent, name, values), "array" if values.ndim else "numeric-scalar", "0.2.0")


def _group(parent: Any, name: str, members: Mapping[Any, Any]) -> Any:
    """Create a group, write its members, and return it."""
    group = h5g.create(parent, name.encode(), lcpl=_LINKS, gcpl=_UNDATED_GROUP)
    for key, value in members.items():
        _write(group, key, value)
    return group


def _dataset(parent: Any, name: str, values: Array) -> Any:
    """Create a dataset of these values, and return it."""
    in_file, in_memory, space = _layout(values)
    dataset = h5d.create(parent, name.encode(), in_file, space, dcpl=_UNDATED_DATASET, lcpl=_LINKS)
    if values.ndim != 2 or values.flags.c_contiguous or values.shape[1] <= _TURNED_ROWS:
        dataset.write(h5s.ALL, h5s.ALL, np.asarray(values, order="C"), in_memory)
        return dataset
    # Scores lie in memory by set, and in the file by cell. A few rows at a time are turned within the cache.
    for first in range(0, len(values), _TURNED_ROWS):
        rows = np.ascontiguousarray(values[first : first + _TURNED_ROWS].copy(order="F"))
        space.select_hyperslab((first, 0), rows.shape)
        dataset.write(h5s.create_simple(rows.shape), space, rows, in_memory)
    return dataset


def _mark(element: Any, encoding: str, version: str) -> None:
    """Give an element the two attributes by which anndata knows how to read it."""
    _set_attribute(element, "encoding-type", np.array(encoding, _TEXT))
    _set_attribute(element, "encoding-version", np.array(version, _TEXT))


def _set_attribute(element: Any, name: str, values: Array) -> None:
    in_file, in_memory, space = _layout(values)
    h5a.create(element, name.encode(), in_file, space).write(values, in_memory)


def _layout(values: Array) -> tuple[Any, Any, Any]:
    """Return HDF5's descriptions of an array: its type in the file, its type in memory, and its shape."""
    space = h5s.create_simple(values.shape) if values.ndim else _SCALAR
    if values.dtype == object:
        return _TEXT_IN_FILE, _TEXT_IN_MEMORY, space
    number = h5t.py_create(values.dtype, logical=True)
    return number, number, space
