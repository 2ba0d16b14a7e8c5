"""Finds clones that are made of the same cells, such as two trees of one tumour. Those are no replicates."""

from collections.abc import Container

import numpy as np
import pandas as pd
from scipy import sparse

_LEAST_SHARED = 0.1
_SAME_CELLS_R = 0.8


def repeated_clones(depths: dict[str, pd.Series], last: Container[str] = ()) -> dict[str, str]:
    """For each clone that should not be counted, the larger one whose cells it shares.

    `depths` has each clone's total expression, by cell name. Barcodes and numbered names recur between samples, so
    cells of one name are taken as the same unless their depths tell otherwise. Those in `last` give way to
    any other, whatever their size.
    """
    names = sorted(depths, key=lambda name: (name in last, -len(depths[name])))
    if len(names) < 2:
        return {}
    sizes = np.array([len(depths[name]) for name in names])
    cell = pd.factorize(np.concatenate([depths[name].index for name in names]))[0]
    membership = sparse.csr_array((np.ones(len(cell)), cell, np.append(0, np.cumsum(sizes))))
    # A clone is compared only with the larger ones before it.
    overlapping = np.tril((membership @ membership.T).toarray() >= _LEAST_SHARED * np.minimum.outer(sizes, sizes), -1)
    repeats: dict[str, str] = {}
    for name, larger in zip(names, overlapping, strict=True):
        counted = (names[place] for place in np.flatnonzero(larger) if names[place] not in repeats)
        if original := next((other for other in counted if _are_same_cells(depths[name], depths[other])), None):
            repeats[name] = original
    return repeats


def _are_same_cells(first: pd.Series, second: pd.Series) -> bool:
    first, second = first.align(second, join="inner")
    cannot_tell = first.nunique() < 2 or second.nunique() < 2
    return bool(cannot_tell or np.corrcoef(first.rank(), second.rank())[0, 1] > _SAME_CELLS_R)
