"""Help that fits a screen, options from a file, and repeating a run."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import phylovision as pv
from phylovision_cli.cli.commands import phylovision
from tests.cut import blobs_of
from tests.support import FAST, ROOT, assert_same_tables, refusal, run, succeed


@pytest.mark.parametrize("name", ["run", "check", "batch"])
def test_help_fits_a_screen_and_points_to_the_rest(name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines, everything = succeed(name, "--help").out.splitlines(), succeed(name, "--help-all").out
    assert len(lines) < 50 and max(map(len, lines)) <= 80 and lines[-1].endswith(f"{name} --help-all")
    flags = [flag for option in phylovision.commands[name].params for flag in option.opts if flag[0] == "-"]
    assert [flag for flag in flags if flag not in everything] == []


@pytest.fixture(scope="module")
def project(tiny, tmp_path_factory):
    """Inputs, and a finished run whose options came from a file among them."""
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(tiny, folder / "secret place")
    (folder / "secret place/genes.txt").write_text("SIM001\nSIM0001\nSIM002\nSIM0002\n")
    (folder / "secret place/options.toml").write_text(
        """expression = "expression.h5ad"
        tree = "tree.nwk"
        metadata = "metadata.tsv"
        signatures = ["signatures.gmt"]
        exclude-genes = "genes.txt"
        skip = ["density", "dynamics"]
        hide = "stress"
        gene_fdr = 0.2
        seed = 3
        no-report-expression = true
        """
    )
    run(folder / "out/r.html", "--config", folder / "secret place/options.toml", "--seed", 4)
    return folder


@pytest.fixture
def moved(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(project, tmp_path / "moved")


def recorded(folder):
    return json.loads((folder / "run.json").read_text())


def test_a_file_gives_what_the_command_line_does_and_a_repeat_gives_it_again(moved, tmp_path):
    inputs = moved / "secret place"
    files = {"-e": "expression.h5ad", "-t": "tree.nwk", "-m": "metadata.tsv", "-s": "signatures.gmt"}
    words = [
        word for flag, name in (files | {"--exclude-genes": "genes.txt"}).items() for word in (flag, inputs / name)
    ]
    words += [*FAST, "--hide", "stress", "--gene-fdr", 0.2, "--seed", 4, "--no-report-expression"]
    typed, again = run(tmp_path / "typed.html", *words), run(tmp_path / "again.html", "--config", moved / "out/r_data")
    assert recorded(typed.folder)["options"] == recorded(moved / "out/r_data")["options"]
    assert recorded(typed.folder)["options"] == recorded(again.folder)["options"]
    assert_same_tables(typed, again, tolerance=0)
    assert "has changed" not in again.log
    assert recorded(again.folder)["paths"]["tree"] == ["../moved/secret place/tree.nwk"]
    for content in (again.page.read_bytes(), *blobs_of(again.page), repr(again.results.record).encode()):
        assert b"secret place" not in content
    assert [file.name for file in again.folder.iterdir() if b"secret place" in file.read_bytes()] == ["run.json"]


@pytest.mark.parametrize("config", ["out/r_data/run.json", "secret place/options.toml"])
@pytest.mark.parametrize(("words", "hidden"), [("--hide tissue", ("stress", "tissue")), ("--show stress", ())])
def test_hidden_columns_stay_hidden_until_shown(project, config, words, hidden, monkeypatch, tmp_path):
    requests = []
    monkeypatch.setattr("phylovision_cli.pipeline.run", lambda request, *_, **__: requests.append(request))
    (tmp_path / "r.html").touch()
    succeed("run", "--config", project / config, *words.split(), "-o", tmp_path / "r.html")
    assert requests[0].report.hide == hidden and not requests[0].report.report_expression


def test_a_changed_input_is_told_and_a_lost_one_can_be_given(moved):
    with (moved / "secret place/tree.nwk").open("a") as tree:
        tree.write("\n")
    assert re.findall(r"(\S+) has changed", succeed("check", "--config", moved / "out/r_data").err) == [
        "place/tree.nwk"
    ]
    (moved / "secret place/tree.nwk").rename("other.nwk")
    assert re.search(r"run.json: tree: .*not exist.*give --tree", refusal("check", "--config", moved / "out/r_data"))
    assert "80 cells" in succeed("check", "--config", moved / "out/r_data", "-t", "other.nwk").out


def test_a_record_with_bare_names_works_from_the_inputs_folder(moved, monkeypatch):
    record = recorded(moved / "out/r_data")
    del record["paths"], record["options"]["species"]
    record["versions"]["phylovision"] = "0.1.0"
    (moved / "out/r_data/run.json").write_text(json.dumps(record))
    monkeypatch.chdir(moved / "secret place")
    said = succeed("check", "--config", "../out/r_data")
    assert "12 signatures" in said.out and "made by phylovision 0.1.0" in said.err


def test_a_run_on_objects_is_not_repeated_without_them(tiny, tmp_path):
    pv.run(tree=(tiny / "tree.nwk").read_text(), metadata=tiny / "metadata.tsv", quiet=True).save(tmp_path / "saved")
    assert "Give --tree here" in refusal("check", "--config", tmp_path / "saved")
    assert "tissue: categorical" in succeed("check", "--config", tmp_path / "saved", "-t", tiny / "tree.nwk").out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("neighbours = 5", "'neighbours' is no option of run. Did you mean 'neighbors'?"),
        ('[phylovision]\ntree = "t"', "with no [section]"),
        ('config = "c"', "'config' is no option"),
        ("neighbors = 2.5", "neighbors must be a whole number, not 2.5"),
        ('{"seed": true}', "seed must be a whole number, not true"),
        ('tsne = "no"', 'tsne must be true or false, not "no"'),
        ('within = ["a"]', "within must be text in quotes, not"),
        ('tree = ["a", "b"]', "tree must be text in quotes, not"),
        ("hide = [true]", "hide must be text in quotes, or a list of such"),
        ("gene-fdr = 2", "gene-fdr: 2.0 is not in the range"),
        ('skip = "all"', "skip: 'all' is not one of"),
        ('group-by = "a"\ngroup_by = "b"', "'group_by' is given twice"),
        ("tree = tree.nwk", "is not valid TOML"),
        ('{"tree": ', "is not valid JSON"),
        ('{"written_by": "phylovision", "simulated": true}', "is not the record of one report"),
    ],
)
def test_a_fault_names_the_file_and_the_key(text, message, tmp_path):
    (tmp_path / "options").write_text(text)
    said = refusal("run", "--config", tmp_path / "options")
    assert said.startswith(f"Error: {tmp_path / 'options'}: ") and message in said


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_batch_takes_its_sheet_and_output_from_json_as_windows_saves_it(tiny, tmp_path, encoding):
    (tmp_path / "s.tsv").write_text(f"sample\ttree\na\t{tiny / 'tree.nwk'}\n")
    options = json.dumps({"sheet": "s.tsv", "output": "out", "only": 2}, indent=1)
    (tmp_path / "o.json").write_text(options, encoding=encoding, newline="\r\n")
    assert "--only 2: the batch has 1 clone" in refusal("batch", "--config", tmp_path / "o.json")


def test_the_nextflow_process_writes_what_it_declares(tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    process = re.search(r"```groovy\n(.*?)```", (ROOT / "docs/clusters.md").read_text(), re.DOTALL)[1]
    values = {"clone": "lung 1", "task.cpus": "1"}
    for name, file in {"expression": "expression.h5ad", "tree": "tree.nwk", "signatures": "signatures.gmt"}.items():
        Path(file).symlink_to(tiny / file)  # as Nextflow stages it
        values[name] = file
    filled = re.sub(r"\$\{(.*?)\}", lambda name: values[name[1]], process)
    program, *arguments = shlex.split(filled.split('"""')[1].replace("\\\\\n", " "))
    succeed(*arguments, *FAST)
    required = re.findall(r'path "(.*)"$', filled, re.MULTILINE)
    assert program == "phylovision" and len(required) == 2 and all(Path(name).exists() for name in required)
