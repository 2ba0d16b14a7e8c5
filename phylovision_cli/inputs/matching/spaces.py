"""Coordinates that the user brings: a latent space and embeddings, from files or `obsm`."""

from pathlib import Path

import numpy as np
import pandas as pd

from phylovision_cli.inputs.formats.text import stem_of
from phylovision_cli.inputs.matching.cell_table import read_cell_table
from phylovision_cli.inputs.matching.columns import numeric_table
from phylovision_cli.inputs.matching.kinds import as_texts
from phylovision_cli.inputs.numbers import is_number
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GIVEN
from phylovision_cli.model.errors import UserError, counted, examples
from phylovision_cli.model.names import unused_name
from phylovision_cli.model.notes import Notes

_MOST_DEFAULT_DIMENSIONS = 3


def read_space(option: str, name: str, obsm: dict[str, pd.DataFrame], cells: pd.Index, notes: Notes) -> pd.DataFrame:
    """Numbers for each of `cells`, from the file or the `obsm` entry called `name`."""
    if Path(name).is_file():
        table = read_cell_table(Path(name), cells, notes)
        labels = [heading for heading, column in table.items() if not any(map(is_number, as_texts(column)))]
        if labels:
            notes.add(f"{Path(name).name}: {counted(len(labels), 'column')} without numbers left out.")
        return numeric_table(table.drop(columns=labels), name)
    key = next((key for key in (name, f"X_{name}") if key in obsm), None)
    if key is None:
        raise UserError(f"{option} {name}: no such file, and no such key in obsm (which has {examples(obsm, 20)}).")
    return obsm[key].astype(float) if _is_numeric(obsm[key]) else numeric_table(obsm[key], f"obsm[{key!r}]")


def _is_numeric(table: pd.DataFrame) -> bool:
    return all(pd.api.types.is_numeric_dtype(dtype) for dtype in table.dtypes)


def read_latent(name: str, obsm: dict[str, pd.DataFrame], cells: pd.Index, notes: Notes) -> Array:
    latent = np.asarray(read_space("--latent", name, obsm, cells, notes), dtype=np.float64)
    lacking = cells[~np.isfinite(latent).all(axis=1)]
    if len(lacking):
        raise UserError(f"--latent {name}: lacks coordinates for {counted(len(lacking), 'cell')}: {examples(lacking)}.")
    if latent.shape[1] < 2:
        raise UserError(f"--latent {name}: needs two or more columns of numbers.")
    notes.add(f"Latent space: the {latent.shape[1]} dimensions of {Path(name).name}.")
    return latent


def read_embeddings(
    names: tuple[str, ...], obsm: dict[str, pd.DataFrame], computed: set[str], cells: pd.Index, notes: Notes
) -> dict[str, Array]:
    """Those asked for, and every entry of `obsm` with two or three columns of numbers."""
    tables = {
        key: table
        for key, table in obsm.items()
        if key not in computed
        and 2 <= table.shape[1] <= _MOST_DEFAULT_DIMENSIONS
        and all(dtype.kind in "fi" for dtype in table.dtypes)
    }
    if earlier := [key for key in obsm if key in computed]:
        notes.add(f"An earlier run's {examples(earlier, 10)} in obsm were not taken for embeddings of yours.")
    for key in tables:
        notes.add(f"obsm[{key!r}] was taken as an embedding.", column=key)
    for name in names:
        table = read_space("--embedding", name, obsm, cells, notes)
        if table.shape[1] < 2:
            raise UserError(f"--embedding {name}: needs two columns of numbers.")
        if table.shape[1] > 2:
            notes.add(f"{Path(name).name}: its first two columns, {examples(table.columns[:2])}, are the embedding.")
        is_file = Path(name).is_file()
        if is_file or not {name, f"X_{name}"} & tables.keys():
            tables[unused_name(stem_of(Path(name)), tables) if is_file else name] = table
    points = {name: table.iloc[:, :2].to_numpy(dtype=np.float64) for name, table in tables.items()}
    return {name + GIVEN: np.where(np.isfinite(xy), xy, np.nan) for name, xy in points.items()}
