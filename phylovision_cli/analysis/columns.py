"""Columns that the tables of several analyses have. The kernels that fill them are named beside each."""

from phylovision_cli.model.declarations import CELL, COUNT, FLAG, GENE, NUMBER, TEXT, VARIABLE, Column, Role

TEST = {"p_value": NUMBER, "fdr": NUMBER}
CORRELATION = {"r": NUMBER, "low": NUMBER, "high": NUMBER, "r_kin": NUMBER, **TEST}
"""`correlation_with_range`, and `Kinship.association`."""
DIFFERENCE = {"level": TEXT, "other_level": TEXT, "n": COUNT, "n_other": COUNT, "difference": NUMBER, **TEST}
"""`welch_tests`."""
HERITABILITY = {"heritability": NUMBER, "h_low": NUMBER, "h_high": NUMBER}
"""`heritability_table`."""
RIVAL = Column(str, Role.RIVAL)
RIVALS = {
    "rival": RIVAL,
    "rival_variance": NUMBER,
    "rival_autocorrelation": NUMBER,
    "confounded": FLAG,
    "rival_fdr": NUMBER,
}
"""`rival_table`."""
CLADE = {"node": COUNT, "first_cell": CELL, "last_cell": CELL, "n_cells": COUNT}
"""`clade_columns`."""
MEMBERS = {"gene": GENE, "weight": NUMBER, "importance": NUMBER}
"""`member_table`, after the set."""
BY_GROUP = {"variable": VARIABLE, "group": TEXT, "auc": NUMBER, **TEST}
"""`auc_table`, after the set."""
