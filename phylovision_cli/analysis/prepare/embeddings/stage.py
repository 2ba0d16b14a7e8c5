"""Lays out and clusters the cells, from one search for neighbours in the latent space."""

from phylovision_cli.analysis.prepare.embeddings import layouts
from phylovision_cli.analysis.prepare.embeddings.outputs import (
    FIRST_COMPONENTS,
    FIRST_OF_GIVEN_LATENT,
    STATE_CLUSTER,
    TSNE,
    UMAP,
)
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import LATENT, Analysis
from phylovision_cli.stats.groups import numbered_by_size
from phylovision_cli.stats.neighbours import nearest_cells


def lay_out_cells(study: Study) -> None:
    latent, settings = study.latent, study.settings
    wanted = layouts.TSNE_NEIGHBOURS if settings.tsne else layouts.UMAP_NEIGHBOURS
    cells, distances = nearest_cells(latent, min(wanted, study.n_cells // 2), study.workers)
    study.add(UMAP, layouts.umap(cells, distances, settings.seed))
    if settings.tsne:
        study.add(TSNE, layouts.tsne(cells, distances, settings.seed))
    study.add(FIRST_COMPONENTS if study.dataset.latent is None else FIRST_OF_GIVEN_LATENT, latent[:, :2])
    study.add_variable(STATE_CLUSTER, "state_cluster", numbered_by_size(layouts.leiden(cells, settings.seed)))


ANALYSIS = Analysis(
    "embeddings",
    lay_out_cells,
    needs=(LATENT,),
    makes=(UMAP, TSNE, FIRST_COMPONENTS, FIRST_OF_GIVEN_LATENT, STATE_CLUSTER),
)
