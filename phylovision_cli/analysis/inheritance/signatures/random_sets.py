"""Tests each signature's autocorrelation (C′) against that of random gene sets of about its size and sign balance."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster import vq

from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.expression import Expression
from phylovision_cli.stats.gene_sets import expression_bins
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.neighbours import kmeans_centres
from phylovision_cli.stats.ranks import average_ranks
from phylovision_cli.stats.significance import DRAWS, combined_p, false_discovery_rate, fitted_tail_p
from phylovision_cli.stats.workers import (
    MOST_SAMPLED_CELLS,
    SERIAL,
    Workers,
    null_stream,
    row_blocks,
    slices,
    spread_stretches,
)

Statistic = Callable[[Array], Array]
"""Such a function takes scores (sets × cells) to a number for each set on each neighbour graph (graphs × sets)."""

MOST_GROUPS = 5
_GATHERED_VALUES = 200_000
_DRAWS_OF_LIKE_EXPRESSION = 400

_MOST_TESTED_AGAIN = 10
FEWEST_DRAWS, MOST_DRAWS = 1000, 10_000
_FDR_IN_DOUBT = (1e-5, 0.1)
"""More draws could change whether a set is called if its false discovery rate is between these."""
_DRAWN_VALUES = 2_500_000


def group_sets(weights: Sparse) -> tuple[Array, Array]:
    """Sort gene sets into at most five groups of like size and sign balance, which can share random sets.

    Return each set's group, and each group's typical numbers of genes of the commoner and the rarer sign (groups × 2).
    """
    sizes = np.diff(weights.indptr)
    positive = (weights > 0).sum(axis=1) / sizes
    # Negating a score changes no C', so only the balance matters, not which sign leads.
    shapes = np.column_stack([np.log10(sizes), np.maximum(positive, 1 - positive)])
    centres = np.unique(shapes, axis=0)
    if len(centres) > MOST_GROUPS:
        tries = (kmeans_centres(shapes, MOST_GROUPS, 20, null_stream("groups of sets", n)) for n in range(10))
        centres = min(tries, key=lambda centres: np.square(vq.vq(shapes, centres)[1]).sum())
    size = np.round(10 ** centres[:, 0])
    n_positive = np.round(size * centres[:, 1])
    return vq.vq(shapes, centres)[0], np.column_stack([n_positive, size - n_positive]).astype(np.int64)


def _across_scales(observed: Array, null: Array) -> Array:
    """Return one p for each set, from its statistics (scales × sets) and those of random sets (scales × draws)."""
    return combined_p(np.array([fitted_tail_p(own, draws) for own, draws in zip(observed, null, strict=True)]))


class RandomSets:
    """Scores random gene sets on one expression matrix, to give real sets their p-values.

    It holds the logs of the whole matrix in memory, so the matrix must be small.
    """

    def __init__(self, expression: Expression, workers: Workers = SERIAL) -> None:
        self._expression, self._workers = expression, workers
        self._by_gene = expression.logs(dtype=np.float32).T
        self._cell_mean, self._cell_sd = (one.astype(np.float32) for one in (expression.cell_mean, expression.cell_sd))

    def p_values(
        self, observed: Array, weights: Sparse, statistic: Statistic, n_draws: int, most_draws: int = 0
    ) -> Array:
        """Return each gene set's p-value against random sets of about the same size and sign balance.

        `observed` is the statistic of the real sets (graphs × sets), and `weights` holds their genes (sets × genes).
        The more sets there are, the further out in the tail a finding lies, and the more draws its p-value needs. So a
        group with a set in doubt then gets as many draws as there are sets, up to `most_draws`.
        """
        group_of, sizes = group_sets(weights)
        p_values = np.empty(len(group_of))

        def test(groups: Array, count: int) -> None:
            def draw(block: slice) -> Array:
                scores = self.scores(sizes, block.stop - block.start, null_stream("sets", block.start))
                return np.stack([statistic(scores[group]) for group in groups])

            draws = np.concatenate(self._workers.map(draw, row_blocks(count, self._expression.n_cells)), axis=2)
            for group, null in zip(groups, draws, strict=True):
                p_values[group_of == group] = _across_scales(observed[:, group_of == group], null)

        test(np.arange(len(sizes)), n_draws)
        fdr, n_more = false_discovery_rate(p_values), min(len(group_of), most_draws)
        in_doubt = np.unique(group_of[(fdr > _FDR_IN_DOUBT[0]) & (fdr < _FDR_IN_DOUBT[1])])
        if n_more > n_draws and len(in_doubt):
            test(in_doubt, n_more)
        return p_values

    def p_values_among_like(self, observed: Array, weights: Sparse, statistic: Statistic) -> Array:
        """Return each gene set's p-value against random sets whose genes match its own in mean expression."""
        bins = expression_bins(self._expression, np.arange(weights.shape[1]))
        members = [np.flatnonzero(bins == one) for one in range(bins.max() + 1)]

        def p_value(row: int) -> float:
            own, random = weights[[row]], null_stream("like expression", row)
            signs = own.data[np.argsort(bins[own.indices], kind="stable")].astype(np.float32)
            counts = np.bincount(bins[own.indices], minlength=len(members))

            def score() -> Array:
                like = [random.choice(genes, n, replace=False) for genes, n in zip(members, counts, strict=True) if n]
                total = signs @ self._by_gene[np.concatenate(like)]
                return np.asarray((total - signs.sum() * self._cell_mean) / (np.abs(signs).sum() * self._cell_sd))

            null = statistic(np.array([score() for _ in range(_DRAWS_OF_LIKE_EXPRESSION)]))
            return float(_across_scales(observed[:, [row]], null)[0])

        return np.array(self._workers.map(p_value, range(weights.shape[0])))

    def scores(self, sizes: Array, count: int, random: np.random.Generator) -> Array:
        """Draw `count` random gene sets for each group of `sizes`, and return their scores as groups × count × cells.

        One draw of genes serves all groups, which take positive genes from its front and negative ones from its back.
        """
        by_gene, (n_genes, n_cells) = self._by_gene, self._by_gene.shape
        n_drawn = min(int(sizes.max(axis=0).sum()), n_genes)
        cuts = np.unique([0, *sizes[:, 0], *(n_drawn - sizes[:, 1]), n_drawn])
        signs = (cuts[1:] <= sizes[:, :1]).astype(np.float32) - (cuts[:-1] >= n_drawn - sizes[:, 1:])
        offset = (sizes[:, :1] - sizes[:, 1:]).astype(np.float32) * self._cell_mean
        scale = 1 / (sizes.sum(axis=1, keepdims=True, dtype=np.float32) * self._cell_sd)
        scores = np.empty((len(sizes), count, n_cells), dtype=np.float32)
        for draws in slices(count, max(_GATHERED_VALUES * n_genes // (n_drawn * by_gene.nnz), 1)):
            drawn = np.array([random.choice(n_genes, n_drawn, replace=False) for _ in range(draws.start, draws.stop)])
            genes = by_gene[drawn.ravel()]
            starts = np.append(np.add.outer(n_drawn * np.arange(len(drawn)), cuts[:-1]), drawn.size)
            # With the rows between two cuts joined into one, toarray adds them up.
            stretches = sparse.csr_array(
                (genes.data, genes.indices, genes.indptr[starts]), shape=(len(starts) - 1, n_cells)
            )
            sums = signs @ stretches.toarray().reshape(len(drawn), len(cuts) - 1, -1)
            scores[:, draws] = ((sums - offset) * scale).transpose(1, 0, 2)
        return scores


def published_c_primes(study: Study, graphs: Sequence[Graph], scores: Array) -> Array:
    """Return the autocorrelation C′ (1 − Geary's C) of each set's scores as VISION defines it, as graphs × sets."""
    within = study.labels.within

    def measure(block: Array) -> Array:
        ranks = average_ranks(within.centre(block) if len(within) > 1 else block)
        return np.array([graph.c_prime(ranks) for graph in graphs])

    return over_blocks(study, measure, scores)


def adjusted_c_primes(study: Study, graphs: Sequence[Graph], scores: Array) -> Array:
    """Return the autocorrelation C′ of each set's scores once depth is taken out of them, as graphs × sets.

    Sequencing depth moves every score a little, so where relatives share their depth any set would seem to be
    inherited.
    """
    return over_blocks(study, partial(_adjusted_c_primes, study, graphs), scores)


class SetTests:
    """Tests the depth-adjusted autocorrelation (C′) of signatures against that of random gene sets.

    How far C′ varies between random sets hardly falls with more cells. So past `MOST_SAMPLED_CELLS`, real and random
    sets alike are measured in evenly spaced stretches of the tree, which keep close relatives together.
    """

    def __init__(self, study: Study, sets: GeneSets, scores: Array, most_cells: int = MOST_SAMPLED_CELLS) -> None:
        self.sample, self.scores, self._weights = study, scores, sets.weights
        if study.n_cells > most_cells:
            cells = spread_stretches(study.n_cells, most_cells)
            self.sample, self.scores = study.among(cells), scores[:, cells]
        self._random = RandomSets(self.sample.expression, study.workers)

    def against_random_sets(self, scales: Sequence[Graph], observed: Array, n_draws: int | None = None) -> Array:
        """Return each signature's p-value against random sets, combined over the given graphs of the sampled cells.

        `observed` holds the adjusted C′ on those graphs (graphs × sets). Without `n_draws`, a small sample gets more
        draws than a large one, and a close call among many sets gets more still.
        """
        affordable = min(max(_DRAWN_VALUES // self.sample.n_cells, FEWEST_DRAWS), DRAWS)
        statistic = partial(_adjusted_c_primes, self.sample, scales)
        return self._random.p_values(observed, self._weights, statistic, n_draws or affordable, n_draws or MOST_DRAWS)

    def against_like_expression(self, significant: Array) -> pd.Series:
        """Return the p-values of the first ten `significant` signatures against random sets of like expression.

        `significant` lists positions of signatures, the best first, and the result is indexed by them. Where all genes
        drift, any well-expressed set beats plain random sets, so a claim needs this test too.
        """
        if not len(places := significant[:_MOST_TESTED_AGAIN]):
            return pd.Series(dtype=np.float64)
        statistic = partial(_adjusted_c_primes, self.sample, self.sample.scales)
        p_values = self._random.p_values_among_like(statistic(self.scores[places]), self._weights[places], statistic)
        return pd.Series(p_values, places)


def over_blocks(study: Study, statistic: Statistic, scores: Array) -> Array:
    """Apply a statistic to scores (sets × cells) in parallel, a block of sets at a time, and join the results."""
    blocks = row_blocks(len(scores), scores.shape[1], fewest=16)
    return np.concatenate(study.workers.map(lambda block: statistic(scores[block]), blocks), axis=-1)


def _adjusted_c_primes(study: Study, scales: Sequence[Graph], scores: Array) -> Array:
    ranks = average_ranks(study.adjustment(scores))
    return np.array([graph.c_prime(ranks) for graph in scales])
