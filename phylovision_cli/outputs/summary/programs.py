"""Claims about heritable genes, and the programs that they form."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import CLEAR_FDR, SIGNIFICANT_FDR
from phylovision_cli.outputs.summary.claim import (
    About,
    Claim,
    Rival,
    about_rival,
    clearly_significant,
    significant_among_themselves,
    users_columns,
)

_MOST_PROGRAMS = 6
_MOST_ASSOCIATIONS = 2
_LEAST_RIVALLED_GENES = 5
_LEAST_R_KIN = 0.1
_CLEAR_P = 0.01
_NOTABLE_DEPTH_R2 = 0.25


@dataclass(frozen=True)
class HeritableGenes(Claim):
    kind = "genes"
    count: int
    tested: int
    leaders: list[str]


@dataclass(frozen=True)
class RivalledGenes(Claim):
    kind = "rival"
    counts: dict[Rival, int]

    def about(self) -> Iterator[About]:
        for rival in self.counts:
            yield from about_rival("genes", rival)

    def advice(self) -> Iterator[str]:
        for rival in self.counts:
            if rival.nature in ("cell type", "label"):
                yield f"Some genes follow the tree through {rival.column!r}. --within tests inside each of its levels."


@dataclass(frozen=True)
class Module:
    column: str
    leaders: list[str]
    n_genes: int


@dataclass(frozen=True)
class Program(Claim):
    kind = "module"
    module: Module
    is_first: bool
    rival: Rival | None

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.module.column)
        yield from about_rival(self.module.column, self.rival)


@dataclass(frozen=True)
class _OfProgram(Claim):
    elaborates = True
    module: Module
    other: str

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.module.column, self.other)


@dataclass(frozen=True)
class Enrichment(_OfProgram):
    kind = "enrichment"
    overlap: int
    expected: float


@dataclass(frozen=True)
class Association(_OfProgram):
    kind = "association"
    rises: bool


@dataclass(frozen=True)
class Fitness(_OfProgram):
    kind = "fitness"
    rises: bool


@dataclass(frozen=True)
class ProgramDepth(_OfProgram):
    kind = "module_depth"
    share: float


def heritable_genes(results: Results) -> pd.DataFrame | None:
    """None where that cannot be told: with no tree the test is circular, and Hotspot's own p-values are too small."""
    genes, options = results.findings.tables.get("genes"), results.record.options
    if genes is None or results.tree is None or options["gene_test"] == "hotspot":
        return None
    return clearly_significant(genes[genes["fdr"] <= options["gene_fdr"]])


def gene_claims(results: Results) -> Iterator[Claim]:
    genes = heritable_genes(results)
    if genes is None or genes.empty:
        return
    yield HeritableGenes(len(genes), len(results.findings.tables["genes"]), list(genes["gene"][:3]))
    counts = genes["rival"][genes["rival_fdr"] < CLEAR_FDR].value_counts()
    if len(counts := counts[counts >= _LEAST_RIVALLED_GENES]):
        yield RivalledGenes({Rival.named(name, results, beats_drift=True): n for name, n in counts.items()})


def program_claims(results: Results) -> Iterator[Claim]:
    """Only of modules that are coherent, and mostly of heritable genes: those from elsewhere need not be."""
    tables, heritable = results.findings.tables, heritable_genes(results)
    if heritable is None or "modules" not in tables:
        return
    members = tables["module_genes"].groupby("module", observed=True)["gene"]
    coherent = tables["modules"][tables["modules"]["coherent"].fillna(False)].itertuples()
    programs = [row for row in coherent if members.get_group(row.module).isin(heritable["gene"]).mean() >= 0.5]
    for place, row in enumerate(programs[:_MOST_PROGRAMS]):
        module = Module(row.variable, list(members.get_group(row.module)[:2]), row.n_genes)
        rival = Rival.of_row(row, results)
        yield Program(module, place == 0, rival)
        yield from _enrichment(results, module, row)
        yield from _associations(results, module, row)
        yield from _fitness(results, module)
        if row.depth_r2 > _NOTABLE_DEPTH_R2 and (depth := results.findings.of_family("depth")):
            yield ProgramDepth(module, depth[0].name, row.depth_r2)


def _enrichment(results: Results, module: Module, row: Any) -> Iterator[Claim]:
    significant = clearly_significant(results.findings.tables["enrichment"])
    for best in significant[significant["module"] == row.module][:1].itertuples():
        yield Enrichment(module, best.signature, best.overlap, best.expected)


def _associations(results: Results, module: Module, row: Any) -> Iterator[Claim]:
    table = results.findings.tables["module_correlations"]
    found = _strong(significant_among_themselves(table[table["variable"].isin(users_columns(results))]))
    found = found[found["p_value"] < _CLEAR_P]
    for one in found[found["module"] == row.module][:_MOST_ASSOCIATIONS].itertuples():
        yield Association(module, one.variable, one.r_kin > 0)


def _fitness(results: Results, module: Module) -> Iterator[Claim]:
    table, fitness = results.findings.tables.get("fitness_correlations"), results.findings.of_family("fitness")
    if table is None or not fitness or results.findings.facts["unresolved"]:
        return
    own = table[(table["kind"] == "module") & (table["name"] == module.column) & (table["fdr"] < SIGNIFICANT_FDR)]
    for one in _strong(own).itertuples():
        yield Fitness(module, fitness[0].name, one.r_kin > 0)


def _strong(correlations: pd.DataFrame) -> pd.DataFrame:
    """Strongest first. One whose plain correlation has the other sign would be at odds with its own plot."""
    r, r_kin = correlations["r"], correlations["r_kin"]
    return correlations[(r_kin.abs() >= _LEAST_R_KIN) & (r * r_kin > 0)].sort_values(
        "r_kin", key=np.abs, ascending=False
    )
