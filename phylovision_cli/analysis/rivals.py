"""Rival explanations: relatives often share a tissue or a batch, which alone makes a value look inherited."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from phylovision_cli.analysis.graph.graph import Graph
from phylovision_cli.analysis.groups import Groups
from phylovision_cli.analysis.mantel import Sums, shuffled_variance
from phylovision_cli.analysis.ranks import standardised
from phylovision_cli.analysis.workers import Workers, row_blocks
from phylovision_cli.model.arrays import Array

CONFOUNDED_SHARE = 0.5
_CHANCE_SDS = 2
_SHARED_Z = 3


def rival_table(
    rows: Callable[[Array], Array], chosen: Array, columns: Mapping[str, Groups], graph: Graph | None, workers: Workers
) -> pd.DataFrame:
    """One row for each entry of the mask `chosen`, empty where it is false. `rows` gives the values at some places.

    `rival` is the column that explains most variance, `rival_variance` that share (adjusted for the number of
    levels), and `rival_autocorrelation` the share of the autocorrelation that centring within its levels removes.
    Only a column that neighbours share can remove any, and one that removes half or more goes before the others.
    """
    best, variance, lost = np.full(len(chosen), -1), np.full(len(chosen), np.nan), np.full(len(chosen), np.nan)
    groupings = [groups.with_missing_as_a_group() for groups in columns.values()]
    places = np.flatnonzero(chosen)
    if graph is not None and groupings and len(places):
        blocks = row_blocks(len(places), graph.n_cells)
        is_shared = np.array([sharing_z(groups, graph) > _SHARED_Z for groups in groupings])
        found = workers.map(
            lambda block: _explain(standardised(rows(places[block])), groupings, is_shared, graph), blocks
        )
        best[places], variance[places], lost[places] = np.hstack(found)
    return pd.DataFrame(
        {
            "rival": pd.Categorical.from_codes(best, pd.Index(list(columns), dtype=object)),
            "rival_variance": variance,
            "rival_autocorrelation": lost,
            "confounded": lost >= CONFOUNDED_SHARE,
        }
    )


def sharing_z(groups: Groups, graph: Graph) -> float:
    """The pair weight between cells of one level, as a z-score against shuffled labels."""
    pairs, n, others = graph.pair_weights, graph.n_cells, groups.sizes - 1.0
    shared = pairs.data[np.repeat(groups.codes, np.diff(pairs.indptr)) == groups.codes[pairs.indices]].sum()
    weights = Sums(pairs.sum(), np.square(pairs.sum(axis=1)).sum(), pairs.data @ pairs.data)
    same = Sums(groups.sizes @ others, groups.sizes @ others**2, groups.sizes @ others)
    variance = float(shuffled_variance(weights, same, n))
    return float(shared - weights.total * same.total / (n * (n - 1))) / variance**0.5 if variance > 1e-9 else 0.0


def _explain(values: Array, groupings: list[Groups], is_shared: Array, graph: Graph) -> Array:
    shares = np.stack([_variance_explained(values, groups) for groups in groupings])
    # With many levels, a share is large by chance now and then.
    merit = shares - _CHANCE_SDS * np.array([[_chance_sd(groups)] for groups in groupings])
    best, best_shared = merit.argmax(axis=0), np.where(is_shared[:, None], merit, -np.inf).argmax(axis=0)
    lost = np.zeros(len(values))
    for place in np.intersect1d(best_shared, np.flatnonzero(is_shared)):
        lost[best_shared == place] = _autocorrelation_lost(values[best_shared == place], groupings[place], graph)
    best = np.where(lost >= CONFOUNDED_SHARE, best_shared, best)
    return np.stack([best, shares[best, np.arange(len(values))], np.where(best == best_shared, lost, 0)])


def _autocorrelation_lost(values: Array, groups: Groups, graph: Graph) -> Array:
    """Beyond chance: centring within as many random groups would leave the square of the share of freedom left."""
    by_chance = ((graph.n_cells - len(groups)) / (graph.n_cells - 1)) ** 2
    before, after = graph.pair_form(values), graph.pair_form(groups.centre(values))
    left = np.divide(after, by_chance * before, out=np.ones_like(before), where=before > 0)
    return np.asarray(np.clip(1 - left, 0, 1))


def _variance_explained(values: Array, groups: Groups) -> Array:
    n_cells = values.shape[1]
    share = (groups.sums(values) ** 2 / groups.sizes).sum(axis=1) / n_cells
    if len(groups) == n_cells:
        return np.zeros(len(values))
    return np.asarray(np.maximum(1 - (1 - share) * (n_cells - 1) / (n_cells - len(groups)), 0))


def _chance_sd(groups: Groups) -> float:
    """Of the adjusted share of variance that random groups explain."""
    n_cells = len(groups.codes)
    return float(np.sqrt(2 * (len(groups) - 1) / (max(n_cells - len(groups), 1) * (n_cells + 1))))
