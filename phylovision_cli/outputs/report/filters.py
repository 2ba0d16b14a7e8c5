"""Jinja filters, which put numbers into words."""

from collections.abc import Callable
from typing import Any


def _about(count: float) -> str:
    return "fewer than 1" if count < 0.95 else f"about {round(count):,}"


def _rough_percent(share: float) -> str:
    return f"{5 * round(20 * share)}%"


FILTERS: dict[str, Callable[..., Any]] = {
    "thousands": "{:,}".format,
    "percent": "{:.0%}".format,
    "rough_percent": _rough_percent,
    "about": _about,
}
