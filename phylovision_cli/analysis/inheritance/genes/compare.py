"""Finds the genes that are heritable in many clones of a batch."""

from collections.abc import Iterator
from dataclasses import dataclass

from phylovision_cli.analysis.columns import HERITABILITY
from phylovision_cli.analysis.inheritance.genes.outputs import GENES
from phylovision_cli.analysis.recurrence import (
    Recurrence,
    Recurs,
    count_rivals,
    recurrence,
    recurrence_columns,
    recurring,
    rivals_of,
    with_rivals,
)
from phylovision_cli.model.analysis import Cohort, Comparison, Options, Tables
from phylovision_cli.model.card import Bar
from phylovision_cli.model.claim import About, Claim, Question
from phylovision_cli.model.declarations import COUNT, GENE, NUMBER, TEXT, Column, Table

_MOST_ROWS_BY_CLONE = 300_000
_GENES_NAMED = 5

RECURRING_GENES = Table(
    "genes",
    {"gene": GENE, **recurrence_columns("z")},
    in_report=lambda rows: rows[rows["n_heritable"].cumsum() <= _MOST_ROWS_BY_CLONE],
)
GENES_BY_CLONE = Table(
    "genes_by_clone",
    {
        "sample": TEXT,
        "gene": Column(str, refers_to=(RECURRING_GENES, "gene")),
        "z": NUMBER,
        "fdr": NUMBER,
        **HERITABILITY,
        "module": TEXT,
    },
    in_report=lambda rows: rows[["sample", "gene", "z"]].round(1),
)
"""This table of a batch has a row for each gene in each clone where it is heritable, with its module there."""
GENE_RIVALS = rivals_of(RECURRING_GENES, "gene")


def _compare(cohort: Cohort) -> Tables:
    genes = with_rivals(cohort, GENES, ["gene", "z", "fdr", *HERITABILITY, "module", "confounded", "rival"])
    return {
        RECURRING_GENES: recurrence(genes, "gene", cohort.options["gene_fdr"], "z").query("n_heritable > 0"),
        GENES_BY_CLONE: genes[genes["fdr"] <= cohort.options["gene_fdr"]][list(GENES_BY_CLONE.columns)],
        GENE_RIVALS: count_rivals(genes, "gene"),
    }


def _overview(tables: Tables, options: Options) -> tuple[int]:
    return ((tables[GENES]["fdr"] <= options["gene_fdr"]).sum(),)


@dataclass(frozen=True)
class RecurringGenes(Recurs):
    """Names the genes that are heritable in the most clones of a batch."""

    kind = "genes"
    genes: list[Recurrence]

    def about(self) -> Iterator[About]:
        return (About(self.kind, gene.name) for gene in self.genes)

    def bars(self) -> list[Bar]:
        return [
            Bar(about, self.grade, gene.n_heritable, variable=f"gene:{gene.name}", detail=gene)
            for about, gene in zip(self.about(), self.genes, strict=True)
        ]


def _cohort_claims(tables: Tables, options: Options) -> Iterator[Claim]:
    if options["gene_test"] == "hotspot":  # its p-values are too small, and the same genes pass them in every clone
        return
    genes = recurring(tables[RECURRING_GENES], tables[GENE_RIVALS], tables[GENES_BY_CLONE], "gene", _GENES_NAMED)
    for doubt in dict.fromkeys(gene.doubt for gene in genes):
        yield RecurringGenes([gene for gene in genes if gene.doubt is doubt], doubt=doubt)


COMPARISON = Comparison(
    reads=(GENES,),
    makes=(RECURRING_GENES, GENES_BY_CLONE, GENE_RIVALS),
    run=_compare,
    question=Question.RECURRING,
    claims=_cohort_claims,
    overview_columns={"n_heritable_genes": COUNT},
    overview=_overview,
)
