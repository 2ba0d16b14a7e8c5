"""Estimates how long a run will take and how much memory it needs. The rates are fitted to `make bench`."""

import math
from dataclasses import dataclass
from typing import Self

from phylovision_cli.model.arrays import MOST_IN_MEMORY
from phylovision_cli.model.dataset import Dataset

_SHARE_ON_THREADS = 0.6


@dataclass(frozen=True)
class Estimate:
    """An Estimate holds the predicted processor time and peak memory of one run."""

    cpu_seconds: float = 0.0
    bytes: float = 0.0

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """Predict a run's time and memory from its numbers of cells, genes, gene sets, columns and non-zero values."""
        n_cells, n_sets, n_columns = len(dataset.cells), len(dataset.signatures or ()), len(dataset.variables)
        n_values = int(dataset.expression.detected.sum()) if dataset.expression else 0
        n_genes = len(dataset.expression.genes) if dataset.expression else 0
        for_a_cell = 2e-4 + 4e-4 * (n_genes > 0) + 2e-8 * n_genes + 3e-7 * n_sets + 1.5e-5 * n_columns
        for_a_cell += 1e-3 * dataset.tree_is_built
        held = 12_000 + 8 * n_sets + 60 * n_columns
        return cls(
            5 + n_cells * for_a_cell + 3e-7 * n_values,
            4e8 + n_cells * held + 20 * min(n_values, MOST_IN_MEMORY),
        )

    def seconds(self, threads: int) -> float:
        """Return the predicted elapsed time on this many threads, given that only part of the work is parallel."""
        return self.cpu_seconds * (1 - _SHARE_ON_THREADS + _SHARE_ON_THREADS / threads)

    @property
    def gigabytes_to_ask_for(self) -> int:
        """Return the memory to request from a cluster, in whole gigabytes, with a margin of safety."""
        return math.ceil(1.5 * self.bytes / 1e9) + 1


def rough_duration(seconds: float) -> str:
    """Return a duration as rounded text, such as "15 s", "4 min" or "1.5 hours"."""
    if seconds < 90:
        return f"{max(5 * round(seconds / 5), 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
