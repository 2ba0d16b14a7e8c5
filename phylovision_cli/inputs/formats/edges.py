"""Reads trees that are given as edges: a parent-child table, networkx's edge list, or a graph from TreeData."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.inputs.fields import (
    MISSING,
    UNNAMED,
    Row,
    as_float,
    as_frame,
    column_key,
    column_place,
    heads_alleles,
    n_filled,
    parse_numbers,
    with_corner,
)
from phylovision_cli.inputs.parts import WrittenTable, WrittenTree
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import TooSmall, UserError, examples
from phylovision_cli.model.names import is_number

_LENGTH_NAMES = (
    *("length", "branch_length", "edge_length", "branchlength", "lengths", "brlen", "blen", "len", "bl"),
    *("distance", "dist", "weight"),
)
_PARENT_NAMES = ("parent", "parent_id", "from", "source", "ancestor", "mother")
_LABEL_NAMES = ("label", "tip_label")
_CHILD_NAMES = ("child", "child_id", "to", "target", "descendant", "daughter", "node", "cell", "id")
_NETWORKX_EDGE = re.compile(r"(\S+?)[\s,;]+(\S+?)[\s,;]+\"?\{(.*)\}\"?\s*")
_ATTRIBUTE = re.compile(r"""['"]([^'"]+)['"]: *(?:np\.\w+\()?([^,)]+)""")

Attributes = Mapping[str, Any]


def tree_of_table(table: WrittenTable) -> WrittenTree:
    """Build a tree from a table with a row for each edge: a parent, a child and perhaps a branch length."""
    place = str(table.origin)
    rows = table.rows[next((start for start, row in enumerate(table.rows) if n_filled(row) > 1), len(table.rows)) :]
    if len(rows) < 2:
        raise UserError(f"{place}: not a tree. Expected Newick, NEXUS, TreeData or a table of parents and children.")
    header = with_corner([column_key(field) for field in rows[0]], len(rows[-1]))
    parent, child, length = (column_place(header, names) for names in (_PARENT_NAMES, _CHILD_NAMES, _LENGTH_NAMES))
    if parent is None or child is None:
        if heads_alleles(header):
            raise UserError(f"{place}: is an allele table, not a tree. Give it as --characters, and a tree is built.")
        edges, parent, child, length = _columns_by_content(rows)
        header = [f"column {column + 1}" for column in edges.columns]
    else:
        edges = as_frame(rows[1:], len(header))
    edges = edges.apply(lambda column: column.str.normalize("NFC"))
    edges = edges[~edges[parent].isin(MISSING) & (edges[parent] != edges[child])]
    lengths = [np.nan] * len(edges) if length is None else _lengths(edges[length], place)
    tree = _tree_of_edges(edges[parent].tolist(), edges[child].tolist(), lengths, place)
    # Inner nodes are often numbered, and so may unrelated cells be.
    tree = replace(tree, inner_names={node: name for node, name in tree.inner_names.items() if not is_number(name)})
    others = [name for column, name in enumerate(header) if name and column not in (parent, child)]
    tree = _with_unused(tree, others)
    label = column_place(header, _LABEL_NAMES)
    return tree if label is None else _with_labels(tree, edges[label].set_axis(edges[child]))


def _columns_by_content(rows: list[Row]) -> tuple[pd.DataFrame, int, int, int | None]:
    """Find the columns of an edge table from their values, where the headings are absent or unknown.

    Return the edges, and the indices of the columns of parents, children and lengths (None if there are no lengths).
    """
    first = with_corner(rows[0], len(rows[-1]))
    has_row_names = UNNAMED.fullmatch(first[0]) is not None and len(first) > 2
    # A first row that joins no other is a header.
    has_header = has_row_names or set(first[:2]).isdisjoint(field for row in rows[1:] for field in row[:2])
    edges = as_frame([row[has_row_names:] for row in rows[has_header:]], 2)
    # Only parents repeat, which tells the columns apart.
    parent, child = (1, 0) if edges[1].duplicated().sum() > edges[0].duplicated().sum() else (0, 1)
    return edges, parent, child, 2 if edges.shape[1] > 2 and any(map(is_number, edges[2])) else None


def _with_labels(tree: WrittenTree, labels: pd.Series) -> WrittenTree:
    """Return the tree with its leaves renamed by `labels`, if they are only numbered and their labels are unique.

    Otherwise return it unchanged. `labels` is indexed by the nodes' numbers.

    R's tidytree numbers the nodes, and names the leaves in a column of its own.
    """
    names = labels[list(tree.leaf_names)]
    is_numbered = all(name.isdigit() for name in tree.leaf_names)
    return replace(tree, leaf_names=tuple(names)) if is_numbered and names.is_unique else tree


def _lengths(texts: pd.Series, place: str) -> list[float]:
    """Parse a column of branch lengths, with NaN for missing ones, and refuse any other text."""
    lengths = parse_numbers(texts, f"{place}, branch lengths")
    strays = texts[~np.isfinite(lengths) & ~texts.isin(MISSING)]
    if len(strays):
        raise UserError(f"{place}: these are not branch lengths: {examples(strays)}.")
    return list(lengths)


def tree_of_edge_list(lines: Iterable[str], place: str) -> WrittenTree | None:
    """Build a tree from networkx's lines `parent child {'length': 1.5}`, or return None for any other text."""
    below: dict[str, dict[str, Attributes]] = {}
    for line in (line for line in lines if line.strip() and line[0] != "#"):
        if not line.rstrip().endswith(("}", '}"')) or not (edge := _NETWORKX_EDGE.fullmatch(line)):
            return None
        below.setdefault(edge[1], {})[edge[2]] = dict(_ATTRIBUTE.findall(edge[3]))
    return tree_of_graph(below, {}, place) if below else None


def tree_of_graph(
    below: Mapping[Any, Mapping[Any, Attributes]], nodes: Mapping[Any, Attributes], place: str
) -> WrittenTree:
    """Build a tree from a directed graph, whose `adj` and `nodes` in networkx are `below` and `nodes`.

    Branch lengths are those of the edges, or else the differences of the nodes' `time` or `depth`. Without any of these
    they are NaN. A graph with no edges raises TooSmall.
    """
    edges = [(parent, child, given) for parent, children in below.items() for child, given in children.items()]
    if not edges:
        raise TooSmall(f"{place}: too small to analyse; it has no branches.")
    keys = {column_key(key): key for *_, given in edges for key in given}
    lengths = np.full(len(edges), np.nan)
    if length_key := next((keys[name] for name in _LENGTH_NAMES if name in keys), None):
        lengths = _numbers(given.get(length_key) for *_, given in edges)
    for key in ("time", "depth"):
        if np.isnan(lengths).all():
            starts, ends = (
                _numbers(nodes.get(str(edge[end]), nodes.get(edge[end], {})).get(key) for edge in edges)
                for end in (0, 1)
            )
            lengths = np.abs(ends - starts)
    tree = _tree_of_edges([str(edge[0]) for edge in edges], [str(edge[1]) for edge in edges], list(lengths), place)
    return _with_unused(tree, list(keys.values()))


def _with_unused(tree: WrittenTree, others: list[str]) -> WrittenTree:
    """Return the tree with a remark that names `others`, its edges' unused attributes, in place of any remarks.

    A tree that has any branch length, or no such attributes, is returned unchanged.
    """
    if not others or not np.isnan(tree.length[1:]).all():
        return tree
    return replace(tree, remarks=(f"Tree: its edges have no length; {examples(others)} went unused.",))


def _numbers(values: Iterable[object]) -> Array:
    """Convert the values to an array of floats, with NaN for any that is not a finite number."""
    numbers = np.fromiter(map(as_float, values), np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _tree_of_edges(parents: list[str], children: list[str], lengths: list[float], place: str) -> WrittenTree:
    """Build a tree from its edges' parents, children and lengths, refusing cycles, several parents or several roots."""
    below = pd.Index(children, dtype=object)
    if below.has_duplicates:
        repeated = below[below.duplicated()].unique()
        raise UserError(f"{place}: not a tree; these have several parents: {examples(repeated)}.")
    roots = pd.Index(parents, dtype=object).difference(below)
    if len(roots) != 1:
        raise UserError(
            f"{place}: a tree has one root, but this has {len(roots)} ({examples(roots)}). "
            "A table of edges needs columns named parent and child."
        )
    nodes = roots.append(below)
    names = list(nodes)
    tree = WrittenTree.of_nodes(np.append(-1, nodes.get_indexer(parents)), np.append(0.0, lengths), names, names)
    if tree.n_nodes < len(nodes):
        raise UserError(f"{place}: not a tree; {len(nodes) - tree.n_nodes} nodes hang on a cycle.")
    return tree
