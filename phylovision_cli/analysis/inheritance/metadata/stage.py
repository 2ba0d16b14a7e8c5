"""Tests each variable's autocorrelation, by shuffling its values."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.inheritance.metadata.claims import column_claims
from phylovision_cli.analysis.inheritance.metadata.outputs import METADATA
from phylovision_cli.analysis.inheritance.metadata.permutation import categorical_test, numeric_test, permutation_p
from phylovision_cli.analysis.states.density.outputs import DENSITY
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.kinship import heritability_table
from phylovision_cli.stats.significance import false_discovery_rate


def score_variables(study: Study) -> None:
    variables = [one for one in study.findings.variables if one.kind != "text"]
    table = pd.DataFrame(
        [(one.name, one.kind, *_autocorrelation(one, study)) for one in variables],
        columns=["variable", "kind", "statistic", "p_value"],
    )
    table["fdr"] = false_discovery_rate(table["p_value"])
    table["n_cells"] = [one.values.count() for one in variables]
    inherited = ((table["kind"] == "numeric") & (table["fdr"] < SIGNIFICANT_FDR)).to_numpy()
    shares = heritability_table(
        lambda places: np.array([variables[place].values for place in places]), inherited, study.plain_kinship
    )
    study.add(METADATA, table.join(shares))


def _autocorrelation(variable: Variable, study: Study) -> tuple[float, float]:
    if not study.has_neighbours:
        return np.nan, np.nan
    present = study.with_relatives(variable.values.notna().to_numpy())
    graph = study.graph.among(present)
    if variable.values[present].nunique() < 2 or not graph.weights.nnz:
        if variable.is_users:
            cause = "has the same value in every cell" if present.all() else "has too few values"
            study.notes.add(f"Column {variable.name!r} {cause}, so it is not tested.", column=variable.name)
        return np.nan, np.nan
    if variable.kind == "numeric":
        test = numeric_test(variable.values.to_numpy()[present], graph)
    else:
        test = categorical_test(Groups.of(variable.values).codes[present], graph)
    observed = float(test.reported)
    if variable.circular or variable.name in study.dataset.design or variable.name in study.labels_of_clones:
        return observed, np.nan
    if variable.family == DENSITY.name:  # shallow cells are noisy, and so rare: inherited depth would pass for density
        test = numeric_test(study.adjustment(variable.values.to_numpy()[None])[0, present], graph)
    # Animals differ in their states, which is no inheritance.
    within = study.samples(but=variable).among(present) if study.is_forest else None
    if within and variable.values[present].groupby(within.codes).nunique().max() < 2:
        return observed, np.nan  # no shuffle would change it
    return observed, permutation_p(test, study.workers, within)


ANALYSIS = Analysis("metadata", score_variables, makes=(METADATA,), claims=column_claims)
