"""How often `batch --compare` claims a difference between conditions that is not there, and finds one that is.

Each kind of clone is measured some dozens of times, and experiments are drawn from those without replacement.
"""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.calibration.cells import N_GENES, serial_study
from benchmarks.calibration.lineages import trait
from benchmarks.calibration.worlds import N_SETS, PROGRAM_GENES
from benchmarks.datasets import print_table
from phylovision_cli.analysis.experiments.measures import stage as measures
from phylovision_cli.analysis.experiments.measures.compare import RULES, differences
from phylovision_cli.analysis.experiments.measures.outputs import MEASURES
from phylovision_cli.analysis.experiments.measures.values import side_by_side
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_GENES, SIGNATURE_SCORES
from phylovision_cli.analysis.lineage import plasticity
from phylovision_cli.model.analysis import Conditions
from phylovision_cli.model.dataset import Dataset, GeneSets, Variable
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.results import Findings
from phylovision_cli.model.system import allotted_cores
from phylovision_cli.model.tree import collapse_edges
from phylovision_cli.simulation.trees import grow_tree
from phylovision_cli.stats.gene_sets import member_table, score_sets
from phylovision_cli.stats.workers import random_stream

GENES = pd.Index([f"G{gene}" for gene in range(N_GENES)], dtype=object)
POOL, EXPERIMENTS = 24, 100
FAMILIES = [family for family in RULES if family[0] != "clone"]


@dataclass(frozen=True)
class Kind:
    """Of clone. Every gene drifts a little, and a program and a label are inherited."""

    h: float = 0.35
    cells: int = 600
    collapsed: float = 0.3
    depth: float = 1.0
    spread: float = 0.0
    """The SD of h among clones."""
    has_lengths: bool = True
    of_an_animal: int = 1
    """With several clones each, animals differ in heritability, in expression and in their states."""


@dataclass(frozen=True)
class Experiment:
    title: str
    first: Kind = Kind()
    second: Kind = Kind()
    sizes: tuple[int, int] = (6, 6)
    names_replicates: bool = True


_IN_ANIMALS = Kind(cells=300, of_an_animal=3)
_UNEVEN = Kind(spread=0.08, has_lengths=False)
NULLS = (
    Experiment("6 clones a side"),
    Experiment("3 a side", sizes=(3, 3)),
    Experiment("Uneven clones", _UNEVEN, _UNEVEN),
    Experiment("Uneven clones, 3 against 9", _UNEVEN, _UNEVEN, (3, 9)),
    Experiment("Trees a seventh less resolved", second=Kind(collapsed=0.4)),
    Experiment("Trees a third as resolved", second=Kind(collapsed=0.77)),
    Experiment("The same, 3 a side", second=Kind(collapsed=0.77), sizes=(3, 3)),
    Experiment("A third of the depth", second=Kind(depth=1 / 3)),
    Experiment("A quarter of the cells", second=Kind(cells=150)),
    Experiment("Animals differ, `--replicate`", _IN_ANIMALS, _IN_ANIMALS, (3, 3)),
    Experiment("The same, without it", _IN_ANIMALS, _IN_ANIMALS, (3, 3), names_replicates=False),
)
_OTHER = Kind(h=0.15)
PLANTED = (
    Experiment("6 a side", second=_OTHER),
    Experiment("8 a side", second=_OTHER, sizes=(8, 8)),
    Experiment("3 a side", second=_OTHER, sizes=(3, 3)),
    Experiment("6 a side, of 150 cells", Kind(cells=150), Kind(h=0.15, cells=150)),
    Experiment("6 a side, uneven", _UNEVEN, replace(_UNEVEN, h=0.15)),
)


def gene_sets(seed):
    """The genes' means, and sets of which the first is the program."""
    genome = random_stream(seed, "genome")
    means = genome.lognormal(0, 1.3, N_GENES)
    program = genome.choice(np.flatnonzero((means > 1) & (means < 4)), PROGRAM_GENES, replace=False)
    favour = np.where(np.isin(np.arange(N_GENES), program), 0, means)
    sets = [program] + [
        genome.choice(N_GENES, size, replace=False, p=favour / favour.sum()) for size in genome.integers(8, 60, N_SETS)
    ]
    weights = sparse.csr_array(np.array([np.isin(np.arange(N_GENES), one) for one in sets], dtype=float))
    return means, GeneSets(pd.Index(["PROGRAM", *(f"SET{number}" for number in range(N_SETS))]), weights)


def measured_clone(kind, number, seed):
    random, animal = random_stream(seed, repr(kind), number), random_stream(seed, "animal", number // kind.of_an_animal)
    of_animal = (kind.of_an_animal > 1) * animal.normal(size=N_GENES + 2)
    n, h = (
        round(kind.cells * random.lognormal(0, 0.2)),
        np.clip(random.normal(kind.h, kind.spread) + 0.12 * of_animal[0], 0, 0.9),
    )
    true = grow_tree(n, random)[0]
    tree = collapse_edges(true, random.random(true.n_nodes) < kind.collapsed)
    if not kind.has_lengths:
        tree = replace(tree, length=np.append(0.0, np.ones(tree.n_nodes - 1)))
    means, sets = gene_sets(seed)
    log_rates = (
        0.3 * trait(true, 0.2, random, N_GENES) + (0.1 * random.normal(size=N_GENES) + 0.2 * of_animal[2:])[:, None]
    )
    log_rates[sets.weights[[0]].indices] += 0.7 * trait(true, h, random)
    depth = kind.depth * random.lognormal(0, 0.15) * random.lognormal(0, 0.3, n)
    counts = random.poisson(means[:, None] * np.exp(log_rates) * depth)
    expression = Expression(GENES, sparse.csc_array(counts.T.astype(np.float32)))
    leaning = trait(true, min(h + 0.3, 1), random)[0] + 0.2 * random.normal() + 0.4 * of_animal[1]
    state = Variable("state", pd.Series(np.digitize(leaning, [-0.5, 0.5, 1.2, 2]).astype(str), dtype="category"))
    dataset = Dataset(pd.Index(tree.leaf_names), tree, expression, sets, variables=(state,))
    study = serial_study(dataset)
    scores, importance = score_sets(sets.weights, expression)
    study.findings = Findings((state,), {SIGNATURE_SCORES: pd.DataFrame(scores.T, columns=sets.names)})
    study.run(plasticity.ANALYSIS)
    study.run(measures.ANALYSIS)
    return study.findings[MEASURES], member_table("signature", sets, GENES, importance)


def tests_of(experiment, pools, seed):
    """The comparisons of many experiments, told apart by the column `run`."""
    random, kinds = random_stream(seed, experiment.title), (experiment.first, experiment.second)
    clones = {
        (kind, number): {MEASURES: rows, SIGNATURE_GENES: members}
        for kind in kinds
        for number, (rows, members) in enumerate(pools[kind])
    }
    names = {key: str(place) for place, key in enumerate(clones)}
    # Size factors are found once for the pool: they do not depend on the conditions.
    values = side_by_side(Conditions({names[key]: tables for key, tables in clones.items()}, {}), {})
    runs = []
    for run in range(EXPERIMENTS):
        animals = {kind: list(random.permutation(len(pools[kind]) // kind.of_an_animal)) for kind in kinds}
        levels, replicates = {}, {}
        for level, kind, size in zip("AB", kinds, experiment.sizes, strict=True):
            for animal in (animals[kind].pop() for _ in range(size)):
                for number in range(animal * kind.of_an_animal, (animal + 1) * kind.of_an_animal):
                    levels[names[kind, number]], replicates[names[kind, number]] = level, f"{level}{animal}"
        conditions = Conditions({}, levels, replicates if experiment.names_replicates else {})
        runs.append(differences(values[list(levels)], conditions)[0].assign(run=run))
    return pd.concat(runs)


def _share_of_runs(rows):
    return f"{rows['run'].nunique() / EXPERIMENTS:.0%}"


def all_tests(seed):
    experiments = (*NULLS, *PLANTED)
    kinds = dict.fromkeys(kind for one in experiments for kind in (one.first, one.second))
    with ProcessPoolExecutor(allotted_cores(), initializer=threadpool_limits, initargs=(1,)) as workers:
        sizes = {kind: POOL * (2 if kind in (Kind(), _UNEVEN, _IN_ANIMALS) else 1) for kind in kinds}
        pools = {kind: workers.map(measured_clone, repeat(kind), range(n), repeat(seed)) for kind, n in sizes.items()}
        pools = {kind: list(clones) for kind, clones in pools.items()}
        return dict(zip(experiments, workers.map(tests_of, experiments, repeat(pools), repeat(seed)), strict=True))


def print_conditions(seed):
    tests, rows = all_tests(seed), []
    for experiment in NULLS:
        said = tests[experiment].query("is_clear")
        of_each = [said[(said["kind"] == kind) & (said["measure"] == measure)] for kind, measure in FAMILIES]
        rows.append([experiment.title, *map(_share_of_runs, [*of_each, said])])
    print_table(["No true difference", *(" ".join(family).capitalize() for family in FAMILIES), "Any"], rows)
    rows = []
    for experiment in PLANTED:
        found = tests[experiment].query("name == 'PROGRAM' and measure == 'heritability'")
        right = found.query("difference > 0")
        measured = f"{found['mean'].mean():.2f} against {found['other_mean'].mean():.2f}"
        shares = map(_share_of_runs, (right.query("p_value < 0.05"), right.query("is_clear")))
        rows.append([experiment.title, measured, *shares])
    print_table(["0.35 against 0.15", "Measured", "Its row has p < 0.05", "The index says so"], rows)
