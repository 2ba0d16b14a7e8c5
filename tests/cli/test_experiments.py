"""Forests, barcodes, time and conditions, through the command."""

import re

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from tests.support import FAST, assert_same_tables, read, refusal, run, simulated_inputs, succeed


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trees") / "inputs"
    succeed("simulate", "-o", folder, "--clones", 4, "--cells", 40, "--genes", 500, "--sets", 4)
    return folder


def claims(output, kind):
    found = output.table("findings").query("kind == @kind and grade != 'no_sign'")
    return set(found[["subject", "other"]].itertuples(index=False, name=None))


def test_a_barcode_experiment_gives_its_truth(barcoded):
    genes = pd.read_csv(barcoded.page.parent / "inputs" / "truth_genes.tsv", sep="\t", index_col=0)["program"]
    assert claims(barcoded, "sharing") == {("cell_type", "fate A and fate B")}
    foretelling = {(genes[gene], state) for gene, state in claims(barcoded, "fate_genes")}
    assert foretelling == {("heritable_a", "fate C")}
    assert "animal" in re.search(r"tested among cells of the same ([^.]*)", barcoded.summary)[1]
    assert "animal" not in {rival for _, rival in claims(barcoded, "rival")}
    cells = barcoded.table("cells")
    assert len(cells) == 1200 and cells["density_ratio_treated_to_control"].notna().all()
    assert cells.groupby("cell_type")["density_ratio_treated_to_control"].mean().idxmax() == "fate D"
    later = cells[cells["day"] == 6].groupby("barcode")["cell_type"].agg(lambda states: np.mean(states == "fate C"))
    np.testing.assert_allclose(cells["later_fate C"], cells["barcode"].map(later).where(cells["day"] == 2), atol=1e-5)


def test_time_and_conditions_are_no_states(barcoded):
    for table in ("plasticity", "transitions", "clone_sharing"):
        assert not {"day", "treatment", "animal", "barcode"} & set(barcoded.table(table)["variable"])


def test_a_forest_of_one_tree_gives_that_trees_results(tiny, tmp_path):
    given = [*simulated_inputs(tiny), "--title", "One tree"]
    alone, forest = (run(tmp_path / f"{len(more)}.html", *given, *more) for more in ([], ["--forest"]))
    assert_same_tables(alone, forest, tolerance=0)
    assert alone.summary == forest.summary


def test_a_folder_and_the_written_forest_give_the_same_results(trees, tmp_path):
    folder = run(tmp_path / "a.html", *simulated_inputs(trees, tree="trees"), "--forest", *FAST)
    assert sorted(folder.table("clone_sizes")["clone"]) == [f"clone{number}" for number in range(1, 5)]
    again = run(tmp_path / "b.html", *simulated_inputs(trees, tree=folder.folder / "tree.nwk"), "--forest", *FAST)
    pd.testing.assert_frame_equal(folder.table("genes"), again.table("genes"))
    succeed("render", folder.folder, "-o", tmp_path / "c.html")
    assert "4 clones" in folder.summary and folder.results.tree.is_forest


def test_a_file_of_metadata_for_each_clone_gives_what_one_file_does(trees, tmp_path):
    cells = pd.read_csv(trees / "metadata.tsv", sep="\t", dtype=str)
    for clone, rows in cells.groupby(cells["cell"].str[:6]):
        typed = rows["tissue"].str.upper() if clone == "clone4" else rows["tissue"]
        rows.assign(tissue=typed).to_csv(tmp_path / f"{clone}.tsv", sep="\t", index=False)
    whole, _ = read(tree=trees / "trees", forest=True, metadata=(trees / "metadata.tsv",))
    parts, notes = read(tree=trees / "trees", forest=True, metadata=tuple(sorted(tmp_path.iterdir())))
    assert "clone2.tsv: column 'tissue' is joined" in notes
    for one, other in zip(whole.variables, parts.variables, strict=True):
        assert (one.name, one.kind) == (other.name, other.kind)
        if one.name == "tissue":
            assert one.values.nunique() == other.values.nunique()
            assert list(one.values.str.lower()) == list(other.values.str.lower())
        else:
            pd.testing.assert_series_equal(one.values, other.values)


@pytest.mark.parametrize("restates", [True, False])
def test_treedatas_column_of_tree_names_is_derived_from_the_trees(trees, tmp_path, restates):
    cells = pd.read_csv(trees / "metadata.tsv", sep="\t")
    cells["tree"] = cells["cell"].str[:6] if restates else cells["tissue"]
    cells.to_csv(tmp_path / "m.tsv", sep="\t", index=False)
    dataset, _ = read(tree=trees / "trees", forest=True, metadata=(tmp_path / "m.tsv",))
    assert [one.circular for one in dataset.variables if one.name == "tree"] == [restates]


def test_slips_in_pooling_get_a_remedy(trees, tmp_path):
    assert "4 clones of two cells or more" in succeed("check", "-t", trees / "trees", "--forest").out
    pd.DataFrame(np.eye(12)).to_csv(tmp_path / "counts.tsv", sep="\t")
    assert "holds only the trees" in refusal("check", "-t", tmp_path, "--forest")


def with_clones(tiny, tmp_path, **columns):
    data = anndata.read_h5ad(tiny / "expression.h5ad")
    data.obs = data.obs.assign(**{name: values for name, values in columns.items() if np.ndim(values) == 1})
    data.obsm = {name: values for name, values in columns.items() if np.ndim(values) == 2}
    data.write_h5ad(tmp_path / "e.h5ad")
    return tmp_path / "e.h5ad"


def test_barcodes_are_the_same_however_they_are_written(tiny, tmp_path):
    clone = np.where(np.arange(80) < 10, -1, np.arange(80) % 20)
    matrix = clone[:, None] == np.arange(20)
    forms = {
        "numbers": clone,
        "decimals": np.where(clone < 0, np.nan, clone),
        "words": np.where(clone < 0, "Unassigned", np.char.add("bc", clone.astype(str))),
        "blanks": np.where(clone < 0, "", np.char.add("bc", clone.astype(str))),
        "dense": matrix,
        "X_clone": sparse.csr_matrix(matrix.astype(np.float32)),
    }
    file = with_clones(tiny, tmp_path, **forms)
    forests = [read(expression=file, clones=name)[0].tree for name in [*forms, "clone"]]
    assert len({(one.leaf_names, tuple(one.parent)) for one in forests}) == 1
    assert sorted(forests[0].leaf_count[forests[0].clone_roots]) == [1] * 10 + [3] * 10 + [4] * 10


@pytest.mark.parametrize(
    "labels",
    [["d2", "d10", "d4"], ["Early", "late", "mid"], [0.5, 12, 2], ["E6.5", "E10", "E8"], ["2E+00", "1E+01", "6E+00"]],
)
def test_times_are_put_in_order(tiny, tmp_path, labels):
    dataset, _ = read(expression=with_clones(tiny, tmp_path, when=np.resize(labels, 80)), time="when")
    written = pd.Series(np.resize([0, 2, 1], 80), anndata.read_h5ad(tiny / "expression.h5ad").obs_names)
    assert list(dataset.design.times) == list(written[dataset.cells])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--clones nothing", "no column or obsm key"),
        ("--clones unique", "0 clones of two cells or more"),
        ("--clones zeros", "If it means no barcode"),
        ("--clones X_pca", "a column for each clone"),
        ("--time units", "cannot tell the order"),
        ("--time nothing", "--time"),
        ("--compare unique", "80 levels"),
        ("--replicate units", "needs --compare"),
    ],
)
def test_a_design_that_cannot_be_meant_is_refused(tiny, tmp_path, options, words):
    columns = {
        "unique": np.arange(80).astype(str),
        "zeros": np.where(np.arange(80) < 60, 0, np.arange(80) % 10),
        "units": np.resize(["12h", "2d"], 80),
        "X_pca": np.random.default_rng(0).normal(size=(80, 5)),
    }
    assert words in refusal("check", "-e", with_clones(tiny, tmp_path, **columns), *options.split())


def test_a_cell_has_one_place_in_a_forest(tiny, tmp_path):
    (tmp_path / "twice.nwk").write_text((tiny / "tree.nwk").read_text() * 2)
    assert re.search("is in both", refusal("check", "-t", tmp_path / "twice.nwk", "--forest"))
    assert "--forest" in refusal("check", "-t", tmp_path / "twice.nwk")
    assert "--clones" in refusal("check", *simulated_inputs(tiny), "--clones", "tissue")


def test_without_a_tree_or_labels_conditions_are_compared_in_the_state_clusters(barcoded, tmp_path):
    inputs = barcoded.page.parent / "inputs"
    pd.read_csv(inputs / "metadata.tsv", sep="\t", index_col=0)[["animal", "treatment"]].to_csv(tmp_path / "m.csv")
    design = ["--compare", "treatment", "--replicate", "animal", "--skip", "modules", *FAST]
    output = run(tmp_path / "r.html", "-e", inputs / "expression.h5ad", "-m", tmp_path / "m.csv", *design)
    cells, table = output.table("cells"), output.table("abundance", "state").sort_index()
    shares = pd.crosstab([cells["treatment"], cells["animal"]], cells["state_cluster"], normalize="index")
    expected = stats.ttest_ind(shares.loc["control"], shares.loc["treated"], equal_var=False)
    np.testing.assert_allclose(table["share"], shares.loc["control"].mean())
    assert (table["p_value"] >= expected.pvalue - 1e-9).all() and np.isclose(table["p_value"], expected.pvalue).any()
