"""The correlation of two things over clones, and a p that holds for sparse genes and rare fates."""

import numpy as np
from scipy import special

from phylovision_cli.model.arrays import Array


def correlation_tests(first: Array, second: Array, freedom: int) -> tuple[Array, Array]:
    """r and its two-sided p, for each row of `first` with each of `second`. Rows are residuals, and columns clones.

    The sum of products is set against the greater of two variances: that under shuffling, and the products' own
    squares. The second keeps a few clones that are high in both from passing.
    """
    products, squares = first @ second.T, np.outer(np.square(first).sum(axis=1), np.square(second).sum(axis=1))
    squares = np.where(squares > 1e-18, squares, np.nan)
    variance = np.maximum(squares / freedom, np.square(first) @ np.square(second).T)
    return products / np.sqrt(squares), 2 * special.ndtr(-np.abs(products) / np.sqrt(variance))
