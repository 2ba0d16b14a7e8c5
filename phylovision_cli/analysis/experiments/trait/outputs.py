"""Declares the table of what goes with each trait."""

import pandas as pd

from phylovision_cli.analysis.columns import TEST
from phylovision_cli.model.declarations import NUMBER, TEXT, VARIABLE, Table
from phylovision_cli.model.settings import SIGNIFICANT_FDR

KINDS = ("module", "signature", "gene")
"""These are the kinds of row, in the order in which the table and the card give them."""
LEADING_ROWS, MOST_PASSING_ROWS = 200, 2000


def leading_rows(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows for the page, rounded to what it shows, since a label has a row for every gene in every level.

    Of each level and kind, they are the first 200 among relatives, the first 200 over all cells, and up to 2,000 that
    pass the FDR.
    """
    groups = table["r"].abs().groupby([table[key] for key in ("trait", "level", "kind")], dropna=False, observed=True)
    place, is_significant = groups.cumcount(), table["fdr"] < SIGNIFICANT_FDR
    leads = (place < LEADING_ROWS) | (groups.rank(method="first", ascending=False) <= LEADING_ROWS)
    rows = table[leads | (is_significant & (place < MOST_PASSING_ROWS))].round({"r": 2, "r_kin": 2})
    # Rounding must not carry an FDR across the level at which it is shown in bold.
    return rows.assign(
        **{
            name: rows[name].map(lambda p: p if 0.04 < p < 0.06 else float(f"{p:.2g}"))
            for name in ("p_value", "fdr", "plain_p_value", "plain_fdr")
        }
    )


TRAIT_EFFECTS = Table(
    "trait_effects",
    {
        "trait": VARIABLE,
        "level": TEXT,
        "kind": TEXT,
        "name": TEXT,
        "r": NUMBER,
        "r_kin": NUMBER,
        **TEST,
        "plain_p_value": NUMBER,
        "plain_fdr": NUMBER,
        "grade": TEXT,
    },
    in_report=leading_rows,
)
"""This table has a row for each module, signature and gene with each number, or each level of a label.

Within a level and kind, the most significant among relatives come first.
"""
