"""Stored results open under declarations that have changed since."""

from dataclasses import replace

import pandas as pd
import pytest

from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.declarations import COUNT, FLAG, NUMBER, TEXT, Fact, Table
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.results import Findings, Results, RunRecord
from phylovision_cli.outputs import migration
from phylovision_cli.outputs.restore import read_excerpt, read_results
from phylovision_cli.outputs.stored import write_results
from phylovision_cli.report.visible import for_the_page

SIZES = Table("sizes", {"clade": TEXT, "n_cells": COUNT})
AGES = Table("ages", {"age": NUMBER})
SHAPE = Analysis("shape", print, makes=(SIZES, AGES))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    tables = {SIZES: pd.DataFrame({"clade": ["a", "b"], "n_cells": [2, 1]}), AGES: pd.DataFrame({"age": [0.5]})}
    findings = Findings((), tables, (SHAPE,), {"motion": "skipped on request"})
    record = RunRecord({"threads": 1}, {"phylovision": "0.2.0"}, [], [], {})
    write_results(Results(pd.Index(["x", "y", "z"]), None, None, findings, record), folder / "results.h5ad")
    return folder


def test_what_was_declared_since_is_empty_and_known_not_to_be_computed(stored):
    sizes = Table("sizes", {"clade": TEXT, "is_large": FLAG, "n_cells": COUNT})
    depths, height = Table("depths", {"depth": COUNT}), Fact("height", float)
    findings = read_results(stored, [replace(SHAPE, makes=(sizes, AGES, depths, height))]).findings
    assert list(findings[sizes]) == ["clade", "is_large", "n_cells"] and findings[sizes]["is_large"].isna().all()
    assert list(findings[sizes]["n_cells"]) == [2, 1] and findings[depths].empty and findings[height] is None
    assert findings.computed(sizes) and findings.computed(sizes, "n_cells")
    assert not any([findings.computed(sizes, "is_large"), findings.computed(depths), findings.computed(height)])
    assert read_excerpt(stored, [sizes]).tables[sizes].equals(findings[sizes])


def test_what_was_dropped_since_is_kept_and_stays_off_the_page(stored):
    sizes = Table("sizes", {"clade": TEXT})
    findings = read_results(stored, [replace(SHAPE, makes=(sizes,))]).findings
    assert list(findings.tables["sizes"]["n_cells"]) == [2, 1] and list(findings.tables["ages"]["age"]) == [0.5]
    assert {table.name: list(rows) for table, rows in for_the_page(findings.every(Table)).items()} == {
        "sizes": ["clade"]
    }
    assert set(read_results(stored, []).findings.tables) == {"sizes", "ages"}


def test_analyses_that_were_split_or_renamed_go_by_their_successors(stored, monkeypatch):
    monkeypatch.setattr(migration, "SUCCESSORS", {"shape": ("size", "age"), "motion": ("speed",)})
    makes = {"size": (SIZES,), "age": (AGES,), "speed": (), "colour": ()}
    findings = read_results(stored, [Analysis(name, print, makes=made) for name, made in makes.items()]).findings
    assert [analysis.name for analysis in findings.ran] == ["size", "age"] and len(findings[AGES]) == 1
    assert findings.left_out == {"speed": "skipped on request", "colour": "it did not run in version 0.2.0"}


def test_a_column_whose_type_has_changed_is_not_blamed_on_the_user(stored):
    with pytest.raises(UserError, match=r"written by phylovision 0\.2\.0.*'clade'.*run the analysis again"):
        read_results(stored, [replace(SHAPE, makes=(Table("sizes", {"clade": COUNT}),))])


@pytest.mark.parametrize("skipped", ["modules", "dynamics"])
def test_the_analyses_that_were_split_in_two_open_as_both(skipped):
    parts = {"modules": {"genes", "modules"}, "dynamics": {"fitness", "expansions", "transitions"}}
    (kept,) = parts.keys() - {skipped}
    manifest = {"ran": [kept], "left_out": {skipped: "on request"}, "record": {"versions": {"phylovision": "0.2.0"}}}
    ran, left_out = migration.analyses_of(manifest, ANALYSES)
    assert {analysis.name for analysis in ran} == parts[kept]
    assert {name for name, why in left_out.items() if why == "on request"} == parts[skipped]
