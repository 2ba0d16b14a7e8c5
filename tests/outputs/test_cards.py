"""The Findings page: its cards show the tables' numbers, stay short, and keep out what is hidden."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from phylovision_cli.analysis.inheritance.signatures.claims import plastic_card
from phylovision_cli.model.claim import Question
from phylovision_cli.model.dataset import Dataset, Variable
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.report import page
from phylovision_cli.report.findings.colours import GREY
from phylovision_cli.report.findings.palette import LEVEL_COLOURS
from phylovision_cli.report.findings.summary import Summary, summarise
from tests.outputs.card_numbers import CardNumbers
from tests.outputs.findings_page import bars_of, cards_of, findings_markup, lengths, numbers, parse, part, words
from tests.outputs.test_summary import changed
from tests.support import EXAMPLE, FAST, HOSTILE, ROOT, analysed, analysed_dataset, run, simulated_inputs, succeed
from tests.trees import random_tree, tree_of

QUESTIONS = {
    "example": ["inherited", "shifts", "expansions", "states", "moves", "plastic", "checks"],
    "barcoded": ["conditions", "fates", "early_genes", "shared_clones", "inherited", "plastic", "checks"],
    "tree_alone": ["expansions", "states", "moves", "checks"],
    "expression_alone": ["states", "pathways", "checks"],
    "no_modules": ["inherited", "checks"],
    "nothing_found": ["inherited", "states", "checks"],
}
every_run = pytest.mark.parametrize("name", QUESTIONS)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cards")
    succeed("simulate", "-o", folder / "in", "--cells", 300, "--genes", 500, "--sets", 4, "--sites", 12)
    return folder / "in"


@pytest.fixture(scope="module")
def tree_alone(small):
    """Return a run on a tree with edits, in each half of which cells move between two organs of their own."""
    cells = re.findall(r"cell-\d+", (small / "tree.nwk").read_text())
    codes = 2 * (np.arange(300) >= 150) + np.random.default_rng(0).integers(2, size=300)
    pd.DataFrame({"organ": np.array(["lung", "liver", "bone", "brain"])[codes]}, cells).to_csv(
        small.parent / "organs.csv"
    )
    given = ["-t", small / "tree.nwk", "-m", small.parent / "organs.csv", "--characters", small / "characters.tsv"]
    return run(small.parent / "tree.html", *given)


@pytest.fixture(scope="module")
def expression_alone(small):
    return run(small.parent / "expression.html", *EXAMPLE[:2], *EXAMPLE[4:], *FAST)


@pytest.fixture(scope="module")
def no_modules(small):
    return run(small.parent / "genes.html", *simulated_inputs(small)[:4], "--min-module-size", 400, *FAST)


@pytest.fixture(scope="module")
def nothing_found(small):
    """Return a run in which the cells are dealt at random to the tips of the tree."""
    newick = (small / "tree.nwk").read_text()
    dealt = iter(np.random.default_rng(0).permutation(re.findall(r"cell-\d+", newick)))
    (small.parent / "dealt.nwk").write_text(re.sub(r"cell-\d+", lambda _: next(dealt), newick))
    return run(small.parent / "nothing.html", *simulated_inputs(small, tree="../dealt.nwk"), *FAST)


@pytest.fixture
def drawn(monkeypatch):
    """Give a function that returns the Findings section for results and options."""
    monkeypatch.setattr("phylovision_cli.report.packs._genes", lambda *_: [])  # They are slow, and not on this page.
    return lambda results, **options: findings_markup(page.report_page(results, ReportOptions(**options), "title")[0])


def findings_of(output):
    return parse(findings_markup(output.page.read_bytes()))


def are_among_in_order(found, allowed):
    left = iter(allowed)
    return all(number in left for number in found)


def assert_drawn_to_scale(rows):
    """Check that the bars, ticks and ranges of one table lie where their values do, on one scale."""
    pairs = []
    for row, expected in rows:
        assert (part(row, "bar") is None) == (expected.value is None)
        assert (part(row, "tick") is None) == (expected.tick is None)
        assert (part(row, "range") is None) == (expected.range is None)
        if expected.value is not None:
            pairs.append((abs(expected.value), lengths(part(row, "bar"))["width"]))
        if expected.tick is not None:
            pairs.append((expected.tick, lengths(part(row, "tick"))["left"]))
        if expected.range is not None:
            span = lengths(part(row, "range"))
            pairs += zip(expected.range, (span["left"], span["left"] + span["width"]), strict=True)
    if pairs:
        values, places = np.array(pairs).T
        assert places.max() > 0
        np.testing.assert_allclose(places, values * places.max() / values.max(), atol=0.001)


@every_run
def test_every_bar_shows_the_numbers_of_its_table(name, request):
    output = request.getfixturevalue(name)
    tables, cards = CardNumbers(output), cards_of(findings_of(output))
    assert list(cards) == QUESTIONS[name]
    for question, card in cards.items():
        assert card.findall(".//table"), question
        for table in card.iter("table"):
            rows = {about: (row, tables.bar(question, *about)) for about, row in bars_of(table).items()}
            for about, (row, expected) in rows.items():
                assert numbers(row) == expected.printed, (about, words(row))
            assert_drawn_to_scale(rows.values())


@every_run
def test_every_number_in_a_cards_words_is_that_of_its_table(name, request):
    """Only one card gives the page its headline, so the others' headlines are asked for."""
    output = request.getfixturevalue(name)
    tables, findings, summary = CardNumbers(output), findings_of(output), summarise(output.results)
    for shown, (question, card) in zip(summary.cards, cards_of(findings).items(), strict=True):
        allowed, texts = tables.said(question, list(bars_of(card))), [part(card, "said"), part(card, "reason")]
        if shown is summary.lead:
            texts.append(part(findings, "headline"))
        elif question not in ("checks", "plastic") and card.get("data-grade") in ("supported", "suggestive"):
            texts.append(parse(shown.part("headline")))
        for text in texts:
            assert are_among_in_order(numbers(text), allowed), (words(text), allowed)
        for table in card.iter("table"):
            top = numbers(table.find("thead"))
            if " genes)" in words(table.find("thead")):
                assert top[:2] == allowed[1::-1], words(table)
                top = top[2:]
            if top:
                n_rows = sum(kind != "metadata" for kind, *_ in bars_of(table))
                assert top[0] == str(n_rows) and are_among_in_order(top[1:], allowed), (words(table), allowed)


@every_run
def test_findings_has_a_row_with_the_question_and_grade_of_each_bar(name, request):
    output = request.getfixturevalue(name)
    table = pd.read_csv(output.folder / "findings.tsv", sep="\t", dtype=str, keep_default_na=False)
    rows = set(table[["kind", "subject", "other", "question", "grade"]].itertuples(index=False, name=None))
    for question, card in cards_of(findings_of(output)).items():
        assert {(*about, question, row.get("class")) for about, row in bars_of(card).items()} <= rows
    places = table["question"].map(list(Question).index)
    assert places.is_monotonic_increasing


@every_run
def test_an_answer_has_at_most_25_words_and_a_card_at_most_five_bars(name, request):
    for card in cards_of(findings_of(request.getfixturevalue(name))).values():
        assert 0 < len("".join(part(card, "said").itertext()).split()) <= 25, words(part(card, "said"))
        assert 0 < len(bars_of(card)) <= 5


def test_plasticity_alone_gives_no_headline_and_says_that_a_wrong_tree_would_do_the_same(barcoded):
    (shown,) = [one for one in summarise(barcoded.results).cards if one.question is Question.PLASTIC]
    assert "wrong tree" not in shown.part("reason")
    claims = [one.claim for one in shown.statements]
    alone = replace(shown, card=plastic_card(barcoded.results, claims))
    assert alone.card.grade == "supported" and "wrong tree" in alone.part("reason")
    assert Summary([], [alone]).lead is None


def test_the_plastic_pathways_are_all_counted_though_few_are_shown(example, drawn):
    shares = {"heritability": 0.05, "h_low": 0.0, "h_high": 0.1}
    results = changed(example.results, "signatures", plastic=True, fdr_expression=0.001, **shares)
    card = cards_of(parse(drawn(results)))["plastic"]
    assert numbers(part(card, "said")) == ["47"] and numbers(card.find(".//thead")) == ["4", "48"]


def test_where_nothing_is_found_the_page_says_what_was_tested_and_what_could_have_been_seen(nothing_found):
    findings = findings_of(nothing_found)
    cards = cards_of(findings)
    assert "no clear sign of inheritance" in words(part(findings, "headline"))
    assert {card.get("data-grade") for card in cards.values()} == {"no_sign"}
    rows = nothing_found.table("findings")
    assert list(rows["grade"]) == ["untested" if kind == "limit" else "no_sign" for kind in rows["kind"]]
    tested = [str(nothing_found.table(name)["p_value"].count()) for name in ("genes", "signatures")]
    assert numbers(part(cards["inherited"], "said")) == tested
    share = nothing_found.results.findings.facts["detectable_share"]
    assert numbers(part(cards["inherited"], "reason")) == [f"{share:.0%}"]
    assert all(column in words(cards["states"]) for column in ("tissue", "cell_type", "stress"))


@pytest.mark.parametrize(
    ("name", "column"),
    [("example", "tissue"), ("example", "module_2"), ("barcoded", "cell_type"), ("tree_alone", "organ")],
)
def test_a_hidden_variable_leaves_no_trace_in_words_or_pictures(name, column, request, drawn):
    output = request.getfixturevalue(name)
    results, hidden = output.results, output.results.findings.variable(column)
    if hidden.kind == "categorical":
        traces = [column, *hidden.values.cat.categories]
    else:
        traces = [column, "/".join(output.table("module_genes").query("module == 2")["gene"][:2])]
    before, after = findings_markup(output.page.read_bytes()), drawn(results, hide=(column,))
    assert [trace for trace in traces if trace in before] == traces
    assert [trace for trace in traces if trace in after] == []
    backwards = replace(hidden, values=hidden.values[::-1].reset_index(drop=True))
    variables = tuple(backwards if one is hidden else one for one in results.findings.variables)
    assert drawn(replace(results, findings=replace(results.findings, variables=variables)), hide=(column,)) == after


def test_without_expression_the_top_pictures_do_not_depend_on_any_cells_expression(no_modules, drawn):
    results = no_modules.results
    backwards = Expression(results.expression.genes, sparse.csc_array(results.expression.stored().toarray()[::-1]))
    both = (results, replace(results, expression=backwards))
    first, second = (drawn(one) for one in both)
    assert 'data-ring="gene:' in first and first != second
    first, second = (drawn(one, report_expression=False) for one in both)
    assert not re.search('data-(ring|colour)="gene:', first) and "<circle" in first and first == second


def test_a_score_that_would_give_away_a_gene_is_not_drawn(expression_alone, drawn, monkeypatch):
    def colouring(**options):
        return parse(drawn(expression_alone.results, **options)).find(".//*[@id='top-pictures']").get("data-colour")

    labels = ("tissue", "cell_type", "stress")
    family, _, leader = colouring(hide=labels, report_expression=False).partition(":")
    assert family == "signature"
    monkeypatch.setattr("phylovision_cli.report.payload.withheld_scores", lambda _: {(family, leader)})
    assert colouring(hide=labels, report_expression=False) != colouring(hide=labels) == f"signature:{leader}"


def test_hostile_names_stay_text(hostile, example):
    findings, usual = findings_of(hostile), findings_of(example)
    assert {one.tag for one in findings.iter()} <= {one.tag for one in usual.iter()}
    assert {name for one in findings.iter() for name in one.attrib} <= {
        name for one in usual.iter() for name in one.attrib
    }
    assert not [one for one in findings.iter("b") if one.text == "x"]
    cards = cards_of(findings).values()
    in_bars = " ".join(words(row) for card in cards for row in bars_of(card).values())
    assert all(name in in_bars and name in words(part(findings, "colour-key")) for name in HOSTILE[:2])
    assert all(name in words(part(findings, "facts")) for name in HOSTILE)
    assert {text for card in cards for about in bars_of(card) for text in about} & set(HOSTILE)


def many_clones(n_clones):
    parents = [-1, *(parent for clone in range(n_clones) for parent in (0, *[1 + 4 * clone] * 3))]
    return replace(tree_of(parents), is_forest=True)


@pytest.mark.parametrize("make_tree", [many_clones, lambda n: random_tree(n, 0)], ids=["clones", "one tree"])
def test_30_states_in_5000_clones_or_tips_make_a_page_of_bounded_size(make_tree, drawn):
    tree, random = make_tree(5000), np.random.default_rng(0)
    usual = np.arange(tree.n_leaves) // 6 % 30
    codes = np.where(random.random(tree.n_leaves) < 0.7, usual, random.integers(30, size=tree.n_leaves))
    states = pd.Series([f"A state with a rather long name, S{code}" for code in codes], dtype="category")
    embeddings = {"map": random.normal(size=(tree.n_leaves, 2))}
    dataset = Dataset(pd.Index(tree.leaf_names), tree, variables=(Variable("state", states),), embeddings=embeddings)
    markup = drawn(analysed_dataset(dataset))
    findings = parse(markup)
    assert len(markup.encode()) < 350_000 and len(findings.findall(".//figure")) == 2
    assert "22 others" in words(part(findings, "colour-key"))
    assert "top 4 of 30" in words(findings)
    assert all(len(bars_of(card)) <= 5 for card in cards_of(findings).values())


def test_a_route_is_not_said_to_be_expected_zero_times():
    tree = random_tree(200, 0)
    codes = np.arange(200) // 10 * 2 + np.where(np.arange(200) < 40, np.arange(200) % 2, 0)
    results = analysed(tree, {"site": np.array([f"S{code}" for code in codes])})
    (card,) = (one for one in summarise(results).cards if one.question == "moves")
    assert 0 < min(bar.tick for bar in card.card.pairs) < 0.5
    assert "vs <1" in card.part("picture").striptags() and "vs 0" not in card.part("picture")


def test_a_level_has_the_colour_that_the_browser_gives_it():
    scripts = ROOT / "templates" / "js" / "core"
    palette = re.search(r"const PALETTE = \[(.*?)\];", (scripts / "categories.js").read_text(), re.DOTALL)[1]
    assert tuple(re.findall(r"#\w{6}", palette)) == LEVEL_COLOURS
    assert f'MISSING = "{GREY}"' in (scripts / "colours.js").read_text()
