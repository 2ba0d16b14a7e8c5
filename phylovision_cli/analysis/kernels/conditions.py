"""Welch's t between conditions, with one value for each replicate."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.model.names import natural_key

LEAST_REPLICATES = 3
LEAST_SD_OF_SHARES = 0.02


def welch_tests(values: pd.DataFrame, levels: pd.Series, least_sd: float) -> pd.DataFrame:
    """`level other_level n n_other difference p_value` for each row and each two levels, under the row's index.

    `values` has a column for each replicate, and `levels` their conditions in that order. A few replicates can agree
    by luck, or by lying at a bound, so each side is taken to vary by `least_sd` at least.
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
