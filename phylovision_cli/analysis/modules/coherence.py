"""Whether a module is a program. Genes that drift independently form modules too, by marking the same clades."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.kernels.drift.kinship import Kinship
from phylovision_cli.analysis.kernels.graph.graph import Graph
from phylovision_cli.analysis.kernels.significance import false_discovery_rate
from phylovision_cli.analysis.kernels.workers import Workers, row_blocks
from phylovision_cli.analysis.modules.residuals import Residuals
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.settings import CLEAR_FDR

_LEAST_R_KIN = (0.2, 0.35)
_GENES_FOR_AN_R_KIN_OF_1 = 300
_MOST_SET_ASIDE = 0.2
_OUTLIER_SDS = 3


def coherence(
    modules: GeneSets, ranked_genes: Array, heritable: Array, residuals: Residuals, graph: Graph, kinship: Kinship
) -> pd.DataFrame:
    """`r_kin p_value coherent`: whether two halves of each module go together among relatives.

    A cell in the wrong place on the tree differs from its sisters in both halves at once. So a module must also pass
    without the cells that the other `heritable` genes show to be out of place.
    """
    halves = _halves(modules, ranked_genes, residuals, graph.n_cells)
    r_kin, p_values = np.full((2, 2, len(modules)), np.nan)
    if kinship.can_tell:
        misplaced = _out_of_place(modules, heritable, residuals, graph, kinship.workers)
        r_kin[0], p_values[0] = kinship.paired_association(*halves)
        for module, aside in enumerate(misplaced):
            first, second = halves[:, [module]]
            r_kin[1, [module]], p_values[1, [module]] = kinship.paired_association(first, second, ~aside)
    # The more genes are summed, the more the drift that the tree fails to resolve stands out from their noise.
    least = np.clip(np.diff(modules.weights.indptr) / _GENES_FOR_AN_R_KIN_OF_1, *_LEAST_R_KIN)
    # Only some misplaced cells can be told, so as much again is allowed for the others.
    least_left = r_kin.min(axis=0) - np.maximum(r_kin[0] - r_kin[1], 0)
    passes = (least_left >= least) & (false_discovery_rate(p_values.max(axis=0)) < CLEAR_FDR)
    coherent = pd.Series(passes, dtype="boolean").mask(np.isnan(r_kin[0]))
    return pd.DataFrame({"r_kin": r_kin[0], "p_value": p_values[0], "coherent": coherent})


def _halves(modules: GeneSets, ranked_genes: Array, residuals: Residuals, n_cells: int) -> Array:
    """2 × modules × cells: the summed residuals of genes dealt alternately, in the order of `ranked_genes`."""
    halves = np.zeros((2, len(modules), n_cells))
    for module in range(len(modules)):
        signs = np.sign(modules.weights[[module]].toarray()[0])
        genes = ranked_genes[signs[ranked_genes] != 0]
        for half, dealt in zip(halves, (genes[::2], genes[1::2]), strict=True):
            for block in row_blocks(len(dealt), n_cells):
                half[module] += signs[dealt[block]] @ residuals(dealt[block])
    return halves


def _out_of_place(modules: GeneSets, genes: Array, residuals: Residuals, graph: Graph, workers: Workers) -> Array:
    """Modules × cells: those that, in genes outside the module, are more like any cell than like their neighbours."""
    outside, weights = modules.weights[:, genes].toarray() == 0, graph.weights.astype(np.float32, copy=False)

    def log_likelihood_ratio(block: slice) -> Array:
        x = residuals(genes[block])
        x = np.clip(x - x.mean(axis=1, keepdims=True), -_OUTLIER_SDS, _OUTLIER_SDS)
        around = (weights @ x.T).T
        slope = (x * around).sum(axis=1) / np.maximum(np.square(around).sum(axis=1), 1e-30)
        predicted = slope[:, None] * around
        return np.asarray(outside[:, block] @ (x * predicted - np.square(predicted) / 2))

    parts = workers.map(log_likelihood_ratio, row_blocks(len(genes), graph.n_cells))
    in_place = sum(parts, np.zeros((len(modules), graph.n_cells)))
    return np.asarray(in_place < np.minimum(np.quantile(in_place, _MOST_SET_ASIDE, axis=1, keepdims=True), 0))
