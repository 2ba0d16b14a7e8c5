import pytest

from tests.batch.batches import clone_output, cohort_table, shared_matrix
from tests.browser.host import served
from tests.browser.reader import LAPTOP, PHONE, SCREENS, Reader
from tests.support import FAST, HOSTILE, assert_same_tables, command, run, simulated_inputs, succeed


@pytest.fixture(scope="module")
def fifty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fifty")
    succeed("simulate", "-o", folder / "in", "--clones", 50, "--cells", 120, "--genes", 600, "--sets", 5)
    (folder / "in" / "trees" / "{{7*7}}<b>.nwk").write_text(f"(('{HOSTILE[0]}','{HOSTILE[0]}'),b);")
    assert command("batch", *shared_matrix(folder / "in"), *FAST, "-o", folder).code == 1
    return folder


@pytest.mark.parametrize("name", ["clone01", "clone26", "clone50"])
def test_clones_that_share_a_matrix_give_the_tables_of_single_runs(fifty, tmp_path, name):
    single = run(tmp_path / "r.html", *simulated_inputs(fifty / "in", tree=f"trees/{name}.nwk"), *FAST)
    assert_same_tables(clone_output(fifty, name), single, tolerance=0)


def test_the_program_planted_in_half_the_clones_tops_the_page(fifty, open_page):
    reader, signatures = open_page(fifty / "site" / "index.html"), cohort_table(fifty, "signatures")
    assert signatures.index[0] == "PLANTED_HERITABLE_A" and 23 <= signatures["n_heritable"].iloc[0] <= 26
    assert reader.page.locator(".headline").inner_text().startswith("PLANTED_HERITABLE_A is inherited in 2")
    assert reader.rows("Modules that recur")[0][2] == "PLANTED_HERITABLE_A"
    planted = (fifty / "in" / "truth_genes.tsv").read_text()
    assert all(f"{row[0]}\theritable_a" in planted for row in reader.rows("Genes heritable in many clones")[:10])
    heatmap = reader.card("Heritability of pathways").locator("canvas")
    heatmap.scroll_into_view_if_needed()
    reader.settle()
    box = heatmap.bounding_box()
    title, figures = reader.tooltip((box["x"] + 600, box["y"] + 74))
    name, clone = title.split(" in ")
    share = clone_output(fifty, clone).table("signatures", 0)["heritability"][name]
    assert figures.startswith(f"heritability {share:.0%}".replace("nan%", "–"))
    ratios = reader.csv("Plasticity").query("variable == 'tissue'").set_index("sample")["ratio_to_shuffled"]
    assert list(ratios.index[ratios < 0.5]) == [f"clone{number}1" for number in range(5)]
    assert (
        f"{{{{7*7}}}}<b> failed: {{{{7*7}}}}<b>.nwk: 1 leaf name repeated: '{HOSTILE[0]}'"
        in reader.page.locator(".causes").inner_text()
    )


def test_the_site_can_be_hosted_as_it_is(fifty, browser):
    with served(fifty / "site") as site:
        reader = Reader(browser, f"{site}/")
        reader.press("Heritable genes", "Clones")
        best = cohort_table(fifty, "clones")["n_heritable_genes"].idxmax()
        assert reader.rows("Clones")[0][0] == best
        reader.press(best, "Clones", "link")
        reader.page.wait_for_selector("body.reading[data-ready]")
        assert reader.page.title() == best and reader.js("store.catalog.nCells") == 120
        reader.page.go_back()
        reader.page.wait_for_selector("body.cohort[data-ready]")
        heatmap = reader.card("Heritability of pathways").locator("canvas")
        heatmap.scroll_into_view_if_needed()
        reader.settle()
        point = heatmap.bounding_box()["x"] + 600, heatmap.bounding_box()["y"] + 74
        name, clone = reader.tooltip(point)[0].split(" in ")
        reader.page.mouse.click(*point)
        reader.page.wait_for_selector("body.live[data-ready]")
        assert [reader.page.title(), reader.js("state.colour")] == [clone, f"signature:{name}"]
        reader.close()


def test_what_recurs_names_its_clones_and_leads_to_its_row_in_each_and_back(fifty, browser):
    reader = Reader(browser, (fifty / "site" / "index.html").as_uri(), LAPTOP)
    clones = cohort_table(fifty, "clones").query("status == 'done'").index
    reader.page.locator("#card-recurring summary").click()
    link = reader.page.locator("#card-recurring details a[data-table=genes]").last
    gene = link.inner_text()
    link.click()
    fdrs = {clone: clone_output(fifty, clone).table("genes", "gene")["fdr"].get(gene, 1) for clone in clones}
    links = reader.card("Genes heritable in many clones").locator(".chosen a")
    assert links.all_inner_texts() == [clone for clone in clones if fdrs[clone] <= 0.05]

    program = cohort_table(fifty, "modules_by_clone").query("program == 1")
    members = [
        set(clone_output(fifty, clone).table("module_genes").query(f"module == {module}")["gene"])
        for clone, module in program["module"].items()
    ]
    core = {gene for gene in set.union(*members) if 2 * sum(gene in one for one in members) > program.index.nunique()}
    chosen = reader.card("Modules that recur").locator(".chosen")
    assert set(chosen.inner_text().rstrip(".").split(": ")[1].split()) == core
    assert chosen.locator("a").all_inner_texts() == list(program.index.unique())

    # The gene that ranks last in its clone is furthest from the top of the table there.
    clone = links.last.inner_text()
    ranked = clone_output(fifty, clone).table("genes").query("fdr <= 0.05")["gene"]
    assert len(ranked) > 20
    reader.page.get_by_label("Filter Genes heritable in many clones").fill(ranked.iloc[-1])
    reader.pick("Genes heritable in many clones", ranked.iloc[-1])
    links.filter(has_text=clone).click()
    reader.page.wait_for_selector("body.live[data-ready]")
    reader.settle()
    row, table = (reader.card("Genes").locator(part) for part in (".row[aria-selected=true]", ".table"))
    assert reader.page.title() == clone and row.inner_text().split()[0] == ranked.iloc[-1]
    assert 0 < row.bounding_box()["y"] - table.bounding_box()["y"] < table.bounding_box()["height"]
    reader.resize(PHONE)
    assert reader.misfits() == []
    reader.press("← All clones", role="link")
    reader.page.wait_for_selector("body.cohort[data-ready]")
    reader.close()


def test_the_index_fits_any_screen_and_its_files_hold_every_row(fifty, open_page):
    reader = open_page(fifty / "site" / "index.html")
    for size in SCREENS:
        reader.resize(size)
        assert reader.misfits() == [], size
        assert reader.card("Clones").get_by_role("link").first.bounding_box()["width"] > 40
    assert len(reader.csv("Heritability of pathways")) == len(cohort_table(fifty, "signatures_by_clone"))
    genes = reader.csv("Genes heritable in many clones").set_index("gene")
    assert list(genes.index) == list(cohort_table(fifty, "genes").index)
    assert list(genes["clones"].str.count(", ") + 1) == list(genes["n_heritable"])
