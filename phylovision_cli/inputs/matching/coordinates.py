"""Reads the coordinates that the user brings: a latent space, embeddings, and positions in the tissue."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.inputs.matching.cell_table import match_table
from phylovision_cli.inputs.matching.columns import require_columns
from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.inputs.matching.variables import numeric_table
from phylovision_cli.inputs.parts import WrittenTable
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GIVEN, LEAST_CELLS, SPATIAL
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import is_number, natural_key, unused_name
from phylovision_cli.model.settings import NONE, Sources

_MOST_DEFAULT_DIMENSIONS = 3
_EXTENSION = re.compile(r"(?<=.)(\.[^.]+)?\.(gz|bz2|xz|zst)$|(?<=.)\.[^.]+$", re.IGNORECASE)
_SQUIDPY_COLUMN = "library_id"
_MOST_SECTIONS = 200
_GAP = 0.15
_AXES = (r"(.*[_. ])?x([_. ].*)?|pxl_col.*|imagecol", r"(.*[_. ])?y([_. ].*)?|pxl_row.*|imagerow")
_SPACE_RANGER_1 = [f"column_{place}" for place in range(2, 7)]
"""Space Ranger 1 writes no header over these: 1 if in the tissue, the spot's row and column, and the pixel's."""


@dataclass(frozen=True, eq=False)
class Spaces:
    """Finds the coordinates that an option names, among the tables or in `obsm`."""

    tables: dict[str, WrittenTable]
    obsm: dict[str, pd.DataFrame]
    cells: pd.Index
    notes: Notes

    def latent(self, name: str) -> Array:
        """Return the cells × dimensions coordinates that --latent names, refusing them if any cell lacks one."""
        latent = np.asarray(self.numbers("--latent", name), dtype=np.float64)
        if len(lacking := self.cells[~np.isfinite(latent).all(axis=1)]):
            raise UserError(
                f"--latent {name}: lacks coordinates for {counted(len(lacking), 'cell')}: {examples(lacking)}."
            )
        self.notes.add(f"Latent space: the {latent.shape[1]} dimensions of {self.short(name)}.")
        return latent

    def embeddings(self, names: tuple[str, ...], computed: set[str]) -> dict[str, Array]:
        """Return the user's embeddings by name, each as cells × 2.

        They are those that `names` asks for, and each entry of `obsm` with two or three columns of numbers that is not
        among an earlier run's `computed` keys. Only the first two columns are kept, with NaN for what is not finite.
        Each name ends in the mark `GIVEN`.
        """
        frames = {key: frame for key, frame in self.obsm.items() if key not in computed and _is_embedding(frame)}
        if earlier := [key for key in self.obsm if key in computed]:
            self.notes.add(f"An earlier run's {examples(earlier, 10)} in obsm were not taken for embeddings of yours.")
        for key in (key for key in frames if key != SPATIAL):  # the position has a note of its own
            self.notes.add(f"obsm[{key!r}] was taken as an embedding.", column=key)
        for name in names:
            frame = self.numbers("--embedding", name)
            if frame.shape[1] > 2:
                first = examples(frame.columns[:2])
                self.notes.add(f"{self.short(name)}: its first two columns, {first}, are the embedding.")
            if name in self.tables:
                frames[unused_name(_EXTENSION.sub("", self.short(name)), frames)] = frame
            elif not {name, f"X_{name}"} & frames.keys():
                frames[name] = frame
        points = {name: frame.iloc[:, :2].to_numpy(dtype=np.float64) for name, frame in frames.items()}
        return {name + GIVEN: np.where(np.isfinite(xy), xy, np.nan) for name, xy in points.items()}

    def short(self, name: str) -> str:
        """Return what notes call these coordinates: the file's bare name, or else the key as it was given."""
        return self.tables[name].origin.name if name in self.tables else name

    def key_of(self, name: str) -> str | None:
        """Return the key of `obsm` that a name stands for, with or without `X_`, or None if it is a file or unknown."""
        return next((key for key in (name, f"X_{name}") if key in self.obsm and name not in self.tables), None)

    def frame(self, option: str, name: str) -> pd.DataFrame:
        """Return all the columns of the table or the entry of `obsm` that the option names."""
        if name in self.tables:
            return match_table(self.tables[name], self.cells, set(), self.notes).visible
        if (key := self.key_of(name)) is None:
            raise UserError(
                f"{option} {name}: no such file, and no such key in obsm (which has {examples(self.obsm, 20)})."
            )
        return self.obsm[key]

    def numbers(self, option: str, name: str, frame: pd.DataFrame | None = None) -> pd.DataFrame:
        """Return, as floats, the coordinates that an option names. `frame` has them if they are already read.

        Columns without any number are left out with a note. A column that mixes numbers and text is refused, as is a
        table with fewer than two columns left.
        """
        frame = self.frame(option, name) if frame is None else frame
        if not all(map(pd.api.types.is_numeric_dtype, frame.dtypes)):
            labels = [heading for heading, column in frame.items() if not any(map(is_number, as_texts(column)))]
            if labels:
                self.notes.add(f"{self.short(name)}: {counted(len(labels), 'column')} without numbers left out.")
            frame = numeric_table(frame.drop(columns=labels), name if name in self.tables else f"obsm[{name!r}]")
        if frame.shape[1] < 2:
            raise UserError(f"{option} {name}: needs two or more columns of numbers.")
        return frame.astype(float)


def _is_embedding(frame: pd.DataFrame) -> bool:
    """Tell whether a table has just two or three columns, all of numbers."""
    return 2 <= frame.shape[1] <= _MOST_DEFAULT_DIMENSIONS and all(dtype.kind in "fiu" for dtype in frame.dtypes)


def read_position(
    sources: Sources, spaces: Spaces, columns: dict[str, pd.Series], libraries: tuple[str, ...]
) -> tuple[Array | None, dict[str, Array]]:
    """Return the cells' positions in the tissue, and a cells × 2 picture of them by embedding name; or None and {}.

    The positions are those that --spatial names, or else `obsm["spatial"]` if that can be used. They are cells × 2 or
    3, with NaN where one is missing. With several sections they are cells × 4: x, y, z (0 if there is none) and the
    section's number from 0. The picture then has the sections side by side.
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
    """Return the columns of position: those headed as axes, or else the only two, or the three of a plain array.

    From Space Ranger 1's table without a header, return the pixel's column and row. Any other table is refused.
    """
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
    """Return the name of the column that gives each cell's tissue section, or None if all share one frame.

    It is that of --sections, or the one that holds the file's `libraries`, or squidpy's `library_id`. A file with
    several `libraries` and no such column is refused, unless `--sections none` is given.
    """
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
    """Return the cells' positions with the tissue sections moved onto a grid, unless they lie apart already."""
    groups = [sections == section for section in range(sections.max() + 1)]
    lows, highs = (np.array([end(xy[cells], axis=0) for cells in groups]) for end in (np.min, np.max))
    overlap = ((lows[:, None] <= highs) & (highs[:, None] >= lows)).all(axis=2)
    if overlap.sum() == len(groups):
        return xy
    extent = (highs - lows).max(axis=0)
    step, across = extent + _GAP * extent.max(), math.ceil(len(groups) ** 0.5)
    corners = np.column_stack(np.divmod(np.arange(len(groups)), across)[::-1]) * step * [1, -1]
    return np.asarray(xy + (corners - lows)[sections])
