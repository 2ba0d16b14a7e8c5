import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from phylovision_cli.analysis.inheritance.sensitivity import DETECTABLE_SHARE, inherited_traits
from phylovision_cli.analysis.lineage.edits import (
    ALLELES,
    ANALYSIS,
    SUPPORT,
    SUPPORTED_BRANCHES,
    inner_branches,
    undivided_sizes,
)
from phylovision_cli.analysis.study import Study
from phylovision_cli.inputs.formats.dispatch import read_trees
from phylovision_cli.model.dataset import Characters, Dataset, Variable
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.settings import Settings
from phylovision_cli.report.findings.summary import summarise
from phylovision_cli.stats.edit_origins import MISCALL_COST, origins_of, without_miscalls
from phylovision_cli.stats.workers import Workers
from tests.support import DATA, FAST, analysed_dataset, contents, read, run, simulated_inputs, succeed
from tests.trees import every_shape, ladder, random_tree, seeds, small_trees, tree_of


def cells_under(tree, node):
    return range(tree.first_leaf[node], tree.first_leaf[node] + tree.leaf_count[node])


def slow_origins(tree, codes):
    def readers(node):
        return [cell for cell in cells_under(tree, node) if codes[cell] >= 0]

    def shares_an_edit(node):
        alleles = {codes[cell] for cell in readers(node)}
        return len(alleles) == 1 and alleles != {0} and not (tree.is_forest and node == 0)

    for node in range(tree.n_nodes):
        if shares_an_edit(node) and (node == 0 or not shares_an_edit(tree.parent[node])):
            cells, is_clone = readers(node), tree.parent[node] == (0 if tree.is_forest else -1)
            ancestor = tree.common_ancestor(cells[0], cells[-1])
            yield ancestor, codes[cells[0]], len(cells), len(cells) > 1 and not is_clone


def check_origins(tree, seed):
    random = np.random.default_rng(seed)
    codes = np.repeat(random.integers(3, size=tree.n_leaves), random.integers(1, 9, tree.n_leaves))[: tree.n_leaves]
    codes[1:][random.random(tree.n_leaves - 1) < random.random()] = -1
    for one in (tree, replace(tree, is_forest=True)):
        assert list(zip(*origins_of(one, codes), strict=True)) == list(slow_origins(one, codes))


@every_shape
def test_origins_on_every_shape(tree):
    for seed in range(5):
        check_origins(tree, seed)


@given(small_trees(30), seeds)
def test_origins_on_any_tree(tree, seed):
    check_origins(tree, seed)


def slow_least_cost(tree, codes):
    """Return the fewest origins plus weighted miscalls, trying every allele on every branch."""
    open_cost = np.zeros(tree.n_nodes)
    open_cost[tree.leaves] = codes > 0
    for node in range(tree.n_nodes - 1, -1, -1):
        read = [codes[cell] for cell in cells_under(tree, node) if codes[cell] >= 0]
        if not (tree.is_forest and node == 0):
            edited = [1 + MISCALL_COST * sum(one != allele for one in read) for allele in set(read) - {0}]
            open_cost[node] = min([open_cost[node], *edited])
        if node:
            open_cost[tree.parent[node]] += open_cost[node]
    return open_cost[0]


@every_shape
def test_the_miscalls_are_those_that_explain_the_readings_most_cheaply(tree):
    for seed in range(6):
        random = np.random.default_rng(seed)
        codes = np.repeat(random.integers(1, 7, 4), tree.n_leaves // 2 + 1)[seed : seed + tree.n_leaves]
        codes = np.where(random.random(tree.n_leaves) < 0.15, random.integers(-1, 7, tree.n_leaves), codes)
        for one in (tree, replace(tree, is_forest=True)):
            trusted = without_miscalls(one, codes)
            cost = len(origins_of(one, trusted).node) + MISCALL_COST * (trusted != codes).sum()
            assert cost == slow_least_cost(one, codes)


def analysed_with(tree, codes, **columns):
    codes = np.array(codes, dtype=np.int16)
    alleles = [[str(code + 1) for code in range(site.max())] for site in codes]
    characters = Characters([f"r{site}" for site in range(len(codes))], alleles, codes)
    variables = tuple(Variable(name, pd.Series(values)) for name, values in columns.items())
    return analysed_dataset(Dataset(pd.Index(tree.leaf_names), tree, variables=variables, characters=characters))


def said(results, place):
    return " ".join(re.sub("<[^>]*>", "", " ".join(one.html for one in summarise(results).at(place))).split())


# Two halves, each of a pair and a four.
TWELVE = tree_of([-1, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 4, 4, 5, 5, 6, 6, 6, 6])


def test_a_worked_example():
    results = analysed_with(
        TWELVE,
        [
            [1, 1, 1, -1, 1, 1, 0, 0, 0, 0, 0, 0],  # the first half
            [-1, -1, 1, 1, -1, -1, 1, 0, 2, 0, 0, 0],  # the first four, since the pair was not read
            [-1, -1, -1, -1, -1, -1, 1, 1, 1, 1, 1, 1],  # every cell that was read, which parts none
        ],
    )
    branches = results.findings[SUPPORTED_BRANCHES]
    assert branches[["n_cells", "site", "n_read"]].to_numpy().tolist() == [[6, "r0", 5], [4, "r1", 2]]
    assert results.findings[ALLELES]["n_origins"].tolist() == [1, 2, 1, 1]
    assert undivided_sizes(TWELVE, results.findings[SUPPORT]).tolist() == [2] * 2 + [4] * 4 + [6] * 6
    assert said(results, "CONTEXT").startswith(
        "Edits at 3 sites support 2 of the 6 inner branches, but 1 of those only with alleles that are also found"
    )
    assert said(results, "CONTEXT").endswith("has 6 cells. On average a cell lacks a reading at 31% of the sites.")


def test_an_edit_supports_its_branch_though_a_cell_deep_in_the_clade_is_misread():
    tree = ladder(12).canonical()
    results = analysed_with(tree, [[0] * 3 + [1] * 8 + [0]])
    branches = results.findings[SUPPORTED_BRANCHES]
    assert branches[["n_cells", "n_read", "n_miscalled"]].to_numpy().tolist() == [[9, 8, 1]]
    assert results.findings[ALLELES]["n_origins"].tolist() == [8]
    assert "support 1 of the 10 inner branches. " in said(results, "CONTEXT")


def test_in_a_forest_stems_are_no_branches_and_each_clone_has_its_own_sites():
    forest = replace(TWELVE, is_forest=True)
    results = analysed_with(forest, [[1] * 5 + [-1] * 7, [-1] * 6 + [1, 1, 0, 0, 0, 0]])
    assert results.findings.variable("missing_sites").values.tolist() == [0] * 5 + [1] + [0] * 6
    assert "support 1 of the 4 inner branches" in said(results, "CONTEXT")


def test_a_tree_that_no_edit_supports_could_show_nothing():
    tree, random = random_tree(300, 0, polytomy=0), np.random.default_rng(0)
    clades = [np.isin(np.arange(300), cells_under(tree, node)) for node in np.flatnonzero(inner_branches(tree))]
    trait = random.normal(size=300)
    resolved, unresolved = (analysed_with(tree, codes, trait=trait) for codes in (clades, np.zeros((3, 300))))
    plain = analysed_dataset(Dataset(pd.Index(tree.leaf_names), tree, variables=(Variable("trait", pd.Series(trait)),)))
    assert resolved.findings[DETECTABLE_SHARE] == plain.findings[DETECTABLE_SHARE] <= 0.3
    assert "trusting only the branches that an edit supports, even a strongly" in said(unresolved, "LIMIT")
    assert "support none of the 298 inner branches" in said(unresolved, "CONTEXT")


def test_drift_on_unsupported_branches_is_as_noise():
    pairs_and_fours = inner_branches(TWELVE) & (TWELVE.leaf_count < 6)
    traits = np.vstack([inherited_traits(TWELVE, pairs_and_fours, np.random.default_rng(seed)) for seed in range(80)])
    kept = 2 * 6 * 6 / (2 * 6 * 6 + 2 * 2 * 10 + 2 * 4 * 8)
    likeness = np.corrcoef(traits.T)
    assert traits.var() == pytest.approx(1, abs=0.03)
    assert [likeness[0, 1], likeness[0, 2]] == pytest.approx([kept, kept], abs=0.05)


def test_missing_sites_is_a_rival_and_needs_no_tree():
    codes = -(np.random.default_rng(1).random((20, 30)) < 0.3).astype(int)
    dataset = Dataset(pd.Index(map(str, range(30))), characters=Characters(list("r" * 20), [[]] * 20, codes))
    study = Study(dataset, Settings(), Workers(1), Notes())
    study.run(ANALYSIS)
    assert study.findings.variable("missing_sites").values.to_numpy() == pytest.approx(-codes.mean(axis=0))
    assert [rival.name for rival in study.rivals()] == ["missing_sites"]


def test_simulated_edits_change_nothing_else_and_are_found_where_they_arose(tiny, tmp_path):
    succeed("simulate", "-o", (folder := tmp_path / "in"), "--cells", 80, "--genes", 500, "--sets", 4, "--sites", 12)
    before, after = contents(tiny), contents(folder)
    changed = {str(name) for name in after if after[name] != before.get(name)}
    assert changed == {"characters.tsv", "truth_edits.tsv", "run.json"}
    output = run(tmp_path / "r.html", *simulated_inputs(folder), "--characters", folder / "characters.tsv", *FAST)
    truth, found = pd.read_csv(folder / "truth_edits.tsv", sep="\t"), output.table("supported_branches")
    keys = ["site", "allele", "n_cells"]
    assert len(found) > 20 and len(found.merge(truth[keys].drop_duplicates())) > 0.75 * len(found)
    assert f"support {found['node'].nunique()} of the" in output.summary
    again, _ = read(tree=folder / "tree.nwk", metadata=(output.folder / "cells.tsv",))
    assert "missing_sites" in output.table("cells") and "missing_sites" not in [one.name for one in again.variables]


def test_every_clone_of_a_simulation_has_edits(tmp_path):
    succeed("simulate", "-o", (folder := tmp_path / "in"), "--clones", 2, "--cells", 50, "--genes", 500, "--sites", 5)
    for tree in (folder / "trees").iterdir():
        dataset, _ = read(tree=tree, characters=str(folder / "characters.tsv"))
        assert dataset.characters.codes.shape == (5, 50)


def test_support_agrees_with_cassiopeias_ancestors(shared):
    """Its labels of inner nodes are their states. A node has more edits than its parent where some arose."""
    file = DATA / "characters" / "3432_NT_T1_tree.processed.tree"
    dataset, _ = read(tree=file, characters=str(DATA / "characters" / "3432_NT_T1_alleletable.txt"))
    (written,) = read_trees(file).values()
    states = {node: np.array(label.split("|")) for node, label in written.inner_names.items()}

    def clade(tree, node):
        return frozenset(tree.leaf_names[cell] for cell in cells_under(tree, node))

    theirs = {
        clade(written, node)
        for node, state in states.items()
        if node
        and written.leaf_count[node] > 1
        and (~np.isin(state, ["0", "-"]) & (states[written.parent[node]] == "0")).any()
    }
    origins = [origins_of(dataset.tree, site) for site in dataset.characters.codes]
    ours = {clade(dataset.tree, node) for one in origins for node in one.node[one.is_support]}
    # In five more it carries an edit up past cells that were not read at that site.
    assert ours < theirs and (len(ours), len(theirs)) == (111, 116)
