"""Scores each signature in each cell, and tests whether the scores follow the tree."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.inheritance.signatures.autocorrelation import SetTests, c_primes, over_blocks
from phylovision_cli.analysis.inheritance.signatures.claims import signature_claims
from phylovision_cli.analysis.inheritance.signatures.compare import COMPARISON
from phylovision_cli.analysis.inheritance.signatures.outputs import (
    SIGNATURE_GENES,
    SIGNATURE_GROUPS,
    SIGNATURE_SCORES,
    SIGNATURES,
)
from phylovision_cli.analysis.inheritance.signatures.plastic import (
    ADJUSTED_IN_SPACE,
    in_expression_space,
    is_plastic,
    marks_states,
)
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import EXPRESSION, Analysis, Need
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.gene_sets import member_table, score_sets
from phylovision_cli.stats.groups import auc_table
from phylovision_cli.stats.kinship import heritability_table
from phylovision_cli.stats.ranks import average_ranks, standardised
from phylovision_cli.stats.rivals import rival_table
from phylovision_cli.stats.significance import false_discovery_rate

_MOST_UNGROUPED = 5


def score_signatures(study: Study) -> None:
    sets = study.dataset.signatures
    assert sets is not None
    scores, importance = score_sets(sets.weights, study.expression, study.workers)
    graph = study.graph if study.has_neighbours else None
    table = pd.DataFrame({"signature": sets.names, "n_genes": np.diff(sets.weights.indptr)})
    tests = SetTests(study, sets, scores)
    table[["c_prime", "c_prime_adjusted", "p_value"]] = np.nan
    if graph is not None:
        table["c_prime"], table["c_prime_adjusted"] = c_primes(study, graph, scores)
    if tests.sample.has_neighbours:
        p_values = tests.against_random_sets(tests.sample.scales)
        table["p_value"] = np.where(table["c_prime_adjusted"].isna(), np.nan, p_values)
    table["fdr"] = false_discovery_rate(table["p_value"])
    order = table.sort_values(["p_value", "c_prime_adjusted"], ascending=[True, False], kind="stable").index.to_numpy()
    significant = (table["fdr"] < SIGNIFICANT_FDR).to_numpy()
    leaders = order[significant[order]]
    table["p_like_expression"] = tests.against_like_expression(leaders)
    table["cluster"] = _clusters(study, scores, leaders)
    table["depth_correlation"] = _depth_correlation(study, scores)
    rivals = [rival for rival in study.rivals() if not rival.is_depth]
    explained = rival_table(lambda rows: study.adjustment(scores[rows]), significant, rivals, graph, study.kinship)
    in_space = in_expression_space(tests)
    shares = heritability_table(scores.__getitem__, significant | marks_states(in_space), study.kinship)
    table = table.join([explained, in_space, shares])
    study.add(SIGNATURES, table.assign(plastic=is_plastic(table)).drop(columns=ADJUSTED_IN_SPACE).iloc[order])
    study.add(SIGNATURE_GENES, member_table("signature", sets, study.expression.genes, importance))
    study.add(SIGNATURE_GROUPS, auc_table("signature", sets.names, scores, study.groupings(), study.workers))
    study.add(SIGNATURE_SCORES, pd.DataFrame(scores.T, columns=sets.names, copy=False))


def _clusters(study: Study, scores: Array, significant: Array) -> pd.Series:
    clusters = pd.Series(pd.NA, index=range(len(scores)), dtype="Int64")
    if len(significant) > _MOST_UNGROUPED:
        from phylovision_cli.analysis.inheritance.signatures.clusters import (
            cluster_signatures,  # scikit-learn is slow to import
        )

        clusters.iloc[significant] = cluster_signatures(scores, significant, study.settings.seed, study.workers)
    return clusters


def _depth_correlation(study: Study, scores: Array) -> Array:
    depth = standardised(average_ranks(study.expression.depth[None]))[0]
    if not depth.any():
        return np.full(len(scores), np.nan)
    return over_blocks(study, lambda block: (standardised(average_ranks(block)) * depth).mean(axis=1), scores)


ANALYSIS = Analysis(
    "signatures",
    score_signatures,
    needs=(EXPRESSION, Need("gene sets", lambda data: data.signatures is not None)),
    makes=(SIGNATURES, SIGNATURE_GENES, SIGNATURE_GROUPS, SIGNATURE_SCORES),
    claims=signature_claims,
    comparison=COMPARISON,
)
