"""The tree model and the tests built on it, against dense algebra."""

import numpy as np
import pytest
from hypothesis import given
from scipy import special, stats

from phylovision_cli.simulation.trees import grow_tree
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.kinship import Kinship
from phylovision_cli.stats.projection import Adjustment, depth_basis
from phylovision_cli.stats.tree_model import GRID, TreeModel, drifting_traits
from tests.trees import SHAPES, ancestry, every_shape, ladder, random_tree, seeds, small_trees, star


def drift_covariance(tree):
    """The length that two cells' paths share, without their own branches, scaled to a variance of 1 among cells."""
    above = ancestry(tree)[tree.leaves]
    shared = (above * tree.length * ~tree.is_leaf) @ above.T
    n = tree.n_leaves
    variance = (shared.trace() - shared.sum() / n) / (n - 1)
    return shared / variance if variance > 1e-12 else 0 * shared


def covariance(tree, h):
    return np.eye(tree.n_leaves) + h / (1 - h) * drift_covariance(tree)


def residual_form(tree, h, covariates):
    """The matrix P of the restricted likelihood, and its log determinants."""
    x, inverse = np.column_stack([np.ones(tree.n_leaves), covariates.T]), np.linalg.inv(covariance(tree, h))
    among = x.T @ inverse @ x
    determinants = np.linalg.slogdet(among)[1] - np.linalg.slogdet(inverse)[1]
    return inverse - inverse @ x @ np.linalg.solve(among, x.T @ inverse), determinants


def slow_likelihood(tree, h, covariates, y):
    form, determinants = residual_form(tree, h, covariates)
    return -(determinants + (tree.n_leaves - 1 - len(covariates)) * np.log(y @ form @ y)) / 2


def slow_contrasts(tree, h, y):
    """For each inner node in preorder, each child against its earlier sisters."""
    drift, lengths = h / (1 - h), tree.length * ~tree.is_leaf
    n, below = tree.n_leaves, tree.leaf_count
    lengths = lengths / (lengths @ (below * (n - below)) / (n * (n - 1)) or 1)
    mean, variance, contrasts = np.zeros(tree.n_nodes), np.ones(tree.n_nodes), {}
    mean[tree.leaves] = y
    for node in np.flatnonzero(~tree.is_leaf)[::-1]:
        children = tree.children[node]
        weight, means = 1 / (variance[children] + drift * lengths[children]), mean[children]
        contrasts[node] = [
            (means[k] - np.average(means[:k], weights=weight[:k])) / np.sqrt(1 / weight[k] + 1 / weight[:k].sum())
            for k in range(1, len(children))
        ]
        mean[node], variance[node] = np.average(means, weights=weight), 1 / weight.sum()
    return [np.array(contrasts[node]) for node in sorted(contrasts) if contrasts[node]]


def inherited(tree, count, h, seed):
    random = np.random.default_rng(seed)
    noise = random.normal(size=(count, tree.n_leaves))
    return np.sqrt(h) * drifting_traits(tree, count, random) + np.sqrt(1 - h) * noise


def plain_kinship(tree, depth=None):
    return Kinship(tree, np.empty((0, tree.n_leaves)) if depth is None else depth, Groups.single(tree.n_leaves))


def assert_equals_dense_algebra(tree, n_covariates, seed):
    model = TreeModel(tree, np.random.default_rng(seed).normal(size=(n_covariates, tree.n_leaves)))
    traits = 3 + inherited(tree, 3, 0.5, seed + 1)
    expected = [[slow_likelihood(tree, h, model.covariates, y) for y in traits] for h in GRID]
    np.testing.assert_allclose(model.profile(traits)[0], expected, rtol=1e-8, atol=1e-8)
    for h in (0, 0.3, 0.95):
        contrasts = model.contrasts(traits, np.full(3, h))
        form, _ = residual_form(tree, h, model.covariates)
        np.testing.assert_allclose(contrasts @ contrasts.T, traits @ form @ traits.T, rtol=1e-7, atol=1e-7)
        left = model.residual_squares(traits, np.full(3, h))
        np.testing.assert_allclose(left, np.diag(traits @ form @ traits.T), rtol=1e-7, atol=1e-7)


@every_shape
@pytest.mark.parametrize("n_covariates", [0, 3])
@pytest.mark.parametrize("least_in_a_level", [0, 10**9], ids=["by levels", "solved"])
def test_the_model_equals_dense_algebra_on_every_shape(tree, n_covariates, least_in_a_level, monkeypatch):
    monkeypatch.setattr("phylovision_cli.stats.tree_model._LEAST_IN_A_LEVEL", least_in_a_level)
    assert_equals_dense_algebra(tree, n_covariates, 0)


@given(small_trees(14, 6), seeds)
def test_the_model_equals_dense_algebra_on_random_trees(tree, seed):
    assert_equals_dense_algebra(tree, seed % 3, seed)


@every_shape
def test_contrasts_are_those_between_sisters(tree):
    traits, h = inherited(tree, 2, 0.5, 0), np.array([0.2, 0.7])
    model = TreeModel(tree, np.empty((0, tree.n_leaves)))
    for found, y, own_h in zip(model.contrasts(traits, h), traits, h, strict=True):
        by_node = slow_contrasts(tree, own_h, y)
        np.testing.assert_allclose(found, np.concatenate(by_node), atol=1e-8)
        assert list(model.contrasts_per_node) == [len(one) for one in by_node]


def test_h_is_the_maximum_of_the_likelihood_and_its_interval_ends_where_that_falls_by_1_92():
    tree, none = random_tree(150, 2, "real"), np.empty((0, 150))
    (y,) = traits = inherited(tree, 1, 0.4, 0)
    (h,), (low,), (high,), _ = TreeModel(tree, none).heritability(traits)
    fine = np.linspace(0.01, 0.95, 95)
    curve = np.array([slow_likelihood(tree, one, none, y) for one in fine])
    plausible = fine[curve > curve.max() - 1.92]
    np.testing.assert_allclose([h, low, high], [fine[curve.argmax()], plausible[0], plausible[-1]], atol=0.03)
    assert TreeModel(star(30), np.empty((0, 30))).heritability(traits[:, :30]).h == 0


def test_drifting_traits_have_the_models_covariance():
    tree = SHAPES["real"]
    traits = drifting_traits(tree, 40_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.cov(traits.T), drift_covariance(tree), atol=0.15)


def test_a_tree_of_any_depth_is_no_trouble():
    tree = ladder(3000)
    assert 0.3 < TreeModel(tree, np.empty((0, 3000))).heritability(inherited(tree, 1, 0.6, 0)).h < 0.9


def slow_association(tree, first, second):
    known = ~np.isnan(first + second)
    tree, units = tree.pruned(known), []
    for values in (first[known], second[known]):
        scores = special.ndtri((stats.rankdata(values) - 0.5) / len(values))
        (h,) = TreeModel(tree, np.empty((0, len(values)))).heritability(scores[None]).h
        by_node = slow_contrasts(tree, h, scores)
        units.append([one / np.sqrt(np.mean(np.concatenate(by_node) ** 2)) for one in by_node])
    products = [u * v for u, v in zip(*units, strict=True)]
    votes = np.array([one.sum() / np.sqrt(len(one)) for one in products])
    return np.concatenate(products).mean(), 2 * stats.norm.sf(abs(votes.sum()) / np.sqrt(votes @ votes))


@pytest.mark.parametrize("shape", ["ladder", "whole", "zeros", "real"])
def test_paired_association_gives_each_node_one_vote_among_the_chosen_cells(shape):
    tree = SHAPES[shape]
    first, second = inherited(tree, 4, 0.5, 0).reshape(2, 2, -1)
    first[:, ::7], second[1] = np.nan, second[1] + first[1]
    found = np.column_stack(plain_kinship(tree).paired_association(first, second, ~np.isnan(first[0])))
    expected = [slow_association(tree, a, b) for a, b in zip(first, second, strict=True)]
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_an_unresolved_tree_or_a_constant_gives_no_test():
    traits = np.random.default_rng(0).normal(size=(2, 60))
    assert np.isnan(plain_kinship(star(60)).paired_association(traits, traits)).all()
    assert np.isnan(plain_kinship(SHAPES["real"]).paired_association(traits, np.ones((2, 60)))).all()


def test_traits_that_only_drift_are_seldom_called_and_those_that_go_together_nearly_always():
    tree = random_tree(600, 3, "real")
    first, second = inherited(tree, 400, 0.9, 0).reshape(2, 200, -1)

    def called(first, second):
        r_kin, p_values = plain_kinship(tree).paired_association(first, second)
        return np.mean((p_values < 0.05) & (np.abs(r_kin) >= 0.1))

    assert np.mean(stats.pearsonr(first, second, axis=1).pvalue < 0.05) > 0.4
    assert called(first, second) <= 0.05
    assert called(first, 0.25 * first + np.sqrt(1 - 0.25**2) * second) >= 0.95


def test_two_traits_that_share_only_depth_are_not_associated():
    tree = random_tree(600, 3, "real")
    log_depth, first, second = inherited(tree, 3, 0.5, 1)[:, None]
    first, second = first + log_depth, second + log_depth
    assert plain_kinship(tree).paired_association(first, second)[1] < 1e-6
    assert plain_kinship(tree, depth_basis(np.exp(log_depth[0]))).paired_association(first, second)[1] > 0.05


def test_the_test_of_an_explanation_is_the_f_test_of_generalised_least_squares():
    tree, none = SHAPES["real"], np.empty((0, 60))
    explanation, (y,) = inherited(tree, 2, 0.5, 0), inherited(tree, 1, 0.5, 1)
    y = special.ndtri((stats.rankdata(y + explanation[0] / 2) - 0.5) / 60)
    (h,) = TreeModel(tree, none).heritability(y[None]).h
    before, after = (y @ residual_form(tree, h, covariates)[0] @ y for covariates in (none, explanation))
    expected = stats.f.sf((before - after) / 2 / (after / 57), 2, 57)
    assert plain_kinship(tree).explanation_p(y[None], explanation) == pytest.approx(expected)


def test_adjusting_leaves_the_residual_of_a_cubic_in_log_depth_and_the_groups():
    random, groups = np.random.default_rng(0), Groups(np.arange(400) % 3, list("abc"))
    totals, values = random.lognormal(8, size=400), random.normal(size=(2, 400))
    logs = np.clip(np.log(totals), *np.percentile(np.log(totals), [0.5, 99.5]))
    design = np.column_stack([groups.one_hot.toarray(), logs, logs**2, logs**3])
    expected = values - (design @ np.linalg.lstsq(design, values.T, rcond=None)[0]).T
    np.testing.assert_allclose(Adjustment(depth_basis(totals), groups)(values), expected, atol=1e-8)
    assert len(depth_basis(np.full(400, 1e4))) == 0


def test_r_kin_does_not_sink_as_the_tree_grows():
    random = np.random.default_rng(0)
    found = []
    for tree in (grow_tree(n_cells, random)[0] for n_cells in (2000, 30_000)):
        first, second = drifting_traits(tree, 1, random) + 0.5 * random.normal(size=(2, 1, tree.n_leaves))
        unrelated = drifting_traits(tree, 1, random) + 0.5 * random.normal(size=second.shape)
        found.append(
            plain_kinship(tree).paired_association(np.vstack([first, first]), np.vstack([second, unrelated]))[0]
        )
    (small, _), (large, unrelated) = found
    assert large > 0.9 * small > 0.1 and abs(unrelated) < 0.07
