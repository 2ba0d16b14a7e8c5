"""--max-size keeps the best, says only what is so, and refuses a limit that cannot be met."""

import re
import shlex

import pytest

from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.report.assets import page_code
from phylovision_cli.report.page import describe_contents
from phylovision_cli.report.payload import PayloadPlan
from tests.support import FAST, command, refusal, run, simulated_inputs, succeed


def least_named(message):
    return float(re.search(r"least size for this report is ([\d.]+) MB", message)[1])


@pytest.fixture(scope="module")
def plan(example):
    return PayloadPlan(example.results, ReportOptions(), "")


@pytest.mark.parametrize("room", [9_000, 30_000, 70_000, 150_000, 300_000])
def test_whatever_the_room_the_best_are_kept(example, plan, room):
    payload, tables = plan.filled(room), example.results.findings.tables
    kept = payload.held.get("signature", [])
    assert kept == list(tables["signatures"]["signature"][: len(kept)])
    heritable = tables["genes"]["gene"][:20]
    assert heritable.isin(payload.held.get("gene", [])).any() == ("gene" in payload.held)
    assert set(payload.held.get("gene", [])) <= set(plan.filled(room + 20_000).held.get("gene", []))
    used = sum(blob.size for blob in payload.blobs) - sum(blob.size for blob in plan.least().blobs)
    assert payload.cut and room - 20_000 < used <= room


def test_only_columns_that_are_in_the_report_are_listed(example, plan):
    contains, lacks = map(str, describe_contents(example.results, plan.least(), 3, renamed=False))
    assert "the metadata columns tissue, cell_type, stress; no gene's expression" in contains
    numeric = sum(one.kind == "numeric" for one in example.results.findings.variables)
    assert f"{numeric} of {len(example.results.findings.variables)} columns" in lacks


def test_render_names_the_least_size_and_that_size_will_do(example, tmp_path):
    page = tmp_path / "r.html"
    least = least_named(refusal("render", example.folder, "-o", page, "--max-size", 1))
    assert least_named(refusal("render", example.folder, "-o", page, "--max-size", least - 0.11)) == least
    assert not list(tmp_path.iterdir())
    succeed("render", example.folder, "-o", page, "--max-size", least)
    assert page.stat().st_size <= least * 1e6


def test_a_limit_below_the_pages_code_is_refused_before_the_analysis(tiny, tmp_path):
    for name in ("run", "batch"):
        assert "code alone" in refusal(name, *simulated_inputs(tiny), "-o", tmp_path / "r", "--max-size", 0.018)
    assert not list(tmp_path.rglob("*.*"))


def just_above_the_code():
    return sum(map(len, page_code(ANALYSES).values())) / 1e6 + 0.001


def test_a_batch_sets_aside_a_clone_whose_report_is_too_large(tiny, tmp_path):
    (tmp_path / "s.csv").write_text(f"sample,tree\ntree,{tiny}/tree.nwk")
    said = command("batch", tmp_path / "s.csv", *FAST, "-o", tmp_path, "--max-size", just_above_the_code())
    assert said.code == 1 and least_named(said.err) > just_above_the_code()
    [results] = tmp_path.glob("data/tree_unreported")
    succeed("render", results, "-o", tmp_path / "r.html", "--max-size", least_named(said.err))


def test_a_refusal_after_the_analysis_keeps_it_and_the_earlier_results(tiny, tmp_path):
    inputs = [*simulated_inputs(tiny), *FAST, "--skip", "modules"]
    earlier = run(tmp_path / "r.html", *inputs)
    before = {file: file.read_bytes() for file in [earlier.page, *earlier.folder.iterdir()]}
    said = command(
        "run", *inputs, "-o", earlier.page, "--force", "--max-size", just_above_the_code(), "--title", "Later"
    )
    assert said.code == 2 and all(file.read_bytes() == content for file, content in before.items())
    succeed(*shlex.split(said.err[said.err.index("phylovision render") :])[1:])
    assert "<title>Later</title>" in earlier.page.read_text()
