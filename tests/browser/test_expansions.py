"""The marks of expansions on the tree, and the part of a batch's index that tests them."""

from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest

from phylovision_cli.batch.task import run_task
from phylovision_cli.outputs.tables import to_newick
from tests.analysis.test_expansions import with_expansion
from tests.batch.batches import cohort_table
from tests.browser.reader import LAPTOP
from tests.support import HOSTILE, succeed, summary_of


def test_the_tree_marks_an_expansion_and_a_click_selects_its_cells(open_page, example):
    reader, called = open_page(example.page, size=LAPTOP), example.table("expansions").query("expansion == 1").iloc[0]
    assert "expansion" in reader.card("Tree").inner_text() and "candidate" not in reader.card("Tree").inner_text()
    reader.click(reader.node_points([called["node"]])[0] + [4, 4])
    assert list(reader.selected()) == list(np.flatnonzero(example.table("cells")["expansion"] == "E1"))


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    """Give a function that runs a batch of five tumours from four mice, whose expansions double one set of genes."""
    folder, random, tree = tmp_path_factory.mktemp("expanded"), np.random.default_rng(0), with_expansion(30, 30)
    genes = pd.DataFrame(index=[f"G{gene}" for gene in range(300)])
    (folder / "trees").mkdir()
    cells = [f"t{tumour}-{cell}" for tumour in range(5) for cell in range(60)]
    for tumour in range(5):
        named = replace(tree, leaf_names=tuple(cells[60 * tumour : 60 * tumour + 60]))
        (folder / "trees" / f"t{tumour}.nwk").write_text(to_newick(named))
    rates = np.full((300, 300), 4.0)
    rates[np.arange(300) % 60 < 30, :20] *= 2
    obs = pd.DataFrame({"mouse": np.repeat(["Ada", "Ada", "Bo", "Cy", "Di"], 60)}, cells)
    anndata.AnnData(random.poisson(rates).astype(np.float32), obs, genes).write_h5ad(folder / "e.h5ad")
    sets = {HOSTILE[4]: genes.index[:20], "FLAT": genes.index[20:40]}
    (folder / "s.gmt").write_text("".join("\t".join([name, "", *members]) + "\n" for name, members in sets.items()))
    given = ["-e", folder / "e.h5ad", "-t", folder / "trees", "-s", folder / "s.gmt", "-o", folder / "out"]

    def run(*options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("phylovision_cli.batch.process.run_in_own_process", run_task)
            succeed("batch", *given, "--skip", "modules", "--skip", "density", "--jobs", 1, *options)
        return folder / "out"

    return run


def test_the_index_tests_the_animals_and_shows_a_dot_for_each_tumour(batch, open_page):
    assert "animals were not named" in summary_of(batch() / "site" / "index.html")
    out = batch("--replicate", "mouse")
    best, reader = cohort_table(out, "expansion_signatures").iloc[0], open_page(out / "site" / "index.html")
    assert (best.name, best["n_clones"], best["n_replicates"]) == (HOSTILE[4], 5, 4)
    card = reader.page.locator("#card-expansions")
    assert card.get_attribute("data-grade") == "supported"
    assert f"{HOSTILE[4]} is {2 ** best['effect'] - 1:.0%} higher in expansions." in card.inner_text()
    dots = reader.card("Expansions, clone by clone")
    reader.pick("Pathways in expansions", "FLAT")
    assert "FLAT" in dots.inner_text()
    card.get_by_role("link", name="Explore expansions").click()
    assert HOSTILE[4] in dots.inner_text() and "clones of one mouse" in dots.inner_text()
    assert dots.locator("a.dot").count() == 5
    assert [row[1:3] for row in reader.rows("Expansions in each clone")] == [["1", "50%"]] * 5
