"""Works out which condition (`--compare`) and which animal (`--replicate`) each clone of a batch belongs to."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.inputs.fields import column_key
from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.inputs.sheet import Clone
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import label_key, usual_spellings
from phylovision_cli.model.settings import MOST_CONDITIONS, Sources

SAMPLE = "sample"
"""This column of the sheet names the clones. Given as `--replicate`, it says that every clone is independent."""
CellLabels = dict[str, list[str]]
"""This maps each metadata column of one clone to a few of its values, enough to tell whether it has only one."""


@dataclass(frozen=True)
class Grouping:
    """A grouping is a column, such as treatment or animal, that has one value in each clone."""

    name: str
    labels: dict[str, str]
    """This maps each clone's name to its value. A clone whose value is blank is left out."""

    @property
    def only_names_clones(self) -> bool:
        """Return whether this grouping is just the clones' own names, so that each clone is a group by itself.

        The grouping must also be called `sample`.
        """
        return self.name == SAMPLE and all(clone == label for clone, label in self.labels.items())


@dataclass(frozen=True)
class BatchDesign:
    """The design of a batch assigns its clones to conditions (`--compare`), to animals (`--replicate`), or to both."""

    compared: Grouping | None
    replicate: Grouping | None

    @property
    def groupings(self) -> list[Grouping]:
        """Return the groupings by condition and by animal, leaving out one that only repeats the clones' names."""
        return [one for one in (self.compared, self.replicate) if one and not one.only_names_clones]

    def places(self, clone: str) -> bool:
        """Return whether the clone has a condition and an animal, as far as those are given, so that it counts."""
        return all(clone in grouping.labels for grouping in self.groupings)


def cell_labels(columns: Mapping[str, pd.Series]) -> CellLabels:
    """Return up to five distinct values of each column as text, leaving out blanks."""
    return {name: [one for one in as_texts(values.drop_duplicates()[:5]) if one] for name, values in columns.items()}


def sheet_column(name: str, clones: list[Clone]) -> str | None:
    """Return the heading of the sheet's descriptive column that `name` means, or None if there is none.

    An exact match comes first, and then a heading that differs only in case or punctuation.
    """
    headings = clones[0].described
    return name if name in headings else next((one for one in headings if column_key(one) == column_key(name)), None)


def is_in_sheet(options: Sources, clones: list[Clone]) -> bool:
    """Return whether the sheet has the columns of `--compare` and `--replicate`, so no clone need be read."""
    return all(sheet_column(name, clones) for name in (options.compare, options.replicate) if name is not None)


def read_batch_design(options: Sources, clones: list[Clone], of_cells: Mapping[str, CellLabels]) -> BatchDesign | None:
    """Assign the clones to conditions and animals, or return None if neither is asked for.

    A column is taken from the sheet if it is there, and otherwise from `of_cells`, which has each clone's metadata. A
    `UserError` is raised if a column is unknown or varies within a clone, or if there are too few or many conditions.
    It is also raised if both options name one column.
    """
    compared = None if options.compare is None else _grouping("--compare", options.compare, clones, of_cells)
    replicate = None if options.replicate is None else _replicates(options.replicate, clones, of_cells)
    if compared is None:
        return BatchDesign(None, replicate) if replicate else None
    if replicate and replicate.name == compared.name:
        raise UserError(f"--compare and --replicate are both {compared.name!r}. --replicate names the animals.")
    design = BatchDesign(compared, replicate)
    levels = list(dict.fromkeys(level for clone, level in compared.labels.items() if design.places(clone)))
    if not 2 <= len(levels) <= MOST_CONDITIONS:
        among = f" among the clones that have a {replicate.name!r}" if replicate else ""
        raise UserError(
            f"--compare {compared.name}: it has {counted(len(levels), 'level')}{among} ({examples(levels)}). "
            f"Choose a column that puts the clones in 2 to {MOST_CONDITIONS} conditions."
        )
    return design


def note_blanks(design: BatchDesign, clones: list[str], notes: Notes) -> None:
    """Add a note that names the clones which are left out of the comparison for lack of a condition or an animal.

    There is one note for each of the two columns that some of `clones` lack.
    """
    for grouping in design.groupings:
        if blank := [clone for clone in clones if clone not in grouping.labels]:
            notes.add(
                f"{counted(len(blank), 'clone')} with no {grouping.name} left out of the comparison: {examples(blank)}."
            )


def _replicates(name: str, clones: list[Clone], of_cells: Mapping[str, CellLabels]) -> Grouping:
    """Return each clone's animal, from the column that `--replicate` names.

    `sample` makes each clone its own animal, unless the cells have a column of that name, in any case, which is
    constant within each clone. That column comes first, since several clones may share a value of it.
    """
    if column_key(name) != SAMPLE or sheet_column(name, clones):
        return _grouping("--replicate", name, clones, of_cells)
    spellings = [column for columns in of_cells.values() for column in columns if column_key(column) == SAMPLE]
    for column in dict.fromkeys([name, *spellings]):
        of_clones = [columns[column] for columns in of_cells.values() if column in columns]
        if of_clones and all(len(set(map(label_key, values))) <= 1 for values in of_clones):
            return _grouping("--replicate", column, clones, of_cells)
    return Grouping(SAMPLE, {clone.name: clone.name for clone in clones})


def _grouping(option: str, name: str, clones: list[Clone], of_cells: Mapping[str, CellLabels]) -> Grouping:
    """Return each clone's value in the named column, taken from the sheet or else from the metadata of its cells.

    A clone whose value is blank is left out. Raise a `UserError` that names `option` if there is no such column, or it
    varies within a clone.
    """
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
    """Return the clones' labels with blanks dropped, and each level in its commonest spelling."""
    texts = as_texts(pd.Series(typed, dtype=object)).loc[lambda text: text != ""]
    usual = usual_spellings(texts.value_counts().to_dict())
    return {clone: usual[label] for clone, label in texts.items()}
