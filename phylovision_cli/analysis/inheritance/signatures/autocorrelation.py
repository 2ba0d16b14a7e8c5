"""How alike neighbours are in the score of a gene set, and whether random sets would do as well."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from phylovision_cli.analysis.inheritance.signatures.random_sets import RandomSets, Statistic
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GeneSets
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.ranks import average_ranks
from phylovision_cli.stats.significance import DRAWS
from phylovision_cli.stats.workers import MOST_SAMPLED_CELLS, row_blocks, spread_stretches

_MOST_TESTED_AGAIN = 10
_FEWEST_DRAWS, _MOST_DRAWS = 1000, 10_000
_DRAWN_VALUES = 2_500_000


def c_primes(study: Study, graph: Graph, scores: Array) -> tuple[Array, Array]:
    """Each set's C' as published, and free of depth.

    Depth moves every score a little, so where relatives share their depth any set would seem to be inherited.
    """
    published = over_blocks(study, lambda block: graph.c_prime_within(block, study.within), scores)
    adjusted = over_blocks(study, partial(_adjusted_c_primes, study, [graph]), scores)[0]
    return published, np.where(np.isnan(published), np.nan, adjusted)


class SetTests:
    """Tests of the adjusted C' against random sets.

    How far that varies between random sets hardly falls with more cells. So past `MOST_SAMPLED_CELLS`, real and random
    sets alike are measured in evenly spaced stretches of the tree, which keep close relatives together.
    """

    def __init__(self, study: Study, sets: GeneSets, scores: Array, most_cells: int = MOST_SAMPLED_CELLS) -> None:
        self.sample, self.scores, self._weights = study, scores, sets.weights
        if study.n_cells > most_cells:
            cells = spread_stretches(study.n_cells, most_cells)
            self.sample, self.scores = study.among(cells), scores[:, cells]
        self._random = RandomSets(self.sample.expression, study.workers)

    def against_random_sets(self, scales: Sequence[Graph], n_draws: int | None = None) -> Array:
        """Return each set's p-value, combined over some graphs of the sample's cells."""
        affordable = min(max(_DRAWN_VALUES // self.sample.n_cells, _FEWEST_DRAWS), DRAWS)
        n_draws = n_draws or max(affordable, min(len(self.scores), _MOST_DRAWS))
        statistic = partial(_adjusted_c_primes, self.sample, scales)
        return self._random.p_values(
            over_blocks(self.sample, statistic, self.scores), self._weights, statistic, n_draws
        )

    def against_like_expression(self, significant: Array) -> pd.Series:
        """P-values for the first of those sets, by their places.

        Where all genes drift, any well-expressed set beats random sets, so these must beat their like too.
        """
        if not len(places := significant[:_MOST_TESTED_AGAIN]):
            return pd.Series(dtype=np.float64)
        statistic = partial(_adjusted_c_primes, self.sample, self.sample.scales)
        p_values = self._random.p_values_among_like(statistic(self.scores[places]), self._weights[places], statistic)
        return pd.Series(p_values, places)


def over_blocks(study: Study, statistic: Statistic, scores: Array) -> Array:
    blocks = row_blocks(len(scores), scores.shape[1], fewest=16)
    return np.concatenate(study.workers.map(lambda block: statistic(scores[block]), blocks), axis=-1)


def _adjusted_c_primes(study: Study, scales: Sequence[Graph], scores: Array) -> Array:
    ranks = average_ranks(study.adjustment(scores))
    return np.array([graph.c_prime(ranks) for graph in scales])
