"""Reads the files that the options name into parts."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from phylovision_cli.inputs.formats import stores
from phylovision_cli.inputs.formats.annotated import Trees
from phylovision_cli.inputs.formats.delimited import read_table
from phylovision_cli.inputs.formats.dispatch import read_matrix, read_trees
from phylovision_cli.inputs.formats.gmt import read_gmt, read_modules
from phylovision_cli.inputs.formats.text import origin_of
from phylovision_cli.inputs.matching.assemble import match_parts
from phylovision_cli.inputs.matching.tree import choose_tree
from phylovision_cli.inputs.parts import Matrix, Parts, Table
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.errors import UserError
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.settings import Sources

Value = TypeVar("Value")


def read_dataset(sources: Sources, notes: Notes, shown: Iterable[str] = ()) -> Dataset:
    """`shown` names the columns to take though a workbook hides them."""
    return match_parts(Reader().parts(sources, notes), sources, notes, shown)


class Reader:
    """Keeps the last large file of each kind, or the error that it gave, for the next clone that shares it."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[Hashable, Any]] = {}

    def parts(self, sources: Sources, notes: Notes) -> Parts:
        """Small files are read first, so that a fault in one does not wait for the matrix."""
        path = sources.tree or sources.expression
        if path is None:
            raise UserError("Give expression (-e), a tree (-t), or both.")
        spaces = [name for name in (sources.latent, *sources.embedding) if name and Path(name).is_file()]
        parts = Parts(
            origin_of(path),
            signatures=self._once(
                "sets", sources.signatures, lambda: [one for file in sources.signatures for one in read_gmt(file)]
            ),
            modules=read_modules(sources.modules) if sources.modules else (),
            metadata=self._once("metadata", sources.metadata, lambda: list(map(_read_metadata, sources.metadata))),
            proteins=[read_table(file) for file in sources.proteins],
            spaces={name: read_table(Path(name)) for name in spaces},
            gene_names=read_table(sources.gene_names) if sources.gene_names else None,
            cell_list=read_table(sources.cells) if sources.cells else None,
        )
        trees = self.trees(sources)
        if trees or sources.tree or sources.tree_name:
            parts = replace(parts, tree=choose_tree(trees, sources.tree_name, parts.origin))
        if trees and sources.tree is None:
            notes.add(f"{parts.origin.name}: took the tree stored in it.")
        matrix, its_notes = self._once("matrix", sources.expression or path, lambda: _read_cells(sources))
        for note in its_notes.all:
            notes.add(note.text, column=note.column, advice=note.advice)
        return replace(parts, matrix=matrix)

    def trees(self, sources: Sources) -> Trees:
        """Every tree in the tree file, or else in the file of expression."""
        path = sources.tree or sources.expression
        if path is None:
            return {}
        return self._once("trees", path, lambda: read_trees(path) if sources.tree or stores.is_annotated(path) else {})

    def _once(self, kind: str, key: Hashable, read: Callable[[], Value]) -> Value:
        if kind not in self._last or self._last[kind][0] != key:
            self._last.pop(kind, None)
            try:
                self._last[kind] = key, read()
            except UserError as error:
                self._last[kind] = key, error
        value: Value | UserError = self._last[kind][1]
        if isinstance(value, UserError):
            raise value
        return value


def _read_metadata(path: Path) -> Table:
    return replace(read_table(path), manifest=stores.manifest_beside(path))


def _read_cells(sources: Sources) -> tuple[Matrix | None, Notes]:
    """The expression; or, without any, what a TreeData given as the tree says of its cells."""
    notes = Notes()
    if sources.expression is not None:
        return read_matrix(sources.expression, sources, notes), notes
    if sources.tree is not None and stores.is_annotated(sources.tree):
        return stores.read_cells(sources.tree, notes), notes
    return None, notes
