"""Whether cells of two states are relatives more often than shuffled cells would be, with clones as the replicates.

With r a cell's being in a state, less that state's share in the cell's sample, a clone of n cells has the excess
sum(r_iA r_jB) / (n - 1) over its ordered pairs of cells. Each clone casts that as one vote.
"""

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.stats.groups import Groups

LEAST_CLONES = 5


def sharing_tests(states: Groups, clones: Groups, samples: Groups) -> pd.DataFrame:
    """`first second n_clones ratio p_value` for each two states. Every cell must have a state, and a relative."""
    is_in, n_clones = states.one_hot.toarray(), len(clones)
    shares = samples.one_hot.T @ is_in / samples.sizes[:, None]
    residuals, by_clone, weight = is_in - shares[samples.codes], clones.one_hot.T, 1 / (clones.sizes - 1)[:, None]
    counts, sums = by_clone @ is_in, by_clone @ residuals
    # A sample's shares come from its own cells, so even shuffled ones leave two states' residuals a little alike.
    pairs = by_clone @ samples.one_hot
    pairs.data *= (pairs.data - 1) / np.maximum(samples.sizes - 1, 1)[pairs.tocoo().col]
    rows = []
    for first, name in enumerate(states.names):
        own_products = by_clone @ (residuals[:, [first]] * residuals)
        votes = weight * (sums[:, [first]] * sums - own_products - pairs @ (shares[:, [first]] * shares))
        observed, excess = (weight * counts[:, [first]] * counts).sum(axis=0), votes.sum(axis=0)
        together = np.count_nonzero(counts[:, [first]] * counts, axis=0)
        z = excess / np.maximum(np.linalg.norm(votes, axis=0), 1e-6)
        ratio = observed / np.where(observed - excess > 1e-9, observed - excess, np.nan)
        p_values = np.where(together >= LEAST_CLONES, special.stdtr(n_clones - 1, -z), np.nan)
        rows += [
            (name, states.names[second], together[second], ratio[second], p_values[second])
            for second in range(first + 1, len(states))
        ]
    return pd.DataFrame(rows, columns=["first", "second", "n_clones", "ratio", "p_value"])
