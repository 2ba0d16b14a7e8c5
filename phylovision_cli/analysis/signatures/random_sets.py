"""P-values of signatures: each set's C' against that of random sets of about its size and sign balance."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans

from phylovision_cli.analysis.kernels.significance import DRAWS, empirical_p_with_tail
from phylovision_cli.analysis.kernels.workers import Workers, random_stream, row_blocks, slices
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.expression import Expression

MOST_GROUPS = 5
_GATHERED_VALUES = 200_000


def group_sets(weights: Sparse, seed: int) -> tuple[Array, Array]:
    """Each set's group, and for each group its numbers of positive and negative genes."""
    sizes = np.diff(weights.indptr)
    positive = (weights > 0).sum(axis=1) / sizes
    # Negating a score changes no C', so only the balance matters, not which sign leads.
    shapes = np.column_stack([np.log10(sizes), np.maximum(positive, 1 - positive)])
    distinct, shape_of, counts = np.unique(shapes, axis=0, return_inverse=True, return_counts=True)
    fit = KMeans(min(MOST_GROUPS, len(distinct)), n_init=10, random_state=seed).fit(distinct, sample_weight=counts)
    size = np.round(10 ** fit.cluster_centers_[:, 0])
    n_positive = np.round(size * fit.cluster_centers_[:, 1])
    return fit.labels_[shape_of.ravel()], np.column_stack([n_positive, size - n_positive]).astype(np.int64)


def random_set_p_values(
    observed: Array,
    weights: Sparse,
    expression: Expression,
    statistic: Callable[[Array], Array],
    seed: int,
    workers: Workers,
    n_draws: int = DRAWS,
) -> Array:
    """`statistic` takes scores (sets × cells) to the value that `observed` holds for the real sets."""
    group_of, sizes = group_sets(weights, seed)

    def draw(block: slice) -> Array:
        scores = random_scores(expression, sizes, block.stop - block.start, random_stream(seed, "sets", block.start))
        return np.stack([statistic(group) for group in scores])

    draws = np.hstack(workers.map(draw, row_blocks(n_draws, expression.n_cells)))
    p_values = np.empty(len(observed))
    for group, null in enumerate(draws):
        p_values[group_of == group] = empirical_p_with_tail(observed[group_of == group], null)
    return p_values


def random_scores(expression: Expression, sizes: Array, count: int, random: np.random.Generator) -> Array:
    """Groups × count × cells. One draw serves all groups: positive genes from its front, negative from its back."""
    n_genes, by_gene = len(expression.genes), expression.logged.T
    n_drawn = min(int(sizes.max(axis=0).sum()), n_genes)
    cuts = np.unique([0, *sizes[:, 0], *(n_drawn - sizes[:, 1]), n_drawn])
    signs = (cuts[1:] <= sizes[:, :1]) * 1.0 - (cuts[:-1] >= n_drawn - sizes[:, 1:])
    offset = (sizes[:, :1] - sizes[:, 1:]) * expression.cell_mean
    scale = 1 / (sizes.sum(axis=1, keepdims=True) * expression.cell_sd)
    scores = np.empty((len(sizes), count, expression.n_cells), dtype=np.float32)
    for draws in slices(count, max(_GATHERED_VALUES * n_genes // (n_drawn * by_gene.nnz), 1)):
        drawn = np.array([random.choice(n_genes, n_drawn, replace=False) for _ in range(draws.start, draws.stop)])
        genes = by_gene[drawn.ravel()]
        starts = np.append(np.add.outer(n_drawn * np.arange(len(drawn)), cuts[:-1]), drawn.size)
        # With the rows between two cuts joined into one, toarray adds them up.
        stretches = sparse.csr_array(
            (genes.data, genes.indices, genes.indptr[starts]), shape=(len(starts) - 1, genes.shape[1])
        )
        sums = signs @ stretches.toarray().reshape(len(drawn), len(cuts) - 1, -1)
        scores[:, draws] = ((sums - offset) * scale).transpose(1, 0, 2)
    return scores
