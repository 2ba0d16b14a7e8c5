"""Defines the task of analysing one clone of a batch, how a worker runs it, and its outcome."""

import pickle
import traceback
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from phylovision_cli import pipeline
from phylovision_cli.batch.cohort import compared_tables
from phylovision_cli.batch.conditions import CellLabels
from phylovision_cli.batch.palette import Levels, with_palette
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.estimate import Estimate
from phylovision_cli.model.messages import OUT_OF_MEMORY, Note, Progress, UserError
from phylovision_cli.model.settings import Request
from phylovision_cli.outputs.destination import Destination
from phylovision_cli.outputs.ownership import UNTOUCHED

_PATIENCE = 600
"""A task waits this many seconds for its clone's files, which a killed batch's worker may still hold."""


@dataclass(frozen=True)
class Outcome:
    """An outcome says whether a clone was done, skipped or failed, and gives the cause if it was not done."""

    status: Literal["done", "skipped", "failed"]
    cause: str = ""
    process_died: bool = False
    keeps_earlier_report: bool = False
    """This is true if the clone failed, and the report from an earlier batch stays on the site."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict, compare=False, repr=False)
    """A clone that has just run brings the tables that every index compares, by name, to spare reading them back."""


@dataclass(frozen=True)
class Task:
    """A task describes the analysis of one clone, and is small enough to send to any worker.

    The clone's data wait in the file `parcel`, on a disk that the workers share.
    """

    name: str
    parcel: Path
    request: Request
    inputs: list[dict[str, Any]]
    destination: Destination
    estimate: Estimate = field(default_factory=Estimate)
    columns: tuple[str, ...] = ()
    """These are the names that `--hide` could take in this clone, by which the batch tells a mistyped one."""
    unmatched: dict[str, str] = field(default_factory=dict)
    """This maps each given start, terminal or root state that fits no cell of this clone to its message."""
    levels: Levels = field(default_factory=dict)
    """These are the levels of the clone's categorical columns, and later those of all clones, for the palette."""
    labels: CellLabels = field(default_factory=dict)
    """These are a few values of each metadata column, from which the clone's condition and animal are read."""
    tree_is_built: bool = False

    def on_threads(self, threads: int) -> "Task":
        """Return a copy of the task that runs on this many threads."""
        return replace(self, request=replace(self.request, settings=replace(self.request.settings, threads=threads)))

    def pack(self, dataset: Dataset, notes: list[Note]) -> None:
        """Write the clone's dataset and the notes from reading it to the task's parcel."""
        with self.parcel.open("wb") as stream:
            pickle.dump((dataset, notes), stream, protocol=5)

    def unpack(self) -> tuple[Dataset, list[Note]]:
        """Read the clone's dataset and notes back from the task's parcel."""
        with self.parcel.open("rb") as stream:
            dataset, notes = pickle.load(stream)
        return dataset, notes


def run_task(task: Task) -> Outcome:
    """Analyse a packed clone and write its report and results. Any error is returned as a failed outcome."""
    try:
        dataset, notes = task.unpack()
        progress = Progress()
        progress.notes.all.extend(notes)
        with task.destination.owned(force=True, patience=_PATIENCE) as destination:
            dataset = with_palette(dataset, task.levels)
            made = pipeline.finish(dataset, task.request, task.inputs, destination, progress).findings.values
    except Exception as error:  # whatever goes wrong must cost only this clone
        return failure(error)
    return Outcome(
        "done", tables={one.name: made[one] for one in compared_tables(with_conditions=False) if one in made}
    )


def failure(error: Exception) -> Outcome:
    """Return the failed outcome that an error stands for, and print its traceback if it is a fault in phylovision.

    Any error but a `UserError` or a `MemoryError` counts as such a fault.
    """
    if isinstance(error, UserError):
        # What becomes of the earlier results is for the batch to decide, and to say.
        return Outcome("failed", str(error).removesuffix(UNTOUCHED))
    if isinstance(error, MemoryError):
        return Outcome("failed", OUT_OF_MEMORY)
    traceback.print_exception(error)
    return Outcome("failed", f"A fault in phylovision ({type(error).__name__}: {error}).")


def worker_died(how: str = "") -> Outcome:
    """Return the failed outcome of a clone whose process died. `how` adds a detail, such as the exit code."""
    return Outcome("failed", f"Its worker died{how}. The usual cause is too little memory or time.", process_died=True)
