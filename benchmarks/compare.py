"""How often Compare calls genes between random groups of cells, and how many planted genes it finds."""

import json
from pathlib import Path

import click
import numpy as np
from playwright.sync_api import sync_playwright
from scipy import stats

from benchmarks.datasets import print_table
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.report.drawing import launch_chromium

TESTS = ("wilcoxon", "welch", "logistic")
PLANTED_GENES = 100
PLANTED_SHIFT = 1.5
"""In SDs of the normal variable in whose order a planted gene's values are dealt: an AUC of 0.86 without ties."""

LOAD = """async () => {
  const { genes } = phylovision.store.catalog;
  const everyCell = new Uint8Array(genes.nCells).fill(1);
  window.blocks = await Promise.all((await genes.packs()).map((pack) => genes.block(pack, everyCell)));
  const common = [];
  for (const { starts, values } of blocks)
    for (let slot = 0; slot + 1 < starts.length; slot++)
      if (starts[slot + 1] - starts[slot] >= phylovision.store.catalog.nCells / 4)
        common.push([...values.subarray(starts[slot], starts[slot + 1])].sort((a, b) => b - a));
  return JSON.stringify([phylovision.store.catalog.nCells, common]);
}"""
P_VALUES = """async (question) => {
  const [inA, test, planted] = JSON.parse(question);
  const { testBlock } = await import("pv/core/differential.js");
  const { pValuesOf } = await import("pv/core/comparison.js");
  const sizeA = inA.filter(Boolean).length;
  const job = { sides: inA.map((one) => (one ? 1 : 2)), sizes: [sizeA, inA.length - sizeA], test, leastCells: 10 };
  const pValues = (block) => testBlock(block, job).map((result) => Object.values(pValuesOf(result, test)));
  return JSON.stringify([blocks.flatMap(pValues), pValues(planted)]);
}"""


def planted_block(common, in_a, random):
    """Genes seen in a quarter of the cells or more, with their values dealt again so that A's tend to be higher."""
    genes = [common[gene] for gene in random.choice(len(common), PLANTED_GENES)]
    orders = (np.argsort(-random.normal(PLANTED_SHIFT * in_a)) for _ in genes)
    return {
        "starts": np.cumsum([0, *map(len, genes)]).tolist(),
        "cells": [int(cell) for values, order in zip(genes, orders, strict=True) for cell in order[: len(values)]],
        "values": [value for values in genes for value in values],
    }


def called(p_values):
    return stats.false_discovery_control(p_values) <= SIGNIFICANT_FDR


def measure(page, n_cells, common, size, test, draws):
    random, false, by_textbook, found = np.random.default_rng(size), [], [], []
    for _ in range(draws):
        in_a = random.permutation(n_cells) < size
        answer = page.evaluate(P_VALUES, json.dumps([in_a.tolist(), test, planted_block(common, in_a, random)]))
        null, planted = map(np.array, json.loads(answer))
        false.append(called(null[:, 0]).sum())
        by_textbook.append(called(null[:, 1]).sum())
        found.append(called(np.append(planted[:, 0], null[:, 0]))[: len(planted)].mean())
    any_false = f"{np.count_nonzero(false)} of {draws}"
    return [any_false, str(max(false)), f"{np.mean(by_textbook):,.1f}", f"{np.mean(found):.0%}"]


@click.command(help=__doc__)
@click.argument("report", type=click.Path(exists=True, path_type=Path))
@click.option("--sizes", default="2,3,6,20,80", show_default=True, help="Of the random group, besides half the cells.")
@click.option("--draws", default=20, show_default=True)
def main(report, sizes, draws):
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        page.goto(report.resolve().as_uri())
        page.wait_for_selector("body[data-ready]")
        n_cells, common = json.loads(page.evaluate(LOAD))
        rows = [
            [str(size), test, *measure(page, n_cells, common, size, test, draws)]
            for size in [*map(int, sizes.split(",")), n_cells // 2]
            for test in TESTS
        ]
    print_table(["Cells", "Test", "Draws with a false gene", "Most", "Mean by the textbook p", "Planted found"], rows)


if __name__ == "__main__":
    main()
