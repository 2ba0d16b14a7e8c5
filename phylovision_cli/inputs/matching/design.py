"""Reads what the user says of the experiment: times, conditions, replicates, and where trajectories start and end."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from phylovision_cli.inputs.matching.columns import UserColumn, cells_with_value, require_columns, split_condition
from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import CellChoice, Design, Trajectory, Variable
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.settings import MOST_CONDITIONS, Sources

_MOST_TIMES_AS_LABELS = 20
_NUMBER = re.compile(r"(?:(?<!\w)-)?\d+(?:[.,]\d+)?(?:[eE][+-]\d+)?")
_DATE_FORMS = ("%d %m %Y", "%m %d %Y", "%Y %m %d", "%d %m %y", "%m %d %y", "%d %b %Y", "%b %d %Y", "%d %b %y")
_WORDS_IN_ORDER = (("early", "mid", "middle", "late"), ("pre", "post"), ("before", "during", "after"))
_MOST_BRANCHES = 50


def require_clones_alone(sources: Sources) -> None:
    """Refuse --categorical, --numeric, --tree-derived, --time, --compare or --replicate on the column of --clones.

    That column becomes the forest.
    """
    named = {
        "--categorical": sources.categorical,
        "--numeric": sources.numeric,
        "--tree-derived": sources.tree_derived,
        "--time": [sources.time],
        "--compare": [sources.compare],
        "--replicate": [sources.replicate],
    }
    for option, names in named.items():
        if sources.clones and sources.clones in names:
            raise UserError(f"{option} {sources.clones}: that column is taken by --clones. Give it to only one.")


def design_labels(sources: Sources, columns: dict[str, UserColumn]) -> tuple[str, ...]:
    """Return the columns of --time, --compare and --replicate that are to be categorical even if they hold numbers.

    A column of over 20 times is not among them, nor is any that --numeric names. Refuse options that name no column,
    and --replicate without a different column for --compare.
    """
    named = {"--time": sources.time, "--compare": sources.compare, "--replicate": sources.replicate}
    for option, name in named.items():
        require_columns(option, [name], columns)
    if sources.replicate and sources.compare in (None, sources.replicate):
        raise UserError("--replicate needs --compare, with another column that holds the conditions.")
    few_times = sources.time and as_texts(columns[sources.time].values).nunique() <= _MOST_TIMES_AS_LABELS
    labels = (sources.time if few_times else None, sources.compare, sources.replicate)
    return tuple(name for name in labels if name and name not in sources.numeric)


def read_design(
    sources: Sources, variables: tuple[Variable, ...], columns: dict[str, UserColumn], clones: str | None
) -> Design:
    """Return the names of the columns of clones, times, conditions and replicates, and each cell's rank in time.

    Refuse conditions or replicates that are not categorical, too few or too many conditions, and times of unclear
    order.
    """
    by_name = {one.name: one for one in variables}
    for option, name in (("--compare", sources.compare), ("--replicate", sources.replicate)):
        if name and by_name[name].kind != "categorical":
            raise UserError(f"{option} {name}: needs a column of labels.")
    if sources.compare and not 2 <= (n_levels := by_name[sources.compare].values.nunique()) <= MOST_CONDITIONS:
        raise UserError(
            f"--compare {sources.compare}: these cells have {counted(n_levels, 'level')} of it, "
            f"and 2 to {MOST_CONDITIONS} are needed."
        )
    times = _in_order(by_name[sources.time], columns[sources.time].values) if sources.time else None
    return Design(clones, sources.time, sources.compare, sources.replicate, times)


def _in_order(time: Variable, written: pd.Series) -> Array:
    """Return the rank from 0 of each cell's time point, or -1 if it is missing.

    Numbers go by value. Labels go by the order of an ordered categorical, or by the numbers, dates or words such as
    `early` that they hold; these win over a declared order that is only alphabetical. Labels with no order are refused.
    """
    values = time.values
    if time.kind != "numeric":
        labels = list(values.dropna().unique())
        is_ordered = isinstance(written.dtype, pd.CategoricalDtype) and written.cat.ordered
        levels = list(as_texts(pd.Series(written.cat.categories))) if is_ordered else []
        declared = {label: float(place) for place, label in enumerate(levels)} if set(labels) <= set(levels) else None
        read = _as_numbers(labels) or _as_dates(labels)
        # pandas sorts categories by the alphabet unless it is told otherwise, which puts day 10 before day 2.
        order = read or declared if levels == sorted(levels) else declared or read
        if labels and not order:
            raise UserError(
                f"--time {time.name}: cannot tell the order of {examples(labels, 6)}. "
                "Give numbers in one unit, dates as in 2024-02-06, or an ordered categorical."
            )
        values = values.astype(object).map(order or {}).astype(float)
    return np.asarray(pd.factorize(values, sort=True)[0])


def _as_numbers(labels: list[str]) -> dict[str, float] | None:
    """Map time labels to numbers that order them, or return None if they have no plain order.

    The labels must differ only in one number, as `day 2` and `day 10` do, or be words such as early and late.
    """
    for words in _WORDS_IN_ORDER:
        if all(label.lower() in words for label in labels):
            return {label: words.index(label.lower()) for label in labels}
    numbers = {label: _NUMBER.findall(label) for label in labels}
    forms = {re.sub(r"[\s_]|s$", "", _NUMBER.sub("#", label).lower()) for label in labels}
    if len(labels) > 1 and (len(forms) > 1 or any(len(found) != 1 for found in numbers.values())):
        return None
    return {label: float(found[0].replace(",", ".")) if found else 0 for label, found in numbers.items()}


def _as_dates(labels: list[str]) -> dict[str, float] | None:
    """Map dates to their ranks, or return None unless every way of reading them gives the same order.

    For example, 01/02/2024 and 02/01/2024 have no sure order.
    """
    spaced, orders = [re.sub(r"[-/., ]+", " ", label) for label in labels], set()
    is_iso = all(re.match(r"\d{4}-", label) for label in labels)
    for texts, form in [(labels, "ISO8601")] if is_iso else [(spaced, form) for form in _DATE_FORMS]:
        with suppress(ValueError):
            orders.add(tuple(pd.factorize(pd.to_datetime(texts, format=form, utc=True), sort=True)[0]))
    return dict(zip(labels, orders.pop(), strict=True)) if len(orders) == 1 else None


def read_trajectory(
    sources: Sources, cells: pd.Index, variables: tuple[Variable, ...], obsm: dict[str, pd.DataFrame], notes: Notes
) -> Trajectory:
    """Return the cells and values that --start, --terminal, --pseudotime, --branches and --root-state name.

    A choice of cells that matches none is recorded as unmatched, and not raised.
    """
    if sources.start and (sources.pseudotime or sources.branches):
        raise UserError("--start computes pseudotime and branches. Give it, or --pseudotime and --branches, not both.")
    if sources.terminal and not sources.start:
        raise UserError("--terminal needs --start.")
    columns = {variable.name: variable.values for variable in variables}
    branches = [branch for name in sources.branches for branch in _branches(name, columns, obsm)]
    for empty in (branch for branch in branches if not branch.cells.any()):
        notes.add(f"The branch {empty.name!r} has no cells, and was left out.", column=empty.column)
    branches = [branch for branch in branches if branch.cells.any()]
    if len(branches) > _MOST_BRANCHES:
        raise UserError(f"--branches: {len(branches):,} branches; the limit is {_MOST_BRANCHES}.")
    unmatched: dict[str, str] = {}

    def choice(option: str, text: str) -> CellChoice | None:
        try:
            return _choice(option, text, cells, columns)
        except UserError as error:
            unmatched[text] = str(error)
            return None

    return Trajectory(
        choice("--start", sources.start) if sources.start else None,
        tuple(filter(None, (choice("--terminal", terminal) for terminal in sources.terminal))),
        _pseudotime(sources.pseudotime, columns, obsm) if sources.pseudotime else None,
        tuple(branches),
        tuple(filter(None, (choice("--root-state", text) for text in _of_labels(sources.root_state, variables)))),
        unmatched,
    )


def _of_labels(conditions: tuple[str, ...], variables: tuple[Variable, ...]) -> tuple[str, ...]:
    """Return the conditions of --root-state, after checking that each names a different categorical column.

    A column of another kind passes if it has at most one value.
    """
    by_name = {one.name: one for one in variables}
    names = [split_condition("--root-state", text, list(by_name))[0] for text in conditions]
    for name in names:
        if names.count(name) > 1:
            raise UserError(f"--root-state: {name!r} is given twice, and a tree has one root.")
        if by_name[name].kind != "categorical" and by_name[name].values.nunique() > 1:
            raise UserError(f"--root-state: {name!r} is no column of labels. --categorical makes it one.")
    return conditions


def _choice(option: str, text: str, cells: pd.Index, columns: dict[str, pd.Series]) -> CellChoice:
    """Return the cells that an option's text chooses, by one cell's name or by `COLUMN=VALUE`.

    Raise a UserError if it chooses no cell.
    """
    if text in cells:
        return CellChoice(text, np.asarray(cells == text))
    if "=" not in text:
        raise UserError(f"{option} {text}: not COLUMN=VALUE, nor an analysed cell such as {examples(cells)}.")
    name, value = split_condition(option, text, list(columns))
    return CellChoice(value, cells_with_value(option, name, columns[name], value), name)


def _table(option: str, name: str, columns: dict[str, pd.Series], obsm: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the column or the entry of `obsm` that an option names, as a data frame."""
    if name not in columns and name not in obsm:
        raise UserError(
            f"{option}: no column or obsm key is called {name!r}. There are {examples([*columns, *obsm], 20)}."
        )
    return columns[name].to_frame(name) if name in columns else obsm[name]


def _pseudotime(name: str, columns: dict[str, pd.Series], obsm: dict[str, pd.DataFrame]) -> Variable:
    """Return the user's own pseudotime, from the column or the entry of `obsm` that --pseudotime names."""
    table = _table("--pseudotime", name, columns, obsm)
    if table.shape[1] != 1 or not pd.api.types.is_numeric_dtype(table.dtypes.iloc[0]):
        raise UserError(f"--pseudotime {name}: must be one column of numbers.")
    values = table.iloc[:, 0].astype(np.float64).reset_index(drop=True)
    return Variable("pseudotime", values, "pseudotime", source=name if name in columns else None)


def _branches(name: str, columns: dict[str, pd.Series], obsm: dict[str, pd.DataFrame]) -> list[CellChoice]:
    """Return the trajectory's branches that a column or an entry of `obsm` gives, each as a choice of cells.

    A column of true and false, or of 1 and 0, is one branch, and a column of labels is a branch for each label. Other
    numbers are refused.
    """
    branches, source = [], name if name in columns else None
    for label, column in _table("--branches", name, columns, obsm).items():
        texts = as_texts(column)
        if texts.str.lower().isin(["true", "false", "1", "0", ""]).all():
            masks: dict[str, Array] = {str(label): texts.str.lower().isin(["true", "1"]).to_numpy()}
        elif pd.api.types.is_numeric_dtype(column):
            raise UserError(f"--branches {name}: must hold true and false, or labels, not {examples(texts.unique())}.")
        else:
            masks = {level: (texts == level).to_numpy() for level in sorted(set(texts) - {""})}
        branches += [CellChoice(level, mask, source) for level, mask in masks.items()]
    return branches
