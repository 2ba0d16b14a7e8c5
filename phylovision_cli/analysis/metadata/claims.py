"""Claims about which of the user's columns follow the tree, and whether sequencing depth does."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from phylovision_cli.analysis.evidence import (
    CLEAR_P,
    about_share,
    significant_among_themselves,
    stated_share,
    users_columns,
)
from phylovision_cli.analysis.latent_space.outputs import DEPTH
from phylovision_cli.analysis.metadata.outputs import METADATA
from phylovision_cli.analysis.plasticity.outputs import PLASTICITY
from phylovision_cli.model.claim import About, Claim, Place
from phylovision_cli.model.errors import examples
from phylovision_cli.model.results import Results

_MOST_LABELS = 3
_MOST_NAMED = 4
_MOST_NAMED_IN_VAIN = 6
_FEWER_CHANGES = 0.9


@dataclass(frozen=True)
class StableLabel(Claim):
    kind = "metadata"
    column: str
    changes: int
    shuffled_changes: int

    def rank(self) -> float:
        return 40

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column)


@dataclass(frozen=True)
class SharedColumns(Claim):
    kind = "metadata"
    columns: dict[str, float | None]
    """Each with its heritability."""
    n_more: int

    def rank(self) -> float:
        return 40

    def about(self) -> Iterator[About]:
        for column, share in self.columns.items():
            yield About(self.kind, column)
            yield from about_share(column, share)

    def advice(self) -> Iterator[str]:
        yield f"If {examples(self.columns, _MOST_NAMED)} came from the tree, say so with --tree-derived."


@dataclass(frozen=True)
class UnsharedColumn(Claim):
    """Columns go by name, since others may be hidden."""

    place = Place.NOT_FOUND
    column: str


@dataclass(frozen=True)
class MoreUnsharedColumns(Claim):
    place = Place.NOT_FOUND
    count: int


@dataclass(frozen=True)
class InheritedDepth(Claim):
    kind = "depth"
    column: str

    def rank(self) -> float:
        return 90

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column)


def _tested_columns(results: Results) -> pd.DataFrame:
    table = results.findings[METADATA]
    return table[table["variable"].isin(users_columns(results))].dropna(subset="p_value")


def shared_columns(results: Results) -> list[str]:
    """The user's columns in which neighbours are clearly alike, the strongest first."""
    found = significant_among_themselves(_tested_columns(results)).query(f"p_value < {CLEAR_P}")
    return list(found.sort_values("statistic", ascending=False, kind="stable")["variable"])


def column_claims(results: Results) -> Iterator[Claim]:
    table, shared = results.findings[METADATA], shared_columns(results)
    unshared = [name for name in _tested_columns(results)["variable"] if name not in shared]
    yield from _shared(results, shared)
    yield from map(UnsharedColumn, unshared[:_MOST_NAMED_IN_VAIN])
    if more := unshared[_MOST_NAMED_IN_VAIN:]:
        yield MoreUnsharedColumns(len(more))
    p_values = table.set_index("variable")["p_value"]
    for depth in results.findings.of_family(DEPTH):
        if results.tree is not None and p_values[depth.name] < CLEAR_P:
            yield InheritedDepth(depth.name)


def _shared(results: Results, columns: list[str]) -> Iterator[Claim]:
    """The first few labels are told by their changes, where those are clearly fewer than at random.

    Not in a forest, where that count would take in the differences between samples.
    """
    if results.findings.ran_for(PLASTICITY) and not (results.tree and results.tree.is_forest):
        plasticity = results.findings[PLASTICITY].set_index("variable")
        stable = plasticity[plasticity["changes"] < _FEWER_CHANGES * plasticity["shuffled_changes"]]
        for column in [one for one in columns if one in stable.index][:_MOST_LABELS]:
            columns.remove(column)
            yield StableLabel(column, int(stable.at[column, "changes"]), round(stable.at[column, "shuffled_changes"]))
    if columns:
        rows = results.findings[METADATA].set_index("variable").loc[columns[:_MOST_NAMED]]
        yield SharedColumns({row.Index: stated_share(row) for row in rows.itertuples()}, len(columns[_MOST_NAMED:]))
