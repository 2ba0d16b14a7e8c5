"""What the index tells of the conditions. The sheet's other columns may be private, and stay out of it."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from phylovision_cli.batch.cohort import PLACED
from phylovision_cli.batch.conditions import Design, Grouping
from phylovision_cli.inputs.rows import column_key
from phylovision_cli.model.analysis import Conditions
from phylovision_cli.model.names import natural_key
from phylovision_cli.model.settings import ReportOptions


class Side(NamedTuple):
    level: str
    n_clones: int
    n_replicates: int


@dataclass(frozen=True, eq=False)
class ShownDesign:
    column: str
    has_replicates: bool
    replicate: str | None
    """None also if that column is hidden, or only names the clones."""
    sides: list[Side]
    blank: list[str]
    """Clones that were analysed, but have no level or no replicate."""
    placed: pd.DataFrame


def shown_design(
    design: Design | None, conditions: Conditions | None, counted: list[str], report: ReportOptions
) -> ShownDesign | None:
    def is_hidden(grouping: Grouping) -> bool:
        return column_key(grouping.name) in map(column_key, report.hide)

    if design is None or conditions is None or is_hidden(design.compared):
        return None
    sides = []
    for level in sorted(set(conditions.levels.values()), key=natural_key):
        clones = [clone for clone in conditions.clones if conditions.levels[clone] == level]
        sides.append(Side(level, len(clones), len({conditions.replicates.get(clone, clone) for clone in clones})))
    replicate = next((one for one in design.groupings[1:] if not is_hidden(one)), None)
    rows = [
        (clone, level, replicate.labels.get(clone) if replicate else None)
        for clone, level in sorted(design.compared.labels.items(), key=lambda entry: natural_key(entry[1]))
    ]
    return ShownDesign(
        design.compared.name,
        design.replicate is not None,
        replicate.name if replicate else None,
        sides,
        [clone for clone in counted if not design.places(clone)],
        PLACED.checked(pd.DataFrame(rows, columns=list(PLACED.columns)), 0),
    )
