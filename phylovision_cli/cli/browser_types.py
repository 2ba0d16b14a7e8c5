"""Prints TypeScript types for what the analyses declare, so that `make lint` fails if the page uses another name."""

import json
from collections.abc import Iterable, Mapping

from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.batch.cohort import PLACED, clone_list, comparisons
from phylovision_cli.model.declarations import Fact, Table
from phylovision_cli.report.assets import declared_names

_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", list: "string[]"}


def browser_types() -> str:
    """Return the text of `declared.d.ts`, which types every declared table, fact, family and matrix."""
    made = [output for analysis in ANALYSES for output in analysis.makes]
    compared = [clone_list(), PLACED, *(table for _, comparison in comparisons() for table in comparison.makes)]
    names = declared_names(ANALYSES)
    types = {
        "Rows": _rows(one for one in made if isinstance(one, Table)),
        "CohortRows": _rows(compared),
        "Facts": _record({one.name: _TYPES[one.type] for one in made if isinstance(one, Fact)}),
        "Family": _one_of(names["families"]),
        "ScoreFamily": _one_of(names["scores"]),
        "MatrixName": _one_of(names["matrices"]),
    }
    lines = [f"export type {name} = {definition};" for name, definition in types.items()]
    return "\n".join([*lines, f"export const DECLARED: Record<{_one_of(names)}, string[]>;", ""])


def _rows(tables: Iterable[Table]) -> str:
    """Return a TypeScript type that maps each table in the report to a row with the columns that the page receives."""
    rows = {}
    for table in tables:
        if table.in_report:
            columns = table.in_report(table.empty()).columns
            rows[table.name] = _record({name: _TYPES[table.columns[name].type] for name in columns})
    return _record(rows)


def _record(fields: Mapping[str, str]) -> str:
    """Return a TypeScript object type with these fields and their types."""
    return "{" + "; ".join(f"{json.dumps(name)}: {definition}" for name, definition in fields.items()) + "}"


def _one_of(names: Iterable[str]) -> str:
    """Return a TypeScript union of these string literals."""
    return " | ".join(map(json.dumps, names))


if __name__ == "__main__":
    print(browser_types(), end="")
