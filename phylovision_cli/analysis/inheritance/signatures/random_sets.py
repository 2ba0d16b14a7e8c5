"""Tests each signature's autocorrelation (C′) against that of random gene sets of about its size and sign balance."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster import vq

from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.settings import SIGNIFICANT_FDR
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
_GATHERED_VALUES = 400_000
_DRAWS_OF_LIKE_EXPRESSION = 400

_MOST_TESTED_AGAIN = 10
FIRST_DRAWS, DRAWS_FOR_A_FINDING, MOST_DRAWS = 300, 1000, 10_000
_FDR_IN_DOUBT = (1e-5, 0.1)
"""More draws could change whether a set is called if its false discovery rate is between these."""
_FEW_FINDINGS = 10
_DRAWN_VALUES = 2_500_000


class SetGroups(NamedTuple):
    """Holds groups of gene sets that are alike enough in size and sign balance to share random sets."""

    of_set: Array
    """This gives each set's group."""
    sizes: Array
    """These are each group's typical numbers of genes of the commoner and the rarer sign, as groups × 2."""

    def p_values(self, observed: Array, nulls: Iterable[Array]) -> Array:
        """Return one p for each set, from its statistics (scales × sets) and each group's draws (scales × draws)."""
        p_values = np.empty(len(self.of_set))
        for group, null in enumerate(nulls):
            p_values[self.of_set == group] = _across_scales(observed[:, self.of_set == group], null)
        return p_values


def group_sets(weights: Sparse) -> SetGroups:
    """Sort gene sets (sets × genes) into at most five groups, by k-means on their log size and sign balance."""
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
    return SetGroups(vq.vq(shapes, centres)[0], np.column_stack([n_positive, size - n_positive]).astype(np.int64))


def _across_scales(observed: Array, null: Array) -> Array:
    """Return one p for each set, from its statistics (scales × sets) and those of random sets (scales × draws)."""
    return combined_p(np.array([fitted_tail_p(own, draws) for own, draws in zip(observed, null, strict=True)]))


def _draws_needed(p_values: Array, n_cells: int) -> Array:
    """Return how many random sets each real set must be compared with, given its p-value so far.

    Only a set with p < 0.05 can be significant, so the others need no more. A close call gets what the number of cells
    affords, or else one draw for each real set: the more there are, the further out in the tail a finding lies. But
    many findings bring the FDR's threshold back in, so past ten the number falls in proportion.
    """
    fdr = false_discovery_rate(p_values)
    n_found = max(int(np.count_nonzero(fdr < SIGNIFICANT_FDR)), _FEW_FINDINGS)
    for_a_close_call = max(min(_DRAWN_VALUES // n_cells, DRAWS), min(len(fdr) * _FEW_FINDINGS // n_found, MOST_DRAWS))
    is_close = (fdr > _FDR_IN_DOUBT[0]) & (fdr < _FDR_IN_DOUBT[1])
    return np.asarray((p_values < SIGNIFICANT_FDR) * np.maximum(DRAWS_FOR_A_FINDING, is_close * for_a_close_call))


def _drawn_genes(pool: Array, size: int, count: int, random: np.random.Generator) -> Array:
    """Draw `count` sets of `size` different genes from `pool`, as count × size.

    The pool is shuffled and dealt out until it runs short, and then shuffled anew. Each set is as random as if it were
    drawn alone, and together they cover the genes more evenly.
    """
    in_a_deal = min(len(pool) // size, count)
    shuffled = random.permuted(np.tile(pool, (-(-count // in_a_deal), 1)), axis=1)
    return shuffled[:, : in_a_deal * size].reshape(-1, size)[:count]


class RandomSets:
    """Scores random gene sets on one expression matrix, to give real sets their p-values.

    It holds the logs of the whole matrix in memory, so the matrix must be small.
    """

    def __init__(self, expression: Expression, workers: Workers = SERIAL) -> None:
        self._expression, self._workers = expression, workers
        self._by_gene = expression.logs(dtype=np.float32).T
        self._cell_mean, self._cell_sd = (one.astype(np.float32) for one in (expression.cell_mean, expression.cell_sd))

    def draws(self, sizes: Array, statistic: Statistic, count: int, turn: int = 0) -> Array:
        """Return the statistic of `count` random sets for each group of `sizes`, as groups × graphs × count.

        The draws of each `turn` are independent of those of any other.
        """
        n_cells = self._expression.n_cells

        def draw(block: slice) -> Array:
            scores = self.scores(sizes, block.stop - block.start, null_stream(f"sets {turn}", block.start))
            return statistic(scores.reshape(-1, n_cells)).reshape(-1, *scores.shape[:2]).swapaxes(0, 1)

        return np.concatenate(self._workers.map(draw, row_blocks(count, n_cells * len(sizes), fewest=16)), axis=2)

    def refined_p_values(self, observed: Array, groups: SetGroups, statistic: Statistic, first: Array) -> Array:
        """Return each gene set's p-value against the random sets of its group, with more draws where they matter.

        `observed` is the statistic of the real sets (graphs × sets), and `first` holds the first `draws`.
        """
        nulls, turn = list(first), 0
        while True:
            p_values, turn = groups.p_values(observed, nulls), turn + 1
            needed = np.zeros(len(nulls), dtype=np.int64)
            np.maximum.at(needed, groups.of_set, _draws_needed(p_values, self._expression.n_cells))
            n_drawn = np.array([null.shape[1] for null in nulls])
            if not len(short := np.flatnonzero(n_drawn < needed)):
                return p_values
            # A better p-value may show that a call is not close, so the draws are added a part at a time.
            count = np.minimum(needed - n_drawn, np.maximum(n_drawn, DRAWS_FOR_A_FINDING))[short].min()
            more = self.draws(groups.sizes[short], statistic, int(count), turn)
            for group, draws in zip(short, more, strict=True):
                nulls[group] = np.hstack([nulls[group], draws])

    def p_values_among_like(self, observed: Array, weights: Sparse, statistic: Statistic) -> Array:
        """Return each gene set's p-value against random sets whose genes match its own in mean expression."""
        bins = expression_bins(self._expression, np.arange(weights.shape[1]))

        def p_value(row: int) -> float:
            own, random, count = weights[[row]], null_stream("like expression", row), _DRAWS_OF_LIKE_EXPRESSION
            by_weight = np.argsort(own.data, kind="stable")
            own_bins, drawn = bins[own.indices[by_weight]], np.empty((count, own.nnz), dtype=np.int64)
            for one, size in zip(*np.unique(own_bins, return_counts=True), strict=True):
                drawn[:, own_bins == one] = _drawn_genes(np.flatnonzero(bins == one), size, count, random)
            blocks = row_blocks(count, self._expression.n_cells)
            null = np.hstack([statistic(self._scores(drawn[block], own.data[None, by_weight])[0]) for block in blocks])
            return float(_across_scales(observed[:, [row]], null)[0])

        return np.array(self._workers.map(p_value, range(weights.shape[0])))

    def scores(self, sizes: Array, count: int, random: np.random.Generator) -> Array:
        """Draw `count` random gene sets for each group of `sizes`, and return their scores as groups × count × cells.

        One draw of genes serves all groups, which take positive genes from its front and negative ones from its back.
        """
        n_genes = self._by_gene.shape[0]
        places = np.arange(min(sizes.max(axis=0).sum(), n_genes))
        signs = (places < sizes[:, :1]).astype(np.float64) - (places[::-1] < sizes[:, 1:])
        return self._scores(_drawn_genes(np.arange(n_genes), len(places), count, random), signs)

    def _scores(self, drawn: Array, weights: Array) -> Array:
        """Score each row of genes in `drawn` under each row of `weights`, and return weightings × draws × cells.

        Genes that lie side by side and have the same weights are summed first, so equal weights should lie together.
        """
        (count, size), n_cells = drawn.shape, self._expression.n_cells
        weights = (weights / np.abs(weights).sum(axis=1, keepdims=True)).astype(np.float32)
        cuts = np.flatnonzero(np.append(True, np.diff(weights).any(axis=0)))
        offset = weights.sum(axis=1, keepdims=True) * self._cell_mean
        scores = np.empty((len(weights), count, n_cells), dtype=np.float32)
        n_values = self._expression.detected[drawn].sum() + count * len(cuts) * n_cells // 4
        for draws in slices(count, max(_GATHERED_VALUES * count // n_values, 1)):
            genes = self._by_gene[drawn[draws].ravel()]
            starts = np.append(np.add.outer(np.arange(0, genes.shape[0], size), cuts), genes.shape[0])
            # With the rows between two cuts joined into one, toarray adds them up.
            stretches = sparse.csr_array(
                (genes.data, genes.indices, genes.indptr[starts]), shape=(len(starts) - 1, n_cells)
            )
            sums = weights[:, cuts] @ stretches.toarray().reshape(-1, len(cuts), n_cells)
            sums -= offset
            np.divide(sums, self._cell_sd, out=scores[:, draws].swapaxes(0, 1))
        return scores


def adjusted_c_primes(study: Study, graphs: Sequence[Graph], scores: Array) -> Array:
    """Return the autocorrelation C′ of each set's scores once depth is taken out of them, as graphs × sets.

    Sequencing depth moves every score a little, so where relatives share their depth any set would seem to be
    inherited.
    """
    return over_blocks(study, partial(_adjusted_c_primes, study, graphs), scores)


class SetTests:
    """Tests the depth-adjusted autocorrelation (C′) of signatures against that of random gene sets.

    How far C′ varies between random sets hardly falls with more cells. So past `MOST_SAMPLED_CELLS`, real and random
    sets alike are measured in that many: evenly spaced stretches of the tree, which keep close relatives together.
    """

    def __init__(self, study: Study, sets: GeneSets, scores: Array, most_cells: int = MOST_SAMPLED_CELLS) -> None:
        self.sample, self.scores, self._weights = study, scores, sets.weights
        if study.n_cells > most_cells:
            cells = spread_stretches(study.n_cells, most_cells)
            self.sample, self.scores = study.among(cells), scores.take(cells, axis=1)
        self._random = RandomSets(self.sample.expression, study.workers)

    def against_random_sets(self, observed: Array, scales: Sequence[Graph], others: Sequence[Graph] = ()) -> Array:
        """Return each signature's p-values against random sets, as tests × sets.

        The first test is combined over `scales`. One follows for each graph of `others`, which rests on the first
        draws alone. All are graphs of the sampled cells, and `observed` holds the adjusted C′ on each, in that order.
        """
        groups, n_scales = group_sets(self._weights), len(scales)
        on_all, on_scales = (partial(_adjusted_c_primes, self.sample, one) for one in ([*scales, *others], scales))
        first = self._random.draws(groups.sizes, on_all, FIRST_DRAWS)
        combined = self._random.refined_p_values(observed[:n_scales], groups, on_scales, first[:, :n_scales])
        alone = [groups.p_values(observed[[row]], first[:, [row]]) for row in range(n_scales, len(observed))]
        return np.array([combined, *alone])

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
    return Graph.c_primes(scales, average_ranks(study.adjustment(scores)))
