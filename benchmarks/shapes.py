"""CPU time of whole runs on awkward inputs, each against a milder one: wide roots, and columns of many levels."""

import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import PHYLOVISION, print_table


def star(cells):
    """All cells hang from the root, but for one pair. With no clade at all, the tree's stages would not run."""
    return f"(({cells[0]},{cells[1]}),{','.join(cells[2:])});"


def balanced(cells):
    clades = list(cells)
    while len(clades) > 1:
        clades = [f"({','.join(clades[start : start + 3])})" for start in range(0, len(clades), 3)]
    return f"{clades[0]};"


def cpu_seconds(shape, n_cells, n_levels):
    """Of `run` on a tree, a column of labels and a column of numbers."""
    random, cells = np.random.default_rng(0), [f"cell{number}" for number in range(n_cells)]
    labels = [f"type{level}" for level in random.permutation(n_cells) % n_levels]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "tree.nwk").write_text(shape(cells))
        columns = {"cell": cells, "label": labels, "score": random.random(n_cells)}
        pd.DataFrame(columns).to_csv(folder / "cells.csv", index=False)
        options = ["-t", "tree.nwk", "-m", "cells.csv", "--categorical", "label", "--threads", "1", "-o", "report.html"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([*PHYLOVISION, "run", *options], cwd=folder, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


PAIRS = {
    "1,000 levels against 100, on 3,000 cells": ((balanced, 3000, 1000), (balanced, 3000, 100)),
    "A star of 100,000 cells against 10,000": ((star, 100_000, 5), (star, 10_000, 5)),
}


def main():
    rows = []
    for name, pair in PAIRS.items():
        awkward, mild = (cpu_seconds(*inputs) for inputs in pair)
        rows.append([name, f"{awkward:.1f}", f"{mild:.1f}", f"{awkward / mild:.1f}"])
    print_table(["Inputs", "CPU s", "Against", "Ratio"], rows)


if __name__ == "__main__":
    main()
