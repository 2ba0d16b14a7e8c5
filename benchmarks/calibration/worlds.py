"""Simulated worlds whose truth is known: some where nothing but drift happens, and some with things planted."""

from dataclasses import dataclass, field, replace
from string import ascii_uppercase

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.analysis.dynamics.fitness import TAU_SHARE, local_branching, mean_leaf_distance
from phylovision_cli.analysis.kernels.ranks import normal_scores, standardised
from phylovision_cli.model.dataset import Dataset, Design, GeneSets
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.tree import Tree
from phylovision_cli.model.variable import Variable
from phylovision_cli.simulation.trees import collapse_edges, grow_tree

N_GENES, N_SETS, PROGRAM_GENES = 400, 30, 30
STATE_FREQUENCIES = np.array([0.4, 0.25, 0.15, 0.1, 0.06, 0.04])
GENES = pd.Index([f"G{gene}" for gene in range(N_GENES)], dtype=object)


@dataclass(frozen=True)
class Lineage:
    """Traits evolve on the true tree, and the analysis is given the other. Both have the cells in one order."""

    given: Tree
    true: Tree

    @property
    def n_cells(self):
        return self.given.n_leaves


def simulated_lineage(n_cells, random):
    """A birth tree, of which half of the divisions left no mark, and whose lengths are unknown."""
    true = grow_tree(n_cells, random)[0]
    given = collapse_edges(true, random.random(true.n_nodes) < 0.5)
    return Lineage(replace(given, length=np.append(0.0, np.ones(given.n_nodes - 1))), true)


def at_nodes(tree, draw, random, own):
    """Draws for each node. Those of the leaves come from `own`, if it is given."""
    values = draw(random, tree.n_nodes)
    values[tree.leaves] = draw(own or random, tree.n_leaves)
    return values


def brownian(tree, count, random, own=None):
    """Count × cells, each standardised."""
    values = at_nodes(tree, lambda source, n: source.normal(size=(n, count)), random, own)
    values *= np.sqrt(tree.length)[:, None]
    for node in range(1, tree.n_nodes):
        values[node] += values[tree.parent[node]]
    return standardised(values[tree.leaves].T)


def trait(tree, h, random, count=1, own=None):
    inherited = brownian(tree, count, random, own)
    return np.sqrt(h) * inherited + np.sqrt(1 - h) * (own or random).normal(size=inherited.shape)


def of_families(tree, h, random, count=1, own=None):
    """Traits that only the cells of a clade of up to five share. A cell in no such clade has a value of its own."""
    is_family = (tree.leaf_count <= 5) & (tree.leaf_count[tree.parent] > 5)
    values = at_nodes(tree, lambda source, n: source.normal(size=(n, count)), random, own)
    shared = np.repeat(values[is_family], tree.leaf_count[is_family], axis=0).T
    return np.sqrt(h) * shared + np.sqrt(1 - h) * (own or random).normal(size=shared.shape)


def some_clades(tree, least, most, random, count=1):
    """Count × cells: the masks of random clades of about that size."""
    off_by = np.maximum(np.maximum(least - tree.leaf_count, tree.leaf_count - most), 0)
    nodes, cell = random.choice(np.flatnonzero(off_by == off_by.min()), count)[:, None], np.arange(tree.n_leaves)
    return (cell >= tree.first_leaf[nodes]) & (cell < tree.first_leaf[nodes] + tree.leaf_count[nodes])


def over_tissue(position, count, random):
    """Smooth patterns, standardised: waves in any direction, from half a period to two across the tissue."""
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


@dataclass
class World:
    """It begins as pure noise. `true` holds the claims that are true in it, each as the start of a findings row."""

    lineage: Lineage
    random: np.random.Generator
    """Draws the history that relatives share."""
    own: np.random.Generator
    """Draws what is each cell's own. Two worlds that differ only in this are alike by just what is inherited."""
    genome: np.random.Generator
    """Draws what the clones of one experiment share: the genes' means, the sets, and which genes form programs."""
    true: set = field(default_factory=set)
    planted: set = field(default_factory=set)
    """Those of the true claims whose power is measured."""
    programs: dict = field(default_factory=dict)
    position: np.ndarray | None = None
    logged: bool = False
    has_tree: bool = True
    design: Design = field(default_factory=Design)

    def __post_init__(self):
        n, random, genome = self.lineage.n_cells, self.own, self.genome
        self.means = genome.lognormal(0, 1.3, N_GENES)
        self.log_rates = 0.3 * random.normal(size=(N_GENES, n))
        self.log_depth = 0.3 * random.normal(size=n)
        self.columns = {"score": random.normal(size=n), "state": random.choice(6, n, p=STATE_FREQUENCIES)}
        # Like curated sets, these favour well-expressed genes.
        sizes, favour = genome.integers(8, 60, N_SETS), self.means / self.means.sum()
        self.sets = {f"SET{n}": genome.choice(N_GENES, size, replace=False, p=favour) for n, size in enumerate(sizes)}
        self._unplanted = list(genome.permutation(np.flatnonzero(self.means > 0.5)))

    def trait(self, h, count=1):
        return trait(self.lineage.true, h, self.random, count, self.own)

    def plant(self, *claims):
        self.true |= set(claims)
        self.planted |= set(claims)

    def add_program(self, name, activity, size=PROGRAM_GENES):
        genes, self._unplanted = np.array(self._unplanted[:size]), self._unplanted[size:]
        self.log_rates[genes] += activity
        self.programs[name] = set(GENES[genes])
        return genes

    def misplace(self, share):
        cells = np.arange(self.lineage.n_cells)
        moved = self.random.choice(cells, round(share * len(cells)), replace=False)
        cells[moved] = self.own.permutation(moved)
        self.log_rates, self.log_depth = self.log_rates[:, cells], self.log_depth[cells]
        self.columns = {name: values[cells] for name, values in self.columns.items()}
        self.position = None if self.position is None else self.position[cells]

    def dataset(self):
        counts = self.own.poisson(self.means[:, None] * np.exp(self.log_rates + self.log_depth))
        counts[:, 0] += ~counts.any(axis=1)  # the reader leaves no gene unseen
        expression = Expression(GENES, sparse.csc_array(counts.T.astype(np.float32)))
        members = np.array([np.isin(np.arange(N_GENES), genes) for genes in self.sets.values()], dtype=float)
        return Dataset(
            pd.Index(self.lineage.given.leaf_names, dtype=object),
            self.lineage.given if self.has_tree else None,
            Expression(GENES, expression.logs(), "logged") if self.logged else expression,
            GeneSets(pd.Index(list(self.sets), dtype=object), sparse.csr_array(members)),
            variables=tuple(Variable(name, _as_column(values)) for name, values in self.columns.items()),
            position=self.position,
            design=self.design,
        )


def _as_column(values):
    return (
        pd.Series(values)
        if values.dtype.kind == "f"
        else pd.Series(np.array(list(ascii_uppercase))[values], dtype="category")
    )


def noise(world):
    """Nothing is inherited, and nothing goes with anything."""
    world.position = world.own.normal(size=(world.lineage.n_cells, 2))


def labels(world):
    """Only a label is inherited, and it is redrawn at its frequencies."""
    world.columns["state"] = redrawn_labels(world.lineage.true, world.random, own=world.own)
    world.plant(("metadata", "state"))
    world.true.add(("stable_state", "state"))


def depth(world):
    """All cells have one profile, and only their depth is inherited. Half of these worlds are given as logs."""
    world.log_depth = 0.6 * world.trait(0.7)[0]
    world.logged = world.random.random() < 0.5
    world.plant(("depth",))


def drift(world):
    """Every gene, a number, a label and position are inherited, each on its own."""
    labels(world)
    h = world.random.uniform(0.3, 0.9)
    world.log_rates = world.random.uniform(0.4, 0.9) * world.trait(h, N_GENES)
    world.columns["score"] = world.trait(h)[0]
    world.position = world.trait(0.8, 2).T
    world.plant(("genes",), ("metadata", "score"), ("position",), ("lasting",), ("heritability",))
    world.true.add(("depth",))  # the sum of inherited genes is inherited


def misplaced(world):
    """The same, with a tenth of the cells in the wrong place on the tree."""
    drift(world)
    world.misplace(0.1)


def families(world):
    """Sixty genes and a number that only the closest relatives share; and one state that any cell may take."""
    labels(world)
    traits = of_families(world.lineage.true, 0.7, world.random, 61, world.own)
    world.add_program("families", 0.7 * traits[1:], size=60)
    world.columns["score"] = traits[0]
    world.columns["state"][world.own.random(world.lineage.n_cells) < 0.2] = 6
    world.plant(("short_lived",), ("fleeting_state", "state", "G"), ("stable_state", "state"))
    world.true |= {("genes",), ("depth",), ("metadata", "score"), ("signature",)}


def unrelated_programs(world):
    """Two real programs, with which the sets, the number, the label and branching have nothing to do."""
    labels(world)
    world.columns["score"] = world.trait(0.7)[0]
    for name in ("first", "second"):
        genes = world.add_program(name, 0.7 * world.trait(0.7)[0])
        world.true |= {("signature", one) for one, members in world.sets.items() if np.isin(members, genes).any()}
    # The programs add to each cell's total, so they go with depth, and through it other genes follow the tree.
    world.true |= {
        ("module_depth",),
        ("lasting",),
        ("rival", "genes", "total_expression"),
        ("genes",),
        ("module",),
        ("depth",),
        ("metadata", "score"),
        ("rare_genes", "first"),
        ("rare_genes", "second"),
    }


def misplaced_programs(world):
    unrelated_programs(world)
    world.misplace(0.1)


def no_tree(world):
    """Pure noise, analysed without a tree."""
    world.has_tree = False


def programs(world):
    """An inherited program with its set and a number that follows it; one that follows the label; a plastic one."""
    labels(world)
    activity, states = world.trait(0.5)[0], world.columns["state"]
    world.sets["INHERITED"] = world.add_program("inherited", 0.7 * activity)
    world.columns["score"] = 0.3 * activity + np.sqrt(1 - 0.3**2) * world.trait(0.5)[0]
    world.add_program("of the label", 1.4 * (states == np.bincount(states).argsort()[-2]))
    world.sets["PLASTIC"] = world.add_program("plastic", 0.7 * world.trait(0)[0])
    world.plant(
        ("module", "inherited"), ("signature", "INHERITED"), ("plastic", "PLASTIC"), ("rival", "genes", "state")
    )
    world.plant(("enrichment", "inherited", "INHERITED"), ("association", "inherited", "score"))


def depth_and_step(world):
    """A program that rises with depth, which is inherited; and a set whose genes double in one clade."""
    activity = world.trait(0.7)[0]
    world.log_depth = 0.4 * (0.7 * activity + 0.7 * world.trait(0)[0])
    world.add_program("deep", 0.7 * activity)
    world.sets["STEPPED"] = world.add_program("stepped", 0.7 * some_clades(world.lineage.given, 30, 90, world.random))
    world.plant(("module_depth", "deep"), ("shift", "STEPPED"))


def route_and_rare_state(world):
    """An eightfold route between two of six states, and ten genes that switch on in a few unrelated cells."""
    random, n = world.random, world.lineage.n_cells
    world.columns["state"] = redrawn_labels(world.lineage.true, random, route=8)
    state = np.where(random.random(n) < 0.06, random.random(n), random.random(n) < 0.5)
    world.add_program("rare", 5 * np.outer([1, -1] * 5, state - 0.5), size=10)
    world.log_rates += 0.1 * random.normal(size=(N_GENES, 4)) @ random.normal(size=(4, n))
    world.plant(("route", "state", "C and D"), ("rare_genes", "rare"))


def place_and_step(world):
    """Thirty genes that depend only on position, which is inherited; and a number that steps up in one clade."""
    world.position = world.trait(0.8, 2).T
    world.add_program("of the place", 0.7 * over_tissue(world.position, PROGRAM_GENES, world.random))
    world.columns["score"] = world.trait(0.2)[0] + 2 * some_clades(world.lineage.given, 30, 90, world.random)[0]
    world.plant(("rival", "genes", "position"), ("shift", "score"))


def branching(world):
    """A program that rises where the tree branches densely. The true tree is given."""
    tree = world.lineage.true
    world.lineage = Lineage(tree, tree)
    fitness = local_branching(tree, TAU_SHARE * mean_leaf_distance(tree))[tree.leaves]
    world.add_program("fit", 0.7 * (0.6 * normal_scores(np.round(fitness, 9)[None])[0] + 0.8 * world.trait(0.5)[0]))
    world.plant(("fitness", "fit"))


NULL_WORLDS = (noise, labels, depth, drift, misplaced, families, unrelated_programs, misplaced_programs, no_tree)
PLANTED_WORLDS = (programs, depth_and_step, route_and_rare_state, place_and_step, branching)
