"""Finds each cell's K nearest cells in a Euclidean space, and builds the neighbour graph from distances.

Cells are put in buckets by k-means, and each bucket is compared with the buckets nearest to it, up to a limit on the
number of cells. So the search is exact up to that limit, and approximate but linear in time beyond it. Cells that are
tied at the K-th distance share what is left of K, here and in `tree_neighbours.py`.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from phylovision_cli.model.arrays import Array, Sparse, with_values
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.workers import SERIAL, Workers, random_stream, slices, spread_sample

MOST_BY_DEFAULT = 100
MOST_TIED = 500
_MOST_IN_DOUBLE_PRECISION = 2**20
"""A graph with more edges (cells × K) than this is held in float32, since it is most of a run's memory."""
TIE = 1e-6 + 1e-12
"""Distances that differ by less than this fraction are tied.

It is a little over a millionth, so that lengths written to six decimals do not lie on the boundary.
"""


MOST_COMPARED = 2**13
_BUCKET_CELLS = 256
_MOST_BUCKETS = 2048
_FITTED_FOR_A_BUCKET = 16
_CHUNK_CELLS = 1024
_MOST_GAPS = 2**17
_ROUNDING = 4e-6
"""This bounds the float32 error of a squared distance, as a fraction of the squares that make it up."""


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Neighbours holds some cells' rows of the neighbour graph, in the layout of a CSR matrix.

    `counts` is each row's number of neighbours, and the other arrays list those neighbours, row after row.
    """

    counts: Array
    cells: Array
    share: Array
    weight: Array

    def in_graph_of(self, n_cells: int, k: int, first_cell: int = 0) -> "Neighbours":
        """Return these rows in the precision used for a graph of this size, with `first_cell` added to each index."""
        dtype = np.float64 if n_cells * k <= _MOST_IN_DOUBLE_PRECISION else np.float32
        share, weight = self.share.astype(dtype, copy=False), self.weight.astype(dtype, copy=False)
        return Neighbours(self.counts, self.cells + first_cell if first_cell else self.cells, share, weight)


def space_graph(points: Array, k: int, hash_rank: Array, workers: Workers = SERIAL) -> Graph:
    """Build the graph of each cell's `k` nearest neighbours by Euclidean distance in `points` (cells × axes).

    Cells that are tied at the k-th distance share the last places, and `hash_rank` chooses among a very large tie. The
    search is approximate past 16,384 cells.
    """
    search = _Search(points, k, 2 * MOST_COMPARED)

    def neighbours(block: Array) -> Neighbours:
        columns = np.union1d(search.candidates(block)[1], block)
        return share_ties(cdist(points[block], points[columns]), block, columns, k, hash_rank)

    in_cell_order = np.argsort(np.concatenate(search.blocks))
    share, weights = as_matrices(workers.map(neighbours, search.blocks))
    return Graph(share[in_cell_order], weights[in_cell_order])


def nearest_cells(
    points: Array, k: int, workers: Workers = SERIAL, most_compared: int = MOST_COMPARED
) -> tuple[Array, Array]:
    """Return the indices of each point's `k` nearest other points, and the distances, each as points × k.

    Ties go to the earlier point. The search is approximate past `most_compared` points.
    """
    points = np.ascontiguousarray(points)
    search = _Search(points, k, most_compared)
    cells, distances = np.empty((len(points), k), dtype=np.int32), np.empty((len(points), k))

    def find(block: Array) -> None:
        rows, others = search.candidates(block)
        differences = points.take(others, axis=0) - points.take(block[rows], axis=0)
        apart = np.sqrt(np.einsum("ij,ij->i", differences, differences))
        order = np.lexsort((others, apart, rows))
        first = order[np.searchsorted(rows[order], np.arange(len(block)))[:, None] + np.arange(k)]
        cells[block], distances[block] = others[first], apart[first]

    workers.map(find, search.blocks)
    return cells, distances


def default_k(n_cells: int) -> int:
    """Return the default number of neighbours, which is the square root of the number of cells, up to 100."""
    return min(round(n_cells**0.5), MOST_BY_DEFAULT)


def share_ties(distances: Array, rows: Array, columns: Array, k: int, hash_rank: Array) -> Neighbours:
    """Choose the `k` nearest neighbours of the cells `rows`, sharing the last places equally among tied cells.

    `distances` is rows × columns, and is modified. `columns` is one list of cells for all rows, or one for each row,
    and must include all the neighbours. A cell at an infinite distance is never a neighbour. With r the k-th distance,
    a neighbour's weight is its share × exp(−d² / r²), scaled to sum to 1 in each row. Where ties would give over
    `MOST_TIED` neighbours, only the 2k tied cells that follow the cell in `hash_rank` are kept.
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
    counts, n_nearer = within.sum(axis=1), nearer.sum(axis=1)
    row_of, cells = np.repeat(np.arange(len(rows)), counts), columns[within].astype(np.int32)
    order = np.argsort(row_of * len(hash_rank) + cells, kind="stable")
    entries, cells = np.flatnonzero(within)[order], cells[order]
    share = np.where(nearer.take(entries), 1.0, ((k - n_nearer) / np.maximum(counts - n_nearer, 1))[row_of])
    weight = share * np.exp(-((distances.take(entries) / np.where(radius > 0, radius, 1).take(row_of)) ** 2))
    weight /= np.bincount(row_of, weight)[row_of]
    return Neighbours(counts, cells, share, weight).in_graph_of(len(hash_rank), k)


def as_matrices(parts: list[Neighbours]) -> tuple[Sparse, Sparse]:
    """Stack the rows in `parts` into the graph's two sparse cells × cells matrices: the shares and the weights."""
    starts = np.append(0, np.cumsum(np.concatenate([part.counts for part in parts]))).astype(np.int32)
    cells, shape = np.concatenate([part.cells for part in parts]), (len(starts) - 1,) * 2
    share = sparse.csr_array((np.concatenate([part.share for part in parts]), cells, starts), shape=shape)
    return share, with_values(share, np.concatenate([part.weight for part in parts]))


def kmeans_centres(
    points: Array, count: int, steps: int, random: np.random.Generator, workers: Workers = SERIAL
) -> Array:
    """Return `count` k-means centres of `points`, after `steps` of Lloyd's iterations from a k-means++ start.

    SciPy's own start is quadratic in `count`, and its iterations take several times as long.
    """
    squares, nearest = np.square(points).sum(axis=1), np.full(len(points), np.inf)
    chosen, by_axis = [random.integers(len(points))], np.vstack([-2 * points.T, squares, np.ones(len(points))])
    while len(chosen) < count:
        np.minimum(nearest, np.append(points[chosen[-1]], [1, squares[chosen[-1]]]) @ by_axis, out=nearest)
        running = np.cumsum(np.maximum(nearest, 0))
        chosen.append(np.searchsorted(running, random.random() * running[-1]))
    centres = points[chosen].astype(np.float64)
    for _ in range(steps):
        centre_of = _nearest_centres(points, centres, workers)
        sizes = np.bincount(centre_of, minlength=count)[:, None]
        sums = np.column_stack([np.bincount(centre_of, axis, count) for axis in points.T])
        # Duplicate points leave some centres without members, and those stay where they are.
        np.divide(sums, sizes, out=centres, where=sizes > 0)
    return centres


def _nearest_centres(points: Array, centres: Array, workers: Workers = SERIAL) -> Array:
    """Return the index of the centre that is nearest to each point."""
    right = np.vstack([-2 * centres.T, np.square(centres).sum(axis=1)])

    def nearest(part: slice) -> Array:
        return np.asarray((np.column_stack([points[part], np.ones(part.stop - part.start)]) @ right).argmin(axis=1))

    return np.concatenate(workers.map(nearest, slices(len(points), _MOST_GAPS // len(centres) + 1)))


class _Search:
    """A _Search sorts points into k-means buckets, and finds candidate neighbours for one block of points at a time."""

    def __init__(self, points: Array, k: int, most_compared: int) -> None:
        # `take` would copy a view of some columns whole, for every block.
        self._points, self._k, self._most = np.ascontiguousarray(points), k, max(most_compared, 2 * k)
        n_buckets = min(-(-len(points) // _BUCKET_CELLS), _MOST_BUCKETS)
        centred = points - points.mean(axis=0)
        fitted = centred[spread_sample(len(points), _FITTED_FOR_A_BUCKET * n_buckets)]
        centres = kmeans_centres(fitted, n_buckets, 4, random_stream(0, "buckets"))
        bucket = _nearest_centres(centred, centres)
        self._order = np.argsort(bucket, kind="stable")
        buckets = np.split(self._order, np.flatnonzero(np.diff(bucket[self._order])) + 1)
        self.blocks = [part for one in buckets for part in np.array_split(one, -(-len(one) // _BUCKET_CELLS))]
        """Each block holds cells that are near one another, and whose neighbours are searched for together."""
        self._sizes = np.array([len(block) for block in self.blocks])
        self._centres = np.array([points[block].mean(axis=0) for block in self.blocks])

    def candidates(self, block: Array) -> tuple[Array, Array]:
        """Return the pairs that may be among the k nearest, as indices into `block` and the other cells' numbers.

        They include every compared cell as near as the k-th, and a few more to allow for rounding.
        """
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
    """Return the row, the column (plus `first_place`) and the value of each gap that is within its row's bound."""
    entries = np.flatnonzero(gaps <= bound[:, None])
    rows, places = np.divmod(entries, gaps.shape[1])
    return rows.astype(np.int16), places + first_place, gaps.ravel()[entries]


def _kth_in_rows(rows: Array, values: Array, k: int) -> Array:
    """Return the (k + 1)-th smallest of `values` in each row, where `rows` gives the row of each value."""
    by_value = np.argsort(values)
    order = by_value[np.argsort(rows[by_value], kind="stable")]
    counts = np.bincount(rows)
    return np.asarray(values[order[np.cumsum(counts) - counts + k]])
