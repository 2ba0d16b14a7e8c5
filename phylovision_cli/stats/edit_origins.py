"""Finds where a recorder's edits arose on a tree, and which readings are better explained as miscalls.

An edit is never undone (Camin-Sokal parsimony), and a site may go unread.
"""

from typing import NamedTuple

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import UNEDITED, UNREAD
from phylovision_cli.model.tree import Tree

MISCALL_COST = 2
"""A wrong reading counts as this many origins of edits."""


class Origins(NamedTuple):
    """Lists where the edits of one site arose on the tree.

    There is an entry for each largest clade in which all the cells that were read at the site have the same edit.
    """

    node: Array
    """This is the common ancestor of the cells that were read with the edit."""
    code: Array
    n_read: Array
    is_support: Array
    """An origin supports a branch if it sets two or more cells apart from others of their clone that were read."""


def origins_of(tree: Tree, codes: Array) -> Origins:
    """Find where each edit of one site arose, given each cell's allele code at that site.

    The cells that were read in a clade are a slice of all that were read, so no walk over the tree is needed.
    """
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


def supporting_origins(tree: Tree, codes: Array) -> Origins:
    """Return the origins of one site's edits that support a branch, whether as read or once miscalls are allowed."""
    found = [origins_of(tree, codes)]
    if ((trusted := without_miscalls(tree, codes)) != codes).any():
        found.append(origins_of(tree, trusted))
    origins = Origins(*map(np.concatenate, zip(*found, strict=True)))
    supporting = np.flatnonzero(origins.is_support)
    distinct = supporting[np.unique(origins.node[supporting], return_index=True)[1]]
    return Origins(*(values[distinct] for values in origins))


def without_miscalls(tree: Tree, codes: Array) -> Array:
    """Return one site's codes, with the readings that are better explained as wrong marked as unread.

    One wrong reading deep in a clade would hide the edit that founded it, and have that edit arise again beside every
    branch on the way down. So a clade may be taken to have the allele of most of its cells, with the other readings
    wrong. The clades are chosen that make the origins and the wrong readings fewest together.
    """
    is_read = codes != UNREAD
    allele, n_agreeing = _majorities(tree, codes)
    n_wrong = tree.clade_sums(is_read.astype(np.int64)) - n_agreeing
    origins, nodes = origins_of(tree, codes).node, np.arange(tree.n_nodes)
    origins_before = np.append(0, np.cumsum(np.bincount(origins, minlength=tree.n_nodes)))
    n_origins = origins_before[nodes + tree.subtree_size] - origins_before[nodes]
    saving = n_origins - 1 - MISCALL_COST * n_wrong
    can_save = (allele > UNEDITED) & (n_agreeing > n_wrong) & (saving > 0)
    can_save[0] &= not tree.is_forest

    # From the leaves up, a clade replaces those chosen inside it if it saves more than they do together.
    chosen = list[int]()
    for node in np.flatnonzero(can_save)[::-1].tolist():
        first_inside, end = len(chosen), node + tree.subtree_size[node]
        while first_inside and chosen[first_inside - 1] < end:
            first_inside -= 1
        if saving[node] > saving[chosen[first_inside:]].sum():
            chosen[first_inside:] = [node]
    kept = codes.copy()
    for node in chosen:
        clade = kept[tree.first_leaf[node] : tree.first_leaf[node] + tree.leaf_count[node]]
        clade[clade != allele[node]] = UNREAD
    return kept


def _majorities(tree: Tree, codes: Array) -> tuple[Array, Array]:
    """Return a code for each node, and how many of its cells have it. It is that of most read cells, if one is.

    A code that most cells have also wins the vote on each of its bits, and each vote is one sum over clades.
    """
    read = np.flatnonzero(codes != UNREAD)
    votes, winner = np.zeros(tree.n_leaves, dtype=np.int64), np.zeros(tree.n_nodes, dtype=np.int64)
    for bit in range(int(codes.max(initial=0)).bit_length()):
        votes[read] = 2 * (codes[read] >> bit & 1) - 1
        winner |= (tree.clade_sums(votes) > 0) << bit
    by_code = np.sort(codes[read].astype(np.int64) * tree.n_leaves + read)
    first = winner * tree.n_leaves + tree.first_leaf
    return winner, np.searchsorted(by_code, first + tree.leaf_count) - np.searchsorted(by_code, first)
