"""An expression matrix as a file holds it, before cells are matched and values are scaled."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.inputs.formats.gmt import WrittenSet
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.tree import Tree

MOST_CELLS = 10_000_000


@dataclass(frozen=True, eq=False)
class Matrix:
    values: Sparse | None
    """Cells × genes. None where a file describes cells but holds no expression."""
    cells: pd.Index
    genes: pd.Index
    origin: str
    """Which matrix of which file, for notes: it holds no path."""
    symbols: pd.Index | None = None
    """For each gene, its symbol, where `genes` are IDs and the file has both."""
    is_protein: Array | None = None
    obs: pd.DataFrame | None = None
    obsm: dict[str, pd.DataFrame] = field(default_factory=dict)
    manifest: dict[str, Any] = field(default_factory=dict)
    """How the file describes itself, if it holds our own results."""
    scale: str | None = None
    """What the file says that its values are."""

    @property
    def is_gene(self) -> Array:
        return np.ones(len(self.genes), dtype=bool) if self.is_protein is None else ~self.is_protein

    @cached_property
    def expresses_a_gene(self) -> Array:
        """For each cell."""
        assert self.values is not None
        return np.asarray(self.values.astype(bool) @ self.is_gene, dtype=bool)


def names_of(values: object) -> pd.Index:
    return pd.Index(
        [name.decode() if isinstance(name, bytes) else str(name) for name in pd.Index(values)], dtype=object
    )


@dataclass(frozen=True, eq=False)
class Files:
    """The large inputs as they were written."""

    tree: Tree | None
    matrix: Matrix | None
    signatures: list[WrittenSet]
    modules: list[WrittenSet]
