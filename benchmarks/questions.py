"""Seconds of the stages that answer a lab's own questions, at 5,000 and 100,000 cells."""

import json

import pandas as pd

from benchmarks.datasets import PHYLOVISION, WORK, print_table, simulated
from benchmarks.speed import measured

SIZES = (5000, 100_000)
CELLS_IN_A_CLONE = 10
ROWS_OF_A_SHEET = 10
TRAITS = ["--trait", "invasiveness", "--trait", "tissue"]


def stages(*arguments):
    """Run with these arguments, and return the seconds of each stage and the peak memory in GB."""
    page = WORK / "reports" / "questions.html"
    cost = measured([*PHYLOVISION, "run", *arguments, "--skip", "density", "-o", page, "--force"])
    return json.loads((page.with_name("questions_data") / "run.json").read_text())["seconds"], cost.gigabytes


def sheet_of(files):
    """Write a sample sheet whose rows all hold copies of one clone's files, and return its path."""
    rows = []
    for row in range(ROWS_OF_A_SHEET):
        copy = files.expression.with_name(f"copy_{row}.h5ad")
        copy.write_bytes(files.expression.read_bytes())
        rows.append({"sample": f"tumour_{row}", "expression": copy, "tree": files.tree})
    pd.DataFrame(rows).to_csv(sheet := files.expression.with_name("sheet.tsv"), sep="\t", index=False)
    return sheet


def seconds_at(n_cells):
    """Return the seconds of each piece of work at this size, by its name."""
    on_a_tree, gigabytes = stages(*simulated(n_cells).options(), *TRAITS)
    clones = simulated(CELLS_IN_A_CLONE, genes=600, barcodes=n_cells // CELLS_IN_A_CLONE)
    design = ["--clones", "barcode", "--time", "day", "--skip", "modules"]
    on_clones, _ = stages("-e", clones.expression, "-m", clones.metadata, *design)
    sheet = sheet_of(simulated(n_cells // ROWS_OF_A_SHEET))
    return {
        "Two traits, a number and a label of three levels": on_a_tree["trait"],
        "Copy number": on_a_tree["copy number"],
        "Plasticity, with the rates of change": on_a_tree["plasticity"],
        "Fitness, expansions and routes": on_a_tree["dynamics"],
        "Shared states and arrivals": on_a_tree["shared states"],
        "Peak GB of that run, without density": gigabytes,
        "Closer fates, in clones of ten cells": on_clones["clones"],
        "Fate bias": on_clones["fate bias"],
        "`check --forest`, joining ten matrices": measured([*PHYLOVISION, "check", "--forest", sheet]).seconds,
    }


if __name__ == "__main__":
    columns = [seconds_at(size) for size in SIZES]
    rows = [[name, *(f"{column[name]:.1f}" for column in columns)] for name in columns[0]]
    print_table(["Seconds", *(f"{size:,} cells" for size in SIZES)], rows)
