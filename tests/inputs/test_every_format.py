"""One data set, written in every format and layout that we read, gives one Dataset."""

import tempfile
from itertools import cycle
from pathlib import Path

import anndata
import h5py
import networkx
import numpy as np
import pandas as pd
import pytest
import treedata
from hypothesis import given, settings, strategies
from scipy import sparse
from xopen import xopen

from phylovision_cli.model.tree import Tree
from phylovision_cli.outputs.tables import to_newick
from tests.inputs.writers import write_alevin, write_feature_counts, write_folder, write_h5, write_kb, write_parse
from tests.support import random_expression, read
from tests.trees import assert_same_tree, random_tree

CELL_NAMES = ["cell_{}", "S1#ACGT{}-1", "m3|{}.x"]
LAYOUTS = {
    "tsv": {"sep": "\t"},
    "csv.gz": {"quoting": 1},
    "csv.zst": {"lineterminator": "\r\n"},
    "excel.csv": {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"},
    "windows.csv.bz2": {"encoding": "cp1252"},
    "unicode.txt": {"sep": "\t", "encoding": "utf-16"},
    "r.txt.xz": {"sep": " ", "index_label": False, "quoting": 2},
}


def tables(frame, stem):
    for end, layout in LAYOUTS.items():
        file = stem.with_suffix(f".{end}")
        with xopen(file, "wb", threads=0) as stream:
            stream.write(frame.to_csv(**layout).encode(layout.get("encoding", "utf-8")))
        yield file


def annotated(counts, form=sparse.csr_matrix):
    obs, var = (pd.DataFrame(index=names.astype(object)) for names in (counts.columns, counts.index))
    return anndata.AnnData(form(counts.T.to_numpy()), obs, var)


def expression_files(counts, folder):
    yield from tables(counts, folder / "genes")
    yield from tables(counts.T, folder / "cells")
    yield write_folder(folder / "tenx", counts, end=".gz")
    yield write_folder(folder / "r", counts, counts.index.to_frame()) / "matrix.mtx"
    for write in (write_h5, write_kb, write_alevin, write_parse, write_feature_counts):
        yield write(folder / write.__name__, counts)
    for form in (sparse.csr_matrix, sparse.csc_matrix, np.array):
        annotated(counts, form).write_h5ad(folder / "e.h5ad")
        yield folder / "e.h5ad"
    annotated(counts).write_zarr(folder / "e.zarr")
    treedata.TreeData(annotated(counts)).write_h5td(folder / "e.h5td")
    with h5py.File(folder / "e.h5mu", "w") as file:
        anndata.io.write_elem(file, "obs", annotated(counts).obs)
        anndata.io.write_elem(file.create_group("mod"), "rna", annotated(counts))
    yield from (folder / f"e.{end}" for end in ("zarr", "h5td", "h5mu"))


def tree_files(tree, folder):
    names = np.array([f"node{node}" for node in range(tree.n_nodes)], dtype=object)
    names[tree.leaves] = tree.leaf_names
    edges = pd.DataFrame({"parent": names[tree.parent[1:]], "child": names[1:], "length": tree.length[1:]})
    graph = networkx.from_pandas_edgelist(edges, "parent", "child", "length", networkx.DiGraph)
    (folder / "t.nwk").write_text(to_newick(tree))
    (folder / "t.nex").write_text(f"#NEXUS\nbegin trees;\ntree T = [&R] {to_newick(tree)}\nend;")
    networkx.write_edgelist(graph, folder / "t.edgelist")
    edges.to_excel(folder / "t.xlsx", index=False)
    obs = pd.DataFrame(index=pd.Index(tree.leaf_names, dtype=object))
    treedata.TreeData(obs=obs, obst={"T": graph}, label=None).write_h5td(folder / "t.h5td")
    return [*sorted(folder.glob("t.*")), *tables(edges, folder / "edges")]


def set_files(sets, folder):
    rows = pd.DataFrame([[name, "na", *genes] for name, genes in sets.items()])
    plain = {"header": False, "index": False}
    rows.to_csv(folder / "s.gmt", sep="\t", **plain)
    rows.to_csv(folder / "s.csv", **plain)
    rows.T.to_csv(folder / "s.gmx", sep="\t", **plain)
    rows.to_excel(folder / "s.xlsx", **plain)
    return sorted(folder.glob("s.*"))


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=4)
@given(strategies.integers(10, 25), strategies.integers(12, 25), strategies.sampled_from(CELL_NAMES), strategies.data())
def test_every_format_gives_the_same_dataset(n_cells, n_genes, cell_name, data):
    seed = data.draw(strategies.integers(0, 10**6))
    random, shape = np.random.default_rng(seed), random_tree(n_cells, seed)
    cells, genes = [cell_name.format(cell) for cell in range(n_cells)], [f"Gene-{gene}" for gene in range(n_genes)]
    tree = Tree(shape.parent, shape.length, tuple(random.permutation(cells).tolist()))
    counts = pd.DataFrame(random_expression(n_cells, n_genes, seed).stored().toarray().T.astype(int), genes, cells)
    labels = random.choice(["côlon", "lymph node", "a, b; c"], n_cells)
    metadata = pd.DataFrame({"site": labels, "rate": random.normal(size=n_cells).round(4)}, cells)
    sets = {"A": random.permutation(genes)[:5], "B": random.permutation(genes)[:9]}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        metadata.to_excel(folder / "m.xlsx")
        others = tree_files(tree, folder), [folder / "m.xlsx", *tables(metadata, folder / "m")], set_files(sets, folder)
        for files in zip(expression_files(counts, folder), *map(cycle, others), strict=False):
            dataset, _ = read(expression=files[0], tree=files[1], metadata=files[2:3], signatures=files[3:])
            expression = dataset.expression
            assert list(expression.genes) == sorted(genes), files
            assert (expression.stored().toarray() == counts.loc[expression.genes, dataset.cells].T).all(axis=None), (
                files
            )
            assert_same_tree(dataset.tree, tree)
            found = {one.name: list(one.values) for one in dataset.variables}
            assert found == metadata.loc[dataset.cells].to_dict("list"), files
            members = [set(expression.genes[weights != 0]) for weights in dataset.signatures.weights.toarray()]
            assert members == [set(one) for one in sets.values()], files
