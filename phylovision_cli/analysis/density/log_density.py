"""Log density from nearest-neighbour distances, under a Gaussian process prior.

With V the volume of the ball out to a cell's nearest neighbour, f maximises sum(f - V e^f) - |z|^2 / 2, where
f = mean + Bz and BB' is the prior's covariance. The problem is concave, and Newton's method solves it.
"""

import warnings

import numpy as np
from scipy import linalg, optimize, special
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.exceptions import ConvergenceWarning

from phylovision_cli.analysis.density.diffusion import COMPONENTS, positive
from phylovision_cli.analysis.kernels.graph.space_neighbours import nearest_cells
from phylovision_cli.analysis.kernels.workers import SERIAL, Workers, slices
from phylovision_cli.model.arrays import Array

LANDMARKS = 1500
_JITTER = 1e-6
_BLOCK_CELLS = 1024
_MOST_STEPS = 100


def log_density(points: Array, seed: int, workers: Workers = SERIAL, landmarks: int = LANDMARKS) -> Array:
    log_radius = np.log(positive(nearest_cells(points, 1, workers)[1][:, 0]))
    dimensions = min(points.shape[1], COMPONENTS)
    log_volume = dimensions * (log_radius + np.log(np.pi) / 2) - special.gammaln(dimensions / 2 + 1)
    mean = np.percentile(-log_volume, 1) - 10
    scaled = points / np.exp(log_radius.mean() + 3)
    basis = _basis(scaled, scaled if len(points) <= landmarks else _landmarks(scaled, landmarks, seed), workers)
    return np.asarray(mean + _maximise(basis, log_volume + mean, workers))


def matern(first: Array, second: Array) -> Array:
    """Matérn 5/2, of variance 1 and length 1."""
    distance = np.sqrt(5) * cdist(first, second)
    return np.asarray((1 + distance + distance**2 / 3) * np.exp(-distance))


def _landmarks(points: Array, count: int, seed: int) -> Array:
    centres, _ = kmeans_plusplus(points, count, random_state=seed, n_local_trials=1)
    with warnings.catch_warnings(
        action="ignore", category=ConvergenceWarning
    ):  # copies of a cell; the jitter covers them
        return np.asarray(KMeans(count, init=centres, n_init=1, max_iter=10).fit(points).cluster_centers_)


def _basis(points: Array, landmarks: Array, workers: Workers) -> list[Array]:
    """B, in blocks of cells."""
    root = linalg.cholesky(matern(landmarks, landmarks) + _JITTER * np.eye(len(landmarks)), lower=True)
    whiten = linalg.solve_triangular(root, np.eye(len(landmarks)), lower=True).T
    blocks = slices(len(points), _BLOCK_CELLS)
    return workers.map(lambda cells: (matern(points[cells], landmarks) @ whiten).astype(np.float32), blocks)


def _maximise(basis: list[Array], offset: Array, workers: Workers) -> Array:
    """Bz at the optimum, where V e^f = exp(offset + Bz)."""
    blocks = slices(len(offset), _BLOCK_CELLS)

    def transposed_times(values: Array) -> Array:
        parts = (values[cells].astype(np.float32) @ block for cells, block in zip(blocks, basis, strict=True))
        return np.asarray(np.array(list(parts), dtype=np.float64).sum(axis=0))

    def solve(weights: Array, gradient: Array) -> tuple[Array, Array]:
        step = linalg.cho_solve(_factor_hessian(basis, [weights[cells] for cells in blocks], workers), gradient)
        return step, np.concatenate([block @ step.astype(np.float32) for block in basis]).astype(np.float64)

    # Least squares to each cell's own estimate, -log V, is the starting direction.
    z, fitted = np.zeros(basis[0].shape[1]), np.zeros(len(offset))
    step, change = solve(np.ones(len(offset)), transposed_times(-offset))
    for _ in range(_MOST_STEPS):
        length = _best_length(offset + fitted, change, z, step)
        z, fitted = z + length * step, fitted + length * change
        weights = np.exp(offset + fitted)
        step, change = solve(weights, transposed_times(1 - weights) - z)
        if np.abs(change).max() < 0.01:
            break
    return np.asarray(fitted + change)


def _factor_hessian(basis: list[Array], weights: list[Array], workers: Workers) -> tuple[Array, bool]:
    def part(places: slice) -> Array:
        total = np.zeros((basis[0].shape[1],) * 2)
        for block, weight in zip(basis[places], weights[places], strict=True):
            # The floor keeps float32 clear of denormal numbers, which are slow.
            rows = block * np.sqrt(np.maximum(weight, 1e-12, dtype=np.float32))[:, None]
            total += rows.T @ rows
        return total

    hessian = np.sum(workers.map(part, slices(len(basis), -(-len(basis) // 8))), axis=0)
    # The small part of the diagonal covers float32's rounding, which could otherwise make it indefinite.
    hessian[np.diag_indices_from(hessian)] += 1 + 1e-5 * hessian.diagonal()
    return linalg.cholesky(hessian, lower=True, overwrite_a=True, check_finite=False), True


def _best_length(exponent: Array, change: Array, z: Array, step: Array) -> float:
    def slope(length: float) -> float:
        return float(change @ (1 - np.exp(np.minimum(exponent + length * change, 600))) - step @ (z + length * step))

    if slope(0) <= 0:
        return 0.0
    longest = next(length for length in 2.0 ** np.arange(60) if slope(length) < 0)
    return float(optimize.bisect(slope, 0, longest, xtol=1e-4))
