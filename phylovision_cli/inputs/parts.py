"""The inputs as they were written, before any is compared with another. Formats make them; matching takes them."""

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
"""The most rows or columns of a matrix."""


@dataclass(frozen=True)
class Origin:
    """Where a part came from. Errors give the whole `place`; notes reach the report, so they give only the `name`."""

    name: str
    place: str

    def __str__(self) -> str:
        return self.place


@dataclass(frozen=True, eq=False)
class WrittenTable:
    """The rows of a text file or a sheet that hold anything. Which of them is the header is not yet known."""

    origin: Origin
    rows: list[Row]
    lines: list[int]
    """For each row, its line in the file."""
    delimiter: str = "\t"
    hidden: frozenset[int] = frozenset()
    """The places of the columns that a workbook hides."""
    manifest: dict[str, Any] = field(default_factory=dict)
    """That of the results to which it belongs, if it is our own cells.tsv."""


@dataclass(frozen=True, eq=False)
class Frame:
    """Metadata that is already a data frame. Whether its index or a column names the cells is not yet known."""

    origin: Origin
    values: pd.DataFrame


class ByCell(Protocol):
    """Cells × features, in memory or on disk. Indexing by a slice or by rising rows gives a sparse matrix."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: Any) -> Any: ...


@dataclass(frozen=True, eq=False)
class WrittenMatrix:
    """Expression, and what its file says of the cells and the features."""

    origin: Origin
    cells: pd.Index
    values: ByCell | None = None
    """Cells × features: sparse, or still on disk. None where a file describes cells but holds no expression."""
    features: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Indexed by the file's names for them, with whatever else it has: symbols, IDs, types, genomes."""
    obs: pd.DataFrame | None = None
    obsm: dict[str, pd.DataFrame] = field(default_factory=dict)
    sparse_obsm: dict[str, Sparse] = field(default_factory=dict)
    scale: str | None = None
    """What the values are, as one of `SCALES`, where the file leaves no doubt."""
    log_scale: str | None = None
    """The logarithm that the file says was taken at some time, though perhaps not of these values."""
    either_way_round: bool = False
    """A table of text does not say where its cells are. Until that is settled, they are taken to be its columns."""
    manifest: dict[str, Any] = field(default_factory=dict)
    """How the file describes itself, if it holds our own results."""
    written_back: WrittenBack = field(default_factory=WrittenBack)
    palettes: dict[str, Any] = field(default_factory=dict)
    """For some columns of `obs`, whatever `uns` has as their colours."""
    libraries: tuple[str, ...] = ()
    """The sections of tissue that the file declares, as the keys of `uns["spatial"]` or as SpatialData's regions."""

    def turned(self) -> Self:
        """The matrix with cells for features, and features for cells."""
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
    """A tree as a file has it. A length that is not given is NaN."""

    inner_names: dict[int, str] = field(default_factory=dict)
    """The labels of inner nodes that could name a cell, by node."""
    remarks: tuple[str, ...] = ()
    """Notes for the run that uses it."""
    clone_names: tuple[str, ...] = ()
    """Of a forest's trees."""
    derived: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The attributes of its nodes that follow from its shape, such as depth: for each, its values by leaf."""

    @classmethod
    def of_nodes(cls, parent: Array, length: Array, names: list[str], inner_names: Sequence[str]) -> Self:
        """A tree from nodes in any order after the root. `names` names the leaves, and `inner_names` the rest."""
        # With each node's number for its length, the tree tells where each node went.
        tree = Tree.from_parents(parent, np.arange(len(parent)), names)
        order = tree.length.astype(np.int64)
        labels = {int(node): inner_names[order[node]] for node in np.flatnonzero(~tree.is_leaf)}
        named = {node: label for node, label in labels.items() if label}
        return cls(tree.parent, np.append(0.0, length[order[1:]]), tree.leaf_names, named)


@dataclass(frozen=True)
class WrittenSet:
    name: str
    weights: dict[str, float]
    origin: Origin
    description: str = ""
    """The second field, which is a gene where the file has no descriptions."""


@dataclass(frozen=True, eq=False)
class Parts:
    """All the inputs of one clone."""

    origin: Origin
    """Of the cells: that of the tree, or else of the matrix."""
    tree: WrittenTree | None = None
    matrix: WrittenMatrix | None = None
    signatures: Sequence[WrittenSet] = ()
    downloads: tuple[dict[str, Any], ...] = ()
    """Describes the files of the collections among them."""
    modules: Sequence[WrittenSet] = ()
    metadata: Sequence[WrittenTable] = ()
    frames: Sequence[Frame] = ()
    proteins: Sequence[WrittenTable] = ()
    spaces: dict[str, WrittenTable] = field(default_factory=dict)
    """The tables of --latent, --embedding and --spatial, by the option's value. Any other is a key of `obsm`."""
    gene_lists: dict[str, WrittenTable] = field(default_factory=dict)
    """Those of --exclude-genes, in the same way. Any other value names families."""
    characters: WrittenTable | None = None
    gene_names: WrittenTable | None = None
    cell_list: WrittenTable | None = None


def names_of(values: Iterable[object]) -> pd.Index:
    return pd.Index([name.decode() if isinstance(name, bytes) else str(name) for name in values], dtype=object)


def choose_genome(genomes: list[str], asked: str | None, place: object) -> str:
    if asked is None and len(genomes) > 1:
        raise UserError(f"{place}: holds {len(genomes)} genomes ({examples(genomes, 10)}). Choose one with --genome.")
    if asked is not None and asked not in genomes:
        raise UserError(f"{place}: no genome is called {asked!r}. It has {examples(genomes, 10)}.")
    return asked or genomes[0]
