"""Recognises what a matrix's values are, and turns them into L = log2(1 + scaled)."""

import math

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.errors import UserError, examples
from phylovision_cli.model.expression import Expression, with_values
from phylovision_cli.model.notes import Notes

KINDS_BY_RAWNESS = ("counts", "scaled", "logged", "centred")
BASES = {"log2": 2.0, "ln": math.e, "log10": 10.0}
_LARGEST_LOGGED = 30
_BLOCK = 2**22
_DESCRIPTIONS = {
    "counts": "counts, scaled to the median total and logged",
    "scaled": "scaled but not logged, so they were logged",
    "log2": "logged in base 2",
    "ln": "logged in base e, and converted to base 2",
    "log10": "logged in base 10, and converted to base 2",
    "centred": "centred (some are negative), so they are used as they are and give no fold changes",
}


def kind_of_values(values: Array) -> str:
    flat = np.ravel(values, order="K")
    if np.nanmin(flat, initial=0) < 0:
        return "centred"
    blocks = (flat[start : start + _BLOCK] for start in range(0, len(flat), _BLOCK))
    if flat.dtype.kind in "iub" or not any((np.floor(block) < block).any() for block in blocks):
        return "counts"
    return "logged" if np.nanmax(flat) <= _LARGEST_LOGGED else "scaled"


def decide_scale(values: Sparse, asked: str | None, origin: str, notes: Notes) -> str:
    """One of `SCALES`."""
    kind = kind_of_values(values.data)
    if asked is not None:
        if kind == "centred" and asked != "centred":
            raise UserError(f"{origin}: --scale {asked} does not fit, since some values are negative.")
        if asked in BASES and values.data.max(initial=0) > 3 * _LARGEST_LOGGED:
            raise UserError(f"{origin}: --scale {asked} does not fit, since values reach {values.data.max():.6g}.")
        notes.add(f"Expression values were declared as {_DESCRIPTIONS[asked]}.")
        return asked
    scale = _base_of(values) if kind == "logged" else kind
    fractional = values.data[:_BLOCK][values.data[:_BLOCK] % 1 > 0] if scale in (None, "scaled") else None
    if fractional is not None and len(fractional) < min(values.nnz, _BLOCK) / 2:
        raise UserError(
            f"{origin}: most values are whole numbers, but not all ({examples(np.unique(fractional))}). Take out any "
            "thousands separators; for estimated counts give --scale counts, or else another --scale."
        )
    if scale is None:
        notes.add("Expression values are logged, in a base that they do not reveal; e was assumed (else: --scale).")
        return "ln"
    notes.add(f"Expression values are {_DESCRIPTIONS[scale]}.")
    return scale


def _base_of(values: Sparse) -> str | None:
    """Under the right base, a cell's smallest unlogged values are whole multiples of its least: 1, 2, 3 counts."""
    by_cell = sparse.csr_array(values[:: max(1, values.shape[0] // 200)])
    distinct = (np.unique(row.astype(np.float64))[:4] for row in np.split(by_cell.data, by_cell.indptr[1:-1]))
    smallest = [row for row in distinct if len(row) > 1]
    fitting = {}
    for scale, base in BASES.items():
        multiples = [np.expm1(row[1:] * math.log(base)) / np.expm1(row[0] * math.log(base)) for row in smallest]
        fitting[scale] = sum(np.abs(row - np.round(row)).max() < 0.03 and row[0] > 1.5 for row in multiples)
    best, second = sorted(fitting, key=fitting.__getitem__, reverse=True)[:2]
    return best if fitting[best] > max(0.5 * len(smallest), fitting[second]) else None


def unlogged(values: Sparse, scale: str) -> Sparse:
    return with_values(values, np.expm1(values.data.astype(np.float64) * math.log(BASES[scale])))


def as_expression(values: Sparse, genes: pd.Index, scale: str) -> Expression:
    if scale == "counts":
        compact = values.data.astype(np.float32)
        return Expression.from_counts(
            genes, with_values(values, compact if (compact == values.data).all() else values.data)
        )
    data = values.data.astype(np.float64)
    if scale == "scaled":
        data = np.log2(1 + data)
    elif scale in BASES:
        data *= math.log2(BASES[scale])
    return Expression(genes, with_values(values, data), centred=scale == "centred")
