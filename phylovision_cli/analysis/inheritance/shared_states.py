"""Measures how often relatives share each state of a label, such as a cell type or a site, beside chance.

On a tree it also counts the arrivals in each state and, if the root's state is known, the departures from it.

A cell's relatives here are its sisters: the other cells under its parent, which for barcodes is its whole clone.
Without a tree they are its neighbours in expression space.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import HERITABILITY, TEST
from phylovision_cli.analysis.evidence import asked_first, is_shuffled_within_samples
from phylovision_cli.analysis.inheritance.metadata import METADATA, column_grades, shared_columns
from phylovision_cli.analysis.inheritance.states_by_clone import states_comparison
from phylovision_cli.analysis.lineage.routes import TRANSITIONS
from phylovision_cli.analysis.lineage.transitions import ROOT_STATES
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.card import MOST_BARS, Bar, Card
from phylovision_cli.model.claim import About, Claim, Grade, Question
from phylovision_cli.model.dataset import MOST_STATES, Variable
from phylovision_cli.model.declarations import COUNT, NUMBER, TEXT, VARIABLE, Table
from phylovision_cli.model.results import Findings, Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.kinship import Kinship, heritability_table

STATES = Table(
    "states",
    {
        "variable": VARIABLE,
        "state": TEXT,
        "n_cells": COUNT,
        **HERITABILITY,
        "relatives_alike": NUMBER,
        "by_chance": NUMBER,
        "arrivals": NUMBER,
        "departures": NUMBER,
        **TEST,
    },
)
"""This table has a row for each state of each tested label, on a tree, in clones, or with neither.

Only barcodes have a test of each state, which the analysis of fate bias fills in and words.
"""

LEAST_CELLS_IN_A_STATE = 20
_MOST_MEASURED = 40
_MOST_STATES_NAMED = 3
_MOST_LABELS_TOLD = 2
_LEAST_EXCESS_WITHOUT_A_TREE = 0.1
_LEAST_VISIBLE_EXCESS = 0.01


def measure_states(study: Study) -> None:
    """Add a table of how often relatives share each state of a label, with its heritability, arrivals and departures.

    It covers the tested labels of at most `MOST_STATES` levels. Only those that relatives share get heritabilities.
    """
    tested, tables = study.findings[METADATA].dropna(subset="p_value"), []
    for name, is_shared in zip(tested["variable"], tested["fdr"] < SIGNIFICANT_FDR, strict=True):
        label = study.findings.variable(name)
        if label.kind == "categorical" and label.values.nunique() <= MOST_STATES:
            rows = _state_table(study, label, is_shared=is_shared)
            arrivals, departures = _moves(study.findings, study.dataset.tree, name)
            tables.append(
                rows.assign(
                    variable=name, arrivals=rows["state"].map(arrivals), departures=rows["state"].map(departures)
                )
            )
    study.add(STATES, STATES.joined(rows.assign(p_value=np.nan, fdr=np.nan) for rows in tables))


def _moves(findings: Findings, tree: Tree | None, label: str) -> tuple[dict[str, float], dict[str, float]]:
    """Return the number of branches that lead into each state of a label, and the number that lead out of it.

    Both are empty if the label was not traced, and for barcodes, which record no branches. Departures are empty unless
    the user fixed the root's state, since parsimony otherwise has most changes leave whichever state is commonest.
    """
    if tree is None or tree.is_barcoded or not findings.ran_for(TRANSITIONS):
        return {}, {}
    table = findings[TRANSITIONS]
    changes = table[(table["variable"] == label) & (table["from"] != table["to"])]
    arrivals, departures = (changes.groupby(side)["count"].sum().to_dict() for side in ("to", "from"))
    return arrivals, departures if (findings[ROOT_STATES]["variable"] == label).any() else {}


def _state_table(study: Study, label: Variable, *, is_shared: bool) -> pd.DataFrame:
    """Return a row for each state of a label, with its size, its heritability, and how often relatives share it.

    The share by chance stands beside that. In a forest, cells without relatives are left out, and chance is within
    samples.
    """
    states = Groups.of(label.values.where(study.labels.with_relatives()))
    if not len(states):
        return STATES.empty()
    samples = study.labels.samples(but=label)
    if study.dataset.tree is None:
        alike, chance = neighbours_alike(study.graph, states), (states.sizes - 1) / (states.sizes.sum() - 1)
    else:
        alike, chance = sisters_alike(study.tree, states, samples)
    shares = _heritabilities(states, replace(study.plain_kinship, within=samples), is_shared=is_shared)
    return shares.assign(state=states.names, n_cells=states.sizes, relatives_alike=alike, by_chance=chance)


def _heritabilities(states: Groups, kinship: Kinship, *, is_shared: bool) -> pd.DataFrame:
    """Return a table with a row for each state, of the heritability of being in it and the range of that.

    It is NaN unless the label `is_shared`, and the state is among the 40 largest with 20 cells both in and out of it.
    """

    def is_in(places: Array) -> Array:
        return np.where(states.present, states.codes == places[:, None], np.nan)

    sizes = states.sizes
    is_large = sizes >= np.sort(sizes)[-_MOST_MEASURED:][0]
    is_measured = is_shared & is_large & (np.minimum(sizes, sizes.sum() - sizes) >= LEAST_CELLS_IN_A_STATE)
    return heritability_table(is_in, is_measured, kinship, as_ranks=False)


def sisters_alike(tree: Tree, states: Groups, samples: Groups) -> tuple[Array, Array]:
    """Return, for each state, the mean share of its cells' sisters that have it too, and that share by chance.

    Chance is what shuffling the states within `samples` gives: (n - 1) / (N - 1) if there is one sample. Cells without
    a state, and those without a sister that has one, are left out.
    """
    parent, has_state = tree.parent[tree.leaves], states.present
    n_sisters = tree.clade_sums(has_state.astype(np.int64))[parent] - 1
    in_own_sample = _sisters_in_own_group(tree, np.where(has_state, samples.codes, -1))
    n_alike, by_chance = _sisters_in_own_group(tree, states.codes), np.zeros(tree.n_leaves)
    counts = (samples.one_hot.T @ states.one_hot).toarray()
    totals = counts.sum(axis=1)[samples.codes]
    for state, of_state in enumerate(counts.T):
        cells, count = states.codes == state, of_state[samples.codes]
        share = has_state * count / np.maximum(totals, 1)
        # A sister in the cell's own sample is drawn from the other cells of that sample.
        correction = in_own_sample * (share - (count - 1) / np.maximum(totals - 1, 1))
        by_chance[cells] = (tree.clade_sums(share)[parent] - share - correction)[cells]
    by_chance = by_chance.clip(min=0)  # rounding can leave a state of one cell just under 0
    return _mean_shares(n_alike, n_sisters, states), _mean_shares(by_chance, n_sisters, states)


def _sisters_in_own_group(tree: Tree, codes: Array) -> Array:
    """Return, for each cell, the number of the other cells under its parent that have its code."""
    parent = tree.parent[tree.leaves]
    first, past_last = tree.first_leaf[parent], tree.first_leaf[parent] + tree.leaf_count[parent]
    # With the cells sorted by code and then by place, those of one code in one clade are a run.
    offset = codes * tree.n_leaves
    in_order = np.sort(offset + np.arange(tree.n_leaves))
    return np.asarray(np.searchsorted(in_order, offset + past_last) - np.searchsorted(in_order, offset + first) - 1)


def neighbours_alike(graph: Graph, states: Groups) -> Array:
    """Return, for each state, the mean share of its cells' labelled neighbours that have it too."""
    around = graph.share @ states.one_hot
    return _mean_shares(around.multiply(states.one_hot).sum(axis=1), around.sum(axis=1), states)


def _mean_shares(parts: Array, wholes: Array, states: Groups) -> Array:
    """Return, for each state, the mean of `parts / wholes` over those of its cells whose whole is not 0."""
    counted = states.present & (wholes > 0)
    shares = pd.Series(parts[counted] / wholes[counted]).groupby(states.codes[counted]).mean()
    return np.asarray(shares.reindex(range(len(states))))


@dataclass(frozen=True)
class SharedStates(Claim):
    """Claims that relatives share some states of a label more often than by chance."""

    kind = "shared_state"
    column: str
    states: list[Any]
    """These are the states' rows in `STATES`."""

    def about(self) -> Iterator[About]:
        return (About(self.kind, self.column, row.state) for row in self.states)


def states_with_excess(results: Results, column: str) -> pd.DataFrame:
    """Return a label's rows of `STATES`, each with the `excess` over chance of the relatives that share the state."""
    table = results.findings[STATES].dropna(subset="relatives_alike")
    return table[table["variable"] == column].assign(excess=lambda rows: rows["relatives_alike"] - rows["by_chance"])


def state_bar(row: Any, grade: Grade) -> Bar:
    """Return the bar of how often relatives share one state. Its detail is `row`, the state's row in `STATES`."""
    return Bar(
        About(SharedStates.kind, row.variable, row.state),
        grade,
        row.relatives_alike,
        variable=f"column:{row.variable}",
        levels=(row.state,),
        tick=row.by_chance,
        detail=row,
    )


def overall_bar(column: str, states: pd.DataFrame, grade: Grade) -> Bar:
    """Return the bar of how often relatives share a label: the mean over its states, weighted by their cells."""
    alike, chance = np.average(states[["relatives_alike", "by_chance"]], axis=0, weights=states["n_cells"])
    return Bar(About("metadata", column), grade, alike, variable=f"column:{column}", tick=chance)


def _states_of(results: Results, column: str) -> pd.DataFrame:
    """Return the rows of a label's states with the columns `excess` and `is_shared`, the shared first, by excess.

    On a tree, a state counts as shared if its excess and the whole range of its heritability are above 0. Without a
    tree it needs 20 cells and an excess of 0.1.
    """
    table = states_with_excess(results, column)
    if results.tree is None:
        is_shared = (table["excess"] >= _LEAST_EXCESS_WITHOUT_A_TREE) & (table["n_cells"] >= LEAST_CELLS_IN_A_STATE)
    else:
        is_shared = (table["h_low"] > 0) & (table["excess"] > 0)
    return table.assign(is_shared=is_shared).sort_values(["is_shared", "excess"], ascending=False, kind="stable")


def _is_barcoded(results: Results) -> bool:
    """Return whether the cells are in barcoded clones, whose states get their claims and card from fate bias."""
    return results.tree is not None and results.tree.is_barcoded


def _claims(results: Results) -> Iterator[Claim]:
    """Yield, for the first few labels that relatives share, the states that they share most beyond chance."""
    if _is_barcoded(results):
        return
    labels = {column: _states_of(results, column).query("is_shared") for column in shared_columns(results)}
    for column in [column for column, states in labels.items() if len(states)][:_MOST_LABELS_TOLD]:
        yield SharedStates(column, list(labels[column][:_MOST_STATES_NAMED].itertuples()))


@dataclass(frozen=True)
class StatesCard(Card):
    """Holds how often relatives share one label, over all cells and in its most shared states."""

    question = Question.STATES
    overall: Bar
    """This is the mean over the label's states, weighted by their cells. Its grade is that of the label's test."""
    states: list[Bar]
    n_states: int
    is_within_samples: bool

    def bars(self) -> list[Bar]:
        return [self.overall, *self.states]

    @property
    def is_visibly_shared(self) -> bool:
        """Return whether the label passes its test, and is so far above chance that whole percentages show it."""
        excess = (self.overall.value or 0) - (self.overall.tick or 0)
        return self.overall.grade is not Grade.NO_SIGN and excess >= _LEAST_VISIBLE_EXCESS


def states_card(results: Results, _: Sequence[Claim]) -> Card | None:
    """Return the card of how often relatives share one label and its leading states, or None if no label suits.

    Of the user's tested labels, it takes that of --group-by, or else the one with the best grade.
    """
    if _is_barcoded(results) or not results.findings.computed(STATES, "relatives_alike"):
        return None
    grades = column_grades(results)
    labels = [name for name in asked_first(grades, results.record.options) if len(_states_of(results, name))]
    if not labels:
        return None
    column = labels[0]
    table, grade = _states_of(results, column), grades[column]
    shown = table[table["n_cells"] >= LEAST_CELLS_IN_A_STATE][: MOST_BARS - 1]
    states = [state_bar(row, grade if row.is_shared else Grade.NO_SIGN) for row in shown.itertuples()]
    overall = overall_bar(column, table, grade)
    return StatesCard(grade, overall, states, len(table), is_shuffled_within_samples(results, column))


ANALYSIS = Analysis(
    "shared states",
    measure_states,
    needs=(NEIGHBOURS,),
    makes=(STATES,),
    claims=_claims,
    card=states_card,
    comparison=states_comparison(STATES),
)
