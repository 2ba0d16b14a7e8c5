"""Holds the expression matrix once, stored by gene, and gives it to analyses a block of genes at a time."""

from collections.abc import Callable, Iterable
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
    """_Sums holds the sums of the log expression (row 0) and of its square (row 1), within each cell and each gene."""

    in_cells: Array
    in_genes: Array


@dataclass(frozen=True, eq=False)
class Expression:
    """Expression holds the sparse cells × genes matrix, and derives log expression and summaries from it.

    The log expression, written L in the docs, is log2(1 + count / the cell's total × the median total). Values that
    were already centred are used as they came.
    """

    genes: pd.Index
    values: ByGene
    """The values are cells × genes. They are counts if `kind` says so, and otherwise the log expression."""
    kind: Literal["counts", "logged", "centred"] = "counts"
    ids: pd.Index | None = None
    """If the input had both symbols and IDs, this gives each gene's IDs, joined by semicolons."""
    median_total: float | None = None
    """This is set only for a subset of cells, to the median total of all cells, so that both are scaled alike."""
    unseen: tuple[str, ...] = ()
    """These genes were measured, but are detected in none of the analysed cells."""
    loci: pd.DataFrame | None = None
    """If the input says where its genes lie, this has each one's `chromosome`, without "chr", and `start`, or NaN."""

    @property
    def has_counts(self) -> bool:
        return self.kind == "counts"

    @property
    def centred(self) -> bool:
        """Return whether the input was already centred, so that it is neither counts nor log expression above zero."""
        return self.kind == "centred"

    @property
    def n_cells(self) -> int:
        return int(self.values.shape[0])

    def stored(self, genes: Genes = EVERY_GENE, dtype: DTypeLike = np.float64) -> Sparse:
        """Return the stored values of some genes (cells × genes, CSC): counts if there are any, else log expression."""
        block = self.values[:, genes]
        return with_values(block, block.data.astype(dtype, copy=False))

    def logs(self, genes: Genes = EVERY_GENE, dtype: DTypeLike = np.float64) -> Sparse:
        """Return the normalised log expression of some genes, as a cells × genes CSC array."""
        block = self.stored(genes, dtype)
        if self.has_counts:
            # Dividing first gives equal proportions exactly equal values, which rank tests need.
            block.data /= self.depth.astype(dtype, copy=False).take(block.indices)
            block.data *= self._median_total
            block.data += 1
            np.log2(block.data, out=block.data)
        return block

    def blocks(self, genes: Genes = EVERY_GENE) -> list[Array]:
        """Split the indices of `genes` into blocks that are each small enough to load at once."""
        places = np.arange(len(self.genes))[genes]
        return [places[run] for run in gene_blocks(self.detected[places])]

    def among(self, cells: Array) -> Self:
        """Return the expression of the cells with these ascending indices, normalised as the whole matrix is."""
        if len(cells) == self.n_cells:
            return self
        values = sparse.hstack([self.values[:, genes][cells] for genes in self.blocks()], format="csc")
        return replace(self, values=values, median_total=self._median_total)

    @cached_property
    def detected(self) -> Array:
        """Return, for each gene, the number of cells in which it is detected."""
        return np.asarray(np.diff(self.values.indptr))

    @cached_property
    def mitochondrial(self) -> Array:
        """Return the indices of the genes whose symbols mark them as mitochondrial."""
        return np.flatnonzero(in_family(self.genes, "mitochondrial"))

    @cached_property
    def depth(self) -> Array:
        """Return each cell's sequencing depth: its total count or, without counts, its total log expression.

        Centred values have no depth, so every cell gets 1.
        """
        if self.centred:
            return np.ones(self.n_cells)
        return np.asarray(sum(self.stored(genes) @ np.ones(len(genes)) for genes in self.blocks()))

    @cached_property
    def _median_total(self) -> float:
        return self.median_total or float(np.median(self.depth))

    def summarise(self, each: Callable[..., Iterable[_Sums]] = map) -> _Sums:
        """Take the sums from which the cells' and genes' means and variances come, and keep them.

        This happens on their first use, unless it is called earlier with an `each` that maps blocks on several threads.
        """

        def sums_in(genes: Array) -> _Sums:
            logs = self.logs(genes)
            powers = logs, with_values(logs, np.square(logs.data))
            in_cells = np.array([block @ np.ones(len(genes)) for block in powers])
            return _Sums(in_cells, np.array([block.sum(axis=0) for block in powers]))

        in_cells, in_genes = np.zeros((2, self.n_cells)), []
        for part in each(sums_in, self.blocks()):
            in_cells += part.in_cells
            in_genes.append(part.in_genes)
        vars(self)["_sums"] = sums = _Sums(in_cells, np.hstack(in_genes))
        return sums

    @cached_property
    def _sums(self) -> _Sums:
        return self.summarise()

    @cached_property
    def cell_mean(self) -> Array:
        """Return each cell's mean log expression over all genes."""
        return np.asarray(self._sums.in_cells[0] / len(self.genes))

    @cached_property
    def cell_sd(self) -> Array:
        """Return each cell's standard deviation of log expression over all genes, or 1 if its genes are all equal."""
        squares = self._sums.in_cells[1]
        spread = squares - len(self.genes) * self.cell_mean**2
        varies = spread > 1e-12 * squares
        return np.sqrt(np.where(varies, spread / max(len(self.genes) - 1, 1), 1.0))

    @cached_property
    def gene_mean(self) -> Array:
        """Return each gene's mean log expression over all cells."""
        return np.asarray(self._sums.in_genes[0] / self.n_cells)

    @cached_property
    def gene_variance(self) -> Array:
        """Return each gene's population variance of log expression over all cells."""
        return np.asarray(self._sums.in_genes[1] / self.n_cells - self.gene_mean**2)

    @cached_property
    def gene_totals(self) -> Array:
        """Return each gene's total count over all cells or, without counts, its total of unlogged expression.

        A log value x is unlogged as 2^x - 1.
        """
        blocks = map(self.stored, self.blocks())
        unlogged = blocks if self.has_counts else (with_values(one, np.exp2(one.data) - 1) for one in blocks)
        return np.concatenate([block.sum(axis=0) for block in unlogged])
