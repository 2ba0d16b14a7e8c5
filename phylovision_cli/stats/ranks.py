"""Computes ranks, normal scores and standardised values. Rows are variables and columns are cells."""

import numpy as np
from scipy import special

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.workers import cached_rows


def average_ranks(values: Array) -> Array:
    """Rank the values within each row, starting from 1. Tied values share their mean rank."""
    ranks = np.empty(values.shape, dtype=np.float32)
    if values.size:
        blocks = cached_rows(values)
        ordinal = np.tile(np.arange(1, values.shape[1] + 1, dtype=np.float32), len(blocks[0]))
        for rows, own_ranks in zip(blocks, cached_rows(ranks), strict=True):
            places, ordered = _sorted_rows(rows)
            own_ranks.ravel()[places] = ordinal[: len(places)]
            equals_next = np.zeros(rows.shape, dtype=bool)
            np.equal(ordered[:, :-1], ordered[:, 1:], out=equals_next[:, :-1])
            if (tied := np.flatnonzero(equals_next)).size:
                run_starts = np.append(True, np.diff(tied) > 1)
                run = np.cumsum(run_starts) - 1
                means = ordinal[tied[run_starts]] + np.bincount(run) / 2
                own_ranks.ravel()[places[tied]] = own_ranks.ravel()[places[tied + 1]] = means[run]
    return ranks


def _sorted_rows(values: Array) -> tuple[Array, Array]:
    """Return the flat indices that put each row in rising order, and sorted rows that tie just where its values do."""
    if values.dtype != np.float32:
        places = np.argsort(values, axis=1) + values.shape[1] * np.arange(len(values))[:, None]
        return places.ravel(), values.take(places)
    # Sorting is over twice as fast as argsort, so each value is packed with its index into one integer. A float's bits
    # are a sign and a size, so the size with that sign is an integer in the float's order.
    bits = values.view(np.int32)
    packed = ((bits & 0x7FFFFFFF) * ((bits >> 31) | 1)).astype(np.int64, order="C")
    packed <<= 32
    packed |= np.arange(values.size).reshape(values.shape)
    packed.sort(axis=1)
    places = packed & 0xFFFFFFFF
    packed >>= 32
    return places.ravel(), packed


def normal_scores(values: Array) -> Array:
    """Replace each row's values by normal quantiles of their ranks (the rank-based inverse normal transform).

    With N cells, a value of rank r becomes the quantile at (r − 0.5) / N.
    """
    halves, n_halves = (2 * average_ranks(values) - 1).astype(np.intp), 2 * values.shape[1]
    if len(values) <= 2:
        return np.asarray(special.ndtri(halves / n_halves))
    # Ranks are whole or half numbers, so many rows share few quantiles.
    return np.asarray(special.ndtri(np.arange(n_halves) / n_halves).take(halves))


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
