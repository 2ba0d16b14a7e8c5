"""Estimates the density of cell states on a diffusion map, and relates it to conditions, genes and the tree.

Each condition's cells are spread by the same random walk. Fitting the Gaussian process to each would not do: it reads
density off the distance to the nearest cell, so the ratio would depend on the conditions' numbers of cells.

Nothing is claimed of the genes of rare states: in real cells some stand out even when every gene is shuffled alone.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.analysis.columns import clade_columns
from phylovision_cli.analysis.inheritance.association import scores_with_numbers
from phylovision_cli.analysis.lineage.plasticity import CELL_PLASTICITY
from phylovision_cli.analysis.prepare.latent_space import DEPTH, QUALITY
from phylovision_cli.analysis.states.density.change import add_change_scores
from phylovision_cli.analysis.states.density.outputs import (
    BRANCH,
    CHANGE_GENES,
    CHANGE_SCORES,
    DENSITY,
    DENSITY_CORRELATIONS,
    DENSITY_RATIO,
    DIFFUSION_COMPONENTS,
    DIFFUSION_EIGENVALUES,
    ENTROPY,
    FATE,
    KIN_DISTANCE,
    PSEUDOTIME,
    RARE_CLADES,
    START_CELL,
    TERMINAL_CELLS,
    VARIABILITY,
)
from phylovision_cli.analysis.states.density.trajectory import add_trajectory
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import EXPRESSION, Analysis, Interest, Need
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.claim import Claim, Place
from phylovision_cli.model.messages import NotApplicable
from phylovision_cli.model.results import Results
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.correlation import correlation_with_range
from phylovision_cli.stats.diffusion import LATENT_DIMENSIONS, NEIGHBOURS, diffusion_map
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.log_density import log_density
from phylovision_cli.stats.neighbours import nearest_cells
from phylovision_cli.stats.significance import empirical_p, false_discovery_rate
from phylovision_cli.stats.workers import null_stream

_LEAST_CELLS = 50
_MOST_COMPARED = 20_000
"""The search for neighbours compares up to this many cells.

That is more than other searches need, since density is changed by a few missed neighbours.
"""

RARE_SHARE = 0.1
_LEAST_CLADE = 10
_MOST_CLADES = 10
_SHUFFLES = 499
STEPS = 3
PRIOR_SHARE = 0.005
"""This share of a neighbourhood is added to both densities, to keep their ratio finite where one has no cell."""
_CONTROL = re.compile(r"wt|wild[ _-]?type|nt|c(on)?tro?l|untreated|vehicle|dmso|mock|normal|baseline", re.IGNORECASE)


def find_density(study: Study) -> None:
    """Add each cell's log density in the diffusion map, that map, the genes' change scores and density's correlates.

    Where the inputs allow, also add the ratios of density between conditions, pseudotime and fates, each cell's
    distance to its relatives, and the clades rich in rare states. Raises `NotApplicable` if the cells have too few
    distinct states.
    """
    latent, seed = study.latent[:, :LATENT_DIMENSIONS], study.settings.seed
    if _n_distinct(latent) < _LEAST_CELLS:
        raise NotApplicable(f"the cells have fewer than {_LEAST_CELLS} distinct states")
    neighbours, distances = nearest_cells(latent, NEIGHBOURS, study.workers, _MOST_COMPARED)
    diffusion = diffusion_map(neighbours, distances, seed)
    del distances
    density = log_density(diffusion.components, seed, study.workers)
    study.add_variable(DENSITY, "log_density", density)
    study.add(DIFFUSION_COMPONENTS, diffusion.components)
    study.add(DIFFUSION_EIGENVALUES, diffusion.eigenvalues)
    add_density_ratios(study, diffusion.transitions)
    add_trajectory(study, diffusion)
    add_change_scores(study, diffusion.transitions, neighbours, density)
    _join_to_tree(study, density)
    study.add(DENSITY_CORRELATIONS, _correlations(study, density))


def _n_distinct(points: Array) -> int:
    """Return the number of points that differ by more than rounding."""
    rounded = np.round(points / max(np.abs(points).max(), 1e-300), 9)
    return int(np.count_nonzero(~pd.DataFrame(rounded).duplicated()))


def _join_to_tree(study: Study, density: Array) -> None:
    if not study.has_kinship:
        study.add(RARE_CLADES, RARE_CLADES.empty())
        return
    study.add_variable(KIN_DISTANCE, "distance_to_relatives", distance_to_relatives(study.latent, study.graph))
    study.add(RARE_CLADES, rare_clades(study.tree, density, null_stream("rare clades")))


def _correlations(study: Study, density: Array) -> pd.DataFrame:
    """Return a table of log density's correlations with plasticity, distance to relatives, depth and quality.

    They are Spearman's, since log density has long tails.
    """
    related = study.findings.of_family(CELL_PLASTICITY, KIN_DISTANCE, DEPTH, QUALITY)
    if not related:
        return DENSITY_CORRELATIONS.empty()
    ranks = pd.Series(density).rank().to_numpy()[None]
    parts = (correlation_with_range(ranks, one.values.rank().to_numpy(), study.clades) for one in related)
    table = pd.concat(parts, ignore_index=True)
    table["variable"] = [one.name for one in related]
    numbers, found = np.array([one.values for one in related], dtype=np.float64), np.empty((2, 1, len(related)))
    is_depth = np.array([one.family == DEPTH.name for one in related])
    for kinship, these in ((study.kinship, ~is_depth), (study.kinship.without_depth, is_depth)):
        found[:, :, these] = scores_with_numbers(study, density[None], numbers[these], kinship)
    table["r_kin"], table["p_value"] = found[:, 0]
    return table.assign(fdr=false_discovery_rate(table["p_value"])).dropna(subset="r")


def _genes_of_interest(results: Results) -> Iterator[tuple[Interest, pd.Series]]:
    yield Interest.NAMED, results.findings[CHANGE_GENES]["gene"]


def distance_to_relatives(latent: Array, graph: Graph) -> Array:
    """Return each cell's distance in the latent space to its neighbours in `graph`, divided by that to all other cells.

    Both are root mean squares, and a cell without neighbours has NaN. A rare cell is far from everything, so the plain
    distance would go with low density on any tree.
    """
    centred = latent - latent.mean(axis=0)
    squares = np.square(centred).sum(axis=1)
    # SciPy would copy a graph in single precision to multiply it by doubles.
    around = graph.weights @ np.column_stack([squares, centred]).astype(graph.weights.dtype)
    to_kin = squares + around[:, 0] - 2 * (centred * around[:, 1:]).sum(axis=1)
    to_all = (len(squares) * squares + squares.sum()) / (len(squares) - 1)
    return np.where(graph.degree > 0, np.sqrt(np.maximum(to_kin, 0) / np.maximum(to_all, 1e-300)), np.nan)


def rare_clades(tree: Tree, log_density: Array, random: np.random.Generator) -> pd.DataFrame:
    """Return a table of up to ten disjoint clades that are richest in the tenth of cells with the lowest density.

    Each p-value is against the richest clade after shuffling the cells, and so allows for the search.
    """
    rare = np.flatnonzero(log_density < np.quantile(log_density, RARE_SHARE))
    nodes = np.flatnonzero((tree.leaf_count >= _LEAST_CLADE) & (tree.leaf_count <= tree.n_leaves / 2))
    first, sizes, share = tree.first_leaf[nodes], tree.leaf_count[nodes], max(len(rare) / tree.n_leaves, 1e-12)

    def count(cells: Array) -> Array:
        running = np.cumsum(np.bincount(cells + 1, minlength=tree.n_leaves + 1))
        return np.asarray(running[first + sizes] - running[first])

    def surprise(counts: Array) -> Array:
        """Return each clade's binomial log likelihood ratio, or 0 if it has no excess of rare cells."""
        ratio = special.rel_entr(counts, sizes * share) + special.rel_entr(sizes - counts, sizes * (1 - share))
        return np.where(counts > sizes * share, ratio, 0)

    counts = count(rare)
    scores, taken = surprise(counts), np.zeros(tree.n_leaves, dtype=bool)
    best: list[int] = []
    for place in np.argsort(-scores, kind="stable").tolist():
        clade = slice(first[place], first[place] + sizes[place])
        if scores[place] == 0 or len(best) == _MOST_CLADES:
            break
        if not taken[clade].any():
            taken[clade] = True
            best.append(place)
    draws = (random.choice(tree.n_leaves, len(rare), replace=False, shuffle=False) for _ in range(_SHUFFLES))
    null = np.array([surprise(count(cells)).max(initial=0) for cells in draws])
    return clade_columns(tree, nodes[best]).assign(
        n_rare=counts[best], rare_share=counts[best] / sizes[best], p_value=empirical_p(scores[best], null)
    )


def add_density_ratios(study: Study, transitions: Sparse) -> None:
    """Add, for each condition of --compare but the control, a column of the log2 ratio of its density to the control's.

    The control is the first condition that is named like one, such as WT or DMSO, or else the first of all. Without
    --compare nothing is added.
    """
    if (column := study.dataset.design.compare) is None:
        return
    conditions = Groups.of(study.findings.variable(column).values)
    names = conditions.names
    control = next((place for place, name in enumerate(names) if _CONTROL.fullmatch(name)), 0)
    for place, ratio in enumerate(log_ratios(transitions, conditions, control)):
        if place != control:
            study.add_variable(DENSITY_RATIO, f"density_ratio_{names[place]}_to_{names[control]}", ratio, source=column)


def log_ratios(transitions: Sparse, conditions: Groups, control: int) -> Array:
    """Return the log2 ratio of each condition's density to the control's around each cell, as conditions × cells.

    Each condition counts alike, however many cells it has.
    """
    nearby = conditions.one_hot.toarray()
    for _ in range(STEPS):
        nearby = transitions @ nearby
    densities = nearby / conditions.sizes
    prior = PRIOR_SHARE / np.minimum(conditions.sizes, conditions.sizes[control])
    return np.asarray(np.log2((densities + prior) / (densities[:, [control]] + prior)).T)


@dataclass(frozen=True)
class DensityRatios(Claim):
    """Points to the columns that show where one condition's cells are denser than the control's."""

    place = Place.CONTEXT
    columns: list[str]


def density_claims(results: Results) -> Iterator[Claim]:
    """Yield the claim that points to the ratios of density between conditions, if there are any."""
    if ratios := results.findings.of_family(DENSITY_RATIO):
        yield DensityRatios([one.name for one in ratios])


ANALYSIS = Analysis(
    "density",
    find_density,
    needs=(EXPRESSION, Need(f"{_LEAST_CELLS} cells", lambda data: len(data.cells) >= _LEAST_CELLS)),
    makes=(
        *(DENSITY, DENSITY_RATIO, DIFFUSION_COMPONENTS, DIFFUSION_EIGENVALUES),
        *(
            PSEUDOTIME,
            FATE,
            BRANCH,
            ENTROPY,
            START_CELL,
            TERMINAL_CELLS,
        ),
        *(CHANGE_SCORES, CHANGE_GENES, VARIABILITY),
        *(KIN_DISTANCE, RARE_CLADES, DENSITY_CORRELATIONS),
    ),
    claims=density_claims,
    genes_of_interest=_genes_of_interest,
)
