"""Claims about which signatures are heritable, and which plastic."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.analysis.evidence import NamedRival, about_rival, clearly_significant
from phylovision_cli.analysis.kernels.significance import false_discovery_rate
from phylovision_cli.analysis.signatures.outputs import SIGNATURES
from phylovision_cli.model.claim import About, Claim, Place
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR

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

    def rank(self) -> float:
        return 30

    def about(self) -> Iterator[About]:
        for name, rival in self.leaders.items():
            yield About(self.kind, name)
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


def _heritable(results: Results, tested: pd.DataFrame) -> Iterator[Claim]:
    found = clearly_significant(tested)
    if found.empty:
        yield NoHeritableSignature(len(tested))
    beats_its_like = false_discovery_rate(tested["p_like_expression"].fillna(1)) < SIGNIFICANT_FDR
    named = found[found.index.isin(tested.index[beats_its_like])][:_MOST_NAMED].itertuples()
    if leaders := {row.signature: NamedRival.of_row(row, results) if results.tree else None for row in named}:
        yield HeritableSignatures(len(found), len(tested), leaders)


def _plastic(tested: pd.DataFrame) -> Iterator[Claim]:
    in_space = tested.assign(fdr=tested["fdr_expression"])
    plastic = clearly_significant(in_space[in_space["plastic"].fillna(False)])
    if len(plastic):
        yield PlasticSignatures(list(plastic.nlargest(_MOST_NAMED, "c_prime_expression")["signature"]))
