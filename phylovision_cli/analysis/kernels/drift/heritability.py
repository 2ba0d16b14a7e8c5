"""The columns that say how much of each row's variation is shared with relatives."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from phylovision_cli.analysis.kernels.drift.kinship import Kinship
from phylovision_cli.analysis.kernels.workers import row_blocks
from phylovision_cli.model.arrays import Array


def heritability_table(
    rows: Callable[[Array], Array], chosen: Array, kinship: Kinship, *, as_ranks: bool = True
) -> pd.DataFrame:
    """One row for each entry of the mask `chosen`, empty where it is false. `rows` gives the values at some places.

    The model's likelihood is no test, so a report should show only rows that passed one.
    """
    found, places = np.full((3, len(chosen)), np.nan), np.flatnonzero(chosen)
    if kinship.tree is not None and len(places):
        blocks = row_blocks(len(places), kinship.tree.n_leaves, fewest=16)
        parts = kinship.workers.map(lambda block: kinship.heritability(rows(places[block]), as_ranks=as_ranks), blocks)
        found[:, places] = np.hstack(parts)
    return pd.DataFrame(found.T, columns=["heritability", "h_low", "h_high"])
