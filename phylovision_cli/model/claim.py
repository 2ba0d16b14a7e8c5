"""A claim: something that a summary says. Python chooses claims, and Jinja only words them."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar, NamedTuple


class Place(Enum):
    """Where in the summary a claim stands."""

    OVERVIEW = auto()
    """A phrase in the first line, such as "52 signatures"."""
    CONTEXT = auto()
    """A sentence after that line, which describes the data and needs no test."""
    FINDING = auto()
    """A sentence that passed a test. Only these are rows of `findings.tsv`."""
    NOT_FOUND = auto()
    """A phrase that ends "There is no clear sign of inheritance in …"."""
    LIMIT = auto()
    """A sentence after those, on what could have been missed."""
    CAUTION = auto()


class About(NamedTuple):
    """A row of `findings.tsv`, but for its sentence."""

    kind: str
    subject: str = ""
    other: str = ""


@dataclass(frozen=True)
class Claim:
    """The macro with the name of its class, among its analysis's templates, words it."""

    kind: ClassVar[str]
    place: ClassVar[Place] = Place.FINDING
    elaborates: ClassVar[bool] = False
    """It says more about the claim before it."""

    def rank(self) -> float:
        """The summary goes from the least rank up. Heritable genes have 10, and the weakest kinds 90."""
        return 100

    def about(self) -> Iterator[About]:
        yield About(self.kind)

    def advice(self) -> Iterator[str]:
        """What whoever ran the analysis might try next. It goes to the log, and never into the report."""
        return iter(())
