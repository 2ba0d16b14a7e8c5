"""Defines claims, which are what a summary says. Python chooses and grades claims, and Jinja only words them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import ClassVar, NamedTuple


class Question(StrEnum):
    """Lists the questions that a report can answer, in the order of their cards."""

    CONDITIONS = auto()
    """What differs between the conditions?"""
    RECURRING = auto()
    """What is inherited in clone after clone of a batch?"""
    TRAIT = auto()
    """What goes with the column that the user asked about?"""
    FATES = auto()
    """Do clones favour fates?"""
    EARLY_GENES = auto()
    """Which early genes foretell fate?"""
    SHARED_CLONES = auto()
    """Which states share clones?"""
    INHERITED = auto()
    """What is inherited?"""
    GENETIC = auto()
    """Is it genetic: did a chromosome's copy number change on a branch?"""
    SHIFTS = auto()
    """Did anything change on one branch?"""
    EXPANSIONS = auto()
    """Has a clade expanded, and what is higher in those that have?"""
    STATES = auto()
    """Do relatives share their state or site?"""
    PATHWAYS = auto()
    """Without a tree: which pathways follow cell state?"""
    MOVES = auto()
    """How do cells move between states or sites?"""
    PLASTIC = auto()
    """What changes regardless of ancestry?"""
    CHECKS = auto()
    """Could it be an artefact?"""


KINDS = {
    "clones": Question.CHECKS,
    "genes": Question.INHERITED,
    "rival": Question.INHERITED,
    "abundance": Question.CONDITIONS,
    "trait": Question.TRAIT,
    "fate_genes": Question.EARLY_GENES,
    "module": Question.INHERITED,
    "signature": Question.INHERITED,
    "copy_number": Question.GENETIC,
    "shift": Question.SHIFTS,
    "metadata": Question.STATES,
    "shared_state": Question.STATES,
    "clone_bias": Question.FATES,
    "short_lived": Question.INHERITED,
    "route": Question.MOVES,
    "sharing": Question.SHARED_CLONES,
    "plastic": Question.PLASTIC,
}
"""This gives the question that each kind of claim answers, and the order in which the claims of one grade are told.

Other kinds come last, under the checks.
"""


class Subject(NamedTuple):
    """Identifies the finding that a claim is told with: a kind, and a number among the findings of that kind."""

    kind: str
    number: int = 0


class Place(Enum):
    """Says where in the summary a claim stands."""

    OVERVIEW = auto()
    """The claim is a phrase in the first line, such as "52 signatures"."""
    CONTEXT = auto()
    """The claim is a sentence among the checks, which describes the data and needs no test."""
    FINDING = auto()
    """The claim is a sentence on the outcome of a test. Only findings have a grade and rows in `findings.tsv`."""
    LIMIT = auto()
    """The claim is a sentence on what could have been missed."""
    CAUTION = auto()


class Grade(StrEnum):
    """Says how far the data bear out a finding."""

    SUPPORTED = auto()
    """The finding passed its calibrated test, and no confounder explains it."""
    SUGGESTIVE = auto()
    """The finding beats shuffled cells, but there is a doubt, which its sentence names."""
    NO_SIGN = auto()
    """The effect was tested for, and not found."""
    UNTESTED = auto()
    """The card or bar only describes the data, or they are too few for a test. It has no badge, and never leads."""

    def rank(self) -> int:
        """Return the key by which grades are sorted, with the best first."""
        return list(Grade).index(self)


class Doubt(StrEnum):
    """Says what keeps a finding from being supported."""

    MARGINAL = auto()
    """The finding passes its table's FDR, but not the stricter level that a claim needs."""
    RIVAL = auto()
    """A confounder accounts for half or more of the finding."""
    DRIFT = auto()
    """Traits in independent Brownian motion down the same tree could give the finding."""
    SHARED_ANIMALS = auto()
    """The clones agree, but their animals were not named, so they may not be independent."""
    EARLY_STATE = auto()
    """The early cells may already have the state that they seem to foretell."""


class About(NamedTuple):
    """Holds what one row of `findings.tsv` is about. The summary adds the row's sentence and grade."""

    kind: str
    subject: str = ""
    other: str = ""


@dataclass(frozen=True)
class Claim:
    """Serves as the base of all claims, each of which holds the values for one statement in a summary.

    The Jinja macro with the name of the subclass, among its analysis's templates, words it.
    """

    kind: ClassVar[str] = ""
    """This names the sort of claim in `findings.tsv`, and gives its place in `KINDS`."""
    place: ClassVar[Place] = Place.FINDING
    doubt: Doubt | None = field(default=None, kw_only=True)

    @property
    def grade(self) -> Grade:
        """Return `SUPPORTED`, or `SUGGESTIVE` if the claim has a doubt."""
        return Grade.SUPPORTED if self.doubt is None else Grade.SUGGESTIVE

    @property
    def told_with(self) -> Subject:
        """Return the finding that the summary keeps this claim beside. Most claims stand with their own kind."""
        return Subject(self.kind)

    @property
    def question(self) -> Question:
        """Return the question under whose card the claim is told."""
        return KINDS.get(self.told_with.kind, Question.CHECKS)

    def rank(self) -> tuple[int, int]:
        """Return the key by which claims of one grade are sorted, taken from `told_with`.

        It is the place of that kind in `KINDS`, where an unlisted kind comes last, and then the finding's number.
        """
        kind, number = self.told_with
        return list(KINDS).index(kind) if kind in KINDS else len(KINDS), number

    def about(self) -> Iterator[About]:
        """Yield a row of `findings.tsv` for each thing that the claim names. By default, one row gives its kind."""
        yield About(self.kind)

    def advice(self) -> Iterator[str]:
        """Yield what whoever ran the analysis might try next. It goes to the log, and never into the report.

        By default there is no advice.
        """
        return iter(())


@dataclass(frozen=True)
class NoSign(Claim):
    """Serves as the base of the claims that something was tested for and not found.

    Make one only if no row of the table passes its FDR, since the report shows those rows in bold.
    """

    @property
    def grade(self) -> Grade:
        return Grade.NO_SIGN
