"""How alike two cells are, by the size of the clade in which they part. It needs no branch lengths.

With S a clade's sum of a standardised trait, the pairs that part at a node have the product sum S² less the children's
S². Nodes are pooled by size, 2-4, 5-16, 17-64 cells and so on, and within a pool those terms cancel but at its edges.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.tree import Tree

NEAR, FAR = 0, 2
"""The pools of 2-4 and of 17-64 cells."""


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
