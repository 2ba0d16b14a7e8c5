"""A report's summary: its claims in order, as sentences, and what was tested in vain."""

from dataclasses import dataclass

import pandas as pd

from phylovision_cli.model.results import Results
from phylovision_cli.outputs.summary import columns, programs, signatures, states
from phylovision_cli.outputs.summary.claim import clearly_significant
from phylovision_cli.outputs.summary.sentences import Sentence, findings_table, worded

_STRONGEST_FIRST = (
    programs.gene_claims,
    programs.program_claims,
    signatures.signature_claims,
    columns.column_claims,
    columns.route_claims,
    signatures.plastic_claims,
    states.rare_state_claims,
    columns.depth_claims,
)
_OPENING_SENTENCES = 3


@dataclass(frozen=True)
class Unremarkable:
    """What was tested and showed nothing. Columns go by name, since others may be hidden."""

    n_genes: int
    n_signatures: int
    columns: list[str]

    def __bool__(self) -> bool:
        return bool(self.n_genes or self.n_signatures or self.columns)


@dataclass(frozen=True)
class Summary:
    opening: list[Sentence]
    rest: list[Sentence]
    unremarkable: Unremarkable

    def as_table(self) -> pd.DataFrame:
        return findings_table(self.opening + self.rest)

    def advice(self) -> list[str]:
        return [line for sentence in self.opening + self.rest for line in sentence.claim.advice()]


def summarise(results: Results) -> Summary:
    """`results` must hold only what the report shows."""
    claims = [claim for choose in _STRONGEST_FIRST for claim in choose(results)]
    sentences = worded(claims, "partials/claims.html.j2", on_tree=results.tree is not None)
    return Summary(sentences[:_OPENING_SENTENCES], sentences[_OPENING_SENTENCES:], _unremarkable(results))


def _unremarkable(results: Results) -> Unremarkable:
    genes, sets = programs.heritable_genes(results), signatures.tested_signatures(results)
    tested, following = columns.tested_columns(results), columns.following_columns(results)
    return Unremarkable(
        len(results.findings.tables["genes"]) if genes is not None and genes.empty else 0,
        len(sets) if sets is not None and clearly_significant(sets).empty else 0,
        list(tested["variable"].drop(following.index)),
    )
