"""What the index of a batch says recurs."""

import re
import shutil

import pandas as pd
import pytest

from tests.batch.batches import clone_output, cohort_table, shared_matrix
from tests.support import FAST, succeed, summary_of

DISTINCT = ("clone1", "clone2", "clone3")
PLANTED = "PLANTED_HERITABLE_A"


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    """A program is inherited in clones 1 and 3, in each along with a column of its own. Clone 1 has a second tree."""
    folder = tmp_path_factory.mktemp("recurring")
    inputs = folder / "in"
    succeed("simulate", "-o", inputs, "--clones", 3, "--cells", 200, "--genes", 500, "--sets", 3)
    shutil.copy(inputs / "trees/clone1.nwk", inputs / "trees/second_tree.nwk")
    program = pd.read_csv(inputs / "truth_cells.tsv", sep="\t", index_col=0)["heritable_a"]
    shuffled = program.sample(frac=1, random_state=0).to_numpy()
    columns = {"hypoxia": "clone1", "stiffness": "clone3"}
    metadata = {name: program.where(program.index.str.startswith(clone), shuffled) for name, clone in columns.items()}
    pd.DataFrame(metadata).to_csv(inputs / "metadata.tsv", sep="\t")
    succeed("batch", *shared_matrix(inputs), *FAST, "--jobs", 1, "-o", folder / "out")
    return folder / "out"


def test_two_trees_of_the_same_cells_count_once(batch):
    def is_heritable(clone):
        return clone_output(batch, clone).table("signatures", "signature")["fdr"][PLANTED] <= 0.05

    assert [is_heritable(clone) for clone in (*DISTINCT, "second_tree")] == [True, False, True, True]
    summary = summary_of(batch / "site/index.html")
    assert f"{PLANTED} is heritable in 2 of the 3 clones" in summary
    assert "second_tree (which shares cells with clone1)" in summary
    program = cohort_table(batch, "programs").loc[1]
    assert (program["n_clones"], program["n_coherent"] > 1) == (2, False)
    assert re.search(r"Suggestive A set of inherited genes, \S+, recurs in 2 clones", summary)
    assert "program" not in summary
    assert cohort_table(batch, "genes")["n_tested"].max() == len(DISTINCT)


def test_every_headline_of_the_index_carries_both_rivals(batch):
    page = (batch / "site/index.html").read_text()
    card = re.search(r'id="card-recurring".*?</article>', page, re.DOTALL)[0]
    headlines = re.findall(r"<li>.*?</li>", card, re.DOTALL) + re.findall(r'"headline">.*?</h2>', page, re.DOTALL)
    assert len(headlines) == 4
    for headline in headlines:
        assert re.search(r"hypoxia [^;.]*in 1\b", headline) and re.search(r"stiffness [^;.]*in 1\b", headline), headline
