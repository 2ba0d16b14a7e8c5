"""The clearest step of each signature and numeric column."""

from phylovision_cli.analysis.columns import CLADE, TEST
from phylovision_cli.model.declarations import FLAG, NUMBER, TEXT, VARIABLE, Table

SHIFTS = Table("shifts", {"kind": TEXT, "name": VARIABLE, **CLADE, "shift": NUMBER, **TEST, "clear": FLAG})
"""The most significant first. The kinds are signature and column, and a shift is in SDs of normal scores."""
