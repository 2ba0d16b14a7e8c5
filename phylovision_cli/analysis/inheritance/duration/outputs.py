"""How far inheritance reaches in each heritable variable, and in each state of a label."""

import pandas as pd

from phylovision_cli.analysis.columns import HERITABILITY, TEST
from phylovision_cli.model.declarations import COUNT, NUMBER, TEXT, VARIABLE, Table

SHORT_LIVED, LASTING = "short-lived", "lasting"
_CURVES_SHOWN = 1000


def _leading_curves(table: pd.DataFrame) -> pd.DataFrame:
    is_first = ~table.duplicated(["kind", "name"])
    return table[is_first.groupby(table["kind"], observed=True).cumsum() <= _CURVES_SHOWN]


LIKENESS = Table(
    "likeness",
    {"kind": TEXT, "name": VARIABLE, "clade_size": COUNT, "n_pairs": COUNT, "likeness": NUMBER},
    in_report=_leading_curves,
)
"""The kinds are gene, signature, module and column. A row pools the clades larger than a quarter of its size."""
DURATIONS = Table("durations", {"kind": TEXT, "name": VARIABLE, "duration": TEXT, **TEST})
STATES = Table(
    "states",
    {
        "variable": VARIABLE,
        "state": TEXT,
        "n_cells": COUNT,
        **HERITABILITY,
        "relatives_alike": NUMBER,
        "by_chance": NUMBER,
    },
)
