"""The ways in which large data are read, held and written, tried on small data by lowering their thresholds."""

import os
import pickle
import tempfile

import anndata
import numpy as np
import pytest
from scipy import sparse

from phylovision_cli.interface import progress
from phylovision_cli.model.arrays import GenesOnDisk, least_dtype
from phylovision_cli.pipeline import read_results
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.permutation import categorical_test
from tests.support import assert_same_tables, read, refusal, run, simulated_inputs, succeed


@pytest.fixture
def as_if_large(monkeypatch):
    def lower():
        for module in ("inputs.formats.annotated", "inputs.matching.expression", "outputs.restore"):
            monkeypatch.setattr(f"phylovision_cli.{module}.MOST_IN_MEMORY", 1000)
        monkeypatch.setattr("phylovision_cli.inputs.matching.expression._BLOCK_CELLS", 17)
        monkeypatch.setattr("phylovision_cli.inputs.matching.expression._VALUES_REORDERED_TOGETHER", 3000)
        monkeypatch.setattr("phylovision_cli.outputs.stored._CHUNK_VALUES", 1001)

    return lower


def test_expression_on_disk_gives_the_same_tables_and_results(tiny, tmp_path, as_if_large):
    held = run(tmp_path / "held.html", *simulated_inputs(tiny))
    as_if_large()
    on_disk = run(tmp_path / "on_disk.html", *simulated_inputs(tiny))
    assert_same_tables(held, on_disk, tolerance=0)
    first, second = (anndata.read_h5ad(one.folder / "results.h5ad") for one in (held, on_disk))
    assert not (first.X != second.X).nnz and not (first.layers["counts"] != second.layers["counts"]).nnz
    assert isinstance(read_results(on_disk.folder).expression.values, GenesOnDisk)


@pytest.mark.parametrize("logged", [False, True])
def test_a_few_cells_and_repeated_genes_are_taken_from_a_matrix_on_disk(tiny, tmp_path, as_if_large, logged):
    data = anndata.read_h5ad(tiny / "expression.h5ad")
    data.var["gene_symbols"] = [f"G{place // 2}" if place < 100 else f"H{place}" for place in range(data.n_vars)]
    data.var_names = [f"ENSG{place:011}" for place in range(data.n_vars)]
    data.X = data.X.log1p() if logged else data.X * 40
    data.write_h5ad(tmp_path / "e.h5ad")
    (tmp_path / "cells.txt").write_text("\n".join(data.obs_names[::7]))
    sources = {"expression": tmp_path / "e.h5ad", "cells": tmp_path / "cells.txt", "scale": "ln" if logged else None}
    held = read(**sources)[0].expression
    as_if_large()
    on_disk = pickle.loads(pickle.dumps(read(**sources)[0].expression))
    assert isinstance(on_disk.values, GenesOnDisk) and held.n_cells == 12 and "G0" in held.genes
    assert (on_disk.logs().toarray() == held.logs().toarray()).all()
    assert logged or held.depth.sum() == data.X[::7].sum()


def test_a_scratch_folder_that_cannot_be_used_is_named(tiny, as_if_large, monkeypatch, tmp_path):
    as_if_large()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert "absent: cannot hold the expression" in refusal("check", *simulated_inputs(tiny))


def test_a_run_of_values_longer_than_one_read_comes_back_whole(monkeypatch):
    values, whole_read = np.random.default_rng(0).normal(size=(30, 7)), os.preadv
    on_disk = GenesOnDisk([sparse.csc_array(values)], values.dtype, len(values))
    monkeypatch.setattr("phylovision_cli.model.arrays._VALUES_IN_A_READ", 16)
    monkeypatch.setattr(os, "preadv", lambda file, buffers, start: whole_read(file, [buffers[0][:16]], start))
    assert (on_disk[:, np.array([0, 1, 2, 5])].toarray() == values[:, [0, 1, 2, 5]]).all()


@pytest.mark.parametrize("n_levels", [2, 50])
def test_cramers_v_loses_nothing_on_a_graph_in_single_precision(n_levels):
    random = np.random.default_rng(0)
    weights = sparse.csr_array((random.random((400, 400)) < 0.25) * np.float32(0.01))
    codes = random.integers(n_levels, size=(5, 400))
    single, double = (
        categorical_test(codes[0], Graph(one, one)).statistic(codes) for one in (weights, weights.astype(np.float64))
    )
    np.testing.assert_allclose(single, double, rtol=1e-6)


def test_values_are_held_in_the_least_type_that_loses_nothing():
    cases = [[255], [256.0], [70_000], [0.5], [-1], [0.1], [2**40 + 1]]
    names = ["uint8", "uint16", "uint32", "float32", "float32", "float64", "float64"]
    assert [least_dtype(np.array(values)).name for values in cases] == names


def test_check_estimates_time_and_memory(tiny):
    assert "Estimate\n  about 5 s on 1 core and 0.4 GB" in succeed("check", *simulated_inputs(tiny), "--threads", 1).out


def test_a_long_step_says_how_much_is_left(monkeypatch, capsys):
    log, clock = progress.LogProgress(), iter(range(0, 1000, 20))
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    with log.stage("modules"):
        for done in range(1, 5):
            log.advance(done, 10)
    monkeypatch.undo()
    assert capsys.readouterr().err == "modules ...\n  30% of this step, about 2 min left\n"
