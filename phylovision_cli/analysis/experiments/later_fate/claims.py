"""Claims about the early genes of clones that later take a state."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.analysis.evidence import clearly_significant, doubt_of, significant
from phylovision_cli.analysis.experiments.later_fate.outputs import FATE_GENES
from phylovision_cli.model.claim import About, Claim, Doubt, NoSign
from phylovision_cli.model.results import Results

_MOST_FATES_TOLD = 3
_MOST_GENES_NAMED = 3


@dataclass(frozen=True)
class FateGenes(Claim):
    kind = "fate_genes"
    variable: str
    column: str | None
    state: str
    genes: list[str]
    are_higher: bool
    n_clones: int
    early: list[str]
    """The times of the early cells, if those are labels."""

    def about(self) -> Iterator[About]:
        return (About(self.kind, gene, self.state) for gene in self.genes)


@dataclass(frozen=True)
class NoFateGene(NoSign):
    kind = "fate_genes"
    n_clones: int


def fate_claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each of the first few fates. It is supported only if it holds beyond the early states."""
    table = results.findings[FATE_GENES]
    found = significant(table)
    if found.empty and len(table):
        yield NoFateGene(int(table["n_clones"].iloc[0]))
    # Each fate must be clear by itself, or one that is truly foretold would carry the others in.
    beyond = found[found["r"] * found["r_beyond_state"] > 0].assign(fdr=lambda rows: rows["fdr_beyond_state"])
    # Genes that fall mostly mirror the rise of another fate's, so they are told only if none rises.
    rises = bool((found["r"] > 0).any())
    by_state = found[(found["r"] > 0) == rises].groupby("variable", observed=True, sort=False)
    claims = []
    for name, rows in by_state:
        supported = clearly_significant(beyond[beyond.index.isin(rows.index)])
        doubt = doubt_of(rows) or (Doubt.EARLY_STATE if supported.empty else None)
        genes, variable = (rows if doubt else supported)["gene"][:_MOST_GENES_NAMED], results.findings.variable(name)
        early, best = _early_times(results, variable.values, variable.second_source), rows.iloc[0]
        claims.append(
            FateGenes(
                name, variable.source, best["state"], list(genes), rises, int(best["n_clones"]), early, doubt=doubt
            )
        )
    yield from sorted(claims, key=lambda claim: claim.doubt is not None)[:_MOST_FATES_TOLD]


def _early_times(results: Results, shares: pd.Series, column: str | None) -> list[str]:
    time = results.findings.variable(str(column))
    return list(time.values[shares.notna()].sort_values().unique()) if time.kind == "categorical" else []
