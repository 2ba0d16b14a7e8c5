"""The autocorrelation of every variable."""

from phylovision_cli.analysis.columns import HERITABILITY, TEST
from phylovision_cli.model.declarations import COUNT, NUMBER, TEXT, VARIABLE, Table

METADATA = Table(
    "metadata", {"variable": VARIABLE, "kind": TEXT, "statistic": NUMBER, **TEST, "n_cells": COUNT, **HERITABILITY}
)
