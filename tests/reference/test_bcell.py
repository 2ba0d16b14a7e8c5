"""A clone whose tree was built from its receptor's sequence."""

from tests.reference.real_runs import RUNS
from tests.support import FAST, run


def test_receptor_genes_are_called_what_they_are_and_can_be_left_out(shared, tmp_path):
    whole = run(tmp_path / "whole.html", *RUNS["bcell"][0], *FAST)
    assert "All 10 leading genes among those are immune receptor genes" in whole.summary
    assert "--exclude-genes receptor" in whole.log
    without = run(tmp_path / "without.html", *RUNS["bcell"][0], *FAST, "--exclude-genes", "receptor")
    assert "immune receptor" not in without.summary
    assert not without.table("genes")["gene"].str.match("IG[HKL][VJ]").any()
