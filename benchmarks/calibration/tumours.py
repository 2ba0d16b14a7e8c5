"""The KP-Tracer tumours with their cell types, and labels that are shuffled or evolved on their trees."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from phylovision_cli.inputs.reader import read_dataset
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


@cache
def real_tumours(data):
    """Return the six trees in the folder of public data, and as a seventh the primary tumour of the last one."""
    tumours = []
    for name in NAMES:
        stem = data / "kp_tracer" / name
        dataset = read_dataset(Sources(tree=stem.with_suffix(".nwk"), metadata=(stem.with_suffix(".meta.tsv"),)), Notes())
        columns = {one.name: one.values for one in dataset.variables}
        tumours.append(Tumour(name, dataset.tree, Groups.of(columns["cell_type"])))
    return [*tumours, tumours[-1].among(np.asarray(columns["tumor"] == _PRIMARY), _PRIMARY)]
