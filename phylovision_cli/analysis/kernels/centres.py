"""K-means centres, for landmarks and for dividing a search."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2

from phylovision_cli.model.arrays import Array


def kmeans_centres(points: Array, count: int, steps: int, random: np.random.Generator) -> Array:
    """A few of Lloyd's steps from a k-means++ start. SciPy's own start is quadratic in `count`."""
    squares, nearest = np.square(points).sum(axis=1), np.full(len(points), np.inf)
    chosen = [random.integers(len(points))]
    while len(chosen) < count:
        np.minimum(nearest, squares - 2 * (points @ points[chosen[-1]]) + squares[chosen[-1]], out=nearest)
        running = np.cumsum(np.maximum(nearest, 0))
        chosen.append(np.searchsorted(running, random.random() * running[-1]))
    # Copies of a cell leave some centres without points. Those stay where they are.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return np.asarray(kmeans2(points, points[chosen], steps, minit="matrix", check_finite=False)[0])
