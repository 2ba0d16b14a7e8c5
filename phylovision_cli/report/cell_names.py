"""Replaces the names of cells and files that would give away a hidden column, and writes a key to the cells."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import AtNodes, Fact, Output, Role, Table
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.results import Findings, Results
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.outputs.destination import is_our_page
from phylovision_cli.outputs.ownership import own, real_path
from phylovision_cli.outputs.tables import write_table
from phylovision_cli.report.visible import CELL_NAMES, hidden_names, visible_results

_WORD = re.compile(r"[^\W\d_]+|\d+")
_BARCODE_OR_NUMBER = re.compile(r"[acgtn\d]*")
_QUOTED = re.compile(r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_SPEAKS_OF_CELLS = re.compile(r"cell|lea[fv]|barcode|node|tip|tax[ao]", re.IGNORECASE)
_LETTERS_BEYOND_CHANCE = 4
_TELLING_SHARE = 0.9
_TELLING_P = 1e-6
_SHARE_OF_A_LANE = 0.1
_UNNAMED_FILE = "(a file)"


KEY_FILE = "cell_key.tsv"
_COLUMNS = ("name_in_report", "cell")


def shown_results(results: Results, options: ReportOptions) -> Results:
    """Return what goes into the report: no hidden column, and no name of a cell or a file that tells of one."""
    key, visible = cell_key(results, options), visible_results(results, options)
    visible = _without_telling_files(visible, _hidden_columns(results, options))
    return visible if key is None else _with_neutral_names(visible, key)


def cell_key(results: Results, options: ReportOptions) -> pd.Series | None:
    """Map each cell's own name to a neutral one, such as `cell_001`, or return None if the own names may be shown.

    They may not if the user hides them, or if they give away a hidden column. The neutral names number the cells in
    order. They begin `unnamed_` if one would otherwise be some cell's own name.
    """
    if CELL_NAMES not in options.hide and not telling_columns(results, options):
        return None
    width = len(str(len(results.cells)))
    numbers = pd.Index([f"{number:0{width}}" for number in range(1, len(results.cells) + 1)], dtype=object)
    # A neutral name that is another cell's own would be taken for that cell.
    prefix = "unnamed_" if ("cell_" + numbers).isin(results.cells).any() else "cell_"
    return pd.Series(prefix + numbers, index=results.cells, dtype=object)


def telling_columns(results: Results, options: ReportOptions) -> list[str]:
    """Return the names of the user's hidden columns that can be read from the cells' names.

    A name may spell the value, as `Liver.AAACCTG-1` does a tissue, or have a word that predicts it. In a batch, a
    column with only one value also counts if the names share a word, since that word may differ between clones.
    """
    columns = _hidden_columns(results, options)
    words = [_words(cell) for cell in results.cells] if columns else []
    # One clone cannot show whether a part that its names share, such as the suffix -2, differs in the next animal.
    may_be_coded = bool(results.record.options.get("in_batch")) and _share_a_part(words)
    return [
        one.name
        for one in columns
        if _is_spelled(one, words) or _is_coded(one, words) or (may_be_coded and one.values.nunique() == 1)
    ]


def spells(name: str, values: Iterable[str]) -> bool:
    """Return whether one of the values, other than a bare number or letter, stands in the name as whole words.

    Case and punctuation are ignored, and a change between letters and digits also ends a word.
    """
    in_name = f" {' '.join(_words(name))} "
    wordings = (" ".join(_words(value)) for value in values if len(value) > 1 and any(map(str.isalpha, value)))
    return any(f" {wording} " in in_name for wording in wordings)


def write_key(results: Results, options: ReportOptions, path: Path, place: str, *, force: bool = False) -> list[str]:
    """Write the table from neutral to own cell names, if the report needs one, and return messages for the user.

    The table goes to `path`, and `place` is how the messages name it. Another report's key is replaced only with
    `force`, since that report may have been renamed and sent.
    """
    key = cell_key(results, options)
    if key is None:
        return []
    with own(path) as scratch:
        if path.exists() and not _is_key(path):
            raise UserError(
                f"{path}: is needed for the key to the cells' names, and phylovision did not write it. Move it."
            )
        write_table(pd.DataFrame(zip(key, key.index, strict=True), columns=list(_COLUMNS)), scratch / KEY_FILE)
        if path.exists() and not force and path.read_bytes() != (scratch / KEY_FILE).read_bytes():
            raise UserError(
                f"{path}: is the key to the cells' names in another report. Move it, or replace it with --force."
            )
        (scratch / KEY_FILE).replace(real_path(path))
    telling = telling_columns(results, options)
    verb = "may give" if results.record.options.get("in_batch") else "give"
    cause = f", as their own {verb} away {', '.join(telling)}" if telling else ""
    return [f"The cells have neutral names in the report{cause}. The key is {place}: do not send it along."]


def key_beside(page: Path) -> Path:
    """Return the path for the key to the cells' names, for a report that has no results folder of its own.

    It is `<name>_cell_key.tsv` beside the page. If the page is inside a batch's `site` folder, which is published, the
    key goes beside that folder.
    """
    sites = (
        folder for folder in page.resolve().parents if folder.name == "site" and is_our_page(folder / "index.html")
    )
    return next(sites, page).with_name(f"{page.stem}_{KEY_FILE}")


def fingerprint(cells: pd.Index) -> int:
    """Hash the cells' own names as `core/view_state.js` does, so that saved views open with own or neutral names."""
    hashed = 0
    for unit in np.frombuffer("".join(cells).encode("utf-16-le"), dtype="<u2").tolist():
        hashed = (31 * hashed + unit) % 2**32
    return hashed


def _hidden_columns(results: Results, options: ReportOptions) -> list[Variable]:
    """Return the user's own columns that the options hide, without any computed ones."""
    hidden = hidden_names(results.findings.variables, options)
    return [one for one in results.findings.variables if one.is_users and one.name in hidden]


def _share_a_part(words_of_cells: list[list[str]]) -> bool:
    """Return whether some word occurs in the names of more than a tenth of the cells, and of two at least."""
    counts = Counter(word for words in words_of_cells for word in set(words))
    return max(counts.values(), default=0) > max(1, _SHARE_OF_A_LANE * len(words_of_cells))


def _without_telling_files(results: Results, hidden: list[Variable]) -> Results:
    """Return the results with "(a file)" for each input file's name, such as `mouse17.nwk`, that spells a hidden value.

    The names are replaced in the record's inputs and notes. The values of numeric columns are not looked for.
    """
    record = results.record
    values = {value for one in hidden if one.kind != "numeric" for value in one.values.dropna().unique()}
    telling = [file["name"] for file in record.inputs if spells(file["name"], values)]
    if not telling:
        return results
    named = re.compile("|".join(map(re.escape, sorted(telling, key=len, reverse=True))))
    inputs = [file | {"name": _UNNAMED_FILE} if file["name"] in telling else file for file in record.inputs]
    notes = [replace(note, text=named.sub(_UNNAMED_FILE, note.text)) for note in record.notes]
    return replace(results, record=replace(record, inputs=inputs, notes=notes))


def _words(name: str) -> list[str]:
    """Split a name into lower-case runs of letters and runs of digits, so that case and punctuation do not count."""
    return _WORD.findall(name.casefold())


def _is_spelled(column: Variable, words_of_cells: list[list[str]]) -> bool:
    """Return whether the cells' names contain their own values of this column.

    One such name is enough, unless the value could be part of any barcode or number, in which case most names must
    contain theirs.
    """
    present = np.flatnonzero(column.values.notna())
    values = column.values.iloc[present]
    texts = values.map("{:.15g}".format) if column.kind == "numeric" else values.astype(str)
    could_be_chance = 0
    for cell, text in zip(present, texts, strict=True):
        value, name = _words(text), words_of_cells[cell]
        letters = "".join(value)
        if not letters or letters not in "".join(name):
            continue
        stands_apart = f" {' '.join(value)} " in f" {' '.join(name)} "
        is_distinctive = len(letters) > 1 and not _BARCODE_OR_NUMBER.fullmatch(letters)
        if is_distinctive and (stands_apart or len(letters) >= _LETTERS_BEYOND_CHANCE):
            return True
        could_be_chance += stands_apart or is_distinctive
    return could_be_chance > len(present) / 2


def _is_coded(column: Variable, words_of_cells: list[list[str]]) -> bool:
    """Return whether some word in the cells' names predicts a value of this column far beyond chance.

    The suffix `-2`, for example, may mark a second sample.
    """
    codes = pd.factorize(column.values)[0]
    pairs = pd.DataFrame({"word": [list(set(words)) for words in words_of_cells], "code": codes})[codes >= 0]
    share_of_code = pairs["code"].value_counts(normalize=True)
    counts = pairs.explode("word").value_counts().rename("together").reset_index()
    with_word = counts.groupby("word")["together"].transform("sum")
    p_values = special.bdtrc(counts["together"] - 1, with_word, counts["code"].map(share_of_code))
    return bool(((counts["together"] >= _TELLING_SHARE * with_word) & (p_values < _TELLING_P)).any())


def _with_neutral_names(results: Results, key: pd.Series) -> Results:
    """Return the results with each cell's name replaced by its neutral name from `key`.

    That covers the tree, variables, tables, facts, the options `start` and `terminal`, and names that notes quote. A
    name of digits alone is kept in the user's columns, and in a table's columns that are not declared to name cells.
    """
    findings, record = results.findings, results.record
    neutral: dict[str, str] = key.to_dict()
    variable_names = _variables_named_after_cells(findings, neutral)

    def of_variable(name: str) -> str:
        return variable_names.get(name, name)

    def renamed(output: Output[Any], value: Any) -> Any:
        if isinstance(output, Table):
            return _table(output, value, neutral, variable_names)
        if isinstance(output, AtNodes):
            return {of_variable(name): at_nodes for name, at_nodes in value.items()}
        if isinstance(output, Fact):
            return _renamed(value, neutral if output.role is Role.CELL else variable_names)
        return value

    variables = tuple(
        replace(one, name=of_variable(one.name), values=_column_of_cells(one, neutral)) for one in findings.variables
    )
    values = {output: renamed(output, value) for output, value in findings.values.items()}
    findings = replace(findings, variables=variables, values=values)
    columns = {one.name for one in variables}
    record = replace(
        record,
        options=record.options | {name: _renamed(record.options.get(name), neutral) for name in ("start", "terminal")},
        notes=[replace(note, text=_note(note.text, neutral | variable_names, columns)) for note in record.notes],
    )
    tree = results.tree and replace(results.tree, leaf_names=tuple(key))
    return replace(results, cells=pd.Index(key.to_numpy()), tree=tree, findings=findings, record=record)


def _variables_named_after_cells(findings: Findings, neutral: dict[str, str]) -> dict[str, str]:
    """Map the name of each variable called `<family>_<cell>` to the same with the cell's neutral name."""
    renamed = {}
    for one in findings.variables:
        cell = one.name.removeprefix(f"{one.family}_")
        if findings.family_of(one).named_after_cells and one.source is None and cell in neutral:
            renamed[one.name] = f"{one.family}_{neutral[cell]}"
    return renamed


def _renamed(value: Any, names: dict[str, str]) -> Any:
    """Replace a string, or each string in a list, by its entry in `names` if it has one."""
    if isinstance(value, list | tuple):
        return [_renamed(part, names) for part in value]
    return names.get(value, value) if isinstance(value, str) else value


def _column_of_cells(variable: Variable, neutral: dict[str, str]) -> pd.Series:
    """Return a variable's values with any cells' names made neutral, as in a user's column of each cell's mother.

    Only the user's text and categorical columns change, and a value of digits alone is never taken for a cell's name.
    """
    if not variable.is_users or variable.kind == "numeric":
        return variable.values
    # Where cells are numbered, a level such as 2 is no cell's name.
    named = {
        text: neutral[text] for text in variable.values.dropna().unique() if text in neutral and not text.isdigit()
    }
    if variable.kind == "categorical":
        return variable.values.cat.rename_categories(named)
    return variable.values.map(lambda text: named.get(text, text))


def _table(table: Table, rows: pd.DataFrame, neutral: dict[str, str], variable_names: dict[str, str]) -> pd.DataFrame:
    """Return a table's rows with the names of cells, and of variables named after cells, made neutral.

    Every text column but those of genes is searched, since a variable or a level may be named after a cell.
    """
    names = {cell: name for cell, name in neutral.items() if not cell.isdigit()} | variable_names
    rows = rows.copy(deep=False)
    for name, column in table.columns.items():
        renaming = neutral if column.role is Role.CELL else names
        is_text = column.type is str and column.role is not Role.GENE
        if is_text and any(text in renaming for text in rows[name].dropna().unique()):
            rows[name] = rows[name].astype(object).map(partial(_renamed, names=renaming))
    return rows


def _note(text: str, neutral: dict[str, str], columns: Container[str]) -> str:
    """Return a note's text with each quoted cell name made neutral.

    A note about cells may also quote a cell that was left out, or another spelling, so its other quoted names become
    "(a name)", unless they are columns.
    """

    def requoted(quoted: re.Match[str]) -> str:
        name = quoted[0][1:-1]
        if name in neutral:
            return repr(neutral[name])
        return quoted[0] if name in columns or not _SPEAKS_OF_CELLS.search(text) else "(a name)"

    return _QUOTED.sub(requoted, text)


def _is_key(path: Path) -> bool:
    """Return whether a file begins with the header of a key to cells' names."""
    with path.open("rb") as stream:
        return stream.readline(100).rstrip() == "\t".join(_COLUMNS).encode()
