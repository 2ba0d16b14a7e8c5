"""Measures a clone. Every gene and signature is covered, since to pick the heritable ones would bias a test."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from phylovision_cli.analysis.experiments.measures.compare import COMPARISON
from phylovision_cli.analysis.experiments.measures.outputs import MEASURES, OF_A_LABEL
from phylovision_cli.analysis.experiments.measures.values import totals_in_counts
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_SCORES
from phylovision_cli.analysis.lineage.plasticity import PLASTICITY, Rates, rates_of_change
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import CONDITIONS, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import MOST_STATES, Variable
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.kinship import heritability_table
from phylovision_cli.stats.residuals import default_model, residuals_within, tested_genes


def measure_clone(study: Study) -> None:
    """Add the table of one clone's measures: its size, shares of states, plasticity, gene totals and heritabilities."""
    parts = [*_of_size(study), *_of_labels(study), *_of_expression(study), *_of_inheritance(study)]
    study.add(MEASURES, MEASURES.joined(parts).dropna(subset="value"))


def _rows(
    kind: str, measure: str, names: Iterable[str], values: Array | list[float], variable: str | None = None
) -> pd.DataFrame:
    columns = {"name": list(names), "value": np.asarray(values, dtype=np.float64)}
    return pd.DataFrame(columns).assign(kind=kind, measure=measure, variable=variable)


def _of_size(study: Study) -> Iterator[pd.DataFrame]:
    yield _rows("clone", "log2", ["cells"], [np.log2(study.n_cells)])
    if study.has_kinship:
        resolution = (study.tree.n_children > 1).sum() / study.n_cells
        yield _rows("clone", "log2", ["inner_nodes_per_cell"], [np.log2(resolution)])


def _of_labels(study: Study) -> Iterator[pd.DataFrame]:
    """Yield the share of each state of the user's labels, and each label's rates of change and diversity."""
    for column in study.dataset.variables:
        if column.kind == "categorical" and not column.circular and 0 < column.values.nunique() <= MOST_STATES:
            shares = column.values.value_counts(normalize=True, sort=False).loc[lambda share: share > 0]
            yield _rows("state", "share", shares.index, shares.to_numpy(), column.name)
            for measure, value in zip(OF_A_LABEL, _rates(study, column), strict=True):
                yield _rows("column", measure, [column.name], [value], column.name)


def _rates(study: Study, label: Variable) -> Rates:
    """Return a label's rates of change and its diversity, or NaN for each if its plasticity was not measured.

    A label with one state has no row in the table of plasticity, but its clone must count as the least plastic.
    """
    if study.findings.ran_for(PLASTICITY):
        table = study.findings[PLASTICITY].set_index("variable")
        if label.name in table.index:
            return Rates(*table.loc[label.name, list(Rates._fields)])
        if label.values.nunique() == 1:
            return rates_of_change(study.tree, Groups.of(label.values))
    return Rates(np.nan, np.nan, np.nan)


def _of_expression(study: Study) -> Iterator[pd.DataFrame]:
    expression = study.dataset.expression
    if expression is not None and not expression.centred:
        totals = totals_in_counts(expression)
        yield _rows("clone", "log2", ["depth"], [np.log2(totals.sum() / study.n_cells)])
        yield _rows("gene", "total", expression.genes, totals)
        yield _rows("gene", "total", expression.unseen, np.zeros(len(expression.unseen)))


def _of_inheritance(study: Study) -> Iterator[pd.DataFrame]:
    expression = study.dataset.expression
    if expression is None or not study.has_kinship:
        return
    if (scores := study.findings.values.get(SIGNATURE_SCORES)) is not None:
        by_set = scores.to_numpy().T
        shares = heritability_table(by_set.__getitem__, np.ones(len(by_set), dtype=bool), study.kinship)
        yield _rows("signature", "heritability", scores.columns, shares["heritability"])
    if "modules" not in study.settings.skip:
        model = study.settings.model or default_model(expression)
        genes, residuals = tested_genes(expression, model), residuals_within(study.labels.within, model, expression)
        every = np.ones(len(genes), dtype=bool)
        shares = heritability_table(lambda places: residuals(genes[places]), every, study.kinship, as_ranks=False)
        yield _rows("gene", "heritability", expression.genes[genes], shares["heritability"])


ANALYSIS = Analysis("measures", measure_clone, needs=(CONDITIONS,), makes=(MEASURES,), comparison=COMPARISON)
