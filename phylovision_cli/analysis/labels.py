"""Chooses the labels that count as cell states, and the samples within which cells are compared."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from phylovision_cli.model.analysis import FOREST
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Dataset, Variable
from phylovision_cli.model.declarations import Use
from phylovision_cli.model.results import Findings
from phylovision_cli.model.settings import Settings
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.tissue import Tissue

_MOST_MIXING = 0.03
"""A label of clones may be this mixed within them, as a share of its mixing among shuffled cells.

It is not 0, since two clones can have one barcode.
"""
_LEAST_CHANCES = 10
_LEAST_CLONES_IN_A_LEVEL = 2
LEAST_CELLS_OF_A_SAMPLE = 100


class Labels:
    """Decides which labels are states of cells, which only name samples, and within which groups cells are compared.

    In a forest (many clones that share no tree), relatives have their animal or well in common by design. Tests of
    inheritance must therefore compare cells of one sample, and must not trace such a label as a state.
    """

    def __init__(
        self, dataset: Dataset, settings: Settings, tissue: Tissue | None, findings: Callable[[], Findings]
    ) -> None:
        """Set up the choice of labels. `findings` is a function, since each analysis may add more labels."""
        self._dataset, self._settings, self._tissue, self._findings = dataset, settings, tissue, findings
        self._n_cells = len(dataset.cells)
        self._forest = dataset.tree if FOREST.is_met(dataset) else None

    @cached_property
    def _clones(self) -> Groups:
        assert self._forest is not None
        return Groups.of_codes(self._forest.clone_of_cell)

    def categorical(self) -> list[Variable]:
        """Return the categorical variables, given or computed so far, that have two levels or more."""
        return [one for one in self._findings().variables if one.kind == "categorical" and one.values.nunique() > 1]

    def groupings(self) -> dict[str, Groups]:
        """Return the cells grouped by each categorical variable with two levels or more, by its name."""
        return {one.name: Groups.of(one.values) for one in self.categorical()}

    def grouping_column(self) -> Variable | None:
        """Return the label by which cells are grouped by default, or None if no label suits.

        It is the column of --group-by, or else the user's first with few enough levels to read at a glance. Columns of
        the experimental design come last.
        """
        if self._settings.group_by is not None:
            return next((one for one in self.categorical() if one.name == self._settings.group_by), None)
        legible = (one for one in self.categorical() if one.is_users and one.is_legible)
        return min(legible, key=lambda one: one.name in self._dataset.design, default=None)

    def states(self) -> list[Variable]:
        """Return the labels that describe a state which a cell can take and leave.

        These are all categorical variables but those derived from the tree and those of the experimental design.
        """
        return [one for one in self.categorical() if not one.circular and one.name not in self._dataset.design]

    def states_within_clones(self) -> list[Variable]:
        """Return the `states` in which relatives can differ, leaving out `labels_of_clones` and pseudotime branches."""
        return [
            one
            for one in self.states()
            if one.name not in self.labels_of_clones and self._findings().family_of(one).use is not Use.TRAJECTORY
        ]

    @cached_property
    def labels_of_clones(self) -> list[str]:
        """Return the names of the user's labels, such as animal, that are constant within each clone of a forest.

        A label counts if it is of the experimental design, or is nearly constant among a clone's cells, at least those
        of one time. The column of time and labels that came from the tree never count. Outside a forest there are none.
        """
        if self._forest is None:
            return []
        design, clones = self._dataset.design, self._clones
        families = [clones] if design.times is None else [clones, clones.split_by(design.times)]
        return [
            one.name
            for one in self.categorical()
            if one.is_users and not one.circular and one.name != design.time
            if one.name in design or any(is_alike_in_clones(Groups.of(one.values), kin) for kin in families)
        ]

    @cached_property
    def sample_columns(self) -> list[str]:
        """Return the columns, such as animal, that are constant within each clone and have several clones per level.

        A label of the experimental design counts however few clones its levels have.
        """
        return [
            name
            for name in self.labels_of_clones
            if name in self._dataset.design
            or pools_clones(Groups.of(self._findings().variable(name).values), self._clones)
        ]

    def samples(self, but: Variable | None = None) -> Groups:
        """Return the groups of cells that were handled alike, so that only inheritance sets a group's clones apart.

        In a forest, cells of a group have the same `sample_columns`, time and group of --within, and each large tree
        has groups of its own. `but` is a column under test, which then does not divide cells as a sample column, as
        time or as --within. Outside a forest all cells are one group, even with --within.
        """
        if self._forest is None:
            return Groups.single(self._n_cells)
        tested = but and but.name
        groups = Groups.single(self._n_cells) if but and tested == self._settings.within else self._asked_groups
        for name in sorted(set(self.sample_columns) - {tested}):
            groups = groups.split_by(Groups.of(self._findings().variable(name).values).codes)
        if (times := self._dataset.design.times) is not None and not (but and tested == self._dataset.design.time):
            groups = groups.split_by(Groups.of_quantiles(pd.Series(times)).codes)
        return groups.split_by(large_trees(self._forest))

    def with_relatives(self, cells: Array | None = None) -> Array:
        """Return the mask of the cells that have a relative among `cells`, which by default are all cells.

        Only in a forest can a cell be alone in its clone, so elsewhere the mask is returned as it is.
        """
        cells = np.ones(self._n_cells, dtype=bool) if cells is None else cells
        return cells if self._forest is None else self._forest.with_relatives(cells)

    @cached_property
    def within(self) -> Groups:
        """Return the groups of cells within which scores and residuals are centred and shuffled.

        They are the groups of --within, or one group of all cells. In a forest they are its `samples`, and cells
        without relatives are kept apart, since the cells that got a barcode are seldom a fair sample.
        """
        return self.within_for(None)

    def within_for(self, tested: Variable | None) -> Groups:
        """Return the groups of `within`, but in a forest not divided by the column under test, if there is one."""
        return self._asked_groups if self._forest is None else self.samples(tested).split_by(self.with_relatives())

    @cached_property
    def _asked_groups(self) -> Groups:
        if self._settings.within is None:
            return Groups.single(self._n_cells)
        if self._tissue is not None and self._dataset.means_position(self._settings.within):
            return self._tissue.regions()
        column = self._findings().variable(self._settings.within)
        is_numeric, values = column.kind == "numeric", column.values
        groups = Groups.of_quantiles(values) if is_numeric else Groups.of(values.astype("category"))
        return groups.with_missing_as_a_group()


def is_alike_in_clones(labels: Groups, clones: Groups) -> bool:
    """Return whether cells of one clone differ in a label at most 3% as often as shuffled cells would.

    It is false if even shuffled cells would differ too seldom to tell.
    """
    counts = clones.one_hot.T @ labels.one_hot
    sizes = counts.sum(axis=1)
    counts, sizes = counts[sizes > 1], sizes[sizes > 1]
    if not len(sizes):
        return False
    mixing = np.sum((sizes**2 - counts.power(2).sum(axis=1)) / (sizes - 1))
    by_chance = sizes.sum() * (1 - np.square(counts.sum(axis=0) / sizes.sum()).sum())
    return bool(by_chance >= _LEAST_CHANCES and mixing <= _MOST_MIXING * by_chance)


def pools_clones(labels: Groups, clones: Groups) -> bool:
    """Return whether a label has at least two clones per level on average, and so is more than the clones' names.

    Clones of one cell are not counted.
    """
    cells = labels.present & (clones.sizes > 1)[clones.codes]
    return len(np.unique(clones.codes[cells])) >= _LEAST_CLONES_IN_A_LEVEL * len(np.unique(labels.codes[cells]))


def large_trees(forest: Tree) -> Array:
    """Return, for each cell, the number of its clone if that has inner branches and 100 cells or more, or else -1.

    Such a tree is as a rule a tumour of its own, and differs from the others in much that its cells did not inherit
    from one another. It has enough branches to be tested by itself.
    """
    roots = forest.clone_roots
    has_inner_branches = forest.subtree_size[roots] > forest.leaf_count[roots] + 1
    is_large = has_inner_branches & (forest.leaf_count[roots] >= LEAST_CELLS_OF_A_SAMPLE)
    return np.where(is_large[forest.clone_of_cell], forest.clone_of_cell, -1)
