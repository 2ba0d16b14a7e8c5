"""Trees given as edges: a parent-child table, or a graph from TreeData."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from phylovision_cli.inputs.formats.delimited import as_table, column_key, column_place, n_filled, read_rows
from phylovision_cli.inputs.numbers import MISSING, is_number, parse_numbers
from phylovision_cli.model.errors import UserError, examples
from phylovision_cli.model.tree import Tree

LENGTH_NAMES = ("length", "branch_length", "branch.length", "edge.length", "edge_length", "distance", "weight")
_PARENT_NAMES = ("parent", "parent_id", "from", "source", "ancestor", "mother")
_LABEL_NAMES = ("label", "tip_label")
_CHILD_NAMES = ("child", "child_id", "to", "target", "descendant", "daughter", "node", "cell", "id")


def read_edge_table(path: Path) -> Tree:
    rows = [row for _, row in read_rows(path)]
    rows = rows[next((place for place, row in enumerate(rows) if n_filled(row) > 1), len(rows)) :]
    if not rows:
        raise UserError(f"{path}: not a tree. Expected Newick, NEXUS, TreeData or a table of parents and children.")
    header = [column_key(field) for field in rows[0]]
    header = [""] * (len(rows[-1]) == len(header) + 1) + header
    parent, child, length = (column_place(header, names) for names in (_PARENT_NAMES, _CHILD_NAMES, LENGTH_NAMES))
    has_header = parent is not None and child is not None
    table = as_table(rows[has_header:], len(header))
    if table.empty:
        raise UserError(f"{path}: the table has no edges.")
    if not has_header:
        # Only parents repeat, which tells the columns apart.
        parent, child = (1, 0) if table[1].duplicated().sum() > table[0].duplicated().sum() else (0, 1)
        length = 2 if table.shape[1] > 2 and is_number(table[2].iloc[-1]) else None
    table = table[~table[parent].isin(MISSING) & (table[parent] != table[child])]
    lengths = [np.nan] * len(table) if length is None else _lengths(table[length], path)
    tree = tree_of_edges(table[parent].tolist(), table[child].tolist(), lengths, str(path))
    if has_header and (label := column_place(header, _LABEL_NAMES)) is not None:
        tree = _with_labels(tree, table[label].set_axis(table[child]))
    return tree


def _with_labels(tree: Tree, labels: pd.Series) -> Tree:
    """R's tidytree numbers the nodes, and names the leaves in a column of its own."""
    names = labels[list(tree.leaf_names)]
    is_numbered = all(name.isdigit() for name in tree.leaf_names)
    return replace(tree, leaf_names=tuple(names)) if is_numbered and names.is_unique else tree


def _lengths(texts: pd.Series, path: Path) -> list[float]:
    lengths = parse_numbers(texts, f"{path}, branch lengths")
    strays = texts[~np.isfinite(lengths) & ~texts.isin(MISSING)]
    if len(strays):
        raise UserError(f"{path}: these are not branch lengths: {examples(strays)}.")
    return list(lengths)


def tree_of_edges(parents: list[str], children: list[str], lengths: Sequence[float], place: str) -> Tree:
    below = pd.Index(children)
    if below.has_duplicates:
        raise UserError(f"{place}: not a tree; these have several parents: {examples(below[below.duplicated()])}.")
    roots = pd.Index(parents).difference(below)
    if len(roots) != 1:
        raise UserError(
            f"{place}: a tree has one root, but this has {len(roots)} ({examples(roots)}). "
            "A table of edges needs columns named parent and child."
        )
    nodes = roots.append(below)
    tree = Tree.from_parents(np.append(-1, nodes.get_indexer(parents)), np.append(0.0, lengths), list(nodes))
    if tree.n_nodes < len(nodes):
        raise UserError(f"{place}: not a tree; {len(nodes) - tree.n_nodes} nodes hang on a cycle.")
    return tree
