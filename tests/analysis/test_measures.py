"""Conditions, from made-up values for each clone."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from phylovision_cli.analysis.experiments.measures.outputs import BY_CLONE, COMPARISONS, MEASURES
from phylovision_cli.analysis.experiments.measures.stage import ANALYSIS
from phylovision_cli.analysis.experiments.measures.values import (
    gene_means,
    signature_means,
    size_factors,
    totals_in_counts,
)
from phylovision_cli.batch.cohort import cohort_sentences
from phylovision_cli.model.analysis import Cohort, Conditions
from phylovision_cli.model.expression import Expression
from phylovision_cli.report.findings.summary import Summary

WOBBLE = np.array([-0.05, 0.0, 0.05, 0.02])


def compared(rows, levels="AAAABBBB", replicates="abcdefgh", **options):
    """`rows` has each clone's values by kind, name, measure and variable."""
    rows = {("clone", "cells", "log2", None): [8] * len(levels)} | rows
    clones, options = {}, options | {"replicate": "animal" if replicates else None}
    for place in range(len(levels)):
        own = pd.DataFrame([(*key, values[place]) for key, values in rows.items()], columns=list(MEASURES.columns))
        clones[f"c{place}"] = {MEASURES: MEASURES.checked(own.dropna(subset="value"), 0)}
    by_clone = (dict(zip(clones, labels, strict=False)) for labels in (levels, replicates))
    tables = ANALYSIS.comparison.run(Cohort({}, options, conditions=Conditions(clones, *by_clone)))
    tables = {table: table.checked(rows, 0) for table, rows in tables.items()}
    summary = Summary(cohort_sentences(tables, options, of_conditions=True))
    said = (one.html.striptags() for place in ("FINDING", "LIMIT") for one in summary.at(place))
    return tables, " ".join(said)


MORE_HERITABLE = {("signature", "S", "heritability", None): [*(0.5 + WOBBLE), *(0.1 + WOBBLE)]}


def test_a_clear_difference_is_said_with_its_direction():
    assert compared(MORE_HERITABLE, "BBBBAAAA")[1].startswith("S is more heritable in B than in A (")
    assert compared(MORE_HERITABLE, "ABABBABA")[1] == "There is no clear difference in the heritability of pathways."


@pytest.mark.parametrize(
    ("name", "words"), [("inner_nodes_per_cell", "how well their trees"), ("depth", "depth"), ("cells", "size")]
)
def test_heritability_is_withheld_where_the_clones_differ_materially(name, words):
    def said(step):
        return compared(MORE_HERITABLE | {("clone", name, "log2", None): [5 + step] * 4 + [5] * 4})[1]

    assert said(1).startswith(
        f"Nothing is said of heritability between A and B, since their clones also differ in {words}"
    )
    assert said(0.15).startswith("S is more heritable")


def test_a_gene_that_is_expressed_more_is_not_called_more_heritable():
    steady = {("gene", f"G{gene}", "total", None): [100] * 8 for gene in range(9)}
    shares = {("gene", "X", "heritability", None): [*(0.5 + WOBBLE), *(0.1 + WOBBLE)]}
    said = compared(steady | shares | {("gene", "X", "total", None): [400] * 4 + [100] * 4})[1]
    assert said.startswith("The gene X is higher in A than in B (4.0-fold).")
    assert "X seems more heritable where it is expressed more" in said and "is more heritable" not in said


def test_true_differences_do_not_carry_in_a_marginal_one_of_the_other_direction():
    rows = {("signature", f"S{one}", "heritability", None): [*(0.5 + WOBBLE), *(0.1 + WOBBLE)] for one in range(20)}
    rows["signature", "LUCKY", "heritability", None] = [*(0.1 + WOBBLE), *(0.22 + WOBBLE)]
    tables, said = compared(rows, "11110000", compare="dose")
    assert tables[COMPARISONS].set_index("name")["fdr"]["LUCKY"] < 0.01
    assert said.endswith("and 17 more are more heritable in dose 1 than in dose 0.") and "LUCKY" not in said


def test_without_replicates_there_are_differences_but_no_test():
    tables, said = compared(MORE_HERITABLE, replicates="")
    row = tables[COMPARISONS].query("name == 'S'").iloc[0]
    assert row["difference"] == pytest.approx(0.4) and tables[COMPARISONS]["p_value"].isna().all()
    assert said.startswith("There is no test: the run did not say which clones come from the same animal")


def test_a_difference_that_is_bold_in_the_table_is_never_denied():
    tables, said = compared({("signature", "S", "heritability", None): [*(0.19 + WOBBLE / 9), *(0.1 + WOBBLE / 9)]})
    assert tables[COMPARISONS].set_index("name")["fdr"]["S"] < 0.05
    assert said.startswith("S may be more heritable in A than in B") and "no clear difference" not in said


def test_the_clones_of_an_animal_count_once_in_each_level():
    values = np.array([0.1, 0.3, 0.5, 0.9, 0.2, 0.4, 0.7, 0.3])
    tables, _ = compared({("signature", "S", "heritability", None): values}, replicates="11233455")
    row = tables[COMPARISONS].iloc[0]
    expected = stats.ttest_ind([0.2, 0.5, 0.9], [0.2, 0.4, 0.5], equal_var=False).pvalue
    assert (row["n"], row["n_other"], row["p_value"]) == (3, 3, pytest.approx(expected))


def test_levels_with_under_three_have_rows_but_no_test():
    tables, said = compared(MORE_HERITABLE, "AAACCBBB")
    rows = tables[COMPARISONS].query("name == 'S'").set_index(["level", "other_level"])
    assert rows["p_value"].notna().to_dict() == {("A", "B"): True, ("A", "C"): False, ("B", "C"): False}
    assert "There is no test of C" in said
    assert compared(MORE_HERITABLE, replicates="11223344")[1].startswith("There is no test: ")


def test_a_state_is_0_where_absent_and_missing_without_its_column():
    nan = np.nan
    rows = {
        ("state", "Liver", "share", "site"): [0.5, nan, nan, nan],
        ("state", "liver", "share", "site"): [nan, 0.2, nan, nan],
        ("state", "lung", "share", "site"): [0.5, 0.8, 1, nan],
        ("state", "m1", "share", "mouse"): [1, 1, nan, nan],
        ("state", "m2", "share", "mouse"): [nan, nan, 1, 1],
        ("state", "2", "share", "day"): [0.5] * 4,
        ("state", "4", "share", "day"): [0.5] * 4,
    }
    shares = compared(rows, "AABB", time="day")[0][BY_CLONE].query("kind == 'state'").set_index("name").iloc[:, 2:]
    assert list(shares.index) == ["site=Liver", "site=lung"]
    np.testing.assert_array_equal(shares.iloc[0], [0.5, 0.2, 0, nan])


def test_sizes_are_the_median_of_ratios_and_hold_when_clones_have_different_genes():
    random = np.random.default_rng(0)
    sizes = np.array([1, 2, 0.5, 4])
    totals = pd.DataFrame(random.poisson(random.lognormal(7, 1, (300, 1)) * sizes).astype(float))
    totals.iloc[:20, 0] *= 30
    logs = np.log(totals.to_numpy() + 0.5)
    slow = np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0))
    assert np.ptp(np.log(size_factors(totals) / slow)) < 1e-9
    totals.iloc[100:250, 1] = totals.iloc[200:, 2] = np.nan
    assert np.ptp(np.log(size_factors(totals) / sizes)) < 0.03


def test_a_mean_needs_five_expected_counts_whatever_was_seen():
    totals = pd.DataFrame([[1000, 1000, 10]] * 5 + [[200, 0, 9], [200, np.nan, 2]], dtype=float)
    assert gene_means(totals)[5:].notna().to_numpy().tolist() == [[True, True, False], [True, False, False]]


def test_a_signature_is_the_weighted_mean_of_its_centred_genes():
    means = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 3)), index=list("abcde"))
    means.iloc[0, 1] = means.iloc[:2, 2] = np.nan
    weights = pd.Series([1, -1, 2, 1], index=list("abcd"))
    members = pd.DataFrame({"signature": "S", "gene": weights.index, "weight": weights.to_numpy()})
    centred = means.apply(lambda gene: gene - gene.mean(), axis=1)[:4]
    slow = [(centred[one] * weights).sum() / weights.abs()[centred[one].notna()].sum() for one in (0, 1)]
    np.testing.assert_allclose(signature_means(means, members).loc["S"], [*slow, np.nan])


def test_normalised_values_give_totals_in_about_counts():
    counts = np.random.default_rng(0).poisson(np.linspace(0.2, 5, 200), (100, 200))
    logs = np.log2(1 + 1e6 * counts / counts.sum(axis=1, keepdims=True))
    expression = Expression(pd.Index(map(str, range(200))), sparse.csc_array(logs), "logged")
    np.testing.assert_allclose(totals_in_counts(expression), counts.sum(axis=0), rtol=0.05)
