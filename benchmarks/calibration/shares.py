"""The true share of a variable's variation that relatives have in common: its correlation with its twins.

A twin is the same variable in a world with the same history, in which all that is a cell's own was drawn again.
"""

import numpy as np
from scipy import sparse

from phylovision_cli.analysis.kernels.groups import Groups
from phylovision_cli.analysis.kernels.projection import Adjustment, depth_basis
from phylovision_cli.analysis.kernels.ranks import normal_scores, standardised
from phylovision_cli.analysis.kernels.set_scores import score_sets
from phylovision_cli.analysis.kernels.workers import SERIAL
from phylovision_cli.analysis.modules.residuals import default_model, residuals_under
from phylovision_cli.outputs.summary import summarise

MOST_ERROR = 0.2
"""A stated share is false if it is further than this from the true one."""


def values_of(name, dataset, tables):
    expression = dataset.expression
    adjusted = Adjustment(depth_basis(expression.depth), Groups.single(expression.n_cells))
    if name in expression.genes:
        return adjusted(residuals_under(default_model(expression), expression)(expression.genes.get_indexer([name])))
    if name in dataset.signatures.names:
        weights = dataset.signatures.weights[[dataset.signatures.names.get_loc(name)]]
    elif name.startswith("module_"):
        members = tables["module_genes"]["gene"][tables["module_genes"]["module"] == name.removeprefix("module_")]
        weights = sparse.csr_array(expression.genes.isin(members)[None].astype(float))
    else:
        return normal_scores(next(one for one in dataset.variables if one.name == name).values.to_numpy()[None])
    return adjusted(normal_scores(score_sets(weights, expression, SERIAL)[0]))


def share_errors(results, twins):
    """For each share that the summary states, by how much it exceeds the true one."""
    stated = summarise(results).as_table().query("kind == 'heritability'")
    twins, errors = list(twins) if len(stated) else [], []
    for name, share in zip(stated["subject"], stated["other"], strict=True):
        values = standardised(np.vstack([values_of(name, twin, results.findings.tables) for twin in twins]))
        errors.append(float(share) - np.corrcoef(values)[np.triu_indices(len(twins), 1)].mean())
    return errors
