"""`--trait` ranks genes and sets by a column, grades what it finds, and refuses a column that cannot be tested."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from phylovision_cli.analysis.experiments.trait.claims import standings
from phylovision_cli.analysis.experiments.trait.outputs import LEADING_ROWS, TRAIT_EFFECTS
from phylovision_cli.analysis.trait_check import unusable_traits
from phylovision_cli.inputs.matching.tree import prepare_tree, stars
from phylovision_cli.model.dataset import Dataset, Design, GeneSets, Variable
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.settings import ReportOptions, Settings
from phylovision_cli.report import page
from phylovision_cli.report.findings.summary import summarise
from tests.analysis.test_drift import inherited
from tests.outputs.card_numbers import trait_bar
from tests.outputs.findings_page import bars_of, cards_of, findings_markup, lengths, numbers, parse, part, words
from tests.support import EXAMPLE, analysed_dataset, refusal, sentences
from tests.trees import random_tree

N_CELLS, N_GENES = 300, 60
ODD_LEVEL = "<i>liver</i>"


def column(name, values):
    return Variable(name, pd.Series(values, dtype=None if np.asarray(values).dtype.kind == "f" else "category"))


def planted_tumour():
    """Return a dataset where G0 to G9 rise with `rate`, G10 to G19 in the liver, and G20 to G29 in the marked clade."""
    tree, random = random_tree(N_CELLS, 3, "real"), np.random.default_rng(0)
    rate, is_liver = inherited(tree, 1, 0.5, 0)[0], random.random(N_CELLS) < 0.3
    node, cells = np.abs(tree.leaf_count - 100).argmin(), np.arange(N_CELLS)
    in_clade = (cells >= tree.first_leaf[node]) & (cells < tree.first_leaf[node] + tree.leaf_count[node])
    log_rates = np.zeros((N_CELLS, N_GENES))
    log_rates[:, :30] = np.repeat([0.4 * rate, 0.8 * is_liver, 0.6 * in_clade], 10, axis=0).T
    # The last gene is most of each cell, so that the others' shares hardly move with the planted ones.
    counts = random.poisson(np.append(np.full(N_GENES - 1, 4), 5000) * np.exp(log_rates))
    variables = (
        column("rate", np.where(cells % 9 > 0, rate, np.nan)),
        column("site", np.where(is_liver, ODD_LEVEL, "lung")),
        column("mark", 3 * in_clade + random.normal(size=N_CELLS)),
        column("noise", random.normal(size=N_CELLS)),
        column("same", np.ones(N_CELLS)),
        column("rare", np.where(cells < 5, rate, np.nan)),
        column("wells", (cells % 60).astype(str)),
        Variable("remark", pd.Series(cells.astype(str), dtype=object)),
    )
    sets = GeneSets(pd.Index(["RATE", "LIVER", "CLADE"]), sparse.csr_array(np.eye(3, N_GENES // 10).repeat(10, axis=1)))
    expression = Expression(pd.Index([f"G{gene}" for gene in range(N_GENES)]), sparse.csc_array(counts))
    return Dataset(pd.Index(tree.leaf_names), tree, expression, sets, variables=variables)


@pytest.fixture(scope="module")
def tumour():
    return planted_tumour()


@pytest.fixture(scope="module")
def results(tumour):
    traits = ("noise", "mark", "rate", "site", "fitness", "same")
    return analysed_dataset(replace(tumour, variables=tumour.variables[:5]), trait=traits, min_module_size=N_GENES)


def only(results, *traits):
    """Return the results as if only these traits had been asked for."""
    rows = results.findings[TRAIT_EFFECTS]
    values = {**results.findings.values, TRAIT_EFFECTS: rows[rows["trait"].isin(traits)]}
    record = replace(results.record, options=results.record.options | {"trait": traits})
    return replace(results, findings=replace(results.findings, values=values), record=record)


def card_words(results):
    (card,) = (one for one in summarise(results).cards if one.question == "trait")
    return card.card.grade, card.part("answer").striptags(), card.part("reason").striptags()


def test_planted_genes_lead_their_trait_and_missing_values_are_left_out(results, tumour):
    table = results.findings[TRAIT_EFFECTS]
    assert list(table)[:8] == ["trait", "level", "kind", "name", "r", "r_kin", "p_value", "fdr"]
    assert list(table["trait"].unique()) == ["noise", "mark", "rate", "site", "fitness"]
    genes = table.query("kind == 'gene' and fdr < 0.01 and r > 0").fillna({"level": ""})
    found = genes.groupby(["trait", "level"])["name"].agg(set)
    assert found["rate", ""] == {f"G{gene}" for gene in range(10)}
    assert found["site", ODD_LEVEL] == {f"G{gene}" for gene in range(10, 20)}
    shares = pd.Series(tumour.expression.stored().toarray()[:, 0] / tumour.expression.depth)
    r = table.query("trait == 'rate' and name == 'G0'")["r"].item()
    assert r == pytest.approx(shares.corr(tumour.variables[0].values), abs=0.02)


@pytest.mark.parametrize(
    ("trait", "grade", "answer", "reason"),
    [
        ("rate", "supported", "RATE is higher where rate is high.", "It holds with kinship allowed for"),
        ("site", "supported", f"LIVER is higher where site is {ODD_LEVEL}.", "It holds with kinship allowed for"),
        ("mark", "suggestive", "is higher where mark is high.", "drift could give it"),
        ("noise", "no_sign", "Nothing clearly goes with noise.", "No correlation"),
    ],
)
def test_each_trait_gets_its_grade_and_reason(results, trait, grade, answer, reason):
    found = card_words(only(results, trait))
    assert found[0] == grade and answer in found[1] and reason in found[2]
    assert len(found[1].split()) <= 25 and sentences(only(results, trait), "trait", grade)


def test_the_table_grades_each_row_as_the_card_does(results):
    table = results.findings[TRAIT_EFFECTS]
    grades = table.fillna({"level": ""}).set_index(["trait", "level", "name"])["grade"].to_dict()
    for trait in ("rate", "site", "mark", "noise"):
        (card,) = (one.card for one in summarise(only(results, trait)).cards if one.question == "trait")
        assert all(grades[trait, bar.detail.level or "", bar.detail.name] == bar.grade for bar in card.rows)


def test_a_suggestive_trait_is_not_said_to_hold_beside_a_supported_one(results):
    grade, answer, reason = card_words(only(results, "mark", "rate"))
    assert grade == "supported" and "may be higher where mark is high" in answer
    assert reason.startswith("The finding on rate holds")


def with_effects(results, rows):
    return replace(results, findings=replace(results.findings, values={**results.findings.values, TRAIT_EFFECTS: rows}))


def test_a_weak_set_does_not_lead_a_strong_gene(results):
    rows = results.findings[TRAIT_EFFECTS].query("trait == 'rate'")
    rows = rows.assign(r=rows["r"].mask(rows["kind"] == "signature", 0.05))
    assert card_words(with_effects(results, rows))[1].startswith("G")


def test_the_card_does_not_claim_a_row_for_each_of_six_traits(results):
    rows = results.findings[TRAIT_EFFECTS].query("trait == 'noise'")
    rows = pd.concat([rows.assign(trait=f"noise {number}") for number in range(6)], ignore_index=True)
    assert card_words(with_effects(results, rows))[1].endswith("A leading correlation of the first five is shown.")


def test_the_rules_of_the_grades():
    rows = pd.DataFrame(
        [
            (0.3, 0.3, 0.001, 0.001, "clear"),
            (0.1, 0.05, 0.04, 0.001, "clear"),
            (0.3, 0.05, 0.5, 0.04, "between"),
            (0.3, 0.12, 0.5, 0.04, "plain"),
            (0.11, 0.09, 0.5, 0.04, "plain"),
            (0.3, np.nan, np.nan, 0.04, "plain"),
            (0.09, 0.0, 0.5, 0.001, ""),
            (0.3, 0.0, 0.5, 0.06, ""),
            (0.03, 0.2, 0.001, 0.001, ""),
        ],
        columns=["r", "r_kin", "fdr", "plain_fdr", "expected"],
    )
    assert list(standings(rows)) == list(rows["expected"])
    assert list(standings(rows[1:3])) == ["marginal", "between"]
    assert list(standings(rows.iloc[[1, -1]])) == ["marginal", ""]


def test_the_card_shows_the_tables_numbers_and_obeys_hide_and_label(results):
    options = ReportOptions(hide=("site",), label=("rate=spread",))
    html = page.report_page(results, options, "title")[0]
    findings = parse(findings_markup(html))
    card, table = cards_of(findings)["trait"], results.findings[TRAIT_EFFECTS]
    rows = bars_of(card)
    assert next(iter(rows)) == ("trait", "RATE", "rate") and len(rows) == 4
    assert words(part(card, "said")).startswith("RATE is higher where spread is high.")
    assert "same could not be tested" in words(findings) and b"liver" not in html
    scales = []
    for (_, name, other), row in rows.items():
        expected = trait_bar(table, name, other)
        assert numbers(row) == expected.printed
        scales.append(lengths(part(row, "bar"))["width"] / abs(expected.value))
    np.testing.assert_allclose(scales, scales[0], rtol=0.01)


def test_a_level_stays_text_on_the_card(results):
    (card,) = (one for one in summarise(only(results, "site")).cards if one.question == "trait")
    assert all(ODD_LEVEL not in card.part(name) for name in ("headline", "answer", "picture", "explore"))


def test_likeness_in_a_number_is_a_finding_only_for_a_trait(results):
    assert "rate" in sentences(only(results, "rate"), "metadata", "supported")
    assert "rate" not in sentences(only(results, "mark"), "metadata")


def test_without_a_tree_nothing_is_more_than_suggestive(tumour):
    results = analysed_dataset(replace(tumour, tree=None, variables=tumour.variables[:1]), trait=("rate",))
    table = results.findings[TRAIT_EFFECTS]
    assert table[["r_kin", "p_value", "fdr"]].isna().all(axis=None) and table["plain_fdr"].min() < 1e-6
    grade, answer, reason = card_words(results)
    assert grade == "suggestive" and "is higher where rate is high" in answer and "no lineage tree" in reason


def test_the_page_holds_every_passing_row_and_the_leaders_of_each_ranking():
    n_rows = 3 * LEADING_ROWS + 100
    fdr, r = np.where(np.arange(n_rows) < LEADING_ROWS + 50, 0.0499, 1), np.linspace(0, 0.9, n_rows)
    table = TRAIT_EFFECTS.empty().reindex(range(n_rows)).assign(trait="rate", kind="gene", r=r, fdr=fdr)
    held = TRAIT_EFFECTS.in_report(table)
    assert list(held.index) == [*range(LEADING_ROWS + 50), *range(n_rows - LEADING_ROWS, n_rows)]
    assert (held["fdr"] < 0.05).sum() == LEADING_ROWS + 50


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("Rate", {}, "no column has that name. There are 'rate'"),
        ("tissue_plasticity", {}, "no column has that name"),
        ("same", {}, "same value in every cell"),
        ("rare", {}, "a value in 5 cells"),
        ("wells", {}, "60 levels"),
        ("remark", {}, "free text"),
        ("module_1", {}, "computed from expression"),
        ("site", {"within": "site"}, "--within takes the same column"),
        ("fitness", {"skip": ("dynamics",)}, "skipped on request"),
    ],
)
def test_an_unusable_trait_is_refused_with_its_cause(tumour, name, settings, message):
    traits = ("rate", "site_plasticity", name)
    (found,) = unusable_traits(tumour, Settings(trait=traits, **settings)).values()
    assert found.startswith(f"--trait {name!r}: ") and message in found


def test_the_command_refuses_a_trait_before_the_analysis(tmp_path):
    assert "needs --expression" in refusal("run", *EXAMPLE[2:6], "--trait", "tissue", "-o", tmp_path / "r.html")


def test_in_a_forest_a_trait_must_vary_within_samples_but_may_be_the_time(tumour):
    clones, cells = np.arange(N_CELLS) // 5, pd.Index([f"c{cell}" for cell in range(N_CELLS)])
    forest = prepare_tree(stars(pd.Series(clones.astype(str), cells), "clone"), cells, Notes())
    animal, day = forest.clone_of_cell % 6, np.arange(N_CELLS) % 2
    labels = {"animal": animal, "drug": animal % 2, "day": day}
    variables = tuple(column(name, values.astype(str)) for name, values in labels.items())
    dataset = Dataset(cells, forest, tumour.expression, variables=variables, design=Design(time="day", times=day))
    (message,) = unusable_traits(dataset, Settings(trait=("day", "animal", "drug"))).values()
    assert message.startswith("--trait 'drug'") and "--compare and --replicate" in message


def test_many_clones_are_refused_as_clones_and_not_as_free_text(tumour):
    barcodes = Variable("barcode", pd.Series(np.arange(N_CELLS) // 5).astype(str).astype(object))
    dataset = replace(tumour, variables=(barcodes,), design=Design(clones="barcode"))
    (message,) = unusable_traits(dataset, Settings(trait=("barcode",))).values()
    assert "it names the clones" in message
