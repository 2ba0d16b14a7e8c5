"""Groups signatures whose scores are alike."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.ranks import standardised
from phylovision_cli.stats.workers import SERIAL, Workers, row_blocks

MOST_COMPONENTS = 15
MOST_FITTED = 300
MOST_CELLS = 5000
_VARIANCE_FLOOR = 0.1
"""Without it a component of one set has no variance and an unbounded likelihood."""


def cluster_signatures(scores: Array, rows: Array, seed: int, workers: Workers = SERIAL) -> Array:
    """A cluster from 1 for each of `rows`, in order of first appearance, by a spherical Gaussian mixture and BIC."""
    scores = scores[:, :: -(-scores.shape[1] // MOST_CELLS)]
    fitted = standardised(scores[rows[:: -(-len(rows) // MOST_FITTED)]])

    def fit(count: int) -> tuple[float, GaussianMixture]:
        mixture = GaussianMixture(count, covariance_type="spherical", reg_covar=_VARIANCE_FLOOR, random_state=seed)
        return mixture.fit(fitted).bic(fitted), mixture

    # Identical sets leave k-means fewer distinct points than components; BIC rejects those fits.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fits = workers.map(fit, range(1, min(MOST_COMPONENTS, len(fitted) - 1) + 1))
    _, best = min(fits, key=lambda fit: fit[0])
    labels = np.concatenate(
        [best.predict(standardised(scores[rows[block]])) for block in row_blocks(len(rows), scores.shape[1])]
    )
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[inverse] + 1)
