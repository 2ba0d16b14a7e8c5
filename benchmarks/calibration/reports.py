"""Runs whole analyses on worlds whose truth is known, and sets the sentences of their summaries against the truth."""

import zlib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from benchmarks.calibration.cells import SimulatedCells, real_cells
from benchmarks.calibration.lineages import Lineage, Rebuilt, built_here, simulated_lineage
from benchmarks.calibration.shares import overstated_kinds
from benchmarks.calibration.worlds import NULL_WORLDS, PLANTED_WORLDS, World, programs
from benchmarks.datasets import print_table
from phylovision_cli.analysis import runner
from phylovision_cli.batch.cohort import cohort_sentences, compare_clones, compared_tables
from phylovision_cli.inputs.reader import read_dataset
from phylovision_cli.model.analysis import Cohort
from phylovision_cli.model.messages import Notes, Progress
from phylovision_cli.model.results import Results, RunRecord
from phylovision_cli.model.settings import ReportOptions, Request, Settings, Sources
from phylovision_cli.model.system import allotted_cores
from phylovision_cli.report.findings.summary import Summary, summarise

KINDS = [
    *("genes", "module", "enrichment", "association", "fitness", "module_depth", "rival"),
    *("signature", "plastic", "metadata", "shared_state", "depth", "route"),
    *("heritability", "biological_heritability", "short_lived", "shift", "position"),
    *("clone_bias", "sharing", "fate_genes", "abundance"),
]
_OF_ANY_GRADE = ("rival", "heritability", "biological_heritability")
"""These are stated as facts even in a sentence that is only suggestive, so they are held to the truth there too."""
COHORT_KINDS = ["genes", "module", "enrichment", "signature"]
COMPARED = compared_tables(with_conditions=False)
REAL_TREES = {
    "CP007": "cp007/tree.nwk.gz",
    "3726_NT_T1": "kp_tracer/3726_NT_T1.nwk",
    "embryo": "trees/embryo_tree.newick",
}
SIMULATED_SIZES = (100, 250, 600, 2000)
_LARGE = ("embryo", "2,000 cells")
"""Each of these costs as much as four of the others, and is run a quarter as often."""


@dataclass(frozen=True)
class Trial:
    world: object
    tree: object
    """A tree's file, a number of cells to simulate, or a function that draws a lineage."""
    tree_name: str
    seed: int
    cells: object = field(default_factory=SimulatedCells)


@dataclass(frozen=True)
class Outcome:
    false: set
    """The kinds of claim that were made falsely."""
    found: dict
    """For each planted kind, whether it was found."""
    true: set
    tables: dict
    """Those by which clones are compared. They go by name, since a declaration is another object in each process."""


@cache
def real_lineage(file):
    tree = read_dataset(Sources(tree=file), Notes()).tree
    return Lineage.known(tree)


def built_lineage(random):
    """Draw a lineage whose tree we build. A world's twins draw the same one, which is then not built again."""
    return _built_from_seed(int(random.integers(2**32)))


@lru_cache(1)
def _built_from_seed(seed):
    return built_here(np.random.default_rng(seed))


def _lineage(tree, random):
    if callable(tree):
        return tree(random)
    return simulated_lineage(tree, random) if isinstance(tree, int) else real_lineage(tree)


def make_world(trial, twin=0):
    seed = [trial.seed, zlib.crc32(f"{trial.world.__name__} {trial.tree_name}".encode())]
    random, own = np.random.default_rng(seed), np.random.default_rng([*seed, 1 + twin])
    lineage = _lineage(trial.tree, random)
    genome = np.random.default_rng([trial.seed, zlib.crc32(trial.world.__name__.encode())])
    world = World(lineage, trial.cells, random, own, genome)
    trial.world(world)
    world.reorder(world.lineage.order)
    return world


def analyse(dataset):
    """Run at default settings, but without the density, or on a tree the UMAP. No claim rests on those."""
    settings = Settings(threads=1, skip=("embeddings", "density") if dataset.tree else ("density",))
    record = RunRecord(Request(Sources(), settings, ReportOptions()).as_recorded(), {}, [], [], {})
    findings = runner.analyse(dataset, settings, Progress())
    return Results(dataset.cells, dataset.tree, dataset.expression, findings, record)


def claims_made(world, results):
    """Return the supported rows of `findings.tsv`, with a planted program's module and genes under its name."""
    program_of = {gene: name for name, genes in world.programs.items() for gene in genes}
    names = dict(program_of)
    if (members := results.findings.tables.get("module_genes")) is not None:
        for module, genes in members.groupby("module", observed=True)["gene"]:
            names[f"module_{module}"] = pd.Series([program_of.get(gene, "none") for gene in genes]).mode()[0]
    rows = summarise(results).as_table().itertuples()
    return {
        (row.kind, names.get(row.subject, row.subject), row.other)
        for row in rows
        if row.grade == "supported" or row.kind in _OF_ANY_GRADE
    }


def false_kinds(made, truths):
    return {claim[0] for claim in made if not any(claim[: len(true)] == true for true in truths)}


def judge(trial):
    world = make_world(trial)
    results = analyse(world.dataset())
    made = claims_made(world, results)
    found = {true[0]: any(claim[: len(true)] == true for claim in made) for true in sorted(world.planted)}
    tables = {table.name: results.findings[table] for table in COMPARED if results.findings.ran_for(table)}
    false = false_kinds(made, world.true) - {"heritability", "biological_heritability", "plastic"}
    false |= overstated_kinds(results, (make_world(trial, twin).dataset() for twin in range(1, 5)))
    return Outcome(false, found, world.true, tables if world.has_tree else {})


def judge_all(trials):
    with ProcessPoolExecutor(allotted_cores()) as pool:
        return list(pool.map(judge, trials))


def judge_cohort(outcomes):
    """The reports of one world and seed share their genes and sets, so they are the clones of one experiment."""
    options = asdict(Settings())
    clones = {
        str(n): {table: one.tables[table.name] for table in COMPARED if table.name in one.tables}
        for n, one in enumerate(outcomes)
    }
    tables = compare_clones(Cohort(clones, options))
    made = {
        about
        for sentence in Summary(cohort_sentences(tables, options, of_conditions=False)).graded("supported")
        for about in sentence.claim.about()
    }
    truths = {true[:1] if true[0] == "module" else true for one in outcomes for true in one.true}
    return {claim.kind for claim in made}, false_kinds(made, truths)


def single_trees(data):
    """Return, by name, the real trees that `data` holds and the simulated ones."""
    trees = {name: data / file for name, file in REAL_TREES.items() if data and (data / file).exists()}
    trees |= {f"{size:,} cells": size for size in SIMULATED_SIZES}
    return trees | {f"from {n_sites} sites": Rebuilt(n_sites) for n_sites in (30, 12)} | {"built here": built_lineage}


def trials_on(worlds, trees, data, runs, seed, with_simulated=False):
    """Return `runs` trials of each world on each tree, which take the sources of cells in turn."""
    sources = real_cells(data)
    sources += [SimulatedCells()] if with_simulated or not sources else []
    return [
        Trial(world, tree, name, 1000 * seed + run, sources[run % len(sources)])
        for world in worlds
        for name, tree in trees.items()
        for run in range(max(runs // 4, 1) if name in _LARGE else runs)
    ]


def print_rates(title, outcomes, by, overall=True):
    """`outcomes` has a row for each report, and for each kind of claim 1, 0, or NaN where it does not apply."""
    groups = outcomes.groupby(by, sort=False)
    rates, sizes = groups[KINDS].mean().T.dropna(how="all"), list(groups.size())
    if overall:
        rates, sizes = rates.assign(all=outcomes[KINDS].mean()), [*sizes, len(outcomes)]
    rows = [
        [f"`{kind}`", *("" if np.isnan(x) else f"{100 * x:.{0 < x < 0.1:d}f}" for x in row)]
        for kind, row in rates.iterrows()
    ]
    print_table([title, *(name.replace("_", " ") for name in rates)], [*rows, ["Reports", *sizes]])


def print_outcomes(null, planted, outcomes):
    """Print the false rates and the power, given the outcomes of the trials `null` and then `planted`."""
    where = pd.DataFrame(
        [(one.world.__name__, one.tree_name, one.cells.name) for one in null + planted],
        columns=["world", "tree", "cells"],
    )
    false = where.join(flags(one.false for one in outcomes))[: len(null)]
    found = where.join(pd.DataFrame([one.found for one in outcomes], columns=KINDS, dtype=float))
    for by in where:
        print_rates("False, %", false, by)
    for by in ("tree", "cells"):
        print_rates("Found, %", found, by)


def print_reports(data, runs, seed):
    trees = single_trees(data)
    null = trials_on(NULL_WORLDS, trees, data, runs, seed)
    planted = trials_on(PLANTED_WORLDS, trees, data, 2 * runs // 3, seed, with_simulated=True)
    outcomes = judge_all(null + planted)
    print_outcomes(null, planted, outcomes)
    cohorts = defaultdict(list)
    for trial, outcome in zip(null + planted, outcomes, strict=True):
        if trial.world in (*NULL_WORLDS, programs) and outcome.tables:
            cohorts[trial.world.__name__, trial.seed].append(outcome)
    verdicts = {key: judge_cohort(clones) for key, clones in cohorts.items()}
    kinds = [made if world == "programs" else false for (world, _), (made, false) in verdicts.items()]
    names = ["programs (found)" if world == "programs" else world for world, _ in verdicts]
    print_rates("Index: false, %", flags(kinds, COHORT_KINDS).assign(world=names), "world", overall=False)


def flags(sets_of_kinds, kinds=KINDS):
    return pd.DataFrame([{kind: float(kind in one) for kind in kinds} for one in sets_of_kinds], columns=KINDS)
