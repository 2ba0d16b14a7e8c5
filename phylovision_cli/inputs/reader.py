"""Reads the large inputs, and keeps them for the next clone that shares them."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from phylovision_cli.inputs.formats import annotated
from phylovision_cli.inputs.formats.expression import UnknownOrientation, read_matrix
from phylovision_cli.inputs.formats.gmt import WrittenSet, read_gmt, read_modules
from phylovision_cli.inputs.matching.assemble import match_files
from phylovision_cli.inputs.matching.cell_table import possible_cell_names
from phylovision_cli.inputs.matching.tree import choose_tree, read_text_trees
from phylovision_cli.inputs.parts import Files, Matrix
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.errors import UserError
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.settings import Sources
from phylovision_cli.model.tree import Tree

Value = TypeVar("Value")


def read_dataset(sources: Sources, notes: Notes) -> Dataset:
    return match_files(Reader().files(sources, notes), sources, notes)


class Reader:
    """Holds the last file of each kind, or the error that reading it gave."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[Hashable, Any]] = {}

    def files(self, sources: Sources, notes: Notes) -> Files:
        """Small files first, so that a fault in one does not wait for the matrix."""
        if sources.expression is None and sources.tree is None:
            raise UserError("Give expression (-e), a tree (-t), or both.")
        signatures = self._once(
            "sets", sources.signatures, lambda: [one for path in sources.signatures for one in read_gmt(path)]
        )
        modules = read_modules(sources.modules) if sources.modules else []
        tree = self._tree(sources, notes)
        return Files(tree, self._matrix(sources, tree, signatures, notes), signatures, modules)

    def trees(self, sources: Sources) -> dict[str, Tree]:
        """Every tree in the tree file, or else in the file of expression."""
        path = sources.tree or sources.expression
        if path is not None and annotated.is_annotated(path):
            return self._once("trees", path, lambda: annotated.stored_trees(self._annotated(path), path))
        return self._once("trees", path, lambda: read_text_trees(sources.tree) if sources.tree else {})

    def _once(self, kind: str, key: Hashable, read: Callable[[], Value]) -> Value:
        if kind not in self._last or self._last[kind][0] != key:
            self._last.pop(kind, None)
            try:
                self._last[kind] = key, read()
            except UnknownOrientation:
                raise  # the next clone's tree may settle it
            except UserError as error:
                self._last[kind] = key, error
        value: Value | UserError = self._last[kind][1]
        if isinstance(value, UserError):
            raise value
        return value

    def _annotated(self, path: Path) -> Any:
        return self._once("annotated", path, lambda: annotated.load(path))

    def _tree(self, sources: Sources, notes: Notes) -> Tree | None:
        trees, path = self.trees(sources), sources.tree or sources.expression
        if path is None or not (trees or sources.tree or sources.tree_name):
            return None
        tree = choose_tree(trees, sources.tree_name, path)
        if sources.tree is None:
            notes.add(f"{path.name}: took the tree stored in it.")
        return tree

    def _matrix(self, sources: Sources, tree: Tree | None, signatures: list[WrittenSet], notes: Notes) -> Matrix | None:
        path = sources.expression
        if path is None:
            has_obs = sources.tree is not None and annotated.is_annotated(sources.tree)
            return (
                annotated.described_cells(self._annotated(sources.tree), sources.tree)
                if sources.tree and has_obs
                else None
            )

        def known_cells() -> pd.Index:
            names = (
                tree.leaf_names if tree else [name for file in sources.metadata for name in possible_cell_names(file)]
            )
            return pd.Index(names, dtype=object).unique()

        def known_genes() -> pd.Index:
            return pd.Index(list({gene for one in signatures for gene in one.weights}), dtype=object)

        def read() -> tuple[Matrix, Notes]:
            own = Notes()
            if annotated.is_annotated(path):
                return annotated.as_matrix(self._annotated(path), path, sources.layer, own), own
            return read_matrix(path, sources, known_cells, known_genes, own), own

        matrix, its_notes = self._once("matrix", path, read)
        for note in its_notes.all:
            notes.add(note.text)
        return matrix
