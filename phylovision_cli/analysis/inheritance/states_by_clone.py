"""Sets the states of a batch's clones side by side, and says how plastic a label is and in how many it is inherited.

The count of clones in which relatives share a label is tested. Their ranking by rate of change only describes them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from phylovision_cli.analysis.columns import TEST
from phylovision_cli.analysis.evidence import asked_first, doubt_of, significant
from phylovision_cli.analysis.inheritance.metadata import METADATA
from phylovision_cli.analysis.lineage.plasticity import GIVEN_STATES, PLASTICITY, given_states, rates_by_clone
from phylovision_cli.analysis.recurrence import chance_of_so_many
from phylovision_cli.model.analysis import Cohort, Comparison, Options, Tables
from phylovision_cli.model.card import MOST_BARS, Bar, IndexCard, in_turn
from phylovision_cli.model.claim import About, Claim, Grade, NoSign, Question
from phylovision_cli.model.declarations import COUNT, FLAG, NUMBER, TEXT, VARIABLE, Table
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.significance import CLEAR_P, false_discovery_rate

_MOST_LABELS_TOLD = 3
_OF_A_STATE = ["relatives_alike", "by_chance", "arrivals", "departures"]
_RATES = ["change_rate", "shuffled_rate", "diversity"]
_LABEL = {"sample": TEXT, "variable": VARIABLE}

STATES_BY_CLONE = Table(
    "states_by_clone",
    {**_LABEL, "state": TEXT, "n_cells": COUNT, "share": NUMBER, **dict.fromkeys(_OF_A_STATE, NUMBER)},
)
LABELS_BY_CLONE = Table(
    "labels_by_clone",
    {**_LABEL, "is_tested": FLAG, "is_shared": FLAG, **dict.fromkeys(_RATES, NUMBER)},
    as_file=False,
    in_report=None,
)
"""This table has a row for each of the user's labels in each clone that is counted."""


def _side_by_side(states: Table, cohort: Cohort) -> Tables:
    """Return the states of the user's labels in every clone, and each label's test and rates in the counted clones."""
    given = given_states(cohort)
    shares = given["n_cells"] / given.groupby(list(_LABEL))["n_cells"].transform("sum")
    measured = cohort.stacked(states, ["variable", "state", *_OF_A_STATE], with_repeats=True)
    by_state = given.assign(share=shares).merge(measured, how="left").assign(state=lambda rows: rows["usual"])
    labels = given[list(_LABEL)].drop_duplicates()
    labels = labels[~labels["sample"].isin(list(cohort.repeats))]
    labels = labels.merge(cohort.stacked(METADATA, ["variable", *TEST]), how="left")
    labels = labels.merge(rates_by_clone(cohort), how="left").assign(
        is_tested=labels["p_value"].notna(),
        is_shared=(labels["p_value"] < CLEAR_P) & (labels["fdr"] < SIGNIFICANT_FDR),
    )
    return {
        STATES_BY_CLONE: by_state[list(STATES_BY_CLONE.columns)],
        LABELS_BY_CLONE: labels[list(LABELS_BY_CLONE.columns)],
    }


@dataclass(frozen=True)
class _CountOfClones(Claim):
    """Holds the number of clones in which relatives clearly share a label, and the number in which it was tested."""

    kind = "metadata"
    column: str
    n_shared: int
    n_tested: int

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column)


class SharedInClones(_CountOfClones):
    """Says that relatives share a label in more clones than chance would give."""


class NotSharedInClones(_CountOfClones, NoSign):
    """Says that relatives share a label in too few clones for that to be said to recur."""


def _counts_of_clones(tables: Tables) -> list[_CountOfClones]:
    """Return a claim for each label that was tested in several clones, with those that relatives share first."""
    counts = tables[LABELS_BY_CLONE].groupby("variable", sort=False)[["is_shared", "is_tested"]].sum()
    counts = counts[counts["is_tested"] > 1]
    p_values = chance_of_so_many(counts["is_shared"], CLEAR_P * counts["is_tested"])
    counts = counts.assign(p_value=p_values, fdr=false_discovery_rate(p_values)).sort_values("p_value", kind="stable")
    found = significant(counts[counts["is_shared"] > 1])
    return [
        *(SharedInClones(*row[:3], doubt=doubt_of(found)) for row in found.itertuples()),
        *(NotSharedInClones(*row[:3]) for row in counts.drop(found.index).itertuples()),
    ]


def _claims(tables: Tables, _options: Options) -> Sequence[Claim]:
    return _counts_of_clones(tables)[:_MOST_LABELS_TOLD]


@dataclass(frozen=True)
class PlasticityCard(IndexCard):
    """Answers how often one label changes in each clone. Its grade is that of the label's being shared by relatives."""

    question = Question.STATES
    count: _CountOfClones
    clones: list[Bar]
    """These are the clones that have a rate, the most plastic first. Each detail is a row of `LABELS_BY_CLONE`."""
    n_without_rate: int

    def steadiest(self) -> Bar | None:
        """Return the clone whose rate is the least share of its shuffled rate, of those that share the label."""
        shared = [bar for bar in self.clones if bar.tick and bar.detail.is_shared]
        return min(shared, key=lambda bar: bar.detail.change_rate / bar.detail.shuffled_rate, default=None)

    def bars(self) -> list[Bar]:
        """Return the steadiest clone and those at both ends of the ranking, with the most plastic first."""
        steadiest = self.steadiest()
        wanted = in_turn([[steadiest] if steadiest else [], self.clones, self.clones[::-1]], most=2 * MOST_BARS)
        shown = list(dict.fromkeys(bar.about for bar in wanted))[:MOST_BARS]
        return [bar for bar in self.clones if bar.about in shown]


def _card(tables: Tables, options: Options, _claims: Sequence[Claim]) -> PlasticityCard | None:
    """Return the card of one label's rate of change in each clone, or None if no label has a rate in two clones.

    It takes the label of --group-by, or else the one that relatives share in the most clones beyond chance.
    """
    rows = tables[LABELS_BY_CLONE]
    n_rates = rows.groupby("variable")["change_rate"].count()
    counts = {one.column: one for one in _counts_of_clones(tables) if n_rates[one.column] > 1}
    if not counts:
        return None
    count = counts[asked_first(counts, options)[0]]
    rows = rows[rows["variable"] == count.column]
    ranked = rows.dropna(subset="change_rate").sort_values("change_rate", ascending=False, kind="stable")
    bars = [
        Bar(
            About("change_rate", count.column, row.sample),
            Grade.UNTESTED,
            row.change_rate,
            variable=f"column:{count.column}",
            tick=row.shuffled_rate if row.shuffled_rate > 0 else None,
            detail=row,
        )
        for row in ranked.itertuples()
    ]
    return PlasticityCard(count.grade, [], count, bars, len(rows) - len(ranked))


def states_comparison(states: Table) -> Comparison:
    """Declare the comparison of clones that reads `states`, which is each clone's table of shared states."""
    return Comparison(
        reads=(states, GIVEN_STATES, PLASTICITY, METADATA),
        makes=(STATES_BY_CLONE, LABELS_BY_CLONE),
        run=partial(_side_by_side, states),
        claims=_claims,
        card=_card,
        question=Question.STATES,
    )
