"""Turns a simulated clone into a metastatic tumour, which has something to find for every card of a tumour's report."""

from dataclasses import replace

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.settings import Simulation
from phylovision_cli.model.tree import Tree
from phylovision_cli.simulation.clone import HERITABLE, SimulatedClones
from phylovision_cli.simulation.expression import expression_of
from phylovision_cli.simulation.trees import spread_from_first_state
from phylovision_cli.stats.workers import random_stream

_CHROMOSOMES, _GAINED_CHROMOSOME, _GENE_SPACING = 12, 7, 500_000
_GAINED_SHARE = 0.15
_OWN_SD, _TRAIT_SD = 0.3, 1.2
_SEEDING_SHARE = 0.25
"""This share of the lymph node's cells moves on to the lung."""


def as_metastatic(clone: SimulatedClones, simulation: Simulation) -> SimulatedClones:
    """Return the clone with two more tissues, a program that switches on in its fast clade, and a gained chromosome.

    The bone is seeded from the primary tumour, and the lung only from the lymph node, which makes that pair a route.
    Each cell adds noise of its own to the inherited programs, as real cells do, and `invasiveness` follows the first of
    them only loosely. The tree stays as it is, and the counts are drawn again.
    """
    random, (tree,) = random_stream(simulation.seed, "metastatic"), clone.trees.values()
    truth, metadata = clone.cell_truth, clone.metadata
    leaves = pd.Index(tree.leaf_names).get_indexer(truth["cell"])

    to_bone = (metadata["tissue"] == "primary") & (spread_from_first_state(tree, 2, random)[leaves] == 1)
    to_lung = (metadata["tissue"] == "lymph node") & (random.random(len(leaves)) < _SEEDING_SHARE)
    tissue = metadata["tissue"].mask(to_bone, "bone").mask(to_lung, "lung")

    inherited = truth[list(HERITABLE)].assign(switch=0.8 * truth["fast_clade"] - 0.3)
    activity = inherited + random.normal(scale=_OWN_SD, size=inherited.shape)
    invasiveness = activity[HERITABLE[0]] + random.normal(scale=_TRAIT_SD, size=len(leaves))
    has_gain = _slow_clade(tree, truth["fast_clade"].to_numpy()[np.argsort(leaves)])[leaves]
    truth = truth.assign(**activity.round(4), has_gain=has_gain)
    programs = truth[truth.columns.intersection([*clone.gene_truth["program"], "switch"])]

    loci = _even_loci(simulation.genes)
    is_gained = (loci["chromosome"] == _GAINED_CHROMOSOME).to_numpy()
    counts, sets, genes = expression_of(programs, simulation, gain=(has_gain, is_gained))
    return replace(
        clone,
        counts=counts,
        metadata=metadata.assign(tissue=tissue, invasiveness=invasiveness.round(3)),
        sets=sets,
        cell_truth=truth,
        gene_truth=genes.join(loci).assign(gained=is_gained),
    )


def _slow_clade(tree: Tree, is_fast: Array) -> Array:
    """Return the mask of the clade that is nearest to 15% of the cells, among those with no fast-dividing cell."""
    nodes = np.flatnonzero(tree.clade_sums(is_fast.astype(np.int64)) == 0)
    node = nodes[np.argmin(np.abs(tree.leaf_count[nodes] - _GAINED_SHARE * tree.n_leaves))]
    return np.asarray(tree.path_sums((np.arange(tree.n_nodes) == node).astype(np.int64))[tree.leaves] > 0)


def _even_loci(n_genes: int) -> pd.DataFrame:
    """Return each gene's `chromosome` and `start`, with the genes evenly spaced on chromosomes of one length."""
    chromosome, place = np.divmod(np.arange(n_genes), -(-n_genes // _CHROMOSOMES))
    return pd.DataFrame({"chromosome": chromosome + 1, "start": (place + 1) * _GENE_SPACING})
