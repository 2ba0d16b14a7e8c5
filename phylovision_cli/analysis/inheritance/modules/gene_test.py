"""Tests each gene for autocorrelation, a block of genes at a time."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.analysis.inheritance.modules.moments import ShuffledCells, power_sums
from phylovision_cli.analysis.inheritance.modules.residuals import Residuals
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.system import release_memory
from phylovision_cli.stats.graph import Graph, cells_first
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.significance import combined_p, false_discovery_rate, three_moment_tail
from phylovision_cli.stats.workers import SERIAL, Workers, cached_rows, row_blocks


def gene_statistics(
    residuals: Residuals, genes: Array, scales: Sequence[Graph], within: Groups, test: str, workers: Workers = SERIAL
) -> pd.DataFrame:
    """`c z p_value fdr` for each of `genes`, from one graph, or from several with different numbers of neighbours."""
    return across_scales(on_each_graph(residuals, genes, scales, within, test, workers))


def across_scales(tests: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The first one's c and z, with one p for all."""
    p_values = combined_p(np.array([one["p_value"] for one in tests]))
    return tests[0].assign(p_value=p_values, fdr=false_discovery_rate(p_values))


def on_each_graph(
    residuals: Residuals, genes: Array, graphs: Sequence[Graph], within: Groups, test: str, workers: Workers = SERIAL
) -> list[pd.DataFrame]:
    """`c z p_value fdr` on each, from one pass over the genes.

    With G = x'Sx / 2: z = G / sqrt(sum(S^2) / 2), and c = G / (sum_i x_i^2 sum_j S_ij / 2).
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
        """Turns some rows of x into y, centred and scaled, and gives the sums that are needed of both."""
        mean, largest = x.mean(axis=1).astype(np.float64), degrees @ np.square(x).T
        y = within.centre(x)
        # Sixth powers of values on an arbitrary scale could overflow float32.
        scale = np.maximum(np.maximum(y.max(axis=1), -y.min(axis=1)), np.float32(1e-10))
        from_mean = 2 * mean * (degrees @ y.T) + mean**2 * total_degree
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
