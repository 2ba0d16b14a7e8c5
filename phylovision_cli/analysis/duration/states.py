"""Which states of an inherited label relatives keep, and which come and go."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.duration.outputs import FLEETING, STABLE
from phylovision_cli.analysis.kernels.drift.heritability import heritability_table
from phylovision_cli.analysis.kernels.drift.kinship import Kinship
from phylovision_cli.analysis.kernels.groups import Groups
from phylovision_cli.model.arrays import Array

_LEAST_CELLS = 20
_MOST_MEASURED = 40
_LEAST_STABLE_H = 0.25
_MOST_FLEETING_H = 0.1
_LEAST_CHANCES = 20
"""Inner nodes that a state would have at its frequency. With few, it can miss them all though it lasts."""


def state_table(groups: Groups, kinship: Kinship) -> pd.DataFrame:
    """The heritability of being in each state, for the largest that have enough cells both in and out."""

    def is_in(states: Array) -> Array:
        return np.where(groups.present, groups.codes == states[:, None], np.nan)

    sizes = groups.sizes
    is_measured = (np.minimum(sizes, sizes.sum() - sizes) >= _LEAST_CELLS) & (
        sizes >= np.sort(sizes)[-_MOST_MEASURED:][0]
    )
    table = heritability_table(is_in, is_measured, kinship, as_ranks=False)
    stability = pd.Series(None, table.index, dtype=object)
    stability[table["h_low"] >= _LEAST_STABLE_H] = STABLE
    if stability.notna().any():  # otherwise it may be the tree that cannot show them
        assert kinship.tree is not None
        chances = sizes / sizes.sum() * np.count_nonzero(~kinship.tree.is_leaf)
        stability[(table["h_high"] <= _MOST_FLEETING_H) & (chances >= _LEAST_CHANCES)] = FLEETING
    return table.assign(state=groups.names, n_cells=sizes, stability=stability)
