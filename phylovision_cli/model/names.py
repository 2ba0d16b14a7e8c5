"""Sorts names, makes them unique, matches their spellings, and recognises families of genes by their symbols."""

import hashlib
import re
import unicodedata
import zlib
from collections.abc import Container, Iterable, Mapping

import natsort
import numpy as np

from phylovision_cli.model.arrays import Array

_LONGEST_SORTED = 1000
"""Names are sorted by this many characters, because Python refuses to parse a number of thousands of digits."""
_NUMBER = re.compile(r"[-+\u2212]?[\d.,]*\d[.,]?([eE][-+]?\d+)?%?")
_by_number_without_case = natsort.natsort_keygen(alg=natsort.ns.IGNORECASE)


FAMILIES = {
    "receptor": r"IG[HKL](V[\dI].*|[DJ]\d.*)|IGH([DEM]|[AG]\d?[A-CP]?)|IG[KL]C\d*"
    r"|TR[ABGD]([DJV]\d.*|C\d?)|TCRG[-.][CJV].*",
    "mitochondrial": r"MT[-.:].*",
    "ribosomal": r"RP([LS]\d+[ALXY]?\d?L?|LP[0-2]|SA)(P\d+|[-.]PS\d*)?",
}
"""This maps each family of genes to a regular expression for its symbols. Receptors are those of B and T cells."""


def hash_ranks(names: Iterable[str]) -> Array:
    """Return each name's rank when the names are sorted by a hash, which is stable but unrelated to spelling.

    Cell names often begin with the tissue, so breaking ties alphabetically would invent a pattern.
    """
    digests = np.array([hashlib.blake2b(name.encode(), digest_size=16).digest() for name in names], dtype="S16")
    return np.argsort(np.argsort(digests, kind="stable"))


def order_checksum(names: Iterable[str]) -> int:
    """Return a CRC-32 checksum of a list of names, which changes if one is added, removed, renamed or moved."""
    return zlib.crc32("\n".join(names).encode())


def natural_key(name: str) -> tuple[object, str]:
    """Return a sort key that ignores case and orders numbers by value, so that 'clone 2' precedes 'clone 10'."""
    return _by_number_without_case(name[:_LONGEST_SORTED]), name


def is_number(text: str) -> bool:
    """Tell whether the text is written like a number, with any commas, points, exponent or percent sign."""
    return _NUMBER.fullmatch(text) is not None


def label_key(label: str) -> str:
    """Return a label without case, extra spaces or trailing dots, so that `Liver`, `liver` and `Liver.` share a key.

    Other punctuation is kept, so `T-cell` and `T cell` differ. A number, or a label without letters, stays as written.
    Case is kept if there is only one distinct letter, or if the letters come in pairs, as in the genotype `AaBb`.
    """
    plain = " ".join(unicodedata.normalize("NFKC", label).split())
    if is_number(plain) or not any(map(str.isalpha, plain)):
        return label
    plain = plain.rstrip(". ")
    letters = "".join(filter(str.isalpha, plain.casefold()))
    return plain if len(set(letters)) == 1 or letters[::2] == letters[1::2] else plain.casefold()


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each label to the commonest spelling that shares its `label_key`; of equally common ones, the shortest.

    `counts` says how often each label was written.
    """
    keys, usual = {label: label_key(label) for label in counts}, dict[str, str]()
    for label in sorted(counts, key=lambda label: (-counts[label], len(label), label)):
        usual.setdefault(keys[label], label)
    return {label: usual[key] for label, key in keys.items()}


def unused_name(name: str, taken: Container[str]) -> str:
    """Return `name` if it is not in `taken`, and otherwise the first free one of `name_2`, `name_3`, …."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def storable_keys(names: Iterable[str], *, nested: bool) -> list[str]:
    """Return a key that HDF5 can store for each name, which is the name itself wherever that is possible.

    HDF5 reads `/` as a separator of groups. It is kept only if `nested` is true, as for a data frame's columns, and the
    path clashes with no other name. Otherwise it becomes `|`. A key that had to change, as `_index` also does, loses
    any dots at its ends, and gets a suffix such as `_2` if it is taken.
    """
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


def in_family(genes: Iterable[str], family: str) -> Array:
    """Return the mask of the gene symbols that belong to `family`, which is a key of `FAMILIES`, ignoring case."""
    matches = re.compile(FAMILIES[family], re.IGNORECASE).fullmatch
    return np.array([matches(gene) is not None for gene in genes], dtype=bool)


def level_in_words(level: str, column: str | None) -> str:
    """Return a condition's name for sentences. One that has no letter follows its column's name, as in "dose 5"."""
    return level if column is None or any(map(str.isalpha, level)) else f"{column} {level}"
