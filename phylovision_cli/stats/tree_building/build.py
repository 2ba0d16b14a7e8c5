"""Builds a dated tree from a character matrix, in five steps.

1. Cells with the same readings become one genotype (`genotypes.py`).
2. The sites' rates and the alleles' priors are estimated (`recorder.py`).
3. Average linkage gives a first binary tree (`start.py`).
4. Clades are moved to likelier branches (`regraft.py`), and dates and priors renewed (`draft.py`), for many rounds.
5. The cells are put back, and the branches that no edit supports are collapsed (`stats/edit_origins.py`).
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import UNEDITED
from phylovision_cli.model.tree import Tree, collapse_edges
from phylovision_cli.stats.edit_origins import supporting_origins
from phylovision_cli.stats.tree_building.draft import Draft
from phylovision_cli.stats.tree_building.genotypes import distinct_genotypes
from phylovision_cli.stats.tree_building.recorder import Recorder
from phylovision_cli.stats.tree_building.regraft import regraft
from phylovision_cli.stats.tree_building.start import first_pairs
from phylovision_cli.stats.workers import random_stream

MISCALL = 3e-3
"""This is the probability that a reading is wrong."""
_LAST_MISCALL = 1e-5
"""The search ends with this probability instead, so that it does not leave as miscalls what a move could explain."""
_FEWEST_ROUNDS, _MOST_ROUNDS = 60, 300
_READINGS_IN_ALL_ROUNDS = 2.4e7
_ROUNDS_OF_ALL_CLONES, _FEWEST_AMONG_MANY = 3500, 20
_COOLING_SHARE = 0.8
_FIRST_HEAT = 0.5
_CUT_WHILE_WARM, _CUT_WHEN_COLD = 0.4, 0.16
_ROUNDS_BETWEEN_DATINGS = 3
_LAST_DATINGS = 3


def rounds_for(n_readings: int, n_clones: int = 1) -> int:
    """Return the number of rounds that each clone's search gets, given the readings of all clones.

    It is lower the more readings there are. It is also lower among many clones, since a round has a fixed cost.
    """
    by_readings = int(np.clip(_READINGS_IN_ALL_ROUNDS / max(n_readings, 1), _FEWEST_ROUNDS, _MOST_ROUNDS))
    return min(by_readings, max(_ROUNDS_OF_ALL_CLONES // n_clones, _FEWEST_AMONG_MANY))


def build_tree(
    codes: Array,
    cells: Sequence[str],
    *,
    most_rounds: int = _MOST_ROUNDS,
    on_progress: Callable[[int, int], None] | None = None,
) -> Tree:
    """Return the dated tree of two cells or more, given their codes as sites × cells, as `Characters` has them.

    The root is the cells' common ancestor, and every cell lies at depth 1. An edit supports every inner branch, so
    cells that no edit divides give a star. The tree is the same whatever the order of the cells or of the sites, and
    however the alleles are numbered. `on_progress` is told the rounds that are done, and their total.
    """
    is_edited = codes > UNEDITED
    has_edit, codes = is_edited.any(axis=0), codes[is_edited.any(axis=1)]
    if not has_edit.any():
        return star(cells)
    names = np.array(cells, dtype=object)
    genotypes, genotype_of_cell = distinct_genotypes(codes[:, has_edit], list(names[has_edit]))
    recorder, random = Recorder.estimated_from(genotypes), random_stream(0, "tree building")
    draft = Draft(recorder, first_pairs(recorder, random))
    # A few genotypes have few trees to try.
    rounds = min(most_rounds, rounds_for(genotypes.size), 2 * (len(genotypes) - 2))
    _search(draft, np.bincount(genotype_of_cell), rounds, random, on_progress)

    # Nothing ties a cell without an edit to any clade, so it hangs from the founder.
    hosts = np.full(len(cells), draft.founder)
    hosts[has_edit] = genotype_of_cell
    tree = _with_cells(draft, hosts, cells)
    place = {name: index for index, name in enumerate(cells)}
    return _with_supported_branches(tree, codes[:, [place[name] for name in tree.leaf_names]]).canonical()


def star(cells: Sequence[str]) -> Tree:
    """Return the tree in which every cell hangs from the root, by a branch of length 1."""
    parent = np.append(-1, np.zeros(len(cells), dtype=np.int64))
    return Tree(parent, np.append(0.0, np.ones(len(cells))), tuple(cells)).canonical()


def _search(
    draft: Draft,
    copies: Array,
    rounds: int,
    random: np.random.Generator,
    on_progress: Callable[[int, int], None] | None,
) -> None:
    """Improve the draft by simulated annealing: moves are noisy and miscalls cheap at first, and less so each round."""
    draft.read_tips(MISCALL)
    for done in range(rounds):
        warmth = max(1 - done / (_COOLING_SHARE * rounds), 0)
        if done % _ROUNDS_BETWEEN_DATINGS == 0:
            ancestors = draft.infer_ancestors()
            draft.date(ancestors)
            draft.recorder = draft.recorder.given_origins(ancestors.arisen)
            draft.read_tips(_LAST_MISCALL * (MISCALL / _LAST_MISCALL) ** warmth)
        share = _CUT_WHILE_WARM if warmth else _CUT_WHEN_COLD
        regraft(draft, ancestors.state, copies, share, _FIRST_HEAT * warmth, random)
        if on_progress:
            on_progress(done + 1, rounds)
    draft.read_tips(MISCALL)
    for _ in range(_LAST_DATINGS):
        draft.date(draft.infer_ancestors())


def _with_cells(draft: Draft, hosts: Array, cells: Sequence[str]) -> Tree:
    """Return the draft as a tree of cells, each hanging from the node that `hosts` gives.

    Cells of one genotype parted at some time since it left its sister, which is taken to be half way.
    """
    time = np.append(draft.time, np.ones(len(cells)))
    time[: draft.n_tips] = (1 + time[draft.parent[: draft.n_tips]]) / 2
    parent = np.append(draft.parent, hosts)
    length = time - time[parent]
    parent[draft.founder] = -1
    tree = Tree.from_parents(parent, length, [""] * draft.n_nodes + list(cells))
    return tree.pruned(np.ones(len(cells), dtype=bool))


def _with_supported_branches(tree: Tree, codes: Array) -> Tree:
    """Collapse the inner branches that no edit supports, and scale the rest so that the cells lie at depth 1."""
    is_supported = np.zeros(tree.n_nodes, dtype=bool)
    for site in codes:
        is_supported[supporting_origins(tree, site).node] = True
    tree = collapse_edges(tree, ~is_supported)
    return replace(tree, length=tree.length / tree.depth.max())
