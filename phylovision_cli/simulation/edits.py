"""A recorder whose sites are edited once and for all as the clones grow, and are then read with gaps."""

from dataclasses import replace

import numpy as np
import pandas as pd

from phylovision_cli.analysis.kernels.clades import clade_columns
from phylovision_cli.analysis.kernels.workers import random_stream
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.characters import UNEDITED, UNREAD
from phylovision_cli.model.settings import Simulation
from phylovision_cli.model.simulated import SimulatedClones
from phylovision_cli.model.tree import Tree

_EDITED_SHARE = 0.7
_MISSING_SHARE = 0.1
_ALLELE_WEIGHTS = 1 / np.arange(1, 101)
"""A few alleles are common, and so arise more than once."""


def with_edits(clones: SimulatedClones, simulation: Simulation) -> SimulatedClones:
    """They have a random stream of their own, so all else is as without them."""
    if not simulation.sites:
        return clones
    random, sites = random_stream(simulation.seed, "edits"), [f"r{site + 1}" for site in range(simulation.sites)]
    matrices, truths = [], []
    for name, tree in clones.trees.items():
        codes, edits = zip(*(edit_site(tree, random) for _ in sites), strict=True)
        dropout = random.beta(2, 2 / _MISSING_SHARE - 2, size=tree.n_leaves)
        read = {
            site: np.where(random.random(tree.n_leaves) < dropout, UNREAD, its_codes)
            for site, its_codes in zip(sites, codes, strict=True)
        }
        matrices.append(pd.DataFrame({"cell": tree.leaf_names} | read))
        nodes, alleles = np.concatenate(edits, axis=1)
        truth = clade_columns(tree, nodes).assign(site=np.repeat(sites, [one.shape[1] for one in edits]))
        truths.append(truth.assign(allele=alleles, clone=name))
    return replace(clones, characters=pd.concat(matrices).sort_values("cell"), edit_truth=pd.concat(truths))


def edit_site(tree: Tree, random: np.random.Generator) -> tuple[Array, Array]:
    """Each cell's allele; and the nodes at which the site was edited, over their alleles."""
    rate = -np.log1p(-_EDITED_SHARE) / tree.depth[tree.leaves].mean()
    cut = np.flatnonzero(random.random(tree.n_nodes) < -np.expm1(-rate * tree.length))
    # A site that was edited in an ancestor cannot be cut again.
    past_earlier = np.maximum.accumulate(np.append(0, cut + tree.subtree_size[cut]))[:-1]
    nodes = cut[cut >= past_earlier]
    alleles = 1 + random.choice(len(_ALLELE_WEIGHTS), len(nodes), p=_ALLELE_WEIGHTS / _ALLELE_WEIGHTS.sum())
    codes = np.full(tree.n_leaves, UNEDITED, dtype=np.int8)
    for first, count, allele in zip(tree.first_leaf[nodes], tree.leaf_count[nodes], alleles, strict=True):
        codes[first : first + count] = allele
    return codes, np.stack([nodes, alleles])
