"""Claims about which signatures are heritable, and which plastic."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.analysis.evidence import (
    LedByFamily,
    NamedRival,
    about_rival,
    about_share,
    clearly_significant,
    stated_share,
)
from phylovision_cli.analysis.kernels.significance import false_discovery_rate
from phylovision_cli.analysis.signatures.outputs import SIGNATURE_GENES, SIGNATURES
from phylovision_cli.model.claim import About, Claim, Place
from phylovision_cli.model.results import Results

_MOST_NAMED = 4


@dataclass(frozen=True)
class SignatureCount(Claim):
    place = Place.OVERVIEW
    count: int


@dataclass(frozen=True)
class HeritableSignatures(Claim):
    kind = "signature"
    count: int
    tested: int
    leaders: dict[str, NamedRival | None]
    shares: dict[str, float | None]

    def rank(self) -> float:
        return 30

    def about(self) -> Iterator[About]:
        for name, rival in self.leaders.items():
            yield About(self.kind, name)
            yield from about_share(name, self.shares[name])
            yield from about_rival(name, rival)


@dataclass(frozen=True)
class NoHeritableSignature(Claim):
    place = Place.NOT_FOUND
    tested: int

    def rank(self) -> float:
        return 30


@dataclass(frozen=True)
class PlasticSignatures(Claim):
    kind = "plastic"
    names: list[str]

    def rank(self) -> float:
        return 60

    def about(self) -> Iterator[About]:
        return (About(self.kind, name) for name in self.names)


def signature_claims(results: Results) -> Iterator[Claim]:
    table = results.findings[SIGNATURES]
    yield SignatureCount(len(table))
    if len(tested := table.dropna(subset=["c_prime_adjusted", "fdr"])):
        yield from _heritable(results, tested)
        yield from _plastic(tested)


def named_signatures(results: Results) -> pd.DataFrame:
    """The first few that beat both random sets and sets of like expression."""
    if not results.findings.ran_for(SIGNATURES):
        return SIGNATURES.empty()
    tested = results.findings[SIGNATURES].dropna(subset=["c_prime_adjusted", "fdr"])
    found = clearly_significant(tested)
    beats_its_like = clearly_significant(tested.assign(fdr=false_discovery_rate(tested["p_like_expression"].fillna(1))))
    return found[found.index.isin(beats_its_like.index)][:_MOST_NAMED]


def _heritable(results: Results, tested: pd.DataFrame) -> Iterator[Claim]:
    found, members = clearly_significant(tested), results.findings[SIGNATURE_GENES]
    if found.empty:
        yield NoHeritableSignature(len(tested))
    if named := list(named_signatures(results).itertuples()):
        rivals = {row.signature: NamedRival.of_row(row, results) if results.tree else None for row in named}
        claim = HeritableSignatures(
            len(found), len(tested), rivals, {row.signature: stated_share(row) for row in named}
        )
        yield claim
        for name in rivals if results.tree else ():
            yield from LedByFamily.among(list(members["gene"][members["signature"] == name]), claim.rank(), name)


def _plastic(tested: pd.DataFrame) -> Iterator[Claim]:
    in_space = tested.assign(fdr=tested["fdr_expression"])
    plastic = clearly_significant(in_space[in_space["plastic"].fillna(False)])
    if len(plastic):
        yield PlasticSignatures(list(plastic.nlargest(_MOST_NAMED, "c_prime_expression")["signature"]))
