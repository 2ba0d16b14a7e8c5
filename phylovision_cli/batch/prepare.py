"""Checks each clone of a batch, and packs a task for those that are not up to date."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from phylovision_cli import __version__
from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.analysis.runner import runnable
from phylovision_cli.analysis.settings_check import check_settings
from phylovision_cli.batch.conditions import cell_labels, sheet_column
from phylovision_cli.batch.palette import levels_of
from phylovision_cli.batch.sheet import Clone
from phylovision_cli.batch.task import Outcome, Task, failure
from phylovision_cli.inputs.matching.assemble import match_parts
from phylovision_cli.inputs.provenance import describe_file
from phylovision_cli.inputs.reader import Reader
from phylovision_cli.inputs.rows import column_key
from phylovision_cli.inputs.unused import note_unused_options
from phylovision_cli.model.analysis import CONDITIONS
from phylovision_cli.model.errors import TooSmall, Unavailable, UserError
from phylovision_cli.model.estimate import Estimate
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.settings import Execution, ReportOptions, Request
from phylovision_cli.outputs.destination import Destination
from phylovision_cli.outputs.ownership import writing
from phylovision_cli.outputs.report.size import check_size_limit
from phylovision_cli.outputs.report.visible import check_report_options, hideable
from phylovision_cli.outputs.run_file import is_whole, read_run_file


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


def prepare_all(
    batch: Batch, clones: list[Clone], reader: Reader, parcels: Path
) -> Iterator[tuple[Clone, Task | Outcome]]:
    """Clones that share a matrix go together, so that it is parsed once."""
    describe = cache(describe_file)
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
    if not batch.force and _is_up_to_date(task, is_compared=is_compared):
        return Outcome("done")
    notes = Notes()
    dataset = match_parts(reader.parts(clone.sources, notes), clone.sources, notes, report.show)
    dataset = replace(dataset, is_compared=is_compared)
    note_unused_options(request, dataset, notes)
    check_settings(dataset, request.settings)
    # To be sure, since a clone that failed later would leave the site.
    check_size_limit(dataset, runnable(dataset, request.settings), report, to_be_sure=True)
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
    of_sheet_alone = [
        name for name in _in_sheet(report.hide, clone) if column_key(name) not in map(column_key, columns)
    ]
    check_report_options(ReportOptions(hide=alike), columns + of_sheet_alone)
    with writing(batch.folder):
        task.pack(dataset, notes.all)
    return replace(
        task,
        request=replace(request, sources=clone.sources.absolute()),
        destination=destination.resolved(),
        estimate=Estimate.of(dataset),
        columns=(*columns, *_in_sheet(report.hide, clone), *clone.described),
        unmatched=unmatched,
        levels=levels_of(dataset),
        labels=cell_labels({one.name: one.values for one in dataset.variables if one.family == "metadata"}),
    )


def _in_sheet(names: tuple[str, ...], clone: Clone) -> list[str]:
    """Those of the names that stand for a column of the sheet."""
    return [name for name in names if sheet_column(name, [clone])]


def _is_up_to_date(task: Task, *, is_compared: bool) -> bool:
    page, folder, side = task.destination.page, task.destination.folder, task.destination.side
    assert page and folder and side
    earlier = read_run_file(folder)
    options = json.loads(json.dumps(task.request.as_recorded()))
    stages = [one.name for one in ANALYSES if is_compared and CONDITIONS in one.needs]
    return bool(
        earlier.get("versions", {}).get("phylovision") == __version__
        and [file for file in earlier.get("inputs", ()) if "collection" not in file] == task.inputs
        and earlier.get("options", {}) | {"threads": None} == options | {"threads": None}
        and all(stage in earlier.get("seconds", ()) for stage in stages)
        and is_whole(page, folder, side)
    )
