"""Tests which two states are closer fates: paired in clones more often than their pairings with all states predict.

Once clones favour single states, every pair of states is rarer in them than among shuffled cells. So only the clones
that hold several states are counted. This is the test of routes on a tree, with such a clone in place of a change.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.quasi_independence import expected_changes
from phylovision_cli.stats.significance import CLEAR_P, false_discovery_rate

_ROUNDING = 1e-6


def closer_fates(states: Groups, clones: Groups, samples: Groups) -> pd.DataFrame:
    """Test each pair of states for being in the same clones more often than quasi-independence gives.

    The table has a row for each pair, with `first`, `second`, `n_clones` (the clones that hold both), the `observed`
    and `expected` pairings, their `ratio`, a one-sided `p_value` and the `fdr`. The last two are NaN for a pair that
    the fit must match exactly, as it does every pair of three states. Every cell must have a state.
    """
    first, second = np.triu_indices(len(states), 1)
    design = np.eye(len(states))[first] + np.eye(len(states))[second]
    observed, expected, by_frequency = np.zeros((3, len(first)))
    covariance = np.zeros((len(first), len(first)))
    for pairings, frequencies in _pairings(states, clones, samples):
        counts, products = pairings[first, second], frequencies[first] * frequencies[second]
        observed += counts
        by_frequency += counts.sum() * products / products.sum()
        totals = pairings.sum(axis=1)
        # The fit is exact with three states, or if one state is in every pair. Iterating is slow to find that.
        if np.count_nonzero(totals) <= 3 or np.isclose(totals.max(), counts.sum()):
            expected += counts
            continue
        fitted = expected_changes(pairings)[first, second]
        expected += fitted
        met = np.flatnonzero(fitted)
        covariance[np.ix_(met, met)] += _residual_covariance(fitted[met], design[met])
    p_values = _stepwise_p(observed - expected, covariance, is_eligible=observed > by_frequency)
    holds, names = (clones.one_hot.T @ states.one_hot).sign(), np.array(states.names, dtype=object)
    return pd.DataFrame(
        {
            "first": names[first],
            "second": names[second],
            "n_clones": (holds.T @ holds).toarray()[first, second].astype(np.int64),
            "ratio": observed / np.where(expected > 0, expected, np.nan),
            "p_value": p_values,
            "fdr": false_discovery_rate(p_values, n_failed=int(np.isnan(p_values).sum())),
            "observed": observed,
            "expected": expected,
        }
    )


def _pairings(states: Groups, clones: Groups, samples: Groups) -> Iterator[tuple[Array, Array]]:
    """Yield, for each set of clones that is fitted alone, its pairings and the frequencies of states in its sample.

    The pairings are states × states. A clone with k > 1 states in a sample gives 1 / (k - 1) to each pair of them. If
    it is mixed in several samples, as on several days, it divides that among them, and so counts once. A state's
    frequency is the number of the sample's clones that hold it, mixed or not.

    Each sample is fitted alone, since states that are common on one day would seem close. So are the clones with 2, 3
    to 4, 5 to 8, … states, since two rare states meet only in clones that have many.
    """
    parts = clones.split_by(samples.codes)
    cell = np.unique(parts.codes, return_index=True)[1]
    holds, clone, sample = (parts.one_hot.T @ states.one_hot).sign().toarray(), clones.codes[cell], samples.codes[cell]
    frequencies = Groups(sample, samples.names).one_hot.T @ holds
    is_mixed = holds.sum(axis=1) > 1
    holds, clone, sample = holds[is_mixed], clone[is_mixed], sample[is_mixed]
    n_states = holds.sum(axis=1)
    weights = 1 / (n_states - 1) / np.bincount(clone)[clone]
    for rows in pd.Series(weights).groupby([sample, np.ceil(np.log2(n_states))]).indices.values():
        pairings = (holds[rows].T * weights[rows]) @ holds[rows]
        np.fill_diagonal(pairings, 0)
        yield pairings, frequencies[sample[rows[0]]]


def _residual_covariance(fitted: Array, design: Array) -> Array:
    """Return the covariance of Poisson counts about their fit, as pairs × pairs, given the fitted count of each pair.

    `design` is pairs × states, with a 1 for each of a pair's two states. The fit follows each count by its leverage.
    Between common states that leaves little of Poisson's variance, and a test that ignored this would hardly ever find
    such a pair.
    """
    weighted = fitted[:, None] * design
    return np.asarray(np.diag(fitted) - weighted @ np.linalg.pinv(design.T @ weighted, hermitian=True) @ weighted.T)


def _stepwise_p(excess: Array, covariance: Array, is_eligible: Array) -> Array:
    """Return a p-value for each pair's excess, which is 1 unless it `is_eligible`, and NaN if it cannot vary.

    If A and B keep to each other, the fit expects too few pairings between the other states. So the best pair is taken
    out, the others are tested again given its excess, and each keeps its greater p-value. That goes on while some pair
    has p < 0.01. With four states the fit cannot tell A and B from C and D at all, so only a pair that is also commoner
    than its states' frequencies give is eligible.
    """
    is_left = covariance.diagonal() > _ROUNDING
    p_values = np.where(is_left, 1.0 - is_eligible, np.nan)
    while is_left.any():
        variance = np.maximum(covariance.diagonal(), _ROUNDING)
        # The gamma distribution function is Poisson's upper tail, for counts that may be fractions.
        tails = np.where(variance > _ROUNDING, special.gammainc(np.maximum(variance + excess, _ROUNDING), variance), 1)
        p_values = np.where(is_left, np.maximum(p_values, tails), p_values)
        best = np.argmin(np.where(is_left, p_values, np.inf))
        if p_values[best] >= CLEAR_P:
            break
        slopes, is_left[best] = covariance[best] / variance[best], False
        excess, covariance = excess - slopes * excess[best], covariance - np.outer(slopes, covariance[best])
    return p_values
