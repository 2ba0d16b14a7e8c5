"""Reads the rows of a sample sheet as one forest.

Each row's tree, matrix and metadata are matched among themselves, as in a batch, since samples may share barcodes. Only
then are the rows joined.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from phylovision_cli.inputs.matching.assemble import Candidates, assemble, edits_of, with_features
from phylovision_cli.inputs.matching.built_tree import Advance, built_tree
from phylovision_cli.inputs.matching.choose_cells import find_cells
from phylovision_cli.inputs.matching.columns import gather_columns
from phylovision_cli.inputs.matching.features import Features
from phylovision_cli.inputs.matching.joined_matrix import SampleMatrix, joined_matrix
from phylovision_cli.inputs.matching.joined_samples import (
    Sample,
    joined_characters,
    joined_columns,
    joined_forest,
    joined_names,
    note_samples,
    prefixed,
)
from phylovision_cli.inputs.matching.recorded_cells import RecordedCells
from phylovision_cli.inputs.objects import Objects
from phylovision_cli.inputs.own_results import OwnColumns
from phylovision_cli.inputs.parts import Frame, Origin, Parts, WrittenMatrix, WrittenTable, WrittenTree, names_of
from phylovision_cli.inputs.reader import NO_OBJECTS, Reader
from phylovision_cli.inputs.sheet import Clone, origin_of_sheet, read_sheet
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.messages import Notes, Unavailable, UserError, counted, examples
from phylovision_cli.model.settings import Sources


def input_files(sources: Sources, objects: Objects = NO_OBJECTS) -> list[Path]:
    """Return every file that a run reads, each once: those of its options, and those in the rows of its sheet."""
    sheet = objects.sheet if sources.sheet is None else sources.sheet
    clones = [] if sheet is None else _rows(sheet, sources, Notes())
    return list(dict.fromkeys([*sources.files(), *(file for clone in clones for file in clone.sources.files())]))


def read_pooled(
    sources: Sources,
    notes: Notes,
    shown: Iterable[str],
    objects: Objects,
    say: Callable[[str], None],
    *,
    own: OwnColumns,
    advance: Advance | None = None,
) -> Dataset:
    """Read the rows of the run's sample sheet, and join them into a Dataset whose tree is a forest.

    The arguments are those of `read_dataset`. Every row becomes a sample of its own, and the sheet's other columns
    become columns of the cells.
    """
    sheet = objects.sheet if sources.sheet is None else sources.sheet
    assert sheet is not None
    origin, shown = origin_of_sheet(sheet), set(shown)
    clones = _rows(sheet, sources, notes)
    reading = _Reading(clones, objects, Reader(say), shown, own, advance)
    samples = reading.read_all()
    _require_distinct_cells(samples, origin)
    cells = joined_names(samples, notes)
    column, columns = joined_columns(samples, cells, origin, clones[0].hidden - shown, notes)
    note_samples(samples, column, notes)
    matrix, features, rows = reading.matrix, reading.features, np.concatenate([one.rows for one in samples])
    if reading.is_joined:
        keys = set(filter(None, (sources.latent, sources.spatial, sources.pseudotime, *sources.embedding)))
        matrix, features = joined_matrix(reading.matrices, cells, origin, keys | set(sources.branches), notes)
        rows = np.arange(len(cells))
        if sources.spatial and not sources.sections:  # each file has a frame of its own
            sources = replace(sources, sections=column)
    elif matrix is None or matrix.values is None:
        matrix, rows = None, np.full(len(cells), -1)
    if len(are_built := {sample.tree.is_built for sample in samples}) > 1:
        raise UserError(f"{origin}: some rows have a tree, and others only edits. Give a tree for every row or none.")
    forest = replace(joined_forest(samples, cells, origin), is_built=are_built.pop())
    parts = replace(reading.common, origin=origin, tree=forest, matrix=matrix)
    candidates = Candidates(parts, features, cells, rows, columns, column, joined_characters(samples, origin, notes))
    return assemble(candidates, sources, notes, shown)


def _rows(sheet: Path | pd.DataFrame, sources: Sources, notes: Notes) -> list[Clone]:
    """Return the rows of a sheet to pool, those of one matrix together, and each with the gene sets of all rows."""
    origin = origin_of_sheet(sheet)
    if not sources.forest:
        raise UserError(
            f"{origin}: no option comes before it. Each file needs its own option, as in -m a.tsv -m b.tsv. If it is a "
            "sample sheet, pool its rows with --forest, or run each with phylovision batch."
        )
    clones = read_sheet(sheet, replace(sources, sheet=None), notes)
    if not clones:
        raise UserError(f"{origin}: has no samples.")
    names = pd.Index([clone.name for clone in clones])
    if names.has_duplicates:
        raise UserError(f"{origin}: several rows are called {examples(names[names.duplicated()].unique())}.")
    for clone in clones:
        if absent := [path for path in clone.sources.files() if not path.exists()]:
            raise UserError(f"Sample {clone.name!r}: {absent[0]}: no such file.")
    signatures = tuple(dict.fromkeys(one for clone in clones for one in clone.sources.signatures))
    spellings = dict[Path, Path]()

    def to_pool(row: Sources) -> Sources:
        """Return a row's options with one spelling for the path of each matrix, so that it is read once."""
        expression = row.expression and spellings.setdefault(row.expression.resolve(), row.expression)
        return replace(row, expression=expression, signatures=signatures, forest=not row.tree_name)

    clones = [replace(clone, sources=to_pool(clone.sources)) for clone in clones]
    return sorted(clones, key=lambda clone: (str(clone.sources.expression), clone.name))


class _Reading:
    """Reads the rows of a sheet one matrix at a time, and keeps of each matrix only what the forest needs."""

    common: Parts
    """These are the parts of the first row, which include the inputs that all rows share, such as the gene sets."""

    def __init__(
        self,
        clones: list[Clone],
        objects: Objects,
        reader: Reader,
        shown: set[str],
        own: OwnColumns,
        advance: Advance | None,
    ) -> None:
        self._clones, self._objects, self._reader, self._shown, self._own = clones, objects, reader, shown, own
        self._advance = advance
        self._texts = cache(_texts_in)
        self._frames = objects.frames()
        self.is_joined = len({clone.sources.expression for clone in clones}) > 1
        self.matrices: list[SampleMatrix] = []
        self.matrix: WrittenMatrix | None = None
        """This is the matrix of the rows being read. Unless `is_joined`, it is that of all rows."""
        self.features: Features | None = None

    def read_all(self) -> list[Sample]:
        """Read and match every row, and return the samples. If `is_joined`, their expression is then in `matrices`."""
        samples = list[Sample]()
        for _, group in groupby(map(self._parts, self._clones), key=lambda row: row[1].matrix):
            sharing, of_matrix = list[Sample](), Notes()
            for clone, parts, notes in group:
                with _in_sample(clone):
                    if not sharing:
                        self.matrix, self.features = with_features(parts, clone.sources, self._own, of_matrix)
                    notes.all += of_matrix.all
                    sharing.append(self._sample(clone, parts, notes))
            if self.is_joined:
                self._keep_matrix(sharing, clone)
            samples += sharing
        return samples

    def _parts(self, clone: Clone) -> tuple[Clone, Parts, Notes]:
        """Read one row's files. The tables that options name for all cells are read with the first row alone."""
        sources, notes, is_first = clone.sources, Notes(), clone is self._clones[0]
        if not is_first:
            sources = replace(sources, modules=None, proteins=(), latent=None, spatial=None, embedding=(), cells=None)
        objects = replace(
            self._objects,
            annotated=None if sources.expression else self._objects.annotated,
            tree=None if sources.tree else self._objects.tree,
        )
        with _in_sample(clone):
            parts = replace(self._reader.parts(sources, notes, objects), frames=self._frames)
        if is_first:
            self.common = replace(parts, matrix=None, metadata=())
        return clone, parts, notes

    def _sample(self, clone: Clone, parts: Parts, notes: Notes) -> Sample:
        """Match one row's tree to its matrix, and gather its cells' columns and edits."""
        sources, matrix = clone.sources, self.matrix
        tree = parts.tree or self._built_tree(parts, sources, notes)
        parts = replace(parts, tree=tree)
        cells, rows = find_cells(parts, matrix, sources.allow_few_matches, notes, least=1)
        tables: list[WrittenTable | Frame] = [*parts.metadata, *parts.frames]
        # A table for all samples may tell their cells apart as the forest will.
        with_sample = prefixed(clone.name, cells)
        is_prefixed = any(not self._texts(table).isdisjoint(with_sample) for table in tables)
        names = with_sample if is_prefixed else cells
        columns = gather_columns(parts, matrix, rows, names, self._shown, None, self._own, notes)
        tables += [parts.characters] if parts.characters else []
        named_in = {table.origin: cells[[cell in self._texts(table) for cell in cells]] for table in tables}
        characters = edits_of(parts, matrix, sources, rows, cells, notes)
        holder = parts.characters or matrix
        source = holder.origin if holder else None
        in_matrix = matrix.origin if matrix and self.features else None
        return Sample(
            clone.name,
            clone.described,
            tree,
            cells,
            rows,
            in_matrix,
            columns,
            named_in,
            characters,
            source,
            notes,
        )

    def _built_tree(self, parts: Parts, sources: Sources, notes: Notes) -> WrittenTree:
        """Build a row's tree from its edits, or one for each lineage group, leaving out the cells in none."""
        cells, rows = find_cells(parts, self.matrix, sources.allow_few_matches, Notes(), least=1)
        labels = None
        if parts.characters:
            recorded = RecordedCells(parts.characters, cells)
            keep = recorded.listed(sources.allow_few_matches, Notes())
            if recorded.groups:
                groups = recorded.columns(sources, cells, notes)[recorded.groups].values
                keep = keep & (groups != "").to_numpy()
                labels = groups[keep] if groups[keep].nunique() > 1 else None
            cells, rows = cells[keep], rows[keep]
        characters = edits_of(parts, self.matrix, sources, rows, cells, Notes())
        assert characters is not None
        return replace(built_tree(characters, cells, labels, notes, self._advance), is_built=True)

    def _keep_matrix(self, sharing: list[Sample], clone: Clone) -> None:
        """Add the cells of the samples that share the present matrix, such as `clone`, to `matrices`."""
        names = [sample.name for sample in sharing]
        if self.matrix is None or self.features is None:
            raise UserError(f"Sample {clone.name!r} has no expression, and others have. Give it for every row or none.")
        rows = np.concatenate([sample.rows for sample in sharing])
        with _in_sample(clone):
            self.matrices.append(SampleMatrix.of(names, self.matrix, self.features, rows, clone.sources.scale))


def _texts_in(table: WrittenTable | Frame) -> frozenset[str]:
    """Return every text in a table that could be the name of a cell."""
    if isinstance(table, WrittenTable):
        return frozenset(field for row in table.rows for field in row)
    frame = table.values
    return frozenset(names_of([*frame.index, *frame.select_dtypes(exclude="number").to_numpy().ravel()]))


@contextmanager
def _in_sample(clone: Clone) -> Iterator[None]:
    """Put the sample's name before any `UserError` that the enclosed code raises about its inputs."""
    try:
        yield
    except Unavailable:
        raise
    except UserError as error:
        raise UserError(f"Sample {clone.name!r}: {error}") from error


def _require_distinct_cells(samples: list[Sample], origin: Origin) -> None:
    """Refuse two samples that take the same cell of a matrix, or the same line of a table, for cells of their own."""
    owners = dict[tuple[Origin, object], str]()
    for sample in samples:
        name = sample.name
        for cell, row in zip(sample.cells, sample.rows.tolist(), strict=True) if sample.matrix else ():
            assert sample.matrix
            if (other := owners.setdefault((sample.matrix, row), name)) != name:
                raise UserError(
                    f"{origin}: {other!r} and {name!r} both have the cell {cell!r} of {sample.matrix}. In a forest "
                    "each cell has one place."
                )
    for sample in samples:
        name = sample.name
        for table, cells in sample.named_in.items():
            if shared := [cell for cell in cells if owners.setdefault((table, cell), name) != name]:
                raise UserError(
                    f"{table}: {owners[table, shared[0]]!r} and {name!r} share {counted(len(shared), 'cell name')} "
                    f"({examples(shared)}), so this table cannot tell whose cells it means. Give each sample a table "
                    f"of its own in the sheet, or name the cells as in {prefixed(name, names_of(shared))[0]!r}."
                )
