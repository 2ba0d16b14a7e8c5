"""A hidden variable stays out of a report even if an analysis declares its name as plain text."""

from dataclasses import replace

import pandas as pd
import pytest

from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import NUMBER, TEXT, VARIABLE, Fact, Table
from phylovision_cli.model.messages import Note
from phylovision_cli.model.results import Findings, Results, RunRecord
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.report.page import write_report
from phylovision_cli.report.visible import UNNAMED, visible_results
from tests.outputs.test_report import all_text

EFFECTS = Table("effects", {"of": TEXT, "size": NUMBER}, more_columns=NUMBER)
VARIABLES = (
    Variable("donor", pd.Series(["Smith", "Okafor"], dtype="category")),
    Variable("donor_score", pd.Series([0.1, 0.2]), "score", source="donor"),
    Variable("tissue", pd.Series(["liver", "lung"], dtype="category")),
    Variable("liver", pd.Series([1.0, 0.0])),
    Variable("module", pd.Series([1.0, 0.0])),
)


def visible(values, hide, options=None, notes=()):
    record = RunRecord(options or {}, {}, [], list(notes), {})
    results = Results(pd.Index(["a", "b"]), None, None, Findings(VARIABLES, values), record)
    return visible_results(results, ReportOptions(hide=(hide,)))


@pytest.mark.parametrize(
    ("hide", "texts", "left"),
    [
        ("donor", ["donor"], []),
        ("donor", ["tissue", "donor", "donor_score", "all"], ["tissue", "all"]),
        ("donor", ["donor=Smith", "donor: Okafor", "tissue=lung"], ["tissue=lung"]),
        ("liver", ["liver", "donor"], ["donor"]),
        ("liver", ["liver", "lung"], ["liver", "lung"]),  # these are the levels of a column that is shown
    ],
)
def test_rows_go_whose_text_names_a_hidden_variable(hide, texts, left):
    rows = pd.DataFrame({"of": texts, "size": 1.0, f"{hide}=1": 2.0})
    shown = visible({EFFECTS: rows}, hide).findings[EFFECTS]
    assert list(shown["of"]) == left and list(shown) == ["of", "size"]


def test_a_kind_of_row_is_not_taken_for_a_column_of_that_name():
    table = Table("curves", {"kind": TEXT, "name": VARIABLE})
    rows = pd.DataFrame({"kind": ["module", "column"], "name": ["module_1", "module"]})
    assert list(visible({table: rows}, "module").findings[table]["name"]) == ["module_1"]


def test_facts_options_and_notes_lose_the_name():
    facts = {Fact("best", str): "donor", Fact("used", list): ["tissue", "donor_score"]}
    notes = [Note("'tissue' follows 'donor'."), Note("donor: two levels."), Note("tissue: two levels.")]
    shown = visible(facts, "donor", {"adjust_for": ["donor"], "seed": 1}, notes)
    assert shown.findings.facts == {"best": UNNAMED, "used": ["tissue", UNNAMED]}
    assert shown.record.options == {"adjust_for": [UNNAMED], "seed": 1} and shown.record.notes == notes[2:]


def test_a_new_table_of_plain_text_reaches_the_page_without_the_hidden_name(example, tmp_path):
    findings = example.results.findings
    values = {**findings.values, EFFECTS: pd.DataFrame({"of": ["tissue", "stress"], "size": [0.123456, 0.654321]})}
    results = replace(example.results, findings=replace(findings, values=values))
    write_report(results, ReportOptions(hide=("stress",), report_expression=False), "", tmp_path / "r.html")
    text = all_text(tmp_path / "r.html")
    assert "0.123456" in text and "stress" not in text and "0.654321" not in text
