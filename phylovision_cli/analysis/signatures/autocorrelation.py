"""How alike neighbours are in the score of a gene set, and whether random sets would do as well."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from phylovision_cli.analysis.kernels.graph.graph import Graph
from phylovision_cli.analysis.kernels.like_expression import like_expression_p_values
from phylovision_cli.analysis.kernels.ranks import average_ranks
from phylovision_cli.analysis.kernels.significance import DRAWS
from phylovision_cli.analysis.kernels.workers import row_blocks
from phylovision_cli.analysis.signatures.random_sets import random_set_p_values
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets

_MOST_TESTED_AGAIN = 10


def autocorrelation_of_sets(study: Study, graph: Graph, sets: GeneSets, scores: Array, n_draws: int = DRAWS) -> Array:
    """Sets × 3: C' as published; C' free of depth; and the p of that, against random sets treated alike.

    Depth moves every score a little, so where relatives share their depth any set would seem to be inherited.
    """
    statistic = _adjusted_c_prime(study, graph)
    published = over_blocks(study, lambda block: graph.c_prime_within(block, study.within), scores)
    adjusted = np.where(np.isnan(published), np.nan, over_blocks(study, statistic, scores))
    seed, workers = study.settings.seed, study.workers
    p_values = random_set_p_values(adjusted, sets.weights, study.expression, statistic, seed, workers, n_draws)
    return np.column_stack([published, adjusted, p_values])


def against_like_expression(study: Study, sets: GeneSets, significant: pd.Series) -> pd.Series:
    """P-values for the first of `significant`, which holds adjusted C' by the set's place.

    Where all genes drift, any well-expressed set beats random sets, so these must beat their like too.
    """
    observed = significant[:_MOST_TESTED_AGAIN]
    if observed.empty:
        return pd.Series(dtype=np.float64)
    weights, statistic = sets.weights[observed.index.to_numpy()], _adjusted_c_prime(study, study.graph)
    seed, workers = study.settings.seed, study.workers
    p_values = like_expression_p_values(observed.to_numpy(), weights, study.expression, statistic, seed, workers)
    return pd.Series(p_values, observed.index)


def over_blocks(study: Study, statistic: Callable[[Array], Array], scores: Array) -> Array:
    return np.concatenate(study.workers.map(lambda block: statistic(scores[block]), row_blocks(*scores.shape)))


def _adjusted_c_prime(study: Study, graph: Graph) -> Callable[[Array], Array]:
    adjust = study.adjustment
    return lambda scores: graph.c_prime(average_ranks(adjust(scores)))
