"""The expression matrix. It is held once, by gene, and analyses take it a block of genes at a time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike
from scipy import sparse

from phylovision_cli.model.arrays import Array, ByGene, Genes, Sparse, gene_blocks, with_values
from phylovision_cli.model.names import in_family

EVERY_GENE = slice(None)


class _Sums(NamedTuple):
    """Of L and of its square."""

    in_cells: Array
    in_genes: Array


@dataclass(frozen=True, eq=False)
class Expression:
    """L is log2(1 + counts scaled to the median total), or centred values as they came."""

    genes: pd.Index
    values: ByGene
    """Cells × genes: the counts, from which L is derived as it is needed, or else L."""
    kind: Literal["counts", "logged", "centred"] = "counts"
    ids: pd.Index | None = None
    """For each gene, its IDs with semicolons between, where the input had both symbols and IDs."""
    median_total: float | None = None
    """Given only for a sample of cells, which is scaled as the whole is."""
    unseen: tuple[str, ...] = ()
    """Genes that were measured, but are in none of these cells."""

    @property
    def has_counts(self) -> bool:
        return self.kind == "counts"

    @property
    def centred(self) -> bool:
        return self.kind == "centred"

    @property
    def n_cells(self) -> int:
        return int(self.values.shape[0])

    def stored(self, genes: Genes = EVERY_GENE, dtype: DTypeLike = np.float64) -> Sparse:
        """Cells × genes, as CSC: the counts, or else L."""
        block = self.values[:, genes]
        return with_values(block, block.data.astype(dtype, copy=False))

    def logs(self, genes: Genes = EVERY_GENE, dtype: DTypeLike = np.float64) -> Sparse:
        """Cells × genes, as CSC: L."""
        block = self.stored(genes, dtype)
        if self.has_counts:
            # Dividing first gives equal proportions exactly equal values, which rank tests need.
            block.data /= self.depth.astype(dtype, copy=False).take(block.indices)
            block.data *= self._median_total
            block.data += 1
            np.log2(block.data, out=block.data)
        return block

    def blocks(self, genes: Genes = EVERY_GENE) -> list[Array]:
        """Those genes, in runs that are small enough to take at once."""
        places = np.arange(len(self.genes))[genes]
        return [places[run] for run in gene_blocks(self.detected[places])]

    def among(self, cells: Array) -> Self:
        """Only those cells, in memory. They must be in rising order."""
        if len(cells) == self.n_cells:
            return self
        values = sparse.hstack([self.values[:, genes][cells] for genes in self.blocks()], format="csc")
        return replace(self, values=values, median_total=self._median_total)

    @cached_property
    def detected(self) -> Array:
        """For each gene, the number of cells in which it is seen."""
        return np.asarray(np.diff(self.values.indptr))

    @cached_property
    def mitochondrial(self) -> Array:
        """The places of the genes that are named as mitochondrial."""
        return np.flatnonzero(in_family(self.genes, "mitochondrial"))

    @cached_property
    def depth(self) -> Array:
        """For each cell, its total of counts, or else of L. Centred values have no depth."""
        if self.centred:
            return np.ones(self.n_cells)
        return np.asarray(sum(self.stored(genes) @ np.ones(len(genes)) for genes in self.blocks()))

    @cached_property
    def _median_total(self) -> float:
        return self.median_total or float(np.median(self.depth))

    @cached_property
    def _sums(self) -> _Sums:
        sums = _Sums(np.zeros((2, self.n_cells)), np.zeros((2, len(self.genes))))
        for genes in self.blocks():
            logs = self.logs(genes)
            for place, block in enumerate((logs, with_values(logs, np.square(logs.data)))):
                sums.in_cells[place] += block @ np.ones(len(genes))
                sums.in_genes[place, genes] = block.sum(axis=0)
        return sums

    @cached_property
    def cell_mean(self) -> Array:
        return np.asarray(self._sums.in_cells[0] / len(self.genes))

    @cached_property
    def cell_sd(self) -> Array:
        """The SD of L within each cell, over all genes; 1 for a cell whose genes are all alike."""
        squares = self._sums.in_cells[1]
        spread = squares - len(self.genes) * self.cell_mean**2
        varies = spread > 1e-12 * squares
        return np.sqrt(np.where(varies, spread / max(len(self.genes) - 1, 1), 1.0))

    @cached_property
    def gene_mean(self) -> Array:
        return np.asarray(self._sums.in_genes[0] / self.n_cells)

    @cached_property
    def gene_variance(self) -> Array:
        return np.asarray(self._sums.in_genes[1] / self.n_cells - self.gene_mean**2)

    @cached_property
    def gene_totals(self) -> Array:
        """For each gene, its total of counts, or else of unlogged L."""
        blocks = map(self.stored, self.blocks())
        unlogged = blocks if self.has_counts else (with_values(one, np.exp2(one.data) - 1) for one in blocks)
        return np.concatenate([block.sum(axis=0) for block in unlogged])
