"""Holds the binary tree that the search works on, infers its ancestors' states, and dates its nodes."""

from typing import NamedTuple

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.tree_building.recorder import Odds, Recorder
from phylovision_cli.stats.workers import slices

_CACHED_VALUES = 2**15
_PRIOR_EDITS, _PRIOR_EXPOSURE = 0.5, 5.0
"""These are added to a branch's edits and to its open sites' rates, so that one with few of either is a tenth long."""


class Ancestors(NamedTuple):
    """Ancestors holds what is inferred of each node's state, and of the branch above it."""

    state: Array
    """This is nodes × sites: the likeliest allele, as an index into the priors, or -1 if that is to be unedited."""
    arisen: Array
    """This lists the allele of every origin, which is where a node has an allele that its parent lacks."""
    n_new_edits: Array
    """This is the expected number of edits on the branch."""
    open_rate: Array
    """This is the summed rate of the sites that could still be edited along the branch."""


class Draft:
    """A Draft is a dated binary tree of n genotypes, which is changed in place.

    The nodes from 0 to n - 1 are the genotypes, at time 1, and the next n - 1 are their ancestors. The last is the
    unedited founder, at time 0. It is its own parent, and has the root as both its children.
    """

    def __init__(self, recorder: Recorder, pairs: Array) -> None:
        """Start from the two children of each ancestor, which must be numbered before it."""
        self.recorder = recorder
        self.n_tips, n_sites = recorder.codes.shape
        self.n_nodes = 2 * self.n_tips
        self.founder = self.n_nodes - 1
        self.children = np.zeros((self.n_nodes, 2), dtype=np.int64)
        self.children[self.n_tips : self.founder], self.children[self.founder] = pairs, self.founder - 1
        self.parent = np.full(self.n_nodes, self.founder)
        self.parent[pairs] = np.arange(self.n_tips, self.founder)[:, None]

        size = np.ones(self.n_nodes)
        for nodes in reversed(self.levels()):
            size[nodes] = size[self.children[nodes]].sum(axis=1)
        # These are the times at which the clades would have begun, had all grown at one rate.
        self.time = 1 - np.log(size) / np.log(self.n_nodes)
        self.time[self.founder] = 0

        self.below = Odds.zeros(self.n_nodes, n_sites)
        """This is what the cells of each node's clade say of that node."""
        self.outside = Odds.zeros(self.n_nodes, n_sites)
        """This is what all other cells say of the node's parent."""
        self._to_parent = Odds.zeros(self.n_nodes, n_sites)

    @property
    def root(self) -> int:
        return int(self.children[self.founder, 0])

    def lengths(self) -> Array:
        """Return the length of the branch above each node."""
        return np.asarray(self.time - self.time[self.parent])

    def sisters(self) -> Array:
        """Return the other child of each node's parent. The root and the founder have none, and stand for it."""
        sisters = self.children[self.parent].sum(axis=1) - np.arange(self.n_nodes)
        sisters[self.founder] = self.founder
        return np.asarray(sisters)

    def blocks(self, count: int) -> list[slice]:
        """Cut `count` rows into blocks whose arrays over the sites stay in the processor's cache."""
        return slices(count, max(_CACHED_VALUES // len(self.recorder.rate), 1))

    def levels(self) -> list[Array]:
        """Return the ancestors in groups of one depth, from the root down. A large group comes in several blocks."""
        levels, nodes = list[Array](), np.array([self.root])
        while len(nodes := nodes[nodes >= self.n_tips]):
            levels += [nodes[block] for block in self.blocks(len(nodes))]
            nodes = self.children[nodes].ravel()
        return levels

    def read_tips(self, miscall: float) -> None:
        """Take the genotypes' readings as evidence, with this probability that one is wrong."""
        self.below[: self.n_tips] = self.recorder.readings(miscall)

    def pass_evidence(self, cut: Array | None = None) -> None:
        """Fill `below` by one pass up the tree, and `outside` by one pass down.

        The clades of the nodes in `cut` tell their parents nothing, as if they were not on the tree.
        """
        recorder, lengths, levels = self.recorder, self.lengths(), self.levels()
        is_cut = np.zeros(self.n_nodes, dtype=bool)
        if cut is not None:
            is_cut[cut] = True
        for nodes in reversed(levels):
            children = self.children[nodes].T
            told = recorder.carried_up(self.below[children.ravel()], lengths[children.ravel()])
            silent = is_cut[children.ravel()]
            told.base[silent], told.extra[silent] = 1, 0
            self._to_parent[children.ravel()] = told
            self.below[nodes] = self._to_parent[children[0]] * self._to_parent[children[1]]
        self.outside[np.array([self.root])] = Odds.zeros(1, len(recorder.rate))
        for nodes in levels:
            from_above = recorder.carried_down(self.outside[nodes], lengths[nodes])
            left, right = self.children[nodes].T
            self.outside[left] = from_above * self._to_parent[right]
            self.outside[right] = from_above * self._to_parent[left]

    def infer_ancestors(self) -> Ancestors:
        """Return each node's likeliest state given all cells, with the edits to be expected on its branch."""
        self.pass_evidence()
        recorder, lengths, nodes = self.recorder, self.lengths(), np.arange(self.founder)
        state = np.full(self.below.base.shape, -1, dtype=np.int32)
        unedited = np.ones(self.below.base.shape, dtype=np.float32)
        for block in self.blocks(self.founder):
            odds = recorder.carried_down(self.outside[nodes[block]], lengths[block]) * self.below[nodes[block]]
            favoured = odds.extra * recorder.prior.take(odds.allele)
            state[block] = (odds.allele + 1) * (favoured > 1 + odds.base) - 1
            unedited[block] = 1 / (1 + odds.base + favoured)
        at_parent = unedited[self.parent]
        open_rate = ((at_parent + unedited) * recorder.rate).sum(axis=1) / 2
        arisen = state[(state >= 0) & (state != state[self.parent])]
        return Ancestors(state, arisen, np.maximum(at_parent - unedited, 0).sum(axis=1), open_rate)

    def date(self, ancestors: Ancestors) -> None:
        """Set the ancestors' times from the edits on each branch, over the rate at which edits could still come.

        Those lengths do not bring all cells to time 1. So each node divides the time that is left after its parent in
        the ratio of its own branch to the mean path below it.
        """
        length = (ancestors.n_new_edits + _PRIOR_EDITS) / (ancestors.open_rate + _PRIOR_EXPOSURE)
        levels, height = self.levels(), np.zeros(self.n_nodes)
        for nodes in reversed(levels):
            height[nodes] = (height[self.children[nodes]] + length[self.children[nodes]]).mean(axis=1)
        for nodes in levels:
            time_left = 1 - self.time[self.parent[nodes]]
            self.time[nodes] = 1 - time_left * height[nodes] / (length[nodes] + height[nodes])

    def move(self, clade: int, sister: int, target: int, when: float) -> None:
        """Take a clade, with its parent, away from its sister, and join it to the branch above `target` at a time."""
        joint = self.parent[clade]
        self._put_in_place_of(joint, sister)
        self._put_in_place_of(target, joint)
        self.children[joint], self.parent[target], self.time[joint] = (clade, target), joint, when

    def _put_in_place_of(self, old: int, new: int) -> None:
        above = self.parent[new] = self.parent[old]
        for side in (0, 1):
            if self.children[above, side] == old:
                self.children[above, side] = new
