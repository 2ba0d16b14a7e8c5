"""What is known of the recorder's edits."""

from phylovision_cli.analysis.columns import CLADE
from phylovision_cli.model.declarations import COUNT, TEXT, CellValues, Fact, Matrix, Table

MISSING_SITES = CellValues("missing_sites", unit="share of sites", title=lambda *_: "Unread sites")
MISSING_SHARE = Fact("missing_share", float)
SITES = Fact("sites", list)
ALLELES = Table("alleles", {"site": TEXT, "allele": TEXT, "n_cells": COUNT, "n_origins": COUNT})
"""The alleles of a site are in the order of their codes."""
SUPPORTED_BRANCHES = Table(
    "supported_branches", {**CLADE, "site": TEXT, "allele": TEXT, "n_read": COUNT}, in_report=None
)
ALLELE_CODES = Matrix("allele_codes", in_report=lambda codes: codes + 1)
"""Sites × cells, in which order relatives make long runs. Without negative codes, the high bytes cost nothing."""
SUPPORT = Matrix("edit_support", in_report=lambda counts: counts)
"""For each node, the number of edits that support the inner branch above it; -1 where there is no such branch."""
