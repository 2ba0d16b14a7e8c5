"""Many clones as one forest: from their trees, or from barcodes, where each clone is a star."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.inputs.matching.columns import Column
from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.inputs.numbers import as_float
from phylovision_cli.inputs.parts import Origin, WrittenTree
from phylovision_cli.model.dataset import MOST_LEGIBLE_LEVELS, Variable
from phylovision_cli.model.messages import Notes, TooSmall, UserError, counted, examples
from phylovision_cli.model.names import natural_key
from phylovision_cli.model.tree import Tree

_TREEDATA_LABEL = "tree"


def joined_trees(trees: Mapping[str, WrittenTree | UserError], origin: Origin) -> WrittenTree:
    """All under one root."""
    parents, lengths, start = [np.array([-1])], [np.zeros(1)], 1
    inner_names, clone_of = dict[int, str](), dict[str, str]()
    leaf_names, remarks = list[str](), list[str]()
    derived = dict[str, dict[str, Any]]()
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
        for key, values in ({_TREEDATA_LABEL: dict.fromkeys(tree.leaf_names, name)} | tree.derived).items():
            derived.setdefault(key, {}).update(values)
        start += tree.n_nodes
    return WrittenTree(
        np.concatenate(parents),
        np.concatenate(lengths),
        tuple(leaf_names),
        inner_names,
        tuple(dict.fromkeys(remarks)),
        tuple(trees),
        derived,
        is_forest=True,
    )


def labels_of_trees(forest: WrittenTree) -> pd.Series:
    """The name of each leaf's tree, by the leaf's name."""
    labels = pd.Series(np.array(forest.clone_names, dtype=object)[forest.clone_of_cell], forest.leaf_names)
    return labels.drop("", errors="ignore")


def restating_tree(columns: dict[str, Column], tree: WrittenTree, notes: Notes) -> list[str]:
    """Return the columns that repeat what the tree says, as TreeData's `tree` and pycea's `clade` and `depth` do."""
    found = []
    for name in sorted(tree.derived.keys() & columns.keys()):
        ours, theirs = as_texts(columns[name].values).align(as_texts(pd.Series(tree.derived[name])), join="inner")
        differ = (ours != theirs) & (ours != "")
        if len(ours) and np.allclose(list(map(as_float, ours[differ])), list(map(as_float, theirs[differ]))):
            notes.add(f"Column {name!r} follows from the tree, so it is not tested on it.", column=name)
            found.append(name)
    return found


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


def note_clones(labels: pd.Series, name: str, notes: Notes) -> None:
    """Say what was understood of the clones. `labels` has each cell's, or "" if it has no barcode."""
    sizes = labels[labels != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    largest = f"the largest {examples(sizes.index[:1])} with {counted(sizes.iloc[0], 'cell')}"
    facts = [f"{counted((sizes > 1).sum(), 'clone')} of two cells or more, {largest}"]
    for count, what in (((sizes == 1).sum(), "without relatives"), ((labels == "").sum(), "without a barcode")):
        facts += [f"{counted(count, 'cell')} {what}"] * bool(count)
    notes.add("; ".join(facts) + ".", column=name)


def clone_variable(name: str, labels: pd.Series, forest: Tree, source: str | None) -> Variable:
    """Return each cell's clone, as text if there are too many to colour. The labels tell of the column `source`."""
    values = labels.reindex(forest.leaf_names).reset_index(drop=True).astype(object)
    values = values.where(values != "").groupby(forest.clone_of_cell).transform("first")
    if values.nunique() <= MOST_LEGIBLE_LEVELS:
        values = values.astype(pd.CategoricalDtype(sorted(values.dropna().unique(), key=natural_key)))
    return Variable(name, values, circular=True, source=source)
