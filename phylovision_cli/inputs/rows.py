"""Rows of text fields, and their headings."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import pandas as pd

from phylovision_cli.inputs.numbers import is_number

Row = list[str]
UNNAMED = re.compile(r"|X|Unnamed: 0|\.\.\.1|index")
"""What pandas and R put above a column that has no heading."""


def padded(row: Row, width: int) -> Row:
    return row[:width] + [""] * (width - len(row))


def as_frame(rows: Sequence[Row], least_width: int = 0) -> pd.DataFrame:
    """A frame with numbered columns. Short rows end in empty fields."""
    width = max([least_width, *map(len, rows)])
    return pd.DataFrame([padded(row, width) for row in rows], columns=range(width), dtype=object)


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of fields; of equally common ones, the last seen."""
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]


def n_filled(row: Row) -> int:
    return len(row) - row.count("")


def with_corner(header: Row, width: int) -> Row:
    """The header, with the blank above the row names that R leaves out."""
    return ["", *header] if len(header) == width - 1 else header


def column_key(heading: object) -> str:
    """A heading's plain form: `branch_length`, for that, `Branch length` and `branch.length`."""
    return re.sub(r"[\W_]+", "_", str(heading).lower()).strip("_")


def column_place(keys: Row, names: Sequence[str]) -> int | None:
    """The place of the first of `names` that is among the keys of a header."""
    return next((keys.index(name) for name in names if name in keys), None)


def counts_rows(column: Iterable[str]) -> bool:
    """Whether it runs 0, 1, 2, … or 1, 2, 3, …"""
    fields = list(column)
    return any(all(field == str(row) for row, field in enumerate(fields, start=first)) for first in (0, 1))


def name_pattern(name: str) -> str:
    """What names of one kind share: `AAAA-0` for a barcode."""
    return re.sub("[0-9]+", "0", re.sub("[a-z]", "a", re.sub("[A-Z]", "A", name)))


def name_form(name: str) -> str:
    """Return what names of one kind share though they differ in length: `a_0` for both `bc_7` and `clone_12`."""
    return re.sub(r"(.)\1+", r"\1", name_pattern(name))


def name_among(typed: str, names: Iterable[str]) -> str | None:
    """Return the name that was typed, or else the only one that differs from it just in case or punctuation."""
    alike = [name for name in names if column_key(name) == column_key(typed)]
    return typed if typed in alike else alike[0] if len(alike) == 1 else None


def by_name(labels: pd.DataFrame) -> pd.DataFrame:
    """The frame, indexed by its column of names: the first, unless that holds row numbers or a few repeated labels."""
    names = labels.iloc[:, 0]
    is_numbering = counts_rows(names) or (UNNAMED.fullmatch(names.name) and names.str.isdigit().all())
    place = 0
    if is_numbering or names.nunique() < len(names) / 2:
        is_distinct = (one.nunique() > 0.9 * len(one) and not is_number(one.iloc[-1]) for _, one in labels.items())
        place = next((place for place, distinct in enumerate(is_distinct) if distinct), 0)
    others = [other for other in range(int(bool(is_numbering)), labels.shape[1]) if other != place]
    return labels.iloc[:, others].set_axis(pd.Index(labels.iloc[:, place], dtype=object))
