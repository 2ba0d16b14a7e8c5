"""Whether a module is a program, on residuals whose structure is known."""

import numpy as np
import pytest
from hypothesis import given, strategies

from benchmarks.calibration.lineages import simulated_lineage, trait
from phylovision_cli.analysis.inheritance.modules import coherence as module
from phylovision_cli.analysis.inheritance.modules.coherence import coherence
from phylovision_cli.stats.tree_model import TreeModel, drifting_traits
from phylovision_cli.stats.tree_neighbours import tree_graph
from tests.analysis.test_drift import plain_kinship
from tests.trees import small_trees

N_CELLS, N_GENES, SIZE = 500, 400, 40
IN_MODULE = np.arange(N_GENES) < SIZE


@pytest.fixture(scope="module")
def lineage():
    return simulated_lineage(N_CELLS, np.random.default_rng(0))


def row_of(lineage, values):
    """Return the row of a module that holds the first genes."""
    signs, bins, is_heritable = IN_MODULE[None].astype(np.int8), np.zeros(N_GENES, int), np.ones(N_GENES, bool)
    graph, kinship = tree_graph(lineage.given, 22), plain_kinship(lineage.given)
    return coherence(signs, bins, is_heritable, values.astype(np.float32).__getitem__, graph, kinship, 22).iloc[0]


def test_an_axis_that_all_genes_share_makes_no_program_but_one_of_its_own_does(lineage):
    random = np.random.default_rng(1)
    values = trait(lineage.true, 0.3, random, N_GENES) + 0.25 * random.normal(size=N_CELLS)
    weak = row_of(lineage, values)
    assert weak["r_kin"] > 0.4 and weak["p_value"] < 1e-6 and not weak["coherent"]
    assert row_of(lineage, values + 0.6 * IN_MODULE[:, None] * trait(lineage.true, 0.5, random))["coherent"]


def test_the_z_is_against_the_halves_of_random_sets_of_the_other_genes(lineage):
    random, kinship = np.random.default_rng(2), plain_kinship(lineage.given)
    values = random.normal(size=(N_GENES, N_CELLS)) + 0.3 * IN_MODULE[:, None] * random.normal(size=N_CELLS)
    sets = np.array([random.choice(np.flatnonzero(~IN_MODULE), SIZE, replace=False) for _ in range(300)])
    by_chance = kinship.paired_association(values[sets[:, ::2]].sum(axis=1), values[sets[:, 1::2]].sum(axis=1))[0]
    own = kinship.paired_association(values[:SIZE:2].sum(axis=0)[None], values[1:SIZE:2].sum(axis=0)[None])[0][0]
    row = row_of(lineage, values)
    assert row["r_kin"] == pytest.approx(own, abs=1e-3)
    assert row["coherence_z"] == pytest.approx((own - by_chance.mean()) / by_chance.std(), rel=0.3)


def test_a_random_set_matches_the_bins_and_borrows_from_the_next_where_one_runs_out():
    bins, own = np.repeat([0, 1, 2], [4, 10, 10]), np.zeros(24, dtype=np.int8)
    own[[0, 1, 2, 4, 20]] = [1, 1, 1, 1, -1]
    drawn = module._sets_like(own, own == 0, bins, np.random.default_rng(0))[0]
    assert not (drawn * own).any() and list(np.bincount(bins, drawn)) == [1, 3, -1]


def test_misplaced_cells_that_go_unseen_are_allowed_for(lineage, monkeypatch):
    """The genes mark one clade, and only its misplaced cells tie the two halves together."""
    random = np.random.default_rng(3)
    values = random.normal(size=(N_GENES, N_CELLS))
    misplaced = random.choice(N_CELLS, 50, replace=False)
    values[np.ix_(IN_MODULE, misplaced)] += random.choice([-0.7, 0.7], 50)
    seen = np.isin(np.arange(N_CELLS), misplaced[:30])
    monkeypatch.setattr(module, "out_of_place", lambda *_: seen[None])
    with monkeypatch.context() as patch:
        patch.setattr(module, "WEAK_R_KIN", 0)
        assert not row_of(lineage, values)["coherent"]
        patch.setattr(module, "allowing_for_misplaced", min)
        assert row_of(lineage, values)["coherent"]
    # The halves are weakly correlated, so the guard against that stops the module by itself too.
    monkeypatch.setattr(module, "allowing_for_misplaced", min)
    assert not row_of(lineage, values)["coherent"]


def test_a_program_in_which_sisters_hardly_differ_is_found_by_its_inherited_part(lineage):
    random, tree = np.random.default_rng(4), lineage.given
    values = random.normal(size=(N_GENES, N_CELLS))
    # Programs that are not inherited make the random sets erratic.
    values[SIZE:] += np.repeat(random.normal(size=(6, N_CELLS)), 60, axis=0) * random.choice([-1, 1], (360, 1))
    values[:SIZE] += 0.7 * drifting_traits(tree, 1, random)
    row = row_of(lineage, values)
    assert row["coherence_z"] < 4 and row["inherited_t"] > 3 and row["coherent"]


@given(small_trees(40), strategies.floats(0.05, 0.95))
def test_a_contrasts_inherited_share_is_what_white_noise_does_not_give_it(tree, h):
    model, each_cell = TreeModel(tree, np.empty((0, tree.n_leaves))), np.eye(tree.n_leaves)
    of_noise = np.square(model.contrasts(each_cell, np.full(tree.n_leaves, h))).sum(axis=0)
    np.testing.assert_allclose(model.inherited_shares(h), 1 - of_noise, atol=1e-9)
