"""The signatures stage."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from phylovision_cli.analysis.kernels.by_group import auc_table
from phylovision_cli.analysis.kernels.graph.graph import Graph
from phylovision_cli.analysis.kernels.groups import Groups
from phylovision_cli.analysis.kernels.like_expression import like_expression_p_values
from phylovision_cli.analysis.kernels.ranks import average_ranks, standardised
from phylovision_cli.analysis.kernels.rivals import rival_table
from phylovision_cli.analysis.kernels.set_scores import score_sets
from phylovision_cli.analysis.kernels.significance import DRAWS, false_discovery_rate
from phylovision_cli.analysis.kernels.workers import row_blocks
from phylovision_cli.analysis.signatures.clusters import MOST_UNGROUPED, cluster_signatures
from phylovision_cli.analysis.signatures.random_sets import random_set_p_values
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.model.results import Findings
from phylovision_cli.model.settings import SIGNIFICANT_FDR

_MOST_TESTED_AGAIN = 10


def score_signatures(study: Study) -> Study:
    sets = study.dataset.signatures
    assert sets is not None
    scores, importance = score_sets(sets.weights, study.expression, study.workers)
    table = pd.DataFrame({"signature": sets.names, "n_genes": np.diff(sets.weights.indptr)})
    table[["c_prime", "c_prime_adjusted", "p_value"]] = autocorrelation_of_sets(study, study.graph, sets, scores)
    table["fdr"] = false_discovery_rate(table["p_value"])
    order = table.sort_values(["p_value", "c_prime_adjusted"], ascending=[True, False], kind="stable").index.to_numpy()
    significant = (table["fdr"] < SIGNIFICANT_FDR).to_numpy()
    table["p_like_expression"] = _against_like_expression(study, sets, table.iloc[order[significant[order]]])
    table["cluster"] = _clusters(study, scores, order[significant[order]])
    table["depth_correlation"] = _depth_correlation(study, scores)
    adjust = study.adjustment
    rivals = [rival for rival in study.rivals() if not rival.is_depth]
    explained = rival_table(lambda rows: adjust(scores[rows]), significant, rivals, study.graph, study.kinship)
    tables = {
        "signatures": table.join(explained).iloc[order].reset_index(drop=True),
        "signature_genes": member_table("signature", sets, study.expression.genes, importance),
        "signature_groups": auc_table("signature", sets.names, scores, study.groupings(), study.workers),
    }
    return study.adding(
        Findings(scores={"signature": pd.DataFrame(scores.T, columns=sets.names, copy=False)}, tables=tables)
    )


def c_prime_within(graph: Graph, within: Groups) -> Callable[[Array], Array]:
    """From scores (sets × cells) to the C' of their ranks."""
    return lambda scores: graph.c_prime(average_ranks(within.centre(scores) if len(within) > 1 else scores))


def over_blocks(study: Study, statistic: Callable[[Array], Array], scores: Array) -> Array:
    return np.concatenate(study.workers.map(lambda block: statistic(scores[block]), row_blocks(*scores.shape)))


def member_table(what: str, sets: GeneSets, genes: pd.Index, importance: Array) -> pd.DataFrame:
    """Columns `<what> gene weight importance`, each set's most important gene first."""
    rows = np.repeat(np.arange(len(sets)), np.diff(sets.weights.indptr))
    order = np.lexsort((-importance, rows))
    return pd.DataFrame(
        {
            what: pd.Categorical.from_codes(rows, sets.names),
            "gene": pd.Categorical.from_codes(sets.weights.indices[order], genes),
            "weight": sets.weights.data[order],
            "importance": importance[order],
        }
    )


def autocorrelation_of_sets(
    study: Study, graph: Graph | None, sets: GeneSets, scores: Array, n_draws: int = DRAWS
) -> Array:
    """Sets × 3: C' as published; C' free of depth; and the p of that, against random sets treated alike.

    Depth moves every score a little, so where relatives share their depth any set would seem to be inherited.
    """
    if graph is None:
        return np.full((len(sets), 3), np.nan)
    statistic = _adjusted_c_prime(study, graph)
    published = over_blocks(study, c_prime_within(graph, study.within), scores)
    adjusted = np.where(np.isnan(published), np.nan, over_blocks(study, statistic, scores))
    seed, workers = study.settings.seed, study.workers
    p_values = random_set_p_values(adjusted, sets.weights, study.expression, statistic, seed, workers, n_draws)
    return np.column_stack([published, adjusted, p_values])


def _against_like_expression(study: Study, sets: GeneSets, significant: pd.DataFrame) -> pd.Series:
    """Where all genes drift, any well-expressed set beats random sets. So the leading sets are tested again."""
    observed = significant["c_prime_adjusted"][:_MOST_TESTED_AGAIN]
    if study.graph is None or observed.empty:
        return pd.Series(dtype=np.float64)
    weights, statistic = sets.weights[observed.index.to_numpy()], _adjusted_c_prime(study, study.graph)
    seed, workers = study.settings.seed, study.workers
    p_values = like_expression_p_values(observed.to_numpy(), weights, study.expression, statistic, seed, workers)
    return pd.Series(p_values, observed.index)


def _adjusted_c_prime(study: Study, graph: Graph) -> Callable[[Array], Array]:
    adjust = study.adjustment
    return lambda scores: graph.c_prime(average_ranks(adjust(scores)))


def _clusters(study: Study, scores: Array, significant: Array) -> pd.Series:
    clusters = pd.Series(pd.NA, index=range(len(scores)), dtype="Int64")
    if len(significant) > MOST_UNGROUPED:
        clusters.iloc[significant] = cluster_signatures(scores, significant, study.settings.seed, study.workers)
    return clusters


def _depth_correlation(study: Study, scores: Array) -> Array:
    depth = standardised(average_ranks(study.expression.depth[None]))[0]
    if not depth.any():
        return np.full(len(scores), np.nan)
    return over_blocks(study, lambda block: (standardised(average_ranks(block)) * depth).mean(axis=1), scores)
