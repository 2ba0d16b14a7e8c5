"""Claims that something changed on one branch."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from phylovision_cli.analysis.evidence import NamedRival, users_columns
from phylovision_cli.analysis.inheritance.shifts.outputs import SHIFTS
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURES
from phylovision_cli.model.claim import About, Claim, Doubt
from phylovision_cli.model.results import Results

_MOST_CLADES = 2
_MOST_NAMED = 2


class Shifted(NamedTuple):
    kind: str
    name: str
    rises: bool
    rival: NamedRival | None


@dataclass(frozen=True)
class Shift(Claim):
    kind = "shift"
    node: int
    n_cells: int
    named: list[Shifted]
    n_more: int

    def about(self) -> Iterator[About]:
        return (About(self.kind, one.name, str(self.node)) for one in self.named)


def shift_claims(results: Results) -> Iterator[Claim]:
    """What shifts on one branch is told together."""
    table = results.findings[SHIFTS]
    is_subject = (table["kind"] == "signature") | table["name"].isin(users_columns(results))
    for node, rows in list(table[table["clear"] & is_subject].groupby("node", sort=False))[:_MOST_CLADES]:
        named = [
            Shifted(row.kind, row.name, row.shift > 0, _rival(results, row.name) if row.kind == "signature" else None)
            for row in rows[:_MOST_NAMED].itertuples()
        ]
        doubt = Doubt.RIVAL if any(one.rival for one in named) else None
        yield Shift(int(node), int(rows["n_cells"].iloc[0]), named, len(rows) - len(named), doubt=doubt)


def _rival(results: Results, signature: str) -> NamedRival | None:
    table = results.findings[SIGNATURES]
    return NamedRival.of_row(next(table[table["signature"] == signature].itertuples()), results)
