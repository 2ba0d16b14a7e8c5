"""Measures plasticity: how often each label must have changed on the tree, against the same labels shuffled."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, TREE, Analysis, Cohort, Comparison, Tables
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.declarations import COUNT, NUMBER, TEXT, VARIABLE, CellValues, Table
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.workers import null_stream

CELL_PLASTICITY = CellValues("plasticity", made_from="tree", column_pattern=".+_plasticity")
_CHANGES = {"variable": VARIABLE, "changes": COUNT, "shuffled_changes": NUMBER}
PLASTICITY = Table("plasticity", {**_CHANGES, "mean": NUMBER, "ratio_to_shuffled": NUMBER})
PLASTICITY_BY_CLONE = Table("plasticity", {"sample": TEXT, **_CHANGES, "ratio_to_shuffled": NUMBER})


def fewest_changes(tree: Tree, codes: Array) -> Array:
    """Return, for each node, the least number of changes of state in its subtree (Fitch-Hartigan parsimony).

    `codes` has each cell's state, and -1 fits any state. In a forest, differences between clones are no changes.
    """
    any_state = (1 << int(codes.max()) + 1) - 1
    states, changes = [0] * tree.n_nodes, [0] * tree.n_nodes
    for leaf, code in zip(tree.leaves.tolist(), codes.tolist(), strict=True):
        states[leaf] = any_state if code < 0 else 1 << code
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        children = tree.children[node]
        states[node], votes = _most_voted([states[child] for child in children], any_state)
        here = 0 if tree.is_forest and node == 0 else len(children) - votes
        changes[node] = here + sum(changes[child] for child in children)
    return np.array(changes)


def _most_voted(sets: list[int], any_state: int) -> tuple[int, int]:
    """Return the bit set of the states that are in the most of these bit sets, and the number that they are in.

    All states are counted at once, in binary.
    """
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
    n_ancestors = tree.path_sums(is_ancestor.astype(np.int64))[tree.leaves]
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


def score_plasticity(study: Study) -> None:
    """Add each cell's plasticity for each state label, and a table of the label's changes against shuffled labels."""
    rows = []
    for column in study.labels.states():
        codes = Groups.of(column.values).codes
        changes = fewest_changes(study.tree, codes)
        values = plasticity(study.tree, changes)
        random = null_stream("labels")
        shuffled_changes, shuffled_mean = shuffled_plasticity(study.tree, codes, random)
        study.add_variable(CELL_PLASTICITY, f"{column.name}_plasticity", values, source=column.name)
        mean = np.nanmean(values)
        rows.append((column.name, changes[0], shuffled_changes, mean, mean / (shuffled_mean or np.nan)))
    study.add(PLASTICITY, pd.DataFrame(rows, columns=list(PLASTICITY.columns)))


def _side_by_side(cohort: Cohort) -> Tables:
    columns = ["variable", "changes", "shuffled_changes", "ratio_to_shuffled"]
    return {PLASTICITY_BY_CLONE: cohort.stacked(PLASTICITY, columns, with_repeats=True)}


ANALYSIS = Analysis(
    "plasticity",
    score_plasticity,
    needs=(TREE, NEIGHBOURS),
    makes=(CELL_PLASTICITY, PLASTICITY),
    comparison=Comparison(reads=(PLASTICITY,), makes=(PLASTICITY_BY_CLONE,), run=_side_by_side),
)
