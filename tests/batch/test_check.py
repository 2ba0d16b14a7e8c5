"""`check` with a sample sheet."""

import pytest

from tests.support import command, contents, refusal, succeed


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check") / "in"
    succeed("simulate", "-o", folder, "--clones", 4, "--cells", 40, "--genes", 500, "--sets", 2, "--conditions")
    return folder / "samples.tsv"


def test_it_tells_of_clones_and_conditions_and_writes_nothing(sheet):
    before = contents(sheet.parent)
    said = succeed("check", sheet, "--compare", "genotype", "--replicate", "animal", "-o", sheet.parent / "out").out
    for line in ("clone4: 40 cells", "--only takes 1 to 4", "genotype KO: 2 clones in 1 replicate", "for 2 GB"):
        assert line in said
    assert contents(sheet.parent) == before


def test_it_refuses_what_a_batch_would(sheet):
    assert "no column is called 'diet'" in refusal("check", sheet, "--compare", "diet")
    assert "In every clone" in refusal("check", sheet, "--start", "nobody")
    assert "no column is called 'diet'" in refusal("check", sheet, "--label", "diet=Food")
    broken = sheet.with_name("broken.tsv")
    broken.write_text(sheet.read_text().replace("clone2.nwk", "lost.nwk"))
    said = command("check", broken)
    assert said.code == 2 and "1 clone would fail ('clone2')" in said.err
    assert "lost.nwk: no such file" in said.out and "clone3: 40 cells" in said.out
