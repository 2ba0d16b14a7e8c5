"""Defines the inputs as they were written, before any is compared with another.

`formats/` makes these parts, and `matching/` takes them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.fields import Row
from phylovision_cli.inputs.own_results import WrittenBack
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.messages import UserError, examples
from phylovision_cli.model.tree import Tree

LONGEST_SIDE = 10_000_000
"""A matrix may have at most this many rows or columns."""


@dataclass(frozen=True)
class Origin:
    """Says where a part came from. Errors give the whole `place`; notes reach the report, so give only the `name`."""

    name: str
    place: str

    def __str__(self) -> str:
        return self.place


@dataclass(frozen=True, eq=False)
class WrittenTable:
    """Holds the non-empty rows of a text file or a sheet, before it is known which of them is the header."""

    origin: Origin
    rows: list[Row]
    lines: list[int]
    """This gives each row's line number in the file."""
    delimiter: str = "\t"
    hidden: frozenset[int] = frozenset()
    """These are the indices of the columns that a workbook hides."""
    manifest: dict[str, Any] = field(default_factory=dict)
    """This is the manifest of the phylovision results that the file belongs to, and is empty for any other file."""


@dataclass(frozen=True, eq=False)
class Frame:
    """Holds metadata given as a data frame, before it is known whether its index or a column names the cells."""

    origin: Origin
    values: pd.DataFrame


class ByCell(Protocol):
    """Describes a cells × features matrix, in memory or on disk, whose rows can be read as a sparse matrix.

    It is indexed by a slice, or by rows in rising order.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any) -> Any: ...


@dataclass(frozen=True, eq=False)
class WrittenMatrix:
    """Holds a file's expression as it was written, with what the file says of the cells and the features."""

    origin: Origin
    cells: pd.Index
    values: ByCell | None = None
    """This is cells × features, sparse or still on disk. It is None if the file describes cells without expression."""
    features: pd.DataFrame = field(default_factory=pd.DataFrame)
    """This holds the features' symbols, IDs, types and genomes, where known, indexed by the file's names for them.
    """
    obs: pd.DataFrame | None = None
    obsm: dict[str, pd.DataFrame] = field(default_factory=dict)
    sparse_obsm: dict[str, Sparse] = field(default_factory=dict)
    scale: str | None = None
    """This says what the values are, as one of `SCALES`, where the file leaves no doubt."""
    log_scale: str | None = None
    """This is the logarithm that the file says was taken at some time, though perhaps not of these values."""
    either_way_round: bool = False
    """This is true for a text table, which does not say where its cells are.

    At first they are taken for its columns.
    """
    manifest: dict[str, Any] = field(default_factory=dict)
    """This is how the file describes itself, if it holds phylovision's own results."""
    written_back: WrittenBack = field(default_factory=WrittenBack)
    palettes: dict[str, Any] = field(default_factory=dict)
    """This maps some columns of `obs` to whatever `uns` has as their colours."""
    libraries: tuple[str, ...] = ()
    """These are the tissue sections that the file declares, as keys of `uns["spatial"]` or as SpatialData's regions."""

    def turned(self) -> Self:
        """Return the matrix transposed, so that its features become the cells and its cells the features."""
        assert self.values is not None
        features = pd.DataFrame(index=self.cells)
        return replace(
            self,
            cells=self.features.index,
            values=sparse.csr_array(self.values).T,
            features=features,
            obs=self.features,
        )


@dataclass(frozen=True, eq=False)
class WrittenTree(Tree):
    """Holds a tree as its file has it, before pruning. A branch length that is not given is NaN."""

    inner_names: dict[int, str] = field(default_factory=dict)
    """This maps inner nodes to those of their labels that could name a cell."""
    remarks: tuple[str, ...] = ()
    """These notes are added to the run that uses the tree."""
    clone_names: tuple[str, ...] = ()
    """These are the names of the trees that were joined, if this is a forest."""
    derived: dict[str, dict[str, Any]] = field(default_factory=dict)
    """This maps each node attribute that follows from the tree's shape, such as depth, to its values by leaf."""
    is_built: bool = False
    """If true, no file had this tree, and it was built from the recorder's edits."""

    @classmethod
    def of_nodes(cls, parent: Array, length: Array, names: list[str], inner_names: Sequence[str]) -> Self:
        """Build a tree from each node's parent and branch length, with the root first and the rest in any order.

        Both lists of names have an entry for every node: leaves take theirs from `names`, and the rest from
        `inner_names`.
        """
        # With each node's number for its length, the tree tells where each node went.
        tree = Tree.from_parents(parent, np.arange(len(parent)), names)
        order = tree.length.astype(np.int64)
        labels = {int(node): inner_names[order[node]] for node in np.flatnonzero(~tree.is_leaf)}
        named = {node: label for node, label in labels.items() if label}
        return cls(tree.parent, np.append(0.0, length[order[1:]]), tree.leaf_names, named)


@dataclass(frozen=True)
class WrittenSet:
    """Holds a gene set as its file has it: a name, and a weight for each gene, not yet matched to the matrix."""

    name: str
    weights: dict[str, float]
    origin: Origin
    description: str = ""
    """This is the second field of the set's line, which is a gene where the file has no descriptions."""


@dataclass(frozen=True, eq=False)
class Parts:
    """Holds all the inputs of one run, or of one clone of a batch, read but not yet matched to one another."""

    origin: Origin
    """This says where the cells come from: the tree, or else the matrix, or else the table of edits."""
    tree: WrittenTree | None = None
    matrix: WrittenMatrix | None = None
    signatures: Sequence[WrittenSet] = ()
    downloads: tuple[dict[str, Any], ...] = ()
    """These describe the files of the MSigDB collections that are among the signatures."""
    modules: Sequence[WrittenSet] = ()
    metadata: Sequence[WrittenTable] = ()
    frames: Sequence[Frame] = ()
    proteins: Sequence[WrittenTable] = ()
    spaces: dict[str, WrittenTable] = field(default_factory=dict)
    """This has the tables of --latent, --embedding and --spatial, by the option's value.

    Other values are `obsm` keys.
    """
    gene_lists: dict[str, WrittenTable] = field(default_factory=dict)
    """This has the tables of --exclude-genes, by the option's value. Other values name families of genes."""
    characters: WrittenTable | None = None
    gene_names: WrittenTable | None = None
    cell_list: WrittenTable | None = None


def names_of(values: Iterable[object]) -> pd.Index:
    """Return the values as an index of strings, decoding any that are bytes."""
    return pd.Index([name.decode() if isinstance(name, bytes) else str(name) for name in values], dtype=object)


def choose_genome(genomes: list[str], asked: str | None, place: object) -> str:
    """Return the genome that --genome asked for, or the only one.

    Refuse an unknown one, or several without a choice.
    """
    if asked is None and len(genomes) > 1:
        raise UserError(f"{place}: holds {len(genomes)} genomes ({examples(genomes, 10)}). Choose one with --genome.")
    if asked is not None and asked not in genomes:
        raise UserError(f"{place}: no genome is called {asked!r}. It has {examples(genomes, 10)}.")
    return asked or genomes[0]
