"""Many clones as one forest: from their trees, or from barcodes, where each clone is a star."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from phylovision_cli.inputs.matching.columns import Column
from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.inputs.parts import Origin, WrittenTree
from phylovision_cli.model.errors import TooSmall, UserError, counted
from phylovision_cli.model.names import natural_key
from phylovision_cli.model.tree import Tree
from phylovision_cli.model.variable import MOST_LEGIBLE_LEVELS, Variable

_TREEDATA_LABEL = "tree"


def joined_trees(trees: Mapping[str, WrittenTree | UserError], origin: Origin) -> WrittenTree:
    """All under one root."""
    parents, lengths, start = [np.array([-1])], [np.zeros(1)], 1
    inner_names, clone_of = dict[int, str](), dict[str, str]()
    leaf_names, remarks = list[str](), list[str]()
    for name, tree in trees.items():
        if isinstance(tree, UserError):
            raise tree
        for leaf in filter(None, tree.leaf_names):
            if leaf in clone_of:
                where = f"twice in {name!r}" if clone_of[leaf] == name else f"in both {clone_of[leaf]!r} and {name!r}"
                raise UserError(f"{origin}: the leaf {leaf!r} is {where}. In a forest each cell has one place.")
            clone_of[leaf] = name
        parents.append(np.append(0, tree.parent[1:] + start))
        lengths.append(tree.length)
        inner_names |= {node + start: label for node, label in tree.inner_names.items()}
        leaf_names += tree.leaf_names
        remarks += tree.remarks
        start += tree.n_nodes
    return WrittenTree(
        np.concatenate(parents),
        np.concatenate(lengths),
        tuple(leaf_names),
        inner_names,
        tuple(dict.fromkeys(remarks)),
        tuple(trees),
        is_forest=True,
    )


def labels_of_trees(forest: WrittenTree) -> pd.Series:
    """The name of each leaf's tree, by the leaf's name."""
    labels = pd.Series(np.array(forest.clone_names, dtype=object)[forest.clone_of_cell], forest.leaf_names)
    return labels.drop("", errors="ignore")


def restating_trees(columns: dict[str, Column], labels: pd.Series) -> list[str]:
    """The column that TreeData adds by itself, to say which tree each cell is in. It is nothing that was measured."""
    if _TREEDATA_LABEL not in columns:
        return []
    values = as_texts(columns[_TREEDATA_LABEL].values)
    cells = values.index.intersection(labels.index)
    return [_TREEDATA_LABEL] if len(cells) and (values[cells] == labels[cells]).all() else []


def stars(labels: pd.Series, option: str) -> WrittenTree:
    """A star for each label that several cells have. `labels` is by the cells' names."""
    has_relatives = (labels.duplicated(keep=False) & (labels != "")).to_numpy()
    clone, names = pd.factorize(labels[has_relatives])
    if len(names) < 2:
        raise TooSmall(
            f"--clones {option}: it gives {counted(len(names), 'clone')} of two cells or more, and needs several."
        )
    of_cells = np.zeros(len(labels), dtype=np.int64)
    of_cells[has_relatives] = 1 + clone
    parent = np.concatenate([[-1], np.zeros(len(names), dtype=np.int64), of_cells])
    tree = Tree.from_parents(parent, np.ones(len(parent)), [""] * (1 + len(names)) + list(labels.index))
    return WrittenTree(tree.parent, tree.length, tree.leaf_names, is_forest=True)


def clone_variable(name: str, labels: pd.Series, forest: Tree) -> Variable:
    """Each cell's clone. Too many to tell apart by colour are kept as text."""
    values = labels.reindex(forest.leaf_names).reset_index(drop=True).astype(object)
    values = values.where(values != "").groupby(forest.clone_of_cell).transform("first")
    if values.nunique() <= MOST_LEGIBLE_LEVELS:
        values = values.astype(pd.CategoricalDtype(sorted(values.dropna().unique(), key=natural_key)))
    return Variable(name, values, circular=True)
