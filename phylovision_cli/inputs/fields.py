"""Reads the fields of tables as people write them: numbers, headings, rows, and the types of a data frame.

Both `formats/` and `matching/` use these helpers, which open no file.
"""

import math
import re
import string
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.names import is_number

MISSING = frozenset(["", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "#N/A", "<NA>", "NULL", "null", "\\N"])
R_INTEGER_NA = -(2**31)
"""R stores a missing whole number as this value, which some of its writers pass on."""
MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUP_MARKS = "[ '\u2019\u00a0\u202f]"
_ORNAMENT = re.compile(rf"[,%\u2212]|{_GROUP_MARKS}")
_GROUPED_BY_MARKS = re.compile(rf"[-+]?\d{{1,3}}({_GROUP_MARKS}\d{{3}})+([.,]\d+)?")
_GROUPED_BY_COMMAS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_CONTINENTAL = r"[-+]?(0|[1-9]\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?"
_WEIGHTED = re.compile(r"(?P<gene>[^,]+),(?P<weight>[^,]*(,\d+)?)")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d*|\d{1,3}(\.\d{3})+),\d+([eE][-+]?\d+)?")
Row = list[str]
UNNAMED = re.compile(r"|X|Unnamed: 0|\.\.\.1|index")
"""This matches what pandas and R put above a column that has no heading."""
SET_MARK = " + "
"""This mark joins the values of a cell that has several, whether they came as a list or in several rows."""
_LARGEST_EXACT_FLOAT = 2**53
_DIGITS = re.compile("[0-9]+")
_ONE_LETTER = str.maketrans(string.ascii_letters, "a" * 26 + "A" * 26)


def parse_numbers(texts: pd.Series, place: str) -> pd.Series:
    """Parse a column of texts as floats, with NaN for what is not a number.

    Whether a comma is a decimal mark or groups thousands is decided once for the whole column. If that cannot be told,
    raise a UserError that names `place`. A final `%` is dropped, so `5%` is 5, and spaces or apostrophes may group
    thousands.
    """
    index, (codes, distinct) = texts.index, texts.factorize(use_na_sentinel=False)
    texts = pd.Series(distinct, dtype=object)
    if _ORNAMENT.search("".join(map(str, texts.tolist()))):
        texts = _plainly_written(texts, place)
    return texts.map(as_float).astype(np.float64).take(codes).set_axis(index)


def _plainly_written(texts: pd.Series, place: str) -> pd.Series:
    """Rewrite a column's numbers with a plain minus and decimal point, and without `%` or marks between thousands."""
    texts = texts.str.replace("\u2212", "-").str.removesuffix("%").str.strip()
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
    return texts


def as_float(value: object) -> float:
    """Return the value as a float, or NaN if it is not a number.

    pandas' parser is avoided, as it loses the last bit and crashes on an ID like `12e4567890123`.
    """
    try:
        return math.nan if "_" in str(value) else float(str(value))
    except ValueError:
        return math.nan


def load_numbers(lines: list[str], delimiter: str | None) -> Array:
    """Parse lines of delimited numbers into an array of lines × fields. Raise ValueError on anything else."""
    # Whole numbers parse faster. Older numpy cuts off a fraction here, with only a warning.
    with suppress(ValueError), warnings.catch_warnings(action="error", category=DeprecationWarning):
        return np.loadtxt(lines, dtype=np.int32, delimiter=delimiter, comments=None, ndmin=2)
    return np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)


def compacted(values: Array) -> Array:
    """Return the values as float32 if that changes none of them, and otherwise, or if any is NaN, unchanged."""
    with np.errstate(over="ignore"):
        compact = values.astype(np.float32)
    return compact if (compact == values).all() else values


def settle_commas(table: pd.DataFrame, *, semicolons: bool) -> pd.DataFrame:
    """Return a table of text with its numbers rewritten, where one column shows what another's commas mean.

    If a column has decimal commas, and `semicolons` part the fields or a value is as plain as `0,25`, commas become
    decimal points and the points that group thousands go. But beside a column with decimal points, a column of values
    such as `1,2` is made categorical. If no column has decimal commas, decimal points in one show that `4,049` in
    another is `4049`. The values stay text, and a table that settles nothing is returned as it is.
    """
    if not any(column.str.contains(",", regex=False).any() for _, column in table.items()):
        return table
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
    """Remove thousands separators from the columns of numbers, if a value such as 1.92 rules out decimal commas."""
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
    """Tell whether a column's distinct values hold commas that could group thousands.

    They could not if the column has only one value, or if a value is a list of others, as `101,205` is beside `101` and
    `205`.
    """
    parted = [value.split(",") for value in values if "," in value]
    return bool(parted) and len(values) > 1 and not any(values.issuperset(parts) for parts in parted)


def ambiguous_comma(place: str, value: str) -> UserError:
    """Return the error for a number, such as `1,234`, whose comma could be a decimal mark or group thousands."""
    return UserError(
        f"{place}: {value!r} could have a decimal comma or a thousands separator. "
        "Save the numbers with a decimal point and no separators."
    )


def split_weight(field: str) -> tuple[str, float]:
    """Split a gene set's field `gene,weight` into the gene and its weight.

    A bare gene has weight 1. If what follows the comma is not a number, return the whole field and NaN.
    """
    if "," not in field:
        return field, 1.0
    parts = _WEIGHTED.fullmatch(field)
    weight = as_float(parts["weight"].replace(",", ".")) if parts else math.nan
    return parts["gene"].strip() if parts and not math.isnan(weight) else field, weight


def padded(row: Row, width: int) -> Row:
    """Return the row cut, or filled with empty fields, to exactly `width` fields."""
    return row[:width] + [""] * (width - len(row))


def as_frame(rows: Sequence[Row], least_width: int = 0) -> pd.DataFrame:
    """Return the rows as a data frame of text with numbered columns. Short rows end in empty fields."""
    width = max([least_width, *map(len, rows)])
    return pd.DataFrame([padded(row, width) for row in rows], columns=range(width), dtype=object)


def usual_width(rows: Sequence[Row]) -> int:
    """Return the commonest number of fields in a row; of equally common numbers, the last seen."""
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]


def n_filled(row: Row) -> int:
    """Count the row's fields that are not empty."""
    return len(row) - row.count("")


def with_corner(header: Row, width: int) -> Row:
    """Return the header with a blank put before it if it is one field short, as R writes it above row names."""
    return ["", *header] if len(header) == width - 1 else header


def column_key(heading: object) -> str:
    """Return a heading in lower case, with one `_` for each run of spaces and punctuation, and none at its ends.

    Both `Branch length` and `branch.length` give `branch_length`.
    """
    return re.sub(r"[\W_]+", "_", str(heading).lower()).strip("_")


def heads_alleles(headings: Iterable[object]) -> bool:
    """Tell whether these are the headings of Cassiopeia's allele table, which names each integration under `intBC`."""
    return {"intbc", "r1"} <= set(map(column_key, headings))


def column_place(keys: Row, names: Sequence[str]) -> int | None:
    """Return the index in the header `keys` of the first of `names` that it has, or None if it has none."""
    return next((keys.index(name) for name in names if name in keys), None)


def counts_rows(column: Iterable[str]) -> bool:
    """Tell whether a column holds only row numbers: 0, 1, 2, … or 1, 2, 3, …"""
    fields = list(column)
    return any(all(field == str(row) for row, field in enumerate(fields, start=first)) for first in (0, 1))


def name_pattern(name: str) -> str:
    """Return the shape of a name, with `A` or `a` for each letter and `0` for each number: `AAAA-0` for `GTCA-12`."""
    return _DIGITS.sub("0", name.translate(_ONE_LETTER))


def name_form(name: str) -> str:
    """Return the shape of a name regardless of its length: `a_0` for both `bc_7` and `clone_12`."""
    return re.sub(r"(.)\1+", r"\1", name_pattern(name))


def name_among(typed: str, names: Iterable[str]) -> str | None:
    """Find the typed name among `names`: exactly, or else as the only one that differs just in case or punctuation.

    Return None if there is no such name.
    """
    alike = [name for name in names if column_key(name) == column_key(typed)]
    return typed if typed in alike else alike[0] if len(alike) == 1 else None


def by_name(labels: pd.DataFrame) -> pd.DataFrame:
    """Return a table of annotation indexed by its column of names, without any first column of row numbers.

    The names are in the first column. If that holds row numbers or a few repeated labels, they are in the first column
    of text whose values are nearly all distinct, if there is one.
    """
    names = labels.iloc[:, 0]
    is_numbering = counts_rows(names) or (UNNAMED.fullmatch(names.name) and names.str.isdigit().all())
    place = 0
    if is_numbering or names.nunique() < len(names) / 2:
        is_distinct = (one.nunique() > 0.9 * len(one) and not is_number(one.iloc[-1]) for _, one in labels.items())
        place = next((place for place, distinct in enumerate(is_distinct) if distinct), 0)
    others = [other for other in range(int(bool(is_numbering)), labels.shape[1]) if other != place]
    return labels.iloc[:, others].set_axis(pd.Index(labels.iloc[:, place], dtype=object))


def plain_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with only numpy's types and categories: no Arrow, nullable or sparse types, and no lists.

    Columns of categories, or of numpy's numbers, booleans or dates, stay as they are. `_plain_column` converts the
    rest.
    """
    plain = frame.copy(deep=False)
    for place, dtype in enumerate(frame.dtypes):
        if not isinstance(dtype, pd.CategoricalDtype) and (not isinstance(dtype, np.dtype) or dtype.kind in "OS"):
            plain.isetitem(place, _plain_column(frame.iloc[:, place]))
    return plain


def _plain_column(column: pd.Series) -> pd.Series:
    """Convert a column of an Arrow, nullable, sparse or object type to a plain one.

    A numeric type becomes float64 with NaN for missing values, unless it has integers too large for a float to hold
    exactly. An Arrow dictionary becomes a categorical. All else, such as text, booleans and those large integers,
    becomes Python objects with None for missing values; a list becomes its members joined by ` + `.
    """
    if column.dtype.kind in "fiu":
        numbers = column.to_numpy(dtype=np.float64, na_value=np.nan)
        # Long whole numbers are IDs, which floats would round into one another.
        if column.dtype.kind == "f" or not (np.abs(numbers) >= _LARGEST_EXACT_FLOAT).any():
            return pd.Series(numbers, column.index)
    values = pd.Series(column.to_numpy(dtype=object), column.index, dtype=object)
    if pd.api.types.infer_dtype(values) not in ("string", "boolean"):
        values = pd.Series([_plain_value(value) for value in values], column.index, dtype=object)
    values = values.where(values.notna(), None)
    stored = getattr(column.dtype, "pyarrow_dtype", None)
    if hasattr(stored, "ordered"):  # Arrow's dictionaries are its categories
        levels = column.array.__arrow_array__().combine_chunks().dictionary.to_pylist()
        return values.astype(pd.CategoricalDtype(levels, ordered=column.dtype.pyarrow_dtype.ordered))
    return values


def _plain_value(value: object) -> object:
    """Return one value as a scalar: a list, set or array becomes its distinct members, sorted and joined by ` + `.

    Bytes are decoded, any other scalar is unchanged, and any other object becomes its `str`.
    """
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        members = value.ravel() if isinstance(value, np.ndarray) else value
        return SET_MARK.join(sorted({str(_plain_value(one)) for one in members}))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if pd.api.types.is_scalar(value) else str(value)
