"""Many clones as one forest: from their trees, or from barcodes, where each clone is a star."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.matching.columns import Column
from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.inputs.parts import Matrix, Origin, WrittenTree
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.errors import TooSmall, UserError, counted, examples
from phylovision_cli.model.names import natural_key
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.tree import Tree
from phylovision_cli.model.variable import Variable

_MOST_AS_CATEGORIES = 50
_NO_BARCODE = re.compile(
    r"-1|[-?.]|none|negative|unknown|ambiguous|(doub|multip)let|un(assigned|determined|labell?ed|barcoded)"
    r"|not?[ _-]?(barcoded?|clone|bc|assigned|detected)|singletons?",
    re.IGNORECASE,
)
_TELLING_EXCESS = 5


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
    if not forest.clone_names:
        return pd.Series(dtype=object)
    return pd.Series(np.array(forest.clone_names, dtype=object)[forest.clone_of_cell], forest.leaf_names).drop(
        "", errors="ignore"
    )


def barcode_labels(name: str, columns: dict[str, Column], matrix: Matrix, rows: Array, notes: Notes) -> Array:
    """Each cell's clone, or "", from a column or from a matrix in `obsm`."""
    if name in columns:
        return _of_column(name, columns[name].values, notes)
    tables = matrix.obsm | matrix.sparse_obsm
    if (key := next((key for key in (name, f"X_{name}") if key in tables), None)) is None:
        raise UserError(
            f"--clones: no column or obsm key is called {name!r}. There are {examples([*columns, *tables], 20)}."
        )
    return _of_matrix(name, tables[key], rows, notes)


def _of_column(name: str, column: pd.Series, notes: Notes) -> Array:
    labels = as_texts(column)
    if no_barcode := sorted(filter(_NO_BARCODE.fullmatch, labels.unique())):
        notes.add(f"Column {name!r}: {examples(no_barcode, 6)} taken for no barcode.", column=name)
        labels = labels.mask(labels.isin(no_barcode), "")
    sizes = labels[labels != ""].value_counts()
    if "0" in sizes and len(sizes) > 1 and sizes["0"] > _TELLING_EXCESS * sizes.drop("0").max():
        raise UserError(
            f"--clones {name}: {sizes['0']:,} cells have the label 0, far more than any other. "
            "If it means no barcode, leave those blank; if it is a clone, give it another name."
        )
    return np.asarray(labels.to_numpy())


def _of_matrix(name: str, table: pd.DataFrame, rows: Array, notes: Notes) -> Array:
    """Cells with several barcodes are one clone only if they have just the same."""
    is_frame = isinstance(table, pd.DataFrame)
    is_numeric = not is_frame or all(map(pd.api.types.is_numeric_dtype, table.dtypes))
    members = sparse.csr_array(table.fillna(0) if is_frame else table, dtype=np.float32)[rows] if is_numeric else None
    if members is None or (members.data < 0).any() or (members.data % 1).any():
        raise UserError(f"--clones {name}: needs a column for each clone, with 1 for its cells and 0 for the others.")
    members.eliminate_zeros()
    members.sort_indices()
    headings = [str(heading) for heading in (table.columns if is_frame else range(table.shape[1]))]
    if several := int((np.diff(members.indptr) > 1).sum()):
        notes.add(
            f"{counted(several, 'cell')} with several barcodes: only those with just the same count as relatives."
        )
    of_cells = np.split(members.indices, members.indptr[1:-1])
    return np.array(["+".join(headings[clone] for clone in clones) for clones in of_cells], dtype=object)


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
    if values.nunique() <= _MOST_AS_CATEGORIES:
        values = values.astype(pd.CategoricalDtype(sorted(values.dropna().unique(), key=natural_key)))
    return Variable(name, values, circular=True)
