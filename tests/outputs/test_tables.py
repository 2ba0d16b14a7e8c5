import csv
import json

import pandas as pd
import pytest

from phylovision_cli.outputs.tables import as_text_cell, write_table
from tests.support import EXAMPLE_DATA, HOSTILE, read
from tests.trees import assert_same_tree

COLUMNS = {
    "signatures": "signature n_genes c_prime p_value fdr cluster",
    "metadata": "variable kind statistic p_value fdr",
    "cells": "cell tissue tree_cluster state_cluster tissue_plasticity module_1 log_density pseudotime fitness",
    "genes": "gene c z p_value fdr module",
    "enrichment": "module signature overlap ratio p_value fdr",
    "change_scores": "gene all",
    "transitions": "variable from to count",
    "coupling": "variable first second distance z",
    "expansions": "rank node n_cells p_value",
}


@pytest.mark.parametrize("name", COLUMNS)
def test_tables_have_their_columns(example, name):
    table = example.table(name)
    assert set(COLUMNS[name].split()) <= set(table) and len(table) > 0


def test_what_came_from_the_tree_gets_no_p_value(example):
    table = example.table("metadata", "variable")
    derived = table.index.str.match(r"tree_cluster|.*_plasticity|module_|fitness|expansion|distance_to_relatives")
    assert table["statistic"].notna().all() and list(table["p_value"].isna()) == list(derived)


def test_the_tree_and_the_run_are_recorded(example):
    assert_same_tree(read(tree=example.folder / "tree.nwk")[0].tree, read(tree=EXAMPLE_DATA / "tree.nwk")[0].tree)
    run = json.loads((example.folder / "run.json").read_text())
    assert run["options"]["start"] == "cell_type=progenitor" and run["format_version"] == 3
    assert [len(file["sha256"]) for file in run["inputs"]] == [64] * 4
    assert {"reading", "signatures", "modules", "density", "dynamics", "report"} <= set(run["seconds"])
    assert sorted(file.name for file in example.folder.iterdir()) == run["files"]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1"])
def test_formulas_get_an_apostrophe(text):
    assert as_text_cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["+", "-", "-1.5", "+2e-3", "a=b", "MT-ND4"])
def test_other_text_is_untouched(text):
    assert as_text_cell(text) == text


@pytest.mark.parametrize("n_columns", [1, 2])
def test_awkward_text_is_read_back_as_it_was(tmp_path, n_columns):
    texts = ['say "x"', "a\tb", "a\nb", "a\rb", "", "plain"]
    table = pd.DataFrame({f'"{place}\t': texts for place in range(n_columns)})
    write_table(table, tmp_path / "t.tsv")
    with (tmp_path / "t.tsv").open(newline="") as stream:
        assert list(csv.reader(stream, delimiter="\t")) == [list(table), *table.to_numpy().tolist()]


def test_no_field_of_any_table_is_a_formula(hostile):
    for file in [*hostile.folder.glob("*.tsv"), hostile.folder / "modules.gmt"]:
        fields = {field for row in csv.reader(file.read_text().splitlines(), delimiter="\t") for field in row}
        assert not any(field.startswith("=") for field in fields), file.name
        if file.stem in ("cells", "genes", "signatures", "metadata", "transitions"):
            assert {name.replace("=1+1", "'=1+1") for name in HOSTILE} <= fields
