"""Worlds whose truth is known: some where nothing but drift happens, and some with things planted."""

from dataclasses import dataclass, field
from string import ascii_uppercase

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.calibration.cells import RealCells, SimulatedCells, as_logs
from benchmarks.calibration.lineages import (
    STATE_FREQUENCIES,
    Lineage,
    misplacing,
    of_families,
    over_tissue,
    redrawn_labels,
    some_clades,
    trait,
)
from phylovision_cli.analysis.lineage.fitness import TAU_SHARE, local_branching, mean_leaf_distance
from phylovision_cli.model.dataset import Dataset, Design, GeneSets, Variable
from phylovision_cli.model.expression import Expression
from phylovision_cli.stats.ranks import normal_scores

N_SETS, PROGRAM_GENES = 30, 30


@dataclass
class World:
    """Cells dealt at random, in which effects are then planted.

    `true` holds the claims that are true in it, each as the start of a row of `findings.tsv`.
    """

    lineage: Lineage
    cells: RealCells | SimulatedCells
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
    ambient: np.ndarray | None = None
    """Genes × cells: the mean counts that are added to each cell's own."""
    logged: bool = False
    has_tree: bool = True
    design: Design = field(default_factory=Design)

    def __post_init__(self):
        n, random, genome = self.lineage.n_cells, self.own, self.genome
        self.means = self.cells.gene_means(genome)
        self.genes = pd.Index([f"G{gene}" for gene in range(len(self.means))], dtype=object)
        self.log_rates, self.log_depth = np.zeros((len(self.genes), n)), np.zeros(n)
        self.columns = {"score": random.normal(size=n), "state": random.choice(6, n, p=STATE_FREQUENCIES)}
        self.draw_sets()
        self._unplanted = list(genome.permutation(np.flatnonzero(self.means > 0.5)))

    def draw_sets(self):
        """Draw random sets that, like curated ones, favour the genes that are well expressed in this world.

        Planting by thinning lowers a gene's counts. Sets drawn before that would be rich in planted genes for their
        level of expression, so a world whose sets are to be unrelated to its planted genes draws them again.
        """
        seen = self.means * np.where(self.log_rates.any(axis=1), self.cells.kept_when_planted, 1)
        sizes, favour = self.genome.integers(8, 60, N_SETS), seen / seen.sum()
        self.sets = {
            f"SET{n}": self.genome.choice(len(favour), size, replace=False, p=favour) for n, size in enumerate(sizes)
        }

    def trait(self, h, count=1):
        return trait(self.lineage.true, h, self.random, count, self.own)

    def plant(self, *claims):
        self.true |= set(claims)
        self.planted |= set(claims)

    def add_program(self, name, activity, size=PROGRAM_GENES):
        genes, self._unplanted = np.array(self._unplanted[:size]), self._unplanted[size:]
        self.log_rates[genes] += activity
        self.programs[name] = set(self.genes[genes])
        return genes

    def misplace(self, share):
        self.reorder(misplacing(self.lineage.n_cells, share, self.random, self.own))

    def reorder(self, cells):
        self.ambient = None if self.ambient is None else self.ambient[:, cells]
        self.log_rates, self.log_depth = self.log_rates[:, cells], self.log_depth[cells]
        self.columns = {name: values[cells] for name, values in self.columns.items()}
        self.position = None if self.position is None else self.position[cells]

    def dataset(self):
        """Draw the counts, and return what the analysis is given."""
        counts = self.cells.counts(self.means, self.log_rates + self.log_depth, self.genome, self.own)
        counts += 0 if self.ambient is None else self.own.poisson(self.ambient)
        # The reader leaves no gene unseen, and no cell empty.
        counts[:, 0] += ~counts.any(axis=1)
        counts[0] += ~counts.any(axis=0)
        expression = Expression(self.genes, sparse.csc_array(counts.T.astype(np.float32)))
        members = np.array([np.isin(np.arange(len(counts)), genes) for genes in self.sets.values()], dtype=float)
        return Dataset(
            pd.Index(self.lineage.given.leaf_names, dtype=object),
            self.lineage.given if self.has_tree else None,
            as_logs(expression) if self.logged else expression,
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


def dealt(world):
    """The cells are as they were dealt. Nothing is inherited, and nothing goes with anything."""
    world.position = world.own.normal(size=(world.lineage.n_cells, 2))


def labels(world):
    """Only a label is inherited, and it is redrawn at its frequencies."""
    world.columns["state"] = redrawn_labels(world.lineage.true, world.random, own=world.own)
    world.plant(("metadata", "state"))
    world.true |= {("shared_state", "state", state) for state in "ABCDEF"}


def depth(world):
    """Only the cells' depth is inherited. Half of these worlds are given as logs."""
    world.log_depth = 0.6 * world.trait(0.7)[0]
    world.logged = world.random.random() < 0.5
    world.plant(("depth",))


def tissues(world):
    """The label is a tissue. Each has its own depth and its own ambient RNA, and nothing else is inherited."""
    labels(world)
    tissue = world.columns["state"]
    soups = world.means[:, None] * world.random.lognormal(0, 1.5, (len(world.genes), 6))
    world.log_depth = np.log(world.random.uniform(0.5, 1, 6))[tissue]
    world.ambient = 0.08 * world.means.sum() * (soups / soups.sum(axis=0))[:, tissue] * np.exp(world.log_depth)
    world.true |= {("depth",), ("rival",)}


def _some_genes(world):
    """Return all genes in half of the worlds, and otherwise a random third of them."""
    n_genes = len(world.genes)
    return world.genome.permutation(n_genes)[: world.genome.choice([n_genes, n_genes // 3])]


def drift(world):
    """Many genes, a number, a label and position are inherited, each on its own."""
    labels(world)
    h, genes = world.random.uniform(0.3, 0.9), _some_genes(world)
    world.log_rates[genes] += world.random.uniform(0.4, 0.9) * world.trait(h, len(genes))
    world.draw_sets()
    world.columns["score"] = world.trait(h)[0]
    world.position = world.trait(0.8, 2).T
    world.plant(("genes",), ("position",), ("heritability",))
    world.true.add(("depth",))  # the sum of inherited genes is inherited


def jumps(world):
    """Many genes each rise or fall, about threefold, in a clade of their own."""
    labels(world)
    genes, tree = _some_genes(world), world.lineage.true
    clades = some_clades(tree, 8, tree.n_leaves // 3, world.random, len(genes))
    world.log_rates[genes] += world.random.choice([-1.1, 1.1], (len(genes), 1)) * clades
    # A set that holds such a gene does shift on its branch.
    world.true |= {("genes",), ("depth",), *(("shift", name) for name in world.sets)}


def gained(world):
    """An eighth of the genes are doubled in one clade, as by a gain of their chromosome. That is no program."""
    labels(world)
    tree = world.lineage.true
    clade = some_clades(tree, tree.n_leaves // 10, tree.n_leaves // 3, world.random)
    genes = world.add_program("gained", 0.7 * clade, size=len(world.genes) // 8)
    # The other genes' shares fall there, so any set may shift, and a set of the gained genes is truly inherited.
    world.true |= {("genes",), ("depth",), *(("shift", name) for name in world.sets)}
    world.true |= {("signature", one) for one, members in world.sets.items() if np.isin(members, genes).any()}


def misplaced(world):
    """The same, with a tenth of the cells in the wrong place on the tree."""
    drift(world)
    world.misplace(0.1)


def families(world):
    """Only the closest relatives share sixty genes, a number and a stress program. Any cell may take one state."""
    labels(world)
    traits = of_families(world.lineage.true, 0.7, world.random, 62, world.own)
    world.add_program("families", 0.7 * traits[2:], size=60)
    world.sets["STRESS"] = world.add_program("stress", 0.7 * traits[1])
    world.columns["score"] = traits[0]
    world.columns["state"][world.own.random(world.lineage.n_cells) < 0.2] = 6
    world.plant(("short_lived",), ("shared_state", "state"), ("signature", "STRESS"))
    world.true -= {("shared_state", "state")}
    world.true |= {("genes",), ("depth",), ("signature",), ("module", "stress"), ("module_depth", "stress")}
    world.true |= {("enrichment", "stress", "STRESS"), ("rival", "genes", "total_expression")}


def unrelated_programs(world):
    """Two real programs, with which the sets, the number, the label and branching have nothing to do."""
    labels(world)
    world.columns["score"] = world.trait(0.7)[0]
    genes = [world.add_program(name, 0.7 * world.trait(0.7)[0]) for name in ("first", "second")]
    world.draw_sets()
    world.true |= {("signature", one) for one, members in world.sets.items() if np.isin(members, genes).any()}
    # The programs add to each cell's total, so they go with depth, and through it other genes follow the tree.
    world.true |= {
        ("module_depth",),
        ("rival", "genes", "total_expression"),
        ("genes",),
        ("module",),
        ("depth",),
    }


def misplaced_programs(world):
    unrelated_programs(world)
    world.misplace(0.1)


def no_tree(world):
    """The cells as they were dealt, analysed without a tree."""
    world.has_tree = False
    world.true.add(("signature",))  # it then says that a set follows cell state, and real sets do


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
    world.sets["STEPPED"] = world.add_program("stepped", 0.7 * some_clades(world.lineage.true, 30, 90, world.random))
    world.plant(("module_depth", "deep"), ("shift", "STEPPED"))


def route(world):
    """An eightfold route between two of six states."""
    world.columns["state"] = redrawn_labels(world.lineage.true, world.random, route=8)
    world.plant(("route", "state", "C and D"))


def place_and_step(world):
    """Thirty genes that depend only on position, which is inherited; and a number that steps up in one clade."""
    world.position = world.trait(0.8, 2).T
    world.add_program("of the place", 0.7 * over_tissue(world.position, PROGRAM_GENES, world.random))
    world.columns["score"] = world.trait(0.2)[0] + 2 * some_clades(world.lineage.true, 30, 90, world.random)[0]
    world.plant(("rival", "genes", "position"), ("shift", "score"))


def branching(world):
    """A program that rises where the tree branches densely. The true tree is given."""
    tree = world.lineage.true
    world.lineage = Lineage.known(tree)
    fitness = local_branching(tree, TAU_SHARE * mean_leaf_distance(tree))[tree.leaves]
    world.add_program("fit", 0.7 * (0.6 * normal_scores(np.round(fitness, 9)[None])[0] + 0.8 * world.trait(0.5)[0]))
    world.plant(("fitness", "fit"))


NULL_WORLDS = (
    *(dealt, depth, tissues, drift, jumps, gained, misplaced),
    *(families, unrelated_programs, misplaced_programs, no_tree),
)
PLANTED_WORLDS = (programs, depth_and_step, route, place_and_step, branching)
