import pytest

from phylovision_cli.model.messages import UserError
from tests.inputs.writers import write_folder


def with_entries(small, change):
    folder = write_folder(small.folder / "m", small.counts)
    lines = (folder / "matrix.mtx").read_text().splitlines()
    start = 1 + next(place for place, line in enumerate(lines) if line[0] != "%")
    (folder / "matrix.mtx").write_text("\n".join(lines[:start] + change(lines[start:])))
    return folder


def test_whole_numbers_may_have_exponents(small):
    def as_r_writes(entries):
        return [f"{row} {column} {int(value):.1e}" for row, column, value in map(str.split, entries)]

    small.assert_reads_as_clean(expression=with_entries(small, as_r_writes))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda entries: [f"{entry} 2 0" for entry in entries], "5 fields where Matrix Market has 3"),
        (lambda entries: [*entries[:-1], entries[-1] + " 2"], "4 fields where"),
        (lambda entries: ["1 1 NA", *entries[1:]], "not numbers: 'NA'"),
        (lambda entries: entries[:-5], "Was it cut off"),
        (lambda entries: entries + entries[:1], "more entries than"),
        (lambda entries: ["0 1 1", *entries[1:]], "whole numbers from 1"),
    ],
)
def test_no_value_is_passed_over(small, change, message):
    with pytest.raises(UserError, match=message):
        small.read(expression=with_entries(small, change))


@pytest.mark.parametrize(
    ("raw", "filtered"),
    [
        ("raw", "filtered"),
        ("DGE_unfiltered", "DGE_filtered"),
        ("count/sample_raw_feature_bc_matrix", "count/sample_filtered_feature_bc_matrix"),
        ("multi/count/raw_feature_bc_matrix", "per_sample_outs/S1/count/sample_filtered_feature_bc_matrix"),
    ],
)
def test_of_raw_and_filtered_folders_the_filtered_is_taken(small, raw, filtered):
    write_folder(small.folder / "outs" / raw, small.counts + 1)
    write_folder(small.folder / "outs" / filtered, small.counts)
    assert "took the filtered one" in small.assert_reads_as_clean(expression=small.folder / "outs")


def test_other_folders_are_not_called_genomes(small):
    for name in ("Gene", "GeneFull"):
        write_folder(small.folder / "outs" / name / "filtered", small.counts)
    with pytest.raises(UserError, match=r"several matrices \('Gene/filtered/matrix.mtx', 'GeneFull/"):
        small.read(expression=small.folder / "outs")
