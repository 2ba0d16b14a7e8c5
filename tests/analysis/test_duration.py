"""How much is inherited, and for how long."""

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

from benchmarks.calibration.lineages import of_families, redrawn_labels, simulated_lineage, some_clades, trait
from benchmarks.calibration.power import scales_of
from phylovision_cli.analysis.inheritance.shared_states import sisters_alike
from phylovision_cli.report.findings.summary import summarise
from phylovision_cli.stats.correlogram import FAR, Correlogram, duration_calls, duration_p
from phylovision_cli.stats.gene_test import gene_statistics, on_each_graph
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.significance import combined_p
from phylovision_cli.stats.tree_model import TreeModel
from tests.analysis.test_drift import inherited, plain_kinship, residual_form
from tests.support import analysed, sentences
from tests.trees import ancestry, every_shape, random_tree, seeds, small_trees


def assert_likeness_is_that_of_all_pairs(tree, seed):
    traits = inherited(tree, 2, 0.5, seed)
    traits[1, ::5] = np.nan
    above = ancestry(tree)[tree.leaves]
    parting_size = np.where(above[:, None] & above, tree.leaf_count, np.inf).min(axis=2)
    curves = Correlogram(tree).curves(traits)
    for place, values in enumerate(stats.zscore(traits, axis=1, nan_policy="omit")):
        products = np.where(np.eye(len(values)), np.nan, np.outer(values, values))
        for pool, likeness in enumerate(curves.likeness[:, place]):
            pooled = products[(parting_size > 4**pool) & (parting_size <= 4 ** (pool + 1)) & ~np.isnan(products)]
            assert curves.pairs[pool, :, place].sum() == len(pooled)
            assert likeness == pytest.approx(pooled.mean() if len(pooled) else np.nan, nan_ok=True, abs=1e-9)


@every_shape
def test_likeness_is_that_of_all_pairs_on_every_shape(tree):
    assert_likeness_is_that_of_all_pairs(tree, 0)


@given(small_trees(90), seeds)
def test_likeness_is_that_of_all_pairs_on_random_trees(tree, seed):
    assert_likeness_is_that_of_all_pairs(tree, seed)


def test_the_far_variance_is_that_of_flipping_the_signs_of_small_clades():
    tree, random = random_tree(200, 2), np.random.default_rng(0)
    small = tree.leaf_count[(tree.leaf_count <= 16) & (tree.leaf_count[tree.parent] > 16)]
    values = random.exponential(size=200) ** 2 * random.choice([-1, 1], 200)
    flipped = values * np.repeat(random.choice([-1, 1], (4000, len(small))), small, axis=1)
    curves = Correlogram(tree).curves(flipped)
    assert curves.products[FAR].sum(axis=0).var() == pytest.approx(curves.far_variance.sum(axis=0).mean(), rel=0.15)


@pytest.fixture(scope="module")
def lineage():
    return simulated_lineage(1500, np.random.default_rng(0))


@pytest.mark.parametrize(("kind", "right"), [(trait, "lasting"), (of_families, "short-lived")])
def test_each_kind_of_trait_gets_its_own_call(lineage, kind, right):
    traits = kind(lineage.true, 0.4, np.random.default_rng(1), 100)
    calls = duration_calls(duration_p(Correlogram(lineage.given).curves(traits)))["duration"]
    assert (calls == right).sum() >= 85 and set(calls.dropna()) == {right}


def test_combined_p_values_are_cauchys_and_stay_uniform():
    random = np.random.default_rng(0)
    p_values = stats.norm.sf((random.normal(size=20_000) + random.normal(size=(3, 20_000))) / 2**0.5)
    expected = stats.cauchy.sf(stats.cauchy.isf(np.minimum(p_values, 0.99)).mean(axis=0))
    np.testing.assert_allclose(combined_p(p_values), expected, rtol=1e-6)
    assert 0.007 < np.mean(expected < 0.01) < 0.014
    assert combined_p(np.array([[0.0], [1.0]]))[0] < 1e-250
    np.testing.assert_allclose(combined_p(np.array([[0.02, np.nan], [np.nan, np.nan]])), [0.02, np.nan])


def test_several_scales_find_what_only_families_share():
    random = np.random.default_rng(0)
    lineage = simulated_lineage(500, random)
    traits, graphs = of_families(lineage.true, 0.4, random, 100).astype(np.float32), scales_of(lineage.given)
    arguments = traits.__getitem__, np.arange(100)
    alone, together = (
        gene_statistics(*arguments, some, Groups.single(500), "permutation") for some in (graphs[:1], graphs)
    )
    assert (alone["p_value"] < 0.001).sum() < 60 and (together["p_value"] < 0.001).sum() >= 95
    np.testing.assert_allclose(together[["c", "z"]], alone[["c", "z"]], rtol=1e-4, atol=1e-6)
    for graph, in_one_pass in zip(
        graphs, on_each_graph(*arguments, graphs, Groups.single(500), "permutation"), strict=True
    ):
        by_itself = gene_statistics(*arguments, [graph], Groups.single(500), "permutation")
        np.testing.assert_allclose(in_one_pass, by_itself, rtol=1e-4, atol=1e-6)


def test_the_observed_share_is_what_the_fit_does_not_leave_to_noise():
    tree, nothing = random_tree(80, 0), np.empty((0, 80))
    traits = inherited(tree, 5, 0.5, 0)
    found = TreeModel(tree, nothing).heritability(traits)
    noise = [y @ residual_form(tree, h, nothing)[0] @ y for y, h in zip(traits, found.h, strict=True)]
    np.testing.assert_allclose(found.observed, 1 - noise / (80 * traits.var(axis=1)), atol=1e-3)


def test_one_large_jump_gets_the_share_that_it_has():
    random = np.random.default_rng(0)
    tree = simulated_lineage(3000, random).given
    inside = stats.zscore(1.0 * some_clades(tree, 800, 1500, random), axis=1)
    share, low, high = plain_kinship(tree).heritability(inside + random.normal(size=3000), as_ranks=False)[:, 0]
    assert low <= share <= high and share == pytest.approx(0.5, abs=0.05)


def test_heritability_in_a_sample_of_a_large_tree_is_near_that_of_all():
    tree = random_tree(24_000, 0)
    traits = inherited(tree, 4, 0.4, 0)
    of_all = TreeModel(tree, np.empty((0, 24_000))).heritability(traits).as_reported()[0]
    np.testing.assert_allclose(plain_kinship(tree).heritability(traits, as_ranks=False)[0], of_all, atol=0.04)


def test_the_summary_says_how_much_and_for_how_long(lineage):
    random = np.random.default_rng(2)
    labels = np.array(list("ABCDEF"), dtype=object)[redrawn_labels(lineage.true, np.random.default_rng(3))]
    columns = {
        "deep": trait(lineage.true, 0.5, random)[0],
        "brief": of_families(lineage.true, 0.5, random)[0],
        "noise": random.normal(size=1500),
        "state": np.where(random.random(1500) < 0.15, "dividing", labels),
    }
    results = analysed(lineage.given, columns, proteins=("deep", "brief"))
    table = results.findings.tables["metadata"].set_index("variable")
    assert table.at["deep", "h_low"] < table.at["deep", "heritability"] < table.at["deep", "h_high"]
    assert table.at["deep", "heritability"] == pytest.approx(0.5, abs=0.12)
    assert table.loc[["noise", "state"], "heritability"].isna().all()
    percent = 5 * round(20 * table.at["deep", "heritability"])
    assert f"deep (at least about {percent}% of its variation is shared with relatives)" in sentences(
        results, "heritability"
    )
    assert sentences(results, "short_lived").endswith(" in brief.")
    durations = results.findings.tables["durations"].set_index("name")["duration"]
    assert durations["deep"] == "lasting" and "lasting" not in " ".join(summarise(results).as_table()["sentence"])
    best = results.findings.tables["states"].eval("excess = relatives_alike - by_chance").nlargest(1, "excess").iloc[0]
    said = sentences(results, "shared_state")
    assert f"{best.relatives_alike:.0%} of the sisters of a cell in {best.state} are in it too" in said
    assert f"against {best.by_chance:.0%} by chance" in said and "dividing" not in said


@given(small_trees(40), seeds)
def test_the_share_of_sisters_that_are_alike_equals_a_loop_over_cells(tree, seed):
    codes = np.random.default_rng(seed).integers(-1, 3, size=tree.n_leaves)
    above, shares = ancestry(tree)[tree.leaves], {state: [] for state in range(3)}
    for cell in np.flatnonzero(codes >= 0):
        sisters = above[:, tree.parent[tree.leaves[cell]]] & (codes >= 0) & (np.arange(tree.n_leaves) != cell)
        if sisters.any():
            shares[codes[cell]].append(np.mean(codes[sisters] == codes[cell]))
    expected = [np.mean(own) if own else np.nan for own in shares.values()]
    alike, _ = sisters_alike(tree, Groups(codes, list("abc")), Groups.single(tree.n_leaves))
    np.testing.assert_allclose(alike, expected)


def test_sisters_alike_by_chance_is_what_shuffling_within_samples_gives():
    tree, random = random_tree(60, 1), np.random.default_rng(0)
    samples = Groups.of_codes((np.arange(60) >= 25).astype(int))
    codes = (random.random(60) < np.where(samples.codes, 0.8, 0.3)).astype(int)
    _, as_one = sisters_alike(tree, Groups(codes, list("ab")), Groups.single(60))
    np.testing.assert_allclose(as_one, (np.bincount(codes) - 1) / 59)

    def shuffled():
        return Groups(np.concatenate([random.permutation(codes[:25]), random.permutation(codes[25:])]), list("ab"))

    alike, by_chance = np.mean([sisters_alike(tree, shuffled(), samples) for _ in range(400)], axis=0)
    np.testing.assert_allclose(alike, by_chance, atol=0.015)
    assert (by_chance > as_one + 0.05).all()


def test_the_far_tail_of_lasting_allows_for_the_skewness_of_a_few_large_clades():
    """A normal tail would call noise on so small a tree lasting about ten times too often."""
    tree, noise = random_tree(150, 1), np.random.default_rng(0).normal(size=(40_000, 150))
    assert np.mean(duration_p(Correlogram(tree).curves(noise))[1] < 0.001) < 0.002
