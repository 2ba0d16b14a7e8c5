"""Finds how strong inheritance must be to show on this tree, by putting simulated Brownian traits to the gene test."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from phylovision_cli.analysis.inheritance.genes.outputs import GENES
from phylovision_cli.analysis.lineage.edits import SUPPORT
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, TREE, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.claim import Claim, Place
from phylovision_cli.model.declarations import Fact
from phylovision_cli.model.results import Findings, Results
from phylovision_cli.model.settings import CLEAR_FDR
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.gene_test import gene_statistics
from phylovision_cli.stats.ranks import standardised
from phylovision_cli.stats.tree_model import drifting_traits, shared_lengths
from phylovision_cli.stats.workers import null_stream

DETECTABLE_SHARE = Fact("detectable_share", float)
"""This fact is the least heritability that the gene test finds four times in five, or 1 if none is enough."""

_SHARES = np.array([0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
POWER = 0.8
_TRAITS = 50


def find_sensitivity(study: Study) -> None:
    """Add the least heritability that the gene test finds four times in five on this tree, or 1 if none is enough.

    It is found by simulation, and corrected for the number of tested genes or, without a gene test, of the user's
    columns. It is None where heritable genes were found, since the report then has no use for it, and also under
    Hotspot's test or with nothing to test.
    """
    findings = study.findings
    if not findings.ran_for(GENES):
        n_tests = sum(one.is_users for one in findings.variables)
    elif study.settings.gene_test == "hotspot" or (findings[GENES]["fdr"] <= study.settings.gene_fdr).any():
        n_tests = 0
    else:
        n_tests = findings[GENES]["p_value"].count()
    study.add(DETECTABLE_SHARE, _detectable_share(study, n_tests) if n_tests else None)


def _unsupported(tree: Tree, findings: Findings) -> Array:
    """Return the mask, over nodes, of the inner branches that have length but that no edit supports.

    Without edits, every branch is trusted and the mask is all false.
    """
    if SUPPORT not in findings.values:
        return np.zeros(tree.n_nodes, dtype=bool)
    return np.asarray((findings[SUPPORT] == 0) & (tree.length > 0))


def inherited_traits(tree: Tree, unsupported: Array, random: np.random.Generator) -> Array:
    """Simulate 50 traits by Brownian motion on the tree, and return them as traits × cells with variance about 1.

    An unsupported branch may hold the wrong cells, so its share of the variance becomes independent noise. A cell
    without relatives has only noise.
    """
    trusted = replace(tree, length=np.where(unsupported, 0, tree.length))
    # Both sets of lengths are scaled to a variance of 1, so their ratio is the share of it that is left.
    whole, left = shared_lengths(tree)[~unsupported].sum(), shared_lengths(trusted).sum()
    seen = np.where(tree.has_relatives, min(whole / left, 1) if left else 0, 0).astype(np.float32)
    traits = drifting_traits(trusted, _TRAITS, random).astype(np.float32)
    traits[:, tree.has_relatives] = standardised(traits[:, tree.has_relatives])
    unseen = random.spawn(1)[0].standard_normal(traits.shape, dtype=np.float32)
    return np.asarray(np.sqrt(seen) * traits + np.sqrt(1 - seen) * unseen)


def _detectable_share(study: Study, n_tests: int) -> float:
    random, within = null_stream("sensitivity"), study.labels.within
    inherited = inherited_traits(study.tree, _unsupported(study.tree, study.findings), random)
    noise = random.standard_normal(inherited.shape, dtype=np.float32)

    def traits(places: Array) -> Array:
        share, trait = _SHARES[places // _TRAITS, None].astype(np.float32), places % _TRAITS
        return within.centre(np.sqrt(share) * inherited[trait] + np.sqrt(1 - share) * noise[trait])

    every = np.arange(len(_SHARES) * _TRAITS)
    tests = gene_statistics(traits, every, study.scales, within, "permutation", study.workers)
    power = (tests["p_value"].to_numpy() < CLEAR_FDR / n_tests).reshape(len(_SHARES), _TRAITS).mean(axis=1)
    return float(_SHARES[power >= POWER].min(initial=1))


@dataclass(frozen=True)
class Sensitivity(Claim):
    """States the least heritability that could have been found, in a report that found no heritable gene."""

    place = Place.LIMIT
    share: float | None
    of_genes: bool
    has_unsupported: bool


def _claims(results: Results) -> Iterator[Claim]:
    if (share := results.findings[DETECTABLE_SHARE]) is not None:
        assert results.tree is not None
        has_unsupported = bool(_unsupported(results.tree, results.findings).any())
        yield Sensitivity(share if share < 1 else None, results.findings.ran_for(GENES), has_unsupported)


ANALYSIS = Analysis(
    "sensitivity", find_sensitivity, needs=(TREE, NEIGHBOURS), makes=(DETECTABLE_SHARE,), claims=_claims
)
