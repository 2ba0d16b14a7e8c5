"""Checks the names that `--label COLUMN=TEXT` gives to columns and modules, and keeps those of hidden ones back."""

import re
from collections.abc import Callable, Container, Sequence
from dataclasses import replace

from phylovision_cli.model.messages import UserError, examples
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import ReportOptions, Request
from phylovision_cli.report.names import split_label
from phylovision_cli.report.visible import hidden_names

_FOUND_MODULE = re.compile(r"module_[1-9]\d*")
_GIVEN_MODULE = re.compile(r"module_.+")


def check_labels_ahead(request: Request, columns: Sequence[str]) -> None:
    """Raise a `UserError` before the analysis for a `--label` with no text, an unknown column, or a name in use.

    The user's `columns` are known by then but the modules are not, so any name such as `module_1` is accepted.
    """
    module = _GIVEN_MODULE if request.sources.modules else _FOUND_MODULE
    hint = (
        " A module is named as in module_1. To label another computed column, make the report again from its results."
    )
    _check(request.report, columns, lambda name: bool(module.fullmatch(name)), hint=hint)


def check_labels(results: Results, options: ReportOptions) -> None:
    """Raise a `UserError` for a `--label` that has no text, names no column of these results, or gives a name in use.

    The run's own labels are not refused, since one may name a module that was not found, and cannot be taken back.
    """
    _check(options, _columns(results), lambda _: False, accepted=results.record.options.get("label", ()))


def _check(
    options: ReportOptions,
    columns: Sequence[str],
    may_come: Callable[[str], bool],
    *,
    accepted: Container[str] = (),
    hint: str = "",
) -> None:
    """Raise a `UserError` for a label with no text, for an unknown column, or for two columns shown by one name.

    `may_come` tells whether the analysis may yet make a column of a name. The `accepted` labels are never at fault.
    """
    latest = {split_label(label, columns)[0]: label for label in options.label}
    texts = {column: split_label(label, columns)[1] for column, label in latest.items()}
    shown = {column: column for column in columns if column not in options.hide}
    shown |= {column: text for column, text in texts.items() if column in columns or may_come(column)}
    for column, label in latest.items():
        if label in accepted:
            continue
        if not texts[column]:
            raise UserError(f"--label {label!r}: it gives no text. Write COLUMN=TEXT, as in 'module_1=Cell cycle'.")
        if column not in shown:
            raise UserError(f"--label: no column is called {column!r}. There are {examples(columns, 20)}.{hint}")
        if len(alike := [one for one, name in shown.items() if name == texts[column]]) > 1:
            raise UserError(
                f"--label: {alike[0]!r} and {alike[1]!r} would both be called {texts[column]!r}. "
                "Give each a name of its own."
            )


def unused_labels(results: Results, options: ReportOptions) -> list[str]:
    """Return a line for the log about each label whose column or module is not among the results."""
    columns = _columns(results)
    absent = dict.fromkeys(
        column for label in options.label if (column := split_label(label, columns)[0]) not in columns
    )
    return [
        f"The label of {column!r} was not used, since the results have no such column or module." for column in absent
    ]


def without_hidden_labels(results: Results, options: ReportOptions) -> tuple[Results, ReportOptions]:
    """Return the results and options for a page, both with only the labels of columns that are not hidden.

    A label may tell as much as the column's own name, so the page must not find it among the recorded options either.
    """
    columns = _columns(results)
    shown = set(columns) - hidden_names(results.findings.variables, options)
    labels = tuple(label for label in options.label if split_label(label, columns)[0] in shown)
    record = replace(results.record, options=results.record.options | {"label": list(labels)})
    return replace(results, record=record), replace(options, label=labels)


def _columns(results: Results) -> list[str]:
    """Return the names of all the columns that can be labelled: the user's and the computed ones."""
    return [variable.name for variable in results.findings.variables]
