"""AnnData and its relatives, as the field's tools write them."""

import fcntl

import anndata
import h5py
import networkx
import numpy as np
import pandas as pd
import pytest
import treedata

from phylovision_cli.inputs.formats.annotated import matrix_of, trees_of
from phylovision_cli.inputs.matching.assemble import match_parts
from phylovision_cli.inputs.parts import Origin, Parts
from phylovision_cli.model.messages import Notes, TooSmall, UserError
from phylovision_cli.model.settings import Sources


def saved(small, data):
    data.write_h5ad(small.folder / "e.h5ad")
    return small.folder / "e.h5ad"


def smoothed(values):
    return (values + np.roll(values, 1, axis=0) + np.roll(values, 2, axis=0)) / 3


def columns(small, dataset):
    return pd.DataFrame({one.name: one.values for one in dataset.variables}).set_axis(dataset.cells).loc[small.cells]


def star(cells, **attributes):
    graph = networkx.DiGraph()
    graph.add_edges_from((("root", cell) for cell in cells), **attributes)
    return graph


@pytest.mark.parametrize("name", ["Ms", "MAGIC_imputed", "mine"])
@pytest.mark.parametrize("rounded", [False, True])
def test_a_smoothed_layer_is_not_taken_whatever_its_name(small, name, rounded):
    layer = smoothed(small.counts.T.to_numpy() * 40.0)
    data = small.annotated(small.logged.T.to_numpy(), layers={name: layer.round() if rounded else layer})
    assert "took the matrix 'X'" in small.assert_reads_as_clean(expression=saved(small, data))


@pytest.mark.parametrize("shift", [0, 1])
def test_equal_totals_do_not_make_a_smoothed_layer_raw(small, shift):
    logged = small.logged.T.to_numpy()
    layer = smoothed(logged) / smoothed(logged).sum(axis=1, keepdims=True) * 1e4
    data = small.annotated(logged / logged.std(axis=0) - shift, layers={"mine": layer}, uns={"log1p": {}})
    assert "took the matrix 'X'" in small.read(expression=saved(small, data))[1]
    data.layers["other"] = logged
    assert "took the matrix 'other'" in small.assert_reads_as_clean(expression=saved(small, data))


def test_logged_counts_come_before_values_divided_by_their_spread(small):
    logged = small.logged.T.to_numpy()
    data = small.annotated(np.minimum(logged / logged.std(axis=0), 10))
    data.raw = small.annotated(logged * np.log(2))
    assert "took the matrix 'raw.X'" in small.assert_reads_as_clean(expression=saved(small, data))


def test_a_part_of_the_counts_is_called_so(small):
    counts = small.counts.T.to_numpy()
    data = small.annotated(layers={"spliced": counts, "unspliced": counts[::-1]})
    assert "'X' is only the 'spliced' part" in small.assert_reads_as_clean(expression=saved(small, data))


@pytest.mark.parametrize("depth", [0.3, 1, 30])
def test_corrected_counts_are_neither_scaled_nor_logged(small, depth):
    corrected = small.counts * depth * np.random.default_rng(0).uniform(0.6, 1, small.counts.shape)
    with pytest.raises(UserError, match="--scale counts for corrected or estimated counts"):
        small.read(expression=small.table(corrected))
    dataset, _ = small.read(expression=small.table(corrected), scale="counts")
    np.testing.assert_allclose(dataset.expression.stored().sum(axis=1), corrected.sum()[dataset.cells])


@pytest.mark.parametrize(("record", "factor"), [({"base": 2}, 1), ({"base": 10}, np.log2(10)), ({}, np.log2(np.e))])
def test_a_declared_base_is_used(small, record, factor):
    noisy = small.logged.T.to_numpy() * np.random.default_rng(0).uniform(0.5, 1, (20, 60))
    dataset, _ = small.read(expression=saved(small, small.annotated(noisy, uns={"log1p": record})))
    assert dataset.expression.logs().sum() == pytest.approx(noisy.sum() * factor)


@pytest.mark.parametrize("decimals", [2, 4])
def test_rounded_logs_of_some_genes_still_show_their_base(small, decimals):
    logged = np.log1p(small.counts / small.counts.sum() * 1e4)[:40].round(decimals)
    assert "logged in base e" in small.read(expression=small.table(logged))[1]


def test_seuratdisk_keeps_its_levels_and_names_and_r_its_missing_numbers(small):
    with h5py.File(small.folder / "e.h5ad", "w") as file:
        file["X"], file["raw/X"] = small.logged.T.to_numpy() - 1, small.counts.T.to_numpy()
        for frame, names in (("obs", small.cells), ("var", small.counts.index), ("raw/var", small.counts.index)):
            file[f"{frame}/_index"] = np.array(list(names), dtype=h5py.string_dtype())
        file["obs/ident"] = np.array([1, 0, -(2**31), 1] * 5, dtype=np.int32)
        file["obs/__categories/ident"] = np.array(["Tuft", "Stem"], dtype=h5py.string_dtype())
        file["obs/edits"] = np.array([-(2**31), *range(19)], dtype=np.int32)
        file["obs"].attrs.update({"_index": "_index", "column-order": ["ident", "edits"]})
    small.assert_reads_as_clean(expression=small.folder / "e.h5ad")
    table = columns(small, small.read(expression=small.folder / "e.h5ad")[0])
    assert list(table["ident"][:3].astype(object).map(str)) == ["Stem", "Tuft", "nan"]
    np.testing.assert_array_equal(table["edits"], [np.nan, *range(19)])


def test_branches_keep_their_stored_names_and_an_empty_one_is_noted(small):
    masks = np.array([[True, False, False], [False, True, False]] * 10)
    data = small.annotated(obs={"t": np.arange(20) / 19}, obsm={"m": masks}, uns={"m_columns": ["Neu", "Mk", "Ly"]})
    dataset, notes = small.read(expression=saved(small, data), pseudotime="t", branches=("m",))
    assert [branch.name for branch in dataset.trajectory.branches] == ["Neu", "Mk"] and "'Ly' has no cells" in notes


def test_an_unknown_encoding_costs_only_its_own_entry(small):
    file = saved(small, small.annotated(obs={"n": range(20)}))
    with h5py.File(file, "a") as store:
        for place in ("uns/model", "obsm/shapes"):
            store.create_group(place).attrs.update({"encoding-type": "novel", "encoding-version": "9.0"})
    assert "unknown encoding" in small.assert_reads_as_clean(expression=file)


def test_mudata_gives_its_rna(small):
    with h5py.File(small.folder / "e.h5mu", "w") as file:
        anndata.io.write_elem(file, "obs", pd.DataFrame({"site": ["a", "b"] * 10}, pd.Index(small.cells, dtype=object)))
        for name, data in {"prot": small.annotated(np.ones((20, 60))), "rna": small.annotated()}.items():
            anndata.io.write_elem(file.require_group("mod"), name, data)
    assert "took the modality 'rna'" in small.assert_reads_as_clean(expression=small.folder / "e.h5mu")
    assert list(columns(small, small.read(expression=small.folder / "e.h5mu")[0])["site"]) == ["a", "b"] * 10


def test_a_file_that_is_open_elsewhere_is_not_called_damaged(small):
    with saved(small, small.annotated()).open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with pytest.raises(UserError, match="open in another program"):
            small.read(expression=small.folder / "e.h5ad")


@pytest.mark.filterwarnings("ignore")
def test_an_empty_tree_costs_only_itself_and_a_time_may_be_missing(small):
    graph = star(small.cells[:14])
    networkx.set_node_attributes(graph, dict.fromkeys(graph, 3) | {"root": 0, small.cells[0]: None}, "time")
    data = treedata.TreeData(small.annotated(), obst={"A": graph, "B": star(small.cells[14:])}, label=None)
    data[:14].copy().write_h5td(small.folder / "e.h5td")
    dataset, notes = small.read(expression=small.folder / "e.h5td", tree=None, tree_name="A")
    assert list(dataset.tree.length[1:]) == [3] * 14 and "1 missing branch length" in notes
    with pytest.raises(TooSmall, match="tree 'B'"):
        small.read(expression=small.folder / "e.h5td", tree=None, tree_name="B")


@pytest.mark.filterwarnings("ignore")
def test_an_object_in_memory_needs_no_file(small):
    data = treedata.TreeData(small.annotated(), obst={"A": star(small.cells, length=2)}, label=None)
    origin, notes = Origin("tdata", "tdata"), Notes()
    parts = Parts(origin, trees_of(data, origin)["A"], matrix_of(data, origin, None, notes))
    dataset = match_parts(parts, Sources(), notes)
    expected = small.counts.loc[dataset.expression.genes, dataset.cells].T
    np.testing.assert_array_equal(dataset.expression.stored().toarray(), expected)
    assert list(dataset.tree.length[1:]) == [2] * 20
