"""Scores each signature in each cell, tests whether the scores follow the tree, and finds the plastic ones.

A plastic signature marks cell states, but is hardly inherited.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd

from phylovision_cli.analysis.inheritance.copy_number.rival import Dosage
from phylovision_cli.analysis.inheritance.signatures.claims import plastic_card, signature_claims
from phylovision_cli.analysis.inheritance.signatures.compare import COMPARISON
from phylovision_cli.analysis.inheritance.signatures.outputs import (
    SIGNATURE_GENES,
    SIGNATURE_GROUPS,
    SIGNATURE_SCORES,
    SIGNATURES,
)
from phylovision_cli.analysis.inheritance.signatures.random_sets import (
    SetTests,
    Statistic,
    adjusted_c_primes,
    over_blocks,
)
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import EXPRESSION, Analysis, Need
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.gene_sets import member_table, score_many_sets, score_sets
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.groups import auc_table
from phylovision_cli.stats.kinship import heritability_table
from phylovision_cli.stats.ranks import average_ranks, standardised
from phylovision_cli.stats.rivals import rival_table
from phylovision_cli.stats.significance import false_discovery_rate
from phylovision_cli.stats.workers import SERIAL, Workers, row_blocks

ALWAYS_DESCRIBED = 500
"""Every set is tested, but only this many leading ones, and any other that is heritable or marks states, are described.

That is, they get their genes' importance, their AUC by group, and their plain C′ in expression space.
"""
_MOST_UNGROUPED = 5

ADJUSTED_IN_SPACE = "c_prime_expression_adjusted"
MARKS_STATES = 0.3
MOST_INHERITED = 0.15
MOST_COMPONENTS = 15
MOST_FITTED = 300
MOST_CELLS = 5000
_VARIANCE_FLOOR = 0.1
"""This is added to each component's variance, or a component of one set would have an unbounded likelihood."""


def score_signatures(study: Study) -> None:
    """Score each signature in each cell, and add its tests of inheritance, confounder, heritability and genes."""
    sets = study.dataset.signatures
    assert sets is not None
    if len(sets) > ALWAYS_DESCRIBED:
        scores, importance = score_many_sets(sets.weights, study.expression, study.workers), None
    else:
        scores, importance = score_sets(sets.weights, study.expression, study.workers)
    table = pd.DataFrame({"signature": sets.names, "n_genes": np.diff(sets.weights.indptr)})
    table["c_prime"], table["depth_correlation"] = over_blocks(study, _plain_statistics(study), scores)
    tests = SetTests(study, sets, scores)
    latent = [tests.sample.latent_graph()] if tests.sample.has_kinship else []
    table = table.join(_autocorrelation_tests(study, tests, latent, scores, table["c_prime"].notna().to_numpy()))
    order = table.sort_values(["p_value", "c_prime_adjusted"], ascending=[True, False], kind="stable").index.to_numpy()
    significant = (table["fdr"] < SIGNIFICANT_FDR).to_numpy()
    leaders, matters = order[significant[order]], significant | marks_states(table)
    described = np.union1d(order[:ALWAYS_DESCRIBED], np.flatnonzero(matters))
    table["p_like_expression"] = tests.against_like_expression(leaders)
    table["c_prime_expression"] = _c_prime_in_space(tests, latent, described)
    table["cluster"] = _clusters(study, scores, leaders)
    shares = heritability_table(scores.__getitem__, matters, study.kinship)
    table = table.join([_rivals(study, sets, scores, significant), shares])
    study.add(SIGNATURES, table.assign(plastic=is_plastic(table)).drop(columns=ADJUSTED_IN_SPACE).iloc[order])
    if importance is None:
        importance = _importance_in(study, sets, described)
    study.add(SIGNATURE_GENES, member_table("signature", sets, study.expression.genes, importance))
    groupings = study.labels.groupings()
    study.add(SIGNATURE_GROUPS, auc_table("signature", sets.names, scores, groupings, study.workers, described))
    study.add(SIGNATURE_SCORES, pd.DataFrame(scores.T, columns=sets.names, copy=False))


def _importance_in(study: Study, sets: GeneSets, described: Array) -> Array:
    """Return the importance of each gene of each set, which is NaN unless the set is among those at `described`."""
    is_wanted = np.repeat(np.isin(np.arange(len(sets)), described), np.diff(sets.weights.indptr))
    importance = np.full(len(is_wanted), np.nan)
    importance[is_wanted] = score_sets(sets.weights[described], study.expression, study.workers)[1]
    return importance


def _rivals(study: Study, sets: GeneSets, scores: Array, significant: Array) -> pd.DataFrame:
    """Return the strongest confounder of each significant set. Depth is none, since it is taken out of the scores."""

    def adjusted(rows: Array) -> Array:
        return study.adjustment(scores[rows])

    rivals = [rival for rival in study.rivals() if not rival.is_depth]
    table = rival_table(adjusted, significant, rivals, study.graph if study.has_neighbours else None, study.kinship)
    dosage = Dosage.of(study)
    return table if dosage is None else dosage.as_rival_of_sets(table, adjusted, significant, sets.weights)


def _clusters(study: Study, scores: Array, significant: Array) -> pd.Series:
    clusters = pd.Series(pd.NA, index=range(len(scores)), dtype="Int64")
    if len(significant) > _MOST_UNGROUPED:
        clusters.iloc[significant] = cluster_signatures(scores, significant, study.settings.seed, study.workers)
    return clusters


def _plain_statistics(study: Study) -> Statistic:
    """Return a function that gives two rows for some scores: C′ as VISION defines it, and Spearman's r with depth."""
    depth, within = standardised(average_ranks(study.expression.depth[None]))[0], study.labels.within
    graph = study.graph if study.has_neighbours else None

    def measure(scores: Array) -> Array:
        ranks, found = average_ranks(scores), np.full((2, len(scores)), np.nan)
        if graph is not None:
            found[0] = graph.c_prime(ranks) if len(within) == 1 else graph.c_prime_within(scores, within)
        if depth.any():
            found[1] = (standardised(ranks) * depth).mean(axis=1)
        return found

    return measure


def _autocorrelation_tests(
    study: Study, tests: SetTests, latent: list[Graph], scores: Array, varies: Array
) -> pd.DataFrame:
    """Return a table of each set's C′ free of depth, and its test against random sets, for the sets in `varies`.

    It is measured among each cell's neighbours, and also on the graph of the latent space if `latent` holds one. Where
    states differ in many genes, any set marks them somewhat, so that too is set against random sets.
    """
    sample, columns = tests.sample, ["c_prime_adjusted", "p_value", ADJUSTED_IN_SPACE, "fdr_expression"]
    table = pd.DataFrame(np.nan, range(len(scores)), columns)
    if sample.has_neighbours:
        # Ranking takes most of the time, so all graphs are measured together.
        adjusted = adjusted_c_primes(sample, [*sample.scales, *latent], tests.scores)
        # All that is left of a constant score is rounding error.
        adjusted[:, ~varies | (np.ptp(tests.scores, axis=1) == 0)] = np.nan
        p_values = tests.against_random_sets(adjusted, sample.scales, latent)
        table["c_prime_adjusted"], table["p_value"] = adjusted[0], p_values[0]
        if latent:
            table[ADJUSTED_IN_SPACE], table["fdr_expression"] = adjusted[-1], false_discovery_rate(p_values[-1])
    if sample is not study and study.has_neighbours:
        table["c_prime_adjusted"] = np.where(varies, adjusted_c_primes(study, [study.graph], scores)[0], np.nan)
    return table.assign(fdr=false_discovery_rate(table["p_value"]))


def _c_prime_in_space(tests: SetTests, latent: list[Graph], rows: Array) -> pd.Series:
    """Return the plain C′ of the sets at `rows` on the graph of the latent space, if `latent` holds one."""
    if not latent:
        return pd.Series(dtype=np.float64)
    measure = partial(latent[0].c_prime_within, within=tests.sample.labels.within)
    return pd.Series(over_blocks(tests.sample, measure, tests.scores[rows]), rows)


def marks_states(table: pd.DataFrame) -> Array:
    """Return the mask of the sets in which cells of like expression are strongly alike, more than in random sets."""
    return np.asarray((table[ADJUSTED_IN_SPACE] >= MARKS_STATES) & (table["fdr_expression"] < SIGNIFICANT_FDR))


def is_plastic(table: pd.DataFrame) -> pd.Series:
    """Return whether each set marks states and has a heritability whose whole range is at most 0.15.

    The value is missing for a set that was not measured in expression space. A test of inheritance that merely fails is
    no evidence of plasticity, so the range must rule inheritance out.
    """
    plastic = pd.Series(marks_states(table) & (table["h_high"] <= MOST_INHERITED), dtype="boolean")
    return plastic.mask(table[ADJUSTED_IN_SPACE].isna())


def cluster_signatures(scores: Array, rows: Array, seed: int, workers: Workers = SERIAL) -> Array:
    """Cluster the signatures at `rows` by their scores, and return a cluster number for each.

    The model is a spherical Gaussian mixture, whose size is chosen by BIC. Clusters are numbered from 1 in order of
    first appearance.
    """
    # These are imported here, since scikit-learn is slow to load and many runs have nothing to cluster.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    scores = scores[:, :: -(-scores.shape[1] // MOST_CELLS)]
    fitted = standardised(scores[rows[:: -(-len(rows) // MOST_FITTED)]])

    def fit(count: int) -> tuple[float, GaussianMixture]:
        mixture = GaussianMixture(count, covariance_type="spherical", reg_covar=_VARIANCE_FLOOR, random_state=seed)
        return mixture.fit(fitted).bic(fitted), mixture

    # Identical sets leave k-means fewer distinct points than components; BIC rejects those fits.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fits = workers.map(fit, range(1, min(MOST_COMPONENTS, len(fitted) - 1) + 1))
    _, best = min(fits, key=lambda fit: fit[0])
    labels = np.concatenate(
        [best.predict(standardised(scores[rows[block]])) for block in row_blocks(len(rows), scores.shape[1])]
    )
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(first))[inverse] + 1)


ANALYSIS = Analysis(
    "signatures",
    score_signatures,
    needs=(EXPRESSION, Need("gene sets", lambda data: data.signatures is not None)),
    makes=(SIGNATURES, SIGNATURE_GENES, SIGNATURE_GROUPS, SIGNATURE_SCORES),
    claims=signature_claims,
    comparison=COMPARISON,
    card=plastic_card,
)
