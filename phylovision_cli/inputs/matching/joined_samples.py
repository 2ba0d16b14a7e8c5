"""Joins the cells' names, trees, columns, edits and notes of the samples that a forest pools."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from phylovision_cli.inputs.matching.columns import UserColumn, are_alike, named_columns, respelled
from phylovision_cli.inputs.matching.sites import MOST_SITES
from phylovision_cli.inputs.matching.tree import joined_trees
from phylovision_cli.inputs.parts import Origin, WrittenTree, names_of
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import UNEDITED, UNREAD, Characters
from phylovision_cli.model.messages import Note, Notes, UserError, counted, examples
from phylovision_cli.model.names import unused_name

_SAMPLE = "sample"


@dataclass(frozen=True, eq=False)
class Sample:
    """Holds one row of a sample sheet once its own inputs are matched. Its cells still have their own names."""

    name: str
    described: dict[str, str]
    """This maps each heading of the sheet that names no input to the sample's value there."""
    tree: WrittenTree
    cells: pd.Index
    rows: Array
    """These are the cells' rows in the sample's matrix."""
    matrix: Origin | None
    columns: dict[str, UserColumn]
    named_in: dict[Origin, pd.Index]
    """This gives, for each table of the sample's cells, those cells that it has under their own names."""
    characters: Characters | None
    source_of_characters: Origin | None
    notes: Notes


def prefixed(sample: str, cells: pd.Index) -> pd.Index:
    """Return the cells' names with their sample before each, as in `lung_1_AACG-1`."""
    return names_of(f"{sample}_{cell}" for cell in cells)


def joined_names(samples: Sequence[Sample], notes: Notes) -> pd.Index:
    """Return the names of all the samples' cells. If two samples share a name, every cell gets its sample before it."""
    cells = names_of(cell for sample in samples for cell in sample.cells)
    if not cells.has_duplicates:
        return cells
    n_shared = cells[cells.duplicated()].nunique()
    notes.add(f"Samples share {counted(n_shared, 'cell name')}, so each cell is called <sample>_<name>.")
    return names_of(cell for sample in samples for cell in prefixed(sample.name, sample.cells))


def _spans(samples: Sequence[Sample]) -> Iterator[tuple[Sample, slice]]:
    """Yield each sample with the slice of the joined cells that are its own."""
    start = 0
    for sample in samples:
        yield sample, slice(start, start := start + len(sample.cells))


def joined_forest(samples: Sequence[Sample], cells: pd.Index, origin: Origin) -> WrittenTree:
    """Join the samples' trees into a forest whose leaves have the names in `cells`. A lone tree stays as it is.

    A tree is called after its sample, and also has its own name if the sample has several.
    """
    trees = dict[str, WrittenTree]()
    for sample, span in _spans(samples):
        tree = _renamed(sample.tree, dict(zip(sample.cells, cells[span], strict=True)))
        clones = {f"{sample.name} {name}": clone for name, clone in _clones_of(tree)}
        for name, clone in (clones or {sample.name: tree}).items():
            trees[unused_name(name, trees)] = clone
    return joined_trees(trees, origin) if len(trees) > 1 else next(iter(trees.values()))


def _renamed(tree: WrittenTree, names: dict[str, str]) -> WrittenTree:
    """Return the tree with its cells renamed. A node that is not among `names` loses its name, and is pruned later."""
    return replace(
        tree,
        leaf_names=tuple(names.get(leaf, "") for leaf in tree.leaf_names),
        inner_names={node: names[name] for node, name in tree.inner_names.items() if name in names},
        derived={
            key: {names[leaf]: value for leaf, value in values.items() if leaf in names}
            for key, values in tree.derived.items()
        },
    )


def _clones_of(tree: WrittenTree) -> Iterator[tuple[str, WrittenTree]]:
    """Yield each tree of a forest with its name, or nothing if this is one tree."""
    for name, root in zip(tree.clone_names, tree.clone_roots.tolist(), strict=False):
        nodes = slice(root, root + int(tree.subtree_size[root]))
        leaves = slice(int(tree.first_leaf[root]), int(tree.first_leaf[root] + tree.leaf_count[root]))
        inner = {node - root: label for node, label in tree.inner_names.items() if root <= node < nodes.stop}
        parent, names = np.append(-1, tree.parent[nodes][1:] - root), tree.leaf_names[leaves]
        derived = {key: {one: values[one] for one in names if one in values} for key, values in tree.derived.items()}
        yield name, WrittenTree(parent, tree.length[nodes], names, inner, tree.remarks, derived=derived)


def joined_columns(
    samples: Sequence[Sample], cells: pd.Index, origin: Origin, hidden: Container[str], notes: Notes
) -> tuple[str, dict[str, UserColumn]]:
    """Return the name of the column of samples, and then all columns: the cells' own, the sheet's, and that one.

    As in a batch, a column of the sheet keeps its name where the cells have another of that name, except for `sample`.
    `hidden` names the columns of the sheet that stay out of the report.
    """
    sizes, first = [len(sample.cells) for sample in samples], samples[0]

    def of_sheet(name: str, values: list[str]) -> UserColumn:
        """Return a column of labels, even of numbers such as an animal's, that gives each cell its sample's value."""
        typed = pd.Series(values, dtype=object)
        is_hidden = name in hidden
        labels = typed if is_hidden or name == _SAMPLE else respelled(name, typed, typed, notes)
        return UserColumn(labels.astype("category").repeat(sizes).set_axis(cells), origin, name, is_hidden=is_hidden)

    described = [of_sheet(name, [one.described[name] for one in samples]) for name in first.described]
    of_cells = [
        _stacked(name, samples, cells, notes) for name in dict.fromkeys(n for one in samples for n in one.columns)
    ]
    named = named_columns([*described, *of_cells], notes)
    # The first label groups the results, and a state of the cells suits that better than their animal.
    columns = {name: named[name] for name in sorted(named, key=lambda name: name in first.described)}
    ours = of_sheet(_SAMPLE, [sample.name for sample in samples])
    if _SAMPLE in columns and are_alike(columns[_SAMPLE].values, ours.values):
        del columns[_SAMPLE]
    if (name := unused_name(_SAMPLE, columns)) != _SAMPLE:
        notes.add(f"{origin.name}: column {_SAMPLE!r} is called {name!r}, as its name was taken.", column=name)
    return name, columns | {name: ours}


def _stacked(name: str, samples: Sequence[Sample], cells: pd.Index, notes: Notes) -> UserColumn:
    """Join the samples' columns of one name, with missing values for the samples that lack it.

    It is hidden if any sample's workbook hides it.
    """
    found = {span.start: sample.columns[name] for sample, span in _spans(samples) if name in sample.columns}
    columns = list(found.values())
    parts = [one.values.set_axis(range(start, start + len(one.values))) for start, one in found.items()]
    are_labels = all(isinstance(part.dtype, pd.CategoricalDtype) or part.dtype == bool for part in parts)
    if len({part.dtype for part in parts}) > 1:
        parts = [part.astype(object) for part in parts]
    values = pd.concat(parts).reindex(range(len(cells))).set_axis(cells)
    is_hidden = any(one.is_hidden for one in columns)
    if values.dtype == object and not is_hidden:
        values = respelled(name, values, values, notes)
    palette = next((one.palette for one in columns if one.palette), None)
    values = values.astype("category") if are_labels else values
    return replace(columns[0], values=values, is_hidden=is_hidden, palette=palette, files=None)


def joined_characters(samples: Sequence[Sample], origin: Origin, notes: Notes) -> Characters | None:
    """Join the samples' edits by the names of their sites, or return None unless every sample has some.

    Each character matrix numbers its own alleles, so equal numbers from different files are different alleles.
    """
    edits = [(one, span, one.characters) for one, span in _spans(samples) if one.characters is not None]
    if len(edits) < len(samples):
        if edits:  # or else no branch of the others would seem to have support
            notes.add(f"The edits are not shown, as they are known for only {len(edits):,} of the samples.")
        return None
    files = list(dict.fromkeys(sample.source_of_characters for sample in samples))
    at_site = defaultdict[str, list[tuple[slice, list[str], Array]]](list)
    for sample, span, characters in edits:
        of_file = f" (file {files.index(sample.source_of_characters) + 1})" * (len(files) > 1)
        for site, alleles, codes in zip(characters.sites, characters.alleles, characters.codes, strict=True):
            at_site[site].append((span, [one + of_file * one.isdigit() for one in alleles], codes))
    if len(at_site) > MOST_SITES:
        raise UserError(f"{origin}: the samples have {len(at_site):,} sites in all; the limit is {MOST_SITES:,}.")
    n_cells = sum(len(sample.cells) for sample in samples)
    sites = [_joined_site(readings, n_cells) for readings in at_site.values()]
    return Characters(list(at_site), [alleles for alleles, _ in sites], np.stack([codes for _, codes in sites]))


def _joined_site(readings: list[tuple[slice, list[str], Array]], n_cells: int) -> tuple[list[str], Array]:
    """Return one site's alleles, the commonest first, and all cells' codes, from each sample's alleles and codes."""
    counts = pd.concat(
        pd.Series(np.bincount(codes[codes > UNEDITED] - 1, minlength=len(alleles)), pd.Index(alleles, dtype=object))
        for _, alleles, codes in readings
    )
    every = counts.groupby(level=0).sum().sort_values(ascending=False, kind="stable").index
    joined = np.full(n_cells, UNREAD, dtype=np.promote_types(np.int16, np.min_scalar_type(-len(every) - 2)))
    for span, alleles, codes in readings:
        joined[span] = np.array([UNEDITED, *(every.get_indexer(alleles) + 1), UNREAD])[codes]  # UNREAD is -1
    return list(every), joined


def note_samples(samples: Sequence[Sample], column: str, notes: Notes) -> None:
    """Add the notes from reading the samples, each once, and say which samples each is about.

    `column` is the name of the column of samples. A note that quotes it is hidden along with it.
    """
    samples_of = defaultdict[Note, list[str]](list)
    for sample in samples:
        for note in dict.fromkeys(sample.notes.all):
            samples_of[note].append(sample.name)
    for note, names in samples_of.items():
        where = f"Where {column!r} is {examples(names, 5)}" if len(names) < len(samples) else "For every sample"
        notes.add(f"{where}: {note.text}", column=note.column, advice=note.advice)
