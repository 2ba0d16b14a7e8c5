import anndata
import numpy as np
import pandas as pd
import pytest

from phylovision_cli.model.errors import UserError
from tests.support import read

CELLS = [f"c{number}" for number in range(12)]
MATRIX = pd.DataFrame({"r1": [7] * 5 + [2] * 4 + [0, 0, -1], "r2": [0, -1, 3] * 4}, CELLS)


@pytest.fixture
def tree(tmp_path):
    (file := tmp_path / "tree.nwk").write_text(f"(({','.join(CELLS[:5])}),({','.join(CELLS[5:])}));")
    return file


def as_written(dataset):
    characters = dataset.characters
    columns = {
        site: np.array(["0", *alleles, "-1"])[codes]
        for site, alleles, codes in zip(characters.sites, characters.alleles, characters.codes, strict=True)
    }
    return pd.DataFrame(columns, dataset.cells).loc[CELLS].to_dict("list")


def of_file(tree, frame, **options):
    frame.to_csv(file := tree.with_name("edits.csv"), **options)
    return read(tree=tree, characters=str(file))[0]


def in_obsm(tree, values, key="characters", **sources):
    counts = np.random.default_rng(0).poisson(3, (12, 30)).astype(np.float32)
    data = anndata.AnnData(counts, pd.DataFrame(index=CELLS), obsm={key: values})
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(file := tree.with_name("cells.h5ad"))
    return read(expression=file, tree=tree, **sources)


@pytest.mark.parametrize(
    "spelling",
    [{}, {-1: "-", 0: "*"}, {-1: "?"}, {-1: ""}, {-1: "NA"}, {-1: "1|2"}, {-1: "−1", 0: "0.0", 7: "7.00e+00"}],
)
def test_every_spelling_of_a_matrix(tree, spelling):
    frame = MATRIX.map(lambda code: spelling.get(code, code)).assign(never_read=-1, kind="tumor")
    assert as_written(of_file(tree, frame[::-1])) == MATRIX.astype(str).to_dict("list")


@pytest.mark.parametrize("values", [MATRIX, MATRIX.to_numpy(), MATRIX.astype(str).astype("category")])
def test_obsm_is_read_by_default_and_is_no_embedding(tree, values):
    dataset, _ = in_obsm(tree, values)
    assert list(as_written(dataset).values()) == MATRIX.astype(str).T.to_numpy().tolist() and not dataset.embeddings


@pytest.mark.parametrize(
    ("values", "why"), [(MATRIX / 4, "whole numbers or text"), (MATRIX.clip(upper=-1), "only 0 of the 12 cells")]
)
def test_what_will_not_serve_is_an_error_only_if_asked_for(tree, values, why):
    dataset, notes = in_obsm(tree, values)
    assert dataset.characters is None and why in notes
    with pytest.raises(UserError, match=why):
        in_obsm(tree, values, "edits", characters="edits")


def test_an_allele_table(tree):
    rows = [(f"{cell}-1", "AAC", "AT[None]G", "A[5:2D]G", 5) for cell in CELLS[:10]] + [
        ("c0-1", "AAC", "A[1:1I]G", "NC", 20),
        ("c1-1", "AAC", "A[1:1I]G", "A[5:2D]G", 5),
        ("c2-1", "AAC", "A[1:1I]G", "", 4),
        ("c10-1", "AAC", "", "A[None]G", 4),
        ("c11-1", "GGT", "A[1:1I]G", "", 4),
        ("other-1", "TTT", "A[1:1I]G", "A[1:1I]G", 4),
    ]
    table = pd.DataFrame(rows, columns=["cellBC", "intBC", "r1", "r2", "UMI"])
    for frame in (table, table[::-1]):
        assert as_written(of_file(tree, frame)) == {
            "AAC r1": ["A[1:1I]G", "-1", *["0"] * 8, "-1", "-1"],
            "AAC r2": ["-1", *["A[5:2D]G"] * 9, "0", "-1"],
            "GGT r1": [*["-1"] * 11, "A[1:1I]G"],
        }


@pytest.mark.parametrize(
    ("frame", "why"),
    [
        (MATRIX.replace({-1: "(1)"}), "among numbered alleles"),
        (MATRIX[:5], "only 5 of the 12 cells"),
        (pd.DataFrame(1, CELLS, [f"r{site}" for site in range(1001)]), "over 1,000 sites"),
        (pd.DataFrame({"cellBC": CELLS, "intBC": "AAC", "allele": "x"}), "needs the columns cellBC"),
        (pd.DataFrame({"cellBC": ["other"], "intBC": "AAC", "r1": "x"}), "names none of the cells"),
    ],
)
def test_refusals(tree, frame, why):
    with pytest.raises(UserError, match=why):
        of_file(tree, frame)


def test_a_name_that_is_neither_file_nor_key(tree):
    with pytest.raises(UserError, match="no such file, and no such key"):
        read(tree=tree, characters="edits.tsv")
