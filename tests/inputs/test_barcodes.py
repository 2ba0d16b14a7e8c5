"""--clones: labels for no barcode, sets of barcodes, long tables, and clones that each sample numbered."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import phylovision as pv
from phylovision_cli.model.messages import UserError
from tests.inputs.cells import CELLS, annotated, clones_of, read_objects, table_file
from tests.support import succeed

CLONE = np.arange(40) // 4
TEN_OF_FOUR = {frozenset(CELLS[start : start + 4]) for start in range(0, 40, 4)}
SEQUENCES = ["".join(np.random.default_rng(clone).choice(list("ACGT"), 10)) for clone in range(20)]


def labelled(labels, others=None, **options):
    return read_objects(annotated(obs={"barcode": labels} | (others or {})), clones="barcode", **options)


def with_blank(form, blank):
    return [form(clone) for clone in CLONE] + [blank] * 20


@pytest.mark.parametrize("blank", ["-1.0", "−1", "-1,00", "-1.00E+00", "NULL", "NA|NA", "NA_NA", "[]"])
def test_no_barcode_is_compared_as_a_value(blank):
    dataset, notes = labelled(pd.Categorical(with_blank("{}.0".format, blank)))
    assert clones_of(dataset) == TEN_OF_FOUR
    assert "10 clones of two cells or more, the largest '0' with 4 cells; 20 cells without a barcode." in notes


@pytest.mark.parametrize(
    ("form", "blank"),
    [
        ("B_VDJ_{}".format, "No_contig"),
        ("clonotype{}".format, "kein Barcode"),
        ("bc{}".format, "0"),
        (lambda clone: str(clone + 1), "0"),
        (str, "-9"),
        (str, "(1)"),
        (SEQUENCES.__getitem__, "UNDETECTED"),
        (str, "999"),
        (SEQUENCES.__getitem__, "WT"),
        (SEQUENCES.__getitem__, "NNNNNNNNNN"),
        (lambda clone: f"CASS{'LGQETYFPRD'[clone]}GTEAFF", "noTCR"),
        ("m1_{}".format, "m1_nan"),
        ("m1_bc{}".format, "m1_No_contig"),
        ("m1_{}".format, "m1_-1"),
        ("m1bc{}".format, "m1nan"),
        ("m1|{}".format, "m1|"),
        ("bc{}.liver".format, "NA.liver"),
    ],
)
def test_a_label_unlike_the_others_is_refused_by_name_until_it_is_settled(form, blank):
    labels = with_blank(form, blank)
    with pytest.raises(UserError, match="20 cells have the label") as refusal:
        labelled(labels)
    assert f"--no-barcode {blank!r}" in str(refusal.value)
    assert clones_of(labelled(labels, no_barcode=(blank,))[0]) == TEN_OF_FOUR
    assert clones_of(labelled(labels, no_barcode=("none",))[0]) == {*TEN_OF_FOUR, frozenset(CELLS[40:])}


def test_a_word_is_doubted_beside_a_larger_clone():
    with pytest.raises(UserError, match="3 cells have the label 'lowUMI'"):
        labelled(with_blank("bc{}".format, "bc77")[:-3] + ["lowUMI"] * 3)


@pytest.mark.parametrize(
    ("form", "giant"),
    [
        ("bc{}".format, "bc77"),
        (lambda clone: f"clone_{clone + 1}", "clone_0"),
        (lambda clone: str(clone + 2), "1"),
        (SEQUENCES.__getitem__, SEQUENCES[-1]),
        (SEQUENCES.__getitem__, f"{SEQUENCES[-1]}|{SEQUENCES[-2]}"),
        ("bc{}".format, "bc20+bc21"),
        ("ABCDEFGHIJ".__getitem__, "K"),
        ("{}e7f0b".format, "cafebd"),
        (lambda clone: f"GFP:{SEQUENCES[clone]}", f"GFP:{SEQUENCES[-1]}"),
        (lambda clone: f"m{clone % 2}_bc{clone}", "m1_bc40"),
    ],
)
def test_a_dominant_clone_needs_no_option(form, giant):
    assert clones_of(labelled(with_blank(form, giant))[0]) == {*TEN_OF_FOUR, frozenset(CELLS[40:])}


@pytest.mark.parametrize("join", [*(mark.join for mark in ("|", ",", "; ", "+", "-", "_", " ")), list, tuple, str])
def test_the_order_of_a_cells_barcodes_does_not_matter(join):
    labels = [join([SEQUENCES[clone], SEQUENCES[clone + 1]][:: (-1) ** cell]) for cell, clone in enumerate(CLONE)]
    assert clones_of(labelled(pd.Series(labels + [None] * 20, CELLS))[0]) == TEN_OF_FOUR


def test_the_parts_of_one_name_keep_their_order():
    assert len(clones_of(labelled(["1_2", "2_1", "1_1"] * 20)[0])) == 3


def test_counts_of_barcodes_are_read_and_clone_numbers_are_refused():
    clone = np.append(CLONE, [-1] * 20)
    counts = sparse.csr_matrix((clone[:, None] == np.arange(10)) * (1 + np.arange(60) % 7)[:, None])
    dummies = pd.get_dummies(pd.Series(with_blank("bc{}".format, "unassigned"), CELLS))
    for matrix in (counts, dummies):
        assert clones_of(read_objects(annotated(obsm={"tags": matrix}), clones="tags")[0]) == TEN_OF_FOUR
    rounds = np.column_stack([clone + 1, 2 * clone + 2])
    by_animal = (clone[:, None] % 3 == np.arange(3)) * (clone + 1)[:, None]
    for matrix in (rounds, by_animal):
        with pytest.raises(UserError, match="look like clone numbers"):
            read_objects(annotated(obsm={"tags": matrix}), clones="tags")


@pytest.mark.parametrize("as_file", [True, False])
def test_a_long_table_gives_what_its_rows_agree_on_and_a_set_of_barcodes(tmp_path, as_file):
    rows = [
        (cell[:-2], barcode, chain, "ab"[clone % 2] if chain != "TRA" else None)
        for cell, clone in zip(CELLS, CLONE, strict=False)
        for barcode, chain in (("None", "TRA"), (f"bc{clone}", "TRB"), (f"bc{clone + 1}", "TRD"))
    ]
    table = pd.DataFrame(rows, columns=["cell", "BARCODE", "chain", "site"]).sample(frac=1, random_state=0)
    given = {"metadata": (table_file(tmp_path, table, index=False),)} if as_file else {"frames": (table,)}
    dataset, notes = read_objects(annotated(), clones="barcode", **given)
    columns = {one.name: one.values.set_axis(dataset.cells)[CELLS] for one in dataset.variables}
    assert clones_of(dataset) == TEN_OF_FOUR and list(columns) == ["site", "barcode"] and "'chain'" in notes
    assert (
        list(columns["site"][:40]) == ["ab"[clone % 2] for clone in CLONE] and columns["barcode"].iloc[0] == "bc0+bc1"
    )


def test_one_cell_may_have_a_second_barcode_but_not_a_second_sample(tmp_path):
    table = pd.DataFrame({"barcode": [*CLONE, 30], "umis": range(41)}, [*CELLS[:40], CELLS[0]])
    dataset, _ = read_objects(annotated(), clones="barcode", metadata=(table_file(tmp_path, table),))
    assert frozenset(CELLS[1:4]) in clones_of(dataset)
    with pytest.raises(UserError, match=r"several rows that disagree.*'sample'"):
        read_objects(annotated(), clones="barcode", frames=(table.assign(sample=["a"] * 40 + ["b"]),))


def donors(tmp_path, form, **columns):
    table = pd.DataFrame({"barcode": [form(clone % 5 + 1) for clone in CLONE], **columns}, CELLS[:40])
    return tuple(table_file(tmp_path / name, rows) for name, rows in (("a", table[:20]), ("b", table[20:])))


def test_files_that_each_number_their_clones_need_an_answer(tmp_path):
    given = {"clones": "barcode", "metadata": donors(tmp_path, "clonotype{}".format)}
    with pytest.raises(UserError, match=r"'clonotype1'.* recur between the files.*--clones-within 'file'"):
        read_objects(annotated(), **given)
    assert clones_of(read_objects(annotated(), **given, clones_within="file")[0]) == TEN_OF_FOUR
    assert len(clones_of(read_objects(annotated(), **given, clones_within="none")[0])) == 5


def test_sequences_and_later_times_may_recur_between_files(tmp_path):
    dataset, notes = read_objects(annotated(), clones="barcode", metadata=donors(tmp_path, SEQUENCES.__getitem__))
    assert len(clones_of(dataset)) == 5 and "5 labels recurring between samples" in notes
    files = donors(tmp_path, str, day=[2] * 20 + [6] * 20)
    dataset, notes = read_objects(annotated(), clones="barcode", time="day", metadata=files)
    assert len(clones_of(dataset)) == 5 and "recurring" not in notes


def test_any_column_shows_clones_that_were_numbered_by_size_within_it():
    labels = [f"clonotype{number}" for number in np.repeat(np.arange(1, 21), [6, 4, 3] + [1] * 17)] * 2
    others = {"who": ["Ann"] * 30 + ["Bo"] * 30}
    with pytest.raises(UserError, match="--clones-within 'who'"):
        labelled(labels, others)
    dataset, _ = labelled(labels, others, clones_within="who")
    assert sorted(map(len, clones_of(dataset))) == [3, 3, 4, 4, 6, 6]
    assert dataset.variables[-1].source == "who", "hiding the column must hide the labels that hold it"
    assert len(clones_of(labelled([f"c{cell // 4}" for cell in range(60)], {"state": list("ab") * 30})[0])) == 15


def test_python_takes_a_number_for_a_label_and_words_the_remedy_its_own_way():
    data, options = annotated(obs={"barcode": with_blank(int, -9)}), {"clones": "barcode", "quiet": True}
    with pytest.raises(UserError, match="give no_barcode='-9'; if it is a clone, give no_barcode='none'"):
        pv.run(data, **options)
    results = pv.run(data, no_barcode=-9, skip=["modules", "density", "dynamics"], **options)
    assert any("20 cells without a barcode" in note for note in results.notes)


def test_the_options_come_from_a_file_of_options_too(tmp_path):
    annotated(obs={"barcode": with_blank(str, "-9")}).write_h5ad(tmp_path / "e.h5ad")
    (tmp_path / "o.toml").write_text('expression = "e.h5ad"\nclones = "barcode"\nno-barcode = [-9]\n')
    assert "20 cells without a barcode" in succeed("check", "--config", tmp_path / "o.toml").out
    assert "as there are no barcodes" in succeed("check", "-e", tmp_path / "e.h5ad", "--no-barcode", "-9").out
