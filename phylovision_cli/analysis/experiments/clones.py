"""Describes the clones of a forest, and reports the pairs of states that share clones, which are closer fates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import CLADE, TEST, clade_columns
from phylovision_cli.analysis.evidence import (
    LARGE_TREES,
    SAMPLE_COLUMNS,
    asked_first,
    clearly_significant,
    significant,
    users_columns,
)
from phylovision_cli.analysis.labels import large_trees
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import FOREST, NEIGHBOURS, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.card import Bar, Card
from phylovision_cli.model.claim import About, Claim, Doubt, NoSign, Place, Question
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import COUNT, NUMBER, TEXT, VARIABLE, Table
from phylovision_cli.model.results import Results
from phylovision_cli.stats.closer_fates import closer_fates
from phylovision_cli.stats.groups import Groups

CLONE_SIZES = Table(
    "clone_sizes",
    {"variable": VARIABLE, "clone": TEXT, **CLADE},
    in_report=lambda table: table[["variable", "clone", "node"]],
)
"""This table lists the clones of two cells or more, the largest first. `variable` is the column of their names."""
SHARING = Table(
    "clone_sharing",
    {
        "variable": VARIABLE,
        "first": TEXT,
        "second": TEXT,
        "n_clones": COUNT,
        "ratio": NUMBER,
        **TEST,
        "observed": NUMBER,
        "expected": NUMBER,
    },
)
"""This table tests each pair of states for being closer fates, the most significant first.

Results of format 2 have no `expected`, and their `ratio` and test are against shuffled cells.
"""

LEAST_PAIRINGS = 5
LEAST_RATIO = 1.2
_MOST_PAIRS = 3


def describe_clones(study: Study) -> None:
    """Add the sizes of a forest's clones, the columns that describe their samples, and the tests of closer fates."""
    tree = study.tree
    sizes = clade_columns(tree, tree.clone_roots).assign(variable=study.dataset.design.clones, clone=clone_names(study))
    sharing = SHARING.joined(_sharing(study, one) for one in counted_labels(study))
    study.add(CLONE_SIZES, sizes[sizes["n_cells"] > 1][::-1])
    study.add(SAMPLE_COLUMNS, pd.DataFrame({"variable": study.labels.sample_columns}))
    study.add(LARGE_TREES, len(set(large_trees(tree).tolist()) - {-1}))
    study.add(SHARING, sharing.sort_values("p_value", kind="stable"))


def counted_labels(study: Study) -> list[Variable]:
    """Return the labels whose states are counted in each clone: those that vary within clones and have few levels."""
    return [one for one in study.labels.states_within_clones() if one.is_legible]


def clone_names(study: Study) -> Array:
    """Return a name for each clone: the user's, or else a number that counts from 1 for the largest."""
    tree, column = study.tree, study.dataset.design.clones
    if column is None:
        return np.arange(len(tree.clone_roots), 0, -1).astype(str).astype(object)
    return np.asarray(study.findings.variable(column).values.to_numpy(object)[tree.first_leaf[tree.clone_roots]])


def _sharing(study: Study, label: Variable) -> pd.DataFrame:
    cells = study.labels.with_relatives(label.values.notna().to_numpy())
    if not cells.any():
        return SHARING.empty()
    clones = Groups.of_codes(study.tree.clone_of_cell[cells])
    tests = closer_fates(Groups.of(label.values[cells]), clones, study.labels.samples(but=label).among(cells))
    return tests.assign(variable=label.name)


@dataclass(frozen=True)
class CloneCount(Claim):
    """Gives the number of clones of two cells or more, for the line of facts."""

    place = Place.OVERVIEW
    count: int


@dataclass(frozen=True)
class CloneSizes(Claim):
    """States the number and sizes of a forest's clones, and the samples within which they were compared."""

    kind = "clones"
    place = Place.CONTEXT
    n_clones: int
    median: int
    largest: int
    n_alone: int
    sample_columns: list[str]
    n_large_trees: int


@dataclass(frozen=True)
class CloserFates(Claim):
    """Says that clones pair two states of a label more often than their pairings with all states predict."""

    kind = "sharing"
    column: str
    states: tuple[str, str]
    n_clones: int
    ratio: float

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column, " and ".join(self.states))


@dataclass(frozen=True)
class NoCloserFates(NoSign):
    """Says that the pairs of states of a label were tested, and that none is clearly closer than the others."""

    kind = "sharing"
    column: str

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column)


def clone_claims(results: Results) -> Iterator[Claim]:
    """Yield the number and sizes of the clones, and the claims on closer fates."""
    assert results.tree is not None
    sizes, findings = results.tree.leaf_count[results.tree.clone_roots], results.findings
    clones = sizes[sizes > 1]
    median, columns = int(np.quantile(clones, 0.5, method="lower")), list(findings[SAMPLE_COLUMNS]["variable"])
    n_large = findings[LARGE_TREES] or 0
    yield CloneCount(len(clones))
    yield CloneSizes(len(clones), median, int(clones.max()), len(sizes) - len(clones), columns, n_large)
    if findings.computed(SHARING, "expected"):
        yield from _pair_claims(results)


def clear_pairs(tests: pd.DataFrame) -> pd.DataFrame:
    """Return the clear rows of `SHARING` that have enough pairings, and a large enough excess, to be claimed."""
    return clearly_significant(tests[(tests["observed"] >= LEAST_PAIRINGS) & (tests["ratio"] >= LEAST_RATIO)])


def _pair_claims(results: Results) -> Iterator[Claim]:
    """Yield claims on up to three pairs of states of one of the user's labels, or else that none was found.

    If no pair is clear, those that only pass the FDR are suggestive. The label is that of --group-by if it has such a
    pair, and otherwise that of the best pair.
    """
    table = results.findings[SHARING].dropna(subset="p_value")
    table = table[table["variable"].isin(users_columns(results))]
    clear = clear_pairs(table)
    pairs = clear if len(clear) else significant(table)
    if not (labels := asked_first((pairs if len(pairs) else table)["variable"], results.record.options)):
        return
    column, doubt = labels[0], None if len(clear) else Doubt.MARGINAL
    if pairs.empty:
        yield NoCloserFates(column)
    for row in pairs[pairs["variable"] == column][:_MOST_PAIRS].itertuples():
        yield CloserFates(column, (row.first, row.second), row.n_clones, row.ratio, doubt=doubt)


@dataclass(frozen=True)
class SharedClonesCard(Card):
    """Holds the pairs of states that are closer fates."""

    question = Question.SHARED_CLONES


def _shared_clones_card(_: Results, claims: Sequence[Claim]) -> Card | None:
    """Return the card with a bar for each pair of states that is claimed to be closer, or None if there is none.

    No card says that there is no sign, since the test needs many clones that hold several states.
    """
    pairs = [
        Bar(
            next(one.about()),
            one.grade,
            one.ratio,
            variable=f"column:{one.column}",
            levels=one.states,
            tick=1,
            detail=one,
        )
        for one in claims
        if isinstance(one, CloserFates)
    ]
    return SharedClonesCard(pairs[0].grade, rows=pairs) if pairs else None


ANALYSIS = Analysis(
    "clones",
    describe_clones,
    needs=(FOREST, NEIGHBOURS),
    makes=(CLONE_SIZES, LARGE_TREES, SAMPLE_COLUMNS, SHARING),
    claims=clone_claims,
    card=_shared_clones_card,
)
