"""Runs a batch: checks every clone, analyses those that are not up to date, and writes the index."""

from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from phylovision_cli.batch.clones import list_clones
from phylovision_cli.batch.cluster import check_cluster, run_on_dask
from phylovision_cli.batch.conditions import CellLabels, cell_labels, is_in_sheet, note_blanks, read_batch_design
from phylovision_cli.batch.folder import own_folder, summarise_contents, unlist_strays
from phylovision_cli.batch.index import write_cohort
from phylovision_cli.batch.palette import share_levels
from phylovision_cli.batch.prepare import Batch, may_stay_published, prepare_all, require_options_to_fit
from phylovision_cli.batch.process import run_locally, start_fork_server
from phylovision_cli.batch.task import Outcome, Task
from phylovision_cli.inputs.reader import Reader
from phylovision_cli.inputs.sheet import Clone
from phylovision_cli.model.messages import Progress, UserError, counted, examples
from phylovision_cli.model.system import allotted_cores
from phylovision_cli.outputs.destination import Destination
from phylovision_cli.outputs.ownership import real_path, recover
from phylovision_cli.outputs.restore import read_users_columns
from phylovision_cli.outputs.run_file import read_run_file
from phylovision_cli.report.cell_names import spells


@dataclass(frozen=True, eq=False)
class Finished:
    """This class holds what became of a batch's clones, and what the batch wrote."""

    outcomes: dict[str, Outcome]
    """This gives each clone's outcome by its name, in the order of the sheet."""
    folders: dict[str, Path]
    """This gives the folder of results of each clone that is done."""
    index: Path | None
    """This is the page that compares the clones, or None with `--only`."""
    tables: dict[str, pd.DataFrame]
    """These are the tables of `cohort/` by name, of which there are none with `--only`."""

    def named(self, status: str) -> list[str]:
        """Return the names of the clones whose outcome has this status."""
        return [name for name, outcome in self.outcomes.items() if outcome.status == status]

    def __str__(self) -> str:
        done, skipped, failed = map(self.named, ("done", "skipped", "failed"))
        names = f" ({examples(failed, 5)})" if failed else ""
        place = f". Open {self.index}" if self.index else ""
        return f"{len(done)} done, {len(skipped)} skipped, {len(failed)} failed{names}{place}"


def run_batch(batch: Batch, progress: Progress) -> Finished:
    """Run the batch from its sheet to its index, and return each clone's outcome with what was written.

    A clone that fails does not stop the others. A `UserError` is raised if no clone can be analysed, if an option fits
    none, or if a finished clone can no longer be read. With `--only`, one clone is run and no index is written.
    """
    execution, reader = batch.execution, Reader(progress.say)
    if execution.scheduler and execution.cluster:
        raise UserError("Give --scheduler or --cluster, not both.")
    if not execution.is_local:
        check_cluster(execution, _logs(batch))
    page, tables = batch.folder / "site" / "index.html", dict[str, pd.DataFrame]()
    with ExitStack() as stack:
        parcels = stack.enter_context(own_folder(batch))
        every = list_clones(batch.sheet, batch.defaults.sources, reader, progress.notes)
        clones = every if execution.only is None else [_row(every, execution.only)]
        options = batch.defaults.sources
        design = read_batch_design(options, every, {}) if is_in_sheet(options, every) else None
        _note_telling_names(batch, clones, progress)
        index = Destination(page, batch.folder / "cohort")
        if execution.only is None:
            index = stack.enter_context(index.owned(_inputs(batch, clones), force=True))
        recover(output for clone in clones for output in batch.destination(clone).outputs)
        finished = [clone.name for clone in clones if _is_published(batch.destination(clone))]
        tally = _Tally(len(clones), progress)
        with progress.stage("checking"):
            tasks = _check(batch, clones, reader, parcels, tally)
            if built := [task.name for task in tasks if task.tree_is_built]:
                progress.say(f"{counted(len(built), 'clone')} with a tree built here from edits: {examples(built, 5)}")
            if up_to_date := tally.named("done"):
                progress.say(f"{counted(len(up_to_date), 'clone')} up to date: {examples(up_to_date, 5)}")
        del reader
        _require_finished_clones_to_read(finished, tally)
        if not up_to_date:  # or else an earlier call has checked this
            if tasks:
                require_options_to_fit(batch, tasks)
            elif execution.only is None:
                raise UserError(f"No clone can be analysed. {_first_cause(tally)}")
        if (options.compare, options.replicate) != (None, None) and execution.only is None:
            design = design or read_batch_design(options, clones, _cell_labels(batch, clones, tasks, up_to_date))
            assert design is not None
            note_blanks(design, [*up_to_date, *(task.name for task in tasks)], progress.notes)
        if tasks:
            with progress.stage(f"running {counted(len(tasks), 'clone')}"), closing(_execute(tasks, batch)) as ended:
                for task, outcome in ended:
                    tally.record(task.name, outcome)
        done = [clone for clone in clones if tally.outcomes[clone.name].status == "done"]
        if execution.only is None:
            if finished and not done:
                raise UserError(f"No clone could be done, so the earlier results stay. {_first_cause(tally)}")
            kept = _keep_earlier_reports(batch, clones, tally, progress)
            with progress.stage("comparing"):
                rows = [(clone, tally.outcomes[clone.name], batch.destination(clone)) for clone in clones]
                tables = write_cohort(rows, design, batch.defaults.report, index, progress.notes)
            unlist_strays(batch.folder, [*done, *kept], progress)
        for line in summarise_contents({clone.name: _contents(batch.destination(clone)) for clone in done}):
            progress.say(line)
    outcomes = {clone.name: tally.outcomes[clone.name] for clone in clones}
    folders = {clone.name: folder for clone in done if (folder := batch.destination(clone).folder)}
    return Finished(outcomes, folders, page if execution.only is None else None, tables)


class _Tally:
    """The tally collects each clone's outcome, and tells the user of it as it comes."""

    def __init__(self, n_clones: int, progress: Progress) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self._n_clones, self._progress = n_clones, progress

    def record(self, name: str, outcome: Outcome) -> None:
        """Store a clone's outcome, advance the progress, and print a line such as `[2/4] lung_1: done`."""
        self.outcomes[name] = outcome
        self._progress.advance(len(self.outcomes), self._n_clones)
        cause = f": {outcome.cause}" if outcome.cause else ""
        self._progress.say(f"[{len(self.outcomes)}/{self._n_clones}] {name}: {outcome.status}{cause}")

    def named(self, status: str) -> list[str]:
        """Return the names of the clones whose outcome has this status."""
        return [name for name, outcome in self.outcomes.items() if outcome.status == status]


def _logs(batch: Batch) -> Path:
    """Return the folder for the logs of the batch's cluster jobs."""
    return real_path(batch.folder / "logs")


def _row(clones: list[Clone], number: int) -> Clone:
    """Return the clone that `--only` names by its number, counted from 1."""
    if number > len(clones):
        raise UserError(f"--only {number}: the batch has {counted(len(clones), 'clone')}.")
    return clones[number - 1]


def _inputs(batch: Batch, clones: list[Clone]) -> list[Path]:
    """Return the sheet and the clones' input files, as far as they exist, so that no output replaces one."""
    sheet = [batch.sheet] if isinstance(batch.sheet, Path) else []
    files = dict.fromkeys([*sheet, *(path for clone in clones for path in clone.sources.files())])
    return [path for path in files if path.exists()]


def _is_published(destination: Destination) -> bool:
    """Return whether both a clone's page and its folder of results exist."""
    return all(output and output.exists() for output in (destination.page, destination.folder))


def _contents(destination: Destination) -> list[str]:
    """Return the lines in which a finished clone's run.json says what its report contains."""
    assert destination.folder
    return list(read_run_file(destination.folder).get("report_contents", ()))


def _check(batch: Batch, clones: list[Clone], reader: Reader, parcels: Path, tally: _Tally) -> list[Task]:
    """Read and check every clone, and return the tasks to run. The tally gets the outcome of every other clone."""
    tasks: list[Task] = []
    for clone, prepared in prepare_all(batch, clones, reader, parcels):
        if isinstance(prepared, Task):
            if not tasks and batch.execution.is_local:
                start_fork_server()  # it loads the libraries while the other clones are checked
            tasks.append(prepared)
        elif prepared.status == "done":
            tally.outcomes[clone.name] = prepared  # one line will tell of all that are up to date
        else:
            tally.record(clone.name, prepared)
    return tasks


def _cell_labels(batch: Batch, clones: list[Clone], tasks: list[Task], up_to_date: list[str]) -> dict[str, CellLabels]:
    """Return a few values of each metadata column for each clone that can be analysed.

    Clones that are up to date were not read in this call, so their values come from their stored results.
    """
    labels = {task.name: task.labels for task in tasks}
    for clone in clones:
        if clone.name in up_to_date and (folder := batch.destination(clone).folder):
            labels[clone.name] = cell_labels(read_users_columns(folder))
    return {clone.name: labels[clone.name] for clone in clones if clone.name in labels}


def _require_finished_clones_to_read(finished: list[str], tally: _Tally) -> None:
    """Raise a `UserError` if one of the `finished` clones, which are already on the site, failed its check.

    Otherwise a mistyped option or a damaged file would take that clone off the site.
    """
    failed = set(tally.named("failed"))
    if broken := [name for name in finished if name in failed]:
        raise UserError(
            f"{broken[0]}: {tally.outcomes[broken[0]].cause} Nothing was changed, since the site would lose "
            f"{counted(len(broken), 'finished clone')} ({examples(broken)}). To give up a clone, delete its page."
        )


def _keep_earlier_reports(batch: Batch, clones: list[Clone], tally: _Tally, progress: Progress) -> list[Clone]:
    """Mark and return the failed clones whose earlier reports may stay, so that a full disk loses none.

    A report may stay if it is whole and shows nothing that is now hidden. The mark goes on the clone's outcome in
    `tally`.
    """
    failed = (clone for clone in clones if tally.outcomes[clone.name].status == "failed")
    report = batch.defaults.report
    kept = [one for one in failed if may_stay_published(batch.destination(one), report, batch.hidden_values(one))]
    for clone in kept:
        tally.outcomes[clone.name] = replace(tally.outcomes[clone.name], keeps_earlier_report=True)
    if kept:
        progress.say(f"Earlier reports stay on the site, but are not compared: {examples(one.name for one in kept)}.")
    return kept


def _note_telling_names(batch: Batch, clones: list[Clone], progress: Progress) -> None:
    """Add a note if samples are named after a hidden value, which their pages' names would give away."""
    if telling := [clone.name for clone in clones if spells(clone.name, batch.hidden_values(clone).values())]:
        progress.notes.add(
            f"The names of {counted(len(telling), 'sample')} ({examples(telling)}) spell a hidden value, and the site "
            "shows them. Rename them in the sheet before you publish it."
        )


def _first_cause(tally: _Tally) -> str:
    """Return a sentence with the name and cause of the first failed clone, or else of the first clone."""
    name = next(iter(tally.named("failed") or tally.outcomes))
    return f"The first, {name}: {tally.outcomes[name].cause}"


def _execute(tasks: list[Task], batch: Batch) -> Generator[tuple[Task, Outcome], None, None]:
    """Run the tasks here or on Dask, and yield each with its outcome as it ends.

    The largest start first, so that none is left to run alone at the end. All share one palette of colours.
    """
    execution = batch.execution
    jobs = min(execution.jobs or max(allotted_cores() // (execution.threads or 1), 1), len(tasks))
    threads = execution.threads or (max(allotted_cores() // jobs, 1) if execution.is_local else 1)
    levels = share_levels(batch.folder, [task.levels for task in tasks])
    tasks = sorted(tasks, key=lambda task: -task.parcel.stat().st_size)
    tasks = [replace(task.on_threads(threads), levels=levels) for task in tasks]
    yield from (run_locally(tasks, jobs) if execution.is_local else run_on_dask(tasks, execution, _logs(batch)))
