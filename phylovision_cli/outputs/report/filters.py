"""Jinja filters, with which the summary picks its findings from the tables."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

Row = dict[str, Any]


def _rows(table: pd.DataFrame) -> list[Row]:
    return list(table.to_dict("records"))


def _where(table: pd.DataFrame, column: str, value: object) -> list[Row]:
    return _rows(table[table[column] == value])


def _differing(rows: Iterable[Row], first: str, second: str) -> list[Row]:
    return [row for row in rows if row[first] != row[second]]


def _steady(rows: Iterable[Row], least: float = 0.15) -> list[Row]:
    """Correlations that are not small and keep their sign without any one cluster, strongest first."""
    steady = (row for row in rows if abs(row["r"]) >= least and row["low"] * row["high"] > 0)
    return sorted(steady, key=lambda row: -abs(row["r"]))


def _commonest(values: Iterable[str]) -> str | None:
    return next((value for value, _ in Counter(values).most_common(1)), None)


def _two_decimals(value: float) -> str:
    return f"{value:.2f}".replace("-", "−")


def _p_value(value: float) -> str:
    return f"{value:.2g}" if value >= 0.001 else f"{value:.0e}".replace("e-0", "e-")


FILTERS: dict[str, Callable[..., Any]] = {
    "rows": _rows,
    "where": _where,
    "differing": _differing,
    "steady": _steady,
    "commonest": _commonest,
    "first": lambda items: next(iter(items), None),
    "thousands": "{:,}".format,
    "percent": "{:.0%}".format,
    "two": _two_decimals,
    "p": _p_value,
}
