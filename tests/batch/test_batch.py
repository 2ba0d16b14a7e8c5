import os
import shutil
import signal
import subprocess
from pathlib import Path

import networkx
import numpy as np
import pandas as pd
import pytest
import treedata

from phylovision_cli.batch.index import without_paths
from phylovision_cli.inputs.formats import stores
from tests.batch.batches import clone_output, cohort_table, half_written, shared_matrix
from tests.support import (
    CP007,
    FAST,
    HALLMARK,
    PROGRAM,
    assert_same_tables,
    command,
    kp_tracer,
    refusal,
    run,
    succeed,
    summary_of,
)


def names_in(folder):
    return sorted(file.name for file in folder.iterdir())


def test_real_tumours_in_one_sheet_give_the_tables_of_single_runs(real_run, tmp_path):
    samples = {"CP007": CP007, "T1": kp_tracer("3726_NT_T1"), "T4": kp_tracer("3513_NT_T4")}
    rows = [[name, *(os.path.relpath(file, tmp_path) for file in files[1:6:2])] for name, files in samples.items()]
    pd.DataFrame(rows, columns=["sample", "expression", "tree", "metadata"]).to_csv(tmp_path / "s.csv", index=False)
    succeed("batch", tmp_path / "s.csv", "-s", HALLMARK, "-o", tmp_path / "out")
    singles = {"CP007": run(tmp_path / "r.html", *CP007), "T1": real_run("3726_NT_T1"), "T4": real_run("3513_NT_T4")}
    for name, single in singles.items():
        assert_same_tables(clone_output(tmp_path / "out", name), single, tolerance=0)
    assert cohort_table(tmp_path / "out", "signatures")["n_tested"].max() == 3


def test_a_broken_clone_costs_only_itself_and_only_what_changed_is_redone(four, tmp_path, monkeypatch):
    loads, load = [], stores.read_annotated
    monkeypatch.setattr(stores, "read_annotated", lambda path, *rest: loads.append(path) or load(path, *rest))
    folder, out = shutil.copytree(four, tmp_path / "my private folder"), tmp_path / "out"
    whole = (folder / "trees/clone2.nwk").read_text()
    (folder / "trees/clone2.nwk").write_text(whole[:200])
    (folder / "trees/tiny.nwk").write_text("(clone1-01,clone1-02,clone1-03);")
    arguments = ["batch", *shared_matrix(folder), *FAST, "-o", out]
    said = command(*arguments)
    assert said.code == 1 and "3 done, 1 skipped, 1 failed" in said.err and len(loads) == 1
    assert said.err.index("clone2: failed") < said.err.index("running 3 clones")
    clones = cohort_table(out, "clones")
    assert list(clones["status"]) == ["done", "failed", "done", "done", "skipped"]
    assert clones["cause"]["clone2"].startswith("clone2.nwk, line 1") and "too small" in clones["cause"]["tiny"]
    assert names_in(out / "site") == ["clone1.html", "clone3.html", "clone4.html", "index.html"]
    assert names_in(out) == ["cohort", "data", "palette.json", "site"]
    assert not any(word in (out / "site/index.html").read_text() for word in ("private", str(tmp_path)))

    (folder / "trees/clone2.nwk").write_text(whole)
    (out / "data/clone3/cells.tsv").unlink()
    log = succeed(*arguments).err
    assert "running 2 clones" in log and "2 clones up to date: 'clone1', 'clone4'" in log
    assert "running" not in succeed(*arguments, "--jobs", 1, "--threads", 1).err
    assert "running 1 clone" in succeed(*arguments, "--seed", 1, "--only", 3).err


def test_only_runs_one_row_and_names_stay_inside_the_folder(four, tmp_path):
    names = ["../../escape", "a b/<c>", ".hidden"]
    rows = [f"{name},{four}/trees/clone{number}.nwk" for number, name in enumerate(names, start=1)]
    (tmp_path / "s.csv").write_text("\n".join(["\ufeffSample,Tree,Remarks", *rows, "lost,absent.nwk"]))
    out = tmp_path / "deep" / "out"
    assert "took 'Remarks' to describe the clones" in succeed("batch", tmp_path / "s.csv", "-o", out, "--only", 2).err
    assert names_in(out / "site") == ["a_b__c_.html"]
    assert "absent.nwk: no such file" in command("batch", tmp_path / "s.csv", "-o", out).err
    assert names_in(out / "data") == ["_.._escape", "a_b__c_", "hidden"] and names_in(out.parent) == ["out"]
    assert list(cohort_table(out, "clones").index) == [*names, "lost"]
    assert "No gene or pathway was tested" in summary_of(out / "site/index.html")
    assert "the batch has 4 clones" in refusal("batch", tmp_path / "s.csv", "-o", out, "--only", 5)


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("sample,tree\nA,t\na,u", "sample 'a' and sample 'A' would share a file"),
        ("sample,tree\na/b,t\na b,u", "would share a file"),
        ("sample,tree\nIndex,t", "the page that compares the clones"),
        ("sample,tre\na,t", "the column 'tre' is repeated or mistyped"),
        ("sample,tree,counts\na,t,s.csv", "the column 'counts' is repeated or mistyped"),
        ("name,tree\na,t", "needs a header with the column sample"),
        ("sample,tree\n,t", "line 2: the sample has no name"),
        ("sample,tree\n", "no clones"),
    ],
)
def test_a_bad_sheet_is_refused(tmp_path, sheet, message):
    (tmp_path / "s.csv").write_text(sheet)
    assert message in refusal("batch", tmp_path / "s.csv", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("ignore")
def test_each_tree_of_a_treedata_file_is_a_clone(tmp_path):
    trees = {
        name: networkx.relabel_nodes(networkx.balanced_tree(2, 4, networkx.DiGraph), f"{name}{{}}".format)
        for name in "xy"
    }
    cells = pd.Index([f"{name}{leaf}" for name in "xy" for leaf in range(15, 31)], dtype=object)
    treedata.TreeData(obs=pd.DataFrame({"side": (["l"] * 8 + ["r"] * 8) * 2}, cells), obst=trees).write_h5td(
        tmp_path / "t.h5td"
    )
    succeed("batch", "-e", tmp_path / "t.h5td", "-o", tmp_path / "out")
    assert cohort_table(tmp_path / "out", "plasticity")["changes"].to_dict() == {"x": 1, "y": 1}


def test_causes_lose_their_folders():
    message = "/home/ann/my data/t.nwk: unlike ../b/c.tsv (see '/opt/lib/x.py'), it has '</b>' and 1 / 2."
    assert (
        without_paths(message, [Path("/home/ann/my data/t.nwk")])
        == "t.nwk: unlike c.tsv (see 'x.py'), it has '</b>' and 1 / 2."
    )


def start(four, out, hold):
    """Start a batch with two jobs, so that the other clones go on while one is held."""
    arguments = [*PROGRAM, "batch", *shared_matrix(four), "-o", out, "--jobs", "2"]
    return subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True, env=hold.environment)


def test_a_worker_that_dies_costs_only_its_clone(four, tmp_path, hold_at):
    hold = hold_at(half_written("clone2"))
    with start(four, tmp_path, hold) as batch:
        hold.process().kill()
        log = batch.stderr.read()
    assert batch.returncode == 1 and "3 done, 0 skipped, 1 failed" in log
    assert cohort_table(tmp_path, "clones")["cause"]["clone2"].startswith("Its worker died (exit code -9)")
    assert names_in(tmp_path / "data") == ["clone1", "clone3", "clone4"]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_batch_stopped_midway_resumes(four, tmp_path, hold_at, stop):
    hold = hold_at(half_written("clone2"))
    with start(four, tmp_path, hold) as batch:
        hold.process()
        next(line for line in batch.stderr if "[3/4]" in line)
        os.killpg(batch.pid, stop)
        last_words = batch.stderr.read()
    assert last_words == ("Stopped by SIGINT. Nothing half-written is left.\n" if stop == signal.SIGINT else "")
    assert any(tmp_path.glob("data/.clone2*")) == (stop == signal.SIGKILL)
    finished = {file: file.stat().st_mtime_ns for file in tmp_path.glob("data/clone?/run.json")}
    log = succeed("batch", *shared_matrix(four), "-o", tmp_path).err
    assert len(finished) == 3 and "3 clones up to date" in log and "4 done" in log
    assert all(file.stat().st_mtime_ns == written for file, written in finished.items())
    assert not list(tmp_path.rglob(".*"))


def test_a_hidden_column_stays_out_of_the_site_and_need_not_be_in_every_clone(four, example, tmp_path):
    table = pd.read_csv(four / "metadata.tsv", sep="\t").assign(donor="SMITH")
    table.to_csv(tmp_path / "with.csv", index=False)
    table.drop(columns="donor").to_csv(tmp_path / "without.csv", index=False)
    table.assign(donor=[*(table.index[:-1] + 0.5), "SMITH"]).to_csv(tmp_path / "bad.csv", index=False)
    rows = (f"{name},{four}/trees/clone4.nwk,{name}.csv" for name in ("with", "without", "bad"))
    (tmp_path / "s.csv").write_text("\n".join(["sample,tree,metadata", *rows]))
    assert "no column is called 'patient'" in refusal(
        "batch", tmp_path / "s.csv", "-o", tmp_path / "out", "--hide", "patient"
    )
    (tmp_path / "out/site").mkdir(parents=True, exist_ok=True)
    (tmp_path / "out/site/about.html").write_text("The user's own page")
    shutil.copy(example.page, tmp_path / "out/site/bad.html")  # as an earlier call, which hid nothing, would leave it
    said = command("batch", tmp_path / "s.csv", "-o", tmp_path / "out", "--hide", "donor")
    assert {page.stem for page in (tmp_path / "out/site").iterdir()} == {"about", "index", "with", "without"}
    assert (tmp_path / "out/unlisted/bad.html").read_bytes() == example.page.read_bytes()
    assert (
        "2 done, 0 skipped, 1 failed ('bad')" in said.err
        and "SMITH" in cohort_table(tmp_path / "out", "clones")["cause"]["bad"]
    )
    assert "SMITH" not in (tmp_path / "out/site/index.html").read_text()


def test_options_need_not_fit_every_clone_but_must_fit_one(four, tmp_path):
    table = pd.read_csv(four / "metadata.tsv", sep="\t", index_col=0)
    in_first = table.index.str.startswith("clone1")
    table = table.assign(cell_type=table["cell_type"].mask(in_first, "mature"), mouse=np.where(in_first, "12", "12b"))
    table.to_csv(tmp_path / "m.csv")
    (tmp_path / "s.csv").write_text(
        f"sample,tree,tree_number\na,{four}/trees/clone1.nwk,1\nb,{four}/trees/clone2.nwk,2"
    )
    out = tmp_path / "out"
    batch = ["batch", tmp_path / "s.csv", "-e", four / "expression.h5ad", "-m", tmp_path / "m.csv", "-o", out]
    succeed(*batch, "--start", "cell_type=progenitor", "--within", "mouse", "--group-by", "mouse")
    first, second = (clone_output(out, name) for name in "ab")
    assert "pseudotime" in second.table("cells") and "pseudotime" not in first.table("cells")
    assert "No cell of this clone fits the given start" in first.summary
    assert "In every clone, --start: no cell has" in refusal(*batch, "--start", "cell_type=progenitr")
    assert "No clone can be analysed" in refusal(*batch, "--where", "tissue=livr")
    assert names_in(out / "site") == ["a.html", "b.html", "index.html"]
