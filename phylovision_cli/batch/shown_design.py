"""Decides what a batch's index may say of the conditions and the animals, under `--hide` and `--label`."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from phylovision_cli.batch.cohort import (
    PLACED,
)
from phylovision_cli.batch.conditions import BatchDesign, Grouping
from phylovision_cli.inputs.fields import column_key
from phylovision_cli.model.analysis import Conditions
from phylovision_cli.model.names import level_in_words, natural_key
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.report.findings.palette import LEVEL_COLOURS
from phylovision_cli.report.names import split_label


class Side(NamedTuple):
    """A side of a comparison is one condition, with its colour, its clones and its number of animals."""

    level: str
    """This is the name of the condition in sentences, such as "KO" or "dose 5"."""
    colour: str
    clones: list[str]
    n_replicates: int


@dataclass(frozen=True, eq=False)
class ShownDesign:
    """This class holds what the index may say of the batch's conditions and animals, once `--hide` is applied."""

    column: str
    """This is the name for people of the column given to `--compare`."""
    has_replicates: bool
    """This is true if `--replicate` was given, without which the conditions are not tested."""
    replicate: str | None
    """This is the name of the column of animals, or None if there is none, it is hidden, or it only names the clones.
    """
    sides: list[Side]
    blank: list[str]
    """These clones were analysed, but are not compared because they lack a condition or an animal."""
    placed: pd.DataFrame
    """This table gives each clone's condition and animal, in the columns of `PLACED`."""


def shown_design(
    design: BatchDesign | None, conditions: Conditions | None, counted: list[str], report: ReportOptions
) -> ShownDesign | None:
    """Return what the index may show of the conditions, or None if none are compared or their column is hidden.

    `counted` names the clones that were analysed and do not repeat another clone's cells.
    """
    if design is None or conditions is None or not (compared := _as_shown(design.compared, design, report)):
        return None
    column, sides = compared.name, []
    for level, colour in zip(sorted(set(conditions.levels.values()), key=natural_key), LEVEL_COLOURS, strict=False):
        clones = [clone for clone in conditions.clones if conditions.levels[clone] == level]
        n_replicates = len({conditions.replicates.get(clone, clone) for clone in clones})
        sides.append(Side(level_in_words(level, column), colour, clones, n_replicates))
    animals = shown_animals(design, report)
    return ShownDesign(
        column,
        design.replicate is not None,
        animals.name if animals else None,
        sides,
        [clone for clone in counted if not design.places(clone)],
        placed_clones(compared.labels, animals),
    )


def _as_shown(grouping: Grouping | None, design: BatchDesign, report: ReportOptions) -> Grouping | None:
    """Return a grouping under its name for people, or None if it is hidden."""
    if grouping is None or column_key(grouping.name) in map(column_key, report.hide):
        return None
    labels = dict(split_label(label, [one.name for one in design.groupings]) for label in report.label)
    return replace(grouping, name=labels.get(grouping.name) or grouping.name)


def shown_animals(design: BatchDesign | None, report: ReportOptions) -> Grouping | None:
    """Return the clones' animals, if the index may show them. It may not if they could reveal hidden conditions."""
    if design is None or design.replicate is None or design.replicate.only_names_clones:
        return None
    if design.compared and not _as_shown(design.compared, design, report):
        return None
    return _as_shown(design.replicate, design, report)


def placed_clones(levels: dict[str, str], animals: Grouping | None) -> pd.DataFrame:
    """Return the rows of `PLACED`, in the order of the clones' conditions or, if there are none, of their animals."""
    of_animals = animals.labels if animals else {}
    in_order = sorted((levels or of_animals).items(), key=lambda entry: natural_key(entry[1]))
    rows = [(clone, levels.get(clone), of_animals.get(clone)) for clone, _ in in_order]
    return PLACED.checked(pd.DataFrame(rows, columns=list(PLACED.columns)), 0)
