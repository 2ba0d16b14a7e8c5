"""One clone's analysis, as a worker runs it."""

import pickle
import traceback
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from phylovision_cli import pipeline
from phylovision_cli.batch.conditions import CellLabels
from phylovision_cli.batch.palette import Levels, with_palette
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.estimate import Estimate
from phylovision_cli.model.messages import OUT_OF_MEMORY, Note, Progress, UserError
from phylovision_cli.model.settings import Request
from phylovision_cli.outputs.destination import Destination
from phylovision_cli.outputs.ownership import UNTOUCHED

_PATIENCE = 600
"""Seconds to wait for a clone's files, which a worker of a killed batch holds until it hears of that."""


@dataclass(frozen=True)
class Outcome:
    status: Literal["done", "skipped", "failed"]
    cause: str = ""
    process_died: bool = False
    keeps_earlier_report: bool = False
    """The clone failed, and the report of an earlier call stays on the site."""


@dataclass(frozen=True)
class Task:
    """Small enough to send to any worker. The clone's data wait in `parcel`, on a disk that the workers share."""

    name: str
    parcel: Path
    request: Request
    inputs: list[dict[str, Any]]
    destination: Destination
    estimate: Estimate = field(default_factory=Estimate)
    columns: tuple[str, ...] = ()
    unmatched: dict[str, str] = field(default_factory=dict)
    """With `columns`, what the batch needs to tell a mistyped option from one that fits only some clones."""
    levels: Levels = field(default_factory=dict)
    """Its own, and once the batch has gathered them, those of all clones."""
    labels: CellLabels = field(default_factory=dict)

    def on_threads(self, threads: int) -> "Task":
        return replace(self, request=replace(self.request, settings=replace(self.request.settings, threads=threads)))

    def pack(self, dataset: Dataset, notes: list[Note]) -> None:
        with self.parcel.open("wb") as stream:
            pickle.dump((dataset, notes), stream, protocol=5)

    def unpack(self) -> tuple[Dataset, list[Note]]:
        with self.parcel.open("rb") as stream:
            dataset, notes = pickle.load(stream)
        return dataset, notes


def run_task(task: Task) -> Outcome:
    try:
        dataset, notes = task.unpack()
        progress = Progress()
        progress.notes.all.extend(notes)
        with task.destination.owned(force=True, patience=_PATIENCE) as destination:
            pipeline.finish(with_palette(dataset, task.levels), task.request, task.inputs, destination, progress)
    except Exception as error:  # whatever goes wrong must cost only this clone
        return failure(error)
    return Outcome("done")


def failure(error: Exception) -> Outcome:
    if isinstance(error, UserError):
        # What becomes of the earlier results is for the batch to decide, and to say.
        return Outcome("failed", str(error).removesuffix(UNTOUCHED))
    if isinstance(error, MemoryError):
        return Outcome("failed", OUT_OF_MEMORY)
    traceback.print_exception(error)
    return Outcome("failed", f"A fault in phylovision ({type(error).__name__}: {error}).")


def worker_died(how: str = "") -> Outcome:
    return Outcome("failed", f"Its worker died{how}. The usual cause is too little memory or time.", process_died=True)
