import anndata
import networkx
import numpy as np
import pandas as pd
import pytest
import treedata

import phylovision as pv

QUICK = {"skip": ["density", "dynamics", "modules"], "quiet": True}


def test_values_go_by_name_and_the_rest_is_left_alone(data, results, graph, tmp_path):
    strangers = data[:3].copy()
    strangers.obs_names = ["x", "y", "z"]
    joined = anndata.concat([strangers, data])
    characters, colours = pd.DataFrame({"site": range(83)}, joined.obs_names), ["red", "green", "blue"]
    slots = {"obsm": {"characters": characters, "X_umap": np.ones((83, 2))}, "uns": {"tissue_colors": colours}}
    tdata = treedata.TreeData(joined.X, joined.obs.assign(pv_neurons=1.5), joined.var, obst={"A": graph}, **slots)
    obs = tdata.obs.copy()
    results.write_to(tdata)
    pd.testing.assert_frame_equal(tdata.obs[list(obs)], obs)
    tdata.write_h5td(tmp_path / "t.h5td")
    back = treedata.read_h5td(tmp_path / "t.h5td")
    np.testing.assert_array_equal(back.obs["pv_fitness"], results.cells["fitness"].reindex(obs.index))
    assert back.obs["pv_tree_cluster"].isna().tolist() == [True] * 3 + [False] * 80 and "pv_tissue" not in back.obs
    np.testing.assert_array_equal(
        back.var["pv_z"], results.tables["genes"].set_index("gene")["z"].reindex(back.var_names)
    )
    assert results.tables["genes"]["copy_number"].isna().all() and "pv_copy_number" not in back.var
    np.testing.assert_array_equal(back.obsm["pv_signature_scores"], results.scores["signature"].reindex(obs.index))
    assert np.isnan(back.obsm["pv_umap"]).any(axis=1).tolist() == [True] * 3 + [False] * 80
    assert back.obsm["characters"].equals(characters) and (back.obsm["X_umap"] == 1).all()
    assert list(back.uns["tissue_colors"]) == colours and networkx.utils.edges_equal(back.obst["A"].edges, graph.edges)


def test_a_second_call_replaces_the_first(data, results, files):
    results.write_to(data)
    data.obs["pv_module_mine"], data.uns["pv_tree_cluster_colors"] = np.linspace(0, 1, 80), ["red"]
    fewer = pv.run(data, files["tree"], **QUICK)
    assert [name for name in fewer.cells if name.startswith("pv_")] == ["pv_module_mine"]
    fewer.write_to(data)
    assert "pv_fitness" not in data.obs and "pv_signature_scores" not in data.obsm and "pv_z" not in data.var
    assert "pv_module_mine" in data.obs and "pv_tree_cluster_colors" not in data.uns


def test_what_was_written_is_known_without_its_record(data, results, files):
    results.write_to(data)
    data.uns.clear()
    data.obs["pv_neurons"], data.var["pv_marker"] = np.linspace(0, 1, 80), True
    again = pv.run(data, files["tree"], **QUICK)
    assert [name for name in again.cells if name.startswith("pv_")] == ["pv_neurons"]
    assert not [note for note in again.notes if "was taken as an embedding" in note]
    again.write_to(data)
    assert "pv_neurons" in data.obs and "pv_marker" in data.var


def test_cells_get_their_clone_and_its_favoured_state_which_no_later_run_takes_for_labels(data, tmp_path):
    clones = np.arange(80) // 10
    data.obs = pd.DataFrame({"fate": np.where(clones == 3, "mast", ["red", "white"] * 40)}, data.obs_names)
    data.obsm["X_clone"] = np.eye(8)[clones]
    results = pv.run(data, clones="X_clone", **QUICK)
    results.write_to(data)
    data.write_h5ad(tmp_path / "data.h5ad")
    assert list(data.obs["pv_clone"]) == list(clones.astype(str))
    assert data.obs["pv_favoured_fate"].dropna().to_dict() == dict.fromkeys(data.obs_names[clones == 3], "mast")
    assert "pv_favoured_state_cluster" not in data.obs
    for uns in (data.uns, {}):
        data.uns = uns
        assert list(pv.run(data, clones="X_clone", **QUICK).cells) == list(results.cells)


def test_other_spellings_of_cells_and_genes(data, results):
    symbols, cells = data.var_names, data.obs_names
    data.var = pd.DataFrame({"symbol": list(symbols)}, [f"ENSG{gene:011}" for gene in range(data.n_vars)])
    data.obs_names = cells.str.replace("-", ".")
    results.write_to(data)
    np.testing.assert_array_equal(data.var["pv_z"], results.tables["genes"].set_index("gene")["z"].reindex(symbols))
    np.testing.assert_array_equal(data.obs["pv_fitness"], results.cells["fitness"][cells])


def test_refusals_change_nothing(data, results):
    with pytest.raises(pv.UserError, match="a view"):
        results.write_to(data[:40])
    data.var["pv_z"], columns = 1, list(data.obs)
    with pytest.raises(pv.UserError, match="var has 'pv_z', which phylovision did not write"):
        results.write_to(data)
    data.obs_names = [f"other{cell}x" for cell in range(80)]
    with pytest.raises(pv.UserError, match="none of the analysed cells"):
        results.write_to(data)
    assert list(data.obs) == columns and not data.obsm and not data.uns


@pytest.mark.parametrize(
    ("slot", "key", "value"),
    [
        ("obs", "pv_tree_cluster", "mine"),
        ("var", "pv_fdr", 7.0),
        ("obsm", "pv_umap", np.ones((80, 2))),
        ("uns", "pv_run", {"date": "mine"}),
    ],
)
def test_what_no_record_lists_is_replaced_only_with_force(data, results, slot, key, value):
    results.write_to(data)
    data.uns.clear()
    getattr(data, slot)[key] = value
    with pytest.raises(pv.UserError, match=f"^{slot} has '{key}', which .* force=True"):
        results.write_to(data)
    assert np.all(getattr(data, slot)[key] == value)
    results.write_to(data, force=True)
    assert not np.any(getattr(data, slot)[key] == value)


def test_colours_stay_while_the_levels_do(data, results):
    results.write_to(data)
    data.uns["pv_tree_cluster_colors"] = colours = ["red"] * data.obs["pv_tree_cluster"].nunique()
    results.write_to(data)
    assert data.uns["pv_tree_cluster_colors"] == colours
