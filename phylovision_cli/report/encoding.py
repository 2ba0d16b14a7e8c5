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
"""An offset and a step: the code c stands for (offset + c) × step, and 0 for a missing value."""


@dataclass(frozen=True)
class Blob:
    text: str
    type: str
    """`json`, `whole`, or a NumPy type whose bytes are stored plane by plane: all first bytes, then all second, …"""
    length: int = 0
    grids: tuple[Grid, ...] = ()
    """For rounded values, the grid of each of their rows. What is stored is then their codes, as uint16."""

    @property
    def size(self) -> int:
        return len(self.text) + _TAG_BYTES


def deflate(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY, *, quick: bool = False) -> str:
    """`quick` is three times as fast, and up to a fifth larger."""
    if quick:
        return base64.b64encode(isal_zlib.compress(data, 1)).decode("ascii")
    compressor = zlib.compressobj(level=6, strategy=strategy)
    return base64.b64encode(compressor.compress(data) + compressor.flush()).decode("ascii")


def _planes(values: Array, dtype: str) -> bytes:
    flat = np.ascontiguousarray(values, dtype=np.dtype(dtype).newbyteorder("<")).ravel()
    return flat.view(np.uint8).reshape(len(flat), flat.itemsize).T.tobytes()


def array_blob(values: Array, dtype: str, *, quick: bool = False) -> Blob:
    return Blob(deflate(_planes(values, dtype), zlib.Z_RLE, quick=quick), dtype, values.size)


def number_blob(values: Array) -> Blob:
    """Whole numbers in the least type that holds them, and others to seven digits."""
    if values.dtype.kind == "f":
        return array_blob(values, "float32")
    largest = np.abs(values.astype(np.int64)).max(initial=0)
    return array_blob(values, "int16" if largest < 2**15 else "int32" if largest < 2**31 else "float64")


def whole_blob(values: Array, *, quick: bool = False) -> Blob:
    """Whole numbers from 0, mostly small: a byte for each, and then those of 255 or more again, as uint32.

    They have no repeats to find, so Huffman coding alone is best.
    """
    small = np.minimum(values, _ESCAPE).astype(np.uint8, copy=False)
    data = small.tobytes() + _planes(values[small == _ESCAPE], "uint32")
    return Blob(deflate(data, zlib.Z_HUFFMAN_ONLY, quick=quick), "whole", len(values))


def json_blob(value: Any, *, quick: bool = False) -> Blob:
    return Blob(deflate(json.dumps(value, separators=(",", ":"), allow_nan=False).encode(), quick=quick), "json")


class BlobStore:
    def __init__(self, blobs: Iterable[Blob] = ()) -> None:
        self.blobs = list(blobs)

    def add(self, blob: Blob) -> dict[str, Any]:
        self.blobs.append(blob)
        described = {"blob": len(self.blobs) - 1, "type": blob.type, "length": blob.length}
        return described | {"grids": blob.grids} if blob.grids else described


_NULL = np.array(None)


def as_columns(table: pd.DataFrame) -> list[tuple[str, list[Any]]]:
    return [
        (str(name), json_values(column.to_numpy(np.float64 if column.dtype.kind == "f" else object)))
        for name, column in table.items()
    ]


def json_values(values: Array) -> list[Any]:
    if values.dtype.kind != "f":
        return list(np.where(pd.isna(values), _NULL, values).tolist())
    return list(np.where(np.isfinite(values), _six_digits(values.astype(np.float64)), _NULL).tolist())


def _six_digits(values: Array) -> Array:
    with np.errstate(all="ignore"):
        decimals = 5 - np.floor(np.log10(np.where(values == 0, 1, np.abs(values))))
        rounded = np.round(values * 10.0**decimals) / 10.0**decimals
    # Only these powers of ten are exact. With others the quotient could need 17 digits.
    for place in np.flatnonzero((decimals < 0) | (decimals > 22)):
        rounded[place] = float(f"{values[place]:.6g}")
    return np.asarray(rounded)


LEAST_CELLS = 20_000
"""With fewer, rounding would save too little to be worth telling the reader of."""
COLOUR_STEPS = 128
POSITION_STEPS = 2048
_MOST_LUMPED = 0.04
"""The share of the cells that may lose their order to one rounded value."""
_SAMPLE = 20_000
_BITS_DROPPED_OF_A_LENGTH = 13


def is_worth_rounding(n_cells: int) -> bool:
    return n_cells >= LEAST_CELLS


def rounded_blob(rows: Array, dtype: str, n_steps: int) -> Blob:
    """Each row on a grid of its own. If some row has no good grid, the blob is exact."""
    rows = np.atleast_2d(rows).astype(np.float64)
    grids = [grid for row in rows if (grid := _grid(row, n_steps))]
    if len(grids) < len(rows):
        return array_blob(rows, dtype)
    offsets, steps = np.array(grids).T[:, :, np.newaxis]
    codes = np.nan_to_num(np.round(rows / steps) - offsets)
    return replace(array_blob(codes, "uint16"), type=dtype, grids=tuple(grids))


def _grid(values: Array, n_steps: int) -> Grid | None:
    """At least `n_steps` across the range that colours show, and more if many cells would be lumped together."""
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
    """5, 2 or 1 times a power of ten, ever smaller. On such a grid zero stays zero, and a rounded value looks it."""
    for power in itertools.count(math.floor(math.log10(largest)), -1):
        yield from (step for factor in (5, 2, 1) if (step := factor * 10.0**power) <= largest)


def _most_lumped(values: Array, step: float) -> float:
    """The largest share that gets one code, not counting the cells that have its commonest value."""
    distinct, counts = np.unique(values, return_counts=True)
    starts = np.unique(np.round(distinct / step), return_index=True)[1]
    return float((np.add.reduceat(counts, starts) - np.maximum.reduceat(counts, starts)).max() / len(values))


def length_blob(lengths: Array) -> Blob:
    """Each branch to one part in 2,000, so that a small clade keeps its shape. Whole numbers stay exact."""
    is_in_range = ((lengths == 0) | ((lengths > 1e-30) & (lengths < 1e30))).all()
    if not is_in_range or (lengths == np.round(lengths)).all():
        return array_blob(lengths, "float64")
    bits, dropped = lengths.astype(np.float32).view(np.uint32), _BITS_DROPPED_OF_A_LENGTH
    return array_blob(((bits + (1 << dropped - 1)) >> dropped << dropped).view(np.float32), "float32")
