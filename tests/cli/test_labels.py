"""`--label` gives a column or module its name for people, by every way in."""

import gzip
import html
import json
import re

import pandas as pd
import pytest

import phylovision as pv
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.report.labels import without_hidden_labels
from tests.cut import blobs_of
from tests.outputs.test_report import all_text
from tests.support import FAST, ROOT, refusal, run, simulated_inputs, succeed


def labels_in(page):
    """Return the page's names for people, by column."""
    (manifest,) = (json.loads(blob) for blob in blobs_of(page) if b'"shownNames"' in blob)
    return {key.removeprefix("column:"): name for key, name in manifest["shownNames"]}


def label(*texts):
    return [word for text in texts for word in ("--label", text)]


@pytest.fixture(scope="module")
def labelled(tiny, tmp_path_factory):
    labels = label("tissue=Organ of origin", "module_1=Program = first", "module_99=Never found")
    return run(tmp_path_factory.mktemp("labels") / "r.html", *simulated_inputs(tiny), *FAST, *labels)


def test_a_run_labels_what_it_has_and_tells_of_a_module_that_it_lacks(labelled):
    names = labels_in(labelled.page)
    assert (names["tissue"], names["module_1"]) == ("Organ of origin", "Program = first")
    assert "The label of 'module_99' was not used" in labelled.log and "Never found" not in all_text(labelled.page)
    assert {"tissue", "module_1"} <= set(labelled.table("cells"))


def test_render_keeps_the_runs_labels_and_adds_to_them(labelled, tmp_path):
    page = tmp_path / "again.html"
    succeed("render", labelled.folder, "-o", page, *label("tissue=Site", "tree_cluster=Organ of origin"))
    wanted = {"tissue": "Site", "tree_cluster": "Organ of origin", "module_1": "Program = first"}
    assert wanted.items() <= labels_in(page).items()


def test_render_refuses_an_unknown_module_and_a_name_that_the_run_gave(labelled, tmp_path):
    render = ("render", labelled.folder, "-o", tmp_path / "again.html")
    assert "no column is called 'module_98'" in refusal(*render, *label("module_98=Other"))
    assert "'tissue' and 'stress' would both be" in refusal(*render, *label("stress=Organ of origin"))


@pytest.mark.parametrize("name", ["run", "check"])
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["tisue=Organ"], "no column is called 'tisue'"),
        (["module_one=EMT"], "no column is called 'module_one'"),
        (["cell=Barcode"], "no column is called 'cell'"),
        (["tissue= "], "it gives no text"),
        (["tissue"], "it gives no text"),
        (["tissue=A", "module_2=A"], "'tissue' and 'module_2' would both be called 'A'"),
        (["tissue=stress"], "'tissue' and 'stress' would both be called 'stress'"),
    ],
)
def test_faulty_labels_are_refused_before_the_analysis(tiny, tmp_path, name, labels, message):
    assert message in refusal(
        name, "-t", tiny / "tree.nwk", "-m", tiny / "metadata.tsv", "-o", tmp_path / "r.html", *label(*labels)
    )


@pytest.mark.parametrize("column", ["donor", "donor: id", "stress=high"])
def test_the_label_of_a_hidden_column_is_nowhere_in_the_page(tiny, tmp_path, column):
    cells = pd.read_csv(tiny / "metadata.tsv", sep="\t").rename(columns={"tissue": column})
    results = pv.run(tree=tiny / "tree.nwk", metadata=cells, label={column: "Secret one"}, skip="dynamics", quiet=True)
    assert "Secret one" in all_text(results.report().save(tmp_path / "open.html"))
    report = results.report(hide=column, label={f"{column}_plasticity": "Secret two", "stress": "Strain"})
    page = report.save(tmp_path / "hidden.html")
    assert "Secret" not in all_text(page) and labels_in(page)["stress"] == "Strain"
    page.write_text(html.unescape(re.search(r'srcdoc="([^"]*)"', report._repr_html_())[1]))
    assert "Secret" not in all_text(page) and labels_in(page)["stress"] == "Strain"


def test_the_options_that_a_page_is_given_have_no_hidden_label(labelled):
    options = ReportOptions(label=tuple(labelled.results.record.options["label"]), hide=("tissue",))
    results, options = without_hidden_labels(labelled.results, options)
    assert results.record.options["label"] == list(options.label) == ["module_1=Program = first"]


def test_the_command_line_adds_to_the_labels_of_a_config_file(tiny, tmp_path):
    (tmp_path / "c.toml").write_text('label = ["tissue=Organ", "stress=Strain"]')
    inputs = ["-t", tiny / "tree.nwk", "-m", tiny / "metadata.tsv", *FAST]
    first = run(tmp_path / "first.html", *inputs, "--config", tmp_path / "c.toml", *label("stress=Load"))
    again = run(tmp_path / "again.html", "--config", first.folder)
    for output in (first, again):
        assert {"tissue": "Organ", "stress": "Load"}.items() <= labels_in(output.page).items()


def test_python_takes_a_dict_or_texts_and_names_its_own_argument(tiny, tmp_path, capsys):
    inputs = {"tree": tiny / "tree.nwk", "metadata": tiny / "metadata.tsv", "skip": "dynamics"}
    results = pv.run(**inputs, label=["tissue=Organ", "module_1=EMT"])
    assert "The label of 'module_1' was not used" in "".join(capsys.readouterr())
    names = labels_in(results.report(label={"stress": "Strain"}).save(tmp_path / "r.html"))
    assert {"tissue": "Organ", "stress": "Strain"}.items() <= names.items()
    with pytest.raises(pv.UserError, match="label=: no column is called 'organ'"):
        results.report(label="organ=Site")
    with pytest.raises(pv.UserError, match="label=: expected text, not NoneType"):
        pv.run(**inputs, label={"tissue": None})


def test_results_of_format_1_can_be_labelled(tmp_path):
    (tmp_path / "results.h5ad").write_bytes(gzip.decompress((ROOT / "tests/formats/results-1.h5ad.gz").read_bytes()))
    succeed("render", tmp_path / "results.h5ad", "-o", tmp_path / "r.html", *label("tree_cluster=Clade"))
    assert labels_in(tmp_path / "r.html")["tree_cluster"] == "Clade"
