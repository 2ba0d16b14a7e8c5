"""Places edits on the tree, given that an edit is never undone and that a site may go unread (Camin-Sokal)."""

from typing import NamedTuple

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import UNEDITED, UNREAD
from phylovision_cli.model.tree import Tree


class Origins(NamedTuple):
    """One for each largest clade in which all the cells that were read at a site have the same edit."""

    node: Array
    """The common ancestor of those cells."""
    code: Array
    n_read: Array
    is_support: Array
    """It sets two or more cells apart from others of their clone that were read."""


def origins_of(tree: Tree, codes: Array) -> Origins:
    """`codes` are those of one site. The cells that were read in a clade are a slice of all that were."""
    is_read = codes != UNREAD
    read, n_read = codes[is_read], tree.clade_sums(is_read.astype(np.int64))
    first = (np.cumsum(is_read) - is_read)[tree.first_leaf]
    changes = np.append(0, np.cumsum(read[1:] != read[:-1]))
    nodes = np.flatnonzero(n_read)
    start, last = first[nodes], first[nodes] + n_read[nodes] - 1
    is_shared = np.zeros(tree.n_nodes, dtype=bool)
    is_shared[nodes] = (changes[start] == changes[last]) & (read[start] != UNEDITED)
    is_shared[0] &= not tree.is_forest
    largest = np.flatnonzero(is_shared & ~np.append(False, is_shared[tree.parent[1:]]))

    # Nodes with the same slice lie on one path, and the last of them in preorder is the common ancestor.
    size_from, ancestor_from = np.zeros((2, len(read)), dtype=np.int64)
    size_from[first[largest]] = n_read[largest]
    on_path = nodes[n_read[nodes] == size_from[start]]
    np.maximum.at(ancestor_from, first[on_path], on_path)
    is_support = (n_read[largest] > 1) & ~np.isin(largest, tree.clone_roots)
    return Origins(ancestor_from[first[largest]], read[first[largest]], n_read[largest], is_support)


def inner_branches(tree: Tree) -> Array:
    """The mask of the nodes whose branch an edit could support. In a forest, a clone's stem is no branch."""
    is_inner = ~tree.is_leaf
    is_inner[0] = is_inner[tree.clone_roots] = False
    return is_inner


def undivided_sizes(tree: Tree, support: Array) -> Array:
    """For each cell with relatives, the size of its group: the cells that no supported branch parts from it."""
    is_head = support > 0
    is_head[0] = is_head[tree.clone_roots] = True
    head, parents = np.arange(tree.n_nodes).tolist(), tree.parent.tolist()
    for node in np.flatnonzero(~is_head).tolist():
        head[node] = head[parents[node]]
    groups = np.array(head)[tree.leaves[tree.has_relatives]]
    return np.asarray(np.bincount(groups)[groups])
