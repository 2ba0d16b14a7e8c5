"""Finds the confounder that best explains why a variable looks inherited. The code and the report call it a rival.

Relatives often share a tissue, a batch or a sequencing depth, and that alone makes anything which depends on it
autocorrelated on the tree.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.stats.graph import Graph, Sums, shuffled_variance
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.kinship import Kinship
from phylovision_cli.stats.projection import orthonormal
from phylovision_cli.stats.ranks import standardised
from phylovision_cli.stats.significance import false_discovery_rate
from phylovision_cli.stats.workers import row_blocks

CONFOUNDED_SHARE = 0.5
_CHANCE_SDS = 2
_SHARED_Z = 3
_BEYOND_DRIFT_P = 0.01


@dataclass(frozen=True, eq=False)
class Rival:
    """A Rival is a possible confounder, such as tissue or depth, held as the linear space of what it can predict."""

    name: str
    basis: Sparse
    """The basis is cells × dimensions, with orthonormal columns whose span includes the constant."""
    covariates: Array
    """The covariates are the confounder as dense rows over the cells, which is what the mixed model takes."""
    is_depth: bool = False
    """If true, this confounder is sequencing depth, so it is tested in a model that does not already hold depth."""
    must_beat_drift: bool = False
    """If true, this counts as a confounder only when it also passes the mixed model's F test.

    It is set for position, whose basis is flexible enough to fit part of anything that is inherited.
    """

    @classmethod
    def of_groups(cls, name: str, groups: Groups) -> Self:
        """Make a confounder from a categorical column. Cells without a value form a level of their own."""
        groups = groups.with_missing_as_a_group()
        return cls(name, groups.one_hot @ sparse.diags_array(groups.sizes**-0.5), groups.indicators())

    @classmethod
    def of_numbers(cls, name: str, rows: Array, *, is_depth: bool = False, must_beat_drift: bool = False) -> Self:
        """Make a confounder from one or more numeric covariates, given as `rows` over the cells."""
        basis = orthonormal(np.vstack([np.ones(rows.shape[1]), rows]))
        return cls(name, sparse.csr_array(basis.T), rows, is_depth, must_beat_drift)

    @property
    def freedom_left(self) -> float:
        """Return the fraction of a variable's degrees of freedom that remain once this confounder is regressed out."""
        n_cells, dimensions = self.basis.shape
        return float((n_cells - dimensions) / (n_cells - 1))

    @property
    def chance_sd(self) -> float:
        """Return the standard deviation of the adjusted R² that a random confounder of as many dimensions gives."""
        n_cells, dimensions = self.basis.shape
        return float(np.sqrt(2 * (dimensions - 1) / (max(n_cells - dimensions, 1) * (n_cells + 1))))


@dataclass(frozen=True, eq=False)
class RivalOnGraph:
    """RivalOnGraph measures how much of the autocorrelation on a neighbour graph one confounder accounts for."""

    rival: Rival
    graph: Graph

    @cached_property
    def _around(self) -> Sparse:
        """Return SB (cells × dimensions), where S is the graph's pair weights and B is the confounder's basis."""
        pairs = self.graph.pair_weights
        return pairs @ self.rival.basis.astype(pairs.dtype)

    @cached_property
    def _among(self) -> Sparse:
        """Return the square matrix B'SB, where S is the graph's pair weights and B is the confounder's basis."""
        return self.rival.basis.T @ self._around

    @cached_property
    def sharing_z(self) -> float:
        """Return how alike neighbours are in the confounder itself, as a z-score against permuted cells."""
        weights, n = self.graph.pair_sums, self.graph.n_cells
        # Two cells' likeness is their entry in the projection onto the basis, whose rows sum to 1.
        diagonal = self.rival.basis.power(2).sum(axis=1)
        likeness = Sums(n - diagonal.sum(), np.square(1 - diagonal).sum(), diagonal.sum() - diagonal @ diagonal)
        excess = self._among.trace() - weights.total * likeness.total / (n * (n - 1))
        variance = float(shuffled_variance(weights, likeness, n))
        return float(excess) / variance**0.5 if variance > 1e-9 else 0.0

    def shares(self, values: Array, autocorrelation: Array) -> tuple[Array, Array]:
        """Return the fractions of each row's variance and of its autocorrelation that the confounder explains.

        `values` holds standardised rows, and `autocorrelation` their x'Sx. Both fractions are adjusted for what a
        random confounder would explain. The second is 0 unless neighbours are alike in the confounder.
        """
        freedom_left, nothing = self.rival.freedom_left, np.zeros(len(values))
        if freedom_left == 0:
            return nothing, nothing
        fit = values @ self.rival.basis
        variance = np.maximum(1 - (1 - np.square(fit).sum(axis=1) / values.shape[1]) / freedom_left, 0)
        if self.sharing_z <= _SHARED_Z:
            return variance, nothing
        left = autocorrelation + (fit * (fit @ self._among - 2 * values @ self._around)).sum(axis=1)
        # A random column would shrink both cells of each pair of neighbours, and so their product by the square.
        left_by_chance = freedom_left**2 * autocorrelation
        return variance, np.clip(1 - np.divide(left, left_by_chance, out=nothing + 1, where=autocorrelation > 0), 0, 1)


def rival_table(
    rows: Callable[[Array], Array], chosen: Array, rivals: Sequence[Rival], graph: Graph | None, kinship: Kinship
) -> pd.DataFrame:
    """Return a table that names the strongest confounder of each variable in the mask `chosen`.

    The table has a row for every entry of the mask, which is empty where the mask is false. `rows` returns the values
    (variables × cells) for given indices. `rival` is the candidate that explains most variance, except that one which
    accounts for half or more of the autocorrelation goes first, and makes the row `confounded`. Independent Brownian
    traits often coincide that much, so `rival_fdr` tests the confounded rows in the phylogenetic mixed model.
    """
    best, places = np.full(len(chosen), -1), np.flatnonzero(chosen)
    variance, lost, p_values, confounds = np.full((4, len(chosen)), np.nan)
    if graph is not None and rivals and len(places):
        on_graph = [RivalOnGraph(rival, graph) for rival in rivals]
        found = kinship.workers.map(
            lambda block: _explain(standardised(rows(places[block])), on_graph, graph, kinship),
            row_blocks(len(places), graph.n_cells, fewest=12),
        )
        best[places], variance[places], lost[places], p_values[places], confounds[places] = np.hstack(found)
    confounded = confounds == 1
    return pd.DataFrame(
        {
            "rival": pd.Categorical.from_codes(best, pd.Index([rival.name for rival in rivals], dtype=object)),
            "rival_variance": variance,
            "rival_autocorrelation": lost,
            "confounded": confounded,
            "rival_fdr": np.where(confounded, false_discovery_rate(p_values), np.nan),
        }
    )


def shares_removed(values: Array, corrected: Array, graph: Graph) -> Array:
    """Return the fractions of each row's variance and of its autocorrelation that a correction removed, as 2 × rows."""
    before, after = (rows - rows.mean(axis=1, keepdims=True) for rows in (values, corrected))
    whole, left = (np.stack([np.square(rows).sum(axis=1), graph.pair_form(rows)]) for rows in (before, after))
    return np.asarray(np.clip(1 - np.divide(left, whole, out=np.ones_like(whole), where=whole > 0), 0, 1))


def with_rival(table: pd.DataFrame, name: str, rows: Array, variance: Array, lost: Array, fdr: Array) -> pd.DataFrame:
    """Return a `rival_table` that also weighs a confounder which acts on some `rows` only, and has a test of its own.

    `variance` and `lost` are the fractions that it explains in those rows, as `shares_removed` gives them. It is the
    more specific cause, so it is named wherever it confounds a row. Elsewhere the rules of `rival_table` hold.
    """
    confounds, so_far = lost >= CONFOUNDED_SHARE, table.iloc[rows]
    wins = confounds | (~so_far["confounded"] & (variance > so_far["rival_variance"].fillna(0))).to_numpy()
    table = table.assign(rival=table["rival"].cat.add_categories(name))
    values = (np.full(len(rows), name), variance, lost, confounds, np.where(confounds, fdr, np.nan))
    for column, own in zip(table.columns, values, strict=True):
        table.loc[rows[wins], column] = own[wins]
    return table


def _explain(values: Array, candidates: list[RivalOnGraph], graph: Graph, kinship: Kinship) -> Array:
    """Choose the strongest confounder for each standardised row of `values`, and return 5 × rows.

    The five are the confounder's index, the fractions of variance and of autocorrelation that it explains, its p-value
    with a Bonferroni correction for the choice, and whether it confounds the row.
    """
    autocorrelation, every = graph.pair_form(values), np.arange(len(values))
    variance, lost = np.stack([one.shares(values, autocorrelation) for one in candidates], axis=1)
    confounds = lost >= CONFOUNDED_SHARE
    for its, rival in zip(confounds, (one.rival for one in candidates), strict=True):
        if rival.must_beat_drift and its.any():
            is_drift = kinship.explanation_p(values[its], rival.covariates) > _BEYOND_DRIFT_P
            its[its] = ~is_drift
    # A column with many levels sometimes explains much by chance, so each is marked down by its chance spread.
    merit = variance - _CHANCE_SDS * np.array([[one.rival.chance_sd] for one in candidates])
    best = np.where(confounds | ~confounds.any(axis=0), merit, -np.inf).argmax(axis=0)
    p_values, n_shared = np.ones(len(values)), sum(one.sharing_z > _SHARED_Z for one in candidates)
    for place, rival in enumerate(one.rival for one in candidates):
        if (its := confounds[place] & (best == place)).any():
            model = kinship.without_depth if rival.is_depth else kinship
            p_values[its] = np.minimum(n_shared * model.explanation_p(values[its], rival.covariates), 1)
    return np.stack([best, variance[best, every], lost[best, every], p_values, confounds[best, every]])
