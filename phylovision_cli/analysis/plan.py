"""Lists the analyses in the order in which they run, and the stages that `--skip` can leave out.

Importing this module loads no numerical library, so that `--help` answers at once. `ANALYSES` is loaded on first use.
"""

from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from phylovision_cli.analysis.study import Study
    from phylovision_cli.model.analysis import Analysis


class _Optional(NamedTuple):
    """Declares analyses that are timed as one stage, and that `--skip <stage>` leaves out together."""

    stage: str
    modules: tuple[str, ...]


_PLAN = (
    "prepare.latent_space",
    "prepare.embeddings",
    "prepare.neighbours",
    "prepare.tree_clusters",
    "lineage.edits",
    "lineage.plasticity",
    "inheritance.position",
    "inheritance.copy_number.stage",  # before all for which it is a rival
    "inheritance.signatures.stage",
    _Optional("modules", ("inheritance.genes.stage", "inheritance.modules.stage")),
    "inheritance.sensitivity",
    _Optional("density", ("states.density.stage",)),
    _Optional("dynamics", ("lineage.fitness", "lineage.expansions.stage", "lineage.transitions")),
    "experiments.clones",
    "experiments.later_fate",
    "experiments.abundance",
    "experiments.trait.stage",  # after all that make variables from the tree, since one may be the trait
    "inheritance.metadata",  # after all that make variables, since it tests each
    "inheritance.shared_states",
    "experiments.fate_bias",
    "inheritance.duration",
    "inheritance.shifts",
    "experiments.measures.stage",
    "checks",
)
"""Each text here names a module of this package that declares an `ANALYSIS`."""

OPTIONAL_STAGES = tuple(step.stage for step in _PLAN if isinstance(step, _Optional))
"""These are the names of the stages that `--skip` can leave out."""
ANALYSES: "tuple[Analysis[Study], ...]"
"""This holds every analysis, in the order in which they run."""


@cache
def _load_analyses() -> "tuple[Analysis[Study], ...]":
    analyses = []
    for step in _PLAN:
        stage, modules = step if isinstance(step, _Optional) else (None, (step,))
        for module in modules:
            analyses.append(replace(import_module(f"{__package__}.{module}").ANALYSIS, optional_stage=stage))
    return tuple(analyses)


def __getattr__(name: str) -> "tuple[Analysis[Study], ...]":
    if name != "ANALYSES":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _load_analyses()
