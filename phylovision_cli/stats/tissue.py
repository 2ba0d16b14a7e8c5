"""Where the cells sit in the tissue: regions, smooth patterns, and neighbours in space."""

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
_MOST_BUMPS = 40
_MOST_FITTED = 20_000


@dataclass(frozen=True, eq=False)
class _Section:
    """The placed cells that share one frame of coordinates."""

    cells: Array
    points: Array
    """In true proportions, but free of the unit."""
    share: float
    """Of all placed cells."""

    def centres(self, count_in_tissue: int) -> Array:
        """Return this section's share of so many centres, and at least one."""
        fitted = self.points[spread_sample(len(self.points), _MOST_FITTED)]
        count = min(max(round(max(count_in_tissue, 2) * self.share), 1), len(np.unique(fitted, axis=0)))
        return kmeans_centres(fitted, count, 10, random_stream(0, "regions"))

    def bumps(self, count_in_tissue: int) -> Array:
        centres = self.centres(count_in_tissue)
        if len(centres) == 1:
            return np.ones((1, len(self.cells)))
        spacing = np.median(np.sort(cdist(centres, centres), axis=1)[:, 1])
        return np.asarray(special.softmax(-cdist(centres, self.points, "sqeuclidean") / spacing**2, axis=0))


@dataclass(frozen=True, eq=False)
class Tissue:
    """No region, pattern or pair of neighbours spans two sections."""

    position: Array
    """Cells × two or three axes, with NaN for a cell that has none. A fourth column numbers the sections."""

    @cached_property
    def is_placed(self) -> Array:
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
        count = min(int(self.is_placed.sum()) // CELLS_IN_A_GROUP, _MOST_REGIONS)
        labels = np.full(len(self.position), -1)
        for section in self._sections:
            labels[section.cells] = labels.max() + 1 + vq(section.points, section.centres(count))[0]
        return Groups.of(numbered_by_size(labels))

    @cached_property
    def patterns(self) -> Array:
        """Return bumps × cells, whose weighted sums are the smooth patterns over the placed cells."""
        count, blocks = min(round(int(self.is_placed.sum()) ** 0.5), _MOST_BUMPS), []
        for section in self._sections:
            bumps = section.bumps(count)
            blocks.append(np.zeros((len(bumps), len(self.position))))
            blocks[-1][:, section.cells] = bumps
        return np.vstack(blocks)

    def graph(self, k: int, hash_rank: Array, workers: Workers) -> Graph:
        """Join each cell to its nearest in its section. One that is unplaced, or alone there, has no neighbours."""
        sections = [one for one in self._sections if len(one.cells) > 1]
        graphs = [
            space_graph(one.points, min(k, len(one.cells) // 2), np.argsort(np.argsort(hash_rank[one.cells])), workers)
            for one in sections
        ]
        cells = np.concatenate([one.cells for one in sections])
        to_all = sparse.eye_array(len(self.position), format="csr", dtype=graphs[0].share.dtype)[cells]
        blocks = ([graph.share for graph in graphs], [graph.weights for graph in graphs])
        return Graph(*(sparse.csr_array(to_all.T @ sparse.block_diag(one, format="csr") @ to_all) for one in blocks))
