"""Finds the latent space in which cells' expression is compared, and measures each cell's depth and quality.

The space is the principal components of the variable genes, unless the user gave one.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import LATENT, Analysis, Interest
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import Analysed, CellValues, Matrix, Use
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.results import Results
from phylovision_cli.stats.workers import SERIAL, Workers, random_stream, slices, spread_sample

N_COMPONENTS = 30
MOST_FITTED = 2**15
_BLOCK_CELLS = 1024
_LEAST_TO_FILTER = 1000
_LEAST_DETECTION = 0.05
_BINS = 30
_LEAST_VARIABLE = 100


def _mitochondrial_genes(results: Analysed, _share: Variable) -> pd.DataFrame:
    assert results.expression is not None
    return pd.DataFrame({"gene": results.expression.genes[results.expression.mitochondrial], "weight": 1.0})


DEPTH = CellValues(
    "depth",
    column_pattern="total_expression",
    opens_our_columns=True,
    use=Use.DEPTH,
    unit="sequencing depth",
    title=lambda *_: "Sequencing depth",
)
QUALITY = CellValues("quality", column_pattern="mitochondrial_share", members=_mitochondrial_genes)
PRINCIPAL_COMPONENTS = Matrix("latent", obsm_key="X_pca", is_latent_space=True)
GIVEN_LATENT = Matrix("given_latent", obsm_key="X_latent")
VARIABLE_GENES = Matrix("variable_genes")
"""This array holds the positions of the variable genes in the expression matrix."""


def variable_genes(expression: Expression) -> Array:
    """Return the positions of the highly variable genes, from which the principal components are computed.

    Of the genes seen in 5% of cells, one is variable if its Fano factor is over two median absolute deviations above
    that of genes with a like mean, and at least the best 100 are taken. Of fewer than 1,000 genes all are taken, and
    with centred or very sparse values the thousand of highest variance.
    """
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
    """Return up to 30 centred principal components of the given genes' log expression, cells × components.

    The axes are fitted on at most `MOST_FITTED` cells, and then all cells are projected on them. If no gene varies, the
    result is two columns of zeros.
    """
    cells, blocks = spread_sample(expression.n_cells, MOST_FITTED), expression.blocks(genes)
    fitted = sparse.hstack(workers.map(lambda block: expression.logs(block)[cells], blocks), format="csc")
    if not (fitted.max(axis=0) - fitted.min(axis=0)).nnz:
        return np.zeros((expression.n_cells, 2))
    axes = pd.DataFrame(_axes(fitted, seed, workers), index=genes)
    del fitted

    def project(some: list[Array]) -> Array:
        return np.asarray(sum(expression.logs(block) @ axes.loc[block].to_numpy() for block in some))

    components = np.sum(workers.map(project, [blocks[::2], blocks[1::2]][: len(blocks)]), axis=0)
    return np.asarray(components - components.mean(axis=0))


def _covariance(values: Sparse, workers: Workers) -> Array | LinearOperator:
    """Return the genes' covariance matrix or, if it would be larger than the dense `values`, its product alone."""
    (n_cells, n_genes), mean = values.shape, values.mean(axis=0)
    if n_cells < n_genes:
        return LinearOperator((n_genes, n_genes), lambda x: (values @ x - mean @ x) @ values / n_cells, dtype=float)
    by_cell, blocks = values.tocsr(), slices(n_cells, _BLOCK_CELLS)

    def products(some: list[slice]) -> Array:
        centred = (by_cell[cells].toarray() - mean for cells in some)
        return np.asarray(sum(block.T @ block for block in centred))

    return np.asarray(sum(workers.map(products, [blocks[::2], blocks[1::2]])) / n_cells)


def _axes(values: Sparse, seed: int, workers: Workers) -> Array:
    """Return the principal axes, genes × components, each signed so that its largest loading is positive."""
    n_genes, count = values.shape[1], min(N_COMPONENTS, min(values.shape) - 1)
    start = random_stream(seed, "components").uniform(-1, 1, n_genes)
    axes = eigsh(_covariance(values, workers), count, which="LA", v0=start, tol=1e-9)[1][:, ::-1]
    return np.asarray(axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)]))


def find_latent_space(study: Study) -> None:
    """Add the latent space: the user's, or else principal components with the variable genes that they come from.

    If there is expression and it is not centred, also add each cell's depth and, given such genes, its mitochondrial
    share.
    """
    if (expression := study.dataset.expression) is not None and not expression.centred:
        _measure_quality(study, expression)
    if expression is not None:
        expression.summarise(study.workers.each)
    if study.dataset.latent is not None:
        study.add(GIVEN_LATENT, study.dataset.latent)
        return
    genes = variable_genes(study.expression)
    study.add(PRINCIPAL_COMPONENTS, principal_components(study.expression, genes, study.settings.seed, study.workers))
    study.add(VARIABLE_GENES, genes)


def _measure_quality(study: Study, expression: Expression) -> None:
    study.add_variable(DEPTH, "total_expression", expression.depth)
    if len(expression.mitochondrial):
        share = expression.stored(expression.mitochondrial).sum(axis=1) / expression.depth
        study.add_variable(QUALITY, "mitochondrial_share", share)


def _genes_of_interest(results: Results) -> Iterator[tuple[Interest, pd.Index]]:
    if results.expression is not None and VARIABLE_GENES in results.findings.values:
        yield Interest.INFORMATIVE, results.expression.genes[results.findings[VARIABLE_GENES]]


ANALYSIS = Analysis(
    "latent space",
    find_latent_space,
    needs=(LATENT,),
    makes=(DEPTH, QUALITY, PRINCIPAL_COMPONENTS, GIVEN_LATENT, VARIABLE_GENES),
    genes_of_interest=_genes_of_interest,
)
