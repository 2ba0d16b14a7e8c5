"""Declares the outputs on the expansions of one clone, and the tables that compare the clones of a batch."""

from enum import StrEnum

import pandas as pd

from phylovision_cli.analysis.columns import CLADE, RIVAL, TEST
from phylovision_cli.model.declarations import COUNT, FLAG, NUMBER, TEXT, VARIABLE, CellValues, Column, Table

OUTSIDE = "none"
"""This is the level of `expansion` for a cell that is in no expansion."""
LEAST_CELLS_A_SIDE = 20
_CANDIDATES_SHOWN = 10
_MOST_DOTS = 60_000


class LeftOut(StrEnum):
    """Says why a clone has no part in the test of what differs in expansions."""

    NO_SETS = "no pathways"
    CENTRED = "centred values"
    NO_EXPANSION = "no expansion"
    FEW_CELLS = f"under {LEAST_CELLS_A_SIDE} cells a side"
    FEW_COUNTS = "too few counts"
    EARLIER = "earlier version"
    NO_REPLICATE = "no replicate"
    SHARED_CELLS = "shares cells"


def _leading_candidates(table: pd.DataFrame) -> pd.DataFrame:
    """Return the calls and the first ten candidates, without the columns that the report may have to hide."""
    leading = table[(table["rank"] <= _CANDIDATES_SHOWN) | table["expansion"].notna()]
    return leading.drop(columns=["mean_fitness", "expansion"])


def _with_room_for_dots(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["n_clones"].cumsum() <= _MOST_DOTS]


EXPANSION = CellValues("expansion", made_from="tree")
EXPANSIONS = Table(
    "expansions",
    {
        "rank": COUNT,
        **CLADE,
        "n_sister_cells": COUNT,
        "n_sisters": COUNT,
        "p_value": NUMBER,
        "mean_fitness": NUMBER,
        "share": NUMBER,
        "expansion": COUNT,
    },
    in_report=_leading_candidates,
)
"""This table ranks the candidate clades. One that is called has its number in `expansion`."""
CALLED = Table("called_expansions", {"node": COUNT, "expansion": COUNT}, as_file=False, about=EXPANSION)
"""This table tells the page which candidates are called, in order. It is hidden along with the cells' column."""
EFFECTS = Table(
    "expansion_effects", {"signature": TEXT, "within": VARIABLE, "effect": NUMBER}, in_report=None, about=EXPANSION
)
"""This table has each signature's log2 ratio, inside the expansions over outside: plain, and within each label."""
_EXTENT = {"n_expansions": COUNT, "share": NUMBER, "left_out": TEXT}
EXTENT = Table("expansion_extent", _EXTENT, as_file=False, in_report=None, about=EXPANSION)
"""This table's one row has the share of all cells that are in expansions, and any reason why there are no effects."""

TESTS = Table(
    "expansion_signatures",
    {
        "signature": TEXT,
        "n_clones": COUNT,
        "n_clones_higher": COUNT,
        "n_replicates": COUNT,
        "effect": NUMBER,
        "low": NUMBER,
        "high": NUMBER,
        **TEST,
        "within": RIVAL,
        "effect_within": NUMBER,
        "p_within": NUMBER,
        "confounded": FLAG,
    },
    in_report=_with_room_for_dots,
)
"""This table tests each signature across the replicates. `within` is the label whose states account for the most."""
_SIGNATURE = Column(str, refers_to=(TESTS, "signature"))
BY_CLONE = Table(
    "expansion_signatures_by_clone",
    {"sample": TEXT, "signature": _SIGNATURE, "effect": NUMBER, "effect_within": NUMBER},
    in_report=lambda rows: rows.round(3),
)
CLONES = Table("expansions_by_clone", {"sample": TEXT, **_EXTENT})
