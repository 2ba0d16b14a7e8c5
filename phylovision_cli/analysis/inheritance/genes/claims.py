"""Makes a report's claims on the heritable genes and on their confounders."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.analysis.evidence import (
    LedByFamily,
    NamedRival,
    about_rival,
    about_share,
    doubt_of,
    doubt_of_samples,
    passes_alone,
    stated_share,
)
from phylovision_cli.analysis.inheritance.copy_number.outputs import CARRIERS
from phylovision_cli.analysis.inheritance.genes.outputs import GENES
from phylovision_cli.model.claim import About, Claim, Doubt, NoSign, Place
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import CLEAR_FDR

_LEAST_RIVALLED_GENES = 5
_VISIBLY_MORE = 0.05


@dataclass(frozen=True)
class HeritableGenes(Claim):
    """Says how many of the tested genes are heritable, and names the strongest."""

    kind = "genes"
    count: int
    tested: int
    leaders: dict[str, float | None]
    """This maps each of the strongest genes to its heritability, or to None if that is too uncertain."""
    biological: tuple[str, float] | None
    """This is the first leader that is visibly more heritable without counting noise, with that value, or None."""

    def about(self) -> Iterator[About]:
        yield About(self.kind)
        for gene, share in self.leaders.items():
            yield from about_share(gene, share)
        if self.biological is not None:
            yield About("biological_heritability", self.biological[0], f"{self.biological[1]:.2f}")


@dataclass(frozen=True)
class NoHeritableGene(NoSign):
    """Says that none of the tested genes shows inheritance."""

    kind = "genes"
    tested: int


@dataclass(frozen=True)
class NothingToShuffle(Claim):
    """Warns that genes could not be tested, since each group that cells are shuffled within holds one clone."""

    place = Place.CAUTION


@dataclass(frozen=True)
class UntrustedGeneTest(Claim):
    """Warns that genes got Hotspot's own p-values, which are too small on a tree."""

    place = Place.CAUTION


@dataclass(frozen=True)
class RivalledGenes(Claim):
    """Says how many of the heritable genes each confounder accounts for."""

    kind = "rival"
    counts: dict[NamedRival, int]

    def about(self) -> Iterator[About]:
        for rival in self.counts:
            yield from about_rival("genes", rival)

    def advice(self) -> Iterator[str]:
        for rival in self.counts:
            if rival.nature in ("cell type", "label", "position"):
                parts = "small regions" if rival.nature == "position" else "each of its levels"
                yield f"Some genes are alike in relatives through {rival.column!r}. --within tests inside {parts}."


def heritable_genes(results: Results) -> pd.DataFrame | None:
    """Return the rows of the genes that pass the test of inheritance, or None if no trustworthy test was made.

    It is None if genes were not tested, if there is no tree, which makes the test circular, or under Hotspot's own
    test, whose p-values are too small.
    """
    findings, options = results.findings, results.record.options
    if not findings.ran_for(GENES) or results.tree is None or options["gene_test"] == "hotspot":
        return None
    return findings[GENES][findings[GENES]["fdr"] <= options["gene_fdr"]]


def count_rivalled(genes: pd.DataFrame, results: Results) -> pd.Series:
    """Count the genes that each confounder accounts for, the most first. Copy number has a card of its own."""
    is_other = ~genes["rival"].isin([one.name for one in results.findings.of_family(CARRIERS)])
    return genes["rival"][is_other & (genes["rival_fdr"] < CLEAR_FDR)].astype(object).value_counts()


def gene_claims(results: Results) -> Iterator[Claim]:
    if results.record.options["gene_test"] == "hotspot":
        yield UntrustedGeneTest()
    genes, every_gene = heritable_genes(results), results.findings[GENES]
    if genes is None or every_gene.empty:
        return
    n_tested = int(every_gene["p_value"].count())
    if genes.empty:
        yield NoHeritableGene(n_tested) if n_tested else NothingToShuffle()
        return
    counts = count_rivalled(genes, results)
    counts = counts[counts >= min(_LEAST_RIVALLED_GENES, len(genes) / 2)]
    doubt = doubt_of(genes) or (None if _stand_without_rivals(genes, n_tested) else Doubt.RIVAL)
    doubt = doubt or doubt_of_samples(results)
    leaders = {row.gene: stated_share(row) for row in genes[:3].itertuples()}
    biological = next(_without_counting_noise(genes[:3]), None)
    yield (claim := HeritableGenes(len(genes), n_tested, leaders, biological, doubt=doubt))
    yield from LedByFamily.among(list(genes["gene"]), claim, "genes", "those")
    if len(counts):
        yield RivalledGenes({NamedRival.named(name, results): n for name, n in counts.items()}, doubt=doubt)


def _without_counting_noise(genes: pd.DataFrame) -> Iterator[tuple[str, float]]:
    """Yield each gene that is visibly more heritable without the noise of counting, with that heritability.

    Dividing by the biological share magnifies the error too, so it is the low end of the range that is scaled.
    """
    for row in genes.itertuples():
        if (share := stated_share(row)) and (least := row.h_biological * row.h_low / share) >= share + _VISIBLY_MORE:
            yield row.gene, least


def _stand_without_rivals(genes: pd.DataFrame, n_tested: int) -> bool:
    """Return whether any gene would still pass the stricter FDR if every gene that a column accounts for had failed.

    Here a column counts even if drift could have made it coincide with the gene: it still cannot be ruled out.
    """
    free = genes["p_value"][~genes["confounded"].fillna(False).astype(bool)]
    return passes_alone(free, n_tested)
