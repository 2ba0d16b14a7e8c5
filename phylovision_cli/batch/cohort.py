"""Compares the clones of a batch by running the `Comparison` that each analysis declares.

It also finds clones that are made of the same cells, which must not be counted twice.
"""

from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.analysis import plan
from phylovision_cli.model.analysis import Analysis, Cohort, Comparison, Options, Tables
from phylovision_cli.model.claim import Question
from phylovision_cli.model.declarations import COUNT, TEXT, Table
from phylovision_cli.report.assets import environment
from phylovision_cli.report.findings.summary import Sentence, worded

PLACED = Table("placed_clones", {"sample": TEXT, "level": TEXT, "replicate": TEXT})
"""This table of each clone's condition and animal is all that the index may show of the descriptive columns."""
_LEAST_SHARED = 0.1
"""Two clones may be the same cells if they share at least this fraction of the smaller one's cell names."""
_SAME_CELLS_R = 0.8
"""Cells with shared names are the same cells if Spearman's correlation of their total expression exceeds this."""


def comparisons() -> Iterator[tuple[Analysis[Any], Comparison]]:
    """Yield each analysis that declares a comparison between clones, with that comparison, in the order of the plan."""
    return ((analysis, analysis.comparison) for analysis in plan.ANALYSES if analysis.comparison)


def compared_tables(*, with_conditions: bool) -> list[Table]:
    """Return the tables that the comparisons read from each clone's results.

    Tables that serve only to compare conditions are included if `with_conditions` is true.
    """
    return [table for _, one in comparisons() if with_conditions or not one.of_conditions for table in one.reads]


def tables_of_conditions() -> list[Table]:
    """Return the tables that are made by comparing conditions, which exist only under `--compare`."""
    return [table for _, comparison in comparisons() if comparison.of_conditions for table in comparison.makes]


def clone_list() -> Table:
    """Return the declaration of `clones.tsv`, which has a row for each clone and each analysis's overview columns."""
    overviews = {name: column for _, one in comparisons() for name, column in one.overview_columns.items()}
    first, last = {"sample": TEXT, "status": TEXT, "n_cells": COUNT}, {"page": TEXT, "cause": TEXT}
    return Table("clones", first | overviews | last | {"shares_cells_with": TEXT}, more_columns=TEXT)


def overview(tables: Tables, options: Options) -> dict[str, object]:
    """Return one clone's values for the overview columns that the analyses add to the list of clones."""
    values: dict[str, object] = {}
    for _, comparison in comparisons():
        if comparison.reads[0] in tables:
            values.update(zip(comparison.overview_columns, comparison.overview(tables, options), strict=True))
    return values


def compare_clones(cohort: Cohort) -> Tables:
    """Run every comparison that applies to the cohort, and return their tables, checked against the declarations."""
    made: dict[Table, pd.DataFrame] = {}
    for _, comparison in comparisons():
        if cohort.conditions or not comparison.of_conditions:
            tables = comparison.run(cohort)
            made |= {table: table.checked(tables[table], 0) for table in comparison.makes}
    return made


def tested_clones(cohort: Cohort) -> list[str]:
    """Return the clones whose genes or signatures were tested, leaving out those that repeat another's cells."""
    tested = {table for _, one in comparisons() if one.question is Question.RECURRING for table in one.reads}
    return [name for name, own in cohort.clones.items() if name not in cohort.repeats and not tested.isdisjoint(own)]


def plain_name(variable_id: str) -> str:
    """Return the name within a variable's id, such as `TP53` for `gene:TP53`."""
    return variable_id.partition(":")[2]


def cohort_sentences(
    tables: Tables, options: Options, name: Callable[[str], str] = plain_name, *, of_conditions: bool
) -> Iterator[Sentence]:
    """Yield the worded claims on differences between conditions or, without `of_conditions`, on what recurs.

    `name` takes the id of a variable to its name for people.
    """
    for analysis, comparison in comparisons():
        if comparison.claims and comparison.of_conditions == of_conditions and comparison.makes[0] in tables:
            template = environment().get_template(f"analyses/{analysis.folder}/cohort.html.j2")
            for sentence in worded(comparison.claims(tables, options), template.make_module({"name": name})):
                yield replace(sentence, question=comparison.question)


def repeated_clones(depths: dict[str, pd.Series], last: Container[str] = ()) -> dict[str, str]:
    """Map each clone that should not be counted to the larger clone whose cells it shares.

    `depths` has, for each clone, its cells' total expression by cell name. Barcodes and numbered names recur between
    samples, so cells of one name are taken as the same only if their totals do not tell otherwise. The clones in `last`
    give way to any other, whatever their size.
    """
    names = sorted(depths, key=lambda name: (name in last, -len(depths[name])))
    if len(names) < 2:
        return {}
    sizes = np.array([len(depths[name]) for name in names])
    cell = pd.factorize(np.concatenate([depths[name].index for name in names]))[0]
    membership = sparse.csr_array((np.ones(len(cell)), cell, np.append(0, np.cumsum(sizes))))
    # A clone is compared only with the larger ones before it.
    overlapping = np.tril((membership @ membership.T).toarray() >= _LEAST_SHARED * np.minimum.outer(sizes, sizes), -1)
    repeats: dict[str, str] = {}
    for name, larger in zip(names, overlapping, strict=True):
        counted = (names[place] for place in np.flatnonzero(larger) if names[place] not in repeats)
        if original := next((other for other in counted if _are_same_cells(depths[name], depths[other])), None):
            repeats[name] = original
    return repeats


def _are_same_cells(first: pd.Series, second: pd.Series) -> bool:
    """Return whether the cells that two clones name alike have correlated total expression, or constant totals."""
    first, second = first.align(second, join="inner")
    cannot_tell = first.nunique() < 2 or second.nunique() < 2
    return bool(cannot_tell or np.corrcoef(first.rank(), second.rank())[0, 1] > _SAME_CELLS_R)
