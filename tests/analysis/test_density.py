import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse, special, stats
from scipy.spatial.distance import cdist, pdist

from phylovision_cli.analysis.states.density.change import LocalVariability, genes_to_score, rarity_weights
from phylovision_cli.analysis.states.density.stage import distance_to_relatives, rare_clades
from phylovision_cli.model.expression import Expression
from phylovision_cli.stats.diffusion import diffusion_map
from phylovision_cli.stats.log_density import log_density
from phylovision_cli.stats.neighbours import nearest_cells
from phylovision_cli.stats.tree_neighbours import tree_graph
from tests.support import EXAMPLE, EXAMPLE_DATA, assert_same_tables, random_expression, refusal, run, simulated_inputs
from tests.trees import random_tree


def blobs(*sizes, apart=0.0, dimensions=4):
    points = np.random.default_rng(0).normal(size=(sum(sizes), dimensions))
    return points + apart * np.repeat(np.arange(len(sizes)), sizes)[:, None]


def slow_transitions(points):
    distances = cdist(points, points) + np.diag(np.full(len(points), np.inf))
    ordered = np.sort(distances, axis=1)
    affinity = np.exp(-distances / ordered[:, [9]]) * (distances <= ordered[:, [29]])
    return (affinity + affinity.T) / (affinity + affinity.T).sum(axis=1, keepdims=True)


@pytest.mark.parametrize("sizes", [[300], [250, 60, 60]], ids=["connected", "three pieces"])
def test_the_diffusion_map_holds_the_leading_eigenvectors(sizes):
    points = blobs(*sizes, apart=100)
    found, transitions = diffusion_map(*nearest_cells(points, 30), 0), slow_transitions(points)
    np.testing.assert_allclose(found.transitions.toarray(), transitions, atol=1e-12)
    expected = np.sort(np.linalg.eigvals(transitions).real)[::-1][: 19 + len(sizes)]
    np.testing.assert_allclose(found.eigenvalues, expected, atol=1e-7)
    np.testing.assert_allclose(transitions @ found.components, found.components * expected, atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(found.components, axis=0), 1)


def test_a_graph_in_many_pieces_keeps_them_apart_and_has_components_that_vary_within_them():
    points = blobs(*[35] * 44, 210, apart=100)
    found, piece = diffusion_map(*nearest_cells(points, 30), 0), np.minimum(np.arange(len(points)) // 35, 44)
    np.testing.assert_allclose(found.transitions @ found.components, found.components * found.eigenvalues, atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(found.components, axis=0), 1)
    assert (found.eigenvalues[:20] == 1).all() and (found.eigenvalues[20:] < 0.99).sum() == 19
    assert pdist(pd.DataFrame(found.components).groupby(piece).mean()).min() > 0.01
    assert np.ptp(log_density(found.components, 0, landmarks=200)[piece == 44]) > 1


def test_lonely_cells_that_a_sample_would_miss_keep_their_density(monkeypatch):
    points, lonely = blobs(600), np.arange(1, 600, 60)
    points[lonely] = 40 * np.random.default_rng(1).normal(size=(10, 4))
    from_all = log_density(points, 0, landmarks=100)
    monkeypatch.setattr("phylovision_cli.stats.log_density._MOST_FITTED", 200)
    np.testing.assert_allclose(log_density(points, 0, landmarks=100)[lonely], from_all[lonely], atol=0.5)


def test_log_density_maximises_its_objective():
    points = blobs(60, 30, apart=3)
    distances = cdist(points, points)
    radius = np.sort(distances, axis=1)[:, 1]
    volume = np.pi**2 / special.gamma(3) * radius**4
    scaled = np.sqrt(5) * distances / np.exp(np.log(radius).mean() + 3)
    root = np.linalg.cholesky((1 + scaled + scaled**2 / 3) * np.exp(-scaled) + 1e-6 * np.eye(90))
    mean = np.percentile(-np.log(volume), 1) - 10

    def loss(z):
        f = mean + root @ z
        return z @ z / 2 - (f - volume * np.exp(f)).sum(), z - root.T @ (1 - volume * np.exp(f))

    best = optimize.minimize(loss, np.zeros(90), jac=True, tol=1e-10).x
    np.testing.assert_allclose(log_density(points, 0), mean + root @ best, atol=5e-3)


@pytest.mark.slow
def test_landmarks_come_close_to_the_full_process():
    points = diffusion_map(*nearest_cells(blobs(900, 500, apart=2), 30), 0).components
    assert np.corrcoef(log_density(points, 0, landmarks=300), log_density(points, 0))[0, 1] > 0.98


def test_variability_and_change_scores_equal_the_dense_formulas():
    expression, points = random_expression(150, 300), blobs(150)
    neighbours, distances = nearest_cells(points, 30)
    imputed = np.linalg.matrix_power(slow_transitions(points), 3) @ expression.logs().toarray()
    squares = (imputed[neighbours[:, :15]] - imputed[:, None]) ** 2
    expected = (squares / squares.sum(axis=2, keepdims=True)).max(axis=1)
    found = LocalVariability(expression, diffusion_map(neighbours, distances, 0).transitions, neighbours)
    np.testing.assert_allclose(found.of(np.array([7, 200])), expected[:, [7, 200]], rtol=2e-2, atol=1e-6)
    density, groups = points[:, 0] * 3, np.array([np.ones(150, bool), points[:, 1] > 0])
    weights = np.exp(-np.maximum(density, np.percentile(density, 5))) * groups
    scores = (weights / weights.sum(axis=1, keepdims=True)) @ expected
    np.testing.assert_allclose(
        found.weighted_sums(np.arange(300), rarity_weights(density, groups)), scores.T, rtol=2e-3
    )


def test_a_hessian_from_a_sample_leads_to_the_same_density(monkeypatch):
    points = diffusion_map(*nearest_cells(blobs(1800, 700, apart=2), 30), 0).components
    exact = log_density(points, 0, landmarks=150)
    monkeypatch.setattr("phylovision_cli.stats.log_density._MOST_IN_HESSIAN", 600)
    np.testing.assert_allclose(log_density(points, 0, landmarks=150), exact, atol=0.05)


def test_screened_genes_and_sketched_distances_give_the_leading_change_scores(example, monkeypatch):
    expression, findings = example.results.expression, example.results.findings
    neighbours, distances = nearest_cells(findings.matrices["latent"][:, :20], 30)
    rarity = rarity_weights(findings.variable("log_density").values.to_numpy(), np.ones((1, 500), dtype=bool))
    monkeypatch.setattr("phylovision_cli.analysis.states.density.change.MOST_SCORED", 400)
    scored = genes_to_score(expression, rarity[0], findings.matrices["variable_genes"])
    sketched = LocalVariability(expression, diffusion_map(neighbours, distances, 0).transitions, neighbours, seed=0)
    found = pd.Series(sketched.weighted_sums(scored, rarity)[:, 0], expression.genes[scored])
    exact = example.table("change_scores", "gene")["all"]
    assert len(found) == 400 and exact.index[:50].isin(found.index).all()
    assert np.corrcoef(found, exact[found.index])[0, 1] > 0.999
    np.testing.assert_allclose(found, exact[found.index], rtol=0.1)


def test_strong_genes_of_one_family_do_not_cancel_in_the_sketch():
    points, logs = blobs(100), np.random.default_rng(0).normal(scale=0.01, size=(100, 1024))
    logs[:, :2] = points[:, :1]
    expression = Expression(pd.RangeIndex(1024), sparse.csc_array(logs), "centred")
    neighbours, distances = nearest_cells(points, 30)
    transitions, family = diffusion_map(neighbours, distances, 0).transitions, np.arange(2)
    exact = LocalVariability(expression, transitions, neighbours).of(family)
    for seed in range(4):
        sketched = LocalVariability(expression, transitions, neighbours, seed=seed).of(family)
        np.testing.assert_allclose(sketched, exact, rtol=0.1)


def test_distance_to_relatives_is_relative_to_all_cells():
    graph, points = tree_graph(random_tree(80, 0), 6), blobs(80)
    squares = cdist(points, points) ** 2
    expected = np.sqrt((graph.weights.toarray() * squares).sum(axis=1) / (squares.sum(axis=1) / 79))
    np.testing.assert_allclose(distance_to_relatives(points, graph), expected)


def test_a_clade_of_rare_cells_is_found_and_none_by_chance():
    tree, random = random_tree(400, 0), np.random.default_rng(0)
    node = int(np.argmin(np.abs(tree.leaf_count - 25)))
    density = random.normal(size=400)
    chance = [rare_clades(tree, random.permutation(density), random)["p_value"][0] for _ in range(40)]
    assert np.mean(np.array(chance) < 0.05) <= 0.1
    density[tree.first_leaf[node] : tree.first_leaf[node] + tree.leaf_count[node]] -= 10
    best = rare_clades(tree, density, random).iloc[0]
    assert (best["node"], best["rare_share"], best["p_value"]) == (node, 1, 1 / 500)


def write_cells(path, counts, **slots):
    cells = pd.Index([f"c{cell}" for cell in range(len(counts))], dtype=object)
    obs, var = (
        pd.DataFrame(slots.pop("obs", {}), index=cells),
        pd.Index([f"G{g}" for g in range(counts.shape[1])], dtype=object),
    )
    anndata.AnnData(sparse.csr_matrix(counts), obs=obs, var=pd.DataFrame(index=var), **slots).write_h5ad(path)
    return path


@pytest.mark.parametrize("seed", range(6))
def test_a_thin_bridge_is_rarest_and_its_genes_lead_the_table(tmp_path, seed):
    """Ten genes switch 150-fold across the bridge, and the others vary as much in every cell."""
    random = np.random.default_rng(seed)
    stage = np.concatenate([np.zeros(400), np.linspace(0, 1, 32)[1:-1], np.ones(400)])
    on_bridge = (stage > 0) & (stage < 1)
    effects = np.zeros((len(stage), 200))
    effects[:, :10] = 5 * np.outer(stage - 0.5, [1, -1] * 5)
    effects[:, 10:] = random.normal(size=(len(stage), 4)) @ random.choice([-0.1, 0.1], (4, 190))
    output = run(tmp_path / "r.html", "-e", write_cells(tmp_path / "e.h5ad", random.poisson(8 * np.exp(effects))))
    density = output.table("cells", "cell")["log_density"][[f"c{cell}" for cell in range(len(stage))]].to_numpy()
    assert density[on_bridge].mean() < np.percentile(density[~on_bridge], 10)
    assert on_bridge[np.argmin(density)]
    planted = {f"G{gene}" for gene in range(10)}
    assert len(planted & set(output.table("change_scores")["gene"][:10])) >= 9
    assert set(output.table("change_genes").query("group == 'all'")["gene"][:10]) == planted
    assert "rare" not in output.summary  # in real cells some genes stand out so by chance


def test_the_excess_is_over_equal_weights_and_noise_has_none_worth_naming(tmp_path):
    counts = random_expression(300, 200).stored().toarray()
    output = run(tmp_path / "r.html", "-e", write_cells(tmp_path / "e.h5ad", counts))
    table = output.table("change_genes").query("group == 'all'").set_index("gene")
    variability = output.results.findings.scores["variability"]
    evenly = variability[table.index[:10]].mean()
    np.testing.assert_allclose(table["excess"][:10], table["score"][:10] - evenly, atol=1e-6)
    np.testing.assert_allclose(table["ratio"][:10], table["score"][:10] / evenly, rtol=1e-4)
    assert table["ratio"][:10].max() < 1.2
    assert output.table("findings")[["kind", "grade"]].to_numpy().tolist() == [["check", "no_sign"]]


def test_the_planted_path_gives_pseudotime_and_two_fates(example):
    cells = example.table("cells", "cell")
    truth = pd.read_csv(EXAMPLE_DATA / "truth_cells.tsv", sep="\t", index_col="cell").loc[cells.index]
    assert stats.pearsonr(cells["pseudotime"], truth["stage"]).statistic > 0.9
    assert sorted(cells.filter(regex="^fate_fate")) == ["fate_fate A", "fate_fate B"]
    np.testing.assert_allclose(cells["fate_fate A"] + cells["fate_fate B"], 1)
    mature = truth["stage"] > 0.8
    assert ((cells["fate_fate A"] > 0.5) == (truth["fate"] == "A"))[mature].mean() > 0.98
    assert cells["fate_entropy"][mature].mean() < cells["fate_entropy"][truth["stage"] < 0.2].mean() / 2
    assert {"all", "branch_fate A", "tissue=liver", "tree_cluster=1"} <= set(example.table("change_scores"))


def test_terminal_states_can_be_given(tmp_path):
    ends = ["--terminal", "cell_type=fate B", "--terminal", "cell-001", "--terminal", "cell_type=fate A"]
    output = run(tmp_path / "r.html", *EXAMPLE[:6], "--skip", "modules", "--start", "cell-002", *ends)
    assert output.results.findings.facts["start_cell"] == "cell-002"
    assert list(output.table("cells").filter(regex="^fate_")) == [
        "fate_fate B",
        "fate_cell-001",
        "fate_fate A",
        "fate_entropy",
    ]


def test_pseudotime_and_overlapping_branches_can_be_given(tmp_path):
    time, names = np.linspace(0, 1, 120), [f"c{cell}" for cell in range(120)]
    masks = pd.DataFrame({"early": time < 0.7, "late": time > 0.3}, index=pd.Index(names, dtype=object))
    counts = random_expression(120, 60).stored().toarray()
    file = write_cells(tmp_path / "e.h5ad", counts, obs={"t": time, "arm": ["x", "y"] * 60}, obsm={"masks": masks})
    output = run(tmp_path / "r.html", "-e", file, "--pseudotime", "t", "--branches", "masks", "--branches", "arm")
    cells = output.table("cells", "cell").loc[names]
    np.testing.assert_allclose(cells["pseudotime"], time)
    assert list(cells["branch_late"] == "on branch") == list(masks["late"])
    assert {"branch_early", "branch_late", "branch_x", "branch_y"} <= set(output.table("change_scores"))
    assert "must be one column of numbers" in refusal("check", "-e", file, "--pseudotime", "arm")
    assert "no cell has arm=z. Values are 'x', 'y'" in refusal("check", "-e", file, "--start", "arm=z")


@pytest.mark.parametrize("case", ["copies", "pieces", "few states", "30 cells"])
def test_awkward_cells_give_finite_results_or_a_note(tmp_path, case):
    counts = random_expression(160, 90).stored().toarray()
    counts = {
        "copies": counts[np.append(np.arange(160) % 100, [0] * 40)],
        "pieces": np.vstack([(counts[:50] + 3) * (np.arange(90) // 30 == piece) for piece in range(3)]),
        "few states": counts[np.arange(160) % 4],
        "30 cells": counts[:30],
    }[case]
    file = write_cells(tmp_path / "e.h5ad", counts)
    first, second = (run(tmp_path / f"{name}.html", "-e", file, "--start", "c1") for name in "ab")
    assert_same_tables(first, second, tolerance=0)
    cells = first.table("cells", "cell")
    if case in ("copies", "pieces"):
        assert np.isfinite(cells[["log_density", "pseudotime", "fate_entropy"]]).all(axis=None)
        assert np.isfinite(first.table("change_scores", "gene")).all(axis=None)
    else:
        assert "log_density" not in cells
        assert ("density (needs 50 cells)" if case == "30 cells" else "fewer than 50 distinct states") in first.summary


def test_terminals_on_one_cell_are_one_fate_and_a_single_fate_is_not_tested(tiny, tmp_path):
    ends = [part for cell in ("cell-01", "cell-02", "cell-02") for part in ("--terminal", cell)]
    output = run(tmp_path / "r.html", *simulated_inputs(tiny)[:4], "--skip", "modules", "--start", "cell-01", *ends)
    assert "'cell-01' left out: it is the same cell as the start" in output.log
    assert "'cell-02' left out: it is the same cell as an earlier terminal" in output.log
    assert output.table("cells").filter(regex="^fate_").drop_duplicates().to_numpy().tolist() == [[1, 0]]
    assert output.table("metadata", "variable")["p_value"].filter(regex="^fate_").isna().all()
