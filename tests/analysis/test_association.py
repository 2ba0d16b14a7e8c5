"""The test of association with a column agrees with dense algebra, and each of its guards does its job."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats

from phylovision_cli.analysis.experiments.trait.effects import TraitTest, effects_table
from phylovision_cli.model.expression import Expression
from phylovision_cli.stats import kinship as kinship_module
from phylovision_cli.stats.association import AssociationTest, with_numbers
from phylovision_cli.stats.gene_sets import summed_sets
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.kinship import Kinship
from phylovision_cli.stats.misplaced import out_of_place
from phylovision_cli.stats.projection import depth_basis
from phylovision_cli.stats.ranks import normal_scores, standardised
from phylovision_cli.stats.residuals import linear_values, residuals_under
from phylovision_cli.stats.tree_model import GRID
from phylovision_cli.stats.tree_neighbours import tree_graph
from phylovision_cli.stats.workers import SERIAL
from tests.analysis.test_drift import inherited, residual_form, slow_contrasts, slow_likelihood
from tests.support import random_expression
from tests.trees import SHAPES, random_tree, star


def kinship_of(tree, within=None):
    return Kinship(tree, np.empty((0, tree.n_leaves)), within or Groups.single(tree.n_leaves))


def everywhere(tree):
    return np.ones(tree.n_leaves, dtype=bool)


def slow_among_relatives(tree, x, y, covariates):
    """Return r_kin and its p-value from the dense covariance of the cells at each heritability."""
    forms = [residual_form(tree, h, covariates)[0] for h in GRID]
    r = np.array([x @ form @ y / np.sqrt((x @ form @ x) * (y @ form @ y)) for form in forms])
    freedom = len(x) - 2 - len(covariates)
    p_values = 2 * stats.t.sf(np.abs(r) * np.sqrt(freedom / (1 - r**2)), freedom)
    weights = special.softmax([slow_likelihood(tree, h, np.vstack([covariates, x]), y) for h in GRID])
    best = GRID[np.argmax([slow_likelihood(tree, h, covariates, y) for h in GRID])]
    u, v, *others = (np.concatenate(slow_contrasts(tree, best, row)) for row in (x, y, *covariates))
    for other in others:
        u, v = (one - other * (one @ other) / (other @ other) for one in (u, v))
    return weights @ r, max(weights @ p_values, 2 * stats.norm.sf(abs(u @ v) / np.linalg.norm(u * v)))


@pytest.mark.parametrize(("shape", "n_groups"), [("ladder", 1), ("real", 1), ("whole", 2)])
def test_the_test_agrees_with_dense_algebra(shape, n_groups):
    tree = SHAPES[shape]
    groups, is_placed = np.arange(tree.n_leaves) % n_groups, np.arange(tree.n_leaves) % 7 > 0
    x, *values = inherited(tree, 4, 0.6, 0)
    values = np.array([values[0] + x, values[1] - x / 2, values[2]])
    found = AssociationTest(kinship_of(tree, Groups.of_codes(groups)), x[None], is_placed)(values)[:, :, 0]
    covariates = np.eye(n_groups)[1:, groups]
    for y, (r_kin, p_value) in zip(values, found.T, strict=True):
        r, p = slow_among_relatives(tree, x, y, covariates)
        r_placed, p_placed = slow_among_relatives(
            tree.pruned(is_placed), x[is_placed], y[is_placed], covariates[:, is_placed]
        )
        plain = np.linalg.lstsq(np.vstack([x, np.ones_like(x), covariates]).T, y, rcond=None)[0][0]
        assert r_kin == pytest.approx(r)
        assert p_value == pytest.approx(max(p, p_placed) if min(plain * r, plain * r_placed) > 0 else 1, rel=1e-5)
    assert found[1, 0] < 0.05


@pytest.fixture(scope="module")
def tree():
    return random_tree(400, 3, "real")


def test_drift_is_seldom_called_and_a_true_effect_nearly_always(tree):
    x, values = inherited(tree, 1, 0.9, 0), inherited(tree, 200, 0.9, 1)
    test = AssociationTest(kinship_of(tree), x, everywhere(tree))
    assert np.mean(stats.pearsonr(x, values, axis=1).pvalue < 0.05) > 0.4
    assert np.mean(test(values)[1] < 0.05) <= 0.06
    assert np.mean(test(values + 0.6 * x)[1] < 0.05) >= 0.8


def test_one_event_in_one_clade_is_no_association(tree):
    node, cells = np.abs(tree.leaf_count - 80).argmin(), np.arange(tree.n_leaves)
    inside = 1.0 * ((cells >= tree.first_leaf[node]) & (cells < tree.first_leaf[node] + tree.leaf_count[node]))
    values = 3 * inside + np.random.default_rng(0).normal(size=(20, tree.n_leaves))
    assert np.median(AssociationTest(kinship_of(tree), inside[None], everywhere(tree))(values)[1]) > 0.05


def test_an_effect_among_relatives_against_the_plain_one_is_not_called(tree):
    shared, own = inherited(tree, 1, 1, 0), 0.4 * np.random.default_rng(0).normal(size=(1, tree.n_leaves))
    r_kin, p_value = AssociationTest(kinship_of(tree), shared + own, everywhere(tree))(shared - own)[:, 0, 0]
    assert np.corrcoef(shared + own, shared - own)[0, 1] > 0.3 and r_kin < -0.3 and p_value == 1


def test_misplaced_cells_are_found_and_make_no_association(tree):
    random, values = np.random.default_rng(0), inherited(tree, 310, 0.8, 2)
    moved = random.choice(tree.n_leaves, 40, replace=False)
    values[:, moved] = values[:, np.roll(moved, 1)]
    traits, genes = values[:10], values[10:]
    every = np.ones((1, len(genes)), dtype=bool)
    (seen,) = out_of_place(every, np.arange(len(genes)), genes.__getitem__, tree_graph(tree, 20), SERIAL)
    unguarded, guarded = (
        np.mean(AssociationTest(kinship_of(tree), traits, cells)(genes)[1] < 0.01)
        for cells in (everywhere(tree), ~seen)
    )
    assert seen[moved].mean() > 0.7 and guarded < 0.012 and unguarded > 2 * guarded


def test_missing_numbers_are_left_out_and_what_cannot_be_told_is_empty(tree):
    numbers, values = inherited(tree, 2, 0.5, 0), np.vstack([inherited(tree, 1, 0.5, 1), np.ones(tree.n_leaves)])
    known = np.arange(tree.n_leaves) % 3 > 0
    numbers[0, ~known] = np.nan
    found = with_numbers(kinship_of(tree), lambda cells: values[:, cells], 2, numbers, everywhere(tree))
    alone = AssociationTest(kinship_of(tree.pruned(known)), normal_scores(numbers[:1, known]), known[known])
    np.testing.assert_allclose(found[:, :, :1], alone(values[:, known]))
    assert np.isnan(found[:, 1]).all() and not np.isnan(found[:, 0]).any()
    on_star = with_numbers(kinship_of(star(400)), lambda cells: values[:, cells], 2, numbers, everywhere(tree))
    assert np.isnan(on_star).all()


def test_a_rare_level_survives_the_thinning_of_a_large_tree(tree, monkeypatch):
    monkeypatch.setattr(kinship_module, "MOST_ASSOCIATED", 40)
    is_rare = np.arange(tree.n_leaves) % 10 == 5  # The even sample takes none of these.
    values = standardised(2 * is_rare + np.random.default_rng(0).normal(size=(1, tree.n_leaves)))
    test = TraitTest(
        pd.Series(np.where(is_rare, "liver", "lung"), dtype="category"), kinship_of(tree), everywhere(tree)
    )
    r, _, r_kin, p_value = test(values)[:, 0, test.levels.index("liver")]
    assert r == pytest.approx(np.corrcoef(is_rare, values)[0, 1], abs=1e-5) and r_kin > 0.4 and p_value < 1e-4


def test_traits_that_share_their_fits_have_the_rows_that_they_have_alone(tree):
    random, n_cells = np.random.default_rng(0), tree.n_leaves
    values, numbers = standardised(random.normal(size=(4, n_cells))), pd.Series(random.normal(size=n_cells))
    columns = {
        "number": numbers,
        "with gaps": numbers.where(numbers.index % 7 > 0),
        "site": pd.Series(random.choice(["liver", "lung"], n_cells), dtype="category"),
    }
    tests = {name: TraitTest(one, kinship_of(tree), np.arange(n_cells) % 9 > 0) for name, one in columns.items()}
    assert tests["number"].cells_key == tests["site"].cells_key != tests["with gaps"].cells_key
    genes = {"gene": (pd.Index(list("abcd")), values.__getitem__)}
    alone = [effects_table({name: test}, genes, SERIAL, n_cells) for name, test in tests.items()]
    pd.testing.assert_frame_equal(effects_table(tests, genes, SERIAL, n_cells), pd.concat(alone, ignore_index=True))


def test_a_set_is_the_sum_of_its_genes_standardised_values():
    expression, random = random_expression(80, 600), np.random.default_rng(0)
    weights = sparse.csr_array(random.choice([-1.0, 0, 0, 1], (3, 600)))
    genes, cells = np.arange(0, 600, 2), np.arange(80) % 4 > 0
    residuals = standardised(residuals_under("danb", expression)(genes))
    sums = summed_sets(weights, genes, linear_values(expression))
    np.testing.assert_allclose(sums, weights.toarray()[:, genes] @ residuals, atol=1e-3)
    logged = Expression(expression.genes, expression.logs(), "logged")
    shares = (expression.stored().toarray() / expression.depth[:, None])[cells][:, genes].T
    np.testing.assert_allclose(linear_values(logged, cells)(genes), standardised(shares), atol=1e-3)


def test_a_variable_and_a_number_that_share_only_depth_are_not_associated(tree):
    log_depth, values, numbers = np.random.default_rng(1).normal(size=(3, 1, tree.n_leaves))
    values, numbers, is_placed = values + log_depth, numbers + log_depth, np.ones(tree.n_leaves, dtype=bool)

    def p_value(depth):
        kinship = Kinship(tree, depth, Groups.single(tree.n_leaves), SERIAL)
        return with_numbers(kinship, lambda cells: values[:, cells], 1, numbers, is_placed)[1].item()

    assert p_value(np.empty((0, tree.n_leaves))) < 1e-6
    assert p_value(depth_basis(np.exp(log_depth[0]))) > 0.05
