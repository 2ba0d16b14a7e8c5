import numpy as np
import pytest
from scipy import sparse

from phylovision_cli.stats.tree_neighbours import tree_graph
from tests.trees import SHAPES, random_tree, tree_of, ultrametric

DATED = ultrametric(random_tree(400, 0, "real"))
WITH_A_VERY_LARGE_TIE = ultrametric(tree_of([-1, 0, 0, 0] + [1] * 3 + [2] * 300 + [3] * 300 + [0] * 5).canonical())
TREES = {**SHAPES, "dated": DATED, "very large tie": WITH_A_VERY_LARGE_TIE}


@pytest.mark.parametrize("k", [2, 12])
@pytest.mark.parametrize("tree", TREES.values(), ids=TREES)
def test_weights_by_class_act_as_the_whole_matrix(tree, k, monkeypatch):
    monkeypatch.setattr("phylovision_cli.stats.pair_weights.ROWS_AT_ONCE", 250)
    monkeypatch.setattr("phylovision_cli.stats.graph._RUN_ROWS", 128)
    graph = tree_graph(tree, min(k, tree.n_leaves - 1))
    pairs, whole, weights = graph.pair_weights, (graph.share + graph.share.T).toarray(), graph.weights.toarray()
    x = np.random.default_rng(0).normal(size=(tree.n_leaves, 3))
    np.testing.assert_allclose(pairs @ x, whole @ x, atol=1e-10)
    np.testing.assert_allclose((pairs @ sparse.csr_array(x)).toarray(), whole @ x, atol=1e-10)
    upward = pairs.each_pair_once().toarray()
    np.testing.assert_allclose(upward + upward.T, whole, atol=1e-12)
    assert not (upward * upward.T).any()
    assert pairs.sum_of_squares() == pytest.approx(np.square(whole).sum())
    np.testing.assert_allclose(graph.pair_form(x.T), np.diag(x.T @ whole @ x), atol=1e-6 * whole.sum())
    differences = np.einsum("ij,ijv->v", weights, np.square(x[:, None] - x))
    np.testing.assert_allclose(-graph.weight_form(x.T), differences, rtol=1e-5)


def test_ties_make_few_classes_even_where_neighbours_are_drawn_from_them():
    assert tree_graph(DATED, 20).pair_weights.between.shape[0] < 100
    pairs = tree_graph(WITH_A_VERY_LARGE_TIE, 12).pair_weights
    assert pairs.loose.nnz == 8 * 24 and pairs.between.shape[0] <= 4
