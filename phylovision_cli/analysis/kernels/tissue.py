"""Where the cells sit in the tissue: regions, smooth patterns, and neighbours in space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special
from scipy.cluster.vq import vq
from scipy.spatial.distance import cdist

from phylovision_cli.analysis.kernels.centres import kmeans_centres
from phylovision_cli.analysis.kernels.graph.graph import Graph
from phylovision_cli.analysis.kernels.graph.space_neighbours import space_graph
from phylovision_cli.analysis.kernels.groups import CELLS_IN_A_GROUP, Groups, numbered_by_size
from phylovision_cli.analysis.kernels.workers import Workers, random_stream, spread_sample
from phylovision_cli.model.arrays import Array

_MOST_REGIONS = 200
_MOST_BUMPS = 40
_MOST_FITTED = 20_000


@dataclass(frozen=True, eq=False)
class Tissue:
    position: Array
    """Cells × two or three axes, with NaN for a cell that has none."""

    @cached_property
    def is_placed(self) -> Array:
        return np.asarray(np.isfinite(self.position).all(axis=1))

    @cached_property
    def _points(self) -> Array:
        """Of the placed cells, in true proportions but free of the unit."""
        centred = self.position[self.is_placed] - self.position[self.is_placed].mean(axis=0)
        return np.asarray(centred / centred.std())

    def _centres(self, count: int) -> Array:
        fitted = self._points[spread_sample(len(self._points), _MOST_FITTED)]
        count = min(max(count, 2), len(np.unique(fitted, axis=0)))
        return kmeans_centres(fitted, count, 10, random_stream(0, "regions"))

    def regions(self) -> Groups:
        centres = self._centres(min(len(self._points) // CELLS_IN_A_GROUP, _MOST_REGIONS))
        labels = np.full(len(self.position), -1)
        labels[self.is_placed] = vq(self._points, centres)[0]
        return Groups.of(numbered_by_size(labels))

    @cached_property
    def patterns(self) -> Array:
        """Bumps × cells, whose weighted sums are the smooth patterns over the tissue. Unplaced cells have none."""
        centres = self._centres(min(round(len(self._points) ** 0.5), _MOST_BUMPS))
        spacing = np.median(np.sort(cdist(centres, centres), axis=1)[:, 1])
        bumps = np.zeros((len(centres), len(self.position)))
        bumps[:, self.is_placed] = special.softmax(-cdist(centres, self._points, "sqeuclidean") / spacing**2, axis=0)
        return bumps

    def graph(self, k: int, hash_rank: Array, workers: Workers) -> Graph:
        """An unplaced cell has no neighbours."""
        placed = np.flatnonzero(self.is_placed)
        graph = space_graph(self._points, min(k, len(placed) // 2), np.argsort(np.argsort(hash_rank[placed])), workers)
        to_all = sparse.eye_array(len(self.position), format="csr", dtype=graph.share.dtype)[placed]
        return Graph(*(sparse.csr_array(to_all.T @ one @ to_all) for one in (graph.share, graph.weights)))
