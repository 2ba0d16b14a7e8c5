"""Simulated lineage recorders with their true trees, and the measures by which a rebuilt tree is judged."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.inputs.formats.dispatch import read_trees
from phylovision_cli.model.dataset import UNEDITED, UNREAD
from phylovision_cli.simulation.trees import grow_tree
from phylovision_cli.stats.edit_origins import origins_of

GROWN_PER_SAMPLED = 4
FOUNDER_ALONE = 0.05
"""The founder lives for this share of the experiment before it divides."""
EDITED_SHARE = 0.65
MISCALLED_SHARE = 0.002
N_TRIPLETS = 20_000


@dataclass(frozen=True)
class Kind:
    """A Kind describes a recorder. The sites of a cassette are lost together, in one cell or for good."""

    n_sites: int
    n_alleles: int
    skew: float
    """The allele of rank r has a prior in proportion to r ** -skew."""
    cassette: int = 3
    dropout: float = 0.1
    silenced: float = 0.1
    fading: float = 0
    """Editing slows by the factor exp(-fading) over the experiment."""


KINDS = {
    "30 Cas9 sites": Kind(30, 100, 1.2),
    "60 prime-editing sites": Kind(60, 8, 0.3, silenced=0),
    "12 Cas9 sites": Kind(12, 100, 1.2),
    "30 sites, editing fades": Kind(30, 100, 1.2, fading=3),
}


def allele_priors(kind):
    weights = np.arange(1, kind.n_alleles + 1) ** -kind.skew
    return weights / weights.sum()


def simulate(kind, n_cells, seed):
    """Return the true tree of a sample from a growing clone, and a frame of its cells' codes, in a random order."""
    random = np.random.default_rng([seed, kind.n_sites, int(kind.fading)])
    grown, _ = grow_tree(GROWN_PER_SAMPLED * n_cells, random)
    tree = grown.pruned(random.permutation(grown.n_leaves) < n_cells)
    time = FOUNDER_ALONE + (1 - FOUNDER_ALONE) * tree.depth / tree.depth.max()
    exposure = np.expm1(-kind.fading * time) / np.expm1(-kind.fading) if kind.fading else time
    priors, codes = allele_priors(kind), np.zeros((kind.n_sites, n_cells), dtype=np.int16)

    def draw(count):
        return 1 + random.choice(kind.n_alleles, count, p=priors)

    for site in codes:
        rate = -np.log1p(-EDITED_SHARE) * random.lognormal(0, 0.4)
        site[:] = _first_events(tree, rate * exposure, draw(tree.n_nodes), random)
        miscalled = np.flatnonzero(random.random(n_cells) < MISCALLED_SHARE)
        site[miscalled] = np.where(random.random(len(miscalled)) < 0.5, UNEDITED, draw(len(miscalled)))
    for cassette in codes.reshape(-1, kind.cassette, n_cells):
        silenced = _first_events(tree, -np.log1p(-kind.silenced) * time, np.ones(tree.n_nodes), random) > 0
        cassette[:, silenced | (random.random(n_cells) < kind.dropout)] = UNREAD
    # The simulator's names and order follow the tree, and a solver's ties must not profit by that.
    names = [f"c{number}" for number in random.permutation(n_cells)]
    true = type(tree)(tree.parent, tree.length, tuple(names))
    return true, pd.DataFrame(codes.T, names, [f"r{site + 1}" for site in range(kind.n_sites)]).sort_index()


def _first_events(tree, expected, marks, random):
    """Return, for each cell, the mark of the first branch above it with an event, or 0 if none has one.

    `expected` has the expected number of events from the founder to each node.
    """
    on_branch = expected - np.append(0, expected[tree.parent[1:]])
    marked = np.zeros(tree.n_leaves, dtype=np.int16)
    for node in np.flatnonzero(random.random(tree.n_nodes) < -np.expm1(-on_branch))[::-1]:
        marked[tree.first_leaf[node] : tree.first_leaf[node] + tree.leaf_count[node]] = marks[node]
    return marked


def triplets_of(true):
    """Draw triplets of names from a binary tree, the first two of each being the closer kin.

    Their common ancestors are spread evenly over doublings of clade size, so late divisions count as early ones do.
    """
    random, nodes = np.random.default_rng(0), np.flatnonzero(true.leaf_count > 2)
    doubling = np.log2(true.leaf_count[nodes]).astype(int)
    weights = 1 / np.bincount(doubling)[doubling]
    nodes = random.choice(nodes, N_TRIPLETS, p=weights / weights.sum())
    left, right = nodes + 1, nodes + 1 + true.subtree_size[nodes + 1]
    pair_is_left = random.random(N_TRIPLETS) * (true.leaf_count[nodes] - 2) < true.leaf_count[left] - 1
    of_pair, of_third = np.where(pair_is_left, [left, right], [right, left])
    size = true.leaf_count[of_pair]
    first = random.integers(size)
    second = (first + 1 + random.integers(size - 1)) % size
    third = true.first_leaf[of_third] + random.integers(true.leaf_count[of_third])
    return np.array(true.leaf_names)[[true.first_leaf[of_pair] + first, true.first_leaf[of_pair] + second, third]]


def triplets_right(tree, triplets):
    """Return the share of triplets that a tree has right. One that it leaves unresolved counts a third."""
    steps = np.append(tree.path_sums(np.ones(tree.n_nodes))[tree.parent[tree.leaves[:-1] + 1]], 0)
    first, second, third = pd.Index(tree.leaf_names).get_indexer(triplets.ravel()).reshape(3, -1)

    def parted_at(one, other):
        """Return the number of steps from the root to the common ancestor of each pair of cells."""
        bounds = np.sort([one, other], axis=0)
        order = np.argsort(bounds[0])
        return np.minimum.reduceat(steps, bounds.T[order].ravel())[::2][np.argsort(order)]

    pair, with_first, with_second = parted_at(first, second), parted_at(first, third), parted_at(second, third)
    return float(np.mean((pair > with_first) + ((pair == with_first) & (pair == with_second)) / 3))


def n_origins(tree, characters):
    """Return how often edits must have arisen on a tree, if no reading is wrong. `characters` is cells × sites."""
    return sum(len(origins_of(tree, site).node) for site in characters.loc[list(tree.leaf_names)].to_numpy().T)


def read_tree(file):
    (tree,) = read_trees(file).values()
    return tree
