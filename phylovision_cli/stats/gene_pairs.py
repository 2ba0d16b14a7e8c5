"""Measures how strongly two genes are inherited together (pair z), and groups genes into modules by that."""

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.cluster import hierarchy

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.graph import Graph, cells_first
from phylovision_cli.stats.residuals import Residuals
from phylovision_cli.stats.significance import false_discovery_rate
from phylovision_cli.stats.workers import SERIAL, Workers, row_blocks, slices

NO_MODULE = -1
_MOST_HELD = 2**28
"""At most about this many residuals are held at once. With more, some are computed again."""


def pair_z(residuals: Residuals, genes: Array, graph: Graph, workers: Workers = SERIAL) -> Array:
    """Return Hotspot's z for each pair of genes, which measures how strongly the two are inherited together.

    The matrix is genes × genes, with x_a' S x_b / max(|S x_a|, |S x_b|) off the diagonal and zeros on it.
    """
    blocks, pairs = row_blocks(len(genes), graph.n_cells), graph.pair_weights
    products, norms = np.zeros((len(genes), len(genes))), np.empty(len(genes))

    def pair_with_earlier(held: list[slice]) -> None:
        """Fill in the products of the genes in these consecutive blocks with one another, and with earlier genes."""
        own = slice(held[0].start, held[-1].stop)
        x = np.empty((own.stop - own.start, graph.n_cells), dtype=np.float32)
        rows = {block.start: x[block.start - own.start : block.stop - own.start] for block in held}
        workers.map(lambda block: np.copyto(rows[block.start], residuals(genes[block])), held)

        def pair(block: slice) -> None:
            values = rows[block.start] if block.start in rows else residuals(genes[block])
            smoothed = (pairs @ cells_first(values)).astype(np.float32, copy=False)
            norms[block] = np.maximum(np.sqrt(np.square(smoothed).sum(axis=0, dtype=np.float64)), 1e-30)
            first = max(block.start, own.start)
            products[first : own.stop, block] = x[first - own.start :] @ smoothed

        workers.map(pair, [block for block in blocks if block.start < own.stop])

    for turn in slices(len(blocks), max(_MOST_HELD // (blocks[0].stop * graph.n_cells), 1)):
        pair_with_earlier(blocks[turn])
    z = np.tril(products, -1) / np.maximum.outer(norms, norms)
    return np.asarray(z + z.T)


def pair_cut(z: Array, fdr: float) -> float:
    """Return the least pair z whose one-sided normal p-value passes the FDR, or infinity if none does."""
    values = z[np.triu_indices(len(z), 1)]
    return float(values[false_discovery_rate(special.ndtr(-values)) < fdr].min(initial=np.inf))


@dataclass(frozen=True)
class _Group:
    size: int
    module: int = NO_MODULE
    """Genes that join this group go to this module."""
    z_sum: float = 0.0
    """This is the sum of the mean pair z over the merges that made the group."""

    @property
    def tightness(self) -> float:
        """Return the mean, over the merges that made the group, of their pair z."""
        return self.z_sum / (self.size - 1)


def link_genes(z: Array) -> Array:
    """Cluster genes by average linkage of their pair z, and return SciPy's linkage matrix.

    Heights are `z.max()` less the mean z, as they must not be negative.
    """
    return np.asarray(hierarchy.linkage(z.max() - z[np.triu_indices(len(z), 1)], method="average"))


def partition(z: Array, cut: float, least_size: int) -> Array:
    """Group genes into modules by their pair z, and return each gene's module number or `NO_MODULE`.

    Groups merge in order of average linkage while their mean z is at least `cut`. A group becomes a module once it has
    `least_size` genes. Two modules never merge, and genes that join them later go to the one with the lower mean z.
    Module numbers are arbitrary, and not consecutive.
    """
    modules = np.full(len(z), NO_MODULE)
    groups, members = [_Group(1)] * len(z), [[gene] for gene in range(len(z))]
    highest = z.max()
    for first, second, height, _ in link_genes(z):
        if highest - height < cut:
            break
        left, right = groups[int(first)], groups[int(second)]
        genes = np.array(members[int(first)] + members[int(second)])
        large = [group for group in (left, right) if group.size >= least_size]
        if large:
            module = min(large, key=lambda group: group.tightness).module
        else:
            module = len(groups) if len(genes) >= least_size else NO_MODULE
        modules[genes[modules[genes] == NO_MODULE]] = module
        groups.append(_Group(len(genes), module, left.z_sum + right.z_sum + highest - height))
        members.append(genes.tolist())
    return modules
