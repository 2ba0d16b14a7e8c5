"""Seconds for a report to open, recolour and select, in headless Chromium without WebGL.

Recolouring by a gene in the page, and selecting, are medians of seven. The last two columns are the slowest of seven
genes from side files, the first of which also has to find them.
"""

import statistics
import subprocess
import time

import click
from playwright.sync_api import sync_playwright

from benchmarks.datasets import PHYLOVISION, WORK, print_table, simulated
from phylovision_cli.outputs.side_files import side_files_in, side_folder_of
from phylovision_cli.report.drawing import launch_chromium
from tests.browser.host import served
from tests.browser.reader import Reader

# From the action until every view has followed, and the frame is on the screen.
TIMED = """async ([action, round]) => {
  const { store } = phylovision;
  const { tree } = store.catalog;
  const kind = action === "select" ? "selection" : "colouring";
  // For side files: the genes seen in most cells, which are the slowest, and all in different files.
  const { names } = store.catalog.genes;
  const seen = await store.catalog.genes.detected();
  const isBeside = (place) => !store.payload.inPage.locate("gene", names[place]);
  const places = [...names.keys()].filter((place) => isBeside(place) === (action === "side"));
  if (action === "side") places.sort((first, second) => seen[second] - seen[first]);
  const gene = names[places[action === "side" ? round : (round * 37) % places.length]];
  if (kind === "colouring" && gene === undefined) return null;
  const clades = [...tree.leafCount.keys()].filter((node) => node && tree.leafCount[node] > tree.leaves.length / 20);
  const stop = new AbortController();
  let armed = false;
  const drawn = new Promise((resolve) => store.watch([kind], () => armed && resolve(), stop.signal));
  armed = true;
  const started = performance.now();
  if (kind === "colouring") store.colourBy(`gene:${gene}`);
  else store.selectClade(clades[round % clades.length]);
  await drawn;
  await store.settled();
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  stop.abort();
  return (performance.now() - started) / 1000;
}"""


def report_of(files):
    """The one that `make bench` left, if there is one."""
    page = WORK / "reports" / f"{files.expression.parent.name}.html"
    if not page.exists():
        subprocess.run([*PHYLOVISION, "run", *files.options(), "-o", page, "--force"], check=True, capture_output=True)
    return page


def opened(browser, address):
    """Open a report and go on to Explore, since its views are not drawn while Findings is on show."""
    reader = Reader(browser, address)
    reader.settle()
    return reader.page


def timed(page, action, summary):
    seconds = [page.evaluate(TIMED, [action, round_]) for round_ in range(1, 8)]
    return "" if None in seconds else f"{summary(seconds):.2f}"


def measure(browser, report):
    started = time.perf_counter()
    with opened(browser, report.as_uri()) as page:
        seconds = time.perf_counter() - started
        n_genes = page.evaluate("phylovision.store.payload.inPage.count('gene')")
        side_bytes = sum(file.stat().st_size for file in side_files_in(side_folder_of(report)))
        row = [f"{report.stat().st_size / 1e6:.1f}", f"{n_genes:,}", f"{side_bytes / 1e6:,.0f}", f"{seconds:.1f}"]
        row += [timed(page, action, statistics.median) for action in ("page", "select")]
    with served(report.parent) as host:
        for address in (report.as_uri(), f"{host}/{report.name}"):
            with opened(browser, address) as page:
                row.append(timed(page, "side", max))
    return row


@click.command(help=__doc__)
@click.option("--cells", default="5000,20000,100000,1000000", show_default=True)
def main(cells):
    reports = {int(size): report_of(simulated(int(size))) for size in cells.split(",")}
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        rows = [[f"{size:,}", *measure(browser, report)] for size, report in reports.items()]
    print_table(
        ["Cells", "MB", "Its genes", "Side MB", "Open", "Recolour", "Select", "From a folder", "From a host"], rows
    )


if __name__ == "__main__":
    main()
