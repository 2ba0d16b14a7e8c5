"""Makes the card's picture of the genome beside the tree: its tiles during the run, and its shapes with the page.

Both have a bounded size, however many cells and genes there are. Shapes are in percent of its width and height.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.clade_levels import CladeLevels
from phylovision_cli.stats.copy_number import even_bins
from phylovision_cli.stats.workers import spread_sample

_MOST_ROWS, _FEWEST_CELLS_IN_A_ROW = 36, 8
_COLUMNS = 110
LEAST_DRAWN_Z = 2
_LOWEST_LEVEL = 0.1
_SHADE_FROM_LOG2_FOLD = (0.15, 0.3)
_SHADES = {True: ("#f4a582", "#d6604d", "#b2182b"), False: ("#92c5de", "#4393c3", "#2166ac")}
"""These are the colours of tiles that are higher (True) and lower (False), from the weakest to the strongest."""
_BRANCH = "#8a939f"
_MOST_TIPS = 70
_LEAST_BOX_HEIGHT = 2.5
_PERCENT_FOR_A_DIGIT = {"wide": 1.6, "narrow": 2.8}
_PERCENT_FOR_A_NUMBER = 7
TREE_WIDTH = 40
"""The tree is drawn this wide for a height of 100, which is about its shape on the page."""


def genome_tiles(levels: CladeLevels, chromosome: Array, changed: Array) -> pd.DataFrame:
    """Return the tiles of cells × genes that lie two standard errors or more from the rest of their row, with the fold.

    `chromosome` labels each gene of `levels`, and `changed` holds the nodes of the changes.
    """
    rows, columns = _row_edges(levels, changed), even_bins(chromosome, len(chromosome) / _COLUMNS)
    weights, n_cells = np.square(levels.weights), np.diff(rows)[:, None]

    def in_columns(values: Array) -> Array:
        return np.asarray(np.add.reduceat(values, columns[:-1], axis=-1))

    means = in_columns(levels.between(rows[:-1], rows[1:]) * weights) / in_columns(weights) / n_cells
    means -= np.median(means, axis=1, keepdims=True)
    errors = np.sqrt(in_columns(np.square(weights * levels.sd)) / n_cells) / in_columns(weights)
    row, column = np.nonzero(np.abs(means) >= LEAST_DRAWN_Z * errors)
    sides = {"top": rows[row], "bottom": rows[row + 1], "left": columns[column], "right": columns[column + 1]}
    return pd.DataFrame(sides).assign(log2_fold=np.log2(np.maximum(1 + means[row, column], _LOWEST_LEVEL)))


def _row_edges(levels: CladeLevels, changed: Array) -> Array:
    """Cut the cells into rows: at the ends of the changed clades, and then of the largest ones, where there is room."""
    tree = levels.clades.tree

    def ends_of(nodes: Array) -> Array:
        return np.column_stack([tree.first_leaf[nodes], tree.first_leaf[nodes] + tree.leaf_count[nodes]]).ravel()

    nearest = levels.edges[np.abs(np.subtract.outer(ends_of(changed), levels.edges)).argmin(axis=1)]
    edges, least = {0, tree.n_leaves, *nearest[:_MOST_ROWS]}, max(tree.n_leaves / _MOST_ROWS, _FEWEST_CELLS_IN_A_ROW)
    for edge in [*ends_of(levels.clades.searched), *levels.edges]:
        if all(abs(edge - other) >= least for other in edges):
            edges.add(edge)
    return np.array(sorted(edges))


class Box(NamedTuple):
    """Outlines one change in the picture."""

    left: float
    top: float
    width: float
    height: float
    colour: str
    number_at: str
    """This says where there is room for the box's number: "before", "after" or, failing both, "within" it."""


class AxisLabel(NamedTuple):
    """Names one chromosome under the picture."""

    text: str
    middle: float
    is_changed: bool
    fits: list[str]
    """This lists the pictures, of "wide" and "narrow", that have room for the label."""


@dataclass(frozen=True)
class GenomePicture:
    """Holds the shapes of the picture. Each path is SVG's, and is listed under its colour."""

    tiles: dict[str, str]
    """These lie outside the changes, and are drawn faded."""
    changed_tiles: dict[str, str]
    borders: str
    """This path has a line between each two chromosomes."""
    branches: dict[str, str]
    boxes: list[Box]
    axis: list[AxisLabel]


def genome_picture(tree: Tree, chromosomes: pd.DataFrame, tiles: pd.DataFrame, changes: pd.DataFrame) -> GenomePicture:
    """Return the picture. Each row of `changes` has the sides of its box, its `chromosome` and its `log2_fold`."""
    ends = chromosomes["n_genes"].cumsum().to_numpy()
    to_percent = 100 / np.array([ends[-1], tree.n_leaves, ends[-1], tree.n_leaves])
    tile_sides, box_sides = (
        rows[["left", "top", "right", "bottom"]].to_numpy(float) * to_percent for rows in (tiles, changes)
    )
    middles = (tile_sides[:, None, :2] + tile_sides[:, None, 2:]) / 2
    is_changed = ((middles >= box_sides[:, :2]) & (middles <= box_sides[:, 2:])).all(axis=2).any(axis=1)
    folds, colours = tiles["log2_fold"].to_numpy(), [_SHADES[fold > 0][-1] for fold in changes["log2_fold"]]
    return GenomePicture(
        _tile_paths(tile_sides[~is_changed], folds[~is_changed]),
        _tile_paths(tile_sides[is_changed], folds[is_changed]),
        "".join(f"M{x:.1f} 0V100" for x in 100 * ends[:-1] / ends[-1]),
        _branches(tree, changes, colours),
        [_box(sides, colour, box_sides) for sides, colour in zip(box_sides.tolist(), colours, strict=True)],
        _axis(chromosomes, list(changes["chromosome"])),
    )


def _tile_paths(sides: Array, log2_folds: Array) -> dict[str, str]:
    paths: dict[str, str] = {}
    for (left, top, right, bottom), fold in zip(sides.round(1).tolist(), log2_folds.tolist(), strict=True):
        colour = _SHADES[fold > 0][np.searchsorted(_SHADE_FROM_LOG2_FOLD, abs(fold))]
        paths[colour] = paths.get(colour, "") + f"M{left:g} {top:g}H{right:g}V{bottom:g}H{left:g}z"
    return paths


def _box(sides: list[float], colour: str, every_box: Array) -> Box:
    """Return the outline of a change, made tall enough to see. `every_box` has the sides of all the changes."""
    left, top, right, bottom = sides
    middle = (top + bottom) / 2

    def is_free(start: float, stop: float) -> bool:
        is_in_the_way = (every_box[:, :2] < [stop, middle]) & (every_box[:, 2:] > [start, middle])
        return start >= 0 and stop <= 100 and not is_in_the_way.all(axis=1).any()

    beside = {"before": (left - _PERCENT_FOR_A_NUMBER, left), "after": (right, right + _PERCENT_FOR_A_NUMBER)}
    number_at = next((side for side, ends in beside.items() if is_free(*ends)), "within")
    height = max(bottom - top, _LEAST_BOX_HEIGHT)
    top = min(max((top + bottom - height) / 2, 0), 100 - height)
    return Box(round(left, 1), round(top, 1), round(right - left, 1), round(height, 1), colour, number_at)


def _branches(tree: Tree, changes: pd.DataFrame, colours: list[str]) -> dict[str, str]:
    """Return the branches that join an even sample of the cells, in the colour of the latest change that they carry.

    Each tip is level with its cell's row, and a node lies further left the more cells it has.
    """
    top, bottom = changes["top"].to_numpy(np.int64), changes["bottom"].to_numpy(np.int64)
    cells = np.unique(np.concatenate([spread_sample(tree.n_leaves, _MOST_TIPS), top, bottom - 1]))
    drawn = tree.pruned(np.isin(np.arange(tree.n_leaves), cells))
    first, last = cells[drawn.first_leaf], cells[drawn.first_leaf + drawn.leaf_count - 1]
    x = TREE_WIDTH - (TREE_WIDTH - 1) * np.sqrt((last - first) / tree.n_leaves)
    y = 100 * (first + last + 1) / 2 / tree.n_leaves
    paths: dict[str, str] = {}
    for node, parent in enumerate(drawn.parent.tolist()):
        if parent >= drawn.is_forest:
            carried = np.flatnonzero((top <= first[node]) & (last[node] < bottom))
            colour = colours[carried[(bottom - top)[carried].argmin()]] if len(carried) else _BRANCH
            paths[_BRANCH] = paths.get(_BRANCH, "") + f"M{x[parent]:.1f} {y[parent]:.1f}V{y[node]:.1f}"
            paths[colour] = paths.get(colour, "") + f"M{x[parent]:.1f} {y[node]:.1f}H{x[node]:.1f}"
    return paths


def _axis(chromosomes: pd.DataFrame, changed: list[str]) -> list[AxisLabel]:
    """Label the chromosomes where there is room, beginning with those that changed."""
    widths = 100 * chromosomes["n_genes"] / chromosomes["n_genes"].sum()
    labels = {
        name: AxisLabel(name.removeprefix("chr"), round(middle, 1), name in changed, [])
        for name, middle in zip(chromosomes["chromosome"], widths.cumsum() - widths / 2, strict=True)
    }
    for picture, digit in _PERCENT_FOR_A_DIGIT.items():
        for label in (labels[name] for name in dict.fromkeys([*changed, *labels])):
            placed = (one for one in labels.values() if picture in one.fits)
            if all(abs(one.middle - label.middle) >= digit * (len(one.text + label.text) + 1) / 2 for one in placed):
                label.fits.append(picture)
    return [label for label in labels.values() if label.fits]
