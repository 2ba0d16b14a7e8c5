"""What recurs across clones."""

from collections.abc import Container

import numpy as np
import pandas as pd
from scipy import sparse, stats
from scipy.cluster import hierarchy

from phylovision_cli.analysis.kernels.significance import false_discovery_rate
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.settings import SIGNIFICANT_FDR

Tables = dict[str, pd.DataFrame]
LEAST_JACCARD = 0.2
MOST_MODULES = 5000
_CLEAR_P = 0.01
_RIVAL = ["confounded", "rival"]


def compare_clones(clones: dict[str, Tables], gene_fdr: float, repeats: Container[str] = ()) -> Tables:
    """The clones in `repeats` are listed, but not counted."""
    counted = {name: tables for name, tables in clones.items() if name not in repeats}
    by_clone = _stacked(
        clones,
        "signatures",
        ["signature", "c_prime", "c_prime_adjusted", "p_value", "fdr", "p_like_expression", *_RIVAL],
    )
    signatures = by_clone[by_clone["sample"].isin(list(counted))]
    beyond_expression = signatures["p_like_expression"] < _CLEAR_P
    genes = _stacked(counted, "genes", ["gene", "z", "fdr", *_RIVAL])
    members = _stacked(counted, "module_genes", ["module", "gene"])
    enrichment = _stacked(counted, "enrichment", ["module", "signature", "fdr"])
    modules = _matched_modules(members).merge(_stacked(counted, "modules", ["module", "coherent", *_RIVAL]))
    modules["coherent"] = modules["coherent"].astype("boolean").fillna(False)
    coherent = modules[modules["coherent"]].astype({"program": str})
    return {
        "signatures": _recurrence(signatures, "signature", SIGNIFICANT_FDR, "c_prime").join(
            beyond_expression.groupby(signatures["signature"]).sum().rename("n_beyond_expression"), on="signature"
        ),
        "signatures_by_clone": by_clone,
        "genes": _recurrence(genes, "gene", gene_fdr, "z").query("n_heritable > 0"),
        "programs": _programs(modules, members, enrichment[enrichment["fdr"] < SIGNIFICANT_FDR]),
        "modules_by_clone": modules,
        "rivals": _rivals({"signature": signatures, "gene": genes, "program": coherent}),
        "plasticity": _stacked(clones, "plasticity", ["variable", "changes", "shuffled_changes", "ratio_to_shuffled"]),
    }


def _stacked(clones: dict[str, Tables], name: str, columns: list[str]) -> pd.DataFrame:
    parts = [
        tables[name][columns].assign(sample=sample) for sample, tables in clones.items() if len(tables.get(name, ()))
    ]
    table = (
        pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["sample", *columns], dtype=np.float64)
    )
    names = [column for column in ("sample", "signature", "gene", "module", "variable", "rival") if column in table]
    return table[["sample", *columns]].astype(dict.fromkeys(names, object))


def _recurrence(table: pd.DataFrame, what: str, fdr: float, statistic: str) -> pd.DataFrame:
    """In how many clones each is heritable, and how strongly in those; the commonest first.

    Among many clones a few false findings coincide, so the count gets a p-value. In each clone, the chance of a false
    one is at most the FDR times the share that passed.
    """
    heritable, by_clone = table["fdr"] <= fdr, table["sample"]
    n_passed, n_tested = heritable.groupby(by_clone).transform("sum"), table["fdr"].groupby(by_clone).transform("count")
    chance = fdr * n_passed.clip(lower=1) / n_tested.clip(lower=1)
    flags = table.assign(heritable=heritable, strength=table[statistic].where(heritable), chance=chance)
    summary = flags.groupby(what).agg(
        n_heritable=("heritable", "sum"),
        n_tested=("fdr", "count"),
        n_confounded=("confounded", "sum"),
        **{f"median_{statistic}": ("strength", "median")},
        overall=(statistic, "median"),
        by_chance=("chance", "sum"),
    )
    summary["p_value"] = stats.poisson.sf(
        summary["n_heritable"].astype(int) - 1, summary.pop("by_chance").astype(float)
    )
    summary["fdr"] = false_discovery_rate(summary["p_value"])
    order = ["n_heritable", f"median_{statistic}", "overall"]
    return summary.sort_values(order, ascending=False, kind="stable").drop(columns="overall").reset_index()


def _rivals(by_kind: Tables) -> pd.DataFrame:
    """In how many clones each column confounds each signature, gene and program; the commonest first."""
    columns = ["sample", "kind", "name", "rival"]
    parts = [
        table[table["confounded"].astype(bool)].assign(kind=kind, name=table[kind]) for kind, table in by_kind.items()
    ]
    rows = pd.concat([part[columns].astype(object) for part in parts]).dropna().drop_duplicates()
    counts = rows.groupby(columns[1:]).size().rename("n_clones").reset_index()
    return counts.sort_values("n_clones", ascending=False, kind="stable", ignore_index=True)


def _matched_modules(members: pd.DataFrame) -> pd.DataFrame:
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


def _programs(modules: pd.DataFrame, members: pd.DataFrame, enriched: pd.DataFrame) -> pd.DataFrame:
    """Those found in two clones or more, with the genes and the best signature of at least half of their modules."""
    rows = []
    best = enriched.drop_duplicates(["sample", "module"])
    for program, own in modules.groupby("program"):
        if (n_clones := own["sample"].nunique()) > 1:
            genes, names = (
                own.merge(table, on=["sample", "module"])[column].value_counts()
                for table, column in ((members, "gene"), (best, "signature"))
            )
            core = genes.index[genes >= n_clones / 2]
            signature = next(iter(names.index[names >= max(n_clones / 2, 2)]), None)
            n_coherent = own["sample"][own["coherent"]].nunique()
            rows.append((program, n_clones, signature, len(core), " ".join(core), n_coherent))
    return pd.DataFrame(rows, columns=["program", "n_clones", "signature", "n_core_genes", "core_genes", "n_coherent"])
