"""Claims about heritable genes, and the programs that they form."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from phylovision_cli.analysis.evidence import (
    CLEAR_P,
    LedByFamily,
    NamedRival,
    about_rival,
    about_share,
    clearly_significant,
    significant_among_themselves,
    stated_share,
    strong_correlations,
    users_columns,
)
from phylovision_cli.analysis.latent_space.outputs import DEPTH
from phylovision_cli.analysis.modules.outputs import ENRICHMENT, GENES, MODULE_CORRELATIONS, MODULE_GENES, MODULES
from phylovision_cli.model.claim import About, Claim, Place
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import CLEAR_FDR

_MOST_PROGRAMS = 6
_MOST_ASSOCIATIONS = 2
_LEAST_RIVALLED_GENES = 5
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

    def about(self) -> Iterator[About]:
        yield About(self.kind)
        for gene, share in self.leaders.items():
            yield from about_share(gene, share)


@dataclass(frozen=True)
class NoHeritableGene(_OfGenes):
    place = Place.NOT_FOUND
    tested: int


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
    """A module that the summary speaks of."""

    position: int
    """Among those, from 0."""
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
    for program in programs(results):
        yield (claim := InheritedProgram(program, NamedRival.of_row(program.row, results), stated_share(program.row)))
        yield from LedByFamily.among(program.genes, claim.rank(), program.column, f"the {program.name} program")
        yield from _relations(results, program)


def programs(results: Results) -> list[Program]:
    """The modules that are coherent, and mostly of heritable genes: those from elsewhere need not be."""
    if (heritable := heritable_genes(results)) is None:
        return []
    modules, members = results.findings[MODULES], results.findings[MODULE_GENES]
    found: list[Program] = []
    for row in modules[modules["coherent"].fillna(False)].itertuples():
        genes = members["gene"][members["module"] == row.module]
        if genes.isin(heritable["gene"]).mean() >= 0.5:
            found.append(Program(len(found), row, list(genes)))
    return found[:_MOST_PROGRAMS]


def heritable_genes(results: Results) -> pd.DataFrame | None:
    """None where that cannot be told: with no tree the test is circular, and Hotspot's own p-values are too small."""
    findings, options = results.findings, results.record.options
    if not findings.ran_for(GENES) or results.tree is None or options["gene_test"] == "hotspot":
        return None
    return clearly_significant(findings[GENES][findings[GENES]["fdr"] <= options["gene_fdr"]])


def _gene_claims(results: Results) -> Iterator[Claim]:
    genes, n_tested = heritable_genes(results), len(results.findings[GENES])
    if genes is None or not n_tested:
        return
    if genes.empty:
        yield NoHeritableGene(n_tested)
        return
    claim = HeritableGenes(len(genes), n_tested, {row.gene: stated_share(row) for row in genes[:3].itertuples()})
    yield claim
    yield from LedByFamily.among(list(genes["gene"]), claim.rank(), "genes", "those")
    counts = genes["rival"][genes["rival_fdr"] < CLEAR_FDR].value_counts()
    if len(counts := counts[counts >= _LEAST_RIVALLED_GENES]):
        yield RivalledGenes({NamedRival.named(name, results, beats_drift=True): n for name, n in counts.items()})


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
