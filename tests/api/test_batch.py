"""`pv.batch` is the command `batch`, and gives its results as data frames."""

import inspect
import multiprocessing
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import phylovision as pv
from phylovision_cli.batch import process
from phylovision_cli.batch.task import run_task
from phylovision_cli.cli.commands import phylovision
from tests.support import contents, succeed

OPTIONS = {"skip": ["density", "dynamics"], "threads": 1, "jobs": 1}


@pytest.fixture(scope="module")
def folder(tiny, tmp_path_factory):
    """A working folder in which the command has run a sheet with one clone, and one too small to analyse."""
    folder = tmp_path_factory.mktemp("batch")
    (folder / "in").symlink_to(tiny)
    (folder / "small.nwk").write_text("(a,b,c);")
    (folder / "s.csv").write_text(
        "sample,expression,tree,mouse\n007,in/expression.h5ad,in/tree.nwk,3\nsmall,in/expression.h5ad,small.nwk,"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(process, "run_in_own_process", run_task)
        flags = ["--skip", "density", "--skip", "dynamics", "--threads", 1, "--jobs", 1]
        succeed("batch", folder / "s.csv", "-o", folder / "by_command", *flags)
    return folder


@pytest.fixture
def frame(folder, monkeypatch):
    monkeypatch.chdir(folder)
    columns = {"expression": Path("in/expression.h5ad"), "tree": ["in/tree.nwk", "small.nwk"], "mouse": [3, None]}
    return pd.DataFrame(columns, pd.Index(["007", "small"], name="sample"))


def test_the_arguments_are_the_commands_options():
    options = {option.name for option in phylovision.commands["batch"].params if option.expose_value}
    assert set(inspect.signature(pv.batch).parameters) == options | {"quiet"}


def test_a_script_without_a_guard_runs_once_and_writes_the_commands_tables(folder, frame):
    frame.to_pickle("frame.pickle")
    Path("script.py").write_text(
        "import pandas as pd, phylovision as pv\nprint('started')\n"
        f"print(pv.batch(pd.read_pickle('frame.pickle'), output='by_script', quiet=True, **{OPTIONS}).done)"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\n['007']\n", "")
    ours, theirs = (contents(folder / name) for name in ("by_script", "by_command"))
    tables = [name for name in theirs if str(name).endswith(".tsv")]
    assert ours.keys() == theirs.keys() and len(tables) > 10
    assert [name for name in tables if ours[name] != theirs[name]] == []


def test_the_cohort_has_the_tables_and_opens_each_clone(folder, frame, monkeypatch):
    cohort = pv.batch(frame, output="by_command", quiet=True, **OPTIONS)
    monkeypatch.chdir(folder.parent)
    assert cohort.index == folder / "by_command" / "site" / "index.html" and cohort.index.exists()
    assert set(cohort.tables) == {file.stem for file in (folder / "by_command" / "cohort").glob("*.tsv")}
    assert cohort.tables["clones"][["sample", "mouse"]].to_numpy().tolist() == [["007", "3"], ["small", ""]]
    assert (cohort.done, list(cohort.skipped), cohort.failed) == (["007"], ["small"], {})

    supplement, genes = cohort.tables["genes_by_clone"], cohort.results("007").tables["genes"].query("fdr <= 0.05")
    for column in ("gene", "heritability", "h_low", "h_high", "module"):
        assert supplement[column].dropna().tolist() == genes[column].dropna().tolist() != []
    with pytest.raises(pv.UserError, match=r"'small' has no results \(skipped\): .*too small"):
        cohort.results("small")
    with pytest.raises(pv.UserError, match="No sample is called '7'"):
        cohort.results(7)


def test_a_failed_clone_is_warned_of_even_when_quiet(frame):
    frame.loc["small", "tree"] = "lost.nwk"
    with pytest.warns(UserWarning, match="1 of 2 clones failed:\n  small: lost.nwk: no such file"):
        cohort = pv.batch(frame, output="by_command", quiet=True, **OPTIONS)
    assert cohort.failed == {"small": "lost.nwk: no such file."} and "small: lost.nwk" in repr(cohort)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sheet": "lost.tsv"}, "sheet=: .*does not exist"),
        ({"sheet": ["a"]}, "sheet=: expected a path or a data frame, not list"),
        ({"sheet": pd.DataFrame({"tree": ["a.nwk"]})}, "needs a column or an index called sample"),
        ({"sheet": pd.DataFrame({"sample": ["a", None], "tree": "a.nwk"})}, "row 2: the sample has no name"),
        ({"sheet": pd.DataFrame({"sample": ["a"], "tree": [{}]})}, "takes names, values and paths, not dict"),
        ({"jobs": 0}, "jobs=: 0 is not in the range"),
        ({"compare": "mouse"}, "compare='mouse': it has 1 level"),
        ({"cluster": "slurm", "scheduler": "x"}, "Give scheduler= or cluster=, not both"),
    ],
)
def test_faults_are_told_in_pythons_words(frame, arguments, message):
    with pytest.raises(pv.UserError, match=message):
        pv.batch(**{"sheet": frame, "output": "faulty", "quiet": True} | arguments)


def test_a_mistyped_option_is_refused(frame):
    with pytest.raises(TypeError, match="Did you mean 'hide'"):
        pv.batch(frame, output="faulty", hid="mouse")


def test_a_batch_that_stops_early_spares_the_users_own_processes(monkeypatch):
    killed = []
    children = [multiprocessing.Process(name=name) for name in ("the user's", process._NAME)]
    for child in children:
        child.kill = lambda name=child.name: killed.append(name)

    def work(is_slow):
        while is_slow and not killed:
            time.sleep(0.01)

    monkeypatch.setattr(multiprocessing, "active_children", lambda: children)
    monkeypatch.setattr(process, "run_in_own_process", work)
    ended = process.run_locally([True, False], jobs=2)
    next(ended)
    ended.close()
    assert set(killed) == {process._NAME}
