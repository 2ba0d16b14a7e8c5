"""Finds the pairs of states that are routes in many clones of a batch.

Each clone is tested on its own tree, and the clones are then counted, so that no single large one can make a route
recur.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from phylovision_cli.analysis.columns import TEST
from phylovision_cli.analysis.evidence import doubt_of, significant
from phylovision_cli.analysis.lineage.plasticity import GIVEN_STATES, given_states
from phylovision_cli.analysis.lineage.routes import LEAST_STATES_FOR_A_ROUTE, MOST_ROUTES, TRANSITIONS, tested_pairs
from phylovision_cli.analysis.recurrence import count_passing_clones
from phylovision_cli.model.analysis import Cohort, Comparison, Options, Tables
from phylovision_cli.model.card import MOST_BARS, Bar, IndexCard
from phylovision_cli.model.claim import About, Claim, Question
from phylovision_cli.model.declarations import COUNT, FLAG, NUMBER, TEXT, VARIABLE, Column, Table
from phylovision_cli.model.settings import SIGNIFICANT_FDR

_LABEL = ["sample", "variable"]
_PAIR = {"variable": VARIABLE, "first": TEXT, "second": TEXT}
_CHANGES = {"changes": NUMBER, "expected": NUMBER}

ROUTES = Table(
    "routes",
    {"route": COUNT, **_PAIR, "n_clones": COUNT, "n_tested": COUNT, **_CHANGES, **TEST},
    in_report=lambda rows: rows[rows["n_clones"] > 0],
)
"""This table numbers the pairs of states, and counts the clones in which each is a route, the commonest first.

Its changes are summed over the clones in which the pair was tested.
"""
ROUTES_BY_CLONE = Table(
    "routes_by_clone",
    {"sample": TEXT, "route": Column(int, refers_to=(ROUTES, "route")), **_PAIR, **_CHANGES, **TEST, "is_route": FLAG},
    in_report=lambda rows: rows[rows["is_route"].astype(bool)],
)


def _pairs_by_clone(cohort: Cohort) -> pd.DataFrame:
    """Return each clone's tested pairs of states, of the user's labels that have enough states there for a route."""
    states = given_states(cohort)
    states = states[states.groupby(_LABEL)["state"].transform("size") >= LEAST_STATES_FOR_A_ROUTE]
    transitions = cohort.stacked(TRANSITIONS, list(TRANSITIONS.columns), with_repeats=True)
    for side in ("from", "to"):
        spellings = states[[*_LABEL, "state", "usual"]].rename(columns={"state": side})
        transitions = transitions.merge(spellings).drop(columns=side).rename(columns={"usual": side})
    return tested_pairs(transitions, _LABEL)


def _count_routes(cohort: Cohort) -> Tables:
    """Count the clones in which each pair of states is a route, and test that count against chance."""
    by_clone = _pairs_by_clone(cohort)
    counted = by_clone[~by_clone["sample"].isin(list(cohort.repeats))]
    pairs = counted.groupby(list(_PAIR))
    tests = counted.assign(
        pair=pairs.ngroup(),
        sample=counted.groupby(_LABEL).ngroup(),  # a clone has an FDR for each label
        fdr=counted["fdr"].where(counted["is_route"], 1.0),
        excess=counted["changes"] - counted["expected"],
    )
    counts = count_passing_clones(tests, "pair", SIGNIFICANT_FDR, "excess")
    routes = counts.join(pairs[list(_CHANGES)].sum().reset_index(), on="pair").assign(route=counts.index + 1)
    by_clone = by_clone.merge(routes[["route", *_PAIR]]).sort_values(["route", "sample"])
    return {ROUTES: routes[list(ROUTES.columns)], ROUTES_BY_CLONE: by_clone[list(ROUTES_BY_CLONE.columns)]}


@dataclass(frozen=True)
class RecurringRoute(Claim):
    """Says that two states are a route in more clones of a batch than chance would give."""

    kind = "route"
    route: Any
    """This is the pair's row in `ROUTES`."""

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.route.variable, f"{self.route.first} and {self.route.second}")


def _recurring(tables: Tables) -> list[RecurringRoute]:
    """Return a claim for each pair that is a route in several clones, beyond chance, the least p first."""
    found = significant(tables[ROUTES].query("n_clones > 1")).sort_values("p_value", kind="stable")
    return [RecurringRoute(row, doubt=doubt_of(found)) for row in found.itertuples()]


def _claims(tables: Tables, _options: Options) -> Sequence[Claim]:
    return _recurring(tables)[:MOST_ROUTES]


@dataclass(frozen=True)
class RecurringRoutesCard(IndexCard):
    """Answers which routes of one label recur. A bar's value is a number of clones, and its detail the route's row."""

    question = Question.MOVES
    n_routes: int


def _card(tables: Tables, _options: Options, _claims: Sequence[Claim]) -> RecurringRoutesCard | None:
    """Return the card of the label with the best recurring route, or None if none recurs.

    No card says that there is no sign, since a clone needs many changes to show a route.
    """
    found = _recurring(tables)
    bars = [
        Bar(
            next(claim.about()),
            claim.grade,
            claim.route.n_clones,
            variable=f"column:{claim.route.variable}",
            levels=(claim.route.first, claim.route.second),
            detail=claim.route,
        )
        for claim in found
        if claim.route.variable == found[0].route.variable
    ]
    return RecurringRoutesCard(bars[0].grade, [], len(bars), rows=bars[:MOST_BARS]) if bars else None


COMPARISON = Comparison(
    reads=(TRANSITIONS, GIVEN_STATES),
    makes=(ROUTES, ROUTES_BY_CLONE),
    run=_count_routes,
    claims=_claims,
    card=_card,
    question=Question.MOVES,
)
