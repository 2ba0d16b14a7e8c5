"""A summary: the analyses' claims, in order and in words, for a page and for `findings.tsv`."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from phylovision_cli.model.claim import About, Claim, Grade, Place
from phylovision_cli.model.results import Results
from phylovision_cli.report.assets import words_of


@dataclass(frozen=True)
class Sentence:
    claim: Claim
    html: Markup


class Summary:
    def __init__(self, sentences: Iterable[Sentence]) -> None:
        self._sentences = sorted(sentences, key=lambda one: (list(Grade).index(one.claim.grade), one.claim.rank()))

    def at(self, place: str) -> list[Sentence]:
        """Return the sentences for a `Place`, given by its name, with the strongest first."""
        return [one for one in self._sentences if one.claim.place is Place[place]]

    def graded(self, grade: str) -> list[Sentence]:
        """Return the findings of one `Grade`, given by its value, with the strongest first."""
        return [one for one in self.at("FINDING") if one.claim.grade is Grade(grade)]

    def as_table(self) -> pd.DataFrame:
        """Return the rows of `findings.tsv`. A finding that names several things has a row for each."""
        rows = [
            (*about, one.html.striptags(), one.claim.grade.value)
            for one in self.at("FINDING")
            for about in one.claim.about()
        ]
        return pd.DataFrame(rows, columns=[*About._fields, "sentence", "grade"])

    def advice(self) -> list[str]:
        return [line for sentence in self._sentences for line in sentence.claim.advice()]


def worded(claims: Iterable[Claim], macros: object) -> list[Sentence]:
    """`macros` has one for each class of claim, under the class's name."""
    return [Sentence(claim, getattr(macros, type(claim).__name__)(claim).strip()) for claim in claims]


def summarise(results: Results) -> Summary:
    """`results` must hold only what the report shows."""
    words = words_of(results)
    return Summary(one for analysis, macros in words.items() for one in worded(analysis.claims(results), macros))
