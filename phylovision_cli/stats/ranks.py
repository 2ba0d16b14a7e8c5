"""Computes ranks, normal scores and standardised values. Rows are variables and columns are cells."""

import numpy as np
from scipy import special

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.workers import cached_rows


def average_ranks(values: Array) -> Array:
    """Rank the values within each row, starting from 1. Tied values share their mean rank."""
    if not values.size:
        return np.empty(values.shape, dtype=np.float32)
    return np.concatenate([_ranks_of_few_rows(rows) for rows in cached_rows(values)])


def _ranks_of_few_rows(values: Array) -> Array:
    n_rows, n_cells = values.shape
    places = _sorting_places(values).ravel()
    ordered = values.ravel()[places].reshape(values.shape)
    ordinal = np.tile(np.arange(1, n_cells + 1, dtype=np.float32), n_rows)
    equals_next = np.zeros(values.shape, dtype=bool)
    np.equal(ordered[:, :-1], ordered[:, 1:], out=equals_next[:, :-1])
    if (tied := np.flatnonzero(equals_next)).size:
        run_starts = np.append(True, np.diff(tied) > 1)
        run = np.cumsum(run_starts) - 1
        means = ordinal[tied[run_starts]] + np.bincount(run) / 2
        ordinal[tied] = ordinal[tied + 1] = means[run]
    ranks = np.empty_like(ordinal)
    ranks[places] = ordinal
    return ranks.reshape(values.shape)


def _sorting_places(values: Array) -> Array:
    """Return the flat indices that put each row of `values` in rising order."""
    if values.dtype != np.float32:
        return np.asarray(np.argsort(values, axis=1) + values.shape[1] * np.arange(len(values))[:, None])
    # Sorting is over twice as fast as argsort, so each value is packed with its index into one integer. A float's bits,
    # read as an integer, are in the float's order once those of the negative numbers are reversed.
    bits = np.ascontiguousarray(values).view(np.int32)
    packed = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64) << 32
    packed |= np.arange(values.size).reshape(values.shape)
    packed.sort(axis=1)
    return np.asarray(packed & 0xFFFFFFFF)


def normal_scores(values: Array) -> Array:
    """Replace each row's values by normal quantiles of their ranks (the rank-based inverse normal transform).

    With N cells, a value of rank r becomes the quantile at (r − 0.5) / N.
    """
    return np.asarray(special.ndtri((average_ranks(values).astype(np.float64) - 0.5) / values.shape[1]))


def standardised(values: Array) -> Array:
    """Scale each row to mean 0 and population variance 1. A constant row becomes zeros."""
    centred = values - values.mean(axis=1, keepdims=True, dtype=np.float64).astype(values.dtype)
    sd = np.sqrt(np.square(centred).mean(axis=1, keepdims=True))
    varies = (np.ptp(values, axis=1, keepdims=True) > 0) & (sd > 0)
    centred *= np.divide(1, sd, out=np.zeros_like(sd), where=varies)
    return np.asarray(centred)


def spearman(first: Array, second: Array) -> float:
    """Return Spearman's correlation over the cells that have both values.

    It is NaN if either variable is constant, or there are fewer than three such cells.
    """
    both = np.stack([first, second])
    both = both[:, ~np.isnan(both).any(axis=0)]
    if both.shape[1] < 3 or not np.ptp(both, axis=1).all():
        return float("nan")
    return float(np.corrcoef(average_ranks(both))[0, 1])
