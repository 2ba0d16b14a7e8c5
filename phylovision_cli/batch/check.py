"""Implements `phylovision check` for a sample sheet: it does all that a batch does before it runs a clone."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from phylovision_cli.batch.clones import list_clones
from phylovision_cli.batch.conditions import BatchDesign, note_blanks, read_batch_design
from phylovision_cli.batch.prepare import Batch, prepare_all, require_options_to_fit
from phylovision_cli.batch.task import Task
from phylovision_cli.inputs.formats.dispatch import is_folder_of_trees
from phylovision_cli.inputs.reader import Reader
from phylovision_cli.inputs.sheet import read_sheet
from phylovision_cli.model.estimate import rough_duration
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.settings import Execution, Request, Sources


def check_sheet(sheet: Path, defaults: Request, folder: Path | None, say: Callable[[str], None]) -> None:
    """Read and check every clone of a sheet, and tell `say` of each clone, the conditions and the expected cost.

    Each clone is reported as soon as it is read, since a long sheet takes a while. A `UserError` is raised if any would
    fail.
    """
    reader, notes = Reader(say), Notes()
    clones = list_clones(sheet, defaults.sources, reader, notes)
    tasks, failed = list[Task](), list[str]()
    say("Clones")
    with TemporaryDirectory(prefix="phylovision-") as scratch:
        batch = Batch(sheet, defaults, Execution(), folder or Path(scratch), force=True)
        for clone, prepared in prepare_all(batch, clones, reader, Path(scratch)):
            if isinstance(prepared, Task):
                tasks.append(prepared)
                say("\n    ".join(_clone(prepared)))
                prepared.parcel.unlink()
            elif prepared.status == "failed":
                failed.append(clone.name)
                say(f"  {clone.name} would fail: {prepared.cause}")
            else:
                say(f"  {clone.name} would be skipped: {prepared.cause}")
    if failed:
        raise UserError(f"{sheet}: {counted(len(failed), 'clone')} would fail ({examples(failed, 5)}), as told above.")
    if not tasks:
        raise UserError(f"{sheet}: no clone can be analysed, as told above.")
    require_options_to_fit(batch, tasks)
    names = [task.name for task in tasks]
    if design := read_batch_design(defaults.sources, clones, {task.name: task.labels for task in tasks}):
        note_blanks(design, names, notes)
    sections = {
        "Sheet": [f"{counted(len(clones), 'row')}, so --only takes 1 to {len(clones)}", *map(str, notes.all)],
        "Conditions": list(_conditions(design, names)) if design else [],
        "Estimate": list(_estimate(tasks)),
    }
    for title, lines in sections.items():
        if lines:
            say("\n  ".join([title, *lines]))


def has_forests(sheet: Path, defaults: Sources) -> bool:
    """Return whether a row of the sheet has several trees, so that `--forest` could mean a batch of forests."""
    reader = Reader()
    rows = (clone.sources for clone in read_sheet(sheet, defaults, Notes()) if not clone.sources.tree_name)
    with suppress(UserError):  # the check itself says what is wrong, and in which sample
        return any((row.tree and is_folder_of_trees(row.tree)) or len(reader.trees(row)) > 1 for row in rows)
    return False


def _clone(task: Task) -> Iterator[str]:
    """Yield a line with a clone's numbers of cells and genes and whether it has a tree, and then its notes."""
    dataset, notes = task.unpack()
    genes = counted(len(dataset.expression.genes), "gene") if dataset.expression else "no expression"
    tree = "a tree" if dataset.tree else "no tree"
    yield f"  {task.name}: {counted(len(dataset.cells), 'cell')}, {genes}, {tree}"
    yield from map(str, notes)


def _conditions(design: BatchDesign, clones: list[str]) -> Iterator[str]:
    """Yield a line with each condition's numbers of clones and replicates, and one on what a test needs."""
    if design.compared is None:
        assert design.replicate
        animals = [design.replicate.labels[clone] for clone in clones if clone in design.replicate.labels]
        yield f"None are compared: {counted(len(animals), 'clone')} in {counted(len(set(animals)), 'replicate')}"
        return
    placed = {clone: design.compared.labels[clone] for clone in clones if design.places(clone)}
    for level in dict.fromkeys(placed.values()):
        its = [clone for clone in placed if placed[clone] == level]
        line = f"{design.compared.name} {level}: {counted(len(its), 'clone')}"
        if design.replicate:
            line += f" in {counted(len({design.replicate.labels.get(one, one) for one in its}), 'replicate')}"
        yield line
    if design.replicate:
        yield "A test needs three replicates a side."
    else:
        yield "There will be no test. Name the animals with --replicate; --replicate sample takes each clone as one."


def _estimate(tasks: list[Task]) -> Iterator[str]:
    """Yield the lines that give the batch's expected time, and the memory to ask a cluster for."""
    seconds = [task.estimate.seconds(1) for task in tasks]
    gigabytes = max(task.estimate.gigabytes_to_ask_for for task in tasks)
    longest, total = rough_duration(max(seconds)), rough_duration(sum(seconds))
    yield f"on one core, about {longest} for the longest clone and {total} for all"
    yield f"ask a cluster for {gigabytes} GB for each clone that runs at a time"
