"""Seconds and peak memory of phylovision, its last release and the published tools, on the same data and cores."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import click
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.datasets import PHYLOVISION, RELEASE_VERSION, WORK, print_table, real, released, simulated
from phylovision_cli.model.system import allotted_cores

PEER_CELLS = 5000
"""Past this the peers take too long."""
REPEATS = 3
"""Runs of up to `PEER_CELLS` take seconds, and vary by a tenth, so they are repeated and the median is shown."""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float


@dataclass(frozen=True)
class Run:
    cost: Cost
    stages: dict
    folder: Path


def measured(command):
    """Run a command, and return its elapsed and processor time, and the peak memory of its largest process."""
    started = time.perf_counter()
    with (WORK / "last.log").open("w") as log:
        process = subprocess.Popen([*map(str, command)], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit((WORK / "last.log").read_text()[-3000:])
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, gigabytes)


def run_ours(files, program=PHYLOVISION, folder="reports"):
    page = WORK / folder / f"{files.expression.parent.name}.html"
    cost = measured([*program, "run", *files.options(), "-o", page, "--force"])
    results = page.with_name(f"{page.stem}_data")
    print(
        f"{folder}, {files.name}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} CPU s, {cost.gigabytes:.2f} GB",
        flush=True,
    )
    return Run(cost, json.loads((results / "run.json").read_text())["seconds"], results)


def run_both(files, repeats):
    """Run the last release and this code in turn, and return the median run of each."""
    pairs = [(run_ours(files, released(), "released"), run_ours(files)) for _ in range(repeats)]
    return [sorted(runs, key=lambda run: run.cost.seconds)[repeats // 2] for runs in zip(*pairs, strict=True)]


def against_release(ours, earlier):
    """Return the release's time and memory, and how well our approximations agree with it."""
    densities = (
        pd.read_csv(run.folder / "cells.tsv", sep="\t", low_memory=False)["log_density"] for run in (ours, earlier)
    )
    first, second = (
        set(pd.read_csv(run.folder / "change_scores.tsv", sep="\t")["gene"][:50]) for run in (ours, earlier)
    )
    costs = [*(f"{one:.1f}" for one in earlier.cost), f"{earlier.cost.seconds / ours.cost.seconds:.2f}"]
    return [*costs, f"{pd.Series.corr(*densities):.4f}", len(first & second)]


def run_peer(python, tool, ours):
    out = WORK / "peer.json"
    cost = measured([python, Path(__file__).with_name("peers.py"), tool, ours.folder, allotted_cores(), out])
    stages = json.loads(out.read_text())
    return Run(cost._replace(seconds=sum(stages.values())), stages, ours.folder)


def against_peers(name, ours, python):
    hotspot, palantir = (run_peer(python, tool, ours) for tool in ("hotspot", "palantir"))
    pairs = [
        ("Modules", ours.stages["neighbours"] + ours.stages["modules"], "Hotspot", [hotspot]),
        ("Density", ours.stages["density"], "Palantir, Mellon", [palantir]),
        ("Whole run", ours.cost.seconds, "both", [hotspot, palantir]),
    ]
    for tool, run in (("Hotspot", hotspot), ("Palantir, Mellon", palantir)):
        print(f"{name}, {tool}: " + ", ".join(f"{step} {seconds:.1f} s" for step, seconds in run.stages.items()))
    rows = []
    for what, own, peer, runs in pairs:
        theirs, gigabytes = sum(run.cost.seconds for run in runs), max(run.cost.gigabytes for run in runs)
        rows.append([name, what, f"{own:.1f}", peer, f"{theirs:.1f}", f"{theirs / own:.1f}", f"{gigabytes:.1f}"])
    return rows


def recovery(files, run):
    """Planted heritable genes found, their modules' adjusted Rand index, and NaN in per-cell and per-gene results."""
    truth = files.expression.with_name("truth_genes.tsv")
    if not truth.exists():
        return ["", "", ""]
    genes, cells = (pd.read_csv(run.folder / name, sep="\t", low_memory=False) for name in ("genes.tsv", "cells.tsv"))
    planted = genes.merge(pd.read_csv(truth, sep="\t")).query("program.str.match('heritable|liver', na=False)")
    rand = adjusted_rand_score(planted["program"], planted["module"].fillna(0))
    nans = cells.isna().sum().sum() + genes[["c", "z", "p_value", "fdr"]].isna().sum().sum()
    return [f"{(planted['fdr'] <= 0.05).mean():.0%}", f"{rand:.2f}", nans]


@click.command(help=__doc__)
@click.option("--peers", type=Path, help="The Python of the peers' environment.")
@click.option("--data", type=Path, help="The folder of public data, for CP007.")
@click.option("--cells", default="5000,20000,100000,1000000", show_default=True)
def main(peers, data, cells):
    WORK.mkdir(exist_ok=True)
    sizes = [int(size) for size in cells.split(",")]
    small = [*(real(data)[:1] if data else []), *(simulated(size) for size in sizes if size <= PEER_CELLS)]
    others = [simulated(size) for size in sizes if size > PEER_CELLS]
    runs, earlier, ratios = {}, {}, []
    for files in small + others:
        earlier[files], runs[files] = run_both(files, REPEATS if files in small else 1)
    if peers:
        against_peers("To warm their start-up", runs[small[0]], peers)
        ratios = [row for files in small for row in against_peers(files.name, runs[files], peers)]
    print(f"\n{allotted_cores()} cores\n")
    print_table(["Data", "Stage", "Our s", "Peer", "Peer s", "Ratio", "Peer GB"], ratios)
    stages = dict.fromkeys(stage for run in runs.values() for stage in run.stages)
    rows = [[stage, *(f"{run.stages.get(stage, 0):.1f}" for run in runs.values())] for stage in stages]
    for place, name in enumerate(["**whole run**", "CPU seconds", "peak GB"]):
        rows.append([name, *(f"{run.cost[place]:.1f}" for run in runs.values())])
    checks = (against_release(run, earlier[files]) + recovery(files, run) for files, run in runs.items())
    of_release = ("whole run", "CPU seconds", "peak GB", "ratio", "r of density", "of top 50 changing")
    names = [
        *(f"{RELEASE_VERSION}: {name}" for name in of_release),
        "planted genes found",
        "modules' Rand index",
        "NaN",
    ]
    rows += [[name, *values] for name, values in zip(names, zip(*checks, strict=True), strict=True)]
    print_table(["Seconds", *(files.name for files in runs)], rows)
    if peers:
        differences = run_peer(peers, "pycea", runs[small[0]]).stages
        for name, difference in differences.items():
            print(f"Against pycea on {small[0].name}, largest relative difference in {name}: {difference:.1e}")
        correlation = run_peer(peers, "mellon", runs[small[-1]]).stages["correlation"]
        print(f"Density against Mellon's, on {small[-1].name}: r = {correlation:.4f}")


if __name__ == "__main__":
    main()
