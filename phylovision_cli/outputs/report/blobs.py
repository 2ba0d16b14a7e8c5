"""Arrays as compressed text, each with a description from which the browser reads it back."""

import base64
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from phylovision_cli.model.arrays import Array

_TAG_BYTES = 64


@dataclass(frozen=True)
class Blob:
    text: str
    type: str
    """`json`, `varint`, or a NumPy type whose bytes are stored plane by plane: all first bytes, then all second, …"""
    length: int = 0

    @property
    def size(self) -> int:
        return len(self.text) + _TAG_BYTES


def deflate(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    compressor = zlib.compressobj(level=6, strategy=strategy)
    return base64.b64encode(compressor.compress(data) + compressor.flush()).decode()


def array_blob(values: Array, dtype: str) -> Blob:
    flat = np.ascontiguousarray(values, dtype=np.dtype(dtype).newbyteorder("<")).ravel()
    planes = flat.view(np.uint8).reshape(len(flat), flat.itemsize).T
    return Blob(deflate(planes.tobytes(), zlib.Z_RLE), dtype, len(flat))


def number_blob(values: Array) -> Blob:
    """Whole numbers in the least type that holds them, and others to seven digits."""
    if values.dtype.kind == "f":
        return array_blob(values, "float32")
    largest = np.abs(values.astype(np.int64)).max(initial=0)
    return array_blob(values, "int16" if largest < 2**15 else "int32" if largest < 2**31 else "float64")


def varint_blob(values: Array) -> Blob:
    """Whole numbers, seven bits a byte, lowest first. They have no repeats to find, so Huffman coding alone is best."""
    values = values.astype(np.uint32)
    width = max(-(-int(values.max(initial=0)).bit_length() // 7), 1)
    rests = np.stack([values >> np.uint32(7 * place) for place in range(width)], axis=1)
    data = rests.astype(np.uint8) & 127 | (rests > 127).view(np.uint8) << 7
    is_written = rests > 0
    is_written[:, 0] = True
    return Blob(deflate(data[is_written].tobytes(), zlib.Z_HUFFMAN_ONLY), "varint", len(values))


def json_blob(value: Any) -> Blob:
    return Blob(deflate(json.dumps(value, separators=(",", ":"), allow_nan=False).encode()), "json")


class BlobStore:
    def __init__(self, blobs: Iterable[Blob] = ()) -> None:
        self.blobs = list(blobs)

    def add(self, blob: Blob) -> dict[str, Any]:
        self.blobs.append(blob)
        return {"blob": len(self.blobs) - 1, "type": blob.type, "length": blob.length}
