"""Claims about what is inherited only briefly and what for long, and about stable and fleeting states."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.analysis.duration.outputs import DURATIONS, FLEETING, LASTING, SHORT_LIVED, STABLE, STATES
from phylovision_cli.analysis.evidence import clearly_significant
from phylovision_cli.analysis.metadata.claims import shared_columns
from phylovision_cli.analysis.modules.claims import Program, heritable_genes, programs
from phylovision_cli.analysis.signatures.claims import named_signatures
from phylovision_cli.model.claim import About, Claim
from phylovision_cli.model.results import Results

_MOST_NAMED = 2
_MOST_STATES_NAMED = 4
_MOST_LABELS = 2
_LEAST_GENES = 3


@dataclass(frozen=True)
class _Duration(Claim):
    programs: list[Program]
    signatures: list[str]
    columns: list[str]
    genes: list[str]
    """The first few."""
    n_genes: int

    def rank(self) -> float:
        return 42

    def about(self) -> Iterator[About]:
        names = [*(one.column for one in self.programs), *self.signatures, *self.columns, *self.genes]
        return (About(self.kind, name) for name in names)


class Lasting(_Duration):
    kind = "lasting"


class ShortLived(_Duration):
    kind = "short_lived"


@dataclass(frozen=True)
class StableStates(Claim):
    kind = "stable_state"
    column: str
    stable: list[str]
    n_more: int
    fleeting: list[str]

    def rank(self) -> float:
        return 41

    def about(self) -> Iterator[About]:
        yield from (About(self.kind, self.column, state) for state in self.stable)
        yield from (About("fleeting_state", self.column, state) for state in self.fleeting)


def duration_claims(results: Results) -> Iterator[Claim]:
    table = results.findings[DURATIONS]
    for duration, claim in ((LASTING, Lasting), (SHORT_LIVED, ShortLived)):
        yield from _of_duration(results, table[table["duration"] == duration], claim)
    yield from _states(results)


def _of_duration(results: Results, calls: pd.DataFrame, claim: type[_Duration]) -> Iterator[Claim]:
    """Only of what the summary calls heritable."""

    def called(kind: str, names: list[str]) -> list[str]:
        found = set(clearly_significant(calls[calls["kind"] == kind])["name"])
        return [name for name in names if name in found]

    heritable = heritable_genes(results)
    genes = [] if heritable is None else called("gene", list(heritable["gene"]))
    genes = genes if len(genes) >= _LEAST_GENES else []
    named = (
        [one for one in programs(results) if called("module", [one.column])][:_MOST_NAMED],
        called("signature", list(named_signatures(results)["signature"]))[:_MOST_NAMED],
        called("column", shared_columns(results))[:_MOST_NAMED],
        genes[:_MOST_NAMED],
    )
    if any(named):
        yield claim(*named, len(genes))


def _states(results: Results) -> Iterator[Claim]:
    """Of two states, each is only the lack of the other."""
    table = results.findings[STATES].sort_values("heritability", ascending=False, kind="stable")
    labels = (table[table["variable"] == column] for column in shared_columns(results))
    for states in [one for one in labels if len(one) > 2 and (one["stability"] == STABLE).any()][:_MOST_LABELS]:
        stable, fleeting = (list(states["state"][states["stability"] == one]) for one in (STABLE, FLEETING))
        named, others = stable[:_MOST_STATES_NAMED], stable[_MOST_STATES_NAMED:]
        yield StableStates(states["variable"].iloc[0], named, len(others), fleeting[::-1][:_MOST_STATES_NAMED])
