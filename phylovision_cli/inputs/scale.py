"""Recognises what a matrix's values are, and turns them into L = log2(1 + scaled)."""

import math

import numpy as np
from scipy import sparse

from phylovision_cli.inputs.parts import Matrix
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.by_gene import with_values
from phylovision_cli.model.errors import UserError, examples
from phylovision_cli.model.notes import Notes

BASES = {"log2": 2.0, "ln": math.e, "log10": 10.0}
SAMPLE_CELLS = 200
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


def decide_scale(sample: Sparse, telling: Array, asked: str | None, matrix: Matrix, notes: Notes) -> str:
    """What the values are, as one of `SCALES`: as asked, as they show, or as the file declares.

    `sample` has some cells. `telling` has the least and greatest values of all, and any that are not whole.
    """
    largest = telling.max()
    if asked is not None:
        if asked != "centred" and telling.min() < 0:
            raise UserError(f"{matrix.origin}: --scale {asked} does not fit, since some values are negative.")
        if asked in BASES and largest > 3 * _LARGEST_LOGGED:
            raise UserError(f"{matrix.origin}: --scale {asked} does not fit, since values reach {largest:.6g}.")
        notes.add(f"Expression values were declared as {_DESCRIPTIONS[asked]}.")
        return asked
    scale = matrix.scale or shown_scale(sample, telling) or (matrix.log_scale if largest <= _LARGEST_LOGGED else None)
    if scale is not None:
        notes.add(f"Expression values are {_DESCRIPTIONS[scale]}.")
        return scale
    if _are_mostly_whole(sample.data):
        raise UserError(
            f"{matrix.origin}: most values are whole numbers, but not all ({examples(fractions(telling))}). Take "
            "out any thousands separators; for estimated counts give --scale counts, or else another --scale."
        )
    logs = ", or --scale ln, log2 or log10 if they are logged" if largest <= _LARGEST_LOGGED else ""
    raise UserError(
        f"{matrix.origin}: the values are not whole, reach {largest:.6g}, and give the cells unequal totals. Give "
        f"--scale counts for corrected or estimated counts, --scale scaled if they are normalised for depth{logs}."
    )


def shown_scale(sample: Sparse, telling: Array | None = None) -> str | None:
    """The one of `SCALES` that some cells × genes confirm, if any. `telling` may have values from further cells."""
    telling = sample.data if telling is None else telling
    if np.nanmin(telling, initial=0) < 0:
        return "centred"
    if not len(fractions(telling)):
        return "counts"
    sample = sparse.csr_array(sample[:: max(sample.shape[0] // SAMPLE_CELLS, 1)], dtype=np.float64)
    cells = [row[row > 0] for row in np.split(sample.data, sample.indptr[1:-1]) if (row > 0).any()]
    if not cells or not np.isfinite(sample.data).all():
        return None
    could_be_logged = sample.data.max() <= _LARGEST_LOGGED
    readings = {"scaled": cells}
    for scale, base in BASES.items() if could_be_logged else ():
        readings[scale] = [np.expm1(cell * math.log(base)) for cell in cells]
    spreads = {scale: _spread([cell.sum() for cell in reading]) for scale, reading in readings.items()}
    # Under the right reading, a cell's smallest values are whole multiples of its least: 1, 2 and 3 counts.
    misses = {scale: np.median([_miss_of_multiples(cell) for cell in reading]) for scale, reading in readings.items()}
    if spreads["scaled"] >= 0.9 * _spread([cell.sum() / cell.min() for cell in cells]):
        misses["scaled"] = 1  # multiples of a unit that does not even out depth are still counts
    if _are_mostly_whole(sample.data):
        misses["scaled"] = spreads["scaled"] = 1
    for evidence, tolerance in ((misses, 0.015), (spreads, 0.01)):
        best, *others = sorted(evidence, key=evidence.__getitem__)
        if evidence[best] < min([tolerance, *(evidence[other] / 2 for other in others)]):
            return best
    # Totals are only nearly equal once some genes have been dropped.
    return "scaled" if not could_be_logged and spreads["scaled"] < 0.15 else None


def _spread(totals: list[float]) -> float:
    """The log of the ratio of a large total to a small one."""
    return float(np.ptp(np.log(np.quantile(totals, [0.1, 0.9]))))


def _miss_of_multiples(cell: Array) -> float:
    smallest = np.unique(cell)[:4]
    multiples = smallest[1:] / smallest[0]
    # Counts that are mistaken for log2 give multiples too, but 3, 7 and 15.
    return (
        float(np.abs(multiples / np.round(multiples) - 1).max()) if len(multiples) and 1.5 < multiples[0] < 2.5 else 1
    )


def fractions(values: Array) -> Array:
    """Some of the values that are not whole."""
    for start in range(0, len(values), _BLOCK) if values.dtype.kind == "f" else ():
        block = values[start : start + _BLOCK]
        if len(found := block[np.floor(block) < block]):
            return np.unique(found[:1000])
    return np.empty(0)


def _are_mostly_whole(values: Array) -> bool:
    return bool(np.mean(values[:_BLOCK] % 1 == 0) > 0.5)


def unlogged(values: Sparse, scale: str) -> Sparse:
    return with_values(values, np.expm1(values.data.astype(np.float64) * math.log(BASES[scale])))


def as_logs(values: Sparse, scale: str) -> Sparse:
    """Values that are not counts, as L."""
    data = values.data.astype(np.float64)
    if scale == "scaled":
        return with_values(values, np.log2(1 + data))
    return with_values(values, data * math.log2(BASES[scale])) if scale in BASES else values
