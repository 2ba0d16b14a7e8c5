"""Gathers the user's per-cell columns from `obs`, metadata files and protein tables."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.inputs.formats.annotated import manifest_beside
from phylovision_cli.inputs.matching.cell_table import read_cell_table
from phylovision_cli.inputs.matching.kinds import as_texts, typed_column
from phylovision_cli.inputs.numbers import parse_numbers
from phylovision_cli.inputs.own_results import EarlierColumn, computed_by_name, earlier_columns
from phylovision_cli.inputs.parts import Matrix
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.errors import UserError, counted, examples
from phylovision_cli.model.names import unused_name
from phylovision_cli.model.notes import Notes
from phylovision_cli.model.settings import Sources
from phylovision_cli.model.variable import Variable


@dataclass(frozen=True, eq=False)
class Column:
    values: pd.Series
    origin: str
    written_name: str
    earlier: EarlierColumn | None = None

    @property
    def is_computed(self) -> bool:
        return self.earlier is not None and self.earlier.is_computed


def gather_columns(
    sources: Sources, obs: pd.DataFrame | None, manifest: dict[str, Any], cells: pd.Index, notes: Notes
) -> dict[str, Column]:
    """Columns as they were written. Those of a metadata file keep their names before those of `obs`."""
    tables = [(path, read_cell_table(path, cells, notes), manifest_beside(path)) for path in sources.metadata]
    if obs is not None and (annotated := sources.expression or sources.tree):
        tables.append((annotated, obs, manifest))
    written = []
    for path, table, its_manifest in tables:
        recorded = earlier_columns(its_manifest) or computed_by_name(table.columns)
        for heading, values in table.items():
            earlier = recorded.get(heading)
            written.append((path, Column(values, str(path), earlier.name if earlier else heading, earlier)))
    columns: dict[str, Column] = {}
    for path, column in sorted(written, key=lambda pair: pair[1].is_computed):
        name = column.written_name
        if name in columns and (column.is_computed or _are_alike(column.values, columns[name].values)):
            continue
        new_name = unused_name(name, {*columns, "cell"})
        if new_name != name:
            notes.add(f"{path.name}: column {name!r} is called {new_name!r}, as its name was taken.", column=new_name)
        columns[new_name] = column
    return columns


def _are_alike(first: pd.Series, second: pd.Series) -> bool:
    """The same values, but for the digits that a table of text rounds off."""
    texts = as_texts(first), as_texts(second)
    differ = (texts[0] != texts[1]).to_numpy()
    numbers = [pd.to_numeric(one[differ], errors="coerce") for one in texts]
    return bool(np.allclose(numbers[0], numbers[1], rtol=1e-9, atol=0))


def require_columns(option: str, names: Iterable[str | None], columns: Iterable[str]) -> None:
    known = list(columns)
    for name in names:
        if name is not None and name not in known:
            raise UserError(f"{option}: no column is called {name!r}. The metadata has {examples(known, 20)}.")


def metadata_variables(columns: dict[str, Column], keep: Array, sources: Sources, notes: Notes) -> list[Variable]:
    """Typed columns for the cells at the places `keep`."""
    require_columns("--categorical", sources.categorical, columns)
    require_columns("--numeric", sources.numeric, columns)
    require_columns("--tree-derived", sources.tree_derived, columns)
    if both := set(sources.categorical) & set(sources.numeric):
        raise UserError(f"{examples(sorted(both))} cannot be both --categorical and --numeric.")
    conditions = (condition.partition("=")[0] for condition in (sources.start or "", *sources.terminal))
    asked = {*sources.categorical, *sources.numeric, *sources.tree_derived, sources.pseudotime, *sources.branches}
    asked.update(conditions)
    replaced = [name for name, column in columns.items() if column.is_computed and name not in asked]
    if replaced:
        notes.add(
            f"Left out {counted(len(replaced), 'column')} that an earlier run of phylovision computed. "
            "--categorical or --numeric keeps one."
        )
    return [_variable(name, column, keep, sources, notes) for name, column in columns.items() if name not in replaced]


def _variable(name: str, column: Column, keep: Array, sources: Sources, notes: Notes) -> Variable:
    earlier = column.earlier or EarlierColumn(name, "metadata")
    values = column.values.iloc[keep].reset_index(drop=True)
    return Variable(
        name,
        typed_column(name, values, earlier.kind, column.origin, sources, notes),
        "protein" if earlier.family == "protein" else "metadata",
        circular=earlier.circular or column.written_name in sources.tree_derived or name in sources.tree_derived,
        source=earlier.source if column.written_name == name else column.written_name,
    )


def numeric_table(table: pd.DataFrame, origin: str) -> pd.DataFrame:
    """Floats, with NaN for blanks."""
    columns = {}
    for name, column in table.items():
        texts = as_texts(column)
        columns[name] = numbers = parse_numbers(texts, f"{origin}, column {name!r}")
        if len(strays := texts[~numbers.abs().lt(float("inf")) & (texts != "")]):
            raise UserError(f"{origin}: column {name!r} must hold numbers, but has {examples(strays.unique())}.")
    return pd.DataFrame(columns, index=table.index)


def protein_variables(
    sources: Sources, matrix: Matrix | None, rows: Array, cells: pd.Index, notes: Notes
) -> list[Variable]:
    tables = [
        numeric_table(read_cell_table(path, cells, notes, either_way_round=True), str(path))
        for path in sources.proteins
    ]
    if matrix and matrix.values is not None and matrix.is_protein is not None and matrix.is_protein.any():
        names = (matrix.genes if matrix.symbols is None else matrix.symbols)[matrix.is_protein]
        tables.append(pd.DataFrame(matrix.values[rows][:, matrix.is_protein].toarray().astype(float), columns=names))
        notes.add(f"{matrix.origin}: {len(names):,} antibody features taken as proteins, apart from the genes.")
    return [
        Variable(name, values.reset_index(drop=True), "protein") for table in tables for name, values in table.items()
    ]
