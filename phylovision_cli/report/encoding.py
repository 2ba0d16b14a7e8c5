"""Encodes arrays and tables as compact text for the page. `templates/js/core/blobs.js` reads them back."""

import base64
import itertools
import json
import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from isal import isal_zlib

from phylovision_cli.model.arrays import Array

_TAG_BYTES = 64
_ESCAPE = 255

Grid = tuple[float, float]
"""A Grid is an offset and a step for rounded values: code c stands for (offset + c) × step, and 0 for missing."""


_NULL = np.array(None)


LEAST_CELLS_TO_ROUND = 20_000
"""Values are rounded only in reports with this many cells. With fewer, the saving is not worth a remark."""
COLOUR_STEPS = 128
POSITION_STEPS = 2048
_MOST_LUMPED = 0.04
"""At most this share of the cells may lose their order by being rounded to one value."""
_SAMPLE = 20_000
_BITS_DROPPED_OF_A_LENGTH = 13


@dataclass(frozen=True)
class Blob:
    """A Blob is one array or JSON value, compressed and encoded as base64 text for the page."""

    text: str
    type: str
    """The type is `json`, `whole` (see `whole_blob`), or a NumPy type whose bytes are stored in planes."""
    length: int = 0
    grids: tuple[Grid, ...] = ()
    """If the values are rounded, this holds the grid of each row. What is stored is then their codes, as uint16."""

    @property
    def size(self) -> int:
        """Return about how many bytes the blob takes in the page, with the tag around it."""
        return len(self.text) + _TAG_BYTES


class BlobStore:
    """A BlobStore collects the blobs of a page or side file, and numbers them in order."""

    def __init__(self, blobs: Iterable[Blob] = ()) -> None:
        self.blobs = list(blobs)

    def add(self, blob: Blob) -> dict[str, Any]:
        """Append a blob, and return the reference by which the browser finds and decodes it."""
        self.blobs.append(blob)
        described = {"blob": len(self.blobs) - 1, "type": blob.type, "length": blob.length}
        return described | {"grids": blob.grids} if blob.grids else described


def array_blob(values: Array, dtype: str, *, quick: bool = False) -> Blob:
    """Encode an array, flattened, as a blob of the NumPy type `dtype`."""
    return Blob(deflate(_planes(values, dtype), zlib.Z_RLE, quick=quick), dtype, values.size)


def number_blob(values: Array) -> Blob:
    """Encode an array as a blob: floats as float32, and integers exactly, as int16, int32 or float64."""
    if values.dtype.kind == "f":
        return array_blob(values, "float32")
    largest = np.abs(values.astype(np.int64)).max(initial=0)
    return array_blob(values, "int16" if largest < 2**15 else "int32" if largest < 2**31 else "float64")


def whole_blob(values: Array, *, quick: bool = False) -> Blob:
    """Encode non-negative integers that are mostly small, such as counts, as a blob.

    Each takes one byte, and those of 255 or more follow again as uint32. They have no repeats to find, so Huffman
    coding alone is best.
    """
    small = np.minimum(values, _ESCAPE).astype(np.uint8, copy=False)
    data = small.tobytes() + _planes(values[small == _ESCAPE], "uint32")
    return Blob(deflate(data, zlib.Z_HUFFMAN_ONLY, quick=quick), "whole", len(values))


def json_blob(value: Any, *, quick: bool = False) -> Blob:
    """Encode a value as a blob of compressed JSON."""
    return Blob(deflate(json.dumps(value, separators=(",", ":"), allow_nan=False).encode(), quick=quick), "json")


def is_worth_rounding(n_cells: int) -> bool:
    """Return whether a report has so many cells that its per-cell values may be rounded to save room."""
    return n_cells >= LEAST_CELLS_TO_ROUND


def rounded_blob(rows: Array, dtype: str, n_steps: int) -> Blob:
    """Encode rows of values as a blob of 16-bit codes, with each row rounded to a grid of `n_steps` or more.

    If some row has no suitable grid, all are stored unrounded, as `dtype`.
    """
    rows = np.atleast_2d(rows).astype(np.float64)
    grids = [grid for row in rows if (grid := _grid(row, n_steps))]
    if len(grids) < len(rows):
        return array_blob(rows, dtype)
    offsets, steps = np.array(grids).T[:, :, np.newaxis]
    codes = np.nan_to_num(np.round(rows / steps) - offsets)
    return replace(array_blob(codes, "uint16"), type=dtype, grids=tuple(grids))


def length_blob(lengths: Array) -> Blob:
    """Encode branch lengths as a blob, each to one part in 2,000, so that a small clade keeps its shape.

    They stay exact if all are whole numbers, or if any but 0 lies outside 1e-30 to 1e30.
    """
    is_in_range = ((lengths == 0) | ((lengths > 1e-30) & (lengths < 1e30))).all()
    if not is_in_range or (lengths == np.round(lengths)).all():
        return array_blob(lengths, "float64")
    bits, dropped = lengths.astype(np.float32).view(np.uint32), _BITS_DROPPED_OF_A_LENGTH
    return array_blob(((bits + (1 << dropped - 1)) >> dropped << dropped).view(np.float32), "float32")


def as_columns(table: pd.DataFrame) -> list[tuple[str, list[Any]]]:
    """Return a table as a list of (column name, values) pairs that can be written as JSON."""
    return [
        (str(name), json_values(column.to_numpy(np.float64 if column.dtype.kind == "f" else object)))
        for name, column in table.items()
    ]


def json_values(values: Array) -> list[Any]:
    """Return an array as a list for JSON, with None for missing values.

    In an array of floats, values are rounded to six significant digits, and infinite ones become None too.
    """
    if values.dtype.kind != "f":
        return list(np.where(pd.isna(values), _NULL, values).tolist())
    return list(np.where(np.isfinite(values), _six_digits(values.astype(np.float64)), _NULL).tolist())


def deflate(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY, *, quick: bool = False) -> str:
    """Compress bytes with zlib, and return them as base64. `quick` is three times as fast, and up to a fifth larger."""
    if quick:
        return base64.b64encode(isal_zlib.compress(data, 1)).decode("ascii")
    compressor = zlib.compressobj(level=6, strategy=strategy)
    return base64.b64encode(compressor.compress(data) + compressor.flush()).decode("ascii")


def _planes(values: Array, dtype: str) -> bytes:
    """Return an array's bytes in planes (every value's first byte, then every second), which compress better."""
    flat = np.ascontiguousarray(values, dtype=np.dtype(dtype).newbyteorder("<")).ravel()
    return flat.view(np.uint8).reshape(len(flat), flat.itemsize).T.tobytes()


def _six_digits(values: Array) -> Array:
    """Round each value to six significant digits, so that it prints briefly."""
    with np.errstate(all="ignore"):
        decimals = 5 - np.floor(np.log10(np.where(values == 0, 1, np.abs(values))))
        rounded = np.round(values * 10.0**decimals) / 10.0**decimals
    # Only these powers of ten are exact. With others the quotient could need 17 digits.
    for place in np.flatnonzero((decimals < 0) | (decimals > 22)):
        rounded[place] = float(f"{values[place]:.6g}")
    return np.asarray(rounded)


def _grid(values: Array, n_steps: int) -> Grid | None:
    """Choose a grid to round values to, or return None if no grid of 16-bit codes suits them.

    It has at least `n_steps` between the 1st and 99th percentiles, and more if many cells would otherwise be lumped
    together. There is also no grid for values that are nearly constant or not all finite, or for whole numbers that
    would need a step of 1 or less.
    """
    values = values[~np.isnan(values)]
    if not len(values) or not np.isfinite(values).all():
        return None
    sample = values[:: max(len(values) // _SAMPLE, 1)]
    span = np.ptp(np.quantile(sample, [0.01, 0.99]))
    if not 1e-30 < span < 1e30:
        return None
    is_whole = (values == np.round(values)).all()
    for step in _round_steps(span / n_steps):
        offset, last = np.round(values.min() / step) - 1, np.round(values.max() / step)
        if last - offset >= 2**16 or (is_whole and step <= 1):
            break
        if _most_lumped(sample, step) <= _MOST_LUMPED:
            return float(offset), step
    return None


def _round_steps(largest: float) -> Iterator[float]:
    """Yield ever smaller steps of 5, 2 or 1 times a power of ten, starting at or below `largest`.

    On such a grid zero stays zero, and a rounded value looks rounded.
    """
    for power in itertools.count(math.floor(math.log10(largest)), -1):
        yield from (step for factor in (5, 2, 1) if (step := factor * 10.0**power) <= largest)


def _most_lumped(values: Array, step: float) -> float:
    """Return the largest share of values that rounding to `step` would merge into one code.

    Each code's commonest value is not counted, since those cells were equal already.
    """
    distinct, counts = np.unique(values, return_counts=True)
    starts = np.unique(np.round(distinct / step), return_index=True)[1]
    return float((np.add.reduceat(counts, starts) - np.maximum.reduceat(counts, starts)).max() / len(values))
