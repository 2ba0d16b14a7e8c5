"""Finds the clones of a forest that favour a state, and for barcodes the states that run in clones.

A small clone cannot pass a test by itself however it leans, so the card leads with the states, whose test pools all
clones, and then says how many clones pass and how many could not have.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import TEST
from phylovision_cli.analysis.evidence import (
    asked_first,
    doubt_of,
    is_shuffled_within_samples,
    significant,
    users_columns,
)
from phylovision_cli.analysis.experiments.clones import clone_names, counted_labels
from phylovision_cli.analysis.inheritance.metadata import column_grades
from phylovision_cli.analysis.inheritance.shared_states import (
    LEAST_CELLS_IN_A_STATE,
    STATES,
    SharedStates,
    StatesCard,
    overall_bar,
    state_bar,
    states_with_excess,
)
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import FOREST, NEIGHBOURS, Analysis
from phylovision_cli.model.card import MOST_BARS, Bar, Card
from phylovision_cli.model.claim import About, Claim, Doubt, Grade, NoSign, Question
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import COUNT, FLAG, NUMBER, TEXT, VARIABLE, Table
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.fate_bias import clone_bias, state_bias
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.significance import false_discovery_rate

# The page takes the clones' names from `CLONE_SIZES` alone, which is hidden along with their column.
CLONE_STATES = Table(
    "clone_states",
    {"variable": VARIABLE, "clone": TEXT, "state": TEXT, "n_cells": COUNT, "expected": NUMBER, **TEST, "node": COUNT},
    in_report=lambda table: significant(table)[["variable", "node", "state", "fdr"]],
)
"""This table counts each clone's cells in each state that it holds, and tests whether it favours that state."""
CLONE_FATES = Table(
    "clone_fates",
    {
        "variable": VARIABLE,
        "clone": TEXT,
        "n_cells": COUNT,
        "commonest_state": TEXT,
        "share": NUMBER,
        "favoured_states": TEXT,
        "fdr": NUMBER,
        "could_pass": FLAG,
        "node": COUNT,
    },
    in_report=lambda table: table[["variable", "node", "fdr", "could_pass"]],
)
"""This table has a row for each label and each clone of two cells or more, the largest first."""

_MOST_STATES_NAMED = 3
_MOST_LABELS_TOLD = 2


def find_fate_bias(study: Study) -> None:
    """Add the tests of each clone for each state and the list of clones, and for barcodes the test of each state."""
    tested = [(label, tests) for label in counted_labels(study) if len(tests := _test_clones(study, label))]
    study.add(CLONE_STATES, CLONE_STATES.joined(tests.drop(columns="could_pass") for _, tests in tested))
    study.add(CLONE_FATES, CLONE_FATES.joined(_list_clones(study, label, tests) for label, tests in tested))
    if study.tree.is_barcoded:
        _test_states(study)


def clone_tests(states: Groups, clones: Groups, samples: Groups) -> pd.DataFrame:
    """Return the table of `clone_bias`, with its `fdr` over all clones and states, and `could_pass` for `least_p`.

    `could_pass` is false if the row would miss the FDR even with as many of the clone's cells in the state as can be.
    """
    tests, n_tests = clone_bias(states, clones, samples), len(clones) * len(states)
    n_absent = n_tests - len(tests)
    # A row that had the least p-value of all would loosen the Benjamini–Hochberg threshold this far at most.
    with_one_more = np.sort(np.append(tests["p_value"], 0))
    thresholds = SIGNIFICANT_FDR * np.arange(1, len(with_one_more) + 1) / n_tests
    could_pass = tests.pop("least_p") < thresholds[with_one_more < thresholds].max()
    return tests.assign(fdr=false_discovery_rate(tests["p_value"], n_failed=n_absent), could_pass=could_pass)


def _test_clones(study: Study, label: Variable) -> pd.DataFrame:
    """Return one label's rows of `CLONE_STATES`, with the further column `could_pass`."""
    tree, cells = study.tree, study.labels.with_relatives() & label.values.notna().to_numpy()
    if not cells.any():
        return CLONE_STATES.empty()
    states, clone_of_cell = Groups.of(label.values[cells]), tree.clone_of_cell[cells]
    tests = clone_tests(states, Groups.of_codes(clone_of_cell), study.labels.samples(but=label).among(cells))
    clone, state = np.unique(clone_of_cell)[tests["clone"]], np.array(states.names, dtype=object)[tests["state"]]
    return tests.assign(variable=label.name, clone=clone_names(study)[clone], state=state, node=tree.clone_roots[clone])


def _list_clones(study: Study, label: Variable, tests: pd.DataFrame) -> pd.DataFrame:
    """Return one label's rows of `CLONE_FATES`. A clone could pass if it could for a state that it has most of."""
    nodes, sizes = study.tree.clone_roots, study.tree.leaf_count[study.tree.clone_roots]
    clones = pd.DataFrame({"variable": label.name, "clone": clone_names(study), "n_cells": sizes, "node": nodes}, nodes)
    clones, by_clone = clones[sizes > 1][::-1], tests.groupby("node")
    commonest = tests.loc[by_clone["n_cells"].idxmax()].set_index("node")
    favoured = significant(tests).sort_values("fdr", kind="stable").groupby("node")["state"].agg(", ".join)
    could_lead = tests["could_pass"] & (tests["n_cells"] == by_clone["n_cells"].transform("max"))
    return clones.assign(
        commonest_state=commonest["state"],
        share=commonest["n_cells"] / clones["n_cells"],
        favoured_states=favoured,
        fdr=by_clone["fdr"].min(),
        could_pass=clones["node"].isin([*tests["node"][could_lead], *favoured.index]),
    )


def _test_states(study: Study) -> None:
    """Fill in the p-value and FDR of each row of `STATES`. The FDR is over the states of one label."""
    table = study.findings[STATES]
    p_values, fdr = np.full((2, len(table)), np.nan)
    for name, rows in table.groupby("variable").indices.items():
        label = study.findings.variable(name)
        cells = study.labels.with_relatives(label.values.notna().to_numpy())
        states, clones = Groups.of(label.values[cells]), Groups.of_codes(study.tree.clone_of_cell[cells])
        tests = state_bias(states, clones, study.labels.samples(but=label).among(cells))
        p_values[rows] = pd.Series(tests, states.names).reindex(table["state"].iloc[rows])
        fdr[rows] = false_discovery_rate(p_values[rows])
    study.fill(STATES, "p_value", p_values)
    study.fill(STATES, "fdr", fdr)


class StatesInClones(SharedStates):
    """Says that some states of a label run in clones: their cells are relatives more often than shuffled cells."""


@dataclass(frozen=True)
class CloneTally:
    """Counts the clones that favour the states of one label, and those that could not have passed the test."""

    n_clones: int
    n_favouring: int
    n_too_small: int
    by_state: dict[str, int]
    """This maps each favoured state to its number of clones, the greatest first."""
    doubt: Doubt | None
    """This is set unless some clone passes the stricter level of evidence."""


@dataclass(frozen=True)
class FavouringClones(Claim):
    """Says how many clones, each by its own test, favour a state of a label."""

    kind = "clone_bias"
    column: str
    tally: CloneTally

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column)


@dataclass(frozen=True)
class NoFavouringClone(NoSign, FavouringClones):
    """Says that no clone by itself favours a state of a label, and how many could not have shown that."""


def _tally(results: Results, column: str) -> CloneTally | None:
    """Return the counts of clones for a label, or None if its clones were not tested."""
    tables = results.findings[CLONE_FATES], results.findings[CLONE_STATES]
    clones, tests = (rows[rows["variable"] == column] for rows in tables)
    if clones.empty:
        return None
    by_state = significant(tests)["state"].astype(object).value_counts().to_dict()
    n_too_small = int((~clones["could_pass"]).sum())
    return CloneTally(len(clones), len(significant(clones)), n_too_small, by_state, doubt_of(clones))


def _states_of(results: Results, column: str) -> pd.DataFrame:
    """Return a label's rows of `STATES` with their `grade`: those that pass first, and by their excess over chance."""
    table = states_with_excess(results, column)
    passes = (table["fdr"] < SIGNIFICANT_FDR) & (table["excess"] > 0)
    grade = Grade.SUGGESTIVE if doubt_of(table[passes]) else Grade.SUPPORTED
    table = table.assign(passes=passes, grade=[grade if one else Grade.NO_SIGN for one in passes])
    return table.sort_values(["passes", "excess"], ascending=False, kind="stable")


def _claims_on(results: Results, column: str) -> Iterator[Claim]:
    """Yield the claims on one label: its states that run in clones, and how many clones favour one."""
    if len(passing := _states_of(results, column).query("passes")):
        yield StatesInClones(column, list(passing[:_MOST_STATES_NAMED].itertuples()), doubt=doubt_of(passing))
    if (tally := _tally(results, column)) and tally.n_favouring:
        yield FavouringClones(column, tally, doubt=tally.doubt)
    elif tally:
        yield NoFavouringClone(column, tally)


def _label_grade(results: Results, column: str) -> Grade:
    """Return the grade of the permutation test of a label as a whole."""
    return column_grades(results).get(column, Grade.NO_SIGN)


def _best_grade(results: Results, column: str) -> Grade:
    """Return the best of a label's three grades: that of its states, of its single clones, and of it as a whole."""
    return min([_label_grade(results, column), *(one.grade for one in _claims_on(results, column))], key=Grade.rank)


def _ranked_labels(results: Results) -> list[str]:
    """Return the user's labels whose states were tested, which only those of barcodes are.

    That of --group-by comes first, then those with better grades, and then those furthest above chance.
    """
    findings = results.findings
    if not findings.ran_for(CLONE_FATES) or not findings.computed(STATES, "p_value"):
        return []

    def rank(column: str) -> tuple[int, float]:
        states = _states_of(results, column)
        excess = np.average(states["excess"], weights=states["n_cells"])
        return _best_grade(results, column).rank(), -excess

    tested, of_user = findings[STATES].dropna(subset="p_value")["variable"].unique(), users_columns(results)
    return asked_first(sorted((name for name in tested if name in of_user), key=rank), results.record.options)


def _claims(results: Results) -> Iterator[Claim]:
    for column in _ranked_labels(results)[:_MOST_LABELS_TOLD]:
        yield from _claims_on(results, column)


@dataclass(frozen=True)
class FatesCard(StatesCard):
    """Holds how often relatives share the leading states of one label, and how many clones favour each."""

    question = Question.FATES
    n_passing: int
    tally: CloneTally | None

    def bars(self) -> list[Bar]:
        return [*self.states, self.overall]


def _fates_card(results: Results, _: Sequence[Claim]) -> Card | None:
    """Return the card on the best of the user's labels, or None if none was tested in barcoded clones."""
    if not (labels := _ranked_labels(results)):
        return None
    column, table = labels[0], _states_of(results, labels[0])
    shown = table[table["passes"] | (table["n_cells"] >= LEAST_CELLS_IN_A_STATE)][: MOST_BARS - 1]
    states = [state_bar(row, Grade(row.grade)) for row in shown.itertuples()]
    overall = overall_bar(column, table, _label_grade(results, column))
    return FatesCard(
        _best_grade(results, column),
        overall,
        states,
        n_states=len(table),
        is_within_samples=is_shuffled_within_samples(results, column),
        n_passing=int(table["passes"].sum()),
        tally=_tally(results, column),
    )


ANALYSIS = Analysis(
    "fate bias",
    find_fate_bias,
    needs=(FOREST, NEIGHBOURS),
    makes=(CLONE_STATES, CLONE_FATES),
    fills=((STATES, "p_value"), (STATES, "fdr")),
    claims=_claims,
    card=_fates_card,
)
