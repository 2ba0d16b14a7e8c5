"""The test for a step on a branch, against dense algebra and on planted steps."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from benchmarks.calibration.lineages import simulated_lineage, some_clades, trait
from phylovision_cli.stats.branch_shifts import Branches, ShiftTest
from phylovision_cli.stats.ranks import normal_scores
from phylovision_cli.stats.tree_model import GRID, shared_lengths
from tests.analysis.test_drift import covariance, inherited
from tests.support import analysed, sentences
from tests.trees import SHAPES, ancestry, random_tree


def slow_step(tree, node, h, y):
    """Generalised least squares on the mean and the clade: the step, its t, its own drift, and the likelihood."""
    x = np.column_stack([np.ones(tree.n_leaves), ancestry(tree)[tree.leaves, node]])
    inverse, freedom = np.linalg.inv(covariance(tree, h)), tree.n_leaves - 2
    among = x.T @ inverse @ x
    fitted = np.linalg.solve(among, x.T @ inverse @ y)
    left, variance = (y - x @ fitted) @ inverse @ (y - x @ fitted), np.linalg.inv(among)[1, 1]
    likelihood = (np.linalg.slogdet(inverse)[1] - np.linalg.slogdet(among)[1] - freedom * np.log(left)) / 2
    own_share = h / (1 - h) * shared_lengths(tree)[node] / variance
    return fitted[1], fitted[1] / np.sqrt(variance * left / freedom), own_share, likelihood


@pytest.mark.parametrize("shape", ["ladder", "whole", "zeros", "real"])
def test_steps_equal_dense_algebra(shape):
    tree = SHAPES[shape]
    branches, y = Branches(tree), 2 + inherited(tree, 1, 0.5, 0)
    sizes = tree.leaf_count
    assert sorted(branches.nodes) == list(np.flatnonzero((sizes >= 10) & (sizes <= tree.n_leaves - 10))) != []
    expected = [[slow_step(tree, node, h, y[0]) for node in branches.nodes] for h in GRID[::6]]
    found = np.stack(branches.steps(y), axis=-1)[::6, :, 0]
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-7)


def test_the_p_is_averaged_over_h_and_the_length_of_the_branch():
    tree = random_tree(60, 1, "real")
    y = inherited(tree, 1, 0.2, 3) + 2 * some_clades(tree, 12, 25, np.random.default_rng(0))
    test = ShiftTest(tree)
    (node,), _, (p_value,) = test(y)

    def slow_p(lengths):
        _, t, own, likelihood = np.array(
            [slow_step(type(tree)(tree.parent, lengths, tree.leaf_names), node, h, y[0]) for h in GRID]
        ).T
        tail = integrate.quad_vec(lambda x: np.exp(-x) * 2 * stats.t.sf(abs(t) / np.sqrt(1 - own + own * x), 58), 0, 60)
        return test.n_branches * special.softmax(likelihood) @ tail[0]

    height = np.sqrt(tree.leaf_count - 1)
    expected = max(slow_p(tree.length), slow_p(np.append(0, height[tree.parent[1:]] - height[1:])))
    assert p_value == pytest.approx(expected, rel=0.02) and p_value < 0.5


@pytest.mark.parametrize("h", [0, 0.08, 0.5])
def test_drift_is_seldom_called_a_shift(h):
    random = np.random.default_rng(0)
    lineage = simulated_lineage(400, random)
    assert np.mean(ShiftTest(lineage.given)(normal_scores(trait(lineage.true, h, random, 200)))[2] < 0.05) <= 0.06


def columns_with_a_step(n_cells):
    random = np.random.default_rng(1)
    tree = simulated_lineage(n_cells, random).given
    inside = some_clades(tree, 25, 40, random)[0]
    stepped = random.normal(size=n_cells) - 2.5 * inside
    columns = {"stepped": stepped, "flat": random.normal(size=n_cells), "rare": 1.0 * inside}
    return tree, inside, columns | {"gappy": np.where(random.random(n_cells) < 0.1, np.nan, stepped)}


def test_a_planted_step_is_found_on_its_branch_and_told():
    tree, inside, columns = columns_with_a_step(400)
    results = analysed(tree, columns)
    shifts = results.findings.tables["shifts"].set_index("name")
    assert set(shifts.index) == {"stepped", "gappy", "flat"} and shifts.at["flat", "fdr"] > 0.05
    for row in shifts.loc[["stepped", "gappy"]].itertuples():
        assert (row.first_cell, row.last_cell) == tuple(results.cells[np.flatnonzero(inside)[[0, -1]]])
        assert row.shift < -1 and row.fdr < 1e-3
    assert f"one clade of {inside.sum()} cells" in sentences(results, "shift") and "stepped falls" in sentences(
        results, "shift"
    )


def test_a_small_tree_gets_no_p():
    tree, _, columns = columns_with_a_step(200)
    results = analysed(tree, columns)
    shifts = results.findings.tables["shifts"]
    assert len(shifts) == 3 and pd.isna(shifts[["p_value", "fdr"]]).all(axis=None) and not sentences(results, "shift")
