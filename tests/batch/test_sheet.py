"""Every row of a sample sheet is a clone, or is said not to be."""

from types import SimpleNamespace

import pytest

from phylovision_cli.batch.clones import list_clones
from phylovision_cli.model.messages import Notes, UserError
from phylovision_cli.model.settings import Sources


def read_sheet(folder, text):
    (folder / "s.csv").write_text(text)
    notes = Notes()
    clones = list_clones(folder / "s.csv", Sources(), None, notes)
    return [clone.name for clone in clones], " ".join(map(str, notes.all))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("sample,tree\n#101,a.nwk\n#102,b.nwk", ["#101", "#102"]),
        ("sample,tree,mouse\na,a.nwk,#101\nb,b.nwk,102", ["a", "b"]),
        ("mouse,sample,tree\n#N/A,a,a.nwk\n102,b,b.nwk", ["a", "b"]),
        ("#sample,tree\na,a.nwk", ["a"]),
        ("# sample, its tree\nsample,tree\na,a.nwk", ["a"]),
        ("sample,tree\na,a.nwk\ntotal,b.nwk", ["a", "total"]),
    ],
)
def test_rows_that_are_clones_are_read(tmp_path, text, names):
    found, notes = read_sheet(tmp_path, text)
    assert found == names and "passed over" not in notes


@pytest.mark.parametrize("row", ["# b,b.nwk,2", "## later", "#later", "```", "sample,tree,n", "Total,,1"])
def test_rows_that_are_no_clones_are_passed_over_with_a_note(tmp_path, row):
    found, notes = read_sheet(tmp_path, f"sample,tree,n\na,a.nwk,1\n{row}")
    assert found == ["a"] and "in line 3" in notes


def test_a_row_that_may_be_commented_out_is_asked_about(tmp_path):
    with pytest.raises(UserError, match="line 2: '#101' could be a value"):
        read_sheet(tmp_path, "mouse,sample,tree\n#101,a,a.nwk\n102,b,b.nwk")


def test_a_name_that_the_locale_cannot_hold_is_refused_with_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr("phylovision_cli.batch.clones.sys", SimpleNamespace(getfilesystemencoding=lambda: "ascii"))
    with pytest.raises(UserError, match="'Zoë' cannot name a file in this locale"):
        read_sheet(tmp_path, "sample,tree\nZoë,a.nwk")
