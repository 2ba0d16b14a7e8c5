"""Matches modules across the clones of a batch by their shared genes.

The tables number each group of matched modules as a `program`. Sentences call it that only if it is coherent in several
clones. Otherwise they call it a change of copy number if it is one in half of its clones, or a set of inherited genes.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster import hierarchy

from phylovision_cli.analysis.columns import RIVAL
from phylovision_cli.analysis.inheritance.copy_number.compare import CHANGE_IN_A_CLONE
from phylovision_cli.analysis.inheritance.modules.cohort_card import recurring_card
from phylovision_cli.analysis.inheritance.modules.outputs import ENRICHMENT, MODULE_GENES, MODULES
from phylovision_cli.analysis.recurrence import (
    Recurrence,
    Recurs,
    count_rivals,
    doubt_of_rivals,
    leading_rivals,
    rivals_of,
    with_rivals,
)
from phylovision_cli.model.analysis import Cohort, Comparison, Options, Tables
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.card import Bar
from phylovision_cli.model.claim import About, Claim, Doubt, Question
from phylovision_cli.model.declarations import COUNT, FLAG, TEXT, Table
from phylovision_cli.model.settings import SIGNIFICANT_FDR

LEAST_JACCARD = 0.2
MOST_MODULES = 5000


def matched_modules(members: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each module of each clone, with a `program` number that modules of like genes share.

    `members` has the columns `sample`, `module` and `gene`. Programs found in more clones have lower numbers.
    """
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
    """Return a cluster number for each module, by average linkage on the Jaccard index of their genes."""
    if n_modules < 2:
        return np.zeros(n_modules, dtype=np.int64)
    membership = sparse.csr_array((np.ones(len(gene), dtype=np.float32), (module, gene)))
    shared = (membership @ membership.T).toarray()
    jaccard = shared / (np.add.outer(shared.diagonal(), shared.diagonal()) - shared)
    linkage = hierarchy.linkage(1 - jaccard[np.triu_indices(n_modules, 1)], "average")
    return np.asarray(hierarchy.fcluster(linkage, 1 - LEAST_JACCARD, "distance"))


def recurring_programs(modules: pd.DataFrame, members: pd.DataFrame, enriched: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each program that is found in two clones or more.

    Its core genes are those in more than half of those clones. Its signature, if any, is the best match in at least
    half of them, and in two or more. If it is a change of copy number in half of them, the commonest is named.
    """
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
            changes = own.dropna(subset="copy_number").drop_duplicates("sample")["copy_number"]
            change = changes.mode()[0] if len(changes) >= n_clones / 2 else None
            rows.append((program, n_clones, signature, len(core), " ".join(core), n_coherent, change))
    return pd.DataFrame(rows, columns=list(PROGRAMS.columns))


PROGRAMS = Table(
    "programs",
    {
        "program": COUNT,
        "n_clones": COUNT,
        "signature": TEXT,
        "n_core_genes": COUNT,
        "core_genes": TEXT,
        "n_coherent": COUNT,
        "copy_number": CHANGE_IN_A_CLONE,
    },
)
BY_CLONE = Table(
    "modules_by_clone",
    {
        "sample": TEXT,
        "module": TEXT,
        "n_genes": COUNT,
        "program": COUNT,
        "coherent": FLAG,
        "confounded": FLAG,
        "rival": RIVAL,
        "variable": TEXT,
        "copy_number": CHANGE_IN_A_CLONE,
    },
)
PROGRAM_RIVALS = rivals_of(PROGRAMS, "program")


def _compare(cohort: Cohort) -> Tables:
    members = cohort.stacked(MODULE_GENES, ["module", "gene"])
    enrichment = cohort.stacked(ENRICHMENT, ["module", "signature", "fdr"])
    described = with_rivals(cohort, MODULES, ["module", "coherent", "confounded", "rival", "variable", "copy_number"])
    modules = matched_modules(members).merge(described)
    modules["coherent"] = modules["coherent"].astype("boolean").fillna(False)
    return {
        PROGRAMS: recurring_programs(modules, members, enrichment[enrichment["fdr"] < SIGNIFICANT_FDR]),
        BY_CLONE: modules,
        PROGRAM_RIVALS: count_rivals(modules, "program"),
    }


def _overview(tables: Tables, _options: Options) -> tuple[int]:
    return (len(tables[MODULES]),)


@dataclass(frozen=True)
class RecurringProgram(Recurs):
    """Says that a module of inherited genes recurs in several clones of a batch, as a program or as a mere set."""

    kind = "module"
    program: int
    module: Recurrence
    """This describes the matched modules, which are named after two of their core genes."""
    n_coherent: int
    signature: str | None
    change: str | None
    """If the modules are mostly copy number in half of their clones or more, this names the commonest change."""

    @property
    def noun(self) -> str:
        """Return what the modules are called: "change", "program" or "set"."""
        return "change" if self.change else "program" if self.n_coherent > 1 else "set"

    def about(self) -> Iterator[About]:
        yield About(self.kind, f"program_{self.program}")
        if self.change:
            yield About("module_copy_number", f"program_{self.program}", self.change)
        if self.signature:
            yield About("enrichment", f"program_{self.program}", self.signature)

    def bars(self) -> list[Bar]:
        variable = f"{self.noun}:{self.module.name}"
        return [Bar(next(self.about()), self.grade, self.module.n_heritable, variable=variable, detail=self.module)]


def _claims(tables: Tables, options: Options) -> Iterator[Claim]:
    """Yield a claim on the program that is coherent in most clones or, failing that, on the commonest set of genes.

    Genes that only mark clades can recur too, since well-expressed genes are the heritable ones everywhere. So a set
    that is not coherent in several clones is only suggestive.
    """
    if options["gene_test"] == "hotspot":  # its p-values are too small, and the same genes pass them in every clone
        return
    coherent, modules = tables[PROGRAMS].query("n_coherent > 1"), tables[BY_CLONE]
    coherent = coherent[coherent["copy_number"].isna()]
    for row in (coherent.nlargest(1, "n_coherent") if len(coherent) else tables[PROGRAMS][:1]).itertuples():
        signature, change = (None if pd.isna(text) else text for text in (row.signature, row.copy_number))
        rivals = leading_rivals(tables[PROGRAM_RIVALS], "program", row.program)
        doubt = doubt_of_rivals(rivals, row.n_coherent) if len(coherent) else Doubt.RIVAL if change else Doubt.DRIFT
        name = "/".join(row.core_genes.split()[:2]) or f"no. {row.program}"
        clones = frozenset(modules["sample"][modules["program"] == row.program])
        module = Recurrence(name, row.n_clones, None, rivals, doubt, clones)
        yield RecurringProgram(row.program, module, row.n_coherent, signature, change, doubt=doubt)


COMPARISON = Comparison(
    reads=(MODULES, MODULE_GENES, ENRICHMENT),
    makes=(PROGRAMS, BY_CLONE, PROGRAM_RIVALS),
    run=_compare,
    question=Question.RECURRING,
    claims=_claims,
    card=recurring_card,
    overview_columns={"n_modules": COUNT},
    overview=_overview,
)
