"""Arrivals and rates of change on one tree, and what a batch's index says of its clones' states."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from sklearn.linear_model import PoissonRegressor

from phylovision_cli.analysis.experiments.measures import stage as measures
from phylovision_cli.analysis.experiments.measures.outputs import MEASURES
from phylovision_cli.analysis.inheritance import metadata, shared_states
from phylovision_cli.analysis.inheritance.metadata import METADATA
from phylovision_cli.analysis.inheritance.states_by_clone import STATES_BY_CLONE
from phylovision_cli.analysis.lineage import plasticity, transitions
from phylovision_cli.analysis.lineage.plasticity import (
    GIVEN_STATES,
    PLASTICITY,
    PLASTICITY_BY_CLONE,
    fewest_changes,
    rates_of_change,
    tree_of_sample,
)
from phylovision_cli.analysis.lineage.recurring_routes import ROUTES, ROUTES_BY_CLONE
from phylovision_cli.analysis.lineage.routes import TRANSITIONS
from phylovision_cli.analysis.lineage.routes import tested_pairs as pairs_of
from phylovision_cli.analysis.study import Study
from phylovision_cli.batch.cohort import compare_clones, plain_name
from phylovision_cli.batch.cohort import tested_clones as clones_with_genes
from phylovision_cli.batch.findings import Axis, summarise_index
from phylovision_cli.model.analysis import Cohort
from phylovision_cli.model.dataset import CellChoice, Dataset, Trajectory, Variable
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.settings import Settings
from phylovision_cli.model.tree import Tree
from phylovision_cli.report.visible import without_hidden
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.quasi_independence import expected_changes, route_tests
from phylovision_cli.stats.workers import SERIAL
from tests.analysis.test_measures import WOBBLE, compared
from tests.trees import random_tree, seeds, small_trees


def clades(n_clades, size, *, is_forest=False):
    """Return a tree whose root has so many children, each the parent of `size` cells."""
    inner = np.arange(n_clades) * (size + 1) + 1
    parent = np.append(-1, np.column_stack([np.zeros(n_clades, int), np.repeat(inner[:, None], size, axis=1)]))
    names = tuple(map(str, range(n_clades * size)))
    return Tree(parent, np.append(0.0, np.ones(len(parent) - 1)), names, is_forest=is_forest)


def findings_of(tree, sites, *analyses, root=None):
    site = Variable("site", pd.Series(list(sites), dtype="category"))
    roots = (CellChoice(f"site={root}", (site.values == root).to_numpy(), "site"),) if root else ()
    dataset = Dataset(
        pd.Index(tree.leaf_names), tree, None, variables=(site,), trajectory=Trajectory(root_states=roots)
    )
    study = Study(dataset, Settings(threads=1), SERIAL, Notes())
    for analysis in analyses:
        study.run(analysis.ANALYSIS)
    return study.findings


def test_arrivals_are_the_branches_into_a_state_and_departures_need_a_root():
    sites = "PPPP" * 3 + "PPPL" + "LLLL" + "LLLB"

    def moves(tree, root=None):
        table = findings_of(tree, sites, transitions, metadata, shared_states, root=root)[shared_states.STATES]
        return table.set_index("state")[["arrivals", "departures"]]

    assert moves(clades(6, 4), "P").T.to_dict("list") == {"B": [1, 0], "L": [3, 1], "P": [0, 3]}
    unrooted = moves(clades(6, 4))
    assert list(unrooted["arrivals"]) == [1, 3, 0] and unrooted["departures"].isna().all()
    barcodes = moves(clades(6, 4, is_forest=True), "P")
    assert len(barcodes) == 3 and barcodes.isna().all(axis=None)


@given(small_trees(40), seeds)
def test_the_tree_of_a_sample_is_the_pruned_tree(tree, seed):
    random = np.random.default_rng(seed)
    is_kept = random.permutation(tree.n_leaves) < random.integers(2, tree.n_leaves + 1)
    sample, pruned = tree_of_sample(tree, np.flatnonzero(is_kept)), tree.pruned(is_kept)
    assert (list(sample.parent), sample.leaf_names) == (list(pruned.parent), pruned.leaf_names)


def test_the_rate_of_change_is_the_mean_over_pruned_trees_however_many_cells_were_read():
    tree, random = random_tree(1200, 0), np.random.default_rng(0)
    codes = np.arange(1200) // 12 % 4
    codes[random.random(1200) < 0.1] = -1
    samples = (np.isin(np.arange(1200), random.choice(np.flatnonzero(codes >= 0), 100, False)) for _ in range(40))
    slow = np.mean([fewest_changes(tree.pruned(one), codes[one])[0] for one in samples]) / 100
    rates = rates_of_change(tree, Groups(codes, list("abcd")))
    assert rates.change_rate == pytest.approx(slow, abs=0.02) and rates.shuffled_rate > rates.change_rate + 0.05
    assert rates.diversity == pytest.approx(np.mean(codes[codes >= 0, None] != codes[codes >= 0]))
    read = random.random(1200) < 0.25
    assert rates_of_change(tree.pruned(read), Groups(codes[read], list("abcd")))[0] == pytest.approx(slow, abs=0.04)
    assert fewest_changes(tree, codes)[0] / 1200 < slow / 2


def test_there_is_no_rate_without_100_labelled_cells_on_one_tree():
    halves, tree = Groups(np.arange(100) // 50, list("ab")), clades(2, 50)
    assert rates_of_change(tree, halves)[::2] == (0.01, 0.5)
    one_missing = replace(halves, codes=np.append(-1, halves.codes[1:]))
    for rates in (rates_of_change(tree, one_missing), rates_of_change(replace(tree, is_forest=True), halves)):
        assert np.isnan(rates[:2]).all() and rates.diversity == pytest.approx(0.5, abs=0.001)


def test_a_clone_of_one_state_is_compared_as_the_least_plastic():
    values = findings_of(clades(2, 50), "P" * 100, plasticity, measures)[MEASURES].set_index("measure")["value"]
    assert values["plasticity"] == values["diversity"] == 0


def plasticity_compared(rates, shuffled):
    of_label = {"plasticity": rates, "shuffled_plasticity": shuffled, "diversity": 1.25 * np.array(shuffled)}
    spread = np.tile(1 + WOBBLE, 2)
    rows = {("column", "site", name, "site"): np.repeat(two, 4) * spread for name, two in of_label.items()}
    return compared(rows | {("state", state, "share", "site"): [0.5] * 8 for state in "ab"})[1]


def test_a_difference_in_plasticity_is_only_suggestive_if_the_mix_of_states_could_give_it():
    said = plasticity_compared([0.1, 0.3], [0.2, 0.6])
    assert said.startswith("site may be more plastic in B than in A (0.30 against 0.10 changes per cell).")
    assert "diversity of states is 0.75 against 0.25. The mix of states alone could give that" in said
    for shuffled in ([0.5, 0.6], [0.6, 0.5]):
        said = plasticity_compared([0.1, 0.3], shuffled)
        assert said.startswith("site is more plastic in B than in A") and "mix" not in said


def clone(rate=0.2, p_value=0.001, route=0, states=("Liver", "Lung", *"CDEFGHIJKL")):
    """Return a clone's tables of one label. Its first two states have `route` more changes than the other pairs."""
    tables = {GIVEN_STATES: pd.DataFrame({"variable": "site", "state": list(states), "n_cells": 120})}
    if len(states) > 1:
        counts = np.full((len(states), len(states)), 3.0)
        counts[0, 1] += route
        index = pd.MultiIndex.from_product([list(states)] * 2, names=["from", "to"])
        measured = np.stack([counts, *route_tests(counts)], axis=2).reshape(-1, 4)
        tables |= {
            TRANSITIONS: pd.DataFrame(measured, index, list(TRANSITIONS.columns)[3:]).reset_index(),
            PLASTICITY: pd.DataFrame({"changes": [9], "change_rate": rate, "diversity": 0.8}),
            METADATA: pd.DataFrame({"p_value": [p_value], "fdr": p_value}),
        }
    named = {table: rows.assign(variable="site").reindex(columns=list(table.columns)) for table, rows in tables.items()}
    return {table: table.checked(rows, 0) for table, rows in named.items()}


def index_of(clones, repeats=(), hidden=()):
    """Return the tables of the index, and its cards by question."""
    options = asdict(Settings()) | {"n_tested": 0, "compare": None, "replicate": None}
    cohort = Cohort(clones, options, repeats)
    assert not clones_with_genes(cohort)
    tables = without_hidden(compare_clones(cohort), lambda name: name in hidden)
    context = {
        "clones": [{"sample": one, "status": "done"} for one in clones],
        "pages": {one: f"{one}.html" for one in clones},
        "design": None,
        "name": plain_name,
        "axis_around": Axis.around,
    }
    return tables, {one.question: one for one in summarise_index(tables, options, context, []).cards}


def test_the_index_ranks_the_clones_by_their_rate_with_a_clone_of_one_state_last():
    clones = {f"c{place}": clone(place / 10) for place in range(1, 6)}
    clones |= {"small": clone(np.nan, 0.5), "uniform": clone(states="A"), "again": clone(0.9)}
    tables, cards = index_of(clones, repeats=["again"])
    card = cards["states"]
    assert card.card.grade == "supported" and "moves" not in cards
    assert card.part("answer").striptags() == (
        "Relatives tend to share it in 5 of 6 clones. Changes per cell run from 0.00 in uniform to 0.50 in c5."
    )
    assert [bar.detail.sample for bar in card.card.bars()] == ["c5", "c4", "c3", "c1", "uniform"]
    assert "diversity 0.80" in card.part("picture") and "one state only" in card.part("picture")
    assert card.part("top").count("<a ") == 12
    assert set(tables[PLASTICITY_BY_CLONE]["sample"]) == set(tables[STATES_BY_CLONE]["sample"]) == set(clones)
    assert list(index_of(clones, hidden=["site"])[1]) == ["checks"]


def test_the_index_names_and_draws_the_clone_farthest_below_chance_though_its_rate_is_middling():
    clones = {f"c{place}": clone(place / 10) for place in range(1, 8)}
    for name, tables in clones.items():
        tables[PLASTICITY]["shuffled_rate"] = 0.9 if name == "c3" else tables[PLASTICITY]["change_rate"] + 0.01
    card = index_of(clones)[1]["states"]
    assert (
        card.part("answer")
        .striptags()
        .endswith("c3 changes least for its mix of states: 0.30 per cell, against 0.90 by chance.")
    )
    assert [bar.detail.sample for bar in card.card.bars()] == ["c7", "c6", "c3", "c2", "c1"]
    assert "0.30 vs 0.90" in card.part("picture").striptags()


def test_a_long_name_may_wrap_at_its_underscores_but_its_link_is_whole():
    picture = index_of({"mouse_3515_primary_tumour": clone(), "T_2": clone()})[1]["states"].part("picture")
    assert 'href="./mouse_3515_primary_tumour.html">mouse_<wbr>3515_<wbr>primary_<wbr>tumour<' in picture
    assert ">T_2<" in picture


def test_one_clone_does_not_make_a_label_recur_and_clones_without_rates_get_no_card():
    card = index_of({"a": clone(), "b": clone(p_value=0.02), "c": clone(p_value=0.6)})[1]["states"]
    assert card.card.grade == "no_sign" and "clearly share it in 1 of 3 clones" in card.part("answer")
    assert "states" not in index_of({"a": clone(), "b": clone(np.nan), "c": clone(np.nan)})[1]


def test_a_route_recurs_however_its_states_are_spelled_but_not_through_one_clone():
    clones = {
        "a": clone(route=50),
        "b": clone(route=50, states=("lung", "Liver", *"CDEFGHIJKL")),
        "c": clone(),
        "few": clone(states=("Liver", "Lung", "C", "D")),
    }
    tables, cards = index_of(clones)
    assert (
        cards["moves"].part("answer").striptags() == "One route recurs: Liver ↔ Lung. It stands out in 2 of 3 clones."
    )
    assert tables[ROUTES].loc[0, "changes"] == 56 + 56 + 6 and cards["moves"].card.grade == "supported"
    assert list(tables[ROUTES_BY_CLONE].query("is_route")["sample"]) == ["a", "b"]
    assert "moves" not in index_of(clones, repeats=["b"])[1]
    assert "moves" not in index_of(clones | {"a": clone(route=6000), "b": clone()})[1]


def test_the_fit_without_one_pair_is_a_poisson_regression_on_the_others():
    counts = np.random.default_rng(0).integers(1, 30, size=(6, 6))
    observed, (first, second) = (counts + counts.T) * (1 - np.eye(6)), np.triu_indices(6, 1)
    others, design = (first[1:], second[1:]), (np.eye(6)[first] + np.eye(6)[second])[1:]
    fitted = PoissonRegressor(alpha=0, fit_intercept=False, tol=1e-10).fit(design, observed[others]).predict(design)
    np.testing.assert_allclose(expected_changes(observed, (0, 1))[others], fitted, rtol=1e-5)


def test_a_strong_route_does_not_make_routes_of_the_other_states():
    pairs = pairs_of(clone(route=60, states="ABCDE")[TRANSITIONS])
    bold = pairs[pairs["fdr"] < 0.05]
    assert sorted(bold["first"] + bold["second"]) == ["CD", "CE", "DE"]
    assert bold["is_rivalled"].all() and not pairs["is_route"].any()
