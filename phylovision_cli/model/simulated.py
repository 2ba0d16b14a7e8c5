"""Simulated clones and their truth."""

from dataclasses import dataclass

import pandas as pd

from phylovision_cli.model.arrays import Sparse
from phylovision_cli.model.tree import Tree


@dataclass(frozen=True, eq=False)
class SimulatedClones:
    trees: dict[str, Tree]
    counts: Sparse
    """Cells × genes, in the order of the two truth tables."""
    metadata: pd.DataFrame
    sets: dict[str, list[str]]
    cell_truth: pd.DataFrame
    gene_truth: pd.DataFrame
