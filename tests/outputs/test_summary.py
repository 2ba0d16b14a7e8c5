"""Which claims a summary makes, and how it words them."""

import gzip
import re
from dataclasses import replace

import pandas as pd
import pytest

from benchmarks.calibration import worlds
from benchmarks.calibration.reports import Trial, judge
from phylovision_cli.analysis.evidence import users_columns
from phylovision_cli.model.declarations import Table
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.pipeline import read_results
from phylovision_cli.report.findings.summary import summarise
from phylovision_cli.report.visible import visible_results
from tests.support import EXAMPLE, EXAMPLE_DATA, FAST, ROOT, run, succeed, summary_of


def claims(results, grade="supported"):
    return summarise(visible_results(results, ReportOptions())).as_table().query(f"grade == '{grade}'")


def changed(results, table, **change):
    values = results.findings.values
    (declared,) = (one for one in results.findings.every(Table) if one.name == table)
    return replace(
        results, findings=replace(results.findings, values=values | {declared: values[declared].assign(**change)})
    )


def about(findings):
    return set(findings.fillna("").set_index(["kind", "subject", "other"]).index)


def module_of(example, program):
    truth = pd.read_csv(EXAMPLE_DATA / "truth_genes.tsv", sep="\t").query("program == @program")
    return f"module_{example.table('module_genes').merge(truth)['module'].mode()[0]}"


def test_the_example_is_told_what_was_planted_and_nothing_else(example):
    said, first, liver = (
        about(example.table("findings").query("grade in ['supported', 'suggestive']")),
        module_of(example, "heritable_a"),
        module_of(example, "liver"),
    )
    assert {("module", f"module_{number}", "") for number in (1, 2, 3, 4)} <= said
    assert {
        ("enrichment", first, "PLANTED_HERITABLE_A"),
        ("rival", liver, "tissue"),
        ("metadata", "tissue", ""),
    } <= said
    assert {claim for claim in said if claim[0] == "association"} == {("association", first, "invasiveness")}
    assert not re.search("RANDOM|stress|cell_type", str(said))
    assert "no clear sign of inheritance in" in example.summary


def test_findings_are_the_sentences_of_the_page_in_plain_words(example):
    sentences = example.table("findings")["sentence"].drop_duplicates()
    places = [example.summary.index(sentence) for sentence in sentences]
    assert len(places) > 10 and places == sorted(places)
    assert "--within" in example.log
    assert not re.search(r"C′|ρ|\bV\b|--[a-z]|module_\d|→|FDR", example.summary)


@pytest.mark.parametrize(
    ("table", "change", "gone"),
    [
        ("modules", {"coherent": False}, {"module", "enrichment", "association"}),
        ("enrichment", {"fdr": 0.02}, {"enrichment"}),
        ("module_correlations", {"r_kin": 0.09}, {"association"}),
        ("module_correlations", {"p_value": 0.06}, {"association"}),
        ("module_correlations", {"r": -0.5}, {"association"}),
        ("genes", {"fdr": 0.02}, {"genes", "module", "enrichment", "association"}),
        ("metadata", {"p_value": 0.02}, {"metadata"}),
        ("signatures", {"fdr": 0.02}, {"signature"}),
        ("signatures", {"p_like_expression": 0.06}, {"signature"}),
    ],
)
def test_a_claim_goes_when_its_test_fails(example, table, change, gone):
    found = pd.concat(claims(example.results, grade) for grade in ("supported", "suggestive"))
    assert gone <= set(found["kind"])
    left = summarise(changed(example.results, table, **change))
    # A finding that has only a rival against it passed its own test, so it must go too.
    passing = [one.claim for one in left.at("FINDING") if one.claim.grade == "supported" or one.claim.doubt == "rival"]
    assert not gone & {about.kind for claim in passing for about in claim.about()}


@pytest.mark.parametrize(("table", "kind"), [("genes", "genes"), ("signatures", "signature"), ("metadata", "metadata")])
def test_what_is_bold_in_a_table_is_suggestive_and_never_denied(example, table, kind):
    marginal, absent = (changed(example.results, table, fdr=fdr, p_value=fdr) for fdr in (0.04, 0.06))
    assert kind in set(claims(marginal, "suggestive")["kind"]) - set(claims(marginal, "no_sign")["kind"])
    assert kind in set(claims(absent, "no_sign")["kind"]) - set(claims(absent, "suggestive")["kind"])


def test_a_module_that_is_not_coherent_is_a_set_of_inherited_genes(example):
    modules = claims(changed(example.results, "modules", coherent=False), "suggestive").query("kind == 'module'")
    assert len(modules) == 4 and modules["sentence"].str.contains(r" set \(.*It may be a program").all()


def test_a_finding_with_a_rival_is_suggestive_and_only_a_rival_that_passes_is_named(example):
    first = module_of(example, "heritable_a")
    rows = {("module", first, ""), ("rival", first, "invasiveness")}
    assert rows <= about(claims(example.results, "suggestive"))
    assert rows & about(claims(changed(example.results, "modules", rival_fdr=0.2))) == {("module", first, "")}


def test_genes_that_a_column_accounts_for_every_one_are_only_suggestive(example):
    results = changed(example.results, "genes", rival="tissue", rival_fdr=1e-9, confounded=True)
    assert {("genes", "", ""), ("rival", "genes", "tissue")} <= about(claims(results, "suggestive"))


def test_the_seed_changes_no_finding(example, tmp_path):
    again = run(tmp_path / "r.html", *EXAMPLE, "--skip", "density", "--seed", 5)
    pd.testing.assert_frame_equal(again.table("findings"), example.table("findings"))


@pytest.mark.parametrize("name", ["n_counts", "NUM_INTBC", "nCount_RNA", "percent.mt", "log1p_total_counts"])
def test_a_technical_number_can_only_be_a_rival(example, name):
    results = example.results
    renamed = tuple(
        replace(one, name=name) if one.name == "invasiveness" else one for one in results.findings.variables
    )
    assert "invasiveness" in users_columns(results)
    assert name not in users_columns(replace(results, findings=replace(results.findings, variables=renamed)))


def test_a_summary_speaks_only_of_what_it_shows(example, tmp_path):
    hide = [part for name in ("tissue", "invasiveness", "cell_type", "module_1") for part in ("--hide", name)]
    succeed("render", example.folder, "-o", tmp_path / "r.html", *hide)
    summary, leaders = summary_of(tmp_path / "r.html"), example.table("module_genes").groupby("module")["gene"].first()
    assert re.search(r"no clear sign of inheritance in stress\.", summary)
    assert [f"{gene}/" in summary for gene in leaders] == [False, True, True, True]
    assert not re.search("tissue|invasiveness|cell_type", summary)


def test_each_headline_carries_its_own_rival_and_cell_type_is_a_result(tmp_path):
    table = pd.read_csv(EXAMPLE_DATA / "metadata.tsv", sep="\t", index_col=0)
    table[["tissue", "invasiveness"]].rename(columns={"tissue": "Cell type"}).to_csv(tmp_path / "m.csv")
    output = run(tmp_path / "r.html", *EXAMPLE[:4], *EXAMPLE[6:], "-m", tmp_path / "m.csv", *FAST)
    rivals = output.table("findings").query("kind == 'rival'").groupby("subject")["other"].agg(set).to_dict()
    assert rivals["genes"] == {"Cell type", "invasiveness"}
    assert rivals[module_of(output, "liver")] == rivals["PLANTED_LIVER"] == {"Cell type"}
    assert rivals[module_of(output, "heritable_a")] == rivals["PLANTED_HERITABLE_A"] == {"invasiveness"}
    assert "mostly through inherited cell type" in output.summary


def test_results_of_format_1_state_none_of_the_withdrawn_claims(tmp_path):
    stored = tmp_path / "results.h5ad"
    stored.write_bytes(gzip.decompress((ROOT / "tests" / "formats" / "results-1.h5ad.gz").read_bytes()))
    assert set(claims(read_results(stored))["kind"]) == {"genes", "metadata"}


def test_where_nothing_is_found_the_summary_says_what_could_have_been(tmp_path):
    table = pd.read_csv(EXAMPLE_DATA / "metadata.tsv", sep="\t", index_col=0)
    table[["stress"]].to_csv(tmp_path / "m.csv")
    output = run(tmp_path / "r.html", *EXAMPLE[2:4], "-m", tmp_path / "m.csv")
    assert set(output.table("findings").query("kind not in ['limit', 'expansion']")["grade"]) == {"no_sign"}
    assert "We found no clear sign of inheritance in what was tested." in output.summary
    assert re.search(r"With 500 cells on this tree, .* shared about \d+% of its variation", output.summary)


@pytest.mark.parametrize("world", [worlds.drift, worlds.depth, worlds.misplaced_programs, worlds.programs])
def test_a_whole_report_tells_drift_from_what_is_planted(world):
    """One report of each from `make calibration`. Few kinds have full power, so not every seed finds them all."""
    outcome = judge(Trial(world, 600, "600 cells", 3 if world is worlds.programs else 0))
    assert all(outcome.found.values())
    assert not outcome.false or world not in worlds.NULL_WORLDS
