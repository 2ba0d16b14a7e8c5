"""--spatial, --exclude-genes and --root-state."""

import anndata
import numpy as np
import pandas as pd
import pytest

from phylovision_cli.model.messages import UserError
from phylovision_cli.model.names import FAMILIES, in_family
from tests.support import read, refusal, run, simulated_inputs

CELLS = [f"c{cell}" for cell in range(30)]
GENES = ["ACTB", "IGHV3-23", "IGKC", "MT-CO1", "RPL10", "RPS6KA1", "TFF1", "TFF3", "TRAF1", "VIM", "XIST"]
XY = np.random.default_rng(0).random((30, 2)).round(3)


@pytest.fixture
def h5ad(tmp_path):
    counts = np.random.default_rng(0).poisson(5, (30, len(GENES))).astype(np.float32)
    obs, var = (pd.DataFrame(index=pd.Index(names, dtype=object)) for names in (CELLS, GENES))
    anndata.AnnData(counts, obs, var, obsm={"spatial": XY, "other": XY[::-1]}).write_h5ad(tmp_path / "a.h5ad")
    return tmp_path / "a.h5ad"


def in_file_order(dataset):
    return dataset.position[dataset.cells.get_indexer(CELLS)]


def test_position_comes_from_obsm(h5ad):
    np.testing.assert_array_equal(in_file_order(read(expression=h5ad)[0]), XY)
    dataset, _ = read(expression=h5ad, spatial="other")
    np.testing.assert_array_equal(in_file_order(dataset), XY[::-1])
    np.testing.assert_array_equal(dataset.embeddings["spatial (given)"], dataset.position)


@pytest.mark.parametrize(
    "columns",
    [
        {"a": XY[:, 0], "b": XY[:, 1]},
        {"area": np.arange(30), "y_centroid": XY[:, 1], "x_centroid": XY[:, 0]},
        {"in_tissue": 1, "array_row": 2, "pxl_row_in_fullres": XY[:, 1], "pxl_col_in_fullres": XY[:, 0]},
    ],
)
def test_the_axes_of_a_table_are_found(h5ad, tmp_path, columns):
    pd.DataFrame(columns, pd.Index(CELLS, name="barcode"))[::-1].to_csv(tmp_path / "xy.csv")
    np.testing.assert_array_equal(in_file_order(read(expression=h5ad, spatial=str(tmp_path / "xy.csv"))[0]), XY)


@pytest.mark.parametrize(
    ("columns", "message"),
    [(dict.fromkeys("abcd", XY[:, 0]), "are the axes"), ({"x": 1, "y": 2}, "different positions")],
)
def test_a_table_without_clear_positions_is_refused(h5ad, tmp_path, columns, message):
    pd.DataFrame(columns, pd.Index(CELLS, name="cell")).to_csv(tmp_path / "xy.csv")
    with pytest.raises(UserError, match=message):
        read(expression=h5ad, spatial=str(tmp_path / "xy.csv"))


def test_families_hold_their_genes_and_not_their_namesakes():
    members = {
        "receptor": "IGHV3-23 IGKV1D-39 IGHG1 Ighg2b IGHM IGKC IGLC2 IGHJ4 TRBV20-1 Trac TRDC Tcrg-C1",
        "mitochondrial": "MT-CO1 mt-Nd1 MT.ATP6",
        "ribosomal": "RPL10 Rps27a RPLP0 RPSA RPS4Y1 RPL36AL RPL22L1 Rpl10-ps3",
    }
    others = "IGHMBP2 IGLON5 IGF1 TRAF1 TRADD TRDN TRAP1 MT1A MTOR RPS6KA1 RPS19BP1 MRPL10 RPA1"
    for family in FAMILIES:
        assert in_family(members[family].split(), family).all() and not in_family(others.split(), family).any()


@pytest.mark.parametrize(
    "text", ["TFF1\nvim\nNOT_THERE\n", "gene\r\nTFF1\r\nVIM\r\n", "TFF1, VIM", "VIM\tnot xist\nTFF1\t2\n"]
)
def test_excluded_genes_are_gone_from_the_totals_too(h5ad, tmp_path, text):
    (tmp_path / "genes.txt").write_bytes(text.encode())
    dataset, notes = read(expression=h5ad, exclude_genes=("Receptor,ribosomal", str(tmp_path / "genes.txt")))
    kept = ["ACTB", "MT-CO1", "RPS6KA1", "TFF3", "TRAF1", "XIST"]
    assert list(dataset.expression.genes) == kept and "2 genes of the receptor family left out" in notes
    np.testing.assert_array_equal(dataset.expression.depth, anndata.read_h5ad(h5ad)[dataset.cells, kept].X.sum(axis=1))


def test_an_exclusion_that_names_nothing_is_refused(h5ad, tmp_path):
    (tmp_path / "genes.txt").write_text("one\ntwo\n")
    for value, message in ((str(tmp_path / "genes.txt"), "names none of the genes"), ("ribo", "no such file, and not")):
        with pytest.raises(UserError, match=message):
            read(expression=h5ad, exclude_genes=(value,))


def test_the_root_takes_the_given_state(tiny, tmp_path):
    metadata = pd.read_csv(tiny / "metadata.tsv", sep="\t")
    rarest, tree = metadata["tissue"].value_counts().index[-1], ["-t", tiny / "tree.nwk", "-m", tiny / "metadata.tsv"]
    findings = run(tmp_path / "a.html", *tree, "--root-state", f"tissue={rarest}").results.findings
    assert findings.variable("tissue").values.cat.categories[findings.at_nodes["tissue"][0]] == rarest
    assert f"tissue was fixed as {rarest}" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--root-state", "tissue=moon"], "no cell has tissue=moon"),
        (["--root-state", "invasiveness=1"], "no column of labels"),
        (["--root-state", "tissue=liver", "--root-state", "tissue=primary"], "given twice"),
        (["--within", "position"], "Position needs --spatial"),
    ],
)
def test_what_does_not_fit_the_data_is_refused(tiny, tmp_path, options, message):
    assert message in refusal("run", *simulated_inputs(tiny), *options, "-o", tmp_path / "a.html")
