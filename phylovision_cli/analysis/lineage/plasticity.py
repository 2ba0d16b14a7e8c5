"""Measures plasticity: how often each label must have changed on the tree, in all and in samples of one size.

The changes per cell fall as more cells of a tree are read, so clones are compared in samples of 100 cells.
"""

from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np
import pandas as pd

from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, TREE, Analysis, Cohort, Comparison, Tables
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.claim import Question
from phylovision_cli.model.dataset import MOST_STATES
from phylovision_cli.model.declarations import COUNT, NUMBER, TEXT, VARIABLE, CellValues, Table
from phylovision_cli.model.names import usual_spellings
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.workers import null_stream

SAMPLED_CELLS = 100
DRAWS = 20


class Rates(NamedTuple):
    """Holds a label's rate of change on one tree, beside two measures of what its mix of states alone would give."""

    change_rate: float
    shuffled_rate: float
    """This is the rate of change once the labels of the sampled cells are shuffled."""
    diversity: float
    """This is the chance that two random cells differ in their state, 1 - Σf²."""


CELL_PLASTICITY = CellValues("plasticity", made_from="tree", column_pattern=".+_plasticity")
_CHANGES = {"variable": VARIABLE, "changes": COUNT, "shuffled_changes": NUMBER}
_RATES = dict.fromkeys(Rates._fields, NUMBER)
PLASTICITY = Table("plasticity", {**_CHANGES, "mean": NUMBER, "ratio_to_shuffled": NUMBER, **_RATES})
PLASTICITY_BY_CLONE = Table("plasticity", {"sample": TEXT, **_CHANGES, "ratio_to_shuffled": NUMBER, **_RATES})
GIVEN_STATES = Table(
    "given_states", {"variable": VARIABLE, "state": TEXT, "n_cells": COUNT}, as_file=False, in_report=None
)
"""This table counts the cells in each state of the user's labels, even of a label that has only one.

These are the states that a batch can match between clones by name, which clusters that were found in each are not.
"""


def fewest_changes(tree: Tree, codes: Array) -> Array:
    """Return, for each node, the least number of changes of state in its subtree (Fitch-Hartigan parsimony).

    `codes` has each cell's state, and -1 fits any state. In a forest, differences between clones are no changes.
    """
    any_state = (1 << int(codes.max()) + 1) - 1
    # In reverse preorder, the states of a node's children are the last ones that no parent has yet taken.
    of_cells = [any_state if code < 0 else 1 << code for code in codes.tolist()]
    untaken: list[int] = []
    at_node = []
    for n_children in tree.n_children[::-1].tolist():
        if n_children:
            states, votes = _most_voted(untaken[-n_children:], any_state)
            untaken[-n_children:] = [states]
            at_node.append(n_children - votes)
        else:
            untaken.append(of_cells.pop())
            at_node.append(0)
    if tree.is_forest:
        at_node[-1] = 0
    from_here_on = np.append(np.cumsum(at_node)[::-1], 0)
    return np.asarray(from_here_on[:-1] - from_here_on[np.arange(tree.n_nodes) + tree.subtree_size])


def _most_voted(sets: list[int], any_state: int) -> tuple[int, int]:
    """Return the bit set of the states that are in the most of these bit sets, and the number that they are in.

    All states are counted at once, in binary.
    """
    if shared := reduce(and_, sets):
        return shared, len(sets)
    digits = [0] * len(sets).bit_length()
    for carry in sets:
        place = 0
        while carry:
            digits[place], carry = digits[place] ^ carry, digits[place] & carry
            place += 1
    leaders, votes = any_state, 0
    for digit in reversed(digits):
        votes *= 2
        if leaders & digit:
            leaders, votes = leaders & digit, votes + 1
    return leaders, votes


def plasticity(tree: Tree, changes: Array) -> Array:
    """Return each cell's plasticity: the mean, over its ancestors, of the changes per edge in their subtrees.

    `changes` comes from `fewest_changes`. A cell that is alone in its clone has NaN.
    """
    is_ancestor = ~tree.is_leaf
    is_ancestor[0] = not tree.is_forest
    per_edge = is_ancestor * changes / np.maximum(tree.subtree_size - 1, 1)
    n_ancestors = tree.level[tree.leaves] - tree.is_forest
    return np.asarray(tree.path_sums(per_edge)[tree.leaves] / np.where(n_ancestors > 0, n_ancestors, np.nan))


def shuffled_plasticity(tree: Tree, codes: Array, random: np.random.Generator) -> tuple[float, float]:
    """Return the tree's total changes and the cells' mean plasticity, each averaged over shuffles of the labels."""
    labelled, shuffled, outcomes = (codes >= 0) & tree.has_relatives, codes.copy(), []
    # A larger tree averages over more clades in each shuffle.
    for _ in range(min(max(30_000 // tree.n_leaves, 2), 50)):
        shuffled[labelled] = random.permutation(codes[labelled])
        changes = fewest_changes(tree, shuffled)
        outcomes.append((changes[0], np.nanmean(plasticity(tree, changes))))
    total, mean = np.mean(outcomes, axis=0)
    return float(total), float(mean)


def rates_of_change(tree: Tree, states: Groups) -> Rates:
    """Return the fewest changes per cell among 100 random labelled cells, averaged over 20 draws, and its companions.

    The rates are NaN if fewer cells have a state, since a smaller sample has more changes per cell. They are NaN in a
    forest too, where most sampled cells would have no relative among the others.
    """
    labelled = np.flatnonzero(states.present)
    diversity = float(1 - np.square(states.sizes / len(labelled)).sum())
    if tree.is_forest or len(labelled) < SAMPLED_CELLS:
        return Rates(np.nan, np.nan, diversity)
    random, changes = null_stream("rate of change"), []
    for _ in range(DRAWS):
        cells = np.sort(random.choice(labelled, SAMPLED_CELLS, replace=False))
        sample, codes = tree_of_sample(tree, cells), states.codes[cells]
        changes.append([fewest_changes(sample, labels)[0] for labels in (codes, random.permutation(codes))])
    observed, shuffled = np.mean(changes, axis=0) / SAMPLED_CELLS
    return Rates(float(observed), float(shuffled), diversity)


def tree_of_sample(tree: Tree, cells: Array) -> Tree:
    """Return the tree of a few cells, given in rising order, without its lengths.

    It has the shape that `Tree.pruned` gives, but takes no step in Python for the nodes that are left out.
    """
    # An ancestor has a lower number than its descendants, so the least of a run of forks is the one that joins it.
    forks = tree.parent[tree.leaves[: cells[-1]] + 1]
    nodes = np.union1d(tree.leaves[cells], np.minimum.reduceat(forks, cells[:-1]))
    is_above = (nodes < nodes[:, None]) & (nodes[:, None] < nodes + tree.subtree_size[nodes])
    parent = np.where(is_above, np.arange(len(nodes)), -1).max(axis=1)
    return Tree(parent, np.zeros(len(nodes)), tuple(tree.leaf_names[cell] for cell in cells))


def score_plasticity(study: Study) -> None:
    """Add each cell's plasticity for each state label, and a table of the label's changes and its rate of change."""
    rows = []
    for column in study.labels.states():
        states = Groups.of(column.values)
        changes = fewest_changes(study.tree, states.codes)
        values = plasticity(study.tree, changes)
        random = null_stream("labels")
        shuffled_changes, shuffled_mean = shuffled_plasticity(study.tree, states.codes, random)
        study.add_variable(CELL_PLASTICITY, f"{column.name}_plasticity", values, source=column.name)
        mean, rates = np.nanmean(values), rates_of_change(study.tree, states)
        rows.append((column.name, changes[0], shuffled_changes, mean, mean / (shuffled_mean or np.nan), *rates))
    study.add(PLASTICITY, pd.DataFrame(rows, columns=list(PLASTICITY.columns)))
    study.add(GIVEN_STATES, _given_states(study))


def _given_states(study: Study) -> pd.DataFrame:
    """Return the cells in each state of the user's labels, but for those of the design or made from the tree."""
    labels = (
        (one.name, Groups.of(one.values))
        for one in study.dataset.variables
        if one.kind == "categorical" and not one.circular and one.name not in study.dataset.design
    )
    return GIVEN_STATES.joined(
        pd.DataFrame({"variable": name, "state": states.names, "n_cells": states.sizes})
        for name, states in labels
        if len(states) <= MOST_STATES
    )


def rates_by_clone(cohort: Cohort) -> pd.DataFrame:
    """Return the rows of `PLASTICITY_BY_CLONE`: every clone's changes and rates, for each label.

    A clone whose cells all have one state has no row of its own, and gets one of zeros here if the label changes in
    another clone. To leave it out would hide the least plastic clones.
    """
    rows = cohort.stacked(PLASTICITY, list(PLASTICITY_BY_CLONE.columns)[1:], with_repeats=True)
    uniform = given_states(cohort).drop_duplicates(["sample", "variable"], keep=False)
    has_rate = uniform["variable"].isin(rows.dropna(subset="change_rate")["variable"])
    rate = np.where(has_rate & (uniform["n_cells"] >= SAMPLED_CELLS), 0.0, np.nan)
    zeros = uniform[["sample", "variable"]].assign(
        changes=0, shuffled_changes=0.0, ratio_to_shuffled=np.nan, change_rate=rate, shuffled_rate=rate, diversity=0.0
    )
    return PLASTICITY_BY_CLONE.joined([rows, zeros])


def given_states(cohort: Cohort) -> pd.DataFrame:
    """Return every clone's cells in each state of the user's labels that vary within some clone.

    The column `usual` has the spelling by which a state is matched between clones.
    """
    rows = cohort.stacked(GIVEN_STATES, list(GIVEN_STATES.columns), with_repeats=True)
    rows = rows[rows["variable"].isin(rows["variable"][rows.duplicated(["sample", "variable"])])]
    usual = {
        label: usual_spellings(states.value_counts().to_dict()) for label, states in rows.groupby("variable")["state"]
    }
    names = [usual[label][state] for label, state in zip(rows["variable"], rows["state"], strict=True)]
    return rows.assign(usual=pd.Series(names, rows.index, object))


def _side_by_side(cohort: Cohort) -> Tables:
    return {PLASTICITY_BY_CLONE: rates_by_clone(cohort)}


ANALYSIS = Analysis(
    "plasticity",
    score_plasticity,
    needs=(TREE, NEIGHBOURS),
    makes=(CELL_PLASTICITY, PLASTICITY, GIVEN_STATES),
    comparison=Comparison(
        reads=(PLASTICITY, GIVEN_STATES), makes=(PLASTICITY_BY_CLONE,), run=_side_by_side, question=Question.STATES
    ),
)
