"""Decides whether each column that `--trait` names can be tested, and says why not."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from phylovision_cli.analysis import plan
from phylovision_cli.analysis.labels import Labels
from phylovision_cli.model.dataset import LEAST_CELLS, MOST_LEGIBLE_LEVELS, Dataset, Variable
from phylovision_cli.model.declarations import CellValues
from phylovision_cli.model.messages import counted, examples
from phylovision_cli.model.results import Findings
from phylovision_cli.model.settings import Settings
from phylovision_cli.stats.tissue import Tissue

_TOO_MANY_CLONES = (
    f"it names the clones, which are more than the {MOST_LEGIBLE_LEVELS} levels that a trait may have. Leave it out: "
    "the genes that differ between clones are the inherited ones, which are tested without it."
)


def unusable_traits(dataset: Dataset, settings: Settings) -> dict[str, str]:
    """Map each trait that is sure to fail, before any analysis has run, to an error message.

    These are not raised here, since one clone among many may lack a column or have a single level of it.
    """
    if not settings.trait:
        return {}
    given = {one.name: one for one in dataset.variables}
    tissue = None if dataset.position is None else Tissue(dataset.position)
    labels = Labels(dataset, settings, tissue, lambda: Findings(dataset.variables))
    reasons = {
        name: "genes are ranked by it, so it needs --expression."
        if dataset.expression is None
        else _TOO_MANY_CLONES
        if name == dataset.design.clones and name in given and not given[name].is_legible
        else why_unusable(given[name], labels, settings)
        if name in given
        else _why_not_computed(name, dataset, settings)
        for name in settings.trait
    }
    return {f"--trait {name}": f"--trait {name!r}: {why}" for name, why in reasons.items() if why}


def why_unusable(variable: Variable, labels: Labels, settings: Settings) -> str | None:
    """Return why a column cannot be a trait, as a sentence that follows its name, or None if it can."""
    values = variable.values
    if values.count() < LEAST_CELLS:
        return f"it has a value in {counted(values.count(), 'cell')}, and a test needs {LEAST_CELLS}."
    if values.nunique() < 2:
        return "it has the same value in every cell that has one, so nothing can go with it."
    if variable.kind == "text":
        return "it is free text. If it holds labels or numbers, say so with --categorical or --numeric."
    if variable.kind == "categorical" and not variable.is_legible:
        return f"it has {values.nunique():,} levels, and a trait may have {MOST_LEGIBLE_LEVELS}."
    if variable.name == settings.within:
        return "--within takes the same column out of every test, so nothing would be left."
    groups = labels.within_for(variable).codes
    if pd.Series(np.asarray(values)).groupby(groups).nunique().max() < 2:
        return (
            "cells are compared only within samples or the levels of --within, and it is constant within each. "
            "To compare whole samples, use --compare and --replicate."
        )
    return None


def _why_not_computed(name: str, dataset: Dataset, settings: Settings) -> str | None:
    """Return why a name that is none of the user's columns cannot be a trait, or None if the tree may yet give it."""
    makers = list(_makers(name, dataset, settings))
    obstacles = [obstacle for family, obstacle in makers if family.made_from == "tree"]
    if None in obstacles:
        return None
    if obstacles:
        return f"this run will not compute that column ({obstacles[0]})."
    if makers:
        return "that column is computed from expression, so genes would go with it whatever the biology."
    columns = [one.name for one in dataset.variables if one.kind != "text"]
    choices = f"There are {examples(columns, 20)}." if columns else "No metadata were given."
    return f"no column has that name. {choices} One computed from the tree, such as fitness, will also do."


def _makers(name: str, dataset: Dataset, settings: Settings) -> Iterator[tuple[CellValues, str | None]]:
    """Yield each family of computed columns that could have this name, with the reason why it will not be computed."""
    made = [(one, analysis) for analysis in plan.ANALYSES for one in analysis.makes if isinstance(one, CellValues)]
    sources = {one.name for one in dataset.variables if one.kind == "categorical"} | {one.name for one, _ in made}
    for family, analysis in made:
        pattern = family.pattern
        # A name such as site_plasticity begins with the label from which it is computed.
        if pattern.startswith(".+"):
            pattern = f"(?:{'|'.join(map(re.escape, sorted(sources)))}){pattern.removeprefix('.+')}"
        if re.fullmatch(pattern, name):
            yield family, analysis.obstacle(dataset, settings)
