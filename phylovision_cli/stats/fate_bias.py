"""Tests whether clones favour states: each clone for each state, and each state over all clones.

The null hypothesis of both tests is that states are shuffled among the cells of each sample. Every cell that is given
must have a state, a clone and a sample.
"""

from collections.abc import Iterator
from functools import cache, reduce
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.groups import Groups

Draws = tuple[tuple[int, int], ...]
"""This lists the samples in which a clone was seen, each with the clone's number of cells there."""
_ROUNDING = 1e-6


def clone_bias(states: Groups, clones: Groups, samples: Groups) -> pd.DataFrame:
    """Test each clone for having more cells of a state than cells drawn at random from its samples would have.

    The count from one sample is hypergeometric, so the exact null distribution is the convolution of one for each
    sample. The table has a row for each state that a clone holds, with the codes `clone` and `state`, `n_cells`,
    `expected`, the upper-tail `p_value`, and `least_p`, which the clone would get with as many such cells as can be.
    """
    in_samples = (samples.one_hot.T @ states.one_hot).toarray().astype(np.int64)

    @cache
    def from_sample(sample: int, n_drawn: int, state: int) -> Array:
        return _hypergeometric(samples.sizes[sample], in_samples[sample, state], n_drawn)

    @cache
    def upper_tail(draws: Draws, state: int) -> Array:
        chances = reduce(np.convolve, (from_sample(sample, n_drawn, state) for sample, n_drawn in draws))
        return np.asarray(np.cumsum(chances[::-1])[::-1])

    held, n_cells = np.unique(clones.codes * len(states) + states.codes, return_counts=True)
    clone, state = np.divmod(held, len(states))
    draws_of = list(_draws(clones, samples))
    tails = [upper_tail(draws_of[one], its) for one, its in zip(clone.tolist(), state.tolist(), strict=True)]
    expected = (clones.one_hot.T @ samples.one_hot) @ (in_samples / samples.sizes[:, None])
    return pd.DataFrame(
        {
            "clone": clone,
            "state": state,
            "n_cells": n_cells,
            "expected": expected[clone, state],
            # A count past the end of its tail is less likely than a float can tell.
            "p_value": np.minimum([tail[min(n, len(tail) - 1)] for tail, n in zip(tails, n_cells, strict=True)], 1),
            "least_p": np.minimum([tail[-1] for tail in tails], 1),
        }
    )


def _draws(clones: Groups, samples: Groups) -> Iterator[Draws]:
    """Yield each clone's samples with its number of cells in each. Clones that agree in this share their null."""
    counts = (clones.one_hot.T @ samples.one_hot).tocsr().sorted_indices()
    entries = list(zip(counts.indices.tolist(), counts.data.astype(np.int64).tolist(), strict=True))
    return (tuple(entries[start:stop]) for start, stop in pairwise(counts.indptr))


def _hypergeometric(n_cells: int, n_marked: int, n_drawn: int) -> Array:
    """Return the chances of drawing 0, 1, 2, … marked cells without replacement, up to the last that is not 0."""

    def log_ways(total: int, chosen: Array | int) -> Array:
        return np.asarray(
            special.gammaln(total + 1) - special.gammaln(chosen + 1) - special.gammaln(total - chosen + 1)
        )

    counts = np.arange(min(n_marked, n_drawn) + 1)
    logs = log_ways(n_marked, counts) + log_ways(n_cells - n_marked, n_drawn - counts) - log_ways(n_cells, n_drawn)
    chances = np.exp(logs)
    return np.asarray(chances[: np.flatnonzero(chances)[-1] + 1])


def state_bias(states: Groups, clones: Groups, samples: Groups) -> Array:
    """Return, for each state, a one-sided p-value for its cells' being relatives more often than shuffled cells are.

    With r a cell's being in the state, less the state's share of the cell's sample, a clone of n cells casts one vote:
    the sum of r_i r_j / (n - 1) over its ordered pairs of cells, less what shuffling gives. The votes are set against
    their own spread, so a few large clones cannot carry the test. Every clone must have two cells or more. The p-value
    is NaN if no shuffle would change a vote, as for a state that all early cells have and no others.
    """
    shares = (samples.one_hot.T @ states.one_hot).toarray() / samples.sizes[:, None]
    by_clone = clones.one_hot.T
    counts, drawn = (by_clone @ states.one_hot).toarray(), by_clone @ samples.one_hot
    sums = counts - drawn @ shares
    squares = counts - 2 * (by_clone @ states.one_hot.multiply(shares[samples.codes, states.codes][:, None])).toarray()
    squares += drawn @ shares**2
    # A sample's shares come from its own cells, so even shuffled ones leave two cells' residuals a little opposed.
    pairs = (drawn.power(2) - drawn) @ (shares * (1 - shares) / np.maximum(samples.sizes - 1, 1)[:, None])
    votes = (sums**2 - squares + pairs) / (clones.sizes - 1)[:, None]
    spread = np.linalg.norm(votes, axis=0)
    p_values = special.stdtr(len(clones) - 1, -votes.sum(axis=0) / np.maximum(spread, _ROUNDING))
    # Clones that lack a state are alike in that, and for a rare state their tiny votes could be the only ones.
    return np.where(spread > _ROUNDING, np.where(counts.max(axis=0) > 1, p_values, 1), np.nan)
