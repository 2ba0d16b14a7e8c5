"""Arrays as compressed text, each with a description from which `core/arrays.js` reads it back."""

import base64
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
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
