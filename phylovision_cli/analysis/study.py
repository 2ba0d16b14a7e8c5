"""Defines `Study`, the one argument of every analysis: the data, the settings and what has been found so far."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.analysis.labels import Labels
from phylovision_cli.model.analysis import FOREST, NEIGHBOURS, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Dataset, Variable, with_unique_names
from phylovision_cli.model.declarations import (
    AtNodes,
    BrokenDeclaration,
    CellValues,
    Fact,
    Matrix,
    Output,
    Table,
    Use,
    Value,
)
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.names import hash_ranks
from phylovision_cli.model.results import Findings
from phylovision_cli.model.settings import Settings
from phylovision_cli.model.system import release_memory
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.graph import Graph
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.kinship import Kinship
from phylovision_cli.stats.neighbours import default_k, space_graph
from phylovision_cli.stats.projection import Adjustment, depth_basis
from phylovision_cli.stats.ranks import normal_scores
from phylovision_cli.stats.rivals import Rival
from phylovision_cli.stats.tissue import Tissue
from phylovision_cli.stats.tree_neighbours import other_scales, tree_graph
from phylovision_cli.stats.workers import Workers

_PARTS_OF_A_FOREST = 10

_LEAST_CELLS_TO_FREE = 2000


class Study:
    """Gives an analysis the data and earlier findings, and takes what it makes.

    It also holds what several analyses share, such as the neighbour graph and the phylogenetic mixed model, and
    computes each on first use. It knows no analysis by name: it finds their outputs by the use that they declare. Every
    array over cells is in the order of `dataset.cells`, which on a tree is the order of the leaves.
    """

    def __init__(self, dataset: Dataset, settings: Settings, workers: Workers, notes: Notes) -> None:
        self.dataset, self.settings, self.workers, self.notes = dataset, settings, workers, notes
        self.findings = Findings(dataset.variables)
        self.tissue = None if dataset.position is None else Tissue(dataset.position)
        self.labels = Labels(dataset, settings, self.tissue, lambda: self.findings)
        self._allowed: tuple[object, ...] = ()
        self._computed: dict[object, Any] = {}

    def run(self, analysis: "Analysis[Study]") -> None:
        """Run an analysis, and record that it ran.

        Raises `BrokenDeclaration` if it does not add every table and fact that it declares.
        """
        self._allowed, earlier = (*analysis.makes, *analysis.fills), list(self.findings.values)
        analysis.run(self)
        for output in analysis.makes:
            if isinstance(output, Table | Fact) and output not in self.findings.values:
                raise BrokenDeclaration(f"{analysis.name} declares {output.name}, and did not make it")
        made = self.findings.values
        in_order = {one: made[one] for one in (*earlier, *analysis.makes) if isinstance(one, Output) and one in made}
        self.findings = replace(self.findings, values=in_order, ran=(*self.findings.ran, analysis))

    def free_memory(self) -> None:
        """Drop the neighbour graph's cached matrices, and hand freed memory back to the system.

        A small run has too little to gain, and would only spend time on getting both again.
        """
        if self.n_cells < _LEAST_CELLS_TO_FREE:
            return
        if "graph" in vars(self):
            self.graph.save_memory()
        release_memory()

    def add(self, output: Output[Value], value: Value) -> None:
        """Add an output that the running analysis declares, after checking its value against the declaration.

        An output can be added only once, except that values at the tree's nodes join those already there.
        """
        self._require_declared(output)
        if isinstance(output, AtNodes):
            value = self.findings.values.get(output, {}) | value
        elif any(type(made) is type(output) and made.name == output.name for made in self.findings.values):
            raise BrokenDeclaration(f"{output.name} has been made already")
        try:
            value = output.checked(value, self.n_cells)
        except TypeError as error:
            raise BrokenDeclaration(f"{output.name}: {error}") from error
        self.findings = replace(self.findings, values={**self.findings.values, output: value})

    def fill(self, table: Table, column: str, values: Array | pd.Categorical) -> None:
        """Set a column of an earlier analysis's table, which the running analysis must declare in `fills`."""
        if (table, column) not in self._allowed:
            raise BrokenDeclaration(f"{table.name}.{column} is not among what the running analysis fills")
        rows = table.checked(self.findings[table].assign(**{column: values}), self.n_cells)
        self.findings = replace(self.findings, values={**self.findings.values, table: rows})

    def add_variable(
        self,
        family: CellValues,
        name: str,
        values: Array | pd.Series,
        *,
        source: str | None = None,
        second_source: str | None = None,
        colours: Sequence[str] = (),
    ) -> Variable:
        """Add one value per cell as a column of `cells.tsv`, and return the new variable.

        If `name` is taken, the variable gets a numbered name. `source` and `second_source` name the columns that it was
        computed from, so that hiding either of them hides it too. `colours` may give a label a colour for each level.
        """
        self._require_declared(family)
        if len(values) != self.n_cells:
            raise BrokenDeclaration(f"{name}: it needs a value for each cell")
        is_circular = family.made_from in ("neighbours", "latent" if self.dataset.tree is None else "tree")
        variable = Variable(
            name, pd.Series(values), family.name, is_circular, source, colours, second_source=second_source
        )
        self.findings = replace(self.findings, variables=with_unique_names([*self.findings.variables, variable]))
        return self.findings.variables[-1]

    def _require_declared(self, output: Output[Any] | CellValues) -> None:
        if output not in self._allowed:
            raise BrokenDeclaration(f"{output.name} is not among what the running analysis makes")

    def among(self, cells: Array) -> "Study":
        """Return a new study of only the given cells, whose positions must be in rising order.

        It keeps their tree, expression, given columns, positions and latent space, the groups for shuffling and, if
        there are enough cells, the number of neighbours. It has no design or gene sets, and none of this study's
        findings.
        """
        data, is_kept = self.dataset, np.isin(np.arange(self.n_cells), cells)
        variables = tuple(replace(one, values=one.values.iloc[cells].reset_index(drop=True)) for one in data.variables)
        tree, expression = data.tree and data.tree.pruned(is_kept), data.expression and data.expression.among(cells)
        position = None if data.position is None else data.position[cells]
        sample = Dataset(
            data.cells[cells], tree, expression, variables=variables, latent=self.latent[cells], position=position
        )
        study = Study(sample, replace(self.settings, neighbors=min(self.k, len(cells) // 2)), self.workers, self.notes)
        # Labels that referred to the new study would make a cycle, and so keep its graphs in memory after its last use.
        study.labels = Labels(sample, study.settings, study.tissue, lambda: Findings(variables))
        # What is a sample was decided on all the cells, and a part of them could decide otherwise.
        study.labels.within = self.labels.within.among(is_kept)
        return study

    @property
    def n_cells(self) -> int:
        """Return the number of cells."""
        return len(self.dataset.cells)

    @property
    def tree(self) -> Tree:
        """Return the lineage tree, which an analysis that needs `TREE` is sure to have."""
        assert self.dataset.tree is not None, "the analysis needs TREE"
        return self.dataset.tree

    @property
    def expression(self) -> Expression:
        """Return the expression matrix, which an analysis that needs `EXPRESSION` is sure to have."""
        assert self.dataset.expression is not None, "the analysis needs EXPRESSION"
        return self.dataset.expression

    @property
    def latent(self) -> Array:
        """Return the latent space, cells × dimensions: the user's, or else the one that an analysis computed."""
        if self.dataset.latent is not None:
            return self.dataset.latent
        (latent,) = (self.findings[one] for one in self.findings.every(Matrix) if one.is_latent_space)
        return latent

    @property
    def k(self) -> int:
        """Return the number of neighbours of each cell: the user's choice, or a default for this many cells."""
        return self.settings.neighbors or default_k(self.n_cells)

    @cached_property
    def graph(self) -> Graph:
        """Return the graph of each cell's k nearest neighbours, on which autocorrelation is measured.

        Neighbours are nearest on the tree or, if there is no tree, in the latent space.
        """
        assert self.has_neighbours, "the analysis needs NEIGHBOURS"
        return self.latent_graph() if self.dataset.tree is None else tree_graph(self.tree, self.k, self.workers)

    @cached_property
    def scales(self) -> list[Graph]:
        """Return the neighbour graphs on which inheritance is tested.

        The first is `graph`. On a tree, graphs with fewer or more neighbours follow, so that both brief and lasting
        inheritance can be found.
        """
        return (
            [self.graph] if self.dataset.tree is None else [self.graph, *other_scales(self.tree, self.k, self.workers)]
        )

    @property
    def has_neighbours(self) -> bool:
        """Return whether a neighbour graph can be made, which fails only on a tree without inner structure."""
        return NEIGHBOURS.is_met(self.dataset)

    @property
    def has_kinship(self) -> bool:
        """Return whether there is a tree on which some cells are closer relatives than others."""
        return self.dataset.tree is not None and self.has_neighbours

    def latent_graph(self) -> Graph:
        """Build the graph of each cell's k nearest neighbours in the latent space, even if there is a tree."""
        return space_graph(self.latent, self.k, hash_ranks(self.dataset.cells), self.workers)

    @property
    def clades(self) -> Groups:
        """Return the groups of cells that a jackknife leaves out in turn, to give a correlation its range.

        They are clusters of the tree or, without a tree, clusters of expression. A forest's clones are dealt into ten
        groups.
        """
        if FOREST.is_met(self.dataset):
            return Groups.of_codes(self.tree.clone_of_cell % _PARTS_OF_A_FOREST)
        clusterings = self.findings.used_as(Use.JACKKNIFE)
        return Groups.of(max(clusterings, key=lambda one: self.findings.family_of(one).made_from == "tree").values)

    @cached_property
    def depth(self) -> Array:
        """Return the covariates that stand for sequencing depth, as rows over cells.

        Without expression there are no rows.
        """
        expression = self.dataset.expression
        return np.empty((0, self.n_cells)) if expression is None else depth_basis(expression.depth)

    @cached_property
    def adjustment(self) -> Adjustment:
        """Return the function that regresses sequencing depth out of traits and centres them within samples."""
        return Adjustment(self.depth, self.labels.within)

    @cached_property
    def kinship(self) -> Kinship:
        """Return the phylogenetic tests for traits made from expression, which allow for depth and samples."""
        return Kinship(self.dataset.tree, self.depth, self.labels.within, self.workers)

    @cached_property
    def plain_kinship(self) -> Kinship:
        """Return the phylogenetic tests for metadata columns, which allow for neither depth nor samples."""
        return Kinship(self.dataset.tree, self.depth[:0], Groups.single(self.n_cells), self.workers)

    def once(self, compute: Callable[["Study"], Value]) -> Value:
        """Return `compute(self)`, which is called on first use only, so that several analyses can share its result."""
        if compute not in self._computed:
            self._computed[compute] = compute(self)
        value: Value = self._computed[compute]
        return value

    def rivals(self) -> list[Rival]:
        """Return the possible confounders (rivals) that could explain why relatives are alike in a trait.

        They are the user's metadata columns, technical numbers such as the share of unread sites, position in the
        tissue, and sequencing depth. Columns that came from the tree, or within which cells are already compared, are
        left out.
        """
        within, rivals, taken_out = self.labels.within, [], (self.settings.within, *self.labels.sample_columns)
        for one in self.dataset.variables:
            if one.family != "metadata" or one.circular or one.name in taken_out or one.values.nunique() < 2:
                continue
            if one.kind == "categorical":
                rivals.append(Rival.of_groups(one.name, Groups.of(one.values)))
            elif one.kind == "numeric":
                scores = normal_scores(one.values.fillna(one.values.median()).to_numpy()[None])
                rivals.append(Rival.of_numbers(one.name, within.centre(scores)))
        for one in self.findings.used_as(Use.CONFOUNDER):
            if one.values.nunique() > 1:
                rivals.append(Rival.of_numbers(one.name, within.centre(normal_scores(one.values.to_numpy()[None]))))
        if self.tissue is not None:
            patterns = within.centre(self.tissue.patterns)
            rivals.append(Rival.of_numbers(self.dataset.position_name, patterns, must_beat_drift=True))
        if len(self.depth):
            (total,) = self.findings.used_as(Use.DEPTH)
            rivals.append(Rival.of_numbers(total.name, within.centre(self.depth), is_depth=True))
        return rivals
