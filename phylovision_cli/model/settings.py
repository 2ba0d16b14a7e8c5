"""Every option and its default. The command line imports this, so it needs no numerical library."""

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
OPTIONAL_STAGES = ("modules", "density", "dynamics")
BATCH_SYSTEMS = ("slurm", "pbs", "sge", "lsf")
SPECIES = ("human", "mouse")
MAIL_MEGABYTES = 18
FILE_OR_WORD = ("latent", "spatial", "characters", "embedding", "exclude_genes")
NONE = "none"
"""Answers the reader's doubt with "there is no such label, or column", as in `--no-barcode none`."""
MOST_CONDITIONS = 10
DESIGN_OPTIONS = ("clones", "time", "compare", "replicate")
SIGNIFICANT_FDR = 0.05
CLEAR_FDR = 0.01
"""An FDR of 0.05 is fooled in one null report of twenty, so a summary speaks only if the best row passes this."""


class Collection(StrEnum):
    """Gene sets of MSigDB that can be asked for by name."""

    HALLMARK = "hallmark"
    REACTOME = "reactome"
    GO_BP = "go-bp"


def gene_set_source(typed: str, file: Path) -> Path | Collection:
    """What a user means by `typed`, which as a path would be `file`. A file wins over a collection of its name."""
    return Collection(typed.lower()) if typed.lower() in list(Collection) and not file.is_file() else file


@dataclass(frozen=True)
class Sources:
    """What to read, and how to take it."""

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
    clones: str | None = None
    time: str | None = None
    compare: str | None = None
    replicate: str | None = None
    no_barcode: tuple[str, ...] = ()
    clones_within: str | None = None
    sites: tuple[str, ...] = ()
    unedited: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    sections: str | None = None

    @property
    def collections(self) -> list[Collection]:
        return [one for one in dict.fromkeys(self.signatures) if isinstance(one, Collection)]

    @property
    def signature_files(self) -> list[Path]:
        return [one for one in self.signatures if isinstance(one, Path)]

    def files(self) -> list[Path]:
        """Every file or folder that is read."""
        named = [self.expression, self.tree, self.modules, self.gene_names, self.cells]
        named += [*self.signature_files, *self.metadata, *self.proteins]
        words = (self.latent, self.spatial, self.characters, *self.embedding, *self.exclude_genes)
        named += [Path(name) for name in words if name and Path(name).is_file()]
        return list(dict.fromkeys(path for path in named if path is not None))

    def without_folders(self) -> dict[str, Any]:
        """The options with each file by its name alone, for results that may be passed on."""
        options = self._with_files(lambda file: file.resolve().name)
        return {key: list(value) if isinstance(value, tuple) else value for key, value in options.items()}

    def absolute(self) -> "Sources":
        """The same sources, from any working folder. A link keeps its name, which tells its format."""
        return replace(self, **self._with_files(lambda file: file.parent.resolve() / file.name))

    def paths_from(self, folder: Path) -> dict[str, list[str | None]]:
        """For each option that names files, the way from a folder to each value, or None for a word."""
        paths = {}
        for key, value in vars(self.absolute()).items():
            files = [one if _is_file(key, one) else None for one in (value if isinstance(value, tuple) else [value])]
            if any(files):
                paths[key] = [file and os.path.relpath(file, folder.resolve()) for file in files]
        return paths

    def _with_files(self, change: Callable[[Path], Path | str]) -> dict[str, Any]:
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
    """How to analyse. `None` means that the data decide."""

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
    """What goes into the HTML file."""

    title: str | None = None
    max_size: float | None = None
    hide: tuple[str, ...] = ()
    show: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    """Each is `COLUMN=TEXT`, and gives a column or module its name for people."""
    report_expression: bool = True
    in_batch: bool = False
    """It lies beside the index of a batch, and links to it."""


@dataclass(frozen=True)
class Request:
    """All that the user asks of one clone."""

    sources: Sources
    settings: Settings
    report: ReportOptions

    def as_recorded(self) -> dict[str, Any]:
        return self.sources.without_folders() | asdict(self.settings) | asdict(self.report)


@dataclass(frozen=True)
class Execution:
    """Where the clones of a batch run."""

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
        return self.scheduler is None and self.cluster is None


@dataclass(frozen=True)
class Simulation:
    """The size of a simulation. `cells` is for each clone."""

    clones: int = 1
    cells: int = 500
    genes: int = 1500
    detected: int | None = None
    sets: int = 40
    conditions: bool = False
    barcodes: bool = False
    sites: int = 0
    seed: int = 0


MM_PER_INCH = 25.4
POINTS_PER_INCH = 72
COLUMN_MM = 89
"""A journal's single column."""
_MM_OF = {"mm": 1, "cm": 10, "in": MM_PER_INCH, "pt": MM_PER_INCH / POINTS_PER_INCH}
_LEAST_MM, _MOST_MM = 30, 2000


@dataclass(frozen=True)
class FigureOptions:
    part: str = "tree"
    color: tuple[str, ...] = ()
    link: str | None = None
    width: str | None = None
    height: str | None = None
    dpi: int = 600

    def check(self) -> None:
        _millimetres("--width", self.width)
        _millimetres("--height", self.height)

    @property
    def width_mm(self) -> float | None:
        return _millimetres("--width", self.width)

    @property
    def height_mm(self) -> float | None:
        return _millimetres("--height", self.height)


def _millimetres(option: str, length: str | None) -> float | None:
    if length is None:
        return None
    found = re.fullmatch(rf"(\d+\.?\d*|\.\d+) ?({'|'.join(_MM_OF)})", length.strip().lower())
    if not found:
        raise UserError(f"{option} {length}: expected a number with mm, cm, in or pt, such as 89mm or 3.5in.")
    millimetres = float(found[1]) * _MM_OF[found[2]]
    if not _LEAST_MM <= millimetres <= _MOST_MM:
        raise UserError(f"{option} {length}: must be from {_LEAST_MM}mm to {_MOST_MM}mm.")
    return millimetres
