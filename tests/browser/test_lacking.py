"""What a report lacks is said where the reader looks for it."""

import json
from urllib.parse import quote

from tests.support import succeed


def link(**view):
    return "#view=" + quote(json.dumps({"format": 1, **view}))


def test_each_panel_says_what_was_cut_and_the_rows_look_so(open_cut, cut):
    reader = open_cut(cut.page, explore=False)
    held, total = len(cut.genes_in_page), len(cut.genes)
    assert reader.requests == [] and reader.failures == []
    for panel in ("Signatures", "Modules", "States", "Compare", "Genes"):
        reader.tab(panel)
        notice = reader.page.locator("#side .notice:visible").first
        assert f"{total - held:,} of {total:,} genes were left out to keep the file small" in notice.inner_text()
        assert "folder “r_more”" in notice.inner_text() and notice.bounding_box()["y"] < 100
    assert reader.card("Genes").locator(".row.absent").count() == 0
    reader.card("Genes").get_by_role("searchbox").fill(cut.genes_beside[0])
    reader.card("Genes").locator(".row.absent").click()
    assert reader.js("state.colour") == "column:tissue"
    assert "left out to keep the file small" in reader.page.get_by_role("alert").inner_text()


def test_by_group_names_the_leading_genes_that_it_lacks_and_draws_no_others(open_cut, cut, example):
    reader, held = open_cut(cut.page), set(cut.genes_in_page)
    sets = example.table("signature_genes").groupby("signature")["gene"].agg(list)
    name = next(name for name, genes in sets.items() if 0 < len(held & set(genes[:25])) < 25 and held & set(genes[25:]))
    leading = sets[name][:25]
    reader.tab("Signatures")
    reader.type_ahead(name)
    reader.detail("By group")
    lacking, drawn = [gene for gene in leading if gene not in held], reader.export("Details", "SVG").read_text()
    assert f"Not in this report: {', '.join(lacking)}." in reader.card("Details").inner_text()
    assert f"{25 - len(lacking)} of the 25 leading genes" in drawn
    assert {gene for gene in sets[name] if f">{gene}<" in drawn} == held & set(leading)


def test_a_link_to_what_the_report_lacks_says_so(open_cut, cut):
    reader = open_cut(cut.page, link(colour="column:stress", radial=False))
    alert, gene = reader.page.get_by_role("alert"), cut.genes_beside[0]
    assert alert.inner_text().endswith("this report lacks stress.")
    assert reader.js("[state.colour, state.radial]") == ["column:tissue", False]
    # A page that has just opened does not yet know that its side files are absent.
    reader = open_cut(cut.page, link(colour=f"gene:{gene}", pins=[f"gene:{gene}", "column:cell_type"]))
    alert = reader.page.get_by_role("alert")
    alert.get_by_text(f"The values of {gene} in each cell are not in this report.").wait_for()
    assert "folder “r_more”" in alert.inner_text()
    assert reader.js("[state.colour, ...state.pinned.map(({ variable }) => variable.name)]") == [
        "column:tissue",
        "cell_type",
    ]
    for view, lacking in [
        ({"colour": f"gene:{gene}"}, gene),
        ({"pins": ["column:tissue", "column:a"], "groupBy": "column:b"}, "b, a"),
        ({"geneSet": "signature:c", "module": "column:d", "against": "e"}, "d, c, e"),
        ({"plots": [{"embedding": "f"}, {"x": "gene:g", "y": "column:invasiveness"}]}, "g, f"),
        ({"compareA": "level:0:stress", "lineageVariable": "h"}, "h, stress"),
        ({"panel": "proteins"}, "the panel “proteins”"),
    ]:
        reader.js("location.hash = arg", link(**view))
        alert.get_by_text(f"this report lacks {lacking}.").wait_for()


def test_a_report_without_expression_gives_that_as_the_cause(open_page, example, tmp_path):
    succeed("render", example.folder, "-o", tmp_path / "r.html", "--no-report-expression")
    reader = open_page(tmp_path / "r.html", link(panel="genes"))
    notice = reader.page.locator("#side .notice:visible").inner_text()
    assert f"all {len(example.results.expression.genes):,} genes were left out to keep expression private" in notice
    for gene in example.table("genes").iloc[:2].itertuples():
        reader.pick("Genes", gene.gene)
        assert reader.card("Details").locator("strong").inner_text() == gene.gene
        assert f"Significant: c {gene.c:.2f}" in reader.card("Details").inner_text()


def test_details_from_tables_follow_a_gene_whose_values_were_cut(open_cut, cut, example):
    first, second = [gene for gene in example.table("genes")["gene"] if gene in set(cut.genes_beside)][:2]
    reader, held = open_cut(cut.page, link(panel="genes", colour=f"gene:{first}")), cut.genes_in_page[0]
    reader.settle()
    subjects = [reader.card("Details").locator("strong").inner_text()]
    for gene in (held, second):
        reader.card("Genes").get_by_role("searchbox").fill(gene)
        reader.pick("Genes", gene)
        subjects.append(reader.card("Details").locator("strong").inner_text())
    assert subjects == [first, held, second] and reader.js("state.colour") == f"gene:{held}"
    reader.type_ahead("tissue")
    reader.type_ahead(held)
    assert reader.card("Details").locator("strong").inner_text() == held


def test_a_whole_report_and_a_good_link_say_nothing(open_page, example):
    reader = open_page(example.page, link(panel="genes", colour="column:stress", compareA="level:0:tissue"))
    assert reader.js("state.message") is None and reader.page.locator("#side .notice:visible").count() == 0
