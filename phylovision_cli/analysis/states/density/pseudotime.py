"""Computes pseudotime, terminal states, fate probabilities and branches, from waypoints on the diffusion map."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.stats.diffusion import NEIGHBOURS, DiffusionMap, kernel_widths, neighbour_matrix
from phylovision_cli.stats.workers import Workers, slices

WAYPOINTS = 1200
_BLOCK_CELLS = 256
_MOST_PASSES = 25

_OUTLIER_MADS = 3.719
_LEAK = 1e-10
"""A walk ends with this chance at each step, so that a Markov chain in pieces still has one solution."""
_BRANCH_STEPS = 500


def trajectory_space(diffusion: DiffusionMap) -> Array:
    """Return the space in which pseudotime is measured, as cells × the leading diffusion components.

    The components are those before the largest gap in eigenvalues, but at least two, each scaled to [0, 1]. The
    constant first component is left out.
    """
    n_constant = int((diffusion.eigenvalues > 1 - 1e-9).sum())
    count = max(int(np.argmax(-np.diff(diffusion.eigenvalues))) + 1, n_constant + 2)
    components = diffusion.components[:, 1:count]
    return np.asarray((components - components.min(axis=0)) / np.maximum(np.ptp(components, axis=0), 1e-300))


def extreme_cells(space: Array) -> Array:
    """Return the positions of the cells that have the least or the greatest value of some component."""
    return np.unique([space.argmin(axis=0), space.argmax(axis=0)])


def most_extreme(space: Array, among: Array) -> int:
    """Return the position of the cell in the mask `among` that is nearest to 0 or 1 on any component.

    Earlier components win ties.
    """
    gaps = np.where(among, np.minimum(space, 1 - space).T, np.inf)
    return int(np.argmin(gaps) % len(space))


def choose_waypoints(space: Array, required: Array) -> Array:
    """Return the sorted positions of about `WAYPOINTS` cells, or fewer, that are spread over the space.

    They include `required` and the extreme cells. Along each component, the cell furthest from those chosen so far on
    it is chosen next (max-min sampling).
    """
    chosen = [*required, *extreme_cells(space)]
    for component in space.T:
        gap = component - component.min()
        for _ in range(WAYPOINTS // space.shape[1]):
            chosen.append(int(np.argmax(gap)))
            gap = np.minimum(gap, np.abs(component - component[chosen[-1]]))
    return np.unique(chosen)


def nearest_in_space(space: Array) -> tuple[Array, Array]:
    """Return each cell's nearest neighbours and their distances, each as cells × neighbours.

    The space has few dimensions, which suits a k-d tree.
    """
    distances, cells = KDTree(space).query(space, min(NEIGHBOURS + 1, len(space)))
    # Among copies of a cell, the cell itself need not come first.
    others = np.argsort(cells == np.arange(len(space))[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(cells, others, axis=1), np.take_along_axis(distances, others, axis=1)


class Views:
    """Weighs the waypoints for each cell by a Gaussian kernel, to carry values from waypoints to all cells.

    The weights are made a block of cells at a time, and never kept.
    """

    def __init__(self, space: Array, waypoints: Array, workers: Workers) -> None:
        self._space, self._waypoints, self._workers = space, waypoints, workers
        self._blocks = slices(len(space), _BLOCK_CELLS)
        count = len(space) * len(waypoints)
        mean, mean_square = np.sum(workers.map(self._distance_sums, self._blocks), axis=0) / count
        deviation = np.sqrt(max(mean_square - mean**2, 0))
        self._bandwidth = max(1.06 * deviation * count**-0.2, 1e-12)  # Silverman's rule of thumb

    def _distance_sums(self, cells: slice) -> list[float]:
        distances = self._distances(cells)
        return [distances.sum(), np.square(distances).sum()]

    def _distances(self, cells: slice) -> Array:
        return np.asarray(cdist(self._space[cells], self._space[self._waypoints]))

    def _each_block(self, use: Callable[[slice, Array, Array], Array]) -> Array:
        def weigh(cells: slice) -> Array:
            distances = self._distances(cells)
            exponent = np.square(distances / self._bandwidth) / 2
            weights = np.exp(np.maximum(exponent.min(axis=1, keepdims=True) - exponent, -80))
            return use(cells, distances, weights / weights.sum(axis=1, keepdims=True))

        return np.concatenate(self._workers.map(weigh, self._blocks))

    def spread(self, per_waypoint: Array) -> Array:
        """Interpolate values from the waypoints to all cells, as each cell's weighted mean."""
        return self._each_block(lambda _cells, _distances, weights: weights @ per_waypoint)

    def refine(self, times: Array) -> Array:
        """Return improved pseudotimes: for each cell, the weighted mean of the times at which the waypoints see it.

        Each waypoint sees a cell at its own time plus their distance, or minus it for an earlier cell.
        """
        own = times[self._waypoints]

        def mean_view(cells: slice, distances: Array, weights: Array) -> Array:
            return np.asarray((weights * (own + np.where(times[cells, None] < own, -distances, distances))).sum(axis=1))

        return self._each_block(mean_view)


def pseudotime(space: Array, start: int, views: Views) -> Array:
    """Return each cell's pseudotime, which is its progress from the cell `start`, scaled from 0 to 1.

    It begins as the shortest path through the neighbour graph, and is refined until it no longer changes.
    """
    times = dijkstra(_connected_graph(space), directed=False, indices=start)
    for _ in range(_MOST_PASSES):
        earlier, times = times, views.refine(times)
        if np.corrcoef(earlier, times)[0, 1] > 0.9999:
            break
    return np.asarray((times - times.min()) / np.ptp(times))


def _connected_graph(space: Array) -> Sparse:
    """Return the graph of distances to neighbours, with each separate piece joined on by its shortest link."""
    cells, distances = nearest_in_space(space)
    graph = neighbour_matrix(cells, np.maximum(distances, 1e-12))
    while (pieces := connected_components(graph, directed=False))[0] > 1:
        smallest = pieces[1] == np.argmin(np.bincount(pieces[1]))
        inside, outside = np.flatnonzero(smallest), np.flatnonzero(~smallest)
        gaps, nearest = KDTree(space[outside]).query(space[inside])
        link = np.argmin(gaps)
        graph = graph + sparse.csr_array(
            ([max(gaps[link], 1e-12)], ([inside[link]], [outside[nearest[link]]])), shape=graph.shape
        )
    return graph


def markov_chain(points: Array, times: Array) -> Array:
    """Return the chance of a step from each waypoint to each other, as a matrix whose rows sum to 1.

    Steps go to neighbours, by a Gaussian kernel, and never back in pseudotime by more than the kernel's width.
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
    """Find the terminal states of the Markov chain, and return their positions in `points`.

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
    """Return the fate probabilities: the chance that a walk from each waypoint ends in each terminal state.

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
    """Return whether each cell is on the branch that leads to each fate, as cells × fates.

    A cell is on it if its fate probability is about as high as any so far: within 0.01 of the running maximum of the
    99th percentile among the cells up to its pseudotime.
    """
    order = np.argsort(times, kind="stable")
    steps = np.array_split(np.arange(len(times)), min(_BRANCH_STEPS, len(times)))
    ordered = fates[order]
    highest = np.maximum.accumulate([np.quantile(ordered[: step[-1] + 1], 0.99, axis=0) for step in steps])
    masks = np.empty(fates.shape, dtype=bool)
    masks[order] = ordered > np.repeat(highest, [len(step) for step in steps], axis=0) - 0.01
    return masks
