"""Every public data set runs as it stands, and every part of each kind of report opens."""

import pytest

from tests.reference.real_runs import RUNS
from tests.support import DATA, refusal

# Anything that is wider than its box and neither scrolls nor ends in an ellipsis, and any card with nothing in it.
FAULTS = """[...document.querySelectorAll("#top, .card, .card > header, .clade-bar, .legend-body")].filter((one) =>
  one.checkVisibility() &&
  (one.scrollWidth > one.clientWidth + 1 || !(one.innerText.trim() || one.querySelector("input")))
).map((one) => one.outerHTML.slice(0, 120))"""
# One of each kind of report.
OPENED = {"3726_NT_T1", "bcell", "paul15", "embryo", "startle", "tenx_genomes", "pbmc68k", "tdata"}


@pytest.mark.parametrize("name", RUNS)
def test_it_runs_and_its_report_opens(real_run, open_page, name):
    output, (_, n_cells) = real_run(name), RUNS[name]
    assert len(output.table("cells")) == n_cells
    if name == "3726_NT_T1":
        assert "logged in base 2" in output.summary and len(output.table("signatures")) > 30
    if name not in OPENED:
        return
    reader = open_page(output.page)
    for place in reader.visit_everything():
        assert reader.js(FAULTS) == [], place


@pytest.mark.parametrize(
    ("file", "option"), [("tdata.h5ad", "--tree-name"), ("tenx_v1/multiple_genomes.h5", "--genome")]
)
def test_a_file_that_holds_two_asks_which(shared, file, option):
    assert f"Choose one with {option}" in refusal("check", "-e", DATA / "formats" / file)
