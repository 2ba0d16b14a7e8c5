"""Reads --config: options from a TOML or JSON file, or from a finished run's run.json, as defaults for the command."""

import json
import os
import tomllib
from collections.abc import Container, Iterator
from dataclasses import dataclass, fields
from difflib import get_close_matches
from os.path import expanduser
from pathlib import Path
from typing import Any

import click

from phylovision_cli import __version__
from phylovision_cli.cli.input_files import GeneSetSource, is_repeatable
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.settings import FILE_OR_WORD, Collection, Sources, gene_set_source

_NOT_REPEATED = ("threads", "in_batch", "in_memory")
_OF_FILES = {field.name for field in fields(Sources) if "Path" in str(field.type)} | set(FILE_OR_WORD)


@dataclass(frozen=True)
class EarlierRun:
    file: Path
    record: dict[str, Any]

    def __post_init__(self) -> None:
        shapes = {"options": dict, "versions": dict, "inputs": list, "n_cells": int}
        if not all(isinstance(self.record.get(key), shape) for key, shape in shapes.items()):
            raise UserError(f"{self.file}: is not the record of one report. Give the run.json beside a results.h5ad.")

    def options(self) -> dict[str, Any]:
        options = {name: value for name, value in self.record["options"].items() if name not in _NOT_REPEATED}
        for name in _OF_FILES & options.keys():
            values = options[name] if isinstance(options[name], list) else [options[name]]
            found = [
                self._located(name, place, one) if isinstance(one, str) else one for place, one in enumerate(values)
            ]
            options[name] = found if isinstance(options[name], list) else found[0]
        return options

    def _located(self, option: str, place: int, name: str) -> str:
        """Where the file was; or else, as it has moved or the record has only its name, here or beside the results."""
        folder = self.file.resolve().parent
        paths = self.record.get("paths", {}).get(option, ())
        path = paths[place] if place < len(paths) else None
        if path is None and name not in (one.get("name") for one in self.record["inputs"]):
            # It was no file, so a file of that name in the working folder must not take a collection's place.
            return Collection(name) if option == "signatures" and name in list(Collection) else name
        places = [Path(name).absolute(), folder.parent / name]
        if path:
            places.insert(0, Path(os.path.normpath(folder / path)))
        return str(next(filter(Path.exists, places), places[0]))

    def require_inputs(self, typed: Container[str]) -> None:
        if lacking := [name for name in self.record["options"].get("in_memory", ()) if name not in typed]:
            raise UserError(
                f"{self.file}: that run took its {' and '.join(lacking)} from objects in Python. "
                f"Give {' and '.join(f'--{name}' for name in lacking)} here."
            )

    def changes(self, sources: Sources) -> Iterator[str]:
        """What may make the results differ from those of the earlier run."""
        from phylovision_cli.inputs.msigdb import cache_folder
        from phylovision_cli.inputs.provenance import describe_file

        if (version := self.record["versions"].get("phylovision")) != __version__:
            yield f"That run was made by phylovision {version}, and this is {__version__}."
        inputs = self.record["inputs"]
        cached = [cache_folder() / one["name"] for one in inputs if one.get("collection") in sources.signatures]
        for file in (*sources.files(), *filter(Path.exists, cached)):
            checksums = [one.get("sha256") for one in inputs if one.get("name") == file.resolve().name]
            if checksums and describe_file(file)["sha256"] not in checksums:
                yield f"{file} has changed since that run: its checksum differs."


_KEY = "phylovision.config"
_ADDED_TO = ("hide", "show")
"""The command line adds to these, so that hiding one more column does not reveal the others."""


@dataclass(frozen=True)
class Config:
    file: Path
    options: dict[str, Any]
    earlier_run: EarlierRun | None

    @staticmethod
    def of(ctx: click.Context) -> "Config | None":
        return ctx.meta.get(_KEY)

    @property
    def added_to(self) -> dict[str, Any]:
        return {name: self.options.get(name) for name in _ADDED_TO}


def load_config(ctx: click.Context, _option: click.Parameter, paths: tuple[Path, ...]) -> None:
    if len(paths) > 1:
        raise click.BadParameter(f"it takes one file, but was given {len(paths)}.")
    if not paths:
        return
    file = paths[0] / "run.json" if paths[0].is_dir() else paths[0]
    if not file.exists():
        raise UserError(f"{paths[0]}: has no run.json. Give --config a file of options, or the results of a run.")
    entries = _read(file)
    earlier = EarlierRun(file, entries) if "written_by" in entries else None
    # The paths of an earlier run are already from the working folder.
    options = _as_options(
        earlier.options() if earlier else entries, ctx.command, file, None if earlier else file.parent
    )
    ctx.meta[_KEY] = Config(file, options, earlier)
    ctx.default_map = {name: value for name, value in options.items() if name not in _ADDED_TO}


def _read(file: Path) -> dict[str, Any]:
    from phylovision_cli.inputs.formats.text import read_text

    text = read_text(file)
    is_json = file.suffix.lower() == ".json" or text.lstrip().startswith("{")
    try:
        entries = json.loads(text) if is_json else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        form, sample = ("JSON", '{"tree": "tree.nwk"}') if is_json else ("TOML", 'tree = "tree.nwk"')
        raise UserError(f"{file}: is not valid {form}: {error}. Write options as in {sample}") from error
    if not isinstance(entries, dict):
        raise UserError(f'{file}: expected options by name, as in {{"tree": "tree.nwk"}}')
    return entries


def _as_options(entries: dict[str, Any], command: click.Command, file: Path, folder: Path | None) -> dict[str, Any]:
    """The entries by click's names for them. It checks their ranges and their files, as it does for what is typed."""
    known = {
        flag.removeprefix("--"): parameter
        for parameter in command.params
        for flag in (*parameter.opts, *parameter.secondary_opts)
        if parameter.expose_value and len(flag) > len("-o")
    }
    options: dict[str, Any] = {}
    for key, value in entries.items():
        flag = key.removeprefix("--").replace("_", "-")
        if flag not in known:
            guess = "".join(f" Did you mean {one!r}?" for one in get_close_matches(flag.lower(), known, 1))
            remedy = guess or f" The names are those of phylovision {command.name} --help-all, with no [section]."
            raise UserError(f"{file}: {key!r} is no option of {command.name}.{remedy}")
        parameter = known[flag]
        if parameter.name in options:
            raise UserError(f"{file}: {key!r} is given twice.")
        if value is None:
            continue
        values = value if isinstance(value, list) and is_repeatable(parameter) else [value]
        values = [_typed(one, parameter, f"{file}: {key}") for one in values]
        if folder:
            values = [_located(one, parameter, folder) for one in values]
        if f"--{flag}" in parameter.secondary_opts:
            values = [not value]
        options[str(parameter.name)] = values if parameter.multiple else values[0]
    return options


def _typed(value: Any, parameter: click.Parameter, place: str) -> Any:
    """click would take 2.5 for the integer 2, and anything at all for text."""
    kind = parameter.type
    types: tuple[type, ...]
    if isinstance(kind, click.types.BoolParamType):
        expected, types = "true or false", (bool,)
    elif isinstance(kind, click.types.IntParamType):
        expected, types = "a whole number", (int,)
    elif isinstance(kind, click.types.FloatParamType):
        expected, types = "a number", (int, float)
    elif type(value) is int and kind is click.STRING:  # trees and columns may be named by numbers
        return str(value)
    else:
        expected, types = "text in quotes" + ", or a list of such" * is_repeatable(parameter), (str,)
    if not isinstance(value, types) or (isinstance(value, bool) and bool not in types):
        raise UserError(f"{place} must be {expected}, not {json.dumps(value, default=str)[:60]}.")
    return value


def _located(value: Any, parameter: click.Parameter, folder: Path) -> Any:
    """A path is from the folder of the file that names it."""
    if isinstance(parameter.type, GeneSetSource):
        return gene_set_source(value, folder / expanduser(value))  # noqa: PTH111, since Path's raises on an unknown user
    if isinstance(parameter.type, click.Path):
        return folder / expanduser(value)  # noqa: PTH111
    if parameter.name in FILE_OR_WORD and (file := folder / expanduser(value)).is_file():  # noqa: PTH111
        return str(file)
    return value
