"""Declares the groups of columns that the tables of several analyses share."""

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.declarations import CELL, COUNT, FLAG, GENE, NUMBER, TEXT, VARIABLE, Column, Role
from phylovision_cli.model.tree import Tree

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


def clade_columns(tree: Tree, nodes: Array) -> pd.DataFrame:
    """The node's number in preorder, and its first and last cell in the order of `cells.tsv`."""
    names, first, sizes = np.array(tree.leaf_names, dtype=object), tree.first_leaf[nodes], tree.leaf_count[nodes]
    return pd.DataFrame(
        {"node": nodes, "first_cell": names[first], "last_cell": names[first + sizes - 1], "n_cells": sizes}
    )
