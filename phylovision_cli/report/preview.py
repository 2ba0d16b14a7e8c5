"""A small picture of the tree, for a mail preview, which runs no scripts. Its size does not grow with the cells."""

from dataclasses import dataclass

import numpy as np

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import MOST_LEGIBLE_LEVELS, Variable
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import DESIGN_OPTIONS
from phylovision_cli.model.tree import Tree

MOST_CELLS = 720
_RADIUS, _RING_RADIUS = 900, 945
_SWEEP = 2 * np.pi * 0.965
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#ddcc44")
_GREY = "#c4c9d0"


@dataclass(frozen=True)
class Arcs:
    """The cells of one level on the ring."""

    label: str
    colour: str
    path: str


@dataclass(frozen=True)
class Preview:
    """Paths for an SVG from -1000 to 1000 on both axes."""

    n_cells: int
    branches: str
    column: str | None
    ring: list[Arcs]


def preview_of(results: Results) -> Preview | None:
    """`results` must be only what the report shows. A large tree is pruned to evenly spaced cells."""
    if results.tree is None:
        return None
    n_cells = results.tree.n_leaves
    is_drawn = np.zeros(n_cells, dtype=bool)
    is_drawn[np.linspace(0, n_cells - 1, min(n_cells, MOST_CELLS)).round().astype(int)] = True
    tree = results.tree if is_drawn.all() else results.tree.pruned(is_drawn)
    variable = _ring_variable(results)
    ring = _ring(variable, is_drawn) if variable else []
    return Preview(tree.n_leaves, _branches(tree), variable.name if variable else None, ring)


def _ring_variable(results: Results) -> Variable | None:
    """The column of --group-by, or else the user's first of a few categories."""
    group_by, design = results.record.options["group_by"], [*map(results.record.options.get, DESIGN_OPTIONS)]
    fitting = [
        one
        for one in results.findings.variables
        if one.kind == "categorical" and (one.is_users or one.name == group_by)
        if 1 < one.values.nunique() <= MOST_LEGIBLE_LEVELS
    ]
    return min(fitting, key=lambda one: (one.name != group_by, one.name in design), default=None)


def _point(along: float, radius: float) -> str:
    angle = (2 * np.pi - _SWEEP) / 2 + along * _SWEEP
    return f"{round(radius * np.sin(angle))} {round(-radius * np.cos(angle))}"


def _arc(start: float, end: float, radius: float) -> str:
    is_long = (end - start) * _SWEEP > np.pi
    return f"M{_point(start, radius)}A{radius:.0f} {radius:.0f} 0 {is_long:d} 1 {_point(end, radius)}"


def _radii(tree: Tree) -> Array:
    """Whole-number lengths count edges, not time, and the page too draws such a tree with its leaves in line."""
    if (tree.length % 1).any():
        return np.asarray(_RADIUS * tree.depth / tree.depth.max())
    height = np.zeros(tree.n_nodes)
    for node in range(tree.n_nodes - 1, 0, -1):
        height[tree.parent[node]] = max(height[tree.parent[node]], height[node] + 1)
    return np.asarray(_RADIUS * (1 - height / max(height[0], 1)))


def _branches(tree: Tree) -> str:
    radius, along = _radii(tree), (tree.first_leaf + 0.5) / tree.n_leaves
    strokes = []
    for node in reversed(range(tree.n_nodes)):
        if (children := tree.children[node]) and (node or not tree.is_forest):
            first, last = float(along[children[0]]), float(along[children[-1]])
            along[node] = (first + last) / 2
            strokes.append(_arc(first, last, radius[node]))
        if node and (tree.parent[node] or not tree.is_forest):
            strokes.append(f"M{_point(along[node], radius[tree.parent[node]])} {_point(along[node], radius[node])}")
    return "".join(strokes)


def _ring(variable: Variable, is_drawn: Array) -> list[Arcs]:
    """The commonest levels get a colour each, and the others share grey with missing values."""
    codes, levels = variable.values.cat.codes.to_numpy()[is_drawn], variable.values.cat.categories
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    named = sorted(np.argsort(-counts, kind="stable")[: len(_COLOURS)])
    colours = [variable.colours[level] for level in named] if variable.colours else _COLOURS
    ring = [Arcs(levels[level], colours[place], _runs(codes == level)) for place, level in enumerate(named)]
    grey = {"other": counts.sum() > counts[named].sum(), "missing": (codes < 0).any()}
    ring.append(
        Arcs(" or ".join(word for word, occurs in grey.items() if occurs), _GREY, _runs(~np.isin(codes, named)))
    )
    return [arcs for arcs in ring if arcs.path]


def _runs(is_in: Array) -> str:
    edges = np.flatnonzero(np.diff(is_in, prepend=False, append=False)) / len(is_in)
    return "".join(_arc(start, end, _RING_RADIUS) for start, end in edges.reshape(-1, 2).tolist())
