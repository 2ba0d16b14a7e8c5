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
"""These number the pools of clades with 2-4 cells (near relatives) and with 17-64 cells (far relatives)."""

SHORT_LIVED, LASTING = "short-lived", "lasting"
LEAST_LASTING, MOST_SHORT_LIVED = 0.25, 0.1
"""These bound far likeness as a share of near likeness, for a lasting and a short-lived trait.

Between the two, nothing is said.
"""
RULED_OUT = 0.4
"""Brownian motion leaves about this share of near likeness among far relatives.

A short-lived trait must have significantly less.
"""
_LEAST_CLADES = 8
_CLEAR_SDS = 3


class Curves(NamedTuple):
    """Holds the sums over ordered pairs of cells from which traits' curves of likeness are made.

    `products` and `pairs` are pools × clades × traits. Pools past `FAR` have all their sums in the first clade.
    """

    products: Array
    pairs: Array
    far_variance: Array
    """This is the variance of the products in `FAR` if the smaller clades that meet there were independent.

    It is clades × traits.
    """

    @property
    def likeness(self) -> Array:
        """Return the mean product of two cells' standardised values in each pool of clade sizes, as pools × traits."""
        n_pairs = self.pairs.sum(axis=1)
        return np.asarray(self.products.sum(axis=1) / np.where(n_pairs > 0, n_pairs, np.nan))


class Correlogram:
    """Measures traits' correlation between two cells by the size of the smallest clade that holds both.

    The largest clades of up to 64 cells serve as replicates, so sums are kept for each of those.
    """

    def __init__(self, tree: Tree) -> None:
        pool = np.searchsorted(4 ** np.arange(32), tree.leaf_count) - 1
        self._n_pools = max(pool[0], FAR) + 1
        above = np.append(self._n_pools, pool[tree.parent[1:]])
        clade = np.maximum(np.cumsum((pool <= FAR) & (above > FAR)) - 1, 0)
        self._n_clades, edges = clade[-1] + 1, np.flatnonzero(pool != above)
        self._first, self._sizes = tree.first_leaf[edges], tree.leaf_count[edges]
        self._tops, self._bottoms = (self._pooling(pools[edges], clade[edges]) for pools in (pool, above))

    def _pooling(self, pool: Array, clade: Array) -> Sparse:
        """Build a matrix that sums the nodes of each pool and clade. Leaves and the root's parent have no pool."""
        nodes = np.flatnonzero((pool >= 0) & (pool < self._n_pools))
        places = (pool * self._n_clades + np.where(pool <= FAR, clade, 0))[nodes]
        shape = self._n_pools * self._n_clades, len(pool)
        return sparse.csr_array((np.ones(len(nodes)), (places, nodes)), shape=shape)

    def _squared_sums(self, values: Array) -> Array:
        running = np.zeros((len(values), values.shape[1] + 1))
        np.cumsum(values, axis=1, dtype=np.float64, out=running[:, 1:])
        return np.asarray(np.square(running[:, self._first + self._sizes] - running[:, self._first]).T, order="C")

    def curves(self, traits: Array) -> Curves:
        """Return the sums that give each trait's likeness by clade size. `traits` is traits × cells, with any NaN."""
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
    """Return each trait's p-value for being short-lived and its p-value for being lasting, as 2 × traits.

    The first is 1 unless far likeness is at most 0.1 of near likeness, and the second is 1 unless it is at least 0.25.
    Both are NaN for a trait without near or without far pairs of cells.
    """
    near, far = curves.likeness[[NEAR, FAR]]
    short_lived = np.where(far <= MOST_SHORT_LIVED * near, _p_of_fading(curves), 1)
    lasting = np.where(far >= LEAST_LASTING * near, _p_of_any_far(curves), 1)
    return np.where(np.isnan(near + far), np.nan, [short_lived, lasting])


def _p_of_any_far(curves: Curves) -> Array:
    """Return each trait's p-value for any likeness among far relatives.

    By chance each clade's sum is about a centred chi square, scaled by its own spread, so outliers gain nothing.
    """
    variance = np.maximum(curves.far_variance.sum(axis=0), 1e-100)
    skewness = 8**0.5 * np.sum(curves.far_variance**1.5, axis=0) / variance**1.5
    return three_moment_tail(curves.products[FAR].sum(axis=0) / np.sqrt(variance), skewness)


def _p_of_fading(curves: Curves) -> Array:
    """Return each trait's p-value for keeping less likeness among far relatives than Brownian motion would.

    The variance of the clades' means is far likeness plus noise, and its estimate is about a scaled chi square. The
    p-value is 1 unless near likeness is over three standard errors above 0, and eight clades or more have pairs at each
    distance.
    """
    near, far = curves.likeness[[NEAR, FAR]]
    near_pairs, far_pairs = np.maximum(curves.pairs[[NEAR, FAR]].sum(axis=1), 1)
    near_error = np.linalg.norm(curves.products[NEAR] - near * curves.pairs[NEAR], axis=0) / near_pairs
    freedom = far_pairs**2 / np.maximum(np.square(curves.pairs[FAR]).sum(axis=0), 1)
    noise = np.sqrt(curves.far_variance.sum(axis=0) * freedom / 2) / far_pairs
    ruled_out = np.maximum(RULED_OUT * (near - near_error), 1e-100)
    p_values = special.gammainc(freedom / 2, freedom / 2 * (np.maximum(far, 0) + noise) / (ruled_out + noise))
    n_clades = np.count_nonzero(curves.pairs[[NEAR, FAR]], axis=1).min(axis=0)
    return np.where((n_clades >= _LEAST_CLADES) & (near > _CLEAR_SDS * near_error), p_values, 1)


def duration_calls(p_values: Array) -> pd.DataFrame:
    """Call each trait short-lived, lasting or neither, from the p-values (2 × traits) that `duration_p` gives.

    Return a table with a row for each trait, which has `duration`, and the lesser `p_value` and `fdr` of the two calls.
    `duration` is missing unless that FDR is under 0.05. Each of the two calls has its own FDR, so that many calls of
    one ease no call of the other.
    """
    fdr = np.minimum(*map(false_discovery_rate, p_values))
    duration = pd.Series(np.where(p_values[1] < p_values[0], LASTING, SHORT_LIVED), dtype=object)
    return pd.DataFrame(
        {"duration": duration.where(fdr < SIGNIFICANT_FDR), "p_value": p_values.min(axis=0), "fdr": fdr}
    )
