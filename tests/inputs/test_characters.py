import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from phylovision_cli.model.messages import UserError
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
        (pd.DataFrame({"cellBC": ["other"], "intBC": "AAC", "r1": "x"}), "no column names the cells"),
    ],
)
def test_refusals(tree, frame, why):
    with pytest.raises(UserError, match=why):
        of_file(tree, frame)


def test_a_name_that_is_neither_file_nor_key(tree):
    with pytest.raises(UserError, match="no such file, and no such key"):
        read(tree=tree, characters="edits.tsv")


WIDE = pd.DataFrame(np.random.default_rng(0).integers(-1, 4, (12, 6)), CELLS, [f"r{site}" for site in range(1, 7)])
INDELS = WIDE.map(lambda code: f"{code}07:2D" if code > 0 else code)


def with_options(tree, frame, index=True, **sources):
    frame.to_csv(file := tree.with_name("edits.csv"), index=index)
    return read(tree=tree, characters=str(file), **sources)


@pytest.mark.parametrize(
    "spelling", [{-1: "Missing"}, {-1: "dropout"}, {-1: "."}, {0: "WT"}, {0: "intact"}, {0: "ungeschnitten"}]
)
@pytest.mark.parametrize("frame", [WIDE.assign(r7=0), INDELS, INDELS.iloc[:, :3]])
def test_a_word_is_whichever_meaning_has_no_other_spelling(tree, frame, spelling):
    dataset, notes = with_options(tree, frame.map(lambda code: spelling.get(code, code)))
    assert as_written(dataset) == frame.astype(str).to_dict("list")
    assert (
        f"{frame.size} readings, {(frame == 0).sum().sum()} unedited and {(frame == -1).sum().sum()} missing" in notes
    )


@pytest.mark.parametrize(
    ("frame", "spelling", "options"),
    [
        (INDELS, {0: "WT", -1: "Missing"}, {"unedited": ("wt",), "unread": ("Missing",)}),
        (INDELS, {0: "120M"}, {"unedited": ("120M",)}),
        (WIDE, {-1: "999"}, {"unread": ("999",)}),
        (WIDE.map(lambda code: "ABC"[code - 1] if code > 0 else code), {0: "U"}, {"unedited": ("U",)}),
    ],
)
def test_a_value_in_doubt_is_refused_until_it_is_settled(tree, frame, spelling, options):
    written = frame.map(lambda code: spelling.get(code, code))
    with pytest.raises(UserError, match=f"'{next(iter(spelling.values()))}'.* may stand for no edit"):
        with_options(tree, written)
    assert as_written(with_options(tree, written, **options)[0]) == frame.astype(str).to_dict("list")
    assert as_written(with_options(tree, written, unedited=("none",))[0]) == written.astype(str).to_dict("list")


def test_another_number_may_stand_for_no_edit(tree):
    dataset, _ = with_options(tree, WIDE, unedited=("1",))
    assert as_written(dataset) == WIDE.astype(str).replace({"1": "0", "0": "zero"}).to_dict("list")


@pytest.mark.parametrize(
    ("frame", "name", "values"),
    [
        (WIDE, "cluster", [0, 1, 2] * 4),
        (WIDE, "batch2", [0, 1] * 6),
        (WIDE.set_axis(["AACG", "GGTA", "TTAC", "CCAG", "ATAT", "GCGC"], axis=1), "cluster", [1, 2] * 6),
        (INDELS, "cell_type", ["AT1", "AT2"] * 6),
        (WIDE.set_axis(["Rosa", "Hprt", "Tyr", "Oca", "Kit", "Mitf"], axis=1), "reads", range(100, 112)),
    ],
)
def test_other_columns_are_refused_by_name_until_the_sites_are_named(tree, frame, name, values):
    with pytest.raises(UserError, match=f"the columns '{name}' are unlike the sites"):
        with_options(tree, frame.assign(**{name: values}))
    dataset, _ = with_options(tree, frame.assign(**{name: values}), sites=("r?",) if "r1" in frame else tuple(frame))
    assert as_written(dataset) == frame.astype(str).to_dict("list")


@pytest.mark.parametrize(
    ("corner", "sites"), [("cell", range(6)), ("leaf name", range(11, 71, 10)), ("x", range(1, 7))]
)
def test_sites_may_be_headed_by_numbers(tree, corner, sites):
    frame = WIDE.set_axis(list(map(str, sites)), axis=1)
    assert as_written(of_file(tree, frame, index_label=corner)) == frame.astype(str).to_dict("list")


@pytest.mark.parametrize("mark", ["", "_"])
def test_all_sites_in_one_string_are_refused(tree, mark):
    with pytest.raises(UserError, match="a column for each site"):
        of_file(tree, WIDE.clip(lower=0).astype(str).agg(mark.join, axis=1).to_frame("state"))


@pytest.mark.parametrize(
    "frame",
    [
        INDELS.iloc[:, :3]
        .replace({0: "407:2D"})
        .apply(lambda site: site.where(site == -1, site.astype(str) + site.name)),
        WIDE.set_axis([f"{tag}_r{cut}" for tag in ("AAC", "GGT", "TCA") for cut in (1, 2)], axis=1).assign(
            AAC_r1=range(1, 13)
        ),
    ],
)
def test_sites_that_are_edited_in_every_cell_need_no_option(tree, frame):
    assert as_written(of_file(tree, frame)) == frame.astype(str).to_dict("list")


def test_a_sparse_matrix_in_obsm(tree):
    dataset, _ = in_obsm(tree, sparse.csr_matrix(WIDE.to_numpy()))
    assert list(as_written(dataset).values()) == WIDE.astype(str).T.to_numpy().tolist()


def test_an_allele_table_under_other_headings(tree):
    halves = {name: WIDE.iloc[:, start : start + 3] for name, start in (("AAC", 0), ("GGT", 3))}
    rows = pd.concat({name: half.set_axis(["Site1", "Site2", "Site3"], axis=1) for name, half in halves.items()})
    rows = rows.rename_axis(["Target", "Cell"]).reset_index().assign(nUMI=range(24), tumor="a")
    expected = {
        f"{name} Site{cut + 1}": list(half.iloc[:, cut].astype(str))
        for name, half in halves.items()
        for cut in range(3)
    }
    assert as_written(with_options(tree, rows, index=False)[0]) == expected
    one_each = rows.melt(["Cell", "Target"], ["Site1", "Site2", "Site3"], "cut", "edit")
    with pytest.raises(UserError, match="--sites"):
        with_options(tree, one_each, index=False)
    assert list(as_written(with_options(tree, one_each, index=False, sites=("edit",))[0]).values()) == [
        *expected.values()
    ]


def test_one_integration_needs_no_name_and_a_missing_row_is_no_spelling(tree):
    rows = INDELS.replace({-1: "Missing"}).assign(intBC="", UMI=3).rename_axis("cellBC")[1:]
    expected = INDELS.astype(str)
    expected.iloc[0] = "-1"
    assert as_written(of_file(tree, rows)) == expected.to_dict("list")


def test_an_allele_tables_rows_are_one_however_they_are_typed(tree):
    cells = ["leaf" + cell for cell in CELLS]
    tree.write_text(tree.read_text().replace("c", "leafc"))
    rows = [(cell, "Tagé", "1", "0", "850") for cell in cells] + [("LEAFC0", "tage\u0301.", "2", "0", "1.496")]
    rows += [(cell, "Two", "0", "0", "9") for cell in cells]
    dataset = of_file(tree, pd.DataFrame(rows, columns=["cellBC", "intBC", "r1", "r2", "UMI"]))
    assert dataset.characters.sites == ["Tagé r1", "Tagé r2", "Two r1", "Two r2"]
    assert list(dataset.characters.codes[0, dataset.cells.get_indexer(cells)]) == [2] + [1] * 11
