"""Pseudotime and fates against twins that go one cell at a time."""

import networkx
import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from phylovision_cli.analysis.states.density.pseudotime import (
    Views,
    absorption,
    branch_masks,
    find_terminals,
    markov_chain,
    pseudotime,
)
from phylovision_cli.stats.workers import SERIAL


def fork(n_each, gap=0.0):
    """A stem that begins at cell 0, and two arms. With a gap, each is a piece of its own."""
    along = np.linspace(0, 1, n_each)[:, None]
    arms = [[1 + gap, side * gap] + along * [1, side] for side in (1, -1)]
    points = np.vstack([along * [1, 0], *arms])
    return points + np.random.default_rng(0).normal(0, 0.02, points.shape)


def slow_weights(space, waypoints):
    distances = cdist(space, space[waypoints])
    bandwidth = 1.06 * distances.std() * distances.size**-0.2
    weights = np.exp(-((distances / bandwidth) ** 2) / 2)
    return weights / weights.sum(axis=1, keepdims=True)


def slow_pseudotime(space, start, waypoints):
    distances, graph = cdist(space, space), networkx.Graph()
    for cell, row in enumerate(distances):
        graph.add_weighted_edges_from((cell, other, row[other]) for other in np.argsort(row)[1:31])
    while not networkx.is_connected(graph):
        piece = min(networkx.connected_components(graph), key=len)
        length, inside, outside = min((distances[a, b], a, b) for a in piece for b in set(graph) - piece)
        graph.add_edge(inside, outside, weight=length)
    paths = networkx.single_source_dijkstra_path_length(graph, start)
    times, weights = np.array([paths[cell] for cell in range(len(space))]), slow_weights(space, waypoints)
    for _ in range(25):
        earlier, times = times, np.zeros(len(space))
        for cell in range(len(space)):
            for place, waypoint in enumerate(waypoints):
                direction = -1 if earlier[cell] < earlier[waypoint] else 1
                times[cell] += weights[cell, place] * (earlier[waypoint] + direction * distances[cell, waypoint])
        if np.corrcoef(earlier, times)[0, 1] > 0.9999:
            break
    return (times - times.min()) / (times.max() - times.min())


def slow_chain(points, times):
    distances = cdist(points, points)
    width, chain = np.sort(distances, axis=1)[:, 10], np.zeros(distances.shape)
    for here, row in enumerate(distances):
        for there in np.argsort(row)[1:31]:
            if times[there] >= times[here] - width[here]:
                chain[here, there] = np.exp(-((row[there] / width[here]) ** 2 + (row[there] / width[there]) ** 2) / 2)
    return chain / chain.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("gap", [0, 0.6], ids=["connected", "three pieces"])
def test_pseudotime_equals_its_twin(gap):
    space, waypoints = fork(100, gap), np.arange(0, 300, 6)
    found = pseudotime(space, 0, Views(space, waypoints, SERIAL))
    np.testing.assert_allclose(found, slow_pseudotime(space, 0, waypoints), atol=1e-9)


def test_fates_are_where_long_walks_end():
    space, waypoints = fork(120), np.arange(0, 360, 2)
    points, terminals = space[waypoints], np.array([119, 179])
    chain, walk = markov_chain(points, points[:, 0]), slow_chain(points, points[:, 0])
    np.testing.assert_allclose(chain, walk, atol=1e-12)
    walk[terminals] = np.eye(len(walk))[terminals]
    ends = np.linalg.matrix_power(walk, 2**16)[:, terminals]
    found = Views(space, waypoints, SERIAL).spread(absorption(chain, terminals))
    np.testing.assert_allclose(found, slow_weights(space, waypoints) @ ends, atol=1e-6)


@pytest.mark.parametrize("n_each", [60, 200])
def test_terminals_equal_their_twin(n_each):
    points = fork(2 * n_each)[::2]
    times, extremes = points[:, 0], np.array([0, 2 * n_each - 1, 3 * n_each - 1])
    chain = slow_chain(points, times)
    visits = np.linalg.matrix_power(chain, 2**24).mean(axis=0)
    gathering = np.flatnonzero(visits > np.median(visits) + 3.719 * stats.median_abs_deviation(visits))
    groups = networkx.connected_components(networkx.Graph(chain).subgraph(gathering))
    latest = [max(group, key=lambda waypoint: times[waypoint]) for group in groups]
    expected = {min(extremes, key=lambda end: np.linalg.norm(points[end] - points[last])) for last in latest}
    assert expected and set(find_terminals(chain, points, times, extremes)) == expected


def test_branches_equal_their_twin():
    random = np.random.default_rng(0)
    times = random.random(200)
    fates = random.dirichlet([0.3, 0.3], 200) * times[:, None] + (1 - times[:, None]) / 2
    percentiles = np.array([np.percentile(fates[times <= time], 99, axis=0) for time in times])
    expected = [fates[cell] > percentiles[times <= time].max(axis=0) - 0.01 for cell, time in enumerate(times)]
    np.testing.assert_array_equal(branch_masks(fates, times), expected)
