"""Lays out the pictures at the top of the Findings page: the tree or the clones, and the map of expression.

They are plain SVG, so they show in a mail preview and in print. Large data are drawn from evenly spaced cells, so the
pictures' size in the file does not grow with the number of cells, and each colour keeps its share.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.card import Card
from phylovision_cli.model.claim import Grade, Question
from phylovision_cli.model.dataset import GIVEN, SPATIAL
from phylovision_cli.model.names import hash_ranks
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import DESIGN_OPTIONS
from phylovision_cli.model.tree import Tree
from phylovision_cli.report.findings.colours import GREY, Colouring, colourings_of
from phylovision_cli.stats.top_clade import top_clade
from phylovision_cli.stats.workers import spread_sample

MOST_TIPS, MOST_DOTS = 900, 1500
_RADIUS, _GAP = 492, 5
"""The tree is drawn from -520 to 520 on both axes, and the name of the top-scoring clade lies just beyond."""
_CHIEF_RING, _OTHER_RING = 54, 29
_SWEEP, _BARE_SWEEP = np.radians(304), np.radians(354)
"""The tips begin at the top and go clockwise. The rings leave a gap for their names."""
_STRAIGHT_ANGLE = 0.03
_MAP_WIDTH, _MAP_HEIGHT, _MAP_MARGIN = 1000, 800, 24
_LETTER_WIDTH, _LINE_HEIGHT, _MOST_LETTERS_ON_MAP = 19, 44, 18
_MOST_CLONE_ROWS, _CLONES_IN_A_ROW, _MOST_DOTS_IN_A_DISC = 5, 30, 16
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
_DOT_SPACING = 4.3


@dataclass(frozen=True)
class Ring:
    """Holds one variable, drawn around the tips."""

    colouring: Colouring
    radius: float
    width: float
    arcs: dict[str, str]
    """This maps each colour to the path of the cells that have it."""


@dataclass(frozen=True)
class TreePicture:
    n_cells: int
    """This counts the cells that are drawn."""
    sweep: float
    """The tips take up this angle, in radians."""
    branches: str
    rings: list[Ring]
    clade_arc: str
    """This is the path of the mark beside the top-scoring clade, if there is one."""
    clade_angle: float
    """The middle of that mark is so many degrees clockwise from the top."""


@dataclass(frozen=True)
class Dot:
    cell: int
    x: float
    y: float
    colour: str
    is_marked: bool = False


@dataclass(frozen=True)
class MapPicture:
    embedding: str
    dots: list[Dot]
    radius: float
    labels: list[tuple[str, int, int]]
    """These levels are named on the map itself, each at its place."""


@dataclass(frozen=True)
class Disc:
    """Holds one clone, with a dot for each of its cells, or for a proportional few of them."""

    n_cells: int
    radius: float
    dots: list[Dot]


@dataclass(frozen=True)
class CloneRow:
    """Holds the clones in which one state is the commonest. `state` is None for all the others."""

    state: str | None
    n_clones: int
    discs: list[Disc]


@dataclass(frozen=True)
class TopPictures:
    colourings: list[Colouring]
    """The first colours the map and the outer ring."""
    tree: TreePicture | None
    clones: list[CloneRow]
    map: MapPicture | None
    clade: range | None
    """These are the cells of the clade in which the first colouring, if it is a number, stands out most."""


def top_pictures(
    results: Results, lead: Card | None, cards: list[Card], may_draw: Callable[[str], bool]
) -> TopPictures:
    """Return the pictures, coloured by the leading card's subject. `results` must hold only what the report shows."""
    ids = [*(lead.colourings() if lead else ()), *_usual_labels(results, cards)]
    colourings = colourings_of(results, ids, [bar for card in cards for bar in card.bars()], may_draw)
    tree, chief = results.tree, next(iter(colourings), None)
    label = next((one for one in colourings if one.levels), None)
    if tree is not None and tree.is_barcoded and chief is not None:
        shown = list(dict.fromkeys([chief, label or chief]))
        return TopPictures(shown, None, _clone_rows(results, tree, chief, label), _map(results, chief, None), None)
    clade = None
    # Anything has a top-scoring clade, so marking one for a variable that is not inherited would mislead.
    inherited = [one for card in cards if card.question is Question.INHERITED for one in card.colourings()]
    if tree and chief and chief.id in inherited and chief.values is not None:
        clade = top_clade(tree, chief.values)
    picture = None if tree is None else _tree(tree, colourings, clade)
    return TopPictures(colourings if tree else colourings[:1], picture, [], _map(results, chief, clade), clade)


def _usual_labels(results: Results, cards: list[Card]) -> list[str]:
    """Return the ids of the labels, best first: those on tested cards, that of --group-by, the user's, and then ours.

    Of ours, those that a card describes come first.
    """
    options = results.record.options
    design = [options.get(name) for name in DESIGN_OPTIONS]
    labels = sorted(
        (one for one in results.findings.variables if one.is_legible),
        key=lambda one: (one.name != options["group_by"], not one.is_users, one.name in design),
    )
    on_cards = [(bar.variable, bar.grade) for card in cards for bar in card.bars() if bar.variable and bar.levels]
    return [
        *(variable for variable, grade in on_cards if grade is not Grade.UNTESTED),
        *(f"column:{one.name}" for one in labels if one.is_users or one.name == options["group_by"]),
        *(variable for variable, _ in on_cards),
        *(f"column:{one.name}" for one in labels),
    ]


def _tree(whole: Tree, colourings: list[Colouring], clade: range | None) -> TreePicture:
    cells = spread_sample(whole.n_leaves, MOST_TIPS)
    tree = whole if len(cells) == whole.n_leaves else whole.pruned(np.isin(np.arange(whole.n_leaves), cells))
    sweep, edge = _SWEEP if colourings else _BARE_SWEEP, float(_RADIUS)
    rings: list[Ring] = []
    for colouring in colourings:
        width = _OTHER_RING if rings else _CHIEF_RING
        radius, colours = edge - width / 2, np.array(colouring.colours(cells))
        arcs = {str(colour): _runs(colours == colour, sweep, radius) for colour in np.unique(colours)}
        rings.append(Ring(colouring, radius, width, arcs))
        edge -= width + _GAP
    mark = _runs((cells >= clade.start) & (cells < clade.stop), sweep, _RADIUS + 14) if clade else ""
    middle = np.searchsorted(cells, [clade.start, clade.stop]).mean() * np.degrees(sweep) / len(cells) if clade else 0
    return TreePicture(len(cells), sweep, _branches(tree, sweep, edge), rings, mark, round(float(middle), 1))


def _point(angle: float, radius: float) -> complex:
    return complex(radius * np.sin(angle), -radius * np.cos(angle))


def _stroke(start: complex, end: complex, command: str = "l") -> str:
    """Return the path of one line or arc. Its end is relative to its start, which takes fewer digits."""
    x, y = round(start.real, 1), round(start.imag, 1)
    path = f"M{x:g} {y:g}{command}{round(end.real - x, 1):g} {round(end.imag - y, 1):g}"
    return path.replace(" -", "-")


def _arc(start: float, end: float, radius: float) -> str:
    """Return the path of an arc between two angles, or of its chord if the two look the same."""
    command = "l" if end - start < _STRAIGHT_ANGLE else f"a{radius:.0f} {radius:.0f} 0 {end - start > np.pi:d} 1 "
    return _stroke(_point(start, radius), _point(end, radius), command)


def _runs(is_in: Array, sweep: float, radius: float) -> str:
    """Return the path of the arcs that lie beside the tips of a mask."""
    edges = np.flatnonzero(np.diff(is_in, prepend=False, append=False)) * sweep / len(is_in)
    return "".join(_arc(start, end, radius) for start, end in edges.reshape(-1, 2).tolist())


def _heights(tree: Tree) -> Array:
    """Return each node's distance from the centre, from 0 to 1.

    Whole-number lengths count edges, not time, and Explore too draws such a tree with its tips in line.
    """
    if (tree.length % 1).any():
        return np.asarray(tree.depth / tree.depth.max())
    steps_to_tips = np.zeros(tree.n_nodes)
    for node in range(tree.n_nodes - 1, 0, -1):
        steps_to_tips[tree.parent[node]] = max(steps_to_tips[tree.parent[node]], steps_to_tips[node] + 1)
    return np.asarray(1 - steps_to_tips / max(steps_to_tips[0], 1))


def _branches(tree: Tree, sweep: float, outer_radius: float) -> str:
    """Return the path of all branches. The root of a forest is no ancestor, so it and its branches are not drawn."""
    radius, angle = outer_radius * _heights(tree), (tree.first_leaf + 0.5) * sweep / tree.n_leaves
    strokes = []
    for node in reversed(range(tree.n_nodes)):
        if (children := tree.children[node]) and (node or not tree.is_forest):
            first, last = float(angle[children[0]]), float(angle[children[-1]])
            angle[node] = (first + last) / 2
            strokes.append(_arc(first, last, radius[node]))
        if node and (tree.parent[node] or not tree.is_forest):
            strokes.append(_stroke(_point(angle[node], radius[tree.parent[node]]), _point(angle[node], radius[node])))
    return "".join(strokes)


def _map(results: Results, colouring: Colouring | None, clade: range | None) -> MapPicture | None:
    """Lay out the embedding that Explore opens with, in an order that puts no colour on top."""
    embeddings = {name: points for name, points in results.findings.embeddings.items() if name != SPATIAL + GIVEN}
    if not embeddings:
        return None
    name, points = next(iter(embeddings.items()))
    placed = np.flatnonzero(np.isfinite(points).all(axis=1))
    cells = placed[spread_sample(len(placed), MOST_DOTS)]
    cells = cells[np.argsort(hash_ranks(results.cells[cells]))]
    room = np.array([_MAP_WIDTH, _MAP_HEIGHT]) - 2 * _MAP_MARGIN
    low, span = points[cells].min(axis=0), np.maximum(np.ptp(points[cells], axis=0), 1e-12)
    places = (points[cells] - low - span / 2) * (room / span).min() * [1, -1] + [_MAP_WIDTH / 2, _MAP_HEIGHT / 2]
    colours = colouring.colours(cells) if colouring else [GREY] * len(cells)
    dots = [
        Dot(cell, round(x), round(y), colour, cell in (clade or ()))
        for cell, (x, y), colour in zip(cells.tolist(), places.tolist(), colours, strict=True)
    ]
    labels = _labels_on_map(colouring, cells, places) if colouring else []
    return MapPicture(name, dots, round(float(np.clip(250 / np.sqrt(len(cells)), 7, 14)), 1), labels)


def _labels_on_map(colouring: Colouring, cells: Array, places: Array) -> list[tuple[str, int, int]]:
    """Name each level at the middle of its cells, if most cells there have it and the name covers no other."""
    labels: list[tuple[str, int, int]] = []
    shades = colouring.shades[cells]
    for shade, level in enumerate(colouring.levels):
        if len(level) > _MOST_LETTERS_ON_MAP or (n_own := np.count_nonzero(shades == shade)) < 10:
            continue
        middle = np.median(places[shades == shade], axis=0)
        nearest = np.argsort(np.linalg.norm(places - middle, axis=1))[: min(n_own, 20)]
        half = _LETTER_WIDTH * len(level) / 2
        x, y = round(float(np.clip(middle[0], half, _MAP_WIDTH - half))), round(float(middle[1]))
        covers = (
            abs(x - its_x) < half + _LETTER_WIDTH * len(other) / 2 and abs(y - its_y) < _LINE_HEIGHT
            for other, its_x, its_y in labels
        )
        if np.mean(shades[nearest] == shade) > 0.5 and not any(covers):
            labels.append((level, x, y))
    return labels


def _clone_rows(results: Results, forest: Tree, chief: Colouring, label: Colouring | None) -> list[CloneRow]:
    """Sort the clones of two cells or more into rows by their commonest state, with the largest clones first."""
    roots = forest.clone_roots
    clones = pd.DataFrame({"first": forest.first_leaf[roots], "size": forest.leaf_count[roots], "state": None})
    if label is not None:
        states = results.findings.variable(label.id.removeprefix("column:")).values
        counts = states.groupby(forest.clone_of_cell).value_counts().loc[lambda counts: counts > 0]
        leaders = counts[counts == counts.groupby(level=0).transform("max")].index.to_frame(index=False)
        leaders = leaders.set_axis(["clone", "state"], axis=1).drop_duplicates("clone", keep=False)
        clones["state"] = leaders.set_index("clone")["state"].astype(object)
    clones = clones[clones["size"] > 1].sort_values("size", ascending=False, kind="stable")
    coloured = label.levels if label else []
    named = [state for state in clones["state"].value_counts().index if state in coloured][:_MOST_CLONE_ROWS]
    rows = [
        *((state, clones[clones["state"] == state]) for state in named),
        (None, clones[~clones["state"].isin(named)]),
    ]
    return [CloneRow(state, len(its), _discs(its, chief)) for state, its in rows if len(its)]


def _discs(clones: pd.DataFrame, colouring: Colouring) -> list[Disc]:
    """Return discs for evenly spaced clones, each with its cells on a sunflower's spiral."""
    discs = []
    for first, size in clones[["first", "size"]].to_numpy()[spread_sample(len(clones), _CLONES_IN_A_ROW)].tolist():
        by_shade = first + np.argsort(colouring.shades[first : first + size], kind="stable")
        n_dots = min(size, _MOST_DOTS_IN_A_DISC)
        cells, turn = by_shade[((np.arange(n_dots) + 0.5) * size / n_dots).astype(int)], np.arange(n_dots)
        places = _DOT_SPACING * np.sqrt(turn + 0.5) * np.exp(1j * _GOLDEN_ANGLE * turn)
        places -= places.mean()
        dots = [
            Dot(cell, round(place.real, 1), round(place.imag, 1), colour)
            for cell, place, colour in zip(cells.tolist(), places.tolist(), colouring.colours(cells), strict=True)
        ]
        discs.append(Disc(size, round(float(np.abs(places).max()) + 6, 1), dots))
    return discs
