import math
import re
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy import stats
from sklearn.linear_model import PoissonRegressor

from phylovision_cli.analysis.lineage.expansions.calls import call_expansions, candidate_expansions, expansion_p
from phylovision_cli.analysis.lineage.fitness import local_branching, mean_leaf_distance
from phylovision_cli.analysis.lineage.plasticity import fewest_changes
from phylovision_cli.analysis.lineage.transitions import phylogenetic_correlation
from phylovision_cli.model.tree import collapse_edges
from phylovision_cli.outputs.tables import to_newick
from phylovision_cli.simulation.trees import grow_tree
from phylovision_cli.stats.coupling import coupling
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.parsimony import parsimony
from phylovision_cli.stats.quasi_independence import route_tests
from phylovision_cli.stats.tree_neighbours import tree_graph
from tests.support import EXAMPLE_DATA, run
from tests.trees import every_shape, leaf_distances, node_distances, random_tree, seeds, small_trees


@every_shape
def test_fitness_is_the_discounted_length_of_the_tree(tree):
    distances, n = node_distances(tree), tree.n_leaves
    assert mean_leaf_distance(tree) == pytest.approx(leaf_distances(tree).sum() / (n * (n - 1)))
    tau = mean_leaf_distance(tree) / 16
    to_nearer_end = np.minimum(distances[:, 1:], distances[:, tree.parent[1:]])
    expected = np.exp(-to_nearer_end / tau) @ (1 - np.exp(-tree.length[1:] / tau))
    np.testing.assert_allclose(local_branching(tree, tau), expected, atol=1e-9)


@given(small_trees(12))
def test_expansion_p_is_the_share_of_divisions_as_uneven(tree):
    for node, p_value in enumerate(expansion_p(tree)[1:], start=1):
        n, k = tree.leaf_count[tree.parent[node]], tree.n_children[tree.parent[node]]
        as_large = sum(cuts[0] >= tree.leaf_count[node] for cuts in combinations(range(1, n), k - 1))
        assert p_value == pytest.approx(as_large / math.comb(n - 1, k - 1))


@given(small_trees(7), seeds)
def test_transitions_are_the_mean_over_all_best_labellings(tree, seed):
    codes = np.random.default_rng(seed).integers(-1, 3, size=tree.n_leaves)
    codes[0] = 0
    fixed = dict(zip(tree.leaves[codes >= 0], codes[codes >= 0], strict=True))
    labellings = np.array(
        list(product(*([fixed[node]] if node in fixed else range(3) for node in range(tree.n_nodes))))
    )
    changes = (labellings[:, 1:] != labellings[:, tree.parent[1:]]).sum(axis=1)
    for root in (None, 0, 1, 2):
        allowed = changes if root is None else np.where(labellings[:, 0] == root, changes, np.inf)
        best, found = np.eye(3)[labellings[allowed == allowed.min()]], parsimony(tree, codes, 3, root)
        np.testing.assert_allclose(found.states, best.mean(axis=0), atol=1e-12)
        expected = np.einsum("lea,leb->ab", best[:, tree.parent[1:]], best[:, 1:]) / len(best)
        np.testing.assert_allclose(found.transitions, expected, atol=1e-12)


@pytest.mark.slow
def test_transitions_sum_to_the_parsimony_score_on_100000_leaves_with_50_states():
    random = np.random.default_rng(0)
    tree = grow_tree(100_000, random)[0]
    tree = collapse_edges(tree, random.random(tree.n_nodes) < 0.6)
    codes = random.integers(-1, 50, size=tree.n_leaves)
    transitions = parsimony(tree, codes, 50).transitions
    assert np.isfinite(transitions).all() and transitions.sum() == pytest.approx(tree.n_nodes - 1)
    assert transitions.sum() - transitions.trace() == pytest.approx(fewest_changes(tree, codes)[0])


@settings(max_examples=10)
@given(seeds)
def test_routes_are_set_against_a_poisson_fit_with_one_factor_for_each_state(seed):
    transitions = np.random.default_rng(seed).integers(1, 30, size=(5, 5)).astype(float)
    first, second = pairs = np.triu_indices(5, 1)
    observed, design = (transitions + transitions.T)[pairs], np.eye(5)[first] + np.eye(5)[second]
    fitted = PoissonRegressor(alpha=0, fit_intercept=False, tol=1e-10).fit(design, observed).predict(design)
    expected, p_values, fdr = route_tests(transitions)
    np.testing.assert_allclose(expected[pairs], fitted, rtol=1e-5)
    np.testing.assert_allclose(p_values[pairs], stats.poisson.sf(observed - 1, fitted), rtol=1e-3)
    np.testing.assert_allclose(fdr.T[pairs], stats.false_discovery_control(p_values[pairs]))


@pytest.mark.parametrize("transitions", [[[9, 40], [2, 9]], [[9, 40, 30], [0, 9, 0], [0, 0, 9]], np.eye(3)])
def test_under_four_states_no_pair_can_stand_out(transitions):
    assert not (route_tests(np.array(transitions, dtype=float))[1] < 0.3).any()


@settings(max_examples=15)
@given(small_trees(8, 8), seeds)
def test_coupling_is_a_z_score_over_all_shuffles(tree, seed):
    codes = np.random.default_rng(seed).permutation([0, 0, 0, 1, 1, 2, -1, -1])
    distances = leaf_distances(tree)[np.ix_(codes >= 0, codes >= 0)]
    one_hot = np.eye(3)[list(permutations(codes[codes >= 0]))]
    sums, pairs = (np.einsum("pia,ij,pjb->pab", one_hot, matrix, one_hot) for matrix in (distances, 1 - np.eye(6)))
    means = sums / np.where(pairs > 0, pairs, np.nan)
    distance, z = coupling(tree, Groups(codes, list("abc")))
    np.testing.assert_allclose(distance, means[0], atol=1e-12)
    sd = means.std(axis=0)
    np.testing.assert_allclose(z, (means[0] - means.mean(axis=0)) / np.where(sd > 1e-9, sd, np.nan), atol=1e-6)


def test_phylogenetic_correlation_leaves_out_missing_cells_and_their_edges():
    graph = tree_graph(random_tree(60, 0), 5)
    values = np.random.default_rng(0).normal(size=(3, 60)) + np.arange(60) / 20
    values[2, ::4] = np.nan
    scaled = (values - np.nanmean(values, axis=1, keepdims=True)) / np.nanstd(values, axis=1, keepdims=True)
    for (a, b), found in np.ndenumerate(phylogenetic_correlation(values, graph)):
        products, pairs = np.outer(scaled[a], scaled[b]), (graph.share + graph.share.T).toarray()
        assert found == pytest.approx(np.nansum(pairs * products) / pairs[~np.isnan(products)].sum())


def test_a_planted_fast_clade_usually_ranks_first_and_is_always_fittest():
    first = []
    for seed in range(20):
        tree, is_fast = grow_tree(1000, np.random.default_rng(seed), fast_clade=True)
        index = local_branching(tree, mean_leaf_distance(tree) / 16)
        table = candidate_expansions(tree, call_expansions(tree), index[tree.leaves])
        fast_cells = tree.clade_sums(is_fast * 1)[table["node"]]
        is_planted = (fast_cells > 0.8 * table["n_cells"]).to_numpy()
        first.append(is_planted[0])
        assert is_planted[table["mean_fitness"].argmax()]
    assert np.mean(first) >= 0.75


def test_the_example_shows_its_fast_clade_its_one_way_routes_and_its_plastic_program(example):
    fast = pd.read_csv(EXAMPLE_DATA / "truth_cells.tsv", sep="\t", index_col="cell")["fast_clade"]
    best = example.table("expansions").iloc[0]
    inside = fast[example.table("cells", "cell").loc[best["first_cell"] : best["last_cell"]].index]
    assert inside.sum() == fast.sum() and inside.mean() > 0.8
    routes = example.table("transitions").query("variable == 'tissue'").set_index(["from", "to"])["count"]
    assert routes["primary", "liver"] >= 5 * routes["liver", "primary"] and routes["primary", "liver"] > 3
    signatures = example.table("signatures", "signature")
    assert signatures["plastic"]["PLANTED_FATE_A"] and not signatures["plastic"].filter(regex="HERITABLE|RANDOM").any()


@pytest.mark.parametrize("collapsed", [0, 0.5, 0.9])
def test_a_neutral_tree_is_not_said_to_be_under_selection(tmp_path, collapsed):
    random = np.random.default_rng(1)
    tree = grow_tree(600, random)[0]
    (tmp_path / "t.nwk").write_text(to_newick(collapse_edges(tree, random.random(tree.n_nodes) < collapsed)))
    output = run(tmp_path / "r.html", "-t", tmp_path / "t.nwk")
    assert len(output.table("expansions")) and set(output.table("findings")["grade"]) == {"untested"}
    assert not re.search("(?<!no evidence of )select|significant|advantage|fitter", output.summary)
    assert ("expan" in output.summary) == ("a fifth of trees have one by chance" in output.summary)
    assert "fdr" not in output.table("expansions")


def test_an_unresolved_tree_is_known_and_nothing_is_said_of_growth(tmp_path):
    clades = (",".join(f"c{size}x{leaf}" for leaf in range(size)) for size in range(2, 22))
    (tmp_path / "t.nwk").write_text("(" + ",".join(f"({clade})" for clade in clades) + ");")
    output = run(tmp_path / "r.html", "-t", tmp_path / "t.nwk")
    assert output.results.findings.facts["polytomy_correlation"] > 0.9
    assert output.results.findings.facts["unresolved"] and "grow" not in output.summary
