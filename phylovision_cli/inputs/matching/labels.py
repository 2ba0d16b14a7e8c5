"""Labels as people type them."""

import math
import re
import unicodedata

import pandas as pd

from phylovision_cli.inputs.numbers import MISSING, R_INTEGER_NA, as_float, is_number

MOST_LEVELS = 1000
NULLS = {"null", "NULL"}
"""A database's word for missing, and a geneticist's for a knockout."""
_WILD_TYPE = re.compile(r"wt|wild[ _-]?type|het|\+/[+-]", re.IGNORECASE)


def as_texts(column: pd.Series) -> pd.Series:
    """Return each value as it would be typed, and "" for a missing one."""
    places, distinct = pd.factorize(column.astype(object))
    # The last stands for pandas's missing values, whose place is -1.
    texts = pd.Series([*map(_typed, distinct), ""], dtype=object)
    is_genotype = isinstance(column.dtype, pd.CategoricalDtype) or any(map(_WILD_TYPE.fullmatch, texts))
    texts = texts.where(~texts.isin({*(MISSING - NULLS if is_genotype else MISSING), str(R_INTEGER_NA)}), "")
    return texts.take(places).set_axis(column.index).rename(column.name)


def _typed(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return unicodedata.normalize("NFC", str(value)).replace("\u00a0", " ").strip()


def is_free_text(n_different: int, n_values: int) -> bool:
    return n_different > min(MOST_LEVELS, max(0.9 * n_values, 5))


def label_key(label: str) -> str:
    """What `Liver`, `liver` and `Liver.` share. Single letters keep their case, as in the genotype `AaBb`."""
    plain = " ".join(unicodedata.normalize("NFKC", label).split())
    if is_number(plain) or not any(map(str.isalpha, plain)):
        return label
    plain = plain.rstrip(". ")
    letters = "".join(filter(str.isalpha, plain.casefold()))
    return plain if len(set(letters)) == 1 or letters[::2] == letters[1::2] else plain.casefold()


def value_key(label: str) -> str:
    """Return what the spellings of one value share, as `-1` and `-1.0` do, or `Missing` and `missing`."""
    number = as_float(label.replace("\u2212", "-").replace(",", ".")) if is_number(label) else math.nan
    return str(int(number)) if number.is_integer() and abs(number) < 1e15 else label_key(label)


def is_bare_word(label: str) -> bool:
    """Say whether the label has no digit and is no sequence of bases, unlike nearly all barcodes and alleles."""
    return not re.search(r"\d|[ACGTN]{6}", label) and not re.fullmatch(r"[ACGTN][ACGTN\W_]*|[acgtn]{4,}", label)


def usual_spellings(column: pd.Series) -> dict[str, str]:
    """For each label that is also spelled in a commoner way, that way."""
    counts = {one: n for one, n in column.value_counts().items() if isinstance(one, str) and one not in MISSING}
    if len(counts) > 3 * MOST_LEVELS:
        return {}
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], len(label), label)):
        usual.setdefault(label_key(label), label)
    if is_free_text(len(usual), sum(counts.values())):
        return {}
    return {label: usual[label_key(label)] for label in counts if usual[label_key(label)] != label}
