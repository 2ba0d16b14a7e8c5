"""Seconds for a report to open, recolour and select, in headless Chromium without WebGL."""

import statistics
import subprocess
import time

import click
from playwright.sync_api import sync_playwright

from benchmarks.datasets import PHYLOVISION, WORK, print_table, simulated
from phylovision_cli.figure.browser import launch_chromium

# From the action until every view has followed, and the frame is on the screen.
TIMED = """async ([kind, round]) => {
  const { store } = phylovision;
  const { tree } = store.catalog;
  const genes = store.payload.namesOf("gene").filter((gene) => store.has(`gene:${gene}`));
  const clades = [...tree.leafCount.keys()].filter((node) => node && tree.leafCount[node] > tree.leaves.length / 20);
  const stop = new AbortController();
  let armed = false;
  const drawn = new Promise((resolve) => store.watch([kind], () => armed && resolve(), stop.signal));
  armed = true;
  const started = performance.now();
  if (kind === "colouring") store.colourBy(`gene:${genes[(round * 37) % genes.length]}`);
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


def measure(browser, report):
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    started = time.perf_counter()
    page.goto(report.as_uri())
    page.wait_for_selector("body[data-ready]", timeout=120_000)
    row = [f"{report.stat().st_size / 1e6:.1f}", f"{time.perf_counter() - started:.1f}"]
    for kind in ("colouring", "selection"):
        row.append(f"{statistics.median(page.evaluate(TIMED, [kind, round_]) for round_ in range(1, 8)):.2f}")
    page.close()
    return row


@click.command(help=__doc__)
@click.option("--cells", default="5000,20000,100000,1000000", show_default=True)
def main(cells):
    reports = {int(size): report_of(simulated(int(size))) for size in cells.split(",")}
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        rows = [[f"{size:,}", *measure(browser, report)] for size, report in reports.items()]
    print_table(["Cells", "MB", "Open", "Recolour", "Select"], rows)


if __name__ == "__main__":
    main()
