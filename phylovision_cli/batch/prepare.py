"""Checks each clone of a batch, and packs a task for those that are not up to date."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.analysis.settings_check import check_settings
from phylovision_cli.batch.conditions import cell_labels, sheet_column
from phylovision_cli.batch.palette import levels_of
from phylovision_cli.batch.resume import describe_input, is_up_to_date
from phylovision_cli.batch.sheet import Clone
from phylovision_cli.batch.task import Outcome, Task, failure
from phylovision_cli.inputs.matching.assemble import match_parts
from phylovision_cli.inputs.reader import Reader
from phylovision_cli.inputs.rows import column_key
from phylovision_cli.inputs.unused import note_unused_options
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.errors import TooSmall, Unavailable, UserError
from phylovision_cli.model.estimate import Estimate
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.settings import Execution, ReportOptions, Request
from phylovision_cli.model.variable import Variable, with_unique_names
from phylovision_cli.outputs.destination import Destination
from phylovision_cli.outputs.ownership import writing
from phylovision_cli.outputs.report.size import check_size_limit
from phylovision_cli.outputs.report.visible import check_report_options, hideable


@dataclass(frozen=True)
class Batch:
    sheet: Path | None
    defaults: Request
    execution: Execution
    folder: Path
    force: bool = False
    """Redo clones that are up to date."""

    def destination(self, clone: Clone) -> Destination:
        return Destination(self.folder / "site" / f"{clone.stem}.html", self.folder / "data" / clone.stem)

    def hidden_values(self, clone: Clone) -> dict[str, str]:
        """Return the clone's values in the sheet's hidden columns, by the names that --hide gave those."""
        headings = {name: sheet_column(name, [clone]) for name in self.defaults.report.hide}
        return {name: clone.described[heading] for name, heading in headings.items() if heading}


def prepare_all(
    batch: Batch, clones: list[Clone], reader: Reader, parcels: Path
) -> Iterator[tuple[Clone, Task | Outcome]]:
    """Yield each clone's task, or else its outcome. Clones that share a matrix go together, so it is parsed once."""
    check_size_limit(ANALYSES, batch.defaults.report)
    describe = cache(describe_input)
    for clone in sorted(clones, key=lambda clone: str(clone.sources.expression)):
        try:
            if absent := [path for path in clone.sources.files() if not path.exists()]:
                raise UserError(f"{absent[0]}: no such file.")
            yield clone, _prepare(batch, clone, [describe(path) for path in clone.sources.files()], reader, parcels)
        except TooSmall as error:
            yield clone, Outcome("skipped", str(error))
        except Unavailable:
            raise
        except Exception as error:  # whatever goes wrong must cost only this clone
            yield clone, failure(error)


def require_options_to_fit(batch: Batch, tasks: list[Task]) -> None:
    """An option that fits no clone is mistyped, and must not replace good results."""
    check_report_options(batch.defaults.report, list(dict.fromkeys(name for task in tasks for name in task.columns)))
    if batch.execution.only is None:
        for text, message in tasks[0].unmatched.items():
            if all(text in task.unmatched for task in tasks):
                raise UserError(f"In every clone, {message}")


def _prepare(batch: Batch, clone: Clone, inputs: list[dict[str, Any]], reader: Reader, parcels: Path) -> Task | Outcome:
    destination, report = batch.destination(clone), replace(batch.defaults.report, title=clone.name, in_batch=True)
    request = replace(batch.defaults, sources=clone.sources, report=report)
    destination.check(clone.sources.files(), force=True)
    task = Task(clone.name, parcels / f"{clone.stem}.pickle", request, inputs, destination)
    # With the sheet's columns measured now, any of them can be compared later without running a clone again.
    is_compared = bool(batch.defaults.sources.compare or clone.described)
    hidden_values = batch.hidden_values(clone)
    if not batch.force and is_up_to_date(task, hidden_values, is_compared=is_compared):
        return Outcome("done")
    notes = Notes()
    dataset = match_parts(reader.parts(clone.sources, notes), clone.sources, notes, report.show)
    dataset = replace(dataset, is_compared=is_compared)
    note_unused_options(request, dataset, notes)
    check_settings(dataset, request.settings)
    unmatched = dataset.trajectory.unmatched
    if any(text in unmatched for text in clone.sources.root_state):
        notes.add("No cell of this clone has a given root state, so that label's root was inferred.")
    if clone.sources.start in unmatched:
        notes.add(
            "No cell of this clone fits the given start, so it has no pseudotime or fates.", advice="See --start."
        )
    elif n_lacking := sum(text in unmatched for text in clone.sources.terminal):
        notes.add(f"No cell of this clone fits {n_lacking} of the given terminal states, so it has no such fate.")
    columns = hideable(dataset.variables, dataset.embeddings)
    # A clone may lack a column that others have, but not spell it differently.
    alike = tuple(
        name for name in report.hide if get_close_matches(name.lower(), [one.lower() for one in columns], cutoff=0.8)
    )
    of_sheet_alone = [name for name in hidden_values if column_key(name) not in map(column_key, columns)]
    check_report_options(ReportOptions(hide=alike), columns + of_sheet_alone)
    with writing(batch.folder):
        task.pack(_with_columns(dataset, hidden_values), notes.all)
    return replace(
        task,
        request=replace(request, sources=clone.sources.absolute()),
        destination=destination.resolved(),
        estimate=Estimate.of(dataset),
        columns=(*columns, *hidden_values, *clone.described),
        unmatched=unmatched,
        levels=levels_of(dataset),
        labels=cell_labels({one.name: one.values for one in dataset.variables if one.family == "metadata"}),
    )


def _with_columns(dataset: Dataset, hidden_values: dict[str, str]) -> Dataset:
    """Give every cell its clone's hidden values, as free text, which no analysis uses.

    They are then hidden as any other column is, in this report and in any that is rendered from its results.
    """
    own = {one.name: one.values for one in dataset.variables}
    added = [
        Variable(name, pd.Series([value or None] * len(dataset.cells), dtype=object))
        for name, value in hidden_values.items()
        if name not in own or (value and not (own[name] == value).all())
    ]
    return replace(dataset, variables=with_unique_names([*dataset.variables, *added])) if added else dataset
