"""Orders names, makes them unique, and recognises families of genes by their symbols."""

import hashlib
import zlib
from collections.abc import Container, Iterable

import natsort
import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array

_LONGEST_SORTED = 1000
"""Python refuses to read a number of several thousand digits."""
_by_number_without_case = natsort.natsort_keygen(alg=natsort.ns.IGNORECASE)


def hash_ranks(names: Iterable[str]) -> Array:
    """Each name's place in an order that is stable but unrelated to its spelling.

    Cell names often begin with the tissue, so breaking ties alphabetically would invent a pattern.
    """
    digests = np.array([hashlib.blake2b(name.encode(), digest_size=16).digest() for name in names], dtype="S16")
    return np.argsort(np.argsort(digests, kind="stable"))


def order_checksum(names: Iterable[str]) -> int:
    """Changes when a name is removed, renamed or moved."""
    return zlib.crc32("\n".join(names).encode())


def natural_key(name: str) -> tuple[object, str]:
    """Sorts 'clone 2' before 'clone 10'."""
    return _by_number_without_case(name[:_LONGEST_SORTED]), name


def unused_name(name: str, taken: Container[str]) -> str:
    """`name`, or `name_2`, `name_3`, … if it is taken."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def storable_keys(names: Iterable[str], *, nested: bool) -> list[str]:
    """Each name as it is, where HDF5 can hold it. It takes `/` for a folder, which only a frame's column may lie in."""
    typed = list(names)
    taken, keys = {*typed, "_index"}, []
    for name in typed:
        parts = name.split("/")
        folders = {"/".join(parts[:end]) for end in range(1, len(parts))}
        if name == "_index" or {"", "."} & set(parts) or (folders and (not nested or folders & taken)):
            name = unused_name(name.replace("/", "|").strip(".") or "unnamed", taken)
            taken.add(name)
        keys.append(name)
    return keys


FAMILIES = {
    "receptor": r"IG[HKL](V[\dI].*|[DJ]\d.*)|IGH([DEM]|[AG]\d?[A-CP]?)|IG[KL]C\d*"
    r"|TR[ABGD]([DJV]\d.*|C\d?)|TCRG[-.][CJV].*",
    "mitochondrial": r"MT[-.:].*",
    "ribosomal": r"RP([LS]\d+[ALXY]?\d?L?|LP[0-2]|SA)(P\d+|[-.]PS\d*)?",
}


def in_family(genes: Iterable[str], family: str) -> Array:
    return np.asarray(pd.Index(list(genes), dtype=object).str.fullmatch(f"(?:{FAMILIES[family]})", case=False), bool)
