"""Coordinates that the user brings: a latent space, embeddings and position in the tissue, from tables or `obsm`."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.inputs.matching.cell_table import match_table
from phylovision_cli.inputs.matching.kinds import numeric_table
from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.inputs.numbers import is_number
from phylovision_cli.inputs.parts import Table
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GIVEN, LEAST_CELLS, SPATIAL
from phylovision_cli.model.errors import UserError, counted, examples
from phylovision_cli.model.names import unused_name
from phylovision_cli.model.notes import Notes

_MOST_DEFAULT_DIMENSIONS = 3
_AXES = (
    r"(.*[_. ])?x([_. ].*)?|pxl_col.*|imagecol",
    r"(.*[_. ])?y([_. ].*)?|pxl_row.*|imagerow",
    r"(.*[_. ])?z([_. ].*)?",
)
_EXTENSION = re.compile(r"(?<=.)(\.[^.]+)?\.(gz|bz2|xz|zst)$|(?<=.)\.[^.]+$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Spaces:
    """Finds the coordinates that an option names, among the tables or in `obsm`."""

    tables: dict[str, Table]
    obsm: dict[str, pd.DataFrame]
    cells: pd.Index
    notes: Notes

    def latent(self, name: str) -> Array:
        latent = np.asarray(self._numbers("--latent", name), dtype=np.float64)
        if len(lacking := self.cells[~np.isfinite(latent).all(axis=1)]):
            raise UserError(
                f"--latent {name}: lacks coordinates for {counted(len(lacking), 'cell')}: {examples(lacking)}."
            )
        self.notes.add(f"Latent space: the {latent.shape[1]} dimensions of {self._short(name)}.")
        return latent

    def position(self, name: str | None) -> Array | None:
        """In the tissue: as the option names it, or else `obsm["spatial"]` if that will serve."""
        if name is None and not (SPATIAL in self.obsm and _is_embedding(self.obsm[SPATIAL])):
            return None
        frame = _axes(self._numbers("--spatial", name or SPATIAL), name or SPATIAL)
        points = np.array(frame, dtype=np.float64)
        is_placed = np.isfinite(points).all(axis=1)
        points[~np.isfinite(points)] = np.nan
        if len(np.unique(points[is_placed], axis=0)) < LEAST_CELLS:
            if name is None:
                return None
            raise UserError(f"--spatial {name}: gives the cells fewer than {LEAST_CELLS} different positions.")
        self.notes.add(
            f"Position in the tissue, of {counted(is_placed.sum(), 'cell')}: {self._short(name or SPATIAL)}.",
            column=SPATIAL,
        )
        return points

    def embeddings(self, names: tuple[str, ...], computed: set[str]) -> dict[str, Array]:
        """The user's embeddings, by name.

        Those asked for, and each entry of `obsm` with two or three columns of numbers that we have not computed.
        """
        frames = {key: frame for key, frame in self.obsm.items() if key not in computed and _is_embedding(frame)}
        if earlier := [key for key in self.obsm if key in computed]:
            self.notes.add(f"An earlier run's {examples(earlier, 10)} in obsm were not taken for embeddings of yours.")
        for key in frames:
            self.notes.add(f"obsm[{key!r}] was taken as an embedding.", column=key)
        for name in names:
            frame = self._numbers("--embedding", name)
            if frame.shape[1] > 2:
                first = examples(frame.columns[:2])
                self.notes.add(f"{self._short(name)}: its first two columns, {first}, are the embedding.")
            if name in self.tables:
                frames[unused_name(_EXTENSION.sub("", self._short(name)), frames)] = frame
            elif not {name, f"X_{name}"} & frames.keys():
                frames[name] = frame
        points = {name: frame.iloc[:, :2].to_numpy(dtype=np.float64) for name, frame in frames.items()}
        return {name + GIVEN: np.where(np.isfinite(xy), xy, np.nan) for name, xy in points.items()}

    def _short(self, name: str) -> str:
        return self.tables[name].origin.name if name in self.tables else name

    def _numbers(self, option: str, name: str) -> pd.DataFrame:
        if name in self.tables:
            frame = match_table(self.tables[name], self.cells, set(), self.notes).visible
            labels = [heading for heading, column in frame.items() if not any(map(is_number, as_texts(column)))]
            if labels:
                self.notes.add(f"{self._short(name)}: {counted(len(labels), 'column')} without numbers left out.")
            frame = numeric_table(frame.drop(columns=labels), name)
        elif key := next((key for key in (name, f"X_{name}") if key in self.obsm), None):
            is_numeric = all(pd.api.types.is_numeric_dtype(dtype) for dtype in self.obsm[key].dtypes)
            frame = self.obsm[key].astype(float) if is_numeric else numeric_table(self.obsm[key], f"obsm[{key!r}]")
        else:
            raise UserError(
                f"{option} {name}: no such file, and no such key in obsm (which has {examples(self.obsm, 20)})."
            )
        if frame.shape[1] < 2:
            raise UserError(f"{option} {name}: needs two or more columns of numbers.")
        return frame


def _is_embedding(frame: pd.DataFrame) -> bool:
    return 2 <= frame.shape[1] <= _MOST_DEFAULT_DIMENSIONS and all(dtype.kind in "fi" for dtype in frame.dtypes)


def _axes(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """The columns that are headed as axes, or else all, if there are two or three."""
    x, y, z = ([one for one in frame if re.fullmatch(axis, str(one), re.IGNORECASE)] for axis in _AXES)
    if len(x) == len(y) == 1 and len(z) <= 1:
        return frame[x + y + z]
    if frame.shape[1] > _MOST_DEFAULT_DIMENSIONS:
        raise UserError(
            f"--spatial {name}: which of {examples(frame.columns, 10)} are the axes? "
            "Call them x and y, or keep only those."
        )
    return frame
