"""Recognises whether expression is counts, scaled, logged or centred, and converts it to log2(1 + scaled)."""

import math

import numpy as np
from scipy import sparse

from phylovision_cli.inputs.parts import WrittenMatrix
from phylovision_cli.model.arrays import Array, Sparse, with_values
from phylovision_cli.model.messages import Notes, UserError, examples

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
    "centred": "centred or scaled gene by gene, so they are used as they are and give no fold changes",
}


def decide_scale(sample: Sparse, telling: Array, asked: str | None, matrix: WrittenMatrix, notes: Notes) -> str:
    """Return what the expression values are, as one of `SCALES`, and add a note that says so.

    The `asked` scale comes first, and is refused if the values cannot have it. Next come `matrix.scale`, what the
    values show, and last the logarithm that the file declares. If none tells, raise a UserError that asks for --scale.
    `sample` has some cells. `telling` has the least and greatest values of all cells, and some that are not whole.
    """
    largest = telling.max()
    if asked is not None:
        if asked != "centred" and telling.min() < 0:
            raise UserError(f"{matrix.origin}: --scale {asked} does not fit, since some values are negative.")
        if asked in BASES and largest > 3 * _LARGEST_LOGGED:
            raise UserError(f"{matrix.origin}: --scale {asked} does not fit, since values reach {largest:.6g}.")
        notes.add(f"Expression values were declared as {_DESCRIPTIONS[asked]}.")
        return asked
    scale = matrix.scale or shown_scale(sample, telling)
    if scale is None and matrix.log_scale and _has_unit_spread(sample):
        scale = "centred"  # scanpy keeps its record of log1p after scale()
    elif scale is None and largest <= _LARGEST_LOGGED and not _is_clipped(sample):
        scale = matrix.log_scale
    if scale is not None:
        notes.add(f"Expression values are {_DESCRIPTIONS[scale]}.")
        return scale
    if _are_mostly_whole(sample.data):
        raise UserError(
            f"{matrix.origin}: most values are whole numbers, but not all ({examples(fractions(telling))}). Take "
            "out any thousands separators; for estimated counts give --scale counts, or else another --scale."
        )
    if _is_clipped(sample) or _has_unit_spread(sample):
        raise UserError(
            f"{matrix.origin}: each gene seems to have been divided by its standard deviation, or cut off at "
            f"{largest:.6g}. Give the counts or their logs (--layer chooses a matrix), or --scale centred to use these "
            "values as they are. If they are plain logs, give --scale ln, log2 or log10."
        )
    logs = ", or --scale ln, log2 or log10 if they are logged" if largest <= _LARGEST_LOGGED else ""
    raise UserError(
        f"{matrix.origin}: the values are not whole, reach {largest:.6g}, and give the cells unequal totals. Give "
        f"--scale counts for corrected or estimated counts, --scale scaled if they are normalised for depth{logs}."
    )


def shown_scale(sample: Sparse, telling: Array | None = None) -> str | None:
    """Return the one of `SCALES` that the values of some cells × genes confirm, or None if they confirm none.

    Any negative value means `centred`, and whole numbers throughout mean `counts`; `telling`, if given, has the values
    for these two tests. Otherwise the scale is `scaled` or the logarithm under which each cell's smallest values are
    multiples of its least, or else the cells' totals are equal.
    """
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
    if _is_clipped(sample):  # unlogged, the ceiling outweighs all else in a cell, and so evens out the totals
        spreads |= dict.fromkeys(BASES, 1.0)
    for evidence, tolerance in ((misses, 0.015), (spreads, 0.01)):
        best, *others = sorted(evidence, key=evidence.__getitem__)
        if evidence[best] < min([tolerance, *(evidence[other] / 2 for other in others)]):
            return best
    # Totals are only nearly equal once some genes have been dropped.
    return "scaled" if not could_be_logged and spreads["scaled"] < 0.15 and not _has_unit_spread(sample) else None


def _is_clipped(sample: Sparse) -> bool:
    """Tell whether the greatest value is a ceiling, as after `scale(max_value=10)`.

    A multiple of 0.5 must occur at least three times, and any other value more often than half the number of cells.
    """
    ceiling = float(sample.data.max(initial=0))
    n_reaching = np.count_nonzero(sample.data == ceiling)
    return bool(ceiling > 0 and n_reaching > (2 if ceiling % 0.5 == 0 else sample.shape[0] / 2))


def _has_unit_spread(sample: Sparse) -> bool:
    """Tell whether most of the genes seen in ten cells or more have a standard deviation near 1; false if none is."""
    by_gene = sparse.csc_array(sample, dtype=np.float64)
    common = by_gene[:, np.flatnonzero(np.diff(by_gene.indptr) >= 10)]
    if not common.shape[1]:
        return False
    variances = common.power(2).mean(axis=0) - common.mean(axis=0) ** 2
    low, middle, high = np.sqrt(np.quantile(variances.clip(0), [0.1, 0.5, 0.9]))
    return bool(low > 0.75 and 0.93 < middle < 1.1 and high < 1.35)


def _spread(totals: list[float]) -> float:
    """Return the log of the ratio of the 90th percentile of the cells' totals to the 10th."""
    return float(np.ptp(np.log(np.quantile(totals, [0.1, 0.9]))))


def _miss_of_multiples(cell: Array) -> float:
    """Measure how far a cell's smallest values are from whole multiples of its least, as scaled counts would be.

    Return the largest relative error, or 1 if the second smallest is not about twice the least.
    """
    smallest = np.unique(cell)[:4]
    multiples = smallest[1:] / smallest[0]
    # Counts that are mistaken for log2 give multiples too, but 3, 7 and 15.
    return (
        float(np.abs(multiples / np.round(multiples) - 1).max()) if len(multiples) and 1.5 < multiples[0] < 2.5 else 1
    )


def fractions(values: Array) -> Array:
    """Return some distinct values that are not whole numbers, sorted and at most 1,000, or none if all are whole."""
    for start in range(0, len(values), _BLOCK) if values.dtype.kind == "f" else ():
        block = values[start : start + _BLOCK]
        if len(found := block[np.floor(block) < block]):
            return np.unique(found[:1000])
    return np.empty(0)


def _are_mostly_whole(values: Array) -> bool:
    """Tell whether over half of the values are whole numbers, judging by the first four million or so."""
    return bool(np.mean(values[:_BLOCK] % 1 == 0) > 0.5)


def unlogged(values: Sparse, scale: str) -> Sparse:
    """Undo log(1 + x) in the base that `scale` names."""
    return with_values(values, np.expm1(values.data.astype(np.float64) * math.log(BASES[scale])))


def as_logs(values: Sparse, scale: str) -> Sparse:
    """Convert scaled or logged expression to log2(1 + scaled). Counts and centred values are returned unchanged."""
    data = values.data.astype(np.float64)
    if scale == "scaled":
        return with_values(values, np.log2(1 + data))
    return with_values(values, data * math.log2(BASES[scale])) if scale in BASES else values
