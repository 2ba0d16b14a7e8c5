"""The one list of analyses, in the order in which they run."""

from phylovision_cli.analysis.density import stage as density
from phylovision_cli.analysis.dynamics import stage as dynamics
from phylovision_cli.analysis.embeddings import stage as embeddings
from phylovision_cli.analysis.latent_space import stage as latent_space
from phylovision_cli.analysis.metadata import stage as metadata
from phylovision_cli.analysis.modules import stage as modules
from phylovision_cli.analysis.neighbours import stage as neighbours
from phylovision_cli.analysis.plasticity import stage as plasticity
from phylovision_cli.analysis.sensitivity import stage as sensitivity
from phylovision_cli.analysis.signatures import stage as signatures
from phylovision_cli.analysis.tree_clusters import stage as tree_clusters

ANALYSES = (
    latent_space.ANALYSIS,
    embeddings.ANALYSIS,
    neighbours.ANALYSIS,
    tree_clusters.ANALYSIS,
    plasticity.ANALYSIS,
    signatures.ANALYSIS,
    modules.ANALYSIS,
    sensitivity.ANALYSIS,
    density.ANALYSIS,
    dynamics.ANALYSIS,
    metadata.ANALYSIS,  # last, since it tests every variable
)
