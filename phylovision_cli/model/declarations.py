"""The kinds of output that an analysis can declare.

Code that writes, stores, hides or compares results reads these declarations, and knows no result by name. The
browser's types are generated from them.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from typing import Generic, Literal, Protocol, TypeVar

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.expression import Expression

Value = TypeVar("Value")


class BrokenDeclaration(Exception):
    """An analysis made something other than it declared. That is a fault in the code, not in the user's data."""


class Outputs(Protocol):
    """Looks up what the analyses made, by its declaration. `Findings` is the class that does so."""

    def __getitem__(self, output: "Output[Value]") -> Value: ...


class Analysed(Protocol):
    """Describes the part of `Results` that the functions in a declaration may read."""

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
    """Says what a text names, which decides what becomes of it when something is kept out of a report.

    A text without a role is still searched for hidden names, and is taken for a `VARIABLE` if it has any.
    """

    VARIABLE = auto()
    """The row goes when that variable is hidden."""
    RIVAL = auto()
    """A variable too, but the row stays without the name: a finding is no safer for its rival being hidden."""
    CELL = auto()
    GENE = auto()


@dataclass(frozen=True)
class Column:
    """A column of a table. Any value may be missing."""

    type: type[str | int | float | bool]
    role: Role | None = None
    _: KW_ONLY
    refers_to: "tuple[Table, str] | None" = None
    """A column of another table. When a row goes from there, the rows that refer to it go too."""
    outlives_referent: bool = False
    """Then only this value goes, and the row stays."""

    def holding(self, values: pd.Series) -> pd.Series:
        """The values in a type that can be stored. Raises TypeError if they are of another kind."""
        is_text = self.type is str
        sample = values.cat.categories if is_text and isinstance(values.dtype, pd.CategoricalDtype) else values
        if values.isna().all():
            return values.astype(object).astype(_DTYPES[self.type])
        if (found := pd.api.types.infer_dtype(sample)) not in _ACCEPTED[self.type]:
            raise TypeError(f"it holds {found} values, not {self.type.__name__}")
        return values if is_text or values.dtype != object else values.astype(_DTYPES[self.type])


_DTYPES = {str: object, int: "Int64", float: "float64", bool: "boolean"}
_ACCEPTED = {str: {"string"}, int: {"integer"}, float: {"floating", "integer"}, bool: {"boolean"}}
TEXT, COUNT, NUMBER, FLAG = Column(str), Column(int), Column(float), Column(bool)
VARIABLE, CELL, GENE = Column(str, Role.VARIABLE), Column(str, Role.CELL), Column(str, Role.GENE)


@dataclass(frozen=True, eq=False)
class CellValues:
    """A family of variables: columns of `cells.tsv`, each of which can colour the views."""

    name: str
    _: KW_ONLY
    made_from: Literal["tree", "latent", "neighbours"] | None = None
    """What is made from the space in which neighbours are found is not tested on them."""
    column_pattern: str | None = None
    """This regular expression matches the names of its columns. By default the one column has the family's name."""
    opens_our_columns: bool = False
    """If true, its column can be the first computed one in `cells.tsv`, and so shows where the user's columns end."""
    use: Use | None = None
    unit: str | None = None
    members: Callable[[Analysed, Variable], pd.DataFrame] | None = None
    """For a weighted sum of genes: its `gene` and `weight` columns, so that a report can avoid giving them away."""
    title: Callable[[Analysed, Variable], str] | None = None
    """Gives a variable its name for people, where the name of its column would mean little to them."""
    named_after_cells: bool = False
    """A variable may be called `<family>_<cell>`."""


@dataclass(frozen=True, eq=False)
class Output(Generic[Value]):
    """Anything else that an analysis makes. It is the key under which `Findings` holds the value."""

    name: str

    def checked(self, value: Value, n_cells: int) -> Value:
        """The value as it is kept. Raises TypeError or KeyError if it is not what is declared."""
        return value


def _whole(table: pd.DataFrame) -> pd.DataFrame:
    return table


@dataclass(frozen=True, eq=False)
class Table(Output[pd.DataFrame]):
    """Written as `<name>.tsv`, and `payload.table(name)` in the browser."""

    columns: Mapping[str, Column]
    _: KW_ONLY
    more_columns: Column | None = None
    """The kind of further columns, whose names depend on the data. They stay out of the report."""
    in_report: Callable[[pd.DataFrame], pd.DataFrame] | None = _whole
    """The rows that go into the report; None if the table does not."""
    as_file: bool = True
    per_gene: bool = False
    """It has at most a row for each `gene`, so its other columns also belong in an AnnData's `var`."""
    as_gene_sets: str | None = None
    """The name of a GMT file in which to list the `gene` column by the first column."""
    about: CellValues | None = None
    """When those are hidden, the table is too."""

    def empty(self) -> pd.DataFrame:
        return self.checked(pd.DataFrame(columns=list(self.columns)), 0)

    def joined(self, parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
        """One after another. There may be none."""
        filled = [self.checked(part, 0) for part in parts if len(part)]
        return pd.concat(filled, ignore_index=True) if filled else self.empty()

    def checked(self, value: pd.DataFrame, n_cells: int) -> pd.DataFrame:
        more = [name for name in value.columns if name not in self.columns]
        if more and self.more_columns is None:
            raise TypeError(f"the column {more[0]!r} is not declared")
        columns = {}
        for name in (*self.columns, *more):
            try:
                columns[name] = self.columns.get(name, self.more_columns or TEXT).holding(value[name])
            except (KeyError, TypeError) as error:
                raise TypeError(f"the column {name!r} is missing or of another type: {error}") from error
        return pd.DataFrame(columns).reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class Scores(Output[pd.DataFrame]):
    """Cells × names: a family of numeric variables too many to be columns of `cells.tsv`."""

    _: KW_ONLY
    noun: str
    unit: str
    members: Table | None = None
    """For sums of genes: a table of the score's name, `gene` and `weight`. Its rows travel with the scores."""
    ranking: Callable[[Outputs], tuple[pd.Series, int]]
    """The names, best first, and how many of them matter. A report that is short of room keeps those longest."""
    leads: bool = False
    """Its first few go into a report before most else."""
    reveals_expression: bool = False

    def checked(self, value: pd.DataFrame, n_cells: int) -> pd.DataFrame:
        if len(value) != n_cells or not all(dtype.kind == "f" for dtype in value.dtypes.unique()):
            raise TypeError("it needs a row of floats for each cell")
        return value


@dataclass(frozen=True, eq=False)
class Embedding(Output[Array]):
    """Cells × 2, on which the report draws the cells."""

    obsm_key: str

    def checked(self, value: Array, n_cells: int) -> Array:
        if value.shape != (n_cells, 2):
            raise TypeError("it needs two coordinates for each cell")
        return value


@dataclass(frozen=True, eq=False)
class Matrix(Output[Array]):
    """Any other array of numbers."""

    _: KW_ONLY
    obsm_key: str | None = None
    """Where an AnnData has it, if it has a row for each cell."""
    is_latent_space: bool = False
    """If true, later analyses compare cells' expression in this matrix, which is cells × dimensions."""
    in_report: Callable[[Array], Array] | None = None
    """What the browser gets of it, if anything."""

    def checked(self, value: Array, n_cells: int) -> Array:
        if value.dtype.kind not in "iuf" or (self.obsm_key and len(value) != n_cells):
            raise TypeError("it needs numbers, and with an obsm key a row for each cell")
        return value


@dataclass(frozen=True, eq=False)
class AtNodes(Output[dict[str, Array]]):
    """For some variables, by name: a number, or the code of a level, at each node of the tree. It colours branches."""


@dataclass(frozen=True, eq=False)
class Fact(Output[Value | None]):
    """A single value that the data decided, such as the number of neighbours; None where it does not apply."""

    type: type[Value]
    """One that JSON has. A list holds texts."""
    role: Role | None = None

    def checked(self, value: Value | None, n_cells: int) -> Value | None:
        if not isinstance(value, self.type | None) or (isinstance(value, float) and not np.isfinite(value)):
            raise TypeError(f"{value!r} is not a finite {self.type.__name__}")
        return value
