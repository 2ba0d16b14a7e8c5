"""The clones of a forest, and their states."""

from phylovision_cli.analysis.columns import CLADE, TEST
from phylovision_cli.model.declarations import COUNT, NUMBER, TEXT, VARIABLE, Fact, Table

CLONE_SIZES = Table(
    "clone_sizes",
    {"variable": VARIABLE, "clone": TEXT, **CLADE},
    in_report=lambda table: table[["variable", "clone", "node"]],
)
"""Those of two cells or more, the largest first. `variable` is the column of their names."""
CLONE_STATES = Table(
    "clone_states", {"variable": VARIABLE, "clone": TEXT, "state": TEXT, "n_cells": COUNT}, in_report=None
)
SAMPLE_COLUMNS = Table("sample_columns", {"variable": VARIABLE}, as_file=False)
LARGE_TREES = Fact("large_trees", int)
"""The number of trees that were each taken as a sample."""
SHARING = Table(
    "clone_sharing",
    {"variable": VARIABLE, "first": TEXT, "second": TEXT, "n_clones": COUNT, "ratio": NUMBER, **TEST},
)
"""The most significant first."""
