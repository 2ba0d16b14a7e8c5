"""Measures how far relatives share each state of an inherited label."""

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.kinship import Kinship, heritability_table

_LEAST_CELLS = 20
_MOST_MEASURED = 40


def state_table(tree: Tree, groups: Groups, kinship: Kinship) -> pd.DataFrame:
    """Return a row for each state, with how often sisters share it and how often they would by chance.

    The largest states that have enough cells both in and out also get the heritability of being in them.
    """

    def is_in(states: Array) -> Array:
        return np.where(groups.present, groups.codes == states[:, None], np.nan)

    sizes = groups.sizes
    is_large = sizes >= np.sort(sizes)[-_MOST_MEASURED:][0]
    is_measured = is_large & (np.minimum(sizes, sizes.sum() - sizes) >= _LEAST_CELLS)
    return heritability_table(is_in, is_measured, kinship, as_ranks=False).assign(
        state=groups.names,
        n_cells=sizes,
        relatives_alike=sisters_alike(tree, groups),
        by_chance=(sizes - 1) / (sizes.sum() - 1),
    )


def sisters_alike(tree: Tree, groups: Groups) -> Array:
    """Return, for each state, the mean over its cells of the share of their sisters that have it too.

    A cell's sisters are the other labelled cells under its parent. A cell that has none is left out.
    """
    parent = tree.parent[tree.leaves]
    first, past_last = tree.first_leaf[parent], tree.first_leaf[parent] + tree.leaf_count[parent]
    n_sisters = tree.clade_sums(groups.present.astype(np.int64))[parent] - 1
    # With the cells sorted by state and then by place, those of one state in one clade are a run.
    offset = groups.codes * tree.n_leaves
    in_order = np.sort(offset + np.arange(tree.n_leaves))
    n_alike = np.searchsorted(in_order, offset + past_last) - np.searchsorted(in_order, offset + first) - 1
    counted = groups.present & (n_sisters > 0)
    shares = pd.Series(n_alike[counted] / n_sisters[counted]).groupby(groups.codes[counted]).mean()
    return np.asarray(shares.reindex(range(len(groups))))
