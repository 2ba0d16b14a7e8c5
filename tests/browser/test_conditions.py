"""`batch --compare`, from the sheet to the dots."""

import html
import json
import re
import shutil

import pandas as pd
import pytest
from scipy import stats

from tests.batch.batches import clone_output, cohort_table
from tests.browser.reader import SCREENS, Reader
from tests.support import FAST, HOSTILE, contents, refusal, succeed, summary_of

PROGRAM = "PLANTED_HERITABLE_A"
INDEPENDENT = ("--replicate", "sample")


def batch(folder, *options, sheet="samples.tsv"):
    return ("batch", folder / "in" / sheet, "-o", folder / "out", *FAST, *options)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """Eight clones, run without --compare. `line` is in the cells' metadata, and equals the genotype."""
    folder = tmp_path_factory.mktemp("conditions")
    succeed("simulate", "-o", folder / "in", "--clones", 8, "--cells", 150, "--genes", 500, "--sets", 2, "--conditions")
    cells, sheet = (pd.read_csv(folder / "in" / name, sep="\t") for name in ("metadata.tsv", "samples.tsv"))
    cells["line"] = cells["cell"].str[:6].map(sheet.set_index("sample")["genotype"])
    cells.to_csv(folder / "in" / "metadata.tsv", sep="\t", index=False)
    sheet.assign(owner="private-name", site="lung").to_csv(folder / "in" / "samples.tsv", sep="\t", index=False)
    succeed(*batch(folder))
    return folder


@pytest.fixture
def study(measured, tmp_path):
    return shutil.copytree(measured, tmp_path / "study")


def resheet(study, **columns):
    sheet = pd.read_csv(study / "in" / "samples.tsv", sep="\t").assign(**columns)
    sheet.to_csv(study / "in" / "samples.tsv", sep="\t", index=False)


def everything_in(reader):
    script = "(await import('pv/core/blobs.js')).decodeJson(document.getElementById('payload').textContent)"
    findings = " ".join(html.unescape(reader.page.locator("#findings").inner_html()).split())  # with what is folded
    return str(reader.js(script)) + reader.page.locator("body").inner_text() + findings


def test_what_was_planted_is_found_without_running_a_clone_again(study):
    out = study / "out"
    assert not (out / "cohort" / "comparisons.tsv").exists()
    assert "8 clones up to date" in succeed(*batch(study, "--compare", "Genotype", *INDEPENDENT)).err
    rows = cohort_table(out, "comparisons").reset_index()
    assert " ".join(rows) == "kind name measure level other_level n n_other difference p_value fdr"
    findings = cohort_table(out, "findings").query("other == 'KO > WT'")["subject"]
    assert (findings["signature_heritability"], findings["signature_mean"]) == (PROGRAM, "PLANTED_PLASTIC")
    for _, family in rows.dropna().groupby(["kind", "measure"]):
        assert family["fdr"].to_numpy() == pytest.approx(stats.false_discovery_control(family["p_value"]))
    values = cohort_table(out, "measures_by_clone").query("measure == 'heritability'").set_index("name")["clone2"]
    genes = clone_output(out, "clone2").table("genes", "gene")["heritability"]
    assert values[genes.index].notna().all() and genes.isna().any()
    assert values[genes.dropna().index].to_numpy() == pytest.approx(genes.dropna().to_numpy(), abs=1e-5)
    assert set(cohort_table(out, "clones")["owner"]) == {"private-name"}

    succeed(*batch(study, "--compare", "line", *INDEPENDENT))
    pd.testing.assert_frame_equal(cohort_table(out, "comparisons").reset_index(), rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--compare", "genotpye"], "no column is called 'genotpye'. The sheet has 'genotype', 'animal'"),
        (["--compare", "site"], "it has 1 level ('lung')"),
        (["--compare", "tissue"], "use phylovision run --compare"),
        (["--replicate", "aminal"], "no column is called 'aminal'"),
        (["--compare", "animal", "--replicate", "animal"], "are both 'animal'"),
    ],
)
def test_a_column_that_cannot_be_compared_changes_nothing(study, options, message):
    before = contents(study / "out" / "cohort")
    assert message in refusal(*batch(study, *options))
    assert contents(study / "out" / "cohort") == before


def test_too_many_levels_and_too_few_clones_are_refused(tmp_path):
    (tmp_path / "s.csv").write_text("sample,tree,dose\n" + "".join(f"s{one},none.nwk,{one}\n" for one in range(11)))
    assert "it has 11 levels" in refusal("batch", tmp_path / "s.csv", "-o", tmp_path / "out", "--compare", "dose")
    assert "needs two clones" in refusal("simulate", "-o", tmp_path / "one", "--conditions")


def test_each_dot_leads_to_its_clone(study, browser):
    resheet(study, genotype=["WT", "KO", "wt ", "KO", "WT", "ko", "WT", "NA"])
    assert "1 clone with no genotype left out" in succeed(*batch(study, "--compare", "genotype", *INDEPENDENT)).err
    reader = Reader(browser, (study / "out" / "site" / "index.html").as_uri())
    assert "KO has 3 clones in 3 replicates and WT has 4 clones in 4 replicates. Each clone is a" in everything_in(
        reader
    )
    assert "private-name" not in everything_in(reader) and "mouse" not in everything_in(reader)
    for size in SCREENS:
        reader.resize(size)
        assert reader.misfits() == [], size
    reader.page.locator("#card-conditions .bars").get_by_role("link", name="PLANTED_PLASTIC").click()
    values = cohort_table(study / "out", "measures_by_clone").query("name == 'PLANTED_PLASTIC' and measure == 'mean'")
    drawn = reader.csv("Clone by clone").set_index("sample")["value"]
    assert drawn.to_dict() == pytest.approx(values.iloc[0, 2:].to_dict(), abs=1e-3)
    assert "Mean of PLANTED_PLASTIC" in reader.export("Clone by clone", "SVG").read_text()
    reader.page.get_by_label("Filter Comparisons").fill(PROGRAM)
    reader.pick("Comparisons", PROGRAM)
    dots = reader.card("Clone by clone").get_by_role("link")
    assert dots.count() == 7
    dots.last.click()
    reader.page.wait_for_selector("body.live[data-ready]")
    assert [reader.page.title(), reader.js("state.colour")] == ["clone7", f"signature:{PROGRAM}"]
    reader.close()


def test_hidden_columns_leave_no_trace_and_levels_stay_text(study, open_page):
    sheet = pd.read_csv(study / "in" / "samples.tsv", sep="\t")[:2]
    sheet.assign(genotype=HOSTILE[:2]).to_csv(study / "in" / "two.tsv", sep="\t", index=False)
    hidden = ("--hide", "animal", "--hide", "tissue", "--hide", "site", "--replicate", "animal")
    succeed(*batch(study, *hidden, "--compare", "genotype", sheet="two.tsv"))
    reader = open_page(study / "out" / "site" / "index.html")
    assert "There is no test" in everything_in(reader) and f"{HOSTILE[0]} has 1 clone" in everything_in(reader)
    assert not [word for word in ("animal", "mouse", "tissue", "lymph") if word in everything_in(reader)]
    assert reader.card("Clone by clone").get_by_role("link").count() == 2
    assert "tissue=liver" in set(cohort_table(study / "out", "comparisons")["name"])

    succeed(*batch(study, *hidden[:-2], "--compare", "animal", sheet="two.tsv"))
    shown = everything_in(open_page(study / "out" / "site" / "index.html"))
    assert "animal" not in shown and "mouse" not in shown


def numbers_in(text):
    """The figures of a text, without those inside names such as SIM175."""
    return [float(one.replace(",", "")) for one in re.findall(r"(?<![\w.])\d[\d,]*(?:\.\d+)?", text)]


def bars_of(page, question):
    """Each bar's kind, subject and other, and the figures that are printed beside it."""
    rows = page.locator(f"#card-{question} tr[data-about]").all()
    return {
        tuple(json.loads(row.get_attribute("data-about"))): numbers_in(row.locator(".value").inner_text())
        for row in rows
    }


def test_every_number_on_a_card_equals_its_table_and_needs_no_script(study, browser):
    labels = ("--label", "invasiveness=Spread", "--label", "genotype=Strain")
    succeed(*batch(study, "--compare", "genotype", *INDEPENDENT, *labels))
    out, page = study / "out", browser.new_page(java_script_enabled=False, viewport={"width": 390, "height": 844})
    page.goto((out / "site" / "index.html").as_uri())
    values = cohort_table(out, "measures_by_clone").set_index(["name", "measure"], append=True)
    means = values.T.groupby(cohort_table(out, "clones")["genotype"]).mean().T
    bars = {question: bars_of(page, question) for question in ("conditions", "recurring", "checks")}
    said = {question: page.locator(f"#card-{question} .said").inner_text() for question in bars}
    findings = cohort_table(out, "findings").reset_index().fillna("")
    for question, own in bars.items():
        assert 1 <= len(own) <= 5 and len(said[question].split()) <= 25
        rows = findings[findings["question"] == question]
        assert set(own) <= set(rows[["kind", "subject", "other"]].itertuples(index=False, name=None))

    for (family, name, pair), printed in bars["conditions"].items():
        kind, measure = family.split("_")
        high, low = means.loc[(kind, name, measure), pair.split(" > ")]
        expected = [round(2 ** (high - low), 1)] if measure == "mean" else [round(100 * high), round(100 * low)]
        assert printed == expected
    (lead, first_bar), *_ = bars["conditions"].items()
    assert numbers_in(said["conditions"]) == first_bar and lead == ("signature_mean", "PLANTED_PLASTIC", "KO > WT")
    rivalled = findings.query("kind == 'signature_heritability' and subject == @PROGRAM")
    assert set(rivalled["grade"]) == {"suggestive"}

    tables = {"signature": cohort_table(out, "signatures"), "genes": cohort_table(out, "genes")}
    counts = [tables[kind].loc[name] for kind, name, _ in bars["recurring"]]
    assert list(bars["recurring"].values()) == [[one["n_heritable"]] for one in counts]
    first, *others = (one["n_heritable"] for one in counts)
    assert numbers_in(said["recurring"]) == [first, counts[0]["n_tested"], *others]

    n_rivalled = cohort_table(out, "signature_rivals").query("rival == 'invasiveness'")["n_clones"][PROGRAM]
    assert bars["checks"]["check", f"signature:{PROGRAM}", "rival"] == [n_rivalled]
    assert numbers_in(said["checks"]) == [n_rivalled, 8, 8] and bars["checks"]["check", "clones", "analysed"] == [8]
    depth = means.loc["clone", "depth", "log2"]
    assert bars["checks"]["check", "depth", "conditions"] == [round(2 ** abs(depth["KO"] - depth["WT"]), 1)]

    headline = page.locator(".headline").inner_text()
    assert numbers_in(headline) == first_bar
    assert "mostly through Spread" in said["checks"] and page.title() == "Clones compared by Strain"
    assert not re.search("invasiveness|genotype", page.locator("#findings").text_content())
    picture = page.locator(".swarms").first
    dots = dict(dot.get_attribute("title").split(": ") for dot in picture.locator("a").all())
    drawn = {clone: float(text.replace("−", "-")) for clone, text in dots.items()}
    assert drawn == pytest.approx(values.loc["signature", "PLANTED_PLASTIC", "mean"].to_dict(), abs=0.006)
    assert picture.bounding_box()["y"] + picture.bounding_box()["height"] < 844
    page.close()


def test_when_no_difference_is_found_the_card_says_what_was_tested(study):
    resheet(study, cage=list("aabbaabb"))
    succeed(*batch(study, "--compare", "cage", *INDEPENDENT))
    tests = cohort_table(study / "out", "comparisons").dropna().drop("clone")
    n_tested = tests.groupby("kind")["name"].nunique()
    assert tests["fdr"].min() > 0.05
    said = re.search(
        r"Nothing tested clearly differs\..*? No sign We tested (.*?);", summary_of(study / "out/site/index.html")
    )[1]
    assert f"{n_tested['signature']} pathways" in said and f"{n_tested['gene']} genes" in said
