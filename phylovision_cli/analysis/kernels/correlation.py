"""Plain correlations, which only describe: related cells are not independent samples. `drift/kinship.py` tests them."""

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.analysis.kernels.groups import Groups
from phylovision_cli.model.arrays import Array, Sparse

_LEAST_CELLS = 3


def correlation_with_range(values: Array | Sparse, target: Array, clades: Groups) -> pd.DataFrame:
    """For each row of `values`: Pearson's `r` with `target`, and its `low` and `high` on leaving out one clade."""
    known = ~np.isnan(target)
    y = np.where(known, target - (target[known].mean() if known.any() else 0), 0)
    member = sparse.diags_array(known.astype(np.float64)) @ clades.one_hot
    values = values.astype(np.float64)

    def sums(rows: Array | Sparse, weights: Sparse = member) -> Array:
        """Over all cells, and then without each clade."""
        parts = rows @ weights
        parts = parts.toarray() if sparse.issparse(parts) else parts
        whole = parts.sum(axis=1, keepdims=True)
        return np.hstack([whole, whole - parts])

    n, sum_y, sum_yy = sums(np.stack([np.ones(len(y)), y, y * y]))
    sum_x, sum_xx, sum_xy = sums(values), sums(values * values), sums(values, sparse.diags_array(y) @ member)
    spread_x, spread_y = n * sum_xx - sum_x**2, n * sum_yy - sum_y**2
    defined = (n >= _LEAST_CELLS) & (spread_x > 1e-10 * n * sum_xx[:, :1]) & (spread_y > 1e-10 * n * sum_yy[0])
    r = np.where(defined, (n * sum_xy - sum_x * sum_y) / np.sqrt(np.where(defined, spread_x * spread_y, 1)), np.nan)
    # A correlation that rests on one clade alone is nothing without it.
    without = np.where(np.isnan(r[:, :1]) | (n[1:] < _LEAST_CELLS), np.nan, np.nan_to_num(r[:, 1:]))
    return pd.DataFrame({"r": r[:, 0], "low": np.fmin.reduce(without, axis=1), "high": np.fmax.reduce(without, axis=1)})
