"""The scores of gene sets, and each gene's importance to its set's.

Z is L standardised within each cell. It is never made dense: it is L, an offset and a scale.
"""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.kernels.workers import SERIAL, Workers, slices
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.expression import Expression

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
