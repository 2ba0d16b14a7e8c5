"""The density stage."""

from dataclasses import replace

import numpy as np
import pandas as pd

from phylovision_cli.analysis.density.change import change_findings
from phylovision_cli.analysis.density.diffusion import LATENT_DIMENSIONS, NEIGHBOURS, diffusion_map
from phylovision_cli.analysis.density.log_density import log_density
from phylovision_cli.analysis.density.on_tree import distance_to_relatives, rare_clades
from phylovision_cli.analysis.density.trajectory import trajectory_findings
from phylovision_cli.analysis.density.variability import LocalVariability
from phylovision_cli.analysis.kernels.correlation import correlation_with_range
from phylovision_cli.analysis.kernels.graph.space_neighbours import nearest_cells
from phylovision_cli.analysis.kernels.significance import false_discovery_rate
from phylovision_cli.analysis.kernels.workers import random_stream
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.results import Findings
from phylovision_cli.model.variable import Variable

LEAST_FOR_DENSITY = 50
_RELATED_FAMILIES = ("plasticity", "kin_distance", "depth", "quality")


def find_density(study: Study) -> Study:
    latent, seed = study.latent[:, :LATENT_DIMENSIONS], study.settings.seed
    if len(np.unique(np.round(latent / max(np.abs(latent).max(), 1e-300), 9), axis=0)) < LEAST_FOR_DENSITY:
        study.notes.add(f"Density was left out: the cells have fewer than {LEAST_FOR_DENSITY} distinct states.")
        return study
    neighbours, distances = nearest_cells(latent, NEIGHBOURS, study.workers)
    diffusion = diffusion_map(neighbours, distances, seed)
    density = log_density(diffusion.components, seed, study.workers)
    found = Findings(
        (Variable("log_density", pd.Series(density), "density"),),
        matrices={"diffusion_components": diffusion.components, "diffusion_eigenvalues": diffusion.eigenvalues},
    )
    found |= trajectory_findings(study, diffusion)
    # With no tree, the neighbours come from the same latent space as all of these.
    circular = study.dataset.tree is None
    study = study.adding(replace(found, variables=tuple(replace(one, circular=circular) for one in found.variables)))
    variability = LocalVariability(study.expression.logged, diffusion.transitions, neighbours, study.workers)
    study = study.adding(change_findings(study, variability, density) | _on_tree(study, density))
    return study.adding(Findings(tables={"density_correlations": _correlations(study, density)}))


def _on_tree(study: Study, density: Array) -> Findings:
    if study.dataset.tree is None or study.graph is None:
        return Findings()
    distance = pd.Series(distance_to_relatives(study.latent, study.graph))
    clades = rare_clades(study.tree, density, random_stream(study.settings.seed, "rare clades"))
    return Findings(
        (Variable("distance_to_relatives", distance, "kin_distance", True),), tables={"rare_clades": clades}
    )


def _correlations(study: Study, density: Array) -> pd.DataFrame:
    """Spearman's, since log density has long tails."""
    related = [one for family in _RELATED_FAMILIES for one in study.findings.of_family(family)]
    ranks = np.array([one.values.rank() for one in related]).reshape(len(related), study.n_cells)
    table = correlation_with_range(ranks, pd.Series(density).rank().to_numpy(), study.clades)
    table.insert(0, "variable", [one.name for one in related])
    table["r_kin"], table["p_value"] = study.association(density[None], related)[:, 0]
    return table.assign(fdr=false_discovery_rate(table["p_value"])).dropna(subset="r")
