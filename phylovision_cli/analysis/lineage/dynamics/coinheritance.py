"""Phylogenetic correlation (PATH): Moran's I on the diagonal, co-inheritance off it."""

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.graph import Graph


def phylogenetic_correlation(values: Array, graph: Graph) -> Array:
    """Z'WZ for standardised rows Z, with W the pair weights scaled to sum to 1 over the cells that have values."""
    frame = pd.DataFrame(values.T)
    scaled = ((frame - frame.mean()) / frame.std(ddof=0)).fillna(0).to_numpy()
    present = frame.notna().to_numpy().astype(np.float64)
    weight = present.T @ graph.around(present)
    return np.asarray(scaled.T @ graph.around(scaled) / np.where(weight > 0, weight, np.nan))
