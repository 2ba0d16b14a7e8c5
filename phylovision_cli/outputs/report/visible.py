"""Takes out of the results what the user keeps out of the report."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from phylovision_cli.model.analysis import Tables
from phylovision_cli.model.dataset import GIVEN
from phylovision_cli.model.declarations import AtNodes, Embedding, Fact, Output, Role, Scores, Table
from phylovision_cli.model.errors import UserError, examples
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import DESIGN_OPTIONS, ReportOptions
from phylovision_cli.model.variable import Variable

CELL_NAMES = "cell"
"""What --hide calls the cells' names. No variable has this name."""
UNNAMED = "a hidden column"
_OPTIONS_OF_A_COLUMN = ("within", "group_by", *DESIGN_OPTIONS)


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
        if hidden & {variable.source, variable.second_source}:
            hidden.add(variable.name)
    return hidden


def visible_results(results: Results, options: ReportOptions) -> Results:
    findings, record = results.findings, results.record
    hidden = hidden_names(findings.variables, options)
    variables = tuple(
        one for one in findings.variables if one.name not in hidden and (one.kind != "text" or one.name in options.show)
    )
    families = {one.family for one in variables}
    tables: Tables = {
        table: rows for table, rows in findings.every(Table).items() if not table.about or table.about.name in families
    }
    tables = without_hidden(tables, hidden.__contains__)
    given = {name + GIVEN for name in hidden}

    def visible(output: Output[Any], value: Any) -> Any:
        """None if nothing of it is."""
        if isinstance(output, Table):
            return tables.get(output)
        if isinstance(output, AtNodes):
            return {name: at_nodes for name, at_nodes in value.items() if name not in hidden}
        if isinstance(output, Scores) and output.reveals_expression and not options.report_expression:
            return None
        if isinstance(output, Scores) and output.members:
            is_left = value.columns.isin(tables[output.members][output.name])
            return value if is_left.all() else value.loc[:, is_left]
        return None if isinstance(output, Embedding) and output.name in given else value

    values = {output: visible(output, value) for output, value in findings.values.items()}
    values = {output: value for output, value in values.items() if value is not None or isinstance(output, Fact)}
    masked = {option: UNNAMED for option in _OPTIONS_OF_A_COLUMN if record.options.get(option) in hidden}
    notes = [note for note in record.notes if note.column not in hidden]
    return replace(
        results,
        findings=replace(findings, variables=variables, values=values),
        record=replace(record, options=record.options | masked, notes=notes),
    )


def without_hidden(tables: Tables, is_hidden: Callable[[str], bool]) -> Tables:
    """The tables with no trace of the hidden variables, as each column's role asks."""
    visible = {}
    for table, rows in tables.items():
        for name, column in table.columns.items():
            if column.role in (Role.VARIABLE, Role.RIVAL):
                names_hidden = rows[name].isin([one for one in rows[name].dropna().unique() if is_hidden(one)])
                if column.role is Role.VARIABLE:
                    rows = rows[~names_hidden]
                else:
                    rows = rows.assign(**{name: rows[name].astype(object).mask(names_hidden, UNNAMED)})
        visible[table] = rows
    return _without_orphans(visible)


def for_the_page(tables: Tables) -> Tables:
    """Only the tables, columns and rows that are declared for the report."""
    return _without_orphans(
        {table: table.in_report(rows[list(table.columns)]) for table, rows in tables.items() if table.in_report}
    )


def _without_orphans(tables: Tables) -> Tables:
    """Without the rows, or values, that refer to a row that is gone."""
    whole = dict(tables)
    for table in sorted(tables, key=_steps_of_reference):
        for name, column in table.columns.items():
            if column.refers_to:
                (referent, key), rows = column.refers_to, whole[table]
                is_known = rows[name].isin(whole[referent][key].dropna())
                whole[table] = (
                    rows.assign(**{name: rows[name].where(is_known)}) if column.outlives_referent else rows[is_known]
                )
    return whole


def _steps_of_reference(table: Table) -> int:
    return max(
        (1 + _steps_of_reference(one.refers_to[0]) for one in table.columns.values() if one.refers_to), default=0
    )
