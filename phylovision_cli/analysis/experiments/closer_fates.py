"""Tests which two states are closer fates: paired in clones more often than their pairings with all states predict.

Once clones favour single states, every pair of states is rarer in them than among shuffled cells. So only the clones
that hold several states are counted. This is the test of routes on a tree, with such a clone in place of a change.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.analysis.lineage.routes import expected_changes
from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.significance import false_discovery_rate

_ROUNDING = 1e-6


def closer_fates(states: Groups, clones: Groups, samples: Groups) -> pd.DataFrame:
    """Test each pair of states for being in the same clones more often than quasi-independence gives.

    The table has a row for each pair, with `first`, `second`, `n_clones` (the clones that hold both), the `observed`
    and `expected` pairings, their `ratio`, a one-sided `p_value` and the `fdr`. The last two are NaN for a pair that
    the fit must match exactly, as it does every pair of three states. Every cell must have a state.
    """
    sums = np.zeros((4, len(states), len(states)))
    for pairings, frequencies in _pairings(states, clones, samples):
        at_random = np.outer(frequencies, frequencies) * (1 - np.eye(len(states)))
        sums += [pairings, *_fit(pairings), at_random * pairings.sum() / at_random.sum()]
    first, second = np.triu_indices(len(states), 1)
    observed, expected, variance, by_frequency = sums[:, first, second]
    # The gamma distribution function is Poisson's upper tail, for counts that may be fractions.
    p_values = special.gammainc(np.maximum(variance + observed - expected, _ROUNDING), variance)
    # If A and B keep to each other, C and D are left over, and the fit cannot tell which of the pairs is the close one.
    p_values = np.where(variance > _ROUNDING, np.where(observed > by_frequency, p_values, 1), np.nan)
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


def _fit(pairings: Array) -> tuple[Array, Array]:
    """Return the pairings that quasi-independence expects, and the variance of each count about its fitted value.

    The fit follows each count by its leverage, which leaves that much less than Poisson's variance. Between common
    states little is left, and a test that ignored this would hardly ever find such a pair.
    """
    totals = pairings.sum(axis=1)
    # The fit is exact with three states, or if one state is in every pair. Iterating is slow to find that.
    if np.count_nonzero(totals) <= 3 or np.isclose(2 * totals.max(), totals.sum()):
        return pairings, np.zeros_like(pairings)
    expected = expected_changes(pairings)
    covariance = np.linalg.pinv(np.diag(totals) + expected, hermitian=True)
    leverage = expected * (np.add.outer(covariance.diagonal(), covariance.diagonal()) + 2 * covariance)
    return expected, expected * np.maximum(1 - leverage, 0)
