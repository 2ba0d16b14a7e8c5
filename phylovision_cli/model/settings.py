"""Defines the options of each command and their defaults.

The command line imports this module at start-up, so it must not import a numerical library.
"""

import os
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar

from phylovision_cli.model.messages import UserError
from phylovision_cli.model.system import allotted_cores

SCALES = ("counts", "scaled", "log2", "ln", "log10", "centred")
MODELS = ("danb", "normal", "bernoulli", "none")
GENE_TESTS = ("permutation", "hotspot")
BATCH_SYSTEMS = ("slurm", "pbs", "sge", "lsf")
SPECIES = ("human", "mouse")
MAIL_MEGABYTES = 18
FILE_OR_WORD = ("latent", "spatial", "characters", "embedding", "exclude_genes")
"""These options take either a file or a word, such as the name of a key in the expression file."""
NONE = "none"
"""A user gives this word to say that there is no such label or column, as in `--no-barcode none`."""
MOST_CONDITIONS = 10
DESIGN_OPTIONS = ("clones", "time", "compare", "replicate")
"""These options name the metadata columns that describe the design of the experiment."""
SIGNIFICANT_FDR = 0.05
CLEAR_FDR = 0.01
"""A summary calls a result clear only if the best row of its table passes this false discovery rate.

A rate of 0.05 would give a false claim in one report of twenty on data with no signal.
"""


MM_PER_INCH = 25.4
POINTS_PER_INCH = 72
COLUMN_MM = 89
"""This is the width of a journal's single column, in millimetres."""
_MM_OF = {"mm": 1, "cm": 10, "in": MM_PER_INCH, "pt": MM_PER_INCH / POINTS_PER_INCH}
_LEAST_MM, _MOST_MM = 30, 2000


class Collection(StrEnum):
    """A Collection is a group of MSigDB gene sets that a user can ask for by name, in place of a file."""

    HALLMARK = "hallmark"
    REACTOME = "reactome"
    GO_BP = "go-bp"


def gene_set_source(typed: str, file: Path) -> Path | Collection:
    """Return the MSigDB collection that `typed` names, or else `file`, which is the same text as a path.

    An existing file wins over a collection of the same name.
    """
    return Collection(typed.lower()) if typed.lower() in list(Collection) and not file.is_file() else file


@dataclass(frozen=True)
class Sources:
    """Sources holds the options that say which input files to read and how to interpret them."""

    expression: Path | None = None
    tree: Path | None = None
    signatures: tuple[Path | Collection, ...] = ()
    species: str | None = None
    metadata: tuple[Path, ...] = ()
    proteins: tuple[Path, ...] = ()
    embedding: tuple[str, ...] = ()
    latent: str | None = None
    spatial: str | None = None
    characters: str | None = None
    modules: Path | None = None
    gene_names: Path | None = None
    layer: str | None = None
    scale: str | None = None
    cells_in: str | None = None
    tree_name: str | None = None
    genome: str | None = None
    cells: Path | None = None
    where: tuple[str, ...] = ()
    exclude_genes: tuple[str, ...] = ()
    allow_few_matches: bool = False
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    tree_derived: tuple[str, ...] = ()
    start: str | None = None
    terminal: tuple[str, ...] = ()
    pseudotime: str | None = None
    branches: tuple[str, ...] = ()
    root_state: tuple[str, ...] = ()
    forest: bool = False
    sheet: Path | None = None
    """This is the sample sheet whose rows the forest pools. The other inputs are then the defaults of each row."""
    clones: str | None = None
    time: str | None = None
    compare: str | None = None
    replicate: str | None = None
    no_barcode: tuple[str, ...] = ()
    clones_within: str | None = None
    sites: tuple[str, ...] = ()
    unedited: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    build_tree: bool = True
    sections: str | None = None

    @property
    def may_build_tree(self) -> bool:
        """Return whether a tree is to be built from the edits if the inputs have none."""
        return self.build_tree and self.characters is not None

    @property
    def collections(self) -> list[Collection]:
        """Return the MSigDB collections that were asked for by name as signatures, each once."""
        return [one for one in dict.fromkeys(self.signatures) if isinstance(one, Collection)]

    @property
    def signature_files(self) -> list[Path]:
        """Return the signatures that were given as files."""
        return [one for one in self.signatures if isinstance(one, Path)]

    def files(self) -> list[Path]:
        """Return every input file or folder that the options name, each once."""
        named = [self.sheet, self.expression, self.tree, self.modules, self.gene_names, self.cells]
        named += [*self.signature_files, *self.metadata, *self.proteins]
        words = (self.latent, self.spatial, self.characters, *self.embedding, *self.exclude_genes)
        named += [Path(name) for name in words if name and Path(name).is_file()]
        return list(dict.fromkeys(path for path in named if path is not None))

    def without_folders(self) -> dict[str, Any]:
        """Return the options as a dictionary with each path cut to its file name, so that results can be shared."""
        options = self._with_files(lambda file: file.resolve().name)
        return {key: list(value) if isinstance(value, tuple) else value for key, value in options.items()}

    def absolute(self) -> "Sources":
        """Return a copy with absolute paths, which is valid from any working folder.

        A symbolic link keeps its own name, because the name tells the file's format.
        """
        return replace(self, **self._with_files(lambda file: file.parent.resolve() / file.name))

    def paths_from(self, folder: Path) -> dict[str, list[str | None]]:
        """Return, for each option that names files, their paths relative to `folder`.

        A value that is a word and not a file gives None. Options that name no file at all are left out.
        """
        paths = {}
        for key, value in vars(self.absolute()).items():
            files = [one if _is_file(key, one) else None for one in (value if isinstance(value, tuple) else [value])]
            if any(files):
                paths[key] = [file and os.path.relpath(file, folder.resolve()) for file in files]
        return paths

    def _with_files(self, change: Callable[[Path], Path | str]) -> dict[str, Any]:
        """Return the options as a dictionary, with `change` applied to each value that is a file."""

        def changed(key: str, value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(changed(key, part) for part in value)
            if not _is_file(key, value):
                return value
            return change(value) if isinstance(value, Path) else str(change(Path(value)))

        return {key: changed(key, value) for key, value in vars(self).items()}


def _is_file(option: str, value: Any) -> bool:
    return isinstance(value, Path) or bool(option in FILE_OR_WORD and value and Path(value).is_file())


@dataclass(frozen=True)
class Settings:
    """Settings holds the options that control the analyses. `None` means that the value is chosen from the data."""

    trait: tuple[str, ...] = ()
    neighbors: int | None = None
    model: str | None = None
    gene_test: str = "permutation"
    module_genes: int = 1000
    gene_fdr: float = SIGNIFICANT_FDR
    pair_fdr: float = 0.5
    min_module_size: int = 20
    within: str | None = None
    group_by: str | None = None
    tsne: bool = False
    skip: tuple[str, ...] = ()
    seed: int = 0
    threads: int = field(default_factory=allotted_cores)


@dataclass(frozen=True)
class ReportOptions:
    """ReportOptions holds the options that control what goes into the HTML report."""

    title: str | None = None
    max_size: float | None = None
    hide: tuple[str, ...] = ()
    show: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    """Each label has the form `COLUMN=TEXT`, and gives a column or module the name that readers see."""
    report_expression: bool = True
    in_batch: bool = False
    """If true, the report lies beside the index page of a batch, and links to it."""


@dataclass(frozen=True)
class Request:
    """A Request holds all the options for one run: what to read, how to analyse it, and what to report."""

    sources: Sources
    settings: Settings
    report: ReportOptions

    def as_recorded(self) -> dict[str, Any]:
        """Return all options as one flat dictionary for the run's record, with files named without their folders."""
        return self.sources.without_folders() | asdict(self.settings) | asdict(self.report)


@dataclass(frozen=True)
class Execution:
    """Execution holds the options that say where a batch's clones run: on this machine, or on a cluster."""

    DEFAULT_CLUSTER_JOBS: ClassVar[int] = 10

    jobs: int | None = None
    threads: int | None = None
    only: int | None = None
    scheduler: str | None = None
    cluster: str | None = None
    memory: str | None = None
    walltime: str | None = None
    queue: str | None = None
    account: str | None = None
    interface: str | None = None

    @property
    def is_local(self) -> bool:
        """Return whether the clones run on this machine, with no scheduler or cluster."""
        return self.scheduler is None and self.cluster is None


@dataclass(frozen=True)
class Simulation:
    """Simulation holds the options of `phylovision simulate`. `cells` is the number of cells in each clone."""

    clones: int = 1
    cells: int = 500
    genes: int = 1500
    detected: int | None = None
    sets: int = 40
    conditions: bool = False
    barcodes: bool = False
    metastatic: bool = False
    sites: int = 0
    seed: int = 0


@dataclass(frozen=True)
class FigureOptions:
    """FigureOptions holds the options of `phylovision figure`: which part of a report to draw, and at what size."""

    part: str = "tree"
    color: tuple[str, ...] = ()
    link: str | None = None
    width: str | None = None
    height: str | None = None
    dpi: int = 600

    def check(self) -> None:
        """Raise a UserError if the width or height is not a valid length."""
        _millimetres("--width", self.width)
        _millimetres("--height", self.height)

    @property
    def width_mm(self) -> float | None:
        return _millimetres("--width", self.width)

    @property
    def height_mm(self) -> float | None:
        return _millimetres("--height", self.height)


def _millimetres(option: str, length: str | None) -> float | None:
    """Convert a length such as "89mm" or "3.5in" to millimetres, or return None if none was given.

    Raise a UserError that names `option` if the length is malformed, or is not from 30 to 2,000 mm.
    """
    if length is None:
        return None
    found = re.fullmatch(rf"(\d+\.?\d*|\.\d+) ?({'|'.join(_MM_OF)})", length.strip().lower())
    if not found:
        raise UserError(f"{option} {length}: expected a number with mm, cm, in or pt, such as 89mm or 3.5in.")
    millimetres = float(found[1]) * _MM_OF[found[2]]
    if not _LEAST_MM <= millimetres <= _MOST_MM:
        raise UserError(f"{option} {length}: must be from {_LEAST_MM}mm to {_MOST_MM}mm.")
    return millimetres
