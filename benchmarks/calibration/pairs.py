"""The tree model on its own: how well it finds h, and how often it calls one pair of traits associated."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.calibration.lineages import brownian, simulated_lineage, some_clades, trait
from benchmarks.calibration.reports import REAL_TREES, real_lineage
from benchmarks.datasets import print_table
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.kinship import Kinship
from phylovision_cli.stats.tree_model import TreeModel, drifting_traits

DRAWS = 400


def independent(h):
    return lambda tree, random: trait(tree, h, random, 2 * DRAWS).reshape(2, DRAWS, -1)


def mean_reverting(tree, random):
    """A trait forgets its past over about a third of the tree's height."""
    kept = np.exp(-3 * tree.length / tree.depth[tree.leaves].mean())
    values = random.normal(size=(tree.n_nodes, 2 * DRAWS))
    for node in range(1, tree.n_nodes):
        values[node] = kept[node] * values[tree.parent[node]] + np.sqrt(1 - kept[node] ** 2) * values[node]
    return (values[tree.leaves].T + random.normal(size=(2 * DRAWS, tree.n_leaves))).reshape(2, DRAWS, -1)


def wrong_lengths(tree, random):
    return independent(0.7)(replace(tree, length=tree.length * random.exponential(size=tree.n_nodes)), random)


def one_jump(tree, random):
    inside = some_clades(tree, 10, tree.n_leaves / 2, random, DRAWS)
    return 2 * inside + random.normal(size=(2, DRAWS, tree.n_leaves))


def misplaced(tree, random):
    traits = independent(0.7)(tree, random)
    for draw in range(DRAWS):
        moved = random.choice(tree.n_leaves, tree.n_leaves // 10, replace=False)
        traits[:, draw, moved] = traits[:, draw, random.permutation(moved)]
    return traits


def correlated(r_inherited, r_own):
    def pairs(tree, random):
        inherited = brownian(tree, 2 * DRAWS, random).reshape(2, DRAWS, -1)
        own = random.normal(size=inherited.shape)
        for part, r in ((inherited, r_inherited), (own, r_own)):
            part[1] = r * part[0] + np.sqrt(1 - r**2) * part[1]
        return inherited + own

    return pairs


CASES = {
    "Independent drift, h = 0.5": independent(0.5),
    "The same, h = 0.9": independent(0.9),
    "Mean-reverting": mean_reverting,
    "Wrong branch lengths": wrong_lengths,
    "Both jump once, in one clade": one_jump,
    "A tenth of the cells misplaced": misplaced,
    "Power: r = 0.2 throughout": correlated(0.2, 0.2),
    "Power: r = 0.6 in the inherited parts only": correlated(0.6, 0),
}


def called(lineage, case, random):
    n = lineage.n_cells
    kinship = Kinship(lineage.given, np.empty((0, n)), Groups.single(n))
    r_kin, p_values = kinship.paired_association(*case(lineage.true, random))
    return np.mean((p_values < 0.05) & (np.abs(r_kin) >= 0.1))


def estimates(tree, h, random):
    traits = np.sqrt(h) * drifting_traits(tree, DRAWS, random) + np.sqrt(1 - h) * random.normal(
        size=(DRAWS, tree.n_leaves)
    )
    share, low, high = TreeModel(tree, np.empty((0, tree.n_leaves))).heritability(traits).as_reported()
    return f"{np.median(share):.2f} ({np.mean((low <= h) & (h <= high)):.0%})"


def some_lineages(data, sizes, random):
    lineages = {name: real_lineage(data / file) for name, file in REAL_TREES.items() if data and (data / file).exists()}
    return lineages | {f"{size:,} cells": simulated_lineage(size, random) for size in sizes}


def print_pairs(data, seed):
    random = np.random.default_rng(seed)
    lineages = some_lineages(data, (100, 1000), random)
    with threadpool_limits(1):
        rows = [
            [name, *(f"{100 * called(one, case, random):.0f}" for one in lineages.values())]
            for name, case in CASES.items()
        ]
        print_table(["Pairs called, %", *lineages], rows)
        rows = [[h, *(estimates(one.given, h, random) for one in lineages.values())] for h in (0, 0.1, 0.3, 0.6)]
        print_table(["True h", *lineages], rows)
