"""Local variability of imputed expression, and change scores, a block of genes at a time."""

from functools import partial, reduce

import numpy as np
from scipy import sparse

from phylovision_cli.analysis.states.density.diffusion import in_memory_order
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.expression import Expression
from phylovision_cli.stats.workers import SERIAL, Workers, random_stream, slices

NEIGHBOURS = 15
IMPUTATION_STEPS = 3
SKETCH_COLUMNS = 256
_BLOCK_GENES = 64
_TILE_CELLS = 192
_LEAST_SCORED = 1500
_SCORED_VALUES = 15_000_000


class LocalVariability:
    """Of gene g in cell i: the greatest, over i's neighbours, of (difference in g)^2 / (that over all genes).

    Differences are of imputed values, T^3 L. Those are too many to keep, so they are made once for the distances, and
    again for the ratios. With a `seed`, the distances come from a sketch: sums of genes with random signs.
    """

    def __init__(
        self,
        expression: Expression,
        transitions: Sparse,
        neighbours: Array,
        workers: Workers = SERIAL,
        seed: int | None = None,
    ) -> None:
        self._order = in_memory_order(transitions)
        self._place = np.argsort(self._order).astype(np.int32)
        self._transitions = sparse.csr_array(transitions, dtype=np.float32)[self._order][
            :, self._order
        ].sorted_indices()
        self._neighbours = np.ascontiguousarray(self._place[neighbours[self._order, :NEIGHBOURS]].T)
        self._expression, self._workers = expression, workers
        self._tiles = slices(len(neighbours), _TILE_CELLS)
        genes = np.arange(len(expression.genes))
        if seed is None:
            blocks = [partial(self._logs, genes[block]) for block in slices(len(genes), _BLOCK_GENES)]
        else:
            signs = random_stream(seed, "sketch").choice(np.array([-1, 1], dtype=np.float32), len(genes))
            columns = np.array_split(genes, SKETCH_COLUMNS)
            blocks = [partial(self._sketch, columns[block], signs) for block in slices(len(columns), _BLOCK_GENES)]
        parts = workers.map(
            lambda part: reduce(np.add, (self._squared_distances(values()) for values in blocks[part])),
            slices(len(blocks), -(-len(blocks) // 16)),
        )
        squared = np.sum(parts, axis=0)
        # Copies of a cell differ only by rounding, which is no change.
        self._inverse = np.divide(1, squared, out=np.zeros_like(squared), where=squared > 1e-8).astype(np.float32)

    def of(self, genes: Array) -> Array:
        """Cells × genes."""
        blocks = slices(len(genes), _BLOCK_GENES)
        return np.hstack(self._workers.map(lambda block: self._in_own_order(genes[block])[self._place], blocks))

    def weighted_sums(self, genes: Array, weights: Array) -> Array:
        """Genes × groups, for weights of shape groups × cells."""
        weights, blocks = weights.astype(np.float32)[:, self._order], slices(len(genes), _BLOCK_GENES)
        return np.hstack(self._workers.map(lambda block: weights @ self._in_own_order(genes[block]), blocks)).T

    def _logs(self, genes: Array) -> Array:
        block = self._expression.logs(genes, np.float32)
        in_own_order = sparse.csc_array((block.data, self._place[block.indices], block.indptr), shape=block.shape)
        return np.asarray(in_own_order.tocsr().toarray())

    def _sketch(self, columns: list[Array], signs: Array) -> Array:
        sums = np.array([self._expression.logs(genes, np.float32) @ signs[genes] for genes in columns])
        return np.ascontiguousarray(sums.T[self._order])

    def _imputed(self, values: Array) -> Array:
        for _ in range(IMPUTATION_STEPS):
            values = self._transitions @ values
        return values

    def _differences(self, imputed: Array, tile: slice) -> Array:
        """Neighbours × cells × genes, for few enough cells to stay in the cache."""
        differences = imputed.take(self._neighbours[:, tile], axis=0, mode="clip")
        differences -= imputed[tile]
        return np.asarray(differences)

    def _squared_distances(self, values: Array) -> Array:
        imputed = self._imputed(values)
        tiles = (self._differences(imputed, tile) for tile in self._tiles)
        return np.hstack(
            [np.einsum("ncg,ncg->nc", differences, differences) for differences in tiles], dtype=np.float64
        )

    def _in_own_order(self, genes: Array) -> Array:
        imputed = self._imputed(self._logs(genes))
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


def n_scored(expression: Expression) -> int:
    return min(max(_SCORED_VALUES // expression.n_cells, _LEAST_SCORED), len(expression.genes))


def genes_to_score(expression: Expression, rarity: Array, structured: Array, workers: Workers = SERIAL) -> Array:
    """All of them, if that is cheap. Or else those that vary most, in all cells and in rare ones.

    A gene's share of a distance goes with its variance, so the others could not come near the top.
    """
    if (n_wanted := n_scored(expression)) == len(expression.genes):
        return np.arange(len(expression.genes))

    def spread_in_rare_cells(genes: Array) -> Array:
        logs, mean = expression.logs(genes, np.float32), expression.gene_mean[genes]
        first = weights @ logs
        logs.data **= 2
        return np.asarray(weights @ logs - 2 * mean * first + mean**2)

    weights = rarity.astype(np.float32)
    spread = expression.gene_variance + np.concatenate(workers.map(spread_in_rare_cells, expression.blocks()))
    spread[structured] *= 4  # their variance is shared by neighbours, so imputing does not smooth it away
    return np.sort(np.argsort(-spread, kind="stable")[:n_wanted])
