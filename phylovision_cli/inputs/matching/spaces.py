"""Coordinates that the user brings: a latent space and embeddings, from tables or `obsm`."""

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
from phylovision_cli.model.dataset import GIVEN, SPATIAL
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import unused_name

_MOST_DEFAULT_DIMENSIONS = 3
_EXTENSION = re.compile(r"(?<=.)(\.[^.]+)?\.(gz|bz2|xz|zst)$|(?<=.)\.[^.]+$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Spaces:
    """Finds the coordinates that an option names, among the tables or in `obsm`."""

    tables: dict[str, Table]
    obsm: dict[str, pd.DataFrame]
    cells: pd.Index
    notes: Notes

    def latent(self, name: str) -> Array:
        latent = np.asarray(self.numbers("--latent", name), dtype=np.float64)
        if len(lacking := self.cells[~np.isfinite(latent).all(axis=1)]):
            raise UserError(
                f"--latent {name}: lacks coordinates for {counted(len(lacking), 'cell')}: {examples(lacking)}."
            )
        self.notes.add(f"Latent space: the {latent.shape[1]} dimensions of {self.short(name)}.")
        return latent

    def embeddings(self, names: tuple[str, ...], computed: set[str]) -> dict[str, Array]:
        """The user's embeddings, by name.

        Those asked for, and each entry of `obsm` with two or three columns of numbers that we have not computed.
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
        return self.tables[name].origin.name if name in self.tables else name

    def key_of(self, name: str) -> str | None:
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
        """Return the columns of numbers, of what the option names or of `frame` if that has been read already."""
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
    return 2 <= frame.shape[1] <= _MOST_DEFAULT_DIMENSIONS and all(dtype.kind in "fiu" for dtype in frame.dtypes)
