import pandas as pd
import pytest

from phylovision_cli.inputs.matching.cell_names import match_names
from phylovision_cli.inputs.matching.gene_sets import GeneFinder
from phylovision_cli.model.messages import TooSmall, UserError

REWRITINGS = {
    "no suffix": lambda name: name[:-2],
    "another suffix": lambda name: f"{name}_3",
    "a prefix": lambda name: f"mouse_3:{name}",
    "several prefixes": lambda name: f"{name[0]}x.{name}",
    "R": lambda name: name.replace("-", "."),
    "another case": str.lower,
    "other punctuation": lambda name: name.replace("-", "#"),
    "velocyto": lambda name: f"run1:{name[:-2]}x",
    "all three": lambda name: f"S1_{name}-2".replace("-", "."),
}


@pytest.mark.parametrize("how", REWRITINGS)
def test_names_that_differ_throughout_are_matched_and_said(small, how):
    notes = small.assert_reads_as_clean(expression=small.table(small.counts.rename(columns=REWRITINGS[how])))
    assert "Cell names differ between matrix and tree" in notes


def test_barcodes_that_recur_in_another_sample_are_not_taken(small):
    other = (small.counts + 5).iloc[:, :6].add_prefix("S0_")
    small.assert_reads_as_clean(expression=small.table(other.join(small.counts.add_prefix("S1_"))))


@pytest.mark.parametrize(
    "offered",
    [
        lambda cells: [f"S{sample}_{cell}" for sample in (1, 2) for cell in cells],
        lambda cells: [f"S1_{cell}" for cell in [*cells[:17], "AAAC-1", "AAAG-1", "AAAT-1", "AACA-1"]],
        lambda cells: [cell.replace("-1", "-2") for cell in cells],
    ],
    ids=["two samples fit", "under nine in ten", "another sample's suffix"],
)
def test_doubtful_rewritings_match_nothing(small, offered):
    assert match_names(pd.Index(small.cells), pd.Index(offered(small.cells))).count == 0


def test_accents_match_however_they_are_encoded():
    composed, decomposed = ([f"c{accent}lula{cell}" for cell in range(12)] for accent in ("\u00e9", "e\u0301"))
    assert list(match_names(pd.Index(composed), pd.Index(decomposed[::-1])).rows) == list(range(12))[::-1]
    assert GeneFinder(pd.Index(composed)).find(decomposed[7]) == 7


def test_row_numbers_are_not_names():
    assert match_names(pd.Index([f"cell_{row}" for row in range(20)]), pd.Index(map(str, range(20)))).count == 0


def test_cells_in_only_one_file_are_counted(small):
    tree = small.tree_of([*small.cells[:16], "germline", "outgroup"])
    dataset, notes = small.read(tree=tree)
    assert sorted(dataset.cells) == sorted(small.cells[:16])
    assert "2 leaves without expression and 4 cells not on the tree" in notes


def test_too_few_matches_stop_the_run(small):
    tree = small.tree_of([*small.cells[:12], *(f"other{cell}" for cell in range(14))])
    with pytest.raises(UserError, match=r"has 12 of the 26 leaves .* the tree has 'other0'.*--allow-few-matches"):
        small.read(tree=tree)
    assert len(small.read(tree=tree, allow_few_matches=True)[0].cells) == 12
    with pytest.raises(TooSmall, match="too small to analyse; it leaves 8 cells"):
        small.read(tree=small.tree_of(small.cells[:8]))


def test_repeated_cells_are_refused(small):
    with pytest.raises(UserError, match=f"1 cell name repeated: '{small.cells[0]}'"):
        small.read(expression=small.table(small.counts.iloc[:, [0, *range(20)]]))


def test_cells_and_where_choose_cells(small):
    table = pd.DataFrame({"a=b": list("xyzx") * 5, "n": [1.0] * 19 + [2.0]}, small.cells)
    metadata = (small.write("m.csv", table.to_csv()),)
    dataset, _ = small.read(metadata=metadata, where=("a=b=x", "a=b=y", "n=1"))
    assert sorted(dataset.cells) == sorted(table.index[(table["a=b"] != "z") & (table["n"] == 1)])
    assert list(dataset.variables[0].values.cat.categories) == ["x", "y"]
    listed = small.write("cells.csv", "\ufeffcell\r\n" + "\r\n".join([*small.cells[5:], "stranger"]))
    assert sorted(small.read(cells=listed)[0].cells) == sorted(small.cells[5:])
    with pytest.raises(UserError, match=r"no cell has n=3. Values are '1.0', '2.0'"):
        small.read(metadata=metadata, where=("n=3",))


def test_names_that_only_case_tells_apart_are_not_guessed():
    assert list(match_names(pd.Index(["ab", "cd"]), pd.Index(["AB", "Ab", "CD"])).rows) == [-1, 2]


def test_a_tree_of_other_cells_is_called_that(small):
    with pytest.raises(UserError, match=r"has 0 of the 20 leaves of .*'other0'"):
        small.read(tree=small.tree_of([f"other{cell}" for cell in range(20)]))
