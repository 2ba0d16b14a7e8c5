"""The stages that find the latent space and lay out its cells."""

from phylovision_cli.analysis.embeddings import layouts
from phylovision_cli.analysis.kernels.graph.space_neighbours import nearest_cells
from phylovision_cli.analysis.kernels.groups import numbered_by_size
from phylovision_cli.analysis.latent_space.components import principal_components, variable_genes
from phylovision_cli.analysis.latent_space.quality import quality_variables
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.results import Findings
from phylovision_cli.model.variable import Variable


def find_latent_space(study: Study) -> Study:
    if (expression := study.dataset.expression) is not None:
        study = study.adding(Findings(quality_variables(expression)))
    if study.dataset.latent is not None:
        return study.adding(Findings(matrices={"latent": study.dataset.latent}))
    genes = variable_genes(study.expression)
    latent = principal_components(study.expression, genes, study.settings.seed)
    return study.adding(Findings(matrices={"latent": latent, "variable_genes": genes}))


def lay_out_cells(study: Study) -> Study:
    latent, settings = study.latent, study.settings
    wanted = layouts.TSNE_NEIGHBOURS if settings.tsne else layouts.UMAP_NEIGHBOURS
    cells, distances = nearest_cells(latent, min(wanted, study.n_cells // 2), study.workers)
    embeddings = {"UMAP": layouts.umap(cells, distances, settings.seed)}
    if settings.tsne:
        embeddings["t-SNE"] = layouts.tsne(cells, distances, settings.seed)
    embeddings["PCA" if study.dataset.latent is None else "Latent"] = latent[:, :2]
    clusters = numbered_by_size(layouts.leiden(cells, distances, settings.seed))
    variable = Variable("state_cluster", clusters, "state_cluster", circular=study.dataset.tree is None)
    return study.adding(Findings((variable,), embeddings=embeddings))
