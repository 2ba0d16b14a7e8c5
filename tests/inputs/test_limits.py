"""Small input needs little memory, and input past a limit is refused before it takes much."""

import gzip
import os
import resource
import subprocess
import tracemalloc
import zipfile

import pytest

from phylovision_cli.inputs.formats import tables, text
from phylovision_cli.model.messages import UserError
from tests.inputs.writers import write_folder
from tests.support import PROGRAM, simulated_inputs

MEGABYTE = 2**20


def test_a_small_run_fits_in_1500_megabytes(tiny, tmp_path):
    said = subprocess.run(
        [*PROGRAM, "run", *simulated_inputs(tiny), "--threads", "1", "-o", tmp_path / "r.html"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1_500_000 * 1024,) * 2),
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert said.returncode == 0, said.stderr


@pytest.mark.parametrize(
    ("option", "block", "megabytes", "most_memory"),
    [("metadata", b"cell\tx\n", 1000, 350), ("tree", b"(", 1000, 350), ("expression", b"1", 4000, 120)],
)
def test_a_small_archive_of_much_text_is_refused_in_little_memory(small, option, block, megabytes, most_memory):
    file = small.write("big.gz", gzip.compress(block * (MEGABYTE // len(block))) * megabytes)
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match="which is the limit"):
            small.read(**{option: (file,) if option == "metadata" else file})
        assert tracemalloc.get_traced_memory()[1] < most_memory * MEGABYTE
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("module", "limit", "unit"),
    [(text, "MOST_LINES", "lines"), (text, "MOST_MATRIX_LINES", "lines"), (tables, "MOST_FIELDS", "fields")],
)
def test_lines_and_fields_are_limited(small, monkeypatch, module, limit, unit):
    monkeypatch.setattr(module, limit, 15)
    with pytest.raises(UserError, match=f"over 15 {unit}, which is the limit"):
        small.read(metadata=(small.write("m.csv", small.counts.T.to_csv()),))


def test_a_workbook_is_measured_before_it_is_unpacked(small):
    with zipfile.ZipFile(small.folder / "m.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(text.LARGEST_WHOLE_FILE + 1))
    with pytest.raises(UserError, match="unpacked, which is the limit"):
        small.read(metadata=(small.folder / "m.xlsx",))


@pytest.mark.parametrize(
    ("sizes", "message"), [("60 20 4000000000", "has a limit of 1,200"), ("900000 900000 2000000000", "has 1 of the")]
)
def test_a_matrix_market_header_is_not_believed(small, sizes, message):
    folder = write_folder(small.folder / "m", small.counts)
    (folder / "matrix.mtx").write_text(f"%%MatrixMarket matrix coordinate integer general\n{sizes}\n1 1 1\n")
    with pytest.raises(UserError, match=message):
        small.read(expression=folder)
