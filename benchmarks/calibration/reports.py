"""Runs whole analyses on simulated worlds, and sets the sentences of their summaries against the truth."""

import zlib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.calibration.shares import MOST_ERROR, share_errors
from benchmarks.calibration.worlds import NULL_WORLDS, PLANTED_WORLDS, Lineage, World, programs, simulated_lineage
from benchmarks.datasets import print_table
from phylovision_cli.analysis import runner
from phylovision_cli.batch.cohort import compare_clones, compared_tables, summarise_cohort
from phylovision_cli.inputs.reader import read_dataset
from phylovision_cli.model.analysis import Cohort
from phylovision_cli.model.cores import allotted_cores
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.progress import Progress
from phylovision_cli.model.results import Results, RunRecord
from phylovision_cli.model.settings import ReportOptions, Request, Settings, Sources
from phylovision_cli.outputs.summary import summarise

KINDS = [
    *("genes", "module", "enrichment", "association", "fitness", "module_depth", "rival"),
    *("signature", "plastic", "metadata", "depth", "route", "rare_genes"),
    *("heritability", "lasting", "short_lived", "stable_state", "fleeting_state", "shift", "position"),
    *("sharing", "fate_genes", "abundance"),
]
COHORT_KINDS = ["genes", "module", "enrichment", "signature"]
COMPARED = compared_tables(with_conditions=False)
REAL_TREES = {
    "CP007": "cp007/tree.nwk.gz",
    "3726_NT_T1": "kp_tracer/3726_NT_T1.nwk",
    "embryo": "trees/embryo_tree.newick",
}
SIMULATED_SIZES = (100, 250, 600, 2000)
_LARGE = ("embryo", 2000)
"""Each of these costs as much as four of the others, and is run a quarter as often."""


@dataclass(frozen=True)
class Trial:
    world: object
    tree: object
    """A tree's file, a number of cells to simulate, or a function that draws a lineage."""
    tree_name: str
    seed: int


@dataclass(frozen=True)
class Outcome:
    false: set
    """The kinds of claim that were made falsely."""
    found: dict
    """For each planted kind, whether it was found."""
    true: set
    tables: dict
    """Those by which clones are compared. They go by name, since a declaration is another object in each process."""
    share_errors: list


@cache
def real_lineage(file):
    tree = read_dataset(Sources(tree=file), Notes()).tree
    return Lineage(tree, tree)


def _lineage(tree, random):
    if callable(tree):
        return tree(random)
    return simulated_lineage(tree, random) if isinstance(tree, int) else real_lineage(tree)


def make_world(trial, twin=0):
    seed = [trial.seed, zlib.crc32(f"{trial.world.__name__} {trial.tree_name}".encode())]
    random, own = np.random.default_rng(seed), np.random.default_rng([*seed, 1 + twin])
    lineage = _lineage(trial.tree, random)
    world = World(lineage, random, own, np.random.default_rng([trial.seed, zlib.crc32(trial.world.__name__.encode())]))
    trial.world(world)
    return world


def analyse(world):
    """At default settings. No claim rests on the UMAP, so with a tree it is left out, to save half of the time."""
    dataset, settings = world.dataset(), Settings(threads=1, skip=("embeddings",) if world.has_tree else ())
    record = RunRecord(Request(Sources(), settings, ReportOptions()).as_recorded(), {}, [], [], {})
    findings = runner.analyse(dataset, settings, Progress())
    return Results(dataset.cells, dataset.tree, dataset.expression, findings, record)


def claims_made(world, results):
    """The rows of `findings.tsv`, with each module and gene of a planted program called by that program's name."""
    program_of = {gene: name for name, genes in world.programs.items() for gene in genes}
    names = dict(program_of)
    if (members := results.findings.tables.get("module_genes")) is not None:
        for module, genes in members.groupby("module", observed=True)["gene"]:
            names[f"module_{module}"] = pd.Series([program_of.get(gene, "none") for gene in genes]).mode()[0]
    rows = summarise(results).as_table().itertuples()
    return {(row.kind, names.get(row.subject, row.subject), row.other) for row in rows}


def false_kinds(made, truths):
    return {claim[0] for claim in made if not any(claim[: len(true)] == true for true in truths)}


def judge(trial):
    world = make_world(trial)
    results = analyse(world)
    made = claims_made(world, results)
    found = {true[0]: any(claim[: len(true)] == true for claim in made) for true in sorted(world.planted)}
    tables = {table.name: results.findings[table] for table in COMPARED if results.findings.ran_for(table)}
    errors = share_errors(results, (make_world(trial, twin).dataset() for twin in range(1, 5)))
    false = false_kinds(made, world.true) - {"heritability"}
    false |= {"heritability"} if any(abs(error) > MOST_ERROR for error in errors) else set()
    return Outcome(false, found, world.true, tables if world.has_tree else {}, errors)


def judge_cohort(outcomes):
    """The reports of one world and seed share their genes and sets, so they are the clones of one experiment."""
    options = asdict(Settings())
    clones = {str(n): {table: one.tables[table.name] for table in COMPARED} for n, one in enumerate(outcomes)}
    tables = compare_clones(Cohort(clones, options))
    made = {about for sentence in summarise_cohort(tables, options).at("FINDING") for about in sentence.claim.about()}
    truths = {true[:1] if true[0] == "module" else true for one in outcomes for true in one.true}
    return {claim.kind for claim in made}, false_kinds(made, truths)


def trials(worlds, data, runs, seed):
    trees = {name: data / file for name, file in REAL_TREES.items() if data and (data / file).exists()}
    trees |= {size: size for size in SIMULATED_SIZES}
    return [
        Trial(world, tree, f"{name:,} cells" if name == tree else name, 1000 * seed + run)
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
    """Of the trials `null` and then `planted`."""
    where = pd.DataFrame([(one.world.__name__, one.tree_name) for one in null + planted], columns=["world", "tree"])
    false = where.join(flags(one.false for one in outcomes))[: len(null)]
    print_rates("False, %", false, "world")
    print_rates("False, %", false, "tree")
    print_rates(
        "Found, %", where.join(pd.DataFrame([one.found for one in outcomes], columns=KINDS, dtype=float)), "tree"
    )
    errors = (
        where.assign(error=[one.share_errors for one in outcomes]).explode("error").dropna().astype({"error": float})
    )
    quantiles = errors.groupby("world", sort=False)["error"].quantile([0.05, 0.5, 0.95]).unstack()
    rows = [[world.replace("_", " "), *(f"{100 * x:+.0f}" for x in row)] for world, row in quantiles.iterrows()]
    print_table(["Stated share less the true one, points", "5th percentile", "Median", "95th"], rows)


def print_reports(data, runs, seed):
    null, planted = trials(NULL_WORLDS, data, runs, seed), trials(PLANTED_WORLDS, data, runs, seed)
    with ProcessPoolExecutor(allotted_cores()) as pool:
        outcomes = list(pool.map(judge, null + planted))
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
