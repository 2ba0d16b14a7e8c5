"""Counts transitions between states, averaged over all labellings of the tree that have the fewest changes.

Going up, each node gets for each state the fewest changes below it and the log of the number of labellings that attain
them. Going down, those counts become probabilities. Nodes at one level go together.
"""

from dataclasses import dataclass

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree


@dataclass(frozen=True, eq=False)
class Parsimony:
    """Holds a label's transitions and ancestral states, averaged over its most parsimonious histories."""

    transitions: Array
    """This is the mean number of edges that go from each state (row) to each state (column)."""
    states: Array
    """This is the share of the labellings in which each node has each state, as nodes × states."""

    @property
    def ancestors(self) -> Array:
        """Return the state that each node has in over half of the labellings, or -1 where there is no such state."""
        return np.where(self.states.max(axis=1) > 0.5 + 1e-9, self.states.argmax(axis=1), -1)


def parsimony(tree: Tree, codes: Array, n_states: int, root: int | None = None) -> Parsimony:
    """Infer a label's transitions and ancestral states, averaged over all labellings with the fewest changes.

    `codes` has each cell's state, and -1 fits any state. With a `root`, only the labellings in which each clone begins
    in that state count. In a forest, the branches from the root to the clones are not counted. Edges without a change
    are counted on the diagonal of the transitions.
    """
    levels = tree.by_level(np.arange(tree.n_nodes))[1:]
    best, change = _up(tree, levels, codes, n_states)
    states, transitions = best.copy(), np.zeros((n_states, n_states))
    if root is not None:
        states[tree.clone_roots[~tree.is_leaf[tree.clone_roots]]] = np.arange(n_states) == root
    for nodes in levels[1:] if tree.is_forest else levels:
        above = states[tree.parent[nodes]]
        leaving = above * change[nodes]
        staying = above - leaving
        states[nodes] = staying + leaving.sum(axis=1, keepdims=True) * best[nodes]
        transitions += leaving.T @ best[nodes] + np.diag(staying.sum(axis=0))
    return Parsimony(transitions, states)


def _up(tree: Tree, levels: list[Array], codes: Array, n_states: int) -> tuple[Array, Array]:
    """Pass from the leaves to the root, and return each node's distribution of best states and its chances of change.

    Both are nodes × states, as `_message` defines them.
    """
    cost, log_count, best, change = np.zeros((4, tree.n_nodes, n_states))
    fits = (codes[:, None] == np.arange(n_states)) | (codes[:, None] < 0)
    cost[tree.leaves] = np.where(fits, 0, np.inf)
    for nodes in reversed(levels):
        excess, log_ways, best[nodes], change[nodes] = _message(cost[nodes], log_count[nodes])
        parents, starts = np.unique(tree.parent[nodes], return_index=True)
        cost[parents], log_count[parents] = np.add.reduceat(excess, starts), np.add.reduceat(log_ways, starts)
    best[:1] = _message(cost[:1], log_count[:1])[2]
    return best, change


def _message(cost: Array, log_count: Array) -> tuple[Array, Array, Array, Array]:
    """Return what some nodes pass up to their parents, as four arrays of nodes × states.

    For each state of the parent, the first two give the added cost and the log count of labellings, relative to
    changing to a best state. The third is the distribution over the node's best states. The fourth gives, for each
    state of the parent, the chance of changing to one of those.
    """
    excess = cost - cost.min(axis=1, keepdims=True)
    in_best = np.where(excess == 0, log_count, -np.inf)
    relative = log_count - np.logaddexp.reduce(in_best, axis=1, keepdims=True)
    log_ways = np.where(excess == 0, relative, np.where(excess == 1, np.logaddexp(relative, 0), 0))
    best = np.exp(np.where(excess == 0, relative, -np.inf))
    return np.minimum(excess, 1), log_ways, best, np.exp(np.where(excess == 0, -np.inf, -log_ways))
