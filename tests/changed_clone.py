"""Makes a small tumour of human genes, in whose clades chromosomes are gained and lost."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.expression import Expression
from tests.support import FAST, ROOT, run
from tests.trees import tree_of

POSITIONS = ROOT / "phylovision_cli" / "analysis" / "inheritance" / "copy_number"
N_CELLS = 256
GAINED, LOST, ACTIVE = slice(0, 64), slice(128, 160), slice(192, 256)
"""These cells of the tumour have gained 1q, have lost chromosome 3, and run a program of scattered genes."""


@cache
def table_of(species):
    return pd.read_csv(POSITIONS / f"{species}.tsv.gz", sep="\t", dtype={"chrom": str}, keep_default_na=False)


@cache
def some_genes():
    """Return every seventh human gene, in genome order."""
    return table_of("human").drop_duplicates("symbol")[::7].reset_index(drop=True)


def on(region):
    """Return the mask of `some_genes` on a chromosome or an arm, such as "3" or "1q"."""
    genes = some_genes()
    return ((genes["chrom"] == region) | (genes["chrom"] + genes["arm"] == region)).to_numpy()


def balanced_tree(n_cells=N_CELLS):
    return tree_of([-1] + [node // 2 for node in range(2 * n_cells - 2)])


def clones(sizes):
    """Return a forest of barcodes, with clones of these sizes."""
    parents = [-1, *[0] * len(sizes), *np.repeat(1 + np.arange(len(sizes)), sizes)]
    return replace(tree_of(parents), is_forest=True)


def dataset_of(changes=(), tree=None, seed=0):
    """Return Poisson counts of uneven depth, in which each change `(cells, genes, fold)` multiplies the rates."""
    random, genes, tree = np.random.default_rng(seed), some_genes(), tree or balanced_tree()
    rates = np.outer(random.lognormal(0, 0.3, tree.n_leaves), random.lognormal(0, 0.8, len(genes)))
    for cells, chosen, fold in changes:
        rates[np.ix_(np.arange(tree.n_leaves)[cells], np.flatnonzero(chosen))] *= fold
    expression = Expression(pd.Index(genes["symbol"]), sparse.csc_array(random.poisson(rates)))
    return Dataset(pd.Index(tree.leaf_names), tree, expression)


def program_genes():
    """Return the mask of 40 genes that lie scattered, and on neither changed chromosome."""
    scattered = np.flatnonzero(~on("1") & ~on("3"))[::55][:40]
    return np.isin(np.arange(len(some_genes())), scattered)


def tumour(runs):
    """Return the run of the tumour, with a pathway of gained genes and one of the program's."""

    def make(to):
        activity = np.exp(np.random.default_rng(1).normal(0, 0.5, (N_CELLS, 1)))
        activity[ACTIVE] *= 3
        data = dataset_of([(GAINED, on("1q"), 2), (LOST, on("3"), 0.5), (slice(None), program_genes(), activity)])
        genes, clades = data.expression.genes, list(data.cells)
        names = {"obs": pd.DataFrame(index=data.cells), "var": pd.DataFrame(index=genes.rename(None))}
        AnnData(data.expression.stored().tocsr(), **names).write_h5ad(to / "counts.h5ad")
        while len(clades) > 1:
            clades = [f"({first}:1,{second}:1)" for first, second in zip(clades[::2], clades[1::2], strict=True)]
        (to / "tree.nwk").write_text(clades[0] + ";")
        sets = {"ON_1Q": genes[on("1q")][::3], "SCATTERED": genes[program_genes()]}
        (to / "sets.gmt").write_text("".join("\t".join([name, "", *its]) + "\n" for name, its in sets.items()))
        files = ["-e", to / "counts.h5ad", "-t", to / "tree.nwk", "-s", to / "sets.gmt"]
        return run(to / "tumour.html", *files, *FAST)

    return runs.once("tumour", make)
