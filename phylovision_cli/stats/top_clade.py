"""Finds the clade in which a number stands out most. Anything has such a clade, so it describes and is no test."""

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree

_CLADE_SHARES = 0.05, 0.25


def top_clade(tree: Tree, values: Array) -> range | None:
    """Return the cells of the middle-sized clade with the greatest standardised sum, or None if there is none."""
    least, most = (share * tree.n_leaves for share in _CLADE_SHARES)
    nodes = np.flatnonzero((tree.leaf_count >= max(least, 2)) & (tree.leaf_count <= most))
    if not len(nodes):
        return None
    sums = tree.clade_sums(np.nan_to_num(values - np.nanmean(values)))
    node = nodes[np.argmax(sums[nodes] / np.sqrt(tree.leaf_count[nodes]))]
    return range(tree.first_leaf[node], tree.first_leaf[node] + tree.leaf_count[node])
