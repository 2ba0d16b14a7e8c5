"""A finished run's run.json, as the options that repeat it."""

import os
from collections.abc import Container, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from phylovision_cli import __version__
from phylovision_cli.model.errors import UserError
from phylovision_cli.model.settings import FILE_OR_WORD, Collection, Sources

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
