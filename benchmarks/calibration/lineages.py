"""Trees for the worlds, and traits that evolve along them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from phylovision_cli.model.dataset import UNEDITED, UNREAD
from phylovision_cli.model.tree import Tree, collapse_edges
from phylovision_cli.simulation.clone import edit_site
from phylovision_cli.simulation.trees import grow_tree
from phylovision_cli.stats.ranks import standardised
from phylovision_cli.stats.tree_building.build import build_tree

STATE_FREQUENCIES = np.array([0.4, 0.25, 0.15, 0.1, 0.06, 0.04])


@dataclass(frozen=True)
class Lineage:
    """Traits evolve on the true tree, and the analysis is given the other."""

    given: Tree
    true: Tree

    @classmethod
    def known(cls, tree):
        """Return the lineage in which the analysis is given the true tree."""
        return cls(tree, tree)

    @property
    def n_cells(self):
        return self.given.n_leaves

    @property
    def order(self):
        """Return the place of each leaf of the given tree among those of the true one."""
        place = {name: cell for cell, name in enumerate(self.true.leaf_names)}
        return np.array([place[name] for name in self.given.leaf_names])


def simulated_lineage(n_cells, random):
    """Grow a birth tree, and give the analysis one without lengths, in which half of the divisions left no mark."""
    true = grow_tree(n_cells, random)[0]
    given = collapse_edges(true, random.random(true.n_nodes) < 0.5)
    return Lineage(replace(given, length=np.append(0.0, np.ones(given.n_nodes - 1))), true)


def built_here(random, n_cells=600, n_sites=30):
    """Grow a birth tree, and give the analysis the dated one that we build from its edits, a tenth of them unread."""
    true = grow_tree(n_cells, random)[0]
    codes = np.array([edit_site(true, random)[0] for _ in range(n_sites)])
    return Lineage(build_tree(np.where(random.random(codes.shape) < 0.1, UNREAD, codes), true.leaf_names), true)


@dataclass(frozen=True)
class Rebuilt:
    """Draws a birth tree, and gives the analysis one that was rebuilt from a recorder's edits, with its errors.

    A tenth of the sites go unread. Cells are joined by average linkage on the alleles that they share, and a branch
    on which no allele is gained is collapsed.
    """

    n_sites: int
    n_cells: int = 600

    def __call__(self, random):
        true, n = grow_tree(self.n_cells, random)[0], self.n_cells
        alleles = np.array([edit_site(true, random)[0] for _ in range(self.n_sites)])
        is_read = random.random(alleles.shape) > 0.1
        differ = sum(
            np.outer(read, read) * (site[:, None] != site) * np.add.outer(site != UNEDITED, 1.0 * (site != UNEDITED))
            for site, read in zip(alleles, is_read, strict=True)
        )
        distance = differ / np.maximum(is_read.T @ is_read.astype(float), 1)
        shuffled = random.permutation(n)  # or ties would be broken in the true order
        merges = hierarchy.average(squareform(distance[np.ix_(shuffled, shuffled)], checks=False))[:, :2].astype(int)
        parent = np.full(2 * n - 1, -1)
        parent[merges] = n + np.arange(n - 1)[:, None]
        names = [true.leaf_names[cell] for cell in shuffled] + [""] * (n - 1)
        built = Lineage(Tree.from_parents(parent, np.ones(len(parent)), names), true)
        given = collapse_edges(
            built.given, ~_gains_an_allele(built.given, alleles[:, built.order], is_read[:, built.order])
        )
        return Lineage(replace(given, length=np.append(0.0, np.ones(given.n_nodes - 1))), true)


def _gains_an_allele(tree, alleles, is_read):
    """Return the mask of the nodes whose read cells all have some allele that their parent's do not all have."""
    n_read, total, squares = (tree.clade_sums((is_read * alleles.astype(int) ** power).T) for power in range(3))
    is_fixed = (total > 0) & (n_read * squares == total**2)
    return (is_fixed & ~is_fixed[tree.parent]).any(axis=1)


def misplacing(n_cells, share, random, own=None):
    """Return an order of the cells in which a random share of them have changed places."""
    order = np.arange(n_cells)
    moved = random.choice(n_cells, round(share * n_cells), replace=False)
    order[moved] = (own or random).permutation(moved)
    return order


def at_nodes(tree, draw, random, own):
    """Return a draw for each node. Those of the leaves come from `own`, if it is given."""
    values = draw(random, tree.n_nodes)
    values[tree.leaves] = draw(own or random, tree.n_leaves)
    return values


def brownian(tree, count, random, own=None):
    """Return traits in Brownian motion down the tree, as count × cells, each standardised."""
    values = at_nodes(tree, lambda source, n: source.normal(size=(n, count)), random, own)
    values *= np.sqrt(tree.length)[:, None]
    for node in range(1, tree.n_nodes):
        values[node] += values[tree.parent[node]]
    return standardised(values[tree.leaves].T)


def trait(tree, h, random, count=1, own=None):
    inherited = brownian(tree, count, random, own)
    return np.sqrt(h) * inherited + np.sqrt(1 - h) * (own or random).normal(size=inherited.shape)


def of_families(tree, h, random, count=1, own=None):
    """Return traits that only the cells of a clade of up to five share. Any other cell has a value of its own."""
    is_family = (tree.leaf_count <= 5) & (tree.leaf_count[tree.parent] > 5)
    values = at_nodes(tree, lambda source, n: source.normal(size=(n, count)), random, own)
    shared = np.repeat(values[is_family], tree.leaf_count[is_family], axis=0).T
    return np.sqrt(h) * shared + np.sqrt(1 - h) * (own or random).normal(size=shared.shape)


def some_clades(tree, least, most, random, count=1):
    """Return the masks of random clades of about `least` to `most` cells, as count × cells."""
    off_by = np.maximum(np.maximum(least - tree.leaf_count, tree.leaf_count - most), 0)
    nodes, cell = random.choice(np.flatnonzero(off_by == off_by.min()), count)[:, None], np.arange(tree.n_leaves)
    return (cell >= tree.first_leaf[nodes]) & (cell < tree.first_leaf[nodes] + tree.leaf_count[nodes])


def over_tissue(position, count, random):
    """Return standardised waves in any direction, from half a period to two across the tissue."""
    angle, phase = random.uniform(0, 2 * np.pi, (2, count, 1))
    along = np.cos(angle) * position[:, 0] + np.sin(angle) * position[:, 1]
    return standardised(np.sin(random.uniform(0.8, 3, (count, 1)) * along / position.std() + phase))


def redrawn_labels(tree, random, route=1.0, own=None):
    """On 5% to 50% of branches the state is drawn again at its frequency. `route` favours changes between C and D."""
    rates = np.tile(STATE_FREQUENCIES, (6, 1))
    rates[[2, 3], [3, 2]] *= route
    thresholds = np.cumsum(rates / rates.sum(axis=1, keepdims=True), axis=1)
    share, states = random.uniform(0.05, 0.5), np.full(tree.n_nodes, random.choice(6, p=STATE_FREQUENCIES))
    luck, draws = at_nodes(tree, lambda source, n: source.random((n, 2)), random, own).T
    for node in range(1, tree.n_nodes):
        above = states[tree.parent[node]]
        states[node] = min(np.searchsorted(thresholds[above], draws[node]), 5) if luck[node] < share else above
    return states[tree.leaves]
