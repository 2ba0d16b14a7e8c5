"""Tables for JSON: numbers to six digits, and null for what is missing."""

from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array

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
