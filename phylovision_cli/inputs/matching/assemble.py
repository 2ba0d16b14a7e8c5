"""Matches the parts into one dataset, and notes the options that had nothing to act on.

Of `sources`, only the choices are used here, and never its files.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from phylovision_cli.inputs.fields import heads_alleles
from phylovision_cli.inputs.matching.barcodes import barcode_labels, note_unused_clones, with_clones_column
from phylovision_cli.inputs.matching.built_tree import Advance, built_tree
from phylovision_cli.inputs.matching.characters import CHARACTERS_KEY, read_characters
from phylovision_cli.inputs.matching.choose_cells import chosen_cells, find_cells, oriented, require_enough
from phylovision_cli.inputs.matching.columns import UserColumn, gather_columns, rows_of
from phylovision_cli.inputs.matching.coordinates import Spaces, read_position
from phylovision_cli.inputs.matching.design import design_labels, read_design, read_trajectory, require_clones_alone
from phylovision_cli.inputs.matching.expression import for_each_cell, prepare_expression
from phylovision_cli.inputs.matching.features import Features, sort_features
from phylovision_cli.inputs.matching.gene_sets import match_sets, without_genes
from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.inputs.matching.recorded_cells import RecordedCells
from phylovision_cli.inputs.matching.sites import MOST_SITES
from phylovision_cli.inputs.matching.tree import (
    clone_variable,
    labels_of_trees,
    note_clones,
    prepare_tree,
    restating_tree,
    stars,
)
from phylovision_cli.inputs.matching.variables import metadata_variables, protein_variables
from phylovision_cli.inputs.own_results import NO_COLUMNS, OwnColumns, computed_spaces
from phylovision_cli.inputs.parts import Parts, WrittenMatrix, WrittenTable
from phylovision_cli.model.arrays import Array, with_values
from phylovision_cli.model.dataset import GIVEN, SPATIAL, Characters, Dataset, with_unique_names
from phylovision_cli.model.messages import Notes, TooSmall, counted
from phylovision_cli.model.names import hash_ranks, unused_name
from phylovision_cli.model.settings import Request, Settings, Sources

_OF_EXPRESSION = ("layer", "scale", "cells_in", "genome", "gene_names", "allow_few_matches", "within", "exclude_genes")
_OF_MODULES = ("modules", "model", "gene_test", "gene_fdr", "module_genes", "pair_fdr", "min_module_size")
_OF_DENSITY = ("start", "terminal", "pseudotime", "branches")

SortFeatures = Callable[[WrittenMatrix, WrittenTable | None, str | None, Notes], Features]
"""Such a function does what `sort_features` does. A batch gives one that remembers its last result."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """Holds the cells that could be analysed, with their rows in the matrix and their columns, before any is chosen."""

    parts: Parts
    """The matrix of these parts has its cells in rows."""
    features: Features | None
    cells: pd.Index
    rows: Array
    columns: dict[str, UserColumn]
    samples: str | None = None
    """If the cells were pooled from the rows of a sheet, this names the column that gives each one's row."""
    characters: Characters | None = None
    """These are the edits of pooled cells, which were read for each row apart."""
    groups: str | None = None
    """This names the column of lineage groups that the table of edits gave, if a tree is to be built from it."""


def match_parts(
    parts: Parts,
    sources: Sources,
    notes: Notes,
    shown: Iterable[str] = (),
    *,
    own: OwnColumns = NO_COLUMNS,
    advance: Advance | None = None,
    sort: SortFeatures = sort_features,
) -> Dataset:
    """Match the tree, expression, metadata, gene sets and coordinates by their cells and genes, and return the Dataset.

    `shown` names the columns to take though a workbook hides them, and `own` recognises those that a run computed.
    `advance` is told how far the building of a tree has come.
    """
    require_clones_alone(sources)
    shown = set(shown)
    matrix, features = with_features(parts, sources, own, notes, sort)
    cells, rows = find_cells(parts, matrix, sources.allow_few_matches, notes)
    recorded = None
    if parts.tree is None and parts.characters and sources.may_build_tree:
        recorded = RecordedCells(parts.characters, cells)
        if not sources.clones:  # a barcode places a cell in its clone even without edits
            is_listed = recorded.listed(sources.allow_few_matches, notes)
            cells, rows = cells[is_listed], rows[is_listed]
            if not (recorded.groups or sources.where or parts.cell_list):
                recorded.note_groupings(notes)
    elif not (parts.tree or parts.characters or sources.clones):
        for table in (one for one in parts.metadata if one.rows and heads_alleles(one.rows[0])):
            notes.add(f"No tree was built from {table.origin.name}.", advice="For one, give it as --characters.")
    columns = gather_columns(parts, matrix, rows, cells, shown, sources.clones, own, notes)
    if recorded:
        columns |= {name: one for name, one in recorded.columns(sources, cells, notes).items() if name not in columns}
    groups = recorded.groups if recorded and not sources.clones else None
    found = Candidates(replace(parts, matrix=matrix), features, cells, rows, columns, groups=groups)
    return assemble(found, sources, notes, shown, advance)


def with_features(
    parts: Parts, sources: Sources, own: OwnColumns, notes: Notes, sort: SortFeatures = sort_features
) -> tuple[WrittenMatrix | None, Features | None]:
    """Return the matrix with its cells in rows, and then its features, which are None if it has no expression."""
    if parts.matrix is None:
        return None, None
    matrix = replace(parts.matrix, written_back=parts.matrix.written_back.confirmed_by(own))
    if matrix.values is None:
        return matrix, None
    matrix = oriented(matrix, parts, sources.cells_in, notes)
    features = sort(matrix, parts.gene_names, sources.genome, notes)
    return matrix, without_genes(features, sources.exclude_genes, parts.gene_lists, notes)


def assemble(
    found: Candidates, sources: Sources, notes: Notes, shown: set[str], advance: Advance | None = None
) -> Dataset:
    """Choose among the candidate cells, put them in order, and return the Dataset with every input matched to them."""
    parts, matrix, features = found.parts, found.parts.matrix, found.features
    candidates, rows, columns = found.cells, found.rows, found.columns
    keep = chosen_cells(candidates, columns, parts.cell_list, sources.where, notes)
    if matrix and features:
        keep &= _expressing(matrix, features, rows, notes)
    require_enough(int(keep.sum()), parts.origin)

    kept, written, labels = candidates[keep], parts.tree, None
    if found.groups and len(set(as_texts(columns[found.groups].values)[keep]) - {""}) > 1:
        sources = replace(sources, clones=found.groups)
        require_clones_alone(sources)
    if sources.clones and not (matrix and sources.clones in matrix.obsm | matrix.sparse_obsm):
        columns = with_clones_column(sources.clones, columns, notes)
    clones_name = str(sources.clones) if sources.clones in columns else unused_name("clone", columns)
    if sources.clones:
        labels = barcode_labels(sources, columns, keep, matrix, rows, clones_name, notes).set_axis(kept)
    elif written:
        labels = labels_of_trees(written) if written.clone_names else None
        sources = replace(sources, tree_derived=(*sources.tree_derived, *restating_tree(columns, written, notes)))
    characters, with_edits = found.characters, candidates
    if written is None and sources.may_build_tree:
        characters, with_edits = edits_of(parts, matrix, sources, rows[keep], kept, notes), kept
        assert characters is not None
        written = built_tree(characters, kept, labels, notes, advance)
    elif sources.clones and labels is not None:
        written = stars(labels, sources.clones)
    elif written is None:
        note_unused_clones([*columns, *(matrix.obsm | matrix.sparse_obsm if matrix else ())], notes)
    tree = prepare_tree(written, kept, notes) if written else None
    cells = pd.Index(tree.leaf_names, dtype=object) if tree else kept[np.argsort(hash_ranks(kept))]
    places = candidates.get_indexer(cells)
    rows = rows[places]

    clones = []
    if tree and tree.is_forest and labels is not None:
        columns.pop(clones_name, None)
        samples = found.samples or (sources.clones_within if sources.clones_within in columns else None)
        clones = [clone_variable(clones_name, labels, tree, samples)]
        note_clones(clones[0].values.astype(object).fillna(""), clones_name, notes)
    sources = replace(sources, categorical=(*sources.categorical, *design_labels(sources, columns)))
    if found.samples:  # the tests depend on this column, whatever the options say of it
        derived = tuple(name for name in sources.tree_derived if name != found.samples)
        sources = replace(sources, categorical=(*sources.categorical, found.samples), tree_derived=derived)
    metadata = metadata_variables(columns, places, sources, notes)
    proteins = protein_variables(parts.proteins, matrix, features, rows, cells, shown, notes)
    variables = with_unique_names([*metadata, *clones, *proteins])
    obsm = _obsm(matrix, sources.characters or CHARACTERS_KEY, rows, cells) if matrix else {}
    if characters is not None:
        characters = characters.of_cells(with_edits.get_indexer(cells))
    elif not found.samples:
        characters = read_characters(sources, parts.characters, obsm, cells, notes)
        if characters and parts.tree is None and sources.build_tree:
            notes.add("No tree was built from the edits.", advice=f"For one, give --characters {CHARACTERS_KEY}.")
    used = (CHARACTERS_KEY, sources.characters, sources.clones, f"X_{sources.clones}")
    obsm = {key: table for key, table in obsm.items() if key not in used}
    computed = computed_spaces(matrix.manifest) | matrix.written_back.obsm if matrix else set()
    spaces = Spaces(parts.spaces, obsm, cells, notes)
    expression = prepare_expression(matrix, features, rows, sources.scale, notes) if matrix and features else None
    if expression is None and (parts.signatures or parts.modules or sources.collections):
        notes.add("Gene sets were not used, as there is no expression.")
    embeddings = spaces.embeddings(sources.embedding, computed=computed)
    of_cells = {name: column.values.iloc[places] for name, column in columns.items()}
    position, pictures = read_position(sources, spaces, of_cells, matrix.libraries if matrix else ())
    if position is None and SPATIAL in obsm and SPATIAL not in sources.embedding:
        embeddings.pop(SPATIAL + GIVEN, None)  # its first two columns may be no axes
    embeddings |= {name + GIVEN: xy for name, xy in pictures.items() if name == SPATIAL or name + GIVEN in embeddings}
    return Dataset(
        cells,
        tree,
        expression,
        match_sets(parts.signatures, expression, notes) if expression and parts.signatures else None,
        match_sets(parts.modules, expression, notes, signed=False) if expression and parts.modules else None,
        variables,
        spaces.latent(sources.latent) if sources.latent else None,
        embeddings,
        read_trajectory(sources, cells, variables, obsm, notes),
        position,
        downloads=parts.downloads,
        characters=characters,
        tree_is_built=bool(written and written.is_built),
        design=replace(
            read_design(sources, variables, columns, clones[0].name if clones else None), samples=found.samples
        ),
    )


def edits_of(
    parts: Parts, matrix: WrittenMatrix | None, sources: Sources, rows: Array, cells: pd.Index, notes: Notes
) -> Characters | None:
    """Return the edits of these cells, which are the matrix's `rows`, or None if the inputs have none."""
    obsm = _obsm(matrix, sources.characters or CHARACTERS_KEY, rows, cells) if matrix else {}
    return read_characters(sources, parts.characters, obsm, cells, notes)


def _obsm(matrix: WrittenMatrix, edits_key: str, rows: Array, cells: pd.Index) -> dict[str, pd.DataFrame]:
    """Return the analysed cells' rows of each dense table in `obsm`, by key.

    Of the sparse entries, only `edits_key` is included, made dense and cut to one column more than the limit on sites.
    """
    tables = dict(matrix.obsm)
    if edits_key in matrix.sparse_obsm:  # one site too many is enough for a refusal
        tables[edits_key] = pd.DataFrame(matrix.sparse_obsm[edits_key].tocsr()[:, : MOST_SITES + 1].toarray())
    return {key: rows_of(table, rows, cells) for key, table in tables.items()}


def _expressing(matrix: WrittenMatrix, features: Features, rows: Array, notes: Notes) -> Array:
    """Return the mask of the cells, among the matrix's `rows`, that express any gene, and note how many do not."""
    assert matrix.values is not None
    expressing = for_each_cell(
        matrix.values, rows, lambda block: with_values(block, block.data != 0) @ features.is_gene
    )
    if not expressing.all():
        notes.add(f"{counted((~expressing).sum(), 'cell')} with no expression at all left out.")
    return expressing


def note_unused_options(request: Request, dataset: Dataset, notes: Notes) -> None:
    """Add a note for the options that were given but have nothing to act on, and refuse an empty --within column."""
    within = request.settings.within
    # The report would say that the tests were adjusted for it.
    if any(one.name == within and one.values.isna().all() for one in dataset.variables):
        raise TooSmall(f"--within {within}: none of these cells has a value in that column, so it adjusts nothing.")
    given, defaults = vars(request.sources) | vars(request.settings), vars(Sources()) | vars(Settings())
    reasons = [
        (dataset.expression is None, "there is no expression", (*_OF_EXPRESSION, *_OF_MODULES, *_OF_DENSITY)),
        (dataset.expression is None and dataset.latent is None, "there is nothing to lay out", ("tsne",)),
        (dataset.characters is None, "there are no edits", ("sites", "unedited", "unread")),
        (dataset.position is None, "there are no positions", ("sections",)),
        (
            request.sources.clones is None and not dataset.tree_is_built,
            "there are no barcodes",
            ("no_barcode", "clones_within"),
        ),
        (not dataset.downloads, "no collection of gene sets was taken", ("species",)),
        (dataset.tree is None, "there is no tree", ("allow_few_matches", "root_state")),
        ("dynamics" in request.settings.skip, "dynamics is skipped", ("root_state",)),
        ("modules" in request.settings.skip, "modules are skipped", _OF_MODULES),
        ("density" in request.settings.skip, "density is skipped", _OF_DENSITY),
        (dataset.modules is not None, "the modules are given", ("pair_fdr", "min_module_size")),
    ]
    said: set[str] = set()
    for holds, reason, options in reasons:
        if holds and (unused := [one for one in options if given[one] != defaults[one] and one not in said]):
            flags = ", ".join("--" + one.replace("_", "-") for one in unused)
            notes.add(f"{counted(len(unused), 'option')} had no effect, as {reason}.", advice=f"Leave out {flags}.")
            said.update(unused)
