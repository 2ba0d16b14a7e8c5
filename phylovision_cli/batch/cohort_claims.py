"""What the page that compares clones says in sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.batch.cohort import Tables
from phylovision_cli.outputs.summary.claim import About, Claim, clearly_significant
from phylovision_cli.outputs.summary.sentences import Sentence, worded

_MOST_SIGNATURES = 3
_MOST_GENES = 5
_MOST_RIVALS = 3

RivalCounts = dict[str, int]
"""In how many of the clones each column accounts for half or more of the inheritance."""


@dataclass(frozen=True)
class Recurrence:
    name: str
    n_heritable: int
    n_tested: int
    rivals: RivalCounts


@dataclass(frozen=True)
class RecurringSignature(Claim):
    kind = "signature"
    signature: Recurrence

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.signature.name)


@dataclass(frozen=True)
class RecurringGenes(Claim):
    kind = "genes"
    genes: list[Recurrence]

    def about(self) -> Iterator[About]:
        return (About(self.kind, gene.name) for gene in self.genes)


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


def cohort_sentences(tables: Tables) -> list[Sentence]:
    claims: list[Claim] = [RecurringSignature(one) for one in _recurring(tables, "signature", _MOST_SIGNATURES)]
    claims += _commonest_program(tables)
    if genes := _recurring(tables, "gene", _MOST_GENES):
        claims.append(RecurringGenes(genes))
    return worded(claims, "partials/cohort_claims.html.j2")


def _recurring(tables: Tables, what: str, most: int) -> list[Recurrence]:
    # Well-expressed sets beat random ones in every clone whose genes drift, so they must beat their like too.
    recurs = "n_beyond_expression > 1" if what == "signature" else "n_heritable > 1"
    rows = clearly_significant(tables[f"{what}s"].query(recurs))[:most].to_dict("records")
    return [
        Recurrence(row[what], row["n_heritable"], row["n_tested"], _rivals(tables, what, row[what])) for row in rows
    ]


def _commonest_program(tables: Tables) -> Iterator[Claim]:
    """Genes that only mark clades can recur too, since well-expressed genes are the heritable ones everywhere."""
    programs = tables["programs"].query("n_coherent > 1").sort_values("n_coherent", ascending=False, kind="stable")
    for row in programs[:1].itertuples():
        signature = None if pd.isna(row.signature) else row.signature
        rivals = _rivals(tables, "program", str(row.program))
        yield RecurringProgram(row.program, row.core_genes.split()[:2], row.n_coherent, signature, rivals)


def _rivals(tables: Tables, kind: str, name: str) -> RivalCounts:
    rivals = tables["rivals"]
    own = rivals[(rivals["kind"] == kind) & (rivals["name"] == name)][:_MOST_RIVALS]
    return dict(zip(own["rival"], own["n_clones"], strict=True))
