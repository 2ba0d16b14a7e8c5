"""Computes Pearson correlations over cells or over clones. For tests that allow for the tree, see `kinship.py`."""

import numpy as np
import pandas as pd
from scipy import sparse, special

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.stats.groups import Groups

_LEAST_CELLS = 3


def correlation_with_range(values: Array | Sparse, target: Array, clades: Groups) -> pd.DataFrame:
    """Correlate each row of `values` (variables × cells) with `target`, and show how much one clade matters.

    The table has a row for each variable: Pearson's `r`, and the `low` and `high` ends of its jackknife range when the
    clades are left out one at a time. Cells in which `target` is NaN are ignored.
    """
    known = ~np.isnan(target)
    y = np.where(known, target - (target[known].mean() if known.any() else 0), 0)
    powers_of_y = np.stack([known, y, y * y])
    n, sum_y, sum_yy = _with_each_left_out(clades.sums(powers_of_y))
    by_clade = _sums_of_sparse if sparse.issparse(values) else _sums_of_dense
    sum_x, sum_xx, sum_xy = map(_with_each_left_out, by_clade(values, known, y, clades))
    spread_x, spread_y = n * sum_xx - sum_x**2, n * sum_yy - sum_y**2
    defined = (n >= _LEAST_CELLS) & (spread_x > 1e-10 * n * sum_xx[:, :1]) & (spread_y > 1e-10 * n * sum_yy[0])
    r = np.where(defined, (n * sum_xy - sum_x * sum_y) / np.sqrt(np.where(defined, spread_x * spread_y, 1)), np.nan)
    # If a variable is constant once a clade is left out, its correlation rests on that clade, so it counts as 0.
    without = np.where(np.isnan(r[:, :1]) | (n[1:] < _LEAST_CELLS), np.nan, np.nan_to_num(r[:, 1:]))
    return pd.DataFrame({"r": r[:, 0], "low": np.fmin.reduce(without, axis=1), "high": np.fmax.reduce(without, axis=1)})


def correlation_tests(first: Array, second: Array, freedom: int) -> tuple[Array, Array]:
    """Return Pearson's r and its two-sided p-value for each row of `first` with each row of `second`.

    Rows are centred residuals with `freedom` degrees of freedom, and columns are clones. The sum of products is tested
    against the greater of two variances: that under permutation, and the sum of the squared products. The second keeps
    a few clones that are high in both variables from making a pair significant.
    """
    products, squares = first @ second.T, np.outer(np.square(first).sum(axis=1), np.square(second).sum(axis=1))
    squares = np.where(squares > 1e-18, squares, np.nan)
    variance = np.maximum(squares / freedom, np.square(first) @ np.square(second).T)
    return products / np.sqrt(squares), 2 * special.ndtr(-np.abs(products) / np.sqrt(variance))


def _with_each_left_out(by_clade: Array) -> Array:
    """Turn sums by clade (rows × clades) into the total in column 0, followed by the total without each clade."""
    whole = by_clade.sum(axis=1, keepdims=True)
    return np.hstack([whole, whole - by_clade])


def _sums_of_dense(values: Array, known: Array, y: Array, clades: Groups) -> list[Array]:
    """Return the sums of x, x² and xy over the `known` cells of each clade, where x is a row of the dense `values`."""
    by_cell, in_clade = np.array(values.T, dtype=np.float64, order="C"), clades.one_hot.T
    of_known = in_clade * known
    sums, with_y = of_known @ by_cell, (in_clade * y) @ by_cell
    return [sums.T, (of_known @ np.square(by_cell, out=by_cell)).T, with_y.T]


def _sums_of_sparse(values: Sparse, known: Array, y: Array, clades: Groups) -> list[Array]:
    """Return the sums of x, x² and xy over the `known` cells of each clade, where x is a row of the CSR `values`.

    Relatives lie together, so the entries are first summed over each run that is in one row and one clade.
    """
    x, cells = values.data.astype(np.float64, copy=False), values.indices.astype(np.intp)
    x = x if known.all() else x * known.take(cells)
    clade = clades.codes.take(cells)
    begins_run = np.zeros(len(x) + 1, dtype=bool)
    begins_run[1:-1], begins_run[values.indptr] = clade[1:] != clade[:-1], True
    starts = np.flatnonzero(begins_run[:-1])
    layout, shape = (clade[starts], np.searchsorted(starts, values.indptr)), (values.shape[0], len(clades))
    runs = (np.add.reduceat(one, starts) for one in (x, x * x, x * y.take(cells)))
    return [sparse.csr_array((sums, *layout), shape).toarray() for sums in runs]
