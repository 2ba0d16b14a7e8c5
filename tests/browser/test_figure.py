"""Figures from a script. The tutorial's test makes more of them."""

import gc
import re
import shutil
import sys
import threading
from xml.etree.ElementTree import canonicalize

import numpy as np
import pytest
from pypdf import PdfReader

import phylovision as pv
from phylovision_cli.model.settings import FigureOptions
from phylovision_cli.report.drawing import SETTING, draw, open_report
from tests.browser.drawn import Svg, draw_afresh, link, rgb, runs_of
from tests.support import FAST, HOSTILE, contents, refusal, succeed


@pytest.fixture(scope="module")
def opened(browser, example):
    with open_report(browser, example.page) as page:
        yield page


@pytest.mark.usefixtures("browser")
def test_a_pdf_has_the_size_asked_for_and_text_of_print_size(example, tmp_path):
    file = tmp_path / "fig.pdf"
    file.write_text("mine")
    arguments = ["figure", example.page, "--color", "cell_type", "--width", "3.5in", "--height", "60mm", "-o", file]
    assert "--force" in refusal(*arguments) and file.read_text() == "mine"
    succeed(*arguments, "--force")
    (sheet,) = PdfReader(file).pages
    assert [sheet.mediabox.width, sheet.mediabox.height] == pytest.approx([252, 60 / 25.4 * 72], abs=0.001)
    points = {}
    sheet.extract_text(visitor_text=lambda text, cm, tm, _, size: points.update({text.strip(): size * cm[0] * tm[0]}))
    assert all(5.5 < points[level] < 7.1 for level in example.table("cells")["cell_type"].unique())
    assert not sheet.images and [one.name for one in tmp_path.iterdir()] == ["fig.pdf"]


def test_a_link_gives_its_view(opened, example):
    stress = example.table("cells")["stress"]
    chosen = np.arange(len(stress)) % 5 == 0
    address = "https://elsewhere.invalid/copy.html" + link(
        radial=False, colour="column:stress", selection=runs_of(chosen)
    )
    svg = Svg(draw(opened, FigureOptions(link=address)).svg)
    strip, band = svg.strips()
    shares = {level: strip[colour] / strip.total() for level, colour in svg.key(set(stress)).items()}
    assert shares == pytest.approx(stress.value_counts(normalize=True).to_dict(), abs=1e-3)
    assert band.total() / strip.total() == pytest.approx(0.2, abs=1e-3)


def test_a_figure_does_not_depend_on_those_before_it(browser, example, opened):
    def without_ids(drawn):  # Plotly draws the ids of its clip paths at random
        return re.sub(r'id="[^"]*"|url\([^)]*\)|class="[^"]*"', "", canonicalize(drawn.svg))

    view = link(radial=False, colour="column:stress", selection="r5.9", pins=["column:tissue"], panel="lineage")
    earlier = [
        FigureOptions(link=view),
        FigureOptions(part="embedding", color=("module_2", "tissue")),
        FigureOptions(part="transitions", color=("cell_type",)),
        FigureOptions(part="enrichment", color=("module_2",)),
    ]
    for options in earlier:
        draw(opened, options)
    for part in ("tree", "embedding", "transitions", "enrichment"):
        options = FigureOptions(part=part)
        assert without_ids(draw(opened, options)) == without_ids(draw_afresh(browser, example.page, options)), part


def test_a_volcano_has_the_comparison_of_its_own_link_and_no_earlier_one(opened):
    view = link(panel="compare", selection="r5.z", compareA="selection", compareB="rest")
    assert "(35 cells)" in Svg(draw(opened, FigureOptions(part="volcano", link=view)).svg).words
    with pytest.raises(pv.UserError, match="once two groups are compared"):
        draw(opened, FigureOptions(part="volcano"))


def test_plotly_starts_only_with_explore(open_page, example):
    reader = open_page(example.page, explore=False)
    assert reader.js("typeof Plotly") == "undefined"
    reader.explore()
    assert reader.js("document.querySelector('.js-plotly-plot') !== null")


def test_each_figure_of_a_command_takes_only_the_options_before_its_own_output(browser, example, tmp_path):
    first, second = tmp_path / "a.svg", tmp_path / "b.svg"
    arguments = ["figure", example.page, "--color", "tissue", "--width", "120mm", "-o", first]
    assert "after the last -o" in refusal(*arguments, "-o", second, "--part", "pairs")
    assert "the same -o" in refusal(*arguments, "-o", first)
    assert ".svg, .pdf, .png" in refusal(*arguments, "-o", tmp_path / "b.jpg") and not first.exists()
    second.write_text("mine")
    succeed(*arguments, "--part", "pairs", f"--output={second}", "--force")
    tree, pairs = Svg(first.read_text()), Svg(second.read_text())
    assert (tree.root.get("width"), pairs.root.get("width")) == ("120mm", "89mm")
    assert "tissue" in tree.texts and module_name(example, 2) in pairs.texts


def test_python_draws_again_after_a_refusal_and_its_browser_ends_with_the_report(browser, example, tmp_path):
    before, report = set(threading.enumerate()), pv.read(example.folder).report()
    with pytest.raises(pv.UserError, match=r"no plot of that name.*'card_checks', 'tree'"):
        report.figure(tmp_path / "a.svg", part="tre")
    assert "tissue" in Svg(report.figure(tmp_path / "a.svg", color="tissue").read_text()).texts
    assert "What is inherited?" in Svg(report.figure(tmp_path / "b.svg", part="card_inherited").read_text()).words
    del report
    gc.collect()
    assert set(threading.enumerate()) <= before


def module_name(output, number):
    return "/".join(output.table("module_genes").query("module == @number")["gene"][:2])


def test_a_module_goes_by_the_name_that_the_summary_gives_it(opened, example):
    name = f"{module_name(example, 2)} program"
    texts = Svg(draw(opened, FigureOptions(color=(name,))).svg).texts
    assert module_name(example, 2) in texts and "module_2" not in texts


def test_a_printed_tree_has_the_whole_width_and_its_notes_are_not_drawn(opened):
    svg = Svg(draw(opened, FigureOptions(color=("tissue",))).svg)
    (plot,) = (one for one in svg.elements[1:] if one.tag.endswith("}svg"))
    assert plot.get("width") == svg.root.get("width")
    assert "parsimony" not in svg.words and "inferred by parsimony" in svg.root.find("{*}desc").text


def test_the_heatmap_of_pairs_names_the_leading_genes_of_each_module(opened, example):
    texts = Svg(draw(opened, FigureOptions(part="pairs")).svg).texts
    leaders = example.table("module_genes").groupby("module").head(2)["gene"]
    assert set(leaders) <= set(texts) and module_name(example, 2) in texts


def test_a_gene_comes_from_the_side_files_or_is_refused(browser, cut, tmp_path):
    page, gene = cut.copied_to(tmp_path, "for #1 100%.html"), cut.genes_beside[0]
    options = FigureOptions(color=(gene,), link=link(radial=False, clip=False))
    svg = Svg(draw_afresh(browser, page, options).svg)
    (strip,) = svg.strips()
    assert gene in svg.texts and f"{cut.logs[gene].max():.3g}" in svg.texts
    # The ramp has 49 steps, and green rises along it.
    values = cut.logs[gene]
    steps = (48 * (values - values.min()) / np.ptp(values)).round().value_counts(normalize=True).sort_index()
    drawn = [strip[colour] / strip.total() for colour in sorted(strip, key=lambda colour: rgb(colour)[1])]
    assert drawn == pytest.approx(list(steps), abs=1e-3)
    shutil.rmtree(tmp_path / "r_more")
    with pytest.raises(pv.UserError, match=f"--color {gene}: .*r_more"):
        draw_afresh(browser, page, options)


@pytest.mark.usefixtures("browser")
def test_a_card_is_a_pdf_of_text_with_the_names_of_the_labels(example, tmp_path):
    succeed("render", example.folder, "-o", tmp_path / "r.html", "--label", "module_2=<b>Wound & repair")
    succeed("figure", tmp_path / "r.html", "--part", "card_inherited", "--width", "183mm", "-o", tmp_path / "card.pdf")
    (sheet,) = PdfReader(tmp_path / "card.pdf").pages
    text = " ".join(sheet.extract_text().split())
    assert sheet.mediabox.width == pytest.approx(183 / 25.4 * 72, abs=0.001) and not sheet.images
    assert all(words in text for words in ("What is inherited?", "Supported", "<b>Wound & repair"))
    assert not re.search("Explore|Download|In full", text)


def test_names_stay_text(browser, hostile):
    svg = Svg(draw_afresh(browser, hostile.page, FigureOptions(part="values", width="183mm")).svg)
    assert set(HOSTILE[:5]) <= set(svg.texts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"part": "tre"}, "'tree', 'embedding', 'values', .*'trends'.*'pairs'.*'transitions'"),
        ({"part": "card_fates"}, "no plot of that name.*'top_picture', 'card_inherited', .*'card_checks', 'tree'"),
        ({"part": "card_checks", "color": ("tissue",)}, "takes no colour"),
        ({"part": "top_picture", "link": link(radial=False)}, "the same in every view"),
        ({"part": "card_checks", "width": "40mm"}, "needs 58mm"),
        ({"part": "card_checks", "height": "30mm"}, r"--height 30mm: .* needs \d+mm"),
        ({"color": ("Tissue",)}, "Names like it: 'tissue'.*'cell_type'"),
        ({"part": "transitions", "color": ("invasiveness",)}, "cannot show that.*'tissue', 'cell_type'"),
        ({"link": link(colour="column:patient")}, "lacks patient.*tissue"),
        ({"link": link(colour="column:tissue")[:-9]}, "damaged or cut off"),
        ({"part": "coinheritance", "width": "30mm"}, r"needs \d+mm"),
    ],
)
def test_what_the_report_cannot_draw_is_refused_with_the_choices(opened, options, message):
    with pytest.raises(pv.UserError, match=message):
        draw(opened, FigureOptions(**options))


def test_faults_that_need_no_browser_leave_no_file(example, tmp_path, monkeypatch):
    def refused(*arguments, page=example.page, name="new/fig.pdf"):
        return refusal("figure", page, *arguments, "-o", tmp_path / name)

    assert ".svg, .pdf, .png" in refused(name="fig.jpg")
    assert "such as 89mm" in refused("--width", "89")
    assert "is not a report" in refused(page=example.folder / "cells.tsv")
    assert "No such file" in refused(page=tmp_path / "none.html")
    monkeypatch.setenv(SETTING, str(tmp_path / "none"))
    assert "playwright install chromium" in refused()
    monkeypatch.setitem(sys.modules, "playwright", None)
    assert "phylovision[figure]" in refused()
    with pytest.raises(pv.UserError, match=re.escape("width='wide': expected a number")):
        pv.read(example.folder).report().figure(tmp_path / "fig.svg", width="wide")
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(
    ("run_name", "part", "colours", "message"),
    [
        ("barcoded", "coupling", (), "no such plot"),
        ("barcoded", "fate", ("cell_type",), "cannot show that"),
        ("example", "pairs", ("tissue",), "takes no colour"),
        ("example", "by_group", ("module_1", "cell_type"), "takes at most 1"),
    ],
)
def test_no_other_plot_passes_for_the_one_that_was_asked_for(browser, request, run_name, part, colours, message):
    with pytest.raises(pv.UserError, match=message):
        draw_afresh(browser, request.getfixturevalue(run_name).page, FigureOptions(part=part, color=colours))


def test_a_second_module_colours_the_cells_and_leaves_the_axis_to_the_first(opened, example):
    options = FigureOptions(part="correlates", color=("module_1", "module_2"))
    texts = Svg(draw(opened, options).svg).texts
    assert texts.count(module_name(example, 1)) == texts.count(module_name(example, 2)) == 1


def test_a_figure_of_a_batchs_index(browser, tiny, tmp_path):
    files = ",".join(str(tiny / name) for name in ("expression.h5ad", "tree.nwk", "signatures.gmt"))
    (tmp_path / "sheet.csv").write_text(f"sample,expression,tree,signatures\nleft,{files}\nright,{files}\n")
    succeed("batch", tmp_path / "sheet.csv", *FAST, "-o", tmp_path / "out")
    drawn = draw_afresh(
        browser, tmp_path / "out" / "site" / "index.html", FigureOptions(part="Heritability of signatures")
    )
    assert {"left", "right"} <= set(Svg(drawn.svg).texts)
    card = draw_afresh(browser, tmp_path / "out" / "site" / "index.html", FigureOptions(part="card_checks"))
    assert Svg(card.svg).texts[0].startswith("Checks")
