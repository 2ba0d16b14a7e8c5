"""Where the cells are in the tissue: which columns are the axes, and which section each cell is in."""

import math
import re

import numpy as np
import pandas as pd

from phylovision_cli.inputs.matching.columns import require_columns
from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.inputs.matching.spaces import Spaces
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import LEAST_CELLS, SPATIAL
from phylovision_cli.model.messages import UserError, counted, examples
from phylovision_cli.model.names import natural_key
from phylovision_cli.model.settings import NONE, Sources

_SQUIDPY_COLUMN = "library_id"
_MOST_SECTIONS = 200
_GAP = 0.15
_AXES = (r"(.*[_. ])?x([_. ].*)?|pxl_col.*|imagecol", r"(.*[_. ])?y([_. ].*)?|pxl_row.*|imagerow")
_SPACE_RANGER_1 = [f"column_{place}" for place in range(2, 7)]
"""Its table has no header: the barcode, 1 if in the tissue, the spot's row and column, and the pixel's."""


def read_position(
    sources: Sources, spaces: Spaces, columns: dict[str, pd.Series], libraries: tuple[str, ...]
) -> tuple[Array | None, dict[str, Array]]:
    """Return `Dataset.position`, and its picture under each name by which it may be an embedding.

    It is what --spatial names, or else `obsm["spatial"]` if that will serve.
    """
    name = sources.spatial or SPATIAL
    if sources.spatial is None and SPATIAL not in spaces.obsm:
        return None, {}
    frame = spaces.frame("--spatial", name).rename(columns=str)
    try:
        axes = _axes(
            spaces.numbers("--spatial", name, frame.drop(columns=sources.sections or [], errors="ignore")), name
        )
        points = np.array(axes, dtype=np.float64)
        is_placed = np.asarray(np.isfinite(points).all(axis=1))
        if len(np.unique(points[is_placed], axis=0)) < LEAST_CELLS:
            raise UserError(f"--spatial {name}: gives the cells fewer than {LEAST_CELLS} different positions.")
    except UserError as error:
        if sources.spatial:
            raise
        spaces.notes.add(f"obsm[{SPATIAL!r}] was not taken for the cells' positions.", advice=str(error))
        return None, {}
    points[~np.isfinite(points)] = np.nan
    columns = columns | {heading: column for heading, column in frame.items() if heading not in axes}
    column = _section_column(sources.sections, columns, libraries)
    sections = np.zeros(len(points), int) if column is None else _section_numbers(column, columns[column], is_placed)
    picture, layout = points[:, :2], "in one frame"
    if sections.max() > 0:
        is_placed &= sections >= 0
        points[~is_placed] = np.nan
        picture, layout = (
            _side_by_side(points[:, :2], sections),
            f"in {sections.max() + 1} sections that are kept apart",
        )
        points = np.column_stack([points, np.zeros((len(points), 3 - points.shape[1])), sections])
    by = f"The sections are those of {column!r}." if sections.max() > 0 else "--sections tells sections apart."
    source = spaces.short(name) if name in spaces.tables else f"obsm[{spaces.key_of(name)!r}]"
    spaces.notes.add(
        f"Position in the tissue, of {counted(is_placed.sum(), 'cell')} {layout}: "
        f"the columns {examples(axes)} of {source}.",
        advice=by,
        column=SPATIAL,
    )
    return points, dict.fromkeys((SPATIAL, spaces.key_of(name) or SPATIAL), picture)


def _axes(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return the columns that are headed as axes; or else the only two, or the three of a plain array."""
    headings = list(frame)
    by_lower = {one.lower(): one for one in headings}
    # The headings of axes differ in that one letter, as xcoord and ycoord do.
    found = {
        one: [by_lower[other] for axis in "xyz" if (other := one[: at.start()] + axis + one[at.end() :]) in by_lower]
        for one in by_lower
        for at in re.finditer("x", one)
        if one[: at.start()] + "y" + one[at.end() :] in by_lower
    }
    x, y = ([one for one in headings if re.fullmatch(axis, one, re.IGNORECASE)] for axis in _AXES)
    if "x" in found or len(found) == 1 or len(x) == len(y) == 1:
        axes = found.get("x") or (next(iter(found.values())) if len(found) == 1 else x + y)
        return frame[[*axes, by_lower["z"]] if len(axes) == 2 and "z" in by_lower else axes]
    if headings == _SPACE_RANGER_1 and frame[headings[0]].dropna().isin([0, 1]).all():
        return frame[headings[:-3:-1]]
    if len(headings) == 2 or headings == ["0", "1", "2"]:
        return frame
    raise UserError(
        f"--spatial {name}: which of {examples(headings, 10)} are the axes? "
        "Call them x and y, and z if there is a third, or keep only two."
    )


def _section_column(option: str | None, columns: dict[str, pd.Series], libraries: tuple[str, ...]) -> str | None:
    """Name the column of sections: that of --sections, the one that holds the file's `libraries`, or squidpy's."""
    if option == NONE and NONE not in columns:
        return None
    if option is not None:
        require_columns("--sections", [option], columns)
        return option
    if len(libraries) > 1:
        for name in sorted(columns, key=lambda name: name != _SQUIDPY_COLUMN):
            if columns[name].nunique() <= len(libraries) + 1:
                levels = set(as_texts(columns[name].drop_duplicates())) - {""}
                if levels and levels <= set(libraries):
                    return name
    if _SQUIDPY_COLUMN in columns:
        return _SQUIDPY_COLUMN
    if len(libraries) > 1:
        raise UserError(
            f"The positions are of {len(libraries)} sections ({examples(libraries)}), and no column has those names. "
            f"Name each cell's section with --sections or, if all share one frame, give --sections {NONE!r}."
        )
    return None


def _section_numbers(name: str, column: pd.Series, is_placed: Array) -> Array:
    """Number the sections of the placed cells from 0, and give -1 to any other cell."""
    labels = as_texts(column).where(is_placed, "")
    levels = sorted(set(labels) - {""}, key=natural_key)
    if len(levels) > (most := min(_MOST_SECTIONS, (labels != "").sum() // 2)):
        raise UserError(f"--sections {name}: it gives {len(levels):,} sections; the limit for these cells is {most}.")
    return np.asarray(pd.Index(levels, dtype=object).get_indexer(labels))


def _side_by_side(xy: Array, sections: Array) -> Array:
    """Move the sections onto a grid, at one scale, unless they lie apart already."""
    groups = [sections == section for section in range(sections.max() + 1)]
    lows, highs = (np.array([end(xy[cells], axis=0) for cells in groups]) for end in (np.min, np.max))
    overlap = ((lows[:, None] <= highs) & (highs[:, None] >= lows)).all(axis=2)
    if overlap.sum() == len(groups):
        return xy
    extent = (highs - lows).max(axis=0)
    step, across = extent + _GAP * extent.max(), math.ceil(len(groups) ** 0.5)
    corners = np.column_stack(np.divmod(np.arange(len(groups)), across)[::-1]) * step * [1, -1]
    return np.asarray(xy + (corners - lows)[sections])
