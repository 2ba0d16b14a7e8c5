"""Tests each gene for autocorrelation, a block of genes at a time."""

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.analysis.kernels.graph.graph import Graph
from phylovision_cli.analysis.kernels.groups import Groups
from phylovision_cli.analysis.kernels.significance import false_discovery_rate, three_moment_tail
from phylovision_cli.analysis.kernels.workers import SERIAL, Workers, cached_rows, row_blocks
from phylovision_cli.analysis.modules.moments import ShuffledCells, power_sums
from phylovision_cli.analysis.modules.residuals import Residuals
from phylovision_cli.model.arrays import Array


def gene_statistics(
    residuals: Residuals, genes: Array, graph: Graph, within: Groups, test: str, workers: Workers = SERIAL
) -> pd.DataFrame:
    """`c z p_value fdr` for each of `genes`.

    With G = x'Sx / 2: z = G / sqrt(sum(S^2) / 2), and c = G / (sum_i x_i^2 sum_j S_ij / 2).
    """
    pairs, pair_form = graph.pair_weights, graph.pair_form
    degree = pairs.sum(axis=1).astype(np.float32)
    total_degree = degree.sum(dtype=np.float64)

    def centre_and_sum(x: Array) -> tuple[Array, Array]:
        """Turns some rows of x into y, centred and scaled, and gives the sums that are needed of both."""
        mean, largest = x.mean(axis=1).astype(np.float64), np.square(x) @ degree
        y = within.centre(x)
        # Sixth powers of values on an arbitrary scale could overflow float32.
        scale = np.maximum(np.maximum(y.max(axis=1), -y.min(axis=1)), np.float32(1e-10))
        from_mean = 2 * mean * (y @ degree) + mean**2 * total_degree
        np.multiply(y, 1 / scale[:, None], out=x)
        return np.stack([from_mean, largest, scale]), power_sums(x, within)

    def measure(block: slice) -> tuple[Array, Array]:
        values = residuals(genes[block])
        sums = [centre_and_sum(rows) for rows in cached_rows(values)]
        from_mean, largest, scale = np.hstack([one for one, _ in sums])
        q = pair_form(values)
        return np.stack([q * scale**2 + from_mean, largest, q]), np.concatenate([one for _, one in sums], axis=1)

    parts = workers.map(measure, row_blocks(len(genes), graph.n_cells))
    of_x, largest, q = np.hstack([statistics for statistics, _ in parts])
    z = of_x / 2 / np.sqrt(graph.pair_sums.squares / 2)
    if test == "hotspot":
        p_values = special.ndtr(-z)
    else:
        mean, sd, skewness = ShuffledCells(pairs, within, workers)(np.concatenate([sums for _, sums in parts], axis=1))
        p_values = np.where(sd > 0, three_moment_tail((q - mean) / np.where(sd > 0, sd, 1), skewness), 1.0)
    c = of_x / np.where(largest > 0, largest, 1)
    return pd.DataFrame({"c": c, "z": z, "p_value": p_values, "fdr": false_discovery_rate(p_values)})
