"""How strongly two genes are inherited together."""

import numpy as np
from scipy import special

from phylovision_cli.analysis.inheritance.modules.residuals import Residuals
from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.significance import false_discovery_rate
from phylovision_cli.stats.workers import SERIAL, Workers, row_blocks


def pair_z(residuals: Residuals, genes: Array, graph: Graph, workers: Workers = SERIAL) -> Array:
    """Genes × genes: x_a' S x_b / max(|S x_a|, |S x_b|), with a zero diagonal."""
    graph.save_memory(keeping=("pair_weights",))
    blocks, pairs = row_blocks(len(genes), graph.n_cells), graph.pair_weights.astype(np.float32, copy=False)
    x = np.empty((len(genes), graph.n_cells), dtype=np.float32)
    workers.map(lambda block: np.copyto(x[block], residuals(genes[block])), blocks)

    def against_all(block: slice) -> Array:
        smoothed = pairs @ x[block].T
        return np.vstack([x @ smoothed, np.sqrt(np.square(smoothed).sum(axis=0, dtype=np.float64))])

    products = np.hstack(workers.map(against_all, blocks))
    norms = np.maximum(products[-1], 1e-30)
    z = (products[:-1] + products[:-1].T) / 2 / np.maximum.outer(norms, norms)
    np.fill_diagonal(z, 0)
    return np.asarray(z)


def pair_cut(z: Array, fdr: float) -> float:
    """The least pair z whose one-sided normal p passes the FDR; infinite if none does."""
    values = z[np.triu_indices(len(z), 1)]
    return float(values[false_discovery_rate(special.ndtr(-values)) < fdr].min(initial=np.inf))
