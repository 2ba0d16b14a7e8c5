"""Seconds for each way of using phylovision, beside those of its last release, on 3,000 simulated cells."""

import os
import subprocess
import sys

import anndata
import networkx
import numpy as np
import pandas as pd
import scipy.io
import treedata

from benchmarks.datasets import PHYLOVISION, RELEASE_VERSION, WORK, print_table, released_python, simulated
from benchmarks.speed import measured
from phylovision_cli.inputs.reader import read_dataset
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.settings import Sources

FOLDER = WORK / "ways"
CELLS, CLONES = 3000, 100
FIGURES = [
    {"part": "tree", "color": "cell_type"},
    {"part": "embedding", "color": "module_1"},
    {"part": "pairs"},
    {"part": "correlates", "color": "module_1"},
    {"part": "enrichment", "color": "module_1"},
    {"part": "transitions", "color": "tissue"},
]


def write_other_forms(files):
    data, tree = anndata.read_h5ad(files.expression), read_dataset(Sources(tree=files.tree), Notes()).tree
    (FOLDER / "tenx").mkdir(parents=True)
    data.to_df().T.to_csv(FOLDER / "counts.tsv", sep="\t")
    scipy.io.mmwrite(FOLDER / "tenx" / "matrix.mtx", data.X.T)
    (FOLDER / "tenx" / "barcodes.tsv").write_text("\n".join(data.obs_names))
    (FOLDER / "tenx" / "features.tsv").write_text(
        "".join(f"{gene}\t{gene}\tGene Expression\n" for gene in data.var_names)
    )
    names = [f"node{node}" for node in range(tree.n_nodes)]
    for node, name in zip(tree.leaves, tree.leaf_names, strict=True):
        names[node] = name
    edges = ((names[tree.parent[node]], names[node], {"length": tree.length[node]}) for node in range(1, tree.n_nodes))
    treedata.TreeData(data.X, data.obs, data.var, obst={"tree": networkx.DiGraph(edges)}).write_h5td(FOLDER / "t.h5td")
    logged = data.X.multiply(1e4 / data.X.sum(axis=1)).tocsr().log1p().astype(np.float32)
    anndata.AnnData(logged, data.obs, data.var).write_h5ad(FOLDER / "logged.h5ad")
    some = logged[:, :2000].toarray()
    anndata.AnnData(some - some.mean(axis=0), data.obs, data.var[:2000]).write_h5ad(FOLDER / "centred.h5ad")
    random = np.random.default_rng(0)
    columns = {f"number{n}": random.normal(size=CELLS) for n in range(100)}
    columns |= {f"label{n}": random.choice(list("abcdef"), CELLS) for n in range(100)}
    pd.DataFrame(columns, data.obs_names).to_csv(FOLDER / "columns.tsv", sep="\t")
    sizes = ["--clones", CLONES, "--cells", 60, "--genes", 16_000, "--sets", 42]
    subprocess.run([*PHYLOVISION, "simulate", *map(str, sizes), "-o", FOLDER / "clones"], check=True)


def figure_options(out):
    """Return the command's options for each of the figures."""
    return [
        [*(f"--{name}={value}" for name, value in figure.items()), "-o", out / f"{number}.pdf"]
        for number, figure in enumerate(FIGURES)
    ]


def scripts(files, out):
    paths = {name: str(getattr(files, name)) for name in ("tree", "metadata", "signatures")}
    figures = (f"r.figure({str(out / f'{n}.pdf')!r}, force=True, **{one})" for n, one in enumerate(FIGURES))
    return {
        "`pv.run`": f"import anndata; pv.run(anndata.read_h5ad({str(files.expression)!r}), **{paths})",
        "six figures from Python": "; ".join([f"r = pv.read({str(out / 'r_data')!r}).report()", *figures]),
    }


def ways(files, out):
    rest, page, clones = files.options()[2:], ["-o", out / "other.html", "--force"], FOLDER / "clones"
    many_clones = ["-e", clones / "expression.h5ad", "-t", clones / "trees", "-m", clones / "metadata.tsv"]
    return {
        "`--help`": ["--help"],
        "`check`": ["check", *files.options()],
        "`run` from `.h5ad`": ["run", *files.options(), "-o", out / "r.html", "--force"],
        "`render`": ["render", out / "r_data", "-o", out / "again.html", "--force"],
        "six figures": ["figure", out / "r.html", *(word for one in figure_options(out) for word in one), "--force"],
        "from text": ["run", "-e", FOLDER / "counts.tsv", *rest, *page],
        "from Cell Ranger": ["run", "-e", FOLDER / "tenx", *rest, *page],
        "from TreeData": ["run", "-e", FOLDER / "t.h5td", *rest[2:], *page],
        "logged values": ["run", "-e", FOLDER / "logged.h5ad", *rest, *page],
        "centred values, 2,000 genes": ["run", "-e", FOLDER / "centred.h5ad", *rest, *page],
        "8,000 gene sets, 5,000 cells": [
            "run",
            *simulated(5000, sets=8000).options(),
            "-o",
            out / "sets.html",
            "--force",
        ],
        "200 columns": ["run", *files.options(), "-m", FOLDER / "columns.tsv", *page],
        f"`batch` of {CLONES} clones of 60 cells": ["batch", *many_clones, "-o", out / "batch", "--force"],
    }


def commands(files, out, python, *, is_release):
    """Return the commands that each way takes, by its name."""
    program = [*python, "-m", "phylovision_cli"]
    by_name = {name: [[*program, *words]] for name, words in ways(files, out).items()}
    if is_release:  # it draws one figure at a time
        by_name["six figures"] = [[*program, "figure", out / "r.html", *one, "--force"] for one in figure_options(out)]
    in_python = scripts(files, out).items()
    return by_name | {name: [[*python, "-c", f"import phylovision as pv; {script}"]] for name, script in in_python}


def main():
    files, rows = simulated(CELLS), []
    if not FOLDER.exists():
        write_other_forms(files)
    # The two versions would choose different browsers, and it is they that are to be compared.
    os.environ.setdefault("PHYLOVISION_CHROMIUM", "chromium")
    ours = commands(files, FOLDER / "ours", [sys.executable], is_release=False)
    earlier = commands(files, FOLDER / "released", released_python(), is_release=True)
    for name in ours:
        now, before = (sum(measured(command).seconds for command in side[name]) for side in (ours, earlier))
        rows.append([name, f"{now:.1f}", f"{before:.1f}", f"{before / now:.2f}"])
        print(*rows[-1], file=sys.stderr, flush=True)
    print_table(["Way in", "Seconds", RELEASE_VERSION, "Ratio"], rows)
    for side in ("ours", "released"):
        size = sum(file.stat().st_size for file in (FOLDER / side / "sets_more").iterdir())
        print(f"Side files of the 8,000 sets, {side}: {size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
