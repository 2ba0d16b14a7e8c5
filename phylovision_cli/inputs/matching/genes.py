"""From a file's matrix to expression: one column for each gene symbol, in alphabetical order."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.formats.delimited import as_table, read_rows
from phylovision_cli.inputs.numbers import MISSING
from phylovision_cli.inputs.parts import Matrix
from phylovision_cli.inputs.scale import BASES, as_expression, decide_scale, unlogged
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.errors import TooSmall, UserError, counted, examples
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.settings import Sources

LEAST_GENES = 5
_VERSION = r"(?<=\d{6})\.\d+$"
TOTAL = "(grand )?totals?"
_UNCOUNTED = r"(__|N_)(no_?feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique|unmapped|multimapping)"
"""The reads that HTSeq and STAR gave to no gene."""
_ID = r"ENS[A-Z]*G\d+|FBgn\d+|WBGene\d+|\d+$"


def prepare_expression(matrix: Matrix, rows: Array, sources: Sources, notes: Notes) -> Expression:
    """The genes, without antibodies, of the cells in `rows`."""
    symbols = _symbols(matrix, sources.gene_names, notes)
    is_total = symbols.str.fullmatch(f"{TOTAL}|{_UNCOUNTED}", case=False)
    if is_total.any():
        notes.add(f"{examples(symbols[is_total])} taken for a total, not a gene, and left out.")
    columns = np.flatnonzero(matrix.is_gene & ~is_total)
    columns = columns[symbols[columns].argsort()]
    assert matrix.values is not None
    # Each step replaces the last, so that there are never more than two copies.
    values = matrix.values[rows]
    values = sparse.csc_array(values)
    values, genes = values[:, columns], symbols[columns]
    values.sum_duplicates()
    values.eliminate_zeros()
    _require_finite(values, matrix.cells[rows], genes, str(sources.expression))
    scale = decide_scale(values, sources.scale or matrix.scale, str(sources.expression), notes)
    seen = np.diff(values.indptr) > 0
    if not seen.all():
        notes.add(f"{counted((~seen).sum(), 'gene')} seen in none of the analysed cells left out.")
        values, genes = values[:, seen], genes[seen]
    if genes.has_duplicates:
        values, genes = _merge_repeats(values, genes, scale, notes)
    if len(genes) < LEAST_GENES:
        raise TooSmall(
            f"{sources.expression}: too small to analyse; the cells express {counted(len(genes), 'gene')}, "
            f"and {LEAST_GENES} are needed."
        )
    return as_expression(values, genes, scale)


def _require_finite(values: Sparse, cells: pd.Index, genes: pd.Index, place: str) -> None:
    bad = np.flatnonzero(~np.isfinite(values.data))
    if len(bad):
        gene = genes[np.searchsorted(values.indptr, bad[0], side="right") - 1]
        raise UserError(
            f"{place}: gene {gene!r} is {values.data[bad[0]]} in cell {cells[values.indices[bad[0]]]!r} "
            f"({counted(len(bad), 'such value')}). Every value must be a number, 0 where nothing was seen."
        )


def _symbols(matrix: Matrix, table: Path | None, notes: Notes) -> pd.Index:
    """Symbols where they are known, and the matrix's own names elsewhere."""
    if table is not None:
        symbols, origin = _look_up(matrix.genes, table), table.name
    elif matrix.symbols is not None and (matrix.obs is None or matrix.genes.str.match(_ID).mean() > 0.5):
        symbols, origin = matrix.symbols, matrix.origin
    else:
        return matrix.genes
    known = ~symbols.isin(MISSING)
    if (symbols != matrix.genes).any():
        notes.add(f"{known.sum():,} of {counted(len(known), 'gene ID')} replaced by symbols from {origin}.")
    return symbols.where(known, matrix.genes)


def _look_up(genes: pd.Index, path: Path) -> pd.Index:
    table = as_table([row for _, row in read_rows(path)])
    ids = genes.str.replace(_VERSION, "", regex=True)
    keys = table.apply(lambda column: column.str.replace(_VERSION, "", regex=True))
    matches = keys.apply(lambda column: ids.isin(column).sum())
    if not matches.any() or table.shape[1] < 2:
        raise UserError(
            f"{path}: needs a column of the matrix's gene IDs ({examples(genes)}) and a column of symbols. "
            f"It begins {examples(table.iloc[0])}."
        )
    others = table.drop(columns=matches.idxmax())
    named = others.iloc[0].str.contains("symbol|name", case=False)
    symbol_column = (
        named.idxmax() if named.any() else others.apply(lambda column: column.str.match(_ID).mean()).idxmin()
    )
    symbols = pd.Series(others[symbol_column].to_numpy(), index=keys[matches.idxmax()])
    symbols = symbols[~symbols.isin(MISSING)].sort_values()
    return pd.Index(symbols[~symbols.index.duplicated()].reindex(ids, fill_value=""), dtype=object, name=None)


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
