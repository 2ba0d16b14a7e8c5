"""Claims about routes between states, and about programs that go with dense branching."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.analysis.evidence import strong_correlations, users_columns
from phylovision_cli.analysis.inheritance.modules.claims import ProgramRelation, programs
from phylovision_cli.analysis.lineage.dynamics.outputs import FITNESS, FITNESS_CORRELATIONS, TRANSITIONS, UNRESOLVED
from phylovision_cli.model.claim import About, Claim
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR

_MOST_ROUTES = 3
_LEAST_CHANGES = 5
_LEAST_EXCESS = 1.5


@dataclass(frozen=True)
class Fitness(ProgramRelation):
    kind = "fitness"
    rises: bool


@dataclass(frozen=True)
class Route(Claim):
    kind = "route"
    column: str
    states: tuple[str, str]
    count: float
    expected: float

    def rank(self) -> float:
        return 50

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column, " and ".join(self.states))


def dynamics_claims(results: Results) -> Iterator[Claim]:
    yield from _fitness(results)
    yield from _routes(results)


def _fitness(results: Results) -> Iterator[Claim]:
    findings = results.findings
    for fitness in () if findings[UNRESOLVED] else findings.of_family(FITNESS):
        table = findings[FITNESS_CORRELATIONS]
        found = strong_correlations(table[(table["kind"] == "module") & (table["fdr"] < SIGNIFICANT_FDR)])
        for program in programs(results):
            for row in found[found["name"] == program.column].itertuples():
                yield Fitness(program, fitness.name, row.r_kin > 0)


def _routes(results: Results) -> Iterator[Claim]:
    table = results.findings[TRANSITIONS]
    table = table[table["variable"].isin(users_columns(results)) & (table["fdr"] < SIGNIFICANT_FDR)]
    pairs = [tuple(sorted(pair)) for pair in zip(table["from"], table["to"], strict=True)]
    both_ways = table.assign(states=pd.Series(pairs, table.index, object)).groupby(
        ["variable", "states"], observed=True
    )
    routes = both_ways.agg(changes=("count", "sum"), expected=("expected", "first"), p_value=("p_value", "first"))
    routes = routes[routes["changes"] >= (_LEAST_EXCESS * routes["expected"]).clip(lower=_LEAST_CHANGES)]
    for route in routes.reset_index().sort_values("p_value", kind="stable")[:_MOST_ROUTES].itertuples():
        yield Route(route.variable, route.states, route.changes, route.expected)
