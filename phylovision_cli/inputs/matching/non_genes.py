"""Finds the features of a matrix that are not genes: totals, control probes, and numbers that describe the cells."""

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.parts import WrittenMatrix
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import Notes, UserError, counted, examples

TOTAL = "(grand )?totals?"
_UNCOUNTED = r"(__|N_)(no_?feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique|unmapped|multimapping)"
"""HTSeq and STAR use these names for the reads that they gave to no gene."""
_CONTROL = r"(blank|neg(ative|pro?be?)?|falsecode|.*(control|codeword)[a-z]*)[-_. ]?\d+"
"""Imaging panels give a control probe its type and a number for a name, as in `Blank-7` or `NegControlProbe_00042`."""
_MOST_AT_AN_END = 16
_MOST_COMPARED = 200
_MOST_CELLS = 5000
_FEWEST_RISES = 4
_UNLIKELY = 1e-3


def totals_and_controls(names: pd.Index, is_gene: Array, notes: Notes) -> Array:
    """Return the mask of the supposed genes whose names show them to be totals, unassigned reads or control probes."""
    is_total = is_gene & names.str.fullmatch(f"{TOTAL}|{_UNCOUNTED}", case=False)
    if is_total.any():
        notes.add(f"{examples(names[is_total])} taken for a total, not a gene, and left out.")
    is_control = is_gene & names.str.fullmatch(_CONTROL, case=False)
    if is_control.any():
        notes.add(f"{counted(is_control.sum(), 'control probe')} left out: {examples(names[is_control])}.")
    return np.asarray(is_total | is_control)


def require_only_genes(matrix: WrittenMatrix, is_gene: Array) -> None:
    """Refuse a text table that has numbers about the cells, such as a field of view, before or after its genes.

    A feature near either end is refused only for values that expression cannot have, and that none in the middle has.
    Being high, never zero, oddly named or confined to one group of cells is no sign, since true genes are all of these.
    """
    places = np.flatnonzero(is_gene)
    n_end = min(_MOST_AT_AN_END, len(places) // 4)
    if matrix.values is None or not matrix.either_way_round or not n_end:
        return
    ends, middle = np.append(places[:n_end], places[-n_end:]), places[n_end:-n_end]
    compared = np.append(ends, middle[:: len(middle) // _MOST_COMPARED + 1])
    block = sparse.csr_array(matrix.values[:_MOST_CELLS][:, compared], dtype=np.float64).toarray()
    if not np.isfinite(block).all():  # that is refused later, with its place
        return
    names, found = matrix.features.index[compared], dict[int, str]()
    totals = np.asarray(matrix.values[:_MOST_CELLS][:, places].sum(axis=1)).reshape(-1, 1)
    is_total = np.isclose(2 * block, totals).all(axis=0) & block.any(axis=0)
    for sign, shown in (_signs_of_annotation(block, names, len(ends)) | {"is the genes' total": is_total}).items():
        if not shown[len(ends) :].any():
            found = dict.fromkeys(np.flatnonzero(shown).tolist(), sign) | found
    if found:
        signs = "; ".join(f"{names[place][:60]!r} {found[place]}" for place in sorted(found))
        raise UserError(
            f"{matrix.origin}: some features seem not to be genes: {signs}. Take them, and any other numbers about "
            "the cells, out of this table; -m takes those. If one is a gene, move it to the middle of the table."
        )


def _signs_of_annotation(block: Array, names: pd.Index, n_at_ends: int) -> dict[str, Array]:
    """Map each sign that a column is not expression, in words for an error, to the mask of the columns that show it.

    `block` is cells × features. Its first `n_at_ends` are from the ends of the table, and the rest from the middle.
    """
    # An index holds whole numbers, of which only the first may be 0. Its heading is a word, unlike a numbered gene's.
    could_be_index = (block % 1 == 0).all(axis=0) & (block[1:] > 0).all(axis=0) & ~names.str.contains(r"\d")
    # Expression falls from one cell to the next about as often as it rises, even where cells are sorted by type.
    steps = np.diff(block, axis=0)
    n_rises, n_falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    gaps = np.diff(np.sort(block, axis=0), axis=0)
    is_evenly_spaced = (gaps == gaps[:1]).all(axis=0) & (gaps > 0).all(axis=0)
    counts_up = ((n_falls < n_rises / 10) | is_evenly_spaced) & (n_rises >= _FEWEST_RISES)
    # However the cells differ, counts are zero at least as often as Poisson counts of the same mean are.
    chance_of_no_zero = (-np.expm1(-np.maximum(block.mean(axis=0), 1))) ** len(block)
    # One odd value in the middle excuses the ends, since sparse genes have few values of any kind.
    least_share = np.where(np.arange(len(names)) < n_at_ends, 0.25, 0)
    return {
        "has negative values": (block < 0).mean(axis=0) > least_share,
        "has fractions": (block % 1 > 0).mean(axis=0) > least_share,
        "counts up, as an ID does": could_be_index & counts_up,
        "is small, yet never zero": could_be_index & (block[0] > 0) & (chance_of_no_zero < _UNLIKELY),
    }
