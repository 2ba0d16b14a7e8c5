"""Python's arguments as the command's options. The command's own types check them."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import click
import pandas as pd
import zarr

from phylovision_cli.cli import commands
from phylovision_cli.cli.input_files import is_repeatable
from phylovision_cli.inputs.objects import Objects, is_annotated_object, is_graph
from phylovision_cli.model.messages import UserError

FilePath = str | os.PathLike[str]
Names = str | Iterable[str]
"""One, or several."""

OPTIONS = {
    str(option.name): option
    for command in (commands.figure, commands.run)
    for option in command.params
    if isinstance(option, click.Option) and option.expose_value
}
_TAKE_VALUES = ("no_barcode", "unedited", "unread")
"""These name values in the user's data, which may be numbers."""


def as_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Each argument that is not None, as the command would have it."""
    options = {}
    for name, value in arguments.items():
        if value is not None:
            several = is_repeatable(OPTIONS[name])
            options[name] = tuple(_checked(name, one) for one in _each(value)) if several else _checked(name, value)
    return options


def as_path(value: FilePath) -> Path:
    return Path(os.path.expanduser(value))  # noqa: PTH111, since Path's own raises on an unknown user


def _each(value: Any) -> list[Any]:
    is_one = isinstance(value, str | pd.DataFrame | Mapping) or not isinstance(value, Iterable)
    return [value] if is_one else list(value)


def _checked(name: str, value: Any) -> Any:
    kind = OPTIONS[name].type
    is_path = isinstance(kind, click.Path)
    if name in _TAKE_VALUES and isinstance(value, Real):
        value = str(value)
    if (is_path or kind is click.STRING) and not isinstance(value, str | os.PathLike):
        raise UserError(f"{name}=: expected {'a path' if is_path else 'text'}, not {type(value).__name__}.")
    if is_path or isinstance(value, os.PathLike):
        value = os.path.expanduser(value)  # noqa: PTH111, and as typed, since ./hallmark is no collection
    try:
        return kind.convert(str(value), None, None)  # as text, or 2.5 would pass for the integer 2
    except click.BadParameter as error:
        raise UserError(f"{name}=: {error.message}") from None


def split_objects(arguments: Mapping[str, Any]) -> tuple[Objects, dict[str, Any]]:
    """The inputs that are in memory, and the arguments without them."""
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

    def take(name: str, kind: type) -> tuple[Any, ...]:
        values = [] if rest[name] is None else _each(rest[name])
        rest[name] = [one for one in values if not isinstance(one, kind)]
        return tuple(one for one in values if isinstance(one, kind))

    return Objects(annotated, tree, take("signatures", Mapping), take("metadata", pd.DataFrame)), rest


def _is_key(tree: Any, annotated: Any, path: FilePath | None) -> bool:
    """Whether `tree` names one of the trees that come with the expression, in an object or in its file."""
    if not isinstance(tree, str):
        return False
    keys = getattr(annotated, "obst", ())
    is_store = isinstance(annotated, zarr.Group) or (
        path is not None and Path(path).suffix in (".h5td", ".zarr", ".zip")
    )
    holds_trees = bool(keys) or is_store
    return tree in keys or (holds_trees and not _is_newick(tree) and not os.path.exists(as_path(tree)))  # noqa: PTH110


def _is_newick(tree: Any) -> bool:
    if not isinstance(tree, str) or os.path.exists(tree):  # noqa: PTH110, since Path.exists raises on a long text
        return False
    return tree.lstrip().startswith(("(", "[", "#")) or tree.rstrip().endswith(";")
