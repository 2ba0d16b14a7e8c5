"""Adds pseudotime, fates and branches as variables, either computed from a start cell or as the user gave them."""

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.analysis.states.density.outputs import (
    BRANCH,
    ENTROPY,
    FATE,
    ON_BRANCH,
    PSEUDOTIME,
    START_CELL,
    TERMINAL_CELLS,
)
from phylovision_cli.analysis.states.density.pseudotime import (
    Views,
    absorption,
    branch_masks,
    choose_waypoints,
    extreme_cells,
    find_terminals,
    markov_chain,
    most_extreme,
    pseudotime,
    trajectory_space,
)
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import CellChoice
from phylovision_cli.model.names import unused_name
from phylovision_cli.stats.diffusion import NEIGHBOURS, DiffusionMap


def add_trajectory(study: Study, diffusion: DiffusionMap) -> None:
    """Add pseudotime, fates, branches and the fates' entropy, computed from the user's start cell.

    Without a start, compute nothing, and add only the pseudotime and branches that the user supplied, if any.
    """
    given = study.dataset.trajectory
    if given.start is not None:
        _from_start(study, trajectory_space(diffusion), given.start, given.terminals)
        return
    if given.pseudotime is not None:
        study.add_variable(PSEUDOTIME, given.pseudotime.name, given.pseudotime.values, source=given.pseudotime.source)
    for branch in given.branches:
        _add_branch(study, branch)
    study.add(START_CELL, None)
    study.add(TERMINAL_CELLS, None)


def _add_branch(study: Study, branch: CellChoice) -> None:
    values = pd.Series(pd.Categorical.from_codes((~branch.cells).astype(int), [ON_BRANCH, "elsewhere"]))
    study.add_variable(BRANCH, f"branch_{branch.name}", values, source=branch.column)


def _from_start(study: Study, space: Array, origin: CellChoice, given: tuple[CellChoice, ...]) -> None:
    start = most_extreme(space, origin.cells)
    ends = _given_ends(study, space, start, given)
    waypoints = choose_waypoints(space, np.array([start, *ends]))
    views = Views(space, waypoints, study.workers)
    progress = pseudotime(space, start, views)
    chain = markov_chain(space[waypoints], progress[waypoints])
    if not ends:
        extremes = np.searchsorted(waypoints, np.setdiff1d(extreme_cells(space), [start]))
        found = waypoints[find_terminals(chain, space[waypoints], progress[waypoints], extremes)]
        ends = {int(cell): _name_fate(study, space, cell, origin) for cell in found[np.argsort(-progress[found])]}
    fates = views.spread(absorption(chain, np.searchsorted(waypoints, list(ends))))
    fates /= fates.sum(axis=1, keepdims=True)  # or the rounding in a single fate would be tested
    study.add_variable(PSEUDOTIME, "pseudotime", progress)
    names: list[str] = []
    for end, fate, mask in zip(ends.values(), fates.T, branch_masks(fates, progress).T, strict=True):
        names.append(unused_name(end.name, names))
        study.add_variable(FATE, f"fate_{names[-1]}", fate, source=end.column)
        _add_branch(study, CellChoice(names[-1], mask, end.column))
    study.add_variable(ENTROPY, "fate_entropy", special.entr(fates).sum(axis=1))
    study.add(START_CELL, study.dataset.cells[start])
    study.add(TERMINAL_CELLS, list(study.dataset.cells[list(ends)]))


def _given_ends(study: Study, space: Array, start: int, given: tuple[CellChoice, ...]) -> dict[int, CellChoice]:
    ends: dict[int, CellChoice] = {}
    for choice in given:
        cell = most_extreme(space, choice.cells)
        if cell == start or cell in ends:
            other = "the start" if cell == start else "an earlier terminal"
            study.notes.add(f"Terminal {choice.name!r} left out: it is the same cell as {other}.", column=choice.column)
        else:
            ends[cell] = choice
    return ends


def _name_fate(study: Study, space: Array, cell: int, origin: CellChoice) -> CellChoice:
    """Return a choice of the one `cell`, named by the commonest label around it, or else by the cell's own name.

    The label is the column that chose the start, or else the one by which cells are grouped by default.
    """
    column = study.findings.variable(origin.column) if origin.column else study.labels.grouping_column()
    mask = np.arange(len(space)) == cell
    around = np.argsort(np.linalg.norm(space - space[cell], axis=1), kind="stable")[:NEIGHBOURS]
    if column is None or column.kind != "categorical" or column.values.iloc[around].isna().all():
        return CellChoice(study.dataset.cells[cell], mask)
    return CellChoice(column.values.iloc[around].mode().iloc[0], mask, column.name)
