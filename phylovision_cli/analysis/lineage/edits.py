"""Places the recorder's edits on the tree, and counts the branches that they support.

An edit is never undone (Camin-Sokal parsimony), and a site may go unread or be miscalled. The claims are counts, and
need no test.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import CLADE, clade_columns
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import Analysis, Need
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.claim import Claim, Place
from phylovision_cli.model.dataset import UNEDITED, UNREAD
from phylovision_cli.model.declarations import COUNT, TEXT, CellValues, Fact, Matrix, Table, Use
from phylovision_cli.model.results import Findings, Results
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.edit_origins import Origins, origins_of, supporting_origins

MISSING_SITES = CellValues("missing_sites", use=Use.CONFOUNDER, unit="share of sites", title=lambda *_: "Unread sites")
MISSING_SHARE = Fact("missing_share", float)
SITES = Fact("sites", list)
TREE_IS_BUILT = Fact("tree_is_built", bool)
"""This is true if the tree was built from these edits, so that its lengths are recorder time."""
ALLELES = Table("alleles", {"site": TEXT, "allele": TEXT, "n_cells": COUNT, "n_origins": COUNT})
"""This table counts the cells and independent origins of each allele. A site's alleles are in the order of their codes.
"""
SUPPORTED_BRANCHES = Table(
    "supported_branches",
    {**CLADE, "site": TEXT, "allele": TEXT, "n_read": COUNT, "n_miscalled": COUNT},
    in_report=lambda rows: rows[rows["n_miscalled"].fillna(0) > 0],
)
"""This table lists the edits that support each branch. The browser finds again those that need no miscall."""
ALLELE_CODES = Matrix("allele_codes", in_report=lambda codes: codes + 1)
"""This matrix holds the allele of each cell at each site, as sites × cells.

In that order relatives make long runs, which compress well. The report's copy has no negative codes, so that its high
bytes cost nothing.
"""
SUPPORT = Matrix("edit_support", in_report=lambda counts: counts)
"""This array counts, for each node, the edits that support the inner branch above it.

It has -1 where there is no such branch.
"""

_LARGE_GROUP = 10
_NOTABLE_IN_LARGE_GROUPS = 0.25
_NOTABLE_BY_RECURRENT = 0.5


def inner_branches(tree: Tree) -> Array:
    """Return the mask of the inner nodes whose branch an edit could support, leaving out the root of each clone."""
    is_inner = ~tree.is_leaf
    is_inner[0] = is_inner[tree.clone_roots] = False
    return is_inner


def undivided_sizes(tree: Tree, support: Array) -> Array:
    """Return, for each cell with relatives, the size of its group of cells that no supported branch divides."""
    is_head = support > 0
    is_head[0] = is_head[tree.clone_roots] = True
    head, parents = np.arange(tree.n_nodes).tolist(), tree.parent.tolist()
    for node in np.flatnonzero(~is_head).tolist():
        head[node] = head[parents[node]]
    groups = np.array(head)[tree.leaves[tree.has_relatives]]
    return np.asarray(np.bincount(groups)[groups])


def place_edits(study: Study) -> None:
    """Add each cell's share of unread sites, the counts of alleles and, on a tree, each branch's support."""
    characters, tree = study.dataset.characters, study.dataset.tree
    assert characters is not None
    missing = _missing_shares(characters.codes, tree)
    study.add_variable(MISSING_SITES, "missing_sites", missing)
    study.add(MISSING_SHARE, float(missing.mean()))
    study.add(SITES, characters.sites)
    study.add(TREE_IS_BUILT, study.dataset.tree_is_built and tree is not None and not tree.is_barcoded)
    alleles, branches = [], []
    for site, names, codes in zip(characters.sites, characters.alleles, characters.codes, strict=True):
        origins = None if tree is None else origins_of(tree, codes)
        alleles.append(_allele_rows(site, names, codes, origins))
        if tree is not None:
            branches.append(_supporting_rows(tree, site, names, codes))
    study.add(ALLELES, ALLELES.joined(alleles))
    if tree is None:
        study.add(SUPPORTED_BRANCHES, SUPPORTED_BRANCHES.empty())
        return
    edits = pd.concat(branches).sort_values("node", kind="stable", ignore_index=True)
    nodes = edits.pop("node").to_numpy()
    study.add(SUPPORTED_BRANCHES, clade_columns(tree, nodes).join(edits))
    study.add(ALLELE_CODES, characters.codes)
    support = np.where(inner_branches(tree), np.bincount(nodes, minlength=tree.n_nodes), -1)
    study.add(SUPPORT, support.astype(np.int16))


def _missing_shares(codes: Array, tree: Tree | None) -> Array:
    """Return each cell's share of unread sites.

    Clones have their own integrations, so only the sites that were read in some cell of its clone count.
    """
    clone = np.zeros(codes.shape[1], dtype=np.int64) if tree is None else tree.clone_of_cell
    n_read, n_sites = np.zeros((2, len(clone)))
    for site in codes:
        is_read = site != UNREAD
        n_read += is_read
        n_sites += (np.bincount(clone, is_read) > 0)[clone]
    return np.asarray(1 - n_read / np.maximum(n_sites, 1))


def _allele_rows(site: str, names: list[str], codes: Array, origins: Origins | None) -> pd.DataFrame:
    def counts(of: Array) -> Array:
        return np.bincount(of[of > UNEDITED] - 1, minlength=len(names))

    n_origins = None if origins is None else counts(origins.code)
    return pd.DataFrame({"site": site, "allele": names, "n_cells": counts(codes), "n_origins": n_origins})


def _supporting_rows(tree: Tree, site: str, names: list[str], codes: Array) -> pd.DataFrame:
    node, code, n_read, _ = supporting_origins(tree, codes)
    alleles = np.array(names, dtype=object)[code - 1]
    n_miscalled = tree.clade_sums((codes != UNREAD).astype(np.int64))[node] - n_read
    return pd.DataFrame({"node": node, "site": site, "allele": alleles, "n_read": n_read, "n_miscalled": n_miscalled})


@dataclass(frozen=True)
class EditsRead(Claim):
    """States the number of recorder sites, where there is no tree or no inner branch that edits could support."""

    place = Place.CONTEXT
    n_sites: int


@dataclass(frozen=True)
class Resolution(Claim):
    """States how many of the tree's inner branches edits support, and how large the unresolved groups of cells are."""

    place = Place.CONTEXT
    n_sites: int
    n_branches: int
    n_supported: int
    n_by_recurrent: int | None
    """This counts the branches supported only by alleles that also arose elsewhere, or is None if few are."""
    largest_group: int
    large_from: int
    in_large_groups: float | None
    """This is the share of cells in undivided groups of `large_from` or more, or None if it is small."""


@dataclass(frozen=True)
class BuiltResolution(Claim):
    """States how firm a tree is that was built from the edits.

    Every branch of it was drawn for an edit, so the share with support says nothing. A weak branch rests on one edit
    alone, whose allele is also found outside its clade.
    """

    place = Place.CONTEXT
    n_sites: int
    n_branches: int
    n_weak: int
    largest_group: int


@dataclass(frozen=True)
class MissingReadings(Claim):
    """States the mean share of recorder sites that were not read in a cell."""

    place = Place.CONTEXT
    column: str
    share: float


def _by_unique_alleles(findings: Findings) -> Array:
    """Return the nodes whose branches are supported by an allele that no cell outside their clade has."""
    in_all_cells = findings[ALLELES][["site", "allele", "n_cells"]].rename(columns={"n_cells": "n_read"})
    return np.asarray(findings[SUPPORTED_BRANCHES].merge(in_all_cells)["node"].unique())


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim on how well the edits resolve the tree, and then one on the share of sites that went unread.

    The first is a `Resolution`, or a `BuiltResolution` if the tree was built from the edits. With no tree, or no inner
    branch for an edit to support, it is instead an `EditsRead`, which gives only the number of sites.
    """
    findings, tree = results.findings, results.tree
    n_sites = len(findings[SITES] or ())
    n_branches = 0 if tree is None else int(inner_branches(tree).sum())
    if tree is not None and findings[TREE_IS_BUILT]:
        n_weak = len(np.setdiff1d(np.flatnonzero(np.isin(findings[SUPPORT], (0, 1))), _by_unique_alleles(findings)))
        yield BuiltResolution(n_sites, n_branches, n_weak, int(undivided_sizes(tree, findings[SUPPORT]).max()))
    elif tree is not None and n_branches:
        n_supported = int((findings[SUPPORT] > 0).sum())
        n_by_recurrent = n_supported - len(_by_unique_alleles(findings))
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


ANALYSIS = Analysis(
    "edits",
    place_edits,
    needs=(Need("the recorder's edits", lambda data: data.characters is not None, is_usual=False),),
    makes=(
        MISSING_SITES,
        MISSING_SHARE,
        SITES,
        TREE_IS_BUILT,
        ALLELES,
        SUPPORTED_BRANCHES,
        ALLELE_CODES,
        SUPPORT,
    ),
    claims=claims,
)
