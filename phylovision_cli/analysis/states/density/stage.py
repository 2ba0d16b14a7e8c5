"""Estimates the density of cell states on a diffusion map, and relates it to genes and to the tree."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from phylovision_cli.analysis.lineage.plasticity.outputs import CELL_PLASTICITY
from phylovision_cli.analysis.prepare.latent_space.outputs import DEPTH, QUALITY
from phylovision_cli.analysis.states.density import outputs
from phylovision_cli.analysis.states.density.by_condition import add_density_ratios
from phylovision_cli.analysis.states.density.change import add_change_scores
from phylovision_cli.analysis.states.density.claims import density_claims
from phylovision_cli.analysis.states.density.diffusion import LATENT_DIMENSIONS, NEIGHBOURS, diffusion_map
from phylovision_cli.analysis.states.density.log_density import log_density
from phylovision_cli.analysis.states.density.on_tree import distance_to_relatives, rare_clades
from phylovision_cli.analysis.states.density.trajectory import add_trajectory
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import EXPRESSION, Analysis, Interest, Need
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import NotApplicable
from phylovision_cli.model.results import Results
from phylovision_cli.stats.correlation import correlation_with_range
from phylovision_cli.stats.neighbours import nearest_cells
from phylovision_cli.stats.significance import false_discovery_rate
from phylovision_cli.stats.workers import random_stream

_LEAST_CELLS = 50
_MOST_COMPARED = 20_000
"""More than other searches need, since density is changed by a few missed neighbours."""


def find_density(study: Study) -> None:
    latent, seed = study.latent[:, :LATENT_DIMENSIONS], study.settings.seed
    rounded = np.round(latent / max(np.abs(latent).max(), 1e-300), 9)
    if np.count_nonzero(~pd.DataFrame(rounded).duplicated()) < _LEAST_CELLS:
        raise NotApplicable(f"the cells have fewer than {_LEAST_CELLS} distinct states")
    neighbours, distances = nearest_cells(latent, NEIGHBOURS, study.workers, _MOST_COMPARED)
    diffusion = diffusion_map(neighbours, distances, seed)
    density = log_density(diffusion.components, seed, study.workers)
    study.add_variable(outputs.DENSITY, "log_density", density)
    study.add(outputs.DIFFUSION_COMPONENTS, diffusion.components)
    study.add(outputs.DIFFUSION_EIGENVALUES, diffusion.eigenvalues)
    add_density_ratios(study, diffusion.transitions)
    add_trajectory(study, diffusion)
    add_change_scores(study, diffusion.transitions, neighbours, density)
    _join_to_tree(study, density)
    study.add(outputs.DENSITY_CORRELATIONS, _correlations(study, density))


def _join_to_tree(study: Study, density: Array) -> None:
    if not study.has_kinship:
        study.add(outputs.RARE_CLADES, outputs.RARE_CLADES.empty())
        return
    study.add_variable(outputs.KIN_DISTANCE, "distance_to_relatives", distance_to_relatives(study.latent, study.graph))
    study.add(outputs.RARE_CLADES, rare_clades(study.tree, density, random_stream(study.settings.seed, "rare clades")))


def _correlations(study: Study, density: Array) -> pd.DataFrame:
    """Spearman's, since log density has long tails."""
    related = study.findings.of_family(CELL_PLASTICITY, outputs.KIN_DISTANCE, DEPTH, QUALITY)
    if not related:
        return outputs.DENSITY_CORRELATIONS.empty()
    ranks = pd.Series(density).rank().to_numpy()[None]
    parts = (correlation_with_range(ranks, one.values.rank().to_numpy(), study.clades) for one in related)
    table = pd.concat(parts, ignore_index=True)
    table["variable"] = [one.name for one in related]
    table["r_kin"], table["p_value"] = study.association(density[None], related)[:, 0]
    return table.assign(fdr=false_discovery_rate(table["p_value"])).dropna(subset="r")


def _genes_of_interest(results: Results) -> Iterator[tuple[Interest, pd.Series]]:
    yield Interest.NAMED, results.findings[outputs.CHANGE_GENES]["gene"]


ANALYSIS = Analysis(
    "density",
    find_density,
    needs=(EXPRESSION, Need(f"{_LEAST_CELLS} cells", lambda data: len(data.cells) >= _LEAST_CELLS)),
    makes=(
        *(outputs.DENSITY, outputs.DENSITY_RATIO, outputs.DIFFUSION_COMPONENTS, outputs.DIFFUSION_EIGENVALUES),
        *(
            outputs.PSEUDOTIME,
            outputs.FATE,
            outputs.BRANCH,
            outputs.ENTROPY,
            outputs.START_CELL,
            outputs.TERMINAL_CELLS,
        ),
        *(outputs.CHANGE_SCORES, outputs.CHANGE_GENES, outputs.VARIABILITY),
        *(outputs.KIN_DISTANCE, outputs.RARE_CLADES, outputs.DENSITY_CORRELATIONS),
    ),
    claims=density_claims,
    genes_of_interest=_genes_of_interest,
)
