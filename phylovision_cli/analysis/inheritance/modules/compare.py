"""Which genes and programs are heritable in many clones."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.analysis.columns import RIVAL
from phylovision_cli.analysis.inheritance.modules.matching import matched_modules, recurring_programs
from phylovision_cli.analysis.inheritance.modules.outputs import ENRICHMENT, GENES, MODULE_GENES, MODULES
from phylovision_cli.analysis.recurrence import (
    Recurrence,
    RivalCounts,
    count_rivals,
    doubt_of_rivals,
    leading_rivals,
    recurrence,
    recurrence_columns,
    recurring,
    rivals_of,
    with_rivals,
)
from phylovision_cli.model.analysis import Cohort, Comparison, Options, Tables
from phylovision_cli.model.claim import About, Claim
from phylovision_cli.model.declarations import COUNT, FLAG, GENE, NUMBER, TEXT, Column, Table
from phylovision_cli.model.settings import SIGNIFICANT_FDR

_MOST_ROWS_BY_CLONE = 300_000
_GENES_NAMED = 5

RECURRING_GENES = Table(
    "genes",
    {"gene": GENE, **recurrence_columns("z")},
    in_report=lambda rows: rows[rows["n_heritable"].cumsum() <= _MOST_ROWS_BY_CLONE],
)
GENES_BY_CLONE = Table(
    "genes_by_clone",
    {"sample": TEXT, "gene": Column(str, refers_to=(RECURRING_GENES, "gene")), "z": NUMBER, "fdr": NUMBER},
    in_report=lambda rows: rows[["sample", "gene", "z"]].round(1),
)
"""Each gene in the clones where it is heritable."""
PROGRAMS = Table(
    "programs",
    {
        "program": COUNT,
        "n_clones": COUNT,
        "signature": TEXT,
        "n_core_genes": COUNT,
        "core_genes": TEXT,
        "n_coherent": COUNT,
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
    },
)
GENE_RIVALS, PROGRAM_RIVALS = rivals_of(RECURRING_GENES, "gene"), rivals_of(PROGRAMS, "program")


def _compare(cohort: Cohort) -> Tables:
    genes = with_rivals(cohort, GENES, ["gene", "z", "fdr", "confounded", "rival"])
    members = cohort.stacked(MODULE_GENES, ["module", "gene"])
    enrichment = cohort.stacked(ENRICHMENT, ["module", "signature", "fdr"])
    described = with_rivals(cohort, MODULES, ["module", "coherent", "confounded", "rival", "variable"])
    modules = matched_modules(members).merge(described)
    modules["coherent"] = modules["coherent"].astype("boolean").fillna(False)
    return {
        RECURRING_GENES: recurrence(genes, "gene", cohort.options["gene_fdr"], "z").query("n_heritable > 0"),
        GENES_BY_CLONE: genes[genes["fdr"] <= cohort.options["gene_fdr"]][list(GENES_BY_CLONE.columns)],
        PROGRAMS: recurring_programs(modules, members, enrichment[enrichment["fdr"] < SIGNIFICANT_FDR]),
        BY_CLONE: modules,
        GENE_RIVALS: count_rivals(genes, "gene"),
        PROGRAM_RIVALS: count_rivals(modules[modules["coherent"]], "program"),
    }


def _overview(tables: Tables, options: Options) -> tuple[int, int]:
    return (tables[GENES]["fdr"] <= options["gene_fdr"]).sum(), len(tables[MODULES])


@dataclass(frozen=True)
class RecurringProgram(Claim):
    kind = "module"
    program: int
    leaders: list[str]
    n_clones: int
    signature: str | None
    rivals: RivalCounts

    def about(self) -> Iterator[About]:
        yield About(self.kind, f"program_{self.program}")
        if self.signature:
            yield About("enrichment", f"program_{self.program}", self.signature)


@dataclass(frozen=True)
class RecurringGenes(Claim):
    kind = "genes"
    genes: list[Recurrence]

    def about(self) -> Iterator[About]:
        return (About(self.kind, gene.name) for gene in self.genes)


def _claims(tables: Tables, options: Options) -> Iterator[Claim]:
    if options["gene_test"] == "hotspot":  # its p-values are too small, and the same genes pass them in every clone
        return
    # Genes that only mark clades can recur too, since well-expressed genes are the heritable ones everywhere.
    for row in tables[PROGRAMS].query("n_coherent > 1").nlargest(1, "n_coherent").itertuples():
        signature = None if pd.isna(row.signature) else row.signature
        rivals = leading_rivals(tables[PROGRAM_RIVALS], "program", row.program)
        leaders, doubt = row.core_genes.split()[:2], doubt_of_rivals(rivals, row.n_coherent)
        yield RecurringProgram(row.program, leaders, row.n_coherent, signature, rivals, doubt=doubt)
    genes = recurring(tables[RECURRING_GENES], tables[GENE_RIVALS], "gene", _GENES_NAMED)
    for doubt in dict.fromkeys(gene.doubt for gene in genes):
        yield RecurringGenes([gene for gene in genes if gene.doubt is doubt], doubt=doubt)


COMPARISON = Comparison(
    reads=(GENES, MODULES, MODULE_GENES, ENRICHMENT),
    makes=(RECURRING_GENES, GENES_BY_CLONE, PROGRAMS, BY_CLONE, GENE_RIVALS, PROGRAM_RIVALS),
    run=_compare,
    claims=_claims,
    overview_columns={"n_heritable_genes": COUNT, "n_modules": COUNT},
    overview=_overview,
)
