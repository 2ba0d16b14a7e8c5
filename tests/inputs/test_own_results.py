"""A run's results, given back as input, are replaced and not analysed."""

import shutil

import anndata
import numpy as np
import pandas as pd
import pytest

from tests.support import assert_same_tables, read, run

SKIP = ["--skip", "density", "--min-module-size", 5]
USERS = {"fitness": "numeric", "tissue": "categorical", "batch": "numeric", "dose": "categorical", "id": "text"}


@pytest.fixture(scope="module")
def first(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    data = anndata.read_h5ad(tiny / "expression.h5ad")
    random, n = np.random.default_rng(0), data.n_obs
    data.obs = pd.DataFrame(
        {
            "fitness": random.random(n),
            "tissue": random.choice(["=liver", "lung"], n),
            "batch": random.integers(3, size=n),
            "dose": pd.Categorical(random.integers(3, size=n)),
            "id": [f"u{cell}" for cell in range(n)],
        },
        data.obs_names,
    )
    data.obsm["spatial"] = random.random((n, 2))
    data.write_h5ad(folder / "e.h5ad")
    pd.DataFrame({"CD3": random.random(n)}, data.obs_names).to_csv(folder / "p.csv")
    choices = ["--proteins", folder / "p.csv", "--numeric", "batch", "--tree-derived", "fitness"]
    return run(folder / "r.html", "-e", folder / "e.h5ad", *others(tiny), *choices)


def others(tiny):
    return ["-t", tiny / "tree.nwk", "-s", tiny / "signatures.gmt", *SKIP]


def kinds(dataset):
    return {one.name: one.kind for one in dataset.variables}


def test_running_on_our_results_gives_the_same_tables(first, tiny, tmp_path):
    second = run(tmp_path / "r.html", "-e", first.folder / "results.h5ad", *others(tiny))
    assert_same_tables(first, second, tolerance=0)
    assert "fitness_2" in second.table("cells") and "an earlier run of phylovision computed" in second.log
    assert list(second.results.findings.embeddings) == list(first.results.findings.embeddings)


def test_what_was_added_to_them_since_is_the_users(first, tiny, tmp_path):
    data = anndata.read_h5ad(first.folder / "results.h5ad")[::-2].copy()
    data.obs["leiden"] = pd.Categorical(["0", "1"] * 20)
    data.obsm["X_phate"] = data.obsm["X_umap"] * 2
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(tmp_path / "again.h5ad")
    dataset, _ = read(expression=tmp_path / "again.h5ad", tree=tiny / "tree.nwk")
    assert kinds(dataset) == USERS | {"CD3": "numeric", "leiden": "categorical"}
    assert sorted(dataset.embeddings) == ["X_phate (given)", "spatial (given)"]


def test_the_table_of_cells_is_known_with_or_without_its_folder(first, tiny, tmp_path):
    table, tree = first.folder / "cells.tsv", tiny / "tree.nwk"
    assert kinds(read(tree=tree, metadata=(table,))[0]) == USERS | {"CD3": "numeric"}
    shutil.copy(table, tmp_path / "copy.tsv")
    assert list(kinds(read(tree=tree, metadata=(tmp_path / "copy.tsv",))[0])) == [*USERS, "CD3"]


def test_a_few_of_our_names_are_the_users(small):
    table = pd.DataFrame({"tree_cluster": [1, 2] * 10, "fitness": np.arange(20) / 7}, small.cells)
    assert list(kinds(small.read(metadata=(small.write("cells.tsv", table.to_csv()),))[0])) == list(table)


def test_an_option_can_still_name_one_of_ours(first, tiny):
    results, clusters = first.folder / "results.h5ad", first.table("cells", "cell")["state_cluster"]
    dataset, _ = read(
        expression=results, tree=tiny / "tree.nwk", where=("state_cluster=1",), numeric=("total_expression",)
    )
    assert sorted(dataset.cells) == sorted(clusters.index[clusters == 1])
    assert list(kinds(dataset)) == [*USERS, "CD3", "total_expression"]


def test_one_of_ours_can_be_the_time(first, tiny):
    dataset, _ = read(expression=first.folder / "results.h5ad", tree=tiny / "tree.nwk", time="total_expression")
    totals = first.table("cells", "cell")["total_expression"][dataset.cells]
    assert list(dataset.design.times) == list(totals.rank(method="dense") - 1)


def test_logged_results_keep_their_base(small):
    noisy = small.logged * np.random.default_rng(0).uniform(0.5, 1, small.counts.shape)
    tree, skip = small.folder / "clean.nwk", ["--skip", "modules", "--skip", "dynamics"]
    output = run(small.folder / "r.html", "-e", small.table(noisy), "-t", tree, "--scale", "log2", *skip)
    dataset, _ = small.read(expression=output.folder / "results.h5ad")
    assert dataset.expression.logs().max() == pytest.approx(noisy.max(axis=None))
