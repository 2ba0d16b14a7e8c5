"""Claims about heritable genes, and the programs that they form."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from phylovision_cli.analysis.evidence import (
    LedByFamily,
    NamedRival,
    about_rival,
    about_share,
    clearly_significant,
    doubt_of,
    doubt_of_samples,
    significant_among_themselves,
    stated_share,
    strong_correlations,
    users_columns,
)
from phylovision_cli.analysis.inheritance.modules.outputs import (
    ENRICHMENT,
    GENES,
    MODULE_CORRELATIONS,
    MODULE_GENES,
    MODULES,
)
from phylovision_cli.analysis.prepare.latent_space.outputs import DEPTH
from phylovision_cli.model.claim import About, Claim, Doubt, NoSign, Place
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import CLEAR_FDR
from phylovision_cli.stats.significance import CLEAR_P, false_discovery_rate

_MOST_PROGRAMS = 10
_MOST_ASSOCIATIONS = 2
_LEAST_RIVALLED_GENES = 5
_VISIBLY_MORE = 0.05
_BEYOND_MISPLACED_CELLS = 0.15
"""They carry some of the plain correlation, which may be chance, into r_kin."""
_NOTABLE_DEPTH_R2 = 0.25


@dataclass(frozen=True)
class _OfGenes(Claim):
    def rank(self) -> float:
        return 10


@dataclass(frozen=True)
class HeritableGenes(_OfGenes):
    kind = "genes"
    count: int
    tested: int
    leaders: dict[str, float | None]
    """Each with its heritability."""
    biological: tuple[str, float] | None
    """The first of those that has a heritability free of counting noise, with that heritability."""

    def about(self) -> Iterator[About]:
        yield About(self.kind)
        for gene, share in self.leaders.items():
            yield from about_share(gene, share)
        if self.biological is not None:
            yield About("biological_heritability", self.biological[0], f"{self.biological[1]:.2f}")


@dataclass(frozen=True)
class NoHeritableGene(_OfGenes, NoSign):
    kind = "genes"
    tested: int


@dataclass(frozen=True)
class NothingToShuffle(_OfGenes):
    place = Place.CAUTION


@dataclass(frozen=True)
class UntrustedGeneTest(_OfGenes):
    place = Place.CAUTION


@dataclass(frozen=True)
class RivalledGenes(_OfGenes):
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


@dataclass(frozen=True)
class Program:
    """A module of heritable genes that the summary speaks of."""

    position: int
    """Its place among those, from 0."""
    row: Any
    """Its row in the table of modules."""
    genes: list[str]
    """The most important first."""

    @property
    def name(self) -> str:
        return "/".join(self.genes[:2])

    @property
    def column(self) -> str:
        return str(self.row.variable)

    @property
    def is_coherent(self) -> bool:
        """Whether its genes were shown to act together. If not, it is only suggestive of a program.

        Results without `coherence_z` come from a weaker test, which real cells passed by drift alone.
        """
        return not pd.isna(self.row.coherence_z) and bool(self.row.coherent)


@dataclass(frozen=True)
class _OfProgram(Claim):
    program: Program

    def rank(self) -> float:
        return 20 + self.program.position


@dataclass(frozen=True)
class InheritedProgram(_OfProgram):
    kind = "module"
    rival: NamedRival | None
    share: float | None

    @property
    def noun(self) -> str:
        return "program" if self.program.is_coherent else "set"

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.program.column)
        yield from about_share(self.program.column, self.share)
        yield from about_rival(self.program.column, self.rival)


@dataclass(frozen=True)
class ProgramRelation(_OfProgram):
    """What a program goes with."""

    elaborates = True
    other: str

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.program.column, self.other)


@dataclass(frozen=True)
class Enrichment(ProgramRelation):
    kind = "enrichment"
    overlap: int
    expected: float


@dataclass(frozen=True)
class Association(ProgramRelation):
    kind = "association"
    rises: bool


@dataclass(frozen=True)
class ProgramDepth(ProgramRelation):
    kind = "module_depth"
    share: float


def module_claims(results: Results) -> Iterator[Claim]:
    if results.record.options["gene_test"] == "hotspot":
        yield UntrustedGeneTest()
    yield from _gene_claims(results)
    for module in heritable_modules(results):
        rival = NamedRival.of_row(module.row, results)
        doubt = Doubt.DRIFT if not module.is_coherent else Doubt.RIVAL if rival else None
        yield (claim := InheritedProgram(module, rival, stated_share(module.row), doubt=doubt))
        yield from LedByFamily.among(module.genes, claim, module.column, f"the {module.name} {claim.noun}")
        if module.is_coherent:
            yield from (replace(one, doubt=doubt) for one in _relations(results, module))


def heritable_modules(results: Results) -> list[Program]:
    """Return the first few modules that are mostly of heritable genes, which the user's own modules need not be."""
    if (heritable := heritable_genes(results)) is None or doubt_of(heritable):
        return []
    modules, members = results.findings[MODULES], results.findings[MODULE_GENES]
    found: list[Program] = []
    for row in modules.itertuples():
        genes = members["gene"][members["module"] == row.module]
        if genes.isin(heritable["gene"]).mean() >= 0.5:
            found.append(Program(len(found), row, list(genes)))
    return found[:_MOST_PROGRAMS]


def programs(results: Results) -> list[Program]:
    """Return those of the `heritable_modules` that are coherent."""
    return [one for one in heritable_modules(results) if one.is_coherent]


def heritable_genes(results: Results) -> pd.DataFrame | None:
    """Return the rows of the genes that pass their test, or None where no test can be trusted.

    With no tree the test is circular, and Hotspot's own p-values are too small.
    """
    findings, options = results.findings, results.record.options
    if not findings.ran_for(GENES) or results.tree is None or options["gene_test"] == "hotspot":
        return None
    return findings[GENES][findings[GENES]["fdr"] <= options["gene_fdr"]]


def _gene_claims(results: Results) -> Iterator[Claim]:
    genes, every_gene = heritable_genes(results), results.findings[GENES]
    if genes is None or every_gene.empty:
        return
    n_tested = int(every_gene["p_value"].count())
    if genes.empty:
        yield NoHeritableGene(n_tested) if n_tested else NothingToShuffle()
        return
    counts = genes["rival"][genes["rival_fdr"] < CLEAR_FDR].value_counts()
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
    """Return whether the heritable genes would still be clear if every one that a column accounts for had failed.

    Here a column counts even if drift could have made it coincide with the gene: it still cannot be ruled out.
    """
    free = genes["p_value"][~genes["confounded"].fillna(False).astype(bool)]
    return bool((false_discovery_rate(free, n_failed=n_tested - len(free)) < CLEAR_FDR).any())


def _relations(results: Results, program: Program) -> Iterator[Claim]:
    findings, row = results.findings, program.row
    enriched = clearly_significant(findings[ENRICHMENT])
    for best in enriched[enriched["module"] == row.module][:1].itertuples():
        yield Enrichment(program, best.signature, best.overlap, best.expected)
    correlations = findings[MODULE_CORRELATIONS]
    correlations = significant_among_themselves(correlations[correlations["variable"].isin(users_columns(results))])
    own = correlations[(correlations["module"] == row.module) & (correlations["p_value"] < CLEAR_P)]
    own = own[own["r_kin"].abs() >= _BEYOND_MISPLACED_CELLS]
    for one in strong_correlations(own)[:_MOST_ASSOCIATIONS].itertuples():
        yield Association(program, one.variable, one.r_kin > 0)
    if row.depth_r2 > _NOTABLE_DEPTH_R2 and (depth := findings.of_family(DEPTH)):
        yield ProgramDepth(program, depth[0].name, row.depth_r2)
