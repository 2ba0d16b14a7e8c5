from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, strategies
from scipy import sparse, stats

from phylovision_cli.stats.correlation import correlation_with_range
from phylovision_cli.stats.groups import Groups, auc_by_group
from phylovision_cli.stats.kinship import Kinship
from phylovision_cli.stats.ranks import average_ranks
from phylovision_cli.stats.rivals import Rival, RivalOnGraph, rival_table
from phylovision_cli.stats.significance import (
    empirical_p,
    false_discovery_rate,
    fitted_tail_p,
    three_moment_tail,
)
from phylovision_cli.stats.tree_neighbours import tree_graph
from tests.trees import random_tree, seeds


@given(seeds, strategies.integers(1, 30))
def test_average_ranks(seed, n_values):
    values = np.random.default_rng(seed).integers(n_values, size=(4, 25)).astype(float)
    assert (average_ranks(values) == stats.rankdata(values, axis=1)).all()
    signed = np.hstack([(values - n_values // 2) / 7, np.tile([-0.0, np.inf, -np.inf, 1e-42], (4, 1))]).astype(
        np.float32
    )
    assert (average_ranks(signed) == stats.rankdata(signed, axis=1)).all()


@given(seeds)
def test_auc_and_rank_sum_leave_out_unlabelled_cells(seed):
    random = np.random.default_rng(seed)
    values, codes = random.poisson(3, size=(2, 40)).astype(float), random.permutation(np.arange(40) % 4 - 1)
    auc, p_values = auc_by_group(values, average_ranks(values), Groups(codes, list("abc")))
    for row, group in np.ndindex(2, 3):
        own, others = values[row, codes == group], values[row, (codes != group) & (codes >= 0)]
        test = stats.mannwhitneyu(own, others, use_continuity=False, method="asymptotic")
        assert auc[row, group] == pytest.approx(test.statistic / (len(own) * len(others)))
        assert p_values[row, group] == pytest.approx(test.pvalue, rel=1e-5)


def test_fdr_ignores_what_was_not_tested():
    np.testing.assert_allclose(false_discovery_rate([0.01, np.nan, 0.04, 0.03]), [0.03, np.nan, 0.04, 0.04])
    np.testing.assert_allclose(false_discovery_rate([0.01, np.nan, 0.9], n_failed=2), [0.04, np.nan, 1])


def test_an_empirical_p_counts_draws_that_tie():
    assert list(empirical_p(np.array([2.0, 9.0]), np.array([1, 2 - 1e-9, 3]))) == [3 / 4, 1 / 4]


@pytest.mark.parametrize("shape", [4.5, 12, 400])
def test_the_tail_is_that_of_an_inverse_gamma(shape):
    mean, variance, skewness = stats.invgamma.stats(shape, moments="mvs")
    t = np.array([-50, -1, 0, 2, 12])
    np.testing.assert_allclose(three_moment_tail(t, skewness), stats.invgamma.sf(mean + t * variance**0.5, shape))
    np.testing.assert_allclose(three_moment_tail(t, np.array(-0.5)), stats.norm.sf(t))


def test_the_fitted_tail_agrees_with_the_draws_and_goes_on_smoothly_past_them():
    draws = np.random.default_rng(0).gamma(20, size=3000)
    common, rare = fitted_tail_p(np.array([25.0, 60.0]), draws)
    assert common == pytest.approx((draws >= 25).mean(), rel=0.1) and 0 < rare < 1e-6
    with_a_draw_past_it = fitted_tail_p(np.array([42.0]), np.append(draws, 42.1))
    assert with_a_draw_past_it == pytest.approx(fitted_tail_p(np.array([42.0]), draws), rel=0.35)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_correlation_and_its_range(form):
    random = np.random.default_rng(0)
    values, target, clade = random.poisson(1, size=(3, 60)).astype(float), random.normal(size=60), np.arange(60) // 15
    target[::7], values[2] = np.nan, 0
    table = correlation_with_range(form(values), target, Groups(clade, list("abcd")))
    for row in range(2):
        masks = [~np.isnan(target) & (clade != left_out) for left_out in range(-1, 4)]
        whole, *parts = (np.corrcoef(values[row, mask], target[mask])[0, 1] for mask in masks)
        np.testing.assert_allclose(table.loc[row], [whole, min(parts), max(parts)])
    assert table.loc[2].isna().all()


def rivals_among(values, chosen, columns, tree, k):
    rivals = [
        Rival.of_groups(name, one) if isinstance(one, Groups) else Rival.of_numbers(name, one[None])
        for name, one in columns.items()
    ]
    kinship = Kinship(tree, np.empty((0, tree.n_leaves)), Groups.single(tree.n_leaves))
    return rival_table(values.__getitem__, chosen, rivals, tree_graph(tree, k), kinship)


def test_the_rival_is_the_column_that_explains_most():
    random, cell = np.random.default_rng(0), np.arange(300)
    tissue, batch = cell // 100, random.integers(2, size=300)
    noise = random.normal(size=(3, 300))
    values = noise + np.array([2 * (tissue == 1), 2 * np.sin(cell / 8) + 1.5 * batch, 0 * cell])
    columns = {"tissue": Groups(tissue, list("abc")), "batch": Groups(batch, list("xy"))}
    table = rivals_among(values, np.array([True, True, False]), columns, random_tree(300, 0, "real"), 10)
    assert list(table["rival"][:2]) == ["tissue", "batch"] and list(table["confounded"]) == [True, False, False]
    left = sum(part.var() * 100 for part in values[0].reshape(3, 100)) / (300 - 3)
    assert table["rival_variance"][0] == pytest.approx(1 - left / values[0].var(ddof=1))
    assert table.loc[2, ["rival", "rival_variance"]].isna().all()


def test_sharing_is_scored_against_every_order_of_the_labels():
    graph, codes = tree_graph(random_tree(7, 1, "real"), 2), np.array([0, 0, 0, 1, 1, 2, 0])
    pairs = (graph.share + graph.share.T).toarray()
    numbers = np.random.default_rng(0).normal(size=(1, 7))
    for rival in (Rival.of_groups("label", Groups(codes, list("abc"))), Rival.of_numbers("number", numbers)):
        likeness = (rival.basis @ rival.basis.T).toarray()
        shared = [(pairs * likeness[np.ix_(order, order)]).sum() for order in permutations(range(7))]
        assert RivalOnGraph(rival, graph).sharing_z == pytest.approx((shared[0] - np.mean(shared)) / np.std(shared))


def test_a_number_can_be_the_rival_and_its_share_is_the_autocorrelation_that_goes_with_it():
    random, tree = np.random.default_rng(0), random_tree(300, 0, "real")
    size = np.sin(np.arange(300) / 20) + 0.5 * random.normal(size=300)
    values = stats.zscore(
        np.array([size + np.cos(np.arange(300) / 5) / 2 + random.normal(size=300), np.cos(np.arange(300) / 7)]), axis=1
    )
    table = rivals_among(values, np.ones(2, dtype=bool), {"size": size}, tree, 10)
    assert list(table["confounded"]) == [True, False] and table["rival_fdr"][0] < 1e-6
    share = tree_graph(tree, 10).share
    left, pairs = values[0] - np.polyval(np.polyfit(size, values[0], 1), size), share + share.T
    kept = left @ pairs @ left / (values[0] @ pairs @ values[0]) / (298 / 299) ** 2
    assert table["rival_autocorrelation"][0] == pytest.approx(1 - kept, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_a_column_that_relatives_do_not_share_is_no_rival_however_many_its_levels(seed):
    random, cell = np.random.default_rng(seed), np.arange(150)
    tree, every = random_tree(150, seed, "real"), np.ones(60, dtype=bool)
    well, batch = Groups(random.permutation(cell % 75), list(map(str, range(75)))), random.integers(2, size=150)
    values = random.normal(size=(60, 150)) + 1.5 * (cell < 50)
    alone = rivals_among(values, every, {"well": well}, tree, 12)
    assert (alone["rival_autocorrelation"] == 0).all()
    columns = {"well": well, "batch": Groups(batch, list("xy")), "tissue": Groups(cell // 50, list("abc"))}
    table = rivals_among(values + 3 * batch, every, columns, tree, 12)
    assert (table["rival"] == "tissue").mean() > 0.95 and (table["confounded"] == (table["rival"] == "tissue")).all()


def test_a_rivals_p_allows_for_its_choice_among_the_columns_that_relatives_share():
    random, tree = np.random.default_rng(0), random_tree(300, 0, "real")
    tissue, every = np.arange(300) // 60, np.ones(1, dtype=bool)
    values = (tissue % 2 + random.normal(size=300))[None]
    alone = {"tissue": Groups.of_codes(tissue)}
    shared = {f"clade {cut}": Groups.of_codes(np.arange(300) < cut) for cut in (25, 280)}
    unshared = {"well": Groups.of_codes(random.integers(3, size=300))}
    first, second = (rivals_among(values, every, columns, tree, 12) for columns in (alone, alone | shared | unshared))
    assert second["rival"][0] == "tissue" and second["rival_fdr"][0] == pytest.approx(3 * first["rival_fdr"][0], abs=0)
