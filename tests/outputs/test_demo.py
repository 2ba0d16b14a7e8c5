"""The tumour of `make demo` has every card that one tumour can have, and each tells what was planted."""

import shlex

import pandas as pd
import pytest

from phylovision_cli.report.findings.summary import summarise
from tests.support import ROOT, analysed_dataset, read, refusal, succeed

OF_ONE_TUMOUR = ["trait", "inherited", "genetic", "shifts", "expansions", "states", "moves", "plastic", "checks"]


def demo_commands():
    """Return the arguments of each command in the Makefile's rule `demo`."""
    rule = (ROOT / "Makefile").read_text().split("\ndemo:")[1].split("\n\n")[0]
    return [shlex.split(line)[1:] for line in rule.replace("\\\n", " ").splitlines()[1:]]


def test_the_demo_has_every_card_of_a_tumour_and_each_is_true(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate, run = demo_commands()
    succeed(*simulate)
    given, inputs = dict(zip(run[1::2], run[2::2], strict=False)), tmp_path / "demo" / "inputs"
    files = {flag: tmp_path / given[flag] for flag in ("-e", "-t", "-m", "-s")}
    dataset, _ = read(expression=files["-e"], tree=files["-t"], metadata=(files["-m"],), signatures=(files["-s"],))
    results = analysed_dataset(dataset, trait=(given["--trait"],))
    cards = {one.question: one.card for one in summarise(results).cards}
    assert list(cards) == OF_ONE_TUMOUR and "Simulated" in given["--title"]
    assert [name for name, card in cards.items() if card.grade != "supported"] == ["expansions", "checks"]

    cells = pd.read_csv(inputs / "truth_cells.tsv", sep="\t", index_col="cell").loc[results.cells]
    genes = pd.read_csv(inputs / "truth_genes.tsv", sep="\t", index_col="gene")
    programs = {
        one.module.column: genes["program"][one.module.genes].mode().item()
        for one in cards["inherited"].modules
        if one.module.is_coherent
    }
    assert sorted(programs.values()) == ["heritable_a", "heritable_b", "heritable_c", "switch"]
    with_trait = [bar.about.subject for bar in cards["trait"].rows if bar.grade == "supported"]
    assert [programs.get(name, name) for name in with_trait] == ["heritable_a", "PLANTED_HERITABLE_A"]

    def n_misplaced(node, truth):
        first = results.tree.first_leaf[node]
        inside = cells[truth].iloc[first : first + results.tree.leaf_count[node]]
        return (~inside).sum() + cells[truth].sum() - inside.sum()

    (change,), (shift,), (expansion,) = cards["genetic"].named, cards["shifts"].rows, cards["expansions"].rows
    assert change.row.name == f"chr{genes['chromosome'][genes['gained']].iloc[0]} gain"
    assert n_misplaced(change.row.node, "has_gain") == n_misplaced(expansion.detail.node, "fast_clade") == 0
    assert shift.about.subject == "PLANTED_SWITCH" and n_misplaced(shift.detail[0].node, "fast_clade") <= 1
    assert cards["states"].overall.variable == "column:tissue"
    assert [bar.levels for bar in cards["moves"].pairs if bar.grade != "no_sign"] == [("lung", "lymph node")]
    not_inherited = {"PLANTED_PROGENITOR", "PLANTED_FATE_A", "PLANTED_FATE_B", "PLANTED_PLASTIC"}
    assert {bar.about.subject for bar in cards["plastic"].rows} <= not_inherited


@pytest.mark.parametrize(("more", "why"), [(["--clones", 2], "one tumour"), (["--format", "tsv"], "positions")])
def test_a_metastatic_tumour_is_one_clone_with_placed_genes(more, why, tmp_path):
    assert why in refusal("simulate", "--metastatic", *more, "-o", tmp_path / "tumour")
