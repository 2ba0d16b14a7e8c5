"""Density joined to the tree."""

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.analysis.columns import clade_columns
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.significance import empirical_p

RARE_SHARE = 0.1
_LEAST_CLADE = 10
_MOST_CLADES = 10
_SHUFFLES = 499


def distance_to_relatives(latent: Array, graph: Graph) -> Array:
    """Each cell's RMS distance in the latent space to its tree neighbours, over that to all other cells.

    A rare cell is far from everything, so the plain distance would go with low density on any tree.
    """
    centred = latent - latent.mean(axis=0)
    squares = np.square(centred).sum(axis=1)
    # SciPy would copy a graph in single precision to multiply it by doubles.
    around = graph.weights @ np.column_stack([squares, centred]).astype(graph.weights.dtype)
    to_kin = squares + around[:, 0] - 2 * (centred * around[:, 1:]).sum(axis=1)
    to_all = (len(squares) * squares + squares.sum()) / (len(squares) - 1)
    return np.where(graph.degree > 0, np.sqrt(np.maximum(to_kin, 0) / np.maximum(to_all, 1e-300)), np.nan)


def rare_clades(tree: Tree, log_density: Array, random: np.random.Generator) -> pd.DataFrame:
    """Disjoint clades richest in the rarest tenth of cells. Each p is against the richest clade of a shuffle."""
    rare = log_density < np.quantile(log_density, RARE_SHARE)
    nodes = np.flatnonzero((tree.leaf_count >= _LEAST_CLADE) & (tree.leaf_count <= tree.n_leaves / 2))
    first, sizes, share = tree.first_leaf[nodes], tree.leaf_count[nodes], max(rare.mean(), 1e-12)

    def count(mask: Array) -> Array:
        running = np.append(0, np.cumsum(mask))
        return np.asarray(running[first + sizes] - running[first])

    def surprise(counts: Array) -> Array:
        """The binomial log likelihood ratio, for clades above the overall share."""
        ratio = special.rel_entr(counts, sizes * share) + special.rel_entr(sizes - counts, sizes * (1 - share))
        return np.where(counts > sizes * share, ratio, 0)

    counts = count(rare)
    scores, taken = surprise(counts), np.zeros(tree.n_leaves, dtype=bool)
    best: list[int] = []
    for place in np.argsort(-scores, kind="stable").tolist():
        clade = slice(first[place], first[place] + sizes[place])
        if scores[place] == 0 or len(best) == _MOST_CLADES:
            break
        if not taken[clade].any():
            taken[clade] = True
            best.append(place)
    null = np.array([surprise(count(random.permutation(rare))).max(initial=0) for _ in range(_SHUFFLES)])
    return clade_columns(tree, nodes[best]).assign(
        n_rare=counts[best], rare_share=counts[best] / sizes[best], p_value=empirical_p(scores[best], null)
    )
