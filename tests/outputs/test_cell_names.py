"""Cells' names that would give away a hidden column are replaced throughout the report."""

import errno
import re
import shutil

import anndata
import numpy as np
import pandas as pd
import pytest

import phylovision as pv
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.results import Findings, Results, RunRecord
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.report.cell_names import telling_columns
from tests.outputs.test_report import all_text
from tests.support import FAST, contents, refusal, run, succeed

BARCODES = ["".join(letters) for letters in np.random.default_rng(0).choice(list("ACGT"), (60, 16))]


def tells(values, parts, form):
    cells = pd.Index([form.format(part, barcode) for part, barcode in zip(parts, BARCODES, strict=True)])
    values = pd.Series(values, dtype="category" if isinstance(values[0], str) else float)
    results = Results(cells, None, None, Findings((Variable("x", values),)), RunRecord({}, {}, [], [], {}))
    return telling_columns(results, ReportOptions(hide=("x",))) == ["x"]


@pytest.mark.parametrize(
    ("values", "parts", "form"),
    [
        (["Liver", "lung"] * 30, ["LIVER", "Lung"] * 30, "{}.{}-1"),
        (["lymph node"] + ["other"] * 59, ["Lymph_Node"] + ["x"] * 59, "{}_{}"),
        (["LL", "RE"] * 30, ["ll", "re"] * 30, "{}{}"),
        (["Smith"] * 60, ["smith"] * 60, "{1}@{0}"),
        (["A", "B"] * 30, ["a", "b"] * 30, "{}_{}"),
        ([34, 71] * 30, [34, 71] * 30, "age{}_{}"),
        (["treated", "control"] * 30, [1, 2] * 30, "{1}-{0}"),
    ],
)
def test_names_that_spell_or_code_a_column_are_found(values, parts, form):
    assert tells(values, parts, form)


@pytest.mark.parametrize(
    ("values", "parts"),
    [
        (["liver", "lung"] * 30, ["L1"] * 30 + ["L2"] * 30),
        (["A", "C", "CAT"] * 20, ["s"] * 60),
        (list(np.linspace(0, 1, 60)), range(60)),
        ([1, 2, 3] * 20, range(60)),
    ],
)
def test_other_names_are_left_alone(values, parts):
    assert not tells(values, parts, "{}.{}")


@pytest.fixture(scope="module")
def spelled(tiny, tmp_path_factory):
    """Inputs whose cells are named for their donor, and spelled another way in the metadata."""
    folder, data = tmp_path_factory.mktemp("spelled"), anndata.read_h5ad(tiny / "expression.h5ad")
    donors = np.resize(["Smith", "Okafor"], data.n_obs)
    names = {
        cell: f"{donor.upper()}.{number}x-1"
        for number, (cell, donor) in enumerate(zip(data.obs_names, donors, strict=True))
    }
    data.obs = pd.DataFrame(index=list(names.values()))
    data.write_h5ad(folder / "e.h5ad")
    tree = re.sub(r"[^(),:;]+", lambda word: names.get(word[0], word[0]), (tiny / "tree.nwk").read_text())
    (folder / "t.nwk").write_text(tree)
    pd.DataFrame({"donor": donors}, data.obs_names.str.replace("-", ".")).to_csv(folder / "m.csv")
    return ["-e", folder / "e.h5ad", "-t", folder / "t.nwk", "-m", folder / "m.csv"]


@pytest.fixture(scope="module")
def hidden(spelled, tmp_path_factory):
    trajectory = ["--start", "SMITH.0x-1", "--terminal", "OKAFOR.41x-1", "--terminal", "SMITH.0x-1"]
    return run(tmp_path_factory.mktemp("hidden") / "r.html", *spelled, *trajectory, "--hide", "donor")


def test_no_trace_of_the_names_is_in_the_page_and_the_key_leads_back(hidden):
    text, key = all_text(hidden.page), hidden.table("cell_key", "cell")["name_in_report"]
    assert not re.search("smith|okafor|donor", text, re.IGNORECASE)
    assert list(key.index) == list(hidden.table("cells")["cell"]) and key.is_unique
    assert f"fate_{key['OKAFOR.41x-1']}" in text and f"from cell {key['SMITH.0x-1']}" in text
    assert key[hidden.table("expansions")["first_cell"][0]] in text
    assert "was taken for" in hidden.log and "was taken for" in text
    assert "give away donor" in hidden.log and "cell_key.tsv" in hidden.log
    assert "fate_OKAFOR.41x-1" in hidden.table("cells")


def test_render_hides_names_on_request_and_never_writes_over_a_users_file(hidden, tmp_path):
    render = ["render", hidden.folder, "--show", "donor", "-o"]
    succeed(*render, tmp_path / "a.html")
    assert "SMITH.0x-1" in all_text(tmp_path / "a.html") and not list(tmp_path.glob("*.tsv"))
    succeed(*render, tmp_path / "b.html", "--hide", "cell")
    assert "Smith" in all_text(tmp_path / "b.html") and "SMITH" not in all_text(tmp_path / "b.html")
    assert (tmp_path / "b_cell_key.tsv").read_bytes() == (hidden.folder / "cell_key.tsv").read_bytes()
    (tmp_path / "c_cell_key.tsv").write_text("mine")
    assert "did not write it" in refusal(*render, tmp_path / "c.html", "--hide", "cell")
    assert (tmp_path / "c_cell_key.tsv").read_text() == "mine" and not (tmp_path / "c.html").exists()


def test_a_full_disk_leaves_an_earlier_key_whole(hidden, tmp_path, monkeypatch):
    def fill_the_disk(table, path):
        path.write_text("name_in")
        raise OSError(errno.ENOSPC, "full")

    render = ["render", hidden.folder, "-o", tmp_path / "a.html", "--force"]
    succeed(*render)
    before = contents(tmp_path)
    monkeypatch.setattr("phylovision_cli.report.cell_names.write_table", fill_the_disk)
    assert "No space left" in refusal(*render)
    assert contents(tmp_path) == before and (tmp_path / "a_cell_key.tsv").exists()


def test_no_key_or_name_is_in_a_batchs_site(spelled, tmp_path):
    said = succeed("batch", *spelled, *FAST, "--skip", "modules", "--hide", "donor", "-o", tmp_path)
    [key] = tmp_path.glob("data/*/cell_key.tsv")
    succeed("render", key.parent, "-o", tmp_path / "site" / "again.html")
    assert "give away donor" in said.err and (tmp_path / "again_cell_key.tsv").exists()
    for file in (tmp_path / "site").iterdir():
        assert file.suffix == ".html" and not re.search("smith|okafor", all_text(file), re.IGNORECASE)


def test_another_reports_key_is_replaced_only_with_force(hidden, tmp_path):
    render, key = ["render", hidden.folder, "-o", tmp_path / "a.html"], tmp_path / "a_cell_key.tsv"
    key.write_text(sent := "name_in_report\tcell\ncell_1\tAAAC\n")
    assert "in another report" in refusal(*render) and key.read_text() == sent
    succeed(*render, "--force")
    (tmp_path / "a.html").unlink()
    succeed(*render)
    assert key.read_bytes() == (hidden.folder / "cell_key.tsv").read_bytes()


def test_saving_results_over_themselves_keeps_the_key(hidden, tmp_path):
    folder = shutil.copytree(hidden.folder, tmp_path / "r_data")
    pv.read(folder).save(folder, force=True)
    assert (folder / "cell_key.tsv").read_bytes() == (hidden.folder / "cell_key.tsv").read_bytes()


@pytest.mark.parametrize(
    ("form", "in_batch", "is_telling"), [("{}-2", True, True), ("{}", True, False), ("{}-2", False, False)]
)
def test_in_a_batch_a_shared_part_of_the_names_may_code_what_is_constant_in_a_clone(form, in_batch, is_telling):
    cells, animal = pd.Index(map(form.format, BARCODES)), Variable("x", pd.Series(["Smith"] * 60, dtype="category"))
    results = Results(cells, None, None, Findings((animal,)), RunRecord({"in_batch": in_batch}, {}, [], [], {}))
    assert telling_columns(results, ReportOptions(hide=("x",))) == ["x"] * is_telling
