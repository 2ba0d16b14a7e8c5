"""Turns statistics into p-values, combines p-values, and computes false discovery rates."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.names import natural_key

DRAWS = 3000
CLEAR_P = 0.01
"""A single test, which is in no table with a false discovery rate, supports a claim if its p-value is below this."""
_FEWEST_FITTED = 10
_ROUNDING = 1e-6
"""A draw this close to the observed statistic is the same value, summed in another order."""


LEAST_REPLICATES = 3
LEAST_SD_OF_SHARES = 0.02


def false_discovery_rate(p_values: Array, n_failed: int = 0) -> Array:
    """Return the Benjamini–Hochberg adjusted p-values. A NaN is not counted as a test, and stays NaN.

    `n_failed` further tests are counted with p = 1. Where only the promising candidates were tested, the others must be
    counted in this way, or the selection would make the rate too low.
    """
    n_given, p_values = len(p_values), np.append(np.asarray(p_values, dtype=np.float64), np.ones(n_failed))
    fdr, tested = np.full(p_values.shape, np.nan), ~np.isnan(p_values)
    # SciPy has this too, but scipy.stats takes longer to import than a small run takes to test.
    places = np.flatnonzero(tested)[np.argsort(-p_values[tested], kind="stable")]
    fdr[places] = np.minimum.accumulate(p_values[places] * (len(places) / np.arange(len(places), 0, -1)))
    return fdr[:n_given]


def combined_p(p_values: Array) -> Array:
    """Combine the p-values in each column by Cauchy's method (Liu and Xie 2020), which allows for any dependence.

    A NaN is left out, and a column of nothing else gives NaN.
    """
    if len(p_values) == 1:
        return np.asarray(p_values[0])
    # A p near 1 would otherwise cancel a small one.
    total = np.nansum(1 / np.tan(np.pi * np.clip(p_values, 1e-300, 0.99)), axis=0)
    n_given = np.count_nonzero(~np.isnan(p_values), axis=0)
    return np.where(n_given > 0, np.arctan2(n_given, total) / np.pi, np.nan)


def symmetric_fdr(p_values: Array) -> Array:
    """Return the Benjamini–Hochberg adjustment of a symmetric matrix of p-values, counting each pair once.

    The diagonal of the result is NaN.
    """
    fdr, pairs = np.full(p_values.shape, np.nan), np.triu_indices(len(p_values), 1)
    fdr[pairs] = fdr.T[pairs] = false_discovery_rate(p_values[pairs])
    return fdr


def draws_reaching(observed: Array | float, draws: Array) -> Array:
    """Count the null draws that are at least as large as each observed value, allowing for rounding."""
    return np.asarray(len(draws) - np.searchsorted(np.sort(draws), observed - _ROUNDING))


def empirical_p(observed: Array | float, draws: Array) -> Array:
    """Return the upper-tail permutation p-value, (1 + draws at least as large as observed) / (1 + draws)."""
    return np.where(np.isnan(observed), np.nan, (1 + draws_reaching(observed, draws)) / (1 + len(draws)))


def fitted_tail_p(observed: Array, draws: Array) -> Array:
    """Return upper-tail p-values from a distribution fitted to the mean, variance and skewness of null draws.

    A p-value that counts draws has a floor, and is erratic near it, while a fitted tail is smooth. If the draws are too
    few or all equal, they are counted all the same.
    """
    draws = draws[~np.isnan(draws)]
    if len(draws) < _FEWEST_FITTED or draws.std() < _ROUNDING:
        return empirical_p(observed, draws)
    mean, sd = draws.mean(), draws.std()
    return three_moment_tail((observed - mean) / sd, np.mean(((draws - mean) / sd) ** 3))


def three_moment_tail(standardised: Array, skewness: Array) -> Array:
    """Return the upper-tail probability of z-scores under a null distribution that has the given skewness.

    The distribution is an inverse gamma, shifted and scaled to mean 0 and variance 1. It is the normal if the skewness
    is near 0 or negative.
    """
    skewed = skewness >= 0.001
    squared = np.where(skewed, skewness, 1.0) ** 2
    shape = 3 + (8 + 4 * np.sqrt(4 + squared)) / squared
    position = 1 + standardised / np.sqrt(shape - 2)
    tail = np.where(position <= 0, 1.0, special.gammainc(shape, (shape - 1) / np.where(position <= 0, 1.0, position)))
    return np.where(skewed, tail, special.ndtr(-standardised))


def welch_tests(values: pd.DataFrame, levels: pd.Series, least_sd: float) -> pd.DataFrame:
    """Compare each pair of conditions by Welch's t-test, for each row of `values` (variables × replicates).

    `levels` gives each replicate's condition. The result keeps the index of `values`, and has the columns `level`,
    `other_level`, `n`, `n_other`, `difference` and `p_value`, which needs three replicates on each side. A few
    replicates can agree by luck, or by lying at a bound, so each side's standard deviation is taken to be at least
    `least_sd`. `difference` is the mean in `level` less that in `other_level`, and the tables of all pairs are stacked.
    """
    sides = {level: values.loc[:, (levels == level).to_numpy()] for level in sorted(set(levels), key=natural_key)}
    tests = []
    for (level, first), (other_level, second) in combinations(sides.items(), 2):
        n, n_other = first.count(axis=1), second.count(axis=1)
        is_testable = np.minimum(n, n_other) >= LEAST_REPLICATES
        error, other_error = (
            side.var(axis=1).clip(lower=least_sd**2).where(is_testable) / side.count(axis=1) for side in (first, second)
        )
        freedom = (error + other_error) ** 2 / (error**2 / (n - 1) + other_error**2 / (n_other - 1))
        difference = first.mean(axis=1) - second.mean(axis=1)
        p_values = 2 * special.stdtr(freedom, -difference.abs() / np.sqrt(error + other_error))
        columns = {"n": n, "n_other": n_other, "difference": difference, "p_value": p_values}
        tests.append(pd.DataFrame({"level": level, "other_level": other_level, **columns}))
    return pd.concat(tests)
