"""What the user knows of the cells' history: the root's state, a start and ends, or pseudotime and branches."""

import numpy as np
import pandas as pd

from phylovision_cli.inputs.matching.columns import cells_with_value, split_condition
from phylovision_cli.inputs.matching.labels import as_texts
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import CellChoice, Trajectory, Variable
from phylovision_cli.model.messages import Notes, UserError, examples
from phylovision_cli.model.settings import Sources

_MOST_BRANCHES = 50


def read_trajectory(
    sources: Sources, cells: pd.Index, variables: tuple[Variable, ...], obsm: dict[str, pd.DataFrame], notes: Notes
) -> Trajectory:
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
    """Those of --root-state, once each is known to be of another column of labels."""
    by_name = {one.name: one for one in variables}
    names = [split_condition("--root-state", text, list(by_name))[0] for text in conditions]
    for name in names:
        if names.count(name) > 1:
            raise UserError(f"--root-state: {name!r} is given twice, and a tree has one root.")
        if by_name[name].kind != "categorical" and by_name[name].values.nunique() > 1:
            raise UserError(f"--root-state: {name!r} is no column of labels. --categorical makes it one.")
    return conditions


def _choice(option: str, text: str, cells: pd.Index, columns: dict[str, pd.Series]) -> CellChoice:
    if text in cells:
        return CellChoice(text, np.asarray(cells == text))
    if "=" not in text:
        raise UserError(f"{option} {text}: not COLUMN=VALUE, nor an analysed cell such as {examples(cells)}.")
    name, value = split_condition(option, text, list(columns))
    return CellChoice(value, cells_with_value(option, name, columns[name], value), name)


def _table(option: str, name: str, columns: dict[str, pd.Series], obsm: dict[str, pd.DataFrame]) -> pd.DataFrame:
    if name not in columns and name not in obsm:
        raise UserError(
            f"{option}: no column or obsm key is called {name!r}. There are {examples([*columns, *obsm], 20)}."
        )
    return columns[name].to_frame(name) if name in columns else obsm[name]


def _pseudotime(name: str, columns: dict[str, pd.Series], obsm: dict[str, pd.DataFrame]) -> Variable:
    table = _table("--pseudotime", name, columns, obsm)
    if table.shape[1] != 1 or not pd.api.types.is_numeric_dtype(table.dtypes.iloc[0]):
        raise UserError(f"--pseudotime {name}: must be one column of numbers.")
    values = table.iloc[:, 0].astype(np.float64).reset_index(drop=True)
    return Variable("pseudotime", values, "pseudotime", source=name if name in columns else None)


def _branches(name: str, columns: dict[str, pd.Series], obsm: dict[str, pd.DataFrame]) -> list[CellChoice]:
    """A column of true and false is one branch; a column of labels is a branch for each."""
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
