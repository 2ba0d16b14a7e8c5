"""The runner holds each analysis to its declarations, and nothing else needs to know a result by name."""

import ast
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.analysis.study import Study
from phylovision_cli.inputs.own_results import OwnColumns
from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.declarations import COUNT, TEXT, BrokenDeclaration, CellValues, Fact, Table
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.settings import Settings
from phylovision_cli.report.encoding import number_blob
from phylovision_cli.stats.workers import SERIAL
from tests.support import ROOT

SIZES, WIDTH = Table("sizes", {"name": TEXT, "size": COUNT}), Fact("width", int)
ROWS = pd.DataFrame({"size": [3], "name": ["a"]})


def study_after(*analyses):
    study = Study(Dataset(pd.Index(list("abc"))), Settings(), SERIAL, Notes())
    for analysis in analyses:
        study.run(analysis)
    return study


def is_of_an_analysis(dotted_name):
    return dotted_name.startswith(tuple(f"phylovision_cli.analysis.{one.folder.split('/')[0]}" for one in ANALYSES))


def adding(output, value, declared=None):
    return Analysis("test", lambda study: study.add(output, value), makes=declared or (output,))


def test_a_table_takes_the_declared_order_of_columns_and_an_empty_one_their_types():
    assert list(study_after(adding(SIZES, ROWS)).findings[SIZES]) == ["name", "size"]
    assert pd.api.types.is_integer_dtype(study_after(adding(SIZES, ROWS[:0].astype(object))).findings[SIZES]["size"])


@pytest.mark.parametrize(
    ("analyses", "message"),
    [
        ([adding(SIZES, ROWS, (WIDTH,))], "sizes is not among"),
        ([adding(SIZES, ROWS, (SIZES, WIDTH))], "declares width, and did not make it"),
        ([adding(SIZES, ROWS.rename(columns={"size": "n"}))], "'n' is not declared"),
        ([adding(SIZES, ROWS.drop(columns="size"))], "'size' is missing"),
        ([adding(SIZES, ROWS.assign(size=2.5))], "floating values, not int"),
        ([adding(SIZES, ROWS.assign(name=1))], "integer values, not str"),
        ([adding(WIDTH, "wide")], "not a finite int"),
        (
            [adding(SIZES, ROWS), Analysis("test", lambda study: study.fill(SIZES, "size", np.array([4])), makes=())],
            "sizes.size is not among",
        ),
        ([adding(SIZES, ROWS), adding(replace(SIZES), ROWS)], "made already"),
        ([Analysis("test", lambda study: study.add_variable(CellValues("x"), "x", np.ones(3)), makes=())], "not among"),
    ],
)
def test_what_is_not_as_declared_is_refused(analyses, message):
    with pytest.raises(BrokenDeclaration, match=message):
        study_after(*analyses)


def test_whole_numbers_go_to_the_browser_in_a_type_that_holds_them():
    assert [number_blob(np.array([-1, most])).type for most in (32_767, 40_000, 2**40)] == ["int16", "int32", "float64"]


def test_results_say_which_analyses_ran_and_why_others_did_not(example, hostile):
    left_out = {
        "edits": "needs the recorder's edits",
        "position": "needs the cells' positions",
        "copy number": "needs 2,000 genes that are placed on chromosomes and seen in 5% of cells, and has 0",
        "clones": "needs many clones",
        "later fate": "needs times",
        "abundance": "needs replicates",
        "fate bias": "needs many clones",
        "trait": "needs --trait",
        "measures": "needs a batch with conditions",
    }
    assert example.results.findings.left_out == left_out
    assert example.results.findings.ran == tuple(one for one in ANALYSES if one.name not in left_out)
    findings = hostile.results.findings
    assert {one.name for one in findings.ran} | set(findings.left_out) == {one.name for one in ANALYSES}


def test_the_code_that_writes_and_compares_names_no_result():
    made = [*(one for analysis in ANALYSES for one in analysis.makes)]
    made += [table for analysis in ANALYSES if analysis.comparison for table in analysis.comparison.makes]
    # These are also an option, a kind of input, or a word of the sample sheet.
    names = {one.name for one in made} - {"metadata", "signatures", "modules", "latent"}
    for file in (
        *(ROOT / "phylovision_cli" / "outputs").rglob("*.py"),
        *(ROOT / "phylovision_cli" / "report").rglob("*.py"),
        *(ROOT / "phylovision_cli" / "batch").glob("*.py"),
    ):
        nodes = list(ast.walk(ast.parse(file.read_text())))
        texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
        assert file.name == "migration.py" or not texts & names, file
        imported = [
            f"{node.module}.{one.name}" for node in nodes if isinstance(node, ast.ImportFrom) for one in node.names
        ]
        assert not any(map(is_of_an_analysis, imported)), file


def test_what_all_analyses_share_imports_none_of_them():
    for file in (ROOT / "phylovision_cli" / "analysis").glob("*.py"):
        if f"phylovision_cli.analysis.{file.stem}" in {one.run.__module__ for one in ANALYSES}:
            continue  # This file is itself an analysis, which none of the shared ones may import.
        nodes = [node for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.ImportFrom)]
        assert not any(is_of_an_analysis(f"{node.module}.{one.name}") for node in nodes for one in node.names), file


def test_every_computed_column_is_recognised_by_its_declared_name(example):
    variables = example.results.findings.variables
    recognised = OwnColumns.declared_by(ANALYSES).computed(one.name for one in variables)
    assert list(recognised) == [one.name for one in variables if not one.is_users]
