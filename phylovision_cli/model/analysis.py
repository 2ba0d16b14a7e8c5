"""Declares what an analysis is: what it needs, what it makes, what it may claim, and how clones compare in it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from typing import Any, Generic, TypeVar

import pandas as pd

from phylovision_cli.model.card import Card, IndexCard
from phylovision_cli.model.claim import Claim, Question
from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.declarations import CellValues, Column, Output, Table
from phylovision_cli.model.settings import Settings

Study = TypeVar("Study")
Tables = Mapping[Table, pd.DataFrame]
Options = Mapping[str, Any]
"""This maps the name of every option of a run to its value."""


@dataclass(frozen=True)
class Need:
    """Describes something that the data must have for an analysis to run, such as a tree."""

    description: str
    is_met: Callable[[Dataset], bool]
    is_usual: bool = True
    """If false, few studies meet this need, so a run does not remark on its lack."""


EXPRESSION = Need("expression", lambda data: data.expression is not None)
LATENT = Need("expression or a latent space", lambda data: data.expression is not None or data.latent is not None)
TREE = Need("a tree", lambda data: data.tree is not None)
NEIGHBOURS = Need("inner structure in the tree", lambda data: data.tree is None or not data.tree.is_star)
CONDITIONS = Need("a batch with conditions", lambda data: data.is_compared, is_usual=False)
ONE_TREE = Need("one tree, and not many clones", lambda data: data.tree is None or not data.tree.is_forest)
FOREST = Need("many clones", lambda data: data.tree is not None and data.tree.is_forest, is_usual=False)


class Interest(Enum):
    """Ranks the reasons to keep a gene in a report that cannot hold every gene, the most pressing first."""

    NAMED = auto()
    INFORMATIVE = auto()
    RANKED = auto()
    """The genes have no claim to a place, and only give an order to the rest."""


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Conditions:
    """Holds the clones of a batch that are compared between conditions, with their conditions and replicates.

    They need no tree, and no two have the same cells.
    """

    clones: Mapping[str, Tables]
    levels: Mapping[str, str]
    """This maps each clone to its condition. It includes clones that failed, so that no condition vanishes."""
    replicates: Mapping[str, str] = field(default_factory=dict)
    """This maps each clone to its replicate, such as its animal.

    If it is empty nothing is tested, since clones of one animal are not independent.
    """


@dataclass(frozen=True)
class Cohort:
    """Holds the tables of each clone of a batch that the analyses need for comparing the clones."""

    clones: Mapping[str, Tables]
    options: Options
    repeats: Collection[str] = ()
    """These clones are made of another clone's cells. They are listed, but not counted."""
    conditions: Conditions | None = None
    replicates: Mapping[str, str] | None = None
    """This maps each clone that has a replicate, such as its animal, to it. It is None without `--replicate`."""

    def stacked(self, table: Table, columns: list[str], *, with_repeats: bool = False) -> pd.DataFrame:
        """Stack the given columns of every clone's table, after a column `sample` that names the clone.

        Clones that repeat another's cells are left out, unless `with_repeats` is true.
        """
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
    """Declares what an analysis adds to the index page that compares the clones of a batch.

    `run` takes the tables in `reads` from every clone, and returns those in `makes`. The macros of `cohort.html.j2`,
    among the analysis's templates, word its claims, and `cohort_card.html.j2` words its card.
    """

    reads: tuple[Table, ...]
    makes: tuple[Table, ...]
    run: Callable[[Cohort], Tables]
    question: Question
    """This is the question that it helps to answer. Its claims are told under that question's card."""
    claims: Callable[[Tables, Options], Iterable[Claim]] | None = None
    card: Callable[[Tables, Options, Sequence[Claim]], IndexCard | None] | None = None
    """This function makes its card for the index from the visible tables and all claims, best grade first."""
    overview_columns: Mapping[str, Column] = field(default_factory=dict)
    """These columns join the list of clones, and `overview` gives one clone's values for them."""
    overview: Callable[[Tables, Options], Iterable[object]] = _nothing

    @property
    def of_conditions(self) -> bool:
        """Return whether it compares conditions, and so runs only in a batch that has them."""
        return self.question is Question.CONDITIONS


@dataclass(frozen=True, eq=False)
class Analysis(Generic[Study]):
    """Declares one analysis: the function that runs it, what it needs and makes, and what it may claim.

    Its sentences, methods text, glossary and panel are in `templates/analyses/<folder>/`. The functions `claims` and
    `genes_of_interest` take the `Results`, a type that is not named here because results list their analyses.
    """

    name: str
    run: Callable[[Study], None]
    _: KW_ONLY
    makes: tuple[Output[Any] | CellValues, ...]
    """These are all the outputs that it may add.

    It must add every table and fact among them, so that whoever knows that it ran can count on those.
    """
    fills: tuple[tuple[Table, str], ...] = ()
    """These are the columns that it completes in tables of earlier analyses, as pairs of table and column name."""
    needs: tuple[Need, ...] = ()
    asked_by: str | None = None
    """If this names a field of `Settings`, the analysis runs only where the user gave that option."""
    claims: Callable[[Any], Iterable[Claim]] = _nothing
    """This function yields what the summary says, from results that hold only what the report shows."""
    card: Callable[[Any, Sequence[Claim]], Card | None] | None = None
    """This function makes its card for the Findings page from the results and all claims, best grade first.

    A card can draw on several analyses, so the function is called even if this one did not run.
    """
    comparison: Comparison | None = None
    genes_of_interest: Callable[[Any], Iterable[tuple[Interest, Iterable[str]]]] = _nothing
    optional_stage: str | None = None
    """This is the name by which `--skip` leaves the analysis out. The plan sets it."""

    @property
    def stage(self) -> str:
        """Return the name under which the analysis is timed and logged: its `optional_stage`, or else its `name`."""
        return self.optional_stage or self.name

    @property
    def folder(self) -> str:
        """Return the analysis's folder of templates, such as `lineage/edits`, from the module that defines `run`."""
        return "/".join(self.run.__module__.split(".")[2:4])

    def obstacle(self, dataset: Dataset, settings: Settings) -> str | None:
        """Return why the analysis will not run on these data and settings, or None if it will."""
        if self.optional_stage in settings.skip:
            return "skipped on request"
        if self.asked_by and not getattr(settings, self.asked_by):
            return f"needs --{self.asked_by}"
        return next((f"needs {need.description}" for need in self.needs if not need.is_met(dataset)), None)
