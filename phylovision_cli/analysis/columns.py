"""Declares the groups of columns that the tables of several analyses share."""

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.declarations import CELL, COUNT, FLAG, GENE, NUMBER, TEXT, VARIABLE, Column, Role
from phylovision_cli.model.tree import Tree

TEST = {"p_value": NUMBER, "fdr": NUMBER}
CORRELATION = {"r": NUMBER, "low": NUMBER, "high": NUMBER, "r_kin": NUMBER, **TEST}
"""These columns hold a correlation with its jackknife range, and the correlation among relatives with its test."""
DIFFERENCE = {"level": TEXT, "other_level": TEXT, "n": COUNT, "n_other": COUNT, "difference": NUMBER, **TEST}
"""These columns hold Welch's test between two levels of a condition, as `welch_tests` gives it."""
HERITABILITY = {"heritability": NUMBER, "h_low": NUMBER, "h_high": NUMBER}
"""These columns hold a heritability and the ends of its range, as `heritability_table` gives them."""
RIVAL = Column(str, Role.RIVAL)
RIVALS = {
    "rival": RIVAL,
    "rival_variance": NUMBER,
    "rival_autocorrelation": NUMBER,
    "confounded": FLAG,
    "rival_fdr": NUMBER,
}
"""These columns name a trait's strongest confounder and say how much it explains, as `rival_table` gives them."""
CLADE = {"node": COUNT, "first_cell": CELL, "last_cell": CELL, "n_cells": COUNT}
"""These columns identify a clade by its node, its first and last cell and its size, as `clade_columns` gives them."""
MEMBERS = {"gene": GENE, "weight": NUMBER, "importance": NUMBER}
"""These columns describe one gene of a gene set, as `member_table` gives them after the set's name."""
BY_GROUP = {"variable": VARIABLE, "group": TEXT, "auc": NUMBER, **TEST}
"""These columns say how well a gene set's score marks one group of cells, as `auc_table` gives them."""


def clade_columns(tree: Tree, nodes: Array) -> pd.DataFrame:
    """Return a table that identifies the clade under each node.

    A row has the node's number in preorder, its first and last cell in the order of `cells.tsv`, and its number of
    cells.
    """
    names, first, sizes = np.array(tree.leaf_names, dtype=object), tree.first_leaf[nodes], tree.leaf_count[nodes]
    return pd.DataFrame(
        {"node": nodes, "first_cell": names[first], "last_cell": names[first + sizes - 1], "n_cells": sizes}
    )
