"""Scores gene sets in each cell, and bins genes by expression so that a set can be compared with similar genes.

Z is the log expression, standardised within each cell. It would be dense, so it is never formed: the sums are taken
over the sparse log expression, and then shifted and scaled.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.model.arrays import MOST_IN_MEMORY, Array, Sparse, gene_blocks
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.expression import Expression
from phylovision_cli.stats.residuals import Residuals
from phylovision_cli.stats.workers import SERIAL, Workers, row_blocks, slices

_SETS_TOGETHER = 16
_CELLS_TOGETHER = 64
_DOUBLINGS = 12


def score_sets(weights: Sparse, expression: Expression, workers: Workers = SERIAL) -> tuple[Array, Array]:
    """Score each gene set in each cell, and measure how much each of its genes contributes to the score.

    `weights` is sets × genes, as CSR. The scores are sets × cells, and there is one importance for each stored weight.
    With s_g the weight of gene g, and Z_g its log expression standardised within each cell:

        score = Σ s_g Z_g / Σ |s_g|
        importance = s_g × cov(Z_g, score)
    """
    mean, sd = expression.cell_mean, expression.cell_sd
    scores = np.empty((weights.shape[0], expression.n_cells), dtype=np.float32)
    importance = np.empty(weights.nnz)

    # Sets that overlap much would take each gene's logs many times. Then those are taken once, if they fit in memory.
    in_any, among_them = np.unique(weights.indices, return_inverse=True)
    n_values = expression.detected[in_any].sum()
    is_worth_keeping = n_values < min(expression.detected[weights.indices].sum() / 2, MOST_IN_MEMORY // 2)
    kept_logs = expression.logs(in_any).T if is_worth_keeping else None

    def score_block(block: slice) -> None:
        for row in range(block.start, block.stop):
            members = slice(weights.indptr[row], weights.indptr[row + 1])
            places, signs = weights.indices[members], weights.data[members]
            genes = expression.logs(places).T if kept_logs is None else kept_logs[among_them[members]]
            scores[row] = score = (signs @ genes - signs.sum() * mean) / (sd * np.abs(signs).sum())
            deviation = (score - score.mean()) / (sd * (expression.n_cells - 1))
            importance[members] = signs * (genes @ deviation - mean @ deviation)

    workers.map(score_block, slices(len(scores), _SETS_TOGETHER))
    return scores, importance


def score_many_sets(weights: Sparse, expression: Expression, workers: Workers = SERIAL) -> Array:
    """Return the scores of `score_sets` alone, by a way that is faster where each gene is in many sets.

    The logs of a few cells at a time are made dense, and all sets are summed over them while they are in the cache.
    """
    shares = (sparse.diags_array(1 / abs(weights).sum(axis=1)) @ weights).astype(np.float32).tocsc()
    mean, sd = (one.astype(np.float32) for one in (expression.cell_mean, expression.cell_sd))
    scores = np.zeros((weights.shape[0], expression.n_cells), dtype=np.float32)

    def add_terms(genes: Array) -> None:
        parts = workers.map(lambda some: expression.logs(some, np.float32).tocsr(), expression.blocks(genes))
        by_cell, own = sparse.hstack(parts, format="csr"), shares[:, genes]
        totals = own.sum(axis=1)[:, None]

        def add_in(cells: slice) -> None:
            scores[:, cells] += (own @ by_cell[cells].T.toarray(order="C") - totals * mean[cells]) / sd[cells]

        workers.map(add_in, slices(expression.n_cells, _CELLS_TOGETHER))

    members = np.flatnonzero(np.diff(shares.indptr))
    for block in gene_blocks(expression.detected[members], MOST_IN_MEMORY // 2):
        add_terms(members[block])
    return scores


def summed_sets(weights: Sparse, genes: Array, values: Residuals, workers: Workers = SERIAL) -> Array:
    """Return each set's weighted sum of `values` over its members among `genes`, as sets × cells.

    `weights` is sets × all genes. A set with no member among `genes` gives zeros.
    """
    members, n_cells = np.intersect1d(weights.indices, genes), values(genes[:0]).shape[1]
    by_gene, sums = weights.astype(np.float32).tocsc(), np.zeros((weights.shape[0], n_cells), dtype=np.float32)
    blocks = [members[block] for block in row_blocks(len(members), n_cells)]
    # Only as many blocks as there are threads are held at once.
    for turn in slices(len(blocks), workers.threads):
        for block, dense in zip(blocks[turn], workers.map(values, blocks[turn]), strict=True):
            part = by_gene[:, block].tocsr()
            touched = np.flatnonzero(np.diff(part.indptr))
            sums[touched] += part[touched] @ dense
    return sums


def member_table(what: str, sets: GeneSets, genes: pd.Index, importance: Array) -> pd.DataFrame:
    """Return a table of the genes of each set, with the most important gene of a set first.

    The columns are `what` (the set's name), `gene`, `weight` and `importance`, which comes from `score_sets`.
    """
    rows = np.repeat(np.arange(len(sets)), np.diff(sets.weights.indptr))
    order = np.lexsort((-importance, rows))
    return pd.DataFrame(
        {
            what: pd.Categorical.from_codes(rows, sets.names),
            "gene": pd.Categorical.from_codes(sets.weights.indices[order], genes),
            "weight": sets.weights.data[order],
            "importance": importance[order],
        }
    )


def expression_bins(expression: Expression, genes: Array) -> Array:
    """Assign each of `genes` to a bin by how many doublings its mean lies below the highest mean, up to 12.

    Well-expressed genes are both the easiest to find heritable and the likeliest to be in a curated set, so tests
    compare genes within a bin. Centred data have no means, so all their genes are in bin 0.
    """
    if expression.centred:
        return np.zeros(len(genes), dtype=np.int64)
    totals = np.maximum(expression.gene_totals[genes], 1e-300)
    return np.asarray(np.minimum(np.log2(totals.max() / totals), _DOUBLINGS).astype(np.int64))
