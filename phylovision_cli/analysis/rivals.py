"""Rival explanations: relatives often share a tissue or a batch, which alone makes a value look inherited."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from phylovision_cli.analysis.graph.graph import Graph
from phylovision_cli.analysis.groups import Groups
from phylovision_cli.analysis.ranks import standardised
from phylovision_cli.analysis.workers import Workers, row_blocks
from phylovision_cli.model.arrays import Array

CONFOUNDED_SHARE = 0.5


def rival_table(
    rows: Callable[[Array], Array], chosen: Array, columns: Mapping[str, Groups], graph: Graph | None, workers: Workers
) -> pd.DataFrame:
    """One row for each entry of the mask `chosen`, empty where it is false. `rows` gives the values at some places.

    `rival` is the column that explains most variance, `rival_variance` that share (adjusted for the number of
    levels), and `rival_autocorrelation` the share of the autocorrelation that centring within its levels removes.
    """
    best, variance, lost = np.full(len(chosen), -1), np.full(len(chosen), np.nan), np.full(len(chosen), np.nan)
    groupings = [groups.with_missing_as_a_group() for groups in columns.values()]
    places = np.flatnonzero(chosen)
    if graph is not None and groupings and len(places):
        blocks = row_blocks(len(places), graph.n_cells)
        found = workers.map(lambda block: _explain(standardised(rows(places[block])), groupings, graph), blocks)
        best[places], variance[places], lost[places] = np.hstack(found)
    return pd.DataFrame(
        {
            "rival": pd.Categorical.from_codes(best, pd.Index(list(columns), dtype=object)),
            "rival_variance": variance,
            "rival_autocorrelation": lost,
            "confounded": lost >= CONFOUNDED_SHARE,
        }
    )


def _explain(values: Array, groupings: list[Groups], graph: Graph) -> Array:
    shares = np.stack([_variance_explained(values, groups) for groups in groupings])
    best = shares.argmax(axis=0)
    remainder = np.empty_like(values)
    for place in np.unique(best):
        remainder[best == place] = groupings[place].centre(values[best == place])
    before, after = graph.pair_form(values), graph.pair_form(remainder)
    lost = 1 - np.divide(after, before, out=np.ones_like(before), where=before > 0)
    return np.stack([best, shares.max(axis=0), np.clip(lost, 0, 1)])


def _variance_explained(values: Array, groups: Groups) -> Array:
    n_cells = values.shape[1]
    share = (groups.sums(values) ** 2 / groups.sizes).sum(axis=1) / n_cells
    if len(groups) == n_cells:
        return np.zeros(len(values))
    return np.asarray(np.maximum(1 - (1 - share) * (n_cells - 1) / (n_cells - len(groups)), 0))
