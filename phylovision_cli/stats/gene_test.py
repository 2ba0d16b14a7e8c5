"""Tests each gene for autocorrelation on a neighbour graph, with Hotspot's statistic and its permutation moments.

The first three moments of Q = y'Sy over all orders of the cells have a closed form. E[Q^k] is a sum over the shapes
that k edges can make. Each shape's term is a sum over the graph, found once, times a sum over the values, which needs
only their power sums.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.system import release_memory
from phylovision_cli.stats.graph import Graph, cells_first
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.pair_weights import ROWS_AT_ONCE, PairWeights, products_both_ways
from phylovision_cli.stats.residuals import Residuals
from phylovision_cli.stats.significance import combined_p, false_discovery_rate, three_moment_tail
from phylovision_cli.stats.workers import SERIAL, Workers, cached_rows, row_blocks, slices

Shapes = dict[str, float]
_ROUNDING_SHARE = 1e-3
"""A variance within groups that is under this share of the variance over all orders is only rounding error."""
_COUNTS = {
    "ab": 1,
    **{"ab ab": 2, "ab ac": 4, "ab cd": 1},
    **{"ab ab ab": 4, "ab ab ac": 24, "ab bc ac": 8, "ab ab cd": 6},
    **{"ab ac ad": 8, "ab bc cd": 24, "ab ac de": 12, "ab cd ef": 1},
}


def shape_sums(upward: Sparse, workers: Workers = SERIAL) -> Shapes:
    """Return the graph's part in the permutation moments: a sum for each shape that up to three edges can make.

    It is the product of the pair weights S over the shape's edges, summed over all ways to put distinct cells at its
    corners. `upward` holds each pair of S once, as `PairWeights.each_pair_once` gives it.
    """
    ones = np.ones(upward.shape[0])
    degree, squares, cubes = (np.add(*products_both_ways(upward, ones, power)) for power in (1, 2, 3))
    edge, double, triple = degree.sum(), squares.sum(), cubes.sum()
    fork = degree @ degree - double
    double_fork = squares @ degree - triple
    triangle = _trace_of_cube(upward, workers)
    star = np.sum(degree**3) - 3 * double_fork - triple
    path = 2 * degree @ (upward @ degree.astype(upward.dtype)) - 2 * double_fork - triple - triangle
    three = {
        "ab ab ab": triple,
        "ab ab ac": double_fork,
        "ab bc ac": triangle,
        "ab ab cd": double * edge - 2 * triple - 4 * double_fork,
        "ab ac ad": star,
        "ab bc cd": path,
        "ab ac de": fork * edge - 4 * double_fork - 2 * triangle - 2 * star - 4 * path,
    }
    three["ab cd ef"] = edge**3 - sum(_COUNTS[shape] * total for shape, total in three.items())
    return {"ab": edge, "ab ab": double, "ab ac": fork, "ab cd": edge**2 - 2 * double - 4 * fork} | three


def _trace_of_cube(upward: Sparse, workers: Workers) -> float:
    """Return the trace of the cube of the pair weights, which is six times the weighted sum of the triangles."""
    blocks = slices(upward.shape[0], ROWS_AT_ONCE)
    parts = workers.map(lambda rows: (upward[rows] @ upward).multiply(upward[rows]).data.sum(dtype=np.float64), blocks)
    return 6 * float(sum(parts))


def cumulants(shapes: Shapes, power_sums: Array, n_cells: int) -> Array:
    """Return the mean, variance and third central moment of Q = y'Sy over all orders of the cells, as 3 × genes.

    `power_sums` holds the sums of y^2 to y^6 (5 × genes), where y sums to 0.
    """

    @cache
    def over_distinct_cells(powers: tuple[int, ...]) -> Array | float:
        if not powers:
            return 1.0
        *rest, last = powers
        total: Array | float = power_sums[last - 2] * over_distinct_cells(tuple(rest)) if last > 1 else 0.0
        for place in range(len(rest)):
            total = total - over_distinct_cells(tuple(sorted([*rest[:place], rest[place] + last, *rest[place + 1 :]])))
        return total

    raw = np.zeros((3, power_sums.shape[1]))
    for shape, count in _COUNTS.items():
        powers = tuple(sorted(shape.count(corner) for corner in set(shape) - {" "}))
        if len(powers) <= n_cells:
            raw[shape.count(" ")] += (
                count * shapes[shape] / math.perm(n_cells, len(powers)) * over_distinct_cells(powers)
            )
    return np.stack([raw[0], raw[1] - raw[0] ** 2, raw[2] - 3 * raw[0] * raw[1] + 2 * raw[0] ** 3])


def power_sums(centred: Array, groups: Groups) -> Array:
    """Return the sums of the second to sixth powers of each gene's values in each group, as 5 × genes × groups."""
    square = centred * centred
    cube = square * centred
    factors = [(centred, centred), (centred, square), (square, square), (square, cube), (cube, cube)]
    if len(groups) == 1:
        return np.array([np.vecdot(*pair) for pair in factors], dtype=np.float64)[:, :, None]
    return np.array([groups.sums_of_finite(first * second) for first, second in factors], dtype=np.float64)


class ShuffledCells:
    """Gives the mean, SD and skewness of the statistic Q = y'Sy when cells are shuffled within groups.

    A gene that is high in one tissue also varies more there, even after centring. Shuffling across tissues would spread
    that variance over the tree, and so understate how large Q can be by chance.
    """

    def __init__(self, pairs: PairWeights, groups: Groups, workers: Workers = SERIAL) -> None:
        upward = pairs.each_pair_once(workers)
        self._groups, self._whole = groups, shape_sums(upward, workers)
        if len(groups) > 1:
            members = [np.flatnonzero(groups.codes == group) for group in range(len(groups))]
            self._parts = [shape_sums(upward[cells][:, cells]) for cells in members]
            self._between = _between_groups(upward, groups)

    def __call__(self, sums: Array) -> tuple[Array, Array, Array]:
        """Return the mean, SD and skewness for each gene's power sums. The SD is 0 where no shuffle can change Q.

        That happens where each group is one clone, in which every cell is a neighbour of every other.
        """
        sizes = self._groups.sizes
        mean, variance, third = cumulants(self._whole, sums.sum(axis=2), int(sizes.sum()))
        skewness, rounding = _skewness(third, variance), _ROUNDING_SHARE * np.abs(variance)
        if len(sizes) > 1:
            parts = (
                cumulants(shapes, sums[:, :, group], int(sizes[group])) for group, shapes in enumerate(self._parts)
            )
            mean, variance, third = np.sum(list(parts), axis=0)
            spread = sums[0] / np.maximum(sizes - 1, 1)
            variance += 2 * ((spread @ self._between) * spread).sum(axis=1)
            # Mean and variance are exact. The skewness is that of edges within groups, or the pooled one if greater.
            skewness = np.maximum(skewness, _skewness(third, variance))
        return mean, np.sqrt(np.where(variance > rounding, variance, 0)), skewness


def _skewness(third: Array, variance: Array) -> Array:
    return np.asarray(third / np.where(variance > 0, variance, np.inf) ** 1.5)


def _between_groups(upward: Sparse, groups: Groups) -> Array:
    """Return, for each two groups, the sum of squares of their block of pair weights, centred by row and column."""
    member, sizes = groups.one_hot, groups.sizes
    to_group = upward @ member + upward.T @ member
    row_part = (member.T @ to_group.power(2)).toarray() / sizes
    total = (member.T @ to_group).toarray()
    squares = (member.T @ upward.power(2) @ member).toarray()
    between = squares + squares.T - row_part - row_part.T + total**2 / np.outer(sizes, sizes)
    np.fill_diagonal(between, 0)
    return np.asarray(between)


def gene_statistics(
    residuals: Residuals, genes: Array, scales: Sequence[Graph], within: Groups, test: str, workers: Workers = SERIAL
) -> pd.DataFrame:
    """Test each gene for autocorrelation, and return a table with the columns `c`, `z`, `p_value` and `fdr`.

    `scales` holds one neighbour graph, or several with different numbers of neighbours, whose p-values are combined.
    """
    return across_scales(on_each_graph(residuals, genes, scales, within, test, workers))


def across_scales(tests: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Merge the genes' tables of tests on several graphs into one table.

    It has the first graph's `c` and `z`, the Cauchy combination of all graphs' p-values, and the FDR of that.
    """
    p_values = combined_p(np.array([one["p_value"] for one in tests]))
    return tests[0].assign(p_value=p_values, fdr=false_discovery_rate(p_values))


def on_each_graph(
    residuals: Residuals, genes: Array, graphs: Sequence[Graph], within: Groups, test: str, workers: Workers = SERIAL
) -> list[pd.DataFrame]:
    """Test each gene on each graph in one pass, and return a table of `c`, `z`, `p_value` and `fdr` for each graph.

    With G = x'Sx / 2: z = G / sqrt(sum(S^2) / 2), and c = G / (sum_i x_i^2 sum_j S_ij / 2). If `test` is "hotspot", the
    p-value is the normal upper tail of z. Otherwise it comes from the moments of the statistic when cells are shuffled
    within the groups of `within`, and is NaN where no shuffle can change it.
    """
    if not len(genes):
        return [pd.DataFrame(columns=["c", "z", "p_value", "fdr"], dtype=np.float64) for _ in graphs]
    # These come first, since the room that they take for a while would come on top of the forms'.
    shuffled = {graph: ShuffledCells(graph.pair_weights, within, workers) for graph in graphs if test != "hotspot"}
    release_memory()
    forms = [graph.pair_form for graph in graphs]
    degrees = np.array([graph.degree for graph in graphs], dtype=np.float32)
    total_degree = degrees.sum(axis=1, dtype=np.float64, keepdims=True)

    def centre_and_sum(x: Array) -> tuple[Array, Array]:
        """Centre and scale some rows of residuals in place, and return the sums that the tests need of them."""
        mean = x.mean(axis=1).astype(np.float64)
        y = within.centre(x)
        # Sixth powers of values on an arbitrary scale could overflow float32.
        scale = np.maximum(np.sqrt(np.vecdot(y, y) / y.shape[1]), np.float32(1e-10))
        from_mean = 2 * mean * np.vecdot(degrees[:, None], y) + mean**2 * total_degree
        largest = np.vecdot(degrees[:, None], np.square(x, out=x))
        np.multiply(y, 1 / scale[:, None], out=x)
        return np.stack(np.broadcast_arrays(from_mean, largest, scale)), power_sums(x, within)

    def measure(block: slice) -> tuple[Array, Array]:
        values = residuals(genes[block])
        sums = [centre_and_sum(rows) for rows in cached_rows(values)]
        from_mean, largest, scale = np.concatenate([one for one, _ in sums], axis=2)
        by_cell = cells_first(values)
        q = np.array([form.of_columns(by_cell) for form in forms])
        return np.stack([q * scale**2 + from_mean, largest, q]), np.concatenate([one for _, one in sums], axis=1)

    parts = workers.map(measure, row_blocks(len(genes), graphs[0].n_cells))
    statistics = np.concatenate([statistics for statistics, _ in parts], axis=2)
    powers = np.concatenate([sums for _, sums in parts], axis=1)

    def table(graph: Graph, of_x: Array, largest: Array, q: Array) -> pd.DataFrame:
        z = of_x / 2 / np.sqrt(graph.pair_sums.squares / 2)
        if test == "hotspot":
            p_values = special.ndtr(-z)
        else:
            mean, sd, skewness = shuffled[graph](powers)
            p_values = np.where(sd > 0, three_moment_tail((q - mean) / np.where(sd > 0, sd, 1), skewness), np.nan)
        c = of_x / np.where(largest > 0, largest, 1)
        return pd.DataFrame({"c": c, "z": z, "p_value": p_values, "fdr": false_discovery_rate(p_values)})

    return [table(graph, *statistics[:, place]) for place, graph in enumerate(graphs)]
