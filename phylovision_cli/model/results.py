"""What the analyses found, and where it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import pandas as pd

from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import (
    AtNodes,
    CellValues,
    Embedding,
    Fact,
    Matrix,
    Output,
    Scores,
    Table,
    Use,
    Value,
)
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.messages import Note
from phylovision_cli.model.tree import Tree

Kind = TypeVar("Kind", bound=Output[Any])


@dataclass(frozen=True, eq=False)
class Findings:
    """The variables, the user's among them, and every other output under its declaration: `findings[GENES]`."""

    variables: tuple[Variable, ...] = ()
    values: Mapping[Output[Any], Any] = field(default_factory=dict)
    ran: tuple[Analysis[Any], ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    """For each analysis that did not run, why."""
    planned: tuple[Analysis[Any], ...] = ()
    """Every analysis, whether or not it ran."""
    not_computed: frozenset[str] = frozenset()
    """This names each fact, table and `<table>.<column>` that is empty because an earlier version made the results."""

    def __getitem__(self, output: Output[Value]) -> Value:
        value: Value = self.values[output]
        return value

    def ran_for(self, output: Output[Any]) -> bool:
        """Whether the analysis that makes it ran."""
        return any(output in analysis.makes for analysis in self.ran)

    def computed(self, output: Output[Any], column: str | None = None) -> bool:
        """Return whether an output, or a column of a table, was computed, which in older results it may not have been.

        Ask this before saying that a test was made or found nothing.
        """
        return output in self.values and self.not_computed.isdisjoint([output.name, f"{output.name}.{column}"])

    def every(self, kind: type[Kind]) -> dict[Kind, Any]:
        return {output: value for output, value in self.values.items() if isinstance(output, kind)}

    def variable(self, name: str) -> Variable:
        return next(variable for variable in self.variables if variable.name == name)

    def of_family(self, *families: CellValues) -> list[Variable]:
        return [variable for family in families for variable in self.variables if variable.family == family.name]

    def used_as(self, use: Use) -> list[Variable]:
        """Return the variables whose family is declared to have that use, in the order in which they were made."""
        return [variable for variable in self.variables if self.family_of(variable).use is use]

    def family_of(self, variable: Variable) -> CellValues:
        """The user's own have a family that declares nothing."""
        declared = (one for analysis in self.ran for one in analysis.makes if isinstance(one, CellValues))
        return next((one for one in declared if one.name == variable.family), CellValues(variable.family))

    def _by_name(self, kind: type[Kind]) -> dict[str, Any]:
        return {output.name: value for output, value in self.every(kind).items()}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return self._by_name(Table)

    @property
    def scores(self) -> dict[str, pd.DataFrame]:
        return self._by_name(Scores)

    @property
    def embeddings(self) -> dict[str, Array]:
        return self._by_name(Embedding)

    @property
    def matrices(self) -> dict[str, Array]:
        return self._by_name(Matrix)

    @property
    def facts(self) -> dict[str, Any]:
        return self._by_name(Fact)

    @property
    def at_nodes(self) -> dict[str, Array]:
        """By the name of the variable."""
        return {name: values for some in self.every(AtNodes).values() for name, values in some.items()}


@dataclass(frozen=True)
class RunRecord:
    """Where results came from. Files are given by name alone."""

    options: dict[str, Any]
    versions: dict[str, str]
    inputs: list[dict[str, Any]]
    notes: list[Note]
    seconds: dict[str, float]


@dataclass(frozen=True, eq=False)
class Results:
    cells: pd.Index
    tree: Tree | None
    expression: Expression | None
    findings: Findings
    record: RunRecord
    before_drift_tests: bool = False
    """They come from a version that had none, so those columns are empty."""
