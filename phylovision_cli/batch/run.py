"""A batch: check every clone, run those that need it, and compare them."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from phylovision_cli import __version__, pipeline
from phylovision_cli.analysis.plan import check_settings
from phylovision_cli.batch.cluster import check_cluster, run_on_dask
from phylovision_cli.batch.cohort_page import write_cohort
from phylovision_cli.batch.local import run_locally
from phylovision_cli.batch.sheet import Clone, list_clones
from phylovision_cli.batch.task import Outcome, Task, failure
from phylovision_cli.inputs.assemble import match_files
from phylovision_cli.inputs.provenance import describe_file
from phylovision_cli.inputs.shelf import Shelf
from phylovision_cli.model.errors import TooSmall, UserError, counted, examples
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.progress import Progress
from phylovision_cli.model.settings import Execution, ReportOptions, Settings, Sources, allotted_cores
from phylovision_cli.outputs.destination import Destination, read_run_file, scratch_folder, writing
from phylovision_cli.outputs.report.visible import check_report_options, hideable


@dataclass(frozen=True)
class Batch:
    sheet: Path | None
    defaults: Sources
    settings: Settings
    report: ReportOptions
    execution: Execution
    folder: Path
    force: bool = False
    """Redo clones that are up to date."""

    def destination(self, clone: Clone) -> Destination:
        return Destination(self.folder / "site" / f"{clone.stem}.html", self.folder / "data" / clone.stem)


def run_batch(batch: Batch, progress: Progress) -> dict[str, Outcome]:
    """What became of each clone."""
    execution, shelf = batch.execution, Shelf()
    index = Destination(batch.folder / "site" / "index.html", batch.folder / "cohort")
    if not execution.is_local:
        check_cluster(execution)
    every = list_clones(batch.sheet, batch.defaults, shelf)
    clones = every if execution.only is None else [_row(every, execution.only)]
    inputs = [path for clone in every for path in clone.sources.files() if path.exists()]
    index.check([*filter(None, [batch.sheet]), *dict.fromkeys(inputs)], force=True)
    outcomes: dict[str, Outcome] = {}

    def record(name: str, outcome: Outcome, remark: str = "") -> None:
        outcomes[name] = outcome
        progress.advance(len(outcomes), len(clones))
        progress.say(
            f"[{len(outcomes)}/{len(clones)}] {name}: {outcome.status}{remark}{outcome.cause and ': '}{outcome.cause}"
        )

    with scratch_folder(batch.folder / f"inputs-{execution.only or 'all'}") as parcels:
        with progress.stage("checking"):
            tasks = []
            for clone, prepared in _prepare_all(batch, clones, shelf, parcels):
                if isinstance(prepared, Task):
                    tasks.append(prepared)
                else:
                    record(clone.name, prepared, " earlier" * (prepared.status == "done"))
        del shelf
        if tasks and Outcome("done") not in outcomes.values():  # or else an earlier call has checked this
            check_report_options(batch.report, list(dict.fromkeys(name for task in tasks for name in task.columns)))
        if tasks:
            with (
                progress.stage(f"running {counted(len(tasks), 'clone')}"),
                closing(_execute(tasks, batch)) as finished,
            ):
                for task, outcome in finished:
                    record(task.name, outcome)
    if execution.only is None:
        with progress.stage("comparing"):
            write_cohort(
                [(clone, outcomes[clone.name], batch.destination(clone)) for clone in clones], batch.report, index
            )
        _mention_strays(batch, [clone for clone in clones if outcomes[clone.name].status == "done"], progress)
    return outcomes


def _row(clones: list[Clone], number: int) -> Clone:
    if number > len(clones):
        raise UserError(f"--only {number}: the batch has {counted(len(clones), 'clone')}.")
    return clones[number - 1]


def _prepare_all(
    batch: Batch, clones: list[Clone], shelf: Shelf, parcels: Path
) -> Iterator[tuple[Clone, Task | Outcome]]:
    """Clones that share a matrix go together, so that it is parsed once."""
    describe = cache(describe_file)
    for clone in sorted(clones, key=lambda clone: str(clone.sources.expression)):
        try:
            if absent := [path for path in clone.sources.files() if not path.exists()]:
                raise UserError(f"{absent[0]}: no such file.")
            yield clone, _prepare(batch, clone, [describe(path) for path in clone.sources.files()], shelf, parcels)
        except TooSmall as error:
            yield clone, Outcome("skipped", str(error))
        except Exception as error:  # whatever goes wrong must cost only this clone
            yield clone, failure(error)


def _prepare(batch: Batch, clone: Clone, inputs: list[dict[str, Any]], shelf: Shelf, parcels: Path) -> Task | Outcome:
    destination, report = batch.destination(clone), replace(batch.report, title=clone.name)
    destination.check(clone.sources.files(), force=True)
    task = Task(
        clone.name, parcels / f"{clone.stem}.pickle", clone.sources, batch.settings, report, inputs, destination
    )
    if not batch.force and _is_up_to_date(task):
        return Outcome("done")
    notes = Notes()
    dataset = match_files(shelf.files(clone.sources, notes), clone.sources, notes)
    check_settings(dataset, batch.settings)
    columns = hideable(dataset.variables, dataset.embeddings)
    # A clone may lack a column that others have, but not spell it differently.
    alike = tuple(
        name for name in report.hide if get_close_matches(name.lower(), [one.lower() for one in columns], cutoff=0.8)
    )
    check_report_options(ReportOptions(hide=alike), columns)
    with writing(batch.folder):
        task.pack(dataset, notes.all)
    return replace(task, destination=destination.resolved(), columns=tuple(columns))


def _is_up_to_date(task: Task) -> bool:
    page, folder = task.destination.page, task.destination.folder
    assert page and folder
    earlier = read_run_file(folder)
    options = json.loads(json.dumps(pipeline.recorded_options(task.sources, task.settings, task.report)))
    return bool(
        earlier
        and earlier["versions"]["phylovision"] == __version__
        and earlier["inputs"] == task.inputs
        and earlier["options"] | {"threads": None} == options | {"threads": None}
        and all((folder / name).exists() for name in earlier["files"])
        and page.exists()
        and earlier["report_sha256"] == describe_file(page)["sha256"]
    )


def _execute(tasks: list[Task], batch: Batch) -> Generator[tuple[Task, Outcome], None, None]:
    """The largest first, so that none is left to run alone at the end."""
    execution = batch.execution
    jobs = min(execution.jobs or max(allotted_cores() // (execution.threads or 1), 1), len(tasks))
    threads = execution.threads or (max(allotted_cores() // jobs, 1) if execution.is_local else 1)
    tasks = sorted(tasks, key=lambda task: -task.parcel.stat().st_size)
    tasks = [replace(task, settings=replace(task.settings, threads=threads)) for task in tasks]
    yield from (
        run_locally(tasks, jobs)
        if execution.is_local
        else run_on_dask(tasks, execution, batch.folder.resolve() / "logs")
    )


def _mention_strays(batch: Batch, done: list[Clone], progress: Progress) -> None:
    current = {"index", *(clone.stem for clone in done)}
    if strays := sorted(page.name for page in (batch.folder / "site").glob("*.html") if page.stem not in current):
        progress.say(
            f"site/ has pages that the index does not link to: {examples(strays)}. Remove them before publishing."
        )
