"""Says how well the edits resolve the tree. These are counts, and need no test."""

from collections.abc import Iterator
from dataclasses import dataclass

from phylovision_cli.analysis.lineage.edits.outputs import (
    ALLELES,
    MISSING_SHARE,
    MISSING_SITES,
    SITES,
    SUPPORT,
    SUPPORTED_BRANCHES,
)
from phylovision_cli.analysis.lineage.edits.support import inner_branches, undivided_sizes
from phylovision_cli.model.claim import Claim, Place
from phylovision_cli.model.results import Findings, Results

_LARGE_GROUP = 10
_NOTABLE_IN_LARGE_GROUPS = 0.25
_NOTABLE_BY_RECURRENT = 0.5


@dataclass(frozen=True)
class EditsRead(Claim):
    """Where there is no inner branch to support."""

    place = Place.CONTEXT
    n_sites: int


@dataclass(frozen=True)
class Resolution(Claim):
    place = Place.CONTEXT
    n_sites: int
    n_branches: int
    n_supported: int
    n_by_recurrent: int | None
    """Those supported only by alleles that have other origins too, if they are a large part."""
    largest_group: int
    large_from: int
    in_large_groups: float | None
    """The share of cells in undivided groups of `large_from` or more, if it is notable."""


@dataclass(frozen=True)
class MissingReadings(Claim):
    place = Place.CONTEXT
    column: str
    share: float


def _count_by_unique_alleles(findings: Findings) -> int:
    unique = findings[ALLELES].query("n_origins == 1")
    return int(findings[SUPPORTED_BRANCHES].merge(unique, on=["site", "allele"])["node"].nunique())


def claims(results: Results) -> Iterator[Claim]:
    findings, tree = results.findings, results.tree
    n_sites = len(findings[SITES] or ())
    if tree is not None and (n_branches := int(inner_branches(tree).sum())):
        n_supported = int((findings[SUPPORT] > 0).sum())
        n_by_recurrent = n_supported - _count_by_unique_alleles(findings)
        sizes = undivided_sizes(tree, findings[SUPPORT])
        in_large_groups = float((sizes >= _LARGE_GROUP).mean())
        yield Resolution(
            n_sites,
            n_branches,
            n_supported,
            n_by_recurrent if n_by_recurrent >= _NOTABLE_BY_RECURRENT * n_supported else None,
            int(sizes.max()),
            _LARGE_GROUP,
            in_large_groups if in_large_groups >= _NOTABLE_IN_LARGE_GROUPS else None,
        )
    else:
        yield EditsRead(n_sites)
    for variable in findings.of_family(MISSING_SITES):
        yield MissingReadings(variable.name, findings[MISSING_SHARE] or 0)
