"""--config: options from a TOML or JSON file, as defaults for the command line."""

import json
import tomllib
from dataclasses import dataclass
from difflib import get_close_matches
from os.path import expanduser
from pathlib import Path
from typing import Any

import click

from phylovision_cli.cli.earlier_run import EarlierRun
from phylovision_cli.cli.input_files import GeneSetSource, is_repeatable
from phylovision_cli.model.errors import UserError
from phylovision_cli.model.settings import FILE_OR_WORD, gene_set_source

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
