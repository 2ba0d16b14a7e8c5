"""Defines `phylovision.Results` and `phylovision.read`.

`Results` here is the public class, which offers data frames. It wraps the pipeline's own class of that name, from
`model/results.py`, which this package calls `RunResults`.
"""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from phylovision_cli import pipeline
from phylovision_cli.api.arguments import FilePath, Labels, Names, as_options, as_path
from phylovision_cli.api.messages import errors_in_python, in_python
from phylovision_cli.api.report import Report
from phylovision_cli.api.write_back import write_back
from phylovision_cli.interface.options import report_options
from phylovision_cli.model.claim import Grade
from phylovision_cli.model.declarations import Table
from phylovision_cli.model.messages import UserError, counted
from phylovision_cli.model.results import Results as RunResults
from phylovision_cli.model.settings import Sources
from phylovision_cli.outputs.destination import Destination
from phylovision_cli.outputs.stored import cell_table
from phylovision_cli.report.findings.summary import Summary

if TYPE_CHECKING:
    from anndata import AnnData

_WHAT_NEXT = (
    ".findings has every finding, .write_to(adata) adds the values to your object, .report() shows the report, "
    'and .report().save("report.html") saves it.'
)


class Results:
    """This class holds what `run` found, and gives it as data frames, a report or a folder of files.

    The data frames are copies, so changing one changes nothing that is saved or reported.
    """

    def __init__(self, results: RunResults, inputs: Iterable[Path] = (), sources: Sources | None = None) -> None:
        self._sources = sources
        self._results = results
        self._inputs = [path.resolve() for path in inputs]

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the analyses' tables, such as `tables["genes"]`, with the names and columns of the TSV files."""
        return {table.name: rows.copy() for table, rows in self._results.findings.every(Table).items() if table.as_file}

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Return `cells.tsv`: your columns and the computed ones, indexed by the cells' names, in the tree's order."""
        return cell_table(self._results).rename_axis("cell").copy()

    @cached_property
    def scores(self) -> dict[str, pd.DataFrame]:
        """Return a cells × names frame for each family of scores, such as `"signature"`, indexed like `cells`."""
        cells = self._results.cells.rename("cell")
        return {family: scores.set_axis(cells).copy() for family, scores in self._results.findings.scores.items()}

    @cached_property
    def findings(self) -> pd.DataFrame:
        """Return `findings.tsv`, which has the report's findings as sentences, with a row for each thing named."""
        return self._summary().as_table()

    @property
    def notes(self) -> list[str]:
        """Return the run's notes on what it assumed, renamed or left out."""
        return [in_python(str(note)) for note in self._results.record.notes]

    def write_to(self, data: "AnnData", *, force: bool = False) -> None:
        """Add the computed values to an AnnData or TreeData, in `obs`, `var` and `obsm`, under keys that begin `pv_`.

        Cells and genes are matched by name, and those that were not analysed get missing values. What an earlier call
        wrote is replaced, and nothing else changes. `uns["pv_run"]` lists the keys, so that a later run does not take
        them for yours.

        With many clones, `obs` also gets each cell's clone, and for each of your labels the states that it favours.

        Args:
            data: The object to change.
            force: Also replace what that list does not name, as after `anndata.concat` has dropped it.

        Raises:
            UserError: If `data` is a view, has none of the cells, or has something of yours under one of the keys.
        """
        with errors_in_python():
            write_back(self._results, data, force=force)

    def report(
        self,
        *,
        title: str | None = None,
        max_size: float | None = None,
        hide: Names = (),
        show: Names = (),
        label: Labels = (),
        report_expression: bool | None = None,
    ) -> Report:
        """Return the report, which shows itself in a notebook and can be saved. The run's options are the defaults.

        Args:
            title: The page's title. By default, the name of the file to which it is saved.
            max_size: The size limit, in MB.
            hide: Columns to keep out, with what was made from them. "cell" hides the cells' names.
            show: Columns to put in, though they are free text or the run hid them.
            label: Names for columns and modules, such as `{"module_1": "Cell cycle"}`. They add to the run's.
            report_expression: Whether the page holds each cell's expression.
        """
        arguments = {name: value for name, value in locals().items() if name != "self"}
        with errors_in_python():
            options = report_options(self._results.record.options, as_options(arguments))
            return Report(self._results, options, self._inputs)

    def save(self, folder: FilePath, *, force: bool = False) -> None:
        """Write the tables, `results.h5ad` and `run.json` to a folder, which `read` and `phylovision render` open.

        Args:
            folder: The folder to write. All of it is written, or none.
            force: Replace earlier results. Inputs, and files that phylovision did not write, are never replaced.
        """
        if as_path(folder).suffix.lower() in (".html", ".htm"):
            raise UserError(f"{folder}: save() writes a folder of tables. For the report, call report().save(path).")
        inputs = filter(Path.exists, self._inputs)
        with errors_in_python(), Destination(None, as_path(folder)).owned(inputs, force=force) as destination:
            pipeline.save(self._results, report_options(self._results.record.options, {}), destination, self._sources)

    def _summary(self) -> Summary:
        """Return the findings and cards as the report words them, under the run's options."""
        return pipeline.summary_of(self._results, report_options(self._results.record.options, {}))

    def __repr__(self) -> str:
        summary, lines = self._summary(), [f"Results for {counted(len(self._results.cells), 'cell')}."]
        lines += [caution.html.striptags() for caution in summary.at("CAUTION")]
        for shown in summary.cards:
            grade = "" if shown.card.grade is Grade.UNTESTED else f" ({shown.card.grade.replace('_', ' ')})"
            lines.append(f"- {shown.part('question').striptags()} {shown.part('answer').striptags()}{grade}")
        tables = ", ".join(name for name, rows in self.tables.items() if len(rows))
        return "\n".join([*lines, "", f"In .tables: {tables}.", _WHAT_NEXT])


def read(path: FilePath) -> Results:
    """Return the results in a folder that `Results.save` or the command wrote, or in its `results.h5ad`.

    Raises:
        UserError: If it is missing, damaged or was changed since.
    """
    with errors_in_python():
        pipeline.recover_results(as_path(path))
        return Results(pipeline.read_results(as_path(path)))
