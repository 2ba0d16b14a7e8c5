"""Handles cells in groups: centres values within groups, and tests each group against the other cells."""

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
"""Bins and regions that we make hold about this many cells: few enough to be alike, and enough to test within."""


@dataclass(frozen=True, eq=False)
class Groups:
    """Groups assigns each cell to at most one named group, such as the levels of a categorical column."""

    codes: Array
    """Each cell's code is the index of its group in `names`, or -1 if it has no group."""
    names: list[str]

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        """Make a group for each level of a categorical column that some cell has."""
        values = values.cat.remove_unused_categories()
        return cls(values.cat.codes.to_numpy().astype(np.int64), list(values.cat.categories))

    @classmethod
    def of_quantiles(cls, numbers: pd.Series) -> Self:
        """Cut a numeric column into 2 to 50 quantile bins, of about 20 cells each where that limit allows.

        Equal values stay together, and if there are few distinct values each gets its own bin. A cell with a missing
        value gets no group.
        """
        n_bins = min(max(numbers.count() // CELLS_IN_A_GROUP, 2), _MOST_BINS)
        bins = numbers if numbers.nunique() <= n_bins else np.ceil(n_bins * numbers.rank(pct=True))
        codes, values = pd.factorize(bins, sort=True)
        return cls(codes.astype(np.int64), [str(value) for value in values])

    @classmethod
    def single(cls, n_cells: int) -> Self:
        """Put all cells in one group."""
        return cls(np.zeros(n_cells, dtype=np.int64), ["all"])

    @classmethod
    def of_codes(cls, numbers: Array) -> Self:
        """Make a group for each distinct value in `numbers`, which has one for each cell."""
        distinct, codes = np.unique(numbers, return_inverse=True)
        return cls(codes, [str(number) for number in distinct])

    def split_by(self, numbers: Array) -> Self:
        """Subdivide the groups, so that cells stay together only if they also have the same value of `numbers`.

        The numbers are integers from -1 up, and every cell must have a group. The new groups are named by arbitrary
        numbers.
        """
        return self.of_codes(self.codes * (int(numbers.max()) + 2) + numbers)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def present(self) -> Array:
        """Return the mask of the cells that have a group."""
        return np.asarray(self.codes >= 0)

    @cached_property
    def sizes(self) -> Array:
        """Return the number of cells in each group."""
        return np.bincount(self.codes[self.present], minlength=len(self))

    @cached_property
    def one_hot(self) -> Sparse:
        """Return the sparse cells × groups matrix that is 1 where a cell belongs to a group."""
        cells = np.flatnonzero(self.present)
        return sparse.csr_array((np.ones(len(cells)), (cells, self.codes[cells])), shape=(len(self.codes), len(self)))

    def with_missing_as_a_group(self) -> Self:
        """Return these groups, plus one called "missing" for any cells that have none."""
        if self.present.all():
            return self
        return type(self)(np.where(self.present, self.codes, len(self)), [*self.names, "missing"])

    def among(self, cells: Array) -> Self:
        """Keep only the cells in the mask `cells`, and drop the groups left empty. Every cell must have a group."""
        kept, codes = np.unique(self.codes[cells], return_inverse=True)
        return type(self)(codes, [self.names[group] for group in kept])

    def indicators(self) -> Array:
        """Return dense 0/1 indicator rows (groups × cells) for the 40 largest groups, for use as covariates."""
        largest = np.argsort(-self.sizes, kind="stable")[:_MOST_INDICATORS]
        return np.asarray(largest[:, None] == self.codes, dtype=np.float64)

    def sums(self, values: Array | Sparse) -> Array:
        """Sum each row of `values` (variables × cells) within each group, giving variables × groups."""
        if sparse.issparse(values) and self.present.all():
            # Each entry moves to its group's column, and `toarray` adds up those that meet.
            rows = sparse.csr_array(values)
            entries = rows.data.astype(np.float64, copy=False), self._short_codes.take(rows.indices), rows.indptr
            return np.asarray(sparse.csr_array(entries, shape=(rows.shape[0], len(self))).toarray())
        sums = values @ self.one_hot
        return np.asarray(sums.toarray() if sparse.issparse(sums) else sums)

    @cached_property
    def _short_codes(self) -> Array:
        return self.codes.astype(np.int32)

    def sums_of_finite(self, values: Array) -> Array:
        """Sum each row of `values` within each group, by a dense product that is faster when groups are few.

        The values must be finite, because one NaN would spread to the sums of all groups.
        """
        return np.asarray(values @ self._dense_one_hot) if len(self) <= _MOST_AS_DENSE else self.sums(values)

    @cached_property
    def _dense_one_hot(self) -> Array:
        return np.asarray(self.one_hot.toarray(order="F"))

    def centre(self, values: Array) -> Array:
        """Subtract from each value (variables × cells) the mean of its group. Every cell must have a group."""
        if len(self) == 1:
            return np.asarray(values - values.mean(axis=1, keepdims=True))
        means = (self.sums_of_finite(values) / self.sizes).astype(values.dtype)
        return np.asarray(values - means.take(self.codes, axis=1))


def numbered_by_size(labels: Array) -> pd.Series:
    """Rename cluster labels to the categories '1', '2', …, from the largest cluster down.

    Clusters of equal size are numbered in the order of their first cells.
    """
    codes, _ = pd.factorize(labels)
    place = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return pd.Series(pd.Categorical.from_codes(place[codes], [str(number + 1) for number in range(len(place))]))


def auc_by_group(values: Array, ranks: Array, groups: Groups) -> tuple[Array, Array]:
    """Test each group against the other labelled cells with the Wilcoxon rank-sum (Mann–Whitney) test.

    `ranks` holds the average ranks of `values` (variables × cells). Return the area under the ROC curve and the
    two-sided, tie-corrected p-value, each as variables × groups. An area above 0.5 means that the group has the higher
    values.
    """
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
    what: str,
    names: pd.Index,
    scores: Array,
    groupings: Mapping[str, Groups],
    workers: Workers,
    rows: Array | None = None,
) -> pd.DataFrame:
    """Return a table of rank-sum tests of each score (names × cells) in each group of each grouping.

    The columns are `what` (the score's name), `variable` (the grouping), `group`, `auc`, `p_value` and `fdr`. If
    `rows` is given, only the scores there are tested, and the FDR counts the others as having failed.
    """
    if not groupings:
        return pd.DataFrame(columns=[what, "variable", "group", "auc", "p_value", "fdr"])

    tested = np.arange(len(names)) if rows is None else rows

    def test(block: slice) -> Array:
        values = scores[tested[block]]
        ranks = average_ranks(values)
        return np.concatenate([auc_by_group(values, ranks, groups) for groups in groupings.values()], axis=2)

    auc, p_values = np.concatenate(workers.map(test, row_blocks(len(tested), scores.shape[1], fewest=8)), axis=1)
    levels = pd.DataFrame(
        [(name, level) for name, groups in groupings.items() for level in groups.names], dtype="category"
    )
    return pd.DataFrame(
        {
            what: pd.Categorical.from_codes(np.repeat(tested, len(levels)), names),
            "variable": levels[0].array.take(np.tile(levels.index, len(tested))),
            "group": levels[1].array.take(np.tile(levels.index, len(tested))),
            "auc": auc.ravel(),
            "p_value": p_values.ravel(),
            "fdr": false_discovery_rate(p_values.ravel(), n_failed=(len(names) - len(tested)) * len(levels)),
        }
    )
