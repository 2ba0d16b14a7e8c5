"""Fits the counts between pairs of states as if no state had a favoured partner, and tests each pair against that."""

import numpy as np
from scipy import special

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.significance import symmetric_fdr

_MOST_PASSES = 2000
_ROUNDING = 1e-9


def poisson_tail(counts: Array, means: Array) -> Array:
    """Return the Poisson probability of each count or a greater one. Counts may be fractions."""
    return np.where(counts > _ROUNDING, special.gammainc(np.maximum(counts, _ROUNDING), means), 1.0)


def route_tests(transitions: Array) -> tuple[Array, Array, Array]:
    """Test each pair of states for more changes between them than expected under quasi-independence.

    `transitions` counts the changes, from × to. The results are the number expected in both directions together, the
    Poisson p-value and the FDR. Each is states × states, with NaN on the diagonal.
    """
    observed = transitions + transitions.T
    np.fill_diagonal(observed, 0)
    expected = expected_changes(observed)
    p_values = poisson_tail(observed, expected)
    np.fill_diagonal(expected, np.nan)
    np.fill_diagonal(p_values, np.nan)
    return expected, p_values, symmetric_fdr(p_values)


def expected_changes(observed: Array, set_aside: tuple[int, int] | None = None) -> Array:
    """Return the changes expected between each two states if each kept its total but had no favoured partner.

    `observed` and the result are symmetric, states × states, with 0 on the diagonal. This is the model of
    quasi-independence: the entries off the diagonal are products a_i a_j, fitted by iteration. A pair that is
    `set_aside` is left out of the fit, and gets 0.
    """
    is_fitted = 1 - np.eye(len(observed))
    if set_aside is not None:
        is_fitted[set_aside] = is_fitted[set_aside[::-1]] = 0
    totals = (is_fitted * observed).sum(axis=1)
    activity = np.sqrt(totals)
    for _ in range(_MOST_PASSES):
        others = np.maximum(is_fitted @ activity, 1e-300)
        if (np.abs(activity * others - totals) <= 1e-8 + 1e-9 * totals).all():
            break
        activity = np.sqrt(activity * totals / others)
    return np.asarray(np.outer(activity, activity) * is_fitted)
