"""Expansions: the calls, the ratios of shares, and the test across a batch with its card."""

import math
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from phylovision_cli.analysis.lineage.expansions.calls import call_expansions, expansion_p
from phylovision_cli.analysis.lineage.expansions.outputs import BY_CLONE, CLONES, EFFECTS, EXPANSIONS, EXTENT, TESTS
from phylovision_cli.analysis.lineage.expansions.stage import ANALYSIS
from phylovision_cli.analysis.study import Study
from phylovision_cli.batch.cohort import compare_clones, plain_name
from phylovision_cli.batch.findings import Axis, summarise_index
from phylovision_cli.model.analysis import Cohort
from phylovision_cli.model.dataset import Dataset, GeneSets, Variable
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.settings import ReportOptions, Settings
from phylovision_cli.report.findings.summary import summarise
from phylovision_cli.report.visible import visible_results, without_hidden
from phylovision_cli.stats.share_ratios import log_share_ratios
from phylovision_cli.stats.workers import SERIAL
from tests.support import analysed_dataset
from tests.trees import ancestry, random_tree, star, tree_of


def forest_of(*trees):
    parents = [-1]
    for tree in trees:
        parents += [0, *(tree.parent[1:] + len(parents))]
    return replace(tree_of(parents), is_forest=True)


def with_expansion(n_inside=120, n_outside=80):
    """Return a tree whose first cells are a clade that has two single cells as its sisters."""
    return tree_of([-1, 0, 1, *[2] * n_inside, 1, 1, *[0] * (n_outside - 2)])


def slow_calls(tree):
    p_values, above = expansion_p(tree), ancestry(tree)
    passing = {
        node
        for node in range(1, tree.n_nodes)
        if p_values[node] < 0.011 and tree.leaf_count[node] > 0.15 * tree.n_leaves and tree.parent[node] != 0
    }
    left = {node for node in passing if passing.isdisjoint(tree.children[node])}
    return {node for node in left if not any(above[node, other] for other in left - {node})}


def test_the_calls_follow_the_rule_and_a_forest_is_called_tree_by_tree():
    trees = [random_tree(200, seed, polytomy=0.5) for seed in range(20)]
    expected = [slow_calls(tree) for tree in trees]
    assert {0, 1, 2} <= set(map(len, expected))
    assert [set(call_expansions(tree)) for tree in trees] == expected
    forest = forest_of(*trees)
    called = call_expansions(forest)
    assert set(called) == {root + node for root, own in zip(forest.clone_roots, expected, strict=True) for node in own}
    assert (np.diff(forest.leaf_count[called]) <= 0).all()


def analysed(tree, counts=None, kind="counts", settings=None, **labels):
    """Run only this analysis. The sets are the first ten genes, the next ten, and the first ten counted against."""
    expression = sets = None
    if counts is not None:
        expression = Expression(pd.Index([f"G{n}" for n in range(counts.shape[1])]), sparse.csc_array(1.0 * counts))
        expression = expression if kind == "counts" else Expression(expression.genes, expression.logs(), kind)
        tens = np.arange(counts.shape[1]) // 10
        weights = sparse.csr_array(np.array([1.0 * (tens == 0), 1.0 * (tens == 1), -1.0 * (tens == 0)]))
        sets = GeneSets(pd.Index(["FIRST", "SECOND", "AGAINST"], dtype=object), weights)
    variables = tuple(Variable(name, pd.Series(values, dtype="category")) for name, values in labels.items())
    dataset = Dataset(pd.Index(tree.leaf_names), tree, expression, sets, variables=variables)
    study = Study(dataset, settings or Settings(), SERIAL, Notes())
    study.run(ANALYSIS)
    return study.findings


def effects_of(findings, within=None):
    rows = findings[EFFECTS]
    return rows[rows["within"].fillna("") == (within or "")].set_index("signature")["effect"]


def test_a_forest_has_shares_of_each_clone_and_barcodes_have_no_column():
    findings = analysed(forest_of(with_expansion(30, 70), star(50), with_expansion(60, 20)))
    called = findings[EXPANSIONS].dropna(subset="expansion").sort_values("expansion")
    assert called[["n_cells", "share"]].to_numpy().tolist() == [[60, 0.75], [30, 0.3]]
    assert list(findings.variable("expansion").values) == ["E2"] * 30 + ["none"] * 120 + ["E1"] * 60 + ["none"] * 20
    assert findings.variable("expansion").circular
    barcodes = analysed(forest_of(star(30), star(50)))
    assert not barcodes.variables and barcodes[EXPANSIONS].empty


def test_a_call_is_listed_even_if_it_is_too_large_for_a_candidate():
    assert analysed(with_expansion(195, 5))[EXPANSIONS][["n_cells", "expansion"]].to_numpy().tolist() == [[195, 1]]


def slow_ratio(values, totals, units, is_inside, strata):
    """Return one gene's log2 ratio, stratum by stratum and cell by cell."""
    weights, spread, total_share = np.zeros(len(values)), 0, 0
    for stratum in set(strata) - {-1}:
        cells = np.flatnonzero(strata == stratum)
        if len(set(is_inside[cells])) == 2:
            for cell in cells:
                weights[cell] = totals[cells][is_inside[cells] != is_inside[cell]].sum() / totals[cells].sum()
            shares = values[cells] / totals[cells]
            spread += len(cells) * shares.var() - (shares * units[cells] / totals[cells]).sum()
            total_share += shares.sum()
    sums, clumps = [], []
    for side in (is_inside, ~is_inside):
        sizes = units + totals * (spread / total_share if spread > 0 else 0)
        sums.append((weights * values)[side].sum())
        clumps.append((weights**2 * totals * sizes)[side].sum() / (weights * totals)[side].sum())
    if np.average(sums, weights=1 / np.array(clumps)) < 5 * max(clumps):
        return math.nan
    return math.log2((sums[0] + clumps[0] / 2) / (sums[1] + clumps[1] / 2))


@pytest.mark.parametrize("kind", ["counts", "logged"])
def test_the_ratios_are_those_of_a_slow_twin(kind):
    random = np.random.default_rng(0)
    counts = random.poisson(
        np.geomspace(0.02, 20, 30) * random.gamma(1, size=(120, 30)) * random.uniform(1, 3, (120, 1))
    )
    is_inside, strata = np.arange(120) < 45, random.integers(-1, 3, size=120)
    strata[:5] = 3  # The cells outside lack this stratum.
    expression = Expression(pd.Index(map(str, range(30))), sparse.csc_array(1.0 * counts))
    values, units = 1.0 * counts, np.ones(120)
    if kind == "logged":
        expression = Expression(expression.genes, expression.logs(), kind)
        values = 2 ** expression.stored().toarray() - 1
        units = np.array([cell[cell > 0].min() for cell in values])
    stratifications = [np.zeros(120, dtype=int), strata]
    expected = [
        [slow_ratio(gene, values.sum(axis=1), units, is_inside, one) for gene in values.T] for one in stratifications
    ]
    assert 0 < np.isnan(expected).sum() < 30
    np.testing.assert_allclose(log_share_ratios(expression, np.arange(30), is_inside, stratifications), expected)


@pytest.mark.parametrize("kind", ["counts", "logged"])
def test_a_planted_rise_is_measured_however_deep_the_expansion_is(kind):
    rates = np.full((600, 300), 0.5)
    rates[:300] *= 5
    rates[:300, :10] *= 2
    effects = effects_of(analysed(with_expansion(300, 300), np.random.default_rng(0).poisson(rates), kind))
    dilution = math.log2(300 / 310)
    np.testing.assert_allclose(effects, [1 + dilution, dilution, -1 - dilution], atol=0.08)


def test_a_mix_of_states_vanishes_within_them():
    is_high, rates = np.r_[np.arange(300) < 240, np.arange(300) < 60], np.full((600, 300), 2.0)
    rates[is_high, :10] *= 3
    counts, tree = np.random.default_rng(0).poisson(rates), with_expansion(300, 300)
    labels = {"state": np.where(is_high, "high", "low"), "side": ["in"] * 300 + ["out"] * 300}
    findings = analysed(tree, counts, **labels)
    assert effects_of(findings)["FIRST"] > 0.7 and abs(effects_of(findings, "state")["FIRST"]) < 0.05
    assert effects_of(findings, "side").isna().sum() == 3
    asked = analysed(tree, counts, settings=Settings(within="state"), **labels)
    np.testing.assert_allclose(effects_of(asked), effects_of(findings, "state"))


@pytest.mark.parametrize(
    ("sizes", "mean", "kind", "why"),
    [
        ((20, 20), 2, "counts", None),
        ((19, 40), 2, "counts", "under 20 cells a side"),
        ((40, 19), 2, "counts", "under 20 cells a side"),
        ((5, 40), 2, "counts", "no expansion"),
        ((20, 20), 0.05, "counts", "too few counts"),
        ((20, 20), 2, "centred", "centred values"),
    ],
)
def test_a_clone_that_cannot_be_measured_says_why(sizes, mean, kind, why):
    counts = np.random.default_rng(0).poisson(mean, (sum(sizes), 200))
    findings = analysed(with_expansion(*sizes), counts, kind)
    assert findings[EXTENT]["left_out"].fillna("")[0] == (why or "") and findings[EFFECTS].empty == bool(why)


def test_the_card_describes_never_leads_and_can_be_hidden():
    tree = with_expansion()
    results = analysed_dataset(Dataset(pd.Index(tree.leaf_names), tree))
    summary = summarise(results)
    assert summary.lead is None and not summary.at("FINDING")
    answer = "One clade counts as an expansion. It holds 60% of the cells."
    doubt = "The evidence is fragile: it is compared with very few cells."
    assert summary.cards[0].part("answer").striptags() == f"{answer} {doubt}"
    assert "fragile" in summary.cards[0].part("picture")
    firm = tree_of([-1, 0, 1, *[2] * 120, *[1] * 5, *[0] * 75])
    card = summarise(analysed_dataset(Dataset(pd.Index(firm.leaf_names), firm))).cards[0]
    assert card.part("answer").striptags() == answer and "fragile" not in card.part("picture")
    assert "no evidence of selection: a fifth of trees" in summary.cards[0].part("reason")
    rows = summary.as_table().query("question == 'expansions'")
    assert rows[["kind", "other", "grade"]].to_numpy().tolist() == [["expansion", "1", "untested"]]
    hidden = summarise(visible_results(results, ReportOptions(hide=("expansion",))))
    assert [one.question for one in hidden.cards] == ["checks"]


WOBBLE = np.array([0.1, -0.1, 0.05, -0.05, 0.02, -0.02, 0.08, -0.08])
NAMES = [f"c{place}" for place in range(8)]
INDEPENDENT = dict(zip(NAMES, NAMES, strict=True))


def clones_with(plain, within=None):
    """Return the tables of clones whose signatures have these effects, among all cells and within `state`."""
    rows = [
        (name, label, values)
        for label, some in ((None, plain), ("state", within or {}))
        for name, values in some.items()
    ]
    return {
        clone: {
            EXPANSIONS: EXPANSIONS.empty(),
            EXTENT: pd.DataFrame({"n_expansions": [1], "share": [0.3], "left_out": [None]}),
            EFFECTS: pd.DataFrame(
                [(name, label, values[place]) for name, label, values in rows], columns=list(EFFECTS.columns)
            ),
        }
        for place, clone in enumerate(NAMES[: len(rows[0][2])])
    }


def index_of(clones, replicates=INDEPENDENT, hide=(), **more):
    """Return a batch's tables, the summary of its index, and the text of each part of the card on expansions."""
    options = asdict(Settings()) | {"compare": None, "replicate": replicates is not None, "n_tested": 0}
    tables = compare_clones(Cohort(clones, options, replicates=replicates, **more))
    context = {
        "clones": [{"sample": clone, "status": "done", "n_heritable_genes": 0} for clone in clones],
        "pages": {clone: f"{clone}.html" for clone in clones},
        **{"design": None, "tested": [], "name": plain_name, "axis_around": Axis.around, "options": options},
    }
    summary, said = summarise_index(without_hidden(tables, hide.__contains__), options, context, []), {}
    for shown in summary.cards[:-1]:
        parts = ["answer", "reason", "picture", "explore"] + ["headline", "top"] * (shown in summary.tested)
        said = {part: shown.part(part).striptags() for part in parts} | {"grade": shown.card.grade}
        assert len(said["answer"].split()) <= 25
    return tables, summary, said


def test_clones_are_averaged_within_animals_and_then_tested():
    values, animals = 0.4 + 3 * WOBBLE, dict(zip(NAMES[:7], "aaabbcd", strict=True))
    tables, _, _ = index_of(clones_with({"S": values}), animals)
    expected = stats.ttest_1samp([values[:3].mean(), values[3:5].mean(), values[5], values[6]], 0)
    (row,) = tables[TESTS].itertuples()
    assert (row.n_clones, row.n_replicates, row.p_value) == (7, 4, pytest.approx(expected.pvalue))
    assert (row.low, row.high) == pytest.approx(tuple(expected.confidence_interval()))
    assert list(tables[BY_CLONE]["effect"]) == list(values[:7]) and tables[CLONES]["left_out"][7] == "no replicate"


def test_a_clear_difference_is_supported_only_if_the_replicates_are_named():
    plain = {"UP": 1 + WOBBLE, "ALSO": 0.5 + WOBBLE, "DOWN": -1 + WOBBLE, "TINY": 0.08 + WOBBLE / 9, "FLAT": WOBBLE}
    _, summary, said = index_of(clones_with(plain, plain))
    assert said["grade"] == "supported"
    assert said["answer"] == "UP is 100% higher in expansions. One more is higher, and one lower."
    assert "DOWN Lower in 8 of 8 clones 50%" in said["picture"]
    grades = summary.as_table().query("question == 'expansions'").set_index("subject")["grade"].to_dict()
    assert grades == {"UP": "supported", "ALSO": "supported", "DOWN": "supported", "TINY": "suggestive"}
    _, summary, said = index_of(clones_with(plain), None)
    assert said["grade"] == "suggestive" and "animals were not named" in said["reason"]
    assert not summary.graded("supported") and len(summary.advice()) == 1


@pytest.mark.parametrize("within", [0.4 + WOBBLE, 1 + 40 * WOBBLE, np.nan * WOBBLE], ids=["less", "unsure", "unknown"])
def test_a_difference_that_does_not_hold_within_states_is_suggestive_even_if_they_are_hidden(within):
    clones = clones_with({"S": 1 + WOBBLE}, {"S": within})
    for hide, label in (((), "state"), (("state",), "a hidden column")):
        _, summary, said = index_of(clones, hide=hide)
        assert (said["grade"], said["reason"]) == (
            "suggestive",
            f"It is not shown to hold among cells alike in {label}.",
        )
        assert summary.cards[-1].card.grade == "suggestive" and f"Mix of {label}" in summary.cards[-1].part("picture")


def test_the_card_counts_and_shows_rivalled_and_marginal_signatures_together():
    plain = {"MIX": 0.5 + WOBBLE, "TINY": 0.08 + WOBBLE / 9}
    said = index_of(clones_with(plain, plain | {"MIX": WOBBLE}))[2]
    assert said["answer"] == "MIX is 41% higher in expansions. One more may be higher."
    assert "TINY" in said["picture"] and said["picture"].count("mix of state") == 1


def test_no_sign_is_told_apart_from_too_few_clones():
    said = index_of(clones_with({"S": 0.02 + WOBBLE, "T": WOBBLE}))[2]
    assert said["grade"] == "no_sign" and "We tested 2, in 8 clones" in said["answer"]
    tables, _, said = index_of(clones_with({"S": [1, 1, 1]}), None, repeats={"c2"})
    assert not said and tables[CLONES]["left_out"].dropna().tolist() == ["shares cells"]


def test_clones_of_an_earlier_version_are_not_taken_to_have_no_expansion():
    earlier = {name: {EXPANSIONS: EXPANSIONS.empty()} for name in NAMES}
    assert not index_of(earlier)[2]
    tables, _, said = index_of(earlier | clones_with({"S": [1, 1]}))
    assert not said and tables[CLONES]["n_expansions"].count() == 2
    assert tables[CLONES]["left_out"].dropna().tolist() == ["earlier version"] * 6
