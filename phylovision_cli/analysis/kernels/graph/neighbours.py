"""Each cell's K nearest cells, with cells tied at the K-th distance sharing what is left of K."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.by_gene import with_values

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
