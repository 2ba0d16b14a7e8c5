"""Measures how strongly two genes are inherited together (pair z), and groups genes into modules by that."""

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.cluster import hierarchy

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.graph import Graph, cells_first
from phylovision_cli.stats.residuals import Residuals
from phylovision_cli.stats.significance import false_discovery_rate
from phylovision_cli.stats.workers import SERIAL, Workers, row_blocks

NO_MODULE = -1


def pair_z(residuals: Residuals, genes: Array, graph: Graph, workers: Workers = SERIAL) -> Array:
    """Return Hotspot's z for each pair of genes, which measures how strongly the two are inherited together.

    The matrix is genes × genes, with x_a' S x_b / max(|S x_a|, |S x_b|) off the diagonal and zeros on it.
    """
    blocks, pairs = row_blocks(len(genes), graph.n_cells), graph.pair_weights
    x = np.empty((len(genes), graph.n_cells), dtype=np.float32)
    workers.map(lambda block: np.copyto(x[block], residuals(genes[block])), blocks)

    def against_all(block: slice) -> Array:
        smoothed = (pairs @ cells_first(x[block])).astype(np.float32, copy=False)
        return np.vstack([x @ smoothed, np.sqrt(np.square(smoothed).sum(axis=0, dtype=np.float64))])

    products = np.hstack(workers.map(against_all, blocks))
    norms = np.maximum(products[-1], 1e-30)
    z = (products[:-1] + products[:-1].T) / 2 / np.maximum.outer(norms, norms)
    np.fill_diagonal(z, 0)
    return np.asarray(z)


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
