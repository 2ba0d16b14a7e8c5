"""The browser knows results only by their declared names, and a new analysis needs no edit outside its folders."""

import re
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import Error

from phylovision_cli.cli.browser_types import browser_types
from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.declarations import Scores
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.report.page import write_report
from tests.support import PROGRAM, ROOT, Output

TEMPLATES = ROOT / "templates"


def test_the_architecture_pages_analysis_reaches_every_output(tiny, tmp_path, open_page):
    package = shutil.copytree(ROOT / "phylovision_cli", tmp_path / "phylovision_cli")
    shutil.copytree(TEMPLATES, package / "templates", ignore=shutil.ignore_patterns("node_modules"))
    page = (ROOT / "docs" / "architecture.md").read_text()
    for name, code in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL | re.MULTILINE):
        file = package / name.removeprefix("phylovision_cli/")
        file.parent.mkdir(exist_ok=True)
        file.write_text(code)
    lines, plan = re.findall(r"add the line `(.*?)`", page), package / "analysis" / "plan.py"
    plan.write_text(plan.read_text().replace('"inheritance.metadata', "\n    ".join([*lines, '"inheritance.metadata'])))
    (member,), claim = re.findall(r"add the member `(.*?)`", page), package / "model" / "claim.py"
    claim.write_text(claim.read_text().replace("CHECKS = auto()", f"{member}\n    CHECKS = auto()"))
    # Python looks in the working folder first, so this runs the copy.
    subprocess.run([*PROGRAM, "run", "-t", tiny / "tree.nwk", "-o", "r.html"], cwd=tmp_path, check=True)

    output = Output(tmp_path / "r.html", tmp_path / "r_data")
    counts, depths = output.table("generations"), output.table("cells")["n_ancestors"]
    assert dict(counts.to_numpy()) == dict(depths.value_counts())
    assert f"Cells have up to {depths.max()} ancestors" in output.summary
    tree = output.results.tree
    share = max(tree.leaf_count[child] for child in tree.children[0]) / len(depths)
    (sentence,) = output.table("findings").query("question == 'growth'")["sentence"]
    assert f"The largest has {share:.0%} of the cells" in sentence and sentence in output.summary
    reader = open_page(output.page)
    reader.press("Findings", role="tab")
    reader.page.locator("#card-checks summary").click()
    reader.press(f"{depths.max()} ancestors", role="link")
    assert reader.js("state.panel") == "metadata"
    reader.press("Lineage", role="tab")
    reader.press("Generations", role="tab")
    assert reader.rows("Generations") == counts.astype(str).to_numpy().tolist()
    assert list(reader.values()) == list(depths) and reader.js("state.colouring.legend.subtitle") == "nodes"


def test_a_new_family_of_scores_colours_the_views(example, tmp_path, open_page):
    family = Scores("regulon", noun="regulon", unit="activity", ranking=lambda _: (pd.Series(["HIF1A"]), 1))
    scores, findings = pd.DataFrame({"HIF1A": range(500)}, dtype="float32"), example.results.findings
    planned = (*findings.planned, Analysis("regulons", print, makes=(family,)))
    findings = replace(findings, values={**findings.values, family: scores}, planned=planned)
    write_report(replace(example.results, findings=findings), ReportOptions(), "", tmp_path / "r.html")
    reader = open_page(tmp_path / "r.html")
    reader.type_ahead("HIF1A")
    assert list(reader.values()) == list(range(500)) and reader.js("state.colouring.legend.subtitle") == "activity"


def test_an_unknown_name_throws(reader):
    for lookup in (
        "store.payload.table('unheard')",
        "store.payload.tables.has('unheard')",
        "store.payload.table('genes')[0].unheard",
        "store.payload.fact('unheard')",
        "store.payload.columnsOf('unheard')",
        "store.payload.matrix('unheard')",
        "(await import('pv/core/variables.js')).idOf('unheard', 'x')",
    ):
        with pytest.raises(Error, match="is called unheard"):
            reader.js(lookup)


def test_renaming_a_column_fails_the_type_check(tmp_path):
    compiler = TEMPLATES / "node_modules" / ".bin" / "tsc"
    if not compiler.exists():
        pytest.skip("the type checker is not installed (run make lint)")
    copy = shutil.copytree(TEMPLATES, tmp_path / "templates", ignore=shutil.ignore_patterns("node_modules"))
    # The browser names this column only as the key of a table's column.
    (copy / "declared.d.ts").write_text(browser_types().replace('"n_sister_cells"', '"n_cousins"'))
    said = subprocess.run([compiler], cwd=copy, capture_output=True, text=True, check=False).stdout
    assert set(re.findall(r"^(\S+)\(\d+,\d+\): error", said, re.MULTILINE)) == {
        "analyses/lineage/expansions/candidates.js"
    }
