"""Finds the cells that seem to be in the wrong place on the tree.

Such a cell differs from its sisters in everything that is inherited at once, which makes unrelated traits seem to go
together among relatives. Tests among relatives are therefore repeated without these cells.
"""

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.graph import Graph, cells_first
from phylovision_cli.stats.residuals import Residuals
from phylovision_cli.stats.workers import Workers, row_blocks

MOST_SET_ASIDE = 0.2
_OUTLIER_SDS = 3


def out_of_place(is_counted: Array, genes: Array, residuals: Residuals, graph: Graph, workers: Workers) -> Array:
    """Return a mask of the cells that are more like any cell than like their neighbours, in the heritable `genes`.

    `is_counted` is a mask of choices × `genes`, and the result has a row of cells for each choice of genes. At most a
    fifth of the cells are marked.
    """
    weights = graph.weights.astype(np.float32, copy=False)

    def log_likelihood_ratio(block: slice) -> Array:
        x = residuals(genes[block])
        x = cells_first(np.clip(x - x.mean(axis=1, keepdims=True), -_OUTLIER_SDS, _OUTLIER_SDS))
        around = weights @ x
        slope = np.einsum("ij,ij->j", x, around) / np.maximum(np.einsum("ij,ij->j", around, around), 1e-30)
        predicted = slope * around
        return np.asarray(is_counted[:, block] @ (predicted * (x - predicted / 2)).T)

    parts = workers.each(log_likelihood_ratio, row_blocks(len(genes), graph.n_cells))
    in_place = sum(parts, np.zeros((len(is_counted), graph.n_cells)))
    return np.asarray(in_place < np.minimum(np.quantile(in_place, MOST_SET_ASIDE, axis=1, keepdims=True), 0))
