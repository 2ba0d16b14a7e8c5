"""Terminal states, fate probabilities and branches, from a Markov chain on the waypoints."""

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from phylovision_cli.analysis.states.density.diffusion import kernel_widths, neighbour_matrix
from phylovision_cli.analysis.states.density.pseudotime import nearest_in_space
from phylovision_cli.model.arrays import Array

_OUTLIER_MADS = 3.719
_LEAK = 1e-10
"""A walk ends with this chance at each step, so that a chain in pieces still has one solution."""
_BRANCH_STEPS = 500


def markov_chain(points: Array, times: Array) -> Array:
    """The chance of a step from each waypoint to each other: waypoints × waypoints, rows summing to 1.

    Steps go to neighbours, by a Gaussian kernel, and never back in time by more than the kernel's width.
    """
    cells, distances = nearest_in_space(points)
    width = kernel_widths(distances)
    exponent = np.minimum(distances**2 * (1 / width[:, None] ** 2 + 1 / width[cells] ** 2) / 2, 600)
    is_allowed = times[cells] >= (times - width)[:, None]
    affinity = neighbour_matrix(cells, np.exp(-exponent) * is_allowed).toarray()
    is_dead_end = affinity.sum(axis=1) == 0
    np.fill_diagonal(affinity, is_dead_end)
    return np.asarray(affinity / affinity.sum(axis=1, keepdims=True))


def find_terminals(chain: Array, points: Array, times: Array, extremes: Array) -> Array:
    """The terminal states, as places in `points`.

    Long walks gather in a few groups of waypoints. Each group gives the one of `extremes` that is nearest to its latest
    waypoint.
    """
    stationary = linalg.lu_solve(
        linalg.lu_factor(np.eye(len(chain)) - (1 - _LEAK) * chain.T), np.full(len(chain), _LEAK)
    )
    above = stationary - np.median(stationary)
    gathering = np.flatnonzero(above > _OUTLIER_MADS * np.median(np.abs(above)))
    if not len(gathering):
        gathering = np.array([np.argmax(times)])
    n_groups, group_of = connected_components(chain[np.ix_(gathering, gathering)] > 0, directed=False)
    latest = [gathering[np.argmax(np.where(group_of == group, times[gathering], -1))] for group in range(n_groups)]
    return np.unique(extremes[cdist(points[latest], points[extremes]).argmin(axis=1)])


def absorption(chain: Array, terminals: Array) -> Array:
    """Fate probabilities: the chance that a walk from each waypoint ends in each terminal.

    They are waypoints × terminals. A waypoint that can reach none has equal chances.
    """
    steps = (1 - _LEAK) * chain
    steps[terminals] = 0
    reached = np.maximum(
        linalg.lu_solve(linalg.lu_factor(np.eye(len(chain)) - steps), np.eye(len(chain))[:, terminals]), 0
    )
    reached[reached.sum(axis=1) < 1e-200] = 1
    return np.asarray(reached / reached.sum(axis=1, keepdims=True))


def branch_masks(fates: Array, times: Array) -> Array:
    """Whether each cell is on the branch to each fate: cells × fates.

    It is if its probability is about as high as any so far: within 0.01 of the running maximum of the 99th percentile
    among the cells up to its time.
    """
    order = np.argsort(times, kind="stable")
    steps = np.array_split(np.arange(len(times)), min(_BRANCH_STEPS, len(times)))
    ordered = fates[order]
    highest = np.maximum.accumulate([np.quantile(ordered[: step[-1] + 1], 0.99, axis=0) for step in steps])
    masks = np.empty(fates.shape, dtype=bool)
    masks[order] = ordered > np.repeat(highest, [len(step) for step in steps], axis=0) - 0.01
    return masks
