"""What frames and files declare: the types of columns, the order of times, sections, and what follows from a tree."""

import anndata
import h5py
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import treedata
from anndata.io import write_elem

import phylovision as pv
from phylovision_cli.model.messages import UserError
from phylovision_cli.stats.tissue import Tissue
from phylovision_cli.stats.workers import SERIAL
from tests.inputs.cells import CELLS, annotated, clones_of, read_objects, table_file
from tests.support import read

XY = np.random.default_rng(0).integers(0, 5000, (60, 2))
SLIDES = np.repeat(["A", "B", "C"], 20)


def columns_of(dataset):
    return pd.DataFrame({one.name: one.values for one in dataset.variables}).set_axis(dataset.cells).loc[CELLS]


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_a_frame_is_the_same_whatever_its_types(backend):
    plain = pd.DataFrame(
        {
            "reads": [np.nan, *range(1000, 1059)],
            "site": ["Liver", "Liver", "liver", None] * 15,
            "alive": [True, False, None] * 20,
        },
        CELLS,
    )
    typed = plain.convert_dtypes(dtype_backend=backend)
    expected = columns_of(read_objects(annotated(obs=dict(plain.items())))[0])
    assert expected["reads"].sum() == sum(range(1000, 1059)) and list(expected["site"].cat.categories) == ["Liver"]
    named = plain.reset_index(names="who").convert_dtypes(dtype_backend=backend)
    for dataset, _ in (read_objects(annotated(obs=dict(typed.items()))), read_objects(annotated(), frames=(named,))):
        pd.testing.assert_frame_equal(columns_of(dataset), expected)


def test_lists_bytes_and_long_numbers_become_labels():
    obs = {
        "tags": [["b", "a"], [], np.array(["a", "b"])] * 20,
        "notes": [{"a": 1}] * 60,
        "raw": [b"x", b"y"] * 30,
        "id": pd.array([2**60, 2**60 + 1, None] * 20, "Int64"),
    }
    dataset, _ = read_objects(annotated(obs=obs), clones="id")
    columns = columns_of(dataset)
    assert list(columns["tags"].cat.categories) == ["a + b"] and list(columns["raw"][:2]) == ["x", "y"]
    assert clones_of(dataset) == {frozenset(CELLS[::3]), frozenset(CELLS[1::3])}


@pytest.mark.parametrize(
    "times",
    [
        pd.Categorical(["E16.5", "P7", "adult"] * 20, ["E16.5", "P7", "adult"], ordered=True),
        pd.Categorical(["3 to go", "2 to go", "1 to go"] * 20, ["3 to go", "2 to go", "1 to go"], ordered=True),
        pd.Categorical(["d2", "d10", "d30"] * 20, ordered=True),
        ["2023-11-28", "2024-02-06", "2024-02-06 12:30"] * 20,
        pd.to_datetime(["2023-11-28", "2024-02-06", "2024-03-01"] * 20),
        ["28.11.2023", "06.02.2024", "01.03.2024"] * 20,
        ["11/28/23", "2/6/24", "3/1/24"] * 20,
        ["28-Nov-23", "6-Feb-24", "1-Mar-24"] * 20,
    ],
)
def test_times_follow_a_declared_order_or_the_calendar(times):
    dataset, _ = read_objects(annotated(obs={"when": times}), time="when")
    assert list(dataset.design.times[dataset.cells.get_indexer(CELLS)]) == [0, 1, 2] * 20


@pytest.mark.parametrize("times", [["01/02/2024", "02/01/2024"], ["adult", "P7"]])
def test_times_without_one_order_are_refused(times):
    with pytest.raises(UserError, match="cannot tell the order"):
        read_objects(annotated(obs={"when": pd.Categorical(times * 30)}), time="when")


def test_an_empty_column_adjusts_nothing():
    with pytest.raises(UserError, match="none of these cells has a value"):
        pv.run(annotated(obs={"donor": ["NA"] * 60}), within="donor", quiet=True)


def positions(dataset):
    return dataset.position[dataset.cells.get_indexer(CELLS)]


@pytest.mark.parametrize(
    "spatial",
    [
        XY.astype(np.uint16),
        XY.astype(str),
        pd.DataFrame({"z_score": 0.5, "min_x": 1, "min_y": 2, "x": XY[:, 0], "y": XY[:, 1]}, CELLS),
        pd.DataFrame(XY, CELLS).astype("Int32"),
        pd.DataFrame({"kind": "a", "cluster": 1, "CenterY": XY[:, 1], "CenterX": XY[:, 0]}, CELLS),
    ],
)
def test_positions_of_any_type_are_used(spatial):
    dataset, notes = read_objects(annotated(obsm={"spatial": spatial}))
    np.testing.assert_array_equal(positions(dataset), XY)
    assert "Position in the tissue, of 60 cells in one frame" in notes


def test_space_rangers_first_table_has_no_header(tmp_path):
    table = pd.DataFrame(np.column_stack([np.ones(60, int), XY // 100, XY[:, ::-1]]), CELLS)
    dataset, _ = read_objects(annotated(), spatial=str(table_file(tmp_path, table, header=False)))
    np.testing.assert_array_equal(positions(dataset), XY)


def test_a_third_column_is_an_axis_only_if_it_is_named_as_one(tmp_path):
    frame = pd.DataFrame({"cluster": np.arange(60) % 4, "east": XY[:, 0], "north": XY[:, 1]}, CELLS)
    with pytest.raises(UserError, match="which of 'cluster', 'east', 'north' are the axes"):
        read_objects(annotated(), spatial=str(table_file(tmp_path, frame)))
    dataset, notes = read_objects(annotated(obsm={"spatial": frame}))
    assert dataset.position is None and not dataset.embeddings and "are the axes" in notes
    dataset, _ = read_objects(annotated(obsm={"spatial": frame.set_axis(["zpos", "xpos", "ypos"], axis=1)}))
    np.testing.assert_array_equal(positions(dataset), frame[["east", "north", "cluster"]])


@pytest.mark.parametrize(
    ("column", "uns", "options"),
    [
        ("slide", {"spatial": {name: {"scalefactors": {}} for name in "ABCD"}}, {}),
        ("region", {"spatialdata_attrs": {"region": ["A", "B", "C"], "region_key": "region"}}, {}),
        ("library_id", {}, {}),
        ("slice", {}, {"sections": "slice"}),
    ],
)
def test_sections_are_apart_in_the_picture_and_in_the_analysis(column, uns, options):
    dataset, notes = read_objects(annotated(obs={column: SLIDES}, obsm={"spatial": XY}, uns=uns), **options)
    slide = pd.Series(SLIDES, CELLS)[dataset.cells].to_numpy()
    picture = dataset.embeddings["spatial (given)"]
    moved = picture - XY[pd.Index(CELLS).get_indexer(dataset.cells)]
    for name in "ABC":
        own, others = picture[slide == name], picture[slide != name]
        assert not ((others >= own.min(axis=0)) & (others <= own.max(axis=0))).all(axis=1).any()
        assert np.ptp(moved[slide == name], axis=0).max() < 1e-6
    tissue = Tissue(dataset.position)
    first, second = tissue.graph(30, np.arange(60), SERIAL).weights.nonzero()
    assert len(set(first)) == 60 and (slide[first] == slide[second]).all() and "in 3 sections" in notes
    for members in (*tissue.patterns, *tissue.regions().one_hot.T.toarray()):
        assert len(set(slide[members > 0])) == 1


def test_declared_sections_need_a_column_or_the_word_none():
    data = annotated(obs={"batch": [0, 1] * 30}, obsm={"spatial": XY}, uns={"spatial": {"A": {}, "B": {}}})
    with pytest.raises(UserError, match=r"2 sections \('A', 'B'\).*--sections"):
        read_objects(data)
    np.testing.assert_array_equal(positions(read_objects(data, sections="none")[0]), XY)


def test_a_table_of_positions_may_name_the_sections(tmp_path):
    file = table_file(tmp_path, pd.DataFrame({"slice": [1, 2] * 30, "east": XY[:, 0], "north": XY[:, 1]}, CELLS))
    dataset, _ = read_objects(annotated(), spatial=str(file), sections="slice")
    np.testing.assert_array_equal(positions(dataset), np.column_stack([XY, np.zeros(60), [0, 1] * 30]))


def graph_of(cells, name):
    """Four clades, of which two hang deeper, with the attributes that pycea would give."""
    parents = {f"{name}{clade}": f"{name}{'root' if clade < 2 else 'deep'}" for clade in range(4)}
    parents |= {f"{name}deep": f"{name}root"} | {cell: f"{name}{place % 4}" for place, cell in enumerate(cells)}
    graph = nx.DiGraph((parent, child) for child, parent in parents.items())
    nx.set_node_attributes(graph, nx.shortest_path_length(graph, f"{name}root"), "depth")
    nx.set_node_attributes(graph, "liver", "tissue")
    for place, cell in enumerate(cells):
        graph.nodes[cell].update(group=str(place % 4), tissue=["liver", "lung"][place % 2])
        graph.nodes[parents[cell]]["group"] = str(place % 4)
    return graph


@pytest.mark.parametrize("is_of_sequencing", [False, True])
def test_columns_that_follow_from_the_tree_are_not_tested_on_it(tmp_path, is_of_sequencing):
    graph = graph_of(CELLS, "n")
    obs = {key: [graph.nodes[cell][key] for cell in CELLS] for key in ("depth", "group", "tissue")}
    obs["depth"] = range(60) if is_of_sequencing else obs["depth"]
    annotated(obs, treedata.TreeData, obst={"t": graph}).write_h5td(tmp_path / "t.h5td")
    derived = {one.name for one in read(expression=tmp_path / "t.h5td")[0].variables if one.circular}
    assert derived == ({"group"} if is_of_sequencing else {"group", "depth"})


def test_trees_that_a_subset_emptied_are_left_out():
    trees = {name: graph_of(CELLS[start : start + 20], name) for name, start in zip("ABC", (0, 20, 40), strict=True)}
    data = annotated(kind=treedata.TreeData, obst=trees)
    assert set(read_objects(data[CELLS[20:40]].copy())[0].cells) == set(CELLS[20:40])
    dataset, notes = read_objects(data[CELLS[:40]].copy(), forest=True)
    assert clones_of(dataset) == {frozenset(CELLS[:20]), frozenset(CELLS[20:40])} and "1 tree without branches" in notes


def test_sections_are_declared_on_disk_too(tmp_path):
    uns = {"spatial": {name: {"images": {"hires": np.zeros((2, 2))}} for name in "ABC"}}
    annotated(obs={"slide": pd.Categorical(SLIDES)}, obsm={"spatial": XY}, uns=uns).write_h5ad(tmp_path / "e.h5ad")
    assert "in 3 sections" in read(expression=tmp_path / "e.h5ad")[1]


@pytest.mark.parametrize("is_copied", [True, False])
def test_mudata_gives_its_joint_entries_and_the_columns_of_other_modalities(tmp_path, is_copied):
    clone = pd.Series(pd.Categorical(np.arange(40) // 4), pd.Index(CELLS[:40], dtype=object))
    joint = pd.DataFrame({"airr:clone_id": clone} if is_copied else {}, pd.Index(["other", *CELLS[::-1]], dtype=object))
    xy = np.vstack([[0, 0], XY[::-1]])
    with h5py.File(tmp_path / "e.h5mu", "w") as file:
        write_elem(file, "obs", joint.assign(**{"gex:n": 1}))
        write_elem(file, "obsm", {"spatial": xy, "X_wnn": -xy, "gex": np.ones((61, 1), bool)})
        write_elem(file, "mod/gex", annotated(obs={"n": 1}))
        write_elem(file, "mod/airr", anndata.AnnData(obs=clone.to_frame("clone_id")))
    dataset, _ = read(expression=tmp_path / "e.h5mu", clones="airr:clone_id", embedding=("wnn",))
    assert clones_of(dataset) == {frozenset(CELLS[start : start + 4]) for start in range(0, 40, 4)}
    assert [one.name for one in dataset.variables] == ["n", "airr:clone_id"]
    np.testing.assert_array_equal(positions(dataset), XY)
    np.testing.assert_array_equal(dataset.embeddings["X_wnn (given)"], -dataset.position)
