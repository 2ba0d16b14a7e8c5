"""Estimates log density from nearest-neighbour distances, under a Gaussian process prior.

With V the volume of the ball out to a cell's nearest neighbour, f maximises sum(f - V e^f) - |z|^2 / 2, where f = mean
+ Bz and BB' is the prior's covariance. The problem is concave, and Newton's method solves it.
"""

import numpy as np
from scipy import linalg, optimize, special

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.diffusion import COMPONENTS, positive
from phylovision_cli.stats.neighbours import kmeans_centres, nearest_cells
from phylovision_cli.stats.workers import SERIAL, Workers, random_stream, slices, spread_sample

LANDMARKS = 1000
_MOST_WITHOUT_LANDMARKS = 1500
_MOST_FITTED = 2**15
_JITTER = 1e-6
_BLOCK_CELLS = 128
_HESSIAN_CELLS = 4000
_MOST_STEPS = 100


def log_density(points: Array, seed: int, workers: Workers = SERIAL, landmarks: int | None = None) -> Array:
    """Estimate the log density at each point from the distance to its nearest neighbour, with a Gaussian process.

    The process is approximated through landmarks, and is exact with as many landmarks as points.
    """
    landmarks = landmarks or (LANDMARKS if len(points) > _MOST_WITHOUT_LANDMARKS else len(points))
    log_radius = np.log(positive(nearest_cells(points, 1, workers)[1][:, 0]))
    dimensions = min(points.shape[1], COMPONENTS)
    log_volume = dimensions * (log_radius + np.log(np.pi) / 2) - special.gammaln(dimensions / 2 + 1)
    mean = np.percentile(-log_volume, 1) - 10
    scaled = points / np.exp(log_radius.mean() + 3)
    basis = _basis(scaled, scaled if len(points) <= landmarks else _landmarks(scaled, landmarks, seed), workers)
    return np.asarray(mean + _maximise(basis, log_volume + mean, random_stream(seed, "hessian"), workers))


def matern(first: Array, second: Array) -> Array:
    """Return the Matérn 5/2 covariance between each two points of two sets, with variance 1 and length scale 1."""
    squares = first @ (-10 * second.T)
    squares += 5 * np.square(first).sum(axis=1, keepdims=True)
    squares += 5 * np.square(second).sum(axis=1)
    distance = np.sqrt(np.maximum(squares, 0, out=squares))
    polynomial = squares / 3
    polynomial += distance
    polynomial += 1
    polynomial *= np.exp(np.negative(distance, out=distance), out=distance)
    return np.asarray(polynomial)


def _landmarks(points: Array, count: int, seed: int) -> Array:
    return kmeans_centres(points[spread_sample(len(points), _MOST_FITTED)], count, 5, random_stream(seed, "landmarks"))


def _basis(points: Array, landmarks: Array, workers: Workers) -> Array:
    """Return the matrix B, cells × landmarks, for which BB' approximates the prior's covariance."""
    root = linalg.cholesky(matern(landmarks, landmarks) + _JITTER * np.eye(len(landmarks)), lower=True)
    whiten = linalg.solve_triangular(root, np.eye(len(landmarks)), lower=True).T
    basis = np.empty((len(points), len(landmarks)), dtype=np.float32)
    blocks = slices(len(points), _BLOCK_CELLS)
    workers.map(lambda cells: np.copyto(basis[cells], matern(points[cells], landmarks) @ whiten, "same_kind"), blocks)
    return basis


def _maximise(basis: Array, offset: Array, random: np.random.Generator, workers: Workers) -> Array:
    """Maximise the posterior by Newton's method, and return Bz, which is the log density less its prior mean.

    The likelihood's term V e^f is exp(offset + Bz).
    """
    blocks, luck = slices(len(offset), 64 * _BLOCK_CELLS), random.random(len(offset))

    def transposed_times(values: Array) -> Array:
        parts = workers.map(lambda cells: values[cells].astype(np.float32) @ basis[cells], blocks)
        return np.asarray(np.sum(parts, axis=0, dtype=np.float64))

    def solve(weights: Array, gradient: Array) -> tuple[Array, Array]:
        """Return Newton's step in z, and the change that it makes in Bz."""
        step = linalg.cho_solve(_factor_hessian(basis, weights, leverage, luck, workers), gradient, check_finite=False)
        change = workers.map(lambda cells: basis[cells] @ step.astype(np.float32), blocks)
        return step, np.concatenate(change).astype(np.float64)

    leverage = _leverage(basis, workers)
    # Least squares to each cell's own estimate, -log V, is the starting direction.
    z, fitted = np.zeros(basis.shape[1]), np.zeros(len(offset))
    step, change = solve(np.ones(len(offset)), transposed_times(-offset))
    for _ in range(_MOST_STEPS):
        length = _best_length(offset + fitted, change, z, step)
        z, fitted = z + length * step, fitted + length * change
        weights = np.exp(offset + fitted)
        step, change = solve(weights, transposed_times(1 - weights) - z)
        if np.abs(change).max() < 0.01:
            break
    return np.asarray(fitted + change)


def _leverage(basis: Array, workers: Workers) -> Array:
    """Estimate how far the fit at each cell rests on that cell alone. A cell far from all others has the most."""
    if len(basis) <= _HESSIAN_CELLS:
        return np.ones(len(basis))
    sample = basis[spread_sample(len(basis), _HESSIAN_CELLS)].astype(np.float64)
    root = linalg.cholesky(sample.T @ sample * (len(basis) / len(sample)) + np.eye(basis.shape[1]), lower=True)
    some_directions = random_stream(0, "leverage").normal(size=(basis.shape[1], 16))
    sketch = linalg.solve_triangular(root, some_directions, lower=True, trans="T").astype(np.float32)
    parts = workers.map(lambda cells: np.square(basis[cells] @ sketch).mean(axis=1), slices(len(basis), 8192))
    return np.minimum(np.concatenate(parts, dtype=np.float64), 1)


def _factor_hessian(basis: Array, weights: Array, leverage: Array, luck: Array, workers: Workers) -> tuple[Array, bool]:
    """Return the Cholesky factor of the Hessian, estimated from a weighted sample of the cells that matter most.

    An estimate is enough, since it only steers the search and the gradient is exact.
    """
    chance = _chances(np.maximum(weights, 1e-12) * leverage, _HESSIAN_CELLS)
    cells = np.flatnonzero(luck < chance)
    # The floor keeps float32 clear of denormal numbers, which are slow.
    scale = np.sqrt(np.maximum(weights[cells], 1e-12) / chance[cells]).astype(np.float32)

    def part(places: slice) -> Array:
        rows = basis[cells[places]] * scale[places, None]
        return np.asarray(rows.T @ rows)

    halves = workers.map(part, slices(len(cells), max(-(-len(cells) // 2), 1000)))
    hessian = np.array(halves).sum(axis=0, dtype=np.float64)
    # The small part of the diagonal covers float32's rounding, which could otherwise make it indefinite.
    hessian[np.diag_indices_from(hessian)] += 1 + 1e-5 * hessian.diagonal()
    return linalg.cholesky(hessian.T, lower=True, overwrite_a=True, check_finite=False), True


def _chances(importance: Array, count: int) -> Array:
    """Return sampling probabilities that follow `importance`, are at most 1, and sum to about `count`."""
    chance = np.ones(len(importance))
    for _ in range(10 if len(importance) > count else 0):
        is_sure = (chance == 1) & (chance.sum() < len(chance))
        chance = np.minimum(importance * (count - is_sure.sum()) / importance[~is_sure].sum(), 1)
    return chance


def _best_length(exponent: Array, change: Array, z: Array, step: Array) -> float:
    def slope(length: float) -> float:
        return float(change @ (1 - np.exp(np.minimum(exponent + length * change, 600))) - step @ (z + length * step))

    if slope(0) <= 0:
        return 0.0
    longest = next(length for length in 2.0 ** np.arange(60) if slope(length) < 0)
    return float(optimize.bisect(slope, 0, longest, xtol=1e-4))
