"""Local variability of imputed expression, and change scores, a block of genes at a time."""

from functools import reduce

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from phylovision_cli.analysis.kernels.workers import SERIAL, Workers, slices
from phylovision_cli.model.arrays import Array, Sparse

NEIGHBOURS = 15
IMPUTATION_STEPS = 3
_BLOCK_GENES = 128
_TILE_CELLS = 96
_SUMS = 16


class LocalVariability:
    """Of gene g in cell i: the greatest, over i's neighbours, of (difference in g)^2 / (that over all genes).

    Differences are of imputed values, T^3 L. Those are too many to keep, so they are made once for the distances, and
    again for the ratios.
    """

    def __init__(self, logged: Sparse, transitions: Sparse, neighbours: Array, workers: Workers = SERIAL) -> None:
        # In this order a cell's neighbours lie near it in memory.
        self._order = reverse_cuthill_mckee(sparse.csr_matrix(transitions), symmetric_mode=True)
        self._place = np.argsort(self._order).astype(np.int32)
        self._transitions = sparse.csr_array(
            transitions[self._order][:, self._order], dtype=np.float32
        ).sorted_indices()
        self._neighbours = np.ascontiguousarray(self._place[neighbours[self._order, :NEIGHBOURS]].T)
        self._logged, self._workers = logged, workers
        self._tiles = slices(len(neighbours), _TILE_CELLS)
        blocks = slices(logged.shape[1], _BLOCK_GENES)
        parts = workers.map(
            lambda part: reduce(np.add, map(self._squared_distances, blocks[part])),
            slices(len(blocks), -(-len(blocks) // _SUMS)),
        )
        squared = np.sum(parts, axis=0)
        # Copies of a cell differ only by rounding, which is no change.
        self._inverse = np.divide(1, squared, out=np.zeros_like(squared), where=squared > 1e-8).astype(np.float32)

    def of(self, genes: Array) -> Array:
        """Cells × genes."""
        return np.asarray(self._in_own_order(genes)[self._place])

    def weighted_sums(self, weights: Array) -> Array:
        """Genes × groups, for weights of shape groups × cells."""
        weights = weights[:, self._order].astype(np.float32)
        blocks = slices(self._logged.shape[1], _BLOCK_GENES)
        return np.hstack(self._workers.map(lambda genes: weights @ self._in_own_order(genes), blocks)).T

    def _imputed(self, genes: Array | slice) -> Array:
        block = self._logged[:, genes]
        block = sparse.csc_array(
            (block.data.astype(np.float32), self._place[block.indices], block.indptr), shape=block.shape
        )
        values = block.tocsr().toarray()
        for _ in range(IMPUTATION_STEPS):
            values = self._transitions @ values
        return np.asarray(values)

    def _differences(self, imputed: Array, tile: slice) -> Array:
        """Neighbours × cells × genes, for few enough cells to stay in the cache."""
        differences = imputed.take(self._neighbours[:, tile], axis=0, mode="clip")
        differences -= imputed[tile]
        return np.asarray(differences)

    def _squared_distances(self, genes: slice) -> Array:
        imputed = self._imputed(genes)
        tiles = (self._differences(imputed, tile) for tile in self._tiles)
        return np.hstack(
            [np.einsum("ncg,ncg->nc", differences, differences) for differences in tiles], dtype=np.float64
        )

    def _in_own_order(self, genes: Array | slice) -> Array:
        imputed = self._imputed(genes)
        variability = np.empty_like(imputed)
        for tile in self._tiles:
            ratios = self._differences(imputed, tile)
            ratios *= ratios
            ratios *= self._inverse[:, tile, None]
            ratios.max(axis=0, out=variability[tile])
        return variability


def rarity_weights(log_density: Array, groups: Array) -> Array:
    """For each mask in `groups`: e^-f over its cells, summing to 1, with f clipped below at its 5th percentile."""
    clipped = np.where(groups, np.maximum(log_density, np.percentile(log_density, 5)), np.inf)
    weights = np.exp(clipped.min(axis=1, keepdims=True) - clipped)
    weights[weights < 1e-20] = 0
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
