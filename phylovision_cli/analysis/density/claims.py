"""Claims about rare cell states, and the pointer to each condition's density."""

from collections.abc import Iterator
from dataclasses import dataclass

from phylovision_cli.analysis.density.outputs import (
    CHANGE_GENES,
    CHANGE_SCORES,
    DENSITY,
    DENSITY_RATIO,
    RARE_CELLS_KINSHIP,
)
from phylovision_cli.model.claim import About, Claim, Place
from phylovision_cli.model.results import Results

_LEADING = 10
_HIGHEST_SCORES = 30
_MOST_NAMED = 4
_LEAST_RATIO = 1.2
_MOST_KINSHIP = 0.1


@dataclass(frozen=True)
class RareStateGenes(Claim):
    kind = "rare_genes"
    genes: list[str]
    density: str

    def rank(self) -> float:
        return 70

    def about(self) -> Iterator[About]:
        return (About(self.kind, gene) for gene in self.genes)


@dataclass(frozen=True)
class DensityRatios(Claim):
    place = Place.CONTEXT
    columns: list[str]


def density_claims(results: Results) -> Iterator[Claim]:
    if ratios := results.findings.of_family(DENSITY_RATIO):
        yield DensityRatios([one.name for one in ratios])
    yield from _rare_states(results)


def _rare_states(results: Results) -> Iterator[Claim]:
    """Where the rare cells are a few clades, their genes are whatever drifted in those clades, and none is named."""
    findings = results.findings
    if (findings[RARE_CELLS_KINSHIP] or 0) > _MOST_KINSHIP:
        return
    for density in findings.of_family(DENSITY):
        table = findings[CHANGE_GENES]
        leading = table[table["variable"].isna()][:_LEADING]
        stands_out = leading[["ratio", "ratio_to_relatives"]].min(axis=1) >= _LEAST_RATIO
        # Where a program is extreme, every other gene's share moves a little too. Those have low scores.
        stands_out &= leading["gene"].isin(findings[CHANGE_SCORES]["gene"][:_HIGHEST_SCORES])
        if genes := list(leading["gene"][stands_out][:_MOST_NAMED]):
            yield RareStateGenes(genes, density.name)
