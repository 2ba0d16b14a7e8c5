"""The tables that compare conditions: whole for the files, and as much as fits for the index."""

import pandas as pd

from phylovision_cli.analysis.experiments.measures import outputs
from phylovision_cli.analysis.experiments.measures.claims import condition_claims
from phylovision_cli.analysis.experiments.measures.differences import differences
from phylovision_cli.analysis.experiments.measures.values import INDEX, side_by_side
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_GENES
from phylovision_cli.model.analysis import Cohort, Comparison, Tables
from phylovision_cli.model.declarations import Table
from phylovision_cli.model.names import unused_name

_MOST_DOTS, _MOST_TESTS = 60_000, 5000
_FEWEST_ITEMS = 50
"""These three are for each measure of genes, and of signatures."""


def _compare(cohort: Cohort) -> Tables:
    assert cohort.conditions is not None
    values = side_by_side(cohort.conditions, cohort.options)
    tests, obstacles = differences(values, cohort.conditions)
    headings = [unused_name(one, {*outputs.KEY, *values}) if one in outputs.KEY else one for one in values]
    return {
        outputs.COMPARISONS: tests[list(outputs.COMPARISONS.columns)],
        outputs.BY_CLONE: values.droplevel("variable").set_axis(headings, axis=1).reset_index(),
        outputs.OBSTACLES: obstacles,
        **_for_the_index(values, tests),
    }


def _for_the_index(values: pd.DataFrame, tests: pd.DataFrame) -> dict[Table, pd.DataFrame]:
    n_pairs = len(tests[outputs.PAIR].drop_duplicates())
    room = max(min(_MOST_DOTS // values.shape[1], _MOST_TESTS // n_pairs), _FEWEST_ITEMS)
    items = tests.drop_duplicates(INDEX)
    is_cut = items["kind"].isin(["gene", "signature"]) & (items.groupby(["kind", "measure"]).cumcount() >= room)
    shown = items.loc[~is_cut, INDEX].assign(item=lambda rows: range(len(rows)))
    dots = values.loc[pd.MultiIndex.from_frame(shown[INDEX])].reset_index(drop=True).round(3)
    dots = dots.rename_axis(index="item", columns="sample").stack().dropna().rename("value").reset_index()
    tests = tests.merge(shown, how="left")
    cut = items[is_cut].groupby(["kind", "measure"]).size().rename("n_left_out").reset_index()
    return {
        outputs.ITEMS: shown.assign(variable=shown["variable"].mask(shown["variable"] == "")),
        outputs.DOTS: dots,
        outputs.TESTS: tests.dropna(subset="item").astype({"item": int})[list(outputs.TESTS.columns)],
        outputs.CUT: cut,
    }


COMPARISON = Comparison(
    reads=(outputs.MEASURES, SIGNATURE_GENES),
    makes=(
        *(outputs.COMPARISONS, outputs.BY_CLONE, outputs.OBSTACLES),
        *(outputs.ITEMS, outputs.DOTS, outputs.TESTS, outputs.CUT),
    ),
    run=_compare,
    claims=condition_claims,
    of_conditions=True,
)
