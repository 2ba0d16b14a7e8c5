"""From a file's matrix to expression: one column for each gene symbol, in alphabetical order."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.matching.features import Features
from phylovision_cli.inputs.numbers import R_INTEGER_NA
from phylovision_cli.inputs.parts import Matrix
from phylovision_cli.inputs.scale import BASES, as_expression, decide_scale, unlogged
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.errors import TooSmall, UserError, counted, examples
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.notes import Notes

LEAST_GENES = 5


def prepare_expression(matrix: Matrix, features: Features, rows: Array, scale: str | None, notes: Notes) -> Expression:
    """The genes of the cells in `rows`."""
    columns = np.flatnonzero(features.is_gene)
    columns = columns[features.names[columns].argsort()]
    assert matrix.values is not None
    # Each step replaces the last, so that there are never more than two copies.
    values = matrix.values[rows]
    values = sparse.csc_array(values)
    values, genes, ids = values[:, columns], features.names[columns], features.ids[columns]
    values.sum_duplicates()
    values.eliminate_zeros()
    _require_finite(values, matrix.cells[rows], genes, str(matrix.origin))
    scale = decide_scale(values, scale, matrix, notes)
    seen = np.diff(values.indptr) > 0
    if not seen.all():
        notes.add(f"{counted((~seen).sum(), 'gene')} seen in none of the analysed cells left out.")
        values, genes, ids = values[:, seen], genes[seen], ids[seen]
    if genes.has_duplicates:
        ids = pd.Index(pd.Series(ids).groupby(genes, sort=False).agg(";".join).str.strip(";").to_numpy())
        values, genes = _merge_repeats(values, genes, scale, notes)
    if len(genes) < LEAST_GENES:
        raise TooSmall(
            f"{matrix.origin}: too small to analyse; the cells express {counted(len(genes), 'gene')}, "
            f"and {LEAST_GENES} are needed."
        )
    return replace(as_expression(values, genes, scale), ids=ids if (ids != "").any() else None)


def _require_finite(values: Sparse, cells: pd.Index, genes: pd.Index, place: str) -> None:
    bad = np.flatnonzero(~np.isfinite(values.data) | (values.data == R_INTEGER_NA))
    if len(bad):
        gene = genes[np.searchsorted(values.indptr, bad[0], side="right") - 1]
        raise UserError(
            f"{place}: gene {gene!r} is {values.data[bad[0]]} in cell {cells[values.indices[bad[0]]]!r} "
            f"({counted(len(bad), 'such value')}). Every value must be a number, 0 where nothing was seen."
        )


def _merge_repeats(values: Sparse, genes: pd.Index, scale: str, notes: Notes) -> tuple[Sparse, pd.Index]:
    codes, unique = genes.factorize()
    repeated = genes[genes.duplicated()].unique()
    how = "averaged" if scale == "centred" else "summed"
    notes.add(f"{counted(len(repeated), 'gene symbol')} repeated, and {how}: {examples(repeated)}.")
    weights = 1 / np.bincount(codes)[codes] if scale == "centred" else np.ones(len(codes), dtype=np.float32)
    merge = sparse.csc_array((weights, (np.arange(len(codes)), codes)))
    merged = sparse.csc_array((unlogged(values, scale) if scale in BASES else values) @ merge)
    if scale in BASES:
        merged.data = np.log1p(merged.data) / np.log(BASES[scale])
    merged.sort_indices()
    return merged, unique
