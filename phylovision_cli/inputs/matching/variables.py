"""The user's columns and proteins, as variables."""

from collections.abc import Iterable

import pandas as pd

from phylovision_cli.inputs.cell_blocks import for_each_cell
from phylovision_cli.inputs.matching.cell_table import match_table, with_cells_in_rows
from phylovision_cli.inputs.matching.colours import level_colours
from phylovision_cli.inputs.matching.columns import Column, require_columns
from phylovision_cli.inputs.matching.features import Features
from phylovision_cli.inputs.matching.kinds import numeric_table, typed_column
from phylovision_cli.inputs.own_results import EarlierColumn
from phylovision_cli.inputs.parts import Matrix, Table
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.settings import Sources


def metadata_variables(columns: dict[str, Column], keep: Array, sources: Sources, notes: Notes) -> list[Variable]:
    """Typed columns for the cells at the places `keep`. Those that we computed stay only if an option names them."""
    require_columns("--categorical", sources.categorical, columns)
    require_columns("--numeric", sources.numeric, columns)
    require_columns("--tree-derived", sources.tree_derived, columns)
    if both := set(sources.categorical) & set(sources.numeric):
        raise UserError(f"{examples(sorted(both))} cannot be both --categorical and --numeric.")
    asked = {*sources.categorical, *sources.numeric, *sources.tree_derived, *sources.branches}
    asked.update(filter(None, (sources.pseudotime, sources.time)))
    asked.update(condition.partition("=")[0] for condition in (sources.start or "", *sources.terminal))
    replaced = [name for name, column in columns.items() if column.is_computed and name not in asked]
    if replaced:
        notes.add(
            f"Left out {counted(len(replaced), 'column')} that an earlier run of phylovision computed.",
            advice="--categorical or --numeric keeps one.",
        )
    return [_variable(name, column, keep, sources, notes) for name, column in columns.items() if name not in replaced]


def _variable(name: str, column: Column, keep: Array, sources: Sources, notes: Notes) -> Variable:
    earlier = column.earlier or EarlierColumn(name, "metadata")
    kind = "categorical" if name in sources.categorical else "numeric" if name in sources.numeric else earlier.kind
    values = column.values.iloc[keep].reset_index(drop=True)
    # Free text is not analysed, and is in the report only with --show.
    values = typed_column(name, values, "text" if column.is_hidden else kind, str(column.origin), notes)
    palette = column.palette if isinstance(values.dtype, pd.CategoricalDtype) else None
    return Variable(
        name,
        values,
        "protein" if earlier.family == "protein" else "metadata",
        circular=earlier.circular or column.written_name in sources.tree_derived or name in sources.tree_derived,
        source=earlier.source if column.written_name == name else column.written_name,
        colours=level_colours(name, values.cat.categories, *palette, notes) if palette else (),
    )


def protein_variables(
    tables: Iterable[Table],
    matrix: Matrix | None,
    features: Features | None,
    rows: Array,
    cells: pd.Index,
    shown: set[str],
    notes: Notes,
) -> list[Variable]:
    """From each table of them and from the matrix's antibodies."""
    frames = [
        numeric_table(match_table(with_cells_in_rows(table, cells), cells, shown, notes).visible, str(table.origin))
        for table in tables
    ]
    if matrix and matrix.values is not None and features and features.is_protein.any():
        levels = for_each_cell(matrix.values, rows, lambda block: block[:, features.is_protein].toarray().astype(float))
        frames.append(pd.DataFrame(levels, columns=features.names[features.is_protein]))
        notes.add(
            f"{matrix.origin.name}: {levels.shape[1]:,} antibody features taken as proteins, apart from the genes."
        )
    columns = (column for frame in frames for column in frame.items())
    return [Variable(name, levels.reset_index(drop=True), "protein") for name, levels in columns]
