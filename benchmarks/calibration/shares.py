"""The true share of a variable's variation that relatives have in common: its correlation with its twins.

A twin is the same variable in a world with the same history, in which all that is a cell's own was drawn again.
"""

import numpy as np
from scipy import sparse

from benchmarks.calibration.cells import serial_study
from phylovision_cli.report.findings.summary import summarise
from phylovision_cli.stats.gene_sets import score_sets
from phylovision_cli.stats.ranks import normal_scores, standardised
from phylovision_cli.stats.residuals import counting_variance, default_model, residuals_under
from phylovision_cli.stats.workers import SERIAL

MOST_ERROR = 0.2
"""A share that is stated as "at least about" is false if it exceeds the true one by more than this."""
MOST_SHARED_IF_PLASTIC = 0.25
"""A signature is falsely called plastic if its true share is greater."""


def values_of(name, dataset, tables):
    expression = dataset.expression
    adjusted = serial_study(dataset).adjustment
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


def counting_share(gene, dataset):
    expression, place = dataset.expression, dataset.expression.genes.get_indexer([gene])
    return counting_variance(expression, place)[0] / residuals_under("danb", expression)(place).var()


def overstated_kinds(results, twins):
    """Return the kinds of claim in which the summary gives some variable a share that is far from its true one."""
    rows = summarise(results).as_table()
    rows = rows[rows["kind"].isin(["heritability", "biological_heritability", "plastic"])]
    twins, false = list(twins) if len(rows) else [], set()
    for row in rows.itertuples():
        values = standardised(np.vstack([values_of(row.subject, twin, results.findings.tables) for twin in twins]))
        true = np.corrcoef(values)[np.triu_indices(len(twins), 1)].mean()
        if row.kind == "biological_heritability":
            true /= 1 - np.mean([counting_share(row.subject, twin) for twin in twins])
        if true > MOST_SHARED_IF_PLASTIC if row.kind == "plastic" else float(row.other) > true + MOST_ERROR:
            false.add(row.kind)
    return false
