"""What the analyses found. A new analysis adds variables and tables; it needs no new field."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.names import unused_name
from phylovision_cli.model.notes import Note
from phylovision_cli.model.tree import Tree
from phylovision_cli.model.variable import Variable


@dataclass(frozen=True, eq=False)
class Findings:
    variables: tuple[Variable, ...] = ()
    scores: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Families of numeric variables too many to be columns of `cells.tsv`; cells × names each."""
    embeddings: dict[str, Array] = field(default_factory=dict)
    matrices: dict[str, Array] = field(default_factory=dict)
    """One that belongs to a variable is called `<what>:<variable>`."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """So that they can be hidden, variables are named only in the columns `variable`, `other_variable` and `rival`."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Single values that the data decided, such as the number of neighbours. JSON types only."""

    def __or__(self, more: Self) -> "Findings":
        """Both sets of findings. A later table replaces an earlier one; a later variable gives way in name."""
        variables = {variable.name: variable for variable in self.variables}
        for variable in more.variables:
            name = unused_name(variable.name, {*variables, "cell"})
            # One of the user's that gives way is still hidden by the name that they know.
            renamed = variable.is_users and name != variable.name
            variables[name] = replace(variable, name=name, source=variable.name if renamed else variable.source)
        return Findings(
            tuple(variables.values()),
            self.scores | more.scores,
            self.embeddings | more.embeddings,
            self.matrices | more.matrices,
            self.tables | more.tables,
            self.facts | more.facts,
        )

    def variable(self, name: str) -> Variable:
        return next(variable for variable in self.variables if variable.name == name)

    def of_family(self, family: str) -> list[Variable]:
        return [variable for variable in self.variables if variable.family == family]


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
