"""A batch neither loses finished work, nor leaves any going on."""

import errno
import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from phylovision_cli.batch.folder import own_folder, summarise_contents
from phylovision_cli.batch.palette import share_levels
from phylovision_cli.batch.prepare import Batch, describe_input
from phylovision_cli.batch.task import Outcome, failure, run_task
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.settings import Execution
from phylovision_cli.outputs import ownership
from tests.batch.batches import half_written
from tests.holds import wait_for
from tests.outputs.test_report import all_text
from tests.support import FAST, PROGRAM, command, contents, refusal, succeed


def arguments(folder):
    return ["batch", "-t", folder / "trees", "-m", folder / "metadata.tsv", *FAST, "-o", folder / "out"]


@pytest.fixture(scope="module")
def original(four, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    shutil.copy(four / "metadata.tsv", folder)
    shutil.copytree(four / "trees", folder / "trees", ignore=shutil.ignore_patterns("clone3*", "clone4*"))
    succeed(*arguments(folder))
    return folder


@pytest.fixture
def finished(original, tmp_path):
    return shutil.copytree(original, tmp_path / "finished")


def cut_off(file, share=0.5):
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * share)])


def test_a_typo_or_a_damaged_input_changes_nothing(finished, four):
    before = contents(finished / "out")
    assert "tisue" in refusal(*arguments(finished), "--categorical", "tisue")
    assert "tisue" in refusal(*arguments(finished), "--within", "tisue", "--force")
    cut_off(matrix := finished / shutil.copy(four / "expression.h5ad", finished))
    assert "expression.h5ad" in refusal(*arguments(finished), "-e", matrix)
    cut_off(finished / "trees/clone2.nwk")
    assert "the site would lose 1 finished clone ('clone2')" in refusal(*arguments(finished))
    assert contents(finished / "out") == before
    (finished / "out/site/clone2.html").unlink()
    assert "1 done, 0 skipped, 1 failed" in command(*arguments(finished)).err


def test_a_first_batch_in_which_nothing_can_be_read_leaves_nothing(finished):
    shutil.rmtree(finished / "out")
    assert "No clone can be analysed" in refusal(*arguments(finished), "--categorical", "tisue")
    assert not (finished / "out").exists()


def test_the_site_stays_if_every_clone_fails_as_it_runs(finished, monkeypatch):
    before = contents(finished / "out")
    monkeypatch.setattr("phylovision_cli.batch.process.run_in_own_process", lambda _: Outcome("failed", "No room."))
    assert "No room." in refusal(*arguments(finished), "--seed", 1)
    assert contents(finished / "out") == before


@pytest.mark.parametrize(("options", "stays"), [(["--seed", 1], True), (["--hide", "tissue"], False)])
def test_a_clone_that_cannot_be_written_keeps_its_report_unless_that_shows_too_much(
    finished, monkeypatch, options, stays
):
    def fill_the_disk(task):
        with pytest.raises(UserError) as full, ownership.writing(task.destination.page):
            raise OSError(errno.ENOSPC, "")
        return failure(full.value) if task.name == "clone2" else run_task(task)

    out, before = finished / "out", (finished / "out/site/clone2.html").read_bytes()
    (out / "unlisted").mkdir()
    (out / "unlisted/clone2.html").write_text("mine")
    monkeypatch.setattr("phylovision_cli.batch.process.run_in_own_process", fill_the_disk)
    said = command(*arguments(finished), *options)
    assert said.code == 1 and "No space left" in said.err and "untouched" not in said.err
    assert (out / ("site/clone2.html" if stays else "unlisted/clone2_2.html")).read_bytes() == before
    assert (
        (out / "site/clone2.html").exists() == ("of an earlier run" in (out / "site/index.html").read_text()) == stays
    )
    assert (out / "unlisted/clone2.html").read_text() == "mine"


@pytest.mark.parametrize("text", ['{"liver": "#ff0000", "font_size": 9}', '{"tissue": ["#ff0000"]}', "[1]", "liver"])
def test_the_users_own_palette_is_not_replaced(tmp_path, text):
    (tmp_path / "palette.json").write_text(text)
    with pytest.raises(UserError, match="phylovision did not write it"):
        share_levels(tmp_path, [{"tissue": ["lung"]}])
    assert (tmp_path / "palette.json").read_text() == text


def test_a_palette_of_an_earlier_version_is_taken_up_and_a_damaged_one_begins_anew(finished):
    file = finished / "out/palette.json"
    file.write_text(json.dumps({"tissue": ["skin"]}, indent=1))
    for _ in range(2):
        assert share_levels(file.parent, [{"tissue": ["lung"]}]) == {"tissue": ["skin", "lung"]}
    cut_off(file)
    assert share_levels(file.parent, [{"tissue": ["lung"]}]) == {"tissue": ["lung"]}


@pytest.mark.parametrize(
    ("given", "changed", "matters"),
    [
        ("mm/matrix.mtx", "mm/barcodes.tsv", True),
        ("mm/matrix.mtx", "mm/genes.txt", True),
        ("mm/matrix.mtx", "mm/genes.names.txt", True),
        ("mm/matrix.mtx", "mm/log.txt", False),
        ("mm/cells.csv", "mm/results.h5ad", True),
        ("outs", "mm/matrix.mtx", True),
    ],
)
def test_a_change_in_a_file_that_no_option_names_is_noticed(tmp_path, given, changed, matters):
    for folder in ("mm", "outs"):
        (tmp_path / folder).mkdir()
    (tmp_path / "outs/filtered").symlink_to(tmp_path / "mm")
    for name in ("mm/matrix.mtx", "mm/barcodes.tsv", "mm/genes.txt", given, changed):
        (tmp_path / name).touch()
    before = describe_input(tmp_path / given)
    (tmp_path / changed).write_text("new")
    assert (describe_input(tmp_path / given) != before) == matters


def test_a_hidden_column_of_the_sheet_is_in_no_name_on_the_site(tmp_path):
    cells = [f"mouse17_{'A' * length}" for length in range(1, 13)]
    (tmp_path / "mouse17.nwk").write_text(f"(({','.join(cells[:6])}),({','.join(cells[6:])}));")
    sheet, out = tmp_path / "s.csv", tmp_path / "out"
    batch = ["batch", sheet, *FAST, "--hide", "animal", "-o", out]
    sheet.write_text("sample,tree,Animal\nlung,mouse17.nwk,")
    succeed(*batch)
    assert "mouse17" in all_text(out / "site/lung.html")
    sheet.write_text("sample,tree,Animal\nlung,mouse17.nwk,mouse17")
    assert "up to date" not in succeed(*batch).err and "up to date" in succeed(*batch).err
    succeed("render", out / "data/lung", "-o", tmp_path / "again.html")
    assert not re.search("mouse17|animal", all_text(out / "site/lung.html") + all_text(tmp_path / "again.html"))
    sheet.write_text("sample,tree,Animal\nMouse17 lung,mouse17.nwk,mouse17")
    assert "('Mouse17 lung') spell a hidden value" in succeed(*batch).err


@pytest.mark.parametrize(
    ("file", "share"),
    [
        ("data/clone1/results.h5ad", 0.5),
        ("data/clone1/cells.tsv", 0.5),
        ("data/clone1/run.json", 0),
        ("site/clone1.html", 0),
    ],
)
def test_a_damaged_clone_is_done_again(finished, original, file, share):
    cut_off(finished / "out" / file, share)
    cut_off(finished / "out/cohort/run.json", share)
    log = succeed(*arguments(finished)).err
    assert "1 clone up to date: 'clone2'" in log and "running 1 clone" in log
    assert contents(finished / "out").keys() == contents(original / "out").keys()
    assert (finished / "out" / file).stat().st_size > 0.9 * (original / "out" / file).stat().st_size


@pytest.mark.parametrize(
    ("first", "second", "is_refused"),
    [(None, None, True), (None, 1, True), (1, None, True), (1, 1, True), (1, 2, False)],
)
def test_only_tasks_run_side_by_side_and_nothing_else_does(finished, monkeypatch, first, second, is_refused):
    monkeypatch.setattr(ownership, "_SECONDS_TO_ASK", 0)
    batch = Batch(None, None, Execution(), finished / "out")
    with own_folder(replace(batch, execution=Execution(only=first))) as parcels:
        (parcels / "clone1.pickle").touch()
        before = contents(finished)
        said = command(*arguments(finished), *(["--only", second] if second else []))
        assert (said.code, "another phylovision is writing it" in said.err) == (2 * is_refused, is_refused)
        assert contents(finished) == before


def start(four, out, **options):
    command = [*PROGRAM, "batch", "-t", four / "trees", "-o", out, "--jobs", "1"]
    batch = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, **options)
    next(line for line in batch.stderr if line.startswith("running"))
    return batch


def has_child_with_numpy(pid):
    with suppress(psutil.Error):  # a library may start a child that ends at once
        return any("numpy" in part.path for child in psutil.Process(pid).children() for part in child.memory_maps())


def test_ctrl_c_as_the_workers_start_ends_in_one_line(four, tmp_path, hold_at):
    hold = hold_at(half_written(r"clone\d"))  # so that no clone is done, however late the signal comes
    with start(four, tmp_path, env=hold.environment) as batch:
        wait_for(lambda: has_child_with_numpy(batch.pid))
        os.killpg(batch.pid, signal.SIGINT)
        assert batch.stderr.read() == "Stopped by SIGINT. Nothing half-written is left.\n"
    assert batch.returncode == 130 and {path.name for path in tmp_path.rglob("*")} <= {"site", "data"}


def test_workers_start_under_a_long_tmpdir_and_stop_when_their_batch_is_killed(four, tmp_path, hold_at):
    (temporary := tmp_path / ("t" * 100)).mkdir()
    hold = hold_at(half_written(r"clone\d"))
    with start(four, tmp_path / "out", env=hold.environment | {"TMPDIR": str(temporary)}) as batch:
        hold.process()
        batch.kill()
        assert batch.stderr.read() == ""  # which ends when the last worker has
    assert not [*tmp_path.glob("out/data/*"), *tmp_path.glob("out/site/*clone*")]


def test_a_batch_says_what_its_reports_contain(finished):
    assert "Every clone: The report contains cell names; the metadata columns" in succeed(*arguments(finished)).err


def test_a_batch_says_that_a_report_was_cut_and_its_names_replaced_even_when_up_to_date(original, tmp_path):
    succeed("simulate", "-o", tmp_path / "in", "--cells", 500, "--genes", 8000, "--sets", 3)
    (tmp_path / "samples.tsv").write_text("sample\ttree\texpression\nlung\tin/tree.nwk\tin/expression.h5ad\n")
    without_genes = (original / "out/site/clone1.html").stat().st_size / 1e6
    options = [*FAST, "--skip", "modules", "--hide", "cell", "--max-size", without_genes + 0.5]
    for _ in range(2):
        log = succeed("batch", tmp_path / "samples.tsv", *options, "-o", tmp_path / "out").err
        assert "'lung': The cells have neutral names in the report. The key is cell_key.tsv" in log
        assert "'lung': To stay within" in log
    assert "1 clone up to date" in log


def test_hundreds_of_clones_get_a_few_lines_and_a_rare_remark_is_among_them():
    contents = {f"c{n}": [f"The report contains col_{n % 50} and {n},000 genes."] for n in range(500)}
    for n in (7, 8):
        contents[f"c{n}"].append(f"To stay within 18 MB, it leaves out {n} genes.")
    *common, rest, cut = summarise_contents(contents)
    assert len(common) == 3 and common[1].startswith("10 clones ('c1', 'c51', 'c101', …), with the numbers of 'c1': ")
    assert rest.startswith("470 clones") and "run.json" in rest
    assert cut == "2 clones ('c7', 'c8'), with the numbers of 'c7': To stay within 18 MB, it leaves out 7 genes."


def test_a_changed_label_redraws_the_pages_and_a_faulty_one_changes_nothing(finished, monkeypatch):
    monkeypatch.setattr("phylovision_cli.batch.process.run_in_own_process", run_task)
    before = contents(finished / "out")
    assert "no column is called 'tisue'" in refusal(*arguments(finished), "--label", "tisue=Organ")
    assert contents(finished / "out") == before
    labels = ["--label", "tissue=Organ of origin", "--label", "module_1=EMT"]
    assert "Every clone: The label of 'module_1' was not used" in succeed(*arguments(finished), *labels).err
    assert all("Organ of origin" in all_text(finished / f"out/site/clone{number}.html") for number in (1, 2))
    assert "2 clones up to date" in succeed(*arguments(finished), *labels).err
