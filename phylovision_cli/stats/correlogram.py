"""Measures how alike two cells are by the size of the clade in which they part, and tests how fast that fades.

With S a clade's sum of a standardised trait, the pairs that part at a node have the product sum S² less the children's
S². Nodes are pooled by size, 2-4, 5-16, 17-64 cells and so on, and within a pool those terms cancel but at its edges.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.significance import false_discovery_rate, three_moment_tail

NEAR, FAR = 0, 2
"""The pools of 2-4 and of 17-64 cells."""

SHORT_LIVED, LASTING = "short-lived", "lasting"
_LEAST_LASTING, _MOST_SHORT_LIVED = 0.25, 0.1
"""Far as a share of near. Between the two, nothing is said."""
_RULED_OUT = 0.4
"""About the share that drift leaves. A short-lived trait must have significantly less."""
_LEAST_CLADES = 8
_CLEAR_SDS = 3


class Curves(NamedTuple):
    """Over ordered pairs of cells, pools × clades × traits. Pools past `FAR` have all theirs in the first clade."""

    products: Array
    pairs: Array
    far_variance: Array
    """Clades × traits: of the products in `FAR`, if the smaller clades that meet there had nothing in common."""

    @property
    def likeness(self) -> Array:
        """Pools × traits."""
        n_pairs = self.pairs.sum(axis=1)
        return np.asarray(self.products.sum(axis=1) / np.where(n_pairs > 0, n_pairs, np.nan))


class Correlogram:
    """The largest clades of up to 64 cells are replicates, so sums are kept for each of those."""

    def __init__(self, tree: Tree) -> None:
        pool = np.searchsorted(4 ** np.arange(32), tree.leaf_count) - 1
        self._n_pools = max(pool[0], FAR) + 1
        above = np.append(self._n_pools, pool[tree.parent[1:]])
        clade = np.maximum(np.cumsum((pool <= FAR) & (above > FAR)) - 1, 0)
        self._n_clades, edges = clade[-1] + 1, np.flatnonzero(pool != above)
        self._first, self._sizes = tree.first_leaf[edges], tree.leaf_count[edges]
        self._tops, self._bottoms = (self._pooling(pools[edges], clade[edges]) for pools in (pool, above))

    def _pooling(self, pool: Array, clade: Array) -> Sparse:
        """Adds up the nodes of each pool and clade. A leaf has no pool, nor has the root's parent."""
        nodes = np.flatnonzero((pool >= 0) & (pool < self._n_pools))
        places = (pool * self._n_clades + np.where(pool <= FAR, clade, 0))[nodes]
        shape = self._n_pools * self._n_clades, len(pool)
        return sparse.csr_array((np.ones(len(nodes)), (places, nodes)), shape=shape)

    def _squared_sums(self, values: Array) -> Array:
        running = np.zeros((len(values), values.shape[1] + 1))
        np.cumsum(values, axis=1, dtype=np.float64, out=running[:, 1:])
        return np.asarray(np.square(running[:, self._first + self._sizes] - running[:, self._first]).T, order="C")

    def curves(self, traits: Array) -> Curves:
        present, shape = ~np.isnan(traits), (self._n_pools, self._n_clades, -1)
        centred = np.nan_to_num(traits - np.nanmean(traits, axis=1, keepdims=True))
        variance = np.square(centred).sum(axis=1, dtype=np.float64) / present.sum(axis=1)
        squares = self._squared_sums(centred) / np.maximum(variance, 1e-300)
        tops, bottoms = ((pooling @ squares).reshape(shape) for pooling in (self._tops, self._bottoms))
        pairs = (self._tops - self._bottoms) @ self._squared_sums(present[:1] if present.all() else present)
        fourth_powers = (self._bottoms @ np.square(squares)).reshape(shape)
        far_variance = 2 * np.maximum(np.square(bottoms[FAR]) - fourth_powers[FAR], 0)
        return Curves(tops - bottoms, np.broadcast_to(pairs.reshape(shape), tops.shape), far_variance)


def duration_p(curves: Curves) -> Array:
    """2 × traits: the p of short-lived, and of lasting."""
    near, far = curves.likeness[[NEAR, FAR]]
    short_lived = np.where(far <= _MOST_SHORT_LIVED * near, _p_of_fading(curves), 1)
    lasting = np.where(far >= _LEAST_LASTING * near, _p_of_any_far(curves), 1)
    return np.where(np.isnan(near + far), np.nan, [short_lived, lasting])


def _p_of_any_far(curves: Curves) -> Array:
    """By chance each clade's sum is about a centred chi square, scaled by its own spread: outliers gain nothing."""
    variance = np.maximum(curves.far_variance.sum(axis=0), 1e-100)
    skewness = 8**0.5 * np.sum(curves.far_variance**1.5, axis=0) / variance**1.5
    return three_moment_tail(curves.products[FAR].sum(axis=0) / np.sqrt(variance), skewness)


def _p_of_fading(curves: Curves) -> Array:
    """The variance of the clades' means is far plus noise, and its estimate is about a scaled chi square."""
    near, far = curves.likeness[[NEAR, FAR]]
    near_pairs, far_pairs = np.maximum(curves.pairs[[NEAR, FAR]].sum(axis=1), 1)
    near_error = np.linalg.norm(curves.products[NEAR] - near * curves.pairs[NEAR], axis=0) / near_pairs
    freedom = far_pairs**2 / np.maximum(np.square(curves.pairs[FAR]).sum(axis=0), 1)
    noise = np.sqrt(curves.far_variance.sum(axis=0) * freedom / 2) / far_pairs
    ruled_out = np.maximum(_RULED_OUT * (near - near_error), 1e-100)
    p_values = special.gammainc(freedom / 2, freedom / 2 * (np.maximum(far, 0) + noise) / (ruled_out + noise))
    n_clades = np.count_nonzero(curves.pairs[[NEAR, FAR]], axis=1).min(axis=0)
    return np.where((n_clades >= _LEAST_CLADES) & (near > _CLEAR_SDS * near_error), p_values, 1)


def duration_calls(p_values: Array) -> pd.DataFrame:
    """Each of the two has its own FDR, so that many calls of one ease no call of the other."""
    fdr = np.minimum(*map(false_discovery_rate, p_values))
    duration = pd.Series(np.where(p_values[1] < p_values[0], LASTING, SHORT_LIVED), dtype=object)
    return pd.DataFrame(
        {"duration": duration.where(fdr < SIGNIFICANT_FDR), "p_value": p_values.min(axis=0), "fdr": fdr}
    )
