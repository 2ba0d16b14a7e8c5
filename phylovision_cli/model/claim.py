"""A claim is something that a summary says. Python chooses claims and grades them, and Jinja only words them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import ClassVar, NamedTuple

KINDS = (
    "clones",
    "genes",
    "rival",
    "abundance",
    "fate_genes",
    "module",
    "signature",
    "shift",
    "metadata",
    "shared_state",
    "short_lived",
    "position",
    "route",
    "sharing",
    "plastic",
    "depth",
)
"""A summary tells the claims of each grade in this order of their kinds. Other kinds follow, in the plan's order."""


class Subject(NamedTuple):
    """Identifies the finding that a claim is told with: a kind, and a number among the findings of that kind."""

    kind: str
    number: int = 0


class Place(Enum):
    """Where in the summary a claim stands."""

    OVERVIEW = auto()
    """A phrase in the first line, such as "52 signatures"."""
    CONTEXT = auto()
    """A sentence after that line, which describes the data and needs no test."""
    FINDING = auto()
    """A sentence on the outcome of a test. Only these have a grade, and are rows of `findings.tsv`."""
    LIMIT = auto()
    """A sentence on what could have been missed."""
    CAUTION = auto()


class Grade(StrEnum):
    """How far the data bear out a finding."""

    SUPPORTED = auto()
    """It passed its calibrated test, and no rival explains it."""
    SUGGESTIVE = auto()
    """It beats shuffled cells, but something stands in the way, which its sentence names."""
    NO_SIGN = auto()
    """It was tested, and not found."""


class Doubt(StrEnum):
    """What keeps a finding from being supported."""

    MARGINAL = auto()
    """It passes its table's FDR, but not the stricter level that a claim needs."""
    RIVAL = auto()
    """A confounder accounts for half or more of it."""
    DRIFT = auto()
    """Traits that change independently down the same tree could give it."""
    EARLY_STATE = auto()
    """The early cells may already have the state that they seem to foretell."""


class About(NamedTuple):
    """A row of `findings.tsv`, but for its sentence and grade."""

    kind: str
    subject: str = ""
    other: str = ""


@dataclass(frozen=True)
class Claim:
    """The base of all claims. The macro with the name of the subclass, among its analysis's templates, words it."""

    kind: ClassVar[str] = ""
    """This names the sort of claim in `findings.tsv`, and gives its place in `KINDS`."""
    place: ClassVar[Place] = Place.FINDING
    elaborates: ClassVar[bool] = False
    """Whether it says more about the claim before it."""
    doubt: Doubt | None = field(default=None, kw_only=True)

    @property
    def grade(self) -> Grade:
        return Grade.SUPPORTED if self.doubt is None else Grade.SUGGESTIVE

    @property
    def told_with(self) -> Subject:
        """Return the finding that the summary keeps this claim beside. Most claims stand with their own kind."""
        return Subject(self.kind)

    def rank(self) -> tuple[int, int]:
        """Return the key by which claims of one grade are sorted, which follows `KINDS`."""
        kind, number = self.told_with
        return KINDS.index(kind) if kind in KINDS else len(KINDS), number

    def about(self) -> Iterator[About]:
        """Yield a row of `findings.tsv` for each thing that the claim names."""
        yield About(self.kind)

    def advice(self) -> Iterator[str]:
        """Yield what whoever ran the analysis might try next. It goes to the log, and never into the report."""
        return iter(())


@dataclass(frozen=True)
class NoSign(Claim):
    """The base of claims that something was tested and not found.

    Make one only if no row of the table passes its FDR, since the report shows those rows in bold.
    """

    @property
    def grade(self) -> Grade:
        return Grade.NO_SIGN
