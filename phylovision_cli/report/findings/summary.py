"""Gathers the analyses' claims and cards, in order and in words, for the Findings page and for `findings.tsv`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd
from jinja2 import Template
from markupsafe import Markup

from phylovision_cli.model.card import Card
from phylovision_cli.model.claim import About, Claim, Grade, Place, Question
from phylovision_cli.model.results import Results
from phylovision_cli.report.assets import environment, words_context, words_of
from phylovision_cli.report.findings.colours import BarColours

_TAG_OR_LONG_WORD = re.compile(r"<[^>]*>|([^\s<]{20,})")
"""A word of this length may not fit beside a bar on a phone."""


def _wrappable(html: str) -> str:
    """Let the long names in some HTML wrap after their underscores, and leave its tags as they are."""
    return _TAG_OR_LONG_WORD.sub(lambda found: found[1].replace("_", "_<wbr>") if found[1] else found[0], html)


@dataclass(frozen=True)
class Sentence:
    """Pairs a claim with its words, and with the question that it helps to answer."""

    claim: Claim
    html: Markup
    question: Question


@dataclass(frozen=True)
class WordedCard:
    """Pairs a card with the template that words it, and with the findings that are told in full beneath it."""

    card: Card
    question: Question
    template: Template
    context: Mapping[str, Any]
    statements: Sequence[Sentence] = ()

    @cached_property
    def _macros(self) -> object:
        return self.template.make_module({"colours": BarColours(), **self.context, "card": self.card})

    def part(self, name: str) -> Markup:
        """Return the card's `question`, `headline`, `answer`, `reason`, `picture` or `explore` link, as HTML."""
        return Markup(_wrappable(" ".join(getattr(self._macros, name)().split())))


class Summary:
    """Holds the sentences, with the best grade first, and the cards, in the order of their questions.

    A finding whose question has no card is told under the last card.
    """

    def __init__(self, sentences: Iterable[Sentence], cards: Iterable[WordedCard] = ()) -> None:
        self._sentences = sorted(sentences, key=lambda one: _strength(one.claim))
        in_order = sorted(cards, key=lambda one: list(Question).index(one.question))
        homes = {one.question: one for one in in_order}
        self.cards = [
            replace(
                card, statements=[one for one in self.at("FINDING") if homes.get(one.question, in_order[-1]) is card]
            )
            for card in in_order
        ]

    @property
    def tested(self) -> list[WordedCard]:
        """Return the cards that tell the outcome of a test: all but the checks, and those that only describe."""
        return [
            one for one in self.cards if one.question is not Question.CHECKS and one.card.grade is not Grade.UNTESTED
        ]

    @property
    def lead(self) -> WordedCard | None:
        """Return the card that gives the headline: the first of the best grade, or None if nothing was found."""
        found = [one for one in self.tested if one.card.may_lead and one.card.grade is not Grade.NO_SIGN]
        return min(found, key=lambda one: one.card.grade.rank(), default=None)

    def coloured(self, colours: BarColours) -> Self:
        """Return the same summary, with its bars in the colours of the top pictures."""
        cards = [replace(one, context={**one.context, "colours": colours}) for one in self.cards]
        return type(self)(self._sentences, cards)

    def at(self, place: str) -> list[Sentence]:
        """Return the sentences for a `Place`, given by its name, with the strongest first."""
        return [one for one in self._sentences if one.claim.place is Place[place]]

    def graded(self, grade: str) -> list[Sentence]:
        """Return the findings of one `Grade`, given by its value, with the strongest first."""
        return [one for one in self.at("FINDING") if one.claim.grade is Grade(grade)]

    def as_table(self) -> pd.DataFrame:
        """Return the rows of `findings.tsv`: one for each thing that a finding names, or that a card's bars show.

        A bar that no finding of its question names has its own grade, and the card's question as its sentence. The
        answer follows only if the card has that grade too, so that no row gives an answer another's grade.
        """
        rows = [
            (about, one.html, one.claim.grade, one.question)
            for one in self.at("FINDING")
            for about in one.claim.about()
        ]
        named = {(about, question) for about, _, _, question in rows}
        for shown in self.cards:
            bars = [bar for bar in shown.card.bars() if (bar.about, shown.question) not in named]
            asked = shown.part("question")
            answered = asked + " " + shown.part("answer")
            for bar in bars:
                rows.append(
                    (bar.about, answered if bar.grade is shown.card.grade else asked, bar.grade, shown.question)
                )
        rows.sort(key=lambda row: list(Question).index(row[3]))
        texts = [(*about, html.striptags(), grade.value, question.value) for about, html, grade, question in rows]
        return pd.DataFrame(texts, columns=[*About._fields, "sentence", "grade", "question"])

    def advice(self) -> list[str]:
        """Return what the claims suggest trying next, for the log."""
        return [line for sentence in self._sentences for line in sentence.claim.advice()]


def _strength(claim: Claim) -> tuple[int, tuple[int, int]]:
    return claim.grade.rank(), claim.rank()


def worded(claims: Iterable[Claim], macros: object) -> list[Sentence]:
    """Put claims into words. `macros` has a macro for each class of claim, under the class's name."""
    return [Sentence(claim, getattr(macros, type(claim).__name__)(claim).strip(), claim.question) for claim in claims]


def summarise(results: Results, labels: Iterable[str] = ()) -> Summary:
    """Return the summary of results, which must hold only what the report shows. `labels` are those of `--label`."""
    context, asked = words_context(results, labels), _as_asked(results)
    sentences = [
        replace(sentence, question=asked.get(sentence.question, sentence.question))
        for analysis, macros in words_of(results, context).items()
        for sentence in worded(analysis.claims(results), macros)
    ]
    claims, cards = sorted((one.claim for one in sentences), key=_strength), []
    # A card can draw on several analyses, so it is asked for even if the one that declares it did not run.
    for analysis in results.findings.planned:
        if analysis.card and (card := analysis.card(results, claims)):
            template = environment().get_template(f"analyses/{analysis.folder}/card.html.j2")
            cards.append(WordedCard(card, asked.get(card.question, card.question), template, context))
    return Summary(sentences, cards)


def _as_asked(results: Results) -> dict[Question, Question]:
    """Return the questions that become others for this kind of data, such as inheritance where there is no tree."""
    if results.tree is None:
        return {Question.INHERITED: Question.PATHWAYS}
    return {Question.STATES: Question.FATES} if results.tree.is_barcoded else {}
