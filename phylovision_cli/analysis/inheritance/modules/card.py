"""Answers "What is inherited?" from the claims on genes, modules and signatures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from phylovision_cli.analysis.evidence import NamedRival
from phylovision_cli.analysis.inheritance.genes.claims import HeritableGenes, NoHeritableGene, heritable_genes
from phylovision_cli.analysis.inheritance.genes.outputs import GENES
from phylovision_cli.analysis.inheritance.modules.claims import NOTABLE_DEPTH_R2, HeritableModule, InheritedModule
from phylovision_cli.analysis.inheritance.sensitivity import Sensitivity
from phylovision_cli.analysis.inheritance.signatures.claims import HeritableSignatures
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURES
from phylovision_cli.model.card import MOST_BARS, Bar, Card
from phylovision_cli.model.claim import About, Claim, Doubt, Grade, Question
from phylovision_cli.model.results import Results

_PATHWAYS_BESIDE_PROGRAMS = 2


class Row(NamedTuple):
    """Says what stands in the way of one bar, if anything does, and holds its module if it is of one."""

    doubt: Doubt | None
    rival: NamedRival | None
    module: HeritableModule | None = None

    @property
    def follows_depth(self) -> bool:
        """Return whether the bar is of a module in which sequencing depth explains a notable share of the variance."""
        return self.module is not None and self.module.row.depth_r2 > NOTABLE_DEPTH_R2


@dataclass(frozen=True)
class InheritedCard(Card):
    """Holds the modules of heritable genes, or else the genes themselves, and the heritable signatures.

    Without a tree it has only the signatures, which then follow cell state, and its bars are their C′.
    """

    question = Question.INHERITED
    genes: HeritableGenes | None
    n_genes_tested: int
    modules: list[InheritedModule]
    """These are all the modules that the report speaks of: programs before sets, and the best grade first."""
    n_genes_in_programs: int
    """This counts the heritable genes in the coherent modules."""
    n_genes_by_copy_number: int
    """This counts the heritable genes that changes of copy number explain."""
    pathways: list[HeritableSignatures]
    """These are the claims on the heritable signatures of the best grade, one for each doubt."""
    n_pathways_tested: int
    gene_bars: list[Bar]
    """These are the bars of the first modules, or of the first genes if there is no module."""
    pathway_bars: list[Bar]
    detectable: Bar | None
    """Where no gene or signature is found, this is the least heritability that usually would have been, if any."""
    has_too_few_cells: bool
    """This is true if genes were tested, but even a strongly inherited one would often have been missed."""

    def bars(self) -> list[Bar]:
        return [*self.gene_bars, *self.pathway_bars, *filter(None, [self.detectable])]

    def colourings(self) -> list[str]:
        return [bar.variable for bar in self.gene_bars or self.pathway_bars if bar.variable]

    @property
    def is_genetic(self) -> bool:
        """Return whether changes of copy number explain half or more of the heritable genes."""
        return self.genes is not None and 2 * self.n_genes_by_copy_number >= self.genes.count


def inherited_card(results: Results, claims: Sequence[Claim]) -> Card | None:
    """Return the card that answers "What is inherited?", or None if neither genes nor signatures were tested.

    Its bars are the leading modules, or else genes, and then the signatures of the best grade. `claims` must have the
    best grades first.
    """
    findings = results.findings
    genes = next((one for one in claims if isinstance(one, HeritableGenes)), None)
    n_genes_tested = sum(one.tested for one in claims if isinstance(one, HeritableGenes | NoHeritableGene))
    modules = [one for one in claims if isinstance(one, InheritedModule)]
    modules.sort(key=lambda one: not one.module.is_coherent)
    pathways = [one for one in claims if isinstance(one, HeritableSignatures)]
    n_pathways_tested = (
        int(findings[SIGNATURES]["fdr"].count()) if any(one.kind == "signature" for one in claims) else 0
    )
    if not n_genes_tested and not n_pathways_tested:
        return None
    # Only the best grade of pathway is told and shown, so that the answer counts nothing that the bars leave out.
    pathways = [one for one in pathways if one.grade is pathways[0].grade]
    pathway_bars = _pathway_bars(results, pathways) if pathways else []
    room = MOST_BARS - min(len(pathway_bars), _PATHWAYS_BESIDE_PROGRAMS)
    gene_bars = [_module_bar(one) for one in modules[:room]] or (_gene_bars(results, genes, room) if genes else [])
    in_programs = {gene for one in modules if one.module.is_coherent for gene in one.module.genes}
    heritable = heritable_genes(results)
    sensitivity = next((one for one in claims if isinstance(one, Sensitivity) and one.of_genes), None)
    return InheritedCard(
        _grade(genes, modules, pathways),
        genes,
        n_genes_tested,
        modules,
        0 if heritable is None else int(heritable["gene"].isin(in_programs).sum()),
        0 if heritable is None else int(heritable["copy_number"].count()),
        pathways,
        n_pathways_tested,
        gene_bars,
        pathway_bars[: MOST_BARS - len(gene_bars)],
        _detectable(sensitivity) if sensitivity and not genes and not pathways else None,
        has_too_few_cells=sensitivity is not None and sensitivity.share is None,
    )


def _grade(genes: Claim | None, modules: Sequence[InheritedModule], pathways: Sequence[Claim]) -> Grade:
    """Return the grade of what the answer leads with: the best program, or else the genes, or else the pathways."""
    leading = [*(one for one in modules if one.module.is_coherent), *filter(None, [genes]), *pathways]
    return leading[0].grade if leading else Grade.NO_SIGN


def _heritability_bar(about: About, grade: Grade, variable: str, row: Any, detail: Row) -> Bar:
    if pd.isna(row.heritability):
        return Bar(about, grade, None, variable=variable, detail=detail)
    return Bar(about, grade, row.heritability, variable=variable, range=(row.h_low, row.h_high), detail=detail)


def _module_bar(claim: InheritedModule) -> Bar:
    module = claim.module
    about, detail = About(claim.kind, module.column), Row(claim.doubt, claim.rival, module)
    return _heritability_bar(about, claim.grade, f"column:{module.column}", module.row, detail)


def _gene_bars(results: Results, claim: HeritableGenes, most: int) -> list[Bar]:
    table, bars = results.findings[GENES], []
    for row in table[table["fdr"] <= results.record.options["gene_fdr"]][:most].itertuples():
        rival = NamedRival.of_row(row, results)
        grade, detail = Grade.SUGGESTIVE if rival else claim.grade, Row(claim.doubt, rival)
        bars.append(_heritability_bar(About(claim.kind, row.gene), grade, f"gene:{row.gene}", row, detail))
    return bars


def _pathway_bars(results: Results, claims: Sequence[HeritableSignatures]) -> list[Bar]:
    """Return the bars of the strongest signatures of all the claims, as many as the longest claim names."""
    table, bars = results.findings[SIGNATURES], []
    claim_of, most = {name: one for one in claims for name in one.leaders}, max(len(one.leaders) for one in claims)
    for row in table[table["signature"].isin(list(claim_of))][:most].itertuples():
        claim = claim_of[row.signature]
        about, detail = About(claim.kind, row.signature), Row(claim.doubt, claim.leaders[row.signature])
        bar = _heritability_bar(about, claim.grade, f"signature:{row.signature}", row, detail)
        bars.append(bar if results.tree else replace(bar, value=row.c_prime_adjusted))
    return bars


def _detectable(claim: Sensitivity) -> Bar | None:
    if claim.share is None:
        return None
    return Bar(About("detectable", "genes", f"{claim.share:.2f}"), Grade.NO_SIGN, claim.share)
