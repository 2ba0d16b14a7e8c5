"""Ranks clades by how far they outnumber their sisters, and calls the expansions among them (Yang et al. 2022).

Neutral trees get calls too, so a call describes the tree and is no evidence of selection. In a forest, each clone's
tree is taken by itself.
"""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from phylovision_cli.analysis.columns import clade_columns
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree

CALLED_P = 0.011
CALLED_SHARE = 0.15
_LEAST_CELLS = 5
_LEAST_SHARE = 0.05
_GREATEST_SHARE = 0.9
"""A clade with more than this share of the cells is mostly just the tree without an outgroup."""


def expansion_p(tree: Tree) -> Array:
    """Return each node's chance of having so many of its parent's leaves or more, under neutral growth.

    For a node with b leaves under a parent with n leaves and k children, it is C(n - b, k - 1) / C(n - 1, k - 1).
    """
    b, n, k = tree.leaf_count[1:], tree.leaf_count[tree.parent[1:]], tree.n_children[tree.parent[1:]]
    return np.append(1.0, np.exp((gammaln(n - b + 1) - gammaln(n)) + (gammaln(n - k + 1) - gammaln(n - b - k + 2))))


def _clone_roots(tree: Tree) -> Array:
    """Return, for each node, the root of its clone's tree."""
    return np.asarray(tree.clone_roots[tree.clone_of_cell[tree.first_leaf]])


def call_expansions(tree: Tree) -> Array:
    """Return the nodes of the expansions, the largest first. No expansion lies within another.

    A clade passes if its p is under 0.011, it has over 15% of its clone's cells, and its parent is not the clone's
    root. One with a passing child is dropped, and the outermost of the rest are called.
    """
    roots = _clone_roots(tree)
    # Nodes are in preorder, so a parent that comes after the clone's root lies beneath it.
    passes = (tree.parent > roots) & (tree.leaf_count / tree.leaf_count[roots] > CALLED_SHARE)
    passes &= expansion_p(tree) < CALLED_P
    passes[tree.parent[passes]] = False
    nodes = np.flatnonzero(passes & (tree.path_sums(passes.astype(np.int64)) == 1))
    return nodes[np.argsort(-tree.leaf_count[nodes], kind="stable")]


def expansion_of_cells(tree: Tree, called: Array) -> Array:
    """Return each cell's expansion, as its place among the `called` nodes, or -1 if it is in none."""
    numbers = np.zeros(tree.n_nodes, dtype=np.int64)
    numbers[called] = np.arange(len(called)) + 1
    return np.asarray(tree.path_sums(numbers)[tree.leaves] - 1)


def candidate_expansions(tree: Tree, called: Array, fitness: Array) -> pd.DataFrame:
    """Return a table of the clades that could be expansions, ranked by how large they are beside their sisters.

    A candidate is among the `called` nodes, or else has 5% to 90% of its clone's cells, and at least five. `fitness`
    has a value for each cell, and gives only the column `mean_fitness`. The p-value holds on binary trees only, so
    nothing is called significant.
    """
    p_values, shares = expansion_p(tree), tree.leaf_count / tree.leaf_count[_clone_roots(tree)]
    is_sized = (tree.leaf_count >= _LEAST_CELLS) & (shares >= _LEAST_SHARE) & (shares <= _GREATEST_SHARE)
    nodes = np.union1d(np.flatnonzero(is_sized), called)
    nodes = nodes[np.lexsort((-tree.leaf_count[nodes], p_values[nodes]))]
    return clade_columns(tree, nodes).assign(
        rank=np.arange(len(nodes)) + 1,
        n_sister_cells=tree.leaf_count[tree.parent[nodes]] - tree.leaf_count[nodes],
        n_sisters=tree.n_children[tree.parent[nodes]] - 1,
        p_value=p_values[nodes],
        mean_fitness=tree.clade_sums(fitness)[nodes] / tree.leaf_count[nodes],
        share=shares[nodes],
        expansion=pd.Series(np.arange(len(called)) + 1, called, dtype="Int64").reindex(nodes).array,
    )
