"""Myeloid progenitors against Palantir and Mellon."""

import numpy as np
import pandas as pd
import pytest

from tests.support import DATA, SHARED, run

REFERENCE = SHARED / "reference" / "paul15"
PAUL = ["-e", DATA / "paul15" / "counts.tsv.gz", "-m", DATA / "paul15" / "metadata.tsv"]
START = ["--start", "celltype=Multipotent progenitors"]


def reference(name):
    return pd.read_csv(REFERENCE / name, sep="\t", index_col=0)


@pytest.fixture(scope="module")
def paul(shared, tmp_path_factory):
    return run(tmp_path_factory.mktemp("paul") / "r.html", *PAUL, *START, "--latent", REFERENCE / "latent.tsv.gz")


def test_diffusion_map(paul):
    matrices = paul.results.findings.matrices
    theirs = pd.read_csv(REFERENCE / "diffusion_eigenvalues.tsv", sep="\t").iloc[:, -1]
    np.testing.assert_allclose(matrices["diffusion_eigenvalues"], theirs, atol=1e-3)
    components = reference("diffusion_components.tsv.gz").loc[paul.results.cells]
    np.testing.assert_allclose(np.abs((components * matrices["diffusion_components"]).sum()), 1, atol=1e-3)


def test_density_pseudotime_and_fates(paul):
    ours, theirs = paul.table("cells", "cell"), reference("cells.tsv")
    assert ours["log_density"].corr(theirs["log_density"]) >= 0.99
    assert ours["pseudotime"].corr(theirs["pseudotime"], "spearman") >= 0.97
    assert paul.results.findings.facts["start_cell"] == "W39093"
    assert sorted(ours.filter(regex="^fate_[A-Z]")) == ["fate_Erythrocyte", "fate_Neutrophils"]
    for fate in theirs.filter(like="fate_"):
        assert (ours[f"fate_{ours['celltype'][fate[5:]]}"] - theirs[fate]).abs().mean() < 0.1


def test_change_scores(paul):
    ours = paul.table("change_scores", "gene").rename(columns=lambda name: name.removeprefix("celltype="))
    for group, theirs in reference("change_scores.tsv").items():
        assert ours[group].corr(theirs, "spearman") >= 0.98


def test_from_raw_counts(shared, tmp_path):
    cells = run(tmp_path / "r.html", *PAUL, *START).table("cells")
    assert cells.groupby("celltype")["pseudotime"].median().idxmin() == "Multipotent progenitors"
    assert "fate_Erythrocyte" in cells and {"fate_Neutrophils", "fate_Monocytes"} & set(cells)
