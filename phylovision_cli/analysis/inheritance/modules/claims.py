"""Makes the claims about modules of heritable genes, and about what goes with those that are programs."""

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
    significant_among_themselves,
    stated_share,
    strong_correlations,
    users_columns,
)
from phylovision_cli.analysis.inheritance.copy_number.outputs import CARRIERS
from phylovision_cli.analysis.inheritance.genes.claims import heritable_genes
from phylovision_cli.analysis.inheritance.genes.outputs import GENES
from phylovision_cli.analysis.inheritance.modules.outputs import ENRICHMENT, MODULE_CORRELATIONS, MODULE_GENES, MODULES
from phylovision_cli.analysis.prepare.latent_space import DEPTH
from phylovision_cli.model.claim import About, Claim, Doubt, Subject
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import CLEAR_FDR
from phylovision_cli.stats.significance import CLEAR_P

_MOST_PROGRAMS = 10
_MOST_ASSOCIATIONS = 2
NOTABLE_DEPTH_R2 = 0.25


@dataclass(frozen=True)
class HeritableModule:
    """Describes a module of heritable genes that the report speaks of, whether or not it proves coherent."""

    position: int
    """This is the module's place, from 0, among the modules that the report speaks of."""
    row: Any
    """This is the module's row in the table of modules."""
    genes: list[str]
    """These are the module's genes, the most important first."""

    @property
    def name(self) -> str:
        """Return the name that readers see: the module's two leading genes, joined by a slash."""
        return "/".join(self.genes[:2])

    @property
    def column(self) -> str:
        """Return the name of the column of `cells.tsv` that holds the module's score."""
        return str(self.row.variable)

    @property
    def is_coherent(self) -> bool:
        """Return whether the module's genes were shown to act together, so that it may be called a program.

        It is false for results without `coherence_z`, which come from a weaker test that real cells passed by drift
        alone.
        """
        return not pd.isna(self.row.coherence_z) and bool(self.row.coherent)

    @property
    def change(self) -> str | None:
        """Return the name of the leading change of copy number if the module is mostly such changes, or else None."""
        return None if pd.isna(self.row.copy_number) else str(self.row.copy_number)


@dataclass(frozen=True)
class _OfModule(Claim):
    module: HeritableModule

    @property
    def told_with(self) -> Subject:
        """Return the module's own finding, so that all that is said of one module stands together."""
        return Subject(InheritedModule.kind, self.module.position)


@dataclass(frozen=True)
class InheritedModule(_OfModule):
    """Says that a module follows the tree, with its heritability and its confounder if it has one."""

    kind = "module"
    rival: NamedRival | None
    share: float | None

    @property
    def noun(self) -> str:
        """Return "program" if the module's genes were shown to act together, and otherwise "set"."""
        return "program" if self.module.is_coherent else "set"

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.module.column)
        if self.module.change:
            yield About("module_copy_number", self.module.column, self.module.change)
        yield from about_share(self.module.column, self.share)
        yield from about_rival(self.module.column, self.rival)


@dataclass(frozen=True)
class ProgramRelation(_OfModule):
    """Serves as the base of the claims that relate a program to something else, whose name is `other`."""

    other: str

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.module.column, self.other)


@dataclass(frozen=True)
class Enrichment(ProgramRelation):
    """Says that a program shares more genes with a signature than chance would give."""

    kind = "enrichment"
    overlap: int
    expected: float


@dataclass(frozen=True)
class Association(ProgramRelation):
    """Says that a program rises or falls with one of the user's numeric columns, even among close relatives."""

    kind = "association"
    rises: bool


@dataclass(frozen=True)
class ProgramDepth(ProgramRelation):
    """Says that sequencing depth explains a notable share of the variance in a program's score."""

    kind = "module_depth"
    share: float


def module_claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each of the `heritable_modules`, and one more for any gene family that leads its genes.

    A coherent module also gets claims on its most enriched signature, on the user's columns that it goes with, and on
    sequencing depth, where those are clear.
    """
    for module in heritable_modules(results):
        rival = _rival_of(module, results)
        is_set = not module.is_coherent and not module.change
        doubt = Doubt.DRIFT if is_set else Doubt.RIVAL if rival or module.change else None
        yield (claim := InheritedModule(module, rival, stated_share(module.row), doubt=doubt))
        if not module.change:
            yield from LedByFamily.among(module.genes, claim, module.column, f"the {module.name} {claim.noun}")
        if module.is_coherent:
            yield from (replace(one, doubt=doubt) for one in _relations(results, module))


def _rival_of(module: HeritableModule, results: Results) -> NamedRival | None:
    """Return the module's confounder if that passes its test, and otherwise None.

    For a module that is not coherent, it must also confound half or more of the genes. Genes that drift form a set by
    marking the same clades, so their sum coincides with any inherited column more often than the test of the sum allows
    for. That does not hold for copy number, which is tested by where the genes lie.
    """
    rival = NamedRival.of_row(module.row, results)
    if (
        rival is None
        or module.is_coherent
        or any(one.name == rival.column for one in results.findings.of_family(CARRIERS))
    ):
        return rival
    genes = results.findings[GENES].set_index("gene").reindex(module.genes)
    is_confounded = (genes["rival"] == rival.column) & (genes["rival_fdr"] < CLEAR_FDR)
    return rival if is_confounded.mean() >= 0.5 else None


def heritable_modules(results: Results) -> list[HeritableModule]:
    """Return the first ten modules in which half or more of the genes are heritable, as the user's own need not be.

    The list is empty if the gene test cannot be trusted, or if no gene passes the stricter FDR.
    """
    heritable = heritable_genes(results)
    if heritable is None or doubt_of(heritable) or not results.findings.ran_for(MODULES):
        return []
    modules, members = results.findings[MODULES], results.findings[MODULE_GENES]
    found: list[HeritableModule] = []
    for row in modules.itertuples():
        genes = members["gene"][members["module"] == row.module]
        if genes.isin(heritable["gene"]).mean() >= 0.5:
            found.append(HeritableModule(len(found), row, list(genes)))
    return found[:_MOST_PROGRAMS]


def programs(results: Results) -> list[HeritableModule]:
    """Return the heritable modules whose genes were shown to act together."""
    return [one for one in heritable_modules(results) if one.is_coherent]


def _relations(results: Results, program: HeritableModule) -> Iterator[Claim]:
    findings, row = results.findings, program.row
    enriched = clearly_significant(findings[ENRICHMENT])
    for best in enriched[enriched["module"] == row.module][:1].itertuples():
        yield Enrichment(program, best.signature, best.overlap, best.expected)
    correlations = findings[MODULE_CORRELATIONS]
    # A trait has its own card, whose rules would otherwise be contradicted here.
    columns = set(users_columns(results)) - set(results.record.options.get("trait", ()))
    correlations = significant_among_themselves(correlations[correlations["variable"].isin(columns)])
    own = correlations[(correlations["module"] == row.module) & (correlations["p_value"] < CLEAR_P)]
    for one in strong_correlations(own)[:_MOST_ASSOCIATIONS].itertuples():
        yield Association(program, one.variable, one.r_kin > 0)
    if row.depth_r2 > NOTABLE_DEPTH_R2 and (depth := findings.of_family(DEPTH)):
        yield ProgramDepth(program, depth[0].name, row.depth_r2)
