"""Chooses a tree, and prepares it for the cells that are analysed."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from phylovision_cli.inputs.parts import Origin, WrittenTree
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.tree import Tree


def choose_tree(trees: Mapping[str, WrittenTree | UserError], name: str | None, origin: Origin) -> WrittenTree:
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
    """The tree of `cells` alone: each a leaf, with a length on every branch, no unifurcation, in canonical order."""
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
    tree = tree.pruned(pd.Index(tree.leaf_names).isin(cells))
    if not has_lengths:
        tree = replace(tree, length=np.minimum(tree.length, 1))
    if tree.is_forest:
        tree = _with_equal_stems(tree)
    if tree.is_star:
        notes.add(
            "Tree: it has no inner structure, so no cell is closer kin than another and heritability is not measured."
        )
    return tree.canonical()


def _with_equal_stems(forest: Tree) -> Tree:
    """How long clones have been apart is unknown. It is taken to be as long as a typical one has grown."""
    stem_of_cell = forest.length[forest.clone_roots][forest.clone_of_cell]
    grown = (forest.depth[forest.leaves] - stem_of_cell)[forest.has_relatives]
    stem = np.quantile(grown[grown > 0], 0.5, method="lower") if grown.any() else 1.0
    return replace(forest, length=np.where(forest.parent == 0, stem, forest.length))


def _sound_lengths(lengths: Array, notes: Notes) -> Array:
    if negative := int((lengths < 0).sum()):
        notes.add(f"Tree: {counted(negative, 'negative branch length')} taken as 0.")
    lengths = np.maximum(lengths, 0)
    median = float(np.nanmedian(lengths[1:]))
    if missing := int(np.isnan(lengths).sum()):
        notes.add(f"Tree: {counted(missing, 'missing branch length')} taken as the median, {median:.4g}.")
    return np.nan_to_num(lengths, nan=median)


def _with_leaves_at(tree: Tree, cells: dict[int, str]) -> Tree:
    """The tree with a new leaf, on a branch of no length, at each of these inner nodes."""
    names = np.full(tree.n_nodes, "", dtype=object)
    names[tree.leaves] = tree.leaf_names
    lengths = np.append(tree.length, np.zeros(len(cells)))
    grown = Tree.from_parents(np.append(tree.parent, list(cells)), lengths, [*names, *cells.values()])
    return replace(grown, is_forest=tree.is_forest)
