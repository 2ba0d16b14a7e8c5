"""Takes out of the results what the user keeps out of the report."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from phylovision_cli.model.errors import UserError, examples
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import ReportOptions


def check_report_options(options: ReportOptions, columns: Iterable[str]) -> None:
    """A mistyped --hide would send the column out, so it is an error."""
    known = list(columns)
    for option, names in (("--hide", options.hide), ("--show", options.show)):
        if unknown := [name for name in names if name not in known]:
            raise UserError(f"{option}: no column is called {unknown[0]!r}. There are {examples(known, 20)}.")


def visible_results(results: Results, options: ReportOptions) -> Results:
    findings = results.findings
    hidden = {
        *options.hide,
        *(one.name for one in findings.variables if one.kind == "text" and one.name not in options.show),
    }
    hidden |= {one.name for one in findings.variables if one.source in hidden}
    findings = replace(
        findings,
        variables=tuple(one for one in findings.variables if one.name not in hidden),
        tables={name: _without(table, hidden) for name, table in findings.tables.items()},
        scores={
            family: scores
            for family, scores in findings.scores.items()
            if options.report_expression or family != "variability"
        },
        matrices={name: matrix for name, matrix in findings.matrices.items() if name.partition(":")[2] not in hidden},
    )
    settings = {
        name: "a hidden column" if isinstance(value, str) and value in hidden else value
        for name, value in results.record.options.items()
    }
    notes = [note for note in results.record.notes if note.column not in options.hide]
    return replace(results, findings=findings, record=replace(results.record, options=settings, notes=notes))


def _without(table: pd.DataFrame, hidden: set[str]) -> pd.DataFrame:
    for column in {"variable", "other_variable"} & set(table.columns):
        table = table[~table[column].isin(hidden)]
    if "rival" in table:
        # The warning stays, since the finding is no safer for the column being hidden.
        table = table.assign(rival=table["rival"].astype(object).mask(table["rival"].isin(hidden), "a hidden column"))
    return table
