"""A batch: check every clone, run those that need it, and compare them."""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from phylovision_cli.batch.cluster import check_cluster, run_on_dask
from phylovision_cli.batch.cohort_page import write_cohort
from phylovision_cli.batch.local import run_locally
from phylovision_cli.batch.prepare import Batch, prepare_all
from phylovision_cli.batch.sheet import Clone, list_clones
from phylovision_cli.batch.task import Outcome, Task
from phylovision_cli.inputs.reader import Reader
from phylovision_cli.model.errors import UserError, counted, examples
from phylovision_cli.model.progress import Progress
from phylovision_cli.model.settings import allotted_cores
from phylovision_cli.outputs.destination import Destination, is_our_page, scratch_folder, writing
from phylovision_cli.outputs.report.visible import check_report_options


def run_batch(batch: Batch, progress: Progress) -> dict[str, Outcome]:
    """What became of each clone."""
    execution, report, reader = batch.execution, batch.defaults.report, Reader()
    index = Destination(batch.folder / "site" / "index.html", batch.folder / "cohort")
    if not execution.is_local:
        check_cluster(execution)
    every = list_clones(batch.sheet, batch.defaults.sources, reader, progress.notes)
    clones = every if execution.only is None else [_row(every, execution.only)]
    inputs = [path for clone in every for path in clone.sources.files() if path.exists()]
    index.check([*filter(None, [batch.sheet]), *dict.fromkeys(inputs)], force=True)
    outcomes: dict[str, Outcome] = {}

    def record(name: str, outcome: Outcome) -> None:
        outcomes[name] = outcome
        progress.advance(len(outcomes), len(clones))
        progress.say(f"[{len(outcomes)}/{len(clones)}] {name}: {outcome.status}{outcome.cause and ': '}{outcome.cause}")

    with scratch_folder(batch.folder / f"inputs-{execution.only or 'all'}") as parcels:
        with progress.stage("checking"):
            tasks = []
            for clone, prepared in prepare_all(batch, clones, reader, parcels):
                if isinstance(prepared, Task):
                    tasks.append(prepared)
                elif prepared.status == "done":
                    outcomes[clone.name] = prepared
                else:
                    record(clone.name, prepared)
            if earlier := [name for name, outcome in outcomes.items() if outcome.status == "done"]:
                progress.say(f"{counted(len(earlier), 'clone')} up to date: {examples(earlier, 5)}")
        del reader
        if not earlier:  # or else an earlier call has checked this
            _require_options_to_fit(batch, tasks, outcomes)
        if tasks:
            with (
                progress.stage(f"running {counted(len(tasks), 'clone')}"),
                closing(_execute(tasks, batch)) as finished,
            ):
                for task, outcome in finished:
                    record(task.name, outcome)
    if execution.only is None:
        with progress.stage("comparing"):
            write_cohort([(clone, outcomes[clone.name], batch.destination(clone)) for clone in clones], report, index)
        _unlist_strays(batch.folder, [clone for clone in clones if outcomes[clone.name].status == "done"], progress)
    return outcomes


def _row(clones: list[Clone], number: int) -> Clone:
    if number > len(clones):
        raise UserError(f"--only {number}: the batch has {counted(len(clones), 'clone')}.")
    return clones[number - 1]


def _require_options_to_fit(batch: Batch, tasks: list[Task], outcomes: dict[str, Outcome]) -> None:
    """An option that fits no clone is mistyped, and must not replace good results."""
    if tasks:
        check_report_options(
            batch.defaults.report, list(dict.fromkeys(name for task in tasks for name in task.columns))
        )
    if batch.execution.only is not None:
        return
    for text, message in tasks[0].unmatched.items() if tasks else ():
        if all(text in task.unmatched for task in tasks):
            raise UserError(f"In every clone, {message}")
    if not tasks and all(outcome.status == "skipped" for outcome in outcomes.values()):
        raise UserError(f"No clone can be analysed. The first: {next(iter(outcomes.values())).cause}")


def _execute(tasks: list[Task], batch: Batch) -> Generator[tuple[Task, Outcome], None, None]:
    """The largest first, so that none is left to run alone at the end."""
    execution = batch.execution
    jobs = min(execution.jobs or max(allotted_cores() // (execution.threads or 1), 1), len(tasks))
    threads = execution.threads or (max(allotted_cores() // jobs, 1) if execution.is_local else 1)
    tasks = sorted(tasks, key=lambda task: -task.parcel.stat().st_size)
    tasks = [task.on_threads(threads) for task in tasks]
    yield from (
        run_locally(tasks, jobs)
        if execution.is_local
        else run_on_dask(tasks, execution, batch.folder.resolve() / "logs")
    )


def _unlist_strays(folder: Path, done: list[Clone], progress: Progress) -> None:
    """An earlier call's pages would be published with the site, and may show what is hidden now."""
    current = {"index", *(clone.stem for clone in done)}
    strays = sorted(page for page in (folder / "site").glob("*.html") if page.stem not in current and is_our_page(page))
    if not strays:
        return
    with writing(folder / "unlisted"):
        (folder / "unlisted").mkdir(exist_ok=True)
        for page in strays:
            page.replace(folder / "unlisted" / page.name)
    progress.say(f"Moved to unlisted/, since the index no longer has them: {examples([page.name for page in strays])}.")
