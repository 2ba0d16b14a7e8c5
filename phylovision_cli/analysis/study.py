"""What each stage is given, and gives back with more in it."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from phylovision_cli.analysis.kernels.drift.kinship import Kinship
from phylovision_cli.analysis.kernels.graph.graph import Graph
from phylovision_cli.analysis.kernels.groups import Groups
from phylovision_cli.analysis.kernels.projection import Adjustment, depth_basis
from phylovision_cli.analysis.kernels.ranks import normal_scores
from phylovision_cli.analysis.kernels.rivals import Rival
from phylovision_cli.analysis.kernels.workers import Workers
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.results import Findings
from phylovision_cli.model.settings import Settings
from phylovision_cli.model.tree import Tree
from phylovision_cli.model.variable import Variable


@dataclass(frozen=True, eq=False)
class Study:
    dataset: Dataset
    settings: Settings
    workers: Workers
    notes: Notes
    findings: Findings = field(default_factory=Findings)
    graph: Graph | None = None
    """The neighbours on which autocorrelation is measured."""

    def adding(self, findings: Findings) -> Self:
        return replace(self, findings=self.findings | findings)

    @property
    def n_cells(self) -> int:
        return len(self.dataset.cells)

    @property
    def tree(self) -> Tree:
        assert self.dataset.tree is not None, "the plan runs this stage only with a tree"
        return self.dataset.tree

    @property
    def expression(self) -> Expression:
        assert self.dataset.expression is not None, "the plan runs this stage only with expression"
        return self.dataset.expression

    @property
    def latent(self) -> Array:
        return self.findings.matrices["latent"]

    @property
    def within(self) -> Groups:
        """The groups within which scores and residuals are centred before testing."""
        if self.settings.within is None:
            return Groups.single(self.n_cells)
        return Groups.of(
            self.findings.variable(self.settings.within).values.astype("category")
        ).with_missing_as_a_group()

    @property
    def clades(self) -> Groups:
        """The parts that are left out one at a time to give a range: tree clusters, or else state clusters."""
        clusters = self.findings.of_family("tree_cluster") or self.findings.of_family("state_cluster")
        return Groups.of(clusters[0].values)

    def categorical(self) -> list[Variable]:
        """The variables with two levels or more."""
        return [one for one in self.findings.variables if one.kind == "categorical" and one.values.nunique() > 1]

    def grouping_column(self) -> Variable | None:
        """The column of --group-by, or else the user's first with a number of levels that can be read at a glance."""
        if self.settings.group_by is not None:
            return next((one for one in self.categorical() if one.name == self.settings.group_by), None)
        return next((one for one in self.categorical() if one.is_users and one.values.nunique() <= 50), None)

    def groupings(self) -> dict[str, Groups]:
        return {one.name: Groups.of(one.values) for one in self.categorical()}

    @property
    def depth(self) -> Array:
        """The basis in which sequencing depth is allowed for; no rows where depth is unknown."""
        expression = self.dataset.expression
        return np.empty((0, self.n_cells)) if expression is None else depth_basis(expression.depth)

    @property
    def adjustment(self) -> Adjustment:
        return Adjustment(self.depth, self.within)

    @property
    def kinship(self) -> Kinship:
        return Kinship(self.dataset.tree, self.depth, self.within, self.workers)

    def association(self, traits: Array, columns: list[Variable]) -> Array:
        """r_kin and p, traits × columns each. Depth is not allowed for where it is the very column asked about."""
        values = np.array([one.values for one in columns], dtype=np.float64).reshape(len(columns), self.n_cells)
        is_depth = np.array([one.family == "depth" for one in columns], dtype=bool)
        found = np.empty((2, len(traits), len(columns)))
        for kinship, these in ((self.kinship, ~is_depth), (self.kinship.without_depth(), is_depth)):
            found[:, :, these] = kinship.association(traits, values[these])
        return found

    def rivals(self) -> list[Rival]:
        """The user's columns, and depth. What is made here from the tree or from expression explains nothing."""
        within, rivals = self.within, []
        for one in self.findings.of_family("metadata"):
            if one.circular or one.name == self.settings.within or one.values.nunique() < 2:
                continue
            if one.kind == "categorical":
                rivals.append(Rival.of_groups(one.name, Groups.of(one.values)))
            elif one.kind == "numeric":
                scores = normal_scores(one.values.fillna(one.values.median()).to_numpy()[None])
                rivals.append(Rival.of_numbers(one.name, within.centre(scores)))
        if len(depth := self.depth):
            (total,) = self.findings.of_family("depth")
            rivals.append(Rival.of_numbers(total.name, within.centre(depth), is_depth=True))
        return rivals
