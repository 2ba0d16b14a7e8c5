"""Defines `Dataset`, which holds all the inputs once they are matched by name and put in one order, and its parts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.names import unused_name
from phylovision_cli.model.tree import Tree

UNREAD, UNEDITED = -1, 0


@dataclass(frozen=True, eq=False)
class Characters:
    """Characters holds the character matrix of a lineage recorder: which allele each cell has at each target site."""

    sites: list[str]
    alleles: list[list[str]]
    """This lists the names of each site's alleles, with the commonest first."""
    codes: Array
    """The codes are sites × cells. Each is `UNREAD`, `UNEDITED`, or the allele's number at its site, from 1."""

    def of_cells(self, places: Array) -> "Characters":
        """Return the edits of the cells at these places, without the sites and the alleles that none of them has."""
        sites, alleles, codes = list[str](), list[list[str]](), list[Array]()
        for site, names, its_codes in zip(self.sites, self.alleles, self.codes[:, places], strict=True):
            if (its_codes != UNREAD).any():
                counts = np.bincount(its_codes[its_codes > UNEDITED] - 1, minlength=len(names))
                kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
                new_code = np.full(len(names) + 2, UNREAD, dtype=its_codes.dtype)  # UNREAD, as -1, finds the last
                new_code[np.append(UNEDITED, kept + 1)] = np.arange(len(kept) + 1)
                sites.append(site)
                alleles.append([names[allele] for allele in kept])
                codes.append(new_code[its_codes])
        return Characters(sites, alleles, np.stack(codes))


Kind = Literal["numeric", "categorical", "text"]
USERS_FAMILIES = ("metadata", "protein")
MOST_LEGIBLE_LEVELS = 50
"""A categorical column may have this many levels if they are to be told apart by colour, or listed side by side."""
MOST_STATES = 100
"""A categorical column may have this many levels if it is to be traced on the tree, or compared between clones."""


@dataclass(frozen=True, eq=False)
class Variable:
    """A Variable is a named column with one value for each cell, which the user gave or an analysis made."""

    name: str
    values: pd.Series
    """The values are in cell order, and are floats, categories whose levels are strings, or free text."""
    family: str = "metadata"
    """The family says where the column came from.

    `metadata` and `protein` are the user's, and analyses declare their own families as `CellValues`.
    """
    circular: bool = False
    """If true, the column was derived from the tree, so testing its autocorrelation would be circular.

    With no tree, this marks a column that was derived from the latent space.
    """
    source: str | None = None
    """This names the user's column from which this one was derived. Hiding that column hides this one too."""
    second_source: str | None = field(default=None, kw_only=True)
    """This names a second column of the user's from which this one was derived, such as the time point."""
    colours: Sequence[str] = ()
    """These are the user's own colours, if any, as one `#rrggbb` for each level."""
    palette_places: Sequence[int] = ()
    """In a batch, these are the levels' indices in the report's palette, so that all clones colour a level alike."""

    @property
    def kind(self) -> Kind:
        """Return "categorical", "numeric" or "text", according to the type of the values."""
        if isinstance(self.values.dtype, pd.CategoricalDtype):
            return "categorical"
        return "numeric" if pd.api.types.is_numeric_dtype(self.values) else "text"

    @property
    def is_legible(self) -> bool:
        """Return whether this is a categorical column with few enough levels to tell apart by colour."""
        return self.kind == "categorical" and self.values.nunique() <= MOST_LEGIBLE_LEVELS

    @property
    def is_users(self) -> bool:
        """Return whether the user gave this column, as metadata or a protein, and no analysis made it."""
        return self.family in USERS_FAMILIES


def with_unique_names(variables: Iterable[Variable]) -> tuple[Variable, ...]:
    """Return the variables with `_2`, `_3`, … added to any name that an earlier variable has taken.

    The name `cell` counts as taken, because it heads the column of the cells' names. A column of the user's that is
    renamed gets its first name as its `source`, so that `--hide` still finds it.
    """
    unique: dict[str, Variable] = {}
    for variable in variables:
        name = unused_name(variable.name, {*unique, "cell"})
        # If a column of the user's is renamed, `--hide` must still find it by the name that they know.
        source = variable.name if variable.is_users and name != variable.name else variable.source
        unique[name] = replace(variable, name=name, source=source)
    return tuple(unique.values())


LEAST_CELLS = 10
GIVEN = " (given)"
"""This suffix is added to the names of the user's embeddings, to tell them from those that we compute."""
SPATIAL = "spatial"


@dataclass(frozen=True, eq=False)
class GeneSets:
    """GeneSets holds named sets of genes, such as signatures or modules, as a sparse matrix of weights."""

    names: pd.Index
    weights: Sparse
    """The weights are sets × genes, as CSR. A gene that counts against a set's score has a negative weight."""

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True, eq=False)
class CellChoice:
    """A CellChoice is a named set of cells that the user picked, such as the start or an end of a trajectory."""

    name: str
    cells: Array
    """This boolean mask is true for the chosen cells."""
    column: str | None = None
    """This names the metadata column by which the cells were chosen, if there is one."""


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A Trajectory holds what the user knows of differentiation: the start and end states, or a pseudotime."""

    start: CellChoice | None = None
    terminals: tuple[CellChoice, ...] = ()
    pseudotime: Variable | None = None
    branches: tuple[CellChoice, ...] = ()
    root_states: tuple[CellChoice, ...] = ()
    """Each root state holds the cells that have the label with which the tree began, for one column."""
    unmatched: dict[str, str] = field(default_factory=dict)
    """This maps each start, terminal or root state that matches no cell to a message that says so.

    They are not errors yet, because one clone among many may lack such cells.
    """


@dataclass(frozen=True, eq=False)
class Design:
    """A Design names the metadata columns that give each cell's clone, time point, condition and replicate.

    These describe the experiment, so none of them is treated as a state that a cell takes or leaves.
    """

    clones: str | None = None
    time: str | None = None
    compare: str | None = None
    replicate: str | None = None
    times: Array | None = None
    """This gives each cell's time point as an index among the ordered time points, or -1 if it has none."""
    samples: str | None = None
    """If a forest was pooled from a sample sheet, this column gives each cell's row, within which it is tested."""

    def __contains__(self, column: str) -> bool:
        return column in (self.clones, self.time, self.compare, self.replicate, self.samples)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A Dataset holds all the inputs of one run, matched by name, with every part in the same order of cells."""

    cells: pd.Index
    """The cells' names are in the tree's leaf order or, with no tree, in the order of their hashes."""
    tree: Tree | None = None
    expression: Expression | None = None
    signatures: GeneSets | None = None
    modules: GeneSets | None = None
    """These are gene modules that were found elsewhere, and given by the user."""
    variables: tuple[Variable, ...] = ()
    latent: Array | None = None
    embeddings: dict[str, Array] = field(default_factory=dict)
    """Each of the user's embeddings is cells × 2, with NaN for a cell that has no coordinates."""
    trajectory: Trajectory = field(default_factory=Trajectory)
    position: Array | None = None
    """The positions in the tissue are cells × 2 or 3 axes, with NaN for a cell that has none.

    Where there are several sections, three axes are followed by a fourth column that numbers them. The embedding named
    `SPATIAL` is what the report draws of them.
    """
    downloads: tuple[dict[str, Any], ...] = ()
    """These describe the MSigDB collections that were asked for by name, in the form that records an input file."""
    is_compared: bool = False
    """If true, this is a clone of a batch whose conditions may be compared."""
    characters: Characters | None = None
    tree_is_built: bool = False
    """If true, the tree was built from `characters`, and its lengths are recorder time."""
    design: Design = field(default_factory=Design)

    @property
    def position_name(self) -> str:
        """Return the name of spatial position as a confounder: "position", with a suffix if a column has that name."""
        return unused_name("position", [one.name for one in self.variables])

    def means_position(self, name: str) -> bool:
        """Return whether a name that the user typed refers to the cells' spatial position, and not to a column.

        That is so if the cells have positions, and the name is `spatial` or `position_name` and belongs to no column.
        """
        is_column = any(one.name == name for one in self.variables)
        return self.position is not None and not is_column and name in (SPATIAL, self.position_name)
