import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.batch.batches import clone_output, cohort_table, shared_matrix
from tests.browser.reader import Reader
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
    assert reader.page.locator("#summary li").first.inner_text().startswith("PLANTED_HERITABLE_A is heritable in 2")
    assert reader.rows("Modules that recur")[0][2] == "PLANTED_HERITABLE_A"
    planted = (fifty / "in" / "truth_genes.tsv").read_text()
    assert all(f"{row[0]}\theritable_a" in planted for row in reader.rows("Genes heritable in many clones")[:10])
    box = reader.card("Heritability of signatures").locator("canvas").bounding_box()
    title, figures = reader.tooltip((box["x"] + 600, box["y"] + 74))
    name, clone = title.split(" in ")
    assert figures.startswith(
        f"C′ {clone_output(fifty, clone).table('signatures', 0)['c_prime'][name]:.2f}".replace("-", "−")
    )
    ratios = reader.csv("Plasticity").query("variable == 'tissue'").set_index("sample")["ratio_to_shuffled"]
    assert list(ratios.index[ratios < 0.5]) == [f"clone{number}1" for number in range(5)]
    assert (
        f"{{{{7*7}}}}<b> failed: {{{{7*7}}}}<b>.nwk: 1 leaf name repeated: '{HOSTILE[0]}'"
        in reader.page.locator(".causes").inner_text()
    )


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def test_the_site_can_be_hosted_as_it_is(fifty, browser):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=fifty / "site")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        reader = Reader(browser, f"http://127.0.0.1:{server.server_port}/")
        reader.press("Heritable genes", "Clones")
        best = cohort_table(fifty, "clones")["n_heritable_genes"].idxmax()
        assert reader.rows("Clones")[0][0] == best
        reader.press(best, "Clones", "link")
        reader.page.wait_for_selector("body.live[data-ready]")
        assert reader.page.title() == best and reader.js("store.catalog.nCells") == 120
        reader.page.go_back()
        heatmap = reader.card("Heritability of signatures").locator("canvas")
        heatmap.scroll_into_view_if_needed()
        reader.settle()
        point = heatmap.bounding_box()["x"] + 600, heatmap.bounding_box()["y"] + 74
        name, clone = reader.tooltip(point)[0].split(" in ")
        reader.page.mouse.click(*point)
        reader.page.wait_for_selector("body.live[data-ready]")
        assert [reader.page.title(), reader.js("state.colour")] == [clone, f"signature:{name}"]
        reader.close()
        server.shutdown()
