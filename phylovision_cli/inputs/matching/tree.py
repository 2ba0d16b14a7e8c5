"""Reads a tree from any form, and prepares it for the cells that are analysed."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from phylovision_cli.inputs.formats.edges import read_edge_table
from phylovision_cli.inputs.formats.newick import parse_trees
from phylovision_cli.inputs.formats.text import read_text, suffix_of
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.errors import UserError, counted, examples
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.tree import Tree

_TABLE_SUFFIXES = (".tsv", ".csv", ".xlsx")


def read_text_trees(path: Path) -> dict[str, Tree]:
    """Every tree in the file, as written."""
    if path.is_dir():
        raise UserError(f"{path}: is a folder. For a folder of trees, use phylovision batch.")
    if suffix_of(path) not in _TABLE_SUFFIXES:
        text = read_text(path)
        if re.match(r"\s*([(\[]|#nexus)", text, re.IGNORECASE) or ("(" in text and text.rstrip().endswith(";")):
            return parse_trees(text, path)
    return {"1": read_edge_table(path)}


def choose_tree(trees: dict[str, Tree], name: str | None, path: Path) -> Tree:
    if not trees:
        raise UserError(f"{path}: holds no tree.")
    if name is not None and name not in trees:
        raise UserError(f"{path}: no tree is called {name!r}. It has {examples(trees, 10)}.")
    if name is None and len(trees) > 1:
        raise UserError(
            f"{path}: holds {len(trees):,} trees ({examples(trees, 10)}). "
            "Choose one with --tree-name, or run them all with phylovision batch."
        )
    tree = trees[name or next(iter(trees))]
    names = pd.Index(tree.leaf_names)
    repeats = names[names.duplicated() & (names != "")].unique()
    if len(repeats):
        raise UserError(
            f"{path}: {counted(len(repeats), 'leaf name')} repeated: {examples(repeats)}. Make each unique."
        )
    return tree


def prepare_tree(tree: Tree, keep: Array, notes: Notes) -> Tree:
    """The cells of the mask `keep`, with a length on every branch, no unifurcation, and in canonical order."""
    if unary := int((tree.n_children == 1).sum()):
        notes.add(f"Tree: {counted(unary, 'node')} with one child collapsed.")
    if (tree.length > 0).any():
        tree = _with_sound_lengths(tree, notes).pruned(keep)
    else:
        notes.add("Tree: no branch lengths, so each branch counts as 1.")
        tree = tree.pruned(keep)
        tree = replace(tree, length=np.append(0.0, np.ones(tree.n_nodes - 1)))
    if tree.is_star:
        notes.add(
            "Tree: it has no inner structure, so no cell is closer kin than another and heritability is not measured."
        )
    return tree.canonical()


def _with_sound_lengths(tree: Tree, notes: Notes) -> Tree:
    if negative := int((tree.length < 0).sum()):
        notes.add(f"Tree: {counted(negative, 'negative branch length')} taken as 0.")
    lengths = np.maximum(tree.length, 0)
    median = float(np.nanmedian(lengths[1:]))
    if missing := int(np.isnan(lengths).sum()):
        notes.add(f"Tree: {counted(missing, 'missing branch length')} taken as the median, {median:.4g}.")
    return replace(tree, length=np.nan_to_num(lengths, nan=median))
