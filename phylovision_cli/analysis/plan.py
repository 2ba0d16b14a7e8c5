"""The stages of analysis, in order, and what each needs."""

from collections.abc import Callable
from dataclasses import dataclass

from phylovision_cli.analysis.density.stage import LEAST_FOR_DENSITY, find_density
from phylovision_cli.analysis.dynamics.stage import trace_dynamics
from phylovision_cli.analysis.latent_space.stage import find_latent_space, lay_out_cells
from phylovision_cli.analysis.metadata.stage import cluster_tree, score_plasticity, score_variables
from phylovision_cli.analysis.modules.stage import find_modules
from phylovision_cli.analysis.neighbours.stage import find_neighbours
from phylovision_cli.analysis.sensitivity.stage import find_sensitivity
from phylovision_cli.analysis.signatures.stage import score_signatures
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.errors import UserError, examples
from phylovision_cli.model.settings import Settings

_NEEDS: dict[str, Callable[[Dataset], bool]] = {
    "expression": lambda data: data.expression is not None,
    "expression or --latent": lambda data: data.expression is not None or data.latent is not None,
    "gene sets": lambda data: data.signatures is not None,
    f"{LEAST_FOR_DENSITY} cells": lambda data: len(data.cells) >= LEAST_FOR_DENSITY,
    "a tree": lambda data: data.tree is not None,
    "inner structure in the tree": lambda data: data.tree is None or not data.tree.is_star,
}


@dataclass(frozen=True)
class Stage:
    name: str
    run: Callable[[Study], Study]
    needs: tuple[str, ...] = ()

    def obstacle(self, dataset: Dataset, settings: Settings) -> str | None:
        """Why the stage will not run, if it will not."""
        if self.name in settings.skip:
            return "skipped on request"
        return next((f"needs {need}" for need in self.needs if not _NEEDS[need](dataset)), None)


STAGES = (
    Stage("latent space", find_latent_space, ("expression or --latent",)),
    Stage("embeddings", lay_out_cells, ("expression or --latent",)),
    Stage("neighbours", find_neighbours, ("inner structure in the tree",)),
    Stage("tree clusters", cluster_tree, ("a tree", "inner structure in the tree")),
    Stage("plasticity", score_plasticity, ("a tree", "inner structure in the tree")),
    Stage("signatures", score_signatures, ("expression", "gene sets")),
    Stage("modules", find_modules, ("expression", "inner structure in the tree")),
    Stage("sensitivity", find_sensitivity, ("a tree", "inner structure in the tree")),
    Stage("density", find_density, ("expression", f"{LEAST_FOR_DENSITY} cells")),
    Stage("dynamics", trace_dynamics, ("a tree", "inner structure in the tree")),
    Stage("metadata", score_variables),
)


def check_settings(dataset: Dataset, settings: Settings) -> None:
    """Refuses, before the long work, settings that do not fit the data."""
    categorical = [one.name for one in dataset.variables if one.kind == "categorical"]
    # Labels such as 12 and 12b look like numbers in a clone that has only the first, or none.
    uniform = [one.name for one in dataset.variables if one.values.nunique() < 2]
    for option, name in (("--within", settings.within), ("--group-by", settings.group_by)):
        if name is not None and name not in categorical + uniform:
            raise UserError(
                f"{option}: no categorical column is called {name!r}. There are {examples(categorical, 20)}; "
                "--categorical makes a column of numbers one."
            )
    if any(one.name == settings.within and one.values.nunique() > len(dataset.cells) / 2 for one in dataset.variables):
        raise UserError(
            f"--within {settings.within}: its levels have too few cells each, so nothing would be left to test."
        )
    given = dataset.trajectory
    if (given.start or given.pseudotime or given.branches) and ("density" in settings.skip or not dataset.expression):
        raise UserError("--start, --pseudotime and --branches need expression, and the density stage.")
    if settings.neighbors is not None and settings.neighbors >= len(dataset.cells) - 1:
        raise UserError(f"--neighbors {settings.neighbors}: too many for {len(dataset.cells):,} cells.")
    if (expression := dataset.expression) is not None:
        if settings.model == "danb" and expression.counts is None:
            raise UserError("--model danb needs counts, and these values are not counts. Use --model normal.")
        if settings.model == "bernoulli" and expression.centred:
            raise UserError("--model bernoulli needs to know where a gene was seen, and centred values do not say.")
