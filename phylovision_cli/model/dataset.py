"""Everything that was read, matched by name and put in canonical order."""

from dataclasses import dataclass, field

import pandas as pd

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.tree import Tree
from phylovision_cli.model.variable import Variable

LEAST_CELLS = 10
GIVEN = " (given)"
"""Ends the names of the user's embeddings, to tell them from ours."""


@dataclass(frozen=True, eq=False)
class GeneSets:
    names: pd.Index
    weights: Sparse
    """Sets × genes, stored by set. A gene that counts against the score has a negative weight."""

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True, eq=False)
class CellChoice:
    name: str
    cells: Array
    """A mask."""
    column: str | None = None
    """The metadata column by which they were chosen."""


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Where pseudotime is to start and end, or else pseudotime and branches that were found elsewhere."""

    start: CellChoice | None = None
    terminals: tuple[CellChoice, ...] = ()
    pseudotime: Variable | None = None
    branches: tuple[CellChoice, ...] = ()
    unmatched: dict[str, str] = field(default_factory=dict)
    """Starts and terminals that fit no cell, each with the message for that. One clone of many may well lack one."""


@dataclass(frozen=True, eq=False)
class Dataset:
    cells: pd.Index
    """In leaf order, or in hash order where there is no tree."""
    tree: Tree | None = None
    expression: Expression | None = None
    signatures: GeneSets | None = None
    modules: GeneSets | None = None
    """Modules that were found elsewhere."""
    variables: tuple[Variable, ...] = ()
    latent: Array | None = None
    embeddings: dict[str, Array] = field(default_factory=dict)
    """Cells × 2 each; NaN for a cell that has no position."""
    trajectory: Trajectory = field(default_factory=Trajectory)
