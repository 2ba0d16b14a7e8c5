"""Estimates log density from nearest-neighbour distances, under a Gaussian process prior.

With V the volume of the ball out to a cell's nearest neighbour, f maximises sum(f - V e^f) - |z|^2 / 2, where f = mean
+ Bz and BB' is the prior's covariance. The problem is concave, and Newton's method solves it.
"""

from functools import reduce

import numpy as np
from scipy import linalg, optimize, special

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.diffusion import COMPONENTS, positive
from phylovision_cli.stats.neighbours import kmeans_centres, nearest_cells
from phylovision_cli.stats.workers import SERIAL, Workers, cached_rows, random_stream, slices, spread_sample

LANDMARKS = 1000
_MOST_WITHOUT_LANDMARKS = 1500
_MOST_FITTED = 2**15
_JITTER = 1e-6
_UNIT = np.float32(1 / 32_000)
"""The basis lies between -1 and 1, and is held as 16-bit multiples of this, since it is a large run's largest array."""
_BLOCK_CELLS = 256
_PANEL_COLUMNS = 256
_RUN_CELLS = 8192
_HESSIAN_SHARE, _FEWEST_IN_HESSIAN, _MOST_IN_HESSIAN = 0.1, 2000, 4000
"""The Hessian is estimated from this share of the cells. With fewer it is cheaper, but more steps are needed."""
_STALE_AFTER = 0.5
"""The Hessian is estimated again once some cell's log density has moved by this much."""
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
    centres = scaled if len(points) <= landmarks else _landmarks(scaled, log_radius, landmarks, seed, workers)
    basis = _basis(scaled, centres, workers)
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


def _landmarks(points: Array, loneliness: Array, count: int, seed: int, workers: Workers) -> Array:
    """Return the centres of k-means on all points or, if there are many, on the loneliest and a sample of the rest.

    A lonely cell that the sample missed would have no landmark near it, and its density would sink to the prior's.
    """
    if len(points) > _MOST_FITTED:
        lonely, others = np.split(np.argsort(-loneliness, kind="stable"), [_MOST_FITTED // 2])
        points = points[np.union1d(lonely, np.sort(others)[spread_sample(len(others), _MOST_FITTED // 2)])]
    return kmeans_centres(points, count, 5, random_stream(seed, "landmarks"), workers)


def _basis(points: Array, landmarks: Array, workers: Workers) -> Array:
    """Return the matrix B, cells × landmarks and in units of `_UNIT`, for which BB' approximates the covariance."""
    root = linalg.cholesky(matern(landmarks, landmarks) + _JITTER * np.eye(len(landmarks)), lower=True)
    whiten = (linalg.lapack.dtrtri(root, lower=True)[0].T / _UNIT).astype(np.float32)
    basis = np.empty((len(points), len(landmarks)), dtype=np.int16)

    def fill(cells: slice) -> None:
        covariance = matern(points[cells], landmarks).astype(np.float32)
        for panel in slices(len(landmarks), _PANEL_COLUMNS):  # `whiten` is triangular, and its zeros are skipped
            basis[cells, panel] = np.rint(covariance[:, : panel.stop] @ whiten[: panel.stop, panel])

    workers.map(fill, slices(len(points), _BLOCK_CELLS))
    return basis


def _times(basis: Array, factor: Array, workers: Workers) -> Array:
    """Return the product of B with a vector or a narrow matrix."""
    factor = (factor * _UNIT).astype(np.float32)

    def product(run: slice) -> Array:
        return np.concatenate([rows @ factor for rows in cached_rows(basis[run])])

    return np.concatenate(workers.map(product, slices(len(basis), _RUN_CELLS)), dtype=np.float64)


def _transposed_times(basis: Array, values: Array, workers: Workers) -> Array:
    """Return the product of B' with a vector over the cells."""

    def product(run: slice) -> Array:
        own, rows = (values[run] * _UNIT).astype(np.float32), basis[run]
        return np.asarray(sum(own[cells] @ rows[cells] for cells in slices(len(own), _BLOCK_CELLS)))

    return np.asarray(np.sum(workers.map(product, slices(len(basis), _RUN_CELLS)), axis=0, dtype=np.float64))


def _maximise(basis: Array, offset: Array, random: np.random.Generator, workers: Workers) -> Array:
    """Maximise the posterior by Newton's method, and return Bz, which is the log density less its prior mean.

    The likelihood's term V e^f is exp(offset + Bz).
    """
    n_sampled = int(np.clip(_HESSIAN_SHARE * len(offset), _FEWEST_IN_HESSIAN, _MOST_IN_HESSIAN))
    luck, leverage = random.random(len(offset)), _leverage(basis, n_sampled, workers)

    def root_at(weights: Array) -> Array:
        # The floor keeps float32 clear of denormal numbers, which are slow.
        weights = np.maximum(weights, 1e-12)
        chance = _chances(weights * leverage, n_sampled)
        cells = np.flatnonzero(luck < chance)
        return _root_of_hessian(basis, cells, weights[cells] / chance[cells], workers)

    def solve(root: Array, gradient: Array) -> tuple[Array, Array]:
        """Return Newton's step in z, and the change that it makes in Bz."""
        step = linalg.cho_solve((root, True), gradient, check_finite=False)
        return step, _times(basis, step, workers)

    # Least squares to each cell's own estimate, -log V, is the starting direction.
    z, fitted = np.zeros(basis.shape[1]), np.zeros(len(offset))
    root, fitted_at_root = root_at(np.ones(len(offset))), -offset
    step, change = solve(root, _transposed_times(basis, -offset, workers))
    for _ in range(_MOST_STEPS):
        length = _best_length(offset + fitted, change, z, step)
        z, fitted = z + length * step, fitted + length * change
        weights = np.exp(offset + fitted)
        if np.abs(fitted - fitted_at_root).max() > _STALE_AFTER:
            root, fitted_at_root = root_at(weights), fitted
        step, change = solve(root, _transposed_times(basis, 1 - weights, workers) - z)
        if np.abs(change).max() < 0.01:
            break
    return np.asarray(fitted + change)


def _leverage(basis: Array, n_sampled: int, workers: Workers) -> Array:
    """Estimate how far the fit at each cell rests on that cell alone. A cell far from all others has the most."""
    if len(basis) <= n_sampled:
        return np.ones(len(basis))
    sample = spread_sample(len(basis), n_sampled)
    root = _root_of_hessian(basis, sample, np.full(len(sample), len(basis) / len(sample)), workers)
    some_directions = random_stream(0, "leverage").normal(size=(basis.shape[1], 16))
    sketch = linalg.solve_triangular(root, some_directions, lower=True, trans="T")
    return np.asarray(np.minimum(np.square(_times(basis, sketch, workers)).mean(axis=1), 1))


def _root_of_hessian(basis: Array, cells: Array, weights: Array, workers: Workers) -> Array:
    """Return the lower Cholesky factor of the Hessian, estimated from a sample of `cells` with these `weights`.

    An estimate is enough, since it only steers the search and the gradient is exact.
    """
    scale = (np.sqrt(weights) * _UNIT).astype(np.float32)

    def part(places: slice) -> Array:
        rows = basis[cells[places]] * scale[places, None]
        return np.asarray(rows.T @ rows)

    halves = workers.map(part, slices(len(cells), max(-(-len(cells) // 2), 500)))
    hessian = reduce(np.add, halves).astype(np.float64)
    # The small part of the diagonal covers float32's rounding, which could otherwise make it indefinite.
    hessian[np.diag_indices_from(hessian)] += 1 + 1e-5 * hessian.diagonal()
    return np.asarray(linalg.cholesky(hessian.T, lower=True, overwrite_a=True, check_finite=False))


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
