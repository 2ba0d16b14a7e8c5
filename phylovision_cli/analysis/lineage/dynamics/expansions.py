"""Clades that are large beside their sisters (Yang et al. 2022)."""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from phylovision_cli.analysis.columns import clade_columns
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree

_LEAST_CELLS = 5
_LEAST_SHARE = 0.05
_GREATEST_SHARE = 0.9
"""A larger clade is only the tree without an outgroup."""


def expansion_p(tree: Tree) -> Array:
    """For a node with b leaves under a parent with n leaves and k children: C(n - b, k - 1) / C(n - 1, k - 1)."""
    b, n, k = tree.leaf_count[1:], tree.leaf_count[tree.parent[1:]], tree.n_children[tree.parent[1:]]
    return np.append(1.0, np.exp((gammaln(n - b + 1) - gammaln(n)) + (gammaln(n - k + 1) - gammaln(n - b - k + 2))))


def candidate_expansions(tree: Tree, fitness: Array) -> pd.DataFrame:
    """Ranked by p, which holds on binary trees only, and so calls nothing significant."""
    p_values, least = expansion_p(tree), max(_LEAST_CELLS, _LEAST_SHARE * tree.n_leaves)
    nodes = np.flatnonzero((tree.leaf_count >= least) & (tree.leaf_count <= _GREATEST_SHARE * tree.n_leaves))
    nodes = nodes[np.lexsort((-tree.leaf_count[nodes], p_values[nodes]))]
    table = clade_columns(tree, nodes).assign(
        n_sister_cells=tree.leaf_count[tree.parent[nodes]] - tree.leaf_count[nodes],
        n_sisters=tree.n_children[tree.parent[nodes]] - 1,
        p_value=p_values[nodes],
        mean_fitness=tree.clade_sums(fitness[tree.leaves])[nodes] / tree.leaf_count[nodes],
    )
    table.insert(0, "rank", np.arange(len(nodes)) + 1)
    return table
