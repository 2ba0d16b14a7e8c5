"""Values with only the bits that drawing needs, for reports on many cells."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.outputs.report.blobs import Blob, Grid, array_blob

LEAST_CELLS = 20_000
"""With fewer, rounding would save too little to be worth telling the reader of."""
COLOUR_STEPS = 128
POSITION_STEPS = 2048
_MOST_LUMPED = 0.04
"""The share of the cells that may lose their order to one rounded value."""
_SAMPLE = 20_000
_BITS_DROPPED_OF_A_LENGTH = 13


def is_worth_rounding(n_cells: int) -> bool:
    return n_cells >= LEAST_CELLS


def rounded_blob(rows: Array, dtype: str, n_steps: int) -> Blob:
    """Each row on a grid of its own. If some row has no good grid, the blob is exact."""
    rows = np.atleast_2d(rows).astype(np.float64)
    grids = [grid for row in rows if (grid := _grid(row, n_steps))]
    if len(grids) < len(rows):
        return array_blob(rows, dtype)
    offsets, steps = np.array(grids).T[:, :, np.newaxis]
    codes = np.nan_to_num(np.round(rows / steps) - offsets)
    return replace(array_blob(codes, "uint16"), type=dtype, grids=tuple(grids))


def _grid(values: Array, n_steps: int) -> Grid | None:
    """At least `n_steps` across the range that colours show, and more if many cells would be lumped together."""
    values = values[~np.isnan(values)]
    if not len(values) or not np.isfinite(values).all():
        return None
    sample = values[:: max(len(values) // _SAMPLE, 1)]
    span = np.ptp(np.quantile(sample, [0.01, 0.99]))
    if not 1e-30 < span < 1e30:
        return None
    is_whole = (values == np.round(values)).all()
    for step in _round_steps(span / n_steps):
        offset, last = np.round(values.min() / step) - 1, np.round(values.max() / step)
        if last - offset >= 2**16 or (is_whole and step <= 1):
            break
        if _most_lumped(sample, step) <= _MOST_LUMPED:
            return float(offset), step
    return None


def _round_steps(largest: float) -> Iterator[float]:
    """5, 2 or 1 times a power of ten, ever smaller. On such a grid zero stays zero, and a rounded value looks it."""
    for power in itertools.count(math.floor(math.log10(largest)), -1):
        yield from (step for factor in (5, 2, 1) if (step := factor * 10.0**power) <= largest)


def _most_lumped(values: Array, step: float) -> float:
    """The largest share that gets one code, not counting the cells that have its commonest value."""
    distinct, counts = np.unique(values, return_counts=True)
    starts = np.unique(np.round(distinct / step), return_index=True)[1]
    return float((np.add.reduceat(counts, starts) - np.maximum.reduceat(counts, starts)).max() / len(values))


def length_blob(lengths: Array) -> Blob:
    """Each branch to one part in 2,000, so that a small clade keeps its shape. Whole numbers stay exact."""
    is_in_range = ((lengths == 0) | ((lengths > 1e-30) & (lengths < 1e30))).all()
    if not is_in_range or (lengths == np.round(lengths)).all():
        return array_blob(lengths, "float64")
    bits, dropped = lengths.astype(np.float32).view(np.uint32), _BITS_DROPPED_OF_A_LENGTH
    return array_blob(((bits + (1 << dropped - 1)) >> dropped << dropped).view(np.float32), "float32")
