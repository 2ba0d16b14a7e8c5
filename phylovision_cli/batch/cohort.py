"""Compares the clones of a batch, as each analysis declares."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from phylovision_cli.analysis import plan
from phylovision_cli.model.analysis import Analysis, Cohort, Comparison, Options, Tables
from phylovision_cli.model.declarations import COUNT, TEXT, Table
from phylovision_cli.outputs.report.assets import environment
from phylovision_cli.outputs.summary import Summary, worded


def comparisons() -> Iterator[tuple[Analysis[Any], Comparison]]:
    return ((analysis, analysis.comparison) for analysis in plan.ANALYSES if analysis.comparison)


def compared_tables(*, with_conditions: bool) -> list[Table]:
    """Those of each clone that are read."""
    return [table for _, one in comparisons() if with_conditions or not one.of_conditions for table in one.reads]


def tables_of_conditions() -> list[Table]:
    return [table for _, comparison in comparisons() if comparison.of_conditions for table in comparison.makes]


def clone_list() -> Table:
    """The list of clones, to which each analysis adds some columns."""
    overviews = {name: column for _, one in comparisons() for name, column in one.overview_columns.items()}
    first, last = {"sample": TEXT, "status": TEXT, "n_cells": COUNT}, {"page": TEXT, "cause": TEXT}
    return Table("clones", first | overviews | last | {"shares_cells_with": TEXT}, more_columns=TEXT)


PLACED = Table("placed_clones", {"sample": TEXT, "level": TEXT, "replicate": TEXT})
"""All that the index may tell of the columns that describe the clones."""


def overview(tables: Tables, options: Options) -> dict[str, object]:
    """One clone's values in those columns."""
    values: dict[str, object] = {}
    for _, comparison in comparisons():
        if comparison.reads[0] in tables:
            values.update(zip(comparison.overview_columns, comparison.overview(tables, options), strict=True))
    return values


def compare_clones(cohort: Cohort) -> Tables:
    made: dict[Table, pd.DataFrame] = {}
    for _, comparison in comparisons():
        if cohort.conditions or not comparison.of_conditions:
            tables = comparison.run(cohort)
            made |= {table: table.checked(tables[table], 0) for table in comparison.makes}
    return made


def n_tested(cohort: Cohort) -> int:
    """The number of clones that count towards some claim."""
    tested = {table for _, one in comparisons() if one.claims and not one.of_conditions for table in one.reads}
    return sum(not tested.isdisjoint(tables) for name, tables in cohort.clones.items() if name not in cohort.repeats)


def summarise_cohort(tables: Tables, options: Options, *, of_conditions: bool = False) -> Summary:
    sentences = []
    for analysis, comparison in comparisons():
        if comparison.claims and comparison.of_conditions == of_conditions and comparison.makes[0] in tables:
            macros = environment().get_template(f"analyses/{analysis.folder}/cohort.html.j2").module
            sentences += worded(comparison.claims(tables, options), macros)
    return Summary(sentences)
