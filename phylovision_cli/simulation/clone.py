"""Simulates one clone with a planted signal for every analysis to find, and the edits of its lineage recorder."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import clade_columns
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.dataset import UNEDITED, UNREAD
from phylovision_cli.model.settings import Simulation
from phylovision_cli.model.tree import Tree, collapse_edges
from phylovision_cli.simulation.expression import expression_of
from phylovision_cli.simulation.trees import (
    grow_tree,
    inherited_trait,
    spread_from_first_state,
)
from phylovision_cli.stats.ranks import average_ranks, standardised
from phylovision_cli.stats.workers import random_stream

HERITABLE = ("heritable_a", "heritable_b", "heritable_c")
TISSUES = ("primary", "liver", "lymph node")
_COLLAPSED_SHARE = 0.45
_IN_TRANSIT = 0.1


_EDITED_SHARE = 0.7
_MISSING_SHARE = 0.1
_ALLELE_WEIGHTS = 1 / np.arange(1, 101)
"""These are the relative frequencies of the alleles. A few are common, and so arise more than once on a tree."""


@dataclass(frozen=True, eq=False)
class SimulatedClones:
    """SimulatedClones holds the simulated inputs for one or more clones, and tables of the truth planted in them."""

    trees: dict[str, Tree]
    counts: Iterator[Sparse]
    """The counts are blocks of cells × genes, in the order of `cell_truth` and `gene_truth`.

    They are drawn as they are read, so they can be read only once.
    """
    metadata: pd.DataFrame
    sets: dict[str, list[str]]
    cell_truth: pd.DataFrame
    gene_truth: pd.DataFrame
    characters: pd.DataFrame | None = field(default=None, kw_only=True)
    edit_truth: pd.DataFrame | None = field(default=None, kw_only=True)
    samples: pd.DataFrame | None = None
    """If there are conditions, this table gives each clone's sample name, genotype and animal."""
    condition_truth: pd.DataFrame | None = None


def simulate_clone(
    simulation: Simulation,
    name: str = "cell",
    shuffled: Container[str] = (),
    treatment: Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame] = lambda programs, _: programs,
) -> SimulatedClones:
    """Simulate one clone's tree, expression, metadata and gene sets, with cell names that begin with `name`.

    The gene programs named in `shuffled` are permuted among the cells, so they vary as much but are not inherited.
    `treatment` applies the clone's experimental condition to the programs' activities. Only the three heritable
    programs and `liver` can be shuffled.
    """
    random = random_stream(simulation.seed, "clone")
    tree, is_fast = grow_tree(simulation.cells, random, fast_clade=True)
    in_small_clade = tree.leaf_count[tree.parent] < max(simulation.cells / 20, 12)
    tree = collapse_edges(tree, in_small_clade & (random.random(tree.n_nodes) < _COLLAPSED_SHARE))
    names = [f"{name}-{number:0{len(str(simulation.cells))}d}" for number in random.permutation(simulation.cells) + 1]
    tree = replace(tree, length=np.round(tree.length, 8), leaf_names=tuple(names))

    tissue = spread_from_first_state(tree, len(TISSUES), random)
    tissue = random.permutation(tissue) if "liver" in shuffled else tissue
    stage, fate = _differentiation(simulation.cells, random)
    programs = _programs(tree, tissue, stage, fate, random)
    programs = programs.assign(**{one: random.permutation(programs[one]) for one in HERITABLE if one in shuffled})
    is_stressed = programs["plastic"] > 0
    programs = treatment(programs, random)
    order = np.argsort(names)
    counts, sets, genes = expression_of(programs.iloc[order], simulation)

    cell_type = np.select([stage < 0.2, stage < 0.8, fate == 0], ["progenitor", "intermediate", "fate A"], "fate B")
    metadata = {
        "cell": names,
        "tissue": np.array(TISSUES)[tissue],
        "cell_type": cell_type,
        "stress": np.where(is_stressed, "high", "low"),
        "invasiveness": np.round(programs[HERITABLE[0]] + random.normal(scale=0.5, size=simulation.cells), 3),
    }
    truth = programs.round(4).assign(stage=np.round(stage, 4), fate=np.array(["A", "B"])[fate], fast_clade=is_fast)
    return SimulatedClones(
        {name: tree},
        counts,
        pd.DataFrame(metadata).iloc[order],
        sets,
        pd.concat([pd.Series(names, name="cell"), truth], axis=1).iloc[order],
        genes,
    )


def with_edits(clones: SimulatedClones, simulation: Simulation) -> SimulatedClones:
    """Return the clones with a simulated character matrix of lineage edits, with dropout, and a table of true edits.

    If the simulation asks for no target sites, the clones are returned as they are.

    The edits have a random stream of their own, so all else is the same as without them.
    """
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
    """Simulate irreversible editing of one target site down the tree.

    Return each cell's allele, and a 2 × edits array of the nodes at which edits happened and the alleles that they
    made.
    """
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


def _differentiation(n_cells: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Draw each cell's stage of differentiation, from 0 to 1, and its fate, 0 or 1, independently of the tree.

    Few cells are caught midway.
    """
    phase = random.choice(3, size=n_cells, p=[0.3, _IN_TRANSIT, 0.7 - _IN_TRANSIT])
    within = np.where(phase == 1, random.random(n_cells), random.beta(2, 2, size=n_cells))
    return np.array([0, 0.2, 0.8])[phase] + np.array([0.2, 0.6, 0.2])[phase] * within, random.integers(2, size=n_cells)


def _programs(tree: Tree, tissue: Array, stage: Array, fate: Array, random: np.random.Generator) -> pd.DataFrame:
    """Return the activity of each gene program in each cell (cells × programs), as an effect on its genes' log rate."""
    in_liver = tissue == 1
    traits = average_ranks(np.stack([inherited_trait(tree, random) for _ in HERITABLE]))
    # Independent traits on one tree correlate by chance, which would leave the true modules in doubt.
    independent = np.linalg.qr(np.column_stack([np.ones(len(stage)), in_liver, traits.T]))[0][:, 2:]
    programs = dict(zip(HERITABLE, 0.55 * standardised(independent.T), strict=True))
    switched = np.clip((stage - 0.2) / 0.6, 0, 1)
    return pd.DataFrame(
        programs
        | {
            "liver": 1.2 * in_liver - 0.4,
            "plastic": 0.45 * random.normal(size=len(stage)),
            "progenitor": 1.2 - 2.6 * (0.8 * switched + 0.2 * stage),
            "fate_a": 2.8 * (0.8 * switched + 0.2 * stage) * (fate == 0) - 1.4,
            "fate_b": 2.8 * (0.8 * switched + 0.2 * stage) * (fate == 1) - 1.4,
        }
    )
