"""Measures how often neutral trees get an expansion, and the false rate and power of a batch's test of expansions."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.calibration.cells import SimulatedCells, as_logs, real_cells, serial_study
from benchmarks.calibration.lineages import Rebuilt, brownian, simulated_lineage
from phylovision_cli.analysis.lineage.expansions.calls import call_expansions, expansion_of_cells
from phylovision_cli.analysis.lineage.expansions.outputs import TESTS
from phylovision_cli.analysis.lineage.expansions.stage import ANALYSIS
from phylovision_cli.model.analysis import Cohort
from phylovision_cli.model.claim import Grade
from phylovision_cli.model.dataset import Dataset, GeneSets, Variable
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.tree import Tree, collapse_edges
from phylovision_cli.simulation.trees import grow_tree

N_CELLS, N_GENES, N_SETS, SET_SIZE = 400, 240, 30, 20
COHORT_SIZES = (6, 12, 24)
TUMOURS_IN_AN_ANIMAL = 3
_N_TREES, _N_REBUILT = 300, 100
_POOL_OF_CELLS = 2400
_SWITCH_AT = 20
_RISE = 1.5


def neutral_trees(random):
    """Yield the name of each kind of neutral tree, how many to draw, and a function that draws one."""
    for n_cells in (200, 600, 2000):
        yield f"resolved, {n_cells} cells", _N_TREES, lambda n=n_cells: grow_tree(n, random)[0]
    yield "half of the divisions unresolved, 600 cells", _N_TREES, lambda: simulated_lineage(600, random).given
    for n_sites in (10, 30):
        yield f"rebuilt from {n_sites} sites, 600 cells", _N_REBUILT, lambda n=n_sites: Rebuilt(n)(random).given


def tree_with_a_faster_clade(random):
    """Grow a tree in which one of the first 20 cells, and all its descendants, divide twice as fast as the others.

    Return the tree, with half of its divisions unresolved, and the mask of those cells.
    """
    parent, slow, fast = [-1], [0], []
    while len(slow) + len(fast) < N_CELLS:
        if not fast and len(slow) == _SWITCH_AT:
            fast.append(slow.pop(random.integers(len(slow))))
        living = fast if random.random() * (len(slow) + 2 * len(fast)) >= len(slow) else slow
        parent += [living.pop(random.integers(len(living)))] * 2
        living += [len(parent) - 2, len(parent) - 1]
    tree = Tree.from_parents(np.array(parent), np.ones(len(parent)), [str(node) for node in range(len(parent))])
    is_fast = np.isin(np.array(tree.leaf_names, dtype=int), fast)
    return collapse_edges(tree, random.random(tree.n_nodes) < 0.5), is_fast


@dataclass
class Tumour:
    """Holds a tree, and what is planted in the cells that are dealt to it. By default nothing is."""

    tree: Tree
    is_inside: np.ndarray
    """This marks the cells of the called expansions."""
    states: np.ndarray
    log_rates: np.ndarray | float = 0.0
    """These change the genes of the first set, cell by cell."""
    kept: np.ndarray | None = None
    """This is the share of each cell's counts that is kept."""
    logged: bool = False

    @classmethod
    def on(cls, tree, random):
        """Return a tumour with this tree, whose cells have one of two states at random."""
        return cls(tree, expansion_of_cells(tree, call_expansions(tree)) >= 0, random.random(N_CELLS) < 0.5)


def dealt(random, _animal):
    """Return a neutral tumour that has an expansion all the same, in which nothing is planted."""
    while not (tumour := Tumour.on(simulated_lineage(N_CELLS, random).given, random)).is_inside.any():
        pass
    return tumour


def drift(random, animal):
    """Let the first set drift down the tree, so that it differs in each expansion, but in no one direction."""
    tumour = dealt(random, animal)
    return replace(tumour, log_rates=0.4 * brownian(tumour.tree, 1, random)[0])


def deeper(random, animal, logged=False):
    """Give the expansions three times the depth of the other cells."""
    tumour = dealt(random, animal)
    return replace(tumour, kept=np.where(tumour.is_inside, 1, 1 / 3), logged=logged)


def mix_of_states(random, animal):
    """Double the first set in a state that 70% of the cells in expansions have, and 30% of the others."""
    tumour = dealt(random, animal)
    states = random.random(N_CELLS) < np.where(tumour.is_inside, 0.7, 0.3)
    return replace(tumour, states=states, log_rates=np.log(2) * states)


def shared_animals(random, animal):
    """Change the first set in expansions by an amount that is the animal's own, and 0 on average."""
    tumour = dealt(random, animal)
    return replace(tumour, log_rates=0.3 * animal * tumour.is_inside)


def faster(random, _animal):
    """Raise the first set by half in a clade that divides twice as fast, whether or not it is called."""
    tree, is_fast = tree_with_a_faster_clade(random)
    return replace(Tumour.on(tree, random), log_rates=np.log(_RISE) * is_fast)


WORLDS = {
    "dealt": dealt,
    "drift": drift,
    "deeper": deeper,
    "deeper, logged": partial(deeper, logged=True),
    "mix of states": mix_of_states,
    "shared animals": shared_animals,
    "faster": faster,
}


class Experiment:
    """Holds what the tumours of one cohort share: the cells to deal from, and sets of their genes.

    The first set, in which effects are planted, has no gene in common with the others.
    """

    def __init__(self, pool, random):
        self.random = random
        self.counts = pool[random.choice(len(pool), N_GENES, replace=False)].T.copy()
        members = np.zeros((N_SETS, N_GENES))
        members[0, :SET_SIZE] = 1
        for others in members[1:, SET_SIZE:]:
            others[random.choice(len(others), SET_SIZE, replace=False)] = 1
        self.sets = GeneSets(pd.Index([f"SET{n}" for n in range(N_SETS)], dtype=object), sparse.csr_array(members))
        self.genes = pd.Index([f"G{gene}" for gene in range(N_GENES)], dtype=object)

    def analysed(self, tumour):
        """Deal cells to the tumour, plant its effects by binomial thinning, and return the analysis's tables."""
        counts = self.counts[self.random.choice(len(self.counts), N_CELLS, replace=False)]
        kept = np.exp(tumour.log_rates - np.max(tumour.log_rates))
        counts[:, :SET_SIZE] = self.random.binomial(counts[:, :SET_SIZE], np.reshape(kept, (-1, 1)))
        counts[:, -1] += ~counts.any(axis=1)
        values = sparse.csc_array(counts.astype(np.float32))
        if tumour.kept is not None:
            values.data = self.random.binomial(values.data.astype(int), tumour.kept[values.indices]).astype(np.float32)
            values.eliminate_zeros()
        expression = Expression(self.genes, values)
        dataset = Dataset(
            pd.Index(tumour.tree.leaf_names, dtype=object),
            tumour.tree,
            as_logs(expression) if tumour.logged else expression,
            self.sets,
            variables=(Variable("state", pd.Series(pd.Categorical.from_codes(1 * tumour.states, ["A", "B"]))),),
        )
        study = serial_study(dataset)
        study.run(ANALYSIS)
        return study.findings.values


def judged(clones, replicates):
    """Test a cohort, and return what is said of the first set and of the others. `replicates` is `--replicate`."""
    comparison = ANALYSIS.comparison
    tables = comparison.run(Cohort(clones, {}, replicates=replicates))
    tables = {table: table.checked(rows, 0) for table, rows in tables.items()}
    grades = {
        row.signature: claim.grade
        for claim in comparison.claims(tables, {"replicate": replicates})
        for row in claim.rows
    }
    first, tests = grades.pop("SET0", None), tables[TESTS].set_index("signature")
    return {
        "any supported": Grade.SUPPORTED in (first, *grades.values()),
        "another supported": Grade.SUPPORTED in grades.values(),
        "another suggestive": Grade.SUGGESTIVE in grades.values(),
        "first: p < 0.05": tests["p_value"].get("SET0", 1) < 0.05,
        "first: suggestive": first is Grade.SUGGESTIVE,
        "first: supported": first is Grade.SUPPORTED,
    }


def trials(name, pools, runs, random):
    """Yield the outcomes of cohorts of one world. The smaller cohorts of a run are the first tumours of its largest."""
    for run in range(runs):
        experiment = Experiment(pools[run % len(pools)], random)
        animal_of = np.arange(max(COHORT_SIZES)) // TUMOURS_IN_AN_ANIMAL
        of_animals = random.normal(size=animal_of.max() + 1)
        clones = [experiment.analysed(WORLDS[name](random, of_animals[animal])) for animal in animal_of]
        ways = {name: {str(clone): str(clone) for clone in range(len(clones))}}
        if WORLDS[name] is shared_animals:
            ways = {
                f"{name}, named": {str(clone): str(animal) for clone, animal in enumerate(animal_of)},
                f"{name}, not named": None,
                f"{name}, wrongly called independent": ways[name],
            }
        for way, replicates in ways.items():
            for size in COHORT_SIZES:
                cohort = {str(place): tables for place, tables in enumerate(clones[:size])}
                yield {"world": way, "tumours": size, **judged(cohort, replicates)}


def pools_of_cells(data, random):
    """Return the counts, as genes × cells, of each public data set or else of simulated cells."""
    pools = []
    for cells in real_cells(data) or [SimulatedCells()]:
        means = cells.gene_means(random)
        pools.append(cells.counts(means, np.zeros((len(means), _POOL_OF_CELLS)), random, random))
    return pools


def print_expansions(data, seed, runs=100):
    """Print the share of neutral trees with a call, and what is claimed of cohorts of each world and size."""
    random = np.random.default_rng(seed)
    for name, n_trees, draw in neutral_trees(random):
        n_called = sum(len(call_expansions(draw())) > 0 for _ in range(n_trees))
        print(f"Neutral trees with an expansion, {name}: {n_called} of {n_trees}")
    pools = pools_of_cells(data, random)
    outcomes = pd.DataFrame([outcome for name in WORLDS for outcome in trials(name, pools, runs, random)])
    print(f"Cohorts, of {runs}:")
    print(outcomes.groupby(["world", "tumours"], sort=False).sum().to_string())
