"""Converts the user's data frames, once and on entry, to the few types that matching knows."""

import numpy as np
import pandas as pd

SET_MARK = " + "
"""Joins the values of a cell that has several, whether they came as a list or in several rows."""
_LARGEST_EXACT_FLOAT = 2**53


def plain_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with only numpy's types and categories: no Arrow, nullable or sparse types, and no lists."""
    plain = frame.copy(deep=False)
    for place, dtype in enumerate(frame.dtypes):
        if not isinstance(dtype, pd.CategoricalDtype) and (not isinstance(dtype, np.dtype) or dtype.kind in "OS"):
            plain.isetitem(place, _plain_column(frame.iloc[:, place]))
    return plain


def _plain_column(column: pd.Series) -> pd.Series:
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
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        members = value.ravel() if isinstance(value, np.ndarray) else value
        return SET_MARK.join(sorted({str(_plain_value(one)) for one in members}))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if pd.api.types.is_scalar(value) else str(value)
