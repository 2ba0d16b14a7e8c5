"""Claims about the user's columns: which follow the tree, and between which states cells change."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.model.errors import examples
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.outputs.summary.claim import About, Claim, significant_among_themselves, users_columns

_CLEAR_P = 0.01
_MOST_LABELS = 3
_MOST_NAMED = 4
_MOST_ROUTES = 3
_FEWER_CHANGES = 0.9
_LEAST_CHANGES = 5
_LEAST_EXCESS = 1.5


@dataclass(frozen=True)
class StableLabel(Claim):
    kind = "metadata"
    column: str
    changes: int
    shuffled_changes: int

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column)


@dataclass(frozen=True)
class SharedColumns(Claim):
    kind = "metadata"
    columns: list[str]
    n_more: int

    def about(self) -> Iterator[About]:
        return (About(self.kind, column) for column in self.columns)

    def advice(self) -> Iterator[str]:
        yield f"If {examples(self.columns, 4)} came from the tree, say so with --tree-derived."


@dataclass(frozen=True)
class InheritedDepth(Claim):
    kind = "depth"
    column: str

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column)


@dataclass(frozen=True)
class Route(Claim):
    kind = "route"
    column: str
    states: tuple[str, str]
    count: float
    expected: float

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column, " and ".join(self.states))


def tested_columns(results: Results) -> pd.DataFrame:
    table = results.findings.tables["metadata"]
    return table[table["variable"].isin(users_columns(results))].dropna(subset="p_value")


def following_columns(results: Results) -> pd.DataFrame:
    """Strongest first."""
    found = significant_among_themselves(tested_columns(results))
    return found[found["p_value"] < _CLEAR_P].sort_values("statistic", ascending=False, kind="stable")


def column_claims(results: Results) -> Iterator[Claim]:
    columns = list(following_columns(results)["variable"])
    if (plasticity := results.findings.tables.get("plasticity")) is not None:
        stable = plasticity[plasticity["changes"] < _FEWER_CHANGES * plasticity["shuffled_changes"]].set_index(
            "variable"
        )
        for column in [one for one in columns if one in stable.index][:_MOST_LABELS]:
            columns.remove(column)
            yield StableLabel(column, int(stable.at[column, "changes"]), round(stable.at[column, "shuffled_changes"]))
    if columns:
        yield SharedColumns(columns[:_MOST_NAMED], len(columns[_MOST_NAMED:]))


def depth_claims(results: Results) -> Iterator[Claim]:
    p_values = results.findings.tables["metadata"].set_index("variable")["p_value"]
    for depth in results.findings.of_family("depth"):
        if results.tree is not None and p_values[depth.name] < _CLEAR_P:
            yield InheritedDepth(depth.name)


def route_claims(results: Results) -> Iterator[Claim]:
    if (table := results.findings.tables.get("transitions")) is None:
        return
    table = table[table["variable"].isin(users_columns(results)) & (table["fdr"] < SIGNIFICANT_FDR)]
    pairs = pd.Series(
        [tuple(sorted(pair)) for pair in zip(table["from"], table["to"], strict=True)], table.index, object
    )
    both_ways = table.assign(states=pairs).groupby(["variable", "states"], observed=True)
    routes = both_ways.agg(changes=("count", "sum"), expected=("expected", "first"), p_value=("p_value", "first"))
    routes = routes[routes["changes"] >= (_LEAST_EXCESS * routes["expected"]).clip(lower=_LEAST_CHANGES)]
    for route in routes.reset_index().sort_values("p_value", kind="stable")[:_MOST_ROUTES].itertuples():
        yield Route(route.variable, route.states, route.changes, route.expected)
