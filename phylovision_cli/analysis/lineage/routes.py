"""Decides which pairs of states are routes on a tree, and makes the claims and the card that name them.

A route is a pair of states with more changes between them than their own numbers of changes would give. The commonest
change only names the two commonest states, and its direction follows their abundance, so neither is claimed.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import TEST
from phylovision_cli.analysis.evidence import asked_first, users_columns
from phylovision_cli.analysis.inheritance.metadata import column_grades
from phylovision_cli.analysis.lineage.plasticity import PLASTICITY
from phylovision_cli.model.card import MOST_BARS, Bar, Card
from phylovision_cli.model.claim import About, Claim, Grade, Question
from phylovision_cli.model.declarations import NUMBER, TEXT, VARIABLE, Table
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.quasi_independence import expected_changes, poisson_tail

_MOST_RIVALS = 4
MOST_ROUTES = 3
LEAST_CHANGES = 5
LEAST_EXCESS = 1.5
WITHOUT_A_RIVAL_P = 0.05
LEAST_STATES_TO_TEST = 4
"""A pair can stand out only among this many states, since with fewer the expected changes fit exactly."""
LEAST_STATES_FOR_A_ROUTE = 5
"""Among four states, an excess in one pair cannot be told from an excess in the other two states."""

TRANSITIONS = Table(
    "transitions", {"variable": VARIABLE, "from": TEXT, "to": TEXT, "count": NUMBER, "expected": NUMBER, **TEST}
)


def _stands_alone(pairs: pd.DataFrame) -> pd.Series:
    """Return the mask of one label's pairs that still stand out when any leading other pair is left out of the fit.

    A strong route raises what is expected of its two states with every partner, and so lowers what is expected between
    the other states. Those can then seem routes too, in one clone after another.
    """
    codes, states = pd.factorize(pairs[["first", "second"]].to_numpy().ravel())
    first, second = codes.reshape(-1, 2).T
    changes, observed = pairs["changes"].to_numpy(), np.zeros((len(states), len(states)))
    observed[first, second] = observed[second, first] = changes
    holds = np.ones(len(pairs), dtype=bool)
    for rival in np.argsort(pairs["expected"].to_numpy() - changes, kind="stable")[:_MOST_RIVALS]:
        expected = expected_changes(observed, (first[rival], second[rival]))[first, second]
        holds &= poisson_tail(changes, expected) < WITHOUT_A_RIVAL_P
    return pd.Series(holds, pairs.index)


@dataclass(frozen=True)
class Route(Claim):
    """Says that changes between two states of a label, in either direction, are commoner than expected."""

    kind = "route"
    column: str
    states: tuple[str, str]
    count: float
    expected: float
    row: dict[str, str]
    """These fields find the route in the report's table."""

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column, " and ".join(self.states))


def tested_pairs(transitions: pd.DataFrame, within: Sequence[str] = ("variable",)) -> pd.DataFrame:
    """Return a row for each two states that were tested, with their `changes` both ways, the least p first.

    The columns `within` tell the labels apart. `first` and `second` name the states in alphabetical order, and `from`
    and `to` in the order of the label's levels. `is_route` marks the pairs that pass the FDR with enough changes, and a
    large enough excess, to be claimed. `is_rivalled` marks those that would be, if another pair did not account for it.
    """
    table = transitions.dropna(subset="p_value").astype(dict.fromkeys([*within, "from", "to"], object))
    first, second = np.sort(table[["from", "to"]].to_numpy(), axis=1).T
    both_ways = table.assign(first=first, second=second).groupby([*within, "first", "second"])
    pairs = both_ways.agg({"count": "sum"} | dict.fromkeys(["from", "to", "expected", *TEST], "first"))
    pairs = pairs.rename(columns={"count": "changes"}).reset_index().sort_values("p_value", kind="stable")
    is_large = pairs["changes"] >= (LEAST_EXCESS * pairs["expected"]).clip(lower=LEAST_CHANGES)
    stands_out, is_rivalled = is_large & (pairs["fdr"] < SIGNIFICANT_FDR), pd.Series(False, pairs.index)
    for _, of_label in pairs.groupby(list(within)):
        if stands_out[of_label.index].any():
            is_rivalled[of_label.index] = ~_stands_alone(of_label)
    return pairs.assign(is_route=stands_out & ~is_rivalled, is_rivalled=stands_out & is_rivalled)


def _users_pairs(results: Results) -> pd.DataFrame:
    table = results.findings[TRANSITIONS]
    return tested_pairs(table[table["variable"].isin(users_columns(results))])


def route_claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each of the first few routes between states of the user's labels."""
    for pair in _users_pairs(results).query("is_route")[:MOST_ROUTES].to_dict("records"):
        states = pair["first"], pair["second"]
        yield Route(pair["variable"], states, pair["changes"], pair["expected"], _place_in_table(pair))


def _place_in_table(pair: Mapping[Hashable, Any]) -> dict[str, str]:
    """Return the fields by which a link finds a pair of states in the report's table of routes."""
    return {"from": pair["from"], "to": pair["to"]}


@dataclass(frozen=True)
class MovesCard(Card):
    """Holds the changes of one label on the tree: all of them, and those between its leading pairs of states."""

    question = Question.MOVES
    total: Bar | None
    """This sets the fewest changes that explain the tree against those for shuffled labels.

    It is left out where a pair stands out, since it would dwarf the bar that the answer is about.
    """
    pairs: list[Bar]
    n_pairs: int
    n_routes: int
    """This counts the pairs of the best grade that pass the FDR."""
    is_rivalled: bool
    """This is true if a route between other states could account for the first pair's excess."""

    def bars(self) -> list[Bar]:
        return [*filter(None, [self.total]), *self.pairs]


def moves_card(results: Results, _: Sequence[Claim]) -> Card | None:
    """Return the card of one label's changes between pairs of states, or None if no label suits.

    It needs a label of the user's with tested pairs and four states or more. It takes that of --group-by, or else the
    one with the best route, or else the best graded of those whose sharing by relatives was tested.
    """
    findings = results.findings
    if not findings.ran_for(TRANSITIONS):
        return None
    grades = column_grades(results)
    pairs = _users_pairs(results)
    n_states = {name: findings.variable(name).values.nunique() for name in pairs["variable"].unique()}
    wanted = asked_first([*pairs["variable"][pairs["is_route"]], *grades], results.record.options)
    if (column := next((one for one in wanted if n_states.get(one, 0) >= LEAST_STATES_TO_TEST), None)) is None:
        return None
    pairs, variable = pairs[pairs["variable"] == column], f"column:{column}"
    pairs = pairs.assign(passes=pairs["fdr"] < SIGNIFICANT_FDR).sort_values(
        ["is_route", "passes", "changes"], ascending=False
    )
    bars = [
        Bar(
            About(Route.kind, column, f"{pair['first']} and {pair['second']}"),
            Grade.SUPPORTED if pair["is_route"] else Grade.SUGGESTIVE if pair["passes"] else Grade.NO_SIGN,
            pair["changes"],
            variable=variable,
            levels=(pair["first"], pair["second"]),
            tick=pair["expected"],
            detail=_place_in_table(pair),
        )
        for pair in pairs[: MOST_BARS - 1].to_dict("records")
    ]
    total = None
    if bars[0].grade is Grade.NO_SIGN and column in grades and findings.ran_for(PLASTICITY):
        row = findings[PLASTICITY].set_index("variable").loc[column]
        total = Bar(
            About("metadata", column), grades[column], row["changes"], variable=variable, tick=row["shuffled_changes"]
        )
    n_pairs, n_routes = math.comb(n_states[column], 2), int(pairs["is_route"].sum() or pairs["passes"].sum())
    return MovesCard(bars[0].grade, total, bars, n_pairs, n_routes, bool(pairs["is_rivalled"].iloc[0]))
