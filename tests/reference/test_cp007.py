"""CP007 against R VISION and Hotspot."""

from dataclasses import replace

import networkx
import numpy as np
import pandas as pd
import pytest
import treedata
from anndata import AnnData
from scipy import io, sparse
from sklearn.metrics import adjusted_rand_score

from phylovision_cli.analysis.inheritance.signatures.random_sets import RandomSets, group_sets
from phylovision_cli.model.expression import Expression
from phylovision_cli.stats.gene_pairs import pair_cut, pair_z, partition
from phylovision_cli.stats.gene_sets import score_sets
from phylovision_cli.stats.gene_test import gene_statistics
from phylovision_cli.stats.groups import Groups, auc_table
from phylovision_cli.stats.ranks import average_ranks
from phylovision_cli.stats.residuals import residuals_under
from phylovision_cli.stats.tree_neighbours import tree_graph
from phylovision_cli.stats.workers import SERIAL
from tests.support import CP007, FAST, HALLMARK, SHARED, assert_same_tables, read, run


def reference(name, index=0):
    return pd.read_csv(SHARED / "reference" / "cp007" / name, sep="\t", index_col=index)


def assert_close(ours, theirs, tolerance):
    assert ours.shape == theirs.shape
    np.testing.assert_allclose(ours.reindex_like(theirs), theirs, atol=tolerance, rtol=0)


@pytest.fixture(scope="module")
def data(shared):
    return read(expression=CP007[1], tree=CP007[3], metadata=(CP007[5],), signatures=(HALLMARK,))[0]


@pytest.fixture(scope="module")
def graph(data):
    return tree_graph(data.tree, 30)


def test_neighbours(data, graph):
    theirs = reference("neighbors.tsv.gz", None)
    pairs = data.cells.get_indexer(theirs["cell"]), data.cells.get_indexer(theirs["neighbor"])
    assert graph.share.nnz == len(theirs)
    np.testing.assert_allclose(graph.share[pairs], theirs["share"], atol=1e-8, rtol=0)
    np.testing.assert_allclose(graph.weights[pairs], theirs["weight"], atol=1e-8, rtol=0)


def test_scores_importance_and_c_prime(cp007):
    scores = cp007.results.findings.scores["signature"].set_axis(cp007.results.cells)
    assert_close(scores, reference("signature_scores.tsv.gz"), 1e-4)
    genes = cp007.table("signature_genes", [0, 1]).rename(columns={"weight": "sign"})
    assert_close(genes, reference("signature_genes.tsv.gz", [0, 1]), 1e-4)
    ours, theirs = cp007.table("signatures", 0), reference("signatures.tsv")
    assert_close(ours[["n_genes", "c_prime"]], theirs[["n_genes", "c_prime"]], 1e-4)


def test_p_values_against_random_sets(data, graph):
    """VISION tests C' as it is, so here depth is left in."""
    theirs, sets = reference("signatures.tsv").loc[data.signatures.names], data.signatures.weights
    groups = group_sets(sets)
    nulls = RandomSets(data.expression).draws(
        groups.sizes, lambda scores: graph.c_prime(average_ranks(scores))[None], 3000
    )
    ours = groups.p_values(theirs["c_prime"].to_numpy()[None], nulls)
    # Both are samples of 3,000, and each groups the sets by size in its own way.
    error = np.sqrt(2 * theirs["p_value"] * (1 - theirs["p_value"]) / 3000)
    assert ((ours - theirs["p_value"]).abs() < 5 * error).all()


def test_auc(data, cp007):
    """VISION standardises over one more gene, which is seen in no cell. We drop it, which swaps a few near-ties."""
    theirs = reference("signature_auc_by_sampleID.tsv", [0, 1])["auc"]
    counts = sparse.hstack([data.expression.stored(), sparse.csc_array((603, 1))], format="csc")
    scores, _ = score_sets(data.signatures.weights, Expression(data.expression.genes.insert(16855, ""), counts))
    tissue = data.variables[0].values
    on_their_genes = auc_table("signature", data.signatures.names, scores, {"": Groups.of(tissue)}, SERIAL)
    assert_close(
        on_their_genes.astype({"signature": str, "group": str}).set_index(["signature", "group"])["auc"], theirs, 1e-8
    )
    ours = cp007.table("signature_groups", ["signature", "group"]).query("variable == 'sampleID'")["auc"]
    fewest = tissue.value_counts().min()
    assert_close(ours, theirs, 1.001 / (fewest * (603 - fewest)))


def test_metadata_and_plasticity(cp007):
    ours, theirs = cp007.table("metadata", 0)["statistic"], reference("metadata.tsv")["statistic"]
    assert_close(ours[theirs.index[:3]], theirs[:3], 1e-4)
    assert_close(ours[theirs.index[3:]], theirs[3:], 1e-3)
    assert_close(cp007.table("cells", 0)[["sampleID_plasticity"]], reference("plasticity.tsv"), 1e-4)
    assert ours["tree_cluster"] == pytest.approx(0.81, abs=0.01)


@pytest.mark.parametrize("model", ["danb", "normal", "bernoulli"])
def test_c_and_z(data, graph, cp007, model):
    theirs = reference("genes.tsv.gz")[[f"{model}_c", f"{model}_z"]].set_axis(["c", "z"], axis=1)
    if model == "danb":
        ours = cp007.table("genes", 0)
    else:
        genes = data.expression.genes.get_indexer(theirs.index)
        theirs, genes = (
            part[(data.expression.detected[genes] < 603) | (model == "normal")] for part in (theirs, genes)
        )
        residuals = residuals_under(model, data.expression)
        ours = gene_statistics(residuals, genes, [graph], Groups.single(603), "hotspot").set_axis(theirs.index)
    assert_close(ours[["c", "z"]], theirs, 1e-3)


@pytest.mark.parametrize("name", ["modules.tsv", "modules_1000.tsv"])
def test_pair_z_and_modules(data, graph, name):
    theirs = reference(name)["module"]
    z = pair_z(residuals_under("danb", data.expression), data.expression.genes.get_indexer(theirs.index), graph)
    if name == "modules.tsv":
        assert_close(pd.DataFrame(z, theirs.index, theirs.index), reference("pair_z.tsv.gz"), 1e-3)
    ours = partition(z, pair_cut(z, 0.5), 20)
    assert adjusted_rand_score(ours, theirs) == 1 and list(ours == -1) == list(theirs == -1)


def test_two_changes_of_copy_number_explain_few_genes(cp007):
    changes = cp007.table("copy_number", "name")
    assert set(changes.index) == {"chr8 gain", "partial 19q loss"} and changes["n_cells"]["chr8 gain"] == 79
    assert changes["n_genes_explained"].sum() < 0.05 * (cp007.table("genes")["fdr"] <= 0.05).sum()


def test_the_report_is_small_and_holds_every_gene(cp007):
    assert cp007.page.stat().st_size < 5e6 and "expression of 16,855 genes" in cp007.summary


@pytest.fixture(scope="module")
def plain(shared, tmp_path_factory):
    return run(tmp_path_factory.mktemp("plain") / "r.html", *CP007, *FAST)


@pytest.fixture(scope="module")
def annotated(data):
    names = {"obs": pd.DataFrame(index=data.cells), "var": pd.DataFrame(index=data.expression.genes)}
    return AnnData(data.expression.logs() * np.log(2), layers={"counts": data.expression.stored()}, **names)[
        ::-1
    ].copy()


@pytest.mark.parametrize("form", ["csv", "mtx", "h5ad", "zarr", "h5td"])
@pytest.mark.filterwarnings("ignore")
def test_every_form_gives_the_same_tables(data, plain, annotated, tmp_path, form):
    file, tree = tmp_path / f"matrix.{form}", CP007[3]
    if form == "csv":
        annotated.to_df("counts").astype(int).to_csv(file)
    elif form == "mtx":
        io.mmwrite(file, annotated.layers["counts"].T)
        (tmp_path / "genes.tsv").write_text("\n".join(annotated.var_names))
        (tmp_path / "barcodes.tsv").write_text("\n".join(annotated.obs_names))
    elif form == "h5td":
        names = np.array([f"n{node}" for node in range(data.tree.n_nodes)], dtype=object)
        names[data.tree.leaves] = data.cells
        graph = networkx.DiGraph()
        graph.add_weighted_edges_from(
            zip(names[data.tree.parent[1:]], names[1:], data.tree.length[1:], strict=True), "length"
        )
        slots = {"layers": dict(annotated.layers), "obs": annotated.obs, "var": annotated.var, "label": None}
        treedata.TreeData(annotated.X, obst={"tree": graph}, **slots).write_h5td(tree := file)
    else:
        getattr(annotated, f"write_{form}")(file)
    assert_same_tables(plain, run(tmp_path / "r.html", *CP007[4:], *FAST, "-e", file, "-t", tree), tolerance=1e-9)


@pytest.mark.parametrize("base", [2, np.e])
def test_logged_values_alone_give_the_same_scores(data, annotated, tmp_path, base):
    AnnData(annotated.X.astype(np.float32) / np.float32(np.log(base)), annotated.obs, annotated.var).write_h5ad(
        tmp_path / "l.h5ad"
    )
    logged = replace(data, expression=read(expression=tmp_path / "l.h5ad", tree=CP007[3])[0].expression)
    np.testing.assert_allclose(logged.expression.logs().data, data.expression.logs().data, rtol=1e-6)
    np.testing.assert_allclose(
        *(score_sets(one.signatures.weights, one.expression)[0] for one in (logged, data)), atol=1e-5
    )
