"""`pv.run` is the command: the same options, the same tables."""

import gzip
import inspect
import pickle
import re
import subprocess
import sys
from dataclasses import asdict

import anndata
import networkx
import numpy as np
import pandas as pd
import pytest
import treedata
import zarr

import phylovision as pv
from phylovision_cli.api.arguments import as_options
from phylovision_cli.api.messages import in_python
from phylovision_cli.cli.commands import phylovision
from phylovision_cli.interface.options import as_request
from phylovision_cli.interface.progress import NotebookProgress
from tests.support import ROOT, Output, assert_same_tables, contents, run, succeed, summary_of

QUICK = {"skip": ["density", "dynamics"], "quiet": True}


def saved(results, folder):
    results.save(folder)
    return Output(None, folder)


def assert_same_analysis(found, expected):
    pd.testing.assert_frame_equal(found.tables["genes"], expected.tables["genes"])
    pd.testing.assert_series_equal(found.cells["tissue_plasticity"], expected.cells["tissue_plasticity"])


def test_the_signature_the_command_and_the_docs_have_the_same_options():
    command = phylovision.commands["run"]
    defaults = {name: one.default for name, one in inspect.signature(pv.run).parameters.items()}
    assert re.findall(r"^    (\w+): ", inspect.getdoc(pv.run), re.MULTILINE) == [*defaults, "UserError"]
    del defaults["quiet"]
    assert set(defaults) == {option.name for option in command.params if option.expose_value} - {
        "output",
        "force",
        "sheet",
    }
    assert asdict(as_request(as_options(defaults))) == asdict(as_request(command.make_context("run", []).params))
    documented = (ROOT / "docs" / "options.md").read_text()
    assert [name for name in defaults if not re.search(f"`--{name.replace('_', '-')}[` ]", documented)] == []


def test_importing_loads_no_numerical_library():
    script = "import sys, phylovision; assert not {'numpy', 'pandas', 'anndata'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_shuffled_object_gives_the_commands_tables_before_and_after_write_to(
    data, files, by_command, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    data.layers["counts"] = data.X.copy()

    def state():
        arrays = [(one.data, one.indices, one.indptr) for one in (data.X, data.layers["counts"])]
        return pickle.dumps(
            (arrays, data.obs.to_dict(), list(data.obs.dtypes), data.var.to_dict(), dict(data.uns), list(data.obsm))
        )

    before = state()
    results = pv.run(data, **files)
    assert state() == before and contents(tmp_path) == {}
    assert_same_tables(saved(results, tmp_path / "first"), by_command, tolerance=0)
    results.write_to(data)
    again = pv.run(data, **files)
    assert_same_tables(saved(again, tmp_path / "second"), by_command, tolerance=0)
    assert not [note for note in again.notes if "was taken as an embedding" in note]
    data.write_h5ad("written.h5ad")
    from_file = run(tmp_path / "r.html", "-e", "written.h5ad", "-t", files["tree"], "-s", files["signatures"])
    assert_same_tables(from_file, by_command, tolerance=0)
    assert list(from_file.results.findings.embeddings) == list(by_command.results.findings.embeddings)


def test_the_frames_are_the_files(results, by_command):
    frames = results.tables | {"cells": results.cells.reset_index(), "findings": results.findings}
    assert set(frames) == {file.stem for file in by_command.folder.glob("*.tsv")}
    for name, frame in frames.items():
        assert (list(frame), len(frame)) == (list(by_command.table(name)), len(by_command.table(name)))
    np.testing.assert_allclose(
        results.cells["fitness"], by_command.table("cells", "cell")["fitness"][results.cells.index]
    )
    assert results.scores["signature"].index.equals(results.cells.index)


@pytest.mark.parametrize("form", ["view", "backed", "backed view", "zarr", "dask", "treedata view", "treedata zarr"])
@pytest.mark.filterwarnings("ignore::UserWarning")  # anndata's, on zarr's formats
def test_every_kind_of_object(data, files, graph, results, tmp_path, form):
    tree = files["tree"]
    if form.startswith("treedata"):
        data, tree = (
            treedata.TreeData(
                data.X, data.obs, data.var, obst={"A": graph, "B": graph.copy()}, allow_overlap=True, label=None
            ),
            "B",
        )
    if form.startswith("backed"):
        data.write_h5ad(tmp_path / "d.h5ad")
        data = anndata.read_h5ad(tmp_path / "d.h5ad", backed="r")
    if form.endswith("zarr"):
        data.write_zarr(tmp_path / "d.zarr")
        data = zarr.open_group(tmp_path / "d.zarr", mode="r")
    if form == "dask":
        import dask.array

        data.X = dask.array.from_array(data.X, chunks=(30, -1), asarray=False)
    data = data[np.arange(80)[::-1]] if form.endswith("view") else data
    assert_same_analysis(pv.run(data, tree, **QUICK), results)
    assert not form.endswith("view") or data.is_view


@pytest.mark.parametrize("form", ["text and index", "graph and column"])
def test_trees_sets_and_metadata_in_memory(data, files, graph, results, form):
    rows = [line.split("\t") for line in files["signatures"].read_text().splitlines()]
    sets = {name: {gene.split(",")[0]: float([*gene.split(","), 1][1]) for gene in genes} for name, _, *genes in rows}
    sets = {name: list(genes) if set(genes.values()) == {1} else genes for name, genes in sets.items()}
    frame, data.obs = data.obs[::-1].assign(grade=pd.Categorical([1, 2] * 40)), data.obs[[]]
    tree, frame = (files["tree"].read_text(), frame) if form == "text and index" else (graph, frame.reset_index())
    found = pv.run(data, tree=tree, signatures=sets, metadata=frame.drop(columns="grade"), **QUICK)
    assert_same_analysis(found, results)
    pd.testing.assert_frame_equal(found.tables["signatures"], results.tables["signatures"])
    assert list(pv.run(tree=tree, metadata=frame[5:], **QUICK).cells["grade"].cat.categories) == ["1", "2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"within": "organ"}, "within=.*'organ'"),
        ({"within": ["tissue"]}, "within=: expected text, not list"),
        ({"clones": pd.Series(["a", "b"])}, "not Series. Put it in obs or obsm"),
        ({"tree": "tissue"}, "'tissue' is in obs or obsm, and is no tree. Give barcodes as clones="),
        ({"neighbors": 2.5}, "neighbors=: '2.5' is not a valid integer"),
        ({"neighbors": 500}, "neighbors=500: too many"),
        ({"gene_fdr": 2}, "gene_fdr=: 2.0 is not in the range"),
        ({"skip": "all"}, "skip=: 'all' is not one of"),
        ({"terminal": "cell-01"}, "terminal= needs start="),
        ({"hide": "organ"}, "hide=: no column is called 'organ'"),
        ({"latent": "scvi"}, "latent='scvi': no such file"),
        ({"signatures": "none.gmt"}, "signatures=: File 'none.gmt' does not exist"),
        ({"signatures": {"A": "GENE"}}, "signatures=: the set 'A' must be a list"),
        ({"signatures": {"A": {"GENE": "up"}}}, "the weight of 'GENE' is 'up'"),
        ({"metadata": pd.DataFrame({"a": [1, 2]})}, "metadata=: neither the index nor a column names the cells"),
        ({"metadata": pd.DataFrame({"a": [1, 2]}, ["cell-01"] * 2)}, "several rows that disagree"),
        ({"tree": "((a,b),c"}, "tree="),
        ({"tree": networkx.path_graph(20)}, "tree=: needs a DiGraph"),
        ({"expression": np.ones((3, 3))}, "expression=: expected AnnData, TreeData or a path, not ndarray"),
        ({"expression": anndata.AnnData(np.ones((0, 9)))}, "the AnnData: has no cells"),
        ({"expression": None, "tree": None}, "Give expression=, tree=, or both"),
    ],
)
def test_errors_name_arguments(data, files, arguments, message):
    with pytest.raises(pv.UserError, match=message) as error:
        pv.run(**{"expression": data, "tree": files["tree"], "quiet": True} | arguments)
    assert "--" not in str(error.value)


def test_notes_and_progress_name_arguments(data, files, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    results = pv.run(tree=files["tree"], metadata=data.obs.assign(day=[1, 2] * 40), skip="dynamics")
    said = capsys.readouterr()
    assert "✓ reading" in said.out and "Else give categorical=." in said.out and not said.err
    assert any(note.endswith("Else give categorical=.") for note in results.notes)
    assert in_python("Use --model normal, not '--seed' or --allow-few-matches.") == (
        "Use model='normal', not '--seed' or allow_few_matches=True."
    )


def test_a_notebook_gets_a_bar_only_in_a_long_stage(capsys, monkeypatch):
    progress, now = NotebookProgress(), 0.0
    monkeypatch.setattr("time.monotonic", lambda: now)
    with progress.stage("modules"):
        for done in range(1, 9):
            now += 1
            progress.advance(done, 10)
    assert re.findall("▪+", capsys.readouterr().out) == ["▪" * 5]


def test_results_print_their_cards_and_are_not_saved_as_a_page(results, tmp_path):
    answers = [line for line in repr(results).splitlines() if line.startswith("- ")]
    assert len(answers) == len({line.partition("?")[0] for line in answers}) > 1
    assert answers[-1].startswith("- Checks") and "genes" in repr(results).partition("In .tables:")[2]
    with pytest.raises(pv.UserError, match=r"call report\(\).save"):
        results.save(tmp_path / "report.html")
    assert not list(tmp_path.iterdir())


def test_a_run_without_lineage_points_to_what_may_be_clones(data):
    data.obsm["X_clone"] = np.eye(8)[np.arange(80) % 8]
    assert any(note.endswith("give clones='X_clone'.") for note in pv.run(data, **QUICK).notes)


def test_saved_results_open_in_python_and_in_render(results, by_command, tmp_path):
    results.save(tmp_path / "data")
    assert {file.name for file in (tmp_path / "data").iterdir()} == {file.name for file in by_command.folder.iterdir()}
    title = by_command.page.stem
    succeed("render", tmp_path / "data", "-o", tmp_path / "rendered.html", "--title", title)
    assert (
        summary_of(tmp_path / "rendered.html")
        == summary_of(results.report(title=title).save(tmp_path / "own"))
        == by_command.summary
    )
    pd.testing.assert_frame_equal(pv.read(tmp_path / "data").cells, results.cells)
    with pytest.raises(pv.UserError, match="Choose another path, or replace them with force=True"):
        results.save(tmp_path / "data")
    results.save(tmp_path / "data", force=True)
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(pv.UserError, match="phylovision did not write it"):
        results.report().save(tmp_path / "mine.html", force=True)
    with pytest.raises(pv.UserError, match="hide=: no column"):
        results.report(hide="organ")


def test_format_1_opens(tmp_path):
    (tmp_path / "results.h5ad").write_bytes(gzip.decompress((ROOT / "tests/formats/results-1.h5ad.gz").read_bytes()))
    results = pv.read(tmp_path)
    results.save(tmp_path / "again")
    assert len(results.tables["genes"]) and "srcdoc=" in results.report()._repr_html_()
    pd.testing.assert_frame_equal(pv.read(tmp_path / "again").findings, results.findings)
