"""How tables name a clade."""

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree


def clade_columns(tree: Tree, nodes: Array) -> pd.DataFrame:
    """The node's number in preorder, and its first and last cell in the order of `cells.tsv`."""
    names, first, sizes = np.array(tree.leaf_names, dtype=object), tree.first_leaf[nodes], tree.leaf_count[nodes]
    return pd.DataFrame(
        {"node": nodes, "first_cell": names[first], "last_cell": names[first + sizes - 1], "n_cells": sizes}
    )
