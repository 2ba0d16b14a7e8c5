"""The one list of analyses, in the order in which they run."""

from importlib import import_module

from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import Analysis

_FOLDERS = (
    "latent_space",
    "embeddings",
    "neighbours",
    "tree_clusters",
    "edits",
    "plasticity",
    "position",
    "signatures",
    "modules",
    "sensitivity",
    "density",
    "dynamics",
    "clones",
    "later_fate",
    "abundance",
    "metadata",  # after all that make variables, since it tests each
    "duration",
    "shifts",
    "measures",
)

ANALYSES: tuple[Analysis[Study], ...] = tuple(
    import_module(f"phylovision_cli.analysis.{folder}.stage").ANALYSIS for folder in _FOLDERS
)
