"""Handles cells in groups: centres values within groups, and sets each group against the rest."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse, special

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.stats.ranks import average_ranks
from phylovision_cli.stats.significance import false_discovery_rate
from phylovision_cli.stats.workers import Workers, row_blocks

_MOST_INDICATORS = 40
_MOST_BINS = 50
_MOST_AS_DENSE = 8
CELLS_IN_A_GROUP = 20
"""Where we make the groups: few enough to be alike, and enough to leave something to test."""


@dataclass(frozen=True, eq=False)
class Groups:
    codes: Array
    """For each cell, its group from 0, or -1 for none."""
    names: list[str]

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        values = values.cat.remove_unused_categories()
        return cls(values.cat.codes.to_numpy().astype(np.int64), list(values.cat.categories))

    @classmethod
    def of_quantiles(cls, numbers: pd.Series) -> Self:
        """Bins with like numbers of cells. Equal values stay together, and a few distinct ones each get a bin."""
        n_bins = min(max(numbers.count() // CELLS_IN_A_GROUP, 2), _MOST_BINS)
        bins = numbers if numbers.nunique() <= n_bins else np.ceil(n_bins * numbers.rank(pct=True))
        codes, values = pd.factorize(bins, sort=True)
        return cls(codes.astype(np.int64), [str(value) for value in values])

    @classmethod
    def single(cls, n_cells: int) -> Self:
        return cls(np.zeros(n_cells, dtype=np.int64), ["all"])

    @classmethod
    def of_codes(cls, numbers: Array) -> Self:
        """A group for each distinct number."""
        distinct, codes = np.unique(numbers, return_inverse=True)
        return cls(codes, [str(number) for number in distinct])

    def split_by(self, numbers: Array) -> Self:
        """Each group cut into its cells of one number, from -1 up. Every cell must have a group."""
        return self.of_codes(self.codes * (int(numbers.max()) + 2) + numbers)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def present(self) -> Array:
        return np.asarray(self.codes >= 0)

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes[self.present], minlength=len(self))

    @cached_property
    def one_hot(self) -> Sparse:
        """Cells × groups."""
        cells = np.flatnonzero(self.present)
        return sparse.csr_array((np.ones(len(cells)), (cells, self.codes[cells])), shape=(len(self.codes), len(self)))

    def with_missing_as_a_group(self) -> Self:
        if self.present.all():
            return self
        return type(self)(np.where(self.present, self.codes, len(self)), [*self.names, "missing"])

    def among(self, cells: Array) -> Self:
        """Only the cells of a mask, and the groups that they are in. Every cell must have a group."""
        kept, codes = np.unique(self.codes[cells], return_inverse=True)
        return type(self)(codes, [self.names[group] for group in kept])

    def indicators(self) -> Array:
        """Groups × cells, as covariates: 1 for a member. Only the largest groups get a row, since these are dense."""
        largest = np.argsort(-self.sizes, kind="stable")[:_MOST_INDICATORS]
        return np.asarray(largest[:, None] == self.codes, dtype=np.float64)

    def sums(self, values: Array | Sparse) -> Array:
        """Variables × groups."""
        sums = values @ self.one_hot
        return np.asarray(sums.toarray() if sparse.issparse(sums) else sums)

    def sums_of_finite(self, values: Array) -> Array:
        """The same, and faster for a few groups, but a NaN would spread to all of them."""
        return np.asarray(values @ self._dense_one_hot) if len(self) <= _MOST_AS_DENSE else self.sums(values)

    @cached_property
    def _dense_one_hot(self) -> Array:
        return np.asarray(self.one_hot.toarray(order="F"))

    def centre(self, values: Array) -> Array:
        """Each value less the mean of its group. Every cell must have a group."""
        if len(self) == 1:
            return np.asarray(values - values.mean(axis=1, keepdims=True))
        means = (self.sums_of_finite(values) / self.sizes).astype(values.dtype)
        return np.asarray(values - means.take(self.codes, axis=1))


def numbered_by_size(labels: Array) -> pd.Series:
    """Categories '1', '2', …, from the largest group down; equal ones in order of their first cell."""
    codes, _ = pd.factorize(labels)
    place = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return pd.Series(pd.Categorical.from_codes(place[codes], [str(number + 1) for number in range(len(place))]))


def auc_by_group(values: Array, ranks: Array, groups: Groups) -> tuple[Array, Array]:
    """AUC and two-sided, tie-corrected rank-sum p of each group against the other labelled cells."""
    if not groups.present.all():
        ranks = average_ranks(values[:, groups.present])
        groups = Groups(groups.codes[groups.present], groups.names)
    n_cells, sizes = len(groups.codes), groups.sizes
    centred = ranks - np.float32((n_cells + 1) / 2)
    excess, pairs = groups.sums(centred), sizes * (n_cells - sizes)
    sd = np.sqrt(np.square(centred).mean(axis=1, keepdims=True).astype(np.float64) * pairs / (n_cells - 1))
    z = np.divide(np.abs(excess), sd, out=np.zeros_like(excess), where=sd > 0)
    return 0.5 + excess / pairs, 2 * special.ndtr(-z)


def auc_table(
    what: str, names: pd.Index, scores: Array, groupings: Mapping[str, Groups], workers: Workers
) -> pd.DataFrame:
    """Columns `<what> variable group auc p_value fdr`, for scores of shape names × cells."""
    if not groupings:
        return pd.DataFrame(columns=[what, "variable", "group", "auc", "p_value", "fdr"])

    def test(block: slice) -> Array:
        ranks = average_ranks(scores[block])
        return np.concatenate([auc_by_group(scores[block], ranks, groups) for groups in groupings.values()], axis=2)

    auc, p_values = np.concatenate(workers.map(test, row_blocks(len(scores), scores.shape[1], fewest=8)), axis=1)
    levels = pd.DataFrame(
        [(name, level) for name, groups in groupings.items() for level in groups.names], dtype="category"
    )
    return pd.DataFrame(
        {
            what: pd.Categorical.from_codes(np.repeat(np.arange(len(names)), len(levels)), names),
            "variable": levels[0].array.take(np.tile(levels.index, len(names))),
            "group": levels[1].array.take(np.tile(levels.index, len(names))),
            "auc": auc.ravel(),
            "p_value": p_values.ravel(),
            "fdr": false_discovery_rate(p_values.ravel()),
        }
    )
