"""Simulated clones and their truth."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import pandas as pd

from phylovision_cli.model.arrays import Sparse
from phylovision_cli.model.tree import Tree


@dataclass(frozen=True, eq=False)
class SimulatedClones:
    trees: dict[str, Tree]
    counts: Iterator[Sparse]
    """Cells × genes, in the order of the two truth tables. They are drawn a block of cells at a time, and only once."""
    metadata: pd.DataFrame
    sets: dict[str, list[str]]
    cell_truth: pd.DataFrame
    gene_truth: pd.DataFrame
    characters: pd.DataFrame | None = field(default=None, kw_only=True)
    edit_truth: pd.DataFrame | None = field(default=None, kw_only=True)
    samples: pd.DataFrame | None = None
    """Each clone's `sample` and what describes it, if there are conditions."""
    condition_truth: pd.DataFrame | None = None
