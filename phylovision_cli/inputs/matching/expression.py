"""Turns a file's matrix into an `Expression`, with one column for each gene symbol, in alphabetical order.

The matrix is read a block of cells at a time, so that a large one is never in memory whole.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.fields import MISSING, R_INTEGER_NA, column_key
from phylovision_cli.inputs.matching.features import Features
from phylovision_cli.inputs.parts import ByCell, WrittenMatrix
from phylovision_cli.inputs.scale import BASES, SAMPLE_CELLS, as_logs, decide_scale, fractions, shown_scale, unlogged
from phylovision_cli.model.arrays import (
    MOST_IN_MEMORY,
    Array,
    ByGene,
    Sparse,
    by_gene,
    gene_blocks,
    least_dtype,
    with_values,
)
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.messages import Notes, TooSmall, UserError, counted, examples
from phylovision_cli.model.system import allotted_cores

LEAST_GENES = 5
_VALUES_REORDERED_TOGETHER = 2**23
Item = TypeVar("Item")
Result = TypeVar("Result")
_BLOCK_CELLS = 8192
_MEASURED_CELLS = 1024
_LEAST_SHARE_READ_AS_A_RUN = 0.2


@dataclass(frozen=True, eq=False)
class _Tile:
    """Holds every gene's values for a block of cells that lie together in the file."""

    places: Array
    """These are the indices of the tile's cells among the analysed cells."""
    values: ByGene
    sample: Sparse
    """This holds those of the tile's cells from which the scale is judged."""
    telling: Array
    """This holds the tile's least and greatest values, and some that are not whole."""


def prepare_expression(
    matrix: WrittenMatrix, features: Features, rows: Array, scale: str | None, notes: Notes
) -> Expression:
    """Return the expression of the cells in `rows`, with one column for each gene that they express, sorted by symbol.

    Counts and centred values stay as they are, and all others become log2(1 + scaled). Repeated symbols are summed, or
    averaged if centred. Fewer than five genes raise TooSmall. Files hold values by cell and analyses read them by gene,
    so they are transposed in tiles and then joined.
    """
    columns = np.flatnonzero(features.is_gene)
    columns = columns[features.names[columns].argsort()]
    names, ids = features.names[columns], features.ids[columns]
    tiles = list(_tiles(matrix, rows, columns, names))
    sample, telling = sparse.vstack([one.sample for one in tiles]), np.concatenate([one.telling for one in tiles])
    scale = decide_scale(sample, telling, scale, matrix, notes)
    n_values = np.array([np.diff(tile.values.indptr) for tile in tiles], dtype=np.int64).sum(axis=0)
    seen = np.flatnonzero(n_values)
    gene_of, genes = names[seen].factorize()
    if unseen := tuple(names.difference(genes)):
        notes.add(f"{counted(len(unseen), 'gene')} seen in none of the analysed cells left out.")
    ids = ids[seen]
    if len(repeated := genes[np.bincount(gene_of) > 1]):
        how = "averaged" if scale == "centred" else "summed"
        notes.add(f"{counted(len(repeated), 'gene symbol')} repeated, and {how}: {examples(repeated)}.")
        ids = pd.Index(pd.Series(ids).groupby(gene_of).agg(_joined_ids), dtype=object)
    if len(genes) < LEAST_GENES:
        raise TooSmall(
            f"{matrix.origin}: too small to analyse; the cells express {counted(len(genes), 'gene')}, "
            f"and {LEAST_GENES} are needed."
        )

    def block(run: slice) -> Sparse:
        own = (gene_of >= run.start) & (gene_of < run.stop)
        values = _merged(_joined(tiles, seen[own]), gene_of[own] - run.start, scale)
        return values if scale == "counts" else as_logs(values, scale)

    runs = gene_blocks(np.bincount(gene_of, n_values[seen]), _part_of(n_values.sum(), _VALUES_REORDERED_TOGETHER))
    dtype = _dtype(tiles, scale, most_summed=int(np.bincount(gene_of).max()))
    values = by_gene(in_order(block, runs), dtype, len(rows), on_disk=n_values.sum() > MOST_IN_MEMORY)
    known_ids = ids if (ids != "").any() else None
    return Expression(
        genes,
        values,
        "counts" if scale == "counts" else "centred" if scale == "centred" else "logged",
        known_ids,
        unseen=unseen,
        loci=_given_loci(matrix.features.iloc[columns[seen]], gene_of),
    )


def _part_of(total: int, most: int) -> int:
    """Return the size of the blocks for `total` items, which is a 32nd of them, between `most` / 8 and `most`.

    Small blocks reuse their memory, and suit the cache, but each block of cells needs two temporary files.
    """
    return int(np.clip(total // 32 + 1, most // 8, most))


def _given_loci(described: pd.DataFrame, gene_of: Array) -> pd.DataFrame | None:
    """Return each gene's position from the features' columns `chromosome` and `start`, or None if they give none.

    Of the features that `gene_of` merges into one gene, the first that has a position counts.
    """
    given = {column_key(heading): column.astype(object) for heading, column in described.items()}
    if "chromosome" not in given or "start" not in given:
        return None
    names = given["chromosome"].map(str).str.strip().str.replace(r"(?i)^chr|\.0$", "", regex=True)
    names = names.mask(names.isin(MISSING) | given["chromosome"].isna())
    loci = pd.DataFrame({"chromosome": names.to_numpy(), "start": pd.to_numeric(given["start"].to_numpy(), "coerce")})
    loci = loci.set_axis(gene_of).dropna()
    return loci[~loci.index.duplicated()].reindex(range(gene_of.max() + 1)) if len(loci) else None


def scale_of(matrix: WrittenMatrix, features: Features, rows: Array, asked: str | None) -> str:
    """Return the scale of the matrix's `rows`, as one of `SCALES`, for comparing with that of other matrices.

    The `asked` scale counts only if the values show none, so that it cannot hide a difference between matrices.
    """
    columns = np.flatnonzero(features.is_gene)
    tiles = [(tile.sample, tile.telling) for tile in _tiles(matrix, rows, columns, features.names[columns])]
    sample, telling = sparse.vstack([sample for sample, _ in tiles]), np.concatenate([telling for _, telling in tiles])
    return (asked and shown_scale(sample, telling)) or decide_scale(sample, telling, asked, matrix, Notes())


def _joined_ids(ids: pd.Series) -> str:
    """Join the IDs of features that share a symbol with semicolons, each ID once."""
    return ";".join(dict.fromkeys(filter(None, ";".join(ids).split(";"))))


def _tiles(matrix: WrittenMatrix, rows: Array, columns: Array, genes: pd.Index) -> Iterator[_Tile]:
    """Read the matrix's `rows` and `columns` a block of cells at a time, and yield each block stored by gene."""
    assert matrix.values is not None
    step = len(rows) // SAMPLE_CELLS + 1

    def tile(places: Array, block: Sparse) -> _Tile:
        block.sum_duplicates()
        values = with_values(block, block.data.astype(least_dtype(block.data))).tocsc()[:, columns]
        values.eliminate_zeros()
        _require_finite(values, matrix.cells[rows[places]], genes, str(matrix.origin))
        telling = np.array([values.data.min(initial=0), values.data.max(initial=0), *fractions(values.data)], float)
        is_large = values.nnz * len(rows) / len(places) > MOST_IN_MEMORY
        stored = by_gene([values], values.dtype, len(places), on_disk=is_large)
        return _Tile(places, stored, block[places % step == 0][:, columns], telling)

    return cell_blocks(matrix.values, rows, tile, _part_of(len(rows), _BLOCK_CELLS))


def _joined(tiles: list[_Tile], genes: Array) -> Sparse:
    """Gather these genes from all the tiles into one CSC matrix, with the cells in their order of analysis."""
    if len(tiles) == 1:
        return tiles[0].values[:, genes]
    by_cell = sparse.vstack([tile.values[:, genes].tocsr() for tile in tiles], format="csr")
    return by_cell[np.argsort(np.concatenate([tile.places for tile in tiles]))].tocsc()


def _dtype(tiles: list[_Tile], scale: str, most_summed: int) -> np.dtype[np.generic]:
    """Return the type in which to store expression.

    Whole counts take the least type that holds them, even when `most_summed` features are added up. Other values are
    floats of the precision that they came in, and at least float32.
    """
    written = np.result_type(*(tile.values.dtype for tile in tiles))
    if scale != "counts" or written.kind == "f":
        return np.result_type(written, np.float32)
    return least_dtype(np.array([most_summed * max(tile.telling.max() for tile in tiles)]))


def _require_finite(values: Sparse, cells: pd.Index, genes: pd.Index, place: str) -> None:
    """Refuse a matrix that holds NaN, an infinity or R's integer NA, naming the first such gene and cell."""
    if values.dtype.kind == "u":
        return
    bad = np.flatnonzero(~np.isfinite(values.data) | (values.data == R_INTEGER_NA))
    if len(bad):
        gene = genes[np.searchsorted(values.indptr, bad[0], side="right") - 1]
        raise UserError(
            f"{place}: gene {gene!r} is {values.data[bad[0]]} in cell {cells[values.indices[bad[0]]]!r} "
            f"({counted(len(bad), 'such value')} or more). Every value must be a number, 0 where nothing was seen."
        )


def _merged(values: Sparse, gene_of: Array, scale: str) -> Sparse:
    """Merge the columns that `gene_of` gives to one gene, and return the values on the same scale as they came.

    Counts and scaled values are summed, and centred ones averaged. Logs are undone, summed and logged again.
    """
    sizes = np.bincount(gene_of)
    if len(sizes) == len(gene_of):
        return values
    weights = 1 / sizes[gene_of] if scale == "centred" else np.ones(len(gene_of))
    merge = sparse.csc_array((weights, (np.arange(len(gene_of), dtype=np.int32), gene_of.astype(np.int32))))
    merged = sparse.csc_array((unlogged(values, scale) if scale in BASES else values) @ merge).sorted_indices()
    return with_values(merged, np.log1p(merged.data) / np.log(BASES[scale])) if scale in BASES else merged


def cell_blocks(values: ByCell, rows: Array, work: Callable[[Array, Sparse], Result], size: int) -> Iterator[Result]:
    """Read the matrix's `rows` in blocks of `size`, and yield the result of `work` on each block.

    `work` is given some indices into `rows`, and those rows as CSR. If one block holds them all, they keep their order.
    """
    values = sparse.csr_array(values) if sparse.issparse(values) else values
    order = np.argsort(rows, kind="stable") if len(rows) > size else np.arange(len(rows))
    blocks = (order[start : start + size] for start in range(0, len(rows), size))
    return in_order(lambda places: work(places, some_rows(values, rows[places])), blocks)


def some_rows(values: ByCell, rows: Array) -> Sparse:
    """Return these rows of a matrix as CSR. From disk, rows that lie close together are read as one run."""
    if sparse.issparse(values):
        return values[rows]
    first, last = rows.min(), rows.max()
    is_run = len(rows) >= _LEAST_SHARE_READ_AS_A_RUN * (last + 1 - first)
    read = np.arange(first, last + 1) if is_run else np.unique(rows)
    block = sparse.csr_array(values[first : last + 1] if is_run else values[read])
    return block if np.array_equal(read, rows) else block[np.searchsorted(read, rows)]


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `work(item)` for each item in order, as `map` does, with two items under way at once.

    More would cost memory, and wait on the disk.
    """
    with ThreadPoolExecutor(min(allotted_cores(), 2)) as pool:
        under_way: deque[Future[Result]] = deque()
        for item in items:
            under_way.append(pool.submit(work, item))
            if len(under_way) > 1:
                yield under_way.popleft().result()
        yield from (last.result() for last in under_way)


def for_each_cell(values: ByCell, rows: Array, measure: Callable[[Sparse], Array]) -> Array:
    """Apply `measure` to blocks of the matrix's `rows`, and return its results in the order of `rows`.

    `measure` takes a sparse block of cells, and returns an array with a row for each of them.
    """
    measured = cell_blocks(values, rows, lambda places, block: (places, measure(block)), _MEASURED_CELLS)
    places, parts = zip(*measured, strict=True)
    return np.asarray(np.concatenate(parts)[np.argsort(np.concatenate(places))])
