"""Numbers as people write them."""

import math
import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import UserError

MISSING = frozenset(["", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "#N/A", "<NA>", "NULL", "null", "\\N"])
R_INTEGER_NA = -(2**31)
"""How R stores a missing whole number, which some of its writers pass on as a value."""
MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUP_MARKS = "[ '\u2019\u00a0\u202f]"
_GROUPED_BY_MARKS = re.compile(rf"[-+]?\d{{1,3}}({_GROUP_MARKS}\d{{3}})+([.,]\d+)?")
_GROUPED_BY_COMMAS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_CONTINENTAL = r"[-+]?(0|[1-9]\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?"
_WEIGHTED = re.compile(r"(?P<gene>[^,]+),(?P<weight>[^,]*(,\d+)?)")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d*|\d{1,3}(\.\d{3})+),\d+([eE][-+]?\d+)?")


def parse_numbers(texts: pd.Series, place: str) -> pd.Series:
    """The texts as floats, with NaN for what is not a number.

    What a comma means is decided once for the whole column.
    """
    index, (codes, distinct) = texts.index, texts.factorize(use_na_sentinel=False)
    texts = pd.Series(distinct, dtype=object).str.replace("\u2212", "-").str.removesuffix("%").str.strip()
    texts = texts.where(
        ~texts.str.fullmatch(_GROUPED_BY_MARKS.pattern), texts.str.replace(_GROUP_MARKS, "", regex=True)
    )
    decimal = texts.str.fullmatch(_DECIMAL_COMMA.pattern)
    grouped = texts.str.fullmatch(_GROUPED_BY_COMMAS.pattern)
    if (decimal & ~grouped).any():
        texts = texts.where(~decimal, texts.str.replace(".", "").str.replace(",", "."))
    elif (grouped & ~decimal).any() or texts.str.fullmatch(r"[-+]?\d*\.\d+").any():
        texts = texts.where(~grouped, texts.str.replace(",", ""))
    elif grouped.any():
        raise ambiguous_comma(place, texts[grouped].iloc[0])
    return texts.map(as_float).astype(np.float64).take(codes).set_axis(index)


def as_float(value: object) -> float:
    """The value as a float, or NaN. pandas' parser loses the last bit, and crashes on an ID like `12e4567890123`."""
    try:
        return math.nan if "_" in str(value) else float(str(value))
    except ValueError:
        return math.nan


def load_numbers(lines: list[str], delimiter: str | None) -> Array:
    """The numbers in the lines, as lines × fields. Raises ValueError on anything else."""
    # Whole numbers parse faster. Older numpy cuts off a fraction here, with only a warning.
    with suppress(ValueError), warnings.catch_warnings(action="error", category=DeprecationWarning):
        return np.loadtxt(lines, dtype=np.int32, delimiter=delimiter, comments=None, ndmin=2)
    return np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)


def compacted(values: Array) -> Array:
    """The values in single precision, if that loses nothing."""
    with np.errstate(over="ignore"):
        compact = values.astype(np.float32)
    return compact if (compact == values).all() else values


def settle_commas(table: pd.DataFrame, *, semicolons: bool) -> pd.DataFrame:
    """Lets the whole table say what its commas and points mean, where a column alone could not.

    Decimal commas in one column mean that the others' points group thousands, if they stand between semicolons or are
    as plain as `0,25`. Otherwise decimal points in one column mean that `1,2` in another is a label, and
    that `4,049` is in the thousands.
    """
    present = {name: column[~column.isin(MISSING)] for name, column in table.items()}
    continental = [name for name, column in present.items() if column.str.fullmatch(_CONTINENTAL).all()]
    commas = [name for name in continental if present[name].str.fullmatch(r".*,(\d{1,2}|\d{4,})|[-+]?0,.*").any()]
    points = [
        name
        for name, column in present.items()
        if column.str.fullmatch(r"[-+]?\d*\.?\d+").all() and column.str.contains(".", regex=False).any()
    ]
    if not commas:
        return _without_thousands(table, present)
    is_plain = any(present[name].str.match(r"[-+]?0,\d\d|.*,0\d").any() for name in commas)
    if not (semicolons or is_plain) or set(points) - set(continental):
        return table.astype(dict.fromkeys(commas if points else [], "category"))
    table = table.copy()
    for name in continental:
        table[name] = table[name].str.replace(".", "").str.replace(",", ".")
    return table


def _without_thousands(table: pd.DataFrame, present: dict[str, pd.Series]) -> pd.DataFrame:
    """Take the commas out of the columns of numbers, if one has a value that rules out decimal commas, as 1.92 does."""
    number = rf"{_GROUPED_BY_COMMAS.pattern}|[-+]?\d*\.?\d+([eE][-+]?\d+)?%?"
    numeric = {name: column for name, column in present.items() if column.str.fullmatch(number).all()}
    grouped = [name for name, column in numeric.items() if _is_grouped(set(column))]
    telling = (column[column.str.contains("[.,]")].str.removesuffix("%") for column in numeric.values())
    if not grouped or all(column.str.fullmatch(_CONTINENTAL).all() for column in telling):
        return table
    table = table.copy()
    for name in grouped:
        table[name] = table[name].str.replace(",", "")
    return table


def _is_grouped(values: set[str]) -> bool:
    """Tell whether a column has commas, and is neither one label nor lists of labels, as `101,205` beside both is."""
    parted = [value.split(",") for value in values if "," in value]
    return bool(parted) and len(values) > 1 and not any(values.issuperset(parts) for parts in parted)


def ambiguous_comma(place: str, value: str) -> UserError:
    return UserError(
        f"{place}: {value!r} could have a decimal comma or a thousands separator. "
        "Save the numbers with a decimal point and no separators."
    )


def is_number(text: str) -> bool:
    return re.fullmatch(r"[-+\u2212]?[\d.,]*\d[.,]?([eE][-+]?\d+)?%?", text) is not None


def split_weight(field: str) -> tuple[str, float]:
    """The gene and the weight in `gene,weight`. A bare gene has weight 1, and one that is not a number is NaN."""
    if "," not in field:
        return field, 1.0
    parts = _WEIGHTED.fullmatch(field)
    weight = as_float(parts["weight"].replace(",", ".")) if parts else math.nan
    return parts["gene"].strip() if parts and not math.isnan(weight) else field, weight
