"""Traits that only drift, drawn as the tree model describes them."""

import numpy as np

from phylovision_cli.analysis.kernels.drift.tree_model import shared_lengths
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree


def drifting_traits(tree: Tree, count: int, random: np.random.Generator) -> Array:
    """Count × cells: Brownian motion down the inner branches, with variance 1 among the cells on average."""
    steps = random.standard_normal((count, tree.n_nodes)) * np.sqrt(shared_lengths(tree))
    # A step is added at the first cell of its clade, and taken away after the last.
    marks = np.zeros((tree.n_leaves + 1, count))
    np.add.at(marks, tree.first_leaf, steps.T)
    np.subtract.at(marks, tree.first_leaf + tree.leaf_count, steps.T)
    return np.asarray(np.cumsum(marks[:-1], axis=0).T)
