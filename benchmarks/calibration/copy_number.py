"""Measures how often a change of copy number is reported where there is none, and found where one is planted.

The worlds are made of all the genes of CP007's cells. Half of each kind are given as logs.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.calibration.cells import as_logs, serial_study
from benchmarks.calibration.lineages import Lineage, built_here, some_clades, trait
from benchmarks.datasets import print_table
from phylovision_cli.analysis.inheritance.copy_number.positions import place_genes
from phylovision_cli.analysis.inheritance.copy_number.stage import search
from phylovision_cli.inputs.reader import read_dataset
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.settings import Sources
from phylovision_cli.model.tree import Tree
from phylovision_cli.simulation.trees import grow_tree
from phylovision_cli.stats.workers import random_stream

RUNS = 40
N_REBUILT = 6
LARGE_ARM = 150
"""A large arm has at least this many genes that are seen in 5% of the cells."""
FOLDS = {"gain": 1.5, "loss": 0.5}


@cache
def cp007(data):
    """Return CP007's tree, its counts in leaf order, and the positions of its genes."""
    sources = Sources(expression=data / "cp007/expression.tsv.gz", tree=data / "cp007/tree.nwk.gz")
    dataset = read_dataset(sources, Notes())
    return dataset.tree, dataset.expression, place_genes(dataset.expression)[1]


def barcodes(random, n_cells=600):
    """Return a forest of clones of 10 to 60 cells."""
    sizes = random.integers(10, 61, n_cells)
    sizes = sizes[np.cumsum(sizes) <= n_cells]
    parent = np.concatenate([[-1], np.zeros(len(sizes), int), np.repeat(1 + np.arange(len(sizes)), sizes)])
    tree = Tree.from_parents(parent, np.ones(len(parent)), [f"cell{node}" for node in range(len(parent))])
    return Lineage.known(replace(tree, is_forest=True))


@cache
def rebuilt(seed, number, n_cells=600):
    """Return a birth tree with the tree that phylovision builds from its edits, a tenth of which go unread."""
    return built_here(random_stream(seed, "rebuilt", number), n_cells)


def lineages(data, seed):
    """Return, by name, the functions that draw each kind of lineage from a random generator."""
    return {
        "CP007's tree": lambda _: Lineage.known(cp007(data)[0]),
        "rebuilt tree": lambda random: rebuilt(seed, int(random.integers(N_REBUILT))),
        "barcodes": barcodes,
        "60 cells": lambda random: Lineage.known(grow_tree(60, random)[0]),
    }


@dataclass
class World:
    """Holds real cells that were dealt at random to the leaves of the true tree, as a CSC array of counts."""

    lineage: Lineage
    genes: pd.Index
    counts: sparse.csc_array
    placed: pd.DataFrame
    random: np.random.Generator

    @classmethod
    def dealt(cls, data, lineage, random):
        _, expression, placed = cp007(data)
        cells = random.permutation(expression.n_cells)[: lineage.n_cells]
        return cls(lineage, expression.genes, expression.stored(dtype=np.int64)[cells], placed, random)

    def thin(self, genes, kept):
        """Keep each count of these genes with the chance `kept`, which is given for each cell, or genes × cells."""
        gene = np.repeat(np.arange(len(self.genes)), np.diff(self.counts.indptr))
        row = pd.Index(genes).get_indexer(gene)
        chances = np.broadcast_to(kept, (len(genes), self.lineage.n_cells))
        own = row >= 0
        self.counts.data[own] = self.random.binomial(self.counts.data[own], chances[row[own], self.counts.indices[own]])

    def change(self, genes, inside, fold):
        self.thin(genes, np.where(inside, fold, 1) / max(fold, 1))

    def dataset(self, logged=False):
        counts = self.counts[self.lineage.order]
        counts.eliminate_zeros()
        seen = np.flatnonzero(np.diff(counts.indptr))
        expression = Expression(self.genes[seen], counts[:, seen])
        expression = as_logs(expression) if logged else expression
        return Dataset(pd.Index(self.lineage.given.leaf_names, dtype=object), self.lineage.given, expression)


def searched(dataset):
    return search(serial_study(dataset))


def shuffled_cells(world):
    """The cells are as they were dealt."""


def scattered_programs(world):
    """Three programs of 300 scattered genes are inherited, and 1,000 other genes each double or halve in one clade."""
    tree, random = world.lineage.true, world.random
    genes = random.permutation(len(world.genes))
    for program, activity in zip(np.split(genes[:900], 3), trait(tree, 0.8, random, 3), strict=True):
        world.thin(program, np.minimum(np.exp(0.7 * (activity - 2)), 1))
    inside = some_clades(tree, 25, tree.n_leaves // 3, random)[0]
    world.change(genes[900:1400], inside, 2)
    world.change(genes[1400:1900], inside, 0.5)


def uneven_depth(world):
    """Three clades keep from a fifth to a half of their counts."""
    tree, random = world.lineage.true, world.random
    clades = some_clades(tree, 10, tree.n_leaves // 3, random, 3)
    world.thin(np.arange(len(world.genes)), np.where(clades, random.uniform(0.2, 0.5, (3, 1)), 1).min(axis=0))


def shuffled_positions(data, random):
    """Return CP007 as it is, with all that it inherits, but with its genes' positions dealt at random."""
    tree, expression, placed = cp007(data)
    loci = placed[["chromosome", "start"]].set_axis(random.permutation(placed.index))
    expression = replace(expression, loci=loci.reindex(range(len(expression.genes))))
    return Dataset(pd.Index(tree.leaf_names, dtype=object), tree, expression)


def null_rows(data, seed, runs):
    for plant in (shuffled_cells, scattered_programs, uneven_depth):
        row = [plant.__name__.replace("_", " ")]
        for name, draw in lineages(data, seed).items():
            n_false = 0
            for run in range(runs):
                random = random_stream(seed, f"{plant.__name__} {name}", run)
                plant(world := World.dealt(data, draw(random), random))
                n_false += bool(searched(world.dataset(logged=run % 2)).changes)
            row.append(f"{n_false} of {runs}")
        yield row
    shuffles = (shuffled_positions(data, random_stream(seed, "positions", run)) for run in range(2 * runs))
    yield ["shuffled positions", f"{sum(bool(searched(one).changes) for one in shuffles)} of {2 * runs}", "", "", ""]


def arms_of(data, least, most):
    """Return the genes of each arm that has from `least` to under `most` genes which are seen in 5% of the cells."""
    _, expression, placed = cp007(data)
    arms = placed.groupby(["chromosome", "arm"]).groups.values()
    return [genes for genes in arms if least <= (expression.detected[genes] >= 0.05 * expression.n_cells).sum() < most]


def planted_outcome(world, genes, fold, cells, logged):
    """Plant a change in a clade of so many `cells`, and return how well it was found and whether another was reported.

    It is found if a change the same way has most of its genes on the arm, and most of its cells in the clade. The
    opposite change in most of the other cells says the same. The first value is the Jaccard index of the cells, or 0.
    """
    inside = some_clades(world.lineage.true, *cells, world.random)[0]
    world.change(genes, inside, fold)
    dataset, inside = world.dataset(logged), inside[world.lineage.order]
    found, best, has_other = searched(dataset), 0, False
    for change in found.changes:
        carriers = found.levels.clades.cells_of(change.node) == ((change.log2_fold > 0) == (fold > 1))
        on_arm = dataset.expression.genes[found.searched.index[change.run]].isin(world.genes[genes]).mean() > 0.5
        if on_arm and inside[carriers].mean() > 0.5:
            best = max(best, (carriers & inside).sum() / (carriers | inside).sum())
        else:
            has_other = True
    return best, has_other


def planted_rows(data, seed, runs):
    large, small = arms_of(data, LARGE_ARM, np.inf), arms_of(data, 50, LARGE_ARM)
    kinds = [(f"{len(large)} large arms", large, (25, 100), name) for name in list(lineages(data, seed))[:3]]
    kinds += [(f"{len(small)} small arms", small, (25, 100), "rebuilt tree")]
    kinds += [(f"{len(large)} large arms", large, (10, 24), "rebuilt tree")]
    for what, arms, cells, name in kinds:
        row, outcomes = [what, "{} to {}".format(*cells), name], []
        for kind, fold in FOLDS.items():
            for run in range(runs):
                random = random_stream(seed, f"{kind} {what} {cells} {name}", run)
                world = World.dealt(data, lineages(data, seed)[name](random), random)
                outcomes.append(planted_outcome(world, arms[random.integers(len(arms))], fold, cells, run % 2))
            row.append(f"{sum(jaccard > 0 for jaccard, _ in outcomes[-runs:])} of {runs}")
        jaccard, has_other = np.array(outcomes).T
        yield [*row, f"{jaccard[jaccard > 0].mean():.2f}", f"{has_other.sum():.0f} of {len(outcomes)}"]


def print_copy_number(data, seed, runs=RUNS):
    if data is None:
        print("Copy number is calibrated on real cells only, so it needs --data.\n")
        return
    with threadpool_limits(1):
        print_table(["World without a change", *lineages(data, seed)], list(null_rows(data, seed, runs)))
        headings = ["Planted on", "Cells", "Given", "Gains found", "Losses found", "Jaccard of cells", "Another change"]
        print_table(headings, list(planted_rows(data, seed, runs)))
