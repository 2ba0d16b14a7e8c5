"""Tells the labels that relatives have in common by design, such as their animal, from states that they may share."""

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.groups import Groups

_MOST_MIXING = 0.03
"""As a share of that among shuffled cells. It is not 0, since two clones can have one barcode."""
_LEAST_CHANCES = 10
_LEAST_CLONES_IN_A_LEVEL = 2
LEAST_CELLS_OF_A_SAMPLE = 100


def is_alike_in_clones(labels: Groups, clones: Groups) -> bool:
    """Whether cells of one clone hardly ever differ in a label."""
    counts = clones.one_hot.T @ labels.one_hot
    sizes = counts.sum(axis=1)
    counts, sizes = counts[sizes > 1], sizes[sizes > 1]
    if not len(sizes):
        return False
    mixing = np.sum((sizes**2 - counts.power(2).sum(axis=1)) / (sizes - 1))
    by_chance = sizes.sum() * (1 - np.square(counts.sum(axis=0) / sizes.sum()).sum())
    return bool(by_chance >= _LEAST_CHANCES and mixing <= _MOST_MIXING * by_chance)


def pools_clones(labels: Groups, clones: Groups) -> bool:
    """Whether its levels hold several clones each. If not, it may only be the clones' names."""
    cells = labels.present & (clones.sizes > 1)[clones.codes]
    return len(np.unique(clones.codes[cells])) >= _LEAST_CLONES_IN_A_LEVEL * len(np.unique(labels.codes[cells]))


def large_trees(forest: Tree) -> Array:
    """Return, for each cell, the number of its clone if that is a large tree with inner branches, and otherwise -1.

    Such a tree is as a rule a tumour of its own, and differs from the others in much that its cells did not inherit
    from one another. It has enough branches to be tested by itself.
    """
    roots = forest.clone_roots
    has_inner_branches = forest.subtree_size[roots] > forest.leaf_count[roots] + 1
    is_large = has_inner_branches & (forest.leaf_count[roots] >= LEAST_CELLS_OF_A_SAMPLE)
    return np.where(is_large[forest.clone_of_cell], forest.clone_of_cell, -1)
