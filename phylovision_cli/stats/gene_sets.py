"""Scores gene sets in each cell, and bins genes by expression so that a set can be compared with its like.

Z is L standardised within each cell. It is never made dense: it is L, an offset and a scale.
"""

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.expression import Expression
from phylovision_cli.stats.workers import SERIAL, Workers, slices

_SETS_TOGETHER = 16


def score_sets(weights: Sparse, expression: Expression, workers: Workers = SERIAL) -> tuple[Array, Array]:
    """Scores (sets × cells), and an importance for each stored weight.

    score = sum(s_g Z_g) / sum(|s_g|); importance = s_g × the covariance of Z_g with the score.
    """
    mean, sd = expression.cell_mean, expression.cell_sd
    scores = np.empty((weights.shape[0], expression.n_cells), dtype=np.float32)
    importance = np.empty(weights.nnz)

    def score_block(block: slice) -> None:
        for row in range(block.start, block.stop):
            members = slice(weights.indptr[row], weights.indptr[row + 1])
            genes, signs = expression.logs(weights.indices[members]).T, weights.data[members]
            scores[row] = score = (signs @ genes - signs.sum() * mean) / (sd * np.abs(signs).sum())
            deviation = (score - score.mean()) / (sd * (expression.n_cells - 1))
            importance[members] = signs * (genes @ deviation - mean @ deviation)

    workers.map(score_block, slices(len(scores), _SETS_TOGETHER))
    return scores, importance


def member_table(what: str, sets: GeneSets, genes: pd.Index, importance: Array) -> pd.DataFrame:
    """Columns `<what> gene weight importance`, each set's most important gene first."""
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


_DOUBLINGS = 12


def expression_bins(expression: Expression, genes: Array) -> Array:
    """For each of `genes`, how many doublings its mean lies under the highest. Centred values are all in one bin.

    Well-expressed genes are both the easiest to find heritable and the likeliest to be in a curated set.
    """
    if expression.centred:
        return np.zeros(len(genes), dtype=np.int64)
    totals = np.maximum(expression.gene_totals[genes], 1e-300)
    return np.asarray(np.minimum(np.log2(totals.max() / totals), _DOUBLINGS).astype(np.int64))
