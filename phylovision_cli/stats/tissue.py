"""Turns the cells' spatial coordinates into regions, smooth covariates and a graph of neighbours in the tissue."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special
from scipy.cluster.vq import vq
from scipy.spatial.distance import cdist

from phylovision_cli.model.arrays import Array
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.groups import CELLS_IN_A_GROUP, Groups, numbered_by_size
from phylovision_cli.stats.neighbours import kmeans_centres, space_graph
from phylovision_cli.stats.workers import Workers, random_stream, spread_sample

_MOST_REGIONS = 200
MOST_BUMPS = 40
_MOST_FITTED = 20_000


@dataclass(frozen=True, eq=False)
class _Section:
    """A _Section holds the cells of one tissue section, which share a frame of coordinates."""

    cells: Array
    points: Array
    """The coordinates are centred, and all axes are divided by one number, which keeps shapes but removes the unit."""
    share: float
    """This is the fraction of all cells with a position that lie in this section."""

    def centres(self, count_in_tissue: int) -> Array:
        """Return k-means centres for this section: its share of `count_in_tissue`, and at least one."""
        fitted = self.points[spread_sample(len(self.points), _MOST_FITTED)]
        count = min(max(round(max(count_in_tissue, 2) * self.share), 1), len(np.unique(fitted, axis=0)))
        return kmeans_centres(fitted, count, 10, random_stream(0, "regions"))

    def bumps(self, count_in_tissue: int) -> Array:
        """Return a Gaussian radial basis function for each of the section's k-means centres, as centres × cells.

        The functions sum to 1 in each cell.
        """
        centres = self.centres(count_in_tissue)
        if len(centres) == 1:
            return np.ones((1, len(self.cells)))
        spacing = np.median(np.sort(cdist(centres, centres), axis=1)[:, 1])
        return np.asarray(special.softmax(-cdist(centres, self.points, "sqeuclidean") / spacing**2, axis=0))


@dataclass(frozen=True, eq=False)
class Tissue:
    """Tissue derives regions, smooth patterns and neighbours from cells' positions, never across two sections."""

    position: Array
    """The positions are cells × two or three axes, with NaN for a cell that has none.

    A fourth column, if there is one, numbers the sections.
    """

    @cached_property
    def is_placed(self) -> Array:
        """Return the mask of the cells that have a position."""
        return np.asarray(np.isfinite(self.position).all(axis=1))

    @cached_property
    def _sections(self) -> list[_Section]:
        placed = np.flatnonzero(self.is_placed)
        numbers = self.position[placed, 3:].sum(axis=1)
        sections = []
        for cells in (placed[numbers == number] for number in np.unique(numbers)):
            centred = self.position[cells, :3] - self.position[cells, :3].mean(axis=0)
            sections.append(_Section(cells, centred / (centred.std() or 1), len(cells) / len(placed)))
        return sections

    def regions(self) -> Groups:
        """Divide the cells into k-means regions of about 20 cells, or about 200 regions in a larger tissue.

        The cells without a position form one more group.
        """
        count = min(int(self.is_placed.sum()) // CELLS_IN_A_GROUP, _MOST_REGIONS)
        labels = np.full(len(self.position), -1)
        for section in self._sections:
            labels[section.cells] = labels.max() + 1 + vq(section.points, section.centres(count))[0]
        return Groups.of(numbered_by_size(labels))

    @cached_property
    def patterns(self) -> Array:
        """Return smooth radial basis functions of position (functions × cells), for use as spatial covariates."""
        count, blocks = min(round(int(self.is_placed.sum()) ** 0.5), MOST_BUMPS), []
        for section in self._sections:
            bumps = section.bumps(count)
            blocks.append(np.zeros((len(bumps), len(self.position))))
            blocks[-1][:, section.cells] = bumps
        return np.vstack(blocks)

    def graph(self, k: int, hash_rank: Array, workers: Workers) -> Graph:
        """Build the graph that joins each cell to its `k` nearest cells in the same section.

        A cell that has no position, or is alone in its section, has no neighbours. Within a section, `k` is lowered to
        half the number of its cells if that is less.
        """
        sections = [one for one in self._sections if len(one.cells) > 1]
        graphs = [
            space_graph(one.points, min(k, len(one.cells) // 2), np.argsort(np.argsort(hash_rank[one.cells])), workers)
            for one in sections
        ]
        cells = np.concatenate([one.cells for one in sections])
        to_all = sparse.eye_array(len(self.position), format="csr", dtype=graphs[0].share.dtype)[cells]
        blocks = ([graph.share for graph in graphs], [graph.weights for graph in graphs])
        return Graph(*(sparse.csr_array(to_all.T @ sparse.block_diag(one, format="csr") @ to_all) for one in blocks))
