"""The tests of fate bias and closer fates, each beside its slow twin, and what a report says of them."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from benchmarks.calibration.forests import drawn_states, of_sizes
from phylovision_cli.analysis.experiments.clones import SHARING
from phylovision_cli.analysis.experiments.fate_bias import CLONE_FATES, clone_tests
from phylovision_cli.model.declarations import Table
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.report.assets import words_context, words_of
from phylovision_cli.report.findings.summary import summarise
from phylovision_cli.report.visible import for_the_page, visible_results
from phylovision_cli.stats.closer_fates import closer_fates
from phylovision_cli.stats.fate_bias import clone_bias, state_bias
from phylovision_cli.stats.groups import Groups
from tests.support import analysed, sentences


def groups(*codes):
    return [Groups.of_codes(np.asarray(one)) for one in codes]


def test_a_clones_p_value_is_the_share_of_all_shuffles_within_samples_that_reach_its_count():
    state, clone = np.array([0, 0, 0, 1, 2, 0, 1, 1, 1]), np.array([0, 0, 1, 1, 2, 0, 0, 2, 2])
    sample = np.repeat([0, 1], [5, 4])
    orders = itertools.product(itertools.permutations(state[:5]), itertools.permutations(state[5:]))
    shuffles = np.array([first + second for first, second in orders])
    tests = clone_bias(*groups(state, clone, sample))
    assert set(zip(tests["clone"], tests["state"], strict=True)) == set(zip(clone, state, strict=True))
    for row in tests.itertuples():
        counts = (shuffles[:, clone == row.clone] == row.state).sum(axis=1)
        assert row.n_cells == np.sum(state[clone == row.clone] == row.state)
        wanted = counts.mean(), np.mean(counts >= row.n_cells), np.mean(counts == counts.max())
        assert (row.expected, row.p_value, row.least_p) == pytest.approx(wanted)


def test_a_huge_clone_has_scipys_tail_even_where_that_underflows():
    state, clone = (
        np.repeat([0, 1, 0, 1, 0, 1], [3000, 1, 1100, 900, 1000, 5000]),
        np.repeat([0, 1, 2], [3001, 2000, 6000]),
    )
    tests = clone_bias(*groups(state, clone, 0 * clone))
    sizes = np.bincount(state)[tests["state"]], np.bincount(clone)[tests["clone"]]
    wanted = stats.hypergeom.sf(tests["n_cells"] - 1, len(state), *sizes)
    np.testing.assert_allclose(tests["p_value"], wanted, rtol=1e-6, atol=1e-300)


def test_a_clone_could_pass_only_if_it_would_when_pure():
    clone = np.repeat(np.arange(43), [12, 12, 2, *[4] * 40])
    state = np.concatenate([np.zeros(12, int), np.arange(12) % 3, [1, 1], np.arange(160) % 3])
    tests = clone_tests(*groups(state, clone, 0 * clone))
    assert list(tests["clone"][tests["fdr"] < 0.05]) == [0] and set(tests["clone"][tests["could_pass"]]) == {0, 1}
    assert tests["fdr"][0] == pytest.approx(tests["p_value"][0] * 43 * 3)


def slow_votes(is_in, clone, sample):
    residuals = is_in - pd.Series(is_in).groupby(sample).transform("mean").to_numpy()
    votes = []
    for cells in (np.flatnonzero(clone == one) for one in np.unique(clone)):
        excess = 0
        for one, other in itertools.permutations(cells, 2):
            mates = residuals[sample == sample[one]] if sample[one] == sample[other] else []
            shuffled = [first * second for first, second in itertools.permutations(mates, 2)]
            excess += residuals[one] * residuals[other] - (np.mean(shuffled) if shuffled else 0)
        votes.append(excess / (len(cells) - 1))
    return np.array(votes)


def test_a_states_p_value_equals_a_loop_over_pairs_of_relatives():
    random = np.random.default_rng(2)
    clone = np.repeat(np.arange(14), [2, 3, 4, 5, 3, 4, 3] * 2)
    state, sample = random.integers(3, size=len(clone)), random.integers(6, size=len(clone))
    votes = [slow_votes(state == one, clone, sample) for one in range(3)]
    wanted = [stats.t.sf(one.sum() / np.linalg.norm(one), 13) for one in votes]
    np.testing.assert_allclose(state_bias(*groups(state, clone, sample)), wanted)


def test_a_state_that_a_day_decides_has_no_test_and_a_lone_cell_does_not_run_in_clones():
    clone, day = np.repeat(np.arange(41), 2), np.array([0, 1, *[0] * 40, *[1] * 40])
    state = np.where(day, 0, 1)
    state[0] = 2
    p_values = state_bias(*groups(state, clone, day))
    assert np.isnan(p_values[0]) and p_values[2] == 1


def slow_fit(counts, design):
    """Return the fitted counts of a Poisson regression, and the variances of its residuals."""
    fit = optimize.root(lambda b: design.T @ (counts - np.exp(design @ b)), np.zeros(design.shape[1]))
    expected = np.exp(design @ fit.x)
    weighted = np.sqrt(expected)[:, None] * design
    return expected, expected * (1 - np.diag(weighted @ np.linalg.pinv(weighted)))


def test_closer_fates_equal_a_loop_over_clones_and_a_poisson_regression():
    random, pairs = np.random.default_rng(3), list(itertools.combinations(range(5), 2))
    clone = np.repeat(np.arange(300), random.integers(2, 8, 300))
    cells = pd.DataFrame({"clone": clone, "day": random.integers(2, size=len(clone))})
    cells["state"] = drawn_states(np.array([[3, 3, 2, 2, 2], [2, 2, 2, 3, 3]])[cells["day"]], random)
    held = cells.groupby(["clone", "day"])["state"].agg(frozenset)
    held = held[held.map(len) < 5]  # Clones with all five would be fitted exactly.
    cells = cells.merge(held.index.to_frame(index=False))
    counts, mixed = {}, held[held.map(len) > 1]
    for (one, day), states in mixed.items():
        votes = np.array([set(pair) <= states for pair in pairs]) / (len(states) - 1) / len(mixed[one])
        counts[day, len(states) > 2] = counts.get((day, len(states) > 2), 0) + votes
    design, sums = np.array([np.isin(range(5), pair) for pair in pairs], float), 0
    for (day, _), its in counts.items():
        products = np.array([np.prod([sum(a in states for states in held[:, day]) for a in pair]) for pair in pairs])
        sums += np.array([its, *slow_fit(its, design), its.sum() * products / products.sum()])
    observed, expected, variance, by_frequency = sums
    p_values = np.where(observed > by_frequency, special.gammainc(variance + observed - expected, variance), 1)
    tests = closer_fates(*groups(cells["state"], cells["clone"], cells["day"]))
    np.testing.assert_allclose(tests[["observed", "expected", "p_value"]].T, [observed, expected, p_values], rtol=1e-5)
    in_clones = cells.groupby("clone")["state"].agg(frozenset)
    assert list(tests["n_clones"]) == [sum(set(pair) <= states for states in in_clones) for pair in pairs]


def test_of_four_fates_the_two_that_are_left_over_are_not_closer():
    random, clone = np.random.default_rng(4), np.repeat(np.arange(900), 4)
    chances = np.array([[9, 9, 1, 1], [1, 1, 24, 1], [1, 1, 1, 24]])[clone % 3]
    tests = closer_fates(*groups(drawn_states(chances, random), clone, 0 * clone))
    assert list(tests.index[tests["ratio"] > 1.2]) == [0, 5] and list(tests.index[tests["fdr"] < 0.05]) == [0]


@pytest.mark.parametrize(
    ("second_kind", "closer"), [([1, 1, 1, 1, 1, 1], ["0 1"]), ([1, 1, 5, 5, 1, 1], ["0 1", "2 3"])]
)
def test_a_close_pair_makes_no_other_seem_close_and_hides_none(second_kind, closer):
    random, clone = np.random.default_rng(8), np.repeat(np.arange(3000), 2)
    kinds = np.array([[9, 9, 0, 0, 0, 0], second_kind, *(1 + 6 * np.eye(6))])
    state = drawn_states(kinds[random.choice(8, 3000, p=[0.2, 0.2, *[0.1] * 6])[clone]], random)
    passing = closer_fates(*groups(state, clone, 0 * clone)).query("fdr < 0.05")
    assert list(passing["first"] + " " + passing["second"]) == closer


def test_states_that_are_common_on_one_day_are_not_closer():
    random, clone = np.random.default_rng(5), np.repeat(np.arange(400), 3)
    state = drawn_states(np.array([[9, 9, 1, 1, 1], [1, 1, 6, 6, 6]])[clone % 2], random)
    pooled, by_day = (closer_fates(*groups(state, clone, sample)) for sample in (0 * clone, clone % 2))
    assert pooled["fdr"].min() < 0.01 and by_day["fdr"].min() > 0.05


@pytest.mark.parametrize("state", [np.arange(60) % 3, np.arange(60) // 3 % 5, np.zeros(60, int)])
def test_three_states_or_pure_clones_leave_no_pair_to_test(state):
    assert closer_fates(*groups(state, np.arange(60) // 3, np.zeros(60, int)))["p_value"].isna().all()


@pytest.fixture(scope="module")
def bipotent():
    """Return the results for clones of which a third make A and B, and the others mostly one of C, D and E."""
    forest, random = of_sizes([3] * 240 + [14] * 12).given, np.random.default_rng(6)
    kinds = 1 + np.array([[9, 9, 0, 0, 0], [9, 9, 0, 0, 0], [0, 0, 18, 0, 0], [0, 0, 0, 18, 0], [0, 0, 0, 0, 18]])
    state = np.array(list("ABCDE"), dtype=object)[drawn_states(kinds[forest.clone_of_cell % 5], random)]
    state[(forest.clone_of_cell == 0) | (random.random(len(state)) < 0.03)] = None
    return analysed(forest, {"type": state})


def card_of(results, question):
    return next((one for one in summarise(results).cards if one.question == question), None)


def test_the_list_of_clones_agrees_with_their_tests_and_the_card_counts_it(bipotent):
    tables = bipotent.findings.tables
    clones, passing = tables["clone_fates"].set_index("clone"), tables["clone_states"].query("fdr < 0.05")
    assert list(clones.index) == list(tables["clone_sizes"]["clone"]) and clones["commonest_state"].isna().sum() == 1
    favoured = clones["favoured_states"].dropna().str.split(", ").map(set)
    assert favoured.to_dict() == passing.groupby("clone")["state"].agg(set).to_dict()
    assert len(favoured) > 5 and list(clones["could_pass"]) == list(clones["n_cells"] == 14)
    reason = card_of(bipotent, "fates").part("reason").striptags()
    assert f"{len(favoured)} of 252 clones favour a state; for 240 there are too few cells to tell" in reason
    assert "A and B are closer fates" in sentences(bipotent, "sharing", "supported")


def with_rows(results, table, **columns):
    rows = results.findings[table].assign(**columns)
    return replace(results, findings=replace(results.findings, values={**results.findings.values, table: rows}))


def test_the_cards_word_weak_clones_and_small_excesses_as_such(bipotent):
    marginal = with_rows(bipotent, CLONE_FATES, fdr=lambda rows: rows["fdr"].clip(lower=0.02))
    assert "of 252 clones may favour a state" in card_of(marginal, "fates").part("reason").striptags()
    small = card_of(with_rows(bipotent, SHARING, ratio=1.1), "shared_clones")
    assert small.card.grade == "suggestive" and "too small" in small.part("reason")


def test_the_page_gets_the_names_of_clones_from_one_table_and_nothing_of_a_hidden_label(bipotent):
    def on_page(*hidden):
        return for_the_page(visible_results(bipotent, ReportOptions(hide=hidden)).findings.every(Table))

    assert [table.name for table, rows in on_page().items() if "clone" in rows] == ["clone_sizes"]
    assert not [table.name for table, rows in on_page("type").items() if "C" in rows.to_numpy(object, na_value="")]


def test_the_p_values_of_format_2_are_not_worded_as_closer_fates(bipotent):
    rows = bipotent.findings[SHARING].assign(observed=np.nan, expected=np.nan)
    findings = replace(
        bipotent.findings,
        values={**bipotent.findings.values, SHARING: rows},
        not_computed=frozenset(["clone_sharing.observed", "clone_sharing.expected"]),
    )
    older = replace(bipotent, findings=findings)
    assert not sentences(older, "sharing") and card_of(older, "shared_clones") is None
    words = next(its for one, its in words_of(older, words_context(older)).items() if one.name == "clones")
    assert "earlier version" in words.methods() and "quasi" not in words.methods() and "shuffled" in words.terms[0][2]


def test_one_biased_clone_among_many_is_told_as_one():
    forest = of_sizes([4] * 150 + [14]).given
    state = np.where(forest.clone_of_cell == 150, 0, np.arange(forest.n_leaves) % 4)
    card = card_of(analysed(forest, {"type": np.array(list("ABCD"))[state]}), "fates")
    assert card.card.grade == "supported" and card.part("answer").striptags().startswith("Some do.")
    assert card.part("headline").striptags() == "1 of 151 clones favours a state."


def test_where_no_clone_is_biased_the_card_says_so():
    forest = of_sizes([3] * 100).given
    results = analysed(forest, {"type": np.random.default_rng(7).choice(list("ABC"), 300)})
    card = card_of(results, "fates")
    assert card.card.grade == "no_sign" and "none of 100 clones" in card.part("reason")
    assert sentences(results, "clone_bias", "no_sign") and not sentences(results, "sharing")
