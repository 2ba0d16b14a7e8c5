"""Decides what a batch may keep of a clone's earlier results."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from phylovision_cli import __version__
from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.batch.task import Task
from phylovision_cli.inputs.formats.matrix_market import CELL_FILES, GENE_FILES, names_beside
from phylovision_cli.inputs.formats.text import stem_of, suffix_of
from phylovision_cli.inputs.provenance import describe_file
from phylovision_cli.model.analysis import CONDITIONS
from phylovision_cli.model.errors import UserError
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.outputs.destination import Destination
from phylovision_cli.outputs.restore import read_users_columns
from phylovision_cli.outputs.run_file import is_whole, read_run_file
from phylovision_cli.outputs.stored import FILE_NAME


def describe_input(path: Path) -> dict[str, Any]:
    """Describe an input as a single run does, and add a checksum of all else on which its reading depends."""
    if path.is_dir():
        depends_on = list(_layout(path))
    else:
        depends_on = [(file.name, describe_file(file)["sha256"]) for file in _read_with(path)]
    checksum = hashlib.sha256(json.dumps(depends_on).encode()).hexdigest()
    return describe_file(path) | ({"context_sha256": checksum} if depends_on else {})


def _read_with(file: Path) -> Iterator[Path]:
    """Yield the files that are read along with this one, though no option names them."""
    if suffix_of(file) == ".mtx":
        for kinds in (GENE_FILES, CELL_FILES):
            with suppress(UserError):  # the reader will say what is lacking
                start = f"{stem_of(names_beside(file, kinds))}."  # kb's genes.names.txt goes with its genes.txt
                yield from sorted(one for one in file.parent.iterdir() if one.name.startswith(start))
    # The results beside a cells.tsv say which of its columns were computed.
    if file.resolve().stem == "cells" and (results := file.resolve().with_name(FILE_NAME)).is_file():
        yield results


def _layout(folder: Path) -> Iterator[tuple[str, str]]:
    """Yield what a folder's own checksum leaves out: its files' names, and the contents of folders that it links to."""
    for parent, folders, files in os.walk(folder):
        folders.sort()
        yield from ((os.path.relpath(Path(parent, name), folder), "") for name in sorted(files))
        links = (Path(parent, name) for name in folders if Path(parent, name).is_symlink())
        yield from ((os.path.relpath(link, folder), describe_file(link)["sha256"]) for link in links)


def is_up_to_date(task: Task, hidden_values: dict[str, str], *, is_compared: bool) -> bool:
    """Return whether the clone's results are whole, and are what this task would make again."""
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
    """Return whether a clone's earlier report is whole, and keeps out all that is to be kept out now.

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
