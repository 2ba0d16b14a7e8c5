import gzip
import os
import pty
import re
import subprocess
import sys

import anndata
import pandas as pd
import pytest

from tests.support import EXAMPLE, EXAMPLE_DATA, FAST, PROGRAM, command, refusal, run, simulated_inputs, succeed


@pytest.mark.parametrize("arguments", [[], ["run"], ["batch"]])
def test_help_imports_no_numerical_library(arguments):
    said = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments, "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in said.stderr.splitlines()}
    assert "Usage: phylovision" in said.stdout and "click" in imported
    assert not imported & {"numpy", "scipy", "pandas", "anndata", "sklearn", "plotly"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give expression (-e), a tree (-t), or both."),
        (["-t", "absent.nwk"], "'absent.nwk' does not exist"),
        ([*EXAMPLE, "--within", "tisue"], "--within: no column of labels or numbers is called 'tisue'"),
        ([*EXAMPLE, "--neighbors", "600"], "--neighbors 600: too many for 500 cells"),
        ([*EXAMPLE, "--scale", "scaled", "--model", "danb"], "--model danb needs counts"),
        ([*EXAMPLE, "--latent", "X_scvi"], "no such file, and no such key"),
        ([*EXAMPLE, "--start", "nobody"], "--start nobody: not COLUMN=VALUE, nor an analysed cell"),
        ([*EXAMPLE, "--terminal", "cell-001"], "--terminal needs --start"),
        ([*EXAMPLE, "--start", "cell-001", "--skip", "density"], "need expression, and the density stage"),
        ([*EXAMPLE, "--categorical", "invasiveness", "--within", "invasiveness"], "nothing would be left to test"),
        ([*EXAMPLE, "--skip", "all"], "is not one of 'modules', 'density', 'dynamics'"),
        (["-e", EXAMPLE[3], "-t", EXAMPLE[3]], "tree.nwk: the file has one line only"),
    ],
)
@pytest.mark.parametrize("name", ["run", "check"])
def test_bad_input_gets_one_message_and_leaves_nothing(name, arguments, message, tmp_path):
    assert message in refusal(name, *arguments, "-o", tmp_path / "r.html")
    assert not list(tmp_path.iterdir())


def test_check_says_what_run_would_do(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = succeed("check", *EXAMPLE, "--skip", "density").out.splitlines()
    for line in (
        "Expression values are counts, scaled to the median total and logged.",
        "500 cells",
        "48 signatures",
        "tissue: categorical, 3 levels",
        "modules: would run",
        "density: left out (skipped on request)",
    ):
        assert f"  {line}" in lines
    assert not [line for line in lines if line.startswith(("  trait:", "  later fate:", "  measures:"))]
    assert not list(tmp_path.iterdir())


def test_a_log_gets_plain_lines_and_a_terminal_a_bar(example, tiny, tmp_path):
    assert "\nsignatures ...\nmodules ...\n" in example.log and "\x1b" not in example.log
    ours, theirs = pty.openpty()
    arguments = [*PROGRAM, "run", "-t", tiny / "tree.nwk", "-o", tmp_path / "r.html"]
    with subprocess.Popen(arguments, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        screen = b""
        while b"Wrote" not in screen and b"Error" not in screen:
            screen += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert process.returncode == 0 and "━".encode() in screen and "✓ neighbours".encode() in screen


def test_the_example_is_what_simulate_writes(tmp_path):
    succeed("simulate", "-o", tmp_path / "new", "--format", "tsv")
    for file in (tmp_path / "new").iterdir():
        unpack = gzip.decompress if file.suffix == ".gz" else bytes
        assert unpack(file.read_bytes()) == unpack((EXAMPLE_DATA / file.name).read_bytes()), file.name
    assert "holds earlier results" in command("simulate", "-o", tmp_path / "new").err


def test_a_tree_alone_and_expression_alone_say_what_they_measure(tiny, tmp_path):
    tree = run(tmp_path / "t.html", "-t", tiny / "tree.nwk", "-m", tiny / "metadata.tsv")
    assert "No check applies here." in tree.summary and "Sister cells share their tissue" in tree.summary
    assert re.search(r"Left out: [^.]*modules[^.]* \(needs expression\)", tree.summary)
    assert tree.table("metadata", "variable")["fdr"]["tissue"] < 0.05 and len(tree.table("transitions"))
    assert not (tree.folder / "genes.tsv").exists()
    cells = run(tmp_path / "e.html", "-e", tiny / "expression.h5ad", *simulated_inputs(tiny)[4:])
    assert "neighbours in expression space" in cells.summary and "herit" not in cells.summary.replace("inheritance", "")
    table = cells.table("metadata", "variable")
    assert table["fdr"]["cell_type"] < 0.05 and table["p_value"][["state_cluster", "log_density"]].isna().all()
    assert cells.table("signatures")["signature"][0].startswith(("PLANTED_FATE", "PLANTED_PROGENITOR"))


def test_a_star_gets_a_note_and_no_autocorrelation(tiny, tmp_path):
    cells = pd.read_csv(tiny / "metadata.tsv", sep="\t")["cell"]
    (tmp_path / "star.nwk").write_text(f"({','.join(cells)});")
    output = run(tmp_path / "r.html", *simulated_inputs(tiny, tree=tmp_path / "star.nwk"))
    assert "This tree has no inner branches, so inheritance cannot be measured on it." in output.summary
    assert output.table("signatures")["c_prime"].isna().all() and output.table("metadata")["statistic"].isna().all()


def test_the_users_columns_are_kept_whatever_they_are(tiny, tmp_path):
    table = pd.read_csv(tiny / "metadata.tsv", sep="\t", index_col=0)
    table = table.assign(tree_cluster="mine", fitness=table["invasiveness"], empty=None, cell="x")
    table.loc[table.index[::3], ["tissue", "invasiveness"]] = None
    table.to_csv(tmp_path / "m.csv", index_label="barcode")
    output = run(tmp_path / "r.html", "-t", tiny / "tree.nwk", "-m", tmp_path / "m.csv", "--tree-derived", "fitness")
    cells, tests = output.table("cells", "cell").loc[table.index], output.table("metadata", "variable")
    assert set(cells["tree_cluster"]) == {"mine"} and cells["tree_cluster_2"].nunique() == 10
    assert list(cells["fitness"]) == list(table["fitness"]) and "fitness_2" in cells and "cell_2" in cells
    assert pd.isna(tests["p_value"]["fitness"]) and tests["n_cells"]["tissue"] == 53
    assert (
        "'tree_cluster' has the same value in every cell" in output.summary and "'empty' has too few" in output.summary
    )


def test_a_given_latent_space_and_tsne(tiny, tmp_path):
    truth = pd.read_csv(tiny / "truth_cells.tsv", sep="\t", index_col=0).filter(like="heritable")
    truth.to_csv(tmp_path / "latent.csv")
    options = ["--latent", tmp_path / "latent.csv", "--tsne", "--skip", "modules", *FAST]
    results = run(tmp_path / "r.html", *simulated_inputs(tiny), *options).results
    assert (results.findings.matrices["given_latent"] == truth.loc[results.cells]).all(axis=None)
    assert list(results.findings.embeddings) == ["UMAP", "t-SNE", "Latent"]
    assert not {"genes", "change_scores", "expansions"} & set(results.findings.tables)


@pytest.mark.parametrize("shape", ["star", "ladder"])
def test_100000_leaves_run_in_under_4_gb(tmp_path, shape):
    cells = [f"c{cell}" for cell in range(100_000)]
    ladder = "(" * 99_999 + cells[0] + "".join(f",{cell})" for cell in cells[1:])
    (tmp_path / "t.nwk").write_text((ladder if shape == "ladder" else f"({','.join(cells)})") + ";")
    process = subprocess.Popen([*PROGRAM, "run", "-t", tmp_path / "t.nwk", "-o", tmp_path / "r.html"])
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0 and usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) < 4e9
    assert len(pd.read_csv(tmp_path / "r_data" / "cells.tsv", sep="\t")) == 100_000


def test_a_simulated_matrix_can_be_worked_on_with_scipy(tiny):
    counts = anndata.read_h5ad(tiny / "expression.h5ad").X
    assert counts.tocoo().sum() == counts.toarray().sum() > 0
