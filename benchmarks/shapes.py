"""CPU time of whole runs on awkward inputs, each against a milder one: wide roots, many levels, and many clones."""

import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import PHYLOVISION, print_table, simulated


def star(cells):
    """All cells hang from the root, but for one pair. With no clade at all, the tree's stages would not run."""
    return f"(({cells[0]},{cells[1]}),{','.join(cells[2:])});"


def balanced(cells):
    clades = list(cells)
    while len(clades) > 1:
        clades = [f"({','.join(clades[start : start + 3])})" for start in range(0, len(clades), 3)]
    return f"{clades[0]};"


def cpu_seconds(options):
    with tempfile.TemporaryDirectory() as folder:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([*PHYLOVISION, "run", *options, "--threads", "1", "-o", f"{folder}/report.html"], check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def on_tree(shape, n_cells, n_levels):
    """Of `run` on a tree, a column of labels and a column of numbers."""
    random, cells = np.random.default_rng(0), [f"cell{number}" for number in range(n_cells)]
    labels = [f"type{level}" for level in random.permutation(n_cells) % n_levels]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "tree.nwk").write_text(shape(cells))
        columns = {"cell": cells, "label": labels, "score": random.random(n_cells)}
        pd.DataFrame(columns).to_csv(folder / "cells.csv", index=False)
        return cpu_seconds(["-t", folder / "tree.nwk", "-m", folder / "cells.csv", "--categorical", "label"])


def with_expression(n_cells, clone_size=None):
    """On a simulated tree, or on barcoded clones of that size, with every stage that the design allows."""
    if clone_size is None:
        return cpu_seconds(simulated(n_cells).options())
    files = simulated(clone_size, barcodes=n_cells // clone_size)
    design = ["--clones", "barcode", "--time", "day", "--compare", "treatment", "--replicate", "animal"]
    return cpu_seconds(["-e", files.expression, "-m", files.metadata, "-s", files.signatures, *design])


PAIRS = {
    "1,000 levels against 100, on 3,000 cells": ((on_tree, balanced, 3000, 1000), (on_tree, balanced, 3000, 100)),
    "A star of 100,000 cells against 10,000": ((on_tree, star, 100_000, 5), (on_tree, star, 10_000, 5)),
    "5,000 clones of ten against one tree of 50,000": ((with_expression, 50_000, 10), (with_expression, 50_000)),
}


def main():
    rows = []
    for name, pair in PAIRS.items():
        awkward, mild = (measure(*inputs) for measure, *inputs in pair)
        rows.append([name, f"{awkward:.1f}", f"{mild:.1f}", f"{awkward / mild:.1f}"])
    print_table(["Inputs", "CPU s", "Against", "Ratio"], rows)


if __name__ == "__main__":
    main()
