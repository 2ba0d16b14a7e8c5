"""A run that has edits and no tree builds one."""

import re
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

import phylovision as pv
from phylovision_cli.inputs.formats.dispatch import read_trees
from phylovision_cli.model.messages import TooSmall, UserError
from tests.outputs.card_numbers import CardNumbers
from tests.support import FAST, read, run, succeed
from tests.trees import assert_same_tree

CELLS = [f"c{number}" for number in range(12)]
MATRIX = pd.DataFrame(
    {"r1": [1] * 6 + [2] * 6, "r2": [3] * 3 + [0] * 9, "r3": [0] * 8 + [4, 4, -1, 4]}, pd.Index(CELLS, name="cell")
)
CLADES = {frozenset(CELLS[first:end]) for first, end in [(0, 6), (6, 12), (0, 3)]}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def clades(tree):
    slices = zip(tree.first_leaf, tree.leaf_count, strict=True)
    return {frozenset(tree.leaf_names[first : first + count]) for first, count in slices if 1 < count < tree.n_leaves}


def built(frame=MATRIX, index=True, **sources):
    frame.to_csv("edits.csv", index=index)
    return read(characters="edits.csv", **sources)


def allele_table(matrix, integration="AAC", **columns):
    """Return an allele table in which each cell has two integrations, with the same edits."""
    rows = matrix.rename_axis("cellBC").reset_index().assign(**columns)
    return pd.concat([rows.assign(intBC=integration), rows.assign(intBC=integration + "T")])


def renamed(prefix):
    return MATRIX.rename(index=lambda cell: prefix + cell)


def expression(cells, obs=None, **slots):
    counts = np.random.default_rng(0).poisson(3, (len(cells), 30)).astype(np.float32)
    data = anndata.AnnData(counts, pd.DataFrame(obs, pd.Index(cells, dtype=object)), **slots)
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad("cells.h5ad")
    return Path("cells.h5ad")


@pytest.mark.parametrize(
    "text",
    [
        MATRIX.to_csv(),
        MATRIX[::-1].to_csv(sep="\t", index_label=""),
        MATRIX.to_csv(sep="\t", index_label=False),
        MATRIX.to_csv(header=False),
        MATRIX.reset_index().to_csv(),
        MATRIX.rename_axis("sample_name").reset_index().to_csv(),
        MATRIX.reset_index()[["r1", "r2", "r3", "cell"]].to_csv(index=False),
        "Edits of tumour 1,,,\n" + MATRIX.to_csv() + "Total,18,9,11\nExported today,,,\n",
        MATRIX[:5].to_csv() + MATRIX[5:].to_csv(),
    ],
)
def test_a_matrix_alone_names_its_cells_however_it_was_saved(text):
    Path("saved.txt").write_text(text)
    dataset, notes = read(characters="saved.txt")
    assert sorted(dataset.cells) == sorted(CELLS) and clades(dataset.tree) >= CLADES and dataset.tree_is_built
    assert "one is built here from the edits of 12 cells" in notes
    assert_same_tree(dataset.tree, built()[0].tree)
    first_site = np.array(["0", *dataset.characters.alleles[0]])[dataset.characters.codes[0]]
    assert first_site.tolist() == MATRIX["r1"][dataset.cells].astype(str).tolist()


@pytest.mark.parametrize(
    ("frame", "index", "kind", "message"),
    [
        (MATRIX[["r1", "r2"]], True, TooSmall, "no tree can be built from 2 sites; that needs 3"),
        (MATRIX * 0, True, TooSmall, "no cell has an edit"),
        (MATRIX * 0 + 5, True, TooSmall, "no edit sets two or more cells apart"),
        (MATRIX.mask(MATRIX["r2"] == 3, -1, axis=0), True, TooSmall, "readings for 9 cells, and 10 are needed"),
        (MATRIX, False, UserError, "cannot tell which column names the cells"),
        (MATRIX.T, True, UserError, "its rows seem to be sites"),
        (pd.concat([allele_table(MATRIX), allele_table(renamed("b"), "GGT")]), False, UserError, "several clones"),
    ],
)
def test_what_gives_no_tree_is_refused_with_its_cause(frame, index, kind, message):
    with pytest.raises(kind, match=message):
        built(frame, index)


def test_only_analysed_cells_that_were_read_at_their_clones_sites_are_placed():
    edits = pd.concat([MATRIX, renamed("b")[:2], MATRIX[:1].rename(index={"c0": "unread"}) * 0 - 1])
    edits = pd.concat([edits, pd.DataFrame({"r4": [7]}, ["stranger"])])
    dataset, notes = built(edits, expression=expression([*CELLS, "unread", "stranger", "absent"]))
    assert_same_tree(dataset.tree, built()[0].tree)
    assert dataset.characters.sites == ["r1", "r2", "r3"] and dataset.characters.codes.shape == (3, 12)
    for part in ("1 cell that edits.csv lacks", "1 cell with no site read", "1 cell with none of their clone’s sites"):
        assert part in notes


def test_a_table_that_shares_few_cells_with_the_expression_is_refused():
    cells = expression([*CELLS, *(f"x{number}" for number in range(30))])
    edits = pd.concat([MATRIX, renamed("a"), renamed("b")])
    with pytest.raises(UserError, match="only 12 of its 36 cells"):
        built(edits, expression=cells)
    assert clades(built(edits, expression=cells, allow_few_matches=True)[0].tree) >= CLADES


def test_a_given_tree_is_kept_and_no_tree_is_built_unasked():
    Path("given.nwk").write_text(f"(({','.join(CELLS[::2])}),({','.join(CELLS[1::2])}));")
    given, _ = built(tree=Path("given.nwk"))
    assert clades(given.tree) == {frozenset(CELLS[::2]), frozenset(CELLS[1::2])} and not given.tree_is_built
    cells = expression(CELLS, {"barcode": ["AC", "GT"] * 6}, obsm={"characters": MATRIX.rename_axis(None)})
    assert built(expression=cells, build_tree=False)[0].tree is None
    assert built(expression=cells, clones="barcode", build_tree=False)[0].tree.is_barcoded
    unasked, notes = read(expression=cells)
    assert unasked.tree is None and "For one, give --characters characters." in notes
    assert clades(read(expression=cells, characters="characters")[0].tree) >= CLADES


GROUPS = pd.concat(
    [
        allele_table(MATRIX, lineageGrp=1, tumour="left"),
        allele_table(renamed("b"), "GGT", lineageGrp=2, tumour="right"),
        allele_table(renamed("d")[:4] * 0, "TTA", lineageGrp=3, tumour="unedited"),
        allele_table(renamed("e")[:2], "CCA", lineageGrp=4, tumour="pair"),
        allele_table(renamed("f")[:1], "CAC", lineageGrp=5, tumour="lone"),
    ]
)


@pytest.mark.parametrize("clones", [None, "tumour"])
def test_each_lineage_group_or_clone_gets_its_own_tree(clones):
    dataset, notes = built(GROUPS, False, clones=clones)
    tree, (column,) = dataset.tree, dataset.variables
    assert sorted(tree.leaf_count[tree.clone_roots]) == [1, 2, 4, 12, 12] and dataset.tree_is_built
    assert column.name == (clones or "lineageGrp") and (column.values.groupby(tree.clone_of_cell).nunique() == 1).all()
    assert clades(tree) >= CLADES | {frozenset("b" + cell for cell in clade) for clade in CLADES}
    assert tree.depth[tree.leaves][tree.has_relatives] == pytest.approx(2)
    assert "2 of the 4 clones left undivided" in notes


def test_one_lineage_group_can_be_chosen():
    dataset, _ = built(GROUPS, False, where=("lineageGrp=1",))
    assert not dataset.tree.is_forest and sorted(dataset.cells) == sorted(CELLS) and clades(dataset.tree) >= CLADES


def test_a_cell_without_readings_stays_only_in_a_clone_that_is_not_divided():
    cells = expression([*CELLS, "unread", "x", "y", "z"], {"barcode": ["AC"] * 13 + ["GT", "GT", ""]})
    dataset, notes = built(expression=cells, clones="barcode")
    assert set(dataset.cells) == {*CELLS, "x", "y", "z"} and "1 cell with no site read left out" in notes
    assert clades(dataset.tree) >= CLADES | {frozenset("xy"), frozenset(CELLS)}


def test_the_report_says_that_the_tree_was_built_and_does_not_count_its_support():
    # The first three cells have one edit to themselves, and a cell of the other half has it too.
    matrix = MATRIX.assign(r2=[3] * 3 + [0] * 8 + [3])
    allele_table(matrix)[:12].to_csv("alleles.csv", index=False)
    output = run(Path("r.html"), "--characters", "alleles.csv", *FAST)
    (written,) = read_trees(output.folder / "tree.nwk").values()
    assert clades(written) == clades(output.results.tree) >= CLADES
    assert "one lineage tree, built here from the edits" in output.summary
    assert "We built this tree from edits at 3 sites." in output.summary and "cannot confirm it" in output.summary
    n_weak, n_branches, _ = CardNumbers(output).bar("checks", "limit", "weak", "").printed
    assert n_weak == "1" and f"1 of {n_branches} branches rest on one recurrent edit" in output.summary
    share = f"{1 / int(n_branches):.0%}"
    assert f"can the tree be trusted? {share} of its branches are weak." in output.summary
    assert not re.search(r"support \d+ of the|have no edit", output.summary)
    assert "No tree was given, so one was built from the edits" in " ".join(output.page.read_text().split())


def test_an_allele_table_under_another_option_is_sent_to_characters():
    allele_table(MATRIX.map("cut{}".format), UMI=5, readCount=70).to_csv("alleles.csv", index=False)
    for option in ("tree", "expression"):
        with pytest.raises(UserError, match=r"is an allele table.* Give it as --characters"):
            read(**{option: Path("alleles.csv")})
    dataset, notes = read(expression=expression(CELLS), metadata=(Path("alleles.csv"),))
    assert dataset.tree is None and "No tree was built from alleles.csv" in notes


def test_tumours_that_share_one_tree_are_pointed_out():
    table = allele_table(MATRIX, Tumor=["T1"] * 6 + ["T2"] * 6, mouse="M1")
    assert "groups the cells in 1 column, but all get one tree" in built(table, index=False)[1]
    assert "groups the cells" not in built(table, index=False, clones="Tumor")[1]
    assert "groups the cells" not in built(table.assign(Tumor="T1"), index=False)[1]


def test_a_matrix_of_other_cells_is_refused_with_names_from_the_allele_table():
    pd.DataFrame(1, ["g1", "g2"], ["x", "y", "z"]).to_csv("counts.csv")
    with pytest.raises(UserError, match="name cells such as 'c0', 'c1', 'c2'"):
        built(allele_table(MATRIX), index=False, expression=Path("counts.csv"))


def test_python_and_the_rows_of_a_sheet_build_trees_too():
    MATRIX.to_csv("a.csv")
    GROUPS.to_csv("b.csv", index=False)
    Path("sheet.csv").write_text("sample,characters\nA,a.csv\nB,b.csv\n")
    checked = succeed("check", "sheet.csv").out
    assert "A: 12 cells, no expression, a tree" in checked and "B: 31 cells, no expression, a tree" in checked
    pooled = pv.run(forest="sheet.csv", skip="dynamics", quiet=True)
    assert len(pooled.cells) == 43 and pooled.cells["clone"].nunique() == 6
    assert any("built here" in note for note in pooled.notes)
