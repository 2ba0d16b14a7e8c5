"""Variable genes and their principal components."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.expression import Expression
from phylovision_cli.stats.workers import SERIAL, Workers, random_stream, spread_sample

N_COMPONENTS = 30
MOST_FITTED = 2**15
_LEAST_TO_FILTER = 1000
_LEAST_DETECTION = 0.05
_BINS = 30
_LEAST_VARIABLE = 100


def variable_genes(expression: Expression) -> Array:
    """The genes whose Fano factor exceeds the median of genes with a like mean by two MAD."""
    if len(expression.genes) < _LEAST_TO_FILTER:
        return np.arange(len(expression.genes))
    mean, variance = expression.gene_mean, expression.gene_variance
    common = np.flatnonzero(expression.detected >= _LEAST_DETECTION * expression.n_cells)
    if expression.centred or len(common) < 2 * _LEAST_VARIABLE:
        # Centred values have no Fano factor, and very sparse ones too few genes to fill the bins.
        return np.sort(np.argsort(-variance, kind="stable")[:_LEAST_TO_FILTER])
    excess = np.full(len(mean), -np.inf)
    for genes in np.array_split(common[np.argsort(mean[common], kind="stable")], _BINS):
        fano = variance[genes] / mean[genes]
        above = fano - np.median(fano)
        excess[genes] = above / max(np.median(np.abs(above)), 1e-12)
    return np.sort(np.argsort(-excess, kind="stable")[: max((excess > 2).sum(), _LEAST_VARIABLE)])


def principal_components(expression: Expression, genes: Array, seed: int, workers: Workers = SERIAL) -> Array:
    """Cells × components. The axes are fitted on at most `MOST_FITTED` cells."""
    cells, blocks = spread_sample(expression.n_cells, MOST_FITTED), expression.blocks(genes)
    fitted = sparse.hstack(workers.map(lambda block: expression.logs(block)[cells], blocks), format="csc")
    if not (fitted.max(axis=0) - fitted.min(axis=0)).nnz:
        return np.zeros((expression.n_cells, 2))
    axes = pd.DataFrame(_axes(fitted, seed), index=genes)
    del fitted

    def project(some: list[Array]) -> Array:
        return np.asarray(sum(expression.logs(block) @ axes.loc[block].to_numpy() for block in some))

    components = np.sum(workers.map(project, [blocks[::2], blocks[1::2]][: len(blocks)]), axis=0)
    return np.asarray(components - components.mean(axis=0))


def _axes(values: Sparse, seed: int) -> Array:
    """Genes × components, each signed so that its largest loading is positive."""
    n_cells, n_genes = values.shape
    mean, count = values.mean(axis=0), min(N_COMPONENTS, min(values.shape) - 1)

    def covariance_times(vector: Array) -> Array:
        return np.asarray((values @ vector - mean @ vector) @ values / n_cells)

    operator = LinearOperator((n_genes, n_genes), covariance_times, dtype=np.float64)
    start = random_stream(seed, "components").uniform(-1, 1, n_genes)
    axes = eigsh(operator, count, which="LA", v0=start, tol=1e-9)[1][:, ::-1]
    return np.asarray(axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)]))
