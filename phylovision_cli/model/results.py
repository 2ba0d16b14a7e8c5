"""Holds what the analyses found, and the record of the run that found it."""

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
    """Holds the per-cell variables, given and computed, and every other output of the analyses.

    An output is looked up by its declaration, as in `findings[GENES]`.
    """

    variables: tuple[Variable, ...] = ()
    values: Mapping[Output[Any], Any] = field(default_factory=dict)
    ran: tuple[Analysis[Any], ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    """This maps the name of each analysis that did not run to the reason."""
    planned: tuple[Analysis[Any], ...] = ()
    """This lists every analysis of the plan, whether or not it ran."""
    not_computed: frozenset[str] = frozenset()
    """This names each fact, table and `<table>.<column>` that is empty because an earlier version made the results."""

    def __getitem__(self, output: Output[Value]) -> Value:
        value: Value = self.values[output]
        return value

    def ran_for(self, output: Output[Any]) -> bool:
        """Return whether an analysis that declares this output ran."""
        return any(output in analysis.makes for analysis in self.ran)

    def computed(self, output: Output[Any], column: str | None = None) -> bool:
        """Return whether an output, or a column of a table, was computed, which in older results it may not have been.

        Ask this before saying that a test was made or found nothing.
        """
        return output in self.values and self.not_computed.isdisjoint([output.name, f"{output.name}.{column}"])

    def every(self, kind: type[Kind]) -> dict[Kind, Any]:
        """Return the outputs of one kind of declaration, such as `Table`, each with its value."""
        return {output: value for output, value in self.values.items() if isinstance(output, kind)}

    def variable(self, name: str) -> Variable:
        """Return the per-cell variable with that name, which must exist."""
        return next(variable for variable in self.variables if variable.name == name)

    def of_family(self, *families: CellValues) -> list[Variable]:
        """Return the per-cell variables of the given families, a family at a time."""
        return [variable for family in families for variable in self.variables if variable.family == family.name]

    def used_as(self, use: Use) -> list[Variable]:
        """Return the variables whose family is declared to have that use, in the order in which they were made."""
        return [variable for variable in self.variables if self.family_of(variable).use is use]

    def family_of(self, variable: Variable) -> CellValues:
        """Return the declaration of a variable's family. The user's own variables get one with only the defaults."""
        declared = (one for analysis in self.ran for one in analysis.makes if isinstance(one, CellValues))
        return next((one for one in declared if one.name == variable.family), CellValues(variable.family))

    def _by_name(self, kind: type[Kind]) -> dict[str, Any]:
        return {output.name: value for output, value in self.every(kind).items()}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Return every table, by name."""
        return self._by_name(Table)

    @property
    def scores(self) -> dict[str, pd.DataFrame]:
        """Return every family of scores (cells × names), by the family's name."""
        return self._by_name(Scores)

    @property
    def embeddings(self) -> dict[str, Array]:
        """Return every embedding (cells × 2), by name."""
        return self._by_name(Embedding)

    @property
    def matrices(self) -> dict[str, Array]:
        """Return every output that is declared as a `Matrix`, by name."""
        return self._by_name(Matrix)

    @property
    def facts(self) -> dict[str, Any]:
        """Return the value of every fact, by name."""
        return self._by_name(Fact)

    @property
    def at_nodes(self) -> dict[str, Array]:
        """Return the values at the tree's nodes, by the name of their variable."""
        return {name: values for some in self.every(AtNodes).values() for name, values in some.items()}


@dataclass(frozen=True)
class RunRecord:
    """Records how results were made: the options, versions, input files, notes and seconds for each stage.

    Files are given by name alone, without their folders.
    """

    options: dict[str, Any]
    versions: dict[str, str]
    inputs: list[dict[str, Any]]
    notes: list[Note]
    seconds: dict[str, float]


@dataclass(frozen=True, eq=False)
class Results:
    """Holds all that one run produced, with the cells, tree and expression that a report of it needs."""

    cells: pd.Index
    tree: Tree | None
    expression: Expression | None
    findings: Findings
    record: RunRecord

    @property
    def before_drift_tests(self) -> bool:
        """Return whether the results were computed by version 0.1.0, which had no phylogenetic tests."""
        return self.record.versions.get("phylovision") == "0.1.0"
