"""Claims about what is inherited only briefly, and about the states that sisters share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from phylovision_cli.analysis.evidence import clearly_significant
from phylovision_cli.analysis.inheritance.duration.outputs import DURATIONS, SHORT_LIVED, STATES
from phylovision_cli.analysis.inheritance.genes import heritable_genes
from phylovision_cli.analysis.inheritance.metadata.claims import shared_columns
from phylovision_cli.analysis.inheritance.modules.claims import Program, programs
from phylovision_cli.analysis.inheritance.signatures.claims import named_signatures
from phylovision_cli.model.claim import About, Claim
from phylovision_cli.model.results import Results

_MOST_NAMED = 2
_MOST_STATES_NAMED = 3
_MOST_LABELS = 2
_LEAST_GENES = 3


@dataclass(frozen=True)
class ShortLived(Claim):
    kind = "short_lived"
    programs: list[Program]
    signatures: list[str]
    columns: list[str]
    genes: list[str]
    """The first few."""
    n_genes: int

    def about(self) -> Iterator[About]:
        names = [*(one.column for one in self.programs), *self.signatures, *self.columns, *self.genes]
        return (About(self.kind, name) for name in names)


@dataclass(frozen=True)
class SharedStates(Claim):
    kind = "shared_state"
    column: str
    states: list[Any]
    """Their rows in the table of states."""

    def about(self) -> Iterator[About]:
        return (About(self.kind, self.column, row.state) for row in self.states)


def duration_claims(results: Results) -> Iterator[Claim]:
    yield from _short_lived(results)
    yield from _states(results)


def _short_lived(results: Results) -> Iterator[Claim]:
    """Yield a claim on those things that the summary calls heritable and whose likeness clearly fades.

    Nothing is said of what is lasting, since whatever only drifts is that.
    """
    table = results.findings[DURATIONS]
    calls = table[table["duration"] == SHORT_LIVED]

    def called(kind: str, names: list[str]) -> list[str]:
        found = set(clearly_significant(calls[calls["kind"] == kind])["name"])
        return [name for name in names if name in found]

    heritable = heritable_genes(results)
    genes = [] if heritable is None else called("gene", list(clearly_significant(heritable)["gene"]))
    genes = genes if len(genes) >= _LEAST_GENES else []
    named = (
        [one for one in programs(results) if called("module", [one.column])][:_MOST_NAMED],
        called("signature", list(named_signatures(results)["signature"]))[:_MOST_NAMED],
        called("column", shared_columns(results))[:_MOST_NAMED],
        genes[:_MOST_NAMED],
    )
    if any(named):
        yield ShortLived(*named, len(genes))


def _states(results: Results) -> Iterator[Claim]:
    """Yield, for the first few inherited labels, the states that sisters share most beyond chance."""
    table = results.findings[STATES].assign(excess=lambda rows: rows["relatives_alike"] - rows["by_chance"])
    table = table[(table["h_low"] > 0) & (table["excess"] > 0)]
    for column in [one for one in shared_columns(results) if (table["variable"] == one).any()][:_MOST_LABELS]:
        states = table[table["variable"] == column].nlargest(_MOST_STATES_NAMED, "excess")
        yield SharedStates(column, list(states.itertuples()))
