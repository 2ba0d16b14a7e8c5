"""Decides which cells the recorder's edits can place, and builds their tree, or a tree for each clone."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from phylovision_cli.inputs.parts import WrittenTree
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import LEAST_CELLS, UNEDITED, UNREAD, Characters
from phylovision_cli.model.messages import Notes, TooSmall, UserError, counted
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.tree_building.build import build_tree, rounds_for, star

Advance = Callable[[int, int], None]
"""Such a function is told how much of a long step is done, and its total."""

LEAST_SITES = 3
"""Building a tree needs this many sites. With fewer, a clade cannot be told from cells edited alike by chance."""
_LEAST_READ_TOGETHER = 0.25
_MOST_STRANGERS = 0.1
_OTHERWISE = "Give a tree with -t, or go on without one with --no-build-tree."


def built_tree(
    characters: Characters, cells: pd.Index, labels: pd.Series | None, notes: Notes, advance: Advance | None
) -> WrittenTree:
    """Build the tree of these cells from their edits, or a forest if `labels` gives each cell's clone or "".

    The tree lacks the cells that the edits cannot place.
    """
    if labels is None:
        return _one_tree(characters, cells, notes, advance)
    return _tree_for_each_clone(characters, labels, notes, advance)


def _one_tree(characters: Characters, cells: pd.Index, notes: Notes, advance: Advance | None) -> WrittenTree:
    """Build the tree of those cells that the edits can place, or raise a UserError that says why there is none."""
    is_read, is_placed = (characters.codes != UNREAD).any(axis=0), _of_main_clone(characters.codes)
    n_strangers = int((is_read & ~is_placed).sum())
    if n_strangers > _MOST_STRANGERS * is_read.sum():
        raise UserError(
            f"--characters: the cells seem to be of several clones, as {n_strangers:,} of the {is_read.sum():,} were "
            "read at other sites than the rest. Name the column of clones with --clones, or choose one with --where."
        )
    codes = characters.codes[:, is_placed]
    if (n_sites := _count_sites(codes)) < LEAST_SITES:
        raise TooSmall(
            f"--characters: no tree can be built from {counted(n_sites, 'site')}; that needs {LEAST_SITES}. "
            + _OTHERWISE
        )
    if not (codes > UNEDITED).any():
        raise TooSmall(f"--characters: no tree can be built, as no cell has an edit. {_OTHERWISE}")
    if is_placed.sum() < LEAST_CELLS:
        raise TooSmall(
            f"--characters: it has readings for {counted(is_placed.sum(), 'cell')}, and {LEAST_CELLS} are needed."
        )
    _note_left_out(is_read, is_placed, notes)
    notes.add(
        f"No tree was given, so one is built here from the edits of {counted(is_placed.sum(), 'cell')}.",
        advice="It goes in the folder of results, as tree.nwk; --no-build-tree goes on without one.",
    )
    tree = build_tree(codes, list(cells[is_placed]), on_progress=advance)
    if tree.is_star:
        raise TooSmall(
            f"--characters: no tree can be built, as no edit sets two or more cells apart from the rest. {_OTHERWISE}"
        )
    return WrittenTree(tree.parent, tree.length, tree.leaf_names, is_built=True)


def _tree_for_each_clone(
    characters: Characters, labels: pd.Series, notes: Notes, advance: Advance | None
) -> WrittenTree:
    """Build a forest with a tree for each label. `labels` is indexed by the cells' names, and is "" for no clone.

    A clone that its edits do not divide is a star of all its cells, as its barcode alone would make it. Cells without
    a label hang from the root alone.
    """
    cells, codes = labels.index, characters.codes
    clones = labels.reset_index(drop=True).groupby(labels.to_numpy()).indices
    alone = [clones.pop("", np.zeros(0, dtype=np.int64))]
    alone += [clones.pop(label) for label in list(clones) if len(clones[label]) == 1]
    if not clones:
        raise TooSmall("--clones: no two cells are of one clone, so no tree can be built.")
    notes.add(
        f"No tree was given, so one is built here from the edits of each of {counted(len(clones), 'clone')}.",
        advice="They go in the folder of results, as tree.nwk; --no-build-tree leaves the clones undivided.",
    )
    # Many clones share the effort that one tree of all their cells would get.
    n_readings = sum(len(members) * _count_sites(codes[:, members]) for members in clones.values())
    rounds = rounds_for(n_readings, sum(len(members) >= LEAST_CELLS for members in clones.values()) or 1)
    trees, is_placed, done = list[Tree](), np.ones(len(cells), dtype=bool), 0
    if advance:
        advance(1, len(cells))  # a display starts its clock at the first
    for members in clones.values():
        placed = members[_of_main_clone(codes[:, members])]
        tree = None
        if len(placed) > 2 and _count_sites(codes[:, placed]) >= LEAST_SITES:
            told = _as_part_of(advance, done, len(members), len(cells))
            tree = build_tree(codes[:, placed], list(cells[placed]), most_rounds=rounds, on_progress=told)
        if tree is None or tree.is_star:
            tree = star(list(cells[members]))
        else:
            is_placed[np.setdiff1d(members, placed)] = False
        trees.append(tree)
        done += len(members)
    _note_left_out((codes != UNREAD).any(axis=0), is_placed, notes)
    if n_stars := sum(tree.is_star for tree in trees):
        notes.add(
            f"{n_stars:,} of the {counted(len(trees), 'clone')} left undivided, for too few cells, sites or edits."
        )
    lone_cells = cells[np.concatenate(alone)]
    forest = _joined(trees + [Tree(np.array([-1]), np.zeros(1), (cell,)) for cell in lone_cells])
    return replace(forest, clone_names=(*clones, *labels[lone_cells]), is_built=n_stars < len(trees))


def _of_main_clone(codes: Array) -> Array:
    """Return the mask of the cells that were read at a site of the clone that has the best-read site.

    Each clone has its own integrations, and cells with no site in common cannot be compared. A site is of the main
    clone if it is read together with the best-read one at least a quarter as often as chance would have it.
    """
    is_read = codes != UNREAD
    is_read_best = is_read[is_read.sum(axis=1).argmax()]
    by_chance = is_read.sum(axis=1) * is_read_best.mean()
    is_own = is_read[:, is_read_best].sum(axis=1) >= _LEAST_READ_TOGETHER * by_chance
    return np.asarray(is_read[is_own].any(axis=0))


def _count_sites(codes: Array) -> int:
    """Count the sites that were read in any of these cells."""
    return int((codes != UNREAD).any(axis=1).sum())


def _note_left_out(is_read: Array, is_placed: Array, notes: Notes) -> None:
    """Note how many cells were left out since no site was read in them, or none of their clone's."""
    for why, cells in (("no site read", ~is_read), ("none of their clone’s sites read", is_read)):
        if count := int((cells & ~is_placed).sum()):
            notes.add(f"{counted(count, 'cell')} with {why} left out, as no place on the tree can be told.")


def _as_part_of(advance: Advance | None, before: int, size: int, total: int) -> Advance | None:
    """Return a function that reports one clone's rounds as progress through the cells of all clones."""
    if advance is None:
        return None
    return lambda done, rounds: advance(1 + before + (size - 1) * done // rounds, total)


def _joined(trees: list[Tree]) -> WrittenTree:
    """Join trees under one new root, each by a stem of length 1."""
    starts = np.cumsum([1, *(tree.n_nodes for tree in trees)])
    parents = [np.append(0, tree.parent[1:] + start) for tree, start in zip(trees, starts, strict=False)]
    lengths = [np.append(1.0, tree.length[1:]) for tree in trees]
    names = tuple(name for tree in trees for name in tree.leaf_names)
    return WrittenTree(np.concatenate([[-1], *parents]), np.concatenate([[0.0], *lengths]), names, is_forest=True)
