"""Genes of like expression, as the fair comparison for a gene set."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from phylovision_cli.analysis.kernels.set_scores import score_sets
from phylovision_cli.analysis.kernels.significance import empirical_p_with_tail
from phylovision_cli.analysis.kernels.workers import Workers, random_stream
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.expression import Expression, with_values

_DOUBLINGS = 12
_DRAWS = 200


def expression_bins(expression: Expression, genes: Array) -> Array:
    """For each of `genes`, how many doublings its mean lies under the highest. Centred values are all in one bin.

    Well-expressed genes are both the easiest to find heritable and the likeliest to be in a curated set.
    """
    if expression.centred:
        return np.zeros(len(genes), dtype=np.int64)
    values = expression.counts
    if values is None:
        values = with_values(expression.logged, np.exp2(expression.logged.data) - 1)
    totals = np.maximum(values.sum(axis=0, dtype=np.float64)[genes], 1e-300)
    return np.asarray(np.minimum(np.log2(totals.max() / totals), _DOUBLINGS).astype(np.int64))


def like_expression_p_values(
    observed: Array,
    weights: Sparse,
    expression: Expression,
    statistic: Callable[[Array], Array],
    seed: int,
    workers: Workers,
) -> Array:
    """Each set's statistic against those of sets in which each gene is swapped for one in its bin of expression."""
    bins = expression_bins(expression, np.arange(len(expression.genes)))
    by_bin = np.argsort(bins, kind="stable")

    def draw(number: int) -> Array:
        swapped = np.empty_like(by_bin)
        swapped[by_bin] = np.argsort(bins + random_stream(seed, "like expression", number).random(len(bins)))
        sets = sparse.csr_array((weights.data, swapped[weights.indices], weights.indptr), shape=weights.shape)
        return statistic(score_sets(sets, expression)[0])

    draws = np.array(workers.map(draw, range(_DRAWS)))
    return np.array([empirical_p_with_tail(one, null) for one, null in zip(observed, draws.T, strict=True)])
