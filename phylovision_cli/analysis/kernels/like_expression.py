"""Genes of like expression, as the fair comparison for a gene set."""

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.expression import Expression

_DOUBLINGS = 12


def expression_bins(expression: Expression, genes: Array) -> Array:
    """For each of `genes`, how many doublings its mean lies under the highest. Centred values are all in one bin.

    Well-expressed genes are both the easiest to find heritable and the likeliest to be in a curated set.
    """
    if expression.centred:
        return np.zeros(len(genes), dtype=np.int64)
    totals = np.maximum(expression.gene_totals[genes], 1e-300)
    return np.asarray(np.minimum(np.log2(totals.max() / totals), _DOUBLINGS).astype(np.int64))
