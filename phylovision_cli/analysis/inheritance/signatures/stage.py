"""Scores each signature in each cell, tests whether the scores follow the tree, and finds the plastic ones.

A plastic signature marks cell states, but is hardly inherited.
"""

import warnings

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
    adjusted_c_primes,
    over_blocks,
    published_c_primes,
)
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import EXPRESSION, Analysis, Need
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.gene_sets import member_table, score_sets
from phylovision_cli.stats.groups import auc_table
from phylovision_cli.stats.kinship import heritability_table
from phylovision_cli.stats.ranks import average_ranks, standardised
from phylovision_cli.stats.rivals import rival_table
from phylovision_cli.stats.significance import false_discovery_rate
from phylovision_cli.stats.workers import SERIAL, Workers, row_blocks

_MOST_UNGROUPED = 5

ADJUSTED_IN_SPACE = "c_prime_expression_adjusted"
MARKS_STATES = 0.3
MOST_INHERITED = 0.15
_DRAWS = 300
MOST_COMPONENTS = 15
MOST_FITTED = 300
MOST_CELLS = 5000
_VARIANCE_FLOOR = 0.1
"""This is added to each component's variance, or a component of one set would have an unbounded likelihood."""


def score_signatures(study: Study) -> None:
    """Score each signature in each cell, and add its tests of inheritance, confounder, heritability and genes."""
    sets = study.dataset.signatures
    assert sets is not None
    scores, importance = score_sets(sets.weights, study.expression, study.workers)
    table = pd.DataFrame({"signature": sets.names, "n_genes": np.diff(sets.weights.indptr)})
    tests = SetTests(study, sets, scores)
    on_relatives, in_space = autocorrelation_tests(study, tests, scores)
    table = table.join(on_relatives)
    table["fdr"] = false_discovery_rate(table["p_value"])
    order = table.sort_values(["p_value", "c_prime_adjusted"], ascending=[True, False], kind="stable").index.to_numpy()
    significant = (table["fdr"] < SIGNIFICANT_FDR).to_numpy()
    leaders = order[significant[order]]
    table["p_like_expression"] = tests.against_like_expression(leaders)
    table["cluster"] = _clusters(study, scores, leaders)
    table["depth_correlation"] = _depth_correlation(study, scores)
    shares = heritability_table(scores.__getitem__, significant | marks_states(in_space), study.kinship)
    table = table.join([_rivals(study, sets, scores, significant), in_space, shares])
    study.add(SIGNATURES, table.assign(plastic=is_plastic(table)).drop(columns=ADJUSTED_IN_SPACE).iloc[order])
    study.add(SIGNATURE_GENES, member_table("signature", sets, study.expression.genes, importance))
    study.add(SIGNATURE_GROUPS, auc_table("signature", sets.names, scores, study.labels.groupings(), study.workers))
    study.add(SIGNATURE_SCORES, pd.DataFrame(scores.T, columns=sets.names, copy=False))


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


def _depth_correlation(study: Study, scores: Array) -> Array:
    depth = standardised(average_ranks(study.expression.depth[None]))[0]
    if not depth.any():
        return np.full(len(scores), np.nan)
    return over_blocks(study, lambda block: (standardised(average_ranks(block)) * depth).mean(axis=1), scores)


def autocorrelation_tests(study: Study, tests: SetTests, scores: Array) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return two tables of each set's C′, plain and free of depth, with the test of the latter against random sets.

    The first is among each cell's neighbours, and has a p-value. The second is among its neighbours in the latent
    space, and has an FDR. It is all NaN without a tree that has inner structure, since the first is then in that space.
    """
    sample, rows = tests.sample, range(len(scores))
    on_relatives = pd.DataFrame(np.nan, rows, ["c_prime", "c_prime_adjusted", "p_value"])
    in_space = pd.DataFrame(np.nan, rows, ["c_prime_expression", ADJUSTED_IN_SPACE, "fdr_expression"])
    if sample.has_neighbours:
        # Ranking takes most of the time, so all graphs are measured together.
        scales, latent = sample.scales, [sample.latent_graph()] if sample.has_kinship else []
        published = published_c_primes(sample, [scales[0], *latent], tests.scores)
        adjusted = adjusted_c_primes(sample, [*scales, *latent], tests.scores)
        adjusted[:, np.isnan(published[0])] = np.nan
        p_values = tests.against_random_sets(scales, adjusted[: len(scales)])
        on_relatives.loc[:] = np.column_stack([published[0], adjusted[0], p_values])
        if latent:
            # Where states differ in many genes, any set marks them somewhat, so these too are set against random sets.
            fdr = false_discovery_rate(tests.against_random_sets(latent, adjusted[-1:], _DRAWS))
            in_space.loc[:] = np.column_stack([published[-1], adjusted[-1], fdr])
    if sample is not study and study.has_neighbours:
        (on_relatives["c_prime"],) = published_c_primes(study, [study.graph], scores)
        (on_all_cells,) = adjusted_c_primes(study, [study.graph], scores)
        on_relatives["c_prime_adjusted"] = np.where(on_relatives["c_prime"].isna(), np.nan, on_all_cells)
    return on_relatives, in_space


def marks_states(table: pd.DataFrame) -> Array:
    """Return the mask of the sets in which cells of like expression are strongly alike, more than in random sets."""
    return np.asarray((table[ADJUSTED_IN_SPACE] >= MARKS_STATES) & (table["fdr_expression"] < SIGNIFICANT_FDR))


def is_plastic(table: pd.DataFrame) -> pd.Series:
    """Return whether each set marks states and has a heritability whose whole range is at most 0.15.

    The value is missing for a set that was not measured in expression space. A test of inheritance that merely fails is
    no evidence of plasticity, so the range must rule inheritance out.
    """
    plastic = pd.Series(marks_states(table) & (table["h_high"] <= MOST_INHERITED), dtype="boolean")
    return plastic.mask(table["c_prime_expression"].isna())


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
