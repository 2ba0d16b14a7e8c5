"""Finds the genes that change fastest among the rare cells of each group, from their local variability."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.analysis.prepare.latent_space import VARIABLE_GENES
from phylovision_cli.analysis.prepare.tree_clusters import TREE_CLUSTER
from phylovision_cli.analysis.states.density.outputs import (
    BRANCH,
    CHANGE_GENES,
    CHANGE_SCORES,
    ON_BRANCH,
    VARIABILITY,
)
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.names import unused_name
from phylovision_cli.stats.diffusion import in_memory_order
from phylovision_cli.stats.workers import SERIAL, Workers, random_stream, slices

COMPARED_NEIGHBOURS = 15
IMPUTATION_STEPS = 3
SKETCH_COLUMNS = 256
_BLOCK_GENES = 32
_TILE_CELLS = 384
MOST_SCORED = 1500

_GENES_LISTED = 50
_TRACKS_PER_GROUP = 10
_MOST_TRACKS = 120


class LocalVariability:
    """Measures how fast each gene changes around each cell, which is its local variability.

    For gene g in cell i it is the greatest, over i's neighbours, of the squared difference in g divided by the squared
    difference over all genes.

    Differences are of imputed values, T^3 L, for the diffusion operator T and the logs L. Those are too many to keep,
    so they are made once for the distances, and again for the ratios. With a `seed`, the distances come from a sketch:
    sums of genes with random signs.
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
        self._neighbours = np.ascontiguousarray(self._place[neighbours[self._order, :COMPARED_NEIGHBOURS]].T)
        self._expression, self._workers = expression, workers
        self._tiles = slices(len(neighbours), _TILE_CELLS)
        genes = np.arange(len(expression.genes))
        if seed is None:
            blocks = [partial(self._logs, genes[block]) for block in slices(len(genes), _BLOCK_GENES)]
        else:
            signs = random_stream(seed, "sketch").choice(np.array([-1, 1], dtype=np.float32), len(genes))
            # Genes are dealt out by variance, since two strong ones in one sum could cancel.
            by_variance = np.argsort(-expression.gene_variance, kind="stable")
            columns = [np.sort(by_variance[first::SKETCH_COLUMNS]) for first in range(SKETCH_COLUMNS)]
            blocks = [partial(self._sketch, columns[block], signs) for block in slices(len(columns), _BLOCK_GENES)]
        parts = workers.map(
            lambda part: reduce(np.add, (self._squared_distances(values()) for values in blocks[part])),
            slices(len(blocks), -(-len(blocks) // 4)),
        )
        squared = reduce(np.add, parts)
        # Copies of a cell differ only by rounding, which is no change.
        self._inverse = np.divide(1, squared, out=np.zeros_like(squared), where=squared > 1e-8).astype(np.float32)

    def of(self, genes: Array) -> Array:
        """Return the local variability of the given genes in every cell, as cells × genes."""
        blocks = slices(len(genes), _BLOCK_GENES)
        return np.hstack(self._workers.map(lambda block: self._in_own_order(genes[block])[self._place], blocks))

    def weighted_sums(self, genes: Array, weights: Array) -> Array:
        """Sum each gene's local variability over cells with each row of `weights`, and return genes × rows."""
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
        """Return each neighbour's values less the cell's own, as neighbours × cells × genes, for one tile of cells."""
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
    """Return weights that favour the cells in rare states, with a row that sums to 1 for each mask in `groups`.

    A cell's weight goes with e^-f, where f is its log density, clipped below at the 5th percentile.
    """
    clipped = np.where(groups, np.maximum(log_density, np.percentile(log_density, 5)), np.inf)
    weights = np.exp(clipped.min(axis=1, keepdims=True) - clipped)
    weights[weights < 1e-20] = 0
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def genes_to_score(expression: Expression, rarity: Array, structured: Array, workers: Workers = SERIAL) -> Array:
    """Return the positions of the genes that get a change score.

    All do if there are at most 1,500, and otherwise those that vary most, in all cells and in rare ones. A gene's share
    of a distance goes with its variance, so the others could not come near the top. `rarity` weighs the cells, and
    `structured` holds the positions of the variable genes, whose variance counts four times.
    """
    if len(expression.genes) <= MOST_SCORED:
        return np.arange(len(expression.genes))

    def spread_in_rare_cells(genes: Array) -> Array:
        logs, mean = expression.logs(genes, np.float32), expression.gene_mean[genes]
        first = weights @ logs
        logs.data **= 2
        return np.asarray(weights @ logs - 2 * mean * first + mean**2)

    weights = rarity.astype(np.float32)
    spread = expression.gene_variance + np.concatenate(workers.map(spread_in_rare_cells, expression.blocks()))
    spread[structured] *= 4  # their variance is shared by neighbours, so imputing does not smooth it away
    return np.sort(np.argsort(-spread, kind="stable")[:MOST_SCORED])


class _Group(NamedTuple):
    variable: str | None
    level: str
    cells: Array

    @property
    def heading(self) -> str:
        """Return the heading of this group's column in the table of change scores."""
        if self.variable is None:
            return self.level
        return self.variable if self.level == ON_BRANCH else f"{self.variable}={self.level}"


def add_change_scores(study: Study, transitions: Sparse, neighbours: Array, log_density: Array) -> None:
    """Add each gene's change score in each group of cells: its local variability, weighted towards rare states.

    Of many genes, only those that vary most are scored. Also add each group's 50 genes whose score most exceeds
    their unweighted mean, and the local variability of the very best of those in every cell.
    """
    groups, expression = _groups(study), study.expression
    masks = np.array([group.cells for group in groups])
    rarity, evenly = rarity_weights(log_density, masks), masks / masks.sum(axis=1, keepdims=True)
    of_relatives = (
        rarity.astype(study.graph.weights.dtype) @ study.graph.weights if study.has_kinship else np.full_like(rarity, 0)
    )
    structured = study.findings.values.get(VARIABLE_GENES, np.empty(0, dtype=int))
    scored = genes_to_score(expression, rarity[0], structured, study.workers)
    genes, sketch_seed = expression.genes[scored], None if len(scored) == len(expression.genes) else study.settings.seed
    variability = LocalVariability(expression, transitions, neighbours, study.workers, sketch_seed)
    weights = np.vstack([rarity, evenly, of_relatives], dtype=np.float32)
    scores, even_scores, kin_scores = np.hsplit(variability.weighted_sums(scored, weights), 3)
    # A gene that varies much has a high score everywhere, so what marks rare states is the excess over all cells alike.
    excess = scores - even_scores
    ratios = [scores / np.where(baseline > 0, baseline, np.nan) for baseline in (even_scores, kin_scores)]
    measures = np.stack([scores, excess, *ratios], axis=2)
    best_genes = np.argsort(-excess, axis=0, kind="stable")[:_GENES_LISTED]
    listed = [
        (group.variable, group.level, genes[gene], *measures[gene, place])
        for of_each_group in best_genes
        for place, (gene, group) in enumerate(zip(of_each_group, groups, strict=True))
    ]
    tracked = pd.unique(best_genes[:_TRACKS_PER_GROUP].ravel())[:_MOST_TRACKS]
    study.add(CHANGE_SCORES, _score_table(scores, genes, groups, expression.genes))
    study.add(CHANGE_GENES, pd.DataFrame(listed, columns=list(CHANGE_GENES.columns)))
    study.add(VARIABILITY, pd.DataFrame(variability.of(scored[tracked]), columns=genes[tracked], copy=False))


def _score_table(scores: Array, genes: pd.Index, groups: list[_Group], every_gene: pd.Index) -> pd.DataFrame:
    """Return the change scores with a row for every gene and a column for each group. Unscored genes have NaN."""
    headings: list[str] = []
    for group in groups:
        headings.append(unused_name(group.heading, [*headings, "gene"]))
    table = pd.DataFrame(scores, columns=headings, index=genes).reindex(every_gene.rename("gene"))
    return table.sort_values("all", ascending=False, kind="stable").reset_index()


def _groups(study: Study) -> list[_Group]:
    """Return the groups to be scored: all cells, each branch, each level of one label, and each tree cluster."""
    findings = study.findings
    levels = [(one, ON_BRANCH) for one in findings.of_family(BRANCH)]
    for one in [*filter(None, [study.labels.grouping_column()]), *findings.of_family(TREE_CLUSTER)]:
        levels += [(one, level) for level in one.values.cat.categories]
    groups = (_Group(one.name, level, (one.values == level).to_numpy()) for one, level in levels)
    return [_Group(None, "all", np.ones(study.n_cells, dtype=bool)), *(group for group in groups if group.cells.any())]
