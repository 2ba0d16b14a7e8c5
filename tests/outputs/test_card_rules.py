"""The cards say only what was tested, at the level that was used, and of the label that was asked for."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.calibration import forests
from benchmarks.calibration.reports import Trial, make_world
from phylovision_cli.model.dataset import Dataset, Variable
from phylovision_cli.report.findings.summary import summarise
from tests.outputs.test_summary import changed
from tests.support import FAST, analysed_dataset, random_expression, run, sentences, simulated_inputs
from tests.trees import random_tree, tree_of


def card_of(results, question):
    (shown,) = (one for one in summarise(results).cards if one.question == question)
    return shown


def with_options(results, **options):
    return replace(results, record=replace(results.record, options={**results.record.options, **options}))


def test_without_a_test_of_genes_nothing_is_said_of_its_power(tiny, tmp_path):
    results = run(tmp_path / "r.html", *simulated_inputs(tiny), "--skip", "modules", *FAST).results
    assert results.findings.facts["detectable_share"]
    results = changed(results, "signatures", p_value=0.5, fdr=0.9)
    assert card_of(results, "inherited").part("reason") == "None beats random gene sets."
    assert not sentences(results, "detectable")


def test_a_star_with_expression_is_not_said_to_have_none():
    star = tree_of([-1, *[0] * 40])
    results = analysed_dataset(Dataset(pd.Index(star.leaf_names), star, random_expression(40, 60)))
    assert card_of(results, "checks").part("answer").striptags().startswith("No check applies here.")


def test_the_cards_take_the_label_that_was_asked_for_though_no_sentence_names_it():
    tree, random = random_tree(120, 0), np.random.default_rng(0)
    labels = [Variable(f"label_{n}", pd.Series(random.choice(list("abcd"), 120), dtype="category")) for n in range(9)]
    results = analysed_dataset(Dataset(pd.Index(tree.leaf_names), tree, variables=tuple(labels)), group_by="label_8")
    assert "label_8" not in " ".join(one.html for one in summarise(results).at("FINDING"))
    assert card_of(results, "states").card.overall.variable == "column:label_8"
    assert card_of(results, "moves").card.total.variable == "column:label_8"


def test_genes_that_pass_only_a_loose_fdr_are_not_said_to_pass_the_usual_level(example):
    loose = with_options(changed(example.results, "genes", fdr=0.15), gene_fdr=0.2)
    for said in (card_of(loose, "inherited").part("reason"), sentences(loose, "genes")):
        assert "passes the chosen level" in said and "usual" not in said
    assert "passes the usual level" in card_of(changed(example.results, "genes", fdr=0.03), "inherited").part("reason")


def test_a_cluster_that_is_not_shown_does_not_make_the_users_state_supported(barcoded):
    def fdr(table):
        assert table["variable"].nunique() > 1
        return np.where(table["variable"] == "cell_type", 0.049, 0.001)

    results = changed(barcoded.results, "abundance", fdr=fdr)
    assert card_of(results, "conditions").card.grade == "suggestive"
    assert sentences(results, "abundance", "suggestive") and not sentences(results, "abundance", "supported")


def test_a_state_is_not_called_the_furthest_above_chance_while_another_is_drawn_further(example):
    first, second = card_of(example.results, "states").card.states[:2]
    results = changed(example.results, "states", h_low=lambda t: t["h_low"].mask(t["state"] == first.levels[0], 0))
    shown = card_of(with_options(results, group_by=first.about.subject), "states")
    assert shown.part("answer").striptags().startswith(f"Yes, above all {second.levels[0]}.")


def test_a_label_of_samples_is_not_taken_for_the_fate_because_of_its_name():
    def with_sample_type(world):
        forests.head_start(world)
        world.columns |= {"sample_type": world.columns["animal"] % 3, "cluster": world.columns.pop("state")}

    dataset = make_world(Trial(with_sample_type, lambda _: forests.of_sizes([4] * 120), "", 0)).dataset()
    variables = analysed_dataset(replace(dataset, signatures=None)).findings.variables
    assert {one.source for one in variables if one.family == "later_share"} == {"cluster"}


def test_depth_gets_no_tick_while_the_users_count_of_reads_accounts_for_a_program(example):
    reads = replace(example.results.findings.variable("invasiveness"), name="n_counts")
    findings = replace(example.results.findings, variables=(*example.results.findings.variables, reads))
    results = changed(replace(example.results, findings=findings), "modules", depth_r2=0.05)
    assert "Sequencing depth" in card_of(results, "checks").part("picture")
    shown = card_of(changed(results, "modules", rival="n_counts", rival_fdr=1e-9, rival_autocorrelation=0.9), "checks")
    assert "Sequencing depth" not in shown.part("picture") and shown.card.grade == "suggestive"
    assert "n_counts accounts for 90% of the likeness of relatives" in shown.part("answer")


def test_a_label_that_accounts_for_the_genes_is_not_called_an_artefact(example):
    results = changed(changed(example.results, "modules", depth_r2=0.05), "genes", rival="tissue", rival_fdr=1e-9)
    shown = card_of(results, "checks")
    assert shown.part("answer").striptags().startswith("Many inherited genes follow tissue.")
    assert "is biology if" in shown.part("reason")


def test_a_bar_carries_its_cards_answer_only_if_it_has_its_grade(barcoded):
    summary = summarise(barcoded.results)
    table, n_others = summary.as_table(), 0
    for shown in summary.cards:
        others = table[(table["question"] == shown.question) & (table["grade"] != shown.card.grade)]
        assert not any(shown.part("answer").striptags() in sentence for sentence in others["sentence"])
        n_others += (others["sentence"] == shown.part("question").striptags()).sum()
    assert n_others


def test_advice_speaks_of_a_tree_only_if_there_is_one(barcoded):
    said = " ".join(summarise(barcoded.results).advice())
    assert "came from the barcodes" in said and "from the tree" not in said
