"""Tests each state's share of the cells between conditions, with one value for each replicate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import DIFFERENCE
from phylovision_cli.analysis.evidence import doubt_of, significant
from phylovision_cli.analysis.prepare.embeddings import STATE_CLUSTER
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import Analysis, Need
from phylovision_cli.model.card import MOST_BARS, Bar, Card
from phylovision_cli.model.claim import About, Claim, Grade, NoSign, Place, Question
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import NUMBER, TEXT, VARIABLE, Table
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.significance import LEAST_SD_OF_SHARES, false_discovery_rate, welch_tests

_LEAST_CELLS_OF_A_REPLICATE = 10
_MOST_NAMED = 3

ABUNDANCE = Table(
    "abundance",
    {"condition": VARIABLE, "variable": VARIABLE, "state": TEXT, "share": NUMBER, "other_share": NUMBER, **DIFFERENCE},
)
"""This table tests each state's share of the cells between two conditions, the most significant first.

A share is the mean over the condition's replicates.
"""


def compare_shares(study: Study) -> None:
    """Add a table of Welch's tests of each state's share of the cells between conditions, one value per replicate.

    The states are the levels of the user's state labels and of the clusters of expression, where those are few enough
    to read. A replicate of fewer than ten cells is left out.
    """
    design = study.dataset.design
    condition, replicate = (study.findings.variable(str(name)).values for name in (design.compare, design.replicate))
    own = [one for one in study.labels.states() if one.is_users]
    labels = [one for one in (*own, *study.findings.of_family(STATE_CLUSTER)) if one.is_legible]
    table = ABUNDANCE.joined(_tests(one, condition, replicate).assign(condition=design.compare) for one in labels)
    study.add(ABUNDANCE, table.assign(fdr=false_discovery_rate(table["p_value"])).sort_values("p_value", kind="stable"))


def _tests(label: Variable, condition: pd.Series, replicate: pd.Series) -> pd.DataFrame:
    counts = pd.crosstab(label.values.astype(object), [condition.astype(object), replicate.astype(object)])
    counts = counts.loc[:, counts.sum() >= _LEAST_CELLS_OF_A_REPLICATE]
    levels = pd.Series(counts.columns.get_level_values(0), dtype=object)
    # A label that is alike throughout each replicate describes the replicates, and is no state.
    if levels.nunique() < 2 or ((counts > 0).sum() == 1).all():
        return ABUNDANCE.empty()
    shares = counts / counts.sum()
    tests, means = welch_tests(shares, levels, LEAST_SD_OF_SHARES), shares.T.groupby(levels.to_numpy()).mean()
    share = np.array([means.at[level, state] for state, level in tests["level"].items()])
    return tests.assign(
        variable=label.name, state=tests.index, share=share, other_share=share - tests["difference"], fdr=np.nan
    )


@dataclass(frozen=True)
class CommonerState(Claim):
    """Says that a state makes up more of the cells in one condition than in another."""

    kind = "abundance"
    column: str
    state: str
    sides: list[tuple[float, str, int]]
    """Each side has its share, its condition and its number of replicates. The larger share comes first."""

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column, self.state)


@dataclass(frozen=True)
class NoCommonerState(NoSign):
    """Says that no state's share of the cells differs significantly between conditions."""

    kind = "abundance"


@dataclass(frozen=True)
class TooFewReplicates(Claim):
    """Says that the conditions have too few replicates for the shares of states to be tested."""

    place = Place.CONTEXT


def _claims(results: Results) -> Iterator[Claim]:
    table = results.findings[ABUNDANCE]
    found = _preferring_users_labels(results, significant(table))
    if found.empty and len(table):
        yield NoCommonerState() if table["p_value"].notna().any() else TooFewReplicates()
    for row in found[:_MOST_NAMED].itertuples():
        sides = [(row.share, row.level, row.n), (row.other_share, row.other_level, row.n_other)]
        yield CommonerState(row.variable, row.state, sorted(sides, reverse=True), doubt=doubt_of(found))


@dataclass(frozen=True)
class AbundanceCard(Card):
    """Holds the states whose shares differ most between two conditions.

    Each bar is the share in `level`, and its tick the share in `other_level`.
    """

    question = Question.CONDITIONS
    level: str
    other_level: str
    replicates: tuple[int, int]


def _abundance_card(results: Results, _: Sequence[Claim]) -> Card | None:
    """Return the card of the states' shares for one label and two conditions, or None if nothing was tested.

    They are those of the most significant row. The user's own labels are preferred, unless only our clusters have a
    significant row.
    """
    if not results.findings.ran_for(ABUNDANCE) or (table := results.findings[ABUNDANCE].dropna(subset="p_value")).empty:
        return None
    found = _preferring_users_labels(results, significant(table))
    best = (found if len(found) else _preferring_users_labels(results, table)).iloc[0]
    same = ["variable", "level", "other_level"]
    grade = Grade.SUGGESTIVE if doubt_of(found) else Grade.SUPPORTED
    bars = [
        Bar(
            About(CommonerState.kind, row.variable, row.state),
            grade if row.fdr < SIGNIFICANT_FDR else Grade.NO_SIGN,
            row.share,
            variable=f"column:{row.variable}",
            levels=(row.state,),
            tick=row.other_share,
        )
        for row in table[(table[same] == best[same]).all(axis=1)][:MOST_BARS].itertuples()
    ]
    return AbundanceCard(bars[0].grade, best["level"], best["other_level"], (best["n"], best["n_other"]), rows=bars)


def _preferring_users_labels(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the user's own labels or, if there are none, all the rows.

    Our clusters mostly repeat the user's labels.
    """
    own = rows[rows["variable"].isin([one.name for one in results.findings.variables if one.is_users])]
    return own if len(own) else rows


ANALYSIS = Analysis(
    "abundance",
    compare_shares,
    needs=(Need("replicates", lambda data: data.design.replicate is not None, is_usual=False),),
    makes=(ABUNDANCE,),
    claims=_claims,
    card=_abundance_card,
)
