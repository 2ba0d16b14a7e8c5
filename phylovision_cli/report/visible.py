"""Removes from the results the columns that the user hides with `--hide`, and all that would reveal them.

Hiding does not rely on the declarations being right. Every text in a table, a fact, an option or a note is searched for
the hidden names, so a column of variables' names that is declared as plain `TEXT` is hidden too.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from phylovision_cli.model.analysis import Tables
from phylovision_cli.model.dataset import GIVEN, Variable
from phylovision_cli.model.declarations import AtNodes, Column, Embedding, Fact, Output, Role, Scores, Table
from phylovision_cli.model.messages import Note, UserError, examples
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import GENE_TESTS, MODELS, ReportOptions

CELL_NAMES = "cell"
"""`--hide cell` hides the cells' names. No variable has this name."""
UNNAMED = "a hidden column"
_METHODS = (*MODELS, *GENE_TESTS)
_AFTER_A_NAME = re.compile("[=:]")


def visible_results(results: Results, options: ReportOptions) -> Results:
    """Return the results without the hidden variables, or the rows, notes and given embeddings that would show them.

    In facts, options and columns of confounders, a hidden name becomes "a hidden column". Columns of free text are left
    out too, unless `--show` names them. Without `report_expression`, so are the families of scores that are declared to
    reveal expression.
    """
    findings, record = results.findings, results.record
    hidden = hidden_names(findings.variables, options)
    variables = tuple(
        one for one in findings.variables if one.name not in hidden and (one.kind != "text" or one.name in options.show)
    )
    families = {one.family for one in variables}
    tables: Tables = {
        table: rows for table, rows in findings.every(Table).items() if not table.about or table.about.name in families
    }
    names = {one.name for one in findings.variables}
    if hidden:
        tables = without_hidden(tables, hidden.__contains__, set(_other_words(results, variables)), names)
    else:
        tables = _without_orphans(tables)
    given = {name + GIVEN for name in hidden}

    def visible(output: Output[Any], value: Any) -> Any:
        """Return the part of one output's value that may be shown, or None if no part may."""
        if isinstance(output, Table):
            return tables.get(output)
        if isinstance(output, Fact) and output.role is not Role.CELL:
            return _masked(value, hidden & names)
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
    masked = {option: _masked(value, hidden) for option, value in record.options.items()}
    notes = [note for note in record.notes if not _speaks_of(note, hidden)]
    return replace(
        results,
        findings=replace(findings, variables=variables, values=values),
        record=replace(record, options=masked, notes=notes),
    )


def hidden_names(variables: Iterable[Variable], options: ReportOptions) -> set[str]:
    """Return the names given to `--hide`, together with those of all variables derived from them."""
    hidden = set(options.hide)
    for variable in variables:  # each comes after its source
        if hidden & {variable.source, variable.second_source}:
            hidden.add(variable.name)
    return hidden


def hideable(variables: Iterable[Variable], embeddings: Iterable[str]) -> list[str]:
    """Return the names that `--hide` accepts: the variables, the user's embeddings, and `cell`."""
    return [variable.name for variable in variables] + given_embeddings(embeddings) + [CELL_NAMES]


def given_embeddings(embeddings: Iterable[str]) -> list[str]:
    """Return the names of the embeddings that the user supplied, without the suffix that marks them."""
    return [name.removesuffix(GIVEN) for name in embeddings if name.endswith(GIVEN)]


def check_report_options(options: ReportOptions, known: list[str]) -> None:
    """Raise a UserError if `--hide` or `--show` names an unknown column.

    A mistyped `--hide` would otherwise leak the column that was meant.
    """
    for option, names in (("--hide", options.hide), ("--show", options.show)):
        if unknown := [name for name in names if name not in known]:
            raise UserError(f"{option}: no column is called {unknown[0]!r}. There are {examples(known, 20)}.")


def without_hidden(
    tables: Tables, is_hidden: Callable[[str], bool], other_words: Container[str] = (), variables: Container[str] = ()
) -> Tables:
    """Return the tables without the rows that name a hidden variable, or that refer to such a row.

    Undeclared columns that are named after one are dropped too. A row that names it only as a confounder stays, with "a
    hidden column" in place of the name.

    A column of plain text is taken to name variables if any of its values is hidden or among `variables`. Values that
    are also `other_words`, such as levels and genes, prove nothing. A column whose name ends in `kind` has only our own
    words.
    """

    def names_hidden(text: str) -> bool:
        return is_hidden(text) or is_hidden(_subject(text))

    def role_of(name: str, column: Column, texts: pd.Series) -> Role | None:
        if column.role or column.type is not str or name.endswith("kind"):
            return column.role
        unexplained = (text for text in texts.dropna().unique() if text not in other_words)
        return Role.VARIABLE if any(text in variables or names_hidden(text) for text in unexplained) else None

    visible = {}
    for table, whole in tables.items():
        rows = whole.drop(columns=[name for name in whole if name not in table.columns and names_hidden(name)])
        for name, column in table.columns.items():
            if (role := role_of(name, column, whole[name])) in (Role.VARIABLE, Role.RIVAL):
                test = is_hidden if column.role else names_hidden
                is_named = rows[name].isin([text for text in rows[name].dropna().unique() if test(text)])
                if role is Role.VARIABLE:
                    rows = rows[~is_named]
                else:
                    rows = rows.assign(**{name: rows[name].astype(object).mask(is_named, UNNAMED)})
        visible[table] = rows
    return _without_orphans(visible)


def for_the_page(tables: Tables) -> Tables:
    """Return only the tables, columns and rows that their declarations mark for the report."""
    return _without_orphans(
        {table: table.in_report(rows[list(table.columns)]) for table, rows in tables.items() if table.in_report}
    )


def _other_words(results: Results, shown: Iterable[Variable]) -> Iterator[str]:
    """Yield the levels, genes and gene sets of the report, any of which may happen to be spelled like a column."""
    for variable in shown:
        if variable.kind == "categorical":
            yield from variable.values.cat.categories
    for scores in results.findings.scores.values():
        yield from scores.columns
    if results.expression is not None:
        yield from results.expression.genes


def _subject(text: str) -> str:
    """Return what comes before the first `=` or `:`, such as `tissue` in `tissue=liver`, or else the whole text."""
    return _AFTER_A_NAME.split(text, maxsplit=1)[0]


def _masked(value: Any, hidden: set[str]) -> Any:
    """Return the value of an option or a fact with "a hidden column" for each text that names a hidden variable.

    A text such as `tissue=liver` is replaced whole. The name of a method, such as `normal`, is always kept.
    """
    if isinstance(value, list | tuple):
        return [_masked(part, hidden) for part in value]
    is_name = isinstance(value, str) and value not in _METHODS and not hidden.isdisjoint([value, _subject(value)])
    return UNNAMED if is_name else value


def _speaks_of(note: Note, hidden: set[str]) -> bool:
    """Return whether a note is about a hidden column, or quotes the name of one."""
    return note.column in hidden or _subject(note.text) in hidden or any(repr(name) in note.text for name in hidden)


def _without_orphans(tables: Tables) -> Tables:
    """Return the tables without the rows that refer to a row which another table lacks.

    A missing reference counts as such too. If the column has `outlives_referent`, its value is blanked and the row
    stays.
    """
    whole = dict(tables)
    for table in sorted(tables, key=_steps_of_reference):
        for name, column in table.columns.items():
            if column.refers_to:
                (referent, key), rows = column.refers_to, whole[table]
                is_known = rows[name].isin(whole[referent][key].dropna() if referent in whole else [])
                whole[table] = (
                    rows.assign(**{name: rows[name].where(is_known)}) if column.outlives_referent else rows[is_known]
                )
    return whole


def _steps_of_reference(table: Table) -> int:
    """Return the length of the longest chain of references that leads from this table to others."""
    return max(
        (1 + _steps_of_reference(one.refers_to[0]) for one in table.columns.values() if one.refers_to), default=0
    )
