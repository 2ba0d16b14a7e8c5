import fcntl
import gzip
import re
import shutil
from dataclasses import replace

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest

from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.results import Findings
from phylovision_cli.outputs.stored import write_results
from phylovision_cli.pipeline import read_results
from tests.support import HOSTILE, ROOT, refusal, succeed, summary_of


def test_results_follow_scanpy_conventions(example):
    data, cells = anndata.read_h5ad(example.folder / "results.h5ad"), example.table("cells", "cell")
    assert list(data.obs_names) == list(cells.index) and list(data.obs) == list(cells)
    np.testing.assert_allclose(data.obs["module_1"], cells["module_1"], rtol=1e-6)
    assert data.obsm["X_umap"].shape == (500, 2) and data.obsm["X_pca"].shape == (500, 30)
    assert sorted(data.obsm["signature_scores"]) == sorted(example.table("signatures")["signature"])
    totals = np.asarray(data.layers["counts"].sum(axis=1))
    expected = np.log2(1 + data.layers["counts"].toarray() / totals * np.median(totals))
    np.testing.assert_allclose(data.X.toarray(), expected, rtol=1e-6)
    assert data.var["z"].idxmax() == example.table("genes")["gene"][0]


def test_names_are_exact(hostile):
    data = anndata.read_h5ad(hostile.folder / "results.h5ad")
    for names in (
        data.obs_names,
        data.var_names,
        data.obs,
        data.obsm["signature_scores"],
        data.obs[HOSTILE[0]].unique(),
    ):
        assert set(HOSTILE) <= set(names)


def test_names_that_hdf5_cannot_hold_survive(example, tmp_path):
    names = ["CD4", "CD4/CD8", "/a", "_index", ".", "a//b"]
    variables = tuple(Variable(name, pd.Series(np.arange(500.0) + place)) for place, name in enumerate(names))
    text = Variable("text", pd.Series(["a", None] * 250, dtype=object))
    write_results(replace(example.results, findings=Findings((*variables, text))), tmp_path / "r.h5ad")
    *numbers, same_text = read_results(tmp_path / "r.h5ad").findings.variables
    assert {one.name: one.values[0] for one in numbers} == {name: place for place, name in enumerate(names)}
    assert same_text.kind == "text" and same_text.values.count() == 250


def test_render_gives_the_report_that_run_gave(example, tmp_path):
    succeed("render", example.folder, "-o", tmp_path / example.page.name)
    assert (tmp_path / example.page.name).read_bytes() == example.page.read_bytes()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_results_of_each_format_open_whole(tmp_path, version):
    stored = tmp_path / "results.h5ad"
    stored.write_bytes(gzip.decompress((ROOT / "tests" / "formats" / f"results-{version}.h5ad.gz").read_bytes()))
    results = read_results(stored)
    assert (len(results.cells), results.tree.n_leaves, results.expression.stored().shape[0]) == (120, 120, 120)
    assert {"signatures", "genes", "modules", "change_scores", "transitions"} <= set(results.findings.tables)
    for name, table in anndata.read_h5ad(stored).uns["phylovision"]["tables"].items():
        assert len(results.findings.tables[name]) == len(table) and set(table) <= set(results.findings.tables[name])
    succeed("render", stored, "-o", tmp_path / "r.html")
    assert re.search(r"120 cells · \d+ genes · \d+ pathways · one lineage tree", summary_of(tmp_path / "r.html"))


def test_results_that_another_program_has_locked_are_not_called_damaged(example, tmp_path):
    with shutil.copy(example.folder / "results.h5ad", tmp_path / "results.h5ad").open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "is open in another program" in refusal("render", file.name, "-o", tmp_path / "a.html")


def test_other_files_are_refused(example, tmp_path):
    file = tmp_path / "results.h5ad"
    file.write_bytes((example.folder / "results.h5ad").read_bytes())
    with h5py.File(file, "r+") as stored:
        stored["obs"].attrs["column-order"] = stored["obs"].attrs["column-order"][1:]
    with pytest.raises(UserError, match="changed since phylovision wrote it"):
        read_results(tmp_path)
    with h5py.File(file, "r+") as stored:
        stored["uns/phylovision/format_version"][()] = 99
    with pytest.raises(UserError, match="format 99 by a newer phylovision"):
        read_results(tmp_path)
    file.write_bytes(b"")
    with pytest.raises(UserError, match=r"not a whole results.h5ad"):
        read_results(tmp_path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("written_by", "genes"), [("now", slice(-1)), ("now", slice(None, None, -1)), ("0.1.0", slice(50))]
)
def test_results_saved_again_with_other_genes_are_refused(example, tmp_path, written_by, genes):
    file = shutil.copy(example.folder / "results.h5ad", tmp_path / "results.h5ad")
    if written_by == "0.1.0":
        file.write_bytes(gzip.decompress((ROOT / "tests" / "formats" / "results-1.h5ad.gz").read_bytes()))
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.read_h5ad(file)[:, genes].copy().write_h5ad(file)
    assert "genes were removed, renamed or put in another order" in refusal("render", file, "-o", tmp_path / "r.html")
    assert list(tmp_path.iterdir()) == [file]


def test_results_open_on_a_disk_without_flock(example, monkeypatch):
    def without_flock(file, name, *mode, locking=True, open_file=h5py.File.__init__):
        if locking and mode:  # without a mode, h5py only wraps a file that is already open
            raise OSError(524, "unable to lock file")
        open_file(file, name, *mode)

    monkeypatch.setattr(h5py.File, "__init__", without_flock)
    assert len(read_results(example.folder).cells) == 500
