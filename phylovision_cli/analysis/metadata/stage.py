"""The stages on columns of cells: tree clusters, plasticity, and every column's autocorrelation."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.kernels.groups import Groups, numbered_by_size
from phylovision_cli.analysis.kernels.significance import false_discovery_rate
from phylovision_cli.analysis.kernels.workers import random_stream
from phylovision_cli.analysis.metadata.permutation import categorical_statistic, numeric_statistic, permutation_p
from phylovision_cli.analysis.plasticity.changes import fewest_changes, plasticity, shuffled_plasticity
from phylovision_cli.analysis.study import Study
from phylovision_cli.analysis.tree_clusters.clusters import tree_clusters
from phylovision_cli.model.results import Findings
from phylovision_cli.model.variable import Variable


def cluster_tree(study: Study) -> Study:
    clusters = numbered_by_size(tree_clusters(study.tree))
    return study.adding(Findings((Variable("tree_cluster", clusters, "tree_cluster", circular=True),)))


def score_plasticity(study: Study) -> Study:
    variables, rows = [], []
    for column in (one for one in study.categorical() if not one.circular):
        codes = Groups.of(column.values).codes
        changes = fewest_changes(study.tree, codes)
        values = plasticity(study.tree, changes)
        shuffled_changes, shuffled_mean = shuffled_plasticity(
            study.tree, codes, random_stream(study.settings.seed, "labels")
        )
        variables.append(Variable(f"{column.name}_plasticity", pd.Series(values), "plasticity", True, column.name))
        rows.append((column.name, changes[0], shuffled_changes, values.mean(), values.mean() / shuffled_mean))
    table = pd.DataFrame(rows, columns=["variable", "changes", "shuffled_changes", "mean", "ratio_to_shuffled"])
    return study.adding(Findings(tuple(variables), tables={"plasticity": table}))


def score_variables(study: Study) -> Study:
    variables = [one for one in study.findings.variables if one.kind != "text"]
    table = pd.DataFrame(
        [(one.name, one.kind, *_autocorrelation(one, study)) for one in variables],
        columns=["variable", "kind", "statistic", "p_value"],
    )
    table["fdr"] = false_discovery_rate(table["p_value"])
    table["n_cells"] = [one.values.count() for one in variables]
    return study.adding(Findings(tables={"metadata": table}))


def _autocorrelation(variable: Variable, study: Study) -> tuple[float, float]:
    if study.graph is None:
        return np.nan, np.nan
    present = variable.values.notna().to_numpy()
    graph = study.graph.among(present)
    if variable.values.nunique() < 2 or not graph.weights.nnz:
        if variable.is_users:
            cause = "has the same value in every cell" if present.all() else "has too few values"
            study.notes.add(f"Column {variable.name!r} {cause}, so it is not tested.", column=variable.name)
        return np.nan, np.nan
    if variable.kind == "numeric":
        values, statistic, draws = numeric_statistic(variable.values.to_numpy()[present], graph)
    else:
        values, statistic, draws = categorical_statistic(Groups.of(variable.values).codes[present], graph)
    observed = float(statistic(values[None])[0])
    if variable.circular:
        return observed, np.nan
    if variable.family == "density":  # shallow cells are noisy, and so rare: inherited depth would pass for density
        values, statistic, draws = numeric_statistic(study.adjustment(variable.values.to_numpy()[None])[0], graph)
    return observed, permutation_p(values, statistic, draws, study.settings.seed, study.workers)
