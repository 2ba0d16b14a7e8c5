import json
import re
import socket

import anndata
import numpy as np
import pandas as pd
import pytest

from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.report.page import write_report
from tests.cut import blobs_of
from tests.support import EXAMPLE, EXAMPLE_DATA, FAST, ROOT, refusal, run, succeed, summary_of


def all_text(page):
    """What the page holds of the user's, unpacked."""
    markup = re.sub(r"<script.*?</script>", "", page.read_text(), flags=re.DOTALL)
    return markup + "".join(blob.decode("latin-1") for blob in blobs_of(page))


def families(page):
    return pd.DataFrame(json.loads(blobs_of(page)[-1])["packs"]).groupby("family")["size"].sum()


def test_the_summary_reads_without_scripts(example):
    assert re.search(r"500 cells .* one lineage tree.* 1\d\d genes of 1,\d+ tested follow the tree", example.summary)
    shared = example.table("enrichment").query("signature == 'PLANTED_HERITABLE_A'")["overlap"].max()
    assert (
        f"shares {shared} genes with PLANTED_HERITABLE_A" in example.summary
        and "rises with invasiveness" in example.summary
    )
    assert "the metadata columns tissue, cell_type, stress, invasiveness" in example.summary


def test_the_page_names_no_folder_or_host(example):
    text = all_text(example.page)
    assert "expression.tsv.gz" in text
    assert not any(private in text for private in (str(ROOT), "example_data", str(example.page.parent)))
    assert not re.search(rf"\b{re.escape(socket.gethostname())}\b", text) or len(socket.gethostname()) < 5
    assert "default-src 'none'" in text and "unsafe-eval" not in text and "'self'" not in text
    assert not example.page.with_name("example_more").exists()


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    table = pd.read_csv(EXAMPLE_DATA / "metadata.tsv", sep="\t")
    secret = {"primary": "Alice", "liver": "Bobby", "lymph node": "Carol"}
    table = table.assign(donor=table.pop("tissue").map(secret), remark=[f"freetext{row}" for row in table.index])
    table.to_csv(folder / "m.csv", index=False)
    choices = ["--hide", "donor", "--group-by", "donor", "--start", "donor=Alice", "--no-report-expression"]
    where = [part for name in secret.values() for part in ("--where", f"donor={name}")]
    return run(folder / "r.html", *EXAMPLE[:4], *EXAMPLE[6:], "-m", folder / "m.csv", *choices, *where)


def test_hidden_columns_free_text_and_expression_stay_out(private):
    assert not re.search("donor|Alice|Bobby|Carol|freetext", all_text(private.page))
    assert "gene" not in families(private.page) and "variability" not in families(private.page)
    assert "no gene's expression" in private.log and "mostly through a hidden column" in private.summary
    assert {"donor", "donor_plasticity", "remark"} <= set(private.table("cells"))


def test_render_keeps_things_out_until_told_otherwise(private, tmp_path):
    succeed("render", private.folder, "-o", tmp_path / "a.html", "--hide", "stress", "--title", "Another")
    assert not re.search("donor|Alice|freetext|stress", all_text(tmp_path / "a.html"))
    assert "<title>Another</title>" in all_text(tmp_path / "a.html") and "gene" not in families(tmp_path / "a.html")
    succeed(
        "render",
        private.folder,
        "-o",
        tmp_path / "b.html",
        "--show",
        "donor",
        "--show",
        "remark",
        "--report-expression",
    )
    assert all(word in all_text(tmp_path / "b.html") for word in ("donor_plasticity", "Alice", "freetext7"))
    assert families(tmp_path / "b.html")["gene"] == len(private.results.expression.genes)


def test_a_mistyped_hide_is_an_error(example, tmp_path):
    assert "no column is called 'tisue'" in refusal(
        "run", *EXAMPLE, *FAST, "--hide", "tisue", "-o", tmp_path / "r.html"
    )
    assert "no column is called 'tisue'" in refusal(
        "render", example.folder, "--hide", "tisue", "-o", tmp_path / "r.html"
    )
    assert not list(tmp_path.iterdir())


def test_past_the_limit_the_least_useful_values_go_and_that_is_said(example, tmp_path):
    limit = example.page.stat().st_size - 150_000
    log = succeed("render", example.folder, "-o", tmp_path / "r.html", "--max-size", limit / 1e6).err
    held, everything = families(tmp_path / "r.html"), families(example.page)
    assert limit - 150_000 < (tmp_path / "r.html").stat().st_size <= limit
    assert 120 < held["gene"] < everything["gene"] and held["column"] == everything["column"]
    for text in (log, summary_of(tmp_path / "r.html")):
        assert f"{everything['gene'] - held['gene']:,} of {everything['gene']:,} genes" in text
    assert "--max-size" in log and "--max-size" not in summary_of(tmp_path / "r.html")


@pytest.mark.parametrize("fixture", ["example", "barcoded"])
def test_a_hidden_variable_is_named_nowhere_in_the_page(fixture, request, tmp_path, monkeypatch):
    example = request.getfixturevalue(fixture)
    monkeypatch.setattr("phylovision_cli.report.packs._genes", lambda *_: [])  # slow, and only numbers
    page, variables = tmp_path / "r.html", example.results.findings.variables
    whole, found = all_text(example.page), {}
    for name in (variable.name for variable in variables):
        write_report(example.results, ReportOptions(hide=(name,)), "", page)
        # An underscore ends a name, since `tissue_plasticity` names `tissue`.
        with_context = rf".{{0,30}}(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9]).{{0,30}}"
        assert name in whole
        if name in (text := all_text(page)) and (mentions := re.findall(with_context, text)):
            found[name] = mentions[:3]
    assert found == {} and len(variables) > 20


def test_hiding_covers_a_columns_twin_and_given_coordinates(tiny, tmp_path):
    data = anndata.read_h5ad(tiny / "expression.h5ad")
    data.obs["patient"], data.obs["origin"], data.obsm["visium"] = ["SMITH", "JONES"] * 40, "cell", np.ones((80, 2))
    data.write_h5ad(tmp_path / "e.h5ad")
    data.obs[1:].to_csv(tmp_path / "m.csv")
    hide = [part for name in ("patient", "origin", "visium") for part in ("--hide", name)]
    output = run(
        tmp_path / "r.html", "-e", tmp_path / "e.h5ad", "-t", tiny / "tree.nwk", "-m", tmp_path / "m.csv", *hide, *FAST
    )
    assert "patient_2_plasticity" in output.table("cells")
    assert not re.search("patient|SMITH|visium", all_text(output.page))
    assert "as their own give away origin" in output.log
    assert (
        "your coordinates visium" in succeed("render", output.folder, "-o", tmp_path / "b.html", "--show", "visium").err
    )
