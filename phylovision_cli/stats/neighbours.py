"""Finds each cell's K nearest cells in a space. Cells that are tied at the K-th distance share what is left of K.

Cells are put in buckets by k-means, and each bucket is compared with those nearest to it, up to some number of cells.
So the search is exact up to that many, and linear beyond.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster.vq import kmeans2, vq
from scipy.spatial.distance import cdist

from phylovision_cli.model.arrays import Array, Sparse, with_values
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.workers import SERIAL, Workers, random_stream, slices, spread_sample


def kmeans_centres(points: Array, count: int, steps: int, random: np.random.Generator) -> Array:
    """A few of Lloyd's steps from a k-means++ start. SciPy's own start is quadratic in `count`."""
    squares, nearest = np.square(points).sum(axis=1), np.full(len(points), np.inf)
    chosen = [random.integers(len(points))]
    while len(chosen) < count:
        np.minimum(nearest, squares - 2 * (points @ points[chosen[-1]]) + squares[chosen[-1]], out=nearest)
        running = np.cumsum(np.maximum(nearest, 0))
        chosen.append(np.searchsorted(running, random.random() * running[-1]))
    # Copies of a cell leave some centres without points. Those stay where they are.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return np.asarray(kmeans2(points, points[chosen], steps, minit="matrix", check_finite=False)[0])


MOST_BY_DEFAULT = 100
MOST_TIED = 500
_MOST_IN_DOUBLE_PRECISION = 2**20
"""Cells × K. A large graph is most of a run's memory."""
TIE = 1e-6 + 1e-12
"""A millionth, and a little more, so that lengths written to six decimals do not lie on the edge."""


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Rows of the sparse neighbour matrices, for some consecutive cells."""

    counts: Array
    cells: Array
    share: Array
    weight: Array

    def in_graph_of(self, n_cells: int, k: int, first_cell: int = 0) -> "Neighbours":
        """In the precision of a graph of that size, and with cells counted from `first_cell`."""
        dtype = np.float64 if n_cells * k <= _MOST_IN_DOUBLE_PRECISION else np.float32
        share, weight = self.share.astype(dtype, copy=False), self.weight.astype(dtype, copy=False)
        return Neighbours(self.counts, self.cells + first_cell if first_cell else self.cells, share, weight)


def default_k(n_cells: int) -> int:
    return min(round(n_cells**0.5), MOST_BY_DEFAULT)


def share_ties(distances: Array, rows: Array, columns: Array, k: int, hash_rank: Array) -> Neighbours:
    """From the distances of the cells `rows` to the cells `columns`, which must include all of their neighbours.

    `columns` is one list of cells for all rows, or one for each row. Cells at an infinite distance are no neighbours.
    """
    columns = np.broadcast_to(columns, distances.shape)
    distances[columns == rows[:, None]] = np.inf
    kth = min(k, distances.shape[1]) - 1
    radius = np.partition(distances, kth, axis=1)[:, kth : kth + 1]
    nearer = distances < radius * (1 - TIE)
    has_fewer = np.isinf(radius[:, 0])
    radius[has_fewer, 0] = np.where(nearer[has_fewer], distances[has_fewer], 0).max(axis=1)
    within = distances <= radius * (1 + TIE)
    for row in np.flatnonzero(within.sum(axis=1) > MOST_TIED):
        tied = np.flatnonzero(within[row] & ~nearer[row])
        if len(tied) > 2 * k:
            steps_after = (hash_rank[columns[row, tied]] - hash_rank[rows[row]]) % len(hash_rank)
            within[row] = nearer[row]
            within[row, tied[np.argpartition(steps_after, 2 * k)[: 2 * k]]] = True
    row_of, column_of = np.nonzero(within)
    column_of = column_of[np.argsort(row_of * len(hash_rank) + columns[row_of, column_of], kind="stable")]
    counts, n_nearer = within.sum(axis=1), nearer.sum(axis=1)
    share = np.where(nearer[row_of, column_of], 1.0, ((k - n_nearer) / np.maximum(counts - n_nearer, 1))[row_of])
    weight = share * np.exp(-((distances[row_of, column_of] / np.where(radius > 0, radius, 1)[row_of, 0]) ** 2))
    cells = columns[row_of, column_of].astype(np.int32)
    weight /= np.bincount(row_of, weight)[row_of]
    return Neighbours(counts, cells, share, weight).in_graph_of(len(hash_rank), k)


def as_matrices(parts: list[Neighbours]) -> tuple[Sparse, Sparse]:
    """Shares and weights, cells × cells and sparse."""
    starts = np.append(0, np.cumsum(np.concatenate([part.counts for part in parts]))).astype(np.int32)
    cells, shape = np.concatenate([part.cells for part in parts]), (len(starts) - 1,) * 2
    share = sparse.csr_array((np.concatenate([part.share for part in parts]), cells, starts), shape=shape)
    return share, with_values(share, np.concatenate([part.weight for part in parts]))


MOST_COMPARED = 2**13
_BUCKET_CELLS = 256
_MOST_BUCKETS = 2048
_FITTED_FOR_A_BUCKET = 16
_CHUNK_CELLS = 1024
_ROUNDING = 4e-6
"""Of a squared distance in float32, as a share of the squares that make it up."""


def nearest_cells(
    points: Array, k: int, workers: Workers = SERIAL, most_compared: int = MOST_COMPARED
) -> tuple[Array, Array]:
    """For each point: its k nearest others, and the distances to them. Ties go to the earlier cell."""
    search = _Search(points, k, most_compared)
    cells, distances = np.empty((len(points), k), dtype=np.int32), np.empty((len(points), k))

    def find(block: Array) -> None:
        rows, others = search.candidates(block)
        differences = points[others] - points[block][rows]
        apart = np.sqrt(np.einsum("ij,ij->i", differences, differences))
        order = np.lexsort((others, apart, rows))
        first = order[np.searchsorted(rows[order], np.arange(len(block)))[:, None] + np.arange(k)]
        cells[block], distances[block] = others[first], apart[first]

    workers.map(find, search.blocks)
    return cells, distances


def space_graph(points: Array, k: int, hash_rank: Array, workers: Workers = SERIAL) -> Graph:
    search = _Search(points, k, 2 * MOST_COMPARED)

    def neighbours(block: Array) -> Neighbours:
        columns = np.union1d(search.candidates(block)[1], block)
        return share_ties(cdist(points[block], points[columns]), block, columns, k, hash_rank)

    in_cell_order = np.argsort(np.concatenate(search.blocks))
    share, weights = as_matrices(workers.map(neighbours, search.blocks))
    return Graph(share[in_cell_order], weights[in_cell_order])


class _Search:
    def __init__(self, points: Array, k: int, most_compared: int) -> None:
        self._points, self._k, self._most = points, k, max(most_compared, 2 * k)
        n_buckets = min(-(-len(points) // _BUCKET_CELLS), _MOST_BUCKETS)
        centred = points - points.mean(axis=0)
        fitted = centred[spread_sample(len(points), _FITTED_FOR_A_BUCKET * n_buckets)]
        centres = kmeans_centres(fitted, n_buckets, 4, random_stream(0, "buckets"))
        bucket = np.concatenate([vq(centred[part], centres)[0] for part in slices(len(points), _CHUNK_CELLS)])
        self._order = np.argsort(bucket, kind="stable")
        buckets = np.split(self._order, np.flatnonzero(np.diff(bucket[self._order])) + 1)
        self.blocks = [part for one in buckets for part in np.array_split(one, -(-len(one) // _BUCKET_CELLS))]
        """Cells that are near one another, and are searched for together."""
        self._sizes = np.array([len(block) for block in self.blocks])
        self._centres = np.array([points[block].mean(axis=0) for block in self.blocks])

    def candidates(self, block: Array) -> tuple[Array, Array]:
        """Places in the block, and cells: every pair as near as the k-th, and a few more."""
        centre = self._points[block].mean(axis=0)
        by_nearness = np.argsort(np.square(self._centres - centre).sum(axis=1), kind="stable")
        compared = by_nearness[np.cumsum(self._sizes[by_nearness]) - self._sizes[by_nearness] < self._most]
        others = np.concatenate([self.blocks[place] for place in compared])
        own, theirs = ((self._points.take(cells, axis=0) - centre).astype(np.float32) for cells in (block, others))
        own_squares, their_squares = (np.einsum("ij,ij->i", one, one) for one in (own, theirs))
        # One product gives each squared distance, less the row's own square, and never overstates it.
        left = np.column_stack([-2 * own, np.ones_like(own_squares)])
        right = np.column_stack([theirs, their_squares * np.float32(1 - 2 * _ROUNDING)])

        def bound_from(kth_gap: Array) -> Array:
            # The k-th cell's own square is at most twice the sum of the row's and of their distance's.
            distance = np.abs(kth_gap + own_squares)
            return np.asarray(kth_gap + (4 * TIE + 8 * _ROUNDING) * (distance + own_squares))

        # The k-th among the nearest buckets bounds the k-th of all. A cell is its own nearest, and counts as one more.
        first = slice(0, max(_CHUNK_CELLS, 16 * self._k))
        gaps = left @ right[first].T
        bound = bound_from(np.partition(gaps, self._k, axis=1)[:, self._k])
        found = [_within(gaps, bound, 0)]
        for start in range(first.stop, len(others), _CHUNK_CELLS):
            found.append(_within(left @ right[start : start + _CHUNK_CELLS].T, bound, start))
        rows, places, gap = map(np.concatenate, zip(*found, strict=True))
        kept = (gap <= bound_from(_kth_in_rows(rows, gap, self._k))[rows]) & (others[places] != block[rows])
        return rows[kept], others[places[kept]]


def _within(gaps: Array, bound: Array, first_place: int) -> tuple[Array, Array, Array]:
    entries = np.flatnonzero(gaps <= bound[:, None])
    rows, places = np.divmod(entries, gaps.shape[1])
    return rows.astype(np.int16), places + first_place, gaps.ravel()[entries]


def _kth_in_rows(rows: Array, values: Array, k: int) -> Array:
    """For each row, the value that k of its others are under."""
    by_value = np.argsort(values)
    order = by_value[np.argsort(rows[by_value], kind="stable")]
    counts = np.bincount(rows)
    return np.asarray(values[order[np.cumsum(counts) - counts + k]])
