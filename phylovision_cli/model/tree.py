"""A rooted tree as a few arrays in preorder. Cells are its leaves, in order, so every clade is a slice."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.names import hash_ranks

LONGEST_BRANCH = 1e30
"""The report holds sums of lengths in single precision, which ends near 3e38."""


@dataclass(frozen=True, eq=False)
class Tree:
    parent: Array
    """For each node, its parent; -1 for the root, which is node 0."""
    length: Array
    """For each node, the length of the branch above it; 0 for the root."""
    leaf_names: tuple[str, ...]
    is_forest: bool = field(default=False, kw_only=True)
    """The root is no ancestor, and only joins separate clones. A leaf right under it has no known relative."""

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
        return np.bincount(self.parent[1:], minlength=self.n_nodes)

    @cached_property
    def is_leaf(self) -> Array:
        return np.asarray(self.n_children == 0)

    @cached_property
    def leaves(self) -> Array:
        """For each cell, its node."""
        return np.flatnonzero(self.is_leaf)

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in range(self.n_nodes)]
        for node, parent in enumerate(self.parent[1:].tolist(), start=1):
            children[parent].append(node)
        return children

    @cached_property
    def subtree_size(self) -> Array:
        """The subtree of `node` is the nodes `node : node + subtree_size[node]`."""
        size, parents = [1] * self.n_nodes, self.parent.tolist()
        for node in range(self.n_nodes - 1, 0, -1):
            size[parents[node]] += size[node]
        return np.array(size)

    @cached_property
    def first_leaf(self) -> Array:
        """The clade of `node` is the cells `first_leaf[node] : first_leaf[node] + leaf_count[node]`."""
        return np.asarray(np.cumsum(self.is_leaf) - self.is_leaf)

    @cached_property
    def leaf_count(self) -> Array:
        return self.clade_sums(np.ones(self.n_leaves, dtype=np.int64))

    @cached_property
    def depth(self) -> Array:
        """Distance from the root."""
        return self.path_sums(self.length)

    @cached_property
    def split_depth(self) -> Array:
        """For each cell but the last, the depth at which it parts from the next cell.

        The common ancestor of cells i < j lies at depth `split_depth[i:j].min()`.
        """
        return np.asarray(self.depth[self.parent[self.leaves[:-1] + 1]])

    @cached_property
    def is_star(self) -> bool:
        """No inner branch has any length, so the tree tells nothing of who is related to whom."""
        if self.is_forest and self.has_relatives.any() and not self.has_relatives.all():
            return self.pruned(self.has_relatives).is_star
        return not self.split_depth.any()

    @cached_property
    def clone_roots(self) -> Array:
        """The node of each clone. A single tree is one clone."""
        return np.flatnonzero(self.parent == 0) if self.is_forest else np.zeros(1, dtype=np.int64)

    @cached_property
    def clone_of_cell(self) -> Array:
        """For each cell, its clone's place in `clone_roots`."""
        return np.repeat(np.arange(len(self.clone_roots)), self.leaf_count[self.clone_roots])

    @cached_property
    def has_relatives(self) -> Array:
        """The mask of the cells that are not alone in their clone."""
        return self.with_relatives(np.ones(self.n_leaves, dtype=bool))

    def with_relatives(self, cells: Array) -> Array:
        """The cells of a mask that have a relative in it."""
        return np.asarray(cells & (np.bincount(self.clone_of_cell, cells)[self.clone_of_cell] > 1))

    def path_sums(self, per_node: Array) -> Array:
        """For each node, the sum of `per_node` over itself and its ancestors."""
        sums, parents = per_node.tolist(), self.parent.tolist()
        for node in range(1, self.n_nodes):
            sums[node] += sums[parents[node]]
        return np.array(sums)

    @cached_property
    def _steps(self) -> Array:
        return self.path_sums(np.ones(self.n_nodes, dtype=np.int64))

    def by_level(self, nodes: Array) -> list[Array]:
        """The places in `nodes` of those at each number of steps below the root, from the top."""
        order = np.argsort(self._steps[nodes], kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self._steps[nodes][order])) + 1)

    def common_ancestor(self, first_cell: int, last_cell: int) -> int:
        return int(
            np.flatnonzero((self.first_leaf <= first_cell) & (self.first_leaf + self.leaf_count > last_cell))[-1]
        )

    def clade_sums(self, per_cell: Array) -> Array:
        """For each node, the sum of `per_cell` (cells first) over its clade."""
        running = np.cumsum(per_cell, axis=0)
        running = np.concatenate([np.zeros_like(running[:1]), running])
        past_last_leaf = np.append(self.first_leaf, self.n_leaves)[np.arange(self.n_nodes) + self.subtree_size]
        return np.asarray(running[past_last_leaf] - running[self.first_leaf])

    def pruned(self, keep: Array) -> Self:
        """Only the cells of the mask `keep`. Nodes left with one child go, and their lengths pass to that child."""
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
        """Children ordered by size and then by a hash of their cells' names, whatever their order was."""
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
        """From nodes in any order, with one root (parent -1). Nodes that the root does not reach are left out."""
        children: list[list[int]] = [[] for _ in parent]
        for node, above in enumerate(parent.tolist()):
            if above >= 0:
                children[above].append(node)
        order = preorder(children, root=int(np.argmin(parent)))
        return cls._of_nodes(order, parent, length, tuple(names[node] for node in order if not children[node]))

    @classmethod
    def of_stored(cls, stored: Mapping[str, Any], cells: Iterable[str]) -> Self:
        """As results.h5ad has it."""
        return cls(stored["parent"], stored["length"], tuple(cells), is_forest=bool(stored.get("is_forest")))

    @classmethod
    def _of_nodes(cls, order: Array, parent: Array, length: Array, names: tuple[str, ...]) -> Self:
        new_number = np.empty(len(parent), dtype=np.int64)
        new_number[order] = np.arange(len(order))
        return cls(np.append(-1, new_number[parent[order[1:]]]), np.append(0.0, length[order[1:]]), names)


def preorder(children: list[list[int]], root: int) -> Array:
    order, stack = [], [root]
    while stack:
        node = stack.pop()
        order.append(node)
        stack.extend(reversed(children[node]))
    return np.array(order)
