"""What a tree of this size and shape could have shown, for a report that finds nothing."""

import numpy as np

from phylovision_cli.analysis.kernels.drift.tree_model import shared_lengths
from phylovision_cli.analysis.kernels.ranks import standardised
from phylovision_cli.analysis.kernels.workers import random_stream
from phylovision_cli.analysis.modules.gene_test import gene_statistics
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.results import Findings
from phylovision_cli.model.settings import CLEAR_FDR
from phylovision_cli.model.tree import Tree

SHARES = np.array([0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
POWER = 0.8
_TRAITS = 50


def find_sensitivity(study: Study) -> Study:
    """`detectable_share`: the least share of a gene's variance that, shared with relatives, is usually found.

    It is None where no share is enough. Traits that drift down the tree are put to the gene test itself.
    """
    genes, graph = study.findings.tables.get("genes"), study.graph
    assert graph is not None
    n_tests = sum(one.is_users for one in study.findings.variables) if genes is None else len(genes)
    if not n_tests or (genes is not None and (genes["fdr"] < CLEAR_FDR).any()):
        return study
    random, within = random_stream(study.settings.seed, "sensitivity"), study.within
    inherited = standardised(drifting_traits(study.tree, _TRAITS, random).astype(np.float32))
    noise = random.standard_normal(inherited.shape, dtype=np.float32)

    def traits(places: Array) -> Array:
        share, trait = SHARES[places // _TRAITS, None].astype(np.float32), places % _TRAITS
        return within.centre(np.sqrt(share) * inherited[trait] + np.sqrt(1 - share) * noise[trait])

    tests = gene_statistics(traits, np.arange(len(SHARES) * _TRAITS), graph, within, "permutation", study.workers)
    power = (tests["p_value"].to_numpy() < CLEAR_FDR / n_tests).reshape(len(SHARES), _TRAITS).mean(axis=1)
    return study.adding(Findings(facts={"detectable_share": next(iter(SHARES[power >= POWER].tolist()), None)}))


def drifting_traits(tree: Tree, count: int, random: np.random.Generator) -> Array:
    """Count × cells: Brownian motion down the inner branches, with variance 1 among the cells on average."""
    steps = random.standard_normal((count, tree.n_nodes)) * np.sqrt(shared_lengths(tree))
    # A step is added at the first cell of its clade, and taken away after the last.
    marks = np.zeros((tree.n_leaves + 1, count))
    np.add.at(marks, tree.first_leaf, steps.T)
    np.subtract.at(marks, tree.first_leaf + tree.leaf_count, steps.T)
    return np.asarray(np.cumsum(marks[:-1], axis=0).T)
