"""Reads Matrix Market with files of names beside it, as Cell Ranger, STARsolo, kb, alevin, Parse and R write it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.fields import Row, as_frame, by_name, compacted, load_numbers, padded, with_corner
from phylovision_cli.inputs.formats.tables import read_table
from phylovision_cli.inputs.formats.text import numbered_lines, open_text, origin_of, reading, stem_of, suffix_of
from phylovision_cli.inputs.parts import LONGEST_SIDE, WrittenMatrix, WrittenTable, choose_genome
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import is_number

MOST_ENTRIES = 2**31 - 1
_BLOCK_CHARACTERS = 2**23
_LONGEST_ENTRY = 1000
GENE_FILES = ("features", "genes", "gene_names", "mat_cols")
CELL_FILES = ("barcodes", "cells", "cell_names", "cell_metadata", "mat_rows")
_BANNER = re.compile(r"%%?MatrixMarket\s+matrix\s+(coordinate|array)\s+(\w+)\s+general", re.IGNORECASE)


def read_matrix_market(path: Path, genome: str | None, cells_in: str | None, notes: Notes) -> WrittenMatrix:
    """Read expression from a Matrix Market file, with the names of its genes and cells from the files beside it.

    `path` is the `.mtx` file, or a folder that holds one, itself or further down.
    """
    file, genome = _find_mtx(path, genome, notes) if path.is_dir() else (path, None)
    values = _read_mtx(file)
    gene_file, cell_file = names_beside(file, GENE_FILES), names_beside(file, CELL_FILES)
    genes, cells = _name_rows(read_table(gene_file), "|"), _name_rows(read_table(cell_file), "| ")
    # Either file of names may have a header.
    ways = {"columns": values.T, "rows": values}
    fitting = [way for way, one in ways.items() if {len(cells) - one.shape[0], len(genes) - one.shape[1]} <= {0, 1}]
    if not fitting:
        raise UserError(
            f"{file}: the matrix is {values.shape[0]:,} × {values.shape[1]:,}, but {gene_file.name} names "
            f"{counted(len(genes), 'gene')} and {cell_file.name} {counted(len(cells), 'cell')}."
        )
    is_kb_parse_or_alevin = re.search("cells_x_|cell_metadata|mat_rows", cell_file.name)
    way = fitting[0] if len(fitting) == 1 else cells_in or ("rows" if is_kb_parse_or_alevin else "columns")
    if len(fitting) > 1 or cells_in not in (None, way):
        advice = "It would fit either way: --cells-in chooses." if len(fitting) > 1 else "--cells-in does not fit."
        notes.add(f"{file.name}: cells were taken to be in {way}.", advice=advice)
    n_cells, n_genes = ways[way].shape
    features, obs = _described(genes, n_genes, ["id", "name"]), _described(cells, n_cells, ["cell"])
    symbol_file = gene_file.with_name(gene_file.name.replace("genes.txt", "genes.names.txt"))
    if symbol_file != gene_file and symbol_file.exists() and len(symbols := read_table(symbol_file).rows) == n_genes:
        features["symbol"] = [row[0] for row in symbols]
    if genome is not None:
        features["genome"] = genome
    has_header = len(cells) > n_cells
    return WrittenMatrix(origin_of(path), obs.index, sparse.csr_array(ways[way]), features, obs if has_header else None)


def _name_rows(table: WrittenTable, parts_of_names: str) -> list[Row]:
    """Return the rows of a file of names, rejoining names that were split at one of the characters `parts_of_names`.

    A plain list of names seems to be a table if every name holds the same mark, such as `|`.
    """
    is_list = table.delimiter in parts_of_names and not table.rows[-1][0].isdigit()
    return [[table.delimiter.join(row)] for row in table.rows] if is_list else table.rows


def _described(rows: list[Row], count: int, usual_headings: Row) -> pd.DataFrame:
    """Return the last `count` rows of a file of genes or cells as a data frame, indexed by their names.

    If there are more rows than that, the first is the header; otherwise the columns get `usual_headings`.
    """
    frame = as_frame(rows[len(rows) - count :])
    header = with_corner(rows[0], frame.shape[1]) if len(rows) > count else usual_headings
    return by_name(frame.set_axis(padded(header, frame.shape[1]), axis=1))


def _read_mtx(file: Path) -> Sparse:
    """Read a `.mtx` file into a sparse matrix, checking its entries against its header.

    scipy's reader is faster, but it believes the header, reads 1e+05 as 1, and passes over further values.
    """
    with open_text(file) as stream, reading(file, "Matrix Market"):
        shape, n_entries, n_fields = _read_header(stream, file)
        parts, n_read = [], 0
        for entries in _entries(stream, n_fields, file):
            if n_fields == 1:
                columns, rows = np.divmod(n_read + np.arange(len(entries)), shape[0])
            else:
                rows, columns = entries[:, 0] - 1, entries[:, 1] - 1
            values = np.ones(len(entries), dtype=np.int32) if n_fields == 2 else entries[:, -1]
            n_read += len(entries)
            if n_read > n_entries:
                raise UserError(f"{file}: has more entries than the {n_entries:,} that its header declares.")
            if any(
                (place != np.floor(place)).any() or not 0 <= place.min() <= place.max() < size
                for place, size in zip((rows, columns), shape, strict=True)
            ):
                raise UserError(f"{file}: rows and columns must be whole numbers from 1, within its declared sizes.")
            parts.append((compacted(values), rows.astype(np.int32), columns.astype(np.int32)))
    if n_read < n_entries:
        raise UserError(f"{file}: has {n_read:,} of the {n_entries:,} entries that it declares. Was it cut off?")
    if not parts:
        return sparse.coo_array(shape)
    values, rows, columns = map(np.concatenate, zip(*parts, strict=True))
    return sparse.coo_array((values, (rows, columns)), shape=shape)


def _read_header(stream: TextIO, file: Path) -> tuple[tuple[int, int], int, int]:
    """Read a Matrix Market header, and return the shape, the number of entries, and the number of fields in each."""
    lines = (line for _, line in numbered_lines(stream, file) if line.strip())
    banner = _BANNER.match(next(lines, ""))
    sizes = next((line for line in lines if line[0] != "%"), "").split(maxsplit=3)
    is_dense = banner is not None and banner[1].lower() == "array"
    if banner is None or len(sizes) != (2 if is_dense else 3):
        raise UserError(f"{file}: does not begin with '%%MatrixMarket matrix … general' and the matrix's sizes.")
    n_rows, n_columns, *declared = (int(float(size)) for size in sizes)
    n_entries = declared[0] if declared else n_rows * n_columns
    if max(n_rows, n_columns) > LONGEST_SIDE:
        raise UserError(f"{file}: over {LONGEST_SIDE:,} rows or columns, which is the limit.")
    if n_entries > min(n_rows * n_columns, MOST_ENTRIES):
        raise UserError(
            f"{file}: declares {n_entries:,} entries, where a matrix of {n_rows:,} × {n_columns:,} "
            f"has a limit of {min(n_rows * n_columns, MOST_ENTRIES):,}."
        )
    return (n_rows, n_columns), n_entries, 1 if is_dense else 2 if banner[2].lower() == "pattern" else 3


def _entries(stream: TextIO, n_fields: int, file: Path) -> Iterator[Array]:
    """Yield the entries after a Matrix Market header in blocks, each an array of entries × fields."""
    while block := stream.read(_BLOCK_CHARACTERS):
        rest_of_line = stream.readline(_LONGEST_ENTRY)
        if len(rest_of_line) == _LONGEST_ENTRY:
            raise UserError(f"{file}: has a line of over {_LONGEST_ENTRY:,} characters, which is the limit.")
        if (block := block + rest_of_line).isspace():
            continue
        lines = block.split("\n")
        try:
            entries = load_numbers(lines, None)
        except ValueError:
            entries = None
        if entries is None or entries.shape[1] != n_fields:
            raise _bad_entry(lines, n_fields, file)
        yield entries


def _bad_entry(lines: list[str], n_fields: int, file: Path) -> UserError:
    """Return the error that says why these lines of a Matrix Market file could not be parsed."""
    for fields in filter(None, map(str.split, lines)):
        if len(fields) != n_fields:
            advice = " Sum any spliced, unspliced and ambiguous counts, or write a matrix for each."
            fault = f"{file}: an entry has {len(fields)} fields where Matrix Market has {n_fields}."
            return UserError(fault + (advice if len(fields) > n_fields else " Was it cut off?"))
    strays = (field for line in lines for field in line.split() if not is_number(field))
    return UserError(f"{file}: these are not numbers: {examples(strays)}.")


def _find_mtx(folder: Path, genome: str | None, notes: Notes) -> tuple[Path, str | None]:
    """Find the `.mtx` file in or below a folder, preferring filtered to raw, and refuse none or several.

    Return it with its genome, if its folder is named for one (by Cell Ranger 2 or earlier, or as `genome` is), and
    otherwise with None. Among such folders, `genome` chooses.
    """

    def matrices(*patterns: str) -> dict[str, Path]:
        files = sorted(file for pattern in patterns for file in folder.glob(pattern) if suffix_of(file) == ".mtx")
        return {file.relative_to(folder).as_posix(): file for file in files if not file.name.startswith(".")}

    # cellranger multi's lie deepest, in outs/per_sample_outs/<sample>/count/<matrix>/.
    every = matrices("*") or matrices("*/*", "*/*/*") or matrices(*("*/" * depth + "*" for depth in (3, 4, 5)))
    if not every:
        raise UserError(f"{folder}: a folder of expression must be a zarr store or hold a matrix.mtx.")
    files = {name: file for name, file in every.items() if re.search("(?<!un)filtered", name.lower())} or every
    by_folder = {file.parent.name: file for file in files.values()}
    are_genomes = all("gene_bc_matrices" in file.resolve().parent.parent.name for file in files.values())
    if len(by_folder) == len(files) and (are_genomes or genome in by_folder):
        genome = choose_genome(list(by_folder), genome, folder)
        return by_folder[genome], genome
    if len(files) > 1:
        raise UserError(f"{folder}: holds several matrices ({examples(files, 6)}). Name one.")
    if len(every) > 1:
        notes.add(f"{origin_of(folder).name}: of {examples(every, 6)}, took the filtered one.")
    return next(iter(files.values())), None


def names_beside(matrix: Path, kinds: tuple[str, ...]) -> Path:
    """Return the file of gene or cell names that belongs to a `.mtx` file, or raise a UserError if that is unclear.

    The candidates are the text files beside it whose names, before the extension, end in one of `kinds`. The one that
    shares the matrix's prefix is taken, or else the only one.
    """
    files = [file for file in sorted(matrix.parent.iterdir()) if suffix_of(file) in (".tsv", ".txt", ".csv")]
    named = [file for kind in kinds for file in files if stem_of(file).lower().endswith(kind) and file.name[0] != "."]
    prefix = stem_of(matrix).lower().removesuffix("matrix").removesuffix("counts").rstrip("._-")
    own = [file for kind in kinds for file in named if stem_of(file).lower().removesuffix(kind).rstrip("._-") == prefix]
    if not own and len(named) != 1:
        raise UserError(f"{matrix}: needs one {kinds[0]}.tsv or {kinds[1]}.tsv beside it, with the names.")
    return (own or named)[0]
