"""Defines the kinds of output that an analysis can declare.

Code that writes, stores, hides or compares results reads these declarations, and knows no result by name. The browser's
types are generated from them.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Generic, Literal, Protocol, TypeVar

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.expression import Expression

Value = TypeVar("Value")


class BrokenDeclaration(Exception):
    """Signals that an analysis made something other than it declared, which is a fault in the code."""


class Outputs(Protocol):
    """Looks up what the analyses made, by its declaration. `Findings` is the class that does so."""

    def __getitem__(self, output: "Output[Value]") -> Value: ...


class Analysed(Protocol):
    """Describes the part of `Results` that the functions in a declaration may read: the findings and expression."""

    @property
    def findings(self) -> Outputs: ...

    @property
    def expression(self) -> Expression | None: ...


class Use(Enum):
    """Says what the shared machinery does with a family of variables, so that it need not know who makes them."""

    DEPTH = auto()
    """The variable is sequencing depth, which tests allow for and which is weighed as a confounder."""
    CONFOUNDER = auto()
    """The variable is a technical number, which is weighed as a confounder beside the user's metadata."""
    JACKKNIFE = auto()
    """The variable's levels are the parts that are left out in turn to give a correlation its range."""
    TRAJECTORY = auto()
    """The label marks a path of differentiation, so it is not traced on the tree as a state."""


class Role(Enum):
    """Says what a column of text names, which decides what becomes of it when something is hidden from a report.

    A text without a role is still searched for hidden names, and is taken for a `VARIABLE` if it has any.
    """

    VARIABLE = auto()
    """The text names a variable, and its row is dropped when that variable is hidden."""
    RIVAL = auto()
    """The text names a confounder. If that is hidden, the row stays without the name.

    A finding is no safer for its confounder being hidden.
    """
    CELL = auto()
    GENE = auto()


@dataclass(frozen=True)
class Column:
    """Declares a column of a table by its type and by what it names. Any of its values may be missing."""

    type: type[str | int | float | bool]
    role: Role | None = None
    _: KW_ONLY
    refers_to: "tuple[Table, str] | None" = None
    """This names a column of another table. When a row is hidden there, the rows that refer to it are too."""
    outlives_referent: bool = False
    """If true, hiding the row that is referred to only empties this value, and its own row stays."""

    def holding(self, values: pd.Series) -> pd.Series:
        """Return the values in a dtype that can be stored. Raises TypeError if they are not of the declared type."""
        is_text = self.type is str
        if len(values) and not is_text and values.dtype == self.type:
            return values
        if pd.isna(values.values).all():
            return values.astype(object).astype(_DTYPES[self.type])
        sample = values.cat.categories if is_text and isinstance(values.dtype, pd.CategoricalDtype) else values
        if (found := pd.api.types.infer_dtype(sample)) not in _ACCEPTED[self.type]:
            raise TypeError(f"it holds {found} values, not {self.type.__name__}")
        return values if is_text or values.dtype != object else values.astype(_DTYPES[self.type])


_DTYPES = {str: object, int: "Int64", float: "float64", bool: "boolean"}
_ACCEPTED = {str: {"string"}, int: {"integer"}, float: {"floating", "integer"}, bool: {"boolean"}}
TEXT, COUNT, NUMBER, FLAG = Column(str), Column(int), Column(float), Column(bool)
VARIABLE, CELL, GENE = Column(str, Role.VARIABLE), Column(str, Role.CELL), Column(str, Role.GENE)


@dataclass(frozen=True, eq=False)
class CellValues:
    """Declares a family of per-cell variables, which are columns of `cells.tsv` and can colour the views."""

    name: str
    _: KW_ONLY
    made_from: Literal["tree", "latent", "neighbours"] | None = None
    """This says what the values were computed from.

    Values made from the space in which neighbours are found are not tested on those neighbours, since that would be
    circular.
    """
    column_pattern: str | None = None
    """This regular expression matches the names of its columns. By default the one column has the family's name."""
    opens_our_columns: bool = False
    """If true, its column can be the first computed one in `cells.tsv`, and so shows where the user's columns end."""
    use: Use | None = None
    unit: str | None = None
    members: Callable[[Analysed, Variable], pd.DataFrame] | None = None
    """If the variables are weighted sums of genes, this function returns one's `gene` and `weight` columns.

    A report that hides expression uses them to avoid giving a gene away.
    """
    title: Callable[[Analysed, Variable], str] | None = None
    """This function gives a variable its name for people, where the name of its column would mean little."""
    named_after_cells: bool = False
    """If true, a variable may be called `<family>_<cell>`, and so may reveal the name of a cell."""

    @property
    def pattern(self) -> str:
        """Return the regular expression that matches the names of the family's columns."""
        return self.column_pattern or re.escape(self.name)


@dataclass(frozen=True, eq=False)
class Output(Generic[Value]):
    """Declares any output but a per-cell column, and is the key under which `Findings` holds its value."""

    name: str

    def checked(self, value: Value, n_cells: int) -> Value:
        """Return the value in the form in which it is kept. Raises TypeError or KeyError if it is not as declared."""
        return value


def _whole(table: pd.DataFrame) -> pd.DataFrame:
    return table


@dataclass(frozen=True, eq=False)
class Table(Output[pd.DataFrame]):
    """Declares a table, which is written as `<name>.tsv` and which the browser reads by `payload.table(name)`."""

    columns: Mapping[str, Column]
    _: KW_ONLY
    more_columns: Column | None = None
    """This is the kind of any further columns, whose names depend on the data. They stay out of the report."""
    in_report: Callable[[pd.DataFrame], pd.DataFrame] | None = _whole
    """This function chooses the rows that go into the report. If it is None, the table stays out."""
    as_file: bool = True
    per_gene: bool = False
    """If true, the table has at most one row per `gene`, so its columns also belong in an AnnData's `var`."""
    as_gene_sets: str | None = None
    """This names a GMT file in which to write the `gene` column as sets, grouped by the first column."""
    about: CellValues | None = None
    """When this family of variables is hidden, the table is hidden too."""

    def empty(self) -> pd.DataFrame:
        """Return a table with the declared columns and types, and no rows."""
        return self._without_rows.copy()

    @cached_property
    def _without_rows(self) -> pd.DataFrame:
        return pd.DataFrame({name: pd.array([], _DTYPES[one.type]) for name, one in self.columns.items()})

    def joined(self, parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
        """Check the parts against this declaration and stack their rows. With no rows, return the empty table."""
        filled = [self.checked(part, 0) for part in parts if len(part)]
        return pd.concat(filled, ignore_index=True) if filled else self.empty()

    def checked(self, value: pd.DataFrame, n_cells: int) -> pd.DataFrame:
        """Return the table with its columns in the declared order and types, and its rows numbered from 0.

        Raise a TypeError if a declared column is missing or of another type. Undeclared columns are refused too, unless
        `more_columns` is set, in which case they come last. `n_cells` is not used.
        """
        more = [name for name in value.columns if name not in self.columns]
        if more and self.more_columns is None:
            raise TypeError(f"the column {more[0]!r} is not declared")
        columns = {}
        for name in (*self.columns, *more):
            try:
                columns[name] = self.columns.get(name, self.more_columns or TEXT).holding(value[name])
            except (KeyError, TypeError) as error:
                raise TypeError(f"the column {name!r} is missing or of another type: {error}") from error
        table = pd.DataFrame(columns)
        table.index = pd.RangeIndex(len(table))  # reset_index would copy every column once more
        return table


@dataclass(frozen=True, eq=False)
class Scores(Output[pd.DataFrame]):
    """Declares a family of per-cell numbers, as cells × names, that are too many to be columns of `cells.tsv`."""

    _: KW_ONLY
    noun: str
    unit: str
    members: Table | None = None
    """If the scores are sums of genes, this table lists each score's name, `gene` and `weight`.

    Its rows go into the report along with the scores.
    """
    ranking: Callable[[Outputs], tuple[pd.Series, int]]
    """This function returns the scores' names, best first, and how many of them matter.

    A report that is short of room keeps those longest.
    """
    leads: bool = False
    """If true, the family's first few scores go into a report before most other values."""
    reveals_expression: bool = False

    def checked(self, value: pd.DataFrame, n_cells: int) -> pd.DataFrame:
        if len(value) != n_cells or not all(dtype.kind == "f" for dtype in value.dtypes.unique()):
            raise TypeError("it needs a row of floats for each cell")
        return value


@dataclass(frozen=True, eq=False)
class Embedding(Output[Array]):
    """Declares two-dimensional coordinates, as cells × 2, at which the report draws the cells."""

    obsm_key: str

    def checked(self, value: Array, n_cells: int) -> Array:
        if value.shape != (n_cells, 2):
            raise TypeError("it needs two coordinates for each cell")
        return value


@dataclass(frozen=True, eq=False)
class Matrix(Output[Array]):
    """Declares an array of numbers of any shape, such as a latent space."""

    _: KW_ONLY
    obsm_key: str | None = None
    """If the array has a row for each cell, this is its key in an AnnData's `obsm`."""
    is_latent_space: bool = False
    """If true, later analyses compare cells' expression in this matrix, which is cells × dimensions."""
    in_report: Callable[[Array], Array] | None = None
    """This function returns what the browser gets of the array. If it is None, the browser gets nothing."""

    def checked(self, value: Array, n_cells: int) -> Array:
        if value.dtype.kind not in "iuf" or (self.obsm_key and len(value) != n_cells):
            raise TypeError("it needs numbers, and with an obsm key a row for each cell")
        return value


@dataclass(frozen=True, eq=False)
class AtNodes(Output[dict[str, Array]]):
    """Declares values that colour the tree's branches: for each variable's name, a number or level code per node."""


@dataclass(frozen=True, eq=False)
class Fact(Output[Value | None]):
    """Declares a single value that the data decided, such as the number of neighbours.

    The value is None where it does not apply.
    """

    type: type[Value]
    """This is the value's type, which must be one that JSON has. A list holds texts."""
    role: Role | None = None

    def checked(self, value: Value | None, n_cells: int) -> Value | None:
        if not isinstance(value, self.type | None) or (isinstance(value, float) and not np.isfinite(value)):
            raise TypeError(f"{value!r} is not a finite {self.type.__name__}")
        return value
