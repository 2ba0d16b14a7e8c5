"""The expansions of KP-Tracer tumours against those of Yang et al. (2022)."""

import pytest

from phylovision_cli.analysis.lineage.expansions.calls import call_expansions
from tests.support import DATA, read


@pytest.mark.parametrize(
    ("tumour", "shares"), [("3726_NT_T1", [0.71]), ("3726_NT_T2", []), ("3513_NT_T4", [0.49, 0.32])]
)
def test_the_expansions_hold_the_published_shares_of_the_cells(shared, tumour, shares):
    tree = read(tree=DATA / "kp_tracer" / f"{tumour}.nwk")[0].tree
    assert list(tree.leaf_count[call_expansions(tree)] / tree.n_leaves) == pytest.approx(shares, abs=0.005)
