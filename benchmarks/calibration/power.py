"""How many of the genes that `phylovision simulate` plants are found, and whether the stated sensitivity holds."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.calibration.lineages import trait
from benchmarks.calibration.reports import Trial, analyse, make_world
from benchmarks.calibration.worlds import dealt
from benchmarks.datasets import print_table
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.settings import CLEAR_FDR, SIGNIFICANT_FDR, Simulation
from phylovision_cli.simulation.clone import simulate_clone
from phylovision_cli.stats.gene_test import gene_statistics
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.neighbours import default_k
from phylovision_cli.stats.residuals import residuals_under
from phylovision_cli.stats.tree_neighbours import other_scales, tree_graph

CLONES = 20


def scales_of(tree):
    k = default_k(tree.n_leaves)
    return [tree_graph(tree, k), *other_scales(tree, k)]


def recalls(seed):
    """For each heritable program, the share of its genes that pass: on the whole tree, and within tissues."""
    clone = simulate_clone(replace(Simulation(), seed=seed))
    (tree,) = clone.trees.values()
    order = pd.Index(clone.metadata["cell"]).get_indexer(tree.leaf_names)
    counts, programs = sparse.vstack(list(clone.counts))[order].tocsc().astype(np.float32), clone.gene_truth["program"]
    seen = np.flatnonzero(np.diff(counts.indptr) >= 10)
    residuals = residuals_under("danb", Expression(pd.Index(clone.gene_truth["gene"]), counts))
    scales = scales_of(tree)
    for within in (Groups.single(len(order)), Groups.of(clone.metadata["tissue"].iloc[order].astype("category"))):
        tests = gene_statistics(
            lambda genes, by=within: by.centre(residuals(genes)), seen, scales, within, "permutation"
        )
        passed = pd.Series(programs.index.isin(seen[tests["fdr"] <= SIGNIFICANT_FDR]))
        yield passed.groupby(programs).mean().filter(like="heritable").to_numpy()


def stated_and_found(n_cells, seed):
    """The share that a report on noise says would usually be found, and how often traits with that share are."""
    world = make_world(Trial(dealt, n_cells, str(n_cells), seed))
    findings, tree = analyse(world.dataset()).findings, world.lineage.given
    if (share := findings.facts["detectable_share"]) in (None, 1):
        return np.nan, np.nan
    traits = trait(replace(tree, length=tree.length * ~tree.is_leaf), share, world.random, 200).astype(np.float32)
    tests = gene_statistics(traits.__getitem__, np.arange(200), scales_of(tree), Groups.single(n_cells), "permutation")
    return share, np.mean(tests["p_value"] < CLEAR_FDR / len(findings.tables["genes"]))


def print_power(seed):
    with threadpool_limits(1):
        found = np.array([list(recalls(CLONES * seed + clone)) for clone in range(CLONES)])
        rows = [
            [name, f"{one.mean():.0%}", f"{np.mean(one >= 0.95):.0%}", f"{np.mean(one >= 0.9):.0%}", f"{one.min():.0%}"]
            for name, one in zip(("Default", "`--within tissue`"), found.swapaxes(0, 1), strict=True)
        ]
        print_table(["Test", "Genes found", "Programs with 95% found", "With 90%", "Least"], rows)
        rows = [
            [
                size,
                *(f"{x:.0%}" for x in np.nanmean([stated_and_found(size, 5 * seed + run) for run in range(5)], axis=0)),
            ]
            for size in (100, 250, 600)
        ]
        print_table(["Cells", "Share stated", "Found at that share"], rows)
