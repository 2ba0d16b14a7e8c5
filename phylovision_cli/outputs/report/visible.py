"""Takes out of the results what the user keeps out of the report."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from phylovision_cli.model.dataset import GIVEN
from phylovision_cli.model.errors import UserError, examples
from phylovision_cli.model.results import Findings, Results
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.model.variable import Variable

CELL_NAMES = "cell"
"""What --hide calls the cells' names. No variable has this name."""
UNNAMED = "a hidden column"


def hideable(variables: Iterable[Variable], embeddings: Iterable[str]) -> list[str]:
    return [variable.name for variable in variables] + given_embeddings(embeddings) + [CELL_NAMES]


def given_embeddings(embeddings: Iterable[str]) -> list[str]:
    return [name.removesuffix(GIVEN) for name in embeddings if name.endswith(GIVEN)]


def check_report_options(options: ReportOptions, known: list[str]) -> None:
    """A mistyped --hide would send the column out, so it is an error."""
    for option, names in (("--hide", options.hide), ("--show", options.show)):
        if unknown := [name for name in names if name not in known]:
            raise UserError(f"{option}: no column is called {unknown[0]!r}. There are {examples(known, 20)}.")


def hidden_names(variables: Iterable[Variable], options: ReportOptions) -> set[str]:
    hidden = set(options.hide)
    for variable in variables:  # each comes after its source
        if variable.source in hidden:
            hidden.add(variable.name)
    return hidden


def visible_results(results: Results, options: ReportOptions) -> Results:
    hidden = hidden_names(results.findings.variables, options)
    findings, record = _without_modules(results.findings, hidden), results.record
    scores = {
        family: one for family, one in findings.scores.items() if options.report_expression or family != "variability"
    }
    findings = replace(
        findings,
        variables=tuple(
            one
            for one in findings.variables
            if one.name not in hidden and (one.kind != "text" or one.name in options.show)
        ),
        scores=scores,
        embeddings={
            name: xy for name, xy in findings.embeddings.items() if name not in {one + GIVEN for one in hidden}
        },
        tables={name: _without(table, hidden) for name, table in findings.tables.items()},
        matrices={name: matrix for name, matrix in findings.matrices.items() if name.partition(":")[2] not in hidden},
    )
    masked = {option: UNNAMED for option in ("within", "group_by") if record.options[option] in hidden}
    notes = [note for note in record.notes if note.column not in hidden]
    return replace(results, findings=findings, record=replace(record, options=record.options | masked, notes=notes))


def _without_modules(findings: Findings, hidden: set[str]) -> Findings:
    """A module goes by a number in most tables, and has overlaps. Its genes stay, as genes of no module."""
    if (modules := findings.tables.get("modules")) is None:
        return findings
    gone, tables, scores = modules["module"][modules["variable"].isin(hidden)], dict(findings.tables), findings.scores
    if "overlap" in scores:
        enrichment, members = tables["enrichment"], tables["overlap_genes"]
        overlaps = enrichment["overlap_signature"][enrichment["module"].isin(gone)].dropna()
        scores = scores | {"overlap": scores["overlap"].drop(columns=list(overlaps))}
        tables["overlap_genes"] = members[~members["overlap"].isin(overlaps)]
    for name, table in tables.items():
        if name in ("genes", "paired_genes"):
            tables[name] = table.assign(module=table["module"].mask(table["module"].isin(gone)))
        elif "module" in table:
            tables[name] = table[~table["module"].isin(gone)]
        elif name == "fitness_correlations":
            tables[name] = table[~((table["kind"] == "module") & table["name"].isin(hidden))]
    return replace(findings, tables=tables, scores=scores)


def _without(table: pd.DataFrame, hidden: set[str]) -> pd.DataFrame:
    for column in {"variable", "other_variable"} & set(table.columns):
        table = table[~table[column].isin(hidden)]
    if "rival" in table:
        # The warning stays, since the finding is no safer for the column being hidden.
        table = table.assign(rival=table["rival"].astype(object).mask(table["rival"].isin(hidden), UNNAMED))
    return table
