"""Reads `--config`, which takes a command's defaults from a TOML or JSON file, or from a finished run's run.json."""

import json
import os
import tomllib
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from os.path import expanduser
from pathlib import Path
from typing import Any

import click

from phylovision_cli import __version__
from phylovision_cli.interface.options import FILE_OR_FOLDER, as_request, report_options
from phylovision_cli.interface.values import TEXT, GeneSetSource, WrongKind, is_repeatable, of_right_kind
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.settings import FILE_OR_WORD, Collection, Request, Sources, gene_set_source

_KEY = "phylovision.config"
_ADDED_TO = ("hide", "show", "label")
"""The command line adds to these options, so that hiding one more column does not reveal the others."""
_NOT_REPEATED = ("threads", "in_batch", "in_memory")
"""These recorded options describe how a run was made, and are not taken over when it is repeated."""
_OF_FILES = {field.name for field in fields(Sources) if "Path" in str(field.type)} | set(FILE_OR_WORD)
"""These options may name files."""


@dataclass(frozen=True)
class Config:
    """This class holds the options that `--config` read, and the earlier run if the file was a run.json."""

    file: Path
    options: dict[str, Any]
    earlier_run: "EarlierRun | None"

    @staticmethod
    def of(ctx: click.Context) -> "Config | None":
        """Return what `--config` read for this command, or None if it was not given."""
        return ctx.meta.get(_KEY)

    @property
    def added_to(self) -> dict[str, Any]:
        """Return the file's values of the options, such as `hide`, to which the command line only adds."""
        return {name: self.options.get(name) for name in _ADDED_TO}


def load_config(ctx: click.Context, _option: click.Parameter, paths: tuple[Path, ...]) -> None:
    """Read the file given to `--config`, and make its options the defaults of the command. click calls this.

    A folder stands for the run.json in it. `hide`, `show` and `label` do not become defaults, since the command line
    adds to them.
    """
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


option = click.option(
    "--config",
    type=FILE_OR_FOLDER,
    metavar="FILE",
    multiple=True,
    is_eager=True,
    expose_value=False,
    callback=load_config,
    help="Options from TOML or JSON, or the run.json of a run to repeat. Those given here win.",
)
"""This decorator gives a command `--config`, which is read before any other option."""


def request_of_command(options: dict[str, Any], say: Callable[[str], None]) -> Request:
    """Return the `Request` of the running command, from its options and from `--config`.

    If it repeats an earlier run, `say` is told so, and told of any input or version that has changed since.
    """
    ctx, request = click.get_current_context(), as_request(options)
    if (config := Config.of(ctx)) is None:
        return request
    if config.earlier_run:
        typed = [name for name in options if ctx.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE]
        config.earlier_run.require_inputs(typed)
        say(f"Repeating the run of {config.file}.")
        for change in config.earlier_run.changes(request.sources):
            say(change)
    return replace(request, report=report_options(config.added_to, options))


def _read(file: Path) -> dict[str, Any]:
    """Return the entries of a TOML or JSON file of options."""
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
    """Return the file's entries under click's names for the options, refusing unknown names and wrong kinds of value.

    Paths are taken as relative to `folder`, if it is given. click later checks ranges and files, as it does for what is
    typed.
    """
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
        values = [_checked(one, parameter, f"{file}: {key}") for one in values]
        if folder:
            values = [_located(one, parameter, folder) for one in values]
        if f"--{flag}" in parameter.secondary_opts:
            values = [not value]
        options[str(parameter.name)] = values if parameter.multiple else values[0]
    return options


def _checked(value: Any, parameter: click.Parameter, place: str) -> Any:
    """Return a value of the file as its option takes it, or refuse it in the words of TOML and JSON."""
    try:
        return of_right_kind(value, parameter)
    except WrongKind as error:
        expected = error.expected
        if expected == TEXT:
            expected = "text in quotes" + ", or a list of such" * is_repeatable(parameter)
        raise UserError(f"{place} must be {expected}, not {json.dumps(value, default=str)[:60]}.") from None


def _located(value: Any, parameter: click.Parameter, folder: Path) -> Any:
    """Return the value with any path in it taken as relative to `folder`, where the file of options lies.

    Unless `folder` has a file of that name, an option that takes a file or a word keeps its word, and the name of an
    MSigDB collection becomes that `Collection`.
    """
    if isinstance(parameter.type, GeneSetSource):
        return gene_set_source(value, folder / expanduser(value))  # noqa: PTH111, since Path's raises on an unknown user
    if isinstance(parameter.type, click.Path):
        return folder / expanduser(value)  # noqa: PTH111
    if parameter.name in FILE_OR_WORD and (file := folder / expanduser(value)).is_file():  # noqa: PTH111
        return str(file)
    return value


@dataclass(frozen=True)
class EarlierRun:
    """This class reads the run.json of a finished run, so that `--config` can repeat that run."""

    file: Path
    record: dict[str, Any]

    def __post_init__(self) -> None:
        shapes = {"options": dict, "versions": dict, "inputs": list, "n_cells": int}
        if not all(isinstance(self.record.get(key), shape) for key, shape in shapes.items()):
            raise UserError(f"{self.file}: is not the record of one report. Give the run.json beside a results.h5ad.")

    def options(self) -> dict[str, Any]:
        """Return the run's options, with each input file's name replaced by the path where it is now.

        `threads`, `in_batch` and `in_memory` are left out.
        """
        options = {name: value for name, value in self.record["options"].items() if name not in _NOT_REPEATED}
        for name in _OF_FILES & options.keys():
            values = options[name] if isinstance(options[name], list) else [options[name]]
            found = [
                self._located(name, place, one) if isinstance(one, str) else one for place, one in enumerate(values)
            ]
            options[name] = found if isinstance(options[name], list) else found[0]
        return options

    def _located(self, option: str, place: int, name: str) -> str:
        """Return the path of the run's input `name`, which was value number `place` of `option`.

        The file is looked for where it was, then in the working folder, then beside the results. A value that was no
        file is returned as it is.
        """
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
        """Raise a `UserError` if the run took inputs from Python objects that the `typed` options do not replace."""
        if lacking := [name for name in self.record["options"].get("in_memory", ()) if name not in typed]:
            raise UserError(
                f"{self.file}: that run took its {' and '.join(lacking)} from objects in Python. "
                f"Give {' and '.join('a SHEET' if name == 'sheet' else f'--{name}' for name in lacking)} here."
            )

    def changes(self, sources: Sources) -> Iterator[str]:
        """Yield a sentence for each change of version or of an input file that may change the run's results."""
        from phylovision_cli.inputs.msigdb import cache_folder
        from phylovision_cli.inputs.pooling import input_files
        from phylovision_cli.inputs.provenance import describe_file

        if (version := self.record["versions"].get("phylovision")) != __version__:
            yield f"That run was made by phylovision {version}, and this is {__version__}."
        inputs = self.record["inputs"]
        cached = [cache_folder() / one["name"] for one in inputs if one.get("collection") in sources.signatures]
        for file in (*input_files(sources), *filter(Path.exists, cached)):
            checksums = [one.get("sha256") for one in inputs if one.get("name") == file.resolve().name]
            if checksums and describe_file(file)["sha256"] not in checksums:
                yield f"{file} has changed since that run: its checksum differs."
