"""An analysis: what it needs, what it makes, what it may claim, and how clones compare in it."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from typing import Any, Generic, TypeVar

import pandas as pd

from phylovision_cli.model.claim import Claim
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.declarations import CellValues, Column, Output, Table
from phylovision_cli.model.settings import Settings

Study = TypeVar("Study")
Tables = Mapping[Table, pd.DataFrame]
Options = Mapping[str, Any]
"""Every option of a run, by name."""


@dataclass(frozen=True)
class Need:
    description: str
    is_met: Callable[[Dataset], bool]
    is_usual: bool = True
    """If few studies meet it, a run does not remark on its lack."""


EXPRESSION = Need("expression", lambda data: data.expression is not None)
LATENT = Need("expression or a latent space", lambda data: data.expression is not None or data.latent is not None)
TREE = Need("a tree", lambda data: data.tree is not None)
NEIGHBOURS = Need("inner structure in the tree", lambda data: data.tree is None or not data.tree.is_star)
CONDITIONS = Need("a batch with conditions", lambda data: data.is_compared, is_usual=False)
ONE_TREE = Need("one tree, and not many clones", lambda data: data.tree is None or not data.tree.is_forest)
FOREST = Need("many clones", lambda data: data.tree is not None and data.tree.is_forest, is_usual=False)


class Interest(Enum):
    """Why a report that cannot hold every gene should hold these, most pressing first."""

    NAMED = auto()
    INFORMATIVE = auto()
    RANKED = auto()
    """No more than an order for the rest."""


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Conditions:
    """The clones that are compared between conditions. They need no tree, and no two have the same cells."""

    clones: Mapping[str, Tables]
    levels: Mapping[str, str]
    """By clone. It also has those that could not be analysed, so that no condition vanishes."""
    replicates: Mapping[str, str] = field(default_factory=dict)
    """For each clone, its animal. Without these nothing is tested, since clones of one animal are not independent."""
    usual_spellings: Callable[[Mapping[str, int]], Mapping[str, str]] = lambda counts: {one: one for one in counts}
    """This function takes the number of uses of each label, and maps each label to its usual spelling."""


@dataclass(frozen=True)
class Cohort:
    """Some tables of each clone of a batch."""

    clones: Mapping[str, Tables]
    options: Options
    repeats: Container[str] = ()
    """Clones made of another's cells. They are listed, but not counted."""
    conditions: Conditions | None = None

    def stacked(self, table: Table, columns: list[str], *, with_repeats: bool = False) -> pd.DataFrame:
        """Those columns of every clone's table, after the column `sample`."""
        parts = [
            tables[table][columns].assign(sample=sample)
            for sample, tables in self.clones.items()
            if len(tables.get(table, ())) and (with_repeats or sample not in self.repeats)
        ]
        texts = dict.fromkeys(["sample", *(name for name in columns if table.columns[name].type is str)], object)
        parts = [part.astype(texts) for part in parts or [table.empty()[columns].assign(sample="")]]
        return pd.concat(parts, ignore_index=True)[["sample", *columns]]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """What an analysis adds to the page that compares clones. `cohort.html.j2`, in its templates, words its claims."""

    reads: tuple[Table, ...]
    makes: tuple[Table, ...]
    run: Callable[[Cohort], Tables]
    claims: Callable[[Tables, Options], Iterable[Claim]] | None = None
    overview_columns: Mapping[str, Column] = field(default_factory=dict)
    """Columns of the list of clones, for which `overview` gives one clone's values."""
    overview: Callable[[Tables, Options], Iterable[object]] = _nothing
    of_conditions: bool = False
    """It runs only if the cohort has them, and its claims open the page."""


@dataclass(frozen=True, eq=False)
class Analysis(Generic[Study]):
    """Its sentences, methods text, glossary and panel are in `templates/analyses/<folder>/`."""

    name: str
    run: Callable[[Study], None]
    _: KW_ONLY
    makes: tuple[Output[Any] | CellValues, ...]
    """All that it may add. Tables and facts it must add, so that whoever knows that it ran can count on them."""
    fills: tuple[tuple[Table, str], ...] = ()
    """These are the columns that it completes in tables of earlier analyses, as pairs of table and column name."""
    needs: tuple[Need, ...] = ()
    claims: Callable[[Any], Iterable[Claim]] = _nothing
    """Is given only what the report shows."""
    comparison: Comparison | None = None
    genes_of_interest: Callable[[Any], Iterable[tuple[Interest, Iterable[str]]]] = _nothing
    optional_stage: str | None = None
    """This is the name by which `--skip` leaves the analysis out. The plan sets it."""

    @property
    def stage(self) -> str:
        """Return the name under which the analysis is timed and logged, which a few analyses may share."""
        return self.optional_stage or self.name

    @property
    def folder(self) -> str:
        """Its group and its own name, such as `lineage/edits`, which are the same in Python and in the templates."""
        return "/".join(self.run.__module__.split(".")[2:4])

    def obstacle(self, dataset: Dataset, settings: Settings) -> str | None:
        """Why it will not run, if it will not."""
        if self.optional_stage in settings.skip:
            return "skipped on request"
        return next((f"needs {need.description}" for need in self.needs if not need.is_met(dataset)), None)
