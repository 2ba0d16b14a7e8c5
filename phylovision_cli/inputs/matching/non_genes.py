"""Finds the numbers about each cell, such as its field of view or its area, that a table has beside its genes.

They come before or after the genes. So the features at either end are compared with those in the middle, and a sign
counts only if nothing in the middle shows it.
"""

import re

import numpy as np
import pandas as pd
from scipy import sparse, special

from phylovision_cli.inputs.parts import Matrix
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import Notes, UserError, examples

_MOST_AT_AN_END = 16
_MOST_COMPARED = 200
_MOST_CELLS = 5000
_HEADING = r"[a-z]+$|[a-z]+[A-Z][a-z]+$|[A-Za-z].*[_ ]|[a-z]{2,}[A-Z]+$|n[A-Z]"
"""How `fov`, `cellArea`, `cell_ID`, `cellID` and `nUMI` are written, and gene symbols seldom are."""
_NUMBERED_WORD = re.compile(r"(?=.*[a-z])([A-Za-z][A-Za-z_]+[-_. ]|[A-Za-z]{6,})\d+")


def find_non_genes(matrix: Matrix, is_gene: Array, notes: Notes) -> Array:
    """Return the mask of a table's features that are unlike genes both in name and in values.

    Where genes are columns, as annotation usually is, one of the two raises enough doubt to stop the run.
    """
    found, places = np.zeros(len(is_gene), dtype=bool), np.flatnonzero(is_gene)
    n_end = min(_MOST_AT_AN_END, len(places) // 4)
    if matrix.values is None or not matrix.either_way_round or not n_end:
        return found
    values = sparse.csr_array(matrix.values[:_MOST_CELLS][:, places], dtype=np.float64)
    if not np.isfinite(values.data).all():  # that is refused later, with its place
        return found
    names, ends = matrix.features.index[places], np.r_[:n_end, len(places) - n_end : len(places)]
    signs = _signs_in_values(values, ends, np.arange(n_end, len(places) - n_end))
    is_heading = np.asarray(names.str.match(_HEADING))
    is_heading = is_heading[ends] & (is_heading[n_end:-n_end].mean() < 0.01)
    is_sure = is_heading & (signs != "")
    if matrix.obs is not None:  # it was turned
        # Transgenes such as gfp come last, and are zero in some cell.
        is_leading = np.logical_and.accumulate(is_heading | (signs != "")) & (ends < n_end)
        is_odd = is_heading & (is_leading | (values[:, ends].toarray() != 0).all(axis=0))
        signs = np.where(is_odd & (signs == ""), "is not named like the genes", signs)
        doubts = {name: sign for name, sign in zip(names[ends[~is_sure]], signs[~is_sure], strict=True) if sign}
        if doubts := doubts | _faint_series(names, values):
            raise UserError(
                f"{matrix.origin}: some columns seem not to be genes: "
                f"{'; '.join(f'{name[:60]!r} {sign}' for name, sign in doubts.items())}. "
                "Take them out of this table; -m takes numbers about the cells. "
                "If one is a gene, move it to the middle of the table."
            )
    if is_sure.any():
        notes.add(
            f"{matrix.origin.name}: left out {examples(names[ends[is_sure]], 2 * n_end)}, "
            "as unlike genes both in name and in values.",
            advice="-m takes numbers about the cells.",
        )
    found[places[ends[is_sure]]] = True
    return found


def _signs_in_values(values: sparse.csr_array, ends: Array, middle: Array) -> Array:
    """Say for each feature at the ends what sets its values apart from those in the middle, or give ""."""
    block = values[:, np.append(ends, middle[:: len(middle) // _MOST_COMPARED + 1])].toarray()
    n_cells, is_end = len(block), np.arange(block.shape[1]) < len(ends)
    has_no_zero, is_whole = (block > 0).all(axis=0), (block % 1 == 0).all(axis=0)
    n_distinct = 1 + np.count_nonzero(np.diff(np.sort(block, axis=0), axis=0), axis=0)
    # However the cells differ, counts are zero at least as often as Poisson's are, and vary at least as much.
    means = np.maximum(block.mean(axis=0), 1)
    chance_of_no_zero = (-np.expm1(-means)) ** n_cells
    chance_of_evenness = special.chdtr(n_cells - 1, n_cells * block.var(axis=0) / means)
    tests = {
        "runs in order down the table": _is_in_order(block) & (has_no_zero | (n_distinct > 2)),
        "numbers the cells": is_whole & (n_distinct == n_cells) & (np.ptp(block, axis=0) < n_cells**2 / 20),
        "varies less than counts can": is_whole & has_no_zero & (chance_of_evenness < 1e-4),
        "is small, yet never zero": is_whole & has_no_zero & (chance_of_no_zero < 1e-3),
    }
    for sign, shown in {"has negative values": block < 0, "has fractions": block % 1 > 0}.items():
        tests[sign] = shown.mean(axis=0) > np.where(is_end, 0.25, 0)
    is_odd, totals = is_end & np.any(list(tests.values()), axis=0), values.sum(axis=1)
    with_own_total = totals - block[:, is_odd].sum(axis=1)
    tests["is the total of the genes"] = has_no_zero & np.isclose(2 * block, with_own_total[:, None]).all(axis=0)
    depth = totals - block[:, is_odd | (is_end & has_no_zero)].sum(axis=1)
    tests["outweighs the genes, but does not rise with them"] = has_no_zero & _dwarfs_depth(block, depth)
    telling = {sign: shown[is_end] for sign, shown in tests.items() if not shown[~is_end].any()}
    return np.select(list(telling.values()), list(telling), "") if telling else np.full(len(ends), "")


def _is_in_order(block: Array) -> Array:
    """Mark the columns that go one way. Expression falls about as often as it rises, even in cells sorted by type."""

    def steps_back(rows: Array) -> Array:
        steps = np.diff(rows, axis=0)
        return np.asarray(np.minimum((steps < 0).sum(axis=0), (steps > 0).sum(axis=0)))

    by_chance = steps_back(np.random.default_rng(0).permutation(block))
    return np.asarray((by_chance >= 5) & (steps_back(block) < by_chance / 8))


def _dwarfs_depth(block: Array, depth: Array) -> Array:
    """Mark the columns that always exceed the cell's depth, and vary widely without it, as positions in pixels do."""
    covariance = (depth - depth.mean()) @ block / len(block)
    is_apart = (covariance < 0.4 * depth.std() * block.std(axis=0)) & (block.var(axis=0) > 10 * block.mean(axis=0))
    return np.asarray(is_apart & (block > depth[:, None]).all(axis=0))


def _faint_series(names: pd.Index, values: sparse.csr_array) -> dict[str, str]:
    """Describe any numbered series at an end that is far fainter than the genes, as a panel's control probes are."""
    totals, series = values.sum(axis=0), {}
    for name in (names[0], names[-1]):
        if numbered := _NUMBERED_WORD.fullmatch(name):
            is_member = np.asarray(names.str.fullmatch(re.escape(numbered[1]) + r"\d+"))
            is_few = 3 <= is_member.sum() < len(names) / 2
            if is_few and 0 < totals[is_member].mean() < np.median(totals[~is_member]) / 4:
                series[name] = f"and {is_member.sum() - 1} more like it are as faint as control probes"
    return series
