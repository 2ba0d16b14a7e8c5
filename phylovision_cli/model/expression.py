"""The expression matrix, sparse, with cells in rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.model.arrays import Array, Sparse


@dataclass(frozen=True, eq=False)
class Expression:
    genes: pd.Index
    logged: Sparse
    """L, cells × genes, stored by gene: log2(1 + scaled), or centred values as they came."""
    counts: Sparse | None = None
    centred: bool = False
    ids: pd.Index | None = None
    """For each gene, its IDs with semicolons between, where the input had both symbols and IDs."""

    @classmethod
    def from_counts(cls, genes: pd.Index, counts: Sparse) -> Self:
        totals = cell_sums(counts, counts.data)
        # Dividing first gives equal proportions exactly equal values, which rank tests need.
        values = totals[counts.indices]
        np.divide(counts.data, values, out=values)
        values *= np.median(totals)
        values += 1
        return cls(genes, with_values(counts, np.log2(values, out=values)), counts)

    @property
    def n_cells(self) -> int:
        return int(self.logged.shape[0])

    @cached_property
    def detected(self) -> Array:
        """For each gene, the number of cells in which it is seen."""
        return np.asarray(np.diff(self.logged.indptr))

    @cached_property
    def mitochondrial(self) -> Array:
        """The places of the genes that are named as mitochondrial."""
        return np.flatnonzero(self.genes.str.match(r"mt[-.:]", case=False))

    @cached_property
    def depth(self) -> Array:
        """For each cell, its total of counts, or else of L. Centred values have no depth."""
        if self.centred:
            return np.ones(self.n_cells)
        values = self.logged if self.counts is None else self.counts
        return cell_sums(values, values.data)

    @cached_property
    def cell_mean(self) -> Array:
        return cell_sums(self.logged, self.logged.data) / len(self.genes)

    @cached_property
    def cell_sd(self) -> Array:
        """The SD of L within each cell, over all genes; 1 for a cell whose genes are all alike."""
        squares = cell_sums(self.logged, self.logged.data**2)
        spread = squares - len(self.genes) * self.cell_mean**2
        varies = spread > 1e-12 * squares
        return np.sqrt(np.where(varies, spread / max(len(self.genes) - 1, 1), 1.0))


def with_values(matrix: Sparse, values: Array) -> Sparse:
    """A matrix with the pattern of `matrix`, which it shares, and other values."""
    return sparse.csc_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def cell_sums(matrix: Sparse, values: Array) -> Array:
    """The sum within each cell of `values`, one for each stored entry of `matrix`."""
    return np.asarray(with_values(matrix, values) @ np.ones(matrix.shape[1]))
