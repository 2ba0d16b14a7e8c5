"""Improves a draft by one round of cutting many clades at once, and joining each to its likeliest branch."""

from typing import NamedTuple

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.tree_building.draft import Draft

_SORTINGS = 3
_SITES_IN_A_SORTING = 10
_POINTS_ON_A_BRANCH = (0.25, 0.75)


class Places(NamedTuple):
    """Places pairs cut clades with the branches that they might join. A branch is named by the node below it."""

    clade: Array
    branch: Array


def regraft(draft: Draft, states: Array, copies: Array, share: float, heat: float, random: np.random.Generator) -> None:
    """Cut one child from a share of the ancestors, and move each to a likelier branch if one is found.

    `states` has each node's likeliest alleles, and `copies` each genotype's number of cells. `heat` scales the noise
    that is added to log likelihoods, which lets the search leave a tree that no single move improves.
    """
    joints = draft.n_tips + random.permutation(draft.n_tips - 1)[: int(share * draft.n_tips) + 1]
    cut = draft.children[joints, random.integers(2, size=len(joints))]
    draft.pass_evidence(cut)
    places = _old_enough(draft, cut, np.vstack([_nearby(draft, cut), _of_like_state(draft, cut, states, random)]))
    earliest = draft.time[draft.parent[places.branch]]
    span = np.minimum(draft.time[places.branch], draft.time[places.clade]) - earliest

    # A clade is likelier to have left a long branch, and a genotype of many cells stands for as many branches.
    room = np.maximum(span, 1e-12) * np.append(copies, np.ones(draft.n_tips))[places.branch]
    scores = np.log(room) + log_fits(draft, places, [earliest + point * span for point in _POINTS_ON_A_BRANCH])
    moves = _best_moves(draft, places, scores, heat, random)
    _make_moves(draft, places.clade[moves], places.branch[moves], (earliest + span / 2)[moves])


def _nearby(draft: Draft, cut: Array) -> Array:
    """Return the branches within a few steps of each cut clade, with a column for each clade."""
    sisters, joint = draft.sisters(), draft.parent[cut]
    aunts = np.stack([sisters[cut], sisters[joint], sisters[draft.parent[joint]]])
    cousins = [np.where(aunts < draft.n_tips, aunts, draft.children[aunts, side]) for side in (0, 1)]
    return np.vstack([joint, draft.parent[joint], aunts, *cousins])


def _of_like_state(draft: Draft, cut: Array, states: Array, random: np.random.Generator) -> Array:
    """Return branches anywhere on the tree whose state is like each cut clade's, with a column for each clade.

    Nodes are sorted by their alleles at a few random sites, and a clade is offered those that land close to it, and
    their parents. That finds its likes without comparing all pairs.
    """
    found, n_branches = [], draft.founder
    for _ in range(_SORTINGS):
        sites = random.permutation(states.shape[1])[:_SITES_IN_A_SORTING]
        tie_breaks = random.integers(2**16, size=n_branches, dtype=np.uint16)
        # Short keys sort fastest, and two alleles that wrap around to one number do no harm.
        order = np.lexsort([tie_breaks, *states[:n_branches, sites].T.astype(np.uint16)])
        rank = np.empty_like(order)
        rank[order] = np.arange(n_branches)
        steps = np.array([-2, -1, 1, 2]) * random.integers(1, 3, size=4)
        likes = order[(rank[cut] + steps[:, None]) % n_branches]
        found += [likes, draft.parent[likes]]
    return np.vstack(found)


def _old_enough(draft: Draft, cut: Array, offered: Array) -> Places:
    """Pair each cut clade with the distinct branches in its column of `offered`.

    A branch that begins after the clade does is replaced by the first above it that begins before. So no clade is
    offered a branch inside itself.
    """
    branch, begins = offered.ravel(), draft.time[draft.parent]
    clade_time = np.tile(draft.time[cut], len(offered))
    late = np.flatnonzero(begins[branch] >= clade_time)
    while len(late):
        branch[late] = draft.parent[branch[late]]
        late = late[begins[branch[late]] >= clade_time[late]]
    branches = np.sort(branch.reshape(offered.shape).T, axis=1)
    is_new = np.diff(branches, axis=1, prepend=-1) > 0
    rows, columns = np.nonzero(is_new & (branches != cut[:, None]) & (branches != draft.founder))
    return Places(cut[rows], branches[rows, columns])


def log_fits(draft: Draft, places: Places, times: list[Array]) -> Array:
    """Return the log likelihood of each clade at its place, summed over joining at each of the given times.

    The draft's evidence must have been passed with these clades cut.
    """
    recorder, fits = draft.recorder, np.empty((len(times), len(places.clade)))
    for block in draft.blocks(len(places.clade)):
        clade, branch = places.clade[block], places.branch[block]
        of_clade, below, outside = draft.below[clade], draft.below[branch], draft.outside[branch]
        for point, all_times in enumerate(times):
            when = all_times[block]
            from_above = recorder.carried_down(outside, when - draft.time[draft.parent[branch]])
            from_below = recorder.carried_up(below, draft.time[branch] - when)
            fits[point, block] = recorder.log_fit(of_clade, draft.time[clade] - when, from_above * from_below)
    return np.asarray(np.logaddexp.reduce(fits))


def _best_moves(draft: Draft, places: Places, scores: Array, heat: float, random: np.random.Generator) -> Array:
    """Return the index of the best place of each clade that gains by moving, with the greatest gain first."""
    clade, branch = places
    # Without the clade, the branches of its parent and its sister are one, and that is where it is now.
    is_home = (branch == draft.parent[clade]) | (branch == draft.sisters()[clade])
    at_home = np.full(draft.n_nodes, -np.inf)
    np.logaddexp.at(at_home, clade[is_home], scores[is_home])
    gain = scores - at_home[clade]
    if heat:
        gain += heat * (random.gumbel(size=len(clade)) - random.gumbel(size=draft.n_nodes)[clade])
    gaining = np.flatnonzero((gain > 0) & ~is_home)
    gaining = gaining[np.argsort(-gain[gaining], kind="stable")]
    return gaining[np.sort(np.unique(clade[gaining], return_index=True)[1])]


def _make_moves(draft: Draft, clades: Array, branches: Array, times: Array) -> None:
    """Make the moves in order, passing over any whose nodes an earlier one has touched, as its score is then stale."""
    touched: set[int] = set()
    for clade, branch, when in zip(clades.tolist(), branches.tolist(), times.tolist(), strict=True):
        joint = int(draft.parent[clade])
        sister = sum(draft.children[joint].tolist()) - clade
        nodes = {clade, joint, sister, branch}
        # Every node stays later than its parent, which also keeps a clade from coming to hang below itself.
        is_in_time = draft.time[draft.parent[branch]] < when < min(draft.time[branch], draft.time[clade])
        if is_in_time and len(nodes) == 4 and touched.isdisjoint(nodes):
            touched |= nodes
            draft.move(clade, sister, branch, when)
