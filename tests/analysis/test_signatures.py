import weakref
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, stats

from phylovision_cli.analysis.inheritance.signatures.random_sets import (
    RandomSets,
    SetTests,
    adjusted_c_primes,
    group_sets,
)
from phylovision_cli.analysis.inheritance.signatures.stage import cluster_signatures
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.settings import Settings
from phylovision_cli.stats.gene_sets import expression_bins, score_many_sets, score_sets
from phylovision_cli.stats.significance import fitted_tail_p
from phylovision_cli.stats.workers import SERIAL
from tests.support import FAST, random_expression, read, run, simulated_inputs, succeed


def dense_z(expression):
    counts = expression.stored().toarray().astype(float)
    totals = counts.sum(axis=1, keepdims=True)
    return stats.zscore(np.log2(1 + counts / totals * np.median(totals)), axis=1, ddof=1)


@pytest.mark.parametrize("n_sets", [4, 20], ids=["few sets", "sets that overlap much"])
def test_scores_and_importance_equal_the_dense_formulas(n_sets):
    expression, random = random_expression(150, 80), np.random.default_rng(1)
    weights = random.choice([0, 0, 0, 1, -1, 2.5], size=(n_sets, 80))
    scores, importance = score_sets(sparse.csr_array(weights), expression)
    z = dense_z(expression)
    expected = weights @ z.T / np.abs(weights).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(scores, expected, atol=1e-6)
    np.testing.assert_allclose(score_many_sets(sparse.csr_array(weights), expression), expected, atol=2e-6)
    covariances = [weights[row, gene] * np.cov(z[:, gene], expected[row])[0, 1] for row, gene in np.argwhere(weights)]
    np.testing.assert_allclose(importance, covariances, atol=1e-12)


@pytest.mark.parametrize("sizes", [[[5, 0], [20, 0], [8, 6]], [[38, 0], [20, 19]]], ids=["small", "nearly all genes"])
def test_random_sets_have_their_size_and_balance(sizes):
    expression = random_expression(120, 40)
    scores = RandomSets(expression).scores(np.array(sizes), 5, np.random.default_rng(0))
    # With more cells than genes, a score gives its weights away, up to a constant, as each cell's Z sums to 0.
    for (positive, negative), group in zip(sizes, scores, strict=True):
        for score in group:
            weights = np.linalg.lstsq(dense_z(expression), score * (positive + negative), rcond=1e-8)[0]
            weights = np.round(weights + (positive - negative) / 40)
            assert [(weights == 1).sum(), (weights == -1).sum()] == [positive, negative]


@pytest.mark.parametrize(
    ("small", "n_draws"),
    [([], 0), ([100], 700), ([4.8], 3700), ([4.4] + [100] * 19, 2700)],
    ids=["no finding", "a plain one", "a close call", "a close call among many findings"],
)
def test_only_a_group_that_could_have_a_finding_gets_more_draws(small, n_draws):
    drawn, random = [], np.random.default_rng(0)

    def statistic(scores):
        drawn.append(len(scores))
        return random.permutation(stats.norm.ppf((np.arange(len(scores)) + 0.5) / len(scores)))[None]

    groups = group_sets(sparse.csr_array(np.arange(40) < np.repeat([5, 20], 2000)[:, None], dtype=float))
    observed, random_sets = np.zeros((1, 4000)), RandomSets(random_expression(30, 40))
    observed[0, : len(small)] = small
    first = random_sets.draws(groups.sizes, statistic, 300)
    p_values = random_sets.refined_p_values(observed, groups, statistic, first)
    assert sum(drawn) == 2 * 300 + n_draws
    assert (p_values[: len(small)] < 1e-4).all() and p_values[len(small) :].min() > 0.3


def test_sets_are_grouped_by_size_and_balance():
    rows = [[1] * 10, [1] * 10, [1] * 5 + [-1] * 5, [1] * 100]
    groups, sizes = group_sets(sparse.csr_array([row + [0] * (100 - len(row)) for row in rows]))
    assert sizes[groups].tolist() == [[10, 0], [10, 0], [5, 5], [100, 0]]


def test_like_signatures_share_a_cluster():
    random, truth = np.random.default_rng(0), np.arange(24) % 3
    scores = random.normal(size=(3, 300))[truth] + 0.5 * random.normal(size=(24, 300))
    assert list(cluster_signatures(scores, np.arange(24), 0)) == list(truth + 1)


@pytest.mark.slow
def test_three_planted_sets_stand_out_among_ten_thousand(tmp_path):
    succeed("simulate", "-o", tmp_path / "in", "--cells", 600, "--genes", 6000, "--sets", 10_000)
    gmt = tmp_path / "in" / "signatures.gmt"
    gmt.write_text(
        "".join(line for line in gmt.read_text().splitlines(True) if line.startswith(("RANDOM", "PLANTED_H")))
    )
    output = run(tmp_path / "out.html", *simulated_inputs(tmp_path / "in"), *FAST, "--skip", "modules")
    table = output.table("signatures", "signature")
    assert len(table) == 10_003
    assert set(table.index[table["fdr"] < 0.01]) == {f"PLANTED_HERITABLE_{letter}" for letter in "ABC"}
    assert (table["fdr"] < 0.05).sum() <= 10
    described = set(table.index[table["c_prime_expression"].notna()])
    assert set(table.index[:500]) <= described and len(described) < 600 and table["fdr_expression"].notna().all()
    assert set(output.table("signature_groups")["signature"]) == described
    assert set(output.table("signature_genes").dropna(subset="importance")["signature"]) == described
    assert output.page.stat().st_size <= 18e6
    assert list(output.results.findings.scores["signature"].columns[:1]) == ["PLANTED_HERITABLE_A"]


def test_a_set_is_compared_with_sets_whose_genes_are_swapped_within_their_bins():
    expression, seen = random_expression(120, 40), []
    weights, bins = np.zeros((1, 40)), expression_bins(expression, np.arange(40))
    weights[0, np.argsort(bins)[[0, 1, 20, 30]]] = [1, 1, 1, -1]

    def statistic(scores):
        seen.extend(np.round(np.linalg.lstsq(dense_z(expression), 4 * scores.T, rcond=1e-8)[0].T + 2 / 40))
        return scores[None, :, 0]

    observed = np.array([[0.1]])
    (p_value,) = RandomSets(expression).p_values_among_like(observed, sparse.csr_array(weights), statistic)
    assert all(sorted(bins[one == sign]) == sorted(bins[weights[0] == sign]) for one in seen for sign in (1, -1))
    assert len({tuple(one) for one in seen}) > 50
    assert p_value == pytest.approx(fitted_tail_p(0.1, np.array(seen) @ dense_z(expression)[0] / 4), rel=1e-3)


def test_tests_in_stretches_of_the_tree_agree_with_those_on_all_cells(tmp_path):
    succeed("simulate", "-o", tmp_path / "in", "--cells", 3000, "--genes", 600, "--sets", 20)
    expression, tree, _, signatures = simulated_inputs(tmp_path / "in")[1::2]
    dataset = read(expression=expression, tree=tree, signatures=(signatures,))[0]
    study = Study(replace(dataset, latent=np.zeros((3000, 2))), Settings(), SERIAL, Notes())
    scores = score_sets(dataset.signatures.weights, dataset.expression)[0]
    whole, part = (SetTests(study, dataset.signatures, scores, most_cells) for most_cells in (3000, 1536))
    exact, sampled = (adjusted_c_primes(one.sample, [one.sample.graph], one.scores) for one in (whole, part))
    (p_exact,) = whole.against_random_sets(exact, [whole.sample.graph])
    (p_sampled,) = part.against_random_sets(sampled, [part.sample.graph])
    assert part.sample.n_cells == 1536 and np.corrcoef(exact, sampled)[0, 1] > 0.95
    is_heritable = dataset.signatures.names.str.contains("HERITABLE")
    assert max(p_exact[is_heritable].max(), p_sampled[is_heritable].max()) < 0.01
    assert np.mean((p_exact < 0.01) == (p_sampled < 0.01)) > 0.9
    sample = weakref.ref(part.sample)
    del part
    assert sample() is None, "the sample must be freed without waiting for the garbage collector"
