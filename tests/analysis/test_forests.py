"""The statistics of many clones, each beside its slow twin."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from benchmarks.calibration import forests
from benchmarks.calibration.reports import Trial, judge, make_world
from phylovision_cli.analysis.labels import is_alike_in_clones, pools_clones
from phylovision_cli.analysis.states.density.stage import log_ratios
from phylovision_cli.model.dataset import CellChoice, Trajectory
from phylovision_cli.report.findings.summary import summarise
from phylovision_cli.stats.correlation import correlation_tests
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.significance import welch_tests
from phylovision_cli.stats.tree_neighbours import tree_graph
from tests.support import analysed, analysed_dataset, sentences


@pytest.mark.parametrize("draw", forests.FORESTS.values())
@pytest.mark.parametrize("k", [3, 20])
def test_each_clone_has_the_neighbours_that_it_would_have_alone(draw, k):
    forest = draw(np.random.default_rng(0)).given
    graph, clone = tree_graph(forest, k), forest.clone_of_cell
    share, weights = np.zeros((2, forest.n_leaves, forest.n_leaves))
    for cells in (clone == one for one in np.unique(clone[forest.has_relatives])):
        alone = tree_graph(forest.pruned(cells), min(k, cells.sum() - 1))
        share[np.ix_(cells, cells)], weights[np.ix_(cells, cells)] = alone.share.toarray(), alone.weights.toarray()
    np.testing.assert_allclose(graph.share.toarray(), share, atol=1e-12)
    np.testing.assert_allclose(graph.weights.toarray(), weights, atol=1e-8)


def test_cells_without_relatives_change_no_test_however_odd_they_are():
    random = np.random.default_rng(1)
    forest = forests.small_stars(random).given
    related, of_clone = forest.has_relatives, random.normal(size=forest.n_leaves)[forest.clone_of_cell]
    columns = {
        "inherited": np.where(related, of_clone + random.normal(size=len(related)), 9),
        "noise": np.where(related, random.normal(size=len(related)), 9),
        "label": np.where(related, random.choice(["a", "b"], len(related)), "c"),
    }
    whole = analysed(forest, columns).findings.tables["metadata"].set_index("variable").loc[list(columns)]
    alone = analysed(forest.pruned(related), {name: values[related] for name, values in columns.items()})
    alone = alone.findings.tables["metadata"].set_index("variable").loc[list(columns)]
    np.testing.assert_allclose(whole[["statistic", "heritability"]], alone[["statistic", "heritability"]], atol=1e-5)
    assert list(whole["p_value"] < 0.01) == [True, False, False]
    assert whole.at["inherited", "heritability"] == pytest.approx(0.5, abs=0.1)


def test_the_test_over_clones_is_pearsons_but_for_a_few_that_are_high_in_both():
    random = np.random.default_rng(3)
    fate = random.normal(size=(2, 400))
    genes = np.vstack([random.normal(size=400), 0.12 * fate[0] + random.normal(size=400), np.arange(400) < 2])
    fate[1] = np.arange(400) < 3
    genes, fate = (values - values.mean(axis=1, keepdims=True) for values in (genes, fate))
    r, p_values = correlation_tests(genes, fate, 399)
    pearson = np.array([[stats.pearsonr(gene, one) for one in fate] for gene in genes])
    np.testing.assert_allclose(r, pearson[..., 0])
    np.testing.assert_allclose(np.log(p_values[:2, 0]), np.log(pearson[:2, 0, 1]), rtol=0.15)
    assert pearson[2, 1, 1] < 1e-50 and p_values[2, 1] > 0.1


def test_welch_equals_scipys_and_needs_three_a_side():
    values = pd.DataFrame(np.random.default_rng(4).normal(size=(5, 11)))
    values.iloc[0, 0] = np.nan
    tests = welch_tests(values, pd.Series(list("aaaabbbbbcc")), 0)
    expected = stats.ttest_ind(values.iloc[:, :4], values.iloc[:, 4:9], axis=1, equal_var=False, nan_policy="omit")
    np.testing.assert_allclose(tests.query("other_level == 'b'")["p_value"], expected.pvalue)
    assert tests.query("other_level == 'c'")["p_value"].isna().all()


def test_the_density_ratio_is_that_of_the_truth_whatever_the_conditions_sizes():
    place = np.repeat([0, 1, 0, 1], [100, 100, 1600, 400])
    transitions = sparse.csr_array((place[:, None] == place) / np.bincount(place)[place][:, None])
    ratios = log_ratios(transitions, Groups.of_codes(np.repeat([0, 1], [200, 2000])), 0)[1]
    np.testing.assert_allclose(ratios, np.log2([0.8 / 0.5, 0.2 / 0.5])[place], atol=0.1)


def test_a_label_describes_the_sample_only_if_relatives_hardly_ever_differ_in_it():
    random, clone = np.random.default_rng(5), np.repeat(np.arange(100), 5)
    inherited = np.where(random.random(500) < 0.1, random.integers(4, size=500), clone % 4)
    pairs = [[*map(Groups.of_codes, (label, clone))] for label in (clone % 4, inherited, clone)]
    assert [is_alike_in_clones(*pair) for pair in pairs] == [True, False, True]
    assert [pools_clones(*pair) for pair in pairs] == [True, True, False]


def test_nothing_is_said_of_what_only_describes_clones_or_samples():
    random = np.random.default_rng(6)
    forest = forests.small_trees(random).given
    clone = forest.clone_of_cell
    columns = {"mouse": (clone % 4).astype(str), "tumour": (clone // 2).astype(str), "age": clone % 4 / 2}
    results = analysed(forest, columns | {"state": random.choice(["a", "b"], len(clone))})
    p_values = results.findings.tables["metadata"].set_index("variable")["p_value"]
    assert p_values[list(columns)].isna().all() and p_values["state"] > 0.01
    assert set(results.findings.tables["transitions"]["variable"]) == {"state"}


@pytest.mark.parametrize("world", [forests.drift, forests.animals, forests.fates, forests.commoner_state])
def test_a_whole_experiment_has_its_true_claims_and_no_others(world):
    """One report of each from `make calibration`."""
    outcome = judge(Trial(world, forests.small_stars, "small stars", 1003))
    assert all(found for kind, found in outcome.found.items() if kind != "sharing")  # which has its own test
    assert not outcome.false or world not in forests.NULL_WORLDS


def report_of(world, forest, **settings):
    dataset = make_world(Trial(world, forest, "", 0)).dataset()
    return analysed_dataset(replace(dataset, signatures=None), **settings)


@pytest.mark.parametrize(
    ("world", "forest"), [(forests.animals, forests.uneven_stars), (forests.pooled, forests.four_tumours)]
)
def test_what_sets_animals_days_or_pooled_tumours_apart_is_not_inherited(world, forest):
    results = report_of(world, forest)
    assert (results.findings.tables["genes"]["fdr"] < 0.05).sum() <= 1
    assert sentences(results, "genes", "no_sign") and not sentences(results, "metadata", "supported")


def test_where_no_shuffle_can_change_the_statistic_there_is_no_test():
    def a_tumour_for_each_clone(world):
        world.columns = {"tumour": world.lineage.given.clone_of_cell}

    results = report_of(a_tumour_for_each_clone, lambda _: forests.of_sizes([8] * 26), within="tumour")
    assert results.findings.tables["genes"]["p_value"].isna().all() and not sentences(results, "genes")
    assert "Genes could not be tested" in summarise(results).at("CAUTION")[0].html


def test_sisters_that_are_always_split_between_two_wells_are_not_alike():
    results = analysed(forests.of_sizes([2] * 150).given, {"well": np.tile(["left", "right"], 150)})
    assert results.findings.tables["metadata"].at[0, "statistic"] == pytest.approx(1)
    assert sentences(results, "metadata") == "There is no clear sign of inheritance in well."


def test_the_order_of_the_columns_changes_no_p_value():
    random, forest = np.random.default_rng(7), forests.of_sizes([4] * 60).given
    clone = forest.clone_of_cell
    columns = {"mouse": clone % 3, "lane": clone // 30, "state": random.integers(3, size=240)}
    columns = {name: values.astype(str) for name, values in columns.items()}
    first, second = (analysed(forest, dict(order)) for order in (columns.items(), reversed(columns.items())))
    p_values = [one.findings.tables["metadata"].set_index("variable")["p_value"]["state"] for one in (first, second)]
    assert p_values[0] == p_values[1]


def test_genes_of_a_fate_that_the_early_cells_already_have_are_only_suggestive():
    results = report_of(forests.head_start, lambda _: forests.of_sizes([4] * 250))
    assert "states that early cells already have" in sentences(results, "fate_genes", "suggestive")
    assert not sentences(results, "fate_genes", "supported")


def test_with_a_root_state_only_the_progenitors_can_foretell():
    def foretold_by_committed_cells(world):
        forests.as_experiment(world)
        clone, is_early = world.lineage.given.clone_of_cell, world.design.times == 0
        leaning = world.random.normal(size=clone.max() + 1)[clone]
        later = world.own.normal(size=len(clone)) < 2 * leaning
        world.columns["state"] = np.where(is_early, 2 + clone % 2, later)
        world.add_program("foretelling", 0.9 * leaning * (clone % 2))

    dataset = make_world(Trial(foretold_by_committed_cells, lambda _: forests.of_sizes([5] * 200), "", 0)).dataset()
    state = next(one.values for one in dataset.variables if one.name == "state")

    def supported(root):
        roots = Trajectory(root_states=(CellChoice(root, (state == root).to_numpy(), "state"),))
        return sentences(
            analysed_dataset(replace(dataset, signatures=None, trajectory=roots)), "fate_genes", "supported"
        )

    assert supported("D") and not supported("C")
