"""Chooses a tree, or joins many clones into a forest, and prepares it for the cells that are analysed.

A forest is made from the clones' trees, or from barcodes, where each clone is a star.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.inputs.fields import as_float
from phylovision_cli.inputs.matching.columns import UserColumn
from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.inputs.parts import Origin, WrittenTree
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import MOST_LEGIBLE_LEVELS, Variable
from phylovision_cli.model.messages import Notes, TooSmall, UserError, counted, examples
from phylovision_cli.model.names import natural_key
from phylovision_cli.model.tree import Tree

_TREEDATA_LABEL = "tree"


def choose_tree(trees: Mapping[str, WrittenTree | UserError], name: str | None, origin: Origin) -> WrittenTree:
    """Return the tree called `name`, or the only one, refusing a tree whose leaf names repeat."""
    if not trees:
        raise UserError(f"{origin}: holds no tree.")
    if name is not None and name not in trees:
        raise UserError(f"{origin}: no tree is called {name!r}. It has {examples(trees, 10)}.")
    if name is None and len(trees) > 1:
        raise UserError(
            f"{origin}: holds {len(trees):,} trees ({examples(trees, 10)}). "
            "Choose one with --tree-name, pool them with --forest, or run each with phylovision batch."
        )
    tree = trees[name or next(iter(trees))]
    if isinstance(tree, UserError):
        raise tree
    names = pd.Index(tree.leaf_names)
    if len(repeats := names[names.duplicated() & (names != "")].unique()):
        raise UserError(
            f"{origin}: {counted(len(repeats), 'leaf name')} repeated: {examples(repeats)}. Make each unique."
        )
    return tree


def prepare_tree(written: WrittenTree, cells: pd.Index, notes: Notes) -> Tree:
    """Prune a tree to `cells`, and return it in canonical order, with a length on every branch and no unifurcation.

    A cell that names an inner node becomes a leaf there, at distance 0. A negative length becomes 0 and a missing one
    the median; if no length is positive, each branch counts as 1. The clones of a forest all get stems of one length.
    """
    for remark in written.remarks:
        notes.add(remark)
    has_lengths = bool((written.length > 0).any())
    if not has_lengths:
        notes.add("Tree: no branch lengths, so each branch counts as 1.")
    lengths = _sound_lengths(written.length, notes) if has_lengths else np.ones(written.n_nodes)
    tree = Tree(written.parent, lengths, written.leaf_names, is_forest=written.is_forest)
    not_leaves = set(cells.difference(written.leaf_names))
    if inner := {node: name for node, name in written.inner_names.items() if name in not_leaves}:
        notes.add(f"Tree: {counted(len(inner), 'cell')} on inner nodes taken as leaves there, at distance 0.")
        tree = _with_leaves_at(tree, inner)
    if unary := int((tree.n_children == 1).sum()):
        notes.add(f"Tree: {counted(unary, 'node')} with one child collapsed.")
    if tree.is_forest and written.is_built:  # before pruning, so that all cells stay at one recorder time
        tree = _with_equal_stems(tree)
    tree = tree.pruned(pd.Index(tree.leaf_names).isin(cells))
    if not has_lengths:
        tree = replace(tree, length=np.minimum(tree.length, 1))
    if tree.is_forest and not written.is_built:
        tree = _with_equal_stems(tree)
    if tree.is_star:
        notes.add(
            "Tree: it has no inner structure, so no cell is closer kin than another and heritability is not measured."
        )
    return tree.canonical()


def _with_equal_stems(forest: Tree) -> Tree:
    """Give every clone of a forest the same stem length: the median depth of cells below their clone's root.

    How long clones have been apart is unknown, so it is taken to be as long as a typical one has grown.
    """
    stem_of_cell = forest.length[forest.clone_roots][forest.clone_of_cell]
    grown = (forest.depth[forest.leaves] - stem_of_cell)[forest.has_relatives]
    stem = np.quantile(grown[grown > 0], 0.5, method="lower") if grown.any() else 1.0
    return replace(forest, length=np.where(forest.parent == 0, stem, forest.length))


def _sound_lengths(lengths: Array, notes: Notes) -> Array:
    """Return the branch lengths with 0 for negative ones and the median for missing ones, and note both."""
    if negative := int((lengths < 0).sum()):
        notes.add(f"Tree: {counted(negative, 'negative branch length')} taken as 0.")
    lengths = np.maximum(lengths, 0)
    median = float(np.nanmedian(lengths[1:]))
    if missing := int(np.isnan(lengths).sum()):
        notes.add(f"Tree: {counted(missing, 'missing branch length')} taken as the median, {median:.4g}.")
    return np.nan_to_num(lengths, nan=median)


def _with_leaves_at(tree: Tree, cells: dict[int, str]) -> Tree:
    """Add a leaf, on a branch of length 0, at each inner node that `cells` maps to a cell's name."""
    names = np.full(tree.n_nodes, "", dtype=object)
    names[tree.leaves] = tree.leaf_names
    lengths = np.append(tree.length, np.zeros(len(cells)))
    grown = Tree.from_parents(np.append(tree.parent, list(cells)), lengths, [*names, *cells.values()])
    return replace(grown, is_forest=tree.is_forest)


def joined_trees(trees: Mapping[str, WrittenTree | UserError], origin: Origin) -> WrittenTree:
    """Join the clones' trees into a forest under one new root, refusing a leaf name that occurs twice."""
    parents, lengths, start = [np.array([-1])], [np.zeros(1)], 1
    inner_names, clone_of = dict[int, str](), dict[str, str]()
    leaf_names, remarks = list[str](), list[str]()
    derived = dict[str, dict[str, Any]]()
    for name, tree in trees.items():
        if isinstance(tree, UserError):
            raise tree
        for leaf in filter(None, tree.leaf_names):
            if leaf in clone_of:
                where = f"twice in {name!r}" if clone_of[leaf] == name else f"in both {clone_of[leaf]!r} and {name!r}"
                raise UserError(f"{origin}: the leaf {leaf!r} is {where}. In a forest each cell has one place.")
            clone_of[leaf] = name
        parents.append(np.append(0, tree.parent[1:] + start))
        lengths.append(tree.length)
        inner_names |= {node + start: label for node, label in tree.inner_names.items()}
        leaf_names += tree.leaf_names
        remarks += tree.remarks
        for key, values in ({_TREEDATA_LABEL: dict.fromkeys(tree.leaf_names, name)} | tree.derived).items():
            derived.setdefault(key, {}).update(values)
        start += tree.n_nodes
    return WrittenTree(
        np.concatenate(parents),
        np.concatenate(lengths),
        tuple(leaf_names),
        inner_names,
        tuple(dict.fromkeys(remarks)),
        tuple(trees),
        derived,
        is_forest=True,
    )


def labels_of_trees(forest: WrittenTree) -> pd.Series:
    """Return the name of the tree that each leaf of a forest is in, indexed by the leaf's name."""
    labels = pd.Series(np.array(forest.clone_names, dtype=object)[forest.clone_of_cell], forest.leaf_names)
    return labels.drop("", errors="ignore")


def restating_tree(columns: dict[str, UserColumn], tree: WrittenTree, notes: Notes) -> list[str]:
    """Return the names of the columns that repeat what the tree says, and add a note for each.

    A column does so if its values, where it has any, are those of its namesake in `tree.derived`, as with TreeData's
    `tree` and pycea's `clade` and `depth`.
    """
    found = []
    for name in sorted(tree.derived.keys() & columns.keys()):
        ours, theirs = as_texts(columns[name].values).align(as_texts(pd.Series(tree.derived[name])), join="inner")
        differ = (ours != theirs) & (ours != "")
        if len(ours) and np.allclose(list(map(as_float, ours[differ])), list(map(as_float, theirs[differ]))):
            notes.add(f"Column {name!r} follows from the tree, so it is not tested on it.", column=name)
            found.append(name)
    return found


def stars(labels: pd.Series, option: str) -> WrittenTree:
    """Build a forest from barcodes, with a star-shaped clone for each label that several cells share.

    `labels` is indexed by the cells' names. Other cells hang from the root alone. Every branch has length 1. Fewer than
    two such clones raise TooSmall.
    """
    has_relatives = (labels.duplicated(keep=False) & (labels != "")).to_numpy()
    clone, names = pd.factorize(labels[has_relatives])
    if len(names) < 2:
        raise TooSmall(
            f"--clones {option}: it gives {counted(len(names), 'clone')} of two cells or more, and needs several."
        )
    of_cells = np.zeros(len(labels), dtype=np.int64)
    of_cells[has_relatives] = 1 + clone
    parent = np.concatenate([[-1], np.zeros(len(names), dtype=np.int64), of_cells])
    tree = Tree.from_parents(parent, np.ones(len(parent)), [""] * (1 + len(names)) + list(labels.index))
    return WrittenTree(tree.parent, tree.length, tree.leaf_names, is_forest=True)


def note_clones(labels: pd.Series, name: str, notes: Notes) -> None:
    """Note the number of clones, the largest, and the cells in none. `labels` has each cell's clone, or ""."""
    sizes = labels[labels != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    largest = f"the largest {examples(sizes.index[:1])} with {counted(sizes.iloc[0], 'cell')}"
    facts = [f"{counted((sizes > 1).sum(), 'clone')} of two cells or more, {largest}"]
    for count, what in (((sizes == 1).sum(), "without relatives"), ((labels == "").sum(), "without a barcode")):
        facts += [f"{counted(count, 'cell')} {what}"] * bool(count)
    notes.add("; ".join(facts) + ".", column=name)


def clone_variable(name: str, labels: pd.Series, forest: Tree, source: str | None) -> Variable:
    """Return the variable that gives each cell's clone: categorical, or text if there are too many to colour.

    `source` names the column of samples whose values are part of the labels, if any.
    """
    values = labels.reindex(forest.leaf_names).reset_index(drop=True).astype(object)
    values = values.where(values != "").groupby(forest.clone_of_cell).transform("first")
    if values.nunique() <= MOST_LEGIBLE_LEVELS:
        values = values.astype(pd.CategoricalDtype(sorted(values.dropna().unique(), key=natural_key)))
    return Variable(name, values, circular=True, source=source)
