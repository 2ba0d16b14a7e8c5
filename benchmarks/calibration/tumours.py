"""Reads the KP-Tracer tumours with their cell types, and evolves other labels on their trees."""

from bisect import bisect
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.calibration.cells import serial_study
from phylovision_cli.inputs.reader import read_dataset
from phylovision_cli.model.dataset import Dataset, Variable
from phylovision_cli.model.declarations import Table
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.settings import Sources
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.groups import Groups

NAMES = ("3435_NT_T1", "3513_NT_T4", "3726_NT_T1", "3726_NT_T2", "3730_NT_T1", "3515_Lkb1_T1_Fam")
_PRIMARY = "3515_Lkb1_T1"


@dataclass(frozen=True, eq=False)
class Tumour:
    """Holds a tree and the state of each of its cells."""

    name: str
    tree: Tree
    states: Groups

    def among(self, is_kept, name=None):
        """Return the tumour as it would be seen if only the cells of a mask had been read."""
        states = Groups(self.states.codes[is_kept], self.states.names)
        return Tumour(name or self.name, self.tree.pruned(is_kept), states)

    def sampled(self, n_cells, random):
        """Return the tumour with only so many random cells, or with all if it has no more."""
        return self.among(random.permutation(self.tree.n_leaves) < n_cells)

    @property
    def shares(self):
        """Return the share of the cells in each state, by its name."""
        return pd.Series(self.states.sizes / self.states.sizes.sum(), self.states.names)

    def with_codes(self, codes, names):
        """Return the same tree with other states."""
        return Tumour(self.name, self.tree, Groups(codes, list(names)))

    def tables(self, *analyses):
        """Run some analyses on the tree and its one label, and return their tables."""
        label = Variable("state", pd.Series(pd.Categorical.from_codes(self.states.codes, self.states.names)))
        dataset = Dataset(pd.Index(self.tree.leaf_names), self.tree, None, variables=(label,))
        study = serial_study(dataset)
        for analysis in analyses:
            study.run(analysis)
        return study.findings.every(Table)


def evolved_states(tree, shares, redrawn, random, *, favour=1, root=None):
    """Return the state at each node, if it is drawn again from `shares` on that share of the branches.

    `favour` multiplies the chance of each change, as states × states. By default the root's state is random.
    """
    changes = redrawn * favour * np.tile(shares, (len(shares), 1))
    np.fill_diagonal(changes, 0)
    thresholds = np.cumsum(changes + np.diag(1 - changes.sum(axis=1)), axis=1)[:, :-1].tolist()
    states = [random.choice(len(shares), p=shares) if root is None else root]
    for parent, draw in zip(tree.parent[1:].tolist(), random.random(tree.n_nodes - 1).tolist(), strict=True):
        states.append(bisect(thresholds[states[parent]], draw))
    return np.array(states)


def misplaced(codes, random):
    """Return the cells' states after a tenth of the cells have changed places."""
    moved, codes = np.flatnonzero(random.random(len(codes)) < 0.1), codes.copy()
    codes[moved] = random.permutation(codes[moved])
    return codes


@cache
def real_tumours(data):
    """Return the six trees in the folder of public data, and as a seventh the primary tumour of the last one."""
    tumours = []
    for name in NAMES:
        stem = data / "kp_tracer" / name
        dataset = read_dataset(
            Sources(tree=stem.with_suffix(".nwk"), metadata=(stem.with_suffix(".meta.tsv"),)), Notes()
        )
        columns = {one.name: one.values for one in dataset.variables}
        tumours.append(Tumour(name, dataset.tree, Groups.of(columns["cell_type"])))
    return [*tumours, tumours[-1].among(np.asarray(columns["tumor"] == _PRIMARY), _PRIMARY)]
