"""The scripts of a batch's index, with three conditions."""

import re

import pandas as pd
import pytest

from tests.batch.batches import cohort_table
from tests.browser.reader import LAPTOP, Reader
from tests.support import FAST, succeed

SET, SHOWN = "HALLMARK_ESTROGEN_RESPONSE_LATE", "Estrogen response late"


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    succeed("simulate", "-o", folder / "in", "--clones", 3, "--cells", 100, "--genes", 500, "--sets", 2, "--conditions")
    sheet, sets = folder / "in" / "samples.tsv", folder / "in" / "signatures.gmt"
    pd.read_csv(sheet, sep="\t").assign(dose=[0, 5, 10]).to_csv(sheet, sep="\t", index=False)
    sets.write_text(sets.read_text().replace("PLANTED_HERITABLE_A", SET))
    succeed("batch", sheet, "-o", folder / "out", "--compare", "dose", *FAST)
    return folder / "out"


@pytest.fixture
def index(batch, browser):
    reader = Reader(browser, (batch / "site" / "index.html").as_uri(), LAPTOP)
    yield reader
    reader.close()


def chosen(reader):
    return reader.card("Clone by clone").locator(".chosen").inner_text()


def test_a_link_opens_the_pair_of_conditions_that_it_names(index):
    index.js("""document.getElementById("main").insertAdjacentHTML("afterbegin", "<a id=link href=#>link</a>")""")
    for higher, lower in ((5, 0), (10, 5), (0, 10)):
        named = {"item": "0", "higher": f"dose {higher}", "lower": f"dose {lower}"}
        index.js("Object.assign(document.getElementById('link').dataset, arg)", named)
        index.page.locator("#link").click()
        assert set(re.findall(r" in (\d+)", chosen(index))) == {str(higher), str(lower)}


def test_leading_rows_are_counted_sets_have_their_names_and_heritability_is_a_percentage(index, batch):
    n_leading = int(index.card("Comparisons").get_by_role("grid").get_attribute("aria-rowcount")) - 1
    extent = index.card("Comparisons").get_by_text(f"These are {n_leading} of ")
    assert extent.is_visible()
    index.choose("Kind of comparison", "Heritability of pathways")
    assert not extent.is_visible()
    index.page.get_by_label("Filter Comparisons").fill(SET)
    index.pick("Comparisons", SHOWN)
    values = cohort_table(batch, "measures_by_clone").query("name == @SET and measure == 'heritability'").iloc[0, 2:]
    printed = [int(percent) / 100 for percent in re.findall(r"(\d+)% in", chosen(index))]
    assert chosen(index).startswith(f"Heritability of {SHOWN}") and len(printed) == 2
    assert all((values - one).abs().min() < 0.006 for one in printed)
    assert SHOWN in index.export("Heritability of pathways", "SVG").read_text()
    assert SET in set(index.csv("Heritability of pathways")["signature"])


def test_coming_back_from_a_clone_finds_the_view(index):
    def view():
        return index.rows("Comparisons"), chosen(index), index.js("scrollY")

    index.choose("Kind of comparison", "Means of pathways")
    index.page.get_by_label("Filter Comparisons").fill("estrogen")
    index.pick("Comparisons", SHOWN)
    link = index.card("Clones").get_by_role("link").last
    link.scroll_into_view_if_needed()
    before = view()
    link.click()
    index.page.wait_for_selector("body.reading[data-ready]")
    index.page.go_back()
    index.page.wait_for_selector("body.cohort[data-ready]")
    assert view() == before and before[2] > 0
