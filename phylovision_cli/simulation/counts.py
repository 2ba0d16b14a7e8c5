"""Simulated counts: Poisson around a gamma-distributed rate, a block of cells at a time."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize, sparse

from phylovision_cli.analysis.kernels.workers import SERIAL, Workers, random_stream, slices
from phylovision_cli.model.arrays import Array, Sparse

_CELLS_DRAWN_TOGETHER = 256
_RUNS_IN_A_BLOCK = 32
_GAMMA_SHAPE = 8.0
_DEPTH_SD = 0.3
_PLANTED_MEANS = (0.5, 2.0)


def gene_means(planted: Array, detected: int, random: np.random.Generator) -> Array:
    """Log-normal means, scaled so that about `detected` genes are seen in a cell. Planted genes are well expressed."""
    spread = np.minimum(random.lognormal(sigma=1.5, size=len(planted)), 150)
    fixed = random.uniform(*_PLANTED_MEANS, size=len(planted))
    wanted = np.clip(detected + np.expm1(-fixed[planted]).sum(), 0.05 * (~planted).sum(), 0.9 * (~planted).sum())
    scale = optimize.brentq(lambda scale: -np.expm1(-scale * spread[~planted]).sum() - wanted, 1e-6, 1e3)
    return np.where(planted, fixed, scale * spread)


def draw_counts(
    means: Array, activity: Array, loadings: Array, seed: int, workers: Workers = SERIAL
) -> Iterator[Sparse]:
    """Blocks of cells × genes. A gene's log rate is `activity` (cells × programs) times its `loadings`."""
    planted = np.flatnonzero(loadings.any(axis=0))

    def draw(cells: slice) -> Sparse:
        random = random_stream(seed, "counts", cells.start)
        rates = np.tile(means, (cells.stop - cells.start, 1))
        rates[:, planted] *= np.exp(activity[cells] @ loadings[:, planted])
        rates *= random.lognormal(sigma=_DEPTH_SD, size=(len(rates), 1))
        rates *= random.standard_gamma(_GAMMA_SHAPE, size=rates.shape, dtype=np.float32) / _GAMMA_SHAPE
        return sparse.csr_array(random.poisson(rates).astype(np.int32))

    runs = slices(len(activity), _CELLS_DRAWN_TOGETHER)
    for block in slices(len(runs), _RUNS_IN_A_BLOCK):
        yield sparse.vstack(workers.map(draw, runs[block]), format="csr")
