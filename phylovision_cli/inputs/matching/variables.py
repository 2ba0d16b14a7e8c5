"""Turns the user's columns and proteins into variables, deciding which hold numbers, categories or free text."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from phylovision_cli.inputs.fields import R_INTEGER_NA, parse_numbers
from phylovision_cli.inputs.matching.cell_table import match_table, with_cells_in_rows
from phylovision_cli.inputs.matching.columns import UserColumn, require_columns
from phylovision_cli.inputs.matching.expression import for_each_cell
from phylovision_cli.inputs.matching.features import Features
from phylovision_cli.inputs.matching.labels import MOST_LEVELS, NULLS, as_texts, is_free_text, level_colours
from phylovision_cli.inputs.own_results import EarlierColumn
from phylovision_cli.inputs.parts import WrittenMatrix, WrittenTable
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import label_key, natural_key
from phylovision_cli.model.settings import Sources

_LABEL_WORD = re.compile(r"(cluster|leiden|louvain|batch|sample|clone|clade|type)s?(id|label)?$|^snn$")
_MEASURE_WORDS = {"n", "num", "nr", "size", "count", "counts", "total", "age", "time", "day", "score", "depth"}
_MOST_LABEL_NUMBERS = 20
_ABSOLUTE_PATH = r"(~?/|[A-Za-z]:[/\\]|\\\\)\S.*[/\\]"
_NO_VALUE = {"None", "none", "n.a.", "n.d.", "ND", "#DIV/0!", "#VALUE!", "#NUM!", "--", *"-?.\u2013\u2014"}


def metadata_variables(columns: dict[str, UserColumn], keep: Array, sources: Sources, notes: Notes) -> list[Variable]:
    """Turn the user's columns into typed variables for the cells at the indices `keep`.

    Columns that an earlier run computed are left out, unless an option names them.
    """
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


def _variable(name: str, column: UserColumn, keep: Array, sources: Sources, notes: Notes) -> Variable:
    """Turn a user's column into a variable, with its type, its colours and whether it follows from the tree."""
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
    tables: Iterable[WrittenTable],
    matrix: WrittenMatrix | None,
    features: Features | None,
    rows: Array,
    cells: pd.Index,
    shown: set[str],
    notes: Notes,
) -> list[Variable]:
    """Return a variable for each protein in the tables of --proteins, and for each antibody in the matrix."""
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


def typed_column(name: str, column: pd.Series, kind: str | None, origin: str, notes: Notes) -> pd.Series:
    """Convert a column to floats, categories or free text: as `kind` says, or else as its values show.

    `column` is text from a table, or has the type that it had in `obs`. Without a `kind`, numbers become floats, unless
    they were stored as categories or booleans, or the name suggests labels, as `cluster` does. Many numbers mixed with
    a few words are refused. Other values become categories, or free text (Python strings) if they hold absolute paths,
    are nearly all different, or have over 1,000 levels.
    """
    texts = as_texts(column)
    if kind == "text":
        return texts.where(texts != "").astype(object)
    if kind == "categorical":
        return _categories(name, column.astype("category"), origin, notes)
    stored_as_labels = isinstance(column.dtype, pd.CategoricalDtype) or pd.api.types.is_bool_dtype(column)
    if kind == "numeric" or not stored_as_labels:
        numbers = parse_numbers(texts, f"{origin}, column {name!r}")
        strays = texts[numbers.isna() & (texts != "") & ~texts.isin(_NO_VALUE)]
        if kind == "numeric" and (texts != "").any():
            return _forced_numbers(name, numbers, strays, origin, notes)
        if strays.empty and (numbers.notna().any() or (texts == "").all()):
            return _numbers_or_labels(name, numbers, column, origin, notes)
        if numbers.nunique() > max(5 if (numbers % 1 > 0).any() else _MOST_LABEL_NUMBERS, strays.nunique()):
            raise UserError(
                f"{origin}: column {name!r} holds numbers, but also {examples(strays.unique())}. Mend them, "
                f"or give --numeric {name!r} to take them as missing, or --categorical {name!r}."
            )
    present = texts[texts != ""]
    has_paths = present.drop_duplicates().str.match(_ABSOLUTE_PATH).any()
    if has_paths or is_free_text(present.nunique(), len(present)):
        what = "it holds paths" if has_paths else counted(present.nunique(), "different value")
        notes.add(
            f"Column {name!r} is free text ({what}), and is not analysed.",
            advice="It is in the report only with --show.",
            column=name,
        )
        return texts.where(texts != "").astype(object)
    return _categories(name, column, origin, notes)


def numeric_table(table: pd.DataFrame, origin: str) -> pd.DataFrame:
    """Convert every column of a table to floats, with NaN for blanks, and refuse any other text."""
    columns = {}
    for name, column in table.items():
        texts = as_texts(column)
        columns[name] = numbers = parse_numbers(texts, f"{origin}, column {name!r}")
        if len(strays := texts[~np.isfinite(numbers) & (texts != "")]):
            raise UserError(f"{origin}: column {name!r} must hold numbers, but has {examples(strays.unique())}.")
    return pd.DataFrame(columns, index=table.index)


def _forced_numbers(name: str, numbers: pd.Series, strays: pd.Series, origin: str, notes: Notes) -> pd.Series:
    """Return the numbers of a column that --numeric names, noting the `strays` of text that became missing.

    Infinite values become missing too. A column with no number at all is refused.
    """
    if numbers.isna().all():
        raise UserError(f"{origin}: column {name!r} holds no numbers, only {examples(strays.unique())}.")
    _note_missing(name, strays, notes)
    return _finite(name, numbers, notes)


def _finite(name: str, numbers: pd.Series, notes: Notes) -> pd.Series:
    """Replace a column's infinite values by NaN, and note how many there were."""
    infinite = np.isinf(numbers)
    if infinite.any():
        notes.add(f"Column {name!r}: {counted(infinite.sum(), 'infinite value')} taken as missing.", column=name)
    return numbers.where(~infinite)


def _numbers_or_labels(name: str, numbers: pd.Series, column: pd.Series, origin: str, notes: Notes) -> pd.Series:
    """Return a column of numbers as floats, or as categories if its name, such as `cluster`, says they are labels.

    Categories are limited to 1,000 whole numbers, or 20 others. A column of few floats that spells one number in two
    ways, as `1.1` and `1.10`, is refused.
    """
    numbers = _finite(name, numbers, notes)
    present, texts = numbers.dropna(), as_texts(column)
    _note_missing(name, column[column.isin([R_INTEGER_NA, str(R_INTEGER_NA)])], notes)
    whole = not (present % 1).any()
    if len(present) and _is_label_name(name) and present.nunique() <= (MOST_LEVELS if whole else _MOST_LABEL_NUMBERS):
        notes.add(
            f"Column {name!r}: numbers taken as categories, by its name.", advice="Else give --numeric.", column=name
        )
        # 1.0 is cluster 1, but subclones 1.1 and 1.10 differ.
        return _categories(name, texts.str.replace(r"\.0+$", "", regex=True) if whole else texts, origin, notes)
    spellings = texts[present.index].str.replace(r"\.0+$", "", regex=True).drop_duplicates()
    alike = spellings[present[spellings.index].duplicated(keep=False) & (present[spellings.index] != 0)].sort_values()
    if len(alike) and present.nunique() <= _MOST_LABEL_NUMBERS:
        raise UserError(
            f"{origin}: column {name!r} has {examples(alike, 4)}, which differ as labels but not as numbers. "
            f"Give --categorical {name!r} or --numeric {name!r}."
        )
    if whole and 0 < present.nunique() <= _MOST_LABEL_NUMBERS:
        notes.add(f"Column {name!r}: whole numbers taken as numeric.", advice="Else give --categorical.", column=name)
    _note_missing(name, texts[texts.isin(_NO_VALUE)], notes)
    return numbers


def _note_missing(name: str, texts: pd.Series, notes: Notes) -> None:
    """Note that these values of a column were taken as missing, if there are any."""
    if len(texts):
        notes.add(
            f"Column {name!r}: {counted(len(texts), 'value')} taken as missing ({examples(texts.unique())}).",
            column=name,
        )


def _is_label_name(name: str) -> bool:
    """Tell whether a column's name suggests labels, as `leiden` and `batch` do and `clone_size` does not."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return any(_LABEL_WORD.search(word) for word in words) and not _MEASURE_WORDS.intersection(words)


def _categories(name: str, column: pd.Series, origin: str, notes: Notes) -> pd.Series:
    """Convert a column to categories in natural order, refusing too many levels and noting those spelled alike."""
    texts = as_texts(column)
    _note_missing(name, column[column.isin(NULLS) & (texts == "")], notes)
    if texts.str.lower().isin(["true", "false", ""]).all():
        texts = texts.str.capitalize()
    levels = sorted(set(texts) - {""}, key=natural_key)
    if len(levels) > MOST_LEVELS:
        raise UserError(f"{origin}: column {name!r} has {len(levels):,} levels; the limit is {MOST_LEVELS:,}.")
    alike = pd.Index([label_key(level).casefold() for level in levels]).duplicated(keep=False)
    if alike.any():
        spellings = examples(np.array(levels)[alike], 4)
        notes.add(f"Column {name!r}: levels that are spelled almost alike were kept apart: {spellings}.", column=name)
    return texts.where(texts != "").astype(pd.CategoricalDtype(levels))
