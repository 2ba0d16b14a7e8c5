"""Which condition, and which animal, each clone of a batch belongs to."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.batch.sheet import Clone
from phylovision_cli.inputs.matching.labels import as_texts, label_key
from phylovision_cli.inputs.rows import column_key
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.settings import MOST_CONDITIONS, Sources

SAMPLE = "sample"
"""The sheet's column of the clones' own names. As --replicate, it says that every clone is independent."""
CellLabels = dict[str, list[str]]
"""For each column of a clone's cells, a few of its values: enough to tell whether it has only one."""


@dataclass(frozen=True)
class Grouping:
    """A column that has one value in each clone."""

    name: str
    labels: dict[str, str]
    """By clone. One with a blank is absent."""

    @property
    def only_names_clones(self) -> bool:
        return self.name == SAMPLE and all(clone == label for clone, label in self.labels.items())


@dataclass(frozen=True)
class Design:
    compared: Grouping
    replicate: Grouping | None

    @property
    def groupings(self) -> list[Grouping]:
        """The columns that describe the clones, beyond their names."""
        return [one for one in (self.compared, self.replicate) if one and not one.only_names_clones]

    def places(self, clone: str) -> bool:
        return all(clone in grouping.labels for grouping in self.groupings)


def cell_labels(columns: Mapping[str, pd.Series]) -> CellLabels:
    return {name: [one for one in as_texts(values.drop_duplicates()[:5]) if one] for name, values in columns.items()}


def sheet_column(name: str, clones: list[Clone]) -> str | None:
    """The heading that the name stands for, in whatever case it was typed."""
    headings = clones[0].described
    return name if name in headings else next((one for one in headings if column_key(one) == column_key(name)), None)


def is_in_sheet(options: Sources, clones: list[Clone]) -> bool:
    """Then the design can be checked before any clone is read."""
    return all(sheet_column(name, clones) for name in (options.compare, options.replicate) if name)


def read_design(options: Sources, clones: list[Clone], of_cells: Mapping[str, CellLabels]) -> Design | None:
    """`of_cells` is by clone, and is used for a column that the sheet lacks."""
    if options.compare is None:
        if options.replicate is not None:
            raise UserError("--replicate needs --compare, which names the conditions that are replicated.")
        return None
    compared = _grouping("--compare", options.compare, clones, of_cells)
    replicate = None if options.replicate is None else _replicates(options.replicate, clones, of_cells)
    if replicate and replicate.name == compared.name:
        raise UserError(f"--compare and --replicate are both {compared.name!r}. --replicate names the animals.")
    design = Design(compared, replicate)
    levels = list(dict.fromkeys(level for clone, level in compared.labels.items() if design.places(clone)))
    if not 2 <= len(levels) <= MOST_CONDITIONS:
        among = f" among the clones that have a {replicate.name!r}" if replicate else ""
        raise UserError(
            f"--compare {compared.name}: it has {counted(len(levels), 'level')}{among} ({examples(levels)}). "
            f"Choose a column that puts the clones in 2 to {MOST_CONDITIONS} conditions."
        )
    return design


def note_blanks(design: Design, clones: list[str], notes: Notes) -> None:
    for grouping in design.groupings:
        if blank := [clone for clone in clones if clone not in grouping.labels]:
            notes.add(
                f"{counted(len(blank), 'clone')} with no {grouping.name} left out of the comparison: {examples(blank)}."
            )


def _replicates(name: str, clones: list[Clone], of_cells: Mapping[str, CellLabels]) -> Grouping:
    """Return each clone's animal. A column of the cells called `sample` comes first, since clones may share it."""
    of_clones = [columns[name] for columns in of_cells.values() if name in columns]
    is_column = of_clones and all(len(set(map(label_key, values))) <= 1 for values in of_clones)
    if column_key(name) == SAMPLE and not is_column and not sheet_column(name, clones):
        return Grouping(SAMPLE, {clone.name: clone.name for clone in clones})
    return _grouping("--replicate", name, clones, of_cells)


def _grouping(option: str, name: str, clones: list[Clone], of_cells: Mapping[str, CellLabels]) -> Grouping:
    if heading := sheet_column(name, clones):
        return Grouping(heading, _as_levels({clone.name: clone.described[heading] for clone in clones}))
    found = {clone: columns[name] for clone, columns in of_cells.items() if name in columns}
    if not found:
        in_sheet = f"The sheet has {examples(clones[0].described, 20)}. " if clones[0].described else ""
        of_any = dict.fromkeys(column for columns in of_cells.values() for column in columns)
        raise UserError(f"{option}: no column is called {name!r}. {in_sheet}The cells have {examples(of_any, 20)}.")
    for clone, values in found.items():
        if len(set(map(label_key, values))) > 1:
            raise UserError(
                f"{option} {name}: it varies within clone {clone!r} ({examples(values)}), and a batch compares whole "
                f"clones. To compare cells, use phylovision run {option}."
            )
    return Grouping(name, _as_levels({clone: values[0] for clone, values in found.items() if values}))


def _as_levels(typed: dict[str, str]) -> dict[str, str]:
    """Without blanks, and each in its commonest spelling."""
    texts = as_texts(pd.Series(typed, dtype=object)).loc[lambda text: text != ""]
    usual: dict[str, str] = {}
    for label in texts.value_counts(sort=False).sort_values(ascending=False, kind="stable").index:
        usual.setdefault(label_key(label), label)
    return {clone: usual[label_key(label)] for clone, label in texts.items()}
