"""Defines `phylovision.batch`, which is the command `phylovision batch`, and the `Cohort` that it returns."""

import inspect
import os
import warnings
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from phylovision_cli.api.arguments import FilePath, as_options, as_path, as_sheet, declared
from phylovision_cli.api.messages import errors_in_python, in_python, progress_for
from phylovision_cli.api.results import Results, read
from phylovision_cli.batch.prepare import Batch
from phylovision_cli.batch.run import Finished, run_batch
from phylovision_cli.interface.options import EXECUTION, OF_A_CLONE, as_request, given
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.settings import Execution

_OPTIONS = declared(*OF_A_CLONE, EXECUTION)
_MOST_CAUSES_SHOWN = 10


class Cohort:
    """This class holds what `batch` found across clones, and opens each clone's own results on demand."""

    def __init__(self, finished: Finished, notes: Notes) -> None:
        self._finished, self._notes = finished, notes
        # The working folder may change before these are used.
        self._folders = {name: folder.absolute() for name, folder in finished.folders.items()}
        self._index = finished.index.absolute() if finished.index else None

    @property
    def index(self) -> Path | None:
        """Return the path of the page that compares the clones, or None if `only` ran a single one."""
        return self._index

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables of `cohort/`, such as `tables["clones"]`, with the names and columns of the TSV files."""
        return self._finished.tables

    @property
    def findings(self) -> pd.DataFrame:
        """Return `cohort/findings.tsv`, which has the index's findings as sentences. With `only` it is empty."""
        return self.tables.get("findings", pd.DataFrame({"sentence": []}))

    @property
    def done(self) -> list[str]:
        """Return the names of the samples that have results, in the order of the sheet."""
        return list(self._folders)

    @property
    def failed(self) -> dict[str, str]:
        """Return the cause of each sample's failure, by its name."""
        return self._causes("failed")

    @property
    def skipped(self) -> dict[str, str]:
        """Return why each skipped sample was too small to analyse, by its name."""
        return self._causes("skipped")

    @property
    def notes(self) -> list[str]:
        """Return the batch's notes on what it assumed or left out. Each clone's own are in its results."""
        return [in_python(str(note)) for note in self._notes.all]

    def results(self, sample: str | int) -> Results:
        """Read one sample's results from the output folder. Each call reads them again, so keep what it returns.

        Raises:
            UserError: If there is no such sample, or it failed or was skipped.
        """
        name, outcomes = str(sample), self._finished.outcomes
        if name not in outcomes:
            raise UserError(f"No sample is called {name!r}. The batch has {examples(outcomes, 10)}.")
        if name not in self._folders:
            raise UserError(f"{name!r} has no results ({outcomes[name].status}): {in_python(outcomes[name].cause)}")
        return read(self._folders[name])

    def _causes(self, status: str) -> dict[str, str]:
        return {name: in_python(self._finished.outcomes[name].cause) for name in self._finished.named(status)}

    def __repr__(self) -> str:
        tables = ", ".join(name for name, rows in self.tables.items() if len(rows))
        lines = [str(self._finished), *_cause_lines(self.failed | self.skipped), f"Tables: {tables or 'none'}."]
        return "\n".join([*lines, *(f"- {sentence}" for sentence in self.findings["sentence"].unique())])


def batch(
    sheet: FilePath | pd.DataFrame | None = None,
    *,
    output: FilePath,
    force: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Cohort:
    """Analyse many clones, and write their reports and a page that compares them, as `phylovision batch` does.

    A clone that fails does not stop the others: a warning gives its cause, and so does `Cohort.failed`. Call this again
    to resume. The clones run in child processes, but a script needs no `if __name__ == "__main__"`.

    Args:
        sheet: A sample sheet or a data frame, with the column `sample`, and any of `expression`, `tree`, `metadata`,
            `signatures`, `tree_name` and `characters`. Other columns describe the clones. A file's paths start from its
            folder, and a data frame's from the working folder. Without a sheet, give `tree` a folder or a file of many
            trees.
        output: The folder for `site/`, `data/` and `cohort/`.
        force: Also redo the clones that are up to date.
        quiet: Print no progress and no notes.
        **options: The command's other options, spelled as for `run`, such as `signatures="hallmark"`,
            `compare="genotype"` or `jobs=4`. They are the defaults of every row. Inputs must be files.

    Raises:
        UserError: If the sheet or an option is at fault, or no clone can be analysed.
    """
    for name in options.keys() - _OPTIONS.keys():
        guess = "".join(f" Did you mean {one!r}?" for one in get_close_matches(name, _OPTIONS, 1))
        raise TypeError(f"batch() got an unexpected keyword argument {name!r}.{guess}")
    if not isinstance(output, str | os.PathLike):
        raise UserError(f"output=: expected a path, not {type(output).__name__}.")
    with errors_in_python():
        values, progress = as_options(options | {"force": force}), progress_for(quiet=quiet)
        source = None if sheet is None else as_sheet("sheet", sheet)
        execution = Execution(**given(Execution, values))
        asked = Batch(source, as_request(values), execution, as_path(output), values.get("force", False))
        finished = run_batch(asked, progress)
    progress.say(str(finished))
    cohort = Cohort(finished, progress.notes)
    if cohort.failed:
        heading = f"{len(cohort.failed):,} of {counted(len(finished.outcomes), 'clone')} failed:"
        warnings.warn("\n".join([heading, *_cause_lines(cohort.failed)]), stacklevel=2)
    return cohort


def _cause_lines(causes: dict[str, str]) -> list[str]:
    """Return a line with the cause for each of the first few clones, and one that counts the others."""
    lines = [f"  {name}: {cause}" for name, cause in causes.items()]
    n_others = len(lines) - _MOST_CAUSES_SHOWN
    return lines[:_MOST_CAUSES_SHOWN] + [f"  and {n_others:,} more"] * (n_others > 0)


def _signature_with_options() -> inspect.Signature:
    """Return the signature of `batch` with each declared option in place of `**options`, for help and completion."""
    signature = inspect.signature(batch)
    *own, _ = signature.parameters.values()
    options = (inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in _OPTIONS)
    return signature.replace(parameters=[*own, *options])


batch.__signature__ = _signature_with_options()  # type: ignore[attr-defined]
