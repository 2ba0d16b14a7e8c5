"""Routes: pairs of states between which there are more changes than their own numbers of changes would give.

The commonest change only names the two commonest states, and its direction follows their abundance, so neither is used.
"""

import numpy as np
from scipy import special

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.significance import symmetric_fdr

_MOST_PASSES = 2000


def route_tests(transitions: Array) -> tuple[Array, Array, Array]:
    """The changes expected in both directions together, p and FDR: states × states each, with NaN on the diagonal."""
    observed = transitions + transitions.T
    np.fill_diagonal(observed, 0)
    expected = expected_changes(observed)
    # The gamma distribution function is Poisson's upper tail, for counts that may be fractions.
    p_values = np.where(observed > 1e-9, special.gammainc(np.maximum(observed, 1e-9), expected), 1.0)
    np.fill_diagonal(expected, np.nan)
    np.fill_diagonal(p_values, np.nan)
    return expected, p_values, symmetric_fdr(p_values)


def expected_changes(observed: Array) -> Array:
    """The products a_i a_j, off the diagonal, that keep each state's number of changes."""
    totals = observed.sum(axis=1)
    activity = np.sqrt(totals)
    for _ in range(_MOST_PASSES):
        others = np.maximum(activity.sum() - activity, 1e-300)
        if (np.abs(activity * others - totals) <= 1e-8 + 1e-9 * totals).all():
            break
        activity = np.sqrt(activity * totals / others)
    return np.asarray(np.outer(activity, activity) * (1 - np.eye(len(totals))))
