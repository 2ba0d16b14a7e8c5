"""Matches modules across clones by their shared genes. A group of matched modules is a program."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster import hierarchy

from phylovision_cli.model.arrays import Array

LEAST_JACCARD = 0.2
MOST_MODULES = 5000


def matched_modules(members: pd.DataFrame) -> pd.DataFrame:
    """Each clone's modules, with a program number that modules of like genes share. Commoner programs come first."""
    modules = members.groupby(["sample", "module"], sort=False).size().rename("n_genes").reset_index()
    # Modules are numbered strongest first, so a cap on the pairs to compare costs each clone its weakest.
    modules = modules.loc[
        modules.groupby("sample").cumcount().sort_values(kind="stable").index[:MOST_MODULES].sort_values()
    ]
    modules = modules.reset_index(drop=True)
    own = members.merge(modules.reset_index(), on=["sample", "module"])
    label = pd.Series(_cluster_by_overlap(own["index"].to_numpy(), pd.factorize(own["gene"])[0], len(modules)))
    spread = modules.groupby(label).agg(clones=("sample", "nunique"), genes=("n_genes", "sum"))
    rank = {
        old: new + 1
        for new, old in enumerate(spread.sort_values(["clones", "genes"], ascending=False, kind="stable").index)
    }
    return modules.assign(program=label.map(rank)).sort_values("program", kind="stable")


def _cluster_by_overlap(module: Array, gene: Array, n_modules: int) -> Array:
    """Average linkage on the Jaccard index."""
    if n_modules < 2:
        return np.zeros(n_modules, dtype=np.int64)
    membership = sparse.csr_array((np.ones(len(gene), dtype=np.float32), (module, gene)))
    shared = (membership @ membership.T).toarray()
    jaccard = shared / (np.add.outer(shared.diagonal(), shared.diagonal()) - shared)
    linkage = hierarchy.linkage(1 - jaccard[np.triu_indices(n_modules, 1)], "average")
    return np.asarray(hierarchy.fcluster(linkage, 1 - LEAST_JACCARD, "distance"))


def recurring_programs(modules: pd.DataFrame, members: pd.DataFrame, enriched: pd.DataFrame) -> pd.DataFrame:
    """Those found in two clones or more, with the genes of most of those clones and the best signature of half."""
    rows = []
    best = enriched.drop_duplicates(["sample", "module"])
    for program, own in modules.groupby("program"):
        if (n_clones := own["sample"].nunique()) > 1:
            genes, names = (
                own.merge(table, on=["sample", "module"])[column].value_counts()
                for table, column in ((members, "gene"), (best, "signature"))
            )
            core = genes.index[genes > n_clones / 2]
            signature = next(iter(names.index[names >= max(n_clones / 2, 2)]), None)
            n_coherent = own["sample"][own["coherent"]].nunique()
            rows.append((program, n_clones, signature, len(core), " ".join(core), n_coherent))
    return pd.DataFrame(rows, columns=["program", "n_clones", "signature", "n_core_genes", "core_genes", "n_coherent"])
