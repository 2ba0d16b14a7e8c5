"""The data that the benchmarks share. Simulations are made once, in a work folder."""

import compileall
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "benchmarks" / ".work"
PHYLOVISION = [sys.executable, "-m", "phylovision_cli"]
RELEASE, RELEASE_VERSION = "ccc7f1f", "0.2.0"
"""These are the commit and the version of the last release, which is timed beside this code."""


@dataclass(frozen=True)
class Files:
    name: str
    expression: Path
    tree: Path
    metadata: Path
    signatures: Path

    def options(self):
        return ["-e", self.expression, "-t", self.tree, "-m", self.metadata, "-s", self.signatures]


def simulated(cells, genes=16_000, sets=50, barcodes=0):
    """Eight of the sets are planted, and the rest random. With `barcodes`, so many clones of that size, and no tree."""
    folder = WORK / (f"simulated-{cells}-{genes}-{sets}" + (f"-{barcodes}" if barcodes else ""))
    if not folder.exists():
        sizes = ["--cells", cells, "--genes", genes, "--sets", sets - 8]
        sizes += ["--barcodes", "--clones", barcodes] if barcodes else []
        subprocess.run([*PHYLOVISION, "simulate", *map(str, sizes), "-o", folder], check=True)
        place_genes(folder / "expression.h5ad")
    names = ("expression.h5ad", "tree.nwk", "metadata.tsv", "signatures.gmt")
    return Files(f"{cells:,} cells, {sets:,} sets", *(folder / name for name in names))


def place_genes(file):
    """Give the invented genes random places on 22 chromosomes, so that copy number is searched as in real data."""
    with h5py.File(file, "r+") as stored:
        var = anndata.io.read_elem(stored["var"])
        place = np.random.default_rng(0).permutation(len(var))
        placed = var.assign(chromosome=pd.Categorical((place % 22 + 1).astype(str)), start=150_000 * (place // 22))
        anndata.io.write_elem(stored, "var", placed)


def released():
    """Return the command of the last release, on this environment's libraries."""
    return [*released_python(), "-m", "phylovision_cli"]


def released_python():
    """Return the command of a Python that imports the last release."""
    folder = WORK / RELEASE
    if not folder.exists():
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True).stdout
        folder.mkdir(parents=True)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        (folder / "templates").rename(folder / "phylovision_cli" / "templates")
    compileall.compile_dir(folder / "phylovision_cli", quiet=1)  # as pip would
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-P"]


def real(folder):
    """The public data sets that `folder` holds, as docs/benchmarks.md describes it."""
    hallmark = folder / "signatures" / "h.all.v5.2.symbols.gmt"
    names = {"CP007": ("cp007/expression.tsv.gz", "cp007/tree.nwk.gz", "cp007/metadata.tsv.gz")}
    for tumour in ("3726_NT_T1", "3513_NT_T4"):
        names[tumour] = tuple(f"kp_tracer/{tumour}.{end}" for end in ("lognorm.tsv.gz", "nwk", "meta.tsv"))
    found = (Files(name, *(folder / file for file in files), hallmark) for name, files in names.items())
    return [files for files in found if files.expression.exists()]


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
