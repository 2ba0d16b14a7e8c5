"""A kill or a failure at each single step of replacing results."""

import errno
import fcntl
import itertools
import os
import shutil
from contextlib import contextmanager

import pytest

from phylovision_cli.model.messages import UserError
from phylovision_cli.outputs.destination import Destination
from phylovision_cli.outputs.ownership import Busy, own, recover
from phylovision_cli.outputs.run_file import write_run_file
from phylovision_cli.outputs.side_files import SideFolder
from tests.support import contents, run, succeed


def write(folder, version):
    with Destination.beside(folder / "r.html").owned(force=True) as to, to.staged() as draft:
        draft.page.write_text(f'<meta name="generator" content="phylovision {version}">')
        for name in ("results.h5ad", "cells.tsv", f"only_{version}.tsv"):
            (draft.folder / name).write_text(version)
        write_run_file(draft.folder, {"version": version})
        for text in (version, "in both"):
            SideFolder(draft.side, to.side.name).write([text])


@contextmanager
def before_each_step(action):
    """Every step that changes what is on the disk under which name."""
    acting = []

    def watched(step):
        def act_and_step(*arguments, **options):
            if not acting:
                acting.append(True)
                try:
                    action(step.__name__)
                finally:
                    acting.clear()
            return step(*arguments, **options)

        return act_and_step

    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "unlink", "rmdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        yield


def states_left_by_kills(folder, work):
    """A kill leaves the files as they are and no lock held, and so does a copy."""
    copies = []

    def copy(_step):
        copies.append(shutil.copytree(folder, folder.with_name(f"{folder.name}-{len(copies)}"), symlinks=True))

    with before_each_step(copy):
        work(folder)
    return copies


@pytest.fixture
def old(tmp_path):
    write(tmp_path / "out", "old")
    (tmp_path / "out/r_data/notes.txt").write_text("mine")
    return tmp_path / "out"


def visible(folder):
    return {path: text for path, text in contents(folder).items() if not path.parts[0].startswith(".")}


@pytest.mark.parametrize("asked_for", ["r.html", "r_data", "r_more"])
@pytest.mark.parametrize("is_first_run", [False, True])
def test_after_a_kill_at_any_step_either_output_leads_to_the_old_or_the_new(old, asked_for, is_first_run):
    if is_first_run:
        shutil.rmtree(old)
        old.mkdir()
    before = contents(old)
    killed = states_left_by_kills(old, lambda folder: write(folder, "new"))
    wholes = [before, contents(old)]
    assert any(visible(folder) not in wholes for folder in killed)
    for folder in killed:
        assert visible(folder) in wholes or not (folder / "r.html").exists()
        recover([folder / asked_for])
        assert visible(folder) in wholes
        write(folder, "new")
        assert contents(folder) == wholes[1]


def test_a_kill_during_recovery_loses_nothing(old):
    killed = states_left_by_kills(old, lambda folder: write(folder, "new"))
    torn = next(folder for folder in killed if not (folder / "r_data/run.json").exists())
    for folder in states_left_by_kills(torn, lambda folder: recover([folder / "r.html"])):
        recover(Destination.beside(folder / "r.html").outputs)
        assert contents(folder) == contents(old)


def test_render_finds_the_results_of_a_run_that_was_killed(tiny, tmp_path):
    (tmp_path / "out").mkdir()
    killed = states_left_by_kills(tmp_path / "out", lambda folder: run(folder / "r.html", "-t", tiny / "tree.nwk"))
    torn = [folder for folder in killed if not (folder / "r_data").exists()][-1]
    succeed("render", torn / "r_data", "-o", tmp_path / "r.html")
    assert (tmp_path / "r.html").read_bytes() == (torn / "r.html").read_bytes()


def failing_renames(numbers):
    count = itertools.count()

    def fail(step):
        if step == "rename" and next(count) in numbers:
            raise OSError(errno.EIO, "")

    return before_each_step(fail)


@pytest.mark.parametrize("number", range(17))
def test_a_rename_that_fails_leaves_the_old_untouched(old, number):
    before = contents(old)
    with failing_renames([number]), pytest.raises(UserError, match="Earlier results are untouched"):
        write(old, "new")
    assert contents(old) == before


def test_a_disk_that_stays_broken_is_not_called_untouched_and_loses_nothing(old):
    with failing_renames(range(5, 99)), pytest.raises(UserError, match="the next command with this -o finishes"):
        write(old, "new")
    recover([old / "r.html"])
    assert (old / "r_data/cells.tsv").read_text() == "new" and "new" in (old / "r.html").read_text()
    assert contents(old) == visible(old)


@pytest.mark.parametrize(
    ("file", "left"),
    [
        ("r_data/run.json", b""),
        ("r_data/run.json", b'{\n  "written_by": "phylovision",\n  "ver'),
        ("r_data/run.json", b"\0" * 200),
        ("r_data/run.json", b"{}"),
        ("r.html", b""),
    ],
)
def test_damaged_results_can_be_replaced_and_the_users_files_stay(old, file, left):
    (old / file).write_bytes(left)
    write(old, "new")
    assert (old / "r_data/cells.tsv").read_text() == "new" and (old / "r_data/notes.txt").read_text() == "mine"


def test_one_sign_does_not_make_a_folder_ours(tmp_path):
    (tmp_path / "r_data").mkdir()
    (tmp_path / "r_data/run.json").touch()
    (tmp_path / "r_data/cells.tsv").write_text("mine")
    with pytest.raises(UserError, match="phylovision did not write it"):
        write(tmp_path, "new")


def break_flock(monkeypatch, error):
    def flock(*_):
        raise OSError(error, "")

    monkeypatch.setattr(fcntl, "flock", flock)


@pytest.mark.parametrize("error", [errno.ENOSYS, errno.EOPNOTSUPP, 524])
def test_a_disk_without_flock_still_keeps_a_second_writer_out(tmp_path, monkeypatch, error):
    break_flock(monkeypatch, error)
    with own(tmp_path / "r.html"), pytest.raises(Busy), own(tmp_path / "r.html"):
        pass
    assert not list(tmp_path.iterdir())


def test_a_disk_whose_lock_service_is_down_is_not_written(old, monkeypatch):
    before = visible(old)
    break_flock(monkeypatch, errno.ENOLCK)
    with pytest.raises(UserError, match="No locks available"):
        write(old, "new")
    assert visible(old) == before
