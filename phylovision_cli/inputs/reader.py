"""Reads the files that the options name, and any objects that stand in for them, into parts."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from phylovision_cli.inputs import msigdb
from phylovision_cli.inputs.formats import stores
from phylovision_cli.inputs.formats.annotated import Trees
from phylovision_cli.inputs.formats.dispatch import is_folder_of_trees, read_folder_of_trees, read_matrix, read_trees
from phylovision_cli.inputs.formats.gmt import read_gmt, read_modules
from phylovision_cli.inputs.formats.tables import read_table
from phylovision_cli.inputs.formats.text import origin_of
from phylovision_cli.inputs.matching.assemble import match_parts
from phylovision_cli.inputs.matching.built_tree import Advance
from phylovision_cli.inputs.matching.choose_cells import oriented
from phylovision_cli.inputs.matching.features import Features, sort_features
from phylovision_cli.inputs.matching.tree import choose_tree, joined_trees
from phylovision_cli.inputs.msigdb import species_of
from phylovision_cli.inputs.objects import (
    Objects,
    cells_of_object,
    is_annotated_object,
    matrix_of_object,
    origin_of_object,
    trees_of_object,
)
from phylovision_cli.inputs.own_results import NO_COLUMNS, OwnColumns
from phylovision_cli.inputs.parts import Origin, Parts, WrittenMatrix, WrittenSet, WrittenTable, WrittenTree
from phylovision_cli.inputs.provenance import describe_file
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.messages import Notes, TooSmall, UserError, counted
from phylovision_cli.model.names import order_checksum
from phylovision_cli.model.settings import Collection, Sources

Value = TypeVar("Value")
NO_OBJECTS = Objects()


def _silent(_text: str) -> None:
    pass


def read_dataset(
    sources: Sources,
    notes: Notes,
    shown: Iterable[str] = (),
    objects: Objects = NO_OBJECTS,
    say: Callable[[str], None] = _silent,
    *,
    own: OwnColumns = NO_COLUMNS,
    advance: Advance | None = None,
) -> Dataset:
    """Read the inputs that `sources` names, and any `objects` in memory, and match them into a Dataset.

    `shown` names the columns to take though a workbook hides them, and `say` is told of downloads. `own` recognises
    the columns that an earlier run computed, and `advance` is told how far the building of a tree has come.
    """
    return match_parts(Reader(say).parts(sources, notes, objects), sources, notes, shown, own=own, advance=advance)


class Reader:
    """Reads input files into parts.

    It keeps the last large file of each kind, or the error that it gave, for the next clone of a batch that shares it.
    """

    def __init__(self, say: Callable[[str], None] = _silent) -> None:
        """Start with nothing kept. `say` is told of downloads, in words that hold paths and so cannot be notes."""
        self._say = say
        self._last: dict[str, tuple[Hashable, Any]] = {}

    def parts(self, sources: Sources, notes: Notes, objects: Objects = NO_OBJECTS) -> Parts:
        """Read all the inputs of one run, without matching them.

        Small files come first, so that a fault in one does not wait for the matrix.
        """
        path = sources.tree or sources.expression
        # The cells come from the tree, if there is one, and else from the expression or the edits.
        tree_holder = objects.tree if objects.tree is not None or sources.tree else objects.annotated
        has_own_tree = objects.tree is not None or sources.tree is not None
        if tree_holder is not None:
            origin = origin_of_object(tree_holder)
        elif path is not None:
            origin = origin_of(path)
        elif sources.characters and sources.build_tree:
            if not Path(sources.characters).is_file():
                raise UserError(f"--characters {sources.characters}: no such file.")
            origin = origin_of(Path(sources.characters))
        else:
            raise UserError("Give expression (-e), a tree (-t), or both. A tree can also be built from --characters.")
        parts = Parts(
            origin,
            signatures=self._once(
                "sets", sources.signatures, lambda: [one for file in sources.signature_files for one in read_gmt(file)]
            )
            + objects.sets(),
            modules=read_modules(sources.modules) if sources.modules else (),
            metadata=self._once("metadata", sources.metadata, lambda: list(map(_read_metadata, sources.metadata))),
            frames=objects.frames(),
            proteins=[read_table(file) for file in sources.proteins],
            spaces=_tables_named(sources.latent, sources.spatial, *sources.embedding),
            characters=self._once("characters", sources.characters, lambda: _table_named(sources.characters)),
            gene_lists=_tables_named(*sources.exclude_genes),
            gene_names=read_table(sources.gene_names) if sources.gene_names else None,
            cell_list=read_table(sources.cells) if sources.cells else None,
        )
        if sources.clones is None:
            parts = replace(parts, tree=self._tree(sources, tree_holder, origin, notes, is_given=has_own_tree))
        elif has_own_tree or sources.forest or sources.tree_name:
            raise UserError("--clones stands in for a tree. Give it, or trees, and not both.")
        key = "in memory" if objects.annotated is not None else sources.expression or path
        matrix = self._once_with_notes("matrix", key, partial(_read_cells, sources, objects), notes)
        return self._with_collections(replace(parts, matrix=matrix), sources, notes)

    def _with_collections(self, parts: Parts, sources: Sources, notes: Notes) -> Parts:
        """Return the parts with the requested MSigDB collections added to their signatures and downloads.

        The species is that of --species, or else the one that the matrix's genes show. Without expression, nothing is
        added.
        """
        if not sources.collections or parts.matrix is None or parts.matrix.values is None:
            return parts
        if sources.species:
            species, sign = sources.species, ""
        else:
            matrix = oriented(parts.matrix, parts, sources.cells_in, Notes())
            species, sign = self._once(
                "species",
                sources.expression,
                lambda: species_of(self.features(matrix, parts.gene_names, sources.genome, Notes()), matrix.origin),
            )
        for collection in sources.collections:
            sets, file = self._once(f"{collection} {species}", None, partial(self._collection, collection, species))
            notes.add(
                f"{file['name']} is the {collection} collection for {species} of MSigDB {msigdb.RELEASE} "
                f"(Broad Institute and UC San Diego){sign and ', chosen as ' + sign}.",
                advice=sign and "--species overrides that.",
            )
            parts = replace(parts, signatures=[*parts.signatures, *sets], downloads=(*parts.downloads, file))
        return parts

    def _collection(self, collection: Collection, species: str) -> tuple[list[WrittenSet], dict[str, Any]]:
        """Fetch and read one MSigDB collection, and return its sets and a description of its file."""
        file = msigdb.fetch(collection, species, self._say)
        # By its name alone even in errors, which a batch publishes.
        sets = [replace(one, origin=Origin(file.name, file.name)) for one in read_gmt(file)]
        return sets, describe_file(file) | {"name": file.name, "collection": str(collection)}

    def _tree(
        self, sources: Sources, holder: Any, origin: Origin, notes: Notes, *, is_given: bool
    ) -> WrittenTree | None:
        """Return the chosen tree, all the trees joined as a forest, or None if the inputs have no tree.

        `holder` is the object that has the trees, if they are not in a file. A UserError takes the place of None if a
        tree was asked for, by `is_given`, by --tree-name, or by --forest where none can be built.
        """
        if sources.forest and sources.tree_name:
            raise UserError("--forest takes every tree, and --tree-name only one. Give either.")
        if holder is not None:
            trees = trees_of_object(holder)
        elif sources.forest and sources.tree and is_folder_of_trees(sources.tree):
            trees = read_folder_of_trees(sources.tree, sources.files(), notes)
        else:
            trees = self.trees(sources)
        if not (trees or is_given or sources.tree_name or (sources.forest and not sources.may_build_tree)):
            return None
        # A TreeData that was subset keeps the trees of the other cells, without their branches.
        whole = {name: tree for name, tree in trees.items() if not isinstance(tree, TooSmall)}
        if not sources.tree_name and 0 < len(whole) < len(trees):
            notes.add(f"{origin.name}: {counted(len(trees) - len(whole), 'tree')} without branches left out.")
            trees = whole
        pools = sources.forest and len(trees) > 1
        tree = joined_trees(trees, origin) if pools else choose_tree(trees, sources.tree_name, origin)
        if not is_given:
            notes.add(f"{origin.name}: took the {'trees' if pools else 'tree'} stored in it.")
        return tree

    def trees(self, sources: Sources) -> Trees:
        """Return every tree in the tree file, or else in the file of expression, by name.

        The result is empty if there is no tree file and the expression is not in an annotated file, such as a TreeData.
        """
        path = sources.tree or sources.expression
        if path is None:
            return {}
        return self._once("trees", path, lambda: read_trees(path) if sources.tree or stores.is_annotated(path) else {})

    def features(
        self, matrix: WrittenMatrix, gene_names: WrittenTable | None, genome: str | None, notes: Notes
    ) -> Features:
        """Return what `sort_features` does, which is the same for all clones that share a matrix."""
        # The features' names tell which way round a table of text was taken.
        key = (matrix.origin, order_checksum(matrix.features.index), gene_names and gene_names.origin, genome)
        return self._once_with_notes("features", key, partial(sort_features, matrix, gene_names, genome), notes)

    def _once_with_notes(self, kind: str, key: Hashable, read: Callable[[Notes], Value], notes: Notes) -> Value:
        """Do as `_once` does with a function that makes notes, and add those to `notes` at every call."""
        fresh = Notes()
        value, its_notes = self._once(kind, key, lambda: (read(fresh), fresh))
        for note in its_notes.all:
            notes.add(note.text, column=note.column, advice=note.advice)
        return value

    def _once(self, kind: str, key: Hashable, read: Callable[[], Value]) -> Value:
        """Call `read`, or repeat its result or UserError if the last call of this `kind` had the same `key`."""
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


def _tables_named(*values: str | None) -> dict[str, WrittenTable]:
    """Read the tables of those option values that are paths of files, and return them by value."""
    return {value: read_table(Path(value)) for value in values if value and Path(value).is_file()}


def _table_named(value: str | None) -> WrittenTable | None:
    """Read the table that an option's value names, or return None if the value is not the path of a file."""
    return next(iter(_tables_named(value).values()), None)


def _read_metadata(path: Path) -> WrittenTable:
    """Read a table of metadata, with the manifest of its results if it is phylovision's own `cells.tsv`."""
    return replace(read_table(path), manifest=stores.manifest_beside(path))


def _read_cells(sources: Sources, objects: Objects, notes: Notes) -> WrittenMatrix | None:
    """Read the expression or, without any, what a TreeData given as the tree says of its cells.

    Return None if the inputs have neither.
    """
    if objects.annotated is not None:
        return matrix_of_object(objects.annotated, sources.layer, notes)
    if sources.expression is not None:
        return read_matrix(sources.expression, sources, notes)
    if sources.tree is not None and stores.is_annotated(sources.tree):
        return stores.read_cells(sources.tree, notes)
    if objects.tree is not None and is_annotated_object(objects.tree):
        return cells_of_object(objects.tree, notes)
    return None
