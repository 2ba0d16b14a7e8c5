"""Gives the analyses the test of association among relatives, for genes, gene sets and other per-cell numbers."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.analysis.inheritance.genes.outputs import GENES, MODEL
from phylovision_cli.analysis.inheritance.modules.outputs import MODULE_GENES, MODULES
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.association import with_numbers
from phylovision_cli.stats.gene_sets import summed_sets
from phylovision_cli.stats.gene_test import gene_statistics
from phylovision_cli.stats.kinship import Kinship, by_missing_cells
from phylovision_cli.stats.misplaced import out_of_place
from phylovision_cli.stats.ranks import normal_scores
from phylovision_cli.stats.residuals import default_model, linear_values, residuals_within, tested_genes

_MOST_PLACING_GENES = 1000


def sets_with_numbers(study: Study, weights: Sparse, numbers: Array) -> Array:
    """Test gene sets (sets × genes) against numbers (rows over the cells), and return r_kin and its p-value.

    The result is 2 × sets × numbers. A set is the sum of its genes' standardised values, which need no allowance for
    depth. A single gene is tested as a set of one.
    """

    def sums(cells: Array) -> Array:
        return summed_sets(weights, study.once(testable_genes), linear_values(study.expression, cells), study.workers)

    return with_numbers(study.kinship.without_depth, sums, weights.shape[0], numbers, study.once(cells_in_place))


def scores_with_numbers(study: Study, scores: Array, numbers: Array, kinship: Kinship) -> Array:
    """Test scores against numbers under the model `kinship`, and return r_kin and its p-value, as 2 × scores × numbers.

    Both are rows over the cells, may hold NaN, and become normal scores.
    """
    found = np.empty((2, len(scores), len(numbers)))
    for rows, present in by_missing_cells(scores):
        values, known = partial(_normal_scores_among, scores[rows]), np.where(present, numbers, np.nan)
        found[:, rows] = with_numbers(kinship, values, len(rows), known, study.once(cells_in_place))
    return found


def _normal_scores_among(scores: Array, cells: Array) -> Array:
    return normal_scores(scores[:, cells])


def testable_genes(study: Study) -> Array:
    """Return the positions of the genes that are seen in enough cells to be tested."""
    return tested_genes(study.expression, default_model(study.expression))


def gene_sets_by_kind(study: Study) -> dict[str, GeneSets]:
    """Return the modules and the signatures, under "module" and "signature", if there are any.

    A module goes by the name of its column, such as `module_1`.
    """
    findings, sets = study.findings, {}
    if MODULE_GENES in findings.values and len(members := findings[MODULE_GENES]):
        modules, genes = findings[MODULES], study.expression.genes
        places = pd.Index(modules["module"]).get_indexer(members["module"]), genes.get_indexer(members["gene"])
        weights = sparse.csr_array((members["weight"].to_numpy(), places), shape=(len(modules), len(genes)))
        sets["module"] = GeneSets(pd.Index(modules["variable"]), weights)
    if study.dataset.signatures is not None:
        sets["signature"] = study.dataset.signatures
    return sets


def cells_in_place(study: Study) -> Array:
    """Return a mask that is false for the cells which the heritable genes show to be misplaced on the tree.

    If genes were not tested for inheritance, the most variable ones are tested here.
    """
    if not study.has_kinship or (expression := study.dataset.expression) is None:
        return np.ones(study.n_cells, dtype=bool)
    within, is_tested = study.labels.within, study.findings.ran_for(GENES)
    residuals = residuals_within(within, study.findings.values.get(MODEL) or default_model(expression), expression)
    if is_tested:
        genes, fdr = expression.genes.get_indexer(study.findings[GENES]["gene"]), study.findings[GENES]["fdr"]
    elif len(genes := study.once(testable_genes)):
        genes = genes[np.argsort(-expression.gene_variance[genes], kind="stable")[:_MOST_PLACING_GENES]]
        fdr = gene_statistics(residuals, genes, [study.graph], within, "permutation", study.workers)["fdr"]
    else:
        return np.ones(study.n_cells, dtype=bool)
    heritable = genes[np.asarray(fdr < SIGNIFICANT_FDR)][:_MOST_PLACING_GENES]
    every = np.ones((1, len(heritable)), dtype=bool)
    return np.asarray(~out_of_place(every, heritable, residuals, study.graph, study.workers)[0])
