"""Changes of copy number are found on their branches, named truthfully, and never called programs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import stats

from phylovision_cli.analysis.inheritance.copy_number.outputs import COPY_NUMBER
from phylovision_cli.analysis.inheritance.copy_number.positions import place_genes
from phylovision_cli.analysis.inheritance.copy_number.stage import ANALYSIS, search
from phylovision_cli.analysis.inheritance.modules.compare import PROGRAMS
from phylovision_cli.analysis.study import Study
from phylovision_cli.batch.cohort import cohort_sentences, compare_clones
from phylovision_cli.model.analysis import Cohort
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import Table
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.messages import NotApplicable, Notes
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import ReportOptions, Settings
from phylovision_cli.report.findings.summary import summarise
from phylovision_cli.report.visible import visible_results, without_hidden
from phylovision_cli.stats.clade_levels import MOST_CLADES, Clades
from phylovision_cli.stats.copy_number import best_run, bin_scores, even_bins
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.workers import SERIAL
from tests import changed_clone
from tests.changed_clone import GAINED, LOST, N_CELLS, clones, dataset_of, on, program_genes, some_genes, table_of
from tests.outputs.card_numbers import CardNumbers
from tests.outputs.findings_page import bars_of, cards_of, findings_markup, numbers, parse, part, words
from tests.support import random_expression, read
from tests.trees import ladder


@pytest.fixture(scope="module")
def tumour(runs):
    return changed_clone.tumour(runs)


def study_of(dataset, **settings):
    return Study(dataset, Settings(threads=1, **settings), SERIAL, Notes())


def changes_in(dataset, **settings):
    """Return each change as its name, its first cell and its number of cells."""
    (study := study_of(dataset, **settings)).run(ANALYSIS)
    table = study.findings[COPY_NUMBER]
    return {(row.name, dataset.tree.first_leaf[row.node], row.n_cells) for row in table.itertuples()}


def named(genes, ids=None):
    return replace(random_expression(3, len(genes)), genes=pd.Index(genes), ids=None if ids is None else pd.Index(ids))


def test_the_sums_of_clades_are_those_of_the_dense_residuals():
    half = Variable("half", pd.Series(np.arange(64) % 3 == 0).astype(str).astype("category"))
    dataset = replace(dataset_of(tree=changed_clone.balanced_tree(64)), variables=(half,))
    study = study_of(dataset, within="half")
    levels, tree = search(study).levels, dataset.tree
    counts = dataset.expression.stored().toarray()
    shares = (counts / counts.sum(axis=1, keepdims=True))[:, levels.genes]
    shares = np.minimum(shares, shares.mean(axis=0) + 4 * shares.std(axis=0))
    design = np.column_stack([study.depth.T, pd.get_dummies(half.values)]).astype(float)
    relative = shares / shares.mean(axis=0)
    residuals = relative - design @ np.linalg.lstsq(design, relative)[0]
    first, size = (values[levels.clades.searched] for values in (tree.first_leaf, tree.leaf_count))
    slow = [residuals[start : start + n].sum(axis=0) for start, n in zip(first, size, strict=True)]
    assert len(slow) == 6
    np.testing.assert_allclose(levels.between(first, first + size), slow, atol=1e-3)
    np.testing.assert_allclose(levels.sd, residuals.std(axis=0), rtol=1e-4)
    weights = levels.weights[:50] ** 2
    np.testing.assert_allclose(levels.cell_scores(slice(50)), residuals[:, :50] @ weights / weights.sum(), atol=1e-5)


def test_bins_and_runs_are_scored_as_a_slow_loop_scores_them():
    random = np.random.default_rng(0)
    sums, weights = random.normal(size=(3, 200)), random.uniform(0.5, 2, 200)
    sums[1, 60:120] += 3
    strata, edges = [np.arange(0, 200, 2), np.arange(1, 200, 2)], even_bins(np.arange(200) >= 87, 10)
    assert 87 in edges and set(np.diff(edges)) <= {9, 10, 11}
    slow = []
    for row in sums:
        u = np.empty(200)
        for genes in strata:
            u[genes] = stats.norm.ppf((stats.rankdata(row[genes]) - 0.5) / 100)
        bins = np.array(
            [u[one] @ weights[one] / np.linalg.norm(weights[one]) for one in np.split(np.arange(200), edges[1:-1])]
        )
        slow.append(np.clip((bins - np.median(bins)) / max(1, 1.48 * stats.median_abs_deviation(bins)), -3, 3))
    np.testing.assert_allclose(scores := bin_scores(sums, strata, weights, edges), slow, atol=1e-6)
    runs = [slice(start, stop) for start in range(20) for stop in range(start + 4, 21)]
    assert best_run(scores) == max(
        runs, key=lambda run: max(abs(row[run].sum()) / len(row[run]) ** 0.5 for row in slow)
    )


def test_the_searched_clades_are_bounded_and_reach_down_a_long_spine():
    spine, many = ladder(3000), clones([12] * 500)
    sizes = spine.leaf_count[Clades(spine, Groups.single(3000)).searched]
    assert len(sizes) < 150 and sizes.min() == 10 and sizes.max() == 2990
    assert len(Clades(many, Groups.single(6000)).searched) == MOST_CLADES


@pytest.mark.parametrize("logged", [False, True])
def test_changes_are_placed_on_their_branches_and_named(logged):
    q_start = on("2q") & (np.cumsum(on("2q")) <= 60)
    planted = [
        (GAINED, on("1q"), 1.5),
        (LOST, on("3"), 0.5),
        (slice(0, 16), q_start, 0.5),
        (slice(224, 256), on("1q"), 2),
    ]
    dataset = dataset_of(planted)
    if logged:
        dataset = replace(dataset, expression=Expression(dataset.expression.genes, dataset.expression.logs(), "logged"))
    expected = {("1q gain", 0, 64), ("chr3 loss", 128, 32), ("partial 2q loss", 0, 16), ("1q gain", 224, 32)}
    assert changes_in(dataset) == expected


def test_a_second_gain_within_a_clade_does_not_make_the_other_cells_seem_to_lose():
    dataset = dataset_of([(GAINED, on("1q"), 1.5), (slice(16), on("1q"), 3)])
    ((name, first_cell, n_cells),) = changes_in(dataset)
    assert name.endswith("gain") and first_cell == 0 and n_cells in (16, 64)


def test_a_change_in_one_side_of_the_root_is_only_higher_or_lower():
    assert changes_in(dataset_of([(slice(128), on("1q"), 1.5)])) in ({("1q higher", 0, 128)}, {("1q lower", 128, 128)})


def crowded():
    spacing = place_genes(dataset_of().expression)[1]["spacing"].reindex(range(len(some_genes())))
    return (spacing < spacing.quantile(0.25)).to_numpy()


@pytest.mark.parametrize(
    "planted",
    [
        lambda: (GAINED, np.random.default_rng(0).random(len(some_genes())) < 0.3, 3),
        lambda: (GAINED, np.ones(len(some_genes())), 0.3),
        lambda: (GAINED, crowded(), 1.5),
        lambda: (slice(None), on("1q"), 2),
        lambda: (slice(2), on("1"), 6),
    ],
    ids=["scattered genes", "depth", "crowded regions", "all cells", "two cells"],
)
def test_what_is_no_change_on_a_branch_is_not_reported(planted):
    assert changes_in(dataset_of([planted()])) == set()


def test_given_positions_outrank_the_tables_and_a_tight_cluster_is_no_change():
    place = np.arange(len(some_genes()))
    loci = pd.DataFrame({"chromosome": (place % 9).astype(str), "start": 100.0 * place})
    run = (place % 9 == 4) & (place < 900)
    dataset = dataset_of([(GAINED, run, 2)])
    spread, tight = (
        changes_in(replace(dataset, expression=replace(dataset.expression, loci=one)))
        for one in (loci, loci.assign(start=loci["start"].mask(run, place)))
    )
    assert spread == {("partial chr4 gain", 0, 64)} and tight == changes_in(dataset) == set()


def test_a_clone_is_compared_with_the_other_clones_of_its_sample():
    animal = Variable("animal", pd.Series(np.repeat(["A", "B"], 120), dtype="category"))
    dataset = dataset_of([(slice(120), on("1q"), 1.5), (slice(140, 160), on("3"), 0.5)], clones([20] * 12))
    assert changes_in(replace(dataset, variables=(animal,))) == {("chr3 loss", 140, 20)}


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda data: replace(data, expression=replace(data.expression, kind="centred")), "centred"),
        (lambda data: replace(data, expression=random_expression(N_CELLS, 2100)), "2,000 genes .* has 0"),
        (lambda data: replace(data, tree=clones([4] * 64)), "clone of 10 cells"),
    ],
)
def test_unfit_data_are_left_out_with_the_reason(change, why):
    with pytest.raises(NotApplicable, match=why):
        search(study_of(change(dataset_of())))


def test_genes_are_placed_by_any_of_their_names():
    genome, placed = place_genes(
        named(["CPSF3L", "ENSG00000136997.21", "mine", "GFP"], ["", "", "ENSG00000141510", ""])
    )
    assert genome == "human" and dict(placed["chromosome"] + placed["arm"]) == {0: "1p", 1: "8q", 2: "17p"}
    mouse = table_of("mouse")["symbol"].drop_duplicates()[::20]
    for symbols in (mouse, mouse.str.upper()):
        genome, placed = place_genes(named(symbols))
        assert genome == "mouse" and set(placed["chromosome"]) == {*map(str, range(1, 20)), "X"}
    with pytest.raises(NotApplicable, match="not human or mouse"):
        place_genes(named([*mouse, "RT1-A1", "RT1-Ba", "RT1-Db1"]))


def test_positions_are_read_from_var(tmp_path):
    var = pd.DataFrame(
        {"Chromosome": ["chr2", "X", None, "chr2", "1", "chrY"], "start": [9, 5, 1, 3, np.nan, 1]}, list("FEDCBA")
    )
    cells = pd.DataFrame(index=[f"c{cell}" for cell in range(30)])
    AnnData(np.random.default_rng(0).poisson(5, (30, 6)), cells, var).write_h5ad(tmp_path / "x.h5ad")
    expression = read(expression=tmp_path / "x.h5ad")[0].expression
    genome, placed = place_genes(expression)
    assert genome == "given" and list(expression.genes[placed.index] + placed["chromosome"]) == ["C2", "F2", "EX"]


def test_a_change_explains_its_own_genes_and_no_others(tumour):
    changes, genes = tumour.table("copy_number", "name"), tumour.table("genes", "gene").query("fdr <= 0.05")
    assert dict(changes["log2_fold"]) == pytest.approx({"1q gain": 1, "chr3 loss": -1}, abs=0.15)
    assert dict(changes["n_genes_explained"]) == dict(genes["copy_number"].value_counts())
    gained, scattered = (genes[genes.index.isin(some_genes()["symbol"][mask])] for mask in (on("1q"), program_genes()))
    assert len(gained) > 50 and (gained["copy_number"] == "1q gain").mean() > 0.9
    assert ((gained["rival"] == "copy_number_change") & (gained["rival_fdr"] < 0.01)).mean() > 0.9
    assert len(scattered) > 30 and scattered["copy_number"].isna().all()
    carriers = tumour.table("cells")["copy_number_change"].value_counts()
    assert dict(carriers) == {"none found": 160, "1q gain": 64, "chr3 loss": 32}


def test_modules_pathways_and_shifts_that_are_only_a_change_are_called_that(tumour):
    modules, findings = tumour.table("modules"), tumour.table("findings")
    gained = modules.set_index("copy_number").loc["1q gain"]
    assert not gained["coherent"] and modules["coherent"].sum() == 1 and "One gene program" in tumour.summary
    (row,) = findings.query("kind == 'module_copy_number' and other == '1q gain'").itertuples()
    assert row.subject == gained["variable"] and row.sentence.startswith("Copy number of 1q, a module of")
    assert row.grade == "suggestive" and "is not a program" in row.sentence
    for table, name in (("signatures", "signature"), ("shifts", "name")):
        rivals = tumour.table(table, name)["rival"]
        assert rivals["ON_1Q"] == "copy_number_change" != rivals["SCATTERED"]
    assert set(findings.query("subject == 'ON_1Q'")["grade"]) == {"suggestive"}


def test_the_card_shows_the_numbers_of_the_tables_and_its_limits(tumour):
    card, tables = cards_of(parse(findings_markup(tumour.page.read_bytes())))["genetic"], CardNumbers(tumour)
    ((about, row),) = bars_of(card).items()
    assert numbers(row) == tables.bar("genetic", *about).printed
    assert numbers(part(card, "said")) == tables.said("genetic", [about])
    assert words(part(card, "said")).endswith("A clade of 64 cells seems to have gained 1q.")
    assert len(words(part(card, "said")).split()) <= 25
    assert all(limit in words(part(card, "reason")) for limit in ("RNA", "all cells", "other mutations"))
    first, second = (box.get("style") for box in part(card, "tiles").findall("i"))
    assert "height:25.0%" in first and "height:12.5%" in second
    assert "Copy number and unrecorded" not in tumour.summary


@pytest.mark.parametrize(("n_high", "is_marked"), [(64, True), (32, False)])
def test_a_change_is_said_to_mark_a_programs_top_clade_only_if_they_have_the_same_cells(n_high, is_marked, tumour):
    results, column = tumour.results, tumour.table("modules").query("coherent")["variable"].item()
    gained = tumour.table("cells")["copy_number_change"] == "1q gain"
    score = (gained & (gained.cumsum() <= n_high)).astype(float)
    variables = tuple(replace(one, values=score) if one.name == column else one for one in results.findings.variables)
    summary = summarise(replace(results, findings=replace(results.findings, variables=variables)))
    (card,) = (one for one in summary.cards if one.question == "genetic")
    assert ("The top-scoring clade of" in card.part("answer")) == is_marked
    assert ("the 64 of the top-scoring clade" in card.part("picture")) == is_marked
    assert len(card.part("answer").striptags().split()) <= 25


def test_without_a_change_the_card_does_not_deny_a_genetic_cause(tumour):
    (study := study_of(dataset := dataset_of())).run(ANALYSIS)
    findings = replace(study.findings, planned=(ANALYSIS,))
    results = Results(dataset.cells, dataset.tree, dataset.expression, findings, tumour.results.record)
    (shown,) = summarise(visible_results(results, ReportOptions())).cards
    assert shown.card.grade == "no_sign" and "does not rule out a genetic cause" in shown.part("answer")
    assert len(shown.part("picture")) < 20_000 and not findings.variables


def test_hidden_changes_leave_no_trace_and_are_still_no_program(tumour):
    summary = summarise(visible_results(tumour.results, ReportOptions(hide=("copy_number_change",))))
    said = " ".join([*summary.as_table()["sentence"], *(shown.part("picture") for shown in summary.cards)])
    assert "genetic" not in [shown.question for shown in summary.cards] and "a hidden column" in said
    assert "1q" not in said and "chr3" not in said and "in one program" in summary.cards[0].part("answer")


def test_a_change_that_recurs_in_a_batch_is_not_a_program(tumour):
    tables, options = tumour.results.findings.every(Table), tumour.results.record.options
    made = compare_clones(Cohort(dict.fromkeys("AB", tables), options))
    assert list(made[PROGRAMS].query("copy_number == '1q gain'")["n_coherent"]) == [0]
    made[PROGRAMS] = made[PROGRAMS].dropna(subset="copy_number")
    said = " ".join(one.html for one in cohort_sentences(made, options, of_conditions=False))
    assert "mostly copy number" in said and "inherited program" not in said
    assert without_hidden(made, "copy_number_change".__eq__)[PROGRAMS]["copy_number"].isna().all()
