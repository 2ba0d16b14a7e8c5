"""Groups genes into modules by walking up an average-linkage clustering of their pair z."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy

from phylovision_cli.model.arrays import Array

NO_MODULE = -1


@dataclass(frozen=True)
class _Group:
    size: int
    module: int = NO_MODULE
    """The module that genes joining this group go to."""
    z_sum: float = 0.0
    """Over the merges that made it."""

    @property
    def tightness(self) -> float:
        return self.z_sum / (self.size - 1)


def link_genes(z: Array) -> Array:
    """SciPy's linkage matrix. Heights are `z.max()` less the mean z, as they must not be negative."""
    return np.asarray(hierarchy.linkage(z.max() - z[np.triu_indices(len(z), 1)], method="average"))


def partition(z: Array, cut: float, least_size: int) -> Array:
    """A module number, or NO_MODULE, for each gene."""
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
