"""Makes the claims about which signatures are heritable, and which plastic."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from phylovision_cli.analysis.evidence import (
    LedByFamily,
    NamedRival,
    about_rival,
    about_share,
    clearly_significant,
    doubt_of,
    doubt_of_samples,
    significant,
    stated_share,
)
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_GENES, SIGNATURES
from phylovision_cli.model.card import Bar, Card
from phylovision_cli.model.claim import About, Claim, Doubt, Grade, NoSign, Place, Question
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import CLEAR_FDR

_MOST_NAMED = 4


@dataclass(frozen=True)
class SignatureCount(Claim):
    """States the number of signatures, for the report's line of facts."""

    place = Place.OVERVIEW
    count: int


@dataclass(frozen=True)
class HeritableSignatures(Claim):
    """Counts the heritable signatures that share one grade and one doubt, and names the strongest."""

    kind = "signature"
    count: int
    tested: int
    leaders: dict[str, NamedRival | None]
    shares: dict[str, float | None]

    def about(self) -> Iterator[About]:
        for name, rival in self.leaders.items():
            yield About(self.kind, name)
            yield from about_share(name, self.shares[name])
            yield from about_rival(name, rival)


@dataclass(frozen=True)
class NoHeritableSignature(NoSign):
    """Says that none of the tested signatures beats random gene sets."""

    kind = "signature"
    tested: int


@dataclass(frozen=True)
class PlasticSignatures(Claim):
    """Names signatures that mark cell states but are hardly inherited."""

    kind = "plastic"
    names: list[str]
    count: int
    """This counts all the plastic signatures, of which only the leading ones are named."""

    def about(self) -> Iterator[About]:
        return (About(self.kind, name) for name in self.names)


def signature_claims(results: Results) -> Iterator[Claim]:
    """Yield the count of signatures, and the claims on which are heritable and which plastic."""
    table = results.findings[SIGNATURES]
    yield SignatureCount(len(table))
    if len(tested := table.dropna(subset=["c_prime_adjusted", "fdr"])):
        yield from _heritable(results, tested)
        yield from _plastic(tested)


def named_signatures(results: Results) -> pd.DataFrame:
    """Return the rows of up to four signatures that clearly beat both random sets and sets of like expression.

    The table is empty if signatures were not analysed.
    """
    if not results.findings.ran_for(SIGNATURES):
        return SIGNATURES.empty()
    found = clearly_significant(results.findings[SIGNATURES].dropna(subset="c_prime_adjusted"))
    return found[found["p_like_expression"] < _like_expression_level(results)][:_MOST_NAMED]


def _like_expression_level(results: Results) -> float:
    """Return the level for the test against sets of like expression, with Bonferroni's correction for all signatures.

    Only the leading signatures get that test, but they were chosen from all. Where genes drift, some set leads.
    """
    return CLEAR_FDR / max(int(results.findings[SIGNATURES]["fdr"].count()), 1)


def _heritable(results: Results, tested: pd.DataFrame) -> Iterator[Claim]:
    found, members = significant(tested), results.findings[SIGNATURE_GENES]
    if found.empty:
        yield NoHeritableSignature(len(tested))
    by_doubt: dict[Doubt | None, list[Any]] = {}
    for row in found.itertuples():
        by_doubt.setdefault(doubt_of(found) or _doubt(row, results), []).append(row)
    for doubt, rows in by_doubt.items():
        named = rows[:_MOST_NAMED]
        rivals = {row.signature: NamedRival.of_row(row, results) if results.tree else None for row in named}
        shares = {row.signature: stated_share(row) for row in named}
        yield (claim := HeritableSignatures(len(rows), len(tested), rivals, shares, doubt=doubt))
        for name in rivals if results.tree else ():
            yield from LedByFamily.among(list(members["gene"][members["signature"] == name]), claim, name)


def _doubt(row: Any, results: Results) -> Doubt | None:
    """Return what stands in the way of one significant signature, or None if nothing does.

    It is `DRIFT` unless the signature beats sets of like expression, since where all genes drift any abundant set
    passes. Otherwise it is `RIVAL` if the signature has a confounder on the tree, or if `doubt_of_samples` says so.
    """
    if not row.p_like_expression < _like_expression_level(results):
        return Doubt.DRIFT
    return Doubt.RIVAL if results.tree is not None and NamedRival.of_row(row, results) else doubt_of_samples(results)


def _plastic(tested: pd.DataFrame) -> Iterator[Claim]:
    """Yield one claim that names up to four clearly plastic signatures, those that mark states best, if there are any.

    In earlier results plastic signatures have no heritability, and are not claimed.
    """
    in_space = tested.assign(fdr=tested["fdr_expression"])
    plastic = clearly_significant(in_space[in_space["plastic"].fillna(False) & in_space["h_high"].notna()])
    if len(plastic):
        yield PlasticSignatures(list(plastic.nlargest(_MOST_NAMED, "c_prime_expression")["signature"]), len(plastic))


@dataclass(frozen=True)
class PlasticCard(Card):
    """Holds the signatures that mark cell states but are hardly inherited, each with its heritability."""

    question = Question.PLASTIC
    may_lead = False  # it would lead only where nothing is clearly inherited, as on a wrong tree
    n_plastic: int
    is_alone: bool
    """This is true if no other finding is supported, so that nothing shows the tree to fit these cells."""


def plastic_card(results: Results, claims: Sequence[Claim]) -> Card | None:
    """Return the card with the heritability of each signature that is claimed to be plastic, or None if none is."""
    if (claim := next((one for one in claims if isinstance(one, PlasticSignatures)), None)) is None:
        return None
    rows = results.findings[SIGNATURES].set_index("signature").loc[claim.names].itertuples()
    bars = [
        Bar(about, claim.grade, row.heritability, variable=f"signature:{row.Index}", range=(row.h_low, row.h_high))
        for row, about in zip(rows, claim.about(), strict=True)
    ]
    others = (one for one in claims if one.place is Place.FINDING and one is not claim)
    return PlasticCard(claim.grade, claim.count, all(one.grade is not Grade.SUPPORTED for one in others), rows=bars)
