"""Defines `Tree`, the rooted lineage tree, as a few arrays in preorder."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.names import hash_ranks

LONGEST_BRANCH = 1e30
"""Longer branches are refused, because the report holds sums of lengths in float32, which ends near 3e38."""


@dataclass(frozen=True, eq=False)
class Tree:
    """A Tree is a rooted lineage tree whose leaves are the cells, held as arrays with one entry for each node.

    Nodes are numbered in preorder, so a parent comes before its children. Cells are numbered in the order of their
    leaves, so every clade is a slice of the cells.
    """

    parent: Array
    """This gives each node's parent. The root is node 0, and its parent is -1."""
    length: Array
    """This gives the length of the branch above each node, which is 0 for the root."""
    leaf_names: tuple[str, ...]
    is_forest: bool = field(default=False, kw_only=True)
    """If true, the root is not a real ancestor, and only joins separate clones.

    A leaf directly under it is a cell with no known relative.
    """

    def __post_init__(self) -> None:
        if len(too_long := self.length[self.length > LONGEST_BRANCH]):
            raise UserError(
                f"The tree has a branch of length {too_long.max():.3g}, and the limit is {LONGEST_BRANCH:.0e}. "
                "Mend that length, or give all of them in a larger unit."
            )

    @property
    def n_nodes(self) -> int:
        return len(self.parent)

    @property
    def n_leaves(self) -> int:
        return len(self.leaf_names)

    @cached_property
    def n_children(self) -> Array:
        """Return the number of children of each node."""
        return np.bincount(self.parent[1:], minlength=self.n_nodes)

    @cached_property
    def is_leaf(self) -> Array:
        """Return the mask of the nodes that are leaves."""
        return np.asarray(self.n_children == 0)

    @cached_property
    def leaves(self) -> Array:
        """Return the node number of each cell, in cell order."""
        return np.flatnonzero(self.is_leaf)

    @cached_property
    def children(self) -> list[list[int]]:
        """Return the list of each node's children."""
        children: list[list[int]] = [[] for _ in range(self.n_nodes)]
        for node, parent in enumerate(self.parent[1:].tolist(), start=1):
            children[parent].append(node)
        return children

    @cached_property
    def subtree_size(self) -> Array:
        """Return the number of nodes in each node's subtree, which is the nodes `node : node + subtree_size[node]`."""
        size, parents = [1] * self.n_nodes, self.parent.tolist()
        for node in range(self.n_nodes - 1, 0, -1):
            size[parents[node]] += size[node]
        return np.array(size)

    @cached_property
    def first_leaf(self) -> Array:
        """Return the index of the first cell under each node.

        The node's clade is the `leaf_count[node]` cells from there on.
        """
        return np.asarray(np.cumsum(self.is_leaf) - self.is_leaf)

    @cached_property
    def leaf_count(self) -> Array:
        """Return the number of cells under each node, which is 1 for a leaf."""
        return self.clade_sums(np.ones(self.n_leaves, dtype=np.int64))

    @cached_property
    def depth(self) -> Array:
        """Return each node's distance from the root, as a sum of branch lengths."""
        return self.path_sums(self.length)

    @cached_property
    def split_depth(self) -> Array:
        """Return, for each cell but the last, the depth of its common ancestor with the next cell.

        The common ancestor of cells i < j lies at depth `split_depth[i:j].min()`.
        """
        return np.asarray(self.depth[self.parent[self.leaves[:-1] + 1]])

    @cached_property
    def is_star(self) -> bool:
        """Return whether no inner branch has any length, so that the tree says nothing of who is related to whom.

        In a forest the branches that lead to whole clones count as inner ones, so two clones of several cells are no
        star. Cells without relatives are ignored.
        """
        if self.is_forest and self.has_relatives.any() and not self.has_relatives.all():
            return self.pruned(self.has_relatives).is_star
        return not self.split_depth.any()

    @cached_property
    def is_barcoded(self) -> bool:
        """Tell whether this is a forest whose clones have no inner branches, as barcodes give."""
        return self.is_forest and bool((self.parent[~self.is_leaf] <= 0).all())

    @cached_property
    def clone_roots(self) -> Array:
        """Return the root node of each clone. A tree that is not a forest is one clone."""
        return np.flatnonzero(self.parent == 0) if self.is_forest else np.zeros(1, dtype=np.int64)

    @cached_property
    def clone_of_cell(self) -> Array:
        """Return each cell's clone, as an index into `clone_roots`."""
        return np.repeat(np.arange(len(self.clone_roots)), self.leaf_count[self.clone_roots])

    @cached_property
    def has_relatives(self) -> Array:
        """Return the mask of the cells that are not alone in their clone."""
        return self.with_relatives(np.ones(self.n_leaves, dtype=bool))

    def with_relatives(self, cells: Array) -> Array:
        """Narrow the mask `cells` to the cells that share their clone with another cell of the mask."""
        return np.asarray(cells & (np.bincount(self.clone_of_cell, cells)[self.clone_of_cell] > 1))

    def path_sums(self, per_node: Array) -> Array:
        """Return, for each node, the sum of `per_node` over the node itself and all its ancestors."""
        sums, parents = per_node.tolist(), self.parent.tolist()
        for node in range(1, self.n_nodes):
            sums[node] += sums[parents[node]]
        return np.array(sums)

    @cached_property
    def level(self) -> Array:
        """Return each node's number of steps from the root."""
        return self.path_sums(np.ones(self.n_nodes, dtype=np.int64)) - 1

    def by_level(self, nodes: Array) -> list[Array]:
        """Group `nodes` by their number of steps from the root, shallowest first, as arrays of indices into `nodes`."""
        order = np.argsort(self.level[nodes], kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.level[nodes][order])) + 1)

    def common_ancestor(self, first_cell: int, last_cell: int) -> int:
        """Return the node that is the most recent common ancestor of two cells, with `first_cell` <= `last_cell`."""
        return int(
            np.flatnonzero((self.first_leaf <= first_cell) & (self.first_leaf + self.leaf_count > last_cell))[-1]
        )

    def clade_sums(self, per_cell: Array) -> Array:
        """Return, for each node, the sum of `per_cell` over the cells of its clade. Cells are the first axis."""
        running = np.cumsum(per_cell, axis=0)
        running = np.concatenate([np.zeros_like(running[:1]), running])
        past_last_leaf = np.append(self.first_leaf, self.n_leaves)[np.arange(self.n_nodes) + self.subtree_size]
        return np.asarray(running[past_last_leaf] - running[self.first_leaf])

    def pruned(self, keep: Array) -> Self:
        """Return the tree of only the cells in the mask `keep`.

        A node that is left with one child is removed, and its branch length is added to that child's. A forest of which
        only one clone remains becomes a plain tree.
        """
        alive = self.clade_sums(keep.astype(np.int64)) > 0
        living_children = np.bincount(self.parent[1:][alive[1:]], minlength=self.n_nodes)
        stays = alive & (living_children != 1)
        parents, lengths, staying = self.parent.tolist(), self.length.tolist(), stays.tolist()
        for node in range(1, self.n_nodes):
            above = parents[node]
            if not staying[above]:
                parents[node] = parents[above]
                lengths[node] += lengths[above]
        names = tuple(name for name, kept in zip(self.leaf_names, keep, strict=True) if kept)
        tree = self._of_nodes(np.flatnonzero(stays), np.array(parents), np.array(lengths), names)
        return replace(tree, is_forest=self.is_forest and staying[0])

    def canonical(self) -> Self:
        """Return the same tree with its children in a standard order, whatever order the input file had.

        Children are sorted by their number of cells, and then by a hash of their cells' names.
        """
        least_rank = np.full(self.n_nodes, self.n_leaves)
        least_rank[self.leaves] = hash_ranks(self.leaf_names)
        ranks, parents = least_rank.tolist(), self.parent.tolist()
        for node in range(self.n_nodes - 1, 0, -1):
            ranks[parents[node]] = min(ranks[parents[node]], ranks[node])
        keys = list(zip(self.leaf_count.tolist(), ranks, strict=True))
        order = preorder([sorted(children, key=keys.__getitem__) for children in self.children], root=0)
        names = tuple(self.leaf_names[cell] for cell in self.first_leaf[order[self.is_leaf[order]]])
        return replace(self._of_nodes(order, self.parent, self.length, names), is_forest=self.is_forest)

    @classmethod
    def from_parents(cls, parent: Array, length: Array, names: list[str]) -> Self:
        """Build a tree from each node's parent, branch length and name, with the nodes in any order.

        The one root has the parent -1, and nodes that it does not reach are left out.
        """
        children: list[list[int]] = [[] for _ in parent]
        for node, above in enumerate(parent.tolist()):
            if above >= 0:
                children[above].append(node)
        order = preorder(children, root=int(np.argmin(parent)))
        return cls._of_nodes(order, parent, length, tuple(names[node] for node in order if not children[node]))

    @classmethod
    def of_stored(cls, stored: Mapping[str, Any], cells: Iterable[str]) -> Self:
        """Rebuild a tree from the arrays that `results.h5ad` stores, with `cells` as the names of its leaves."""
        return cls(stored["parent"], stored["length"], tuple(cells), is_forest=bool(stored.get("is_forest")))

    @classmethod
    def _of_nodes(cls, order: Array, parent: Array, length: Array, names: tuple[str, ...]) -> Self:
        """Build a tree from the nodes listed in `order`, which is a preorder, and number them from 0."""
        new_number = np.empty(len(parent), dtype=np.int64)
        new_number[order] = np.arange(len(order))
        return cls(np.append(-1, new_number[parent[order[1:]]]), np.append(0.0, length[order[1:]]), names)


def collapse_edges(tree: Tree, collapse: Array) -> Tree:
    """Return the tree without the inner nodes in the mask `collapse`, as when no edit marks a division.

    Their children join the node above, making polytomies, and a removed node's branch length is added to theirs. The
    root always stays.
    """
    gone = (collapse & ~tree.is_leaf).tolist()
    gone[0] = False
    parents, lengths = tree.parent.tolist(), tree.length.tolist()
    for node in range(1, tree.n_nodes):
        if gone[above := parents[node]]:
            parents[node], lengths[node] = parents[above], lengths[node] + lengths[above]
    stays = ~np.array(gone)
    number = np.cumsum(stays) - 1
    return Tree(np.append(-1, number[np.array(parents)[stays][1:]]), np.array(lengths)[stays], tree.leaf_names)


def preorder(children: list[list[int]], root: int) -> Array:
    """Return the nodes under `root` in preorder (each node before its children), without recursion."""
    order, stack = [], [root]
    while stack:
        node = stack.pop()
        order.append(node)
        stack.extend(reversed(children[node]))
    return np.array(order)
