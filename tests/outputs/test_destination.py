import errno
import resource
import signal
import subprocess

import pytest

from phylovision_cli import pipeline
from phylovision_cli.outputs.destination import Destination
from tests.support import EXAMPLE, PROGRAM, command, contents, refusal, run, succeed


@pytest.fixture
def earlier(tiny, tmp_path):
    return run(tmp_path / "r.html", "-t", tiny / "tree.nwk")


def test_earlier_results_need_force_and_the_users_files_among_them_stay(earlier, tiny, tmp_path):
    (earlier.folder / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    again = ["run", "-t", tiny / "tree.nwk", "-o", earlier.page, "--skip", "dynamics"]
    assert "holds earlier results" in refusal(*again) and contents(tmp_path) == before
    succeed(*again, "--force")
    assert (earlier.folder / "notes.txt").read_text() == "mine" and not (earlier.folder / "expansions.tsv").exists()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["r.html", "r_data"]


@pytest.mark.parametrize("theirs", ["r.html", "r_data/thesis.txt", "r_data"])
def test_files_that_we_did_not_write_are_never_replaced(tiny, tmp_path, theirs):
    (tmp_path / theirs).parent.mkdir(exist_ok=True)
    (tmp_path / theirs).write_text("mine")
    before = contents(tmp_path)
    assert "phylovision did not write it" in refusal("run", "-t", tiny / "tree.nwk", "-o", tmp_path / "r", "--force")
    assert contents(tmp_path) == before


def test_a_users_file_with_the_name_of_a_new_output_stays(earlier, tiny, tmp_path):
    (earlier.folder / "genes.tsv").write_text("mine")
    before = contents(tmp_path)
    options = ["-e", tiny / "expression.h5ad", "-o", earlier.page, "--force"]
    stopped = subprocess.run([*PROGRAM, "run", *options], capture_output=True, text=True)
    assert stopped.returncode == 2 and "did not write 'genes.tsv'" in stopped.stderr and contents(tmp_path) == before


def test_an_input_is_never_replaced(earlier):
    assert "is an input" in refusal("run", "-t", earlier.folder / "tree.nwk", "-o", earlier.page, "--force")


@pytest.mark.parametrize("place", ["/proc/reports/r.html", "{tiny}/tree.nwk/r.html"])
def test_an_unwritable_folder_is_refused_before_reading(tiny, place):
    message = refusal("run", "-t", tiny / "tree.nwk", "-o", place.format(tiny=tiny))
    assert "cannot be written" in message and message.count("\n") == 1


@pytest.mark.parametrize("room", [1000, 300_000, 2_000_000], ids=["in a table", "in results.h5ad", "in the report"])
def test_a_full_disk_ends_in_one_line(earlier, tiny, tmp_path, room):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    before = contents(tmp_path)
    arguments = [*PROGRAM, "run", "-e", tiny / "expression.h5ad", "-o", earlier.page, "--force"]
    stopped = subprocess.run(arguments, capture_output=True, text=True, preexec_fn=limit_file_size)
    assert stopped.returncode == 2 and "Traceback" not in stopped.stderr
    assert stopped.stderr.endswith("cannot be written (File too large). Earlier results are untouched.\n")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("stop", "during"),
    [(signal.SIGINT, "signatures"), (signal.SIGTERM, "tables"), (signal.SIGHUP, "reading"), (signal.SIGKILL, "report")],
)
def test_a_stopped_run_leaves_earlier_results_whole(earlier, tiny, tmp_path, hold_at, stop, during):
    before = contents(tmp_path)
    arguments = [*PROGRAM, "run", *EXAMPLE, "-o", earlier.page, "--force"]
    hold = hold_at(rf"^{during} \.\.\.$")
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, env=hold.environment) as process:
        hold.process()
        next(line for line in process.stderr if line == f"{during} ...\n")
        process.send_signal(stop)
        last_words = process.stderr.read()
    if stop == signal.SIGKILL:
        assert {path: text for path, text in contents(tmp_path).items() if not path.parts[0].startswith(".")} == before
        succeed("run", "-t", tiny / "tree.nwk", "-o", earlier.page, "--force")
        assert contents(tmp_path).keys() == before.keys()
    else:
        assert (process.returncode, last_words) == (
            128 + stop,
            f"Stopped by {stop.name}. Nothing half-written is left.\n",
        )
        assert contents(tmp_path) == before


def test_a_second_command_on_the_same_output_is_refused(earlier, tiny, tmp_path):
    (tmp_path / "link.html").symlink_to(earlier.page)
    tree = ["-t", tiny / "tree.nwk", "--force"]
    with Destination.beside(earlier.page).owned(force=True):
        before = contents(tmp_path)
        for second in (
            ["run", *tree, "-o", earlier.page],
            ["run", *tree, "-o", tmp_path / "r.htm"],  # another page, with the same folder
            ["render", earlier.folder, "--force", "-o", tmp_path / "link.html"],
            ["simulate", "--force", "-o", earlier.folder],
        ):
            assert "another phylovision is writing it" in refusal(*second)
        assert contents(tmp_path) == before


def test_a_page_that_links_to_a_full_disk_is_untouched(earlier, tiny, tmp_path, monkeypatch):
    def write_to_a_full_disk(*arguments):
        assert tmp_path / "other disk" in arguments[3].parents
        raise OSError(errno.ENOSPC, "")

    (tmp_path / "other disk").mkdir()
    earlier.page.symlink_to(earlier.page.rename(tmp_path / "other disk" / "page.html"))
    before = contents(tmp_path)
    monkeypatch.setattr(pipeline, "write_report", write_to_a_full_disk)
    said = command("run", "-t", tiny / "tree.nwk", "-o", earlier.page, "--skip", "dynamics", "--force")
    assert said.code == 2 and "r.html: cannot be written (No space left on device). Earlier results are unt" in said.err
    assert contents(tmp_path) == before and earlier.page.is_symlink()


@pytest.mark.parametrize("name", ["run", "render", "batch", "simulate"])
@pytest.mark.parametrize(
    ("output", "cause"),
    [("loop.html", "Too many levels"), ("loop.html/r", "Too many levels"), ("n" * 230, "long"), ("n" * 300, "long")],
    ids=["a loop", "in a loop", "230 characters", "300 characters"],
)
def test_an_impossible_output_is_refused_at_once(tiny, tmp_path, name, output, cause):
    (tmp_path / "loop.html").symlink_to("loop.html")
    inputs = {"render": [tiny], "simulate": []}.get(name, ["-t", tiny / "tree.nwk"])
    said = command(name, *inputs, "-o", tmp_path / output)
    assert said.code == 2 and said.err.startswith("Error: ") and cause in said.err
    assert [file.name for file in tmp_path.iterdir()] == ["loop.html"]
