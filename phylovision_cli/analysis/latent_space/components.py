"""Variable genes and their principal components."""

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA

from phylovision_cli.analysis.kernels.workers import slices
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.expression import Expression

N_COMPONENTS = 30
_LEAST_TO_FILTER = 1000
_LEAST_DETECTION = 0.05
_BINS = 30
_LEAST_VARIABLE = 100


def variable_genes(expression: Expression) -> Array:
    """The genes whose Fano factor exceeds the median of genes with a like mean by two MAD."""
    if len(expression.genes) < _LEAST_TO_FILTER:
        return np.arange(len(expression.genes))
    mean, variance = _gene_moments(expression)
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


def _gene_moments(expression: Expression) -> tuple[Array, Array]:
    blocks = (expression.logged[:, genes] for genes in slices(len(expression.genes), 512))
    mean, square = np.hstack([(block.mean(axis=0), block.power(2).mean(axis=0)) for block in blocks])
    return mean, square - mean**2


def principal_components(expression: Expression, genes: Array, seed: int) -> Array:
    values = sparse.csr_array(expression.logged[:, genes])
    if not (values.max(axis=0) - values.min(axis=0)).nnz:
        return np.zeros((expression.n_cells, 2))
    count = min(N_COMPONENTS, min(values.shape) - 1)
    return np.asarray(PCA(count, svd_solver="arpack", random_state=seed).fit_transform(values))
