"""Describes the clones of a forest, counts their cells in each state, and tests which states share clones.

With r a cell's being in a state, less that state's share in the cell's sample, a clone of n cells has the excess
sum(r_iA r_jB) / (n - 1) over its ordered pairs of cells. Each clone casts that as one vote.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.analysis.columns import CLADE, TEST, clade_columns
from phylovision_cli.analysis.evidence import LARGE_TREES, clearly_significant, users_columns
from phylovision_cli.analysis.labels import large_trees
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import FOREST, NEIGHBOURS, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.card import Bar, Card
from phylovision_cli.model.claim import About, Claim, Place, Question
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import COUNT, NUMBER, TEXT, VARIABLE, Table
from phylovision_cli.model.results import Results
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.significance import false_discovery_rate

CLONE_SIZES = Table(
    "clone_sizes",
    {"variable": VARIABLE, "clone": TEXT, **CLADE},
    in_report=lambda table: table[["variable", "clone", "node"]],
)
"""This table lists the clones of two cells or more, the largest first. `variable` is the column of their names."""
CLONE_STATES = Table(
    "clone_states", {"variable": VARIABLE, "clone": TEXT, "state": TEXT, "n_cells": COUNT}, in_report=None
)
SAMPLE_COLUMNS = Table("sample_columns", {"variable": VARIABLE}, as_file=False)
SHARING = Table(
    "clone_sharing",
    {"variable": VARIABLE, "first": TEXT, "second": TEXT, "n_clones": COUNT, "ratio": NUMBER, **TEST},
)
"""This table tests each pair of states for being found in the same clones, the most significant first."""


LEAST_CLONES = 5

_MOST_PAIRS = 3
LEAST_RATIO = 1.2


def sharing_tests(states: Groups, clones: Groups, samples: Groups) -> pd.DataFrame:
    """Test each pair of states for being in the same clones more often than among cells shuffled within samples.

    The table has a row for each pair, with the columns `first`, `second`, `n_clones` (the clones that hold both),
    `ratio` (observed over expected) and a one-sided `p_value`, which is NaN if fewer than five clones hold both. Every
    cell must have a state, and a relative.
    """
    is_in, n_clones = states.one_hot.toarray(), len(clones)
    shares = samples.one_hot.T @ is_in / samples.sizes[:, None]
    residuals, by_clone, weight = is_in - shares[samples.codes], clones.one_hot.T, 1 / (clones.sizes - 1)[:, None]
    counts, sums = by_clone @ is_in, by_clone @ residuals
    # A sample's shares come from its own cells, so even shuffled ones leave two states' residuals a little alike.
    pairs = by_clone @ samples.one_hot
    pairs.data *= (pairs.data - 1) / np.maximum(samples.sizes - 1, 1)[pairs.tocoo().col]
    rows = []
    for first, name in enumerate(states.names):
        own_products = by_clone @ (residuals[:, [first]] * residuals)
        votes = weight * (sums[:, [first]] * sums - own_products - pairs @ (shares[:, [first]] * shares))
        observed, excess = (weight * counts[:, [first]] * counts).sum(axis=0), votes.sum(axis=0)
        together = np.count_nonzero(counts[:, [first]] * counts, axis=0)
        z = excess / np.maximum(np.linalg.norm(votes, axis=0), 1e-6)
        ratio = observed / np.where(observed - excess > 1e-9, observed - excess, np.nan)
        p_values = np.where(together >= LEAST_CLONES, special.stdtr(n_clones - 1, -z), np.nan)
        rows += [
            (name, states.names[second], together[second], ratio[second], p_values[second])
            for second in range(first + 1, len(states))
        ]
    return pd.DataFrame(rows, columns=["first", "second", "n_clones", "ratio", "p_value"])


def describe_clones(study: Study) -> None:
    """Add the sizes of a forest's clones, their cells in each state, their samples, and the tests of shared states."""
    tree, names = study.tree, _clone_names(study)
    sizes = clade_columns(tree, tree.clone_roots).assign(variable=study.dataset.design.clones, clone=names)
    labels = [one for one in study.labels.states_within_clones() if one.is_legible]
    sharing = SHARING.joined(_sharing(study, one) for one in labels)
    study.add(CLONE_SIZES, sizes[sizes["n_cells"] > 1][::-1])
    study.add(CLONE_STATES, CLONE_STATES.joined(_states(study, one, names) for one in labels))
    study.add(SAMPLE_COLUMNS, pd.DataFrame({"variable": study.labels.sample_columns}))
    study.add(LARGE_TREES, len(set(large_trees(tree).tolist()) - {-1}))
    study.add(SHARING, sharing.sort_values("p_value", kind="stable"))


def _clone_names(study: Study) -> Array:
    """Return a name for each clone: the user's, or else a number that counts from 1 for the largest."""
    tree, column = study.tree, study.dataset.design.clones
    if column is None:
        return np.arange(len(tree.clone_roots), 0, -1).astype(str).astype(object)
    return np.asarray(study.findings.variable(column).values.to_numpy(object)[tree.first_leaf[tree.clone_roots]])


def _states(study: Study, label: Variable, names: Array) -> pd.DataFrame:
    cells = pd.DataFrame({"clone": names[study.tree.clone_of_cell], "state": label.values})[
        study.labels.with_relatives()
    ]
    counts = cells.groupby(["clone", "state"], observed=True, sort=False).size()
    return counts.rename("n_cells").reset_index().assign(variable=label.name)


def _sharing(study: Study, label: Variable) -> pd.DataFrame:
    cells = study.labels.with_relatives(label.values.notna().to_numpy())
    if not cells.any():
        return SHARING.empty()
    clones = Groups.of_codes(study.tree.clone_of_cell[cells])
    tests = sharing_tests(Groups.of(label.values[cells]), clones, study.labels.samples(but=label).among(cells))
    fdr = false_discovery_rate(tests["p_value"], n_failed=tests["p_value"].isna().sum())
    return tests.assign(variable=label.name, fdr=fdr)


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
class SharedClones(Claim):
    """Says that two states of a label are found in the same clones more often than chance would give."""

    kind = "sharing"
    column: str
    states: tuple[str, str]
    n_clones: int
    ratio: float

    def about(self) -> Iterator[About]:
        yield About(self.kind, self.column, " and ".join(self.states))


def clone_claims(results: Results) -> Iterator[Claim]:
    """Yield the number and sizes of the clones, and claims on up to three pairs of states that share clones.

    A pair must be of one of the user's labels, be significant, and share clones at least 1.2 times as often as chance.
    None is claimed unless some pair passes the stricter FDR.
    """
    assert results.tree is not None
    sizes, findings = results.tree.leaf_count[results.tree.clone_roots], results.findings
    clones = sizes[sizes > 1]
    median, columns = int(np.quantile(clones, 0.5, method="lower")), list(findings[SAMPLE_COLUMNS]["variable"])
    n_large = findings[LARGE_TREES] or 0
    yield CloneCount(len(clones))
    yield CloneSizes(len(clones), median, int(clones.max()), len(sizes) - len(clones), columns, n_large)
    pairs = clearly_significant(findings[SHARING][findings[SHARING]["variable"].isin(users_columns(results))])
    for row in pairs[pairs["ratio"] >= LEAST_RATIO][:_MOST_PAIRS].itertuples():
        yield SharedClones(row.variable, (row.first, row.second), row.n_clones, row.ratio)


@dataclass(frozen=True)
class SharedClonesCard(Card):
    """Holds the pairs of states that are found in the same clones more often than by chance."""

    question = Question.SHARED_CLONES
    pairs: list[Bar]

    def bars(self) -> list[Bar]:
        return self.pairs


def _shared_clones_card(_: Results, claims: Sequence[Claim]) -> Card | None:
    """Return the card with a bar for each pair of states that is claimed to share clones, or None if there is none.

    No card says that there is no sign, since the test has little power where clones keep to one state.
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
        if isinstance(one, SharedClones)
    ]
    return SharedClonesCard(pairs[0].grade, pairs) if pairs else None


ANALYSIS = Analysis(
    "clones",
    describe_clones,
    needs=(FOREST, NEIGHBOURS),
    makes=(CLONE_SIZES, CLONE_STATES, LARGE_TREES, SAMPLE_COLUMNS, SHARING),
    claims=clone_claims,
    card=_shared_clones_card,
)
