"""Simulates lineage trees, and traits that evolve along them."""

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree

FAST_SHARE = 0.3
_FAST_RATE = 12.0


def grow_tree(n_cells: int, random: np.random.Generator, *, fast_clade: bool = False) -> tuple[Tree, Array]:
    """Simulate a binary tree by a pure-birth (Yule) process. Return it, and the mask of its fast-dividing cells.

    Every cell divides at rate 1. With `fast_clade`, one late cell and its descendants divide much faster.
    """
    n_fast = round(FAST_SHARE * n_cells) if fast_clade else 1
    parent, born, ends, living = _yule(n_cells - n_fast + 1, 1.0, random)
    now, is_fast = max(ends), [False] * len(parent)
    if fast_clade:
        fast_parent, fast_born, fast_ends, _ = _yule(n_fast, _FAST_RATE, random)
        # The clade takes the place of a cell that was already there when it had to begin.
        span = min(max(fast_ends), 0.9 * (now - min(born[cell] for cell in living)))
        host = max((cell for cell in living if born[cell] < now - span), key=born.__getitem__)
        times = now - span + np.array([fast_born, fast_ends]) * span / max(fast_ends)
        offset = len(parent) - 1
        parent += [host if above == 0 else above + offset for above in fast_parent[1:]]
        ends[host] = times[1, 0]
        born, ends, is_fast = (
            born + list(times[0, 1:]),
            ends + list(times[1, 1:]),
            is_fast + [True] * (len(fast_parent) - 1),
        )
    tree = Tree.from_parents(np.array(parent), np.array(ends) - born, [str(node) for node in range(len(parent))])
    return tree, np.array([is_fast[int(name)] for name in tree.leaf_names])


def inherited_trait(tree: Tree, random: np.random.Generator) -> Array:
    """Simulate one value for each cell by Brownian motion, with larger steps on the branches above larger clades."""
    steps = random.normal(size=tree.n_nodes) * np.sqrt(tree.length * np.log(tree.leaf_count))
    return np.asarray(tree.path_sums(steps)[tree.leaves])


def spread_from_first_state(tree: Tree, n_states: int, random: np.random.Generator) -> Array:
    """Simulate a state for each cell, as in metastasis: random clades leave state 0 for another, and never return."""
    states = np.zeros(tree.n_leaves, dtype=np.int64)
    largest = max(tree.n_leaves // 8, 3)
    founders = random.permutation(np.flatnonzero(tree.leaf_count <= largest))
    # A few large clades make each state cluster on the tree; many small ones give each route a count.
    large = founders[tree.leaf_count[founders] > largest // 3]
    small = founders[tree.leaf_count[founders] <= max(largest // 12, 1)]
    for nodes, share in ((large, 0.1), (small, 0.03)):
        moved = [0] * n_states
        for node in nodes:
            clade = slice(tree.first_leaf[node], tree.first_leaf[node] + tree.leaf_count[node])
            state = 1 + int(np.argmin(moved[1:]))
            if moved[state] < share * tree.n_leaves and not states[clade].any():
                states[clade] = state
                moved[state] += tree.leaf_count[node]
    return states


def _yule(
    n_cells: int, rate: float, random: np.random.Generator
) -> tuple[list[int], list[float], list[float], list[int]]:
    """Run a Yule process up to `n_cells`. Return each node's parent, birth time and end time, and the living nodes."""
    parent, born, ends, living, now = [-1], [0.0], [0.0], [0], 0.0
    for wait, pick in zip(random.exponential(size=n_cells - 1), random.random(n_cells - 1), strict=True):
        now += wait / (rate * len(living)) if len(living) > 1 else 0
        place = int(pick * len(living))
        ends[living[place]] = now
        parent += [living[place]] * 2
        born += [now, now]
        ends += [now, now]
        living[place] = len(parent) - 2
        living.append(len(parent) - 1)
    now += random.exponential() / (rate * len(living))
    for cell in living:
        ends[cell] = now
    return parent, born, ends, living
