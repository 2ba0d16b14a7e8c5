"""Holds everything that was read, matched by name and put in canonical order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import pandas as pd

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.names import unused_name
from phylovision_cli.model.tree import Tree

UNREAD, UNEDITED = -1, 0


@dataclass(frozen=True, eq=False)
class Characters:
    sites: list[str]
    alleles: list[list[str]]
    """For each site, the commonest first."""
    codes: Array
    """Sites × cells: `UNREAD`, `UNEDITED`, or an allele's place among those of its site, from 1."""


Kind = Literal["numeric", "categorical", "text"]
USERS_FAMILIES = ("metadata", "protein")
MOST_LEGIBLE_LEVELS = 50
"""Of a label whose levels are told apart by colour, or listed side by side."""
MOST_STATES = 100
"""Of a label that is traced on the tree, or compared between the clones of a batch."""


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    values: pd.Series
    """In cell order: floats, categories whose levels are strings, or free text."""
    family: str = "metadata"
    """Where it came from: `metadata` and `protein` are the user's; analyses declare their own, as `CellValues`."""
    circular: bool = False
    """Made from the tree (or, with no tree, from the latent space), so its autocorrelation is not tested."""
    source: str | None = None
    """The user's column that it was made from. Hiding that column hides this one."""
    second_source: str | None = field(default=None, kw_only=True)
    """Another such column, as the time is for a share of later relatives."""
    colours: Sequence[str] = ()
    """The user's own `#rrggbb` for each level, if they have any."""
    palette_places: Sequence[int] = ()
    """In a batch: each level's place in the page's palette, which is the same in every clone."""

    @property
    def kind(self) -> Kind:
        if isinstance(self.values.dtype, pd.CategoricalDtype):
            return "categorical"
        return "numeric" if pd.api.types.is_numeric_dtype(self.values) else "text"

    @property
    def is_legible(self) -> bool:
        return self.kind == "categorical" and self.values.nunique() <= MOST_LEGIBLE_LEVELS

    @property
    def is_users(self) -> bool:
        return self.family in USERS_FAMILIES


def with_unique_names(variables: Iterable[Variable]) -> tuple[Variable, ...]:
    """A later variable gives way to an earlier one, and all to `cell`, which heads the cells' names."""
    unique: dict[str, Variable] = {}
    for variable in variables:
        name = unused_name(variable.name, {*unique, "cell"})
        # One of the user's that gives way is still hidden by the name that they know.
        source = variable.name if variable.is_users and name != variable.name else variable.source
        unique[name] = replace(variable, name=name, source=source)
    return tuple(unique.values())


LEAST_CELLS = 10
GIVEN = " (given)"
"""Ends the names of the user's embeddings, to tell them from ours."""
SPATIAL = "spatial"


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
    """What the user knows of how the cells came about: where they started and end, or their pseudotime."""

    start: CellChoice | None = None
    terminals: tuple[CellChoice, ...] = ()
    pseudotime: Variable | None = None
    branches: tuple[CellChoice, ...] = ()
    root_states: tuple[CellChoice, ...] = ()
    """For some columns, the cells that have the label with which the tree began."""
    unmatched: dict[str, str] = field(default_factory=dict)
    """Starts, terminals and root states that fit no cell, each with its message. One clone of many may lack one."""


@dataclass(frozen=True, eq=False)
class Design:
    """The columns that say how the experiment was done. None of them is a state that a cell takes or leaves."""

    clones: str | None = None
    time: str | None = None
    compare: str | None = None
    replicate: str | None = None
    times: Array | None = None
    """For each cell, the place of its time among all times, or -1."""

    def __contains__(self, column: str) -> bool:
        return column in (self.clones, self.time, self.compare, self.replicate)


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
    position: Array | None = None
    """In the tissue: cells × 2 or 3 axes, with NaN for a cell that has none. The embedding `SPATIAL` is its picture.

    Where there are several sections, three axes are followed by a fourth column that numbers them.
    """
    downloads: tuple[dict[str, Any], ...] = ()
    """The collections of gene sets that were asked for by name, described as the record describes inputs."""
    is_compared: bool = False
    """It is a clone of a batch whose conditions may be compared."""
    characters: Characters | None = None
    design: Design = field(default_factory=Design)

    @property
    def position_name(self) -> str:
        """What position is called as a rival, where a column may have taken the plain name."""
        return unused_name("position", [one.name for one in self.variables])

    def means_position(self, name: str) -> bool:
        is_column = any(one.name == name for one in self.variables)
        return self.position is not None and not is_column and name in (SPATIAL, self.position_name)
