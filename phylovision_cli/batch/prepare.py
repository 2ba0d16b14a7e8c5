"""Checks each clone of a batch, decides whether its earlier results still hold, and packs a task if they do not."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from phylovision_cli import __version__
from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.analysis.settings_check import check_settings
from phylovision_cli.analysis.trait_check import unusable_traits
from phylovision_cli.batch.conditions import cell_labels, sheet_column
from phylovision_cli.batch.palette import levels_of
from phylovision_cli.batch.task import Outcome, Task, failure
from phylovision_cli.inputs.fields import column_key
from phylovision_cli.inputs.formats.matrix_market import CELL_FILES, GENE_FILES, names_beside
from phylovision_cli.inputs.formats.text import stem_of, suffix_of
from phylovision_cli.inputs.matching.assemble import match_parts, note_unused_options
from phylovision_cli.inputs.own_results import OwnColumns
from phylovision_cli.inputs.provenance import describe_file
from phylovision_cli.inputs.reader import Reader
from phylovision_cli.inputs.sheet import Clone
from phylovision_cli.model.analysis import CONDITIONS
from phylovision_cli.model.dataset import Dataset, Variable, with_unique_names
from phylovision_cli.model.estimate import Estimate
from phylovision_cli.model.messages import Notes, TooSmall, Unavailable, UserError
from phylovision_cli.model.settings import Execution, ReportOptions, Request
from phylovision_cli.outputs.destination import Destination
from phylovision_cli.outputs.ownership import writing
from phylovision_cli.outputs.restore import read_users_columns
from phylovision_cli.outputs.run_file import is_whole, read_run_file
from phylovision_cli.outputs.stored import FILE_NAME
from phylovision_cli.report.labels import check_labels_ahead
from phylovision_cli.report.page import check_size_limit
from phylovision_cli.report.visible import CELL_NAMES, check_report_options, hideable


@dataclass(frozen=True, eq=False)
class Batch:
    """A batch is what the user asked of `phylovision batch`: which clones to run, how, where, and into what folder."""

    sheet: Path | pd.DataFrame | None
    defaults: Request
    """These are the command's options, whose inputs each row of the sheet may replace with its own."""
    execution: Execution
    folder: Path
    force: bool = False
    """If true, clones that are up to date are analysed again."""

    def destination(self, clone: Clone) -> Destination:
        """Return where a clone's outputs go: its page in `site/`, and its results in `data/`."""
        return Destination(self.folder / "site" / f"{clone.stem}.html", self.folder / "data" / clone.stem)

    def hidden_values(self, clone: Clone) -> dict[str, str]:
        """Return the clone's values in the hidden columns of the sheet, by the names that were given to `--hide`."""
        headings = {name: sheet_column(name, [clone]) for name in self.defaults.report.hide}
        return {name: clone.described[heading] for name, heading in headings.items() if heading}


def prepare_all(
    batch: Batch, clones: list[Clone], reader: Reader, parcels: Path
) -> Iterator[tuple[Clone, Task | Outcome]]:
    """Read and check each clone, and yield it with its task, or with its outcome if it need not or cannot run.

    Each task's data are written to the folder `parcels`. Clones that share a matrix come together, so it is parsed
    once. The outcome is `done` for a clone that is up to date, `skipped` for one that is too small, and `failed` after
    any other error but `Unavailable`, which is raised.
    """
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
    """Raise a `UserError` if `--hide`, `--show` or `--label` names a column that none of the tasks' clones has.

    The same goes for a start, terminal or root state that fits no cell of any clone, except with `--only`. Such an
    option is mistyped, and must not cause good results to be replaced.
    """
    columns = list(dict.fromkeys(name for task in tasks for name in task.columns))
    check_report_options(batch.defaults.report, columns)
    check_labels_ahead(batch.defaults, [name for name in columns if name != CELL_NAMES])
    if batch.execution.only is None:
        for text, message in tasks[0].unmatched.items():
            if all(text in task.unmatched for task in tasks):
                raise UserError(f"In every clone, {message}")


def _prepare(batch: Batch, clone: Clone, inputs: list[dict[str, Any]], reader: Reader, parcels: Path) -> Task | Outcome:
    """Return the outcome `done` if the clone is up to date. Otherwise read, check and pack it, and return its task."""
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
    parts, own = reader.parts(clone.sources, notes), OwnColumns.declared_by(ANALYSES)
    dataset = match_parts(parts, clone.sources, notes, report.show, own=own, sort=reader.features)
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
        unmatched=unmatched | unusable_traits(dataset, request.settings),
        tree_is_built=dataset.tree_is_built,
        levels=levels_of(dataset),
        labels=cell_labels({one.name: one.values for one in dataset.variables if one.family == "metadata"}),
    )


def _with_columns(dataset: Dataset, hidden_values: dict[str, str]) -> Dataset:
    """Return the dataset with the clone's hidden values from the sheet added as columns of free text.

    No analysis uses free text. The values are then hidden as any other column is, in this report and in any that is
    rendered from its results. A value is not added if a column of that name already holds it in every cell.
    """
    own = {one.name: one.values for one in dataset.variables}
    added = [
        Variable(name, pd.Series([value or None] * len(dataset.cells), dtype=object))
        for name, value in hidden_values.items()
        if name not in own or (value and not (own[name] == value).all())
    ]
    return replace(dataset, variables=with_unique_names([*dataset.variables, *added])) if added else dataset


def is_up_to_date(task: Task, hidden_values: dict[str, str], *, is_compared: bool) -> bool:
    """Return whether the clone's earlier results are whole, and came from this version, inputs and options.

    The number of threads may differ. If `is_compared`, the stages that compare conditions must have run. The earlier
    report must also keep out all that is now hidden, including the sheet's `hidden_values`.
    """
    assert task.destination.folder
    earlier = read_run_file(task.destination.folder)
    options = json.loads(json.dumps(task.request.as_recorded()))
    stages = [one.name for one in ANALYSES if is_compared and CONDITIONS in one.needs]
    return (
        earlier.get("versions", {}).get("phylovision") == __version__
        and [file for file in earlier.get("inputs", ()) if "collection" not in file] == task.inputs
        and earlier.get("options", {}) | {"threads": None} == options | {"threads": None}
        and all(stage in earlier.get("seconds", ()) for stage in stages)
        and may_stay_published(task.destination, task.request.report, hidden_values)
    )


def may_stay_published(destination: Destination, report: ReportOptions, hidden_values: dict[str, str]) -> bool:
    """Return whether a clone's earlier report is whole, and keeps out all that `report` now keeps out.

    `hidden_values` has the clone's values in the hidden columns of the sheet.
    """
    page, folder, side = destination.page, destination.folder, destination.side
    assert page and folder and side
    if not is_whole(page, folder, side):
        return False
    earlier = read_run_file(folder)["options"]
    columns = read_users_columns(folder).values() if hidden_values else ()
    return (
        set(report.hide) <= set(earlier["hide"])
        and set(earlier["show"]) <= set(report.show)
        and (report.report_expression or not earlier["report_expression"])
        and all(any((column == value).all() for column in columns) for value in hidden_values.values() if value)
    )


def describe_input(path: Path) -> dict[str, Any]:
    """Return an input's description for the run's record, as `describe_file` gives it.

    If other files are read along with it, or it is a folder, `context_sha256` is added: a checksum of those files, or
    of the folder's layout.
    """
    if path.is_dir():
        depends_on = list(_layout(path))
    else:
        depends_on = [(file.name, describe_file(file)["sha256"]) for file in _read_with(path)]
    checksum = hashlib.sha256(json.dumps(depends_on).encode()).hexdigest()
    return describe_file(path) | ({"context_sha256": checksum} if depends_on else {})


def _read_with(file: Path) -> Iterator[Path]:
    """Yield the files that are read along with this one, though no option names them.

    For a `.mtx` they are its lists of genes and cells, and for a `cells.tsv` the `results.h5ad` beside it.
    """
    if suffix_of(file) == ".mtx":
        for kinds in (GENE_FILES, CELL_FILES):
            with suppress(UserError):  # the reader will say what is lacking
                start = f"{stem_of(names_beside(file, kinds))}."  # kb's genes.names.txt goes with its genes.txt
                yield from sorted(one for one in file.parent.iterdir() if one.name.startswith(start))
    # The results beside a cells.tsv say which of its columns were computed.
    if file.resolve().stem == "cells" and (results := file.resolve().with_name(FILE_NAME)).is_file():
        yield results


def _layout(folder: Path) -> Iterator[tuple[str, str]]:
    """Yield what a folder's own checksum leaves out: its files' names, and the contents of folders that it links to.

    Each entry is a relative path and a checksum, which is empty for a file.
    """
    for parent, folders, files in os.walk(folder):
        folders.sort()
        yield from ((os.path.relpath(Path(parent, name), folder), "") for name in sorted(files))
        links = (Path(parent, name) for name in folders if Path(parent, name).is_symlink())
        yield from ((os.path.relpath(link, folder), describe_file(link)["sha256"]) for link in links)
