"""The one list of analyses, in the order in which they run."""

from importlib import import_module

from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import Analysis

_MODULES = (
    "prepare.latent_space.stage",
    "prepare.embeddings.stage",
    "prepare.neighbours.stage",
    "prepare.tree_clusters.stage",
    "lineage.edits.stage",
    "lineage.plasticity.stage",
    "inheritance.position.stage",
    "inheritance.signatures.stage",
    "inheritance.modules.stage",
    "inheritance.sensitivity.stage",
    "states.density.stage",
    "lineage.dynamics.stage",
    "experiments.clones.stage",
    "experiments.later_fate.stage",
    "experiments.abundance.stage",
    "inheritance.metadata.stage",  # after all that make variables, since it tests each
    "inheritance.duration.stage",
    "inheritance.shifts.stage",
    "experiments.measures.stage",
)

ANALYSES: tuple[Analysis[Study], ...] = tuple(
    import_module(f"phylovision_cli.analysis.{module}").ANALYSIS for module in _MODULES
)
