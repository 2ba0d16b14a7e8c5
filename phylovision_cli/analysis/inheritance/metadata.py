"""Tests whether neighbours are alike in each column of cells, by shuffling its values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import HERITABILITY, TEST
from phylovision_cli.analysis.evidence import (
    about_share,
    significant,
    significant_among_themselves,
    stated_share,
)
from phylovision_cli.analysis.lineage.plasticity import PLASTICITY
from phylovision_cli.analysis.prepare.latent_space import DEPTH
from phylovision_cli.analysis.states.density.outputs import DENSITY
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.claim import About, Claim, Doubt, Grade, NoSign, Place
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import COUNT, NUMBER, TEXT, VARIABLE, Table
from phylovision_cli.model.messages import examples
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.kinship import heritability_table
from phylovision_cli.stats.permutation import categorical_test, numeric_test, permutation_p
from phylovision_cli.stats.significance import CLEAR_P, false_discovery_rate

METADATA = Table(
    "metadata", {"variable": VARIABLE, "kind": TEXT, "statistic": NUMBER, **TEST, "n_cells": COUNT, **HERITABILITY}
)

_MOST_LABELS = 3
_MOST_NAMED = 4
_MOST_NAMED_IN_VAIN = 6
_FEWER_CHANGES = 0.9


def score_variables(study: Study) -> None:
    """Add a table of the autocorrelation and permutation test of each numeric or categorical column, given or computed.

    A numeric column that passes also gets its heritability. There is no p-value for a column that is circular (as one
    that came from the tree is), is of the design, or is constant within clones or samples.
    """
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
    present = study.labels.with_relatives(variable.values.notna().to_numpy())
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
    if variable.circular or variable.name in study.dataset.design or variable.name in study.labels.labels_of_clones:
        return observed, np.nan
    if variable.family == DENSITY.name:  # shallow cells are noisy, and so rare: inherited depth would pass for density
        test = numeric_test(study.adjustment(variable.values.to_numpy()[None])[0, present], graph)
    # Animals differ in their states, which is no inheritance.
    within = study.labels.samples(but=variable).among(present)
    if variable.values[present].groupby(within.codes).nunique().max() < 2:
        return observed, np.nan  # no shuffle would change it
    if variable.kind == "numeric" and len(within) > 1:  # nor is a difference between samples, as in their depth
        values = variable.values[present]
        centred = values - values.groupby(within.codes).transform("mean")
        observed = float(numeric_test(centred.to_numpy(), graph).reported)
    return observed, permutation_p(test, study.workers, within)


@dataclass(frozen=True)
class SharedLabel(Claim):
    """Says that relatives share a label, which changes less often on the tree than when it is shuffled."""

    kind = "metadata"
    column: str
    changes: int
    shuffled_changes: int

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column)


@dataclass(frozen=True)
class SharedColumns(Claim):
    """Names the user's columns in which neighbours are alike."""

    kind = "metadata"
    columns: dict[str, float | None]
    """This maps each named column to its heritability, or to None if none is stated."""
    n_more: int
    lineage: str | None
    """This is what gives the cells' relatives, "tree" or "barcodes", or None if the run has neither."""

    def about(self) -> Iterator[About]:
        for column, share in self.columns.items():
            yield About(self.kind, column)
            yield from about_share(column, share)

    def advice(self) -> Iterator[str]:
        if self.lineage:
            yield f"If {examples(self.columns, _MOST_NAMED)} came from the {self.lineage}, say so with --tree-derived."


def _lineage(results: Results) -> str | None:
    """Return the word for what gives the cells' relatives, or None if nothing does."""
    if results.tree is None:
        return None
    return "barcodes" if results.tree.is_barcoded else "tree"


@dataclass(frozen=True)
class UnsharedColumns(NoSign):
    """Names the user's columns that were tested and show no likeness among neighbours."""

    kind = "metadata"
    columns: list[str]
    n_more: int

    def about(self) -> Iterator[About]:
        return (About(self.kind, column) for column in self.columns)


@dataclass(frozen=True)
class NumbersInTable(Claim):
    """Points to the table that tests the user's numeric columns, of which the Findings page says nothing else."""

    place = Place.CONTEXT
    count: int


@dataclass(frozen=True)
class InheritedDepth(Claim):
    """Says that relatives are alike in sequencing depth."""

    kind = "depth"
    column: str

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column)


def _tested_columns(results: Results) -> pd.DataFrame:
    """Return the rows of the metadata table that have a p-value and are of the user's labels, proteins and traits.

    That relatives are alike in some other number is no finding: it is as a rule technical, or came from the tree.
    """
    variables = results.findings.variables
    subjects = [one.name for one in variables if one.is_users and not _is_plain_number(one, results)]
    table = results.findings[METADATA]
    return table[table["variable"].isin(subjects)].dropna(subset="p_value")


def _is_plain_number(variable: Variable, results: Results) -> bool:
    """Return whether a column is one of the user's numbers that is neither a protein nor named by --trait."""
    is_trait = variable.name in results.record.options.get("trait", ())
    return variable.kind == "numeric" and variable.family == "metadata" and not is_trait


def shared_columns(results: Results) -> list[str]:
    """Return the names of the user's labels and proteins in which neighbours are clearly alike, the strongest first."""
    passing = significant_among_themselves(_tested_columns(results))
    found = passing[passing["p_value"] < CLEAR_P]
    return list(found.sort_values("statistic", ascending=False, kind="stable")["variable"])


def column_grades(results: Results) -> dict[str, Grade]:
    """Map each of the user's tested labels and proteins to the grade of its test, with the best grades first."""
    tested = _tested_columns(results)
    grades = dict.fromkeys(shared_columns(results), Grade.SUPPORTED)
    grades |= {name: Grade.SUGGESTIVE for name in significant(tested)["variable"] if name not in grades}
    return grades | {name: Grade.NO_SIGN for name in tested["variable"] if name not in grades}


def column_claims(results: Results) -> Iterator[Claim]:
    """Yield the claims on which of the user's labels and proteins neighbours share clearly, marginally or not at all.

    Without expression, also yield a pointer to the tests of the user's other numbers. On a tree, also yield a claim if
    relatives are clearly alike in sequencing depth.
    """
    grades = column_grades(results)
    shared, marginal, unshared = (
        [name for name in grades if grades[name] is grade]
        for grade in (Grade.SUPPORTED, Grade.SUGGESTIVE, Grade.NO_SIGN)
    )
    yield from _shared(results, shared)
    if marginal:
        named = dict.fromkeys(marginal[:_MOST_NAMED])
        yield SharedColumns(named, len(marginal[_MOST_NAMED:]), _lineage(results), doubt=Doubt.MARGINAL)
    if unshared:
        yield UnsharedColumns(unshared[:_MOST_NAMED_IN_VAIN], len(unshared[_MOST_NAMED_IN_VAIN:]))
    p_values = results.findings[METADATA].set_index("variable")["p_value"]
    numbers = [one.name for one in results.findings.variables if _is_plain_number(one, results)]
    if results.expression is None and (n_numbers := p_values[numbers].count()):
        yield NumbersInTable(n_numbers)
    for depth in results.findings.of_family(DEPTH):
        if results.tree is not None and p_values[depth.name] < CLEAR_P:
            yield InheritedDepth(depth.name)


def _shared(results: Results, columns: list[str]) -> Iterator[Claim]:
    """Yield the claims on the columns that neighbours clearly share.

    Up to three labels each get a `SharedLabel`, if they change clearly less often on the tree than at random. That is
    not done in a forest, where the count would take in the differences between samples. The other columns share one
    `SharedColumns`.
    """
    if results.findings.ran_for(PLASTICITY) and not (results.tree and results.tree.is_forest):
        plasticity = results.findings[PLASTICITY].set_index("variable")
        stable = plasticity[plasticity["changes"] < _FEWER_CHANGES * plasticity["shuffled_changes"]]
        told = [one for one in columns if one in stable.index][:_MOST_LABELS]
        columns = [one for one in columns if one not in told]
        for column in told:
            yield SharedLabel(column, int(stable.at[column, "changes"]), round(stable.at[column, "shuffled_changes"]))
    if columns:
        rows = results.findings[METADATA].set_index("variable").loc[columns[:_MOST_NAMED]]
        shares = {row.Index: stated_share(row) for row in rows.itertuples()}
        yield SharedColumns(shares, len(columns[_MOST_NAMED:]), _lineage(results))


ANALYSIS = Analysis("metadata", score_variables, makes=(METADATA,), claims=column_claims)
