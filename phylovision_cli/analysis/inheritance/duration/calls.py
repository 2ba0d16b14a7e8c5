"""Whether a trait is lasting or short-lived, from its likeness in small clades (near) and in those of 17-64 (far)."""

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.analysis.inheritance.duration.correlogram import FAR, NEAR, Curves
from phylovision_cli.analysis.inheritance.duration.outputs import LASTING, SHORT_LIVED
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.significance import false_discovery_rate, three_moment_tail

_LEAST_LASTING, _MOST_SHORT_LIVED = 0.25, 0.1
"""Far as a share of near. Between the two, nothing is said."""
_RULED_OUT = 0.4
"""About the share that drift leaves. A short-lived trait must have significantly less."""
_LEAST_CLADES = 8
_CLEAR_SDS = 3


def duration_p(curves: Curves) -> Array:
    """2 × traits: the p of short-lived, and of lasting."""
    near, far = curves.likeness[[NEAR, FAR]]
    short_lived = np.where(far <= _MOST_SHORT_LIVED * near, _p_of_fading(curves), 1)
    lasting = np.where(far >= _LEAST_LASTING * near, _p_of_any_far(curves), 1)
    return np.where(np.isnan(near + far), np.nan, [short_lived, lasting])


def _p_of_any_far(curves: Curves) -> Array:
    """By chance each clade's sum is about a centred chi square, scaled by its own spread: outliers gain nothing."""
    variance = np.maximum(curves.far_variance.sum(axis=0), 1e-100)
    skewness = 8**0.5 * np.sum(curves.far_variance**1.5, axis=0) / variance**1.5
    return three_moment_tail(curves.products[FAR].sum(axis=0) / np.sqrt(variance), skewness)


def _p_of_fading(curves: Curves) -> Array:
    """The variance of the clades' means is far plus noise, and its estimate is about a scaled chi square."""
    near, far = curves.likeness[[NEAR, FAR]]
    near_pairs, far_pairs = np.maximum(curves.pairs[[NEAR, FAR]].sum(axis=1), 1)
    near_error = np.linalg.norm(curves.products[NEAR] - near * curves.pairs[NEAR], axis=0) / near_pairs
    freedom = far_pairs**2 / np.maximum(np.square(curves.pairs[FAR]).sum(axis=0), 1)
    noise = np.sqrt(curves.far_variance.sum(axis=0) * freedom / 2) / far_pairs
    ruled_out = np.maximum(_RULED_OUT * (near - near_error), 1e-100)
    p_values = special.gammainc(freedom / 2, freedom / 2 * (np.maximum(far, 0) + noise) / (ruled_out + noise))
    n_clades = np.count_nonzero(curves.pairs[[NEAR, FAR]], axis=1).min(axis=0)
    return np.where((n_clades >= _LEAST_CLADES) & (near > _CLEAR_SDS * near_error), p_values, 1)


def duration_calls(p_values: Array) -> pd.DataFrame:
    """Each of the two has its own FDR, so that many calls of one ease no call of the other."""
    fdr = np.minimum(*map(false_discovery_rate, p_values))
    duration = pd.Series(np.where(p_values[1] < p_values[0], LASTING, SHORT_LIVED), dtype=object)
    return pd.DataFrame(
        {"duration": duration.where(fdr < SIGNIFICANT_FDR), "p_value": p_values.min(axis=0), "fdr": fdr}
    )
