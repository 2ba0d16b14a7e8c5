"""With its side files a cut report gives the numbers of a whole one, and with the wrong files it gives none."""

import shutil
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

from tests.browser.host import served
from tests.cut import Cut


def compare_liver(reader):
    reader.tab("Compare")
    reader.choose("Group A", "liver")
    return reader.csv("Genes that differ")


def score(reader, genes):
    reader.tab("Genes")
    reader.page.get_by_label("Gene list", exact=True).fill(" ".join(genes))
    reader.press("Score")
    return reader.card("Score your own gene list").get_by_role("status").inner_text()


def test_a_set_whose_scores_are_not_stored_is_scored_from_its_genes(open_cut, example, tmp_path, monkeypatch):
    monkeypatch.setattr("phylovision_cli.report.packs.MOST_STORED_SETS", 2)
    cut = Cut.of(example, tmp_path / "r.html")
    name = example.table("signatures")["signature"].iloc[-1]
    (pack,) = (pack for pack in cut.side_packs if pack["family"] == "signature")
    assert list(pack["parts"]) == ["members"]
    reader = open_cut(cut.page.as_uri())
    reader.js("store.colourBy(arg)", f"signature:{name}")
    np.testing.assert_allclose(reader.values(), example.results.findings.scores["signature"][name], atol=1e-5)

    members = example.table("signature_genes").query("signature == @name")["gene"]
    (cut.side / cut.file_of(next(gene for gene in members if gene in cut.genes_beside))).unlink()
    reader = open_cut(cut.page.as_uri())
    before = reader.js("state.colour")
    reader.js("store.colourBy(arg)", f"signature:{name}")
    assert reader.js("[state.colour, state.colouring.variable.id]") == [before, before]
    assert "missing or damaged" in reader.js("state.message.text")


@pytest.mark.parametrize("is_hosted", [False, True], ids=["from a folder", "from a host"])
def test_a_renamed_page_colours_scores_and_compares_every_gene(open_cut, open_page, cut, example, tmp_path, is_hosted):
    page = cut.copied_to(tmp_path, "for #1 100%.html")
    if is_hosted:  # the folder may be renamed along with it
        (tmp_path / "r_more").rename(tmp_path / "for #1 100%_more")
    with served(tmp_path) if is_hosted else nullcontext(tmp_path.as_uri()) as place:
        reader = open_cut(f"{place}/{page.as_uri().rpartition('/')[2]}", explore=False)
        assert reader.requests == []
        reader.explore()
        for gene in (cut.genes_beside[0], cut.genes_beside[-1], cut.genes_in_page[0]):
            reader.type_ahead(gene)
            np.testing.assert_allclose(reader.values(), cut.logs[gene], rtol=1e-12)
        assert len(reader.requests) <= 3 + is_hosted and len(reader.failures) == is_hosted
        genes = [*cut.genes_beside[:300:30], *cut.genes_in_page[:3]]
        assert "Scored on 13 genes" in score(reader, genes)
        z = cut.logs.sub(cut.logs.mean(axis=1), axis=0).div(cut.logs.std(axis=1), axis=0)
        np.testing.assert_allclose(reader.values(), z[genes].mean(axis=1), atol=1e-6)
        assert reader.page.locator("#side .notice:visible").count() == 0
        if not is_hosted:
            pd.testing.assert_frame_equal(
                compare_liver(reader), compare_liver(open_page(example.page)), check_exact=True
            )


def test_files_of_another_render_or_damaged_colour_nothing_until_the_right_ones_come(open_cut, cut, example, tmp_path):
    other = Cut.of(example, tmp_path / "r.html", less=0.1)
    shutil.copy(cut.page, other.page)
    reader, side = open_cut(other.page.as_uri()), other.side
    alert, notice = reader.page.locator(".toast"), reader.page.locator("#side .notice:visible")
    by_file = {cut.file_of(gene): gene for gene in reversed(cut.genes_beside)}
    (swapped, shortened, changed, absent, whole), genes = list(by_file)[:5], list(by_file.values())[:5]
    reader.type_ahead(genes[0])
    assert reader.js("state.colouring.variable.name") == "tissue" and "made with this file" in alert.inner_text()

    shutil.copytree(cut.side, side, dirs_exist_ok=True)
    shutil.copy(side / whole, side / swapped)
    (side / shortened).write_bytes((side / shortened).read_bytes()[:-100])
    text = (side / changed).read_text()
    (side / changed).write_text(text[:-100] + text[-100:-50].swapcase() + text[-50:])
    (side / absent).unlink()
    reader.press("Look again")
    reader.type_ahead(genes[4])
    for gene in genes[:4]:
        reader.type_ahead(gene)
        assert reader.js("[state.colour, state.colouring.variable.name]") == [f"gene:{genes[4]}", genes[4]]
        np.testing.assert_allclose(reader.values(), cut.logs[genes[4]], rtol=1e-12)
        assert f"values of {gene} in each cell" in alert.inner_text() and "missing or damaged" in alert.inner_text()
    (unparsed,) = [problem for problem in reader.problems if problem not in reader.failures]
    assert "token" in unparsed  # the browser's own word on the file that is cut off
    lost = [gene for gene in cut.genes_beside if cut.file_of(gene) in (swapped, shortened, changed, absent)]
    assert f"{len(lost):,} of {len(cut.genes):,} genes" in notice.inner_text()
    assert f"and so of the score: {genes[0]}." in score(reader, [genes[0], *cut.genes_in_page[:6]])
    testable = set(cut.genes[(cut.logs > 0).sum() >= 10])
    assert set(compare_liver(reader)["gene"]) == testable - set(lost)
    reader.problems[:] = [problem for problem in reader.problems if problem != unparsed]

    shutil.copytree(cut.side, side, dirs_exist_ok=True)
    reader.press("Look again")
    assert set(reader.csv("Genes that differ")["gene"]) == testable and notice.count() == 0


def test_rounded_values_say_so_and_give_way_to_the_exact_ones(open_cut, example, tmp_path, monkeypatch):
    monkeypatch.setattr("phylovision_cli.report.encoding.LEAST_CELLS_TO_ROUND", 0)
    cut = Cut.of(example, tmp_path / "r.html")
    exact = example.results.findings.variable("module_1").values
    reader = open_cut(cut.page, explore=False)
    assert reader.requests == []
    reader.explore()
    reader.type_ahead("module_1")
    assert 0 < np.abs(reader.values() - exact).max() < np.ptp(exact) / 256
    assert "rounded" in reader.export("Tree", "SVG").read_text()
    (bars,) = reader.chart("Values")
    edges = np.append(bars["x"], 2 * bars["x"][-1] - bars["x"][-2]) - (bars["x"][1] - bars["x"][0]) / 2
    assert bars["y"] == list(np.histogram(exact, edges)[0])
    notice = reader.page.locator("#side .notice:visible").first
    assert "numeric columns and pathway overlaps are rounded" in notice.inner_text()
    reader.tab("Signatures")
    assert "In this file, pathways are rounded" in notice.inner_text()
    reader.detail("Depth")
    assert "Pearson r ≈" in reader.export("Details", "SVG").read_text()
    points = next(iter(example.results.findings.embeddings.values()))
    drawn = np.array(
        reader.js("store.catalog.embedding(store.catalog.embeddings[0]).then((xy) => xy.map((one) => [...one]))")
    )
    assert (np.abs(drawn.T - points) < np.ptp(points, axis=0) / 4000).all()
    np.testing.assert_allclose(reader.js("[...tree.length]"), example.results.tree.length, rtol=1 / 2000)

    reader = open_cut(cut.page.as_uri())
    reader.type_ahead("module_1")
    np.testing.assert_array_equal(reader.values(), exact.astype(np.float32))
    assert (
        "rounded" not in reader.export("Tree", "SVG").read_text() + reader.page.locator(".notice.lack").text_content()
    )
