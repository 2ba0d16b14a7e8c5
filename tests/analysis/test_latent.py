import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score

from phylovision_cli.analysis.prepare import embeddings as layouts
from phylovision_cli.analysis.prepare.latent_space import principal_components, variable_genes
from phylovision_cli.model.expression import Expression
from phylovision_cli.stats.neighbours import nearest_cells
from tests.support import random_expression


def test_variable_genes_exceed_their_bin_by_two_mad():
    expression = random_expression(300, 3000)
    logged = expression.logs().toarray()
    genes = pd.DataFrame({"mean": logged.mean(axis=0), "fano": logged.var(axis=0) / logged.mean(axis=0)})
    genes = genes[(logged > 0).mean(axis=0) >= 0.05].sort_values("mean", kind="stable")
    expected = []
    for places in np.array_split(np.arange(len(genes)), 30):
        above = genes["fano"].iloc[places] - genes["fano"].iloc[places].median()
        expected += list(above.index[above > 2 * above.abs().median()])
    assert list(variable_genes(expression)) == sorted(expected)
    assert len(variable_genes(random_expression(50, 999))) == 999


@pytest.mark.parametrize("n_cells", [60, 100, 1100])
def test_components_equal_a_dense_svd(n_cells):
    expression = random_expression(n_cells, 80)
    logged = expression.logs().toarray()
    left, singular, _ = np.linalg.svd(logged - logged.mean(axis=0), full_matrices=False)
    found = principal_components(expression, np.arange(80), 0)
    np.testing.assert_allclose(np.abs(found), np.abs(left * singular)[:, :30], atol=1e-6)


def test_identical_cells_have_no_components():
    expression = Expression(pd.RangeIndex(8), sparse.csc_array(np.tile(np.arange(1.0, 9), (20, 1))))
    assert not principal_components(expression, np.arange(8), 0).any()


def test_layouts_keep_neighbours_and_clusters_find_states():
    random, state = np.random.default_rng(0), np.arange(400) % 5
    points = 4 * random.normal(size=(5, 20))[state] + random.normal(size=(400, 20))
    neighbours = nearest_cells(points, 90)
    for layout in (layouts.umap, layouts.tsne):
        assert trustworthiness(points, layout(*neighbours, 0)) > 0.93
    assert adjusted_rand_score(state, layouts.leiden(neighbours[0], 0)) == 1


def test_axes_fitted_on_a_sample_give_the_same_leading_components(example, monkeypatch):
    findings = example.results.findings
    monkeypatch.setattr("phylovision_cli.analysis.prepare.latent_space.MOST_FITTED", 250)
    found = principal_components(example.results.expression, findings.matrices["variable_genes"], 0)
    leading = findings.matrices["latent"][:, :4]
    missed = np.linalg.lstsq(found, leading, rcond=None)[1]
    assert (missed < 0.03 * np.square(leading).sum(axis=0)).all()
