"""Turns the arguments of the Python interface into the command's options, which check them, and objects in memory."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click
import pandas as pd
import zarr

from phylovision_cli.inputs.objects import Objects, is_annotated_object, is_graph
from phylovision_cli.interface.options import EXECUTION, FIGURE, FILE, OF_A_CLONE, Section
from phylovision_cli.interface.values import WrongKind, is_repeatable, of_right_kind
from phylovision_cli.model.messages import UserError

FilePath = str | os.PathLike[str]
Names = str | Iterable[str]
"""An argument of this type takes one name or several."""
Labels = Mapping[str, str] | Names
"""Labels are given as a dict from each column to its text, or as "COLUMN=TEXT"."""


def declared(*sections: Section) -> dict[str, click.Option]:
    """Return the options of these sections, by the names of the Python arguments that stand for them."""
    options = (click.Option(flags.split(), **rest) for section in sections for flags, _, rest in section.options)
    return {str(option.name): option for option in options}


OPTIONS = declared(FIGURE, EXECUTION, *OF_A_CLONE) | {
    "force": click.Option(["--force"], is_flag=True),
    "sheet": click.Option(["--sheet"], type=FILE),
}
"""This maps the name of each Python argument to the option of the command line that it stands for."""


def as_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Check each argument that is not None, and return them as the command line would give its options.

    An option that can be repeated gets a tuple, and a dict of labels becomes texts of the form `COLUMN=TEXT`. Raise a
    `UserError` that names any argument whose value is at fault.
    """
    options = {}
    for name, value in arguments.items():
        if name == "label" and isinstance(value, Mapping):
            options[name] = tuple(f"{_checked(name, key)}={_checked(name, text)}" for key, text in value.items())
        elif value is not None:
            several = is_repeatable(OPTIONS[name])
            options[name] = tuple(_checked(name, one) for one in _each(value)) if several else _checked(name, value)
    return options


def as_path(value: FilePath) -> Path:
    """Return a path with `~` expanded."""
    return Path(os.path.expanduser(value))  # noqa: PTH111, since Path's own raises on an unknown user


def as_sheet(name: str, value: Any) -> Path | pd.DataFrame:
    """Return the sample sheet that the argument `name` gives, as a data frame or the path of an existing file."""
    if isinstance(value, pd.DataFrame):
        return value
    if not isinstance(value, str | os.PathLike):
        raise UserError(f"{name}=: expected a path or a data frame, not {type(value).__name__}.")
    try:
        return Path(FILE.convert(as_path(value), None, None))
    except click.BadParameter as error:
        raise UserError(f"{name}=: {error.message}") from None


def _each(value: Any) -> list[Any]:
    """Return an argument's values as a list. A text, a data frame or a dict counts as one value."""
    is_one = isinstance(value, str | pd.DataFrame | Mapping) or not isinstance(value, Iterable)
    return [value] if is_one else list(value)


def _checked(name: str, value: Any) -> Any:
    """Return one value of an argument as its option's type converts it, or raise a `UserError` that names it."""
    option = OPTIONS[name]
    is_path = isinstance(option.type, click.Path)
    try:
        # For any other option, click's own check of the text also names the range or the choices.
        if is_path or option.type is click.STRING:
            value = of_right_kind(value, option)
        if is_path or isinstance(value, os.PathLike):
            value = os.path.expanduser(value)  # noqa: PTH111, and as typed, since ./hallmark is no collection
        return option.type.convert(str(value), None, None)
    except WrongKind as error:
        expected = "a path" if is_path else error.expected
        remedy = " Put it in obs or obsm, and give its name." if getattr(value, "ndim", 0) and not is_path else ""
        raise UserError(f"{name}=: expected {expected}, not {type(value).__name__}.{remedy}") from None
    except click.BadParameter as error:
        raise UserError(f"{name}=: {error.message}") from None


def split_objects(arguments: Mapping[str, Any]) -> tuple[Objects, dict[str, Any]]:
    """Return the inputs that are objects in memory, as `Objects`, and then a dictionary of the other arguments.

    The objects may be an AnnData, a tree (Newick text too), dicts of gene sets and data frames of metadata.

    A `tree` that is the key of one of the expression's own trees becomes `tree_name`. A `forest` that is a
    sample sheet becomes `sheet`.
    """
    rest = dict(arguments)
    annotated = rest.pop("expression") if is_annotated_object(rest["expression"]) else None
    if not isinstance(rest.get("expression"), str | os.PathLike | None):
        raise UserError(f"expression=: expected AnnData, TreeData or a path, not {type(rest['expression']).__name__}.")

    tree = None
    if _is_key(rest["tree"], annotated, rest.get("expression")):
        if rest["tree_name"] not in (None, rest["tree"]):
            raise UserError("tree= and tree_name= name different trees. Give one.")
        rest["tree_name"] = rest.pop("tree")
    elif is_graph(rest["tree"]) or is_annotated_object(rest["tree"]) or _is_newick(rest["tree"]):
        tree = rest.pop("tree")
    elif isinstance(rest["tree"], str) and _has_per_cell(annotated, rest["tree"]):
        raise UserError(
            f"tree=: {rest['tree']!r} is in obs or obsm, and is no tree. Give barcodes as clones=, "
            "or a recorder's edits as characters=."
        )

    sheet = None
    if isinstance(rest["forest"], str | os.PathLike | pd.DataFrame):
        given, rest["forest"] = as_sheet("forest", rest["forest"]), True
        sheet, rest["sheet"] = (None, given) if isinstance(given, Path) else (given, None)

    def take(name: str, kind: type) -> tuple[Any, ...]:
        values = [] if rest[name] is None else _each(rest[name])
        rest[name] = [one for one in values if not isinstance(one, kind)]
        return tuple(one for one in values if isinstance(one, kind))

    return Objects(annotated, tree, take("signatures", Mapping), take("metadata", pd.DataFrame), sheet), rest


def _is_key(tree: Any, annotated: Any, path: FilePath | None) -> bool:
    """Return whether `tree` names one of the trees that come with the expression, in an object or in its file.

    If the expression has trees, or is a store that may have some, any text that is neither Newick nor an existing path
    is taken for such a name.
    """
    if not isinstance(tree, str):
        return False
    keys = getattr(annotated, "obst", ())
    is_store = isinstance(annotated, zarr.Group) or (
        path is not None and Path(path).suffix in (".h5td", ".zarr", ".zip")
    )
    holds_trees = bool(keys) or is_store
    return tree in keys or (holds_trees and not _is_newick(tree) and not os.path.exists(as_path(tree)))  # noqa: PTH110


def _has_per_cell(annotated: Any, name: str) -> bool:
    """Return whether `name` is a key of the object's `obs` or `obsm`, and is not also the path of a file."""
    return any(name in getattr(annotated, slot, ()) for slot in ("obs", "obsm")) and not as_path(name).exists()


def _is_newick(tree: Any) -> bool:
    """Return whether a value is the text of a tree, in Newick or NEXUS, and not the path of a file."""
    if not isinstance(tree, str) or os.path.exists(tree):  # noqa: PTH110, since Path.exists raises on a long text
        return False
    return tree.lstrip().startswith(("(", "[", "#")) or tree.rstrip().endswith(";")
