"""Neighbours by Euclidean distance in the latent space."""

import numpy as np
from scipy.spatial.distance import cdist

from phylovision_cli.analysis.kernels.graph.graph import Graph
from phylovision_cli.analysis.kernels.graph.neighbours import TIE, Neighbours, as_matrices, share_ties
from phylovision_cli.analysis.kernels.workers import SERIAL, Workers, slices
from phylovision_cli.model.arrays import Array

_BLOCK_CELLS = 128
_SAMPLE_CELLS = 8192


def nearest_cells(points: Array, k: int, workers: Workers = SERIAL) -> tuple[Array, Array]:
    """Exactly, for each point: its k nearest others, and the distances to them. Ties go to the earlier cell."""
    search = _Search(points, k)

    def nearest(block: slice) -> tuple[Array, Array]:
        rows, cells = search.candidates(block)
        distances = np.linalg.norm(points[block][rows] - points[cells], axis=1)
        order = np.lexsort((distances, rows))
        first = order[np.searchsorted(rows, np.arange(block.stop - block.start))[:, None] + np.arange(k)]
        return cells[first], distances[first]

    parts = workers.map(nearest, slices(len(points), _BLOCK_CELLS))
    return np.vstack([cells for cells, _ in parts]), np.vstack([distances for _, distances in parts])


def space_graph(points: Array, k: int, hash_rank: Array, workers: Workers = SERIAL) -> Graph:
    search = _Search(points, k)

    def neighbours(block: slice) -> Neighbours:
        rows = np.arange(block.start, block.stop)
        columns = np.union1d(search.candidates(block)[1], rows)
        return share_ties(cdist(points[block], points[columns]), rows, columns, k, hash_rank)

    return Graph(*as_matrices(workers.map(neighbours, slices(len(points), _BLOCK_CELLS))))


class _Search:
    """One matrix product gives a block's squared distances, less a constant for each row, to within rounding."""

    def __init__(self, points: Array, k: int) -> None:
        centred = points - points.mean(axis=0)
        self._k, self._squares = k, np.square(centred).sum(axis=1)
        self._left = np.column_stack([-2 * centred, np.ones(len(points))])
        self._right = np.vstack([centred.T, self._squares])
        self._slack = 1e-13 * self._squares.max()

    def candidates(self, block: slice) -> tuple[Array, Array]:
        """Rows of the block and cells, in order: every pair as near as the k-th, and a few more."""
        gaps = self._left[block] @ self._right
        gaps[np.arange(len(gaps)), np.arange(block.start, block.stop)] = np.inf
        # The k-th of a sample bounds the k-th of all, and is much cheaper to find.
        sample = gaps[:, :: max(1, gaps.shape[1] // max(_SAMPLE_CELLS, 4 * self._k))]
        bound = np.partition(sample, self._k - 1, axis=1)[:, self._k - 1]
        bound += 4 * TIE * np.abs(bound + self._squares[block]) + self._slack
        rows, cells = np.divmod(np.flatnonzero(gaps <= bound[:, None]), gaps.shape[1])
        return rows, cells
