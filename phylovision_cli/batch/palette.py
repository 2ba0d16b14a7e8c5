"""Gives a level of the user's columns the same colour in every clone of a batch.

The batch's folder lists each column's levels in the order in which they were first met. The list only grows, so it also
holds for clones that are added later, and for those that run side by side as a job array.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from phylovision_cli.model.dataset import Dataset
from phylovision_cli.model.messages import UserError
from phylovision_cli.outputs.ownership import own, real_path, writing
from phylovision_cli.outputs.run_file import RUN_FILE, as_our_json, has_remains_of_our_json

Levels = dict[str, list[str]]
"""This maps each categorical column to its levels, in order."""

FILE_NAME = "palette.json"
_MOST_SHARED = 64
"""Only this many levels of a column share colours, since more cannot be told apart. Others take any free one."""
_PATIENCE = 120


def levels_of(dataset: Dataset) -> Levels:
    """Return the levels of each categorical column of a dataset."""
    return {one.name: list(one.values.cat.categories) for one in dataset.variables if one.kind == "categorical"}


def share_levels(folder: Path, clones: Sequence[Levels]) -> Levels:
    """Add the clones' levels to palette.json in the batch's folder, under a lock, and return all that it lists.

    A column keeps only its first 64 levels.
    """
    file = folder / FILE_NAME
    with own(file, _PATIENCE) as scratch, writing(file):
        shared = _read(file)
        for column, levels in (entry for clone in clones for entry in clone.items()):
            shared[column] = list(dict.fromkeys([*shared.get(column, []), *levels]))[:_MOST_SHARED]
        if shared:
            (scratch / FILE_NAME).write_text(as_our_json({"levels": shared}), encoding="utf-8")
            (scratch / FILE_NAME).replace(real_path(file))
    return shared


def _read(file: Path) -> Levels:
    """Return the levels in palette.json, or an empty dictionary if the file is lost or damaged.

    The unsigned file of version 0.2.0 is read too. Raise a `UserError` for a file that phylovision did not write.
    """
    if not file.exists():
        return {}
    with suppress(ValueError, TypeError, AttributeError, KeyError):
        content = json.loads(text := file.read_text(encoding="utf-8"))
        if content.get("written_by") == "phylovision":
            return _as_levels(content["levels"])
        # Version 0.2.0 did not sign the file, which is known by its exact form and by the results beside it.
        if text == json.dumps(_as_levels(content), indent=1) and any(file.parent.glob(f"data/*/{RUN_FILE}")):
            return _as_levels(content)
    if has_remains_of_our_json(file):
        return {}
    raise UserError(f"{file}: is needed for the clones' colours, and phylovision did not write it. Move it.")


def _as_levels(content: Any) -> Levels:
    """Return parsed JSON as lists of text by column."""
    return {column: list(map(str, levels)) for column, levels in content.items()}


def with_palette(dataset: Dataset, shared: Levels) -> Dataset:
    """Return the dataset with each level given its place in the batch's palette, which decides its colour."""
    places = {column: _places(levels, shared.get(column, [])) for column, levels in levels_of(dataset).items()}
    variables = tuple(replace(one, palette_places=places.get(one.name, ())) for one in dataset.variables)
    return replace(dataset, variables=variables)


def _places(levels: list[str], shared: list[str]) -> list[int]:
    """Return each level's place in the shared list, giving those that are not listed the first places left free."""
    listed = {level: shared.index(level) for level in levels if level in shared}
    free = (place for place in count() if place not in listed.values())
    return [listed[level] if level in listed else next(free) for level in levels]
